// The dipole-dipole forces of a polar crystal, which split its LO from its TO modes, by the method
// of Gonze and Lee. Their long-ranged part is the reciprocal half of an Ewald sum,
//     D_ij(k) = (e²/ε₀V) Σ_K v_i v_j† exp(−K²/4Λ²) / (K² √(m_i m_j)),
// over all K = k + G ≠ 0, with the v of polar_charges.h. It is taken out of the supercell's force
// constants, which leaves short-ranged ones, and is put back at each wave vector. So those that fit
// the supercell stay as they are, and near Γ the term G = 0 is the non-analytic one.
#pragma once

#include "phonons/force_constants.h"
#include "phonons/polar_charges.h"

// In 1/Å; the Λ at which the rest fades within the supercell.
double vz_dipoles_splitting(const vz_displacements *set);

// The force constants without the long-ranged part. The caller frees them.
vz_tensor *vz_dipoles_subtract(const vz_polar_charges *polar, const vz_force_constants *constants);

// A model's charges are shifted to stay neutral, which acts at Γ alone, and so adds the same block
// to every cell of the supercell. Takes that out of the `rest`, if some cell is beyond the local
// range, and returns its sum over the cells as [i][j], which the caller frees. Else it returns
// NULL.
vz_tensor *vz_dipoles_take_uniform(const vz_polar_charges *polar, const vz_displacements *set,
                                   vz_tensor *rest);

typedef struct {
    const vz_polar_charges *polar;
    const vz_structure *primitive;
    double splitting;
    const int *rows; // of D for each coordinate, or −1
    int size;
    vz_tensor *uniform; // or NULL; it counts where the Born charges do
} vz_dipole_matrix;

// Adds the lower triangle at a wave vector as in path.h, in column order. With four `parts` those
// of ∂D/∂(2π k·a) for the three cell vectors a follow it.
void vz_dipoles_add(const vz_dipole_matrix *matrix, const double point[3], int parts,
                    double complex *d);
