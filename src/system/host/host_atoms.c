#include "system/host/host_atoms.h"

#include "core/random.h"

#include <omp.h>
#include <string.h>

static void scale(vz_system *system, double factor) {
    for (size_t i = 0; i < system->count; i++)
        vz_scale_atom(&system->atoms[i], factor);
}

static void thermostat(vz_system *system, const vz_bath *baths, unsigned groups, int64_t step,
                       vz_sum *heat) {
    vz_sum gain = {0};
#pragma omp parallel for reduction(vz_sum : gain) num_threads(system->threads)
    for (size_t i = 0; i < system->count; i++) {
        vz_atom *atom = &system->atoms[i];
        const vz_bath *bath = &baths[vz_bath_of(atom, groups)];
        const double before = vz_kinetic_energy_of(atom);
        double normal[4] = {0};
        if (bath->variance != 0)
            vz_random_normal((vz_random){bath->seed, VZ_RANDOM_LANGEVIN}, (uint64_t)step,
                             (uint64_t)atom->id, normal);
        vz_thermostat_atom(atom, bath, normal);
        vz_sum_add(&gain, vz_kinetic_energy_of(atom) - before);
    }
    if (heat)
        vz_sum_merge(heat, &gain);
}

static void drive(vz_system *system, const vz_heat_carriers *carriers, double duration) {
#pragma omp parallel for num_threads(vz_system_threads_for(system, system->count))
    for (size_t i = 0; i < system->count; i++)
        vz_drive_atom(carriers, &system->atoms[i], system->energies[i], &system->virials[i],
                      system->plane, duration);
}

static void deform(vz_system *system, const vz_deformation *deformation) {
#pragma omp parallel for num_threads(vz_system_threads_for(system, system->count))
    for (size_t i = 0; i < system->count; i++) {
        vz_map_point(deformation->map, system->atoms[i].position);
        if (system->work->anchors)
            vz_map_point(deformation->map, system->work->anchors[i].position);
    }
    if (system->work->engine->deform)
        system->work->engine->deform(system, deformation->map);
}

static vz_sum kinetic_energy(const vz_system *system) {
    vz_sum energy = {0};
    for (size_t i = 0; i < system->count; i++)
        vz_sum_add(&energy, vz_kinetic_energy_of(&system->atoms[i]));
    return energy;
}

static void observe(vz_system *system, vz_observable observable, unsigned groups,
                    const vz_heat_carriers *carriers, vz_sum *sums) {
    if (observable == VZ_OF_GROUP && system->work->engine->find_energies)
        system->work->engine->find_energies(system);
    const vz_force *virials = system->virials ? system->virials : system->forces; // else unread
#pragma omp parallel num_threads(vz_system_threads_for(system, system->count))
    {
        vz_sum own[VZ_TERMS] = {{0}};
#pragma omp for nowait
        for (size_t i = 0; i < system->count; i++) {
            if ((system->atoms[i].groups & groups) != groups ||
                (observable >= VZ_OF_FLUX && system->atoms[i].element != carriers->element))
                continue;
            double terms[VZ_TERMS] = {0};
            vz_observe_atom((int)observable, carriers, &system->atoms[i], &system->forces[i],
                            system->energies[i], &virials[i], system->plane, terms);
            for (int t = 0; t < VZ_TERMS; t++)
                if (terms[t] != 0)
                    vz_sum_add(&own[t], terms[t]);
        }
#pragma omp critical
        for (int t = 0; t < VZ_TERMS; t++)
            vz_sum_merge(&sums[t], &own[t]);
    }
}

static vz_force *copy_virials(vz_system *system) {
    vz_force *rows = vz_alloc_aligned(3 * system->count, sizeof *rows);
    for (size_t a = 0; a < 3 && system->count > 0; a++)
        memcpy(rows + a * system->count, system->virials + a * system->plane,
               system->count * sizeof *rows);
    return rows;
}

static void record_signals(vz_system *system, const vz_signal_source *given, vz_heat_signals *row) {
    const vz_signal_source source = *given;
#pragma omp parallel for num_threads(vz_system_threads_for(system, system->count))
    for (size_t i = 0; i < system->count; i++)
        vz_record_signals(&source, &system->atoms[i], system->energies[i], &system->virials[i],
                          system->plane, row);
}

static void restrain(vz_system *system, const vz_restraint *restraint, vz_sum *sums) {
    const double *sites = system->work->kept_arrays[VZ_TETHER_SITES];
    vz_sum own[VZ_RESTRAINT_TERMS] = {{0}};
#pragma omp parallel for reduction(vz_sum                                                          \
                                   : own)                                                          \
    num_threads(vz_system_threads_for(system, system->count))
    for (size_t i = 0; i < system->count; i++) {
        const vz_atom *atom = &system->atoms[i];
        if (!vz_restraint_holds(restraint, atom))
            continue;
        double terms[VZ_TERMS] = {0};
        vz_restrain_atom(restraint, atom, sites ? sites + 3 * i : atom->position,
                         &system->forces[i], terms);
        for (int t = 0; t < VZ_RESTRAINT_TERMS; t++)
            if (terms[t] != 0)
                vz_sum_add(&own[t], terms[t]);
    }
    memcpy(sums, own, sizeof own);
}

