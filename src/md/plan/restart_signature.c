#include "md/plan/restart_signature.h"

#include "core/number.h"

void vz_sign_text(vz_signature *signature, const char *key, const char *value) {
    if (signature->stage > 0)
        vz_buffer_print(&signature->text, "stage %d's ", signature->stage);
    vz_buffer_print(&signature->text, "%s=%s\n", key, value);
}

void vz_sign_reals(vz_signature *signature, const char *key, const double *values, int count) {
    VZ_AUTO(vz_buffer_free) vz_buffer list = {0};
    for (int n = 0; n < count; n++) {
        char digits[VZ_REAL_TEXT];
        vz_print_real(values[n], digits);
        vz_buffer_print(&list, "%s%s", n > 0 ? "," : "", digits);
    }
    vz_sign_text(signature, key, list.data);
}

static void sign_node(vz_signature *signature, const char *key, const vz_node *node) {
    if (!node)
        return;
    VZ_AUTO(vz_buffer_free) vz_buffer value = {0};
    vz_node_print(node, &value);
    vz_sign_text(signature, key, value.data);
}

static void sign_dynamics(vz_signature *out, const vz_md_stage *stage) {
    const vz_stage_settings *keys = &stage->keys;
    vz_sign_text(out, "ensemble", vz_ensemble_names[keys->ensemble]);
    vz_sign_real(out, "timestep", keys->timestep);
    if (vz_holds_temperature(stage)) {
        vz_sign_real(out, "temperature", keys->temperature.values[0]);
        vz_sign_real(out, "end temperature", keys->temperature.values[keys->temperature.count - 1]);
    }
    if (vz_thermostat_of(stage))
        vz_sign_real(out, "coupling_time", keys->coupling_time);
    if (vz_chooses_thermostat(stage) && !vz_thermostat_is(stage, VZ_DEFAULT_THERMOSTAT))
        vz_sign_text(out, "thermostat", vz_thermostat_of(stage));
    sign_node(out, "move", keys->move);
    sign_node(out, "velocity", keys->velocity);
    sign_node(out, "thermostats", keys->thermostats);
}

void vz_signature_add_stage(vz_signature *signature, const vz_md_plan *plan, int stage,
                            bool is_over) {
    const vz_md_stage *one = &plan->stages[stage];
    if (plan->settings->stages) {
        signature->stage = stage + 1;
        vz_sign_real(signature, "first step", (double)one->first_step);
        sign_node(signature, "fixed", one->keys.fixed); // else it is part of the structure
    }
    if (one->relaxes) {
        vz_sign_text(signature, "method", one->relax.method == VZ_FIRE ? "fire" : "lbfgs");
        vz_sign_text(signature, "cell", one->relax.cell ? "true" : "false");
        if (is_over)
            vz_sign_real(signature, "fmax", one->relax.fmax);
    } else {
        sign_dynamics(signature, one);
    }
    sign_node(signature, "springs", one->keys.springs);
    sign_node(signature, "walls", one->keys.walls);
    sign_node(signature, "forces", one->keys.forces);
    if (one->restraints.has_field)
        vz_sign_reals(signature, "electric_field", one->keys.electric_field.values, 3);
    if (!vz_holds_pressure(one))
        return;
    vz_sign_reals(signature, "pressure", one->keys.pressure.values, 3);
    if (one->pressed != VZ_ALL_AXES)
        vz_sign_text(signature, "pressure_axes", vz_axes_names[one->keys.pressure_axes]);
}

vz_signature vz_signature_of_run(const vz_md_plan *plan, const vz_potential *potential) {
    const vz_md_settings *settings = plan->settings;
    vz_signature out = {0};
    vz_buffer_print(&out.text, "potential=%016llx\n", (unsigned long long)potential->fingerprint);
    vz_sign_text(&out, "trajectory_velocities", settings->trajectory_velocities ? "true" : "false");
    vz_sign_text(&out, "trajectory_forces", settings->trajectory_forces ? "true" : "false");
    if (settings->trajectory_stress)
        vz_sign_text(&out, "trajectory_stress", "true");
    if (settings->heat_current)
        vz_sign_text(&out, "heat_current", "true");
    if (settings->force_error)
        vz_sign_text(&out, "force_error", "true");
    sign_node(&out, "charges", settings->charges);
    sign_node(&out, "groups", settings->groups);
    return out;
}
