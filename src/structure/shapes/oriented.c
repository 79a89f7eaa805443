#include "structure/shapes/oriented.h"

#include "structure/edits/records.h"
#include "structure/edits/repeat.h"
#include "structure/shapes/cut.h"

#include <string.h>

// Å. Periodic faces are moved back by this much, so that an atom on one is kept once.
#define INSET 1.234567e-3

// x lies along `first`, and y in its plane with `second`.
static vz_tensor axes_of(const double first[3], const double second[3]) {
    vz_tensor axes = {{{first[0], first[1], first[2]}}};
    vz_cross(first, second, axes.m[2]);
    vz_normalise(axes.m[0]);
    vz_normalise(axes.m[2]);
    vz_cross(axes.m[2], axes.m[0], axes.m[1]);
    return axes;
}

// Turns the motif, and gives the periods along the three directions, as a lower triangle.
static vz_status orient(const vz_node *list, vz_motif *motif, vz_tensor *periods) {
    const char *expected = "expected three directions, such as [[1,1,0],[-1,1,0],[0,0,1]]";
    if (list->kind != VZ_NODE_LIST || list->count != 3)
        return VZ_BAD_VALUE(list, "%s", expected);
    static const vz_option table[] = {
        {"orient", VZ_OPTION_INTEGERS, 0, .longest = 3, .most = VZ_LARGEST_INDEX}, {0}};
    for (int a = 0; a < 3; a++) {
        vz_node entry = list->children[a];
        entry.key = list->key;
        vz_reals direction;
        VZ_TRY(vz_options_parse(table, &(vz_node){VZ_NODE_MAP, .children = &entry, .count = 1},
                                &direction));
        if (direction.count != 3 || vz_norm(direction.values) == 0)
            return VZ_BAD_VALUE(list, "%s", expected);
        vz_motif_period(motif, direction.values, periods->m[a]);
    }
    double face[3];
    vz_cross(periods->m[0], periods->m[1], face);
    const double volume = vz_dot(face, periods->m[2]);
    if (volume < vz_motif_volume(motif) / 2)
        return VZ_BAD_VALUE(list, "the directions %s",
                            volume < -vz_motif_volume(motif) / 2 ? "are left-handed; reverse one"
                                                                 : "lie in one plane");
    const vz_tensor axes = axes_of(periods->m[0], periods->m[1]);
    *periods = vz_tensor_product(*periods, vz_tensor_transpose(axes));
    for (int n = 0; n < 9; n++)
        periods->m[n / 3][n % 3] *= fabs(periods->m[n / 3][n % 3]) > 1e-9;
    vz_motif_rotate(motif, axes);
    return VZ_OK;
}

// The cell must hold a whole number of the motif's.
static vz_status cut_cell(vz_comm comm, const vz_motif *motif, vz_tensor vectors,
                          vz_structure *structure) {
    structure->cell = (vz_cell){.periodic = {true, true, true}};
    memcpy(structure->cell.vectors, vectors.m, sizeof vectors.m);
    VZ_TRY(
        vz_structure_check_size(comm, vz_cell_volume(&structure->cell) / vz_motif_volume(motif)));
    const vz_tensor duals = vz_tensor_transpose(vz_tensor_inverse(vectors));
    vz_half_space faces[6] = {{{0}, 0}};
    for (int a = 0; a < 3; a++) {
        const double height = 1 / vz_norm(duals.m[a]);
        vz_add_scaled(faces[a].normal, height, duals.m[a]);
        vz_add_scaled(faces[a + 3].normal, -height, duals.m[a]);
        faces[a].limit = height - INSET;
        faces[a + 3].limit = INSET;
    }
    return vz_cut_region(comm, motif, &(vz_region){faces, 6, .bounds = vectors}, structure);
}

vz_status vz_oriented_crystal(vz_comm comm, const vz_build_settings *settings, vz_motif *motif,
                              vz_structure *structure) {
    vz_tensor periods = motif->given;
    if (settings->orient)
        VZ_TRY(orient(settings->orient, motif, &periods));
    VZ_TRY(cut_cell(comm, motif, periods, structure));
    return vz_repeat(comm, settings->cells, structure);
}

