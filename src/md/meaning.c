// What a resumed run must repeat. A key that a run does not use leaves no line.
#include "md/plan.h"

#include "core/number.h"

typedef struct {
    vz_buffer text;
    const char *prefix; // of each key
} lines;

static void put_text(lines *out, const char *key, const char *value) {
    vz_buffer_print(&out->text, "%s%s=%s\n", out->prefix, key, value);
}

static void put_reals(lines *out, const char *key, const double *values, int count) {
    vz_buffer_print(&out->text, "%s%s=", out->prefix, key);
    for (int n = 0; n < count; n++) {
        char digits[VZ_REAL_TEXT];
        vz_print_real(values[n], digits);
        vz_buffer_print(&out->text, "%s%c", digits, n + 1 < count ? ',' : '\n');
    }
}

static void put_real(lines *out, const char *key, double value) {
    put_reals(out, key, &value, 1);
}

static void put_node(lines *out, const char *key, const vz_node *node) {
    if (!node)
        return;
    VZ_AUTO(vz_buffer_free) vz_buffer value = {0};
    vz_node_print(node, &value);
    put_text(out, key, value.data);
}

static void put_conductivity(lines *out, const vz_stage_settings *keys) {
    put_text(out, "conductivity", vz_conductivity_names[keys->conductivity]);
    put_real(out, "correlation_time", keys->correlation_time);
    put_real(out, "sample_every", (double)keys->sample_every);
    put_text(out, "convection", keys->convection ? "true" : "false");
    if (keys->conductivity == VZ_HNEMD)
        put_reals(out, "driving_force", keys->driving_force.values, 3);
}

static void put_dynamics(lines *out, const vz_md_stage *stage) {
    const vz_stage_settings *keys = &stage->keys;
    put_text(out, "ensemble", vz_ensemble_names[keys->ensemble]);
    put_real(out, "timestep", keys->timestep);
    if (keys->ensemble != VZ_NVE) {
        put_real(out, "temperature", keys->temperature.values[0]);
        put_real(out, "end temperature", keys->temperature.values[keys->temperature.count - 1]);
    }
    if (keys->ensemble != VZ_NVE || stage->thermostats.groups)
        put_real(out, "coupling_time", keys->coupling_time);
    if (keys->ensemble == VZ_NPT) {
        put_reals(out, "pressure", keys->pressure.values, 3);
        put_text(out, "barostat", vz_coupling_names[keys->barostat]);
        put_real(out, "pressure_time", keys->pressure_time);
    }
    if (stage->strained)
        put_reals(out, "strain_rate", keys->strain_rate.values, 3);
    put_node(out, "move", keys->move);
    put_node(out, "velocity", keys->velocity);
    put_node(out, "thermostats", keys->thermostats);
    if (keys->conductivity != VZ_NO_CONDUCTIVITY)
        put_conductivity(out, keys);
}

static void put_relaxation(lines *out, const vz_md_stage *stage, bool is_over) {
    put_text(out, "method", stage->relax.method == VZ_FIRE ? "fire" : "lbfgs");
    put_text(out, "cell", stage->relax.cell ? "true" : "false");
    if (stage->relax.cell)
        put_reals(out, "pressure", stage->keys.pressure.values, 3);
    if (is_over)
        put_real(out, "fmax", stage->relax.fmax);
}

char *vz_md_meaning(const vz_md_plan *plan, int stage, const vz_potential *potential) {
    const vz_md_settings *settings = plan->settings;
    lines out = {.prefix = ""};
    vz_buffer_print(&out.text, "potential=%016llx\n", (unsigned long long)potential->fingerprint);
    for (int s = 0; s <= VZ_MIN(stage, plan->count - 1); s++) {
        const vz_md_stage *one = &plan->stages[s];
        VZ_AUTO_FREE char *prefix = vz_format("stage %d's ", s + 1);
        if (settings->stages) {
            out.prefix = prefix;
            put_real(&out, "first step", (double)one->first_step);
            put_node(&out, "fixed", one->keys.fixed); // else it is part of the structure
        }
        if (one->relaxes)
            put_relaxation(&out, one, s < stage);
        else
            put_dynamics(&out, one);
        out.prefix = "";
    }
    put_text(&out, "trajectory_velocities", settings->trajectory_velocities ? "true" : "false");
    put_text(&out, "trajectory_forces", settings->trajectory_forces ? "true" : "false");
    if (settings->trajectory_stress)
        put_text(&out, "trajectory_stress", "true");
    if (settings->heat_current)
        put_text(&out, "heat_current", "true");
    put_node(&out, "groups", settings->groups);
    return out.text.data;
}
