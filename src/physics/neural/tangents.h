// What training needs beyond the forces. Forward-mode differentiation gives each stage's derivative
// along a displacement of the atoms (its tangent, written with a dot). Reverse mode then gives the
// adjoints of those tangents, and so the gradient of a force loss in the parameters.
#pragma once

#include "physics/neural/invariants.h"
#include "physics/neural/network.h"

// The harmonics, and their derivatives as u moves by `u_dot`.
VZ_INLINE void vz_harmonics_push_forward(int degree, const real u[3], const real u_dot[3],
                                         real *harmonics, real *dots) {
    vz_azimuth azimuth = {vz_splat(1), vz_splat(0)}, azimuth_dot = {vz_splat(0), vz_splat(0)};
    VZ_UNROLL
    for (int m = 0; m <= VZ_MAX_DEGREE; m++) {
        if (m > degree)
            break;
        real q[VZ_MAX_DEGREE + 1], above[VZ_MAX_DEGREE + 1];
        vz_legendre_column(m, u[2], q);
        vz_legendre_column(m + 1, u[2], above);
        VZ_UNROLL
        for (int l = 1; l <= VZ_MAX_DEGREE; l++) {
            if (l < m || l > degree)
                continue;
            const int lm = vz_harmonic_index(l, m);
            const real q_dot = VZ_REAL(l - m) * above[l] * u_dot[2];
            harmonics[lm] = q[l] * azimuth.cosine;
            dots[lm] = q_dot * azimuth.cosine + q[l] * azimuth_dot.cosine;
            if (m > 0) {
                harmonics[lm + 1] = q[l] * azimuth.sine;
                dots[lm + 1] = q_dot * azimuth.sine + q[l] * azimuth_dot.sine;
            }
        }
        azimuth_dot = vz_azimuth_next(m, azimuth, u_dot);
        azimuth_dot.cosine *= VZ_REAL(m + 1);
        azimuth_dot.sine *= VZ_REAL(m + 1);
        azimuth = vz_azimuth_next(m, azimuth, u);
    }
}

VZ_INLINE void vz_invariants_push_forward(const vz_invariants *form, const real *a,
                                          const real *a_dot, const real *q, real *q_dot,
                                          int stride) {
    for (int l = 1; l <= form->degree; l++) {
        real sum = vz_splat(0);
        for (int lm = VZ_HARMONICS(l - 1); lm < VZ_HARMONICS(l); lm++)
            sum += form->norms[lm] * a[lm] * a_dot[lm];
        q_dot[(l - 1 + form->monopole) * stride] = 2 * sum;
    }
    if (form->monopole)
        q_dot[0] = 2 * a[VZ_HARMONICS(form->degree)] * a_dot[VZ_HARMONICS(form->degree)];
    for (int n = form->degree + form->monopole; n < form->count; n++)
        q_dot[n * stride] =
            n == form->five_body ? VZ_REAL(14.0 / 15) * q[0] * q_dot[0] : vz_splat(0);
    for (int t = 0; t < form->cubic_count; t++) {
        const int i = form->cubic[t].i, j = form->cubic[t].j, k = form->cubic[t].k;
        q_dot[form->cubic[t].invariant * stride] +=
            form->cubic_coefficients[t] *
            ((a_dot[i] * a[j] + a[i] * a_dot[j]) * a[k] + a[i] * a[j] * a_dot[k]);
    }
}

// The derivative of what vz_invariants_pull_back() gives, with `gradient` held fixed.
VZ_INLINE void vz_invariants_pull_back_dot(const vz_invariants *form, const real *a,
                                           const real *a_dot, const real *q, const real *q_dot,
                                           const real *gradient, int stride, real *adjoint_dot) {
    vz_invariants powers = *form;
    powers.cubic_count = 0;
    vz_invariants_pull_back(&powers, a_dot, q, gradient, stride, adjoint_dot);
    for (int lm = 0; form->five_body >= 0 && lm < VZ_HARMONICS(1); lm++)
        adjoint_dot[lm] += VZ_REAL(28.0 / 15) * q_dot[0] * gradient[form->five_body * stride] *
                           form->norms[lm] * a[lm];
    for (int t = 0; t < form->cubic_count; t++) {
        const int i = form->cubic[t].i, j = form->cubic[t].j, k = form->cubic[t].k;
        const real slope =
            form->cubic_coefficients[t] * gradient[form->cubic[t].invariant * stride];
        adjoint_dot[i] += slope * (a_dot[j] * a[k] + a[j] * a_dot[k]);
        adjoint_dot[j] += slope * (a_dot[i] * a[k] + a[i] * a_dot[k]);
        adjoint_dot[k] += slope * (a_dot[i] * a[j] + a[i] * a_dot[j]);
    }
}

