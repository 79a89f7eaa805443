#include "md/modifiers/stage.h"

#include "md/modifiers/electric/tensor_models.h"
#include "md/restraints.h"
#include "md/thermo/material.h"

#include <string.h>

static bool takes_part(const vz_modifier *modifier, const vz_md_stage *stage) {
    return vz_modifier_use_in(modifier, stage).interval > 0;
}

static vz_status find_thermostat(vz_md_stage *stage) {
    const char *name = vz_thermostat_of(stage);
    VZ_AUTO(vz_buffer_free) vz_buffer names = {0};
    for (const vz_modifier *const *row = vz_modifiers; name && *row; row++) {
        if (!(*row)->is_thermostat)
            continue;
        if (strcmp((*row)->name, name) == 0) {
            stage->thermostat_kicks = (*row)->kicks;
            stage->thermostat_lags = (*row)->lags;
            return VZ_OK;
        }
        vz_buffer_print(&names, "%s%s", names.size ? ", " : "", (*row)->name);
    }
    return name ? VZ_BAD_VALUE(vz_node_find(&stage->given, "thermostat"),
                               "expected one of %s, not '%s'", names.data, name)
                : VZ_OK;
}

vz_status vz_modifiers_find_thermostats(vz_md_plan *plan) {
    for (int s = 0; s < plan->count; s++)
        VZ_TRY(vz_md_stage_context(find_thermostat(&plan->stages[s]), plan, s));
    return VZ_OK;
}

static vz_status check_suits(const vz_modifier *modifier, const vz_md_stage *stage) {
    VZ_REQUIRE(modifier->suits_beads || !vz_has_beads(stage),
               "beads: cannot be combined with %s, which would act on each bead apart",
               modifier->name);
    VZ_REQUIRE(modifier->suits_exchange || stage->keys.exchange_every == 0,
               "exchange_every: cannot be combined with %s; the replicas must each sample one "
               "equilibrium of the same atoms",
               modifier->name);
    return VZ_OK;
}

// Coupled replicas would each have their own sites, a trial does not see a centre of mass move, and
// a constant force drives a flow. Walls have none of that, but the beads' estimators leave them
// out.
static vz_status check_restraints(const vz_md_stage *stage) {
    const char *method = vz_has_beads(stage)              ? "beads"
                         : stage->keys.exchange_every > 0 ? "exchange_every"
                         : stage->swaps.every > 0         ? "swaps"
                                                          : NULL;
    for (int r = 0; r < stage->restraints.count && method && !stage->relaxes; r++) {
        const vz_restraint *one = &stage->restraints.list[r];
        VZ_REQUIRE(one->kind == VZ_WALL && !vz_has_beads(stage), "%s: cannot be combined with '%s'",
                   method, vz_restraint_key(one));
    }
    return VZ_OK;
}

vz_status vz_modifiers_check(const vz_md *md, const vz_md_stage *stage) {
    VZ_TRY(check_restraints(stage));
    for (const vz_modifier *const *row = vz_modifiers; *row; row++)
        VZ_TRY(takes_part(*row, stage) ? check_suits(*row, stage) : VZ_OK);
    for (const vz_modifier *const *row = vz_modifiers; *row; row++)
        if ((*row)->check && takes_part(*row, stage))
            VZ_TRY((*row)->check(md, stage));
    return VZ_OK;
}

static bool lasts(const vz_checkpoint_group *group) {
    for (const vz_modifier *const *row = vz_modifiers; *row; row++)
        if (strcmp((*row)->name, group->name) == 0)
            return (*row)->state_lasts;
    return strcmp(group->name, VZ_SITES_GROUP) == 0 || strcmp(group->name, VZ_SECTION_GROUP) == 0;
}

int vz_md_count_stage_memories(const vz_md *md) {
    int count = 0;
    for (int g = 0; g < md->state.group_count; g++)
        count += !lasts(&md->state.groups[g]);
    return count;
}

