// A batch of atoms on its way through a neural potential, for the kernels that compute its forces,
// its descriptors or its gradient in the parameters. For *_simd.c files.
#pragma once

#include "physics/neural/channels.h"
#include "physics/neural/invariants.h"
#include "physics/neural/network.h"
#include "physics/neural/neural_tables.h"
#include "potential/kernel/pairs.h"

enum { NEURAL_CHUNK = 8 }; // rows whose harmonics are held at once

typedef enum {
    NEURAL_BOTH_WAYS,
    NEURAL_ENERGY,
    NEURAL_WAY_IN, // with all that vz_neural_pull_back() needs
    NEURAL_WAY_BACK
} neural_stages;

typedef struct {
    const vz_neural_tables *tables;
    const vz_neural_centre *centre;
    const scalar *values;
    pair_batch pairs;
    vz_curve *channels;          // g_n(r): [row][channel]
    sideways_row *sideways;      // [row]
    real *moments, *adjoints;    // [channel][harmonic]
    real *descriptor, *gradient; // the `values` and `slopes` of vz_network_forward()
    neural_stages stages;

    // Scratch, which batches may share.
    vz_radial_point *points; // [row]
    vz_curve *gaussians;     // [row][radial basis], then one pair's angular basis
    real *series;            // of the radial basis: [type][basis], then one derivative
    real *harmonics;         // [NEURAL_CHUNK][harmonic]
    real *weights;           // of one pair's harmonics: radial, then angular
} neural_batch;

VZ_INLINE int padded_harmonics(vz_neural_shape shape) {
    return vz_round_up(VZ_HARMONICS(shape.degree) + shape.spherical, VZ_TILE);
}

// The two arenas may be one.
static inline neural_batch neural_place(const vz_neural_tables *tables, int longest, arena *own,
                                        arena *scratch) {
    const vz_neural_shape shape = tables->shape;
    const int harmonics = padded_harmonics(shape), units = vz_network_units(&tables->network);
    neural_batch w = {.tables = tables,
                      .values = (const void *)tables->values,
                      .pairs = pairs_place(own, longest)};
    const int rows = w.pairs.capacity;
    w.points = arena_take(scratch, rows, sizeof *w.points);
    w.gaussians = arena_take(scratch, shape.spherical * (rows * shape.radial_basis + VZ_MAX_BASIS),
                             sizeof *w.gaussians);
    w.channels = arena_take(own, rows * shape.angular_channels, sizeof *w.channels);
    w.sideways = arena_take(own, rows, sizeof *w.sideways);
    w.series = arena_take(scratch, (shape.types + 1) * shape.radial_basis, sizeof(real));
    w.harmonics = arena_take(scratch, NEURAL_CHUNK * harmonics, sizeof(real));
    w.moments = arena_take(own, shape.angular_channels * harmonics, sizeof(real));
    w.adjoints = arena_take(own, shape.angular_channels * harmonics, sizeof(real));
    w.weights = arena_take(scratch, 2 * harmonics, sizeof(real));
    w.descriptor = arena_take(own, units, sizeof(real));
    w.gradient = arena_take(own, units, sizeof(real));
    return w;
}

static inline size_t neural_workspace_size(const void *tables, int longest) {
    arena space = {0};
    neural_place(tables, longest, &space, &space);
    return space.used;
}

// table[type] in each lane.
VZ_INLINE real by_type(vz_neural_shape shape, const scalar *table, real_int type) {
    if (shape.types == 1)
        return vz_splat(*table);
    real value = vz_lookup(table, type);
    for (int first = VZ_LANES; first < shape.types; first += VZ_LANES)
        value = vz_select(type >= first, vz_lookup(table + first, type), value);
    return value;
}

VZ_INLINE int type_stride(vz_neural_shape shape) {
    return shape.types == 1 ? 1 : vz_round_up(shape.types, VZ_LANES);
}

VZ_INLINE real of_type(vz_neural_shape shape, const pair_row *row, int type, real value) {
    return shape.types == 1 ? value : vz_keep(row->type == type, value);
}

// One channel of a pair, Σ_b mix[b][0][type] basis[b], from a table of `channels` channels.
VZ_INLINE vz_curve mixed_curve(vz_neural_shape shape, const scalar *mix, int channels,
                               real_int type, const vz_curve *basis, int size) {
    if (shape.types == 1)
        return vz_channel(mix, channels, basis, size);
    vz_curve sum = {vz_splat(0), vz_splat(0)};
    for (int b = 0; b < size; b++) {
        const real coefficient = by_type(shape, mix + b * channels * type_stride(shape), type);
        sum.value += coefficient * basis[b].value;
        sum.slope += coefficient * basis[b].slope;
    }
    return sum;
}

VZ_INLINE vz_invariants invariants_form(vz_neural_shape shape, const neural_batch *w) {
    const vz_neural_tables *tables = w->tables;
    return (vz_invariants){.degree = shape.degree,
                           .monopole = shape.spherical,
                           .count = tables->invariants,
                           .five_body = tables->five_body,
                           .cubic_count = tables->cubic_count,
                           .cubic = tables->cubic,
                           .cubic_coefficients = w->values + tables->cubic_coefficients,
                           .norms = w->values + tables->norms};
}

// Gathers the batch's pairs and fills `w`, down to the pairs' slopes and sideways forces. Returns
// the energies without their offset. The arenas must have been zeroed once.
real VZ_SIMD_NAME(vz_neural_evaluate)(const vz_force_job *job, const vz_batch *batch,
                                      neural_batch *w);

// The way back alone, for another sum of the last layer's outputs, whose derivatives in that
// layer's sums the caller has put into `gradient`. Of `w` it needs only the centre, the pairs, the
// channels, the moments and the descriptor. The repulsion's slopes are added `with_zbl`.
void VZ_SIMD_NAME(vz_neural_pull_back)(const neural_batch *w, bool with_zbl);

// Hands the batch's energies and forces to the job, and marks atoms outside the training range.
static inline void neural_scatter(const vz_force_job *job, const vz_batch *batch,
                                  const neural_batch *w, real energy) {
    pairs_scatter(job, batch, &w->pairs, w->sideways, energy, w->centre->energy_offset);
    if (!w->tables->has_range || !job->forces)
        return;
    const real excess =
        vz_range_excess(w->values + w->centre->range, w->tables->network.widths[0], w->descriptor);
    for (int lane = 0; lane < batch->count; lane++)
        job->forces[batch->atoms[lane]].x[VZ_EXCESS] += (double)excess[lane];
}
