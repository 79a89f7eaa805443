#include "io/matrix_formats.h"

#include "core/atoms.h"
#include "core/machine.h"
#include "core/sort.h"

#include <string.h>

#define HERMITIAN_TOLERANCE 1e-12 // of the largest entry
#define LARGEST_ENTRY 1e100       // and its inverse: the solver squares them

enum { BYTES_PER_ROW = 200, BYTES_PER_ENTRY = 64 }; // at least, to read and to solve

vz_status vz_matrix_check_shape(vz_comm comm, int64_t rows, int64_t columns, double entries) {
    VZ_REQUIRE(rows == columns, "the matrix is %lld by %lld, and only a square one has levels",
               (long long)rows, (long long)columns);
    VZ_REQUIRE(rows > 0 && rows <= VZ_MAX_ROWS, "the matrix has %lld rows; the range is 1 to %lld",
               (long long)rows, (long long)VZ_MAX_ROWS);
    VZ_REQUIRE(entries >= 0 && entries <= 1e9 * comm.size,
               "the matrix has %.0f entries; the range is 0 to 1e9 per rank", entries);
    return vz_machine_check_memory(((double)rows * BYTES_PER_ROW + entries * BYTES_PER_ENTRY) /
                                   comm.size);
}

bool vz_matrix_recognise(vz_comm comm, const char *path) {
    if (!vz_comm_any(comm, vz_h5_recognise(path)))
        return vz_comm_any(comm, vz_matrix_market_recognise(path));
    VZ_AUTO(vz_h5_discard) vz_h5 *file = NULL;
    return vz_h5_open(comm, path, VZ_H5_READ, &file) == VZ_OK && vz_matrix_csr_recognise(file);
}

void vz_matrix_free(vz_matrix *matrix) {
    free(matrix->starts);
    free(matrix->columns);
    free(matrix->values);
    *matrix = (vz_matrix){0};
}

// The entries of the own rows, and an order of them by row and column.
typedef struct {
    vz_matrix_entry *entries;
    uint64_t *order; // keyed by column
    size_t *ends;    // of each row in the order
} sorted_rows;

static void free_rows(sorted_rows *rows) {
    free(rows->entries);
    free(rows->order);
    free(rows->ends);
}

