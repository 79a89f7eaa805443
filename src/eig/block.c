#include "eig/block.h"

#include "eig/lapack.h"

#include <omp.h>
#include <string.h>

static size_t site_bytes(const vz_block *block) {
    return vz_operator_site_size(block->op) * block->width * sizeof(double);
}

static size_t strip_site_bytes(const vz_operator *op) {
    return vz_operator_site_size(op) * (size_t)op->kernels[VZ_DOUBLE]->lanes * sizeof(double);
}

static size_t strip_bytes(const vz_operator *op) {
    return vz_operator_stored_sites(op) * strip_site_bytes(op);
}

double vz_block_bytes(const vz_operator *op, size_t count) {
    return (double)strip_bytes(op) * (3 + (double)count / op->kernels[VZ_DOUBLE]->lanes);
}

void vz_block_resize(vz_block *block, size_t count) {
    const vz_operator *op = block->op;
    const size_t lanes = (size_t)op->kernels[VZ_DOUBLE]->lanes;
    const size_t width = (count + lanes - 1) / lanes * lanes;
    free(block->strips);
    double *values = vz_long_array(vz_operator_stored_sites(op) * vz_operator_site_size(op),
                                   width * sizeof *values);
    for (size_t row = 0; row < vz_vector_size(op) && block->values; row++)
        memcpy(values + row * width, block->values + row * block->width,
               VZ_MIN(count, block->count) * sizeof *values);
    free(block->values);
    *block = (vz_block){block->op, count, width, values};
}

void vz_block_free(vz_block *block) {
    free(block->values);
    free(block->strips);
    *block = (vz_block){.op = block->op};
}

void vz_block_get(const vz_block *block, size_t column, double *vector) {
    const size_t rows = vz_vector_size(block->op);
#pragma omp parallel for
    for (size_t row = 0; row < rows; row++)
        vector[row] = block->values[row * block->width + column];
}

void vz_block_set(vz_block *block, size_t column, const double *vector) {
    const size_t rows = vz_vector_size(block->op);
#pragma omp parallel for
    for (size_t row = 0; row < rows; row++)
        block->values[row * block->width + column] = vector[row];
}

// A pass in which each thread has room for a chunk of the block, followed by `sum_count` sums.
typedef struct {
    const vz_block *block;
    const void *argument;
    size_t chunk_size, sum_count;
    double *room;
} pass;

// A thread's view of its chunk.
typedef struct {
    double *x, *y, *sums;
    size_t rows; // of the block as a matrix with vz_block_order() columns
} chunk;

static chunk chunk_of(const pass *p, size_t begin, size_t end) {
    const size_t orbitals = (size_t)p->block->op->orbitals;
    double *room = p->room + (size_t)omp_get_thread_num() * (p->chunk_size + p->sum_count);
    return (chunk){p->block->values + begin * orbitals * vz_block_order(p->block), room,
                   room + p->chunk_size, (end - begin) * orbitals};
}

// With y = Hx.
static chunk multiplied_chunk(const pass *p, size_t begin, size_t end) {
    const chunk c = chunk_of(p, begin, end);
    const vz_step step = {VZ_DOUBLE, p->block->width, p->block->values, c.y, .scale = 1};
    vz_operator_apply(p->block->op, step, begin, end);
    return c;
}

// A pass with sums multiplies by H, and needs the ghosts.
static void run_pass(vz_block *block, vz_site_work *work, const void *argument, double *sums,
                     size_t sum_count) {
    const size_t bytes = site_bytes(block), threads = (size_t)omp_get_max_threads();
    pass p = {block, argument, vz_operator_chunk(block->op, bytes) * bytes / sizeof(double),
              sum_count};
    VZ_AUTO_FREE double *room = p.room =
        vz_long_array(threads * (p.chunk_size + sum_count), sizeof *room);
    vz_operator_sweep(block->op, sums ? block->values : NULL, bytes, work, &p);
    if (!sums)
        return;
    memset(sums, 0, sum_count * sizeof *sums);
    for (size_t t = 0; t < threads; t++)
        for (size_t s = 0; s < sum_count; s++)
            sums[s] += room[t * (p.chunk_size + sum_count) + p.chunk_size + s];
    vz_comm_reduce_reals(block->op->comm, VZ_SUM, sums, sum_count);
}

