#include "system/foreign/foreign_system.h"

#include "core/tensor.h"

#include <string.h>

static vz_status refuse_global(const vz_term *term) {
    return VZ_FAIL(VZ_BAD_INPUT,
                   "%s has a global term, such as a long-range Coulomb sum or a tail correction, "
                   "which neighbour lists cannot give; run it with 'verlitz md'",
                   term->name);
}

static vz_status check_local(const vz_term *term, const uint8_t *elements, int type_count) {
    for (int g = 0; g < VZ_MOST_GLOBAL_TERMS; g++)
        if (term->globals[g].method || term->ewald)
            return refuse_global(term);
    for (int t = 0; t < type_count && term->charges; t++)
        VZ_REQUIRE(!elements[t] || !isnan(term->charges[elements[t]]),
                   "%s has no charge for %s, and the atoms' own charges are not read here; give "
                   "it a map such as charges: {Na: 1, Cl: -1}",
                   term->name, vz_element_symbol(elements[t]));
    return VZ_OK;
}

vz_status vz_foreign_system_create(const vz_potential *potential, const uint8_t *elements,
                                   int type_count, const vz_foreign_settings *settings,
                                   vz_foreign_system *system) {
    *system = (vz_foreign_system){.job = {.precision = settings->precision,
                                          .threads = settings->threads,
                                          .skin = settings->skin,
                                          .checks_overlaps = settings->checks_overlaps,
                                          .refuses_touching = true},
                                  .type_count = type_count};
    for (int t = 0; t < potential->count; t++)
        VZ_TRY(check_local(&potential->terms[t], elements, type_count));
    int64_t first_types[VZ_LAST_ELEMENT + 1];
    for (int element = 0; element <= VZ_LAST_ELEMENT; element++)
        first_types[element] = INT64_MAX;
    for (int t = type_count; t > 0; t--)
        first_types[elements[t - 1]] = -t;
    vz_term_list *terms = &system->job.terms;
    VZ_TRY(vz_term_list_make(potential, first_types, &(vz_structure){0}, (vz_charge_census){0},
                             settings->simd, settings->precision, terms));
    if (terms->global_count > 0) // one that only the fitting has added
        return refuse_global(terms->global->term);
    system->type_of = VZ_NEW(int8_t, type_count);
    for (int t = 0; t < type_count; t++)
        system->type_of[t] = (int8_t)vz_types_find(&terms->types, elements[t]);
    system->terms = VZ_NEW(vz_foreign_term, terms->local_count);
    for (int t = 0; t < terms->local_count; t++)
        system->terms[t].term = &terms->local[t];
    return VZ_OK;
}

void vz_foreign_system_free(vz_foreign_system *system) {
    for (int t = 0; system->terms && t < system->job.terms.local_count; t++)
        vz_foreign_term_free(&system->terms[t]);
    vz_term_list_free(&system->job.terms);
    free(system->job.types);
    free(system->job.entry_of);
    free(system->job.forces);
    free(system->terms);
    free(system->type_of);
    free(system->anchors);
    *system = (vz_foreign_system){0};
}

// The caller's lists always hold every pair within the cutoff, so they may be pruned anew at any
// time. That is needed once a type has changed, or a site has moved by half the skin.
static bool lists_hold(const vz_foreign_system *system, const vz_foreign_sites *sites) {
    if (!system->is_prepared || !sites->are_unchanged || sites->owned != system->owned ||
        sites->count != system->count)
        return false;
    const double limit = system->job.skin * system->job.skin / 4;
    for (size_t s = 0; s < sites->count; s++) {
        const double *x = sites->positions[s], *anchor = system->anchors[s];
        const double moved[3] = {x[0] - anchor[0], x[1] - anchor[1], x[2] - anchor[2]};
        const int type = sites->types[s];
        if (!(vz_dot(moved, moved) <= limit) || type < 1 || type > system->type_count ||
            system->type_of[type - 1] != system->job.types[s])
            return false;
    }
    return true;
}

static vz_status take_sites(vz_foreign_system *system, const vz_foreign_sites *sites) {
    int8_t *types = VZ_RESERVE(system->job.types, sites->count);
    VZ_RESERVE(system->anchors, sites->count);
    for (size_t s = 0; s < sites->count; s++) {
        const double *x = sites->positions[s];
        const int type = sites->types[s];
        VZ_REQUIRE(type >= 1 && type <= system->type_count,
                   "atom %lld has the type %d, but the elements name the types 1 to %d",
                   (long long)sites->ids[s], type, system->type_count);
        VZ_REQUIRE(vz_dot(x, x) <= VZ_MAX_COORDINATE * VZ_MAX_COORDINATE,
                   "the position of atom %lld is not a number, or is beyond %g Å",
                   (long long)sites->ids[s], VZ_MAX_COORDINATE);
        types[s] = system->type_of[type - 1];
        memcpy(system->anchors[s], x, sizeof *system->anchors);
    }
    system->owned = sites->owned;
    system->count = sites->count;
    return VZ_OK;
}

static int by_id_and_site(const void *first, const void *second, void *ids) {
    const int32_t a = *(const int32_t *)first, b = *(const int32_t *)second;
    const int64_t id_a = ((const int64_t *)ids)[a], id_b = ((const int64_t *)ids)[b];
    return id_a != id_b ? (id_a > id_b) - (id_a < id_b) : a - b;
}

