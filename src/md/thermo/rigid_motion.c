#include "md/thermo/rigid_motion.h"

#include "core/units.h"
#include "core/vector.h"

#include <string.h>

#define OFF_AXIS 1e-6 // Å, or radians; anything nearer lies on an axis

static bool is_along(const double axis[3], const double vector[3]) {
    double across[3];
    vz_cross(axis, vector, across);
    return vz_norm(across) <= OFF_AXIS * vz_norm(axis) * fmax(vz_norm(vector), 1);
}

static void allow_only(vz_symmetries *symmetries, const double axis[3]) {
    if (symmetries->rotations == 3)
        memcpy(symmetries->axis, axis, sizeof symmetries->axis);
    symmetries->rotations = symmetries->rotations > 0 && is_along(symmetries->axis, axis);
}

// An atom with two or three fixed coordinates, through which any axis of rotation must go.
static bool is_pin(const vz_atom *atom) {
    return __builtin_popcount(atom->fixed) >= 2;
}

// The position of the pin with the least or the greatest id.
static void find_pin(vz_comm comm, const vz_structure *structure, vz_reduction which,
                     double position[3]) {
    const vz_atom *own = NULL;
    for (const vz_atom *atom = structure->atoms; atom < structure->atoms + structure->count; atom++)
        if (is_pin(atom) && (!own || (atom->id > own->id) == (which == VZ_GREATEST)))
            own = atom;
    const int64_t none = which == VZ_LEAST ? INT64_MAX : -1;
    const int64_t id = vz_comm_reduce_integer(comm, which, own ? own->id : none);
    for (int k = 0; k < 3; k++)
        position[k] = own && own->id == id ? own->position[k] : 0;
    vz_comm_reduce_reals(comm, VZ_SUM, position, 3);
}

static void pass_through_pins(vz_comm comm, const vz_structure *structure,
                              vz_symmetries *symmetries) {
    double arm[3];
    symmetries->has_pivot = true;
    find_pin(comm, structure, VZ_LEAST, symmetries->pivot);
    find_pin(comm, structure, VZ_GREATEST, arm);
    vz_add_scaled(arm, -1, symmetries->pivot);
    if (vz_norm(arm) == 0)
        return;
    allow_only(symmetries, arm);
    bool is_off_axis = false;
    for (const vz_atom *atom = structure->atoms; atom < structure->atoms + structure->count;
         atom++) {
        memcpy(arm, atom->position, sizeof arm);
        vz_add_scaled(arm, -1, symmetries->pivot);
        is_off_axis |= is_pin(atom) && !is_along(symmetries->axis, arm);
    }
    if (vz_comm_any(comm, is_off_axis))
        symmetries->rotations = 0;
}

vz_symmetries vz_symmetries_of(vz_comm comm, const vz_structure *structure, bool dragged) {
    if (dragged)
        return (vz_symmetries){0};
    int64_t occurs[VZ_FIXED_XYZ + 1] = {0}; // each pattern of fixed coordinates
    for (size_t i = 0; i < structure->count; i++)
        occurs[structure->atoms[i].fixed] = true;
    vz_comm_reduce_integers(comm, VZ_GREATEST, occurs, VZ_COUNT(occurs));

    const vz_cell *cell = &structure->cell;
    vz_symmetries symmetries = {VZ_FIXED_XYZ, 3};
    for (unsigned fixed = 1; fixed <= VZ_FIXED_XYZ; fixed++)
        symmetries.translations &= occurs[fixed] ? ~fixed : ~0U;
    bool has_pins = occurs[VZ_FIXED_XYZ];
    for (int k = 0; k < 3; k++) {
        if (cell->periodic[k])
            allow_only(&symmetries, cell->vectors[k]);
        // An atom that is held in a plane, or on a line, leaves the rotation about axis k.
        const bool has_line = occurs[VZ_FIXED_XYZ ^ 1 << k];
        if (occurs[1 << k] || has_line)
            allow_only(&symmetries, (double[3]){k == 0, k == 1, k == 2});
        has_pins |= has_line;
    }
    if (has_pins && symmetries.rotations > 0)
        pass_through_pins(comm, structure, &symmetries);
    return symmetries;
}

// A force that acts along one axis, or alike along two, allows the rotation about that axis or the
// third. A central one allows those about its centre.
static void restrain(vz_symmetries *symmetries, const vz_restraint *one) {
    if (one->kind == VZ_PUSH || one->kind == VZ_FIELD) {
        allow_only(symmetries, one->force);
        return;
    }
    const unsigned all = vz_restraint_axes(one), round = (unsigned)one->axes;
    const bool is_central = one->kind != VZ_TETHER && __builtin_popcount(round) > 1;
    symmetries->translations &= ~all;
    for (int k = 0; k < 3; k++) {
        const bool has_planes = one->kind == VZ_WALL && isfinite(one->low[k]);
        if (has_planes || (is_central ? round == (VZ_FIXED_XYZ ^ 1U << k) : round >> k & 1))
            allow_only(symmetries, (double[3]){k == 0, k == 1, k == 2});
    }
    if (!is_central)
        return;
    double arm[3] = {one->point[0], one->point[1], one->point[2]};
    vz_add_scaled(arm, -1, symmetries->pivot);
    if (symmetries->has_pivot && vz_norm(arm) > OFF_AXIS)
        allow_only(symmetries, arm);
    symmetries->has_pivot = true;
    memcpy(symmetries->pivot, one->point, sizeof symmetries->pivot);
}

