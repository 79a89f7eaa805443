// What takes the place of an Ewald sum's reciprocal part in a free cluster, as its limit in an ever
// larger cell: U = ½ Σ_ij Q_i Q_j erf(αr)/r, with i = j included, summed directly.
#pragma once

#include "potential/mesh/mesh.h"

// Beyond αr = 4.5 the error function is 1 within 2e-10.
#define VZ_FREE_SMEARING_RANGE 4.5
enum { VZ_FREE_SMEARING_TERMS = 26 };

typedef struct {
    double range; // Å; of the polynomial
    double smearing[VZ_FREE_SMEARING_TERMS];
    size_t length;   // of each column: all atoms by id, then zeros up to a multiple of VZ_MAX_LANES
    double *columns; // x, y, z and Q
} vz_free_charges;

typedef struct {
    // Sets what all charges do at one atom, and its share of the virial for a charge of 1.
    void (*at)(const vz_free_charges *all, const double position[3], vz_mesh_field *field,
               double virial[6]);
} vz_free_charges_kernel;
