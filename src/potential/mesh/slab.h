// A slab in a periodic box of height L. Far from the slab its images act as uniform sheets, and
//     U = 2π/V (M² − Q Σ q z² − Q² L²/12),   with Q = Σ q and M = Σ q z,
// takes their energy off. What is left falls as exp(−k·gap), with k the shortest wave in the plane.
// A charged slab has no background: two of its charges far apart have the energy −2π q q′ |z|/A.
#pragma once

#include "potential/mesh/box.h"

typedef struct {
    double normal[3];
    double middle;     // Å along the normal; z counts from here
    double moments[3]; // Σ q, Σ q z and Σ q z²
    double height, volume;
} vz_slab;

// The open direction of a slab, or −1.
int vz_slab_axis(const vz_cell *cell);

// Å²; of the cell whose open direction is `axis`.
double vz_slab_area(const vz_lattice *lattice, int axis);

// Å; the gap between a slab and its image that meets the settings' accuracy.
double vz_slab_gap(const vz_cell *cell, const vz_mesh_settings *settings);

// What the correction adds to the potential at z, and to the field along the normal.
VZ_INLINE void vz_slab_correct(const vz_slab *slab, double z, double *potential, double *field) {
    const double *m = slab->moments, scale = 2 * M_PI * VZ_COULOMB / slab->volume;
    *potential = scale * (2 * m[1] * z - m[2] - m[0] * (z * z + slab->height * slab->height / 6));
    *field = 2 * scale * (m[0] * z - m[1]);
}

// The correction's virial over its energy: U goes as z/A.
VZ_INLINE double vz_slab_virial(const vz_slab *slab, int a, int b) {
    return (a == b) - 2 * slab->normal[a] * slab->normal[b];
}
