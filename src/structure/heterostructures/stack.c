#include "structure/heterostructures/stack.h"

#include "structure/heterostructures/epitaxy.h"
#include "structure/source.h"

enum {
    PLANES_PER_CELL = 4,
    MOST_PLANES = 1000000,
    THICK_LAYER = 20 // planes; two more or fewer change such a layer by at most a tenth
};

static double spacing_of(const vz_stack *stack, const vz_layer *layer) {
    return vz_epitaxy_spacing(vz_layer_mean(layer).germanium, stack->in_plane);
}

// The diamond lattice repeats after four planes. A thick layer that was given in Å makes up the
// difference, but thin or counted layers are meant as they are.
static vz_status close_period(vz_stack *stack, vz_layer *thickest) {
    const int64_t over = stack->planes % PLANES_PER_CELL;
    if (over == 0)
        return VZ_OK;
    VZ_REQUIRE(thickest && thickest->planes >= THICK_LAYER,
               "a stack that is periodic along z needs a multiple of 4 atomic planes, not %lld; "
               "change a layer's 'planes' or 'thickness' (%.2f Å a plane), or repeat the layers",
               (long long)stack->planes, spacing_of(stack, stack->profile.layers));
    const int64_t change = over == 1 ? -1 : PLANES_PER_CELL - over;
    thickest->planes += change;
    stack->planes += change;
    return VZ_OK;
}

static vz_status count_planes(vz_stack *stack) {
    const vz_profile *profile = &stack->profile;
    vz_layer *thickest = NULL;
    for (size_t l = 0; l < profile->count; l++) {
        vz_layer *layer = &profile->layers[l];
        if (layer->planes == VZ_UNSET) {
            layer->planes = llround(layer->thickness / spacing_of(stack, layer));
            VZ_REQUIRE(
                layer->planes > 0,
                "layer %zu: a thickness of %g Å holds no atomic plane; they are %.2f Å apart",
                l + 1, layer->thickness, spacing_of(stack, layer));
            thickest = !thickest || layer->planes > thickest->planes ? layer : thickest;
        }
        stack->planes += layer->planes;
    }
    VZ_REQUIRE(stack->planes >= 2 && stack->planes <= MOST_PLANES,
               "a stack needs from 2 to %d atomic planes, not %lld", MOST_PLANES,
               (long long)stack->planes);
    if (profile->is_periodic)
        VZ_TRY(close_period(stack, thickest));
    for (vz_layer *layer = profile->layers; layer < profile->layers + profile->count; layer++)
        layer->thickness = (double)layer->planes * spacing_of(stack, layer);
    const double height = vz_profile_thickness(profile);
    for (size_t l = 0; l < profile->count && profile->is_periodic; l++)
        VZ_REQUIRE(profile->layers[l].width <= height,
                   "layer %zu: an 'interface_width' of %g Å exceeds the period of %.1f Å", l + 1,
                   profile->layers[l].width, height);
    return VZ_OK;
}

// In a finite piece, the site at x = y = 0 of such a top plane would have no bond.
static bool lacks_corner(const vz_stack *stack) {
    return !stack->cell.periodic[0] && !stack->cell.periodic[1] &&
           stack->planes % PLANES_PER_CELL == 1;
}

