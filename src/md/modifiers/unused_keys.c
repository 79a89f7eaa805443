// Finding the keys that no stage would use.
#include "md/modifiers/stage.h"

#include <string.h>

static bool has_steps(const vz_md_stage *stage) {
    return !stage->relaxes;
}

static bool has_thermostat(const vz_md_stage *stage) {
    return vz_thermostat_of(stage) != NULL;
}

static const vz_key_rule common_rules[] = {
    {"pressure", vz_holds_pressure, "ensemble=npt or nph, or a relaxation with cell=true"},
    {"pressure_axes", vz_holds_pressure, "ensemble=npt or nph, or a relaxation with cell=true"},
    {"coupling_time", has_thermostat, "a thermostat, such as ensemble=nvt"},
    {"thermostat", vz_chooses_thermostat, "ensemble=nvt or npt"},
    {"temperature", has_steps, "a stage with steps"},
    {"ensemble", has_steps, "a stage with steps"},
    {"timestep", has_steps, "a stage with steps"},
    {"max_move", has_steps, "a stage with steps"},
    {"stopping", has_steps, "a stage with steps"},
    {"strain_rate", has_steps, "a stage with steps"},
    {"thermostats", has_steps, "a stage with steps"},
    {0}};

static void note_overridden(const vz_md *md, const vz_node *entry) {
    if (!md->plan.settings->replicas && !md->plan.settings->beads) // which are opened many times
        md->request.monitor->note("%s%s: has no effect, since the stages have their own",
                                  entry->origin, entry->key);
}

// Stages may override a key from outside `stages` on purpose, so that is only told.
static vz_status check_rule(const vz_md *md, const vz_key_rule *rule) {
    const vz_md_stage *first = md->plan.stages, *end = first + md->plan.count;
    const vz_node *outer = vz_node_find(md->request.given, rule->key);
    for (const vz_md_stage *stage = first; stage < end; stage++) {
        const vz_node *entry = vz_node_find(&stage->given, rule->key);
        if (!entry || (stage > first && vz_md_stage_holds(stage - 1, entry)))
            continue;
        bool is_needed = false, is_used = false;
        for (const vz_md_stage *user = first; user < end; user++) {
            is_needed |= rule->is_used(user);
            is_used |= rule->is_used(user) && vz_md_stage_holds(user, entry);
        }
        if (is_used)
            continue;
        if (!is_needed || !outer || !vz_md_stage_holds(stage, outer))
            return VZ_BAD_VALUE(entry, "needs %s", rule->needs);
        const vz_node *lists = md->plan.settings->replicas;
        if (lists && lists->kind == VZ_NODE_MAP && vz_node_find(lists, rule->key))
            return VZ_BAD_VALUE(entry,
                                "the replicas would not differ, since the stages that use it have "
                                "their own; give a stage '%s: base'",
                                rule->key);
        note_overridden(md, entry);
    }
    return VZ_OK;
}

static vz_status check_rules(const vz_md *md, const vz_key_rule *rules) {
    for (const vz_key_rule *rule = rules; rule && rule->key; rule++)
        VZ_TRY(check_rule(md, rule));
    return VZ_OK;
}

static void note_keys_that_no_stage_holds(const vz_md *md) {
    const vz_node *given = md->request.given;
    for (const vz_node *entry = given->children; entry < given->children + given->count; entry++)
        if (strcmp(entry->key, "steps") != 0 && vz_node_find(&md->plan.stages->given, entry->key) &&
            !vz_md_plan_holds(&md->plan, entry))
            note_overridden(md, entry);
}

vz_status vz_md_refuse_unused_keys(const vz_md *md) {
    const vz_md_plan *plan = &md->plan;
    VZ_TRY(check_rules(md, common_rules));
    for (const vz_modifier *const *row = vz_modifiers; *row; row++)
        VZ_TRY(check_rules(md, (*row)->keys));
    bool has_rows = false, has_frames = false, uses_charges = false;
    for (const vz_md_stage *stage = plan->stages; stage < plan->stages + plan->count; stage++) {
        has_rows |= !stage->relaxes && stage->keys.thermo_every > 0;
        has_frames |= !stage->relaxes && stage->keys.trajectory_every > 0;
        uses_charges |= stage->keys.electric_field.count > 0 ||
                        (stage->measures_ionic_conductivity && !stage->has_ionic_charges);
    }
    const vz_md_settings *settings = plan->settings;
    VZ_REQUIRE(has_rows || !settings->heat_current,
               "heat_current: needs rows of /thermo, but thermo_every is 0");
    const bool has_dipole = vz_dipole_is_of_charges(settings) || vz_dipole_model_of(settings);
    VZ_REQUIRE(has_rows || !(has_dipole || settings->polarizability),
               "%s: needs rows of /thermo, but thermo_every is 0",
               has_dipole ? "dipole" : "polarizability");
    VZ_REQUIRE(!settings->charges || uses_charges || vz_dipole_is_of_charges(settings),
               "charges: needs 'electric_field' or dipole=true; Coulomb forces take those of "
               "'potential'");
    VZ_REQUIRE(has_rows || has_frames || !settings->force_error,
               "force_error: needs frames or rows of /thermo, but their intervals are 0");
    VZ_REQUIRE(has_frames || !(settings->trajectory_forces || settings->trajectory_stress),
               "%s: needs frames, but trajectory_every is 0",
               settings->trajectory_forces ? "trajectory_forces" : "trajectory_stress");
    VZ_REQUIRE(settings->beads || !settings->trajectory_centroids,
               "trajectory_centroids: needs 'beads'");
    note_keys_that_no_stage_holds(md);
    return VZ_OK;
}
