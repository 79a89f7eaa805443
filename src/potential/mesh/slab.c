#include "potential/mesh/slab.h"

int vz_slab_axis(const vz_cell *cell) {
    for (int a = 0; a < 3; a++)
        if (!cell->periodic[a])
            return a;
    return -1;
}

double vz_slab_area(const vz_lattice *lattice, int axis) {
    return lattice->heights[(axis + 1) % 3] * vz_norm(lattice->vectors[(axis + 2) % 3]);
}

// A wave k of the charges in an image gives a force of 2π q² √(n/A) exp(−k·gap), with n ions in
// each Å² within 1/2k of the surface. A crystal's ions add in phase, but only for short waves. The
// pairs' erfc(αr)/r must not reach the image either.
double vz_slab_gap(const vz_cell *cell, const vz_mesh_settings *settings) {
    const vz_lattice lattice = vz_cell_lattice(cell);
    const int axis = vz_slab_axis(cell), a = (axis + 1) % 3, b = (axis + 2) % 3;
    const double k = 2 * M_PI / fmax(lattice.heights[a], lattice.heights[b]);
    const double area = vz_slab_area(&lattice, axis);
    const double force =
        2 * M_PI * settings->charge * settings->charge * sqrt(VZ_MESH_DENSITY / (2 * k * area));
    const double decays = log(fmax(10 * force / settings->accuracy, 10));
    return fmax(decays / k, (1 + sqrt(decays)) / settings->alpha);
}
