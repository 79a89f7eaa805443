#include "phonons/modes.h"

#include "core/threads.h"
#include "core/units.h"
#include "linalg/symmetric.h"

#include <complex.h>
#include <string.h>

#define NEGLIGIBLE 1e-12 // eV/Å²; what the rounding of the fit makes of a zero
#define DEGENERATE 1e-4  // THz
#define TASK_FLOPS 2e8   // roughly; a task has as many points as that allows

// They are sorted by the bytes of their five integers, and i ≥ j.
typedef struct {
    int32_t i, j, cell[3];
    vz_tensor block; // eV/(Å² u)
} term;

static void add_terms(const vz_force_constants *constants, int64_t i, int64_t j,
                      vz_dynamical_matrix *matrix, vz_buffer *vectors) {
    const vz_displacements *set = &constants->displacements;
    const vz_atom *from = &matrix->primitive->atoms[i],
                  *to = &matrix->primitive->atoms[j / set->cells];
    const vz_tensor block = constants->second[i * set->atoms.total + j];
    if (from->fixed == VZ_FIXED_XYZ || to->fixed == VZ_FIXED_XYZ ||
        vz_tensor_contract(block, block) < NEGLIGIBLE * NEGLIGIBLE)
        return;
    const int count = vz_displacements_nearest(set, i * set->cells, j, constants->range, vectors);
    double duals[3][3];
    vz_cell_duals(&matrix->primitive->cell, duals);
    for (int n = 0; n < count; n++) {
        double *vector = (double *)vectors->data + 3 * n;
        vz_add_scaled(vector, 1, from->position);
        vz_add_scaled(vector, -1, to->position);
        term one = {(int32_t)i, (int32_t)to->id,
                    .block = vz_tensor_add((vz_tensor){{{0}}},
                                           1 / (count * sqrt(from->mass * to->mass)), block)};
        for (int a = 0; a < 3; a++) {
            one.cell[a] = (int32_t)lround(vz_dot(duals[a], vector));
            matrix->reach[a] = VZ_MAX(matrix->reach[a], abs(one.cell[a]));
        }
        vz_buffer_append(&matrix->terms, &one, sizeof one);
    }
}

static int compare_terms(const void *a, const void *b) {
    return memcmp(a, b, sizeof(int32_t[5]));
}

vz_dynamical_matrix vz_dynamical_matrix_of(const vz_force_constants *constants,
                                           const vz_polar_charges *polar) {
    const vz_structure *primitive = &constants->displacements.group->primitive;
    vz_dynamical_matrix matrix = {primitive, .rows = VZ_NEW(int, 3 * primitive->count)};
    for (size_t n = 0; n < 3 * primitive->count; n++)
        matrix.rows[n] = primitive->atoms[n / 3].fixed >> n % 3 & 1 ? -1 : matrix.size++;
    vz_force_constants short_range = *constants;
    VZ_AUTO_FREE vz_tensor *rest = NULL;
    if (polar->born_charges) {
        short_range.second = rest = vz_dipoles_subtract(polar, constants);
        matrix.long_range =
            (vz_dipole_matrix){polar,
                               primitive,
                               vz_dipoles_splitting(&constants->displacements),
                               matrix.rows,
                               matrix.size,
                               vz_dipoles_take_uniform(polar, &constants->displacements, rest)};
    }
    VZ_AUTO(vz_buffer_free) vz_buffer vectors = {0};
    for (int64_t i = 0; i < primitive->total; i++)
        for (int64_t j = 0; j < (i + 1) * constants->displacements.cells; j++)
            add_terms(&short_range, i, j, &matrix, &vectors);
    if (matrix.terms.size > 0)
        qsort(matrix.terms.data, matrix.terms.size / sizeof(term), sizeof(term), compare_terms);
    return matrix;
}

void vz_dynamical_matrix_free(vz_dynamical_matrix *matrix) {
    free(matrix->rows);
    free(matrix->long_range.uniform);
    vz_buffer_free(&matrix->terms);
    *matrix = (vz_dynamical_matrix){0};
}

