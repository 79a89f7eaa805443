// Curves from a table.
#include "pictures/curves.h"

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
    {"cna", "Common-neighbour analysis", " fcc hcp bcc ico diamond hexagonal_diamond ", NULL,
     "count"},
    {"diamond", "Diamond lattices", " cubic hexagonal other ", NULL, "count"},
    {"diamond", "Their neighbours", " cubic_first cubic_second hexagonal_first hexagonal_second ",
     NULL, "count"},
    {"wigner-seitz", "Point defects", " vacancies interstitials antisites escaped ", NULL, "count"},
    {"wigner-seitz", "Vacancies by site", "", "vacancies_", "count"},
    {"wigner-seitz", "Interstitials by element", "", "interstitials_", "count"},
    {"adf", "Angular distribution", " adf ", "adf_", "density of angles"},
    {"structure-factor", "Structure factor", " S ", "S_", "S(k)"},
    {"structure-factor", "On a log scale", " S ", NULL, "S(k)", VZ_PLOT_LINE, VZ_PLOT_LINEAR,
     VZ_PLOT_LOG},
    {"clusters", "Clusters", " clusters ", NULL, "clusters"},
    {"clusters", "Their sizes", " largest mean_size ", NULL, "size"},
    {"warren-cowley", "Short-range order", "", "alpha_", "α"},
    {"composition", "Composition by depth", "", "share_", "share", VZ_PLOT_MARKED_LINE},
    {"composition", "Atoms in each row", " atoms ", NULL, "atoms", VZ_PLOT_MARKED_LINE},
    {"msd", "Mean-square displacement", " msd ", "msd_", "MSD"},
    {"msd", "By axis", " msd x y z ", NULL, "MSD", VZ_PLOT_LINE, VZ_PLOT_LOG, VZ_PLOT_LOG},
    {"vacf", "Velocity autocorrelation", " vacf ", "vacf_", "C(t)"},
    {"spectrum", "Vibrational spectrum", " dos ", "dos_", "density of states"},
    {"infrared", "Infrared spectrum", " absorption ", NULL, "index × absorption"},
    {"infrared", "Infrared spectrum", " cross_section ", NULL, "cross section"},
    {"raman", "Raman spectrum", " activity isotropic anisotropic ", NULL, "activity"},
    {"dielectric", "Dielectric constant so far", " epsilon ", "epsilon_", "ε"},
    {"polarisation", "Polarisation", " polarisation ", "polarisation_", "P", VZ_PLOT_MARKED_LINE},
    {"dos", "Density of states", " dos ", "dos_", "density"},
    {"dos", "States below the energy", " states ", "states_", "states"},
    {"lindemann", "Lindemann index", " lindemann ", NULL, "index", VZ_PLOT_MARKED_LINE},
    {"caloric", "Caloric curve", " potential_energy ", NULL, "potential energy",
     VZ_PLOT_MARKED_LINE},
    {"caloric", "Volume", " volume ", NULL, "volume", VZ_PLOT_MARKED_LINE},
    {"steady", NULL, " potential_energy ", NULL, "potential energy", VZ_PLOT_MARKED_LINE},
    {"steady", NULL, " temperature ", NULL, "temperature", VZ_PLOT_MARKED_LINE},
    {"conductivity", "Thermal conductivity", " kappa kappa_xx kappa_yy kappa_zz ", NULL, "κ"},
    {"conductivity", "Thermal conductivity", " kappa_source_side kappa_sink_side ", NULL, "κ"},
    {"conductivity", "Conductance between the baths", " conductance ", NULL, "G"},
    {"conductivity", "Conductance of the interface", " interface_conductance ", NULL, "G"},
    {"conductivity", "Heat of the baths", " source_heat sink_heat ", NULL, "heat"},
    {"slices", "Temperature", " temperature ", NULL, "temperature", VZ_PLOT_MARKED_LINE},
    {"slices", "Density", " density ", NULL, "density", VZ_PLOT_MARKED_LINE},
    {"slices", "Elements", "", "number_density_", "number density"},
    {"slices", "Velocity", "", "velocity_", "velocity"},
    {"slices", "Stress", "", "stress_", "stress"},
    {"spectral", "Spectral conductivity", " conductivity quantum ", NULL, "κ(f)"},
    {"spectral", "Its running integral", " integral quantum_integral ", NULL, "κ"},
    {"spectral", "Transmission", " transmission ", NULL, "transmission"},
    {"spectral", "Mean free path", " mean_free_path ", NULL, "λ", VZ_PLOT_POINTS, VZ_PLOT_LINEAR,
     VZ_PLOT_LOG},
    {"viscosity", "Shear viscosity", " viscosity viscosity_yz viscosity_xz viscosity_xy ", NULL,
     "η"},
    {"ionic_conductivity", "Ionic conductivity", " sigma ", "sigma_", "σ"},
    {"free_energy", "Free energy", " free_energy forward backward ", NULL, "free energy"},
    {"free_energy", "Standard error", " error ", NULL, "error"},
    {"free_energy", "Liquid minus solid", " liquid_minus_solid ", NULL, "ΔG"},
    {"exchange", "Heat capacity", " heat_capacity ", NULL, "heat capacity", VZ_PLOT_MARKED_LINE},
    {"exchange", "Caloric curve", " potential_energy ", NULL, "potential energy",
     VZ_PLOT_MARKED_LINE},
    {"exchange", "Exchanges with the next replica", " acceptance ", NULL, "acceptance",
     VZ_PLOT_MARKED_LINE},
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

