// The cluster engine's passes over all pairs: the ghosts, the threads' shares and their sums.
#include "system/cluster/cluster_engine.h"

#include <string.h>

enum { CLUSTERS_PER_POLL = 128, CLUSTERS_PER_CLAIM = 6 };

// On its way to another rank, a site tells above its type how far its rank's atoms have moved.
#define MOVE_UNIT 0x1p-8F // Å

static size_t local_count(const vz_system *system) {
    return system->count + system->work->ghosts.image_count;
}

static void copy_sites(const vz_quanta *sites, const vz_cluster_ghost *ghosts, size_t count,
                       uint32_t note, vz_quanta *copies) {
    for (size_t g = 0; g < count; g++) {
        vz_quanta shift;
        memcpy(&shift, &ghosts[g], sizeof shift);
        copies[g] = sites[ghosts[g].atom] + (shift & (vz_quanta){~0U, ~0U, ~0U, 0}) +
                    (vz_quanta){0, 0, 0, note};
    }
}

static void place_images(const vz_system *system, vz_quanta *sites) {
    const vz_cluster_state *own = system->work->state;
    copy_sites(sites, own->ghosts, system->work->ghosts.image_count, 0, sites + system->count);
}

void vz_clusters_send_sites(const vz_system *system) {
    const vz_cluster_state *own = system->work->state;
    const vz_ghosts *ghosts = &system->work->ghosts;
    const uint32_t moved = (uint32_t)(fminf(own->farthest, 100) / MOVE_UNIT) + 1;
    copy_sites(own->sites, own->ghosts + ghosts->image_count, ghosts->sent_count,
               moved << VZ_TYPE_BITS, own->outgoing);
    vz_halo_start(ghosts->forward, own->outgoing, own->sites + local_count(system),
                  sizeof *own->sites);
    if (!vz_clusters_are_few(system))
        place_images(system, own->sites);
}

static void read_notes(const vz_system *system) {
    vz_cluster_state *own = system->work->state;
    uint32_t greatest = 0;
    for (size_t s = local_count(system); s < vz_system_site_count(system); s++) {
        greatest = VZ_MAX(greatest, own->sites[s][3]);
        own->sites[s][3] &= VZ_TYPE_MASK;
    }
    own->remote_farthest =
        fmaxf(own->remote_farthest, (float)(greatest >> VZ_TYPE_BITS) * MOVE_UNIT);
}

static void give_images_slopes(const vz_system *system, float *slopes) {
    const vz_cluster_state *own = system->work->state;
    for (size_t g = 0; g < system->work->ghosts.image_count; g++)
        slopes[system->count + g] = slopes[own->ghosts[g].atom];
}

void vz_clusters_send_slopes(const vz_system *system) {
    const vz_cluster_state *own = system->work->state;
    const vz_ghosts *ghosts = &system->work->ghosts;
    float *outgoing = (float *)own->outgoing;
    for (size_t g = 0; g < ghosts->sent_count; g++)
        outgoing[g] = own->slopes[own->ghosts[ghosts->image_count + g].atom];
    vz_halo_start(ghosts->forward, outgoing, own->slopes + local_count(system), sizeof *outgoing);
    if (!vz_clusters_are_few(system))
        give_images_slopes(system, own->slopes);
}

// Gives the job this thread's own copy of the sites, or of their slopes, and completes it.
static void copy_inputs(const vz_system *system, const vz_cluster_sweep *pass, int t,
                        vz_cluster_job *job) {
    const vz_cluster_state *own = system->work->state;
    vz_cluster_copies *copies = own->threads[t].copies;
    vz_quanta *sites = t > 0 ? copies->sites : own->sites;
    float *slopes = t > 0 ? copies->slopes : own->slopes;
    if (t > 0 && pass->reads_slopes) {
        memcpy(slopes, own->slopes, system->count * sizeof *slopes);
    } else if (t > 0) {
        memcpy(sites, own->sites, system->count * sizeof *sites);
        memcpy(copies->moved, own->moved, (system->count + VZ_CLUSTER_SIZE) * sizeof *own->moved);
    }
    if (pass->reads_slopes)
        give_images_slopes(system, slopes);
    else
        place_images(system, sites);
    job->sites = sites;
    job->slopes = slopes;
    job->moved = t > 0 ? copies->moved : own->moved;
}

