// The caloric curve: means of /thermo over stretches of the run, in their order, so that heating
// and cooling stay apart. It reads a few numbers for each row, which one rank does fast enough.
#include "analysis/analysis.h"
#include "core/units.h"

enum { TIME, TEMPERATURE, POTENTIAL, KINETIC, PRESSURE, VOLUME, QUANTITIES };
enum { BLOCKS = 8, CHUNK = 1 << 16, LEAST_SIDE = 3, MOST_TRIALS = 120 };

#define LEAST_ENTROPY 0.2 // of melting, in kB per atom; bulk metals have about 1

static const char *const datasets[QUANTITIES] = {
    "/thermo/time",           "/thermo/temperature", "/thermo/potential_energy",
    "/thermo/kinetic_energy", "/thermo/pressure",    "/thermo/volume"};

// Energies and the volume are per atom. An error is that of the mean of a few blocks.
typedef struct {
    double means[QUANTITIES], errors[QUANTITIES];
} stretch;

// Reads a dataset from row `first` on.
typedef struct {
    vz_h5 *file;
    const char *name;
    int64_t next, end, held, used;
    double *values;
} stream;

static double next_value(stream *in) {
    if (in->used == in->held) {
        in->held = VZ_MIN(in->end - in->next, CHUNK);
        vz_h5_read(in->file, in->name, VZ_H5_DOUBLE, 1, (vz_h5_block){{in->next}, {in->held}},
                   in->values);
        in->next += in->held;
        in->used = 0;
    }
    return in->values[in->used++];
}

static void average(stream *in, int64_t rows, double scale, double *mean, double *error) {
    const int blocks = (int)VZ_MIN(rows, BLOCKS);
    double means[BLOCKS] = {0}, scatter = 0;
    *mean = 0;
    for (int b = 0; b < blocks; b++) {
        const int64_t count = vz_slice_start(rows, b + 1, blocks) - vz_slice_start(rows, b, blocks);
        for (int64_t n = 0; n < count; n++)
            means[b] += next_value(in);
        *mean += scale * means[b] / (double)rows;
        means[b] *= scale / (double)count;
    }
    for (int b = 0; b < blocks; b++)
        scatter += pow(means[b] - *mean, 2);
    *error = blocks > 1 ? sqrt(scatter / (blocks * (blocks - 1))) : (double)NAN;
}

static vz_status read_file(vz_analysis *job, const char *path, int64_t wanted, vz_buffer *all) {
    const vz_frame_choice *choice = &job->settings->choice;
    VZ_AUTO(vz_structure_file_close) vz_structure_file source = {0};
    VZ_TRY(vz_source_open(VZ_COMM_SELF, path, &choice->reading, &source));
    vz_h5 *file = source.h5;
    VZ_REQUIRE(file && vz_h5_exists(file, "/thermo/step"),
               "%s has no /thermo table; a caloric curve needs the H5MD file of a run", path);
    int64_t range[2];
    VZ_TRY(vz_frames_thermo_rows(file, path, choice, range));
    const int64_t first = range[0], rows = range[1] + 1 - first;
    VZ_REQUIRE(rows > 0, "%s has no rows of /thermo there", path);
    const int64_t atoms = vz_h5_shape_of(file, VZ_H5MD_PARTICLES "/position/value").sizes[1];
    const int count = (int)VZ_MIN(wanted, rows);
    stretch *stretches = vz_buffer_extend(all, (size_t)count * sizeof *stretches);
    VZ_AUTO_FREE double *values = VZ_NEW(double, CHUNK);
    for (int q = 0; q < QUANTITIES; q++) {
        stream in = {file, datasets[q], first, first + rows, .values = values};
        const bool is_stored = q < PRESSURE || vz_h5_exists(file, datasets[q]);
        const double scale = q == POTENTIAL || q == KINETIC || q == VOLUME ? 1 / (double)atoms : 1;
        for (int s = 0; s < count; s++) {
            stretches[s].means[q] = stretches[s].errors[q] = (double)NAN;
            if (is_stored)
                average(&in, vz_slice_start(rows, s + 1, count) - vz_slice_start(rows, s, count),
                        scale, &stretches[s].means[q], &stretches[s].errors[q]);
        }
    }
    vz_analysis_say(job, "input", "%s: %lld atoms, %lld rows of /thermo", path, (long long)atoms,
                    (long long)rows);
    return vz_h5_status(file);
}