vz_status vz_stack_plan(const vz_build_settings *settings, const vz_node *pbc, vz_stack *stack) {
    VZ_REQUIRE(settings->cells.count <= 2,
               "cells: a stack takes n or [nx,ny], since its layers give its height");
    VZ_REQUIRE(settings->layers,
               "the key 'layers' is missing. It is a list from the bottom up, "
               "such as [{element: Ge, thickness: 50}, {element: Si, planes: 8}]");
    const double width = isnan(settings->interface_width) ? 0 : settings->interface_width;
    VZ_TRY(vz_profile_parse(settings->layers, width, &stack->profile));
    VZ_TRY(vz_epitaxy_constant(settings, stack->profile.layers->start.germanium, &stack->in_plane));
    stack->cell = (vz_cell){.vectors[2][2] = 1, .periodic = {true, true, false}};
    for (int a = 0; a < 2; a++) {
        stack->cells[a] = (int64_t)settings->cells.values[a % settings->cells.count];
        stack->cell.vectors[a][a] = (double)stack->cells[a] * stack->in_plane;
    }
    if (pbc)
        VZ_TRY(vz_source_set_pbc(pbc, &stack->cell));
    stack->profile.is_periodic = stack->cell.periodic[2];
    VZ_TRY(vz_node_context(count_planes(stack), settings->layers));
    stack->atoms = 2 * (double)(stack->cells[0] * stack->cells[1]) * (double)stack->planes -
                   lacks_corner(stack);
    return VZ_OK;
}

typedef struct {
    vz_alloy alloy;
    double z;
} plane;

// Interfaces lie halfway between two planes. A gap follows the mean composition on its two sides.
// Returns the planes, and then the first one's image above them. The caller frees them.
static plane *lay_planes(const vz_stack *stack) {
    const vz_profile *profile = &stack->profile;
    plane *planes = VZ_NEW(plane, stack->planes + 1), *next = planes;
    double start = 0;
    for (const vz_layer *layer = profile->layers; layer < profile->layers + profile->count;
         layer++) {
        const double spacing = layer->thickness / (double)layer->planes;
        for (int64_t p = 0; p < layer->planes; p++)
            next++->alloy = vz_profile_at(profile, start + ((double)p + 0.5) * spacing);
        start += layer->thickness;
    }
    next->alloy = planes[profile->is_periodic ? 0 : stack->planes - 1].alloy;
    for (plane *above = planes + 1; above <= next; above++) {
        const double germanium = (above[-1].alloy.germanium + above->alloy.germanium) / 2;
        above->z = above[-1].z + vz_epitaxy_spacing(germanium, stack->in_plane);
    }
    return planes;
}

void vz_stack_fill(vz_comm comm, const vz_stack *stack, uint64_t seed, vz_structure *structure) {
    // x and y of each plane's two sites in a cubic cell, in quarters of its edge.
    static const int quarters[PLANES_PER_CELL][2][2] = {
        {{0, 0}, {2, 2}}, {{1, 1}, {3, 3}}, {{0, 2}, {2, 0}}, {{1, 3}, {3, 1}}};
    VZ_AUTO_FREE plane *planes = lay_planes(stack);
    *structure = vz_structure_slice((int64_t)stack->atoms, comm.rank, comm.size);
    structure->cell = stack->cell;
    structure->cell.vectors[2][2] = planes[stack->planes].z;
    structure->is_random = vz_profile_is_random(&stack->profile);
    structure->atoms = VZ_NEW(vz_atom, structure->count);
    const int64_t per_plane = 2 * stack->cells[0] * stack->cells[1];
    const int64_t skipped = lacks_corner(stack) ? (stack->planes - 1) * per_plane : INT64_MAX;
    for (size_t i = 0; i < structure->count; i++) {
        vz_atom *atom = &structure->atoms[i];
        atom->id = structure->first + (int64_t)i;
        const int64_t site = atom->id + (atom->id >= skipped);
        const int64_t p = site / per_plane, cell = site % per_plane / 2;
        const int64_t place[2] = {cell / stack->cells[1], cell % stack->cells[1]};
        for (int a = 0; a < 2; a++)
            atom->position[a] = stack->in_plane / 4 *
                                (double)(4 * place[a] + quarters[p % PLANES_PER_CELL][site % 2][a]);
        atom->position[2] = planes[p].z;
        vz_alloy_occupy(planes[p].alloy, seed, atom);
    }
}

void vz_stack_free(vz_stack *stack) {
    vz_profile_free(&stack->profile);
}
