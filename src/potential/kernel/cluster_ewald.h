// The Coulomb terms of a batch with CHARGES; see ewald_series.h. For *_simd.c files.
#pragma once

#include "potential/kernel/cluster_pairs.h"
#include "potential/kernel/ewald_series.h"

// S and P for each row.
typedef struct {
    real pulls[BATCH_ROWS], energies[BATCH_ROWS];
    scalar cutoff_square; // Å²
} smooth_parts;

// The even and odd powers of four rows are eight independent chains. Rows past the last may hold
// anything.
VZ_INLINE void sum_series(const vz_ewald_polynomial *polynomial, scalar scale, const real *squares,
                          size_t rows, real *sums) {
    const float *c = polynomial->coefficients;
    const int last = polynomial->count - 2;
    for (size_t first = 0; first < rows; first += 4) {
        real square[4], even[4], odd[4];
        VZ_UNROLL
        for (size_t n = 0; n < 4; n++) {
            const real x = sums[first + n] =
                vz_fma(squares[first + n], vz_splat(scale), vz_splat(-1));
            square[n] = x * x;
            even[n] = vz_splat(c[last]);
            odd[n] = vz_splat(c[last + 1]);
        }
        VZ_REREAD_MEMORY();
#pragma GCC unroll 1
        for (int d = last - 2; d >= 0; d -= 2) {
            VZ_UNROLL
            for (size_t n = 0; n < 4; n++) {
                even[n] = vz_fma(even[n], square[n], vz_splat(c[d]));
                odd[n] = vz_fma(odd[n], square[n], vz_splat(c[d + 1]));
            }
        }
        VZ_UNROLL
        for (size_t n = 0; n < 4; n++)
            sums[first + n] = vz_fma(odd[n], sums[first + n], even[n]);
    }
}

VZ_INLINE void find_smooth_parts(const vz_lj_tables *tables, unsigned traits, size_t rows,
                                 const batch *work, smooth_parts *found) {
    const vz_ewald_series *series = vz_ewald_series_of(tables);
    found->cutoff_square = VZ_REAL(tables->coulomb_cutoff * tables->coulomb_cutoff);
    const scalar scale = 2 * SITE_UNIT * SITE_UNIT / found->cutoff_square;
    sum_series(&series->pull, scale, work->squares, rows, found->pulls);
    if (traits & SHARES)
        sum_series(&series->energy, scale, work->squares, rows, found->energies);
}

// A row's V, and its V′/r in place of the slope, from r², 1/r² and 1/r. A square that is NaN gives
// zeros.
VZ_INLINE vz_curve coulomb_terms(unsigned traits, const smooth_parts *parts, const batch *work,
                                 size_t row, real square, real s, real inverse) {
    const real_int within = square < parts->cutoff_square;
    const real charges = work->own[row];
    return (vz_curve){traits & SHARES ? vz_keep(within, charges * (inverse - parts->energies[row]))
                                      : vz_splat(0),
                      vz_keep(within, charges * vz_fma(-s, inverse, parts->pulls[row]))};
}
