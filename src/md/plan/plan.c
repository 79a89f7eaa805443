#include "md/plan/plan.h"

#include "core/number.h"

#include <string.h>

void vz_node_lend(vz_node *map, const vz_node *entry) {
    const vz_node *old = vz_node_find(map, entry->key);
    if (old)
        map->children[old - map->children] = *entry;
    else
        vz_node_append(map, (vz_node[]){*entry});
}

unsigned vz_axes_of(const vz_reals *vector) {
    unsigned axes = 0;
    for (int a = 0; a < vector->count; a++)
        axes |= (unsigned)(vector->values[a] != 0) << a;
    return axes;
}

static bool has_key(const vz_option *table, const char *key) {
    for (const vz_option *option = table; option->type != VZ_OPTION_END; option++)
        if (option->group ? has_key(option->group, key) : strcmp(option->key, key) == 0)
            return true;
    return false;
}

// These tell what one stage does. All other keys hold until they are changed.
static const char *const passing_keys[] = {
    "steps", "relax", "velocity", "conductivity", "viscosity", "ionic_conductivity", "free_energy"};

static bool is_passing(const char *key) {
    for (size_t n = 0; n < VZ_COUNT(passing_keys); n++)
        if (strcmp(key, passing_keys[n]) == 0)
            return true;
    return false;
}

static vz_status lend_changes(const vz_node *changes, const vz_node *base, vz_node *map) {
    VZ_REQUIRE(changes->kind == VZ_NODE_MAP,
               "%sexpected a map such as {ensemble: nvt, steps: 1000}", changes->origin);
    for (const vz_node *entry = changes->children; entry < changes->children + changes->count;
         entry++) {
        if (!has_key(vz_stage_options, entry->key) && vz_node_find(base, entry->key))
            return VZ_BAD_VALUE(entry, "holds for the whole run, and a stage cannot change it");
        const vz_node *groups = vz_node_find(base, "groups");
        const bool is_group =
            !strcmp(entry->key, "fixed") && groups && vz_node_find(groups, "base");
        const bool returns = entry->text && !strcmp(entry->text, "base") && !is_group;
        if (returns && !vz_node_find(base, entry->key))
            return VZ_BAD_VALUE(entry,
                                "'base' stands for the value outside 'stages', but there is none");
        vz_node_lend(map, returns ? vz_node_find(base, entry->key) : entry);
    }
    return VZ_OK;
}

typedef struct {
    vz_relax_settings relax;
    bool must_converge;
} relax_keys;

static const vz_option relax_options[] = {
    VZ_KEYS_OF(relax_keys, relax, vz_relax_options),
    {"must_converge", VZ_OPTION_BOOL, offsetof(relax_keys, must_converge), .fallback = "true"},
    {0}};

static vz_status parse_relax(vz_md_stage *stage) {
    const vz_node *node = stage->keys.relax;
    stage->relaxes = node && node->kind == VZ_NODE_MAP;
    if (node && !stage->relaxes && !(node->text && vz_parse_bool(node->text, &stage->relaxes)))
        return VZ_BAD_VALUE(node, "expected true, or a map such as {fmax: 0.01, cell: true}");
    const vz_node none = {VZ_NODE_MAP};
    relax_keys keys;
    VZ_TRY(
        vz_options_parse(relax_options, node && node->kind == VZ_NODE_MAP ? node : &none, &keys));
    stage->relax = keys.relax;
    stage->may_stop_short = !keys.must_converge;
    return VZ_OK;
}

static vz_status parse_ionic_conductivity(vz_md_stage *stage) {
    const vz_node *node = stage->keys.ionic_conductivity;
    stage->measures_ionic_conductivity = stage->has_ionic_charges =
        node && node->kind == VZ_NODE_MAP;
    if (stage->has_ionic_charges)
        return vz_element_values_parse(node, VZ_ANY_SIGN, VZ_MAX_CHARGE, stage->ionic_charges);
    if (node && !(node->text && vz_parse_bool(node->text, &stage->measures_ionic_conductivity)))
        return VZ_BAD_VALUE(node, "expected true, or charges such as {Li: 1, Cl: -1}");
    return VZ_OK;
}

static vz_status check_dynamics(const vz_md_stage *stage) {
    const vz_stage_settings *keys = &stage->keys;
    const bool has_thermostat = vz_holds_temperature(stage);
    VZ_REQUIRE(keys->steps != VZ_UNSET, "the key 'steps' is missing");
    VZ_REQUIRE(!has_thermostat || keys->temperature.count > 0, "ensemble=%s needs a 'temperature'",
               vz_ensemble_names[keys->ensemble]);
    VZ_REQUIRE(has_thermostat || keys->temperature.count < 2,
               "temperature: a ramp needs a thermostat; give ensemble=nvt or ensemble=langevin");
    VZ_REQUIRE(!stage->strained || keys->strain_rate.count == 3,
               "strain_rate: expected [xx,yy,zz], or 0");
    return VZ_OK;
}

