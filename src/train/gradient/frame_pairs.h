// One frame's share of an output that the kernel hands over pair by pair; see vz_fit_pair.
#pragma once

#include "train/data/frame.h"

typedef struct {
    const vz_frame *frame;
    vz_fit_pair *pairs; // [atom][stride]; a partner is an atom of the frame
    const int32_t *counts;
    size_t stride;
    const double *outputs; // [atom]
    double *weights;       // [atom]; ∂loss/∂output, to be set for the gradient
} vz_frame_pairs;

#define VZ_FOR_PAIRS(pair, of, atom)                                                               \
    for (vz_fit_pair * (pair) = (of)->pairs + (atom) * (of)->stride,                               \
                       *end_of_pairs = (pair) + (of)->counts[atom];                                \
         (pair) < end_of_pairs; (pair)++)
