// Plots as SVG files: panels side by side, each with two axes, some series and a legend.
// Points that would fall on the same spot are drawn once, so a file stays small for any data.
#pragma once

#include "mpi/comm.h"

typedef enum {
    VZ_PLOT_LINEAR,
    VZ_PLOT_LOG,
    VZ_PLOT_DOUBLING // logarithmic, with ticks at powers of two
} vz_plot_scale;

typedef struct {
    const char *label;
    vz_plot_scale scale;
    bool shows_zero; // of a linear axis
    // Named places along a linear x axis, which replace its numbers. The last one ends it.
    const double *marks;
    const char *const *mark_names; // ends with NULL
} vz_plot_axis;

typedef enum {
    VZ_PLOT_LINE,
    VZ_PLOT_MARKED_LINE,
    VZ_PLOT_POINTS,
    VZ_PLOT_GUIDE,      // a grey dashed line, such as the ideal
    VZ_PLOT_FAINT_LINE, // such as the noise behind a mean
    VZ_PLOT_STREAMLINE  // shows on any colour of a painted panel
} vz_plot_style;

// Points that an axis cannot show, such as NaN, are left out and break the line.
typedef struct {
    const char *label; // NULL keeps it out of the legend
    vz_plot_style style;
    const double *x, *y;
    size_t count;
    int colour; // which of the VZ_MAX_SERIES, from 1; 0 for the next in turn
    int dashes; // which pattern; 0 for a solid line
} vz_plot_series;

enum { VZ_MAX_SERIES = 8, VZ_MAX_MARKS = 16 };

// A dotted line across the frame at a fitted value, which the legend names.
typedef struct {
    const char *label;
    double place;
    bool is_level; // a place on the y axis, not the x axis
    int colour;    // as that of a series; 0 for grey
} vz_plot_mark;

typedef struct {
    double x, y, depth; // the greatest depth is nearest the viewer
    double radius, value;
} vz_plot_sphere;

// What fills a frame, to equal scale along both axes: a grid of values, or spheres.
typedef struct {
    double low[2], high[2]; // the frame's ends
    const double *grid;     // [row][column], from the bottom; NaN is left blank
    size_t columns, rows;
    const vz_plot_sphere *spheres; // those that are hidden are left out
    size_t sphere_count;

    const char *label;        // of the values
    double least, greatest;   // ends of the colour scale, which is two-sided if they are opposite
    const char *const *names; // of the values 0, 1, …, if they are classes; ends with NULL
    const uint32_t *colours;  // 0xRRGGBB for each class, or NULL for a fixed ten
} vz_plot_paint;

// All text is UTF-8, is shown as it stands, and may be NULL. Series end at one whose x is NULL.
typedef struct {
    const char *title;
    vz_plot_axis x, y;
    vz_plot_series series[VZ_MAX_SERIES];
    bool is_parity;                   // both axes get one range, and the diagonal is drawn
    const vz_plot_paint *paint;       // or NULL; its series must stay within its frame
    vz_plot_mark marks[VZ_MAX_MARKS]; // up to one without a label
    const vz_plot_series *overlaid;   // any number, in place of `series`; or NULL
    size_t overlaid_count;
} vz_plot_panel;

// Writes rank 0's panels, replacing any file at `path` once the new one is complete.
vz_status vz_plot_save(vz_comm comm, const char *path, const char *title,
                       const vz_plot_panel *panels, size_t count);