static vz_status fill_stage(const vz_node *groups, vz_md_stage *stage) {
    vz_stage_settings *keys = &stage->keys;
    VZ_TRY(vz_options_parse(vz_stage_options, &stage->given, keys));
    VZ_TRY(parse_relax(stage));
    VZ_TRY(parse_ionic_conductivity(stage));
    VZ_TRY(vz_group_values_parse(groups, keys->move, true, &stage->move));
    VZ_TRY(vz_group_values_parse(groups, keys->velocity, true, &stage->velocity));
    VZ_TRY(vz_group_values_parse(groups, keys->thermostats, false, &stage->thermostats));
    VZ_TRY(vz_swap_settings_parse(stage->relaxes ? NULL : keys->swaps, groups, &stage->swaps));
    VZ_TRY(vz_slice_settings_parse(keys->slices, vz_is_nemd(stage), &stage->slices));
    stage->slices.is_on &= !stage->relaxes;
    VZ_TRY(vz_restraints_parse(groups, keys, stage->relaxes, &stage->restraints));
    VZ_TRY(vz_stopping_table_load(keys->stopping, &stage->stopping));
    stage->strained = vz_axes_of(&keys->strain_rate);
    stage->pressed = (unsigned)keys->pressure_axes + 1;
    VZ_REQUIRE(keys->pressure.count != 2, "pressure: expected one value or [xx,yy,zz]");
    for (int a = keys->pressure.count; a < 3; a++)
        keys->pressure.values[a] = keys->pressure.values[0];
    return VZ_OK;
}

// The ensemble of earlier stages rests while nemd runs, and holds again afterwards.
static vz_status leave_to_baths(vz_md_stage *stage, const vz_node *changes) {
    VZ_REQUIRE(!vz_holds_pressure(stage) || (changes && !vz_node_find(changes, "ensemble")),
               "conductivity=nemd keeps the cell as it is; give ensemble=%s a stage before it",
               vz_ensemble_names[stage->keys.ensemble]);
    VZ_REQUIRE(stage->keys.temperature.count < 2, "temperature: conductivity=nemd takes no ramp");
    stage->keys.ensemble = VZ_NVE;
    return VZ_OK;
}

static void hold_end(vz_reals *ramp, bool has_come_back) {
    if (ramp->count == 2)
        *ramp = (vz_reals){1, {ramp->values[!has_come_back]}};
}

// What the stages so far have left to the next.
typedef struct {
    bool has_stepped, ramp_is_over, group_ramps_are_over;
    bool ramp_has_come_back; // as that of a free energy does
} legacy;

static vz_status add_stage(vz_md_plan *plan, const vz_node *changes, const vz_node *base,
                           legacy *left) {
    vz_md_stage *stage = &plan->stages[plan->count];
    const vz_node *before = plan->count++ ? &stage[-1].given : base;
    stage->run = plan->settings;
    stage->given.kind = VZ_NODE_MAP;
    for (const vz_node *entry = before->children; entry < before->children + before->count; entry++)
        if (has_key(vz_stage_options, entry->key) && !(changes && is_passing(entry->key)))
            vz_node_lend(&stage->given, entry);
    if (changes)
        VZ_TRY(lend_changes(changes, base, &stage->given));
    VZ_TRY(fill_stage(plan->settings->groups, stage));
    for (int element = 1; element <= VZ_LAST_ELEMENT && stage->swaps.transmutes; element++)
        plan->transmuted[element] |= stage->swaps.takes_part[element];
    left->ramp_is_over &= !changes || !vz_node_find(changes, "temperature");
    left->group_ramps_are_over &= !changes || !vz_node_find(changes, "thermostats");
    if (left->ramp_is_over)
        hold_end(&stage->keys.temperature, left->ramp_has_come_back);
    for (int g = 0; g < VZ_MAX_GROUPS && left->group_ramps_are_over; g++)
        hold_end(&stage->thermostats.of[g], false);
    if (stage->relaxes) {
        VZ_REQUIRE(stage->keys.steps == VZ_UNSET && !stage->keys.velocity &&
                       !vz_measures_transport(stage) && !stage->keys.free_energy,
                   "a stage that relaxes takes no 'steps' or 'velocity', and measures no transport "
                   "coefficient or free energy");
        stage->keys.steps = 0;
        return VZ_OK;
    }
    *left = (legacy){true, true, true,
                     left->ramp_is_over ? left->ramp_has_come_back
                                        : stage->keys.free_energy != VZ_NO_FREE_ENERGY};
    return vz_is_nemd(stage) ? leave_to_baths(stage, changes) : VZ_OK;
}

