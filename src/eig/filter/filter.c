// The default method: subspace iteration with a polynomial filter, X ← RayleighRitz(p(H) X). Each
// round is a Rayleigh-Ritz step in double precision, a choice of the next filter (plan.h), and up
// to thousands of products with H that need no reduction. The block holds more vectors than are
// wanted, so it finds degenerate eigenvalues with their full multiplicity.
#include "eig/filter/filter.h"

#include "eig/filter/deflation.h"
#include "eig/filter/ritz.h"

#include <omp.h>

enum { MOST_FRESH_STARTS = 3 };

#define SETTLING_GAIN 5.0 // after which new columns show what they hold

typedef vz_filter_solver solver;

static void free_solver(solver *s) {
    free(s->pairs);
    vz_preconditioner_free(&s->preconditioning.k);
    free(s->plan.columns);
    vz_polynomial_free(&s->polynomial);
}

static void randomise(solver *s, size_t first) {
    vz_block_randomise(s->block, first, s->block->count - first, s->search->job->seed,
                       s->search->streams++);
}

// The new columns are the unconverged pairs' residuals, which point towards the missing
// eigenvectors.
static vz_status grow(solver *s) {
    const size_t old_count = s->block->count;
    VZ_TRY(vz_filter_resize(s, vz_plan_grown_size(s->search, old_count)));
    randomise(s, old_count);
    s->gain_once_settled = s->history.total_gain + SETTLING_GAIN;
    VZ_AUTO(vz_vector_free) vz_vector x = vz_vector_new(s->block->space);
    VZ_AUTO(vz_vector_free) vz_vector residual = vz_vector_new(s->block->space);
    for (size_t n = 0; n < s->plan.open && old_count + n < s->block->count; n++) {
        vz_block_get(s->block, s->plan.columns[n], x);
        // A trace of the random column keeps parallel residuals independent.
        vz_block_get(s->block, old_count + n, residual);
        vz_vector_normalise(residual);
        const vz_eigenpair pair = s->pairs[s->plan.columns[n]];
        vz_recurrence_replay(&(vz_recurrence){x, residual, 1, 1e6 / pair.residual}, pair.energy,
                             pair.residual);
        vz_block_set(s->block, old_count + n, residual);
    }
    return VZ_OK;
}

static bool is_found(const solver *s, size_t column) {
    const vz_eigenpair pair = s->pairs[column];
    return pair.energy > s->search->edge && pair.residual <= vz_search_accepted(s->search) &&
           pair.energy <= s->history.reach + s->search->goal;
}

static void refresh_spares(solver *s) {
    for (size_t j = 0, kept = 0; j < s->block->count; j++)
        if (kept < s->search->wanted && is_found(s, j))
            kept++;
        else
            vz_block_randomise(s->block, j, 1, s->search->job->seed, s->search->streams++);
}

// Counts steps, reports progress, and polls for a stop by a non-blocking reduction that overlaps
// with the next steps. `gain` is roughly the logarithm of one step's amplification.
static void count_steps(solver *s, int steps, double gain) {
    vz_search *search = s->search;
    const vz_plan *plan = &s->plan;
    vz_throttle_step(&s->throttle, vz_clock());
    search->products += steps * s->filtering.strip.count;
    search->steps += steps;
    const double done =
        (double)s->filtered * s->polynomial.degree + s->filtering.strip.count * s->filtering.degree;
    vz_search_progress(search, plan->worst, gain * done / (double)plan->active, plan->converged);
    s->stopping = s->is_reducing && vz_flag_reduction_finish(search->op->comm, &s->stop_flags);
    s->is_reducing = !s->stopping;
    if (s->is_reducing)
        vz_flag_reduction_start(search->op->comm, &s->stop_flags,
                                search->job->monitor->should_stop());
}

// Applies the round's filter to all active columns. A stop may leave a strip unfinished.
static void go_on_filtering(solver *s) {
    vz_search *search = s->search;
    const vz_plan *plan = &s->plan;
    const double gain = vz_window_rate(s->polynomial.window, s->history.reach) / 2;
    const int degree = s->polynomial.degree;
    s->throttle = vz_throttle_start(search->op->comm.size == 1 && omp_get_max_threads() > 1);
    while (s->filtered < plan->active) {
        if (!s->filtering.block)
            vz_filter_start_strip(s, plan->active - s->filtered);
        while (s->filtering.degree < degree && !s->stopping) {
            const int steps = VZ_MIN(VZ_MOST_TILED_STEPS, degree - s->filtering.degree);
            vz_filter_steps(&s->filtering, steps);
            count_steps(s, steps, gain);
            if (s->preconditioned.degree > 0)
                vz_deflate_if_due(&s->filtering, s->pairs, steps);
        }
        if (s->stopping)
            break;
        vz_filter_end(&s->filtering);
        s->filtered += (size_t)s->filtering.strip.count;
        s->filtering = (vz_filtering){0};
    }
    vz_throttle_end(&s->throttle);
    if (s->is_reducing)
        s->stopping = vz_flag_reduction_finish(search->op->comm, &s->stop_flags);
    s->is_reducing = false;
    // A preconditioned window starts inside the gap, above the edge.
    const double lowest = s->preconditioned.degree > 0 ? s->history.reach : search->edge;
    if (!s->filtering.block)
        vz_plan_record(plan, &s->polynomial, lowest, &s->history);
    vz_timer_lap(search->job->timer, VZ_EIG_RECURRENCE);
}

static int falling(const void *a, const void *b) {
    const size_t *x = a, *y = b;
    return (*x < *y) - (*x > *y);
}

