// NEP on the CPU, with an atom in each lane:
//     pairs → radial sums and moments → invariants → network → adjoints → pair forces.
// Derivatives run in reverse, so each pair is visited once on the way in and once on the way out.
#include "physics/chebyshev.h"
#include "physics/invariants.h"
#include "physics/network.h"
#include "physics/zbl.h"
#include "potential/nep_tables.h"
#include "potential/pairs.h"

enum {
    CHUNK = 8,         // rows whose harmonics are held at once
    CHANNEL_BLOCK = 5, // channels mixed at once: ten sums and the recurrence fill the registers
};

typedef struct {
    const vz_nep_tables *tables;
    const vz_nep_centre *centre;
    const scalar *values;
    pair_batch pairs;
    vz_radial_point *points;  // [row]
    vz_curve *channels;       // g_n(r): [row][channel]
    sideways_row *sideways;   // [row]
    real *series;             // of the radial basis: [type][basis], then one derivative
    real *harmonics;          // [CHUNK][harmonic]
    real *moments, *adjoints; // [channel][harmonic]
    real *weights;            // of one pair's harmonics: radial, then angular
    real *descriptor, *gradient, *neuron_slopes;
} workspace;

VZ_INLINE int padded_harmonics(vz_nep_shape shape) {
    return vz_round_up(VZ_HARMONICS(shape.degree), VZ_TILE);
}

static workspace place_workspace(const vz_nep_tables *tables, int longest, arena *space) {
    const vz_nep_shape shape = tables->shape;
    const int harmonics = padded_harmonics(shape), inputs = vz_round_up(tables->inputs, VZ_TILE);
    workspace w = {.tables = tables,
                   .values = (const void *)tables->values,
                   .pairs = pairs_place(space, longest)};
    w.points = arena_take(space, w.pairs.capacity, sizeof *w.points);
    w.channels = arena_take(space, w.pairs.capacity * shape.angular_channels, sizeof *w.channels);
    w.sideways = arena_take(space, w.pairs.capacity, sizeof *w.sideways);
    w.series = arena_take(space, (shape.types + 1) * shape.radial_basis, sizeof(real));
    w.harmonics = arena_take(space, CHUNK * harmonics, sizeof(real));
    w.moments = arena_take(space, shape.angular_channels * harmonics, sizeof(real));
    w.adjoints = arena_take(space, shape.angular_channels * harmonics, sizeof(real));
    w.weights = arena_take(space, 2 * harmonics, sizeof(real));
    w.descriptor = arena_take(space, inputs, sizeof(real));
    w.gradient = arena_take(space, inputs, sizeof(real));
    w.neuron_slopes = arena_take(space, vz_round_up(tables->neurons, VZ_TILE), sizeof(real));
    return w;
}

// table[type] in each lane.
VZ_INLINE real by_type(vz_nep_shape shape, const scalar *table, real_int type) {
    if (shape.types == 1)
        return vz_splat(*table);
    real value = vz_lookup(table, type);
    for (int first = VZ_LANES; first < shape.types; first += VZ_LANES)
        value = vz_select(type >= first, vz_lookup(table + first, type), value);
    return value;
}

VZ_INLINE int type_stride(vz_nep_shape shape) {
    return shape.types == 1 ? 1 : vz_round_up(shape.types, VZ_LANES);
}

VZ_INLINE real of_type(vz_nep_shape shape, const pair_row *row, int type, real value) {
    return shape.types == 1 ? value : vz_keep(row->type == type, value);
}

