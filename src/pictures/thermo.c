// Curves from /thermo of a trajectory.
#include "pictures/curves.h"

#include "measure/frames.h"

#include <string.h>

// H5MD spells its units in ASCII.
static const char *symbol_of(const char *unit) {
    return strcmp(unit, "Angstrom") == 0 ? "Å" : strcmp(unit, "Angstrom3") == 0 ? "Å³" : unit;
}

// Fills the table with the means of every series from its first to its last row, and returns their
// digests in its order. Lowers the last row to one that all series have.
static const vz_digest *digest_thermo(vz_picture *picture, vz_h5 *file, int64_t rows[2]) {
    vz_table *table = &picture->table;
    vz_buffer digests = {0};
    int64_t end = rows[1] + 1;
    for (int pass = 0; pass < 2; pass++) // a running job's series may differ in length
        for (size_t n = 0;; n++) {
            VZ_AUTO_FREE char *name = vz_h5_member(file, "/thermo", n);
            if (!name)
                break;
            VZ_AUTO_FREE char *path = vz_format("/thermo/%s", name);
            const vz_h5_shape shape = vz_h5_shape_of(file, path);
            end = shape.rank == 1 ? VZ_MAX(rows[0], VZ_MIN(end, shape.sizes[0])) : end;
            if (pass == 0 || shape.rank != 1)
                continue;
            VZ_AUTO_FREE char *unit = vz_h5_has(file, path, "unit")
                                          ? vz_h5_get_text(file, path, "unit", 0)
                                          : vz_format("1");
            const vz_digest digest = vz_picture_digest(picture, file, path, rows[0], end - rows[0]);
            vz_buffer_append(&digests, &digest, sizeof digest);
            table->rows = digest.count;
            memcpy(vz_table_add(table, symbol_of(unit), "%s", name), digest.means,
                   digest.count * sizeof *digest.means);
        }
    rows[1] = end - 1;
    vz_rescale_times(table);
    return vz_picture_keep(picture, digests.data);
}

// Whether a column exists, and changes by more than its rounding.
static bool varies(const vz_table *table, const vz_table_column *column) {
    for (size_t n = 1; column && n < table->rows; n++)
        if (fabs(column->values[n] - *column->values) > 1e-12 * fabs(*column->values))
            return true;
    return false;
}

// One panel for all groups' columns with this ending that change.
static void add_groups(vz_picture *picture, const vz_table_column *x, const char *title,
                       const char *ending) {
    const vz_table *table = &picture->table;
    vz_plot_panel *panel = NULL;
    size_t count = 0;
    for (const vz_table_column *y = table->columns; y < table->columns + table->count; y++) {
        const char *dot = strchr(y->name, '.');
        if (!dot || strcmp(dot + 1, ending) != 0 || !varies(table, y) || count == VZ_MAX_SERIES)
            continue;
        panel = panel ? panel : vz_add_panel(picture, title, x, ending, y->unit);
        panel->series[count++] =
            (vz_plot_series){VZ_PICTURE_TEXT(picture, "%.*s", (int)(dot - y->name), y->name),
                             VZ_PLOT_LINE, x->values, y->values, table->rows};
    }
}

// One panel for the three components, if the run has them.
static void add_vector(vz_picture *picture, const vz_table_column *x, const char *name) {
    static const char *const axes[] = {"x", "y", "z"};
    vz_plot_panel *panel = NULL;
    for (int a = 0; a < 3; a++) {
        const vz_table_column *y =
            vz_table_find(&picture->table, VZ_PICTURE_TEXT(picture, "%s_%s", name, axes[a]));
        if (!y)
            return;
        panel = panel ? panel : vz_add_panel(picture, NULL, x, name, y->unit);
        panel->series[a] =
            (vz_plot_series){axes[a], VZ_PLOT_LINE, x->values, y->values, picture->table.rows};
    }
}

// The pressure and the volume of a wire or slab take in its vacuum, and their titles say so.
static const char *title_of(vz_h5 *file, const char *name) {
    const bool is_of_cell = strcmp(name, "pressure") == 0 || strcmp(name, "volume") == 0;
    for (int a = 0; a < 3 && is_of_cell && vz_h5_exists(file, VZ_H5MD_PARTICLES "/box"); a++) {
        VZ_AUTO_FREE char *boundary = vz_h5_get_text(file, VZ_H5MD_PARTICLES "/box", "boundary", a);
        if (strcmp(boundary, "none") == 0)
            return "Of the whole cell";
    }
    return NULL;
}

// The curves of one quantity against another, for the stages that drive the first.
static vz_status add_responses(vz_picture *picture, vz_h5 *file, const int64_t rows[2]) {
    VZ_AUTO(vz_node_free) vz_node protocol = vz_protocol_read(file);
    VZ_AUTO(vz_buffer_free) vz_buffer stages = {0};
    for (vz_drawn_stage stage = {.first = rows[0]}; stage.first <= rows[1];
         stage.first += stage.rows) {
        stage.rows = vz_thermo_rows_of_stage(file, stage.first, rows[1], &stage.number);
        stage.facts = vz_protocol_stage(&protocol, stage.number);
        vz_buffer_append(&stages, &stage, sizeof stage);
    }
    const vz_drawn_run run = {file, (void *)stages.data, stages.size / sizeof *run.stages};
    vz_add_caloric_curve(picture, &run);
    vz_add_drag_forces(picture, &run);
    VZ_TRY(vz_add_stress_and_strain(picture, &run));
    return vz_h5_status(file);
}

vz_status vz_paint_thermo(vz_picture *picture, vz_h5 *file) {
    const vz_picture_settings *settings = picture->settings;
    const vz_table *table = &picture->table;
    const vz_frame_choice choice = {.stage = settings->stage, .reading = VZ_PLAIN_READING};
    int64_t rows[2];
    VZ_TRY(vz_frames_thermo_rows(file, settings->input, &choice, rows));
    const vz_digest *digests = digest_thermo(picture, file, rows);
    VZ_TRY(vz_h5_status(file));
    const vz_table_column *x, *columns[VZ_MAX_PANELS];
    VZ_TRY(vz_error_context(vz_find_column(table, settings->x ? settings->x : "time", &x), "x"));
    size_t count = 0;
    if (settings->y)
        VZ_TRY(vz_chosen_columns(picture, columns, &count));
    static const char *const usual[] = {
        "temperature", "potential_energy",       "conserved_energy", "pressure",
        "volume",      "quantum_kinetic_energy", "walker",           "swap_acceptance",
        "timestep",    "electronic_loss"};
    for (size_t u = 0; u < VZ_COUNT(usual) && !settings->y; u++) {
        columns[count] = vz_table_find(table, usual[u]);
        count += strcmp(usual[u], "volume") == 0 ? varies(table, columns[count]) : !!columns[count];
    }
    for (size_t c = 0; c < count; c++)
        vz_picture_add_digest(picture,
                              vz_add_panel(picture, title_of(file, columns[c]->name), x,
                                           columns[c]->name, columns[c]->unit),
                              NULL, (vz_digest){table->rows, x->values},
                              digests[columns[c] - table->columns]);
    if (settings->x || settings->y)
        return VZ_OK;
    add_vector(picture, x, "polarisation");
    add_groups(picture, x, "Composition", "atoms");
    add_groups(picture, x, "Groups", "temperature");
    add_groups(picture, x, "Heat and work put in", "heat");
    add_groups(picture, x, "Springs, walls and forces", "restraint_energy");
    return add_responses(picture, file, rows);
}
