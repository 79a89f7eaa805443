// What follows from the keys of one stage.
#include "md/plan/plan.h"

#include "core/number.h"
#include "system/cell_and_positions.h"

#include <string.h>

bool vz_chooses_thermostat(const vz_md_stage *stage) {
    return !stage->relaxes && (stage->keys.ensemble == VZ_NVT || stage->keys.ensemble == VZ_NPT);
}

bool vz_holds_temperature(const vz_md_stage *stage) {
    return vz_chooses_thermostat(stage) || (!stage->relaxes && stage->keys.ensemble == VZ_LANGEVIN);
}

const char *vz_thermostat_of(const vz_md_stage *stage) {
    if (vz_chooses_thermostat(stage))
        return vz_has_beads(stage) || stage->keys.free_energy ? VZ_LANGEVIN_THERMOSTAT
                                                              : stage->keys.thermostat;
    const bool has_groups = !stage->relaxes && (stage->thermostats.groups || vz_is_nemd(stage));
    return vz_holds_temperature(stage) || has_groups ? VZ_LANGEVIN_THERMOSTAT : NULL;
}

bool vz_thermostat_is(const vz_md_stage *stage, const char *name) {
    const char *own = vz_thermostat_of(stage);
    return own && strcmp(own, name) == 0;
}

bool vz_rescales(const vz_md_stage *stage) {
    return vz_chooses_thermostat(stage) && !stage->thermostat_kicks;
}

bool vz_holds_pressure(const vz_md_stage *stage) {
    return stage->relaxes ? stage->relax.cell
                          : stage->keys.ensemble == VZ_NPT || stage->keys.ensemble == VZ_NPH;
}

bool vz_md_plan_swaps(const vz_md_plan *plan) {
    bool swaps = false;
    for (int s = 0; s < plan->count; s++)
        swaps |= plan->stages[s].swaps.every > 0;
    return swaps;
}

vz_status vz_md_stage_check_cell(const vz_md_stage *stage, const vz_cell *cell) {
    const vz_stage_settings *keys = &stage->keys;
    VZ_AUTO_FREE char *ensemble = vz_format("ensemble=%s", vz_ensemble_names[keys->ensemble]);
    const char *what = stage->relaxes             ? "cell=true"
                       : vz_holds_pressure(stage) ? ensemble
                                                  : "strain_rate";
    VZ_REQUIRE(vz_cell_periodic_count(cell) > 0,
               "%s needs a periodic direction, and the structure has none", what);
    VZ_REQUIRE(vz_cell_has_stress(cell) || (stage->relaxes && !vz_axes_of(&keys->pressure)),
               "%s needs a volume; give the open directions cell vectors too", what);
    const vz_tensor axes = vz_periodic_axes(cell);
    const unsigned pressed =
        vz_holds_pressure(stage) && stage->pressed != VZ_ALL_AXES ? stage->pressed : 0;
    for (int a = 0; a < 3; a++) {
        const bool is_cartesian = axes.m[a][a] == 1 && vz_norm(axes.m[a]) == 1;
        VZ_REQUIRE(stage->relaxes || !(stage->strained >> a & 1) || is_cartesian,
                   "strain_rate: the structure is not periodic along %c", 'x' + a);
        const double own = keys->pressure.values[a];
        VZ_REQUIRE(!pressed || pressed >> a & 1 || own == 0 ||
                       own == keys->pressure.values[__builtin_ctz(pressed)],
                   "pressure: %g GPa along %c cannot act, since that is not one of 'pressure_axes'",
                   own, 'x' + a);
        VZ_REQUIRE(!(pressed >> a & 1) || is_cartesian,
                   "pressure_axes: the structure is not periodic along %c", 'x' + a);
        VZ_REQUIRE((keys->pressure.count == 1 && !pressed) || is_cartesian ||
                       vz_norm(axes.m[a]) == 0,
                   "%s need periodic directions along x, y or z",
                   pressed ? "pressure_axes: they" : "pressure: three values");
    }
    return VZ_OK;
}

bool vz_md_stage_holds(const vz_md_stage *stage, const vz_node *entry) {
    const vz_node *held = vz_node_find(&stage->given, entry->key);
    return held && held->key == entry->key;
}

bool vz_md_plan_holds(const vz_md_plan *plan, const vz_node *entry) {
    for (int s = 0; s < plan->count; s++)
        if (vz_md_stage_holds(&plan->stages[s], entry))
            return true;
    return false;
}

bool vz_dipole_is_of_charges(const vz_md_settings *settings) {
    bool is_on = false;
    return settings->dipole && settings->dipole->text &&
           vz_parse_bool(settings->dipole->text, &is_on) && is_on;
}

const vz_node *vz_dipole_model_of(const vz_md_settings *settings) {
    const vz_node *node = settings->dipole;
    return node && node->text && vz_parse_bool(node->text, &(bool){0}) ? NULL : node;
}

const char *vz_plumed_input_of(const vz_md_stage *stage) {
    const vz_node *node = stage->keys.plumed;
    if (!node || stage->relaxes || (node->text && strcmp(node->text, "none") == 0))
        return NULL;
    return node->path ? node->path : "";
}

const char *vz_md_stage_disturbance(const vz_md_stage *stage) {
    return stage->thermostats.groups     ? "'thermostats'"
           : stage->move.groups          ? "'move'"
           : stage->strained             ? "'strain_rate'"
           : stage->restraints.has_field ? "'electric_field'"
           : stage->restraints.count     ? "'springs', 'walls' or 'forces'"
           : stage->swaps.every > 0      ? "'swaps'"
           : stage->keys.max_move > 0    ? "'max_move'"
           : stage->stopping.law.rows    ? "'stopping'"
           : vz_plumed_input_of(stage)   ? "'plumed'"
                                         : NULL;
}
