#include "io/trajectory/thermo_csv.h"

#include "core/number.h"

#include <math.h>
#include <string.h>

#define GROUP "/thermo/"

enum { CHUNK = 4096 }; // rows

// These come first, and any others in alphabetical order.
static const char *const leading[] = {
    "step",     "time",  "temperature", "potential_energy", "kinetic_energy", "conserved_energy",
    "pressure", "volume"};

static void add_series(vz_h5 *file, const char *name, vz_buffer *paths) {
    VZ_AUTO_FREE char *path = vz_format(GROUP "%s", name);
    if (vz_h5_exists(file, path) && vz_h5_shape_of(file, path).rank == 1)
        vz_buffer_append(paths, path, strlen(path) + 1);
}

// Lists the datasets' paths, each with its terminating zero.
static void list_series(vz_h5 *file, vz_buffer *paths) {
    for (size_t n = 0; n < VZ_COUNT(leading); n++)
        add_series(file, leading[n], paths);
    for (size_t member = 0;; member++) {
        VZ_AUTO_FREE char *name = vz_h5_member(file, "/thermo", member);
        if (!name)
            return;
        size_t n = 0;
        while (n < VZ_COUNT(leading) && strcmp(name, leading[n]) != 0)
            n++;
        if (n == VZ_COUNT(leading))
            add_series(file, name, paths);
    }
}

// A value that is not finite is a gap.
static void print_rows(const double *values, size_t columns, size_t rows, vz_buffer *text) {
    for (size_t row = 0; row < rows; row++)
        for (size_t c = 0; c < columns; c++) {
            const double value = values[c * CHUNK + row];
            char word[VZ_REAL_TEXT + 1];
            const size_t length = isfinite(value) ? vz_print_real(value, word) : 0;
            word[length] = c + 1 < columns ? ',' : '\n';
            vz_buffer_append(text, word, length + 1);
        }
}

vz_status vz_thermo_csv_write(vz_h5 *file, const int64_t rows[2], int64_t every,
                              vz_text_output *output, int64_t *written, vz_buffer *units) {
    VZ_AUTO(vz_buffer_free) vz_buffer paths = {0};
    VZ_AUTO(vz_buffer_free) vz_buffer text = {0};
    list_series(file, &paths);
    size_t columns = 0;
    int64_t end = rows[1] + 1;
    for (size_t at = 0; at < paths.size; at += strlen(paths.data + at) + 1, columns++) {
        const char *path = paths.data + at, *name = path + strlen(GROUP);
        end = VZ_MIN(end, vz_h5_shape_of(file, path).sizes[0]); // a running job's may differ
        vz_buffer_print(&text, "%s%s", columns ? "," : "", name);
        if (!vz_h5_has(file, path, "unit"))
            continue;
        VZ_AUTO_FREE char *unit = vz_h5_get_text(file, path, "unit", 0);
        vz_buffer_print(units, "%s%s in %s", units->size ? ", " : "", name, unit);
    }
    vz_buffer_print(&text, "\n");
    vz_text_output_header(output, &text);
    *written = end > rows[0] ? (end - 1 - rows[0]) / every + 1 : 0;
    VZ_AUTO_FREE double *values = VZ_NEW(double, columns *CHUNK);
    for (int64_t done = 0; done < *written; done += CHUNK) {
        const vz_h5_block block = {
            {rows[0] + done * every}, {VZ_MIN(CHUNK, *written - done)}, every};
        for (size_t at = 0, c = 0; c < columns; at += strlen(paths.data + at) + 1, c++)
            vz_h5_read(file, paths.data + at, VZ_H5_DOUBLE, 1, block, values + c * CHUNK);
        text.size = 0;
        print_rows(values, columns, (size_t)*block.count, &text);
        vz_text_output_header(output, &text);
    }
    return vz_h5_status(file);
}
