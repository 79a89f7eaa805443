// Single vectors of an operator, in double precision. With block.h this is all the work that the
// solvers do on long arrays. Whatever sums over the sites is collective.
#pragma once

#include "hamiltonian/operator.h"

// Real, complex and spinor vectors are all handled as real ones. The operator commutes with `parts`
// *turns*: the identity, the factor i, time reversal, and both. Part p of turn u of x is
// vz_turn_signs[u][p] times part p ^ u of x, and the turns of a vector are orthogonal.
extern const double vz_turn_signs[4][4];

enum { VZ_TIME_REVERSAL = 2 };

// The real numbers of a vector on this rank's own sites.
static inline size_t vz_vector_size(const vz_operator *op) {
    return op->sites * vz_operator_site_size(op);
}

// A zero vector with room for the ghosts. Release it with free().
double *vz_vector_new(const vz_operator *op);

// Fills `count` neighbouring columns of an array of this width. The numbers depend on the seed, the
// stream and the sites' ids, and not on the ranks.
void vz_fill_random(const vz_operator *op, uint64_t seed, uint32_t stream, size_t count,
                    size_t width, double *values);

// Scales x to unit length, unless it is zero, and returns its former length.
double vz_vector_normalise(const vz_operator *op, double *x);
void vz_vector_turn(const vz_operator *op, int turn, double *x);
// Removes from x what lies along the turns of the unit vector `along`.
void vz_vector_deflate(const vz_operator *op, const double *along, double *x);

// The expectation value of a number per site, for a unit vector.
double vz_vector_average(const vz_operator *op, const double *x, const double *site_values);

typedef struct {
    double energy, residual;
} vz_pair;

// The Rayleigh quotient E of a unit vector, and ‖Hx − Ex‖.
vz_pair vz_vector_measure(vz_operator *op, double *x);

// The Lanczos recurrence β_{j+1} v_{j+1} = (H − α_j) v_j − β_j v_{j−1}. Its two vectors are stored
// without being normalised, which saves a pass over them.
typedef struct {
    double *current, *previous;
    double current_length, previous_length; // the latter is ∞ before the first step
} vz_recurrence;

// Takes one step and stores α_j and β_{j+1}. With `replay` it reads them instead, and needs no sum.
void vz_recurrence_step(vz_operator *op, vz_recurrence *lanczos, bool replay, double *alpha,
                        double *beta);
// sums[k] += weights[k][0]·v_j + weights[k][1]·v_{j−1}
void vz_recurrence_collect(vz_operator *op, const vz_recurrence *lanczos, int count,
                           const double *weights, double *const *sums);
void vz_recurrence_free(vz_recurrence *lanczos);
