// The cluster engine's rebuild of domains, ghosts, lists and the threads' shares.
#include "system/cluster/cluster_engine.h"

#include "core/threads.h"
#include "core/vector.h"
#include "physics/dynamics/motion.h"

#include <malloc.h>
#include <string.h>

VZ_SIMD_DECLARE(vz_cluster_searcher, vz_cluster_search);

// Keeps an array that is large enough, and replaces another by zeros with room to grow. Huge pages
// save a tenth of the time at a million atoms.
static void *provide(void *array, size_t count, size_t size) {
    if (array && malloc_usable_size(array) >= count * size)
        return array;
    free(array);
    return vz_long_array(count + count / 16, size);
}

#define PROVIDE(array, count) ((array) = provide(array, count, sizeof *(array)))

// Sorts the owned atoms' points into columns, and returns their frame.
static vz_column_frame sort_points(const vz_system *system, vz_cluster_state *own) {
    const vz_lattice *lattice = &system->work->lattice;
    vz_point *points = VZ_RESERVE(own->spare_points, system->count);
    VZ_RESERVE(own->spare_periods, system->count);
#pragma omp parallel for num_threads(vz_system_threads_for(system, system->count))
    for (size_t i = 0; i < system->count; i++) {
        int64_t periods[3];
        points[i] = (vz_point){.id = (uint32_t)system->atoms[i].id};
        vz_lattice_wrap(lattice, system->atoms[i].position, points[i].depths, periods);
        for (int a = 0; a < 3; a++)
            own->spare_periods[i][a] = (uint32_t)periods[a];
    }
    for (;;) {
        const bool is_guess = own->width == 0;
        const vz_column_frame frame =
            vz_column_frame_of(lattice, points, system->count, vz_system_reach(system),
                               is_guess ? VZ_WIDEST_CLUSTER : own->width);
        vz_columns_fill(&frame, points, system->count, 0, &own->owned_columns);
        own->width = vz_columns_best_width(&frame, &own->owned_columns);
        if (!is_guess)
            return frame;
    }
}

static void set_offsets(const vz_site_grid *grid, const uint32_t periods[3], uint32_t offsets[3]) {
    for (int k = 0; k < 3; k++) {
        offsets[k] = 0;
        for (int a = 0; a < 3; a++)
            offsets[k] -= periods[a] * (uint32_t)(grid->rounded[a][k] >> 32);
    }
}

// Puts the atoms and their points in the columns' order.
static void arrange_atoms(vz_system *system, vz_cluster_state *own) {
    const struct vz_system_work *work = system->work;
    uint32_t type_of[VZ_LAST_ELEMENT + 1];
    for (int type = 0; type < work->terms.types.count; type++)
        type_of[work->terms.types.elements[type]] = (uint32_t)type;
    vz_atom *atoms = PROVIDE(own->spare_atoms, system->count);
    VZ_RESERVE(own->points, system->count);
    PROVIDE(own->anchors, system->count);
    VZ_RESERVE(own->periods, work->settings.deforms ? system->count : 0);
#pragma omp parallel for num_threads(vz_system_threads_for(system, system->count))
    for (size_t i = 0; i < system->count; i++) {
        const int32_t old = own->owned_columns.entries[i] / VZ_ENTRY_SCALE;
        const vz_atom *atom = &system->atoms[old];
        const uint32_t *periods = own->spare_periods[old];
        vz_cluster_anchor *anchor = &own->anchors[i];
        atoms[i] = *atom;
        own->points[i] = own->spare_points[old];
        memcpy(anchor->position, atom->position, sizeof anchor->position);
        set_offsets(&work->grid, periods, anchor->offsets);
        anchor->offsets[3] = type_of[atom->element];
        if (work->settings.deforms)
            memcpy(own->periods[i], periods, sizeof own->periods[i]);
        own->owned_columns.entries[i] = (int32_t)i * VZ_ENTRY_SCALE;
    }
    own->spare_atoms = system->atoms;
    system->atoms = atoms;
    if (system->searches == 0) { // the structure's array is on small pages
        free(own->spare_atoms);
        own->spare_atoms = provide(NULL, system->count, sizeof *atoms);
    }
}

// Gives the ghosts their owners' items of `size` bytes.
static void copy_to_ghosts(const vz_system *system, void *items, size_t size) {
    const vz_ghosts *ghosts = &system->work->ghosts;
    char *bytes = items, *images = bytes + system->count * size;
    VZ_AUTO_FREE char *sent = vz_alloc(ghosts->sent_count, size);
    for (size_t g = 0; g < ghosts->image_count + ghosts->sent_count; g++)
        memcpy(g < ghosts->image_count ? images + g * size
                                       : sent + (g - ghosts->image_count) * size,
               bytes + (size_t)ghosts->sources[g].atom * size, size);
    vz_halo_start(ghosts->forward, sent, images + ghosts->image_count * size, size);
    vz_halo_wait_received(ghosts->forward);
    vz_halo_wait_sent(ghosts->forward);
}

