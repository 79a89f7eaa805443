#include "solid/statics.h"

#include "io/output.h"
#include "io/results/statics_file.h"
#include "minimise/relaxation.h"
#include "potential/family.h"
#include "system/cell_and_positions.h"
#include "system/observe.h"
#include "system/range.h"

#include <string.h>

#define SKIN 0.3 // Å

// In eV/Å. A strain of 1e-3 gives forces of about 1e-2, and the rounding of forces is 1e-10. A
// potential with kinks may never reach the first of these, and must then meet the second.
#define WANTED_FORCE 1e-7
#define TOLERATED_FORCE 1e-4

enum { MOST_EVALUATIONS = 5000 };

void vz_statics_add_number(vz_statics *job, const char *name, const char *unit, double value) {
    *(double *)vz_quantities_add(&job->results, name, unit, VZ_H5_DOUBLE, (vz_h5_shape){0}) = value;
}

void vz_statics_add_text(vz_statics *job, const char *name, const char *text) {
    vz_buffer_append(&job->texts, name, strlen(name) + 1);
    vz_buffer_append(&job->texts, text, strlen(text) + 1);
}

void vz_statics_add_cell(vz_statics *job, const vz_cell *cell) {
    double *vectors = VZ_RESULT(job, "/cell", "Angstrom", 3, 3);
    for (int n = 0; n < 9; n++)
        vectors[n] = cell->periodic[n / 3] ? cell->vectors[n / 3][n % 3] : 0;
}

vz_status vz_statics_write(const vz_statics *job, const char *format, const char *path) {
    VZ_AUTO_FREE char *draft = vz_output_draft(path);
    VZ_AUTO(vz_buffer_free) vz_buffer settings = {0};
    vz_node_print(job->given, &settings);
    vz_h5 *file;
    VZ_TRY(vz_h5_open(job->comm, draft, VZ_H5_CREATE, &file));
    vz_h5_set_format(file, format, VZ_STATICS_VERSION);
    vz_h5_set_text(file, "/", "summary", job->summary.data);
    for (size_t at = 0; at < job->texts.size;) {
        const char *name = job->texts.data + at, *text = name + strlen(name) + 1;
        vz_h5_set_text(file, "/", name, text);
        at += strlen(name) + strlen(text) + 2;
    }
    vz_h5_set_text(file, "/parameters", "settings", settings.data);
    vz_h5_set(file, "/parameters", "seed", VZ_H5_INT64, 0, &job->series.seed);
    vz_quantities_write(file, job->comm, &job->results, false);
    return vz_output_commit(job->comm, vz_h5_close(&file), path, NULL);
}

void vz_statics_free(vz_statics *job) {
    vz_structure_free(&job->atoms);
    vz_series_free(&job->series);
    vz_quantities_free(&job->results);
    vz_buffer_free(&job->texts);
    vz_buffer_free(&job->summary);
}

vz_status vz_statics_system(const vz_statics *job, vz_comm team, const vz_structure *whole,
                            bool deforms, vz_system *system) {
    const vz_system_settings settings = {job->compute->simd,
                                         VZ_DOUBLE,
                                         SKIN,
                                         .is_repeated = true,
                                         .device = job->compute->accelerator,
                                         .deforms = deforms};
    VZ_AUTO(vz_structure_free) vz_structure slice = vz_whole_slice(team, whole);
    return vz_system_create(team, job->potential, &settings, &slice, system);
}

vz_status vz_statics_forces(vz_system *system, double *forces) {
    VZ_TRY(vz_system_fetch(system));
    for (size_t i = 0; i < system->count; i++)
        memcpy(forces + 3 * system->atoms[i].id, system->forces[i].x, sizeof(double[3]));
    vz_comm_merge_bytes(system->comm, forces, (size_t)system->whole.total * sizeof(double[3]));
    return VZ_OK;
}

// A many-body site energy couples any two atoms that it sees, and each layer of messages lets it
// see one cutoff further. A model of T layers has 2T − 2 passes before its last.
static void find_range(const vz_potential *potential, const vz_system *system, vz_survey *survey) {
    const vz_term_list *list = vz_system_terms(system);
    survey->cutoff = list->cutoff;
    survey->passes_messages = list->passes_messages;
    for (const vz_local_term *local = list->local; local < list->local + list->local_count;
         local++) {
        const vz_term *term = potential->terms;
        while (term->name != local->name)
            term++;
        const int cutoffs = term->is_pairwise       ? 1
                            : term->passes_messages ? local->evaluator.pass_count + 2
                                                    : 2;
        survey->local_range = fmax(survey->local_range, cutoffs * local->evaluator.cutoff);
        survey->is_tabulated |=
            strcmp(term->family->name, "eam") == 0 || strcmp(term->family->name, "table") == 0;
    }
    survey->range = vz_system_is_local(system) ? survey->local_range : HUGE_VAL;
}