vz_status vz_oriented_slab(vz_comm comm, const vz_build_settings *settings, vz_motif *motif,
                           vz_structure *structure) {
    const double *miller = settings->surface.count ? settings->surface.values : (double[]){0, 0, 1};
    vz_tensor axes;
    vz_plane_basis(motif->given.m, miller, motif->vectors.m, axes.m);
    vz_motif_rotate(motif, axes);
    const vz_reals *cells = &settings->cells;
    const vz_tensor *layer = &motif->vectors;
    const vz_tensor column = {{{layer->m[0][0]},
                               {layer->m[1][0], layer->m[1][1]},
                               {0, 0, layer->m[2][2] * cells->values[2 % cells->count]}}};
    VZ_TRY(cut_cell(comm, motif, column, structure));
    double heights[2] = {-HUGE_VAL, -HUGE_VAL}; // minus the lowest, and the highest
    for (size_t i = 0; i < structure->count; i++) {
        heights[0] = fmax(heights[0], -structure->atoms[i].position[2]);
        heights[1] = fmax(heights[1], structure->atoms[i].position[2]);
    }
    vz_comm_reduce_reals(comm, VZ_GREATEST, heights, 2);
    const double vacuum = isnan(settings->vacuum) ? VZ_USUAL_VACUUM : settings->vacuum;
    for (size_t i = 0; i < structure->count; i++)
        structure->atoms[i].position[2] += heights[0] + vacuum;
    structure->cell.periodic[2] = false;
    structure->cell.vectors[2][2] = heights[0] + heights[1] + 2 * vacuum;
    return vz_repeat(comm, (vz_reals){3, {cells->values[0], cells->values[1 % cells->count], 1}},
                     structure);
}

vz_status vz_oriented_sphere(vz_comm comm, const vz_build_settings *settings, vz_motif *motif,
                             vz_structure *structure) {
    if (settings->orient)
        VZ_TRY(orient(settings->orient, motif, &(vz_tensor){{{0}}}));
    vz_motif_centre(motif);
    const double r = settings->radius;
    VZ_TRY(vz_structure_check_size(comm, 4 * M_PI / 3 * r * r * r / vz_motif_volume(motif)));
    const vz_region sphere = {.round_axes = 3, .radius = r, .bounds = {{{r}, {0, r}, {0, 0, r}}}};
    return vz_cut_region(comm, motif, &sphere, structure);
}

// z lies along the motif's third vector, and x towards the given vector that is furthest from it.
static vz_tensor rod_axes(const vz_motif *motif) {
    const double *axis = motif->vectors.m[2];
    int across = 0;
    double least = HUGE_VAL;
    for (int a = 0; a < 3; a++) {
        const double along = fabs(vz_dot(motif->given.m[a], axis)) / vz_norm(motif->given.m[a]);
        if (along < least - 1e-9) {
            least = along;
            across = a;
        }
    }
    const vz_tensor zxy = axes_of(axis, motif->given.m[across]);
    vz_tensor axes;
    for (int a = 0; a < 3; a++)
        memcpy(axes.m[a], zxy.m[(a + 1) % 3], sizeof axes.m[a]);
    return axes;
}

vz_status vz_oriented_rod(vz_comm comm, const vz_build_settings *settings, vz_motif *motif,
                          vz_structure *structure) {
    const double *axis = settings->axis.count ? settings->axis.values : (double[]){0, 0, 1};
    VZ_REQUIRE(settings->axis.count % 3 == 0 && vz_norm(axis) > 0,
               "axis: expected a direction such as [1,1,0]");
    vz_motif_align(motif, axis);
    vz_motif_rotate(motif, rod_axes(motif));
    vz_motif_centre(motif);
    motif->vectors.m[2][0] = motif->vectors.m[2][1] = 0;
    const bool is_wire = isnan(settings->length);
    const double r = settings->radius, width = 2 * (r + VZ_USUAL_VACUUM),
                 periods = settings->cells.count ? settings->cells.values[0] : 1,
                 length = is_wire ? periods * motif->vectors.m[2][2] : settings->length;
    const double volume = vz_motif_volume(motif); // the thinnest disc still holds a plane of atoms
    VZ_TRY(vz_structure_check_size(comm, M_PI * r * r * fmax(length, cbrt(volume)) / volume));
    const vz_half_space ends[] = {{{0, 0, 1}, is_wire ? length - INSET : length / 2 + 1e-9},
                                  {{0, 0, -1}, is_wire ? INSET : length / 2 + 1e-9}};
    if (is_wire)
        structure->cell = (vz_cell){{{width}, {0, width}, {0, 0, length}}, {false, false, true}};
    return vz_cut_region(comm, motif, &(vz_region){ends, 2, 2, r, {{{r}, {0, r}, {0, 0, length}}}},
                         structure);
}