// The lists of a sum depend on the ghosts' types, before their sites have been sent.
static void find_types(const vz_system *system, vz_cluster_state *own) {
    uint8_t *types = VZ_RESERVE(own->types, vz_system_site_count(system));
    for (size_t i = 0; i < system->count; i++)
        types[i] = (uint8_t)own->anchors[i].offsets[3];
    copy_to_ghosts(system, types, sizeof *types);
}

static void find_charges(const vz_system *system, vz_cluster_state *own) {
    const size_t sites = vz_system_site_count(system);
    float *charges = PROVIDE(own->charges, sites + VZ_CLUSTER_SIZE);
    for (size_t i = 0; i < system->count; i++)
        charges[i] = (float)(VZ_CHARGE_SCALE * system->atoms[i].charge);
    memset(charges + sites, 0, VZ_CLUSTER_SIZE * sizeof *charges);
    copy_to_ghosts(system, charges, sizeof *charges);
}

typedef struct {
    const vz_system *system;
    const vz_cluster_search *job;
    vz_cluster_lists *lists; // of each thread
} searching;

static void search_share(const void *context, int thread) {
    const vz_system *system = ((const searching *)context)->system;
    const vz_cluster_search *job = ((const searching *)context)->job;
    vz_cluster_lists *lists = ((const searching *)context)->lists;
    size_t bounds[2] = {0, 0};
    for (int side = 0; side < 2; side++)
        while (job->owned->columns[bounds[side]].first <
               vz_slice_start((int64_t)system->count, thread + side, system->threads))
            bounds[side]++;
    VZ_SIMD_PICK(vz_cluster_searcher, vz_cluster_search, system->work->settings.simd, VZ_MIXED)
        ->list(job, bounds[0], bounds[1], &lists[thread]);
}

static vz_status search(const vz_system *system, const vz_cluster_term *term,
                        const vz_column_frame *frame) {
    const struct vz_system_work *work = system->work;
    const vz_cluster_state *own = work->state;
    VZ_REQUIRE(vz_system_site_count(system) < INT32_MAX / VZ_ENTRY_SCALE - VZ_CLUSTER_SIZE,
               "a rank has more than the limit of a billion atoms and ghosts; use more ranks");
    const vz_cluster_search job = {frame,
                                   &own->owned_columns,
                                   &own->ghost_columns,
                                   term->local->evaluator.cutoff,
                                   work->settings.skin,
                                   (int32_t)(system->count + work->ghosts.image_count),
                                   term->local->acts,
                                   own->types,
                                   work->terms.types.count};
    vz_for_threads(system->threads, search_share, &(searching){system, &job, term->lists});
    for (int t = 0; t < system->threads; t++)
        if (term->lists[t].crowded >= 0)
            return vz_neighbours_refuse(system->atoms[term->lists[t].crowded].id, -1);
    return VZ_OK;
}

// In entries of a list, of which a typical step reads the inner bands.
static int cost_of(const vz_cluster *cluster) {
    return cluster->ends[VZ_BANDS / 2 - 1] + 16;
}

// Gives the parts equal costs.
static void cut_evenly(const vz_cluster *clusters, vz_share whole, int parts, vz_share *shares) {
    int64_t total = 0, given = 0;
    for (size_t c = whole.first; c < whole.first + whole.count; c++)
        total += cost_of(&clusters[c]);
    size_t next = whole.first;
    for (int part = 0; part < parts; part++) {
        shares[part].first = next;
        while (given < vz_slice_start(total, part + 1, parts))
            given += cost_of(&clusters[next++]);
        shares[part].count = next - shares[part].first;
    }
}

static void gather_clusters(const vz_system *system, vz_cluster_term *term, vz_share groups[2]) {
    size_t total = 0, next = 0;
    for (int t = 0; t < system->threads; t++)
        total += term->lists[t].clusters.size / sizeof(vz_cluster);
    VZ_RESERVE(term->clusters, total);
    term->count = total;
    for (int remote = 0; remote < 2; remote++) {
        groups[remote].first = next;
        for (int t = 0; t < system->threads && next < total; t++) {
            const vz_buffer *made = &term->lists[t].clusters;
            const vz_cluster *clusters = (const void *)made->data;
            for (size_t c = 0; c < made->size / sizeof *clusters; c++)
                if (clusters[c].has_remote == remote)
                    term->clusters[next++] = clusters[c];
        }
        groups[remote].count = next - groups[remote].first;
    }
}

