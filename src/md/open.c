// Opening a run afresh, or from its checkpoint.
#include "md/md.h"

#include "io/restart.h"
#include "md/modifiers/electric/charges.h"
#include "md/modifiers/electric/tensor_models.h"
#include "md/modifiers/stage.h"
#include "md/output/files.h"
#include "md/output/force_errors.h"
#include "md/output/range.h"
#include "md/restraints.h"
#include "md/thermo/material.h"
#include "potential/coulomb/ewald.h"

#include <string.h>

vz_md_request vz_md_request_on(const vz_compute *compute, const vz_source_settings *source,
                               const vz_node *given) {
    return (vz_md_request){.given = given,
                           .source = source,
                           .seed = compute->seed,
                           .seed_drawn = compute->seed_drawn,
                           .simd = compute->simd,
                           .precision = compute->precision,
                           .device = compute->accelerator};
}

static vz_status load_structure(const vz_md *md, vz_structure *structure) {
    const vz_md_settings *settings = md->request.settings;
    const vz_md_stage *first = md->plan.stages;
    if (md->request.atoms) {
        *structure = *md->request.atoms;
        structure->site_potential = NULL;
        structure->custom = vz_custom_copy(&md->request.atoms->custom);
        structure->atoms = memcpy(VZ_NEW(vz_atom, structure->count), structure->atoms,
                                  structure->count * sizeof(vz_atom));
    } else {
        VZ_TRY(vz_source_load(md->comm, md->request.source, vz_md_launch_seed(md), structure));
    }
    VZ_TRY(vz_md_assign_charges(md, structure));
    if (settings->groups || settings->stages || first->swaps.alone)
        VZ_TRY(vz_groups_choose(md->comm, settings->groups, md->request.source, structure));
    VZ_TRY(vz_groups_check_fixed(settings->groups, first->keys.fixed, structure->total));
    vz_groups_fix(settings->groups, first->keys.fixed, first->move.groups, structure);
    return VZ_OK;
}

static vz_status check_no_outputs(const vz_md *md) {
    bool needs_files = md->request.settings->resume || md->request.settings->outliers_every > 0;
    for (int s = 0; s < md->plan.count; s++)
        needs_files |=
            vz_measures_transport(&md->plan.stages[s]) || md->plan.stages[s].keys.free_energy;
    VZ_REQUIRE(
        !needs_files,
        "'resume', 'outliers_every' and measurements such as 'conductivity' need an 'output'");
    return VZ_OK;
}

static vz_status claim(vz_md *md) {
    const bool wants_to_resume = md->request.settings->resume;
    VZ_TRY(vz_output_lock_take(md->comm, md->paths.checkpoint, &md->lock));
    md->resumed = wants_to_resume && vz_restart_exists(md->comm, md->paths.checkpoint);
    const vz_status status = vz_md_claim_outputs(md);
    return wants_to_resume && !md->resumed
               ? vz_error_context(status, "there is no checkpoint to resume")
               : status;
}

static vz_status begin(vz_md *md) {
    md->state.seed = md->request.seed;
    VZ_TRY(load_structure(md, &md->waiting));
    md->state.start_fingerprint = vz_structure_fingerprint(md->comm, &md->waiting);
    return vz_tensor_models_open(md);
}

static vz_status check_same_run(vz_md *md) {
    const vz_md_request *request = &md->request;
    const vz_checkpoint *state = &md->state;
    VZ_REQUIRE(md->progress.stage >= 0 && md->progress.stage < md->plan.count,
               "it is already in stage %g", md->progress.stage + 1);
    const int stage = (int)md->progress.stage;
    VZ_AUTO_FREE char *signature = vz_md_signature(md, stage);
    VZ_TRY(vz_restart_compare(state->signature, signature));
    VZ_REQUIRE(request->seed_drawn || request->seed == state->seed,
               "the run was started with seed=%lld", (long long)state->seed);
    VZ_REQUIRE(md->plan.steps >= state->step && stage < md->plan.reached,
               "it is already at step %lld, and 'steps' is the total", (long long)state->step);
    VZ_REQUIRE(md->plan.stages[stage].last_step >= state->step,
               "stage %d has already taken %lld steps", stage + 1,
               (long long)(state->step - md->plan.stages[stage].first_step));
    if (!request->source->structure) {
        VZ_REQUIRE(request->settings->stages || !request->settings->base.fixed,
                   "'fixed' is given without its 'structure'");
        return VZ_OK;
    }
    VZ_AUTO(vz_structure_free) vz_structure start = {0};
    VZ_TRY(load_structure(md, &start));
    VZ_REQUIRE(vz_structure_fingerprint(md->comm, &start) == state->start_fingerprint,
               "the run was started with another structure or other fixed atoms");
    if (start.custom.properties.size > 0 || start.custom.pairs.size > 0) { // as they are now
        vz_custom_free(&md->waiting.custom);
        md->waiting.custom = vz_custom_copy(&start.custom);
    }
    return VZ_OK;
}