// Moves a thread's sums of the images to those of their atoms.
static void fold_images(const vz_system *system, const vz_cluster_thread *thread) {
    const vz_cluster_ghost *ghosts = ((const vz_cluster_state *)system->work->state)->ghosts;
    const size_t owned = system->count, local = local_count(system);
    vz_quanta *sums = thread->sums;
    for (size_t first = owned, end; first < local; first = end) {
        end = VZ_MIN((first / VZ_SITE_BLOCK + 1) * VZ_SITE_BLOCK, local);
        if (thread->reaches && !thread->reaches[first / VZ_SITE_BLOCK])
            continue;
        for (size_t s = first; s < end; s++) {
            sums[ghosts[s - owned].atom] += sums[s];
            sums[s] = (vz_quanta){0};
        }
    }
}

static size_t claim(vz_cluster_thread *owner, size_t clusters) {
    return atomic_fetch_add_explicit(&owner->claimed, clusters, memory_order_relaxed);
}

static void run_share(const vz_system *system, const vz_cluster_sweep *pass, vz_cluster_job job,
                      vz_stage stage, vz_halo *halo, int t) {
    const vz_cluster_state *own = system->work->state;
    vz_cluster_thread *thread = &own->threads[t];
    job.sums = thread->sums;
    job.spills = &thread->spills;
    job.is_too_close = &thread->is_too_close;
    job.virial = pass->tallies ? thread->virial : NULL;
    const bool are_few = vz_clusters_are_few(system);
    if (are_few && t > 0)
        memset(thread->sums, 0, system->count * sizeof *thread->sums); // claims their lines
    if (are_few)
        copy_inputs(system, pass, t, &job);
    const size_t portion = are_few ? CLUSTERS_PER_CLAIM : CLUSTERS_PER_POLL;
    // Where all threads reach all sites, one that is done helps the next.
    for (int n = 0; n <= are_few; n++) {
        const int number = (t + n) % system->threads;
        vz_cluster_thread *owner = &own->threads[number];
        const vz_share share = pass->term->shares[number][stage];
        for (size_t done = claim(owner, portion); done < share.count;
             done = claim(owner, portion)) {
            pass->kernel(&job, pass->term->clusters + share.first + done,
                         VZ_MIN(share.count - done, portion));
            if (system->comm.size > 1 && t == 0)
                vz_halo_progress(halo);
        }
    }
    if (stage == (system->comm.size > 1 ? VZ_LATE : VZ_EARLY))
        fold_images(system, thread);
}

static void run_stage(const vz_system *system, const vz_cluster_sweep *pass, vz_stage stage,
                      vz_halo *halo) {
    const struct vz_system_work *work = system->work;
    const vz_cluster_state *own = work->state;
    const float farthest = fmaxf(own->farthest, stage == VZ_BOUNDARY ? own->remote_farthest : 0);
    const vz_cluster_job common = {
        .tables = pass->term->local->evaluator.tables,
        .types = pass->term->local->types.count,
        .cutoff = pass->term->local->evaluator.cutoff,
        .sites = own->sites,
        .moved = own->moved,
        .slopes = own->slopes,
        .charges = own->charges,
        .others_moved = farthest + (float)(work->settings.skin - work->slack),
        .bands_per_length = (float)(VZ_BANDS / fmax(work->settings.skin, 1e-3)),
        .force_quantum = (float)pass->quanta[0],
        .share_quantum = (float)pass->quanta[VZ_SHARE],
        .repulsive_range = vz_clusters_repulsive_range(pass->term),
        .virial_row = pass->virial_row};
    for (int t = 0; t < system->threads; t++)
        atomic_store_explicit(&own->threads[t].claimed, 0, memory_order_relaxed);
    VZ_IN_PARTS(t, system->threads, run_share(system, pass, common, stage, halo, t));
}

