// Lays the curves of several files over each other. A file has one colour, and curves of one name
// have one pattern of dashes.
#include "pictures/pictures.h"

#include "core/units.h"

#include <string.h>

typedef struct {
    vz_plot_panel panel;
    vz_buffer series; // of vz_plot_series
    vz_buffer names;  // of const char *: those of its curves in their own pictures
    int files;        // as bits
} shared_panel;

static bool same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

// Femtoseconds in the unit of an axis of time, or 0 for any other axis.
static double time_unit_of(const vz_plot_axis *axis) {
    const char *unit = axis->label ? strrchr(axis->label, ' ') : NULL;
    return same_text(unit, " fs")   ? 1
           : same_text(unit, " ps") ? VZ_FS_PER_PS
           : same_text(unit, " ns") ? VZ_FS_PER_PS * VZ_FS_PER_PS
                                    : 0;
}

// Runs of different lengths may count their times in different units.
static bool same_axis(const vz_plot_axis *a, const vz_plot_axis *b) {
    for (size_t n = 0; a->marks && b->marks && (a->mark_names[n] || b->mark_names[n]); n++)
        if (!same_text(a->mark_names[n], b->mark_names[n]))
            return false;
    if (a->label && b->label && time_unit_of(a) > 0 && time_unit_of(b) > 0)
        return strncmp(a->label, b->label, strlen(a->label) - 2) == 0;
    return same_text(a->label, b->label) && a->scale == b->scale && !a->marks == !b->marks;
}

// Converts values to the unit of another axis. Paths through the Brillouin zones of two cells are
// stretched so that their named points meet.
static const double *convert(vz_picture *whole, const vz_plot_axis *from, const vz_plot_axis *to,
                             const double *values, size_t count) {
    if (!from->marks && time_unit_of(from) == time_unit_of(to))
        return values;
    double *converted = VZ_PICTURE_NEW(whole, double, count);
    for (size_t i = 0; i < count; i++) {
        size_t n = 0;
        while (from->marks && from->mark_names[n + 1] && from->mark_names[n + 2] &&
               values[i] > from->marks[n + 1])
            n++;
        if (!from->marks)
            converted[i] = values[i] * time_unit_of(from) / time_unit_of(to);
        else if (!from->mark_names[n + 1] || !(from->marks[n + 1] > from->marks[n]))
            converted[i] = to->marks[n];
        else
            converted[i] = to->marks[n] + (values[i] - from->marks[n]) *
                                              (to->marks[n + 1] - to->marks[n]) /
                                              (from->marks[n + 1] - from->marks[n]);
    }
    return converted;
}

// A panel with the same axes that the file has not drawn in yet, with the same title if there is
// one. Titles may hold results, such as a barrier.
static shared_panel *find_panel(vz_picture *whole, shared_panel *all, const vz_plot_panel *panel,
                                int file) {
    shared_panel *found = NULL;
    for (shared_panel *one = all; one < all + whole->count; one++) {
        if (one->files >> file & 1 || !same_axis(&one->panel.x, &panel->x) ||
            !same_axis(&one->panel.y, &panel->y))
            continue;
        if (same_text(one->panel.title, panel->title))
            return one;
        found = found ? found : one;
    }
    if (found) {
        found->panel.title = NULL;
        return found;
    }
    if (whole->count == VZ_MAX_PANELS)
        return NULL;
    all[whole->count].panel =
        (vz_plot_panel){panel->title, panel->x, panel->y, .is_parity = panel->is_parity};
    return &all[whole->count++];
}

static int dashes_for(shared_panel *into, const char *name) {
    size_t n = 0;
    while (n < into->names.size / sizeof name &&
           !same_text(((const char **)into->names.data)[n], name))
        n++;
    if (n == into->names.size / sizeof name)
        vz_buffer_append(&into->names, (const void *)&name, sizeof name);
    return (int)n;
}

static const char *joined(vz_picture *whole, const char *file, const char *name) {
    return name ? VZ_PICTURE_TEXT(whole, "%s: %s", file, name) : file;
}

// The noise behind a mean would hide the other files' curves, and is left out.
static void add_panel(vz_picture *whole, shared_panel *into, const vz_plot_panel *from, int file,
                      const char *label) {
    vz_plot_panel *panel = &into->panel;
    bool is_named = false;
    for (const vz_plot_series *own = from->series; own < from->series + VZ_MAX_SERIES && own->x;
         own++) {
        if (own->style == VZ_PLOT_FAINT_LINE)
            continue;
        vz_plot_series series = *own;
        series.x = convert(whole, &from->x, &panel->x, own->x, own->count);
        series.y = convert(whole, &from->y, &panel->y, own->y, own->count);
        if (own->style < VZ_PLOT_GUIDE) {
            series.label = own->label || !is_named ? joined(whole, label, own->label) : NULL;
            series.colour = file + 1;
            series.dashes = own->label ? dashes_for(into, own->label) : 0;
            is_named = true;
        } else if (own->label) {
            series.label = joined(whole, label, own->label);
        }
        vz_buffer_append(&into->series, &series, sizeof series);
    }
    int used = 0;
    while (used < VZ_MAX_MARKS && panel->marks[used].label)
        used++;
    for (int m = 0; used < VZ_MAX_MARKS && m < VZ_MAX_MARKS && from->marks[m].label; m++)
        panel->marks[used++] =
            (vz_plot_mark){joined(whole, label, from->marks[m].label), from->marks[m].place,
                           from->marks[m].is_level, file + 1};
    into->files |= 1 << file;
}

vz_status vz_overlay(vz_picture *whole, const vz_picture *parts, const char *const *labels,
                     size_t count) {
    shared_panel all[VZ_MAX_PANELS] = {0};
    for (int file = 0; file < (int)count; file++)
        for (const vz_plot_panel *panel = parts[file].panels;
             panel < parts[file].panels + parts[file].count; panel++) {
            shared_panel *into = panel->paint ? NULL : find_panel(whole, all, panel, file);
            if (into)
                add_panel(whole, into, panel, file, labels[file]);
        }
    int sharing = 0;
    for (shared_panel *one = all; one < all + whole->count; one++) {
        sharing |= one->files & (one->files - 1) ? one->files : 0;
        one->panel.overlaid = vz_picture_keep(whole, one->series.data);
        one->panel.overlaid_count = one->series.size / sizeof(vz_plot_series);
        whole->panels[one - all] = one->panel;
        vz_buffer_free(&one->names);
    }
    for (size_t file = 0; file < count; file++)
        VZ_REQUIRE(sharing >> file & 1,
                   "%s has no curve with the same axes as one of another file, so it cannot be "
                   "overlaid; plot it alone",
                   parts[file].settings->input);
    return VZ_OK;
}
