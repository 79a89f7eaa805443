// One vector holds the eight points that a charge touches along the last axis.
#include "physics/simd/real.h"
#include "potential/mesh/kernel.h"

typedef scalar line
    __attribute__((vector_size(VZ_MESH_ORDER * sizeof(scalar)), aligned(4), may_alias));
typedef scalar_bits line_bits __attribute__((vector_size(sizeof(line)), aligned(4), may_alias));

static const line spline[VZ_MESH_ORDER] = VZ_MESH_SPLINE;

enum { CHUNK = 32 }; // atoms whose weights are found before any is used

// The weights lack VZ_MESH_SPLINE_SCALE.
typedef struct {
    line weights[3], slopes[3];
    size_t plane, offset; // of the first point: in the brick, and within its plane
} stencil;

#define WEIGHT_SCALE (VZ_MESH_SPLINE_SCALE * VZ_MESH_SPLINE_SCALE * VZ_MESH_SPLINE_SCALE)

VZ_INLINE void find_stencil(const vz_mesh_brick *brick, const vz_mesh_charge *charge,
                            bool has_slopes, stencil *found) {
    int first[3];
    VZ_UNROLL
    for (int a = 0; a < 3; a++) {
        first[a] = (int)charge->place[a];
        const scalar t = (scalar)(charge->place[a] - first[a]);
        line value = spline[VZ_MESH_ORDER - 1], slope = value;
        VZ_UNROLL
        for (int d = VZ_MESH_ORDER - 2; d >= 0; d--) {
            value = value * t + spline[d];
            if (d > 0)
                slope = slope * t + value;
        }
        found->weights[a] = value;
        if (has_slopes)
            found->slopes[a] = slope;
    }
    found->plane = (size_t)(first[0] - brick->first);
    found->offset = (size_t)first[1] * brick->row_pitch + (size_t)first[2];
}

// Adding this to a term leaves its whole quanta in the low bits of the mantissa.
#define ROUNDER VZ_REAL(INT64_C(3) << (VZ_MANTISSA_BITS - 1))

VZ_INLINE void spread_one(const vz_mesh_brick *brick, vz_span planes, const stencil *at) {
    const line rounder = ROUNDER - (line){0};
    line rows[VZ_MESH_ORDER];
    VZ_UNROLL
    for (int j = 0; j < VZ_MESH_ORDER; j++)
        rows[j] = at->weights[1][j] * at->weights[2];
    const size_t end = VZ_MIN(planes.end, at->plane + VZ_MESH_ORDER);
#pragma GCC unroll 1
    for (size_t plane = VZ_MAX(planes.first, at->plane); plane < end; plane++) {
        scalar_bits *sums = (scalar_bits *)brick->values + plane * brick->plane_pitch + at->offset;
        const scalar weight = at->weights[0][plane - at->plane];
        VZ_UNROLL
        for (size_t j = 0; j < VZ_MESH_ORDER; j++)
            *(line_bits *)(sums + j * brick->row_pitch) +=
                (line_bits)(weight * rows[j] + rounder) - (line_bits)rounder;
    }
}

static double spread(const vz_mesh_brick *given, vz_span planes, const vz_mesh_charge *charges,
                     size_t count, double largest) {
    const vz_mesh_brick brick = *given;
    const double quantum = ldexp(VZ_MESH_LARGEST_WEIGHT * largest, 1 - VZ_MANTISSA_BITS);
    const double scale = WEIGHT_SCALE / quantum;
    const double low = (double)planes.first + brick.first - VZ_MESH_MARGIN,
                 high = (double)planes.end + brick.first;
    for (size_t next = 0; next < count;) {
        stencil chunk[CHUNK], *end = chunk;
        for (; next < count && end < chunk + CHUNK; next++)
            if (charges[next].place[0] >= low && charges[next].place[0] < high) {
                find_stencil(&brick, &charges[next], false, end);
                end++->weights[0] *= (scalar)(scale * charges[next].charge);
            }
        for (const stencil *at = chunk; at < end; at++)
            spread_one(&brick, planes, at);
    }
    return quantum;
}

