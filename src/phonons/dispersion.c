#include "phonons/dispersion.h"

#include "core/number.h"
#include "phonons/path.h"

#include <string.h>

#define MOST_FRACTION 1e6
#define NUDGE 1e-8 // 1/Å

vz_status vz_qpoints_parse(const vz_node *node, const vz_cell *cell, vz_buffer *fractions) {
    const bool is_list =
        node->kind == VZ_NODE_LIST && node->count > 0 && node->children->kind == VZ_NODE_LIST;
    for (size_t n = 0; n < (is_list ? node->count : 1); n++) {
        const vz_node *point = is_list ? &node->children[n] : node;
        for (int a = 0; a < 3; a++) {
            double value;
            if (point->kind != VZ_NODE_LIST || point->count != 3 || !point->children[a].text ||
                !vz_parse_real(point->children[a].text, &value) || !(fabs(value) < MOST_FRACTION))
                return VZ_BAD_VALUE(node, "expected three numbers such as [0.5,0,0], or a list of "
                                          "such wave vectors");
            if (!cell->periodic[a] && value != 0)
                return VZ_BAD_VALUE(node, "the structure is not periodic along %c, so give 0 there",
                                    'a' + a);
            vz_buffer_append(fractions, &value, sizeof value);
        }
    }
    return VZ_OK;
}

void vz_fractions_of(const vz_harmonic *model, const double (*points)[3], int64_t count,
                     double *fractions) {
    const vz_cell *cell = &model->group.given.cell;
    for (int64_t n = 0; n < 3 * count; n++)
        fractions[n] = cell->periodic[n % 3] ? vz_dot(points[n / 3], cell->vectors[n % 3]) : 0;
}

// The given cell's reciprocal lattice has the primitive one's as a sublattice.
static vz_supercell folding_of(const vz_space_group *group) {
    vz_supercell folding = {{{0}}};
    for (int b = 0; b < 3; b++)
        vz_supercell_include(&folding, (int64_t[]){group->given_cell[0][b], group->given_cell[1][b],
                                                   group->given_cell[2][b]});
    return folding;
}

typedef struct {
    double frequency, velocity[3];
    int64_t place; // which orders equal frequencies
} mode;

static int compare_modes(const void *first, const void *second) {
    const mode *a = first, *b = second;
    return a->frequency != b->frequency
               ? (a->frequency > b->frequency) - (a->frequency < b->frequency)
               : (a->place > b->place) - (a->place < b->place);
}

// A fixed coordinate counts as a mode of zero frequency.
static void add_folded(vz_statics *job, const vz_harmonic *model, const double *rows, int64_t count,
                       int64_t folds) {
    const int64_t size = model->matrix.size, all = 3 * model->group.given.total;
    double *frequencies = VZ_RESULT(job, "/frequencies", "THz", count, all),
           *velocities = VZ_RESULT(job, "/group_velocities", "Angstrom fs-1", count, all, 3);
    VZ_AUTO_FREE mode *modes = VZ_NEW(mode, all);
    for (int64_t q = 0; q < count; q++) {
        for (int64_t n = 0; n < all; n++) {
            modes[n] = (mode){.place = n};
            if (n >= folds * size)
                continue;
            const double *row = rows + (q * folds + n / size) * 4 * size;
            modes[n].frequency = row[n % size];
            memcpy(modes[n].velocity, row + size + 3 * (n % size), sizeof modes[n].velocity);
        }
        qsort(modes, (size_t)all, sizeof *modes, compare_modes);
        for (int64_t n = 0; n < all; n++) {
            frequencies[q * all + n] = modes[n].frequency;
            memcpy(velocities + 3 * (q * all + n), modes[n].velocity, sizeof modes[n].velocity);
        }
    }
}

static void add_path(vz_statics *job, const vz_zone_path *path, const double *rows, int64_t size,
                     int64_t stride) {
    memcpy(VZ_RESULT(job, "/path/distance", "Angstrom-1", path->count), path->distances,
           (size_t)path->count * sizeof(double));
    memcpy(VZ_RESULT(job, "/path/marks", "Angstrom-1", path->mark_count), path->marks,
           (size_t)path->mark_count * sizeof(double));
    double *branches = VZ_RESULT(job, "/path/frequencies", "THz", path->count, size);
    for (int64_t q = 0; q < path->count; q++)
        memcpy(branches + q * size, rows + q * stride, (size_t)size * sizeof *rows);
    vz_statics_add_text(job, "path", path->names.data);
    vz_buffer_print(&job->summary, "path       %s, %lld points\n", path->names.data,
                    (long long)path->count);
}

