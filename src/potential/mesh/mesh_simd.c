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
    for (size_t j = 0; j < VZ_MESH_ORDER; j++, values += brick->row_pitch) {
        line sum = {0}, slope = {0};
        VZ_UNROLL
        for (size_t i = 0; i < VZ_MESH_ORDER; i++) {
            const line row = *(const line *)(values + i * brick->plane_pitch);
            sum += at->weights[0][i] * row;
            slope += at->slopes[0][i] * row;
        }
        level += at->weights[1][j] * sum;
        along_x += at->weights[1][j] * slope;
        along_y += at->slopes[1][j] * sum;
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

static void fold(const vz_mesh_brick *brick, size_t plane, double quantum, void *values) {
    scalar_bits *sums = (scalar_bits *)brick->values + plane * brick->plane_pitch;
    const size_t rows = (size_t)brick->rows, columns = (size_t)brick->columns;
    add_quanta(sums, sums + rows * brick->row_pitch, VZ_MESH_MARGIN * brick->row_pitch);
    for (size_t row = 0; row < rows; row++, sums += brick->row_pitch) {
        *(line_bits *)sums +=
            *(line_bits *)(sums + columns); // the pitch has an eighth point, of zero
        for (size_t n = 0; n < columns; n++)
            ((scalar *)values)[row * columns + n] = (scalar)(scalar_int)sums[n] * (scalar)quantum;
    }
}

static void unfold(const vz_mesh_brick *brick, size_t plane, const void *values) {
    scalar *start = (scalar *)brick->values + plane * brick->plane_pitch;
    const size_t rows = (size_t)brick->rows, columns = (size_t)brick->columns;
    for (size_t row = 0; row < rows; row++) {
        const scalar *from = (const scalar *)values + row * columns;
        memcpy(start + row * brick->row_pitch, from, columns * sizeof *from);
        memcpy(start + row * brick->row_pitch + columns, from, sizeof(line));
    }
    memcpy(start + rows * brick->row_pitch, start,
           VZ_MESH_MARGIN * brick->row_pitch * sizeof *start);
}

static void multiply(const void *waves, const void *factors, size_t count, void *products) {
    for (size_t n = 0; n < count; n++)
        for (size_t part = 0; part < 2; part++)
            ((scalar *)products)[2 * n + part] =
                ((const scalar *)waves)[2 * n + part] * ((const scalar *)factors)[n];
}

const vz_mesh_kernel VZ_SIMD_NAME(vz_mesh_loops) = {spread, interpolate, add_quanta,
                                                    fold,   unfold,      multiply};