VZ_INLINE vz_mesh_field interpolate_one(const vz_mesh_brick *brick, const stencil *at) {
    const scalar *values =
        (const scalar *)brick->values + at->plane * brick->plane_pitch + at->offset;
    line level = {0}, along_x = {0}, along_y = {0};
#pragma GCC unroll 1
    for (size_t first = 0; first < VZ_MESH_ORDER; first += 4) { // so many rows fill the registers
        const scalar *rows = values + first * brick->row_pitch;
        line sums[4] = {{0}}, slopes[4] = {{0}};
#pragma GCC unroll 2
        for (size_t i = 0; i < VZ_MESH_ORDER; i++, rows += brick->plane_pitch) {
            VZ_UNROLL
            for (size_t j = 0; j < 4; j++) {
                const line row = *(const line *)(rows + j * brick->row_pitch);
                sums[j] += at->weights[0][i] * row;
                slopes[j] += at->slopes[0][i] * row;
            }
        }
        VZ_UNROLL
        for (size_t j = 0; j < 4; j++) {
            level += at->weights[1][first + j] * sums[j];
            along_x += at->weights[1][first + j] * slopes[j];
            along_y += at->slopes[1][first + j] * sums[j];
        }
    }
    // The four sums over the lanes, by halving.
    const line x = along_x * at->weights[2], y = along_y * at->weights[2],
               z = level * at->slopes[2], w = level * at->weights[2];
#define PAIRS(a, b)                                                                                \
    (__builtin_shufflevector(a, b, 0, 2, 8, 10, 4, 6, 12, 14) +                                    \
     __builtin_shufflevector(a, b, 1, 3, 9, 11, 5, 7, 13, 15))
    const line xy = PAIRS(x, y), zw = PAIRS(z, w), all = PAIRS(xy, zw);
    double sums[4];
    VZ_UNROLL
    for (int k = 0; k < 4; k++)
        sums[k] = WEIGHT_SCALE * (double)(all[k] + all[k + 4]);
    return (vz_mesh_field){{sums[0], sums[1], sums[2]}, sums[3]};
}

static void interpolate(const vz_mesh_brick *given, const vz_mesh_charge *charges, size_t count,
                        vz_mesh_field *fields) {
    const vz_mesh_brick brick = *given;
    for (size_t first = 0; first < count; first += CHUNK) {
        stencil chunk[CHUNK];
        const size_t length = VZ_MIN(count - first, (size_t)CHUNK);
        for (size_t n = 0; n < length; n++)
            find_stencil(&brick, &charges[first + n], true, &chunk[n]);
        for (size_t n = 0; n < length; n++)
            fields[first + n] = interpolate_one(&brick, &chunk[n]);
    }
}

static void add_quanta(void *sums, const void *terms, size_t count) {
    for (size_t n = 0; n < count; n++)
        ((scalar_bits *)sums)[n] += ((const scalar_bits *)terms)[n];
}

static void fold(const vz_mesh_brick *brick, size_t plane, double quantum, void *pairs) {
    scalar_bits *sums = (scalar_bits *)brick->values + plane * brick->plane_pitch;
    const size_t rows = (size_t)brick->rows, columns = (size_t)brick->columns,
                 pitch = brick->row_pitch;
    add_quanta(sums, sums + rows * pitch, VZ_MESH_MARGIN * pitch);
    for (size_t row = 0; row < rows; row++) // the margin has an eighth point, of zero
        *(line_bits *)(sums + row * pitch) += *(line_bits *)(sums + row * pitch + columns);
    for (size_t row = 0; row < rows; row += 2) {
        scalar *restrict pair = (scalar *)pairs + row * vz_mesh_pair_pitch(brick);
        for (size_t n = 0; n < columns; n++)
            for (size_t part = 0; part < 2; part++)
                pair[2 * n + part] =
                    (scalar)(scalar_int)sums[(row + part) * pitch + n] * (scalar)quantum;
    }
}

