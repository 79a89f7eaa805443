// A network whose hidden layers each make x ← tanh(w x − b) and whose energy is U = Σ_h v_h x_h,
// and its gradient in the inputs. layout.h says how the weights are stored.
#pragma once

#include "physics/neural/tile.h"
#include "physics/simd/functions.h"

// sums[j] = Σ_d w[j][d] x[d], for the tile of neurons whose weights start at `tile_weights`.
VZ_INLINE void vz_layer_sums(const scalar *tile_weights, int inputs, const real *x, real *sums) {
    vz_tile tile;
    vz_tile_clear(&tile);
    for (int d = 0; d < inputs; d++)
        vz_tile_add_shared(&tile, x[d], tile_weights + d * VZ_TILE, 1);
    vz_tile_store(&tile, sums);
}

// Sets the outputs and the derivatives of Σ_h v_h x_h in the neurons' sums, and returns that sum.
VZ_INLINE real vz_layer(const scalar *weights, int inputs, int neurons, const real *x,
                        real *outputs, real *slopes) {
    real energy = vz_splat(0);
    for (int h = 0; h < neurons; h += VZ_TILE) {
        const scalar *w = weights + vz_layer_size(inputs, h),
                     *b = w + vz_round_up(inputs, VZ_TILE) * VZ_TILE, *v = b + VZ_TILE;
        vz_layer_sums(w, inputs, x, outputs + h);
        real part = vz_splat(0);
        VZ_UNROLL
        for (int j = 0; j < VZ_TILE; j++) {
            const real output = outputs[h + j] = vz_tanh(outputs[h + j] - b[j]);
            part += v[j] * output;
            slopes[h + j] = v[j] * (1 - output * output);
        }
        energy += part;
    }
    return energy;
}

// gradient[d] = Σ_h w[h][d] slopes[h]
VZ_INLINE void vz_layer_pull_back(const scalar *weights, int inputs, int neurons,
                                  const real *slopes, real *gradient) {
    for (int d = 0; d < inputs; d += VZ_TILE) {
        vz_tile tile;
        vz_tile_clear(&tile);
        for (int h = 0; h < neurons; h += VZ_TILE) {
            const scalar *w = weights + vz_layer_size(inputs, h) + d * VZ_TILE;
            for (int j = 0; j < VZ_TILE; j++)
                vz_tile_add_shared(&tile, slopes[h + j], w + j, VZ_TILE);
        }
        vz_tile_store(&tile, gradient + d);
    }
}

// `values` and `slopes` have vz_network_units() entries each. `values` starts with the inputs and
// gets each layer's outputs. `slopes` gets ∂U/∂sum of the last layer's neurons.
VZ_INLINE real vz_network_forward(const vz_network_shape *shape, const scalar *weights,
                                  real *values, real *slopes) {
    const int *widths = shape->widths;
    real energy = vz_splat(0);
    for (int layer = 0; layer < shape->layers; layer++) {
        const int padded = vz_round_up(widths[layer], VZ_TILE);
        energy = vz_layer(weights, widths[layer], widths[layer + 1], values, values + padded,
                          slopes + padded);
        weights += vz_layer_size(widths[layer], widths[layer + 1]);
        values += padded;
        slopes += padded;
    }
    return energy;
}

// Completes `slopes`, which then has ∂U/∂input, and ∂U/∂sum of each neuron.
VZ_INLINE void vz_network_pull_back(const vz_network_shape *shape, const scalar *weights,
                                    const real *values, real *slopes) {
    const int *widths = shape->widths;
    for (int layer = 0; layer < shape->layers; layer++) {
        weights += vz_layer_size(widths[layer], widths[layer + 1]);
        values += vz_round_up(widths[layer], VZ_TILE);
        slopes += vz_round_up(widths[layer], VZ_TILE);
    }
    for (int layer = shape->layers - 1; layer >= 0; layer--) {
        const int padded = vz_round_up(widths[layer], VZ_TILE);
        weights -= vz_layer_size(widths[layer], widths[layer + 1]);
        values -= padded;
        slopes -= padded;
        vz_layer_pull_back(weights, widths[layer], widths[layer + 1], slopes + padded, slopes);
        for (int h = 0; layer > 0 && h < widths[layer]; h++)
            slopes[h] *= 1 - values[h] * values[h];
    }
}

// How far the furthest input lies outside the range met in training, in widths of that range; 0
// inside it. `range` holds each input's middle and inverse width, which is 0 where it is unknown.
VZ_INLINE real vz_range_excess(const scalar *range, int inputs, const real *q) {
    real furthest = vz_splat(VZ_REAL(0.5));
    for (int d = 0; d < inputs; d++) {
        const real offset = (q[d] - range[2 * d]) * range[2 * d + 1];
        furthest = vz_max(furthest, vz_max(offset, -offset));
    }
    return furthest - VZ_REAL(0.5);
}
