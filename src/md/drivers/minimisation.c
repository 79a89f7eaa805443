// The driver of a relaxation: it steps the minimiser, and keeps its memory in the checkpoints.
#include "md/drivers/driver.h"

#include "md/modifiers/stage.h"
#include "md/output/range.h"
#include "md/output/record.h"
#include "md/thermo/thermo.h"
#include "md/thermo/velocities.h"
#include "minimise/relaxation.h"
#include "system/range.h"

#include <string.h>

enum { STOP = VZ_FIRST_ALERT, CHECKPOINT_DUE = STOP << 1 };

static void describe(const vz_md *md, vz_system_settings *settings) {
    settings->force_tolerance = md->stage->relax.fmax;
}

// The structure's own velocities are kept for the first dynamics.
static void enter(vz_md *md) {
    if (md->state.step > 0)
        vz_scale_velocities(md->waiting.atoms, md->waiting.count, 0);
}

static vz_status setup(vz_md *md) {
    const vz_relax_method method = md->stage->relax.method;
    const vz_checkpoint_group *group = vz_checkpoint_find(&md->state, VZ_MINIMISER_GROUP);
    VZ_REQUIRE(vz_md_count_stage_memories(md) == (group != NULL),
               "%s is damaged: its memory is not that of its stage", md->paths.checkpoint);
    VZ_REQUIRE(!group || (group->version == 1 &&
                          group->numbers.size == vz_relaxation_memory_size(method) &&
                          group->atom_vectors == vz_optimiser_vectors(method)),
               "%s is damaged: the optimiser's memory has the wrong size", md->paths.checkpoint);
    return VZ_OK;
}

static vz_checkpoint_group *provide_memory(vz_md *md) {
    vz_checkpoint_group *group = vz_checkpoint_provide(&md->state, VZ_MINIMISER_GROUP);
    if (group->version > 0)
        return group;
    group->version = 1;
    group->atom_vectors = vz_optimiser_vectors(md->stage->relax.method);
    const size_t atoms =
                     vz_structure_slice(md->system.whole.total, md->comm.rank, md->comm.size).count,
                 size = vz_relaxation_memory_size(md->stage->relax.method),
                 bytes = (size_t)group->atom_vectors * atoms * sizeof(double[3]);
    memset(vz_buffer_extend(&group->numbers, size), 0, size);
    memset(vz_buffer_extend(&group->atom_numbers, bytes), 0, bytes);
    return group;
}

// A relaxation may fail because atoms have fallen into a hole of the potential.
static vz_status tell_excursion(vz_md *md) {
    VZ_TRY(vz_system_fetch(&md->system));
    vz_system_tell_excursion(&md->system, md->request.potential, md->request.monitor,
                             &(bool){false});
    return VZ_OK;
}

static vz_status save(vz_md *md, vz_relaxation *job, unsigned alerts) {
    const long long evaluations = vz_relaxation_evaluations(job);
    const bool has_failed = evaluations >= md->stage->relax.max_evaluations;
    if (alerts || has_failed ||
        vz_is_multiple(evaluations, md->plan.settings->checkpoint_every.steps)) {
        VZ_TRY(vz_relaxation_store(job));
        VZ_TRY(vz_md_checkpoint(md));
    }
    vz_timer_lap(&md->timer, VZ_PHASE_OUTPUT);
    VZ_TRY(has_failed ? tell_excursion(md) : VZ_OK);
    if (has_failed)
        return VZ_FAIL(VZ_FAILED,
                       "the largest force is still %.3g eV/Å after %lld evaluations; %sraise "
                       "'max_evaluations'%s",
                       job->largest_force, evaluations,
                       md->request.precision != VZ_DOUBLE && job->largest_force < 1e-3
                           ? "give precision=double, or "
                           : "",
                       md->request.writes_nothing ? "" : " and give resume=true");
    return alerts & STOP ? VZ_FAIL(VZ_STOPPED,
                                   "stopped after %lld evaluations of a relaxation; resume=true "
                                   "continues from %s",
                                   evaluations, md->paths.checkpoint)
                         : VZ_OK;
}

