// The four lattices, and each element's own.
#pragma once

#include "core/cell.h"

typedef enum { VZ_FCC, VZ_BCC, VZ_HCP, VZ_DIAMOND } vz_crystal_kind;

typedef struct {
    vz_crystal_kind kind;
    double constant; // Å; the cube's edge, or a for hcp
    double c_over_a; // of hcp
} vz_crystal;

// Lattice vectors and the Cartesian sites of one repeat.
typedef struct {
    double vectors[3][3];
    double sites[8][3];
    int site_count;
} vz_unit_cell;

// The element's crystal at room temperature; false if it has none of the four.
bool vz_crystal_of_element(int element, vz_crystal *crystal);

// The crystal of another kind whose nearest neighbours are equally far apart.
vz_crystal vz_crystal_convert(vz_crystal crystal, vz_crystal_kind kind);

// The cube, or the hexagonal cell of two atoms.
vz_unit_cell vz_crystal_conventional(vz_crystal crystal);

// Changes a lattice's basis `vectors` so that the first two span the plane that has these Miller
// indices in the cell `outer`. The `axes` lie along the first, within the plane, and normal to it.
void vz_plane_basis(double outer[3][3], const double miller[3], double vectors[3][3],
                    double axes[3][3]);

// A primitive cell whose first two vectors span the plane with these Miller indices, rotated so
// that the first lies along x and the plane is xy. The third leads to the next layer.
vz_unit_cell vz_crystal_layer(vz_crystal crystal, const double miller[3]);
