#include "analysis/structure/survey.h"

#include "io/structure/xyz.h"
#include "mpi/domains.h"

#include <omp.h>
#include <string.h>

enum { LARGE_FRAME = 100000 }; // atoms

typedef struct {
    vz_surveyor *members;
    int count;
} surveyors;

static surveyors surveyors_make(const vz_analysis *job, bool together) {
    const vz_structure *first = &job->frames.first;
    surveyors made = {.count = together ? 1 : job->threads};
    made.members = VZ_NEW(vz_surveyor, made.count);
    for (int m = 0; m < made.count; m++) {
        vz_surveyor *member = &made.members[m];
        *member = (vz_surveyor){job->frames.file.comm, together ? job->threads : 1, m,
                                vz_structure_slice(first->total, job->frames.file.comm.rank,
                                                   job->frames.file.comm.size)};
        member->structure.atoms = VZ_NEW(vz_atom, first->count);
        memcpy(member->structure.atoms, first->atoms, first->count * sizeof *first->atoms);
    }
    return made;
}

static void surveyors_free(surveyors *all) {
    for (int m = 0; m < all->count; m++) {
        vz_structure_free(&all->members[m].structure);
        vz_neighbourhood_free(&all->members[m].near);
    }
    free(all->members);
}

// Lengthens the result by rows of zeros.
static void extend(vz_survey *survey, size_t rows, size_t *capacity) {
    const size_t old = *capacity, width = survey->width;
    survey->rows = VZ_MAX(survey->rows, rows);
    if (rows <= old || width == 0)
        return;
    *capacity = 2 * rows;
    memset(VZ_RESIZE(survey->counts, 2 * rows * width) + old * width, 0,
           (2 * rows - old) * width * sizeof *survey->counts);
    memset(VZ_RESIZE(survey->moments, 2 * rows) + old, 0,
           (2 * rows - old) * sizeof *survey->moments);
}

static vz_status visit(const vz_frames *frames, const vz_survey *survey, vz_surveyor *surveyor,
                       const vz_snapshot *frame) {
    vz_structure *structure = &surveyor->structure;
    structure->cell = frame->cell;
    for (size_t i = 0; i < structure->count; i++)
        memcpy(structure->atoms[i].position, frame->vectors[i], sizeof frame->vectors[i]);
    for (size_t i = 0; i < structure->count && frame->elements; i++)
        structure->atoms[i].element = frame->elements[i];
    double *counts = survey->width ? survey->counts + (size_t)frame->number * survey->width : NULL;
    if (counts && surveyor->comm.rank == 0)
        survey->moments[frame->number] = frame->moment;
    return vz_error_context(survey->visit(survey->context, surveyor, frame, counts),
                            "%s, frame %.0f", frames->file.path, frame->moment.index);
}

static vz_status visit_batch(const vz_frames *frames, const vz_survey *survey,
                             const surveyors *all) {
    size_t first = 0;
    if (all->count > 1) {
        // Error messages are thread-local, so the main thread repeats a failed visit to get its
        // message.
        first = frames->count;
#pragma omp parallel for schedule(dynamic) num_threads(all->count) reduction(min : first)
        for (size_t f = 0; f < frames->count; f++)
            if (visit(frames, survey, &all->members[omp_get_thread_num()], &frames->batch[f]) !=
                VZ_OK)
                first = VZ_MIN(first, f);
    }
    for (size_t f = first; f < frames->count; f++)
        VZ_TRY(visit(frames, survey, all->members, &frames->batch[f]));
    return VZ_OK;
}

static vz_status visit_all(vz_frames *frames, vz_survey *survey, const surveyors *all,
                           size_t *capacity) {
    for (;;) {
        VZ_TRY(vz_frames_next(frames));
        if (frames->count == 0)
            return VZ_OK;
        extend(survey, (size_t)frames->passed + frames->count, capacity);
        VZ_TRY(visit_batch(frames, survey, all));
        for (size_t f = 0; f < frames->count && frames->file.comm.rank == 0; f++)
            survey->mean_volume += vz_cell_volume(&frames->batch[f].cell);
    }
}

static bool shares_frames(const vz_analysis *job) {
    return job->frames.first.total > LARGE_FRAME || job->settings->per_atom;
}

vz_status vz_survey_open(vz_analysis *job) {
    if (shares_frames(job))
        return VZ_OK;
    VZ_TRY(vz_analysis_open(job, VZ_COMM_SELF));
    vz_frames *frames = &job->frames;
    frames->reader = job->comm.rank;
    frames->readers = job->comm.size;
    frames->least_batch = (int)vz_comm_reduce_integer(job->comm, VZ_GREATEST, job->threads);
    return VZ_OK;
}

