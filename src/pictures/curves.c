// Curves from a table, or from /thermo of a trajectory.
#include "pictures/pictures.h"

#include "analysis/frames.h"
#include "core/units.h"

#include <string.h>

// A panel shows the columns whose names are listed between blanks, and those with `prefix`.
typedef struct {
    const char *kind, *title, *names, *prefix, *label;
    vz_plot_style style;
    vz_plot_scale x_scale, y_scale;
} recipe;

static const recipe recipes[] = {
    {"rdf", "Radial distribution", " g ", "g_", "g(r)"},
    {"rdf", "Radial distribution", " density ", "density_", "density of neighbours"},
    {"rdf", "Neighbours within r", " n ", "n_", "neighbours"},
    {"coordination", "Coordination", " mean ", "mean_", "neighbours"},
    {"cna", "Common-neighbour analysis", " fcc hcp bcc ico ", NULL, "count"},
    {"msd", "Mean-square displacement", " msd ", "msd_", "MSD"},
    {"msd", "By axis", " msd x y z ", NULL, "MSD", VZ_PLOT_LINE, VZ_PLOT_LOG, VZ_PLOT_LOG},
    {"vacf", "Velocity autocorrelation", " vacf ", "vacf_", "C(t)"},
    {"spectrum", "Vibrational spectrum", " dos ", "dos_", "density of states"},
    {"lindemann", "Lindemann index", " lindemann ", NULL, "index", VZ_PLOT_MARKED_LINE},
    {"caloric", "Caloric curve", " potential_energy ", NULL, "potential energy",
     VZ_PLOT_MARKED_LINE},
    {"caloric", "Volume", " volume ", NULL, "volume", VZ_PLOT_MARKED_LINE},
    {"conductivity", "Thermal conductivity", " kappa kappa_xx kappa_yy kappa_zz ", NULL,
     "κ, W/(m K)"},
    {"training", "Learning curve", " batches validation training ", NULL, "RMSE", VZ_PLOT_LINE,
     VZ_PLOT_LINEAR, VZ_PLOT_LOG},
};

static const char *label_of(vz_picture *picture, const char *name, const char *unit) {
    const bool has_unit = *unit && strcmp(unit, "1") != 0;
    char *label = vz_picture_keep(
        picture, vz_format("%s%s%s", name, has_unit ? ", " : "", has_unit ? unit : ""));
    for (char *c = label; (c = strpbrk(c, "_"));)
        *c = ' ';
    return label;
}

static vz_status find_column(const vz_table *table, const char *name,
                             const vz_table_column **found) {
    *found = name ? vz_table_find(table, name) : NULL;
    VZ_AUTO(vz_buffer_free) vz_buffer names = {0};
    for (size_t c = 0; c < table->count && !*found; c++)
        vz_buffer_print(&names, " %s", table->columns[c].name);
    VZ_REQUIRE(*found, "there is no column '%s'; there are:%s", name ? name : "", names.data);
    return VZ_OK;
}

// The columns that `y` names.
static vz_status chosen_columns(const vz_picture *picture, const vz_table_column **columns,
                                size_t *count) {
    const vz_node *y = picture->settings->y;
    *count = y->kind == VZ_NODE_SCALAR ? 1 : y->count;
    if (*count < 1 || *count > VZ_MAX_PANELS)
        return VZ_BAD_VALUE(y, "expected 1 to %d columns", VZ_MAX_PANELS);
    for (size_t c = 0; c < *count; c++)
        VZ_TRY(vz_node_context(
            find_column(&picture->table, y->count ? y->children[c].text : y->text, &columns[c]),
            y));
    return VZ_OK;
}

static vz_plot_panel *add_panel(vz_picture *picture, const char *title, const vz_table_column *x,
                                const char *name, const char *unit) {
    picture->panels[picture->count] = (vz_plot_panel){
        title, {label_of(picture, x->name, x->unit)}, {label_of(picture, name, unit)}};
    return &picture->panels[picture->count++];
}

// A curve that turns back is drawn as heating and cooling.
static void split_at_turn(vz_plot_series *series) {
    const size_t last = series->count - 1;
    size_t turn = 0;
    for (size_t n = 0; n <= last; n++)
        turn = fabs(series->x[n] - series->x[0]) > fabs(series->x[turn] - series->x[0]) ? n : turn;
    const double way = series->x[turn] - series->x[0];
    if (fabs(series->x[turn] - series->x[last]) <= 0.25 * fabs(way))
        return;
    series[1] = (vz_plot_series){way > 0 ? "cooling" : "heating", series->style, series->x + turn,
                                 series->y + turn, series->count - turn};
    series->label = way > 0 ? "heating" : "cooling";
    series->count = turn + 1;
}

