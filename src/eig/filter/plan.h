// The adaptive strategy of the filter method. From a block's Ritz pairs it decides whether the
// solve has converged, which columns to lock, and the next filter's window, degree and precision.
#pragma once

#include "eig/search.h"

// What the planner remembers from round to round. Zero-initialise to start. All are doubles, since
// a checkpoint stores them as an array.
typedef struct {
    double reach;         // the estimate of the last wanted eigenvalue
    double margin, floor; // from the wanted range to the window's ends; the least that it may be
    double gain;          // the logarithm of the last filter at the wanted range's ends, or 0
    double total_gain;    // summed over the rounds
    double barren_gain;   // summed since enough Ritz values were last seen on the wanted side
    double worst, best; // the largest unconverged residual of the last round, and the lowest so far
    double stalls;      // rounds since the best was halved
    double spread;      // from the wanted range to the block's last pair
    double ceiling;     // of the margin, once a wide one has stalled; else 0
    // Whether the spare columns are fresh, and since which reach. That is ∞ after a warm opening.
    double is_checking, checked_reach;
    double check_gain;  // of the range over the best spare pair, since then
    double shuns_gap;   // whether the window must not reach across the gap below the edge
    double most_degree; // of the next filter
} vz_plan_history;

typedef enum {
    VZ_PLAN_FILTER,
    VZ_PLAN_GROW,
    VZ_PLAN_CHECK, // replace all but the wanted columns by random ones
    VZ_PLAN_DONE,
    VZ_PLAN_TOO_FEW,
    VZ_PLAN_STUCK
} vz_action;

typedef struct {
    vz_action action;
    double worst;      // residual among the pairs that must converge
    size_t converged;  // wanted pairs
    bool reaches_past; // the block holds an eigenvalue beyond the last wanted one
    size_t *columns;   // those that have not converged, most wanted first; the caller frees them
    size_t open;       // their number
    size_t active;     // how many of them to filter
    vz_window window;
    int degree;
    vz_precision precision;
} vz_plan;

// The number of columns with which a search starts, and that to which a block of `count` grows.
size_t vz_plan_first_size(const vz_search *search);
size_t vz_plan_grown_size(const vz_search *search, size_t count);
// The first size, or as many more columns as `least` needs.
size_t vz_plan_size_for(const vz_search *search, size_t least);

// A first filter for the random block, from the job's guess of where the eigenvalues are, or else
// from their spacing.
vz_plan vz_plan_opening(const vz_search *search, size_t count, vz_plan_history *history);

// Prepares the history for a block that holds the job's start and some random columns, and plans a
// first filter if one is needed. Returns false if the start is of no use.
bool vz_plan_warm_opening(vz_search *search, const vz_eigenpair *pairs, size_t count,
                          vz_plan_history *history, vz_plan *plan);

vz_plan vz_plan_round(const vz_search *search, const vz_eigenpair *pairs, size_t count,
                      vz_plan_history *history);

// Records the gain of the filter that was applied, between `lowest` and the reach.
void vz_plan_record(const vz_plan *plan, const vz_polynomial *p, double lowest,
                    vz_plan_history *history);
