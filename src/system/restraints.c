#include "system/engine.h"

static vz_status follow_atoms(vz_system *system) {
    vz_restraint_work *own = &system->work->restraints;
    bool has_tethers = false;
    for (int r = 0; r < own->count; r++)
        has_tethers |= own->list[r].kind == VZ_TETHER;
    if (!has_tethers || own->searches == system->searches)
        return VZ_OK;
    own->searches = system->searches;
    return vz_system_keep_for_atoms(system, VZ_TETHER_SITES, (const double *)own->sites, 3);
}

// Each atom takes the share m/M of the spring's force and energy.
static vz_restraint share_spring(vz_system *system, vz_restraint spring) {
    vz_sum moments[VZ_RESTRAINT_TERMS] = {{0}};
    spring.kind = VZ_WEIGH;
    vz_atoms_of(system)->restrain(system, &spring, moments);
    vz_comm_reduce_sums(system->comm, moments, VZ_RESTRAINT_TERMS);
    const double mass = vz_sum_value(&moments[VZ_RESTRAINT_ENERGY]);
    double whole[VZ_TERMS] = {0};
    for (int k = 0; k < 3; k++) {
        if (spring.axes >> k & 1)
            vz_add_spring(spring.stiffness, vz_sum_value(&moments[k]) / mass - spring.point[k], k,
                          whole);
        spring.force[k] = whole[k] / mass;
    }
    spring.energy = whole[VZ_RESTRAINT_ENERGY] / mass;
    spring.kind = VZ_SHARE_BY_MASS;
    return spring;
}

// F = E·Z. The host computes it, also for a device.
static vz_status push_born_charges(vz_system *system, const double field[3]) {
    vz_restraint_work *own = &system->work->restraints;
    VZ_TRY(vz_system_fetch_own(system));
    VZ_AUTO_FREE vz_tensor *born = VZ_NEW(vz_tensor, system->count);
    const vz_born_source *source = &system->work->born_source;
    VZ_TRY(source->find(source->context, system, born));
    free(own->field_forces);
    own->field_forces = vz_alloc(system->count, sizeof *own->field_forces);
    VZ_AUTO_FREE size_t *places = VZ_NEW(size_t, system->count);
    for (size_t i = 0; i < system->count; i++) {
        for (int a = 0; a < 3; a++)
            vz_add_scaled(own->field_forces[i], field[a], born[i].m[a]);
        vz_add_scaled(system->forces[i].x, 1, own->field_forces[i]);
        places[i] = i;
    }
    if (vz_atoms_of(system)->copy_some)
        vz_atoms_of(system)->copy_some(system, places, system->count, true);
    return VZ_OK;
}

void vz_system_use_born_charges(vz_system *system, vz_born_source source) {
    system->work->born_source = source;
}

static double power_on_born_charges(const vz_system *system) {
    vz_sum power = {0};
    for (size_t i = 0; i < system->count; i++)
        vz_sum_add(&power,
                   vz_dot(system->work->restraints.field_forces[i], system->atoms[i].velocity));
    vz_comm_reduce_sums(system->comm, &power, 1);
    return vz_sum_value(&power);
}

vz_status vz_system_field_powers(vz_system *system, double *powers) {
    const int count = vz_system_replicas(system);
    if (system->work->restraints.field_forces) {
        VZ_TRY(vz_system_fetch(system));
        for (int r = 0; r < count; r++)
            powers[r] = power_on_born_charges(vz_system_replica(system, r));
        return VZ_OK;
    }
    VZ_AUTO_FREE double(*currents)[VZ_TERMS] = vz_alloc((size_t)count, sizeof *currents);
    vz_system_observe(system, VZ_OF_CHARGE, 0, NULL, currents);
    for (int r = 0; r < count; r++) {
        const vz_restraint *field = vz_system_replica(system, r)->work->restraints.list;
        while (field->kind != VZ_FIELD)
            field++;
        powers[r] = vz_dot(field->force, currents[r]);
    }
    return VZ_OK;
}

vz_status vz_system_add_restraints(vz_system *system) {
    const vz_restraint_work *own = &system->work->restraints;
    VZ_TRY(follow_atoms(system));
    for (int r = 0; r < own->count; r++) {
        const vz_restraint one = own->list[r].kind == VZ_CENTRE_SPRING
                                     ? share_spring(system, own->list[r])
                                     : own->list[r];
        if (one.kind == VZ_FIELD && system->work->born_source.find)
            VZ_TRY(push_born_charges(system, one.force));
        else
            vz_atoms_of(system)->restrain(system, &one, own->sums[r]);
    }
    return VZ_OK;
}

vz_status vz_system_restrain(vz_system *system, const vz_restraint *restraints, int count,
                             const double (*sites)[3]) {
    if (count == 0)
        return VZ_OK;
    vz_restraint_work *own = &system->work->restraints;
    *own = (vz_restraint_work){restraints, count, sites, -1,
                               vz_alloc((size_t)count, sizeof *own->sums)};
    VZ_TRY(vz_system_add_restraints(system));
    return vz_system_fetch(system);
}

void vz_system_sum_restraints(const vz_system *system, double (*sums)[VZ_RESTRAINT_TERMS]) {
    const vz_restraint_work *own = &system->work->restraints;
    for (int r = 0; r < own->count; r++) {
        vz_sum all[VZ_RESTRAINT_TERMS];
        for (int t = 0; t < VZ_RESTRAINT_TERMS; t++)
            all[t] = own->sums[r][t];
        vz_comm_reduce_sums(system->comm, all, VZ_RESTRAINT_TERMS);
        for (int t = 0; t < VZ_RESTRAINT_TERMS; t++)
            sums[r][t] = vz_sum_value(&all[t]);
    }
}
