// What a force kernel is given, and what it returns.
//
// A potential is a sum of site energies U_i that depend on the separations r_ij within a cutoff.
// With p_ij = ∂U_i/∂r_ij, each ordered pair adds p_ij to the force on i, −p_ij to that on j, and
// −r_ij ⊗ p_ij to the virial.
#pragma once

#include "core/simd.h"
#include "core/sum.h"

#include <stddef.h>

// A site is an owned atom or a ghost: four unsigned integers as wide as the working precision,
// holding x, y, z and the type. Coordinates wrap around every VZ_SITE_PERIOD, so the difference of
// two is exact and equally fine anywhere in space, up to half that period.
#define VZ_SITE_PERIOD 64.0 // Å
#define VZ_MAX_CUTOFF 24.0  // Å

// Pair forces are rounded to multiples of this. Doubles then add them exactly, as fixed-point
// numbers, while a sum stays below 5e5 eV/Å; above that they merely round.
#define VZ_FORCE_QUANTUM 0x1p-34 // eV/Å

// Kernels sort pairs by cutoffs this much too large, so that a pair on the border is exactly zero
// on whichever side it falls.
#define VZ_CUTOFF_SLACK 1e-4 // Å

typedef struct {
    _Alignas(32) double x[4]; // the fourth is unused
} vz_force;

static inline void vz_force_add(vz_force *restrict sum, const vz_force *restrict term) {
    for (int k = 0; k < 4; k++)
        sum->x[k] += term->x[k];
}

// The sites near an owned atom, ordered by id and then image. VZ_MAX_LANES valid entries follow.
typedef struct {
    const int32_t *sites;
    int32_t count;
    int32_t inner_count; // within the inner cutoff when the list was made
} vz_neighbours;

// Owned atoms of one type, a SIMD lane each.
typedef struct {
    int32_t atoms[VZ_MAX_LANES];
    int32_t count, type;
} vz_batch;

typedef struct {
    const void *tables; // the model's
    const void *sites;
    const vz_neighbours *neighbours;
    int longest;      // no atom has more neighbours
    void *workspace;  // zeroed before the first call
    vz_force *forces; // of all sites; added to
    double *energies; // of owned atoms; set
    vz_sum *virial;   // xx yy zz yz xz xy; added to, unless NULL
} vz_force_job;

typedef struct {
    int lanes;
    size_t (*workspace_size)(const void *tables, int longest);
    void (*compute)(const vz_force_job *job, const vz_batch *batch);
} vz_force_kernel;
