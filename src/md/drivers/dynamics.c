// The driver of molecular dynamics: what comes before and after a stage's steps.
#include "md/drivers/driver.h"
#include "md/thermo/material.h"

#include "md/modifiers/stage.h"
#include "md/output/range.h"
#include "md/output/record.h"
#include "md/replicas/ring_averages.h"
#include "md/thermo/flow.h"
#include "md/thermo/stability.h"
#include "md/thermo/thermo.h"
#include "md/thermo/velocities.h"

#include <string.h>

static void describe(const vz_md *md, vz_system_settings *settings) {
    const vz_md_settings *run = md->request.settings;
    settings->atom_virials = run->heat_current || run->trajectory_stress;
    for (const vz_modifier *const *row = vz_modifiers; *row; row++) {
        const vz_modifier_use use = (*row)->use(md->stage);
        settings->atom_virials |= use.interval > 0 && use.virial_rows;
        settings->is_apart |= use.interval > 0 && use.is_apart;
    }
}

static void enter(vz_md *md) {
    const vz_md_stage *stage = md->stage;
    vz_structure *atoms = &md->waiting;
    for (size_t i = 0; i < atoms->count && stage->swaps.alone; i++) {
        atoms->atoms[i].fixed = VZ_FIXED_XYZ;
        memset(atoms->atoms[i].velocity, 0, sizeof atoms->atoms[i].velocity);
    }
    const vz_velocity_changes changes = vz_start_velocities(
        md->comm, stage, (uint64_t)md->state.seed, (uint64_t)vz_md_stage_index(md), atoms);
    const double removed = changes.removed_share;
    if (changes.are_replaced && md->state.step == 0)
        md->request.monitor->note("drew new velocities at %g K in place of the structure's; leave "
                                  "out 'temperature' to keep those",
                                  stage->keys.temperature.values[0]);
    if (removed > 1e-6 && (md->state.step == 0 || stage->velocity.groups || removed > 0.05))
        md->request.monitor->note(
            "removed the structure's overall translation and rotation (%.2g%% of its kinetic "
            "energy), which %s",
            100 * removed,
            stage->keys.conductivity       ? "would carry heat"
            : vz_measures_transport(stage) ? "would spoil the correlations"
                                           : "velocity rescaling cannot thermostat");
    vz_groups_add_velocities(&stage->move, false, atoms);
}

static void note_idle_groups(const vz_md *md) {
    for (unsigned left = md->stage->velocity.groups | md->stage->thermostats.groups; left;
         left &= left - 1)
        if (md->groups.mobile[__builtin_ctz(left)] == 0)
            md->request.monitor->note(
                "all atoms of '%s' are fixed, so no velocity or thermostat acts on them",
                md->plan.settings->groups->children[__builtin_ctz(left)].key);
}

// Whatever was done to the atoms between two stages of dynamics counts as work.
static void start_bookkeeping(vz_md *md) {
    if (md->state.step == 0) {
        md->state.first_energy = md->progress.stage_energy = md->thermo.conserved_energy;
    } else if (md->is_entering) {
        vz_md_add_heat(md, md->thermo.conserved_energy - md->progress.stage_energy);
        md->thermo.conserved_energy = md->progress.stage_energy;
    }
    if (md->progress.mark.is_set == 0)
        vz_stability_start(md);
}

static vz_status setup(vz_md *md) {
    VZ_REQUIRE(!md->request.settings->heat_current || vz_system_is_local(&md->system),
               "heat_current: is not computed for the direct Coulomb sum");
    VZ_TRY(vz_modifiers_setup(md));
    note_idle_groups(md);
    if (!vz_has_beads(md->stage))
        start_bookkeeping(md);
    vz_range_look(md);
    return VZ_OK;
}

// The rest of the setup, which needs the energy of all beads.
static vz_status begin_with_beads(vz_replica_set *set) {
    VZ_TRY(vz_rings_measure(set));
    for (vz_md *md = set->runs; md < set->runs + set->count; md++) {
        start_bookkeeping(md);
        VZ_TRY(vz_md_begin_writing(md));
    }
    return VZ_OK;
}

static void summarise(vz_md *md) {
    const vz_thermo *end = &md->thermo;
    vz_buffer_print(&md->summary, "stage %-4d %s to step %lld: %.1f K, %.6f eV per atom",
                    vz_md_stage_index(md) + 1, vz_ensemble_names[md->stage->keys.ensemble],
                    (long long)end->step, end->temperature,
                    end->potential_energy / (double)md->system.whole.total);
    if (vz_cell_has_stress(&md->system.whole.cell))
        vz_buffer_print(&md->summary, ", %.4f GPa, %.6g Å³", end->pressure, end->volume);
    if (!isnan(vz_md_density(md)))
        vz_buffer_print(&md->summary, ", %.5g g/cm³", vz_md_density(md));
    vz_buffer_print(&md->summary, "\n");
}

static vz_status run(vz_replica_set *set) {
    vz_md *runs = set->runs;
    VZ_TRY(vz_has_beads(runs->stage) ? begin_with_beads(set) : VZ_OK);
    VZ_AUTO_FREE vz_system **systems = VZ_NEW(vz_system *, set->count);
    for (int r = 0; r < set->count; r++)
        systems[r] = &runs[r].system;
    if (vz_system_join(systems, set->count) != VZ_OK)
        return VZ_FAILED;
    const vz_status status = vz_md_take_steps(set);
    runs->searches += runs->system.searches;
    if (status == VZ_OK || status == VZ_STOPPED)
        VZ_TRY(vz_modifiers_report(set));
    VZ_TRY(status);
    for (vz_md *md = runs; md < runs + set->count; md++) {
        if (md->plan.settings->stages)
            summarise(md);
        VZ_TRY(vz_modifiers_finish(md));
        md->progress.stage_energy = md->thermo.conserved_energy;
    }
    return VZ_OK;
}

const vz_driver vz_dynamics_driver = {describe, enter, setup, run};
