#include "phonons/phonons.h"

#include "core/units.h"
#include "descriptors/charges.h"
#include "linalg/lapack.h"
#include "phonons/dispersion.h"
#include "phonons/quasiharmonic.h"
#include "solid/equation_of_state.h"
#include "solid/vacuum.h"
#include "system/cell_and_positions.h"

#include <string.h>

#define RELAXED 0.01 // eV/Å on an atom, and eV of virial for each; where `relax` stops by default

enum { MOST_ATOMS = 20000 };

typedef struct {
    vz_statics *job;
    const vz_phonon_settings *settings;
    vz_temperatures temperatures;
    vz_buffer fractions;
    bool wants_sums; // over a mesh
    vz_survey survey;
    vz_harmonic model;
    vz_zone_mesh mesh;
} study;

static void free_study(study *work) {
    vz_buffer_free(&work->fractions);
    vz_zone_mesh_free(&work->mesh);
    vz_harmonic_free(&work->model);
}

static vz_status check_keys(study *work) {
    const vz_phonon_settings *settings = work->settings;
    const vz_structure *atoms = &work->job->atoms;
    const vz_node *given = work->job->given;
    VZ_REQUIRE(atoms->total <= MOST_ATOMS, "the structure has %lld atoms, and the limit is %d",
               (long long)atoms->total, MOST_ATOMS);
    bool can_move = false;
    for (size_t i = 0; i < atoms->count; i++)
        can_move |= atoms->atoms[i].fixed != VZ_FIXED_XYZ;
    VZ_REQUIRE(can_move, "all atoms are fixed, so there are no modes");
    VZ_REQUIRE(!(settings->displacement < 1e-6), "displacement: must be at least 1e-6 Å");
    VZ_TRY(vz_multiples_check(&settings->supercell, &atoms->cell));
    VZ_TRY(vz_temperatures_parse(&settings->temperature, &work->temperatures));
    VZ_TRY(vz_volume_range_check(&settings->volumes));
    VZ_TRY(settings->qpoints ? vz_qpoints_parse(settings->qpoints, &atoms->cell, &work->fractions)
                             : VZ_OK);
    for (const char *const *key = (const char *const[]){"pressure", "volumes", NULL}; *key; key++)
        VZ_REQUIRE(settings->quasiharmonic || !vz_node_find(given, *key),
                   "%s: needs quasiharmonic=true; 'verlitz relax' brings a cell to a pressure",
                   *key);
    work->wants_sums = !settings->qpoints || settings->quasiharmonic || !isnan(settings->mesh) ||
                       !isnan(settings->smearing) || vz_node_find(given, "temperature");
    if (!settings->quasiharmonic)
        return VZ_OK;
    vz_specimen specimen;
    VZ_TRY(vz_specimen_measure(VZ_COMM_SELF, atoms, VZ_OWN_EXTENT, &specimen));
    VZ_AUTO_FREE char *shape = vz_specimen_describe(&specimen);
    VZ_REQUIRE(specimen.dimensions == 3, "quasiharmonic: needs bulk matter, and this is %s", shape);
    return VZ_OK;
}

// A stress is given over the periodic vectors alone, so that vacuum does not dilute it.
static void tell_unrelaxed(const vz_statics *job, const vz_survey *survey) {
    if (survey->largest_force > RELAXED)
        job->monitor->note("the structure is not relaxed: it has a force of %.2g eV/Å; 'verlitz "
                           "relax' finds a minimum",
                           survey->largest_force);
    vz_cell cell = job->atoms.cell;
    vz_set_open_vectors(&cell, 1);
    const vz_tensor virial = vz_tensor_along(vz_periodic_axes(&cell), survey->virial);
    double largest = 0;
    for (int a = 0; a < 3; a++)
        largest = fmax(largest, vz_norm(virial.m[a]));
    static const char *const units[] = {"", "nN", "N/m", "GPa"};
    const int dimensions = vz_cell_periodic_count(&cell);
    if (largest > RELAXED * (double)job->atoms.total)
        job->monitor->note("the cell is not relaxed: these are the phonons under a stress of %.2g "
                           "%s; 'verlitz relax cell=true' removes it",
                           largest / vz_cell_volume(&cell) * VZ_EV_PER_A3_TO_GPA *
                               pow(10, dimensions - 3),
                           units[dimensions]);
}

static void summarise_model(vz_statics *job, const vz_harmonic *model) {
    const vz_displacements *set = &model->constants.displacements;
    const vz_space_group *group = &model->group;
    static const char *const shapes[] = {"a particle", "a wire", "a sheet"};
    const int dimensions = vz_cell_periodic_count(&group->given.cell);
    vz_buffer_print(&job->summary, "symmetry   %s, with %d operation%s",
                    dimensions == 3 ? group->name : shapes[dimensions], group->count,
                    group->count == 1 ? "" : "s");
    if (dimensions > 0)
        vz_buffer_print(&job->summary, " and %zu atom%s in the primitive cell",
                        group->primitive.count, group->primitive.count == 1 ? "" : "s");
    vz_buffer_print(&job->summary, "\nforces     %lld displacement%s of %g Å among %lld atom%s\n",
                    (long long)set->count, set->count == 1 ? "" : "s", model->displacement,
                    (long long)set->atoms.total, set->atoms.total == 1 ? "" : "s");
}

