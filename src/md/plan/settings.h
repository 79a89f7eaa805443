// The keys of a molecular dynamics run, and of a relaxation.
#pragma once

#include "measure/specimen.h"
#include "minimise/relaxation.h"

#define VZ_DEFAULT_THERMOSTAT "rescaling"
#define VZ_LANGEVIN_THERMOSTAT "langevin"

enum { VZ_MAX_BEADS = 512 };

typedef enum { VZ_NVE, VZ_NVT, VZ_LANGEVIN, VZ_NPT, VZ_NPH } vz_ensemble;
typedef enum { VZ_ISOTROPIC, VZ_PER_AXIS, VZ_FLEXIBLE } vz_coupling;
typedef enum { VZ_NO_CONDUCTIVITY, VZ_GREEN_KUBO, VZ_HNEMD, VZ_NEMD } vz_conductivity_method;
typedef enum { VZ_NO_FREE_ENERGY, VZ_SOLID, VZ_LIQUID } vz_free_energy_phase;

// What a stage may change.
typedef struct {
    int64_t steps;
    double timestep, max_move;
    vz_ensemble ensemble;
    vz_reals temperature;
    const char *thermostat;
    double coupling_time;
    vz_reals pressure;
    int pressure_axes; // one less than their bits
    vz_coupling barostat;
    double pressure_time;
    vz_reals strain_rate;
    const vz_node *fixed, *move, *velocity, *thermostats;
    const vz_node *swaps, *plumed;
    const vz_node *springs, *walls, *forces, *stopping;
    vz_reals electric_field;
    vz_conductivity_method conductivity;
    bool spectral;
    int64_t spectral_bins, spectral_atoms;
    const char *ballistic;
    bool viscosity;
    const vz_node *ionic_conductivity;
    double correlation_time;
    vz_reals driving_force;
    int64_t sample_every;
    bool convection;
    double temperature_difference, bath_length;
    vz_reals interface;
    const vz_node *slices;
    vz_free_energy_phase free_energy;
    int64_t exchange_every;
    bool trpmd;
    int64_t thermo_every, trajectory_every;
    double skin;
    const vz_node *relax;
} vz_stage_settings;

typedef struct {
    vz_stage_settings base;
    const vz_node *stages, *groups, *replicas;
    bool trajectory_velocities, trajectory_forces, trajectory_stress, heat_current, force_error;
    const vz_node *charges, *dipole, *polarizability;
    int dipole_unit;
    vz_specimen_settings specimen;
    int64_t beads; // 0 for classical atoms
    bool trajectory_centroids;
    int64_t outliers_every;
    vz_interval checkpoint_every;
    bool resume;
} vz_md_settings;

extern const char *const vz_ensemble_names[],
    *const vz_coupling_names[], *const vz_axes_names[], *const vz_conductivity_names[],
                                                            *const vz_free_energy_names[];
extern const char *const vz_dipole_unit_names[];

extern const vz_option vz_stage_options[]; // for vz_stage_settings
extern const vz_option vz_md_options[];    // for vz_md_settings
// The few of those that the commands `relax` and `neb` take too.
extern const vz_option vz_md_relaxing_options[], vz_md_neb_options[];