// All sites of one atom share an entry, so periodic images need no communication.
static vz_status share_entries(vz_foreign_job *job) {
    const vz_foreign_sites *sites = job->sites;
    VZ_AUTO_FREE int32_t *order = VZ_NEW(int32_t, sites->count);
    for (size_t s = 0; s < sites->count; s++)
        order[s] = (int32_t)s;
    qsort_r(order, sites->count, sizeof *order, by_id_and_site, (void *)sites->ids);
    VZ_RESERVE(job->entry_of, sites->count);
    job->entry_count = sites->owned;
    for (size_t n = 0; n < sites->count; n++) {
        const int32_t site = order[n];
        const bool is_owned = (size_t)site < sites->owned;
        const bool is_image = n > 0 && sites->ids[site] == sites->ids[order[n - 1]];
        VZ_REQUIRE(!is_owned || !is_image, "two owned atoms have the id %lld",
                   (long long)sites->ids[site]);
        VZ_REQUIRE(is_owned || is_image || (sites->forward && sites->reverse),
                   "atom %lld is another rank's, so the potential needs 'forward' and 'reverse'",
                   (long long)sites->ids[site]);
        job->entry_of[site] = is_owned   ? site
                              : is_image ? job->entry_of[order[n - 1]]
                                         : (int32_t)job->entry_count++;
    }
    return VZ_OK;
}

static vz_status prepare(vz_foreign_system *system, bool wants_atom_virials) {
    vz_foreign_job *job = &system->job;
    system->is_prepared = false;
    VZ_TRY(take_sites(system, job->sites));
    bool has_passes = false;
    for (int t = 0; t < job->terms.local_count; t++)
        has_passes |= job->terms.local[t].evaluator.pass_count > 0;
    if (has_passes)
        VZ_TRY(share_entries(job));
    job->plane = wants_atom_virials ? vz_team_plane(system->count) : 0;
    free(job->forces);
    job->forces = vz_alloc_aligned(VZ_MAX(system->count, 4 * job->plane), sizeof(vz_force));
    for (int t = 0; t < job->terms.local_count; t++)
        VZ_TRY(vz_foreign_term_prepare(job, &system->terms[t]));
    job->refuses_touching = false;
    system->is_prepared = true;
    return VZ_OK;
}

static vz_status give_energies(const vz_foreign_system *system, vz_foreign_results *results) {
    const vz_foreign_job *job = &system->job;
    results->energy = 0;
    results->first_outside = INT64_MAX;
    for (size_t i = 0; i < system->owned; i++) {
        const double *force = job->forces[i].x;
        double energy = 0;
        for (int t = 0; t < job->terms.local_count; t++)
            energy += system->terms[t].energies[i];
        if (!isfinite(energy + force[0] + force[1] + force[2]))
            return VZ_FAIL(VZ_FAILED, "the potential gives atom %lld no finite force or energy",
                           (long long)job->sites->ids[i]);
        if (force[VZ_EXCESS] > VZ_RANGE_TOLERANCE)
            results->first_outside = VZ_MIN(results->first_outside, job->sites->ids[i]);
        if (results->energies)
            results->energies[i] = energy;
        results->energy += energy;
    }
    return VZ_OK;
}

static void give_virial(const vz_foreign_system *system, double (*virial)[3]) {
    for (int c = 0; c < 6; c++) {
        vz_sum sum = {0};
        for (int t = 0; t < system->job.terms.local_count; t++)
            for (int thread = 0; thread < system->job.threads; thread++)
                vz_sum_merge(&sum, &system->terms[t].team.members[thread].virial[c]);
        const int a = vz_voigt_axes[c][0], b = vz_voigt_axes[c][1];
        virial[a][b] = virial[b][a] = vz_sum_value(&sum);
    }
}

vz_status vz_foreign_system_evaluate(vz_foreign_system *system, const vz_foreign_sites *sites,
                                     vz_foreign_results *results) {
    vz_foreign_job *job = &system->job;
    const bool wants_atom_virials = results->atom_virials;
    job->sites = sites;
    if (!lists_hold(system, sites) || (wants_atom_virials && !job->plane))
        VZ_TRY(prepare(system, wants_atom_virials));
    memset(job->forces, 0, (wants_atom_virials ? 4 * job->plane : sites->count) * sizeof(vz_force));
    for (int t = 0; t < job->terms.local_count; t++)
        vz_foreign_term_compute(job, results->virial, wants_atom_virials ? 7 : 0,
                                &system->terms[t]);
    for (int t = 0; t < job->terms.local_count; t++)
        VZ_TRY(vz_overlaps_check(VZ_COMM_SELF, &system->terms[t].overlaps));
    for (size_t s = 0; s < sites->count && results->forces; s++)
        memcpy(results->forces[s], job->forces[s].x, sizeof *results->forces);
    for (size_t s = 0; s < sites->count && wants_atom_virials; s++)
        for (size_t a = 0; a < 3; a++)
            memcpy(results->atom_virials[s][a], job->forces[(a + 1) * job->plane + s].x,
                   sizeof(double[3]));
    if (results->virial)
        give_virial(system, results->virial);
    return give_energies(system, results);
}
