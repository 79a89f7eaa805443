#include "system/lane/lane_term.h"

#include <string.h>

static void select_pairs(const vz_types *types, const vz_neighbour_search *search,
                         vz_lane_term *own) {
    bool is_kept[VZ_LAST_ELEMENT + 1][VZ_LAST_ELEMENT + 1] = {{false}};
    for (int a = 0; a < types->count; a++)
        for (int b = 0; b < types->count; b++)
            is_kept[types->elements[a]][types->elements[b]] = own->term->acts[a * types->count + b];
    vz_neighbours_select(search, (const bool(*)[VZ_LAST_ELEMENT + 1]) is_kept, &own->lists);
}

vz_status vz_lane_term_search(vz_system *system, const vz_point *points, vz_lane_term *own) {
    const struct vz_system_work *work = system->work;
    const vz_evaluator *evaluator = &own->term->evaluator;
    const vz_neighbour_search search = {.lattice = &work->lattice,
                                        .points = points,
                                        .owned = system->count,
                                        .count = vz_system_site_count(system),
                                        .reach = vz_system_reach_of(system, evaluator->cutoff),
                                        .inner_cutoff = evaluator->inner_cutoff,
                                        .simd = work->settings.simd,
                                        .threads = system->threads,
                                        .refuse_touching = system->searches == 0};
    VZ_TRY(vz_neighbours_find(&search, &own->lists));
    if (own->term->acts)
        select_pairs(&work->terms.types, &search, own);
    const vz_schedule_input input = {evaluator,
                                     &own->term->types,
                                     &own->lists,
                                     system->atoms,
                                     system->count,
                                     system->count + work->ghosts.image_count,
                                     work->ghosts.remote_count > 0 && evaluator->pass_count == 0 &&
                                         !evaluator->has_channels_in_lanes,
                                     system->threads};
    vz_schedule_make(&input, &own->schedule);
    if (evaluator->pass_count > 0)
        vz_distinct_ghosts_find(system->comm, &work->ghosts, points, system->count, &own->ghosts);
    if (evaluator->has_barrier && !work->terms.has_core && !work->settings.allows_overlaps)
        vz_overlaps_resize(points, system->count, search.count, &own->overlaps);
    return VZ_OK;
}

// The padding of an interior batch may name another rank's ghost before that has arrived. Its
// forces are exact zeros, but its type must be a valid index into the tables.
void *vz_lane_replace_sites(const vz_system *system, void *old) {
    const size_t count = vz_system_site_count(system), size = vz_site_size(&system->work->grid);
    const size_t remote = system->work->ghosts.remote_count;
    free(old);
    char *sites = vz_alloc_aligned(count, size);
    memset(sites + (count - remote) * size, 0, remote * size);
    return sites;
}

static size_t batch_bytes(const vz_lane_term *own) {
    const vz_evaluator *evaluator = &own->term->evaluator;
    return evaluator->kernel->kept_size
               ? evaluator->kernel->kept_size(evaluator->tables, own->lists.longest)
               : 0;
}

void vz_lane_term_prepare(const vz_system *system, const void *sites, vz_lane_term *own) {
    const vz_evaluator *evaluator = &own->term->evaluator;
    const size_t site_count = vz_system_site_count(system);
    if (!vz_term_list_is_single(&system->work->terms)) {
        own->sites = vz_lane_replace_sites(system, own->sites);
        free(own->energies);
        own->energies = VZ_NEW(double, system->count); // zero for the atoms that it does not see
    }
    vz_pass_arrays_place(evaluator, system->count, own->ghosts.count,
                         own->schedule.count * batch_bytes(own), &own->passes);
    const vz_force_job job = {.tables = evaluator->tables,
                              .sites = own->sites ? own->sites : sites,
                              .neighbours = own->lists.of,
                              .longest = own->lists.longest,
                              .forces = system->forces,
                              .plane = system->plane,
                              .energies = own->energies ? own->energies : system->energies,
                              .inputs = own->passes.arrays,
                              .entries = own->ghosts.entries,
                              .kept = own->passes.kept,
                              .overlaps = own->overlaps.of,
                              .batches = own->schedule.batches,
                              .batch_bytes = batch_bytes(own)};
    vz_team_prepare(&own->team, system->threads, evaluator, &job, &own->schedule, site_count,
                    own->ghosts.count);
}

static void copy_span(bool is_wide, const void *sites, vz_span span, const vz_lane_term *own) {
    const size_t size = is_wide ? sizeof(uint64_t[4]) : sizeof(uint32_t[4]);
    memcpy((char *)own->sites + span.first * size, (const char *)sites + span.first * size,
           (span.end - span.first) * size);
    uint64_t *wide = own->sites;
    uint32_t *narrow = own->sites;
    for (size_t word = 4 * span.first + 3; word < 4 * span.end; word += 4)
        if (is_wide)
            wide[word] = vz_local_term_word(own->term, wide[word]);
        else
            narrow[word] = (uint32_t)vz_local_term_word(own->term, narrow[word]);
}

void vz_lane_term_copy_sites(const vz_system *system, const void *sites, size_t first, size_t end,
                             const vz_lane_term *own) {
    if (!own->sites)
        return;
    const int parts = vz_system_threads_for(system, end - first);
    VZ_IN_PARTS(
        t, parts,
        copy_span(system->work->grid.is_wide, sites, vz_span_of(first, end, 1, t, parts), own));
}

typedef struct {
    const vz_system *system;
    vz_lane_term *term;
} passes_context;

static vz_lane_term *term_of(const vz_host *host) {
    return ((const passes_context *)host->context)->term;
}

static void run_pass(const vz_host *host, int pass) {
    vz_team_run_pass(&term_of(host)->team, pass);
}

static void forward(const vz_host *host, void *entries, size_t bytes) {
    vz_distinct_ghosts_forward(&term_of(host)->ghosts, entries, bytes);
}

static void reverse(const vz_host *host, double *entries, size_t width) {
    vz_distinct_ghosts_reverse(&term_of(host)->ghosts, entries, width);
}

static void complete_pass(const vz_host *host, void *entries) {
    const vz_host global = vz_system_host(((const passes_context *)host->context)->system);
    vz_global_terms_complete_pass(&global, entries);
}

void vz_lane_term_run_passes(const vz_system *system, vz_lane_term *own) {
    const vz_host host = {
        &(passes_context){system, own}, own->ghosts.count, run_pass, forward, reverse,
        .complete_pass = complete_pass};
    vz_host_run_passes(&host, &own->term->evaluator, own->passes.arrays);
}

void vz_lane_term_free(vz_lane_term *own) {
    vz_team_free(&own->team);
    vz_buffer_free(&own->passes.storage);
    vz_distinct_ghosts_free(&own->ghosts);
    vz_overlaps_free(&own->overlaps);
    vz_schedule_free(&own->schedule);
    vz_neighbours_free(&own->lists);
    free(own->sites);
    free(own->energies);
}
