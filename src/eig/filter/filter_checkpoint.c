// The filter method's checkpoints. Between rounds they hold the planner's history and the block. A
// stop inside a round adds the plan and the two arrays of the strip's recurrence, so that the
// polynomial continues from the same degree, however short the launches are.
#include "eig/filter/filter.h"

#include <string.h>

// All are doubles, since a checkpoint stores them as an array. The block's Ritz pairs and the
// plan's active columns follow, and then a preconditioned round's own numbers.
typedef struct {
    vz_window window;
    double degree, precision, active, worst, converged; // of the plan
    double filtered, strip_count, strip_degree;
} round_numbers;

static void list_round(const vz_filter_solver *s, vz_buffer *numbers) {
    const vz_plan *plan = &s->plan;
    const round_numbers round = {plan->window,        plan->degree,
                                 plan->precision,     (double)plan->active,
                                 plan->worst,         (double)plan->converged,
                                 (double)s->filtered, s->filtering.strip.count,
                                 s->filtering.degree};
    vz_buffer_append(numbers, &round, sizeof round);
    vz_buffer_append(numbers, s->pairs, s->block->count * sizeof *s->pairs);
    for (size_t n = 0; n < plan->active; n++)
        vz_buffer_append(numbers, &(double){(double)plan->columns[n]}, sizeof(double));
    if (s->preconditioned.degree > 0)
        vz_buffer_append(numbers, &s->preconditioned, sizeof s->preconditioned);
}

vz_status vz_filter_save(vz_filter_solver *s) {
    if (!s->search->job->checkpoint)
        return VZ_OK;
    const vz_strip *strip = &s->filtering.strip;
    VZ_AUTO(vz_buffer_free) vz_buffer numbers = {0};
    vz_buffer_append(&numbers, &s->history, sizeof s->history);
    if (strip->count > 0)
        list_round(s, &numbers);
    else
        vz_block_release_strips(s->block);
    vz_eig_checkpoint checkpoint;
    VZ_TRY(vz_eig_checkpoint_create(s->search, (const double *)numbers.data,
                                    numbers.size / sizeof(double),
                                    s->block->count + 2 * (size_t)strip->count, &checkpoint));
    VZ_AUTO(vz_vector_free) vz_vector vector = vz_vector_new(s->block->space);
    size_t index = 0;
    for (; index < s->block->count; index++) {
        vz_block_get(s->block, index, vector);
        vz_eig_checkpoint_put_vector(&checkpoint, index, vector);
    }
    for (int age = 0; age < 2 && strip->count > 0; age++) {
        vz_filter_store(&s->filtering, age);
        for (int l = 0; l < strip->count; l++) {
            vz_block_get(s->block, strip->lanes[l].column, vector);
            vz_eig_checkpoint_put_vector(&checkpoint, index++, vector);
        }
    }
    return vz_eig_checkpoint_commit(&checkpoint, vz_space_status(s->block->space));
}

static void recall_column(vz_filter_solver *s, vz_eig_checkpoint *checkpoint, size_t index,
                          size_t column) {
    VZ_AUTO(vz_vector_free) vz_vector vector = vz_vector_new(s->block->space);
    vz_eig_checkpoint_get_vector(checkpoint, index, vector);
    vz_block_set(s->block, column, vector);
}

static void restore_plan(vz_filter_solver *s, const round_numbers *round, const double *rest) {
    s->plan = (vz_plan){VZ_PLAN_FILTER,
                        round->worst,
                        (size_t)round->converged,
                        .columns = VZ_NEW(size_t, round->active),
                        .active = (size_t)round->active,
                        .window = round->window,
                        .degree = (int)round->degree,
                        .precision = (vz_precision)round->precision};
    memcpy(s->pairs, rest, s->block->count * sizeof *s->pairs);
    for (size_t n = 0; n < s->plan.active; n++)
        s->plan.columns[n] = (size_t)rest[2 * s->block->count + n];
    vz_filter_make_polynomial(s);
    s->filtered = (size_t)round->filtered;
}

// On a processor with narrower strips, the columns that do not fit start their filter again. So do
// all, without preconditioning, if a preconditioned round resumes on a device.
static void restore_strip(vz_filter_solver *s, vz_eig_checkpoint *checkpoint,
                          const round_numbers *round, bool starts_again) {
    const size_t count = (size_t)round->strip_count, *columns = s->plan.columns + s->filtered;
    VZ_AUTO_FREE vz_eigenpair *unused = VZ_NEW(vz_eigenpair, s->block->count);
    vz_block_residuals(s->block, unused); // a device's filter reads the product that this leaves
    vz_filter_start_strip(s, count);
    vz_filter_skip(&s->filtering, starts_again ? 0 : (int)round->strip_degree);
    for (int age = 0; age < 2; age++) {
        for (size_t l = 0; l < count; l++)
            recall_column(s, checkpoint, s->block->count + (size_t)age * count + l, columns[l]);
        if (!starts_again)
            vz_filter_load(&s->filtering, age);
    }
    const uint64_t hash = checkpoint->hash; // in which each vector counts once
    for (size_t l = 0; l < count; l++)
        recall_column(s, checkpoint, columns[l], columns[l]);
    checkpoint->hash = hash;
}

vz_status vz_filter_restore(vz_filter_solver *s, vz_eig_checkpoint *checkpoint) {
    enum {
        HISTORY = sizeof(vz_plan_history) / sizeof(double),
        ROUND = sizeof(round_numbers) / sizeof(double),
        PRECONDITIONED = sizeof(vz_preconditioned_round) / sizeof(double)
    };
    round_numbers round = {0};
    const bool has_round = checkpoint->number_count >= HISTORY + ROUND;
    if (has_round)
        memcpy(&round, checkpoint->numbers + HISTORY, sizeof round);
    const double columns = (double)checkpoint->vector_count - 2 * round.strip_count;
    const double numbers = HISTORY + (has_round ? ROUND + 2 * columns + round.active : 0);
    const double extra = (double)checkpoint->number_count - numbers;
    const bool is_preconditioned = has_round && extra == PRECONDITIONED;
    if ((extra != 0 && !is_preconditioned) || columns < (double)s->search->wanted)
        return vz_eig_checkpoint_verify(checkpoint, false);
    memcpy(&s->history, checkpoint->numbers, sizeof s->history);
    VZ_TRY(vz_filter_resize(s, (size_t)columns));
    for (size_t j = 0; j < s->block->count; j++)
        recall_column(s, checkpoint, j, j);
    const bool starts_again = is_preconditioned && !vz_space_is_host(s->block->space);
    if (is_preconditioned && !starts_again)
        memcpy(&s->preconditioned, checkpoint->numbers + (size_t)numbers, sizeof s->preconditioned);
    if (has_round) {
        restore_plan(s, &round, checkpoint->numbers + HISTORY + ROUND);
        restore_strip(s, checkpoint, &round, starts_again);
    }
    return vz_eig_checkpoint_verify(checkpoint, true);
}
