// Kinetic energy, degrees of freedom and first velocities.
#pragma once

#include "core/units.h"
#include "core/vector.h"
#include "md/settings.h"

static inline double vz_kinetic_energy_of(const vz_atom *atom) {
    return 0.5 * VZ_MV2_TO_EV * atom->mass * vz_dot(atom->velocity, atom->velocity);
}

double vz_kinetic_energy(vz_comm comm, const vz_atom *atoms, size_t count);
void vz_scale_velocities(vz_atom *atoms, size_t count, double factor);

// The mobile coordinates, less those whose momentum the ensemble conserves: three of translation
// if no atom is fixed, and then three of rotation for a cluster and one for a wire.
int64_t vz_degrees_of_freedom(vz_comm comm, const vz_structure *structure, vz_ensemble ensemble);

// Draws velocities at exactly the starting temperature, without the conserved momenta, unless the
// atoms already move. Velocity rescaling would amplify such momenta, so for it they are always
// removed. Returns the share of the given kinetic energy that this took.
double vz_start_velocities(vz_comm comm, const vz_md_settings *settings, uint64_t seed,
                           vz_structure *structure);
