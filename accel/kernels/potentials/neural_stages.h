// The stages of a neural potential with a warp for each atom, whose work stays in shared memory:
//     pairs → radial sums and moments → invariants → network → adjoints → pair forces.
// A thread takes a pair, a harmonic, a channel or a neuron, as each stage has them.
#pragma once

#include "accel/kernels/potentials/network.h"
#include "accel/kernels/potentials/pairs.h"
#include "accel/kernels/potentials/rolled_harmonics.h"
#include "physics/classical/zbl.h"
#include "physics/neural/channels.h"
#include "physics/neural/invariants.h"
#include "physics/neural/network.h"

enum { GROUP = 5, GROUP_ROW = 8 }; // channels mixed at once; padded for wide loads

// The radial or the angular channels.
typedef struct {
    int channels, basis;
    const scalar *mix, *inverse_cutoffs, *exponents;
} part;

typedef struct {
    const vz_neural_tables *tables;
    const vz_neural_centre *centre;
    const scalar *values;
    int degree, spherical, chunk, row, type_stride;
    part radial, angular;
    vz_pairs pairs;
    // Shared. The tile holds [chunk][row] harmonics; other stages use it as scratch.
    real *tile, *weights, *moments, *gradient, *descriptor;
} workspace;

// g_n and its slope for GROUP channels from `first` on; zero past the last.
VZ_DEVICE void mix_group(const workspace *w, const part *kind, int first, const vz_pair *pair,
                         vz_curve g[GROUP]) {
    const vz_radial_point point = vz_radial_point_at(pair->r, kind->inverse_cutoffs[pair->type]);
    const scalar *mix = kind->mix + first * w->type_stride + pair->type;
    vz_chebyshev_walk walk = vz_chebyshev_start(point.x);
    VZ_UNROLL
    for (int n = 0; n < GROUP; n++)
        g[n].value = g[n].slope = 0;
    for (int b = 0; b < kind->basis; b++, mix += kind->channels * w->type_stride) {
        vz_curve basis = walk.current;
        if (w->spherical)
            vz_gaussian_basis(&point, pair->r, w->tables->power, kind->exponents + b, 1, &basis);
        else
            vz_chebyshev_step(&walk);
        VZ_UNROLL
        for (int n = 0; n < GROUP; n++) {
            const scalar coefficient = first + n < kind->channels ? mix[n * w->type_stride] : 0;
            g[n].value += coefficient * basis.value;
            g[n].slope += coefficient * basis.slope;
        }
    }
    VZ_UNROLL
    for (int n = 0; n < GROUP; n++)
        g[n] = w->spherical ? g[n] : vz_radial_tapered(&point, g[n]);
}

// q_n = Σ_j g_n(r_ij)
VZ_DEVICE void radial_forward(const workspace *w) {
    for (int first = 0; first < w->radial.channels; first += GROUP) {
        real sums[GROUP] = {0};
        for (int k = vz_thread(); k < w->pairs.count; k += VZ_WARP) {
            const vz_pair pair = vz_pair_at(&w->pairs, k);
            vz_curve g[GROUP];
            mix_group(w, &w->radial, first, &pair, g);
            VZ_UNROLL
            for (int n = 0; n < GROUP; n++)
                sums[n] += g[n].value;
        }
        VZ_UNROLL
        for (int n = 0; n < GROUP; n++)
            w->tile[vz_thread() * GROUP + n] = sums[n];
        __syncthreads();
        if (vz_thread() < vz_least(GROUP, w->radial.channels - first)) {
            real sum = 0;
            for (int t = 0; t < VZ_WARP; t++)
                sum += w->tile[t * GROUP + vz_thread()];
            w->descriptor[first + vz_thread()] = sum;
        }
        __syncthreads();
    }
}

VZ_DEVICE void add_moments(const workspace *w, int first, int pair_count) {
    const int harmonics = VZ_HARMONICS(w->degree) + w->spherical;
    for (int lm = vz_thread(); lm < harmonics; lm += VZ_WARP) {
        real sums[GROUP] = {0};
        for (int k = 0; k < pair_count; k++) {
            VZ_UNROLL
            for (int n = 0; n < GROUP; n++)
                sums[n] += w->weights[k * GROUP_ROW + n] * w->tile[k * w->row + lm];
        }
        VZ_UNROLL
        for (int n = 0; n < GROUP; n++)
            if (first + n < w->angular.channels)
                w->moments[(first + n) * w->row + lm] += sums[n];
    }
}

