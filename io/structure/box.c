#include "io/structure/box.h"

#include "io/structure/frame_data.h"

#include <string.h>

#define VACUUM 15.0      // Å between periodic images, where Verlitz chooses it
#define LEAST_VACUUM 5.0 // Å; a cell with less would join the two faces of a slab

static double triple_product(const vz_cell *cell) {
    double normal[3];
    vz_cross(cell->vectors[0], cell->vectors[1], normal);
    return vz_dot(normal, cell->vectors[2]);
}

static void reverse(double vector[3]) {
    for (int k = 0; k < 3; k++)
        vector[k] = 0 - vector[k]; // which leaves no −0
}

// Gives the box three right-handed vectors. Returns whether the open ones are mere directions.
static bool complete_cell(vz_structure_writer *writer, vz_cell *cell) {
    const bool is_flat = vz_cell_volume(cell) == 0;
    const vz_lattice lattice = vz_cell_lattice(cell);
    int reversible = 2;
    for (int a = 0; a < 3 && is_flat; a++)
        if (!cell->periodic[a]) {
            memcpy(cell->vectors[a], lattice.vectors[a], sizeof *cell->vectors);
            reversible = a;
        }
    if (triple_product(cell) < 0) {
        reverse(cell->vectors[reversible]);
        if (!is_flat)
            vz_writer_remark(writer, "the cell is left-handed, so c became −c");
    }
    return is_flat;
}

// Lengthens the open vector `a` if it leaves less than `gap`, and centres the box on atoms that it
// does not hold. Returns whether it was lengthened.
static bool fit_open_direction(vz_comm comm, const vz_structure *frame, int a, double gap,
                               vz_box *box) {
    double *vector = box->cell.vectors[a], normal[3];
    vz_cross(box->cell.vectors[(a + 1) % 3], box->cell.vectors[(a + 2) % 3], normal);
    vz_normalise(normal);
    double ends[2] = {-HUGE_VAL, -HUGE_VAL}; // minus the least depth, and the greatest
    for (size_t i = 0; i < frame->count; i++) {
        const double depth = vz_dot(normal, frame->atoms[i].position) - vz_dot(normal, box->origin);
        ends[0] = fmax(ends[0], -depth);
        ends[1] = fmax(ends[1], depth);
    }
    vz_comm_reduce_reals(comm, VZ_GREATEST, ends, 2);
    const double extent = ends[0] + ends[1], given = vz_dot(normal, vector);
    const bool is_short = !(given > extent + gap);
    const double height = is_short ? extent + VACUUM : given;
    for (int k = 0; k < 3 && is_short; k++)
        vector[k] *= height / given;
    if (is_short || ends[0] > 0 || ends[1] >= height)
        vz_add_scaled(box->origin, (ends[1] - ends[0] - height) / (2 * height), vector);
    return is_short;
}

static vz_box enclose(vz_structure_writer *writer, const vz_structure *frame, const double *origin,
                      double gap) {
    vz_box box = {frame->cell, {origin[0], origin[1], origin[2]}};
    const bool is_flat = complete_cell(writer, &box.cell);
    for (int a = 0; a < 3; a++)
        if (!box.cell.periodic[a] &&
            fit_open_direction(writer->output.comm, frame, a, is_flat ? HUGE_VAL : gap, &box))
            vz_writer_remark(writer, "the open directions got %g Å of vacuum", VACUUM);
    return box;
}

vz_box vz_box_periodic(vz_structure_writer *writer, const vz_structure *frame) {
    const vz_box box = enclose(writer, frame, (double[3]){0}, LEAST_VACUUM);
    if (vz_cell_periodic_count(&frame->cell) < 3)
        vz_writer_remark(writer, "the format is periodic in all directions; read it with pbc=");
    if (vz_norm(box.origin) > 0)
        vz_writer_remark(writer, "the atoms were moved to the middle of the cell");
    return box;
}

bool vz_box_is_upright(const vz_box *box) {
    const double(*v)[3] = box->cell.vectors;
    return v[0][0] > 0 && v[0][1] == 0 && v[0][2] == 0 && v[1][1] > 0 && v[1][2] == 0;
}

vz_box vz_box_upright(vz_structure_writer *writer, const vz_structure *frame) {
    double origin[3] = {0};
    vz_frame_find_pair(frame, "Origin", origin, 3);
    const vz_box given = enclose(writer, frame, origin, 0);
    const double(*v)[3] = given.cell.vectors;
    vz_box box = given;
    box.is_rotated = !vz_box_is_upright(&given);
    if (!box.is_rotated)
        return box;
    memcpy(box.rotation[0], v[0], sizeof *v);
    vz_cross(v[0], v[1], box.rotation[2]);
    vz_normalise(box.rotation[0]);
    vz_normalise(box.rotation[2]);
    vz_cross(box.rotation[2], box.rotation[0], box.rotation[1]);
    for (int a = 0; a < 3; a++)
        for (int k = 0; k < 3; k++)
            box.cell.vectors[a][k] = k <= a ? vz_dot(box.rotation[k], v[a]) : 0;
    vz_box_rotate(&box, given.origin, box.origin);
    vz_writer_remark(writer, "the atoms were rotated with the cell, to put a along x and b in the "
                             "xy plane");
    return box;
}

void vz_box_rotate(const vz_box *box, const double vector[3], double rotated[3]) {
    for (int k = 0; k < 3; k++)
        rotated[k] = box->is_rotated ? vz_dot(box->rotation[k], vector) : vector[k];
}
