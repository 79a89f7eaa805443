// The stages of a run, each with the keys that hold in it. A run without `stages` has one.
#pragma once

#include "md/plan/restraints.h"
#include "md/plan/settings.h"
#include "md/plan/slice_settings.h"
#include "md/plan/stopping_table.h"
#include "md/plan/swap_settings.h"
#include "potential/parameters.h"
#include "potential/potential.h"
#include "structure/groups.h"

enum { VZ_MAX_STAGES = 1000, VZ_ALL_AXES = 7 };

typedef struct {
    const vz_md_settings *run; // borrowed
    vz_stage_settings keys;    // `steps` is the stage's own, or 0 if it relaxes
    vz_node given;             // a map of borrowed entries, from which they were filled
    bool relaxes;
    vz_relax_settings relax;
    bool may_stop_short; // of its `fmax`, after `max_evaluations`
    int64_t first_step, last_step;
    double first_time; // fs, had no step been shortened
    vz_group_values move, velocity, thermostats;
    vz_swap_settings swaps;
    vz_slice_settings slices;
    vz_stage_restraints restraints;
    vz_stopping_table stopping;
    bool measures_ionic_conductivity, has_ionic_charges; // else with the atoms' own
    vz_element_values ionic_charges;
    unsigned strained, pressed; // the axes that have a strain rate, and those of `pressure_axes`
    bool thermostat_kicks, thermostat_lags; // from its row; see vz_modifier
    bool sets_temperature; // by new velocities, since it has no thermostat that would
} vz_md_stage;

typedef struct {
    const vz_md_settings *settings; // borrowed
    vz_md_stage *stages;
    int count;
    int reached;   // so many are run, if the total `steps` ends the run early
    int64_t steps; // in all
    // The elements whose number may change in any stage, by atomic number. Every stage's system is
    // fitted to them, so that replicas keep the same types.
    bool transmuted[VZ_LAST_ELEMENT + 1];
} vz_md_plan;

// `given` is the map from which the settings were filled. With `relax` the plan is only that.
// Free it also after a failure.
vz_status vz_md_plan_make(const vz_md_settings *settings, const vz_node *given,
                          const vz_relax_settings *relax, vz_md_plan *plan);
void vz_md_plan_free(vz_md_plan *plan);

// Puts "stage 2: " before the message of an error, if the run has stages.
vz_status vz_md_stage_context(vz_status status, const vz_md_plan *plan, int stage);

// Whether all atoms have a thermostat, and whether the key `thermostat` chooses that.
bool vz_holds_temperature(const vz_md_stage *stage);
bool vz_chooses_thermostat(const vz_md_stage *stage);
// The name of the stage's thermostat, which may serve only some groups; or NULL.
const char *vz_thermostat_of(const vz_md_stage *stage);
bool vz_thermostat_is(const vz_md_stage *stage, const char *name);
// Whether that scales velocities, and so keeps the momenta zero, rather than adding noise to them.
bool vz_rescales(const vz_md_stage *stage);

// Whether a source and a sink take the place of all thermostats and of the barostat.
static inline bool vz_is_nemd(const vz_md_stage *stage) {
    return stage->keys.conductivity == VZ_NEMD;
}

// Whether it places those itself, and sets them about its `temperature`.
static inline bool vz_places_baths(const vz_md_stage *stage) {
    return vz_is_nemd(stage) && !stage->thermostats.groups;
}

// Whether the stage measures the conductivity by the heat current.
static inline bool vz_samples_heat_current(const vz_md_stage *stage) {
    return stage->keys.conductivity == VZ_GREEN_KUBO || stage->keys.conductivity == VZ_HNEMD;
}

// Whether the atoms move as ring polymers.
static inline bool vz_stage_has_spectrum(const vz_md_stage *stage) {
    return stage->keys.spectral && (stage->keys.conductivity == VZ_HNEMD || vz_is_nemd(stage));
}

static inline bool vz_has_beads(const vz_md_stage *stage) {
    return !stage->relaxes && stage->run->beads > 0;
}

// Whether a barostat or a relaxation frees the cell.
bool vz_holds_pressure(const vz_md_stage *stage);

static inline bool vz_md_stage_deforms(const vz_md_stage *stage) {
    return vz_holds_pressure(stage) || (!stage->relaxes && stage->strained);
}

// Whether atoms change their elements in any stage.
bool vz_md_plan_swaps(const vz_md_plan *plan);

// Whether dragged atoms or constant forces drive a flow, which is no heat.
static inline bool vz_md_stage_drives_flow(const vz_md_stage *stage) {
    return stage->move.groups || stage->restraints.pushed;
}

// What the key `dipole` asks for: that of the charges, or of the model in a file, which may be
// NULL.
bool vz_dipole_is_of_charges(const vz_md_settings *settings);
const vz_node *vz_dipole_model_of(const vz_md_settings *settings);

// The interval of a modifier that only adds columns to /thermo, and takes part in every stage.
static inline int64_t vz_row_interval(const vz_md_stage *stage) {
    return stage->keys.thermo_every > 0 ? stage->keys.thermo_every : INT64_MAX;
}

// The stage's input file for PLUMED, or NULL.
const char *vz_plumed_input_of(const vz_md_stage *stage);

// The key of something that acts on the atoms besides the potential, the thermostat and the
// barostat; or NULL.
const char *vz_md_stage_disturbance(const vz_md_stage *stage);

static inline bool vz_measures_transport(const vz_md_stage *stage) {
    return stage->keys.conductivity || stage->keys.viscosity || stage->measures_ionic_conductivity;
}

// Refuses a cell that the stage cannot change as it is asked to.
vz_status vz_md_stage_check_cell(const vz_md_stage *stage, const vz_cell *cell);

// Bit a is set unless component a is zero.
unsigned vz_axes_of(const vz_reals *vector);

// Sets an entry of a map that borrows its entries' contents. Release only its `children`.
void vz_node_lend(vz_node *map, const vz_node *entry);

// Whether this very entry of the user's is in force in the stage, or in any.
bool vz_md_stage_holds(const vz_md_stage *stage, const vz_node *entry);
bool vz_md_plan_holds(const vz_md_plan *plan, const vz_node *entry);
