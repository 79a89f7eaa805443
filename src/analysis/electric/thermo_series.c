#include "analysis/electric/thermo_series.h"

#include "core/units.h"
#include "measure/protocol.h"

#include <string.h>

enum { LEAST_ROWS = 100 };

const char *const vz_vector_endings[3] = {"_x", "_y", "_z"};

bool vz_thermo_series_has(const vz_thermo_series *series, const char *column) {
    VZ_AUTO_FREE char *path = vz_format("/thermo/%s", column);
    return series->source.h5 && vz_h5_exists(series->source.h5, path);
}

vz_status vz_thermo_series_open(vz_analysis *job, const char *column, const char *key,
                                vz_thermo_series *series) {
    const vz_frame_choice *choice = &job->settings->choice;
    const char *path = series->path = job->settings->input->path;
    VZ_TRY(vz_source_open(VZ_COMM_SELF, path, &choice->reading, &series->source));
    VZ_REQUIRE(vz_thermo_series_has(series, column),
               "%s has no /thermo/%s; kind=%s needs the H5MD file of a run with %s", path, column,
               job->table.kind, key);
    int64_t range[2];
    VZ_TRY(vz_frames_thermo_rows(series->source.h5, path, choice, range));
    series->first = range[0];
    series->rows = range[1] + 1 - range[0];
    VZ_REQUIRE(series->rows > 0, "%s has no rows of /thermo there", path);
    vz_analysis_say(job, "input", "%s: %lld rows of /thermo", path, (long long)series->rows);
    return VZ_OK;
}

void vz_thermo_series_close(vz_thermo_series *series) {
    vz_structure_file_close(&series->source);
}

void vz_thermo_series_read(const vz_thermo_series *series, const char *quantity, const char *part,
                           int64_t first, int64_t count, double *values) {
    VZ_AUTO_FREE char *path = vz_format("/thermo/%s%s", quantity, part);
    vz_h5_read(series->source.h5, path, VZ_H5_DOUBLE, 1,
               (vz_h5_block){{series->first + first}, {count}}, values);
}

double *vz_thermo_series_column(const vz_thermo_series *series, const char *quantity,
                                const char *part) {
    double *values = VZ_NEW(double, series->rows);
    vz_thermo_series_read(series, quantity, part, 0, series->rows, values);
    return values;
}

vz_status vz_thermo_series_check_dipole(const vz_thermo_series *series) {
    double last = 0;
    vz_thermo_series_read(series, "dipole", "_x", series->rows - 1, 1, &last);
    VZ_REQUIRE(
        !isnan(last),
        "%s has no dipole at the last of those rows, since atoms with Born charges have left "
        "their sites; a liquid needs a dipole model or fixed charges",
        series->path);
    return VZ_OK;
}

double vz_thermo_series_mean(const vz_thermo_series *series, const char *column) {
    VZ_AUTO_FREE double *values = vz_thermo_series_column(series, column, "");
    double sum = 0;
    for (int64_t n = 0; n < series->rows; n++)
        sum += values[n];
    return sum / (double)series->rows;
}

static bool is_bulk(vz_h5 *file) {
    bool is_periodic = true;
    for (int a = 0; a < 3; a++) {
        VZ_AUTO_FREE char *boundary = vz_h5_get_text(file, VZ_H5MD_PARTICLES "/box", "boundary", a);
        is_periodic &= strcmp(boundary, "periodic") == 0;
    }
    return is_periodic;
}

static vz_status find_interval(const vz_thermo_series *series, double *interval) {
    VZ_AUTO_FREE double *times = vz_thermo_series_column(series, "time", "");
    VZ_TRY(vz_h5_status(series->source.h5));
    *interval = times[1] - times[0];
    for (int64_t n = 1; n < series->rows; n++)
        VZ_REQUIRE(
            fabs(times[n] - times[n - 1] - *interval) < 1e-4 * *interval,
            "%s: the rows of /thermo are not evenly spaced from %g fs on; choose 'frames' in "
            "which they are",
            series->path, times[n - 1]);
    return VZ_OK;
}

vz_status vz_thermo_series_state(vz_analysis *job, const vz_thermo_series *series,
                                 vz_sampled_state *state) {
    vz_h5 *file = series->source.h5;
    int64_t stage;
    VZ_REQUIRE(vz_thermo_rows_of_stage(file, series->first, series->first + series->rows - 1,
                                       &stage) == series->rows,
               "%s has several stages there; choose the 'stage' that is in equilibrium",
               series->path);
    VZ_AUTO(vz_node_free) vz_node protocol = vz_protocol_read(file);
    const vz_stage_facts facts = vz_protocol_stage(&protocol, stage);
    VZ_REQUIRE(!facts.is_ramp && !facts.strained && !facts.finds_free_energy,
               "%s: kind=%s needs one equilibrium, but the stage has %s", series->path,
               job->table.kind,
               facts.is_ramp    ? "a ramp"
               : facts.strained ? "a 'strain_rate'"
                                : "'free_energy'");
    VZ_REQUIRE(!facts.has_exchanges || job->settings->kind == VZ_DIELECTRIC,
               "kind=%s follows the atoms' motion, but in %s they jump at each replica exchange; "
               "choose a 'stage' with exchange_every: 0",
               job->table.kind, series->path);
    VZ_REQUIRE(
        series->rows >= LEAST_ROWS,
        "%s has %lld rows of /thermo there, and kind=%s needs %d or more; lower thermo_every",
        series->path, (long long)series->rows, job->table.kind, LEAST_ROWS);
    VZ_TRY(find_interval(series, &state->interval));
    state->temperature = vz_thermo_series_mean(series, "temperature");
    state->volume = is_bulk(file) ? vz_thermo_series_mean(series, "volume") : 0;
    VZ_TRY(vz_h5_status(file));
    VZ_REQUIRE(state->temperature > 0, "%s: the atoms do not move", series->path);
    vz_analysis_say(job, "state", "%.1f K for %.4g ps", state->temperature,
                    state->interval * (double)(series->rows - 1) / VZ_FS_PER_PS);
    if (facts.has_friction && job->settings->kind != VZ_DIELECTRIC)
        vz_analysis_say(job, "warning", "Langevin friction widens the lines; nve or nvt does not");
    return VZ_OK;
}
