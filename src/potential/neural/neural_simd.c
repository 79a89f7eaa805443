// Neural potentials on the CPU, with an atom in each lane:
//     pairs → radial sums and moments → invariants → network → adjoints → pair forces.
// Derivatives run in reverse, so each pair is visited once on the way in and once on the way out.
#include "physics/classical/zbl.h"
#include "physics/neural/network.h"
#include "potential/neural/neural_batch.h"

enum {
    CHANNEL_BLOCK = 5
}; // channels mixed at once: ten sums and the recurrence fill the registers

VZ_INLINE void sum_gaussians(vz_neural_shape shape, const neural_batch *w, int type, real *sums) {
    for (int b = 0; b < shape.radial_basis; b++) {
        real sum = vz_splat(0);
        for (int k = 0; k < w->pairs.row_count; k++)
            sum += of_type(shape, &w->pairs.rows[k], type,
                           w->gaussians[k * shape.radial_basis + b].value);
        sums[b] = sum;
    }
}

VZ_INLINE void sum_chebyshev(vz_neural_shape shape, const neural_batch *w, int type,
                             real *restrict sums) {
    for (int b = 0; b < shape.radial_basis; b++)
        sums[b] = vz_splat(0);
    for (int k = 0; k < w->pairs.row_count; k++)
        vz_chebyshev_accumulate(w->points[k].x,
                                of_type(shape, &w->pairs.rows[k], type, w->points[k].taper),
                                shape.radial_basis, sums);
}

VZ_INLINE void find_radial_points(vz_neural_shape shape, const neural_batch *w) {
    const pair_row *rows = w->pairs.rows;
    const scalar *inverse_cutoffs = w->values + w->centre->radial_inverse_cutoffs;
    for (int k = 0; k < w->pairs.row_count; k++)
        w->points[k] = vz_radial_point_at(rows[k].r, by_type(shape, inverse_cutoffs, rows[k].type));
    for (int k = 0; shape.spherical && k < w->pairs.row_count; k++)
        vz_gaussian_basis(&w->points[k], rows[k].r, w->tables->power,
                          w->values + w->tables->radial_exponents, shape.radial_basis,
                          w->gaussians + k * shape.radial_basis);
}

// The channels are linear in the basis: sum it over each type's neighbours first, and mix after.
VZ_INLINE void radial_forward(vz_neural_shape shape, const neural_batch *w) {
    for (int n = 0; n < shape.radial_channels; n++)
        w->descriptor[n] = vz_splat(0);
    for (int type = 0; type < shape.types; type++) {
        real *restrict sums = w->series;
        if (shape.spherical)
            sum_gaussians(shape, w, type, sums);
        else
            sum_chebyshev(shape, w, type, sums);
        const scalar *mix = w->values + w->centre->radial_mix + type;
        for (int b = 0; b < shape.radial_basis; b++)
            for (int n = 0; n < shape.radial_channels; n++, mix += type_stride(shape))
                w->descriptor[n] += *mix * sums[b];
    }
}

VZ_INLINE real gaussian_series_slope(const vz_curve *basis, const real *series, int size) {
    real slope = vz_splat(0);
    for (int b = 0; b < size; b++)
        slope += series[b] * basis[b].slope;
    return slope;
}

VZ_INLINE void radial_backward(vz_neural_shape shape, const neural_batch *w) {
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
        if (!shape.spherical)
            vz_chebyshev_differentiate(series, shape.radial_basis, derivative);
        for (int k = 0; k < w->pairs.row_count; k++) {
            const real slope =
                shape.spherical
                    ? gaussian_series_slope(w->gaussians + k * shape.radial_basis, series,
                                            shape.radial_basis)
                    : vz_radial_series_slope(&w->points[k], series, derivative, shape.radial_basis);
            rows[k].slope =
                type == 0 ? slope : vz_select(rows[k].type == type, slope, rows[k].slope);
        }
    }
}

// g_n and its slope for `count` channels from the one that `mix` points to. Without
// `with_slopes`, a constant, the compiler drops half of the work.
VZ_INLINE void mix_channels(vz_neural_shape shape, const scalar *mix, int count,
                            const vz_radial_point *point, real_int type, bool with_slopes,
                            vz_curve *channels) {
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
            if (with_slopes)
                sums[n].slope += coefficient * walk.current.slope;
        }
    }
    VZ_UNROLL
    for (int n = 0; n < count; n++)
        channels[n] = vz_radial_tapered(point, sums[n]);
}