// The total `steps`, if it is given, cuts the run short or extends its last dynamics.
static void lay_out_steps(vz_md_plan *plan) {
    int first_moving = plan->count, last_moving = 0;
    int64_t planned = 0;
    for (int s = 0; s < plan->count; s++) {
        planned += plan->stages[s].keys.steps;
        first_moving = plan->stages[s].relaxes ? first_moving : VZ_MIN(first_moving, s);
        last_moving = plan->stages[s].relaxes ? last_moving : s;
    }
    plan->steps = plan->settings->base.steps == VZ_UNSET ? planned : plan->settings->base.steps;
    int64_t step = 0;
    double time = 0;
    for (int s = 0; s < plan->count; s++) {
        vz_md_stage *stage = &plan->stages[s];
        const int64_t steps =
            stage->keys.steps + (s == last_moving ? VZ_MAX(plan->steps - planned, 0) : 0);
        if (step < plan->steps || s <= first_moving || plan->steps >= planned)
            plan->reached = s + 1;
        stage->first_step = step;
        stage->first_time = time;
        step += steps;
        time += (double)steps * stage->keys.timestep;
        stage->last_step = VZ_MIN(step, plan->steps);
    }
}

static vz_status add_stages(vz_md_plan *plan, const vz_node *list, const vz_node *base) {
    if (list->kind != VZ_NODE_LIST || list->count == 0 || list->count > VZ_MAX_STAGES)
        return VZ_BAD_VALUE(list, "expected a list of 1 to %d maps", VZ_MAX_STAGES);
    VZ_REQUIRE(!plan->settings->base.velocity && !plan->settings->base.conductivity,
               "'velocity' and 'conductivity' belong in the stage that they are meant for");
    const vz_stage_settings *outside = &plan->settings->base;
    VZ_REQUIRE(!outside->free_energy && !outside->viscosity && !outside->ionic_conductivity,
               "'%s' belongs in the stage that it is meant for",
               outside->free_energy ? "free_energy"
               : outside->viscosity ? "viscosity"
                                    : "ionic_conductivity");
    plan->stages = VZ_NEW(vz_md_stage, list->count);
    legacy left = {0};
    for (int s = 0; s < (int)list->count; s++) {
        VZ_TRY(vz_md_stage_context(add_stage(plan, &list->children[s], base, &left), plan, s));
        if (!plan->stages[s].relaxes)
            VZ_TRY(vz_md_stage_context(check_dynamics(&plan->stages[s]), plan, s));
    }
    return left.has_stepped
               ? VZ_OK
               : VZ_BAD_VALUE(list, "no stage has steps; the command 'relax' only relaxes");
}

// This follows the layout, since the total `steps` may extend a stage.
static vz_status check_strain(const vz_md_stage *stage) {
    const vz_stage_settings *keys = &stage->keys;
    const double time =
        keys->timestep * (double)VZ_MAX(keys->steps, stage->last_step - stage->first_step);
    for (int a = 0; a < keys->strain_rate.count; a++)
        VZ_REQUIRE(keys->strain_rate.values[a] * time > -0.9,
                   "strain_rate: would crush the cell; the unit is 1/fs");
    return VZ_OK;
}

// Without a thermostat a `temperature` gives new velocities, if it is the stage's own, or if it is
// inherited but would otherwise never take effect.
static bool sets_temperature(const vz_md_plan *plan, const vz_md_stage *stage) {
    const vz_node *entry = vz_node_find(&stage->given, "temperature"),
                  *list = plan->settings->stages;
    if (!entry || stage->relaxes || vz_holds_temperature(stage) || vz_places_baths(stage))
        return false;
    if (list && vz_node_find(&list->children[stage - plan->stages], "temperature"))
        return true;
    for (const vz_md_stage *other = plan->stages; other < plan->stages + plan->count; other++)
        if (!other->relaxes && (other < stage || vz_holds_temperature(other)) &&
            vz_md_stage_holds(other, entry))
            return false;
    return true;
}

vz_status vz_md_plan_make(const vz_md_settings *settings, const vz_node *given,
                          const vz_relax_settings *relax, vz_md_plan *plan) {
    *plan = (vz_md_plan){settings};
    VZ_TRY(vz_groups_check(settings->groups));
    if (settings->stages) {
        VZ_TRY(add_stages(plan, settings->stages, given));
    } else {
        vz_md_stage *only = plan->stages = VZ_NEW(vz_md_stage, 1);
        VZ_TRY(add_stage(plan, NULL, given, &(legacy){0}));
        if (relax) {
            only->relaxes = true;
            only->relax = *relax;
            only->keys.steps = 0;
        } else {
            VZ_TRY(check_dynamics(only));
        }
    }
    lay_out_steps(plan);
    for (int s = 0; s < plan->count; s++) {
        VZ_TRY(vz_md_stage_context(check_strain(&plan->stages[s]), plan, s));
        plan->stages[s].sets_temperature = sets_temperature(plan, &plan->stages[s]);
    }
    return VZ_OK;
}

vz_status vz_md_stage_context(vz_status status, const vz_md_plan *plan, int stage) {
    return plan->settings->stages && status != VZ_STOPPED
               ? vz_error_context(status, "stage %d", stage + 1)
               : status;
}

void vz_md_plan_free(vz_md_plan *plan) {
    for (int s = 0; s < plan->count; s++) {
        free(plan->stages[s].given.children);
        free(plan->stages[s].restraints.list);
        free(plan->stages[s].stopping.numbers);
    }
    free(plan->stages);
    *plan = (vz_md_plan){0};
}
