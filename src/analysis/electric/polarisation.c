// The polarisation against the temperature, as block averages of /thermo in their order in time.
#include "analysis/electric/thermo_series.h"

enum { USUAL_BINS = 50, PARTS = 8 }; // the scatter of a row's parts gives its error

static double mean_between(const double *values, int64_t first, int64_t end) {
    double sum = 0;
    for (int64_t n = first; n < end; n++)
        sum += values[n];
    return sum / (double)(end - first);
}

// Returns the table's column. Adds the squares of its standard errors to `variances`.
static double *add_means(vz_table *table, const vz_thermo_series *series, const char *quantity,
                         const char *part, const char *unit, double *variances) {
    VZ_AUTO_FREE double *values = vz_thermo_series_column(series, quantity, part);
    double *means = vz_table_add(table, unit, "%s%s", quantity, part);
    for (int r = 0; r < (int)table->rows; r++) {
        const int64_t first = vz_slice_start(series->rows, r, (int)table->rows),
                      count = vz_slice_start(series->rows, r + 1, (int)table->rows) - first;
        means[r] = mean_between(values, first, first + count);
        const int parts = (int)VZ_MIN(count, PARTS);
        for (int p = 0; p < parts && variances; p++)
            variances[r] += pow(mean_between(values + first, vz_slice_start(count, p, parts),
                                             vz_slice_start(count, p + 1, parts)) -
                                    means[r],
                                2) /
                            (parts * (parts - 1));
    }
    return means;
}

static vz_status find_polarisation(vz_analysis *job) {
    VZ_AUTO(vz_thermo_series_close) vz_thermo_series series = {0};
    VZ_TRY(vz_thermo_series_open(job, "polarisation_x", "dipole=true in a periodic cell", &series));
    VZ_TRY(vz_thermo_series_check_dipole(&series));
    vz_table *table = &job->table;
    const int64_t bins = job->settings->bins;
    table->rows = (size_t)VZ_MIN(bins == VZ_UNSET ? USUAL_BINS : bins, series.rows);
    const double *temperature = add_means(table, &series, "temperature", "", "K", NULL);
    double *length = vz_table_add(table, "C/m²", "polarisation"),
           *error = vz_table_add(table, "C/m²", "error");
    for (int a = 0; a < 3; a++) {
        const double *along =
            add_means(table, &series, "polarisation", vz_vector_endings[a], "C/m²", error);
        for (size_t r = 0; r < table->rows; r++)
            length[r] = hypot(length[r], along[r]);
    }
    add_means(table, &series, "time", "", "fs", NULL);
    for (size_t r = 0; r < table->rows; r++)
        error[r] = sqrt(error[r]);
    const size_t last = table->rows - 1;
    vz_analysis_say(job, "first", "%.3f C/m² at %.1f K", length[0], temperature[0]);
    vz_analysis_say(job, "last", "%.3f C/m² at %.1f K", length[last], temperature[last]);
    return vz_h5_status(series.source.h5);
}

vz_status vz_analyze_polarisation(vz_analysis *job) {
    return vz_comm_agree(job->comm, job->comm.rank == 0 ? find_polarisation(job) : VZ_OK);
}
