#include "eig/space/backend.h"

#include <math.h>

vz_status vz_block_resize(vz_block *block, size_t count) {
    return block->space->blocks->resize(block, count);
}

void vz_block_free(vz_block *block) {
    if (block->values)
        block->space->blocks->release(block);
    *block = (vz_block){.space = block->space};
}

void vz_block_release_strips(vz_block *block) {
    free(block->strips);
    vz_tiling_free(block->tiling);
    block->strips = NULL;
    block->tiling = NULL;
}

static vz_block_columns columns_from(const vz_block *block, size_t first) {
    return (vz_block_columns){block->values, block->width, first};
}

void vz_block_get(const vz_block *block, size_t column, vz_vector x) {
    x.space->vectors->copy(x.space, (vz_block_columns){x.values, 1}, columns_from(block, column),
                           1);
}

void vz_block_set(vz_block *block, size_t column, vz_vector x) {
    x.space->vectors->copy(x.space, columns_from(block, column), (vz_block_columns){x.values, 1},
                           1);
}

void vz_block_randomise(vz_block *block, size_t first, size_t count, uint64_t seed,
                        uint32_t stream) {
    block->space->vectors->draw(block->space, columns_from(block, first), count, seed, stream);
}

void vz_block_project(vz_block *block, double *matrices) {
    const size_t order = vz_block_order(block);
    block->space->blocks->project(block, matrices);
    vz_comm_reduce_reals(block->space->op->comm, VZ_SUM, matrices, 2 * order * order);
}

void vz_block_rotate(vz_block *block, const double *rotation) {
    block->space->blocks->rotate(block, rotation);
}

void vz_block_residuals(vz_block *block, vz_eigenpair *pairs) {
    VZ_AUTO_FREE double *energies = VZ_NEW(double, block->width);
    VZ_AUTO_FREE double *squares = VZ_NEW(double, block->width);
    for (size_t j = 0; j < block->count; j++)
        energies[j] = pairs[j].energy;
    block->space->blocks->square_residuals(block, energies, squares);
    vz_comm_reduce_reals(block->space->op->comm, VZ_SUM, squares, block->width);
    for (size_t j = 0; j < block->count; j++)
        pairs[j].residual = sqrt(squares[j]);
}

vz_filtering vz_filter_start(vz_block *block, const vz_polynomial *p, const vz_strip *strip) {
    vz_filtering f = {block, p, *strip};
    for (int l = 0; l < strip->count; l++) {
        f.now[l] = strip->lanes[l].through_residual;
        f.has_source |= strip->lanes[l].through_residual;
    }
    block->space->blocks->start_filter(&f);
    return f;
}

void vz_filter_skip(vz_filtering *f, int degree) {
    for (; f->degree < degree; f->degree++)
        for (int l = 0; l < f->strip.count; l++)
            vz_polynomial_advance(f->polynomial, f->degree, f->strip.lanes[l].pair.energy,
                                  &f->now[l], &f->before[l]);
}

// A residual enters in units of β_1, which keeps the arrays near 1 for a matrix of any scale.
void vz_filter_steps(vz_filtering *f, int count) {
    const vz_polynomial *p = f->polynomial;
    vz_step steps[VZ_MOST_TILED_STEPS];
    double feeds[VZ_MOST_TILED_STEPS][VZ_MAX_LANES] = {{0}}, centres[VZ_MAX_LANES];
    for (int l = 0; l < VZ_MAX_LANES; l++)
        centres[l] = f->strip.lanes[l < f->strip.count ? l : 0].pair.energy;
    for (int n = 0; n < count; n++) {
        const int k = f->degree;
        const double scale = 1 / p->beta[k + 1];
        for (int l = 0; l < f->strip.count; l++)
            feeds[n][l] = f->now[l] * p->beta[1] * scale;
        steps[n] = (vz_step){f->strip.precision,
                             f->width,
                             f->current,
                             f->previous,
                             f->source,
                             scale,
                             p->alpha[k],
                             -p->beta[k] * scale,
                             feeds[n],
                             .preconditioner = f->strip.preconditioner,
                             f->strip.preconditioner ? centres : NULL};
        void *newest = f->previous;
        f->previous = f->current;
        f->current = newest;
        vz_filter_skip(f, k + 1);
    }
    f->block->space->blocks->filter_steps(f, steps, count);
}

void vz_filter_end(const vz_filtering *f) {
    double last[2]; // p = last[0]·P_k + last[1]·P_{k−1}
    vz_polynomial_ending(f->polynomial, f->degree, last);
    vz_lane_ending endings[VZ_MAX_LANES];
    for (int l = 0; l < f->strip.count; l++) {
        const vz_strip_lane *lane = &f->strip.lanes[l];
        const double unit =
            lane->through_residual ? lane->pair.residual / f->polynomial->beta[1] : 1;
        endings[l] = (vz_lane_ending){last[0] * f->now[l] + last[1] * f->before[l], last[0] * unit,
                                      last[1] * unit};
    }
    f->block->space->blocks->end_filter(f, endings);
}

void vz_filter_store(const vz_filtering *f, int age) {
    vz_lane_ending endings[VZ_MAX_LANES];
    for (int l = 0; l < f->strip.count; l++)
        endings[l] = (vz_lane_ending){0, age == 0, age == 1};
    f->block->space->blocks->end_filter(f, endings);
}

void vz_filter_load(const vz_filtering *f, int age) {
    vz_filtering plain = *f;
    plain.has_source = false;
    for (int l = 0; l < f->strip.count; l++)
        plain.strip.lanes[l].through_residual = false;
    plain.current = age == 0 ? f->current : f->previous;
    f->block->space->blocks->load_filter(&plain);
}
