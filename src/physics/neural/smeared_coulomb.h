// The long-range part of Coulomb's law in an Ewald sum, erf(αr)/r. It is even in r, and so a short
// polynomial in s = 2(r/R)² − 1 up to a range R.
#pragma once

#include "core/units.h"
#include "physics/neural/neural_tables.h"
#include "physics/simd/functions.h"

// The polynomial and its derivative in r, divided by r. `scale` is 2/R².
VZ_INLINE vz_curve vz_smeared_coulomb(const scalar *coefficients, int terms, scalar scale,
                                      real square) {
    const real s = scale * square - 1;
    real value = vz_splat(coefficients[terms - 1]), slope = vz_splat(0);
    VZ_UNROLL
    for (int k = terms - 2; k >= 0; k--) {
        slope = slope * s + value;
        value = value * s + coefficients[k];
    }
    return (vz_curve){value, 2 * scale * slope};
}

// The short-range part, φ = erfc(αr)/r with α = π/cutoff, and its slope. It ends at the cutoff.
VZ_INLINE vz_curve vz_screened_coulomb(const scalar *coefficients, scalar cutoff, real r) {
    const vz_curve smeared = vz_smeared_coulomb(
        coefficients, VZ_BY_PRECISION(VZ_MIXED_SMEARING_TERMS, VZ_SMEARING_TERMS),
        2 / (cutoff * cutoff), r * r);
    const real inverse = 1 / r;
    return (vz_curve){vz_keep(r < cutoff, inverse - smeared.value),
                      vz_keep(r < cutoff, -inverse * inverse - smeared.slope * r)};
}

// The limit of φ − 1/r at r = 0.
VZ_INLINE scalar vz_screened_self(double cutoff) {
    return VZ_REAL(-M_2_SQRTPI * M_PI) / VZ_REAL(cutoff);
}