VZ_INLINE void chebyshev_channels(vz_neural_shape shape, const neural_batch *w, const pair_row *row,
                                  const vz_radial_point *point, bool with_slopes,
                                  vz_curve *channels) {
    const scalar *mix = w->values + w->centre->angular_mix;
    const int total = shape.angular_channels, stride = type_stride(shape);
    int n = 0;
    for (; n + CHANNEL_BLOCK <= total; n += CHANNEL_BLOCK)
        mix_channels(shape, mix + n * stride, CHANNEL_BLOCK, point, row->type, with_slopes,
                     channels + n);
    VZ_UNROLL
    for (int rest = 1; rest < CHANNEL_BLOCK; rest++)
        if (total - n == rest)
            mix_channels(shape, mix + n * stride, rest, point, row->type, with_slopes,
                         channels + n);
}

VZ_INLINE void gaussian_channels(vz_neural_shape shape, const neural_batch *w, const pair_row *row,
                                 const vz_radial_point *point, vz_curve *channels) {
    vz_curve *basis = w->gaussians + w->pairs.capacity * shape.radial_basis;
    vz_gaussian_basis(point, row->r, w->tables->power, w->values + w->tables->angular_exponents,
                      shape.angular_basis, basis);
    for (int n = 0; n < shape.angular_channels; n++)
        channels[n] =
            mixed_curve(shape, w->values + w->centre->angular_mix + n * type_stride(shape),
                        shape.angular_channels, row->type, basis, shape.angular_basis);
}

