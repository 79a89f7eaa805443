#include "eig/space/strip_lanczos.h"

#include "core/machine.h"
#include "eig/space/backend.h"

#include <omp.h>

enum { THREAD_SPACING = 8 };

typedef struct {
    const vz_strip_lanczos *lanczos;
    float factor;
    double *sums; // per thread
} pass;

static size_t site_size(const vz_strip_lanczos *lanczos) {
    return vz_operator_site_size(lanczos->op) * lanczos->width;
}

// previous ← (H current)/length − β previous/its length, and its product with `current`.
static void multiply_chunk(void *context, size_t begin, size_t end) {
    const pass *p = context;
    const vz_strip_lanczos *l = p->lanczos;
    const float *x = l->current + begin * site_size(l);
    float *y = l->previous + begin * site_size(l), sum = 0;
    vz_operator_apply(l->op,
                      (vz_step){VZ_MIXED, l->width, l->current, y, .scale = 1 / l->current_length,
                                .keep = -l->current_length / l->previous_length},
                      begin, end);
    const size_t count = (end - begin) * site_size(l);
#pragma omp simd reduction(+ : sum) simdlen(16)
    for (size_t n = 0; n < count; n++)
        sum += x[n] * y[n];
    p->sums[THREAD_SPACING * omp_get_thread_num()] += (double)sum;
}

// previous −= factor·current, and its square.
static void subtract_chunk(void *context, size_t begin, size_t end) {
    const pass *p = context;
    const size_t size = site_size(p->lanczos), count = (end - begin) * size;
    const float *x = p->lanczos->current + begin * size, factor = p->factor;
    float *y = p->lanczos->previous + begin * size, sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(16)
    for (size_t n = 0; n < count; n++) {
        y[n] -= factor * x[n];
        sum += y[n] * y[n];
    }
    p->sums[THREAD_SPACING * omp_get_thread_num()] += (double)sum;
}

static double run_pass(const vz_strip_lanczos *l, vz_site_work *work, double factor) {
    const int threads = omp_get_max_threads();
    VZ_AUTO_FREE double *sums = VZ_NEW(double, threads *THREAD_SPACING);
    vz_operator_sweep(l->op, work == multiply_chunk ? l->current : NULL,
                      site_size(l) * sizeof(float), work, &(pass){l, (float)factor, sums});
    for (int t = 1; t < threads; t++)
        sums[0] += sums[THREAD_SPACING * t];
    vz_comm_reduce_reals(l->op->comm, VZ_SUM, sums, 1);
    return sums[0];
}

// Normalises nothing, but measures the newest vector and makes it the current one.
static double advance(vz_strip_lanczos *l, double factor) {
    const double length = sqrt(run_pass(l, subtract_chunk, factor));
    *l = (vz_strip_lanczos){l->op, l->width, l->previous, l->current, length, l->current_length};
    return length;
}

vz_strip_lanczos vz_strip_lanczos_start(vz_space *space, uint64_t seed, uint32_t stream) {
    vz_operator *op = space->op;
    vz_strip_lanczos l = {op, (size_t)space->lanes[VZ_MIXED], .current_length = (double)INFINITY};
    const size_t size = site_size(&l);
    l.current = vz_long_array(vz_operator_stored_sites(op) * size, sizeof(float));
    l.previous = vz_long_array(vz_operator_stored_sites(op) * size, sizeof(float));
    VZ_AUTO_FREE double *drawn = VZ_NEW(double, size);
    for (size_t i = 0; i < op->sites; i++) {
        vz_draw_site(op, op->ids[i], (vz_block_columns){drawn, l.width}, l.width, seed, stream);
        for (size_t n = 0; n < size; n++)
            l.previous[i * size + n] = (float)drawn[n];
    }
    advance(&l, 0);
    return l;
}

void vz_strip_lanczos_step(vz_strip_lanczos *lanczos, double *alpha, double *beta) {
    *alpha = run_pass(lanczos, multiply_chunk, 0) / lanczos->current_length;
    *beta = advance(lanczos, *alpha / lanczos->current_length);
}

void vz_strip_lanczos_free(vz_strip_lanczos *lanczos) {
    free(lanczos->current);
    free(lanczos->previous);
    *lanczos = (vz_strip_lanczos){0};
}
