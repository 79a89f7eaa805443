// The state of a translation of run.in, and the keywords that change it.
//
// A 'run' with the lines before it becomes a stage. GPUMD forgets most keywords after each run,
// whereas a stage's keys hold until they are changed, so the next stage switches them off.
#pragma once

#include "io/gpumd/model_xyz.h"

// The keys that must be switched off again.
typedef enum {
    VZ_GPUMD_FIXED,
    VZ_GPUMD_FORCES,
    VZ_GPUMD_FIELD,
    VZ_GPUMD_MOVE,
    VZ_GPUMD_THERMOSTATS,
    VZ_GPUMD_STRAIN,
    VZ_GPUMD_SWAPS,
    VZ_GPUMD_PLUMED,
    VZ_GPUMD_MAX_MOVE,
    VZ_GPUMD_SLICES,
    VZ_GPUMD_SPECTRAL,
    VZ_GPUMD_TRPMD,
    VZ_GPUMD_SWITCHES
} vz_gpumd_switch;

typedef struct {
    vz_gpumd_writer *to;
    int64_t steps;
    const vz_gpumd_line *set_by[VZ_GPUMD_SWITCHES];
    double strain_per_step[3]; // Å
    double temperature[2];     // of the common thermostat; NaN without one
    double bath_difference;    // between source and sink
    bool has_friction, has_barostat, changes_shape;
    bool records_current, has_convection;              // 'compute' asks for jp or jk; for jk
    int64_t thermo_every, frames_every;                // 0 for none
    const vz_gpumd_line *green_kubo, *hnemd, *viscous; // the lines that measure
    int64_t sample_every;
    double correlation_time;
} vz_gpumd_stage;

typedef struct {
    int method;
    int64_t label;
    char name[32];
} vz_gpumd_group;

enum { VZ_GPUMD_MOST_METHODS = 10 };

typedef struct {
    const vz_gpumd_script *script;
    vz_gpumd_writer *top; // for the keys outside the stages
    vz_gpumd_model model;
    vz_gpumd_grouping groupings[VZ_GPUMD_MOST_METHODS]; // read when first needed
    vz_gpumd_group groups[VZ_MAX_GROUPS];
    int group_count;
    int64_t replicas[3];

    vz_gpumd_stage stage;
    unsigned held; // the switches that earlier stages left on
    double timestep;
    double lengths[3]; // of the box along x, y and z, with the deformations so far
    bool lengths_are_estimates, has_pressure, has_pressure_axes;

    // For the whole run
    const vz_gpumd_line *tensor_model; // a second 'potential'
    const vz_gpumd_line *records;      // the first line that asks for a dipole or a polarizability
    int64_t beads, checkpoint_every;
    bool stores_velocities, stores_forces, stores_stress, stores_heat_current;
    bool measures_conductivity;
} vz_gpumd_protocol;

typedef vz_status vz_gpumd_keyword(vz_gpumd_protocol *protocol, const vz_gpumd_line *line);

// groups.c

// NULL if model.xyz is missing.
vz_status vz_gpumd_grouping_at(vz_gpumd_protocol *protocol, const vz_gpumd_line *line, int place,
                               int *method, const vz_gpumd_grouping **grouping);
// Defines the group whose label stands at `place`, with its method at `method_place` or else 0.
vz_status vz_gpumd_group_at(vz_gpumd_protocol *protocol, const vz_gpumd_line *line,
                            int method_place, int place, const char **name);
// Defines all groups of a method, unless they would be too many.
bool vz_gpumd_define_all(vz_gpumd_protocol *protocol, int method);
void vz_gpumd_write_groups(const vz_gpumd_protocol *protocol);

// ensembles.c; it follows the stage's 'deform'.
vz_gpumd_keyword vz_gpumd_ensemble;

// conditions.c
vz_gpumd_keyword vz_gpumd_fix, vz_gpumd_move, vz_gpumd_add_force, vz_gpumd_add_efield,
    vz_gpumd_deform, vz_gpumd_mc, vz_gpumd_plumed, vz_gpumd_correct_velocity;

// dumps.c
vz_gpumd_keyword vz_gpumd_dump_thermo, vz_gpumd_dump_restart, vz_gpumd_dump_column,
    vz_gpumd_dump_exyz, vz_gpumd_dump_xyz, vz_gpumd_compute, vz_gpumd_dump_tensor, vz_gpumd_dpdt;
// Shortens an interval, or 0 for none, so that it has these steps too.
void vz_gpumd_include_interval(int64_t *every, int64_t wanted);
vz_status vz_gpumd_interval(const vz_gpumd_line *line, int place, int64_t *steps);

// analyses.c
vz_gpumd_keyword vz_gpumd_correlation, vz_gpumd_rdf, vz_gpumd_adf;

// transport.c
vz_gpumd_keyword vz_gpumd_hac, vz_gpumd_hnemd, vz_gpumd_shc, vz_gpumd_viscosity;
vz_status vz_gpumd_finish_transport(vz_gpumd_protocol *protocol);

// statics.c

typedef struct {
    double fmax;
    int64_t steps;
    bool cell;
} vz_gpumd_minimisation;

vz_status vz_gpumd_minimisation_read(const vz_gpumd_line *line, vz_gpumd_writer *to,
                                     vz_gpumd_minimisation *minimisation);
// The 'fix' from `first` on that a minimisation obeys, or NULL. In GPUMD only 'sd' obeys any.
const vz_gpumd_line *vz_gpumd_minimisation_fix(const vz_gpumd_line *first,
                                               const vz_gpumd_line *minimises);
// For a script in which no time passes. Sets the command.
vz_status vz_gpumd_write_statics(vz_gpumd_protocol *protocol);

// keywords.c

typedef struct {
    const char *name;
    vz_gpumd_keyword *translate; // for those that belong to one run, which come first
    const char *refusal;         // for those without a translation
} vz_gpumd_keyword_row;

extern const vz_gpumd_keyword_row vz_gpumd_keywords[]; // ends with zeros

// Refuses a keyword that is unknown, or has no translation at all.
vz_status vz_gpumd_check_keyword(const vz_gpumd_line *line);

// stages.c

vz_status vz_gpumd_write_stages(vz_gpumd_protocol *protocol);
// Notes that the line sets a switch, which only one line of a run may.
vz_status vz_gpumd_switch_on(vz_gpumd_protocol *protocol, const vz_gpumd_line *line,
                             vz_gpumd_switch which);