vz_status vz_statics_survey(const vz_statics *job, const vz_structure *whole, vz_survey *survey) {
    VZ_AUTO(vz_system_free) vz_system system = {0};
    VZ_TRY(vz_statics_system(job, job->comm, whole, false, &system));
    const vz_totals totals = vz_system_totals(&system);
    *survey = (vz_survey){.virial = vz_tensor_of(totals.virial)};
    find_range(job->potential, &system, survey);
    VZ_AUTO_FREE double *forces = VZ_NEW(double, 3 * whole->count);
    VZ_TRY(vz_statics_forces(&system, forces));
    for (size_t i = 0; i < whole->count; i++) {
        for (size_t k = 0; k < 3; k++)
            forces[3 * i + k] *= !(whole->atoms[i].fixed >> k & 1);
        survey->largest_force = fmax(survey->largest_force, vz_norm(forces + 3 * i));
    }
    vz_term_list_tell_left_out(vz_system_terms(&system), job->monitor);
    vz_system_tell_excursion(&system, job->potential, job->monitor, &(bool){false});
    return VZ_OK;
}

typedef struct {
    vz_strained_state state;
    double cell[3][3], positions[][3];
} relaxed_row;

typedef struct {
    const vz_statics *job;
    const vz_structure *start;
    const vz_tensor *strains;
    double pressure;
    bool relaxes;
} relaxing;

vz_tensor vz_strain_map(const vz_cell *cell, vz_tensor strain) {
    const vz_deformation deformation = vz_deformation_by(cell, strain);
    return vz_tensor_of(deformation.map);
}

static vz_status relax_one(void *context, vz_comm team, int64_t task, double *numbers) {
    const relaxing *work = context;
    relaxed_row *row = (relaxed_row *)numbers;
    VZ_AUTO(vz_structure_free) vz_structure start = vz_whole_slice(VZ_COMM_SELF, work->start);
    vz_whole_deform(&start, vz_strain_map(&start.cell, work->strains[task]));
    const vz_relax_settings settings = {VZ_LBFGS, WANTED_FORCE, !isnan(work->pressure),
                                        MOST_EVALUATIONS};
    VZ_AUTO(vz_system_free) vz_system system = {0};
    VZ_TRY(vz_statics_system(work->job, team, &start, settings.cell, &system));
    vz_totals totals = vz_system_totals(&system);
    row->state.clamped_virial = vz_tensor_of(totals.virial);
    double force = 0;
    if (work->relaxes &&
        vz_relax_system(&system, &settings, settings.cell ? work->pressure : 0, &force) != VZ_OK)
        return vz_error_context(VZ_FAILED, "a relaxation failed");
    if (force > TOLERATED_FORCE)
        return VZ_FAIL(VZ_FAILED,
                       "a relaxation leaves a force of %.2g eV/Å after %d evaluations; the "
                       "structure is unstable, or the potential is not smooth there",
                       force, MOST_EVALUATIONS);
    totals = vz_system_totals(&system);
    row->state.energy = totals.energy;
    row->state.virial = vz_tensor_of(totals.virial);
    VZ_TRY(vz_system_fetch(&system));
    row->state.is_outside = vz_comm_any(team, vz_potential_has_range(work->job->potential) &&
                                                  vz_system_first_outside(&system) != INT64_MAX);
    memcpy(row->cell, system.whole.cell.vectors, sizeof row->cell);
    for (size_t i = 0; i < system.count; i++)
        memcpy(row->positions[system.atoms[i].id], system.atoms[i].position, sizeof(double[3]));
    vz_comm_merge_bytes(team, row->positions, start.count * sizeof(double[3]));
    return VZ_OK;
}

static vz_status relax_all(vz_statics *job, relaxing work, int count, vz_strained_state *states,
                           vz_structure *relaxed) {
    const int64_t width = (int64_t)(sizeof(relaxed_row) / sizeof(double)) + 3 * work.start->total;
    const double *rows;
    VZ_TRY(vz_series_run(&job->series, (vz_tasks){"relaxation", count, width, &work, relax_one},
                         &rows));
    for (int n = 0; n < count; n++) {
        const relaxed_row *row = (const relaxed_row *)(rows + n * width);
        states[n] = row->state;
        if (!relaxed)
            continue;
        relaxed[n] = vz_whole_slice(VZ_COMM_SELF, work.start);
        memcpy(relaxed[n].cell.vectors, row->cell, sizeof row->cell);
        for (size_t i = 0; i < work.start->count; i++)
            memcpy(relaxed[n].atoms[i].position, row->positions[i], sizeof(double[3]));
    }
    return VZ_OK;
}

vz_status vz_statics_relax(vz_statics *job, double pressure, vz_structure *whole) {
    vz_structure relaxed;
    const vz_status status =
        relax_all(job, (relaxing){job, whole, &(vz_tensor){{{0}}}, pressure, true}, 1,
                  &(vz_strained_state){0}, &relaxed);
    VZ_TRY(status == VZ_FAILED && !isnan(pressure) ? vz_error_context(status, "at %g GPa", pressure)
                                                   : status);
    const double swelling = vz_cell_volume(&relaxed.cell) / vz_cell_volume(&whole->cell);
    vz_structure_free(whole);
    *whole = relaxed;
    return swelling < 2 ? VZ_OK
                        : VZ_FAIL(VZ_FAILED, "the structure comes apart at %g GPa", pressure);
}

vz_status vz_statics_strain(vz_statics *job, const vz_structure *whole, const vz_tensor *strains,
                            int count, bool relaxes, vz_strained_state *states,
                            vz_structure *relaxed) {
    return relax_all(job, (relaxing){job, whole, strains, (double)NAN, relaxes}, count, states,
                     relaxed);
}