static void blend(vz_system *system, const vz_blend *given, vz_sum *sums) {
    const double *references = system->work->kept_arrays[VZ_REFERENCES];
    const vz_blend mixture = *given;
    vz_sum own[VZ_SPRING_TERMS] = {{0}};
#pragma omp parallel for reduction(vz_sum                                                          \
                                   : own)                                                          \
    num_threads(vz_system_threads_for(system, system->count))
    for (size_t i = 0; i < system->count; i++) {
        double terms[VZ_TERMS] = {0};
        vz_blend_atom(&mixture, &system->atoms[i], references + VZ_REFERENCE_WIDTH * i,
                      &system->forces[i], terms);
        for (int t = 0; t < VZ_SPRING_TERMS && sums; t++)
            vz_sum_add(&own[t], terms[t]);
    }
    if (sums)
        memcpy(sums, own, sizeof own);
}

static double step_rate(vz_system *system, double max_move) {
    double rate = 0;
#pragma omp parallel for reduction(max                                                             \
                                   : rate)                                                         \
    num_threads(vz_system_threads_for(system, system->count))
    for (size_t i = 0; i < system->count; i++) {
        const double own = vz_step_rate(&system->atoms[i], &system->forces[i], max_move);
        rate = own > rate ? own : rate;
    }
    return rate;
}

static vz_sum brake(vz_system *system, const vz_stopping *stopping, double duration) {
    const double *table = system->work->kept_arrays[VZ_STOPPING_TABLE];
    vz_sum loss = {0};
#pragma omp parallel for reduction(vz_sum                                                          \
                                   : loss)                                                         \
    num_threads(vz_system_threads_for(system, system->count))
    for (size_t i = 0; i < system->count; i++) {
        const double own = vz_brake_atom(stopping, table, &system->atoms[i], duration);
        if (own != 0)
            vz_sum_add(&loss, own);
    }
    return loss;
}

static vz_status sum_slices(vz_system *system, const vz_slicing *slicing, vz_sum *sums) {
    const size_t length = (size_t)slicing->count * (size_t)slicing->types * VZ_SLICE_TERMS;
    const int threads = vz_system_threads_for(system, system->count),
              used = slicing->has_virials ? VZ_SLICE_TERMS : VZ_SLICE_VIRIAL;
    const vz_force *virials = slicing->has_virials ? system->virials : system->forces; // unread
    VZ_AUTO_FREE vz_sum *parts = VZ_NEW(vz_sum, (size_t)threads * length);
#pragma omp parallel for num_threads(threads)
    for (size_t i = 0; i < system->count; i++) {
        vz_sum *own = parts + (size_t)omp_get_thread_num() * length;
        double terms[VZ_SLICE_TERMS];
        const int bin =
            vz_slice_atom(slicing, &system->atoms[i], &virials[i], system->plane, terms);
        for (int t = 0; t < used && bin >= 0; t++)
            vz_sum_add(&own[bin * VZ_SLICE_TERMS + t], terms[t]);
    }
    for (size_t part = 0; part < (size_t)threads; part++)
        for (size_t n = 0; n < length; n++)
            vz_sum_merge(&sums[n], &parts[part * length + n]);
    return VZ_OK;
}

static void thermostat_layer(vz_system *system, const vz_layer_bath *layer, vz_sum *sums) {
    vz_sum own[VZ_BATH_TERMS] = {{0}};
#pragma omp parallel for schedule(static, 128) reduction(vz_sum                                    \
                                                         : own)                                    \
    num_threads(vz_system_threads_for(system, system->count))
    for (size_t i = 0; i < system->count; i++) {
        vz_atom *atom = &system->atoms[i];
        if (!vz_is_in_bath(layer, atom))
            continue;
        double normal[4] = {0}, terms[VZ_TERMS];
        if (layer->bath.variance != 0)
            vz_random_normal((vz_random){layer->bath.seed, VZ_RANDOM_LANGEVIN},
                             (uint64_t)layer->step, (uint64_t)atom->id, normal);
        vz_thermostat_layer_atom(layer, normal, atom, terms);
        for (int t = 0; t < VZ_BATH_TERMS; t++)
            vz_sum_add(&own[t], terms[t]);
    }
    memcpy(sums, own, sizeof own);
}

const vz_atom_operations vz_host_atoms = {.advance = vz_host_advance,
                                          .scale = scale,
                                          .thermostat = thermostat,
                                          .drive = drive,
                                          .deform = deform,
                                          .kinetic_energy = kinetic_energy,
                                          .observe = observe,
                                          .copy_virials = copy_virials,
                                          .record_signals = record_signals,
                                          .restrain = restrain,
                                          .blend = blend,
                                          .step_rate = step_rate,
                                          .brake = brake,
                                          .sum_slices = sum_slices,
                                          .thermostat_layer = thermostat_layer};