static void follow_recipe(vz_picture *picture, const recipe *how, const vz_table_column *x) {
    const vz_table *table = &picture->table;
    vz_plot_panel *panel = NULL;
    size_t count = 0;
    for (const vz_table_column *y = table->columns; y < table->columns + table->count; y++) {
        VZ_AUTO_FREE char *word = vz_format(" %s ", y->name);
        const bool is_part = how->prefix && strncmp(y->name, how->prefix, strlen(how->prefix)) == 0;
        if (count == VZ_MAX_SERIES || (!is_part && !strstr(how->names, word)))
            continue;
        panel = panel ? panel : add_panel(picture, how->title, x, how->label, y->unit);
        const char *label = is_part       ? label_of(picture, y->name + strlen(how->prefix), "")
                            : how->prefix ? "all"
                                          : y->name;
        panel->series[count++] =
            (vz_plot_series){label, table->rows < 10 ? VZ_PLOT_MARKED_LINE : how->style, x->values,
                             y->values, table->rows};
    }
    if (!panel)
        return;
    panel->x.scale = how->x_scale;
    panel->y.scale = how->y_scale;
    panel->y.shows_zero = strcmp(how->kind, "spectrum") == 0;
    if (count == 1)
        panel->series->label = NULL;
    if (count == 1 && strcmp(x->name, "temperature") == 0 && strcmp(table->kind, "caloric") == 0)
        split_at_turn(panel->series);
}

static void add_coordination_histogram(vz_picture *picture) {
    const vz_table *table = &picture->table;
    const vz_table_column *first = vz_table_find(table, "n0");
    if (!first)
        return;
    const size_t count = table->count - (size_t)(first - table->columns);
    double *values = VZ_PICTURE_NEW(picture, double, 3 * count);
    for (size_t n = 0; n < count; n++) {
        values[n] = (double)n;
        values[count + n] = first[n].values[0];
        values[2 * count + n] = first[n].values[table->rows - 1];
    }
    picture->panels[picture->count++] =
        (vz_plot_panel){"Distribution",
                        {"neighbours"},
                        {"atoms"},
                        {{"first frame", VZ_PLOT_MARKED_LINE, values, values + count, count},
                         {"last frame", VZ_PLOT_MARKED_LINE, values, values + 2 * count, count}}};
}

// Long times read better in ps or ns.
static void rescale_times(vz_table *table) {
    for (vz_table_column *column = table->columns; column < table->columns + table->count;
         column++) {
        double longest = 0;
        for (size_t n = 0; n < table->rows; n++)
            longest = fmax(longest, column->values[n]);
        if (strcmp(column->unit, "fs") != 0 || longest < 5e3)
            continue;
        column->unit[0] = longest < 5e6 ? 'p' : 'n';
        for (size_t n = 0; n < table->rows; n++)
            column->values[n] /= longest < 5e6 ? VZ_FS_PER_PS : 1e6;
    }
}

vz_status vz_paint_table(vz_picture *picture, const char *path) {
    const vz_picture_settings *settings = picture->settings;
    vz_table *table = &picture->table;
    VZ_TRY(vz_table_load(path, table));
    VZ_REQUIRE(table->rows > 0 && table->count > 1, "%s has no curve to draw", path);
    rescale_times(table);
    const vz_table_column *x =
        strcmp(table->columns->name, "frame") == 0 ? vz_table_find(table, "time") : NULL;
    x = x ? x : table->columns;
    if (settings->x)
        VZ_TRY(vz_error_context(find_column(table, settings->x, &x), "x"));
    for (const recipe *how = recipes; how < recipes + VZ_COUNT(recipes) && !settings->y; how++)
        if (strcmp(how->kind, table->kind) == 0)
            follow_recipe(picture, how, x);
    if (!settings->y && strcmp(table->kind, "coordination") == 0)
        add_coordination_histogram(picture);

    const vz_table_column *columns[VZ_MAX_PANELS];
    size_t count = 0;
    if (settings->y)
        VZ_TRY(chosen_columns(picture, columns, &count));
    for (size_t c = 0; c < table->count && count < VZ_MAX_PANELS && !settings->y && !picture->count;
         c++)
        if (&table->columns[c] != x)
            columns[count++] = &table->columns[c];
    for (size_t c = 0; c < count; c++)
        vz_picture_add_digest(
            picture, add_panel(picture, NULL, x, columns[c]->name, columns[c]->unit), NULL,
            (vz_digest){table->rows, x->values}, (vz_digest){table->rows, columns[c]->values});
    return VZ_OK;
}

// H5MD spells its units in ASCII.
static const char *symbol_of(const char *unit) {
    return strcmp(unit, "Angstrom") == 0 ? "Å" : strcmp(unit, "Angstrom3") == 0 ? "Å³" : unit;
}

