// The dynamical matrix D_ij(k) = Σ_T Φ(i, j + T) exp(2πi k·T) / √(m_i m_j), and its eigenvalues ω².
// A constant is shared equally among the nearest images of its pair in the supercell, as in
// phonopy. Fixed coordinates are left out of D.
#pragma once

#include "phonons/dipoles.h"

#define VZ_ZERO_FREQUENCY 1e-3 // THz; a mode below it has no velocity and no thermodynamics

typedef struct {
    const vz_structure *primitive; // borrowed
    int size;                      // the free coordinates
    int *rows;                     // of D for each coordinate, or −1
    int64_t reach[3];              // the largest |T| along each vector
    vz_buffer terms;
    vz_dipole_matrix long_range; // what the terms leave out, unless its `polar` is NULL
    bool turns_freely;           // a particle's or wire's rigid rotations are then made exact zeros
} vz_dynamical_matrix;

// It borrows the charges.
vz_dynamical_matrix vz_dynamical_matrix_of(const vz_force_constants *constants,
                                           const vz_polar_charges *polar);
void vz_dynamical_matrix_free(vz_dynamical_matrix *matrix);

// Frequencies are in THz and rise, with imaginary ones negative. Velocities are in Å/fs.

// One batch, for wave vectors as in path.h. Each gets `size` frequencies, and then as many group
// velocities if those are wanted. The numbers are the series's.
vz_status vz_modes_at(vz_statics *job, const vz_dynamical_matrix *matrix, const double (*points)[3],
                      int64_t count, bool with_velocities, const double **rows);

// One batch, for a particle: `size` frequencies, and then an eigenvector of D for each.
vz_status vz_modes_of_particle(vz_statics *job, const vz_dynamical_matrix *matrix,
                               const double **row);
