#include "eig/filter/filter.h"

// Below this fraction of ‖H‖, a residual is too near the noise of single precision.
#define SMALL_RESIDUAL 3e-5

vz_status vz_filter_resize(vz_filter_solver *s, size_t count) {
    const double order = (double)count * s->search->op->parts;
    VZ_TRY(vz_name_block(vz_check_memory(s->search->op->comm, 80 * order * order), count));
    VZ_TRY(vz_name_block(vz_block_resize(s->block, count), count));
    VZ_RESIZE(s->pairs, count);
    return VZ_OK;
}

void vz_filter_make_polynomial(vz_filter_solver *s) {
    const vz_preconditioned_round *round = &s->preconditioned;
    vz_polynomial_free(&s->polynomial);
    s->polynomial = round->degree > 0 ? vz_polynomial_make(round->window, (int)round->degree)
                                      : vz_polynomial_make(s->plan.window, s->plan.degree);
}

void vz_filter_start_strip(vz_filter_solver *s, size_t most) {
    const vz_plan *plan = &s->plan;
    const size_t lanes = (size_t)s->block->space->lanes[plan->precision];
    const double small =
        plan->precision == VZ_MIXED ? SMALL_RESIDUAL * vz_search_norm(s->search) : 0;
    vz_strip strip = {plan->precision, (int)VZ_MIN(lanes, most)};
    if (s->preconditioned.degree > 0)
        strip.preconditioner = vz_preconditioner_of(&s->preconditioning, s->search->op);
    for (int l = 0; l < strip.count; l++) {
        const size_t column = plan->columns[s->filtered + (size_t)l];
        vz_eigenpair pair = s->pairs[column];
        if (strip.preconditioner)
            pair.energy = vz_preconditioned_centre(&s->preconditioned, pair);
        const bool through_residual =
            pair.residual < small && pair.energy == s->pairs[column].energy;
        strip.lanes[l] = (vz_strip_lane){column, pair, through_residual};
    }
    s->filtering = vz_filter_start(s->block, &s->polynomial, &strip);
}
