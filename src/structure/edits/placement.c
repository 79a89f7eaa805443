#include "structure/edits/placement.h"

#include "core/vector.h"

#include <string.h>

const vz_option vz_placement_options[] = {
    {"rotate", VZ_OPTION_NODE, offsetof(vz_placement, rotate),
     "Turns the atoms about their mean position, with their velocities and cell: [10,0,45] about "
     "x, then y, then z; or {axis: [1,1,0], angle: 30}.",
     .unit = "degrees"},
    {"shift", VZ_OPTION_REALS, offsetof(vz_placement, shift), "Then moves them by [x,y,z].", "Å",
     .longest = 3, .most = 1e6},
    {0}};

typedef struct {
    vz_reals axis;
    double angle;
} axial_rotation;

static const vz_option axial_options[] = {
    {"axis", VZ_OPTION_REALS, offsetof(axial_rotation, axis), "It is a direction such as [1,1,0].",
     .longest = 3, .most = 1e9, .required = true},
    {"angle", VZ_OPTION_REAL, offsetof(axial_rotation, angle), "It is in degrees, anticlockwise.",
     "degrees", .most = 1e6, .required = true},
    {0}};

static const vz_option angle_options[] = {
    {"rotate", VZ_OPTION_REALS, 0, .unit = "degrees", .longest = 3, .most = 1e6}, {0}};

// Rotates each row by Rodrigues' formula. Multiples of 90° are exact.
static void rotate_rows(double rows[3][3], const double axis[3], double degrees) {
    double sine = sin(degrees * M_PI / 180), cosine = cos(degrees * M_PI / 180);
    if (fmod(degrees, 90) == 0) {
        sine = rint(sine);
        cosine = rint(cosine);
    }
    for (int r = 0; r < 3; r++) {
        double across[3], rotated[3] = {0};
        vz_cross(axis, rows[r], across);
        vz_add_scaled(rotated, cosine, rows[r]);
        vz_add_scaled(rotated, sine, across);
        vz_add_scaled(rotated, (1 - cosine) * vz_dot(axis, rows[r]), axis);
        memcpy(rows[r], rotated, sizeof rotated);
    }
}

// Rotates the rows of `images`, which start as the Cartesian axes.
static vz_status parse_rotation(const vz_node *node, double images[3][3]) {
    if (node->kind == VZ_NODE_MAP) {
        axial_rotation rotation;
        VZ_TRY(vz_error_context(vz_options_parse(axial_options, node, &rotation), "rotate"));
        if (rotation.axis.count != 3 || vz_norm(rotation.axis.values) == 0)
            return VZ_BAD_VALUE(node, "the axis must be three numbers, not all zero");
        vz_normalise(rotation.axis.values);
        rotate_rows(images, rotation.axis.values, rotation.angle);
        return VZ_OK;
    }
    vz_reals angles;
    const vz_node map = {VZ_NODE_MAP, .children = (vz_node *)node, .count = 1};
    VZ_TRY(vz_options_parse(angle_options, &map, &angles));
    if (angles.count != 3)
        return VZ_BAD_VALUE(node, "expected three angles, or {axis: [0,0,1], angle: 30}");
    for (int a = 0; a < 3; a++)
        rotate_rows(images, (double[]){a == 0, a == 1, a == 2}, angles.values[a]);
    return VZ_OK;
}

static void rotate_about(double images[3][3], const double centre[3], double vector[3]) {
    double rotated[3] = {centre[0], centre[1], centre[2]};
    for (int k = 0; k < 3; k++)
        vz_add_scaled(rotated, vector[k] - centre[k], images[k]);
    memcpy(vector, rotated, sizeof rotated);
}

void vz_placement_centre(vz_comm comm, const vz_structure *structure, double centre[3]) {
    vz_sum sums[3] = {0};
    for (size_t i = 0; i < structure->count; i++)
        for (int k = 0; k < 3; k++)
            vz_sum_add(&sums[k], structure->atoms[i].position[k]);
    vz_comm_reduce_sums(comm, sums, 3);
    for (int k = 0; k < 3; k++)
        centre[k] = vz_sum_value(&sums[k]) / (double)structure->total;
}

static vz_status rotate(vz_comm comm, const vz_node *node, vz_structure *structure) {
    double images[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, centre[3];
    VZ_TRY(parse_rotation(node, images));
    bool is_fixed_by_axis = false;
    for (size_t i = 0; i < structure->count; i++)
        is_fixed_by_axis |= structure->atoms[i].fixed % VZ_FIXED_XYZ != 0;
    if (vz_comm_any(comm, is_fixed_by_axis))
        return VZ_BAD_VALUE(node, "some atoms are fixed along single axes, which cannot be turned");
    vz_placement_centre(comm, structure, centre);
    const double origin[3] = {0};
    for (size_t i = 0; i < structure->count; i++) {
        rotate_about(images, centre, structure->atoms[i].position);
        rotate_about(images, origin, structure->atoms[i].velocity);
    }
    for (int a = 0; a < 3; a++)
        rotate_about(images, origin, structure->cell.vectors[a]);
    return VZ_OK;
}

vz_status vz_placement_apply(vz_comm comm, const vz_placement *placement, vz_structure *structure) {
    VZ_REQUIRE(placement->shift.count % 3 == 0, "shift: expected three numbers, such as [10,0,0]");
    if (placement->rotate)
        VZ_TRY(rotate(comm, placement->rotate, structure));
    for (size_t i = 0; i < structure->count && placement->shift.count; i++)
        vz_add_scaled(structure->atoms[i].position, 1, placement->shift.values);
    return VZ_OK;
}