static void project_chunk(void *context, size_t begin, size_t end) {
    const size_t order = vz_block_order(((const pass *)context)->block);
    const chunk c = multiplied_chunk(context, begin, end);
    vz_multiply(true, order, order, c.rows, c.x, c.x, 1, c.sums);
    vz_multiply(true, order, order, c.rows, c.x, c.y, 1, c.sums + order * order);
}

void vz_block_project(vz_block *block, double *matrices) {
    const size_t order = vz_block_order(block);
    run_pass(block, project_chunk, NULL, matrices, 2 * order * order);
}

static void rotate_chunk(void *context, size_t begin, size_t end) {
    const pass *p = context;
    const size_t order = vz_block_order(p->block);
    const chunk c = chunk_of(p, begin, end);
    vz_multiply(false, c.rows, order, order, c.x, p->argument, 0, c.y);
    memcpy(c.x, c.y, c.rows * order * sizeof *c.x);
}

void vz_block_rotate(vz_block *block, const double *rotation) {
    run_pass(block, rotate_chunk, rotation, NULL, 0);
}

static void residual_chunk(void *context, size_t begin, size_t end) {
    const pass *p = context;
    const double *energies = p->argument;
    const size_t width = p->block->width;
    const chunk c = multiplied_chunk(p, begin, end);
    for (size_t row = 0; row < c.rows * (size_t)p->block->op->parts; row++)
#pragma omp simd
        for (size_t j = 0; j < width; j++) {
            const double residual = c.y[row * width + j] - energies[j] * c.x[row * width + j];
            c.sums[j] += residual * residual;
        }
}

void vz_block_residuals(vz_block *block, vz_pair *pairs) {
    VZ_AUTO_FREE double *energies = VZ_NEW(double, block->width);
    VZ_AUTO_FREE double *squares = VZ_NEW(double, block->width);
    for (size_t j = 0; j < block->count; j++)
        energies[j] = pairs[j].energy;
    run_pass(block, residual_chunk, energies, squares, block->width);
    for (size_t j = 0; j < block->count; j++)
        pairs[j].residual = sqrt(squares[j]);
}

// The filter of one strip. Lane l holds z_k with P_k(H)x = now[l]·x + unit[l]·z_k.
typedef struct {
    vz_block *block;
    const vz_strip *strip;
    size_t lanes;
    char *current, *previous, *source;
    double now[VZ_MAX_LANES], before[VZ_MAX_LANES], unit[VZ_MAX_LANES];
    vz_step step;
    double ending[2]; // p = ending[0]·P_k + ending[1]·P_{k−1}
} filtering;

// Copies the strip's columns to `current` and `previous`, taken as one array of doubles.
static void widen_chunk(void *context, size_t begin, size_t end) {
    const filtering *f = context;
    const size_t rows = vz_operator_site_size(f->block->op);
    for (size_t row = begin * rows; row < end * rows; row++)
        for (int l = 0; l < f->strip->count; l++)
            ((double *)f->current)[row * f->lanes + (size_t)l] =
                f->block->values[row * f->block->width + f->strip->lanes[l].column];
}

static void source_chunk(void *context, size_t begin, size_t end) {
    const filtering *f = context;
    const size_t rows = vz_operator_site_size(f->block->op);
    VZ_AUTO_FREE double *product = vz_long_array((end - begin) * rows * f->lanes, sizeof *product);
    vz_operator_apply(f->block->op, (vz_step){VZ_DOUBLE, f->lanes, f->current, product, .scale = 1},
                      begin, end);
    const double *x = (const double *)f->current + begin * rows * f->lanes;
    float *source = (float *)f->source + begin * rows * f->lanes;
    for (size_t l = 0; l < f->lanes; l++) {
        const vz_strip_lane *lane = &f->strip->lanes[l];
        const bool fed = (int)l < f->strip->count && lane->through_residual;
        const double energy = lane->pair.energy, factor = fed ? 1 / lane->pair.residual : 0;
        for (size_t n = l; n < (end - begin) * rows * f->lanes; n += f->lanes)
            source[n] = (float)(factor * (product[n] - energy * x[n]));
    }
}

