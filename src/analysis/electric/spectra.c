// Infrared and Raman spectra from the fluctuations of the dipole M and of the polarizability α.
// With S the one-sided power spectrum, and the harmonic quantum correction,
//     σ(f) = Σ_a S[dM_a/dt] / (12 V kT),    n(f) × absorption = σ/(ε₀ c),    ε″ = σ/(2π f ε₀),
//     activity = (45 S[dᾱ/dt] + 7 S[dγ/dt]) / kT,
// where ᾱ is the mean of α's diagonal, and γ² = (3/2) |α − ᾱ|². The integral of the activity over a
// harmonic mode's line is 45 (∂ᾱ/∂Q)² + 7 (∂γ/∂Q)².
#include "analysis/electric/power_spectrum.h"
#include "analysis/electric/thermo_series.h"
#include "core/units.h"
#include "linalg/fourier.h"

#include <string.h>

#define USUAL_WINDOW 1000.0 // fs
#define WAVENUMBER 33.35641 // 1/cm in one THz
#define ANGSTROMS_PER_CM 1e8
#define ALIASED 0.02 // of the spectrum in its top tenth

// An element's fastest vibration is up to about twice its root-mean-square frequency.
enum { USUAL_SEGMENTS = 8, ROWS_PER_PERIOD = 4 };

typedef struct {
    vz_thermo_series series;
    vz_sampled_state state;
    vz_power_spectrum first, second;
} study;

static void free_study(study *work) {
    vz_thermo_series_close(&work->series);
    vz_power_spectrum_free(&work->first);
    vz_power_spectrum_free(&work->second);
}

static vz_status refuse_aliases(const study *work, double longest_interval) {
    return VZ_FAIL(VZ_BAD_INPUT,
                   "%s: rows %g fs apart miss the fastest vibrations, which would be folded into "
                   "the spectrum; run with a lower thermo_every, for rows under %.2g fs apart",
                   work->series.path, work->state.interval, longest_interval);
}

// A folded line can land anywhere, so the spectrum does not show it. The forces do: ⟨F²/m⟩ = kT
// ⟨ω²⟩.
static vz_status check_interval(const study *work) {
    const double variance = vz_thermo_series_mean(&work->series, "force_variance"),
                 period = 2 * M_PI * sqrt(VZ_BOLTZMANN * work->state.temperature / variance);
    VZ_TRY(vz_h5_status(work->series.source.h5));
    return work->state.interval > period / ROWS_PER_PERIOD
               ? refuse_aliases(work, period / ROWS_PER_PERIOD)
               : VZ_OK;
}

// Also adds the two columns of frequencies.
static vz_status begin(vz_analysis *job, const char *column, const char *key, study *work) {
    VZ_AUTO_FREE char *feature = vz_format("kind=%s", job->table.kind);
    VZ_TRY(vz_fourier_load(feature));
    VZ_TRY(vz_thermo_series_open(job, column, key, &work->series));
    VZ_TRY(vz_thermo_series_state(job, &work->series, &work->state));
    VZ_TRY(check_interval(work));
    const int64_t steps = work->series.rows - 1;
    const double interval = work->state.interval,
                 usual =
                     fmin(fmax(USUAL_WINDOW / interval, 10), (double)steps / (USUAL_SEGMENTS + 1));
    const int64_t window =
        job->settings->window == VZ_UNSET ? (int64_t)usual : job->settings->window;
    VZ_REQUIRE(window >= 10 && window <= steps / 2,
               "window: must be between 10 and half of the rows, which is %lld",
               (long long)(steps / 2));
    work->first = vz_power_spectrum_make((size_t)steps + 1, (size_t)window, interval);
    work->second = vz_power_spectrum_make((size_t)steps + 1, (size_t)window, interval);
    vz_table *table = &job->table;
    table->rows = (size_t)window + 1;
    double *frequency = vz_table_add(table, "THz", "frequency"),
           *wavenumber = vz_table_add(table, "1/cm", "wavenumber");
    for (size_t m = 0; m < table->rows; m++) {
        frequency[m] = (double)m * VZ_FS_PER_PS / (2 * (double)window * interval);
        wavenumber[m] = frequency[m] * WAVENUMBER;
    }
    return VZ_OK;
}

// A peak is the highest point within 8% of its frequency, and has 5% of the highest's height.
static void say_peaks(vz_analysis *job, const double *values) {
    const size_t rows = job->table.rows;
    const double *wavenumber = job->table.columns[1].values;
    double highest = 0;
    for (size_t m = 0; m < rows; m++)
        highest = fmax(highest, values[m]);
    VZ_AUTO(vz_buffer_free) vz_buffer list = {0};
    for (size_t m = 1, found = 0; m + 1 < rows; m++) {
        const size_t reach = 2 + m * 8 / 100;
        bool is_peak = values[m] > 0.05 * highest;
        for (size_t n = m - VZ_MIN(m, reach); is_peak && n <= m + reach && n < rows; n++)
            is_peak = values[n] <= values[m];
        if (is_peak)
            vz_buffer_print(&list, "%s%.0f", found++ ? ", " : "", wavenumber[m]);
    }
    if (list.size > 0)
        vz_analysis_say(job, "peaks", "%s/cm", list.data);
}