static void add_dipoles(vz_statics *job, const vz_harmonic *model) {
    const vz_polar_charges *polar = &model->polar;
    if (!polar->born_charges)
        return;
    const int64_t count = model->group.given.total;
    vz_tensor *charges = (vz_tensor *)VZ_RESULT(job, "/born_charges", "e", count, 3, 3);
    for (int64_t i = 0; i < count; i++)
        charges[i] = polar->born_charges[model->group.sites[i].atom];
    vz_statics_add_number(job, "/epsilon_infinity", "", pow(polar->born_scale, 2));
    vz_buffer_print(
        &job->summary, "dipoles    LO-TO splitting from the %s charges, with ε∞ = %.4g\n",
        vz_charge_model_of(job->potential) ? "Born" : "fixed", pow(polar->born_scale, 2));
}

// A free particle or wire at equilibrium turns without a force.
static bool turns_freely(const study *work) {
    return vz_cell_periodic_count(&work->job->atoms.cell) <= 1 &&
           work->model.matrix.size == 3 * work->model.group.primitive.total &&
           work->survey.largest_force <= RELAXED;
}

static vz_status find_modes(study *work, double extremes[2]) {
    vz_statics *job = work->job;
    work->model.matrix.turns_freely = turns_freely(work);
    if (vz_cell_periodic_count(&job->atoms.cell) > 0) {
        VZ_TRY(vz_add_dispersion(job, &work->model, &work->fractions, extremes));
        return work->wants_sums
                   ? vz_zone_mesh_solve(job, &work->model, work->settings->mesh, &work->mesh)
                   : VZ_OK;
    }
    const double *frequencies;
    VZ_TRY(vz_add_particle_modes(job, &work->model, &work->fractions, &frequencies));
    VZ_TRY(vz_zone_mesh_make(&work->model, (double)NAN, &work->mesh));
    vz_zone_mesh_fill(&work->mesh, frequencies);
    return VZ_OK;
}

static void add_mesh(vz_statics *job, const vz_harmonic *model, const vz_zone_mesh *mesh) {
    const int64_t count = mesh->count, *divisions = mesh->divisions;
    vz_fractions_of(model, (const double(*)[3])mesh->points, count,
                    VZ_RESULT(job, "/mesh/qpoints", "", count, 3));
    double *weights = VZ_RESULT(job, "/mesh/weights", "", count);
    for (int64_t q = 0; q < count; q++)
        weights[q] = mesh->weights[q] * (double)model->group.primitive.total;
    memcpy(VZ_RESULT(job, "/mesh/frequencies", "THz", count, mesh->branches), mesh->frequencies,
           (size_t)(count * mesh->branches) * sizeof(double));
    if (vz_cell_periodic_count(&job->atoms.cell) > 0)
        vz_buffer_print(&job->summary,
                        "mesh       %lld × %lld × %lld, of which %lld points differ\n",
                        (long long)divisions[0], (long long)divisions[1], (long long)divisions[2],
                        (long long)count);
}

static vz_status prepare(study *work) {
    vz_statics *job = work->job;
    VZ_TRY(vz_statics_survey(job, &job->atoms, &work->survey));
    if (work->settings->quasiharmonic)
        return vz_statics_relax(job, work->settings->pressure, &job->atoms);
    const int periodic = vz_cell_periodic_count(&job->atoms.cell);
    vz_open_vacuum(&job->atoms, work->survey.cutoff);
    // Coulomb forces crossed that vacuum, so opening it changes them.
    if (!isfinite(work->survey.range) && vz_cell_periodic_count(&job->atoms.cell) < periodic) {
        VZ_TRY(vz_statics_survey(job, &job->atoms, &work->survey));
        if (work->survey.largest_force > RELAXED)
            job->monitor->note("no Coulomb forces cross the vacuum here, so relax the structure "
                               "with a 'pbc' that is false across it");
    }
    tell_unrelaxed(job, &work->survey);
    return VZ_OK;
}

vz_status vz_phonons_run(vz_statics *job, const vz_phonon_settings *settings,
                         const vz_export_paths *exported) {
    VZ_AUTO(free_study) study work = {job, settings};
    VZ_TRY(check_keys(&work));
    VZ_TRY(vz_comm_agree(job->comm, vz_lapack_load()));
    job->series.expected_batches = 4 + (settings->quasiharmonic ? 3 + 3 * VZ_VOLUMES : 0);
    VZ_TRY(prepare(&work));
    VZ_TRY(vz_harmonic_find(job, settings, &work.survey, &job->atoms, &work.model));
    vz_harmonic_tell_doubts(job, settings, &work.survey, &work.model);
    summarise_model(job, &work.model);
    add_dipoles(job, &work.model);
    vz_statics_add_cell(job, &job->atoms.cell);
    double extremes[2] = {HUGE_VAL, -HUGE_VAL};
    VZ_TRY(find_modes(&work, extremes));
    if (work.mesh.count > 0) {
        extremes[0] = fmin(extremes[0], work.mesh.lowest);
        extremes[1] = fmax(extremes[1], work.mesh.highest);
        add_mesh(job, &work.model, &work.mesh);
    }
    vz_buffer_print(&job->summary, "spectrum   %.4f to %.4f THz\n",
                    fabs(extremes[0]) < 5e-5 ? 0 : extremes[0], extremes[1]);
    if (extremes[0] < VZ_IMAGINARY)
        job->monitor->note("there are imaginary modes, down to %.3g THz, so the structure is not "
                           "stable%s",
                           extremes[0],
                           work.mesh.count ? "; the thermodynamics leave them out" : "");
    if (work.mesh.count > 0) {
        vz_add_density_of_states(job, &work.mesh, settings->smearing);
        vz_add_thermodynamics(job, &work.mesh, work.temperatures);
    }
    if (settings->quasiharmonic)
        VZ_TRY(vz_add_quasiharmonic(job, settings, &work.survey, work.temperatures));
    return exported->second ? vz_export_force_constants(job, &work.model, exported) : VZ_OK;
}