// a_nlm = Σ_j g_n(r_ij) Y_lm(u_ij)
VZ_DEVICE void angular_forward(const workspace *w) {
    for (int m = vz_thread(); m < w->angular.channels * w->row; m += VZ_WARP)
        w->moments[m] = 0;
    for (int start = 0; start < w->pairs.inner; start += w->chunk) {
        const int count = vz_least(w->chunk, w->pairs.inner - start);
        const bool has_pair = vz_thread() < count;
        const vz_pair pair = vz_pair_at(&w->pairs, start + (has_pair ? vz_thread() : 0));
        if (has_pair) {
            if (VZ_ROLLS_HARMONICS)
                vz_rolled_harmonics(w->degree, pair.u, w->tile + vz_thread() * w->row);
            else
                vz_harmonics(w->degree, pair.u, w->tile + vz_thread() * w->row);
            w->tile[vz_thread() * w->row + VZ_HARMONICS(w->degree)] = 1;
        }
        for (int first = 0; first < w->angular.channels; first += GROUP) {
            if (has_pair) {
                vz_curve g[GROUP];
                mix_group(w, &w->angular, first, &pair, g);
                VZ_UNROLL
                for (int n = 0; n < GROUP; n++)
                    w->weights[vz_thread() * GROUP_ROW + n] = g[n].value;
            }
            __syncthreads();
            add_moments(w, first, count);
            __syncthreads();
        }
    }
    __syncthreads();
}

VZ_DEVICE vz_invariants invariants_form(const workspace *w) {
    const vz_neural_tables *tables = w->tables;
    const vz_invariants form = {w->degree,
                                w->spherical,
                                w->spherical ? w->degree + 1 : tables->invariants,
                                w->spherical ? -1 : tables->five_body,
                                w->spherical ? 0 : tables->cubic_count,
                                tables->cubic,
                                w->values + tables->cubic_coefficients,
                                w->values + tables->norms};
    return form;
}

VZ_DEVICE void find_invariants(const workspace *w) {
    const vz_invariants form = invariants_form(w);
    const int total = w->angular.channels, radial = w->radial.channels;
    if (vz_thread() < total)
        vz_invariants_of(&form, w->moments + vz_thread() * w->row,
                         w->descriptor + radial + vz_thread(), total);
    __syncthreads();
}

// From the gradient in the inputs to the adjoint moments, which take the moments' place.
VZ_DEVICE void pull_back_invariants(const workspace *w) {
    const vz_invariants form = invariants_form(w);
    const int total = w->angular.channels, radial = w->radial.channels;
    for (int first = 0; first < total; first += w->chunk) {
        const int count = vz_least(w->chunk, total - first), n = first + vz_thread();
        if (vz_thread() < count)
            vz_invariants_pull_back(&form, w->moments + n * w->row, w->descriptor + radial + n,
                                    w->gradient + radial + n, total,
                                    w->tile + vz_thread() * w->row);
        __syncthreads();
        for (int m = vz_thread(); m < count * w->row; m += VZ_WARP)
            w->moments[first * w->row + m] = w->tile[m];
        __syncthreads();
    }
}

// Returns the angular channels' part of ∂U/∂r, and sets the part of ∂U/∂r_ij across u.
VZ_DEVICE real angular_backward(const workspace *w, const vz_pair *pair, real sideways[3]) {
    real slope = 0, across[3] = {0, 0, 0};
    real *held = w->tile + vz_thread(); // this thread's channels, where a loop can index them
    for (int first = 0; first < w->angular.channels; first += GROUP) {
        vz_curve g[GROUP];
        mix_group(w, &w->angular, first, pair, g);
        VZ_UNROLL
        for (int n = 0; n < GROUP; n++) {
            held[2 * n * VZ_WARP] = g[n].value;
            held[(2 * n + 1) * VZ_WARP] = g[n].slope;
        }
        VZ_ROLLED
        for (int n = 0; n < vz_least(GROUP, w->angular.channels - first); n++) {
            const real *adjoints = w->moments + (first + n) * w->row;
            const real u[3] = {pair->u[0], pair->u[1],
                               w->degree > 4 ? vz_opaque(pair->u[2]) : pair->u[2]};
            real gradient[3];
            const real sum =
                VZ_ROLLS_HARMONICS
                    ? vz_rolled_pull_back(w->degree, u, adjoints, gradient)
                    : vz_harmonics_pull_back(w->degree, u, adjoints, adjoints, gradient);
            slope += held[(2 * n + 1) * VZ_WARP] *
                     (w->spherical ? sum + adjoints[VZ_HARMONICS(w->degree)] : sum);
            for (int a = 0; a < 3; a++)
                across[a] += held[2 * n * VZ_WARP] * gradient[a];
        }
    }
    vz_across(across, pair->u, 1 / pair->r, sideways);
    return slope;
}