void vz_symmetries_restrain(vz_symmetries *symmetries, const vz_stage_restraints *restraints) {
    for (int r = 0; r < restraints->count; r++)
        restrain(symmetries, &restraints->list[r]);
}

static void find_drift(vz_comm comm, const vz_symmetries *symmetries, const vz_atom *atoms,
                       size_t count, vz_rigid_motion *motion) {
    vz_sum sums[7] = {{0}}; // of m x, m v and m
    for (const vz_atom *atom = atoms; atom < atoms + count; atom++) {
        for (int k = 0; k < 3; k++) {
            vz_sum_add(&sums[k], atom->mass * atom->position[k]);
            vz_sum_add(&sums[3 + k], atom->mass * atom->velocity[k]);
        }
        vz_sum_add(&sums[6], atom->mass);
    }
    vz_comm_reduce_sums(comm, sums, VZ_COUNT(sums));
    const double mass = vz_sum_value(&sums[6]);
    for (int k = 0; k < 3; k++) {
        motion->centre[k] =
            symmetries->has_pivot ? symmetries->pivot[k] : vz_sum_value(&sums[k]) / mass;
        motion->drift[k] =
            symmetries->translations >> k & 1 ? vz_sum_value(&sums[3 + k]) / mass : 0;
    }
    motion->drift_energy = 0.5 * VZ_MV2_TO_EV * mass * vz_dot(motion->drift, motion->drift);
}

static void arm_of(const vz_atom *atom, const double centre[3], double size, double arm[3]) {
    for (int k = 0; k < 3; k++)
        arm[k] = (atom->position[k] - centre[k]) / size;
}

// Solves I ω = L by Cramer's rule. A little on the diagonal covers atoms in a line.
static void solve_spin(double inertia[3][3], const double momentum[3], double spin[3]) {
    const double little = 1e-13 * (inertia[0][0] + inertia[1][1] + inertia[2][2] + 1);
    for (int k = 0; k < 3; k++)
        inertia[k][k] += little;
    for (int k = 0; k < 3; k++) {
        double cofactors[3];
        vz_cross(inertia[(k + 1) % 3], inertia[(k + 2) % 3], cofactors);
        spin[k] = vz_dot(cofactors, momentum) / vz_dot(cofactors, inertia[k]);
    }
}

static void find_spin(vz_comm comm, const vz_symmetries *symmetries, const vz_atom *atoms,
                      size_t count, vz_rigid_motion *motion) {
    double arm[3], turn[3];
    for (size_t i = 0; i < count; i++) {
        arm_of(&atoms[i], motion->centre, 1e4, arm);
        motion->size = fmax(motion->size, vz_norm(arm));
    }
    vz_comm_reduce_reals(comm, VZ_GREATEST, &motion->size, 1);
    vz_sum sums[12] = {{0}}; // of the inertia tensor, then of L
    for (const vz_atom *atom = atoms; atom < atoms + count; atom++) {
        double velocity[3] = {atom->velocity[0], atom->velocity[1], atom->velocity[2]};
        vz_add_scaled(velocity, -1, motion->drift);
        arm_of(atom, motion->centre, motion->size, arm);
        vz_cross(arm, velocity, turn);
        for (int n = 0; n < 9; n++)
            vz_sum_add(&sums[n],
                       atom->mass * ((n % 4 ? 0 : vz_dot(arm, arm)) - arm[n / 3] * arm[n % 3]));
        for (int k = 0; k < 3; k++)
            vz_sum_add(&sums[9 + k], atom->mass * turn[k]);
    }
    vz_comm_reduce_sums(comm, sums, VZ_COUNT(sums));
    double inertia[3][3], momentum[3];
    for (int n = 0; n < 12; n++)
        *(n < 9 ? &inertia[n / 3][n % 3] : &momentum[n % 3]) = vz_sum_value(&sums[n]);
    if (symmetries->rotations == 1) {
        const double *axis = symmetries->axis;
        const double along[3] = {vz_dot(inertia[0], axis), vz_dot(inertia[1], axis),
                                 vz_dot(inertia[2], axis)};
        vz_add_scaled(motion->spin, vz_dot(momentum, axis) / fmax(vz_dot(along, axis), 1e-6), axis);
    } else {
        solve_spin(inertia, momentum, motion->spin);
    }
    motion->spin_energy = 0.5 * VZ_MV2_TO_EV * vz_dot(motion->spin, momentum);
}

vz_rigid_motion vz_rigid_motion_of(vz_comm comm, const vz_symmetries *symmetries,
                                   const vz_atom *atoms, size_t count) {
    vz_rigid_motion motion = {.size = 1};
    find_drift(comm, symmetries, atoms, count, &motion);
    if (symmetries->rotations > 0)
        find_spin(comm, symmetries, atoms, count, &motion);
    return motion;
}

void vz_rigid_motion_add(const vz_rigid_motion *motion, double factor, vz_structure *structure) {
    for (vz_atom *atom = structure->atoms; atom < structure->atoms + structure->count; atom++) {
        double arm[3], turn[3];
        arm_of(atom, motion->centre, motion->size, arm);
        vz_cross(motion->spin, arm, turn);
        for (int k = 0; k < 3; k++)
            if (!(atom->fixed >> k & 1))
                atom->velocity[k] =
                    atom->velocity[k] + factor * motion->drift[k] + factor * turn[k];
    }
}