// A polar crystal's modes at Γ depend on the direction, so the path's Γ moves a little along it.
static void leave_gamma(const vz_zone_path *path, int64_t folds, double (*points)[3]) {
    for (int64_t q = 0; q < path->count; q++) {
        if (vz_norm(path->points[q]) > NUDGE)
            continue;
        const bool arrives = q > 0 && path->distances[q - 1] < path->distances[q];
        const double *neighbour = path->points[arrives ? q - 1 : q + 1];
        for (int64_t fold = 0; fold < folds; fold++)
            vz_add_scaled(points[q * folds + fold], NUDGE / vz_norm(neighbour), neighbour);
    }
}

vz_status vz_add_dispersion(vz_statics *job, const vz_harmonic *model, const vz_buffer *fractions,
                            double extremes[2]) {
    VZ_AUTO(vz_zone_path_free)
    vz_zone_path path = fractions->size ? (vz_zone_path){0} : vz_zone_path_of(&model->group);
    const vz_supercell folding = folding_of(&model->group);
    const int64_t count = path.count + (int64_t)(fractions->size / sizeof(double[3])),
                  folds = vz_supercell_size(&folding), size = model->matrix.size;
    double *qpoints = VZ_RESULT(job, "/qpoints", "", count, 3), duals[3][3];
    if (fractions->size)
        memcpy(qpoints, fractions->data, fractions->size);
    vz_fractions_of(model, (const double(*)[3])path.points, path.count, qpoints);
    vz_cell_duals(&model->group.given.cell, duals);
    VZ_AUTO_FREE double(*points)[3] = vz_alloc((size_t)(count * folds), sizeof *points);
    for (int64_t n = 0; n < count * folds; n++) {
        int64_t shift[3];
        vz_supercell_point(&folding, n % folds, shift);
        for (int a = 0; a < 3; a++)
            vz_add_scaled(points[n], qpoints[n / folds * 3 + a] + (double)shift[a], duals[a]);
    }
    if (model->polar.born_charges)
        leave_gamma(&path, folds, points);
    const double *rows;
    VZ_TRY(
        vz_modes_at(job, &model->matrix, (const double(*)[3])points, count * folds, true, &rows));
    add_folded(job, model, rows, count, folds);
    if (path.count > 0)
        add_path(job, &path, rows, size, folds * 4 * size);
    for (int64_t n = 0; n < count * folds; n++) {
        extremes[0] = fmin(extremes[0], rows[n * 4 * size]);
        extremes[1] = fmax(extremes[1], rows[n * 4 * size + size - 1]);
    }
    return VZ_OK;
}

vz_status vz_add_particle_modes(vz_statics *job, const vz_harmonic *model,
                                const vz_buffer *fractions, const double **frequencies) {
    const vz_dynamical_matrix *matrix = &model->matrix;
    VZ_TRY(vz_modes_of_particle(job, matrix, frequencies));
    const int64_t count = VZ_MAX((int64_t)(fractions->size / sizeof(double[3])), 1),
                  atoms = model->group.given.total, size = matrix->size, all = 3 * atoms;
    double *qpoints = VZ_RESULT(job, "/qpoints", "", count, 3),
           *sorted = VZ_RESULT(job, "/frequencies", "THz", count, all),
           *vectors = VZ_RESULT(job, "/modes", "", all, atoms, 3);
    if (fractions->size)
        memcpy(qpoints, fractions->data, fractions->size);
    for (int64_t m = 0; m < size; m++) {
        const int64_t place = (*frequencies)[m] < 0 ? m : m + all - size; // past the fixed ones
        for (int64_t q = 0; q < count; q++)
            sorted[q * all + place] = (*frequencies)[m];
        for (int64_t n = 0; n < all; n++)
            if (matrix->rows[n] >= 0)
                vectors[place * all + n] = (*frequencies)[(m + 1) * size + matrix->rows[n]];
    }
    return VZ_OK;
}