// a_nlm = Σ_j g_n(r_ij) Y_lm(u_ij)
VZ_INLINE void angular_forward(vz_neural_shape shape, const neural_batch *w) {
    const int harmonics = padded_harmonics(shape), total = shape.angular_channels;
    const scalar *inverse_cutoffs = w->values + w->centre->angular_inverse_cutoffs;
    memset(w->moments, 0, (size_t)(total * harmonics) * sizeof(real));
    for (int first = 0; first < w->pairs.inner_rows; first += NEURAL_CHUNK) {
        const int count = VZ_MIN(NEURAL_CHUNK, w->pairs.inner_rows - first);
        const pair_row *rows = w->pairs.rows + first;
        vz_curve *channels = w->channels + first * total;
        vz_radial_point points[NEURAL_CHUNK];
        for (int k = 0; k < count; k++) {
            points[k] =
                vz_radial_point_at(rows[k].r, by_type(shape, inverse_cutoffs, rows[k].type));
            const real u[3] = {rows[k].u[0], rows[k].u[1], rows[k].u[2]};
            vz_harmonics(shape.degree, u, w->harmonics + k * harmonics);
            if (shape.spherical)
                w->harmonics[k * harmonics + VZ_HARMONICS(shape.degree)] = vz_splat(1);
        }
        for (int k = 0; k < count; k++)
            if (shape.spherical)
                gaussian_channels(shape, w, &rows[k], &points[k], channels + k * total);
            else if (w->stages == NEURAL_ENERGY)
                chebyshev_channels(shape, w, &rows[k], &points[k], false, channels + k * total);
            else
                chebyshev_channels(shape, w, &rows[k], &points[k], true, channels + k * total);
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
VZ_INLINE void weigh_harmonics(vz_neural_shape shape, const real *adjoints,
                               const vz_curve *channels, real *radial, real *angular) {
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

VZ_INLINE void angular_backward(vz_neural_shape shape, const neural_batch *w) {
    real *radial = w->weights, *angular = radial + padded_harmonics(shape);
    for (int k = 0; k < w->pairs.inner_rows; k++) {
        pair_row *row = &w->pairs.rows[k];
        weigh_harmonics(shape, w->adjoints, w->channels + k * shape.angular_channels, radial,
                        angular);
        real gradient[3];
        row->slope += vz_harmonics_pull_back(shape.degree, row->u, radial, angular, gradient);
        if (shape.spherical)
            row->slope += radial[VZ_HARMONICS(shape.degree)];
        vz_across(gradient, row->u, 1 / row->r, w->sideways[k].x);
    }
}

// Its sums fill the registers, and inlined they would have to share them.
static __attribute__((noinline)) real
through_layers(const vz_neural_tables *tables, const scalar *weights, real *values, real *slopes) {
    return vz_network_forward(&tables->network, weights, values, slopes);
}

// From the moments to the energy.
VZ_INLINE real network_forward(vz_neural_shape shape, const neural_batch *w) {
    const vz_invariants form = invariants_form(shape, w);
    const int harmonics = padded_harmonics(shape), total = shape.angular_channels;
    real *q = w->descriptor + shape.radial_channels;
    for (int n = 0; n < total; n++)
        vz_invariants_of(&form, w->moments + n * harmonics, q + n, total);
    return through_layers(w->tables, w->values + w->centre->network, w->descriptor, w->gradient);
}

// From the last layer back to the adjoint moments.
VZ_INLINE void network_backward(vz_neural_shape shape, const neural_batch *w) {
    const vz_invariants form = invariants_form(shape, w);
    const int harmonics = padded_harmonics(shape), total = shape.angular_channels;
    const real *q = w->descriptor + shape.radial_channels;
    vz_network_pull_back(&w->tables->network, w->values + w->centre->network, w->descriptor,
                         w->gradient);
    for (int n = 0; n < total; n++)
        vz_invariants_pull_back(&form, w->moments + n * harmonics, q + n,
                                w->gradient + shape.radial_channels + n, total,
                                w->adjoints + n * harmonics);
}

// Adds to the pairs' slopes and returns the energy. Few rows have a pair that close.
static real add_zbl(const neural_batch *w) {
    const vz_neural_shape shape = w->tables->shape;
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
VZ_INLINE real evaluate(vz_neural_shape shape, const neural_batch *space) {
    const neural_batch w = *space; // a copy, which stores through its pointers cannot change
    real energy = vz_splat(0);
    find_radial_points(shape, &w);
    if (w.stages != NEURAL_WAY_BACK) {
        radial_forward(shape, &w);
        angular_forward(shape, &w);
        energy = network_forward(shape, &w);
    }
    if (w.stages == NEURAL_ENERGY || w.stages == NEURAL_WAY_IN)
        return energy;
    network_backward(shape, &w);
    radial_backward(shape, &w);
    angular_backward(shape, &w);
    return energy;
}

// The common sizes get their own code, with loop bounds known at compile time.
#define SPECIALISED static __attribute__((noinline))

// One element of UNEP-v1, and of any model with GPUMD's default sizes.
static const vz_neural_shape default_shape = {1, 5, 9, 5, 9, 4, 0};

SPECIALISED real evaluate_default(const neural_batch *w) {
    return evaluate(default_shape, w);
}

SPECIALISED real evaluate_one_element(const neural_batch *w) {
    vz_neural_shape shape = w->tables->shape;
    shape.types = 1;
    shape.degree = 4;
    shape.spherical = 0;
    return evaluate(shape, w);
}

SPECIALISED real evaluate_few_elements(const neural_batch *w) {
    vz_neural_shape shape = w->tables->shape;
    if (shape.types < 2 || shape.types > VZ_LANES)
        __builtin_unreachable();
    shape.degree = 4;
    shape.spherical = 0;
    return evaluate(shape, w);
}

SPECIALISED real evaluate_spherical(const neural_batch *w) {
    vz_neural_shape shape = w->tables->shape;
    shape.types = 1;
    shape.degree = 9;
    shape.spherical = 1;
    return evaluate(shape, w);
}

SPECIALISED real evaluate_any(const neural_batch *w) {
    return evaluate(w->tables->shape, w);
}

static real evaluate_fastest(const neural_batch *w) {
    const vz_neural_shape *shape = &w->tables->shape;
    if (memcmp(shape, &default_shape, sizeof *shape) == 0)
        return evaluate_default(w);
    if (shape->spherical && shape->degree == 9 && shape->types == 1)
        return evaluate_spherical(w);
    if (shape->spherical || shape->degree != 4 || shape->types > VZ_LANES)
        return evaluate_any(w);
    return shape->types == 1 ? evaluate_one_element(w) : evaluate_few_elements(w);
}

real VZ_SIMD_NAME(vz_neural_evaluate)(const vz_force_job *job, const vz_batch *batch,
                                      neural_batch *w) {
    w->centre = &w->tables->centres[batch->type];
    pairs_gather(job, batch, w->centre->angular_cutoff, w->centre->radial_cutoff, &w->pairs);
    const real energy = evaluate_fastest(w);
    return w->centre->zbl_cutoff > 0 ? energy + add_zbl(w) : energy;
}

void VZ_SIMD_NAME(vz_neural_pull_back)(const neural_batch *w, bool with_zbl) {
    neural_batch back = *w;
    back.stages = NEURAL_WAY_BACK;
    evaluate_fastest(&back);
    if (with_zbl && w->centre->zbl_cutoff > 0)
        add_zbl(w);
}

static void compute(const vz_force_job *job, const vz_batch *batch) {
    arena space = arena_of(job);
    neural_batch w = neural_place(job->tables, job->longest, &space, &space);
    w.stages = job->forces ? NEURAL_BOTH_WAYS : NEURAL_ENERGY;
    const real energy = VZ_SIMD_NAME(vz_neural_evaluate)(job, batch, &w);
    neural_scatter(job, batch, &w, energy);
}

const vz_force_kernel VZ_SIMD_NAME(vz_neural_kernel) = {VZ_LANES, neural_workspace_size, compute};