// Fills the table with the means of every series from its first to its last row, and returns their
// digests in its order.
static const vz_digest *digest_thermo(vz_picture *picture, vz_h5 *file, const int64_t rows[2]) {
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
    rescale_times(table);
    return vz_picture_keep(picture, digests.data);
}

static double range_of(const double *values, size_t count) {
    double least = HUGE_VAL, greatest = -HUGE_VAL;
    for (size_t n = 0; n < count; n++) {
        least = fmin(least, values[n]);
        greatest = fmax(greatest, values[n]);
    }
    return greatest - least;
}

// Whether values go somewhere after their first tenth, rather than scatter about one level.
static bool is_driven(const double *values, size_t count) {
    const size_t first = count / 10;
    double way = 0;
    for (size_t n = first + 1; n < count; n++)
        way += fabs(values[n] - values[n - 1]);
    return range_of(values + first, count - first) > 0.2 * way && count >= 10;
}

// Adds y against x if both are stored, and x changes by far more than its noise.
static void add_response(vz_picture *picture, const char *title, const char *x_name,
                         const char *y_name, size_t points) {
    const vz_table *table = &picture->table;
    const vz_table_column *x = vz_table_find(table, x_name), *y = vz_table_find(table, y_name);
    if (!x || !y)
        return;
    const size_t count = VZ_MIN(points, table->rows);
    double *means = VZ_PICTURE_NEW(picture, double, 3 * count), *weights = means + 2 * count;
    for (size_t n = 0; n < table->rows; n++) {
        const size_t bin = n * count / table->rows;
        weights[bin]++;
        means[bin] += (x->values[n] - means[bin]) / weights[bin];
        means[count + bin] += (y->values[n] - means[count + bin]) / weights[bin];
    }
    if (!is_driven(means, count))
        return;
    vz_plot_series *series = add_panel(picture, title, x, y->name, y->unit)->series;
    *series = (vz_plot_series){NULL, count < 100 ? VZ_PLOT_MARKED_LINE : VZ_PLOT_LINE, means,
                               means + count, count};
    if (strcmp(x_name, "temperature") == 0)
        split_at_turn(series);
}

// Along the axis that was strained most, unless the cell only swelled or shrank.
static void add_stress_and_strain(vz_picture *picture) {
    static const char *const strains[] = {"strain_xx", "strain_yy", "strain_zz"};
    static const char *const stresses[] = {"stress_xx", "stress_yy", "stress_zz"};
    double ranges[3];
    for (int a = 0; a < 3; a++) {
        const vz_table_column *strain = vz_table_find(&picture->table, strains[a]);
        ranges[a] = strain ? range_of(strain->values, picture->table.rows) : 0;
    }
    for (int a = 0; a < 3; a++)
        if (ranges[a] > 1.2 * fmax(ranges[(a + 1) % 3], ranges[(a + 2) % 3]))
            add_response(picture, "Stress and strain", strains[a], stresses[a], 160);
}

vz_status vz_paint_thermo(vz_picture *picture, vz_h5 *file) {
    const vz_picture_settings *settings = picture->settings;
    const vz_table *table = &picture->table;
    const vz_frame_choice choice = {.stage = settings->stage, .reading.frame = VZ_UNSET};
    int64_t rows[2];
    VZ_TRY(vz_frames_thermo_rows(file, settings->input, &choice, rows));
    const vz_digest *digests = digest_thermo(picture, file, rows);
    VZ_TRY(vz_h5_status(file));
    const vz_table_column *x, *columns[VZ_MAX_PANELS];
    VZ_TRY(vz_error_context(find_column(table, settings->x ? settings->x : "time", &x), "x"));
    size_t count = 0;
    if (settings->y)
        VZ_TRY(chosen_columns(picture, columns, &count));
    static const char *const usual[] = {"temperature", "potential_energy", "conserved_energy",
                                        "pressure", "volume"};
    for (size_t u = 0; u < VZ_COUNT(usual) && !settings->y; u++) {
        columns[count] = vz_table_find(table, usual[u]);
        const bool is_fixed =
            strcmp(usual[u], "volume") == 0 && columns[count] &&
            !(range_of(columns[count]->values, table->rows) > 1e-12 * *columns[count]->values);
        count += columns[count] && !is_fixed;
    }
    for (size_t c = 0; c < count; c++)
        vz_picture_add_digest(
            picture, add_panel(picture, NULL, x, columns[c]->name, columns[c]->unit), NULL,
            (vz_digest){table->rows, x->values}, digests[columns[c] - table->columns]);
    if (!settings->x && !settings->y) {
        add_response(picture, "Caloric curve", "temperature", "potential_energy", 40);
        add_stress_and_strain(picture);
    }
    return VZ_OK;
}