// Four arrays over the network's units, as network.h lays them out. It has filled the first two.
typedef struct {
    const real *values, *slopes;
    real *dots;     // of the values; the caller sets the inputs'
    real *adjoints; // ∂Φ/∂input, then ∂Φ/∂sum of each neuron
} vz_network_state;

VZ_INLINE void vz_network_state_move(vz_network_state *state, int units) {
    state->values += units;
    state->slopes += units;
    state->dots += units;
    state->adjoints += units;
}

// Adds ∂Φ/∂w[neuron][input] and then ∂Φ/∂b, for the layer whose inputs `in` starts with.
VZ_INLINE void vz_layer_add_gradient(const vz_network_state *in, int inputs, int neurons,
                                     real *gradient) {
    const int padded = vz_round_up(inputs, VZ_TILE);
    for (int h = 0; h < neurons; h++) {
        const real adjoint = in->adjoints[padded + h], slope = in->slopes[padded + h];
        real *row = gradient + h * inputs;
#pragma GCC unroll 4
        for (int d = 0; d < inputs; d++)
            row[d] = row[d] + adjoint * in->values[d] + slope * in->dots[d];
        gradient[neurons * inputs + h] -= adjoint;
    }
}

// Differentiates Φ = weight · U + U̇ in the inputs, and adds its gradient in the parameters to
// `gradient`, in the order of io/model/model.h. With x = tanh z and ẋ = (1 − x²) ż,
//     ∂Φ/∂z = (1 − x²) ∂Φ/∂x − 2 x ż ∂U/∂z.
VZ_INLINE void vz_network_add_gradient(const vz_network_shape *shape, const scalar *weights,
                                       vz_network_state at, real weight, real *gradient,
                                       real *scratch) {
    const int *widths = shape->widths, last = shape->layers;
    for (int layer = 0; layer < last; layer++) {
        const int inputs = widths[layer], neurons = widths[layer + 1];
        const int padded = vz_round_up(inputs, VZ_TILE);
        for (int h = 0; h < neurons; h += VZ_TILE)
            vz_layer_sums(weights + vz_layer_size(inputs, h), inputs, at.dots,
                          at.dots + padded + h);
        vz_network_state_move(&at, padded);
        for (int h = 0; h < vz_round_up(neurons, VZ_TILE); h++) {
            at.adjoints[h] = -2 * at.values[h] * at.dots[h] * at.slopes[h];
            at.dots[h] *= 1 - at.values[h] * at.values[h];
        }
        weights += vz_layer_size(inputs, neurons);
        gradient += (inputs + 1) * neurons;
    }
    for (int h = 0; h < widths[last]; h++) {
        gradient[h] += weight * at.values[h] + at.dots[h];
        at.adjoints[h] += weight * at.slopes[h];
    }
    for (int layer = last - 1; layer >= 0; layer--) {
        const int inputs = widths[layer], neurons = widths[layer + 1];
        const real *of_neurons = at.adjoints;
        vz_network_state_move(&at, -vz_round_up(inputs, VZ_TILE));
        weights -= vz_layer_size(inputs, neurons);
        gradient -= (inputs + 1) * neurons;
        vz_layer_add_gradient(&at, inputs, neurons, gradient);
        vz_layer_pull_back(weights, inputs, neurons, of_neurons, layer ? scratch : at.adjoints);
        for (int h = 0; layer > 0 && h < inputs; h++)
            at.adjoints[h] += (1 - at.values[h] * at.values[h]) * scratch[h];
    }
}
