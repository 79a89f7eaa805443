#include "potential/system_work.h"

#include "potential/bins.h"

#include <string.h>

// Puts atoms that are near in space near in memory, and returns their points.
static vz_point *sort_and_anchor(vz_system *system, double reach) {
    struct vz_system_work *work = system->work;
    const size_t count = system->count;
    VZ_AUTO_FREE vz_point *unsorted = vz_realloc(NULL, count, sizeof *unsorted);
    for (size_t i = 0; i < count; i++)
        vz_lattice_wrap(&work->lattice, system->atoms[i].position, unsorted[i].depths,
                        (int64_t[3]){0});
    VZ_AUTO(vz_bins_free) vz_bins bins = vz_bins_make(unsorted, count, reach);

    vz_atom *atoms = vz_realloc(NULL, count, sizeof *atoms);
    vz_point *points = vz_realloc(NULL, count, sizeof *points);
    vz_anchor *anchors = VZ_RESIZE(work->anchors, count);
#pragma omp parallel for num_threads(system->threads) if (count >= VZ_LEAST_PARALLEL_ATOMS)
    for (size_t i = 0; i < count; i++) {
        atoms[i] = system->atoms[bins.order[i]];
        points[i] = (vz_point){.id = (uint32_t)atoms[i].id};
        vz_lattice_wrap(&work->lattice, atoms[i].position, points[i].depths, anchors[i].periods);
        memcpy(anchors[i].position, atoms[i].position, sizeof anchors[i].position);
        anchors[i].type = (uint32_t)vz_types_find(&work->types, atoms[i].element);
    }
    free(system->atoms);
    system->atoms = atoms;
    return points;
}

static void *replace_aligned(void *old, size_t count, size_t size) {
    free(old);
    return vz_alloc_aligned(count, size);
}

static void prepare_kernel(vz_system *system, size_t site_count) {
    struct vz_system_work *work = system->work;
    const vz_ghosts *ghosts = &work->ghosts;
    const vz_schedule_input input = {&work->evaluator,
                                     &work->types,
                                     &work->lists,
                                     system->atoms,
                                     system->count,
                                     system->count + ghosts->image_count,
                                     ghosts->remote_count > 0,
                                     system->threads};
    vz_schedule_make(&input, &work->schedule);

    const size_t site_size = vz_site_size(&work->grid);
    work->sites = replace_aligned(work->sites, site_count, site_size);
    work->outgoing_sites = replace_aligned(work->outgoing_sites, ghosts->sent_count, site_size);
    work->returned_forces =
        replace_aligned(work->returned_forces, ghosts->sent_count, sizeof(vz_force));
    system->forces = replace_aligned(system->forces, site_count, sizeof(vz_force));
    const vz_force_job job = {.tables = work->evaluator.tables,
                              .sites = work->sites,
                              .neighbours = work->lists.of,
                              .longest = work->lists.longest,
                              .forces = system->forces,
                              .energies = VZ_RESIZE(system->energies, system->count)};
    vz_team_prepare(&work->team, system->threads, work->evaluator.kernel, &job, &work->schedule,
                    site_count);
}

vz_status vz_system_make_lists(vz_system *system) {
    struct vz_system_work *work = system->work;
    const double reach = work->evaluator.cutoff + work->settings.skin + VZ_CUTOFF_SLACK;
    vz_domains_assign(system->comm, &work->lattice, &work->cuts, &system->atoms, &system->count);
    VZ_AUTO_FREE vz_point *points = sort_and_anchor(system, reach);
    vz_ghosts_find(system->comm, &work->lattice, reach, &points, system->count, &work->ghosts);
    const vz_search search = {.lattice = &work->lattice,
                              .points = points,
                              .owned = system->count,
                              .count = system->count + work->ghosts.image_count +
                                       work->ghosts.remote_count,
                              .reach = reach,
                              .inner_cutoff = work->evaluator.inner_cutoff,
                              .simd = work->settings.simd,
                              .threads = system->threads,
                              .refuse_touching = system->searches == 0};
    VZ_TRY(vz_comm_agree(system->comm, vz_neighbours_find(&search, &work->lists)));
    prepare_kernel(system, search.count);
    system->searches++;
    return VZ_OK;
}
