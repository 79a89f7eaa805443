// The state of polynomial-filtered subspace iteration, which filter.c advances and
// filter_checkpoint.c saves and restores.
#pragma once

#include "core/throttle.h"
#include "eig/checkpoint.h"
#include "eig/filter/plan.h"
#include "eig/filter/preconditioned.h"

typedef struct {
    vz_search *search;
    vz_block *block;
    vz_eigenpair *pairs;
    vz_plan_history history;
    vz_plan plan;
    vz_preconditioning preconditioning;
    vz_preconditioned_round preconditioned; // in the plan's place, unless its degree is 0
    vz_polynomial polynomial;               // of either
    size_t filtered;                        // how many of the plan's columns have been through it
    vz_filtering filtering; // of the strip that follows those, while it is under way; else zeros
    int fresh_starts;
    double gain_once_settled; // the history's total, by when the newest columns have settled
    vz_throttle throttle;
    vz_flag_reduction stop_flags;
    bool is_reducing, stopping;
} vz_filter_solver;

// Grows the block and its pairs.
vz_status vz_filter_resize(vz_filter_solver *s, size_t count);
// Makes the polynomial of the plan, or of its preconditioned round.
void vz_filter_make_polynomial(vz_filter_solver *s);
// Starts on the plan's next columns: as many as a strip holds, but not more than `most`.
void vz_filter_start_strip(vz_filter_solver *s, size_t most);

// start.c: a solve's vectors as the start of a similar one.
// The block's size, with room for the job's start and some random columns.
size_t vz_filter_first_size(const vz_search *search);
// Copies the job's start to the first columns.
void vz_filter_take_start(vz_filter_solver *s);
// Adds the spare columns that suit a start to the found vectors.
void vz_filter_list_spares(const vz_filter_solver *s, vz_found *found);

// Saving an unfinished strip overwrites columns of the block, so the solve must then stop.
vz_status vz_filter_save(vz_filter_solver *s);
vz_status vz_filter_restore(vz_filter_solver *s, vz_eig_checkpoint *checkpoint);