static void unfold(const vz_mesh_brick *brick, size_t plane, const void *pairs) {
    scalar *start = (scalar *)brick->values + plane * brick->plane_pitch;
    const size_t rows = (size_t)brick->rows, columns = (size_t)brick->columns,
                 pitch = brick->row_pitch;
    for (size_t row = 0; row < rows; row += 2) {
        const scalar *pair = (const scalar *)pairs + row * vz_mesh_pair_pitch(brick);
        scalar *restrict first = start + row * pitch, *restrict second = first + pitch;
        for (size_t n = 0; n < columns; n++) {
            first[n] = pair[2 * n];
            second[n] = pair[2 * n + 1];
        }
    }
    for (size_t row = 0; row < rows; row++)
        *(line *)(start + row * pitch + columns) = *(line *)(start + row * pitch);
    memcpy(start + rows * pitch, start, VZ_MESH_MARGIN * pitch * sizeof *start);
}

// A vector now holds four complex numbers.
#define CONJUGATE(z) ((z) * (line){1, -1, 1, -1, 1, -1, 1, -1})
#define SWAP_PARTS(z) __builtin_shufflevector(z, z, 1, 0, 3, 2, 5, 4, 7, 6)
#define REVERSE(z) __builtin_shufflevector(z, z, 6, 7, 4, 5, 2, 3, 0, 1)

// The transform Z of a + ib gives 2A(k) = Z(k) + Z*(−k) and 2B(k) = −i (Z(k) − Z*(−k)).
static void separate(const vz_mesh_brick *brick, void *pairs, size_t pitch, void *lines) {
    const size_t length = 2 * (size_t)brick->columns; // in scalars, as are the places
    for (size_t row = 0; row < (size_t)brick->rows; row += 2) {
        scalar *pair = (scalar *)pairs + row * vz_mesh_pair_pitch(brick);
        memcpy(pair + length, pair, 2 * sizeof *pair);
    }
    for (size_t row = 0; row < (size_t)brick->rows; row += 2) {
        const scalar *pair = (scalar *)pairs + row * vz_mesh_pair_pitch(brick);
        scalar *first = (scalar *)lines + 2 * row * pitch, *second = first + 2 * pitch;
        for (size_t k = 0; k < 2 * pitch; k += 8) {
            const line z = *(const line *)(pair + k),
                       mirrored = *(const line *)(pair + length - k - 6);
            const line other = CONJUGATE(REVERSE(mirrored)), difference = z - other;
            *(line *)(first + k) = z + other;
            *(line *)(second + k) = CONJUGATE(SWAP_PARTS(difference));
        }
    }
}

// Z(k) = A + iB, and Z(−k) = A* + iB*.
static void combine(const vz_mesh_brick *brick, const void *lines, size_t pitch, void *pairs) {
    const size_t length = 2 * (size_t)brick->columns;
    for (size_t row = 0; row < (size_t)brick->rows; row += 2) {
        scalar *pair = (scalar *)pairs + row * vz_mesh_pair_pitch(brick);
        const scalar *first = (const scalar *)lines + 2 * row * pitch, *second = first + 2 * pitch;
        size_t k = 0;
        for (; k + 8 <= length / 2; k += 8) {
            const line a = *(const line *)(first + k), b = *(const line *)(second + k);
            const line mirrored = CONJUGATE(a) + SWAP_PARTS(b);
            *(line *)(pair + k) = a - CONJUGATE(SWAP_PARTS(b));
            *(line *)(pair + length - k - 6) = REVERSE(mirrored);
        }
        for (; k < length / 2; k += 2) {
            pair[k] = first[k] - second[k + 1];
            pair[k + 1] = first[k + 1] + second[k];
            pair[length - k] = first[k] + second[k + 1];
            pair[length - k + 1] = second[k] - first[k + 1];
        }
        pair[k] = pair[k + 1] = 0;
    }
}

static void multiply(const void *waves, const void *factors, size_t count, void *products) {
    for (size_t n = 0; n < count; n++)
        for (size_t part = 0; part < 2; part++)
            ((scalar *)products)[2 * n + part] =
                ((const scalar *)waves)[2 * n + part] * ((const scalar *)factors)[n];
}

const vz_mesh_kernel VZ_SIMD_NAME(vz_mesh_loops) = {spread, interpolate, add_quanta, fold,
                                                    unfold, separate,    combine,    multiply};
