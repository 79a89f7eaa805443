#include "system/foreign/foreign_term.h"

#include "potential/host.h"

#include <string.h>

// Copies the neighbours that the term sees into `kept`, which has room for all.
static vz_status prune_list(const vz_foreign_job *job, const vz_local_term *term, int atom,
                            int32_t *restrict kept, vz_neighbours *list) {
    const vz_foreign_sites *sites = job->sites;
    const double reach = term->evaluator.cutoff + job->skin + 2 * VZ_CUTOFF_SLACK;
    const double outer = reach * reach, inner = pow(term->evaluator.inner_cutoff, 2);
    const double touching = job->refuses_touching ? VZ_TOUCHING * VZ_TOUCHING : 0;
    const bool *acts = term->acts ? term->acts + job->types[atom] * job->terms.types.count : NULL;
    const double *centre = sites->positions[atom];
    const int *given = sites->neighbours[atom], total = sites->neighbour_counts[atom];
    int count = 0, inner_count = 0;
    for (int k = 0; k < total; k++) {
        const int32_t other = given[k] & VZ_FOREIGN_SITE_MASK;
        VZ_REQUIRE((size_t)other < sites->count && other != atom,
                   "site %d cannot have the neighbour %d, among %zu sites", atom, other,
                   sites->count);
        if (job->types[other] < 0 || (acts && !acts[job->types[other]]))
            continue;
        const double *x = sites->positions[other];
        const double d[3] = {x[0] - centre[0], x[1] - centre[1], x[2] - centre[2]};
        const double square = vz_dot(d, d);
        VZ_REQUIRE(square >= touching,
                   "atoms %lld and %lld coincide, directly or through the periodic cell",
                   (long long)sites->ids[atom], (long long)sites->ids[other]);
        kept[count] = other;
        count += square < outer;
        inner_count += square < inner;
    }
    *list = (vz_neighbours){.count = count, .inner_count = inner_count};
    return count <= VZ_MAX_NEIGHBOURS ? VZ_OK : vz_neighbours_refuse(sites->ids[atom], -1);
}

// `atoms` gets the element of each owned atom that has a list.
static vz_status prune_lists(const vz_foreign_job *job, vz_atom *atoms, vz_foreign_term *own) {
    const vz_foreign_sites *sites = job->sites;
    vz_neighbour_lists *lists = &own->lists;
    if (!lists->storage)
        lists->storage = VZ_NEW(vz_buffer, lists->storage_count = 1);
    vz_buffer *storage = lists->storage;
    memset(VZ_RESERVE(lists->of, sites->owned), 0, sites->owned * sizeof *lists->of);
    storage->size = 0;
    lists->longest = 0;
    for (const int *atom = sites->centres; atom < sites->centres + sites->centre_count; atom++) {
        VZ_REQUIRE((size_t)*atom < sites->owned && !atoms[*atom].element &&
                       sites->neighbour_counts[*atom] >= 0,
                   "centres: %d is no owned atom, comes twice, or has a negative count", *atom);
        if (job->types[*atom] < 0)
            continue;
        atoms[*atom].element = job->terms.types.elements[job->types[*atom]];
        const size_t start = storage->size;
        int32_t *kept =
            vz_buffer_extend(storage, (size_t)sites->neighbour_counts[*atom] * sizeof *kept);
        VZ_TRY(prune_list(job, own->term, *atom, kept, &lists->of[*atom]));
        storage->size = start + (size_t)lists->of[*atom].count * sizeof *kept;
        lists->longest = VZ_MAX(lists->longest, lists->of[*atom].count);
    }
    vz_buffer_append(storage, (const int32_t[VZ_MAX_LANES]){0}, sizeof(int32_t[VZ_MAX_LANES]));
    const int32_t *next = (const void *)storage->data;
    for (size_t c = 0; c < sites->centre_count; c++) {
        lists->of[sites->centres[c]].sites = next;
        next += lists->of[sites->centres[c]].count;
    }
    return VZ_OK;
}

static void watch_overlaps(const vz_foreign_job *job, vz_overlaps *overlaps) {
    const vz_foreign_sites *sites = job->sites;
    VZ_AUTO_FREE vz_point *points = VZ_NEW(vz_point, sites->count);
    for (size_t s = 0; s < sites->count; s++) {
        points[s].id = (uint32_t)sites->ids[s];
        points[s].element = job->terms.types.elements[VZ_MAX(job->types[s], 0)];
    }
    vz_overlaps_resize(points, sites->owned, sites->count, overlaps);
}

