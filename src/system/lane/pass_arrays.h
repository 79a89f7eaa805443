// The arrays that a term of several passes fills, and what it keeps from one pass to the next.
#pragma once

#include "potential/term.h"

// Zero-initialise to start, and free `storage`.
typedef struct {
    void *arrays[VZ_MOST_PASSES], *kept; // some of the arrays may be the same
    vz_buffer storage;
} vz_pass_arrays;

// Makes room for so many owned atoms and entries; see vz_entry_of(). The first `of_batches`
// bytes of what is kept are zeroed.
void vz_pass_arrays_place(const vz_evaluator *evaluator, size_t owned, size_t entries,
                          size_t of_batches, vz_pass_arrays *own);