static int by_value(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static sorted_rows collect_rows(vz_comm comm, const vz_matrix *matrix, const vz_buffer *stored) {
    const vz_matrix_entry *entries = (const vz_matrix_entry *)stored->data;
    size_t count = stored->size / sizeof *entries;
    VZ_AUTO_FREE int *owners = VZ_NEW(int, count);
    for (size_t e = 0; e < count && comm.size > 1; e++)
        owners[e] = vz_slice_owner(matrix->rows, entries[e].row, comm.size);
    sorted_rows rows = {vz_comm_route(comm, entries, sizeof *entries, owners, &count)};
    rows.order = VZ_NEW(uint64_t, count);
    rows.ends = VZ_NEW(size_t, matrix->count + 1);
    for (size_t e = 0; e < count; e++)
        rows.ends[rows.entries[e].row - matrix->first + 1]++;
    for (size_t row = 0; row < matrix->count; row++)
        rows.ends[row + 1] += rows.ends[row];
    for (size_t e = 0; e < count; e++)
        rows.order[rows.ends[rows.entries[e].row - matrix->first]++] =
            vz_sort_item(rows.entries[e].column, e);
    for (size_t row = 0, start = 0; row < matrix->count; start = rows.ends[row++])
        for (size_t n = start + 1; n < rows.ends[row]; n++)
            if (rows.order[n] < rows.order[n - 1]) {
                qsort(rows.order + start, rows.ends[row] - start, sizeof *rows.order, by_value);
                break;
            }
    return rows;
}

// A position of the matrix, with what the file gives for it and for its mirror image.
typedef struct {
    uint32_t row, column;
    double given[2][2];
    bool is_given[2];
    double mismatch;
} position;

static position next_position(const sorted_rows sides[2], size_t row, size_t next[2]) {
    position at = {.column = UINT32_MAX};
    for (int s = 0; s < 2; s++)
        if (next[s] < sides[s].ends[row])
            at.column = VZ_MIN(at.column, vz_sort_key(sides[s].order[next[s]]));
    for (int s = 0; s < 2; s++)
        for (; next[s] < sides[s].ends[row] && vz_sort_key(sides[s].order[next[s]]) == at.column;
             next[s]++) {
            const vz_matrix_entry *entry =
                &sides[s].entries[vz_sort_payload(sides[s].order[next[s]])];
            at.row = entry->row;
            at.given[s][0] += entry->value[0];
            at.given[s][1] += entry->value[1];
            at.is_given[s] = true;
        }
    return at;
}

// Fills in the image that a triangle implies. Refuses a file that gives it too.
static vz_status complete_triangle(const vz_stored_matrix *stored, position *at) {
    VZ_REQUIRE(!at->is_given[0] || !at->is_given[1],
               "it gives both entry (%u, %u) and entry (%u, %u), but its first line says that it "
               "holds one triangle; call it 'general'",
               at->row + 1, at->column + 1, at->column + 1, at->row + 1);
    const double *given = at->given[at->is_given[1]];
    at->given[at->is_given[0]][0] = given[0];
    at->given[at->is_given[0]][1] = stored->mirrors_plainly ? given[1] : -given[1];
    return VZ_OK;
}

// Keeps the Hermitian part, and finds the position that is furthest from it.
static vz_status merge(const vz_stored_matrix *stored, const sorted_rows sides[2],
                       vz_matrix *matrix, position *worst) {
    size_t next[2] = {0}, kept = 0;
    const size_t parts = matrix->is_complex ? 2 : 1;
    for (size_t row = 0; row < matrix->count; matrix->starts[++row] = (int64_t)kept)
        while (next[0] < sides[0].ends[row] || next[1] < sides[1].ends[row]) {
            position at = next_position(sides, row, next);
            if (stored->is_triangle && at.row != at.column)
                VZ_TRY(complete_triangle(stored, &at));
            const double *a = at.given[0], *b = at.given[1];
            at.mismatch = a[0] == b[0] && a[1] == -b[1] ? 0 : hypot(a[0] - b[0], a[1] + b[1]);
            if (at.mismatch > worst->mismatch)
                *worst = at;
            const double value[2] = {(a[0] + b[0]) / 2, (a[1] - b[1]) / 2};
            if (value[0] == 0 && value[1] == 0)
                continue;
            matrix->columns[kept] = at.column;
            memcpy(matrix->values + parts * kept++, value, parts * sizeof *value);
        }
    return VZ_OK;
}

static char *format_value(const double value[2]) {
    return value[1] == 0 ? vz_format("%.15g", value[0])
                         : vz_format("%.15g%+.15gi", value[0], value[1]);
}

static vz_status refuse_position(const position *at) {
    VZ_AUTO_FREE char *value = format_value(at->given[0]);
    VZ_AUTO_FREE char *image = format_value(at->given[1]);
    VZ_REQUIRE(at->row != at->column,
               "the matrix is not Hermitian: the worst entry, (%u, %u) counting from 1, is %s and "
               "not real",
               at->row + 1, at->row + 1, value);
    return VZ_FAIL(VZ_BAD_INPUT,
                   "the matrix is not Hermitian: the worst entry, (%u, %u) counting from 1, is %s, "
                   "but entry (%u, %u) is %s",
                   at->row + 1, at->column + 1, value, at->column + 1, at->row + 1, image);
}

static vz_status assemble(vz_comm comm, vz_stored_matrix *stored, vz_matrix *matrix) {
    vz_matrix_entry *entries = (vz_matrix_entry *)stored->entries.data;
    const size_t count = stored->entries.size / sizeof *entries;
    double largest[2] = {0};
    for (size_t e = 0; e < count; e++)
        for (int part = 0; part < 2; part++)
            largest[part] = VZ_MAX(largest[part], fabs(entries[e].value[part]));
    vz_comm_reduce_reals(comm, VZ_GREATEST, largest, 2);
    const double size = fmax(largest[0], largest[1]);
    VZ_REQUIRE(size == 0 || (size <= LARGEST_ENTRY && size >= 1 / LARGEST_ENTRY),
               "its largest entry is %g; the range is %g to %g", size, 1 / LARGEST_ENTRY,
               LARGEST_ENTRY);
    *matrix = (vz_matrix){stored->rows, vz_slice_start(stored->rows, comm.rank, comm.size),
                          .is_complex = largest[1] > 0};
    matrix->count =
        (size_t)(vz_slice_start(stored->rows, comm.rank + 1, comm.size) - matrix->first);

    VZ_AUTO(free_rows) sorted_rows direct = collect_rows(comm, matrix, &stored->entries);
    for (size_t e = 0; e < count; e++)
        entries[e] = (vz_matrix_entry){
            entries[e].column, entries[e].row, {entries[e].value[0], entries[e].value[1]}};
    VZ_AUTO(free_rows) sorted_rows mirrored = collect_rows(comm, matrix, &stored->entries);
    vz_buffer_free(&stored->entries);
    const size_t most = direct.ends[matrix->count] + mirrored.ends[matrix->count];
    matrix->starts = VZ_NEW(int64_t, matrix->count + 1);
    matrix->columns = VZ_NEW(uint32_t, most);
    matrix->values = VZ_NEW(double, matrix->is_complex ? 2 * most : most);
    position worst = {0};
    VZ_TRY(vz_comm_agree(comm, merge(stored, (sorted_rows[]){direct, mirrored}, matrix, &worst)));
    double mismatch = worst.mismatch;
    vz_comm_reduce_reals(comm, VZ_GREATEST, &mismatch, 1);
    const bool is_mine = mismatch > HERMITIAN_TOLERANCE * size && mismatch == worst.mismatch;
    return vz_comm_agree(comm, is_mine ? refuse_position(&worst) : VZ_OK);
}

static void free_stored(vz_stored_matrix *stored) {
    vz_buffer_free(&stored->entries);
}

vz_status vz_matrix_read(vz_comm comm, const char *path, vz_matrix *matrix) {
    VZ_AUTO(free_stored) vz_stored_matrix stored = {0};
    if (vz_comm_any(comm, vz_h5_recognise(path)))
        VZ_TRY(vz_matrix_csr_read(comm, path, &stored));
    else
        VZ_TRY(vz_comm_agree(comm, vz_matrix_market_read(comm, path, &stored)));
    return vz_error_context(assemble(comm, &stored, matrix), "%s", path);
}