// The sum over T goes in two steps. The first, along the second and third vector, serves a whole
// line of a mesh. It leaves a block for each pair and each T along the first vector.
typedef struct {
    const term *first;
    double parts[][2][9]; // real and imaginary; of D, and perhaps of its three derivatives
} partial_sum;

// Zero-initialise to start.
typedef struct {
    double turns[3]; // k·a for the three vectors
    vz_buffer sums;
} mesh_line;

static void free_line(mesh_line *line) {
    vz_buffer_free(&line->sums);
}

static size_t partial_size(int parts) {
    return sizeof(partial_sum) + (size_t)parts * sizeof(double[2][9]);
}

// exp(2πi n turns) from n = −reach on. The caller frees them.
static double complex *phases_of(double turns, int64_t reach) {
    double complex *table = VZ_NEW(double complex, 2 * reach + 1), *phases = table + reach;
    const double complex step = CMPLX(cos(2 * M_PI * turns), sin(2 * M_PI * turns));
    phases[0] = 1;
    for (int64_t n = 1; n <= reach; n++) {
        phases[n] = phases[n - 1] * step;
        phases[-n] = conj(phases[n]);
    }
    return table;
}

static void sum_across_line(const vz_dynamical_matrix *matrix, int parts, mesh_line *line) {
    const int64_t *reach = matrix->reach;
    VZ_AUTO_FREE double complex *second = phases_of(line->turns[1], reach[1]),
                                *third = phases_of(line->turns[2], reach[2]);
    const term *terms = (const void *)matrix->terms.data;
    partial_sum *sum = NULL;
    line->sums.size = 0;
    for (size_t t = 0; t < matrix->terms.size / sizeof *terms; t++) {
        if (!sum || memcmp(sum->first, &terms[t], sizeof(int32_t[3])) != 0) {
            sum =
                memset(vz_buffer_extend(&line->sums, partial_size(parts)), 0, partial_size(parts));
            sum->first = &terms[t];
        }
        const int32_t *cell = terms[t].cell;
        const vz_tensor block = terms[t].block;
        const double complex phase = second[reach[1] + cell[1]] * third[reach[2] + cell[2]];
        for (int p = 0; p < parts; p++) {
            const double re = p ? -cell[p - 1] * cimag(phase) : creal(phase),
                         im = p ? cell[p - 1] * creal(phase) : cimag(phase);
            for (int n = 0; n < 9; n++) {
                sum->parts[p][0][n] += re * block.m[n / 3][n % 3];
                sum->parts[p][1][n] += im * block.m[n / 3][n % 3];
            }
        }
    }
}

// D in column order, and with four `parts` also ∂D/∂(2π k·a) for the three cell vectors a. The
// caller frees them.
static double complex *assemble(const vz_dynamical_matrix *matrix, const double point[3], int parts,
                                mesh_line *line) {
    bool is_on_line = line->sums.size > 0;
    for (int a = 0; a < 3; a++) { // rounded, so that the points of a line agree exactly
        const double turns =
            rint(vz_dot(point, matrix->primitive->cell.vectors[a]) * 0x1p44) / 0x1p44;
        is_on_line &= a == 0 || turns == line->turns[a];
        line->turns[a] = turns;
    }
    if (!is_on_line)
        sum_across_line(matrix, parts, line);
    VZ_AUTO_FREE double complex *phases = phases_of(line->turns[0], matrix->reach[0]);
    const int64_t size = matrix->size;
    double complex *d = VZ_NEW(double complex, parts *size *size);
    for (size_t at = 0; at < line->sums.size; at += partial_size(parts)) {
        const partial_sum *sum = (const void *)(line->sums.data + at);
        const double complex phase = phases[matrix->reach[0] + sum->first->cell[0]];
        const int *rows = matrix->rows + 3 * sum->first->i,
                  *columns = matrix->rows + 3 * sum->first->j;
        for (int n = 0; n < 9; n++)
            for (int p = 0; p < parts && rows[n / 3] >= columns[n % 3] && columns[n % 3] >= 0; p++)
                d[(p * size + columns[n % 3]) * size + rows[n / 3]] +=
                    phase * CMPLX(sum->parts[p][0][n], sum->parts[p][1][n]);
    }
    if (matrix->long_range.polar)
        vz_dipoles_add(&matrix->long_range, point, parts, d);
    for (int64_t column = 0; column < parts * size; column++)
        for (int64_t first = column - column % size, row = 0; row < column % size; row++)
            d[column * size + row] = conj(d[(first + row) * size + column % size]);
    return d;
}

