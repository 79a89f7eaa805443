// The keys of a molecular dynamics run.
#pragma once

#include "core/atoms.h"
#include "core/options.h"
#include "potential/potential.h"

typedef enum { VZ_NVE, VZ_NVT, VZ_LANGEVIN } vz_ensemble;

typedef struct {
    int64_t steps;
    double timestep;
    vz_ensemble ensemble;
    vz_reals temperature;
    double coupling_time;
    const vz_node *fixed;
    int64_t thermo_every, trajectory_every;
    bool trajectory_velocities, trajectory_forces;
    vz_interval checkpoint_every;
    bool resume;
    double skin;
} vz_md_settings;

extern const char *const vz_ensemble_names[];
extern const vz_option vz_md_options[];

vz_status vz_md_settings_check(const vz_md_settings *settings);

// Fixes the atoms that the key `fixed` lists, and stops every fixed atom.
vz_status vz_md_fix_atoms(const vz_md_settings *settings, vz_structure *structure);

// The lines "key=value" on which the meaning of a run's steps depends. The caller frees them.
char *vz_md_meaning(const vz_md_settings *settings, const vz_potential *potential);
// Refuses, naming the first line that differs.
vz_status vz_md_meaning_compare(const char *stored, const char *given);