vz_status vz_survey_run(vz_analysis *job, vz_survey *survey) {
    VZ_TRY(vz_survey_open(job));
    vz_text_output output;
    const bool writes = job->settings->per_atom;
    if (writes)
        VZ_TRY(vz_text_output_open(job->comm, job->atoms_path, &output));
    VZ_AUTO(surveyors_free) surveyors all = surveyors_make(job, shares_frames(job));
    all.members->output = writes ? &output : NULL;
    size_t capacity = 0;
    const vz_status status =
        vz_comm_agree(job->comm, visit_all(&job->frames, survey, &all, &capacity));
    VZ_TRY(writes ? vz_text_output_close(&output, status) : status);

    extend(survey, (size_t)vz_comm_reduce_integer(job->comm, VZ_GREATEST, (int64_t)survey->rows),
           &capacity);
    if (survey->width > 0) {
        vz_comm_reduce_reals(job->comm, VZ_SUM, survey->counts, survey->rows * survey->width);
        vz_comm_reduce_reals(job->comm, VZ_SUM, (void *)survey->moments,
                             survey->rows * sizeof(vz_moment) / sizeof(double));
    }
    vz_comm_reduce_reals(job->comm, VZ_SUM, &survey->mean_volume, 1);
    survey->mean_volume /= (double)survey->rows;
    vz_analysis_say_frames(job, (int64_t)survey->rows);
    return VZ_OK;
}

void vz_survey_free(vz_survey *survey) {
    free(survey->counts);
    free(survey->moments);
}

void vz_survey_start_table(vz_analysis *job, const vz_survey *survey) {
    job->table.rows = survey->rows;
    vz_analysis_add_moments(job, survey->moments);
}

double vz_survey_add(const vz_survey *survey, size_t which, double scale, double *column) {
    double sum = 0;
    for (size_t row = 0; row < survey->rows; row++)
        sum += column[row] += scale * survey->counts[row * survey->width + which];
    return sum / (double)survey->rows;
}

double vz_survey_ratio(const vz_survey *survey, size_t above, size_t below, double *column) {
    double numerator = 0, denominator = 0;
    for (size_t row = 0; row < survey->rows; row++) {
        const double *counts = survey->counts + row * survey->width;
        column[row] = counts[below] > 0 ? counts[above] / counts[below] : (double)NAN;
        numerator += counts[above];
        denominator += counts[below];
    }
    return denominator > 0 ? numerator / denominator : (double)NAN;
}

void vz_surveyor_write_slice(const vz_surveyor *surveyor, const vz_snapshot *frame,
                             const vz_structure *structure, const char *const *names, size_t count,
                             const double *values) {
    VZ_AUTO_FREE vz_xyz_extra *columns = VZ_NEW(vz_xyz_extra, count + 1);
    for (size_t c = 0; c < count; c++)
        columns[c] = (vz_xyz_extra){names[c], 1, values + c, count};
    VZ_AUTO_FREE char *time =
        isnan(frame->moment.time) ? NULL : vz_format("time=%.15g", frame->moment.time);
    vz_xyz_write(surveyor->output, structure, time, columns);
}

void vz_surveyor_write(const vz_surveyor *surveyor, const vz_snapshot *frame,
                       const char *const *names, size_t count, const double *values) {
    if (!surveyor->output)
        return;
    const vz_neighbourhood *near = &surveyor->near;
    VZ_AUTO_FREE double *ordered =
        surveyor->comm.size > 1
            ? vz_domains_collect(surveyor->comm, surveyor->structure.total, near->domain,
                                 near->owned, values, count * sizeof *values)
            : NULL;
    vz_surveyor_write_slice(surveyor, frame, &surveyor->structure, names, count,
                            ordered ? ordered : values);
}

void vz_survey_report(vz_analysis *job, const vz_survey *survey, size_t which, const char *unit,
                      const char *name) {
    double *column = vz_table_add(&job->table, unit, "%s", name), most = 0;
    const double mean = vz_survey_add(survey, which, 1, column);
    for (size_t row = 0; row < survey->rows; row++)
        most = fmax(most, column[row]);
    if (survey->rows == 1)
        vz_analysis_say(job, name, "%.0f", most);
    else
        vz_analysis_say(job, name, "%.0f in the last frame; %.1f on average, and %.0f at most",
                        column[survey->rows - 1], mean, most);
}
