// The one list of the modifiers.
#include "md/modifiers/modifier.h"

extern const vz_modifier vz_free_energy, vz_barostat, vz_plumed, vz_drag, vz_heat_transport,
    vz_viscosity, vz_ionic_conductivity, vz_slices, vz_nemd, vz_spectral, vz_rescaling, vz_langevin,
    vz_nose_hoover, vz_rigid_bath, vz_swaps, vz_ring_polymer, vz_exchange, vz_electronic_stopping,
    vz_max_move, vz_dipole, vz_tensor_models, vz_force_variance, vz_electric_field;

const vz_modifier *const vz_modifiers[] = {&vz_free_energy, // it samples before the cell changes
                                           &vz_barostat,
                                           &vz_electric_field, // it ends a step before thermostats
                                           &vz_dipole,
                                           &vz_tensor_models,
                                           &vz_force_variance,
                                           &vz_plumed,
                                           &vz_drag,
                                           &vz_heat_transport,
                                           &vz_viscosity,
                                           &vz_ionic_conductivity,
                                           &vz_slices,
                                           &vz_nemd, // after the slices, whose blocks take its heat
                                           &vz_spectral, // before a thermostat follows the drive
                                           &vz_rescaling,
                                           &vz_langevin,
                                           &vz_nose_hoover,
                                           &vz_rigid_bath,
                                           &vz_swaps,
                                           &vz_ring_polymer,
                                           &vz_exchange,
                                           &vz_electronic_stopping,
                                           &vz_max_move, // after all that change velocities
                                           NULL};

// The place of the NULL is left for a replica set's own modifier.
_Static_assert(sizeof vz_modifiers <= VZ_MOST_MODIFIERS * sizeof(vz_modifier *), "raise the limit");
