#include "structure/heterostructures/core_shell.h"

#include "structure/heterostructures/epitaxy.h"

#define SILICON_CONSTANT 5.431 // Å; near enough to any alloy's for weighing a box against its shell

// In proportion to the volume that lies within `added` Å of the core.
static double volume_within(const vz_build_settings *settings, vz_core_form form, double added) {
    if (form != VZ_BOX)
        return pow(settings->radius + added, form == VZ_BALL ? 3 : 2);
    double volume = 1;
    for (int a = 0; a < 3; a++)
        volume *= settings->cells.values[a % settings->cells.count] * SILICON_CONSTANT + 2 * added;
    return volume;
}

static double mean_germanium(const vz_build_settings *settings, const vz_core_shell *plan) {
    const vz_layer *layers = plan->profile.layers;
    double mean = layers->start.germanium, added = 0;
    for (size_t l = 1; l < plan->profile.count; l++) {
        const double inside = volume_within(settings, plan->form, added);
        added += layers[l].thickness;
        mean += (1 - inside / volume_within(settings, plan->form, added)) *
                (vz_layer_mean(&layers[l]).germanium - mean);
    }
    return mean;
}

static vz_status read_layers(const vz_build_settings *settings, vz_core_shell *plan) {
    vz_layer core = {0};
    plan->core = (vz_composition){1, {vz_element_find("Si")}, {1}};
    if (settings->element) {
        VZ_TRY(vz_alloy_parse(settings->element, &core.start));
        VZ_TRY(vz_composition_parse(settings->element, &plan->core));
    }
    core.end = core.start;
    vz_profile_append(&plan->profile, core);
    const bool is_sharp = isnan(settings->interface_width);
    VZ_REQUIRE(settings->shell || is_sharp, "'interface_width' needs a 'shell'");
    if (settings->shell)
        VZ_TRY(vz_profile_parse(settings->shell, is_sharp ? 0 : settings->interface_width,
                                &plan->profile));
    for (size_t l = 1; l < plan->profile.count; l++)
        if (plan->profile.layers[l].planes != VZ_UNSET)
            return VZ_BAD_VALUE(settings->shell, "'planes' applies to a stack; give 'thickness'");
    return VZ_OK;
}

vz_status vz_core_shell_plan(const vz_build_settings *settings, vz_core_form form,
                             vz_core_shell *plan) {
    plan->form = form;
    VZ_TRY(read_layers(settings, plan));
    VZ_TRY(vz_epitaxy_constant(settings, mean_germanium(settings, plan), &plan->constant));
    const double shells = vz_profile_thickness(&plan->profile); // the core has none yet
    vz_layer *core = plan->profile.layers;
    if (form != VZ_BOX) {
        core->thickness = settings->radius;
        plan->radius = settings->radius + shells;
        return VZ_OK;
    }
    plan->margin = shells > 0 ? fmax(rint(shells / plan->constant), 1) : 0;
    plan->cells.count = 3;
    core->thickness = INFINITY;
    for (int a = 0; a < 3; a++) {
        const double cells = settings->cells.values[a % settings->cells.count];
        plan->cells.values[a] = cells + 2 * plan->margin;
        core->thickness = fmin(core->thickness, cells * plan->constant / 2);
    }
    return VZ_OK;
}

// A box's depth is constant on boxes around its core, whose faces lie halfway between two planes of
// atoms: an eighth of a cell before the cells' own.
static double depth_of(const vz_core_shell *plan, const double position[3]) {
    if (plan->form != VZ_BOX)
        return plan->form == VZ_BALL ? vz_norm(position) : hypot(position[0], position[1]);
    double outside = -INFINITY; // in cells
    for (int a = 0; a < 3; a++) {
        const double half = plan->cells.values[a] / 2;
        const double off_centre = fabs(position[a] / plan->constant + 0.125 - half);
        outside = fmax(outside, off_centre - (half - plan->margin));
    }
    return plan->profile.layers->thickness + outside * plan->constant;
}

void vz_core_shell_occupy(const vz_core_shell *plan, uint64_t seed, vz_structure *structure) {
    structure->is_random = vz_profile_is_random(&plan->profile);
    if (plan->profile.count == 1) {
        vz_composition_assign(&plan->core, seed, structure);
        return;
    }
    for (vz_atom *atom = structure->atoms; atom < structure->atoms + structure->count; atom++)
        vz_alloy_occupy(vz_profile_at(&plan->profile, depth_of(plan, atom->position)), seed, atom);
}

bool vz_core_shell_is_silicon(const vz_core_shell *plan) {
    const vz_alloy core = plan->profile.layers->start;
    return plan->profile.count == 1 && core.germanium == 0 && core.phosphorus == 0;
}

void vz_core_shell_free(vz_core_shell *plan) {
    vz_profile_free(&plan->profile);
}
