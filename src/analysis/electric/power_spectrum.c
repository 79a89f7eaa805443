#include "analysis/electric/power_spectrum.h"

#include "core/atoms.h"
#include "core/units.h"
#include "linalg/fourier.h"

enum { MOST_BLOCKS = 16 };

vz_power_spectrum vz_power_spectrum_make(size_t samples, size_t last, double interval) {
    const size_t segments = (samples - 1) / last - 1, // differences are one fewer
        blocks = VZ_MIN(segments, MOST_BLOCKS);
    return (vz_power_spectrum){last, interval, segments, blocks,
                               VZ_NEW(double, blocks *(last + 1))};
}

void vz_power_spectrum_free(vz_power_spectrum *spectrum) {
    free(spectrum->sums);
}

static size_t first_segment(const vz_power_spectrum *spectrum, size_t block) {
    return (size_t)vz_slice_start((int64_t)spectrum->segments, (int)block, (int)spectrum->blocks);
}

void vz_power_spectrum_add(vz_power_spectrum *spectrum, const double *signal, bool is_rate,
                           double weight) {
    const size_t last = spectrum->last, length = 2 * last;
    VZ_AUTO_FREE double(*values)[2] = vz_alloc_aligned(length, sizeof *values);
    VZ_AUTO_FREE double *window = VZ_NEW(double, length), *gains = VZ_NEW(double, last + 1);
    VZ_AUTO(vz_fourier_plan_free)
    vz_fourier_plan *plan = vz_fourier_plan_make((vz_fourier_layout){length, 1, 1, length}, values);
    for (size_t n = 0; n < length; n++)
        window[n] = pow(sin(M_PI * (double)n / (double)length), 2);
    for (size_t m = 0; m <= last; m++) {
        // A difference averages the rate over the interval, which damps it by sin(x)/x.
        const double x = M_PI / 2 * (double)m / (double)last, window_squares = 0.75 * (double)last;
        gains[m] = weight * 2 * spectrum->interval / (VZ_FS_PER_PS * window_squares) *
                   (is_rate || m == 0 ? 1 : pow(x / sin(x), 2));
    }
    for (size_t b = 0; b < spectrum->blocks; b++) {
        const size_t first = first_segment(spectrum, b), end = first_segment(spectrum, b + 1);
        for (const double *in = signal + first * last; in < signal + end * last; in += last) {
            for (size_t n = 0; n < length; n++) {
                values[n][0] =
                    window[n] * (is_rate ? in[n] : (in[n + 1] - in[n]) / spectrum->interval);
                values[n][1] = 0;
            }
            vz_fourier_run(plan, values);
            for (size_t m = 0; m <= last; m++)
                spectrum->sums[b * (last + 1) + m] +=
                    gains[m] * (values[m][0] * values[m][0] + values[m][1] * values[m][1]) /
                    (double)(end - first);
        }
    }
}

void vz_power_spectrum_average(const vz_power_spectrum *spectrum, double *values, double *errors) {
    const size_t count = spectrum->last + 1;
    const double blocks = (double)spectrum->blocks;
    for (size_t m = 0; m < count; m++) {
        double mean = 0, scatter = 0;
        for (size_t b = 0; b < spectrum->blocks; b++)
            mean += spectrum->sums[b * count + m] / (double)spectrum->segments *
                    (double)(first_segment(spectrum, b + 1) - first_segment(spectrum, b));
        for (size_t b = 0; b < spectrum->blocks; b++)
            scatter += pow(spectrum->sums[b * count + m] - mean, 2);
        values[m] = mean;
        if (errors)
            errors[m] = blocks > 1 ? sqrt(scatter / (blocks * (blocks - 1))) : (double)NAN;
    }
}
