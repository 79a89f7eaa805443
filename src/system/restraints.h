// Springs, walls and constant forces on groups. They are added after each evaluation, on any
// engine, to the forces and the total energy. The site energies and the virial stay the
// potential's.
#pragma once

#include "core/tensor.h"
#include "physics/dynamics/restraint.h"
#include "system/system.h"

// Gives a system that has `is_apart` its restraints, once, and adds them to the present forces.
// `sites` are those of the tethers, for this rank's slice of the input. Both
// arrays are borrowed, and a stiffness may be changed between evaluations.
vz_status vz_system_restrain(vz_system *system, const vz_restraint *restraints, int count,
                             const double (*sites)[3]);

// The total force and the energy of each restraint in the last evaluation.
void vz_system_sum_restraints(const vz_system *system, double (*sums)[VZ_RESTRAINT_TERMS]);

// Sets ∂M_a/∂x_b for each owned atom of a fetched system. Collective.
typedef struct {
    vz_status (*find)(const void *context, const vz_system *system, vz_tensor *born_charges);
    const void *context;
} vz_born_source;

// Makes the restraint VZ_FIELD act on these in place of the fixed charges. It precedes
// vz_system_restrain().
void vz_system_use_born_charges(vz_system *system, vz_born_source source);

// The power in eV/fs of the restraint VZ_FIELD on the present velocities, for each replica.
vz_status vz_system_field_powers(vz_system *system, double *powers);