static void make_frequencies(int count, double *eigenvalues) {
    for (int n = 0; n < count; n++)
        eigenvalues[n] = copysign(sqrt(fabs(eigenvalues[n]) / VZ_MV2_TO_EV), eigenvalues[n]) *
                         VZ_FS_PER_PS / (2 * M_PI);
}

static bool diagonalise(int size, double complex *matrix, bool with_vectors, double *values) {
    return vz_lapack.zheevd(LAPACK_COL_MAJOR, with_vectors ? 'V' : 'N', 'L', size, matrix, size,
                            values) == 0;
}

// The matrix of an operator between `count` eigenvectors, from those and their products with it.
static void project(int size, int count, const double complex *vectors,
                    const double complex *products, double complex *projected) {
    for (int m = 0; m < count; m++)
        for (int n = 0; n < count; n++) {
            double complex sum = 0;
            for (int64_t r = 0; r < size; r++)
                sum += conj(vectors[(int64_t)m * size + r]) * products[(int64_t)n * size + r];
            projected[m + n * count] = sum;
        }
}

// v = ⟨e|∇D|e⟩/2ω. Degenerate modes are those into which a step along (1, 2, 3) splits them.
static bool find_degenerate_velocities(const vz_dynamical_matrix *matrix, int count,
                                       double frequency, const double complex *vectors,
                                       const double complex *products, double (*velocities)[3]) {
    const int64_t size = matrix->size, square = (int64_t)count * count;
    const double(*cell)[3] = matrix->primitive->cell.vectors;
    VZ_AUTO_FREE double complex *slopes = VZ_NEW(double complex, 4 * square);
    VZ_AUTO_FREE double *unused = VZ_NEW(double, count);
    double complex *mixing = slopes + 3 * square;
    for (int a = 0; a < 3; a++) {
        project(matrix->size, count, vectors, products + a * size * size, slopes + a * square);
        for (int64_t n = 0; n < square; n++)
            mixing[n] += vz_dot(cell[a], (double[]){1, 2, 3}) * slopes[a * square + n];
    }
    if (count == 1)
        *mixing = 1;
    else if (!diagonalise(count, mixing, true, unused))
        return false;
    const double omega = 2 * M_PI * frequency / VZ_FS_PER_PS;
    for (int mode = 0; mode < count; mode++)
        for (int a = 0; a < 3; a++) {
            const double complex *mix = mixing + mode * count;
            double slope = 0;
            for (int64_t n = 0; n < square; n++)
                slope += creal(conj(mix[n % count]) * slopes[a * square + n] * mix[n / count]);
            vz_add_scaled(velocities[mode], slope / (2 * omega * VZ_MV2_TO_EV), cell[a]);
        }
    return true;
}