vz_status vz_find_column(const vz_table *table, const char *name, const vz_table_column **found) {
    *found = name ? vz_table_find(table, name) : NULL;
    VZ_AUTO(vz_buffer_free) vz_buffer names = {0};
    for (size_t c = 0; c < table->count && !*found; c++)
        vz_buffer_print(&names, " %s", table->columns[c].name);
    VZ_REQUIRE(*found, "there is no column '%s'; there are:%s", name ? name : "", names.data);
    return VZ_OK;
}

vz_status vz_chosen_columns(const vz_picture *picture, const vz_table_column **columns,
                            size_t *count) {
    const vz_node *y = picture->settings->y;
    *count = y->kind == VZ_NODE_SCALAR ? 1 : y->count;
    if (*count < 1 || *count > VZ_MAX_PANELS)
        return VZ_BAD_VALUE(y, "expected 1 to %d columns", VZ_MAX_PANELS);
    for (size_t c = 0; c < *count; c++)
        VZ_TRY(vz_node_context(
            vz_find_column(&picture->table, y->count ? y->children[c].text : y->text, &columns[c]),
            y));
    return VZ_OK;
}

vz_plot_panel *vz_add_panel(vz_picture *picture, const char *title, const vz_table_column *x,
                            const char *name, const char *unit) {
    picture->panels[picture->count] = (vz_plot_panel){
        title, {label_of(picture, x->name, x->unit)}, {label_of(picture, name, unit)}};
    return &picture->panels[picture->count++];
}