static void share_out(const vz_system *system, vz_cluster_term *term) {
    vz_share groups[2], halves[2] = {{0}};
    gather_clusters(system, term, groups);
    cut_evenly(term->clusters, groups[0], system->comm.size > 1 ? 2 : 1, halves);
    const vz_share stages[] = {
        [VZ_EARLY] = halves[0], [VZ_BOUNDARY] = groups[1], [VZ_LATE] = halves[1]};
    VZ_AUTO_FREE vz_share *shares = VZ_NEW(vz_share, system->threads);
    for (int stage = 0; stage < VZ_STAGES; stage++) {
        cut_evenly(term->clusters, stages[stage], system->threads, shares);
        for (int t = 0; t < system->threads; t++)
            term->shares[t][stage] = shares[t];
    }
}

// The atoms' costs, for dividing the domains.
static void count_costs(const vz_system *system, const vz_cluster_state *own) {
    for (size_t i = 0; i < system->count; i++)
        system->atoms[i].cost = 10;
    for (const vz_cluster_term *term = own->terms; term < own->terms_end; term++)
        for (size_t c = 0; c < term->count; c++) {
            const vz_cluster *cluster = &term->clusters[c];
            for (int i = 0; i < cluster->count; i++)
                system->atoms[cluster->first + i].cost += cost_of(cluster) / cluster->count;
        }
}

// Marks the blocks of sites to which a thread adds for this term.
static void mark_blocks(const vz_cluster_term *term, int thread, bool *reaches) {
    for (int stage = 0; stage < VZ_STAGES; stage++) {
        const vz_share share = term->shares[thread][stage];
        for (size_t c = share.first; c < share.first + share.count; c++) {
            const vz_cluster cluster = term->clusters[c];
            reaches[cluster.first / VZ_SITE_BLOCK] = true;
            reaches[(cluster.first + cluster.count - 1) / VZ_SITE_BLOCK] = true;
            for (int k = 0; k < cluster.ends[VZ_BANDS - 1]; k++)
                reaches[(uint32_t)cluster.entries[k] / VZ_ENTRY_SCALE / VZ_SITE_BLOCK] = true;
        }
    }
}

static void prepare_thread(const void *context, int number) {
    const vz_system *system = context;
    const vz_cluster_state *own = system->work->state;
    const size_t sites = vz_system_site_count(system) + VZ_CLUSTER_SIZE;
    vz_cluster_thread *thread = &own->threads[number];
    if (sites > thread->room) {
        free(thread->sums);
        thread->room = sites + sites / 8;
        // The others touch little of theirs.
        thread->sums =
            (thread == own->threads ? vz_long_array : vz_alloc)(thread->room, sizeof(vz_quanta));
    }
    if (thread == own->threads)
        return;
    bool *reaches = VZ_RESERVE(thread->reaches, sites / VZ_SITE_BLOCK + 1);
    memset(reaches, vz_clusters_are_few(system), sites / VZ_SITE_BLOCK + 1);
    if (vz_clusters_are_few(system)) {
        PROVIDE(thread->copies, 1);
        return;
    }
    for (const vz_cluster_term *term = own->terms; term < own->terms_end; term++)
        mark_blocks(term, number, reaches);
    for (size_t g = 0; g < system->work->ghosts.image_count; g++)
        reaches[own->ghosts[g].atom / VZ_SITE_BLOCK] |=
            reaches[(system->count + g) / VZ_SITE_BLOCK];
}

void vz_clusters_shift_ghosts(const vz_system *system) {
    vz_cluster_state *own = system->work->state;
    own->shifts_are_due = false;
    const vz_ghosts *ghosts = &system->work->ghosts;
    VZ_RESERVE(own->ghosts, ghosts->image_count + ghosts->sent_count);
    for (size_t g = 0; g < ghosts->image_count + ghosts->sent_count; g++) {
        own->ghosts[g].atom = ghosts->sources[g].atom;
        for (int k = 0; k < 3; k++)
            own->ghosts[g].shift[k] =
                (uint32_t)(vz_site_shift(&system->work->grid, &ghosts->sources[g], k) >> 32);
    }
}

// Kernels read, and add zeros to, the absent atoms of the last cluster.
static void prepare_sites(vz_system *system, vz_cluster_state *own) {
    const vz_ghosts *ghosts = &system->work->ghosts;
    const size_t sites = vz_system_site_count(system) + VZ_CLUSTER_SIZE;
    PROVIDE(own->sites, sites);
    PROVIDE(own->slopes, sites);
    memset(own->sites + system->count, 0, (sites - system->count) * sizeof *own->sites);
    memset(own->slopes + system->count, 0, (sites - system->count) * sizeof *own->slopes);
    VZ_RESERVE(own->moved, system->count + 2 * VZ_MAX_LANES);
    memset(own->moved + system->count, 0, 2 * VZ_MAX_LANES * sizeof *own->moved);
    VZ_RESERVE(system->energies, system->count);
    PROVIDE(system->forces, system->count);
    if (vz_clusters_have_sum(system)) {
        PROVIDE(own->term_forces, system->count);
        VZ_RESERVE(own->term_energies, system->count);
    }
    PROVIDE(own->halo_sums, ghosts->remote_count + ghosts->sent_count);
    VZ_RESERVE(own->outgoing, ghosts->sent_count);
    vz_for_threads(system->threads, prepare_thread, system);
}