static void load_chunk(void *context, size_t begin, size_t end) {
    const filtering *f = context;
    const size_t rows = vz_operator_site_size(f->block->op), width = f->block->width;
    for (int l = 0; l < f->strip->count; l++) {
        const double *x = f->block->values + f->strip->lanes[l].column;
        if (f->strip->lanes[l].through_residual)
            continue;
        for (size_t row = begin * rows; row < end * rows; row++)
            if (f->strip->precision == VZ_DOUBLE)
                ((double *)f->current)[row * f->lanes + (size_t)l] = x[row * width];
            else
                ((float *)f->current)[row * f->lanes + (size_t)l] = (float)x[row * width];
    }
}

static void step_chunk(void *context, size_t begin, size_t end) {
    const filtering *f = context;
    const size_t offset = begin * strip_site_bytes(f->block->op);
    vz_step step = f->step;
    step.out = f->previous + offset;
    step.source = f->source ? f->source + offset : NULL;
    vz_operator_apply(f->block->op, step, begin, end);
}

static double strip_value(const filtering *f, const char *array, size_t n) {
    return f->strip->precision == VZ_DOUBLE ? ((const double *)array)[n]
                                            : (double)((const float *)array)[n];
}

static void store_chunk(void *context, size_t begin, size_t end) {
    const filtering *f = context;
    const size_t rows = vz_operator_site_size(f->block->op), width = f->block->width;
    for (size_t l = 0; l < (size_t)f->strip->count; l++) {
        double *x = f->block->values + f->strip->lanes[l].column;
        const double own = f->ending[0] * f->now[l] + f->ending[1] * f->before[l];
        const double a = f->ending[0] * f->unit[l], b = f->ending[1] * f->unit[l];
        for (size_t row = begin * rows; row < end * rows; row++)
            x[row * width] = own * x[row * width] +
                             a * strip_value(f, f->current, row * f->lanes + l) +
                             b * strip_value(f, f->previous, row * f->lanes + l);
    }
}

static void start_filter(filtering *f, double energy_unit) {
    vz_operator *op = f->block->op;
    const size_t bytes = strip_site_bytes(op);
    f->current = f->block->strips ? f->block->strips : vz_long_array(3, strip_bytes(op));
    f->block->strips = f->current;
    f->previous = f->current + strip_bytes(op);
    bool is_fed = false;
    for (int l = 0; l < f->strip->count; l++) {
        const vz_strip_lane *lane = &f->strip->lanes[l];
        f->now[l] = lane->through_residual;
        f->unit[l] = lane->through_residual ? lane->pair.residual / energy_unit : 1;
        is_fed |= lane->through_residual;
    }
    if (is_fed) {
        f->source = f->previous + strip_bytes(op);
        memset(f->current, 0, 2 * strip_bytes(op));
        vz_operator_sweep(op, NULL, 2 * bytes, widen_chunk, f);
        vz_operator_sweep(op, f->current, 2 * bytes, source_chunk, f);
    }
    memset(f->current, 0, 2 * strip_bytes(op));
    vz_operator_sweep(op, NULL, bytes, load_chunk, f);
}

void vz_block_filter(vz_block *block, const vz_polynomial *p, const vz_strip *strip) {
    vz_operator *op = block->op;
    filtering f = {block, strip, (size_t)op->kernels[strip->precision]->lanes};
    const double energy_unit = p->beta[1];
    start_filter(&f, energy_unit);
    int k = 0;
    do {
        const double scale = 1 / p->beta[k + 1], keep = -p->beta[k] * scale;
        double feed[VZ_MAX_LANES] = {0};
        for (int l = 0; l < strip->count; l++) {
            feed[l] = f.now[l] * energy_unit * scale;
            vz_polynomial_advance(p, k, strip->lanes[l].pair.energy, &f.now[l], &f.before[l]);
        }
        f.step = (vz_step){strip->precision,     f.lanes,      f.current,   .scale = scale,
                           .shift = p->alpha[k], .keep = keep, .feed = feed};
        vz_operator_sweep(op, f.current, strip_site_bytes(op), step_chunk, &f);
        char *newest = f.previous;
        f.previous = f.current;
        f.current = newest;
        k++;
    } while (strip->after_step(strip->context) && k < p->degree);
    vz_polynomial_ending(p, k, f.ending);
    vz_operator_sweep(op, NULL, strip_site_bytes(op), store_chunk, &f);
}