static vz_status finish(vz_analysis *job, const study *work, const double *values) {
    VZ_TRY(vz_h5_status(work->series.source.h5));
    const size_t last = job->table.rows - 1;
    double area = 0, top = 0;
    for (size_t m = 0; m <= last; m++) {
        area += values[m];
        top += 10 * m >= 9 * last ? values[m] : 0;
    }
    VZ_REQUIRE(area > 0, "%s: the signal is constant, or not a number", work->series.path);
    if (top > ALIASED * area)
        return refuse_aliases(work, 0.8 * work->state.interval);
    say_peaks(job, values);
    const double *wavenumber = job->table.columns[1].values;
    vz_analysis_say(job, "range", "up to %.0f/cm, with lines %.3g/cm wide, from %zu segments",
                    wavenumber[last], 1.44 * wavenumber[1], work->first.segments);
    return VZ_OK;
}

static vz_status find_infrared(vz_analysis *job) {
    VZ_AUTO(free_study) study work = {0};
    VZ_TRY(begin(job, "dipole_x", "'dipole'", &work));
    const bool has_current = vz_thermo_series_has(&work.series, "current_x"),
               is_bulk = work.state.volume > 0;
    // S is for each THz, where σ takes it for each 1/fs.
    const double to_area = 4 * M_PI * VZ_COULOMB * VZ_FS_PER_PS /
                           (4 * VZ_BOLTZMANN * work.state.temperature * VZ_SPEED_OF_LIGHT),
                 scale = is_bulk ? to_area * ANGSTROMS_PER_CM / work.state.volume : to_area;
    vz_table *table = &job->table;
    const char *unit = is_bulk ? "1/cm" : "Å²", *name = is_bulk ? "absorption" : "cross_section";
    double *mean = vz_table_add(table, unit, "%s", name),
           *error = vz_table_add(table, unit, "error");
    for (int a = 0; a < 3; a++) {
        VZ_AUTO_FREE double *signal = vz_thermo_series_column(
            &work.series, has_current ? "current" : "dipole", vz_vector_endings[a]);
        const size_t count = work.first.blocks * table->rows;
        memset(work.second.sums, 0, count * sizeof(double));
        vz_power_spectrum_add(&work.second, signal, has_current, scale);
        vz_power_spectrum_average(
            &work.second, vz_table_add(table, unit, "%s%s", name, vz_vector_endings[a]), NULL);
        for (size_t n = 0; n < count; n++)
            work.first.sums[n] += work.second.sums[n] / 3;
    }
    vz_power_spectrum_average(&work.first, mean, error);
    if (is_bulk) {
        double *loss = vz_table_add(table, "1", "loss");
        for (size_t m = 1; m < table->rows; m++)
            loss[m] = mean[m] / (2 * M_PI * table->columns[1].values[m]);
    }
    return finish(job, &work, mean);
}

static vz_status find_raman(vz_analysis *job) {
    static const char *const endings[] = {"_xx", "_yy", "_zz", "_yz", "_xz", "_xy"};
    VZ_AUTO(free_study) study work = {0};
    VZ_TRY(begin(job, "polarizability_xx", "'polarizability'", &work));
    const double scale = VZ_MV2_TO_EV / (VZ_BOLTZMANN * work.state.temperature);
    VZ_AUTO_FREE double *mean = VZ_NEW(double, work.series.rows);
    for (int c = 0; c < 3; c++) {
        VZ_AUTO_FREE double *part =
            vz_thermo_series_column(&work.series, "polarizability", endings[c]);
        for (int64_t n = 0; n < work.series.rows; n++)
            mean[n] += part[n] / 3;
    }
    vz_power_spectrum_add(&work.first, mean, false, 45 * scale);
    for (int c = 0; c < 6; c++) {
        VZ_AUTO_FREE double *part =
            vz_thermo_series_column(&work.series, "polarizability", endings[c]);
        for (int64_t n = 0; n < work.series.rows && c < 3; n++)
            part[n] -= mean[n];
        vz_power_spectrum_add(&work.second, part, false, 7 * (c < 3 ? 1.5 : 3) * scale);
    }
    vz_table *table = &job->table;
    const char *unit = "α²/(Å²·u·THz)";
    double *activity = vz_table_add(table, unit, "activity"),
           *error = vz_table_add(table, unit, "error"),
           *isotropic = vz_table_add(table, unit, "isotropic"),
           *anisotropic = vz_table_add(table, unit, "anisotropic"),
           *ratio = vz_table_add(table, "1", "depolarisation");
    vz_power_spectrum_average(&work.first, isotropic, NULL);
    vz_power_spectrum_average(&work.second, anisotropic, NULL);
    for (size_t m = 0; m < table->rows; m++)
        ratio[m] = 3 * anisotropic[m] / (7 * isotropic[m] + 4 * anisotropic[m]);
    for (size_t n = 0; n < work.first.blocks * table->rows; n++)
        work.first.sums[n] += work.second.sums[n];
    vz_power_spectrum_average(&work.first, activity, error);
    return finish(job, &work, activity);
}

vz_status vz_analyze_infrared(vz_analysis *job) {
    return vz_comm_agree(job->comm, job->comm.rank == 0 ? find_infrared(job) : VZ_OK);
}

vz_status vz_analyze_raman(vz_analysis *job) {
    return vz_comm_agree(job->comm, job->comm.rank == 0 ? find_raman(job) : VZ_OK);
}
