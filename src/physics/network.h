// A network of one hidden layer, U = Σ_h v_h tanh(Σ_d w_hd q_d − b_h), and its gradient in q.
#pragma once

#include "physics/functions.h"
#include "physics/tile.h"

// Inputs and neurons are padded with zero weights to whole tiles. Each tile of neurons stores
// w[input][neuron], then b and v. `slopes` has room for the neurons, and `gradient` for the padded
// inputs.
VZ_INLINE real vz_network(const scalar *weights, int inputs, int neurons, const real *q,
                          real *slopes, real *gradient) {
    const int padded = vz_round_up(inputs, VZ_TILE), tile_size = (padded + 2) * VZ_TILE;
    real energy = vz_splat(0);
    for (int h = 0; h < neurons; h += VZ_TILE) {
        const scalar *w = weights + h / VZ_TILE * tile_size, *b = w + padded * VZ_TILE,
                     *v = b + VZ_TILE;
        vz_tile tile;
        vz_tile_clear(&tile);
        for (int d = 0; d < inputs; d++)
            vz_tile_add_shared(&tile, q[d], w + d * VZ_TILE, 1);
        vz_tile_store(&tile, slopes + h);
        real part = vz_splat(0);
        VZ_UNROLL
        for (int j = 0; j < VZ_TILE; j++) {
            const real output = vz_tanh(slopes[h + j] - b[j]);
            part += v[j] * output;
            slopes[h + j] = v[j] * (1 - output * output);
        }
        energy += part;
    }
    for (int d = 0; d < inputs; d += VZ_TILE) {
        vz_tile tile;
        vz_tile_clear(&tile);
        for (int h = 0; h < neurons; h += VZ_TILE) {
            const scalar *w = weights + h / VZ_TILE * tile_size + d * VZ_TILE;
            for (int j = 0; j < VZ_TILE; j++)
                vz_tile_add_shared(&tile, slopes[h + j], w + j, VZ_TILE);
        }
        vz_tile_store(&tile, gradient + d);
    }
    return energy;
}