// The channels are linear in the basis: sum it over each type's neighbours first, and mix after.
VZ_INLINE void radial_forward(vz_nep_shape shape, const workspace *w) {
    const pair_row *rows = w->pairs.rows;
    const scalar *inverse_cutoffs = w->values + w->centre->radial_inverse_cutoffs;
    for (int k = 0; k < w->pairs.row_count; k++)
        w->points[k] = vz_radial_point_at(rows[k].r, by_type(shape, inverse_cutoffs, rows[k].type));
    for (int n = 0; n < shape.radial_channels; n++)
        w->descriptor[n] = vz_splat(0);
    for (int type = 0; type < shape.types; type++) {
        real *restrict sums = w->series;
        for (int b = 0; b < shape.radial_basis; b++)
            sums[b] = vz_splat(0);
        for (int k = 0; k < w->pairs.row_count; k++)
            vz_chebyshev_accumulate(w->points[k].x,
                                    of_type(shape, &rows[k], type, w->points[k].taper),
                                    shape.radial_basis, sums);
        const scalar *mix = w->values + w->centre->radial_mix + type;
        for (int b = 0; b < shape.radial_basis; b++)
            for (int n = 0; n < shape.radial_channels; n++, mix += type_stride(shape))
                w->descriptor[n] += *mix * sums[b];
    }
}

VZ_INLINE void radial_backward(vz_nep_shape shape, const workspace *w) {
    pair_row *rows = w->pairs.rows;
    real *series = w->series, *derivative = series + shape.radial_basis;
    for (int type = 0; type < shape.types; type++) {
        const scalar *mix = w->values + w->centre->radial_mix + type;
        for (int b = 0; b < shape.radial_basis; b++) {
            real sum = vz_splat(0);
            for (int n = 0; n < shape.radial_channels; n++, mix += type_stride(shape))
                sum += *mix * w->gradient[n];
            series[b] = sum;
        }
        vz_chebyshev_differentiate(series, shape.radial_basis, derivative);
        for (int k = 0; k < w->pairs.row_count; k++) {
            const real slope =
                vz_radial_series_slope(&w->points[k], series, derivative, shape.radial_basis);
            rows[k].slope =
                type == 0 ? slope : vz_select(rows[k].type == type, slope, rows[k].slope);
        }
    }
}

// g_n and its slope for `count` channels from the one that `mix` points to.
VZ_INLINE void mix_channels(vz_nep_shape shape, const scalar *mix, int count,
                            const vz_radial_point *point, real_int type, vz_curve *channels) {
    const int stride = type_stride(shape);
    vz_curve sums[CHANNEL_BLOCK];
    VZ_UNROLL
    for (int n = 0; n < count; n++)
        sums[n] = (vz_curve){by_type(shape, mix + n * stride, type), vz_splat(0)};
    vz_chebyshev_walk walk = vz_chebyshev_start(point->x);
    for (int b = 1; b < shape.angular_basis; b++) {
        vz_chebyshev_step(&walk);
        mix += shape.angular_channels * stride;
        VZ_UNROLL
        for (int n = 0; n < count; n++) {
            const real coefficient = by_type(shape, mix + n * stride, type);
            sums[n].value += coefficient * walk.current.value;
            sums[n].slope += coefficient * walk.current.slope;
        }
    }
    VZ_UNROLL
    for (int n = 0; n < count; n++)
        channels[n] = vz_radial_tapered(point, sums[n]);
}

VZ_INLINE void angular_channels(vz_nep_shape shape, const workspace *w, const pair_row *row,
                                const vz_radial_point *point, vz_curve *channels) {
    const scalar *mix = w->values + w->centre->angular_mix;
    const int total = shape.angular_channels, stride = type_stride(shape);
    int n = 0;
    for (; n + CHANNEL_BLOCK <= total; n += CHANNEL_BLOCK)
        mix_channels(shape, mix + n * stride, CHANNEL_BLOCK, point, row->type, channels + n);
    VZ_UNROLL
    for (int rest = 1; rest < CHANNEL_BLOCK; rest++)
        if (total - n == rest)
            mix_channels(shape, mix + n * stride, rest, point, row->type, channels + n);
}

