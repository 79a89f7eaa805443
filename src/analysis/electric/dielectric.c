// The static dielectric constant from the fluctuations of the dipole, with the conducting boundary
// that an Ewald sum has: ε_aa = ε∞ + (⟨M_a²⟩ − ⟨M_a⟩²) / (ε₀ V kT). The error is the jackknife's.
#include "analysis/electric/thermo_series.h"
#include "core/units.h"

enum { ROWS = 100, BLOCKS = 10 }; // of the table, and for the error

// The shares of the variance that may lie between the blocks' means. It is about twice the dipole's
// correlation time over a block's length, and 0.9 for a random walk.
#define SETTLED 0.1
#define WANDERING 0.4

typedef struct {
    double count, sums[3], squares[3];
} moments;

static void add_moments(moments *all, double sign, const moments *part) {
    all->count += sign * part->count;
    vz_add_scaled(all->sums, sign, part->sums);
    vz_add_scaled(all->squares, sign, part->squares);
}

static double variance_along(const moments *all, int a) {
    return all->squares[a] / all->count - pow(all->sums[a] / all->count, 2);
}

static double mean_variance(const moments *all) {
    return (variance_along(all, 0) + variance_along(all, 1) + variance_along(all, 2)) / 3;
}

// About the first dipole, so that a large one costs no digits.
static vz_status sum_parts(const vz_thermo_series *series, moments parts[ROWS]) {
    for (int a = 0; a < 3; a++) {
        VZ_AUTO_FREE double *dipole =
            vz_thermo_series_column(series, "dipole", vz_vector_endings[a]);
        for (int64_t n = 0; n < series->rows; n++) {
            moments *part = &parts[vz_slice_owner(series->rows, n, ROWS)];
            part->count += a == 0;
            part->sums[a] += dipole[n] - dipole[0];
            part->squares[a] += pow(dipole[n] - dipole[0], 2);
        }
    }
    return vz_h5_status(series->source.h5);
}

static void say_result(vz_analysis *job, const moments parts[ROWS], double scale,
                       double epsilon_infinity) {
    moments all = {0}, blocks[BLOCKS] = {{0}};
    for (int n = 0; n < ROWS; n++) {
        add_moments(&all, 1, &parts[n]);
        add_moments(&blocks[n * BLOCKS / ROWS], 1, &parts[n]);
    }
    const double variance = mean_variance(&all);
    double scatter = 0, between = 1;
    for (int b = 0; b < BLOCKS; b++) {
        moments rest = all;
        add_moments(&rest, -1, &blocks[b]);
        scatter += pow(mean_variance(&rest) - variance, 2);
        between -= mean_variance(&blocks[b]) / (BLOCKS * variance);
    }
    if (between > WANDERING) {
        vz_analysis_say(
            job, "dielectric",
            "no constant: the dipole wanders, so ions conduct, or the run is too short");
        return;
    }
    vz_analysis_say(job, "dielectric", "%.4g ± %.2g, of which ε∞ is taken as %.4g",
                    epsilon_infinity + scale * variance,
                    scale * sqrt(scatter * (BLOCKS - 1) / BLOCKS), epsilon_infinity);
    vz_analysis_say(job, "by axis", "%.4g, %.4g, %.4g",
                    epsilon_infinity + scale * variance_along(&all, 0),
                    epsilon_infinity + scale * variance_along(&all, 1),
                    epsilon_infinity + scale * variance_along(&all, 2));
    if (between > SETTLED)
        vz_analysis_say(
            job, "warning",
            "the run spans only about %.0f correlation times of the dipole, so the value "
            "and its error are too small",
            2 * BLOCKS / between);
}

static vz_status find_dielectric(vz_analysis *job) {
    VZ_AUTO(vz_thermo_series_close) vz_thermo_series series = {0};
    VZ_TRY(vz_thermo_series_open(job, "dipole_x", "'dipole'", &series));
    vz_sampled_state state;
    VZ_TRY(vz_thermo_series_state(job, &series, &state));
    VZ_REQUIRE(state.volume > 0, "%s: kind=dielectric needs a cell that repeats in all directions",
               series.path);
    VZ_TRY(vz_thermo_series_check_dipole(&series));
    double epsilon_infinity = 1;
    if (vz_thermo_series_has(&series, "epsilon_infinity"))
        vz_thermo_series_read(&series, "epsilon_infinity", "", 0, 1, &epsilon_infinity);
    moments parts[ROWS] = {{0}}, so_far = {0};
    VZ_TRY(sum_parts(&series, parts));
    const double scale = 4 * M_PI * VZ_COULOMB / (state.volume * VZ_BOLTZMANN * state.temperature);
    vz_table *table = &job->table;
    table->rows = ROWS;
    double *time = vz_table_add(table, "fs", "time"), *mean = vz_table_add(table, "1", "epsilon"),
           *along[3];
    for (int a = 0; a < 3; a++)
        along[a] = vz_table_add(table, "1", "epsilon_%c%c", 'x' + a, 'x' + a);
    for (int n = 0; n < ROWS; n++) {
        add_moments(&so_far, 1, &parts[n]);
        time[n] = (so_far.count - 1) * state.interval;
        mean[n] = epsilon_infinity + scale * mean_variance(&so_far);
        for (int a = 0; a < 3; a++)
            along[a][n] = epsilon_infinity + scale * variance_along(&so_far, a);
    }
    say_result(job, parts, scale, epsilon_infinity);
    return VZ_OK;
}

vz_status vz_analyze_dielectric(vz_analysis *job) {
    return vz_comm_agree(job->comm, job->comm.rank == 0 ? find_dielectric(job) : VZ_OK);
}
