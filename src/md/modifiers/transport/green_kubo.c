#include "md/modifiers/transport/green_kubo.h"

#include <string.h>

enum { MOST_LAGS = 100000 }; // each takes 264 bytes for each signal

vz_status vz_correlation_check(const vz_stage_settings *keys, const char *key, bool keeps_lags) {
    VZ_REQUIRE(!isnan(keys->correlation_time), "%s needs a 'correlation_time'", key);
    const double lags = keys->correlation_time / (keys->timestep * (double)keys->sample_every);
    VZ_REQUIRE(lags >= 1, "correlation_time: is shorter than the time between samples");
    VZ_REQUIRE(lags <= (keeps_lags ? MOST_LAGS : 1e15),
               "correlation_time: spans more than the limit of %d samples; raise 'sample_every'",
               MOST_LAGS);
    return VZ_OK;
}

size_t vz_green_kubo_length(const vz_green_kubo *integral) {
    return sizeof(vz_sample_blocks) / sizeof(double) +
           (VZ_MOST_BLOCKS + 1) * integral->signals * integral->lags;
}

bool vz_green_kubo_add(const vz_green_kubo *integral, const double *samples) {
    const size_t lags = integral->lags, row_length = integral->signals * lags;
    double *row = vz_blocks_count(integral->blocks, lags - 1, row_length);
    for (size_t s = 0; s < integral->signals; s++) {
        double *restrict past = integral->blocks->rows + VZ_MOST_BLOCKS * row_length + s * lags;
        memmove(past + 1, past, (lags - 1) * sizeof *past);
        const double now = past[0] = samples[s];
        for (size_t k = 0; row && k < lags; k++)
            row[s * lags + k] += now * past[k];
    }
    return row != NULL;
}

// The weight of a lag in a Hann window over the `width` lags before `end`. The weights add up to 1.
static double hann(size_t lag, size_t end, size_t width) {
    if (lag >= end || lag + width < end)
        return 0;
    const double places = (double)width + 1;
    return pow(sin(M_PI * (double)(end - lag) / places), 2) / (places / 2);
}

// The value is the integral's smooth mean over the last quarter of the lags, in which what is left
// of an oscillation cancels. Its rise is counted from the quarter before.
vz_measurement vz_green_kubo_integrate(const vz_green_kubo *integral,
                                       const vz_integral_columns *columns, vz_table *table) {
    const double *counts = integral->blocks->counts;
    const int blocks = vz_blocks_in_use(integral->blocks);
    const size_t signals = integral->signals, lags = integral->lags, quarter = VZ_MAX(lags / 4, 1);
    // Curve 0 is the mean, and those of the signals follow.
    double integrals[1 + VZ_MOST_SIGNALS][VZ_MOST_BLOCKS] = {{0}};
    double *values[1 + VZ_MOST_SIGNALS] = {0}, *errors[1 + VZ_MOST_SIGNALS] = {0};
    double plateaus[VZ_MOST_BLOCKS] = {0}, rises[VZ_MOST_BLOCKS] = {0};
    table->rows = lags;
    double *times = vz_table_add(table, "fs", "time");
    for (size_t c = 0; c <= signals; c++) {
        const char *ending = c > 0 ? columns->endings[c - 1] : "";
        values[c] = vz_table_add(table, columns->unit, "%s%s", columns->name, ending);
        errors[c] = vz_table_add(table, columns->unit, "error%s", ending);
    }
    for (size_t k = 0; k < lags; k++) {
        for (size_t n = 0; k > 0 && n < signals * (size_t)blocks; n++) {
            const double *pair = integral->blocks->rows + n * lags + k - 1,
                         part = columns->scale * integral->spacing * (pair[0] + pair[1]) / 2;
            integrals[1 + n % signals][n / signals] += part;
            integrals[0][n / signals] += part * columns->weights[n % signals];
        }
        times[k] = (double)k * integral->spacing;
        for (size_t c = 0; c <= signals; c++) {
            const vz_estimate point = vz_block_average(counts, integrals[c], blocks);
            values[c][k] = point.value;
            errors[c][k] = point.error;
        }
        const double last = hann(k, lags, quarter), before = hann(k, lags - quarter, quarter);
        for (int b = 0; b < blocks; b++) {
            plateaus[b] += last * integrals[0][b];
            rises[b] += (last - before) * integrals[0][b];
        }
    }
    vz_measurement found = vz_block_measurement(counts, plateaus, blocks);
    const vz_estimate rise = vz_block_average(counts, rises, blocks);
    found.rise = rise.value;
    found.rise_error = rise.error;
    for (size_t k = lags - quarter; k < lags; k++)
        found.swing = hypot(found.swing, (values[0][k] - found.value) / sqrt((double)quarter));
    return found;
}
