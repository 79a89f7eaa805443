#include "eig/filter/deflation.h"

#include "linalg/lapack.h"
#include "physics/tight_binding/sp3d5s.h"

#include <omp.h>
#include <string.h>

#define MOST_GAIN 4.0 // the logarithm by which a lower level may grow between two deflations
// A vector is projected out only if its residual is below this share of its depth in the window.
#define ROUGHEST 0.03

// The strip's two arrays side by side are a matrix Z with `order` columns. A pass adds up XᵀZ in
// each thread's `sums`, or subtracts X·weights from Z.
typedef struct {
    const vz_filtering *filter;
    size_t row, order; // numbers of an orbital in one array, and in both
    size_t chunk_size, sum_count;
    double *room, *weights;
} pass;

static double *room_of_thread(const pass *p, int thread) {
    return p->room + (size_t)thread * (p->chunk_size + p->sum_count);
}

static const double *block_rows(const pass *p, size_t first) {
    return p->filter->block->values + first * vz_block_order(p->filter->block);
}

static void overlap_chunk(void *context, size_t begin, size_t end) {
    const pass *p = context;
    const size_t first = begin * VZ_ORBITALS, rows = (end - begin) * VZ_ORBITALS;
    const float *arrays[] = {p->filter->current, p->filter->previous};
    double *z = room_of_thread(p, omp_get_thread_num());
    for (size_t r = 0; r < 2 * rows; r++)
#pragma omp simd
        for (size_t n = 0; n < p->row; n++)
            z[r * p->row + n] = (double)arrays[r % 2][(first + r / 2) * p->row + n];
    vz_matrix_product("TN", (int)vz_block_order(p->filter->block), (int)p->order, (int)rows, 1,
                      block_rows(p, first), z, 1, z + p->chunk_size);
}

static void subtract_chunk(void *context, size_t begin, size_t end) {
    const pass *p = context;
    const size_t first = begin * VZ_ORBITALS, rows = (end - begin) * VZ_ORBITALS;
    float *arrays[] = {p->filter->current, p->filter->previous};
    double *z = room_of_thread(p, omp_get_thread_num());
    vz_matrix_product("NN", (int)rows, (int)p->order, (int)vz_block_order(p->filter->block), 1,
                      block_rows(p, first), p->weights, 0, z);
    for (size_t r = 0; r < 2 * rows; r++)
#pragma omp simd
        for (size_t n = 0; n < p->row; n++)
            arrays[r % 2][(first + r / 2) * p->row + n] -= (float)z[r * p->row + n];
}

// Whether a column is projected out of a lane. The lane's centre may lie above its own Ritz value,
// and must not decide: a column that is projected out of itself loses its level.
static bool is_removed(const vz_filtering *f, const vz_eigenpair *pairs, size_t column, int lane) {
    const vz_window window = f->polynomial->window;
    const vz_eigenpair pair = pairs[column];
    return pair.energy > window.low && pair.energy < pairs[f->strip.lanes[lane].column].energy &&
           pair.residual < ROUGHEST * (window.high - pair.energy);
}

// The weights that take a column, and its images under the symmetries, out of one array's lane.
static void weigh(const pass *p, const double *overlaps, size_t column, size_t place) {
    const size_t parts = (size_t)p->filter->block->space->op->parts;
    const size_t width = p->filter->block->width, lanes = p->filter->width;
    for (size_t u = 0; u < parts; u++) {
        size_t entries[VZ_SPINOR_PARTS];
        double overlap = 0;
        for (size_t part = 0; part < parts; part++) {
            entries[part] = ((part ^ u) * width + column) * p->order + part * lanes + place;
            overlap += vz_symmetry_signs[u][part] * overlaps[entries[part]];
        }
        for (size_t part = 0; part < parts; part++)
            p->weights[entries[part]] = vz_symmetry_signs[u][part] * overlap;
    }
}

static void deflate(const vz_filtering *f, const vz_eigenpair *pairs) {
    vz_operator *op = f->block->space->op;
    const size_t row = (size_t)op->parts * f->width, threads = (size_t)omp_get_max_threads();
    const size_t site_size = VZ_ORBITALS * 2 * row, site_bytes = site_size * sizeof(double);
    pass p = {f, row, 2 * row, vz_operator_chunk(op, site_bytes) * site_size,
              vz_block_order(f->block) * 2 * row};
    VZ_AUTO_FREE double *room = p.room = VZ_NEW(double, threads *(p.chunk_size + p.sum_count));
    VZ_AUTO_FREE double *weights = p.weights = VZ_NEW(double, p.sum_count);
    vz_operator_sweep(op, NULL, site_bytes, overlap_chunk, &p);
    double *overlaps = room + p.chunk_size;
    for (size_t t = 1; t < threads; t++)
        for (size_t n = 0; n < p.sum_count; n++)
            overlaps[n] += room_of_thread(&p, (int)t)[p.chunk_size + n];
    vz_comm_reduce_reals(op->comm, VZ_SUM, overlaps, p.sum_count);
    for (size_t j = 0; j < f->block->count; j++)
        for (int l = 0; l < f->strip.count; l++)
            for (size_t age = 0; age < 2 && is_removed(f, pairs, j, l); age++)
                weigh(&p, overlaps, j, age * row + (size_t)l);
    vz_operator_sweep(op, NULL, site_bytes, subtract_chunk, &p);
}

// The highest gain of one step, among the levels that are projected out.
static double fastest_rate(const vz_filtering *f, const vz_eigenpair *pairs) {
    const vz_window window = f->polynomial->window;
    double rate = 0;
    for (size_t j = 0; j < f->block->count; j++)
        for (int l = 0; l < f->strip.count; l++)
            if (is_removed(f, pairs, j, l))
                rate = fmax(rate, vz_window_rate(window, pairs[j].energy));
    return rate;
}

void vz_deflate_if_due(const vz_filtering *f, const vz_eigenpair *pairs, int steps) {
    const int degree = f->polynomial->degree;
    const int spans = (int)ceil(degree * fastest_rate(f, pairs) / MOST_GAIN);
    if (f->degree < degree && f->degree * spans / degree > (f->degree - steps) * spans / degree)
        deflate(f, pairs);
}
