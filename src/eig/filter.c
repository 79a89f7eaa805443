// The default method: subspace iteration with a polynomial filter. A round is a Rayleigh-Ritz step
// in double precision, a plan, and a filter of up to thousands of products without any reduction.
// The block holds more vectors than are wanted, so it finds every copy of a level.
#include "core/throttle.h"
#include "eig/checkpoint.h"
#include "eig/plan.h"
#include "eig/ritz.h"

#include <omp.h>
#include <string.h>

enum { STEPS_PER_VOTE = 16, MOST_FRESH_STARTS = 3 };
enum { HISTORY_NUMBERS = sizeof(vz_history) / sizeof(double) };

// Below this share of ‖H‖, a residual is too near the noise of single precision.
#define SMALL_RESIDUAL 3e-5

typedef struct {
    vz_search *search;
    vz_block *block;
    vz_pair *pairs;
    vz_history history;
    vz_plan plan;
    int fresh_starts;
    int64_t launch_steps, round_steps; // the search's steps when each began
    double gain_per_step;              // roughly, for progress
    vz_throttle throttle;
    vz_vote stop_vote;
    bool is_voting, stopping;
} solver;

static void free_solver(solver *s) {
    free(s->pairs);
    free(s->plan.columns);
}

static vz_status resize(solver *s, size_t count) {
    const double order = (double)count * s->search->op->parts;
    VZ_TRY(vz_name_block(vz_check_memory(s->search->op->comm, 80 * order * order), count));
    VZ_TRY(vz_name_block(vz_block_resize(s->block, count), count));
    VZ_RESIZE(s->pairs, count);
    return VZ_OK;
}

static void randomise(solver *s, size_t first) {
    vz_block_randomise(s->block, first, s->block->count - first, s->search->job->seed,
                       s->search->streams++);
}

// The new columns are the open pairs' residuals, which point at the levels that the block lacks.
static vz_status grow(solver *s) {
    const size_t old_count = s->block->count;
    VZ_TRY(resize(s, vz_plan_grown_size(s->search, old_count)));
    randomise(s, old_count);
    VZ_AUTO(vz_vector_free) vz_vector x = vz_vector_new(s->block->space);
    VZ_AUTO(vz_vector_free) vz_vector residual = vz_vector_new(s->block->space);
    for (size_t n = 0; n < s->plan.open && old_count + n < s->block->count; n++) {
        vz_block_get(s->block, s->plan.columns[n], x);
        // A trace of the random column keeps parallel residuals independent.
        vz_block_get(s->block, old_count + n, residual);
        vz_vector_normalise(residual);
        const vz_pair pair = s->pairs[s->plan.columns[n]];
        vz_recurrence_replay(&(vz_recurrence){x, residual, 1, 1e6 / pair.residual}, pair.energy,
                             pair.residual);
        vz_block_set(s->block, old_count + n, residual);
    }
    return VZ_OK;
}

static bool is_found(const solver *s, size_t column) {
    const vz_pair pair = s->pairs[column];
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

static bool after_step(void *context) {
    solver *s = context;
    vz_search *search = s->search;
    vz_throttle_step(&s->throttle, vz_clock());
    if (++search->steps % STEPS_PER_VOTE != 0)
        return true;
    vz_search_progress(search, s->plan.worst,
                       s->gain_per_step * (double)(search->steps - s->round_steps),
                       s->plan.converged);
    s->stopping = s->is_voting && vz_vote_finish(search->op->comm, &s->stop_vote);
    s->is_voting = !s->stopping;
    if (s->is_voting)
        vz_vote_start(search->op->comm, &s->stop_vote, search->job->monitor->should_stop());
    return !s->stopping;
}

static void filter(solver *s) {
    vz_search *search = s->search;
    const vz_plan *plan = &s->plan;
    const size_t lanes = (size_t)s->block->space->lanes[plan->precision];
    const double small = plan->precision == VZ_MIXED ? SMALL_RESIDUAL * vz_search_norm(search) : 0;
    VZ_AUTO(vz_polynomial_free) vz_polynomial p = vz_polynomial_make(plan->window, plan->degree);
    const double strips = ceil((double)plan->active / (double)lanes);
    s->round_steps = search->steps;
    s->gain_per_step = vz_window_rate(plan->window, s->history.reach) / strips / 2;
    s->throttle = vz_throttle_start(search->op->comm.size == 1 && omp_get_max_threads() > 1);
    for (size_t first = 0; first < plan->active && !s->stopping; first += lanes) {
        vz_strip strip = {plan->precision, (int)VZ_MIN(lanes, plan->active - first),
                          .after_step = after_step, .context = s};
        for (int l = 0; l < strip.count; l++) {
            const size_t column = plan->columns[first + (size_t)l];
            strip.lanes[l] =
                (vz_strip_lane){column, s->pairs[column], s->pairs[column].residual < small};
        }
        const int64_t before = search->steps;
        vz_block_filter(s->block, &p, &strip);
        search->products += (search->steps - before) * strip.count;
    }
    vz_throttle_end(&s->throttle);
    if (s->is_voting)
        s->stopping = vz_vote_finish(search->op->comm, &s->stop_vote);
    s->is_voting = false;
    if (!s->stopping) {
        vz_plan_record(search, &p, &s->history);
    } else { // the next launch may be as short, and must still get through whole rounds
        const double fitting = (double)(search->steps - s->launch_steps) / strips / 2;
        s->history.most_degree = fmin(s->history.most_degree, fmax(fitting, STEPS_PER_VOTE));
    }
    vz_timer_lap(search->job->timer, VZ_EIG_RECURRENCE);
}

// A level beyond the bounds grows faster than any other. It shows as a Ritz value out there, or as
// an overflow; either way the bounds are widened.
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
        s->history = (vz_history){0};
        randomise(s, 0);
    }
    VZ_TRY(vz_space_status(s->block->space));
    const vz_pair lowest = s->pairs[0], highest = s->pairs[s->block->count - 1];
    if (lowest.energy < search->bottom)
        search->bottom = lowest.energy - lowest.residual - width / 100;
    if (highest.energy > search->top)
        search->top = highest.energy + highest.residual + width / 100;
    search->products += 2 * (int64_t)s->block->count;
    vz_timer_lap(search->job->timer, VZ_EIG_PROJECTION);
    return VZ_OK;
}

