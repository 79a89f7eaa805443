// The pairs' part of an Ewald sum as the cluster engine has it, without a table:
//     V = q q′ (1/r − S),    V′/r = q q′ (P − 1/r³),
// where S and P are polynomials in x = 2r²/cutoff² − 1. They follow the spline of the same V.
#pragma once

#include "physics/classical/classical_tables.h"

#include <stddef.h>

enum { VZ_MOST_SERIES_TERMS = 22 };

typedef struct {
    int count; // even
    float coefficients[VZ_MOST_SERIES_TERMS + 1];
} vz_ewald_polynomial;

typedef struct {
    vz_ewald_polynomial pull, energy; // P and S
} vz_ewald_series;

_Static_assert(sizeof(vz_ewald_series) % (4 * sizeof(float)) == 0, "it takes whole records");

// In tables of mixed precision.
static inline const vz_ewald_series *vz_ewald_series_of(const vz_lj_tables *tables) {
    const size_t record = (size_t)tables->coulomb + (size_t)tables->coulomb_grid.intervals;
    return (const void *)((const float *)tables + 4 * record);
}
