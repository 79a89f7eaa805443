// A modifier is what LAMMPS calls a fix: something that acts on the atoms, or samples them, around
// the steps of dynamics. The step loop knows only this interface. At a step that is a multiple of
// the modifier's interval, the order is
//     the step's forces, end_of_step, output, before_step, the next step's forces, after_forces.
#pragma once

#include "md/plan/restart_signature.h"
#include "md/replicas/set.h"

#include <stdio.h>

// What a modifier does in one stage.
typedef struct {
    int64_t interval; // steps between its actions; 0 if it takes no part
    // What it needs of the evaluations at which it acts.
    bool wants_virial;
    unsigned virial_rows;
    bool exchanges_energy; // with the atoms, and books it with vz_md_add_heat()
    bool is_apart;         // it needs an engine for each replica
} vz_modifier_use;

// Keys that are refused unless a stage passes the test.
typedef struct {
    const char *key;
    bool (*is_used)(const vz_md_stage *stage);
    const char *needs; // for the message
} vz_key_rule;

// Only `name` and `use` are required.
typedef struct vz_modifier {
    const char *name; // of its group in the checkpoint, and for a thermostat the user's name for it
    // A thermostat says whether it gives each atom a kick of its own, so that no momentum is
    // conserved, and whether the kinetic energy may lag behind its target for many coupling times.
    bool is_thermostat, kicks, lags;
    // The modifiers that couple replicas refuse all others that do not vouch for the combination.
    bool suits_exchange, suits_beads;
    const vz_key_rule *keys;                          // ends with a zeroed entry
    vz_modifier_use (*use)(const vz_md_stage *stage); // for a stage of dynamics

    // Its state is so many doubles, which are zero at the start of a stage and are saved in each
    // checkpoint. A new `version` may only append to them, and an older state is extended by zeros.
    size_t (*state_length)(const vz_md *md);
    int version;
    bool state_lasts; // to the end of the run instead

    // The following hooks are called only for the stages in which it takes part.

    // Refuses what it cannot do. All stages are checked, with `md->waiting`, before the first runs.
    vz_status (*check)(const vz_md *md, const vz_md_stage *stage);
    // Writes the keys that a resumed run must repeat.
    void (*sign)(const vz_md_stage *stage, vz_signature *signature);
    // Initialises its state, if it has one. The first `stored_length` numbers came from a
    // checkpoint.
    vz_status (*setup)(vz_md *md, int stored_version, size_t stored_length);
    // May move the atoms or the cell. It also precedes the stage's first step.
    vz_status (*before_step)(vz_replica_set *set);
    // Follows the step that came after before_step(). That step's evaluation has the virial.
    void (*after_forces)(vz_replica_set *set);
    // Those of its `virial_rows` that its next action needs, if that may be fewer.
    unsigned (*next_virial_rows)(const vz_replica_set *set);
    vz_status (*end_of_step)(vz_replica_set *set);
    // Follows vz_md_measure() before any output, and may change `thermo`.
    vz_status (*measure)(vz_replica_set *set);
    vz_status (*save)(vz_md *md);             // brings its state up to date for a checkpoint
    vz_status (*report)(vz_replica_set *set); // at the end of the stage, or at a stop
    vz_status (*finish)(vz_md *md);           // at the end of the stage

    // Its columns of /thermo are the same in all stages, so these two are always called. They use
    // vz_md_name_column() and vz_md_put_column().
    void (*name_columns)(const vz_md *md, vz_buffer *columns);
    void (*measure_columns)(vz_md *runs, int count);
} vz_modifier;

enum { VZ_MOST_MODIFIERS = VZ_MOST_CHECKPOINT_GROUPS };

// All of them, in the order in which they act. It ends with NULL.
extern const vz_modifier *const vz_modifiers[];

static inline vz_modifier_use vz_modifier_use_in(const vz_modifier *modifier,
                                                 const vz_md_stage *stage) {
    return stage->relaxes ? (vz_modifier_use){0} : modifier->use(stage);
}

static inline bool vz_modifier_is_in_run(const vz_md *md, const vz_modifier *modifier) {
    for (int s = 0; s < md->plan.count; s++)
        if (vz_modifier_use_in(modifier, &md->plan.stages[s]).interval > 0)
            return true;
    return false;
}

// For a modifier that takes part in the current stage.
static inline void *vz_modifier_state(const vz_md *md, const vz_modifier *modifier) {
    return vz_checkpoint_find(&md->state, modifier->name)->numbers.data;
}

static inline void vz_md_name_column(vz_buffer *columns, const char *quantity, const char *part,
                                     const char *unit) {
    vz_trajectory_column column = {.unit = unit};
    snprintf(column.name, sizeof column.name, "%s%s", quantity, part);
    vz_buffer_append(columns, &column, sizeof column);
}

static inline void vz_md_name_vector(vz_buffer *columns, const char *quantity, const char *unit) {
    for (int a = 0; a < 3; a++)
        vz_md_name_column(columns, quantity, (char[]){'_', (char)('x' + a), 0}, unit);
}

// Appends a value to the run's next row.
static inline void vz_md_put_column(vz_md *md, double value) {
    vz_buffer_append(&md->more_thermo, &value, sizeof value);
}
