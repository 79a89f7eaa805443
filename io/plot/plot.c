#include "io/plot/plot.h"

#include "io/output.h"
#include "io/plot/plot_paint.h"
#include "io/plot/svg.h"

#include <string.h>

// In pixels. A panel holds its frame, and the labels and the legend around it.
enum { FRAME_WIDTH = 320, FRAME_HEIGHT = 260, LEFT = 84, TOP = 34, BELOW = 50, LEGEND_ROW = 18 };
enum { PANEL_WIDTH = LEFT + FRAME_WIDTH + 24, HEADING = 36, LETTER = 7, SPOT = 2, FEW = 200 };
enum { NARROWEST = 30 };

// Okabe and Ito's colours, which colour-blind readers can tell apart.
static const char *const colours[VZ_MAX_SERIES] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                   "#e69f00", "#56b4e9", "#000000", "#f0e442"};

#define GUIDE "stroke='#777' stroke-dasharray='5 4'"

typedef struct {
    vz_buffer *svg;
    vz_plot_ruler x, y;
    int width, height; // of the frame
} canvas;

typedef struct {
    double x, y; // from the frame's upper left corner; NaN if not shown
} pixel;

static const vz_plot_series *series_of(const vz_plot_panel *panel) {
    return panel->overlaid ? panel->overlaid : panel->series;
}

static size_t count_series(const vz_plot_panel *panel) {
    if (panel->overlaid)
        return panel->overlaid_count;
    size_t count = 0;
    while (count < VZ_MAX_SERIES && panel->series[count].x)
        count++;
    return count;
}

static void fit_rulers(const vz_plot_panel *panel, canvas *frame) {
    const vz_plot_axis *axes[] = {&panel->x, &panel->y};
    double least[2], greatest[2];
    for (int a = 0; a < 2; a++) {
        least[a] = axes[a]->shows_zero ? 0 : HUGE_VAL;
        greatest[a] = -least[a];
    }
    const vz_plot_series *series = series_of(panel);
    for (size_t s = 0; s < count_series(panel); s++)
        for (size_t i = 0; i < series[s].count; i++) {
            const double point[] = {vz_plot_coordinate(panel->x.scale, series[s].x[i]),
                                    vz_plot_coordinate(panel->y.scale, series[s].y[i])};
            for (int a = 0; a < 2 && !isnan(point[0] + point[1]); a++) {
                least[a] = fmin(least[a], point[a]);
                greatest[a] = fmax(greatest[a], point[a]);
            }
        }
    if (panel->is_parity) {
        least[0] = least[1] = fmin(least[0], least[1]);
        greatest[0] = greatest[1] = fmax(greatest[0], greatest[1]);
    }
    frame->x = panel->x.marks ? vz_plot_ruler_marked(&panel->x)
                              : vz_plot_ruler_make(panel->x.scale, least[0], greatest[0]);
    frame->y = vz_plot_ruler_make(panel->y.scale, least[1], greatest[1]);
}

// A painted frame takes its picture's proportions, within reason, and leaves room for the key.
static void fit_paint(const vz_plot_paint *paint, canvas *frame) {
    const double aspect = (paint->high[1] - paint->low[1]) / (paint->high[0] - paint->low[0]);
    frame->width = (int)fmax(FRAME_HEIGHT * fmin(1, 1 / aspect), NARROWEST);
    frame->height = (int)fmax(FRAME_HEIGHT * fmin(1, aspect), NARROWEST);
    frame->x =
        vz_plot_ruler_between(paint->low[0], paint->high[0], frame->width / (double)FRAME_WIDTH);
    frame->y =
        vz_plot_ruler_between(paint->low[1], paint->high[1], frame->height / (double)FRAME_HEIGHT);
}

static double fraction_along(const vz_plot_ruler *ruler, double coordinate) {
    return (coordinate - ruler->low) / (ruler->high - ruler->low);
}

static pixel pixel_of(const canvas *frame, const vz_plot_series *series, size_t i) {
    const double x = fraction_along(&frame->x, vz_plot_coordinate(frame->x.scale, series->x[i]));
    const double y = fraction_along(&frame->y, vz_plot_coordinate(frame->y.scale, series->y[i]));
    return (pixel){isnan(y) ? y : frame->width * x, frame->height * (1 - y)};
}

