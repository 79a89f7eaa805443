// An on-site preconditioner K of the sp3d5s* model, for the levels beside its band gap.
//
// A polynomial filter converges with the square root of gap/(a·b), where the spectrum reaches a
// below and b above the wanted levels. For H that is 14 and 36 eV, mostly through mixtures of s and
// s* that the states beside the gap hardly use. K weighs those down, so K(H − E) has the same null
// vector as H − E, but reaches only 6 and 17 eV. Its eigenvalues lie between 0 and 2.
#pragma once

#include "hamiltonian/operator.h"
#include "hamiltonian/slater_koster/parameters.h"

// K mixes s, px, py, pz and s*, and has one weight for all d orbitals.
enum { VZ_MIXED_ORBITALS = 5, VZ_MIXED_S_STAR = 4 };

VZ_INLINE int vz_mixed_orbital(int n) {
    return n == VZ_MIXED_S_STAR ? VZ_S_STAR : n;
}

typedef struct {
    float mixed[VZ_MIXED_ORBITALS][VZ_MIXED_ORBITALS], d;
} vz_site_weights;

// Zero-initialise to start.
typedef struct vz_preconditioner {
    // Each own site's place in the weights. For an ordinary atom, on which K mixes only s and s*,
    // that is its material. An atom with a dangling bond or a deep well has weights of its own.
    uint32_t *places;
    vz_site_weights *weights, *inverse_weights;
} vz_preconditioner;

// For a structure's operator. Not collective.
vz_preconditioner vz_preconditioner_make(const vz_operator *op);
void vz_preconditioner_free(vz_preconditioner *k);

// xᵀK⁻¹y for two single vectors, the product in which K(H − E) is symmetric.
double vz_preconditioner_product(const vz_preconditioner *k, const vz_operator *op, const double *x,
                                 const double *y);