static void filter(solver *s) {
    s->preconditioned = vz_precondition_round(s->search, &s->plan, &s->history, s->pairs,
                                              s->block->count, &s->preconditioning);
    // Deflation needs the lower columns as they were, so the highest are filtered first.
    if (s->preconditioned.degree > 0)
        qsort(s->plan.columns, s->plan.active, sizeof *s->plan.columns, falling);
    vz_filter_make_polynomial(s);
    s->filtered = 0;
    go_on_filtering(s);
}

// The Rayleigh-Ritz step. An eigenvalue outside the estimated bounds of the spectrum is amplified
// most, and shows as a Ritz value out there or as an overflow. The bounds are then widened.
static vz_status project(solver *s) {
    vz_search *search = s->search;
    const double width = search->top - search->bottom;
    while (!vz_rayleigh_ritz(s->block, s->pairs)) {
        VZ_TRY(vz_space_status(s->block->space));
        if (++s->fresh_starts > MOST_FRESH_STARTS)
            return VZ_FAIL(VZ_FAILED,
                           "the filter broke down with all levels open; try method=lanczos");
        search->bottom -= width / 10;
        search->top += width / 10;
        s->history = (vz_plan_history){0};
        s->gain_once_settled = 0;
        s->preconditioning.is_unsafe = true;
        randomise(s, 0);
    }
    VZ_TRY(vz_space_status(s->block->space));
    const vz_eigenpair lowest = s->pairs[0], highest = s->pairs[s->block->count - 1];
    if (lowest.energy < search->bottom)
        search->bottom = lowest.energy - lowest.residual - width / 100;
    if (highest.energy > search->top)
        search->top = highest.energy + highest.residual + width / 100;
    search->products += 2 * (int64_t)s->block->count;
    vz_timer_lap(search->job->timer, VZ_EIG_PROJECTION);
    return VZ_OK;
}

// Whether the block has room for more than the last level's copies, which it then holds all of.
// That shows in a pair beyond them, unless the block has grown too lately for further copies to
// appear.
static bool holds_last_level(const solver *s) {
    if ((int64_t)s->block->count == vz_operator_dimension(s->search->op))
        return true;
    if (s->history.total_gain < s->gain_once_settled)
        return false;
    for (size_t j = 0; j < s->block->count; j++)
        if (s->pairs[j].energy - s->pairs[j].residual > s->history.reach + s->search->goal)
            return true;
    return false;
}

static void hand_over(const solver *s, vz_found *found) {
    vz_block_release_strips(s->block);
    found->vectors = VZ_NEW(vz_found_vector, s->block->count);
    for (size_t j = 0; j < s->block->count; j++)
        if (is_found(s, j))
            found->vectors[found->count++] = (vz_found_vector){s->pairs[j].energy, j};
    vz_found_sort(found);
    found->last_is_complete = holds_last_level(s);
    vz_filter_list_spares(s, found);
}

// Fills the block, and applies a first filter if there is a guess of where the eigenvalues are.
static vz_status open_solve(solver *s) {
    vz_search *search = s->search;
    const size_t count = vz_filter_first_size(search);
    VZ_TRY(vz_filter_resize(s, count));
    randomise(s, 0);
    if (search->job->start.count > 0 && (int64_t)count < vz_operator_dimension(search->op)) {
        vz_filter_take_start(s);
        VZ_TRY(project(s));
        if (vz_plan_warm_opening(search, s->pairs, count, &s->history, &s->plan)) {
            if (s->plan.active > 0)
                filter(s);
            return VZ_OK;
        }
        randomise(s, 0);
    }
    if (search->job->likely_range > 0 || search->spacing > 0) {
        s->plan = vz_plan_opening(search, count, &s->history);
        for (size_t j = 0; j < count; j++)
            s->pairs[j] = (vz_eigenpair){search->edge, s->plan.worst};
        filter(s);
    }
    return VZ_OK;
}

// Only the eigenvalues before the first unconverged one have a certain index.
static vz_status give_up(solver *s) {
    const vz_search *search = s->search;
    size_t settled = 0;
    for (size_t j = 0; j < s->block->count && settled + 1 < search->wanted; j++) {
        if (s->pairs[j].energy <= search->edge)
            continue;
        if (s->pairs[j].residual > search->goal)
            break;
        settled++;
    }
    if (search->steps >= search->job->max_steps)
        VZ_TRY(vz_filter_save(s));
    return vz_search_give_up(search, settled, s->plan.worst);
}

vz_status vz_solve_by_filter(vz_search *search, vz_eig_checkpoint *resumed, vz_found *found) {
    found->block.space = search->job->space;
    VZ_AUTO(free_solver) solver s = {search, &found->block};
    if (resumed) {
        VZ_TRY(vz_filter_restore(&s, resumed));
        if (s.filtering.block)
            go_on_filtering(&s);
    } else {
        VZ_TRY(open_solve(&s));
    }
    for (;;) {
        if (s.stopping || vz_eig_checkpoint_due(search))
            VZ_TRY(vz_filter_save(&s));
        if (s.stopping)
            return vz_eig_stopped(search);
        VZ_TRY(project(&s));
        free(s.plan.columns);
        s.plan = vz_plan_round(search, s.pairs, s.block->count, &s.history);
        vz_search_progress(search, s.plan.worst, 0, s.plan.converged);
        switch (s.plan.action) {
        case VZ_PLAN_DONE:
            hand_over(&s, found);
            return VZ_OK;
        case VZ_PLAN_TOO_FEW:
            return vz_search_too_few(search, s.plan.converged);
        case VZ_PLAN_STUCK:
            return give_up(&s);
        case VZ_PLAN_GROW:
            VZ_TRY(grow(&s));
            break;
        case VZ_PLAN_CHECK:
            refresh_spares(&s);
            break;
        case VZ_PLAN_FILTER:
            filter(&s);
        }
    }
}