static void draw_axes(const canvas *frame, const vz_plot_panel *panel) {
    vz_buffer *svg = frame->svg;
    for (int t = 0; t < frame->x.count; t++) {
        const double x = frame->width * fraction_along(&frame->x, frame->x.ticks[t].coordinate);
        if (!panel->paint)
            vz_buffer_print(svg, "<path d='M%.1f 0v%d' stroke='#e4e4e4'/>", x, frame->height);
        vz_svg_text(svg, x, frame->height + 17, "text-anchor='middle'", frame->x.ticks[t].label);
    }
    size_t longest = 0;
    for (int t = 0; t < frame->y.count; t++) {
        longest = VZ_MAX(longest, strlen(frame->y.ticks[t].label));
        const double up = frame->height * fraction_along(&frame->y, frame->y.ticks[t].coordinate);
        if (!panel->paint)
            vz_buffer_print(svg, "<path d='M0 %.1fh%d' stroke='#e4e4e4'/>", frame->height - up,
                            frame->width);
        vz_svg_text(svg, -6, frame->height - up + 4, "text-anchor='end'", frame->y.ticks[t].label);
    }
    vz_buffer_print(svg, "<rect width='%d' height='%d' fill='none' stroke='#444'/>\n", frame->width,
                    frame->height);
    vz_svg_text(svg, frame->width / 2.0, -10, "text-anchor='middle' font-weight='bold'",
                panel->title);
    vz_svg_text(svg, frame->width / 2.0, frame->height + 37, "text-anchor='middle'",
                panel->x.label);
    vz_svg_text(svg, -frame->height / 2.0, fmax(14 - LEFT, -18 - LETTER * (double)longest),
                "text-anchor='middle' transform='rotate(-90)'", panel->y.label);
}

// Of the points that follow each other in one column of pixels, only the ends and extremes show.
static void trace_line(const canvas *frame, const vz_plot_series *series) {
    char command = 'M';
    for (size_t i = 0; i < series->count;) {
        const pixel first = pixel_of(frame, series, i++);
        if (isnan(first.x)) {
            command = 'M';
            continue;
        }
        pixel last = first;
        double top = first.y, bottom = first.y;
        for (; i < series->count && floor(pixel_of(frame, series, i).x) == floor(first.x); i++) {
            last = pixel_of(frame, series, i);
            top = fmin(top, last.y);
            bottom = fmax(bottom, last.y);
        }
        vz_buffer_print(frame->svg, "%c%.1f %.1f", command, first.x, first.y);
        if (bottom - top > 0.5)
            vz_buffer_print(frame->svg, "V%.1fV%.1fV%.1f", top, bottom, last.y);
        command = 'L';
    }
}

// Each spot is a stroke of no length, whose round caps make a disc.
static void trace_spots(const canvas *frame, const vz_plot_series *series) {
    enum { COLUMNS = FRAME_WIDTH / SPOT + 1, ROWS = FRAME_HEIGHT / SPOT + 1 };
    VZ_AUTO_FREE bool *taken = vz_alloc(COLUMNS, ROWS * sizeof *taken);
    for (size_t i = 0; i < series->count; i++) {
        const pixel spot = pixel_of(frame, series, i);
        if (isnan(spot.x))
            continue;
        bool *cell = &taken[(int)(spot.y / SPOT) * COLUMNS + (int)(spot.x / SPOT)];
        if (!*cell)
            vz_buffer_print(frame->svg, "M%.1f %.1fh0", spot.x, spot.y);
        *cell = true;
    }
}

// Both leave a path open for its data.
static void open_line(vz_buffer *svg, const vz_plot_series *series, const char *colour) {
    static const char *const patterns[] = {"7 3",  "2 2",         "8 2 2 2", "4 4",
                                           "12 3", "6 2 1 2 1 2", "1 4"};
    const vz_plot_style style = series->style;
    if (style == VZ_PLOT_GUIDE)
        vz_buffer_print(svg, "<path fill='none' " GUIDE " d='");
    else if (style == VZ_PLOT_FAINT_LINE || style == VZ_PLOT_STREAMLINE)
        vz_buffer_print(
            svg, "<path fill='none' stroke='%s' stroke-width='0.8' stroke-linejoin='round' d='",
            style == VZ_PLOT_FAINT_LINE ? "#b4d3e8" : "#35c8dc");
    else if (series->dashes > 0)
        vz_buffer_print(
            svg, "<path fill='none' stroke='%s' stroke-width='1.6' stroke-dasharray='%s' d='",
            colour, patterns[(size_t)(series->dashes - 1) % VZ_COUNT(patterns)]);
    else
        vz_buffer_print(
            svg, "<path fill='none' stroke='%s' stroke-width='1.6' stroke-linejoin='round' d='",
            colour);
}

static void open_spots(vz_buffer *svg, size_t count, const char *colour) {
    vz_buffer_print(svg, "<path stroke='%s' stroke-linecap='round' %s d='", colour,
                    count <= FEW ? "stroke-width='6'" : "stroke-width='3' stroke-opacity='0.7'");
}

// Draws a series, and its sample in the legend at `key` if it has a label.
static void draw_series(const canvas *frame, const vz_plot_series *series, const char *colour,
                        pixel key) {
    vz_buffer *svg = frame->svg;
    if (series->style != VZ_PLOT_POINTS) {
        open_line(svg, series, colour);
        trace_line(frame, series);
        if (series->label)
            vz_buffer_print(svg, "M%.0f %.0fh20", key.x, key.y);
        vz_buffer_print(svg, "'/>\n");
    }
    if (series->style == VZ_PLOT_POINTS || series->style == VZ_PLOT_MARKED_LINE) {
        open_spots(svg, series->count, colour);
        trace_spots(frame, series);
        vz_buffer_print(svg, "'/>\n");
        if (series->label) {
            open_spots(svg, 1, colour);
            vz_buffer_print(svg, "M%.0f %.0fh0'/>", key.x + 10, key.y);
        }
    }
    vz_svg_text(svg, key.x + 25, key.y + 4, "", series->label);
}

