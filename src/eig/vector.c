#include "eig/vector.h"

#include "core/random.h"

#include <omp.h>
#include <string.h>

enum { THREAD_SPACING = 8 };

const double vz_turn_signs[4][4] = {{1, 1, 1, 1}, {-1, 1, -1, 1}, {-1, 1, 1, -1}, {-1, -1, 1, 1}};

double *vz_vector_new(const vz_operator *op) {
    return vz_long_array(vz_operator_stored_sites(op) * vz_operator_site_size(op), sizeof(double));
}

void vz_fill_random(const vz_operator *op, uint64_t seed, uint32_t stream, size_t count,
                    size_t width, double *values) {
    const vz_random random = {seed, VZ_RANDOM_START_VECTOR};
    const size_t rows = vz_operator_site_size(op);
#pragma omp parallel for
    for (size_t i = 0; i < op->sites; i++) {
        double drawn[4];
        for (size_t row = 0, n = 0; row < rows; row++)
            for (size_t column = 0; column < count; column++, n++) {
                if (n % 4 == 0)
                    vz_random_uniform(random, (uint64_t)stream << 32 | op->ids[i], n / 4, drawn);
                values[(i * rows + row) * width + column] = drawn[n % 4] - 0.5;
            }
    }
}

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
    for (size_t n = 0; n < count; n++)
        sum += a[n] * b[n];
    return sum;
}

double vz_vector_normalise(const vz_operator *op, double *x) {
    const size_t size = vz_vector_size(op);
    double square = dot(x, x, size);
    vz_comm_reduce_reals(op->comm, VZ_SUM, &square, 1);
    const double factor = square > 0 ? 1 / sqrt(square) : 0;
    for (size_t n = 0; n < size; n++)
        x[n] *= factor;
    return sqrt(square);
}

void vz_vector_turn(const vz_operator *op, int turn, double *x) {
    for (double *end = x + vz_vector_size(op); x < end; x += op->parts) {
        double parts[VZ_SPINOR_PARTS];
        memcpy(parts, x, (size_t)op->parts * sizeof *x);
        for (int p = 0; p < op->parts; p++)
            x[p] = vz_turn_signs[turn][p] * parts[p ^ turn];
    }
}

void vz_vector_deflate(const vz_operator *op, const double *along, double *x) {
    const size_t size = vz_vector_size(op), parts = (size_t)op->parts;
    double overlaps[VZ_SPINOR_PARTS] = {0};
    for (size_t u = 0; u < parts; u++)
        for (size_t n = 0; n < size; n++)
            overlaps[u] += vz_turn_signs[u][n & (parts - 1)] * along[n ^ u] * x[n];
    vz_comm_reduce_reals(op->comm, VZ_SUM, overlaps, parts);
    for (size_t u = 0; u < parts; u++)
        for (size_t n = 0; n < size; n++)
            x[n] -= overlaps[u] * vz_turn_signs[u][n & (parts - 1)] * along[n ^ u];
}

double vz_vector_average(const vz_operator *op, const double *x, const double *site_values) {
    const size_t rows = vz_operator_site_size(op);
    double sum = 0;
    for (size_t i = 0; i < op->sites; i++)
        sum += site_values[i] * dot(x + i * rows, x + i * rows, rows);
    vz_comm_reduce_reals(op->comm, VZ_SUM, &sum, 1);
    return sum;
}

// One of the two passes of a Lanczos step over the vectors `step.in` and `step.out`.
typedef struct {
    const vz_operator *op;
    vz_step step;
    double factor;
    double *sums; // per thread, or NULL
} pass;

// The product, and in·out.
static void multiply_chunk(void *context, size_t begin, size_t end) {
    const pass *p = context;
    const size_t rows = vz_operator_site_size(p->op);
    vz_step step = p->step;
    step.out = (double *)step.out + begin * rows;
    vz_operator_apply(p->op, step, begin, end);
    if (p->sums)
        p->sums[THREAD_SPACING * omp_get_thread_num()] +=
            dot((const double *)step.in + begin * rows, step.out, (end - begin) * rows);
}

// out −= factor·in, and out·out.
static void subtract_chunk(void *context, size_t begin, size_t end) {
    const pass *p = context;
    const size_t rows = vz_operator_site_size(p->op), count = (end - begin) * rows;
    const double *in = (const double *)p->step.in + begin * rows, factor = p->factor;
    double *out = (double *)p->step.out + begin * rows;
#pragma omp simd
    for (size_t n = 0; n < count; n++)
        out[n] -= factor * in[n];
    if (p->sums)
        p->sums[THREAD_SPACING * omp_get_thread_num()] += dot(out, out, count);
}

static double run_pass(vz_operator *op, pass p, vz_site_work *work, bool summed) {
    const int threads = omp_get_max_threads();
    VZ_AUTO_FREE double *sums = p.sums = summed ? VZ_NEW(double, threads *THREAD_SPACING) : NULL;
    vz_operator_sweep(op, work == multiply_chunk ? (void *)p.step.in : NULL,
                      vz_operator_site_size(op) * sizeof(double), work, &p);
    double sum = 0;
    for (int t = 0; t < threads && summed; t++)
        sum += sums[THREAD_SPACING * t];
    if (summed)
        vz_comm_reduce_reals(op->comm, VZ_SUM, &sum, 1);
    return sum;
}

void vz_recurrence_step(vz_operator *op, vz_recurrence *lanczos, bool replay, double *alpha,
                        double *beta) {
    const double length = lanczos->current_length;
    pass p = {op,
              {VZ_DOUBLE, 1, lanczos->current, lanczos->previous, .scale = 1 / length,
               .keep = -length / lanczos->previous_length}};
    const double overlap = run_pass(op, p, multiply_chunk, !replay);
    if (!replay)
        *alpha = overlap / length;
    p.factor = *alpha / length;
    const double square = run_pass(op, p, subtract_chunk, !replay);
    if (!replay)
        *beta = sqrt(square);
    *lanczos = (vz_recurrence){lanczos->previous, lanczos->current, *beta, length};
}

vz_pair vz_vector_measure(vz_operator *op, double *x) {
    VZ_AUTO_FREE double *product = vz_vector_new(op);
    vz_pair pair;
    vz_recurrence_step(op, &(vz_recurrence){x, product, 1, (double)INFINITY}, false, &pair.energy,
                       &pair.residual);
    return pair;
}

typedef struct {
    size_t rows;
    const vz_recurrence *lanczos;
    int count;
    const double *weights;
    double *const *sums;
} collection;

static void collect_chunk(void *context, size_t begin, size_t end) {
    const collection *c = context;
    const double *current = c->lanczos->current, *previous = c->lanczos->previous;
    for (int k = 0; k < c->count; k++) {
        const double a = c->weights[2 * k] / c->lanczos->current_length;
        const double b = c->weights[2 * k + 1] / c->lanczos->previous_length;
        double *sum = c->sums[k];
        if (a == 0 && b == 0)
            continue;
#pragma omp simd
        for (size_t n = begin * c->rows; n < end * c->rows; n++)
            sum[n] += a * current[n] + b * previous[n];
    }
}

void vz_recurrence_collect(vz_operator *op, const vz_recurrence *lanczos, int count,
                           const double *weights, double *const *sums) {
    collection c = {vz_operator_site_size(op), lanczos, count, weights, sums};
    vz_operator_sweep(op, NULL, c.rows * sizeof(double), collect_chunk, &c);
}

void vz_recurrence_free(vz_recurrence *lanczos) {
    free(lanczos->current);
    free(lanczos->previous);
    *lanczos = (vz_recurrence){0};
}