vz_status vz_foreign_term_prepare(const vz_foreign_job *job, vz_foreign_term *own) {
    const vz_evaluator *evaluator = &own->term->evaluator;
    const size_t owned = job->sites->owned, count = job->sites->count;
    VZ_AUTO_FREE vz_atom *atoms = VZ_NEW(vz_atom, owned);
    VZ_TRY(prune_lists(job, atoms, own));
    vz_schedule_make(&(vz_schedule_input){evaluator, &own->term->types, &own->lists, atoms, owned,
                                          .threads = job->threads},
                     &own->schedule);
    if (evaluator->has_barrier && !job->terms.has_core && job->checks_overlaps)
        watch_overlaps(job, &own->overlaps);
    free(own->sites);
    own->sites = vz_alloc_aligned(count, 4 * vz_scalar_size(job->precision));
    memset(VZ_RESERVE(own->energies, owned), 0, owned * sizeof *own->energies);
    vz_pass_arrays_place(evaluator, owned, job->entry_count, 0, &own->passes);
    const vz_force_job task = {.tables = evaluator->tables,
                               .sites = own->sites,
                               .neighbours = own->lists.of,
                               .longest = own->lists.longest,
                               .forces = job->forces,
                               .plane = job->plane,
                               .energies = own->energies,
                               .inputs = own->passes.arrays,
                               .entries = job->entry_of,
                               .kept = own->passes.kept,
                               .overlaps = own->overlaps.of};
    vz_team_prepare(&own->team, job->threads, evaluator, &task, &own->schedule, count,
                    job->entry_count);
    return VZ_OK;
}

static void place_sites(const vz_foreign_job *job, const vz_foreign_term *own) {
    const vz_term_list *terms = &job->terms;
    const vz_site_grid grid = {.is_wide = job->precision == VZ_DOUBLE};
    const double unit = grid.is_wide ? VZ_WIDE_CHARGE_UNIT : VZ_NARROW_CHARGE_UNIT;
    uint64_t words[VZ_LAST_ELEMENT + 1] = {0}; // of the types from −1
    for (int t = 0; t < terms->types.count; t++) {
        const double charge = terms->charges ? terms->charges[terms->types.elements[t]] : 0;
        words[t + 1] = vz_local_term_word(own->term, vz_type_word(t, charge, unit));
    }
    const double(*positions)[3] = job->sites->positions;
    for (size_t s = 0, count = job->sites->count; s < count; s++)
        for (size_t k = 0; k < 4; k++) {
            const uint64_t word = k < 3 ? vz_site_round(&grid, vz_site_coordinate(positions[s][k]))
                                        : words[job->types[s] + 1];
            if (grid.is_wide)
                ((uint64_t *)own->sites)[4 * s + k] = word;
            else
                ((uint32_t *)own->sites)[4 * s + k] = (uint32_t)(k < 3 ? word >> 32 : word);
        }
}

typedef struct {
    const vz_foreign_job *job;
    vz_team *team;
} context;

static void run_pass(const vz_host *host, int pass) {
    vz_team_run_pass(((const context *)host->context)->team, pass);
}

static void forward(const vz_host *host, void *entries, size_t bytes) {
    const vz_foreign_job *job = ((const context *)host->context)->job;
    if (job->sites->forward)
        job->sites->forward(job->sites->user, entries, bytes, job->entry_of);
}

static void reverse(const vz_host *host, double *entries, size_t width) {
    const vz_foreign_job *job = ((const context *)host->context)->job;
    if (job->sites->reverse)
        job->sites->reverse(job->sites->user, entries, width, job->entry_of);
}

void vz_foreign_term_compute(const vz_foreign_job *job, bool wants_virial, unsigned virial_rows,
                             vz_foreign_term *own) {
    place_sites(job, own);
    vz_team_begin(&own->team, wants_virial, virial_rows);
    const vz_host host = {&(context){job, &own->team}, job->entry_count, run_pass, forward,
                          reverse};
    vz_host_run_passes(&host, &own->term->evaluator, own->passes.arrays);
    vz_team_run(&own->team, VZ_BOUNDARY, NULL);
    vz_team_merge(&own->team, 0, job->sites->count);
}

void vz_foreign_term_free(vz_foreign_term *own) {
    vz_team_free(&own->team);
    vz_buffer_free(&own->passes.storage);
    vz_overlaps_free(&own->overlaps);
    vz_schedule_free(&own->schedule);
    vz_neighbours_free(&own->lists);
    free(own->sites);
    free(own->energies);
}