// a_nlm = Σ_j g_n(r_ij) Y_lm(u_ij)
VZ_INLINE void angular_forward(vz_nep_shape shape, const workspace *w) {
    const int harmonics = padded_harmonics(shape), total = shape.angular_channels;
    const scalar *inverse_cutoffs = w->values + w->centre->angular_inverse_cutoffs;
    memset(w->moments, 0, (size_t)(total * harmonics) * sizeof(real));
    for (int first = 0; first < w->pairs.inner_rows; first += CHUNK) {
        const int count = VZ_MIN(CHUNK, w->pairs.inner_rows - first);
        const pair_row *rows = w->pairs.rows + first;
        vz_curve *channels = w->channels + first * total;
        vz_radial_point points[CHUNK];
        for (int k = 0; k < count; k++) {
            points[k] =
                vz_radial_point_at(rows[k].r, by_type(shape, inverse_cutoffs, rows[k].type));
            const real u[3] = {rows[k].u[0], rows[k].u[1], rows[k].u[2]};
            vz_harmonics(shape.degree, u, w->harmonics + k * harmonics);
        }
        for (int k = 0; k < count; k++)
            angular_channels(shape, w, &rows[k], &points[k], channels + k * total);
        for (int n = 0; n < total; n++)
            for (int lm = 0; lm < harmonics; lm += VZ_TILE) {
                vz_tile tile;
                vz_tile_load(&tile, w->moments + n * harmonics + lm);
                for (int k = 0; k < count; k++)
                    vz_tile_add(&tile, channels[k * total + n].value,
                                w->harmonics + k * harmonics + lm);
                vz_tile_store(&tile, w->moments + n * harmonics + lm);
            }
    }
}

// The weights of one pair's harmonics in U: Σ_n g'_n ∂U/∂a_nlm along r, Σ_n g_n ∂U/∂a_nlm across.
VZ_INLINE void weigh_harmonics(vz_nep_shape shape, const real *adjoints, const vz_curve *channels,
                               real *radial, real *angular) {
    enum { HALF = VZ_TILE / 2 };
    const int harmonics = padded_harmonics(shape);
    for (int lm = 0; lm < harmonics; lm += HALF) {
        vz_curve sums[HALF];
        VZ_UNROLL
        for (int j = 0; j < HALF; j++)
            sums[j] = (vz_curve){channels[0].value * adjoints[lm + j],
                                 channels[0].slope * adjoints[lm + j]};
        for (int n = 1; n < shape.angular_channels; n++) {
            VZ_UNROLL
            for (int j = 0; j < HALF; j++) {
                const real adjoint = adjoints[n * harmonics + lm + j];
                sums[j].value += channels[n].value * adjoint;
                sums[j].slope += channels[n].slope * adjoint;
            }
        }
        VZ_UNROLL
        for (int j = 0; j < HALF; j++) {
            angular[lm + j] = sums[j].value;
            radial[lm + j] = sums[j].slope;
        }
    }
}

VZ_INLINE void angular_backward(vz_nep_shape shape, const workspace *w) {
    real *radial = w->weights, *angular = radial + padded_harmonics(shape);
    for (int k = 0; k < w->pairs.inner_rows; k++) {
        pair_row *row = &w->pairs.rows[k];
        weigh_harmonics(shape, w->adjoints, w->channels + k * shape.angular_channels, radial,
                        angular);
        real gradient[3];
        row->slope += vz_harmonics_pull_back(shape.degree, row->u, radial, angular, gradient);
        // ∂u/∂r_ij = (1 − u uᵀ)/r
        const real along =
            gradient[0] * row->u[0] + gradient[1] * row->u[1] + gradient[2] * row->u[2];
        const real inverse = 1 / row->r;
        VZ_UNROLL
        for (int a = 0; a < 3; a++)
            w->sideways[k].x[a] = (gradient[a] - along * row->u[a]) * inverse;
    }
}

// From the moments to the energy, and back to the adjoint moments.
VZ_INLINE real through_network(vz_nep_shape shape, const workspace *w) {
    const vz_nep_tables *tables = w->tables;
    const vz_invariants form = {shape.degree,
                                tables->invariants,
                                tables->five_body,
                                tables->cubic_count,
                                tables->cubic,
                                w->values + tables->cubic_coefficients,
                                w->values + tables->norms};
    const int harmonics = padded_harmonics(shape), total = shape.angular_channels;
    real *q = w->descriptor + shape.radial_channels;
    for (int n = 0; n < total; n++)
        vz_invariants_of(&form, w->moments + n * harmonics, q + n, total);
    const real energy = vz_network(w->values + w->centre->network, tables->inputs, tables->neurons,
                                   w->descriptor, w->neuron_slopes, w->gradient);
    for (int n = 0; n < total; n++)
        vz_invariants_pull_back(&form, w->moments + n * harmonics, q + n,
                                w->gradient + shape.radial_channels + n, total,
                                w->adjoints + n * harmonics);
    return energy;
}

