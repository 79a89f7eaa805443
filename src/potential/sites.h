// Moving between records of four values in memory and vectors with a record in each lane.
// For *_simd.c files.
#pragma once

#include "physics/real.h"
#include "potential/kernel.h"

typedef scalar_bits site __attribute__((vector_size(4 * sizeof(scalar))));
typedef scalar quad __attribute__((vector_size(4 * sizeof(scalar))));
typedef double force_sum __attribute__((vector_size(sizeof(vz_force)), may_alias));

#define SITE_UNIT VZ_REAL(VZ_SITE_PERIOD *VZ_BY_PRECISION(0x1p-32, 0x1p-64)) // Å

typedef struct {
    real_bits x, y, z, type;
} site_lanes;

#if defined(VZ_X86) && !VZ_SIMD_DOUBLE

// Transposes a 4×4 matrix within each 128-bit part.
VZ_INLINE void transpose(real v[4]) {
    const real low01 = VZ_X86(unpacklo_ps)(v[0], v[1]), high01 = VZ_X86(unpackhi_ps)(v[0], v[1]);
    const real low23 = VZ_X86(unpacklo_ps)(v[2], v[3]), high23 = VZ_X86(unpackhi_ps)(v[2], v[3]);
    v[0] = VZ_X86(shuffle_ps)(low01, low23, 0x44);
    v[1] = VZ_X86(shuffle_ps)(low01, low23, 0xee);
    v[2] = VZ_X86(shuffle_ps)(high01, high23, 0x44);
    v[3] = VZ_X86(shuffle_ps)(high01, high23, 0xee);
}

// The site of lane k is sites[index[k · stride]].
VZ_INLINE site_lanes load_sites(const site *sites, const int32_t *index, int stride) {
    real v[4];
    VZ_UNROLL
    for (int k = 0; k < 4; k++) {
        const __m256 low = _mm256_set_m128((__m128)sites[index[(k + 4) * stride]],
                                           (__m128)sites[index[k * stride]]);
#if VZ_LANES == 16
        const __m256 high = _mm256_set_m128((__m128)sites[index[(k + 12) * stride]],
                                            (__m128)sites[index[(k + 8) * stride]]);
        v[k] = _mm512_insertf32x8(_mm512_castps256_ps512(low), high, 1);
#else
        v[k] = low;
#endif
    }
    transpose(v);
    return (site_lanes){(real_bits)v[0], (real_bits)v[1], (real_bits)v[2], (real_bits)v[3]};
}

// Where store_quads() puts a lane's record.
VZ_INLINE int quad_place(int lane) {
    return lane % 4 * (VZ_LANES / 4) + lane / 4;
}

VZ_INLINE void store_quads(const real vector[3], quad quads[VZ_LANES]) {
    real v[4] = {vector[0], vector[1], vector[2], vz_splat(0)};
    transpose(v);
    VZ_UNROLL
    for (int k = 0; k < 4; k++)
        vz_store((scalar *)&quads[k * VZ_LANES / 4], v[k]);
}

#define WIDEN(quad) _mm256_cvtps_pd(quad)

#else

VZ_INLINE site_lanes load_sites(const site *sites, const int32_t *index, int stride) {
    scalar_bits columns[4][VZ_LANES];
    VZ_UNROLL
    for (int lane = 0; lane < VZ_LANES; lane++)
        for (int k = 0; k < 4; k++)
            columns[k][lane] = sites[index[lane * stride]][k];
    site_lanes lanes;
    memcpy(&lanes, columns, sizeof lanes);
    return lanes;
}

VZ_INLINE int quad_place(int lane) {
    return lane;
}

VZ_INLINE void store_quads(const real vector[3], quad quads[VZ_LANES]) {
    VZ_UNROLL
    for (int lane = 0; lane < VZ_LANES; lane++)
        quads[lane] = (quad){vector[0][lane], vector[1][lane], vector[2][lane], 0};
}

#define WIDEN(quad) __builtin_convertvector(quad, force_sum)

#endif

// Sets `d` to the separation in units of SITE_UNIT, and returns its square.
VZ_INLINE real separation(const site_lanes *from, const site_lanes *to, real d[3]) {
    d[0] = __builtin_convertvector((real_int)(to->x - from->x), real);
    d[1] = __builtin_convertvector((real_int)(to->y - from->y), real);
    d[2] = __builtin_convertvector((real_int)(to->z - from->z), real);
    return d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
}
