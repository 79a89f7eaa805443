#include "phonons/harmonic.h"

#include <string.h>

// In Å. The error of a central difference is then 1e-6 of a force constant, and so is that of the
// forces' rounding.
#define DISPLACEMENT 1e-3

// A table with few digits has a second derivative that jumps from point to point. A long
// displacement averages that, and otherwise changes the constants by about 1e-3 of the largest.
#define LONG_DISPLACEMENT 1e-2
#define NOISY_TABLE 1e-2

#define SMOOTH 30.0        // 1/Å; the roughness per displacement. Real bonds have less than 10.
#define CONVERGED 1e-3     // THz
#define MOST_BYTES 8e9     // of the force constants, on each rank
#define MOST_ATOMS 1e6     // in the supercell
#define FLOWING_RANGE 10.0 // Å, at least; predicted charges spread what the dipoles' term leaves
#define ALIAS_MARGIN .1    // Å

static void free_constants(vz_harmonic *model) {
    vz_dynamical_matrix_free(&model->matrix);
    vz_force_constants_free(&model->constants);
}

void vz_harmonic_free(vz_harmonic *model) {
    free_constants(model);
    vz_space_group_free(&model->group);
    vz_polar_charges_free(&model->polar);
}

static vz_supercell supercell_of_given(const vz_harmonic *model) {
    vz_supercell supercell = {{{0}}};
    for (int a = 0; a < 3; a++) {
        const int64_t *row = model->group.given_cell[a], n = model->multiples[a];
        vz_supercell_include(&supercell, (int64_t[]){n * row[0], n * row[1], n * row[2]});
    }
    return supercell;
}

// No atom has two images within `range` of another. phonopy needs multiples of the given cell.
static vz_supercell supercell_for(const vz_phonon_settings *settings, double range,
                                  vz_harmonic *model) {
    const double width = 2 * range + ALIAS_MARGIN;
    if (settings->export != VZ_NO_EXPORT) {
        vz_multiples_beyond(&model->group.given.cell, width, model->multiples);
        return supercell_of_given(model);
    }
    int64_t multiples[3];
    vz_multiples_beyond(&model->group.primitive.cell, width, multiples);
    return vz_supercell_diagonal(multiples);
}

static vz_status check_size(const vz_phonon_settings *settings, const vz_harmonic *model,
                            const vz_supercell *supercell) {
    const double count = (double)model->group.primitive.count,
                 total = count * (double)vz_supercell_size(supercell);
    // The second order takes as much again for its forces, forth and back.
    const double bytes =
        count * total * sizeof(vz_tensor) * (settings->export == VZ_FOR_PHONO3PY ? 6 * total : 3);
    VZ_REQUIRE(total <= MOST_ATOMS && bytes <= MOST_BYTES,
               "the supercell has %.0f atoms, and its force constants need %.3g GB; the limits are "
               "a million and %g GB. Give a smaller 'supercell'",
               total, bytes / 1e9, MOST_BYTES / 1e9);
    return VZ_OK;
}

static bool is_rough(const vz_harmonic *model) {
    return model->constants.roughness > fmin(SMOOTH * fmax(model->displacement, DISPLACEMENT), 0.5);
}

static vz_status find_in(vz_statics *job, const vz_phonon_settings *settings,
                         const vz_survey *survey, vz_supercell supercell, vz_harmonic *model) {
    VZ_TRY(check_size(settings, model, &supercell));
    free_constants(model);
    // A pair that the displacement takes across a plain cutoff would get its jump as a constant.
    const bool is_pairwise = survey->range == survey->cutoff;
    const vz_displacement_rules rules = {model->displacement, settings->export != VZ_NO_EXPORT};
    VZ_TRY(vz_force_constants_find(job, &model->group, supercell, rules,
                                   survey->range - (is_pairwise ? rules.length : 0),
                                   &model->constants));
    model->matrix = vz_dynamical_matrix_of(&model->constants, &model->polar);
    return VZ_OK;
}

// Messages could carry a force over several times the width of a supercell that is affordable, but
// they fade much sooner. So the supercell grows until the frequencies at a few points stay.
static vz_status converge(vz_statics *job, const vz_phonon_settings *settings,
                          const vz_survey *survey, vz_harmonic *model) {
    static const double fractions[3][3] = {{.07, .11, .03}, {.41, .13, .29}, {.23, .47, .37}};
    double duals[3][3], points[3][3] = {{0}};
    vz_cell_duals(&model->group.primitive.cell, duals);
    for (int n = 0; n < 9; n++)
        vz_add_scaled(points[n / 3], fractions[n / 3][n % 3], duals[n % 3]);
    const double *before = NULL, *now;
    for (int halves = 3; (halves - 1) * survey->cutoff / 2 < survey->range; halves++) {
        const vz_supercell supercell = supercell_for(settings, halves * survey->cutoff / 2, model);
        if (before && vz_supercell_size(&supercell) == model->constants.displacements.cells)
            continue;
        job->series.expected_batches += 3;
        VZ_TRY(find_in(job, settings, survey, supercell, model));
        VZ_TRY(vz_modes_at(job, &model->matrix, (const double(*)[3])points, 3, false, &now));
        double change = before ? 0 : HUGE_VAL;
        for (int n = 0; before && n < 3 * model->matrix.size; n++)
            change = fmax(change, fabs(now[n] - before[n]));
        if (change < CONVERGED)
            break;
        before = now;
    }
    return VZ_OK;
}