static void release_strips(vz_block *block) {
    free(block->strips);
    block->strips = NULL;
}

static vz_status save(solver *s) {
    if (!s->search->job->checkpoint)
        return VZ_OK;
    release_strips(s->block);
    double numbers[HISTORY_NUMBERS];
    memcpy(numbers, &s->history, sizeof numbers);
    vz_eig_checkpoint checkpoint;
    VZ_TRY(vz_eig_checkpoint_create(s->search, numbers, HISTORY_NUMBERS, s->block->count,
                                    &checkpoint));
    VZ_AUTO(vz_vector_free) vz_vector vector = vz_vector_new(s->block->space);
    for (size_t j = 0; j < s->block->count; j++) {
        vz_block_get(s->block, j, vector);
        vz_checkpoint_vector(&checkpoint, j, vector);
    }
    return vz_eig_checkpoint_commit(&checkpoint, vz_space_status(s->block->space));
}

static vz_status restore(solver *s, vz_eig_checkpoint *checkpoint) {
    if (checkpoint->number_count != HISTORY_NUMBERS || checkpoint->vector_count < s->search->wanted)
        return vz_eig_checkpoint_verify(checkpoint, false);
    memcpy(&s->history, checkpoint->numbers, sizeof s->history);
    s->history.stalls = 0;
    VZ_TRY(resize(s, checkpoint->vector_count));
    VZ_AUTO(vz_vector_free) vz_vector vector = vz_vector_new(s->block->space);
    for (size_t j = 0; j < s->block->count; j++) {
        vz_recall_vector(checkpoint, j, vector);
        vz_block_set(s->block, j, vector);
    }
    return vz_eig_checkpoint_verify(checkpoint, true);
}

static void hand_over(const solver *s, vz_found *found) {
    release_strips(s->block);
    found->vectors = VZ_NEW(vz_found_vector, s->block->count);
    for (size_t j = 0; j < s->block->count; j++)
        if (is_found(s, j))
            found->vectors[found->count++] = (vz_found_vector){s->pairs[j].energy, j};
    vz_found_sort(found);
    found->last_is_complete =
        s->plan.reaches_past || (int64_t)s->block->count == vz_operator_rank(s->search->op);
}

// Only the levels before the first open one have a certain number.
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
        VZ_TRY(save(s));
    return vz_search_give_up(search, settled, s->plan.worst);
}

vz_status vz_solve_by_filter(vz_search *search, vz_eig_checkpoint *resumed, vz_found *found) {
    found->block.space = search->job->space;
    VZ_AUTO(free_solver) solver s = {search, &found->block, .launch_steps = search->steps};
    if (resumed) {
        VZ_TRY(restore(&s, resumed));
    } else {
        VZ_TRY(resize(&s, vz_plan_first_size(search)));
        randomise(&s, 0);
    }
    if (!resumed && (search->job->likely_range > 0 || search->spacing > 0)) {
        s.plan = vz_plan_opening(search, s.block->count, &s.history);
        for (size_t j = 0; j < s.block->count; j++)
            s.pairs[j] = (vz_pair){search->edge, s.plan.worst};
        filter(&s);
    }
    for (;;) {
        if (s.stopping || vz_eig_checkpoint_due(search))
            VZ_TRY(save(&s));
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