vz_status vz_clusters_rebuild(vz_system *system) {
    struct vz_system_work *work = system->work;
    vz_cluster_state *own = work->state;
    vz_system_forget_strain(system);
    vz_domains_assign(system->comm, &work->lattice, &work->cuts, &system->atoms, &system->count);
    const vz_column_frame frame = sort_points(system, own);
    arrange_atoms(system, own);
    work->ghosts.are_half = true;
    vz_ghosts_find(system->comm, &work->lattice, vz_system_reach(system), &own->points,
                   system->count, &work->ghosts);
    vz_columns_fill(&frame, own->points + system->count,
                    vz_system_site_count(system) - system->count, system->count,
                    &own->ghost_columns);
    if (vz_clusters_have_sum(system))
        find_types(system, own);
    if (work->terms.tags_charges)
        find_charges(system, own);
    for (vz_cluster_term *term = own->terms; term < own->terms_end; term++) {
        VZ_TRY(vz_comm_agree(system->comm, search(system, term, &frame)));
        share_out(system, term);
    }
    if (system->comm.size > 1)
        count_costs(system, own);
    vz_clusters_shift_ghosts(system);
    prepare_sites(system, own);
    system->searches++;
    const vz_host host = vz_system_host(system);
    return vz_global_terms_resize(&host);
}

void vz_clusters_deform(vz_system *system, const double map[3][3]) {
    struct vz_system_work *work = system->work;
    vz_cluster_state *own = work->state;
    for (int a = 0; a < 3; a++) // stretched lists could wrap around
        work->domains_due |= vz_norm(work->strain_of_lists[a]) > 1.05;
#pragma omp parallel for num_threads(vz_system_threads_for(system, system->count))
    for (size_t i = 0; i < system->count; i++) {
        vz_map_point(map, own->anchors[i].position);
        set_offsets(&work->grid, own->periods[i], own->anchors[i].offsets);
    }
    own->shifts_are_due = true; // until the next evaluation, they must go with the sites
}

static bool are_within(vz_quanta a, vz_quanta b, double distance) {
    const double unit = VZ_SITE_PERIOD * 0x1p-32;
    const double d[3] = {(int32_t)(a[0] - b[0]), (int32_t)(a[1] - b[1]), (int32_t)(a[2] - b[2])};
    return vz_dot(d, d) < distance * distance / (unit * unit);
}

static vz_status check_cluster(const vz_cluster_state *own, const vz_cluster *cluster) {
    for (int i = 0; i < cluster->count; i++)
        for (int k = cluster->is_apart ? 0 : i; k < cluster->ends[0]; k++) {
            const int32_t atom = cluster->first + i, other = cluster->entries[k] / VZ_ENTRY_SCALE;
            if (are_within(own->sites[atom], own->sites[other], VZ_TOUCHING))
                return vz_neighbours_refuse(own->points[atom].id, own->points[other].id);
        }
    return VZ_OK;
}

vz_status vz_clusters_check_touching(const vz_system *system) {
    const vz_cluster_state *own = system->work->state;
    for (const vz_cluster_term *term = own->terms; term < own->terms_end; term++)
        for (size_t c = 0; c < term->count; c++)
            VZ_TRY(check_cluster(own, &term->clusters[c]));
    return VZ_OK;
}

double *vz_clusters_find_too_close(const vz_system *system, const vz_cluster_term *term) {
    const vz_cluster_state *own = system->work->state;
    const vz_evaluator *evaluator = &term->local->evaluator;
    double *excesses = VZ_NEW(double, system->count);
    for (const vz_cluster *cluster = term->clusters; cluster < term->clusters + term->count;
         cluster++)
        for (int i = 0; i < cluster->count; i++)
            for (int k = cluster->is_apart ? 0 : i; k < cluster->ends[0]; k++) {
                const size_t atom = (size_t)cluster->first + (size_t)i,
                             other = (size_t)cluster->entries[k] / VZ_ENTRY_SCALE;
                const int pair =
                    (int)own->sites[atom][3] * term->local->types.count + (int)own->sites[other][3];
                const double least =
                    evaluator->clusters.kernel->least_distance(evaluator->tables, pair);
                if (!are_within(own->sites[atom], own->sites[other], least))
                    continue;
                excesses[atom] = 1;
                if (other < system->count)
                    excesses[other] = 1;
            }
    return excesses;
}
