// Which atoms share a SIMD batch, and which thread computes it when.
#pragma once

#include "core/atoms.h"
#include "potential/term.h"
#include "system/neighbours/neighbours.h"

// Interior atoms need no other rank. Half of them are computed during the forward
// communication of positions, and half during the reverse communication of forces.
typedef enum { VZ_EARLY, VZ_BOUNDARY, VZ_LATE, VZ_STAGES } vz_stage;

// Threads work in pairs. The two start at opposite ends of a share and go on until they meet, which
// evens out what the cost estimate misses and keeps each near its own atoms.
typedef struct {
    size_t first, count;
} vz_share;

static inline int vz_pair_count(int threads) {
    return (threads + 1) / 2;
}

typedef struct {
    vz_batch *batches;
    vz_share *shares;  // of the batches: [stage][pair]
    bool has_interior; // else all work is in the boundary stage
    size_t count;      // of the batches
} vz_schedule;

typedef struct {
    const vz_evaluator *evaluator;
    const vz_types *types; // atoms of other elements are left out
    const vz_neighbour_lists *lists;
    vz_atom *atoms; // their costs are added to
    size_t count;
    size_t first_remote; // sites from here on are other ranks'
    bool has_remote;
    int threads;
} vz_schedule_input;

// Replaces what `schedule` held.
void vz_schedule_make(const vz_schedule_input *input, vz_schedule *schedule);
void vz_schedule_free(vz_schedule *schedule);