// Returns the place of a legend's next entry, and moves `*key` past it.
static pixel place_in_legend(pixel *key, const char *label) {
    const double width = label ? 34 + LETTER * (double)strlen(label) : 0;
    if (width > 0 && key->x > 0 && key->x + width > FRAME_WIDTH + 24)
        *key = (pixel){0, key->y + LEGEND_ROW};
    key->x += width;
    return (pixel){key->x - width, key->y};
}

// A value beyond the frame is only named.
static void draw_mark(const canvas *frame, const vz_plot_mark *mark, pixel key) {
    const vz_plot_ruler *ruler = mark->is_level ? &frame->y : &frame->x;
    const double share = fraction_along(ruler, vz_plot_coordinate(ruler->scale, mark->place));
    vz_buffer_print(frame->svg,
                    "<path class='mark' stroke='%s' stroke-width='1.2' stroke-dasharray='1 3' "
                    "stroke-linecap='round' d='",
                    mark->colour ? colours[mark->colour - 1] : "#333");
    if (share >= 0 && share <= 1 && mark->is_level)
        vz_buffer_print(frame->svg, "M0 %.1fh%d", frame->height * (1 - share), frame->width);
    else if (share >= 0 && share <= 1)
        vz_buffer_print(frame->svg, "M%.1f 0v%d", frame->width * share, frame->height);
    vz_buffer_print(frame->svg, "M%.0f %.0fh20'/>\n", key.x, key.y);
    vz_svg_text(frame->svg, key.x + 25, key.y + 4, "", mark->label);
}

// The legend flows below the frame, where it hides nothing. Returns the panel's height.
static double draw_panel(vz_buffer *svg, const vz_plot_panel *panel, size_t number) {
    canvas frame = {svg, .width = FRAME_WIDTH, .height = FRAME_HEIGHT};
    if (panel->paint) {
        fit_paint(panel->paint, &frame);
        vz_plot_paint_draw(svg, panel->paint, frame.width, frame.height, number);
    } else {
        fit_rulers(panel, &frame);
    }
    draw_axes(&frame, panel);
    if (panel->is_parity)
        vz_buffer_print(svg, "<path d='M0 %dL%d 0' " GUIDE "/>\n", FRAME_HEIGHT, FRAME_WIDTH);
    pixel key = {0,
                 (panel->paint ? VZ_MAX(frame.height, VZ_KEY_HEIGHT) : frame.height) + BELOW + 6};
    for (size_t s = 0, colour = 0; s < count_series(panel); s++) {
        const vz_plot_series *series = &series_of(panel)[s];
        draw_series(&frame, series, colours[series->colour ? (size_t)series->colour - 1 : colour],
                    place_in_legend(&key, series->label));
        colour += !series->colour && series->style < VZ_PLOT_GUIDE;
    }
    for (int m = 0; m < VZ_MAX_MARKS && panel->marks[m].label; m++)
        draw_mark(&frame, &panel->marks[m], place_in_legend(&key, panel->marks[m].label));
    return TOP + key.y + (key.x > 0 ? LEGEND_ROW : 0);
}

static void draw(vz_buffer *svg, const char *title, const vz_plot_panel *panels, size_t count) {
    const size_t columns = count == 4 ? 2 : VZ_MAX(VZ_MIN(count, 3), 1);
    VZ_AUTO(vz_buffer_free) vz_buffer body = {0};
    vz_buffer_print(&body, "<rect width='100%%' height='100%%' fill='white'/>\n");
    vz_svg_text(&body, (double)columns * PANEL_WIDTH / 2, 26, "text-anchor='middle' font-size='16'",
                title);
    double top = 0, bottom = title ? HEADING : 0;
    for (size_t p = 0; p < count; p++) {
        top = p % columns == 0 ? bottom : top;
        vz_buffer_print(&body, "<g transform='translate(%zu.5 %.0f.5)'>\n",
                        p % columns * PANEL_WIDTH + LEFT, top + TOP);
        bottom = fmax(bottom, top + draw_panel(&body, &panels[p], p));
        vz_buffer_print(&body, "</g>\n");
    }
    const size_t width = columns * PANEL_WIDTH;
    const double zoom = columns < 3 ? 1.25 : 1;
    vz_buffer_print(svg,
                    "<svg xmlns='http://www.w3.org/2000/svg' width='%.0f' height='%.0f' "
                    "viewBox='0 0 %zu %.0f' font-family='sans-serif' font-size='12'>\n%s</svg>\n",
                    zoom * (double)width, zoom * bottom, width, bottom, body.data);
}

vz_status vz_plot_save(vz_comm comm, const char *path, const char *title,
                       const vz_plot_panel *panels, size_t count) {
    VZ_AUTO(vz_buffer_free) vz_buffer svg = {0};
    if (comm.rank == 0)
        draw(&svg, title, panels, count);
    return vz_output_save(comm, path, &svg);
}