// `is_kept` says that a checkpoint may be written after the relaxation has ended.
static vz_status relax(vz_md *md, bool is_kept) {
    const vz_md_stage *stage = md->stage;
    const vz_checkpoint_group *memory = provide_memory(md);
    VZ_AUTO(vz_relaxation_free)
    vz_relaxation job = {&md->system, &stage->relax, stage->keys.pressure.values, stage->pressed};
    VZ_TRY(vz_relaxation_start(&job, md->request.precision, memory->numbers.data,
                               memory->atom_numbers.data));
    const double first_force = job.largest_force, fmax = stage->relax.fmax;
    for (unsigned alerts = 0; job.largest_force >= fmax;) {
        if (stage->may_stop_short &&
            vz_relaxation_evaluations(&job) >= stage->relax.max_evaluations)
            break;
        VZ_TRY(save(md, &job, alerts));
        alerts = (md->request.monitor->should_stop() ? STOP : 0U) |
                 (vz_md_checkpoint_is_due(md) ? CHECKPOINT_DUE : 0U);
        const vz_status status = vz_relaxation_step(&job, &alerts, &md->timer);
        VZ_TRY(isfinite(job.enthalpy + job.largest_force) ? VZ_OK : tell_excursion(md));
        if (status != VZ_OK)
            return vz_error_context(VZ_FAILED, "the relaxation failed at evaluation %lld",
                                    vz_relaxation_evaluations(&job));
        const double done = log(first_force / job.largest_force) / log(first_force / fmax);
        md->request.monitor->progress(md->request.relax ? VZ_MAX(0, fmin(done, 1)) : 0,
                                      "evaluation %lld, largest force %.3g eV/Å",
                                      vz_relaxation_evaluations(&job), job.largest_force);
    }
    VZ_TRY(is_kept ? vz_relaxation_store(&job) : VZ_OK);
    VZ_TRY(vz_system_fetch(&md->system));
    vz_range_look(md); // where a relaxation starts does not matter
    vz_md_measure(md, 1);
    if (md->plan.settings->stages)
        vz_buffer_print(&md->summary, "stage %-4d ", vz_md_stage_index(md) + 1);
    vz_buffer_print(&md->summary, "%s %lld evaluations: energy %.8f eV, largest force %.3g eV/Å\n",
                    job.largest_force < fmax ? "relaxed in" : "not yet relaxed after",
                    vz_relaxation_evaluations(&job), md->thermo.potential_energy,
                    job.largest_force);
    return VZ_OK;
}

// Each replica takes its own number of evaluations, so they go one by one.
static vz_status run(vz_replica_set *set) {
    vz_md *runs = set->runs, *end = runs + set->count;
    // A run that ends here must be known to be complete.
    const vz_md_plan *plan = &runs->plan;
    const bool saves = plan->settings->stages && vz_md_stage_index(runs) + 1 == plan->reached &&
                       vz_md_wants_checkpoints(plan->settings);
    for (vz_md *md = runs; md < end; md++) {
        if (md != runs)
            md->timer = runs->timer;
        const vz_status status = relax(md, saves || md + 1 < end);
        runs->timer = md->timer;
        if (status != VZ_STOPPED) {
            VZ_TRY(status);
            continue;
        }
        VZ_AUTO_FREE char *message = vz_format("%s", vz_error_message());
        for (vz_md *other = runs; other < end; other++)
            VZ_TRY(other == md ? VZ_OK : vz_md_checkpoint(other));
        return VZ_FAIL(VZ_STOPPED, "%s", message);
    }
    for (vz_md *md = runs; md < end && saves; md++)
        VZ_TRY(vz_md_checkpoint(md));
    return VZ_OK;
}

const vz_driver vz_minimisation_driver = {describe, enter, setup, run};