static vz_status find_constants(vz_statics *job, const vz_phonon_settings *settings,
                                const vz_survey *survey, vz_harmonic *model) {
    if (settings->supercell.count > 0) {
        vz_multiples_given(&settings->supercell, &model->group.given.cell, model->multiples);
        return find_in(job, settings, survey, supercell_of_given(model), model);
    }
    const bool is_periodic = vz_cell_periodic_count(&model->group.given.cell) > 0;
    const double range = model->polar.born_charges
                             ? fmax(survey->local_range, model->polar.flows ? FLOWING_RANGE : 0)
                             : survey->range;
    VZ_REQUIRE(!is_periodic || isfinite(range),
               "the potential's range has no end, so give a 'supercell'");
    if (is_periodic && survey->passes_messages)
        return converge(job, settings, survey, model);
    return find_in(job, settings, survey, supercell_for(settings, is_periodic ? range : 0, model),
                   model);
}

// Keeps the constants of the long displacement only if those of the short one are noise.
static vz_status check_table(vz_statics *job, const vz_phonon_settings *settings,
                             const vz_survey *survey, vz_harmonic *model) {
    VZ_AUTO(vz_force_constants_free) vz_force_constants fine = model->constants;
    model->constants = (vz_force_constants){0};
    model->displacement = LONG_DISPLACEMENT;
    job->series.expected_batches += 2;
    VZ_TRY(find_in(job, settings, survey, fine.displacements.supercell, model));
    double largest = 0, gap = 0;
    for (int64_t n = 0; n < model->group.primitive.total * fine.displacements.atoms.total; n++) {
        const vz_tensor change = vz_tensor_add(fine.second[n], -1, model->constants.second[n]);
        gap = fmax(gap, vz_tensor_contract(change, change));
        if (n % fine.displacements.atoms.total !=
            n / fine.displacements.atoms.total * fine.displacements.cells) // an atom's own is a sum
            largest = fmax(largest, vz_tensor_contract(fine.second[n], fine.second[n]));
    }
    model->is_noisy = gap > NOISY_TABLE * NOISY_TABLE * largest;
    if (model->is_noisy)
        return VZ_OK;
    vz_dynamical_matrix_free(&model->matrix);
    vz_tensor *coarse = model->constants.second;
    model->constants.second = fine.second;
    model->constants.roughness = fine.roughness;
    fine.second = coarse;
    model->displacement = DISPLACEMENT;
    model->matrix = vz_dynamical_matrix_of(&model->constants, &model->polar);
    return VZ_OK;
}

vz_status vz_harmonic_find(vz_statics *job, const vz_phonon_settings *settings,
                           const vz_survey *survey, const vz_structure *whole, vz_harmonic *model) {
    const bool is_given = !isnan(settings->displacement);
    *model = (vz_harmonic){.displacement = is_given ? settings->displacement : DISPLACEMENT};
    VZ_TRY(vz_space_group_find(whole, &model->group));
    if (!isfinite(survey->range))
        VZ_TRY(vz_polar_charges_find(job, &model->group.primitive, &model->polar));
    VZ_TRY(find_constants(job, settings, survey, model));
    if (!is_given && survey->is_tabulated)
        return check_table(job, settings, survey, model);
    if (is_given || !is_rough(model))
        return VZ_OK;
    model->displacement /= 10; // which may stay clear of the kink
    return find_in(job, settings, survey, model->constants.displacements.supercell, model);
}

// Whether a pair that has a force constant also has a second image within range.
static bool has_aliases(const vz_harmonic *model, double range) {
    const vz_displacements *set = &model->constants.displacements;
    VZ_AUTO(vz_buffer_free) vz_buffer images = {0};
    for (int64_t n = 0; n < model->group.primitive.total * set->atoms.total; n++) {
        const vz_tensor block = model->constants.second[n];
        if (vz_tensor_contract(block, block) < 1e-12)
            continue;
        double gap[3] = {0};
        vz_add_scaled(gap, 1, set->atoms.atoms[n % set->atoms.total].position);
        vz_add_scaled(gap, -1, set->atoms.atoms[n / set->atoms.total * set->cells].position);
        images.size = 0;
        vz_list_images(&set->lattice, gap, range, &images);
        if (images.size > sizeof gap)
            return true;
    }
    return false;
}

void vz_harmonic_tell_doubts(const vz_statics *job, const vz_phonon_settings *settings,
                             const vz_survey *survey, const vz_harmonic *model) {
    if (settings->supercell.count > 0 && isfinite(survey->range) &&
        has_aliases(model, survey->range))
        job->monitor->note("the supercell is less than twice as wide as the potential's range of "
                           "%.3g Å, so only wave vectors that fit it are exact; leave out "
                           "'supercell' to have all",
                           survey->range);
    if (!isfinite(survey->range) && !model->polar.born_charges &&
        vz_cell_periodic_count(&model->group.given.cell) > 0)
        job->monitor->note("Coulomb forces reach beyond any supercell, so only wave vectors that "
                           "fit this one are exact, and LO branches near Γ are not");
    if (model->is_noisy)
        job->monitor->note("the potential's table is too rough for a displacement of %g Å, so %g Å "
                           "averages it; the frequencies depend on 'displacement'",
                           DISPLACEMENT, LONG_DISPLACEMENT);
    else if (is_rough(model))
        job->monitor->note("%.0f%% of the forces from a displacement of %g Å are not linear in it; "
                           "the potential has a kink there, and the frequencies depend on "
                           "'displacement'",
                           100 * model->constants.roughness, model->displacement);
}
