// The Lanczos recurrence on a strip of random vectors, taken together as one long vector, in single
// precision on the host. A step costs no more than that of one vector in double precision. An
// eigenvector is very unlikely to be faint in all of them, so a gap shows after fewer steps.
#pragma once

#include "eig/space/space.h"

typedef struct {
    vz_operator *op;
    size_t width;              // vectors; 0 until it is started
    float *current, *previous; // not normalised
    double current_length, previous_length;
} vz_strip_lanczos;

vz_strip_lanczos vz_strip_lanczos_start(vz_space *space, uint64_t seed, uint32_t stream);
// Takes a step, and gives its α_j and β_{j+1}.
void vz_strip_lanczos_step(vz_strip_lanczos *lanczos, double *alpha, double *beta);
void vz_strip_lanczos_free(vz_strip_lanczos *lanczos);