static double energy_of(const stretch *s) {
    return s->means[POTENTIAL] + s->means[KINETIC];
}

// The energy rises by `jump` between two stretches, evenly over those between them.
typedef struct {
    size_t before, after;
    double slope, jump, residual; // eV/K, eV and eV²
} step_fit;

// Least squares of the total energy: a line in the temperature, plus the step if it has a width.
static step_fit fit_step(const stretch *leg, size_t count, size_t before, size_t after) {
    enum { T, STEP, E };
    double means[3] = {0}, moments[3][3] = {{0}};
    for (size_t s = 0; s < count; s++) {
        const double done = ((double)s - (double)before) / (double)VZ_MAX(after - before, 1);
        double offsets[3] = {leg[s].means[TEMPERATURE], fmin(fmax(done, 0), 1), energy_of(&leg[s])};
        for (int a = 0; a < 3; a++)
            means[a] += (offsets[a] -= means[a]) / (double)(s + 1);
        for (int n = 0; n < 9; n++)
            moments[n / 3][n % 3] += offsets[n / 3] * offsets[n % 3] * (double)s / (double)(s + 1);
    }
    const double *t = moments[T], *step = moments[STEP];
    step_fit fit = {before, after};
    if (after > before)
        fit.jump = (t[T] * step[E] - t[STEP] * t[E]) / (t[T] * step[STEP] - t[STEP] * t[STEP]);
    fit.slope = (t[E] - fit.jump * t[STEP]) / t[T];
    fit.residual = moments[E][E] - fit.slope * t[E] - fit.jump * step[E];
    return fit;
}

// A step counts if it stands out of the noise, and is more than anharmonic curvature would give.
static void describe_leg(vz_analysis *job, const stretch *leg, size_t count) {
    const double from = leg[0].means[TEMPERATURE], to = leg[count - 1].means[TEMPERATURE];
    const char *heading = to > from ? "heating" : "cooling";
    const size_t side = VZ_MAX(LEAST_SIDE, count / 10), stride = 1 + count / MOST_TRIALS;
    step_fit best = {.residual = HUGE_VAL};
    for (size_t before = side - 1; before + side < count; before += stride)
        for (size_t after = before + 1; after + side <= count && after - before <= count / 3;
             after += stride) {
            const step_fit fit = fit_step(leg, count, before, after);
            if (fit.residual < best.residual && fit.jump * (to - from) > 0)
                best = fit;
        }
    const double start = leg[best.before].means[TEMPERATURE],
                 end = leg[best.after].means[TEMPERATURE];
    const double noise = sqrt(fmax(best.residual, 0) / (double)count), at = (start + end) / 2;
    if (fabs(best.jump) > fmax(3 * noise, LEAST_ENTROPY * VZ_BOLTZMANN * at))
        vz_analysis_say(
            job, heading,
            "%.0f to %.0f K: %s at %.0f K (%.0f to %.0f), with a latent heat of %.3f eV/atom", from,
            to, to > from ? "melts" : "freezes", at, start, end, fabs(best.jump));
    else
        vz_analysis_say(job, heading,
                        "%.0f to %.0f K: no step in the energy; heat capacity %.2f kB/atom", from,
                        to, fit_step(leg, count, 0, 0).slope / VZ_BOLTZMANN);
}

