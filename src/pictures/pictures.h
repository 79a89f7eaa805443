// The command `plot`: recognises a file, and draws the usual picture of its kind as SVG. One rank
// does all the work.
#pragma once

#include "io/plot/plot.h"
#include "io/text/table.h"
#include "structure/source.h"

typedef struct vz_picture_settings {
    const vz_node *inputs, *labels;
    const char *input; // the one of those that is being painted
    const char *title;
    const char *x;
    const vz_node *y;
    int64_t stage;
    const char *colour;
    vz_reals view;
    const vz_node *levels, *structure;
    int plane;
    vz_reading_settings reading;
    // Analyses the run `input`, which is another job's work. If it is NULL or fails, the run's
    // melting point is not marked.
    vz_status (*fit_caloric_curve)(const struct vz_picture_settings *settings, vz_table *table);
} vz_picture_settings;

extern const vz_option vz_picture_options[];

// Sets `*subject` to a few words on what was drawn. `given` is the map behind the settings.
vz_status vz_picture_draw(const vz_picture_settings *settings, const vz_node *given,
                          const char *path, const char **subject);

// The rest is for the painters themselves.

enum { VZ_MAX_PANELS = 16 };

// Zero-initialise to start.
typedef struct {
    const vz_picture_settings *settings;
    const char *title; // unless the user gives one
    size_t count;
    vz_plot_panel panels[VZ_MAX_PANELS];
    vz_table table; // behind curves
    vz_buffer kept;
} vz_picture;

// Hands a block of memory over to the picture, which frees it in the end. Returns the block.
void *vz_picture_keep(vz_picture *picture, void *block);
#define VZ_PICTURE_NEW(picture, type, count) ((type *)vz_picture_keep(picture, VZ_NEW(type, count)))
#define VZ_PICTURE_TEXT(picture, ...)                                                              \
    ((const char *)vz_picture_keep(picture, vz_format(__VA_ARGS__)))

// Adds a panel filled with a copy of `paint`.
vz_plot_panel *vz_picture_add_paint(vz_picture *picture, const char *title, const char *x,
                                    const char *y, vz_plot_paint paint);

// A long one-dimensional dataset, reduced to the means and extremes of equal blocks.
typedef struct {
    size_t count;
    double *means;
    double *extremes; // the least and the greatest of each; NULL if each has one value
} vz_digest;

// Reads `length` values from `start` on.
vz_digest vz_picture_digest(vz_picture *picture, vz_h5 *file, const char *name, int64_t start,
                            int64_t length);
// Adds the means of y against those of x to a panel, and the extremes behind them if it is empty.
void vz_picture_add_digest(vz_picture *picture, vz_plot_panel *panel, const char *label,
                           vz_digest x, vz_digest y);

// Fills an empty picture with the curves of up to VZ_MAX_SERIES others, which must outlive it.
vz_status vz_overlay(vz_picture *whole, const vz_picture *parts, const char *const *labels,
                     size_t count);

extern const uint32_t vz_element_colours[VZ_LAST_ELEMENT + 1]; // 0xRRGGBB

vz_status vz_paint_table(vz_picture *picture, const char *path);
vz_status vz_paint_thermo(vz_picture *picture, vz_h5 *file);
vz_status vz_paint_atoms(vz_picture *picture);
vz_status vz_paint_levels(vz_picture *picture);
vz_status vz_paint_sweep(vz_picture *picture, vz_h5 *file);
vz_status vz_paint_kernel(vz_picture *picture, vz_h5 *file);
vz_status vz_paint_matrix(vz_picture *picture);
vz_status vz_paint_neb(vz_picture *picture);
vz_status vz_paint_phonons(vz_picture *picture, vz_h5 *file);
vz_status vz_paint_elastic(vz_picture *picture, vz_h5 *file);