void vz_md_forget_stage(vz_md *md) {
    for (int g = md->state.group_count; g-- > 0;)
        if (!lasts(&md->state.groups[g]))
            vz_checkpoint_drop_group(&md->state, g);
}

static vz_status provide_state(vz_md *md, const vz_modifier *modifier) {
    const char *path = md->paths.checkpoint;
    VZ_REQUIRE(vz_checkpoint_find(&md->state, modifier->name) ||
                   md->state.step == md->stage->first_step,
               "%s is damaged: the memory of its %s is missing", path, modifier->name);
    vz_checkpoint_group *group = vz_checkpoint_provide(&md->state, modifier->name);
    const int stored = (int)group->version;
    const size_t size = modifier->state_length(md) * sizeof(double), present = group->numbers.size;
    VZ_REQUIRE(stored <= modifier->version,
               "%s has version %d of the %s's memory, and this Verlitz reads up to %d", path,
               stored, modifier->name, modifier->version);
    VZ_REQUIRE(stored == modifier->version ? present == size : present <= size,
               "%s is damaged: the memory of its %s has the wrong length", path, modifier->name);
    memset(vz_buffer_extend(&group->numbers, size - present), 0, size - present);
    group->version = modifier->version;
    return modifier->setup ? modifier->setup(md, stored, present / sizeof(double)) : VZ_OK;
}

vz_status vz_modifiers_setup(vz_md *md) {
    int claimed = 0;
    for (const vz_modifier *const *row = vz_modifiers; *row; row++)
        if ((*row)->state_length && takes_part(*row, md->stage)) {
            VZ_TRY(provide_state(md, *row));
            claimed += !(*row)->state_lasts;
        }
    VZ_REQUIRE(claimed == vz_md_count_stage_memories(md),
               "%s is damaged: its memory is not that of its stage", md->paths.checkpoint);
    return VZ_OK;
}

vz_status vz_modifiers_save(vz_md *md) {
    for (const vz_modifier *const *row = vz_modifiers; *row; row++)
        if ((*row)->save && takes_part(*row, md->stage))
            VZ_TRY((*row)->save(md));
    return VZ_OK;
}

vz_status vz_modifiers_report(vz_replica_set *set) {
    for (const vz_modifier *const *row = vz_modifiers; *row; row++)
        if ((*row)->report && takes_part(*row, set->runs->stage))
            VZ_TRY((*row)->report(set));
    return VZ_OK;
}

vz_status vz_modifiers_finish(vz_md *md) {
    for (const vz_modifier *const *row = vz_modifiers; *row; row++)
        if ((*row)->finish && takes_part(*row, md->stage))
            VZ_TRY((*row)->finish(md));
    return VZ_OK;
}

char *vz_md_signature(const vz_md *md, int stage) {
    vz_signature signature = vz_signature_of_run(&md->plan, md->request.potential);
    vz_tensor_models_sign(md, &signature);
    for (int s = 0; s <= VZ_MIN(stage, md->plan.count - 1); s++) {
        vz_signature_add_stage(&signature, &md->plan, s, s < stage);
        for (const vz_modifier *const *row = vz_modifiers; *row; row++)
            if ((*row)->sign && takes_part(*row, &md->plan.stages[s]))
                (*row)->sign(&md->plan.stages[s], &signature);
    }
    return signature.text.data;
}

vz_structure vz_md_waiting_as_fixed(const vz_md *md, const vz_md_stage *stage) {
    vz_structure atoms = md->waiting;
    atoms.site_potential = NULL;
    atoms.custom = (vz_custom_data){0};
    atoms.atoms = VZ_NEW(vz_atom, atoms.count);
    for (size_t i = 0; i < atoms.count; i++)
        atoms.atoms[i] = md->waiting.atoms[i];
    if (md->plan.settings->stages)
        vz_groups_fix(md->plan.settings->groups, stage->keys.fixed, stage->move.groups, &atoms);
    return atoms;
}