// A stretch of one row has no error of its own, but lies off the line through its neighbours.
static double temperature_noise(const stretch *all, size_t count, size_t s) {
    if (!isnan(all[s].errors[TEMPERATURE]) || s == 0 || s + 1 == count)
        return fmax(all[s].errors[TEMPERATURE], 0);
    const double between = (all[s - 1].means[TEMPERATURE] + all[s + 1].means[TEMPERATURE]) / 2;
    return fabs(all[s].means[TEMPERATURE] - between);
}

// A leg ends where the temperature turns back by much more than its noise.
static void describe(vz_analysis *job, const stretch *all, size_t count) {
    double least = HUGE_VAL, greatest = 0, noise = 0, mean[2] = {0};
    for (size_t s = 0; s < count; s++) {
        least = fmin(least, all[s].means[TEMPERATURE]);
        greatest = fmax(greatest, all[s].means[TEMPERATURE]);
        noise += temperature_noise(all, count, s) / (double)count;
        mean[0] += all[s].means[TEMPERATURE] / (double)count;
        mean[1] += energy_of(&all[s]) / (double)count;
    }
    vz_analysis_say(job, "mean", "%.2f K, %.6f eV/atom", mean[0], mean[1]);
    const double turn = fmax(0.25 * (greatest - least), 10 * noise);
    for (size_t start = 0, end; start + 1 < count; start = end) {
        const double from = all[start].means[TEMPERATURE];
        double farthest = 0;
        end = start;
        for (size_t s = start + 1; s < count; s++) {
            const double change = all[s].means[TEMPERATURE] - from;
            if (fabs(farthest) > turn && copysign(1, farthest) * (farthest - change) > turn)
                break;
            if (fabs(change) >= fabs(farthest)) {
                farthest = change;
                end = s;
            }
        }
        if (!(fabs(farthest) > turn))
            return;
        describe_leg(job, all + start, end + 1 - start);
    }
}

static void tabulate(vz_table *table, const stretch *all) {
    static const struct {
        const char *name, *unit;
        int quantity;
        bool is_error;
    } columns[] = {{"temperature", "K", TEMPERATURE},
                   {"potential_energy", "eV/atom", POTENTIAL},
                   {"total_energy", "eV/atom", KINETIC},
                   {"temperature_error", "K", TEMPERATURE, true},
                   {"potential_error", "eV/atom", POTENTIAL, true},
                   {"time", "fs", TIME},
                   {"pressure", "GPa", PRESSURE},
                   {"volume", "Å³/atom", VOLUME}};
    for (size_t c = 0; c < VZ_COUNT(columns); c++) {
        const int q = columns[c].quantity;
        if (q >= PRESSURE && isnan(all->means[q]))
            continue;
        double *values = vz_table_add(table, columns[c].unit, "%s", columns[c].name);
        for (size_t s = 0; s < table->rows; s++)
            values[s] = columns[c].is_error ? all[s].errors[q]
                        : q == KINETIC      ? energy_of(&all[s])
                                            : all[s].means[q];
    }
}

static vz_status read_curve(vz_analysis *job) {
    const vz_node *input = job->settings->input;
    const bool is_list = input->kind != VZ_NODE_SCALAR;
    const int64_t bins = job->settings->bins != VZ_UNSET ? job->settings->bins : is_list ? 1 : 50;
    VZ_AUTO(vz_buffer_free) vz_buffer all = {0};
    for (size_t f = 0; f < (is_list ? VZ_MAX(input->count, 1) : 1); f++) {
        const vz_node *file = is_list && input->count ? &input->children[f] : input;
        if (file->kind != VZ_NODE_SCALAR)
            return VZ_BAD_VALUE(input, "expected a file or a list of files");
        VZ_TRY(read_file(job, file->path, bins, &all));
    }
    job->table.rows = all.size / sizeof(stretch);
    tabulate(&job->table, (void *)all.data);
    describe(job, (void *)all.data, job->table.rows);
    return VZ_OK;
}

vz_status vz_analyze_caloric(vz_analysis *job) {
    return vz_comm_agree(job->comm, job->comm.rank == 0 ? read_curve(job) : VZ_OK);
}
