// A long series in as many points as a panel can show, read a chunk at a time.
#include "pictures/pictures.h"

enum { MOST_STRETCHES = 320, CHUNK = 1 << 16 };

vz_digest vz_picture_digest(vz_picture *picture, vz_h5 *file, const char *name, int64_t start,
                            int64_t length) {
    const int count = length <= 2 * MOST_STRETCHES ? (int)length : MOST_STRETCHES;
    double *means = VZ_PICTURE_NEW(picture, double, count);
    double *extremes = VZ_PICTURE_NEW(picture, double, 2 * count);
    VZ_AUTO_FREE double *values = VZ_NEW(double, CHUNK);
    for (int s = 0; s < count; s++) {
        const int64_t first = vz_slice_start(length, s, count),
                      end = vz_slice_start(length, s + 1, count);
        double *ends = extremes + 2 * s;
        ends[0] = ends[1] = (double)NAN;
        for (int64_t n = first; n < end; n++) {
            if (n % CHUNK == 0)
                vz_h5_read(file, name, VZ_H5_DOUBLE, 1,
                           (vz_h5_block){{start + n}, {VZ_MIN(CHUNK, length - n)}}, values);
            means[s] += values[n % CHUNK] / (double)(end - first);
            ends[0] = fmin(ends[0], values[n % CHUNK]);
            ends[1] = fmax(ends[1], values[n % CHUNK]);
        }
    }
    return (vz_digest){(size_t)count, means, count < length ? extremes : NULL};
}

void vz_picture_add_digest(vz_picture *picture, vz_plot_panel *panel, const char *label,
                           vz_digest x, vz_digest y) {
    vz_plot_series *series = panel->series;
    if (y.extremes && !series->x) {
        double *twice = VZ_PICTURE_NEW(picture, double, 2 * x.count);
        for (size_t n = 0; n < 2 * x.count; n++)
            twice[n] = x.means[n / 2];
        *series = (vz_plot_series){NULL, VZ_PLOT_FAINT_LINE, twice, y.extremes, 2 * y.count};
    }
    while (series->x && series + 1 < panel->series + VZ_MAX_SERIES)
        series++;
    *series = (vz_plot_series){label, y.count < 20 ? VZ_PLOT_MARKED_LINE : VZ_PLOT_LINE, x.means,
                               y.means, y.count};
}