// Orthonormal rows that span the translations and rotations in mass-weighted coordinates. A linear
// molecule has five, and a wire turns only about its axis. Returns their number.
static int rigid_motions(const vz_structure *body, double *motions) {
    const size_t size = 3 * body->count;
    const bool is_wire = vz_cell_periodic_count(&body->cell) == 1;
    int count = 0;
    for (int kind = 0; kind < (is_wire ? 4 : 6); kind++) {
        double *motion = motions + (size_t)count * size, axis[3] = {0}, mass = 0;
        axis[kind % 3] = 1;
        for (int a = 0; a < 3 && kind == 3; a++)
            if (body->cell.periodic[a])
                memcpy(axis, body->cell.vectors[a], sizeof axis);
        vz_normalise(axis);
        for (size_t i = 0; i < body->count; i++) {
            double arm[3] = {0}, turn[3];
            vz_add_scaled(arm, 1, body->atoms[i].position);
            vz_add_scaled(arm, -1, body->atoms->position);
            vz_cross(axis, arm, turn);
            for (size_t k = 0; k < 3; k++)
                motion[3 * i + k] = sqrt(body->atoms[i].mass) * (kind < 3 ? axis : turn)[k];
            mass += body->atoms[i].mass;
        }
        for (const double *other = motions; other < motion; other += size) {
            const double overlap = vz_inner_product(motion, other, size);
            for (size_t n = 0; n < size; n++)
                motion[n] -= overlap * other[n];
        }
        const double length = sqrt(vz_inner_product(motion, motion, size));
        if (length < 0.01 * sqrt(mass)) // the atoms lie within 0.01 Å of the axis
            continue;
        for (size_t n = 0; n < size; n++)
            motion[n] /= length;
        count++;
    }
    return count;
}

// D ← (1 − QᵀQ) D (1 − QᵀQ)
static void project_out_rigid_motions(const vz_structure *body, double *d) {
    const int size = 3 * (int)body->count;
    VZ_AUTO_FREE double *motions = VZ_NEW(double, 6 * size), *products = VZ_NEW(double, 6 * size);
    const int count = rigid_motions(body, motions);
    vz_matrix_product("NN", count, size, size, 1, motions, d, 0, products);
    vz_matrix_product("TN", size, size, count, -1, motions, products, 1, d);
    vz_matrix_product("NT", size, count, size, 1, d, motions, 0, products);
    vz_matrix_product("NN", size, size, count, -1, products, motions, 1, d);
}

// Γ is the only point at which a wire twists as a whole, and D is real there.
static void project_out_twist(const vz_dynamical_matrix *matrix, const mesh_line *line,
                              double complex *d) {
    for (int a = 0; a < 3; a++)
        if (matrix->primitive->cell.periodic[a] && line->turns[a] != rint(line->turns[a]))
            return;
    const int64_t square = (int64_t)matrix->size * matrix->size;
    VZ_AUTO_FREE double *real = VZ_NEW(double, square);
    for (int64_t n = 0; n < square; n++)
        real[n] = creal(d[n]);
    project_out_rigid_motions(matrix->primitive, real);
    for (int64_t n = 0; n < square; n++)
        d[n] = real[n];
}

static bool solve(const vz_dynamical_matrix *matrix, const double point[3], bool with_velocities,
                  mesh_line *line, double *frequencies) {
    const int size = matrix->size;
    const int64_t square = (int64_t)size * size;
    VZ_AUTO_FREE double complex *d = assemble(matrix, point, with_velocities ? 4 : 1, line);
    if (matrix->turns_freely)
        project_out_twist(matrix, line, d);
    if (!diagonalise(size, d, with_velocities, frequencies))
        return false;
    make_frequencies(size, frequencies);
    if (!with_velocities)
        return true;
    VZ_AUTO_FREE double complex *products = VZ_NEW(double complex, 3 * square);
    for (int a = 0; a < 3; a++)
        if (matrix->reach[a] > 0 || matrix->long_range.polar)
            vz_lapack.zgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, size, size, size,
                            &(double complex){1}, d + (a + 1) * square, size, d, size,
                            &(double complex){0}, products + a * square, size);
    for (int first = 0, end = 0; first < size; first = end) {
        while (end < size && frequencies[end] < frequencies[first] + DEGENERATE)
            end++;
        if (frequencies[first] > VZ_ZERO_FREQUENCY &&
            !find_degenerate_velocities(matrix, end - first, frequencies[first],
                                        d + (int64_t)first * size, products + (int64_t)first * size,
                                        (double(*)[3])(frequencies + size) + first))
            return false;
    }
    return true;
}