void vz_split_at_reversal(vz_plot_series *series) {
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

// The time starts anew with each file of a list, and no line joins two files.
static void split_caloric_curve(vz_plot_series *series, const vz_table_column *time) {
    const vz_plot_series whole = *series;
    size_t files = 1;
    for (size_t n = 1; time && n < whole.count; n++)
        files += time->values[n] <= time->values[n - 1];
    if (files == 1)
        vz_split_at_reversal(series);
    else if (files > VZ_MAX_SERIES || 2 * files > whole.count)
        series->style = VZ_PLOT_POINTS;
    else
        for (size_t n = 1; n < whole.count; n++)
            if (time->values[n] <= time->values[n - 1]) {
                series->count -= whole.count - n;
                *++series =
                    (vz_plot_series){NULL, whole.style, whole.x + n, whole.y + n, whole.count - n};
            }
}

// A caloric table of one run that neither heats nor cools shows no more than a course in time.
static bool is_steady_run(const vz_table *table) {
    const char *summary = table->summary.data;
    const char *input =
        summary && strcmp(table->kind, "caloric") == 0 ? strstr(summary, "rows of /thermo") : NULL;
    return input && !strstr(input + 1, "rows of /thermo") && !strstr(input, "\nheating") &&
           !strstr(input, "\ncooling");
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
        panel = panel ? panel : vz_add_panel(picture, how->title, x, how->label, y->unit);
        const char *label = is_part       ? label_of(picture, y->name + strlen(how->prefix), "")
                            : how->prefix ? "all"
                                          : label_of(picture, y->name, "");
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
        split_caloric_curve(panel->series, vz_table_find(table, "time"));
}

// A panel for each degree of Steinhardt's q, and one for its w.
static void add_bond_orders(vz_picture *picture, const vz_table_column *x) {
    VZ_AUTO(vz_buffer_free) vz_buffer third_orders = {0};
    const vz_table *table = &picture->table;
    for (const vz_table_column *y = table->columns; y < table->columns + table->count; y++) {
        if (*y->name == 'w')
            vz_buffer_print(&third_orders, " %s ", y->name);
        if (*y->name != 'q' || strchr(y->name, '_') || picture->count + 1 >= VZ_MAX_PANELS)
            continue;
        VZ_AUTO_FREE char *names = vz_format(" %s ", y->name);
        VZ_AUTO_FREE char *prefix = vz_format("%s_", y->name);
        follow_recipe(picture, &(recipe){table->kind, "Bond order", names, prefix, y->name}, x);
    }
    if (third_orders.size > 0)
        follow_recipe(picture, &(recipe){table->kind, "Third order", third_orders.data, NULL, "w"},
                      x);
}

// The table's last columns count the things that have `least`, `least` + 1, … of something.
static void add_histogram(vz_picture *picture, size_t least, const char *x, const char *y) {
    const vz_table *table = &picture->table;
    VZ_AUTO_FREE char *name = vz_format("n%zu", least);
    const vz_table_column *first = vz_table_find(table, name);
    if (!first)
        return;
    const size_t count = table->count - (size_t)(first - table->columns);
    double *values = VZ_PICTURE_NEW(picture, double, 3 * count);
    for (size_t n = 0; n < count; n++) {
        values[n] = (double)(least + n);
        values[count + n] = first[n].values[0];
        values[2 * count + n] = first[n].values[table->rows - 1];
    }
    picture->panels[picture->count++] =
        (vz_plot_panel){"Distribution",
                        {x},
                        {y},
                        {{"first frame", VZ_PLOT_MARKED_LINE, values, values + count, count},
                         {"last frame", VZ_PLOT_MARKED_LINE, values, values + 2 * count, count}}};
}

void vz_rescale_times(vz_table *table) {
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
    vz_rescale_times(table);
    const bool is_steady = is_steady_run(table);
    const vz_table_column *x = is_steady || strcmp(table->columns->name, "frame") == 0
                                   ? vz_table_find(table, "time")
                                   : NULL;
    if (strcmp(table->kind, "infrared") == 0 || strcmp(table->kind, "raman") == 0)
        x = vz_table_find(table, "wavenumber");
    x = x ? x : table->columns;
    if (settings->x)
        VZ_TRY(vz_error_context(vz_find_column(table, settings->x, &x), "x"));
    const char *kind = is_steady && !settings->x ? "steady" : table->kind;
    for (const recipe *how = recipes; how < recipes + VZ_COUNT(recipes) && !settings->y; how++)
        if (strcmp(how->kind, kind) == 0)
            follow_recipe(picture, how, x);
    if (!settings->y && strcmp(table->kind, "coordination") == 0)
        add_histogram(picture, 0, "neighbours", "atoms");
    if (!settings->x && !settings->y && strcmp(table->kind, "plumed") == 0)
        vz_add_hills(picture);
    if (!settings->y && strcmp(table->kind, "clusters") == 0)
        add_histogram(picture, 1, "atoms (16 or more in the last)", "clusters");
    if (!settings->y && strcmp(table->kind, "steinhardt") == 0)
        add_bond_orders(picture, x);

    const vz_table_column *columns[VZ_MAX_PANELS];
    size_t count = 0;
    if (settings->y)
        VZ_TRY(vz_chosen_columns(picture, columns, &count));
    for (size_t c = 0; c < table->count && count < VZ_MAX_PANELS && !settings->y && !picture->count;
         c++)
        if (&table->columns[c] != x)
            columns[count++] = &table->columns[c];
    for (size_t c = 0; c < count; c++)
        vz_picture_add_digest(
            picture, vz_add_panel(picture, NULL, x, columns[c]->name, columns[c]->unit), NULL,
            (vz_digest){table->rows, x->values}, (vz_digest){table->rows, columns[c]->values});
    vz_add_marks(picture, table, 0);
    return VZ_OK;
}