// Adds to the pairs' slopes and returns the energy. Few rows have a pair that close.
static real add_zbl(const workspace *w) {
    const vz_nep_shape shape = w->tables->shape;
    const scalar range = VZ_REAL(w->centre->zbl_cutoff), *table = w->values + w->centre->zbl;
    real energy = vz_splat(0);
    for (pair_row *row = w->pairs.rows; row < w->pairs.rows + w->pairs.inner_rows; row++) {
        if (!vz_mask_bits(row->r < range))
            continue;
        real parameters[VZ_ZBL_COUNT];
        for (int p = 0; p < VZ_ZBL_COUNT; p++)
            parameters[p] = by_type(shape, table + p * type_stride(shape), row->type);
        const vz_curve repulsion = vz_zbl(parameters, row->r);
        const real_int counts =
            row->r * by_type(shape, w->values + w->centre->angular_inverse_cutoffs, row->type) < 1;
        energy += vz_keep(counts, repulsion.value);
        row->slope += vz_keep(counts, repulsion.slope);
    }
    return energy;
}

// Sets the pairs' slopes and sideways forces, and returns the network's energy.
VZ_INLINE real evaluate(vz_nep_shape shape, const workspace *space) {
    const workspace w = *space; // a copy, which stores through its pointers cannot change
    radial_forward(shape, &w);
    angular_forward(shape, &w);
    const real energy = through_network(shape, &w);
    radial_backward(shape, &w);
    angular_backward(shape, &w);
    return energy;
}

// The common sizes get their own code, with loop bounds known at compile time.
#define SPECIALISED static __attribute__((noinline))

// One element of UNEP-v1, and of any model with GPUMD's default sizes.
static const vz_nep_shape default_shape = {1, 5, 9, 5, 9, 4};

SPECIALISED real evaluate_default(const workspace *w) {
    return evaluate(default_shape, w);
}

SPECIALISED real evaluate_one_element(const workspace *w) {
    vz_nep_shape shape = w->tables->shape;
    shape.types = 1;
    shape.degree = 4;
    return evaluate(shape, w);
}

SPECIALISED real evaluate_few_elements(const workspace *w) {
    vz_nep_shape shape = w->tables->shape;
    if (shape.types < 2 || shape.types > VZ_LANES)
        __builtin_unreachable();
    shape.degree = 4;
    return evaluate(shape, w);
}

SPECIALISED real evaluate_any(const workspace *w) {
    return evaluate(w->tables->shape, w);
}

static real evaluate_fastest(const workspace *w) {
    const vz_nep_shape *shape = &w->tables->shape;
    if (memcmp(shape, &default_shape, sizeof *shape) == 0)
        return evaluate_default(w);
    if (shape->degree != 4 || shape->types > VZ_LANES)
        return evaluate_any(w);
    return shape->types == 1 ? evaluate_one_element(w) : evaluate_few_elements(w);
}

static size_t workspace_size(const void *tables, int longest) {
    arena space = {0};
    place_workspace(tables, longest, &space);
    return space.used;
}

static void compute(const vz_force_job *job, const vz_batch *batch) {
    arena space = arena_of(job);
    workspace w = place_workspace(job->tables, job->longest, &space);

    w.centre = &w.tables->centres[batch->type];
    pairs_gather(job, batch, w.centre->angular_cutoff, w.centre->radial_cutoff, &w.pairs);
    real energy = evaluate_fastest(&w);
    if (w.centre->zbl_cutoff > 0)
        energy += add_zbl(&w);
    pairs_scatter(job, batch, &w.pairs, w.sideways, energy, w.centre->energy_offset);
}

const vz_force_kernel VZ_SIMD_NAME(vz_nep_kernel) = {VZ_LANES, workspace_size, compute};