typedef struct {
    const vz_dynamical_matrix *matrix;
    const double (*points)[3];
    int64_t count, per_task, width;
    bool with_velocities;
    int threads;
    // Of the current task.
    int64_t first, end;
    int parts;
    double *rows;
} solving;

// A failure leaves a NaN.
static void solve_part(const void *context, int part) {
    const solving *work = context;
    const vz_span span = vz_span_of((size_t)work->first, (size_t)work->end, 1, part, work->parts);
    VZ_AUTO(free_line) mesh_line line = {{0}};
    for (int64_t n = (int64_t)span.first; n < (int64_t)span.end; n++) {
        double *row = work->rows + (n - work->first) * work->width;
        if (!solve(work->matrix, work->points[n], work->with_velocities, &line, row))
            *row = (double)NAN;
    }
}

static vz_status check_solved(bool is_solved) {
    return is_solved ? VZ_OK : VZ_FAIL(VZ_FAILED, "cannot diagonalise the dynamical matrix");
}

// The threads take different points, or share the one large matrix.
static vz_status solve_points(void *context, vz_comm team, int64_t task, double *rows) {
    (void)team;
    solving *work = context;
    work->first = task * work->per_task;
    work->end = VZ_MIN(work->first + work->per_task, work->count);
    work->parts = (int)VZ_MIN(work->threads, work->end - work->first);
    work->rows = rows;
    if (pow(work->matrix->size, 3) > TASK_FLOPS)
        vz_lapack.set_threads(work->threads);
    vz_for_threads(work->parts, solve_part, work);
    vz_lapack.set_threads(1);
    for (int64_t n = 0; n < work->end - work->first; n++)
        VZ_TRY(check_solved(!isnan(rows[n * work->width])));
    return VZ_OK;
}

vz_status vz_modes_at(vz_statics *job, const vz_dynamical_matrix *matrix, const double (*points)[3],
                      int64_t count, bool with_velocities, const double **rows) {
    const double flops = 1e5 + pow(matrix->size, 3);
    solving work = {matrix,
                    points,
                    count,
                    VZ_MIN((int64_t)(TASK_FLOPS / flops) + 1, count),
                    (with_velocities ? 4 : 1) * matrix->size,
                    with_velocities,
                    .threads = (int)job->compute->threads};
    const vz_tasks tasks = {"set of wave vectors",
                            (count + work.per_task - 1) / work.per_task,
                            work.per_task * work.width,
                            &work,
                            solve_points,
                            .needs_no_team = true};
    return vz_series_run(&job->series, tasks, rows);
}

static vz_status solve_particle(void *context, vz_comm team, int64_t task, double *row) {
    (void)team, (void)task;
    const solving *work = context;
    const int size = work->matrix->size;
    mesh_line line = {{0}};
    double complex *d = assemble(work->matrix, (double[3]){0}, 1, &line);
    free_line(&line);
    for (int64_t n = 0; n < (int64_t)size * size; n++)
        row[size + n] = creal(d[n]);
    free(d);
    if (work->matrix->turns_freely)
        project_out_rigid_motions(work->matrix->primitive, row + size);
    vz_lapack.set_threads(pow(size, 3) > TASK_FLOPS ? work->threads : 1);
    const bool is_solved = vz_matrix_diagonalise(size, row + size, row);
    vz_lapack.set_threads(1);
    make_frequencies(size, row);
    return check_solved(is_solved);
}

vz_status vz_modes_of_particle(vz_statics *job, const vz_dynamical_matrix *matrix,
                               const double **row) {
    solving work = {matrix, .threads = (int)job->compute->threads};
    const vz_tasks tasks = {"matrix",
                            1,
                            (int64_t)matrix->size * (matrix->size + 1),
                            &work,
                            solve_particle,
                            .needs_no_team = true};
    return vz_series_run(&job->series, tasks, row);
}