VZ_DEVICE vz_curve repulsion_of(const workspace *w, const vz_pair *pair) {
    const vz_curve none = {0, 0};
    if (pair->r >= VZ_REAL(w->centre->zbl_cutoff) ||
        pair->r * w->angular.inverse_cutoffs[pair->type] >= 1)
        return none;
    const scalar *table = w->values + w->centre->zbl + pair->type;
    real parameters[VZ_ZBL_COUNT];
    for (int p = 0; p < VZ_ZBL_COUNT; p++)
        parameters[p] = table[p * w->type_stride];
    return vz_zbl(parameters, pair->r);
}

// Stores the pair forces, and returns this thread's share of the repulsion's energy.
VZ_DEVICE real backward(const workspace *w) {
    real energy = 0;
    for (int k = vz_thread(); k < w->pairs.count; k += VZ_WARP) {
        const vz_pair pair = vz_pair_at(&w->pairs, k);
        real slope = 0, sideways[3] = {0, 0, 0};
        for (int first = 0; first < w->radial.channels; first += GROUP) {
            vz_curve g[GROUP];
            mix_group(w, &w->radial, first, &pair, g);
            VZ_UNROLL
            for (int n = 0; n < GROUP; n++)
                if (first + n < w->radial.channels)
                    slope += w->gradient[first + n] * g[n].slope;
        }
        if (k < w->pairs.inner) {
            const vz_curve repulsion = repulsion_of(w, &pair);
            energy += repulsion.value;
            slope += repulsion.slope + angular_backward(w, &pair, sideways);
        }
        vz_pair_store(&w->pairs, &pair, slope, sideways);
    }
    vz_pairs_finish(&w->pairs);
    return energy;
}

// Gives thread 0 the atom's excess over the training range.
VZ_DEVICE real range_excess(const workspace *w) {
    real excess = 0;
    for (int d = vz_thread(); d < w->tables->network.widths[0]; d += VZ_WARP)
        excess = vz_max(
            excess, vz_range_excess(w->values + w->centre->range + 2 * d, 1, w->descriptor + d));
    w->weights[vz_thread()] = excess;
    __syncthreads();
    if (vz_thread() == 0)
        for (int t = 1; t < VZ_WARP; t++)
            excess = vz_max(excess, w->weights[t]);
    return excess;
}

VZ_DEVICE void read_shape(workspace *w, vz_neural_room room) {
    const vz_neural_tables *tables = w->tables;
    const vz_neural_centre *centre = w->centre = &tables->centres[w->pairs.centre.type];
    const part radial = {tables->shape.radial_channels, tables->shape.radial_basis,
                         w->values + centre->radial_mix, w->values + centre->radial_inverse_cutoffs,
                         w->values + tables->radial_exponents};
    const part angular = {tables->shape.angular_channels, tables->shape.angular_basis,
                          w->values + centre->angular_mix,
                          w->values + centre->angular_inverse_cutoffs,
                          w->values + tables->angular_exponents};
    w->radial = radial;
    w->angular = angular;
    w->degree = room.degree ? room.degree : tables->shape.degree;
    w->spherical = room.degree ? room.spherical : tables->shape.spherical;
    w->chunk = room.chunk;
    w->row = VZ_HARMONIC_ROW(w->degree);
    w->type_stride = tables->type_stride;
}

// Sets all but the pairs, which come first. `values` is the address of the tables again.
VZ_DEVICE void open_workspace(workspace *w, vz_neural_room room, const vz_neural_tables *tables,
                              const scalar *values, real *tile, real *weights, real *moments,
                              real *units) {
    w->tables = tables;
    w->values = values + sizeof *tables / sizeof *values;
    w->tile = tile;
    w->weights = weights;
    w->moments = moments;
    w->gradient = units;
    w->descriptor = units + vz_round_up(tables->network.widths[0], 4);
    read_shape(w, room);
}