static void merge_span(const vz_system *system, const vz_cluster_sweep *pass, vz_span span,
                       vz_force *results) {
    const vz_cluster_state *own = system->work->state;
    vz_quanta *sums = own->threads[0].sums;
    for (size_t low = span.first, high; low < span.end; low = high) {
        high = VZ_MIN((low / VZ_SITE_BLOCK + 1) * VZ_SITE_BLOCK, span.end);
        for (int t = 1; t < system->threads; t++) {
            vz_quanta *part = own->threads[t].sums;
            if (!own->threads[t].reaches[low / VZ_SITE_BLOCK])
                continue;
            for (size_t s = low; s < high; s++)
                sums[s] += part[s];
            memset(part + low, 0, (high - low) * sizeof *part);
        }
        own->atom_kernel->convert(sums + low, high - low, pass->quanta,
                                  results + (low - span.first));
    }
}

// Turns the threads' sums of sites first … end − 1 into numbers, and clears them.
static void merge(const vz_system *system, const vz_cluster_sweep *pass, size_t first, size_t end,
                  vz_force *results) {
    const int parts = vz_system_threads_for(system, end - first);
    VZ_IN_PARTS(t, parts, {
        const vz_span span = vz_span_of(first, end, VZ_SITE_BLOCK, t, parts);
        if (span.first < span.end)
            merge_span(system, pass, span, results + (span.first - first));
    });
}

// Adds the spills of other ranks' sites, or else those of this rank's atoms and their images.
static void add_spills(const vz_system *system, const vz_cluster_sweep *pass, bool of_remote) {
    const vz_cluster_state *own = system->work->state;
    const size_t owned = system->count, local = local_count(system);
    for (int t = 0; t < system->threads; t++) {
        vz_buffer *buffer = &own->threads[t].spills;
        const vz_spill *spills = (const void *)buffer->data;
        for (size_t n = 0; n < buffer->size / sizeof *spills; n++) {
            const size_t site = (size_t)spills[n].site;
            if ((site >= local) != of_remote)
                continue;
            vz_force *sum = of_remote      ? &own->halo_sums[site - local]
                            : site < owned ? &pass->results[site]
                                           : &pass->results[own->ghosts[site - owned].atom];
            for (int k = 0; k < 4; k++)
                sum->x[k] += (double)spills[n].quanta[k] * pass->quanta[k];
        }
        buffer->size = of_remote ? buffer->size : 0;
    }
}

void vz_clusters_sweep(const vz_system *system, const vz_cluster_sweep *pass, vz_timer *timer) {
    const vz_cluster_state *own = system->work->state;
    const vz_ghosts *ghosts = &system->work->ghosts;
    const size_t owned = system->count, local = local_count(system);
    vz_force *returned = own->halo_sums + ghosts->remote_count;
    run_stage(system, pass, VZ_EARLY, ghosts->forward);
    if (system->comm.size > 1) {
        vz_timer_lap(timer, VZ_PHASE_FORCES);
        vz_halo_wait_received(ghosts->forward);
        read_notes(system);
        vz_timer_lap(timer, VZ_PHASE_HALO);
        run_stage(system, pass, VZ_BOUNDARY, ghosts->forward);
        merge(system, pass, local, local + ghosts->remote_count, own->halo_sums);
        add_spills(system, pass, true);
        vz_halo_start(ghosts->reverse, own->halo_sums, returned, sizeof *returned);
        run_stage(system, pass, VZ_LATE, ghosts->reverse);
    }

    merge(system, pass, 0, owned, pass->results);
    add_spills(system, pass, false);
    vz_timer_lap(timer, VZ_PHASE_FORCES);

    vz_halo_wait_received(ghosts->reverse);
    for (size_t g = 0; g < ghosts->sent_count; g++)
        vz_force_add(&pass->results[own->ghosts[ghosts->image_count + g].atom], &returned[g]);
    vz_halo_wait_sent(ghosts->forward);
    vz_halo_wait_sent(ghosts->reverse);
}