static vz_status resume(vz_md *md) {
    const char *path = md->paths.checkpoint;
    VZ_TRY(vz_restart_recover(md->comm, path, md->request.monitor));
    VZ_TRY(vz_checkpoint_read(md->comm, path, &md->state, &md->waiting));
    memcpy(&md->progress, md->state.progress.data, sizeof md->progress);
    VZ_TRY(vz_tensor_models_open(md));
    VZ_TRY(vz_error_context(check_same_run(md), "cannot resume %s", path));
    if (md->comm.rank == 0)
        md->heat = md->state.heat;
    return VZ_OK;
}

static bool has_ewald_sum(const vz_md *md) {
    return vz_ewald_term(md->request.potential) && vz_cell_periodic_count(&md->waiting.cell) > 0;
}

// A fault in a late stage must show before the early ones have run.
static vz_status check_heat_current(const vz_md *md, const vz_md_stage *stage) {
    const vz_term *charged = vz_potential_charge_term(md->request.potential);
    const char *name =
        charged ? charged->name : vz_potential_passes_messages(md->request.potential);
    const bool measures = vz_samples_heat_current(stage) || vz_stage_has_spectrum(stage);
    VZ_REQUIRE(!(md->request.settings->heat_current || measures) || !has_ewald_sum(md),
               "%s: the heat current is not computed for particle-mesh Ewald; conductivity=nemd "
               "needs none, and Coulomb forces by dsf have one",
               !measures                      ? "heat_current"
               : vz_stage_has_spectrum(stage) ? "spectral"
                                              : "conductivity");
    VZ_REQUIRE(!name || !(md->request.settings->heat_current || measures),
               "%s: the heat current is not computed for %s, whose %s carry energy beyond "
               "the cutoff",
               !measures           ? "heat_current"
               : vz_is_nemd(stage) ? "spectral"
                                   : "conductivity",
               name, charged ? "charges" : "messages");
    return VZ_OK;
}

static vz_status check_stage(const vz_md *md, const vz_md_stage *stage) {
    VZ_TRY(check_heat_current(md, stage));
    VZ_REQUIRE(!md->request.coupled_stem || !stage->relaxes || stage->first_step == 0,
               "relax: with '%s' it must come before the first step",
               md->request.settings->beads ? "beads" : "exchange_every");
    const vz_node *groups = md->request.settings->groups;
    const vz_structure *atoms = &md->waiting;
    VZ_TRY(vz_groups_check_fixed(groups, stage->keys.fixed, atoms->total));
    VZ_TRY(vz_error_context(vz_groups_check_apart(md->comm, groups, stage->move.groups, atoms),
                            "move"));
    VZ_TRY(vz_error_context(
        vz_groups_check_apart(md->comm, groups, stage->thermostats.groups, atoms), "thermostats"));
    if (vz_md_stage_deforms(stage))
        VZ_TRY(vz_md_stage_check_cell(stage, &atoms->cell));
    VZ_TRY(vz_md_restraints_check(md, stage));
    return vz_modifiers_check(md, stage);
}

vz_status vz_md_open(vz_comm comm, const vz_md_request *request, vz_md *md) {
    *md = (vz_md){.request = *request, .comm = comm};
    for (int q = 0; q < VZ_COEFFICIENTS; q++)
        md->measured[q] = (vz_measurement){(double)NAN, (double)NAN};
    VZ_TRY(vz_comm_agree(
        comm, vz_md_plan_make(request->settings, request->given, request->relax, &md->plan)));
    VZ_TRY(vz_modifiers_find_thermostats(&md->plan));
    vz_md_name_outputs(md);
    if (!request->only_checks)
        VZ_TRY(request->writes_nothing ? check_no_outputs(md) : claim(md));
    VZ_TRY(md->resumed ? resume(md) : begin(md));
    md->stage = &md->plan.stages[(int)md->progress.stage];
    md->first_step = md->state.step;
    md->custom = vz_custom_copy(&md->waiting.custom);
    VZ_TRY(vz_range_open(md));
    VZ_TRY(vz_md_force_errors_open(md));
    VZ_TRY(md->resumed ? VZ_OK : vz_md_keep_section(md));
    md->formula = vz_structure_formula(comm, &md->waiting);
    for (int s = vz_md_stage_index(md); s < md->plan.count; s++)
        VZ_TRY(vz_md_stage_context(check_stage(md, &md->plan.stages[s]), &md->plan, s));
    return md->resumed ? VZ_OK : vz_md_refuse_unused_keys(md); // a run that has begun may go on
}

void vz_md_free(vz_md *md) {
    vz_trajectory_discard(&md->trajectory);
    vz_system_free(&md->system);
    vz_structure_free(&md->waiting);
    vz_custom_free(&md->custom);
    vz_novelty_free(&md->outliers);
    vz_force_errors_free(&md->force_errors);
    vz_potential_free(&md->dipole_model);
    vz_potential_free(&md->polarizability_model);
    vz_checkpoint_free(&md->state);
    vz_md_plan_free(&md->plan);
    vz_output_lock_release(&md->lock);
    void *const blocks[] = {md->formula,     md->more_thermo.data, md->summary.data,
                            md->paths.stem,  md->paths.trajectory, md->paths.checkpoint,
                            md->paths.final, md->paths.outliers,   md->rings.centroids};
    for (size_t b = 0; b < VZ_COUNT(blocks); b++)
        free(blocks[b]);
    *md = (vz_md){0};
}
