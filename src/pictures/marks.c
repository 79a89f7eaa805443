// Marks the values that an analysis has fitted. They stand in its summary, which a table keeps as
// comments, so tables that are already stored get their marks too.
#include "pictures/curves.h"

#include "core/number.h"

#include <string.h>

// The number after `phrase`, in the summary of a table of that kind, is a place on the axes whose
// labels start with `axis`.
static const struct {
    const char *kind, *phrase, *axis, *name, *unit;
} fits[] = {{"caloric", "melts at ", "temperature,", "melts at", " K"},
            {"caloric", "freezes at ", "temperature,", "freezes at", " K"},
            {"free_energy", "melting point ", "temperature,", "melting point", " K"},
            {"rdf", "\npeak ", "r,", "peak at", " Å"},
            {"adf", "\npeak ", "angle,", "peak at", "°"},
            {"structure-factor", "\npeak ", "k,", "peak at", "/Å"},
            {"spectrum", "\npeak ", "frequency,", "peak at", " THz"},
            {"conductivity", "thermal conductivity ", "κ,", "result", " W/(m K)"},
            {"viscosity", "viscosity ", "η,", "result", " mPa s"},
            {"ionic_conductivity", "ionic conductivity ", "σ,", "result", " S/m"}};

// What the summary says in a value's line, and the legend must not drop.
static const char *const conditions[][2] = {{"ordered compound", ", if ordered"},
                                            {"random solution", ", if random"},
                                            {"source's side", ", source's side"},
                                            {"sink's side", ", sink's side"},
                                            {"before trusting", ", needs more steps"}};

static const char *with_conditions(vz_picture *picture, const char *label, const char *summary,
                                   const char *value) {
    const char *line = value;
    while (line > summary && line[-1] != '\n')
        line--;
    for (size_t c = 0; c < VZ_COUNT(conditions); c++) {
        const char *found = strstr(line, conditions[c][0]);
        if (found && found < strchrnul(line, '\n'))
            label = VZ_PICTURE_TEXT(picture, "%s%s", label, conditions[c][1]);
    }
    return label;
}

static void add_mark(vz_plot_panel *panel, const char *axis, vz_plot_mark mark) {
    const char *labels[] = {panel->x.label, panel->y.label};
    vz_plot_mark *free_place = panel->marks;
    while (free_place < panel->marks + VZ_MAX_MARKS && free_place->label)
        free_place++;
    for (int a = 0; a < 2 && free_place < panel->marks + VZ_MAX_MARKS; a++)
        if (labels[a] && strncmp(labels[a], axis, strlen(axis)) == 0) {
            mark.is_level = a == 1;
            *free_place = mark;
        }
}

void vz_add_marks(vz_picture *picture, const vz_table *table, size_t first_panel) {
    const char *summary = table->summary.data, *limit = summary ? strchr(summary, '\0') : NULL;
    for (size_t f = 0; f < VZ_COUNT(fits) && summary; f++) {
        if (strcmp(fits[f].kind, table->kind) != 0)
            continue;
        for (const char *at = summary; (at = strstr(at, fits[f].phrase));) {
            at += strlen(fits[f].phrase);
            at += strspn(at, " ");
            vz_plot_mark mark = {0};
            const char *end = vz_scan_real(at, limit, &mark.place);
            if (!end)
                continue;
            mark.label = VZ_PICTURE_TEXT(picture, "%s %.*s%s", fits[f].name, (int)(end - at), at,
                                         fits[f].unit);
            mark.label = with_conditions(picture, mark.label, summary, at);
            for (size_t p = first_panel; p < picture->count; p++)
                add_mark(&picture->panels[p], fits[f].axis, mark);
        }
    }
}
