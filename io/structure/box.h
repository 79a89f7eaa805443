// A cell as other programs need it: three right-handed vectors, and room for every atom along the
// open ones.
#pragma once

#include "io/structure/writer.h"

typedef struct {
    vz_cell cell;
    double origin[3];
    double rotation[3][3]; // from the structure's axes to the box's
    bool is_rotated;
} vz_box;

// For a format that is periodic in all directions. An open direction gets vacuum unless it has
// some, and the origin moves along it if atoms would lie outside.
vz_box vz_box_periodic(vz_structure_writer *writer, const vz_structure *frame);

// For LAMMPS: a along x and b in the xy plane, from the custom pair `Origin` if there is one.
vz_box vz_box_upright(vz_structure_writer *writer, const vz_structure *frame);

// A position, velocity or force in the box's axes.
void vz_box_rotate(const vz_box *box, const double vector[3], double rotated[3]);

// Whether a lies along x, and b in the xy plane.
bool vz_box_is_upright(const vz_box *box);
