// Forces of cheap potentials on the CPU: each pair once, from the lists of clusters.
#include "potential/cluster_engine.h"

#include <string.h>

VZ_SIMD_DECLARE(vz_cluster_atom_kernel, vz_cluster_atoms);

enum { CLUSTERS_PER_POLL = 128, CLUSTERS_PER_CLAIM = 6 };

// On its way to another rank, a site tells above its type how far its rank's atoms have moved.
#define MOVE_UNIT 0x1p-8F // Å

static size_t local_count(const vz_system *system) {
    return system->count + system->work->ghosts.image_count;
}

// A power of two, within which no coordinate is more than 32 periods from the cell.
static double near_range(const vz_lattice *lattice) {
    double range = 0x1p24;
    for (int a = 0; a < 3; a++)
        range = lattice->periodic[a] ? fmin(range, 16 * lattice->heights[a]) : range;
    return ldexp(1, ilogb(range));
}

static float place_span(const vz_cluster_state *own, const vz_placing *placing, vz_span span) {
    float farthest = 0;
    for (size_t first = span.first; first < span.end; first += VZ_SITE_BLOCK)
        farthest =
            fmaxf(farthest,
                  own->atom_kernel->place(placing, first, VZ_MIN(first + VZ_SITE_BLOCK, span.end)));
    return farthest;
}

// Returns how far an owned atom has moved at most.
static float place_sites(const vz_system *system) {
    const vz_cluster_state *own = system->work->state;
    const vz_placing placing = {&system->work->grid, near_range(&system->work->lattice),
                                system->atoms,       own->anchors,
                                own->sites,          own->moved};
    const int parts = vz_system_threads_for(system, system->count);
    VZ_IN_PARTS(t, parts,
                own->threads[t].farthest = place_span(
                    own, &placing, vz_span_of(0, system->count, VZ_SITE_BLOCK, t, parts)));
    float farthest = 0;
    for (int t = 0; t < parts; t++)
        farthest = VZ_MAX(farthest, own->threads[t].farthest);
    return farthest;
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

static void send_sites(const vz_system *system) {
    const vz_cluster_state *own = system->work->state;
    const vz_ghosts *ghosts = &system->work->ghosts;
    const uint32_t moved = (uint32_t)(fminf(own->farthest, 100) / MOVE_UNIT) + 1;
    copy_sites(own->sites, own->ghosts + ghosts->image_count, ghosts->sent_count,
               moved << VZ_TYPE_BITS, own->outgoing);
    vz_halo_start(ghosts->outward, own->outgoing, own->sites + local_count(system),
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

static void send_slopes(const vz_system *system) {
    const vz_cluster_state *own = system->work->state;
    const vz_ghosts *ghosts = &system->work->ghosts;
    float *outgoing = (float *)own->outgoing;
    for (size_t g = 0; g < ghosts->sent_count; g++)
        outgoing[g] = own->slopes[own->ghosts[ghosts->image_count + g].atom];
    vz_halo_start(ghosts->outward, outgoing, own->slopes + local_count(system), sizeof *outgoing);
    if (!vz_clusters_are_few(system))
        give_images_slopes(system, own->slopes);
}

static float repulsive_range(const vz_system *system) {
    return (float)fmax(system->work->evaluator.clusters.repulsive_range, 0.1);
}

// One pass over all pairs.
typedef struct {
    vz_cluster_pass *kernel;
    double quanta[4];
    bool tallies;
    vz_force *results; // of the owned atoms
    int virial_row;
    bool reads_slopes;
} sweep;

// Gives the job this thread's own copy of the sites, or of their slopes, and completes it.
static void copy_inputs(const vz_system *system, const sweep *pass, int t, vz_cluster_job *job) {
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

static void run_share(const vz_system *system, const sweep *pass, vz_cluster_job job,
                      vz_stage stage, vz_halo *halo, int t) {
    const vz_cluster_state *own = system->work->state;
    vz_cluster_thread *thread = &own->threads[t];
    job.sums = thread->sums;
    job.spills = &thread->spills;
    job.virial = pass->tallies ? thread->virial : NULL;
    const bool helps = vz_clusters_are_few(system);
    if (helps && t > 0)
        memset(thread->sums, 0, system->count * sizeof *thread->sums); // claims their lines
    if (helps)
        copy_inputs(system, pass, t, &job);
    // Where all threads reach all sites, one that is done helps the next.
    const size_t portion = helps ? CLUSTERS_PER_CLAIM : CLUSTERS_PER_POLL;
    for (int n = 0; n <= helps; n++) {
        vz_cluster_thread *owner = &own->threads[(t + n) % system->threads];
        const vz_share share = owner->shares[stage];
        for (size_t done; (done = atomic_fetch_add_explicit(&owner->claimed, portion,
                                                            memory_order_relaxed)) < share.count;) {
            pass->kernel(&job, own->clusters + share.first + done,
                         VZ_MIN(share.count - done, portion));
            if (system->comm.size > 1 && t == 0)
                vz_halo_progress(halo);
        }
    }
    if (stage == (system->comm.size > 1 ? VZ_LATE : VZ_EARLY))
        fold_images(system, thread);
}

static void run_stage(const vz_system *system, const sweep *pass, vz_stage stage, vz_halo *halo) {
    const struct vz_system_work *work = system->work;
    const vz_cluster_state *own = work->state;
    const float farthest = fmaxf(own->farthest, stage == VZ_BOUNDARY ? own->remote_farthest : 0);
    const vz_cluster_job common = {
        .tables = work->evaluator.tables,
        .types = work->types.count,
        .cutoff = work->evaluator.cutoff,
        .sites = own->sites,
        .moved = own->moved,
        .slopes = own->slopes,
        .others_moved = farthest + (float)(work->settings.skin - work->slack),
        .bands_per_length = (float)(VZ_BANDS / fmax(work->settings.skin, 1e-3)),
        .force_quantum = (float)pass->quanta[0],
        .share_quantum = (float)pass->quanta[VZ_SHARE],
        .repulsive_range = repulsive_range(system),
        .virial_row = pass->virial_row};
    for (int t = 0; t < system->threads; t++)
        atomic_store_explicit(&own->threads[t].claimed, 0, memory_order_relaxed);
    VZ_IN_PARTS(t, system->threads, run_share(system, pass, common, stage, halo, t));
}

static void merge_span(const vz_system *system, const sweep *pass, vz_span span,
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
static void merge(const vz_system *system, const sweep *pass, size_t first, size_t end,
                  vz_force *results) {
    const int parts = vz_system_threads_for(system, end - first);
    VZ_IN_PARTS(t, parts, {
        const vz_span span = vz_span_of(first, end, VZ_SITE_BLOCK, t, parts);
        if (span.first < span.end)
            merge_span(system, pass, span, results + (span.first - first));
    });
}

// Adds the spills of other ranks' sites, or else those of this rank's atoms and their images.
static void add_spills(const vz_system *system, const sweep *pass, bool of_remote) {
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

// What the pass needs of the ghosts must be on its way.
static void run_sweep(const vz_system *system, const sweep *pass, vz_timer *timer) {
    const vz_cluster_state *own = system->work->state;
    const vz_ghosts *ghosts = &system->work->ghosts;
    const size_t owned = system->count, local = local_count(system);
    vz_force *returned = own->halo_sums + ghosts->remote_count;
    run_stage(system, pass, VZ_EARLY, ghosts->outward);
    if (system->comm.size > 1) {
        vz_timer_lap(timer, VZ_PHASE_FORCES);
        vz_halo_wait_received(ghosts->outward);
        read_notes(system);
        vz_timer_lap(timer, VZ_PHASE_HALO);
        run_stage(system, pass, VZ_BOUNDARY, ghosts->outward);
        merge(system, pass, local, local + ghosts->remote_count, own->halo_sums);
        add_spills(system, pass, true);
        vz_halo_start(ghosts->homeward, own->halo_sums, returned, sizeof *returned);
        run_stage(system, pass, VZ_LATE, ghosts->homeward);
    }

    merge(system, pass, 0, owned, pass->results);
    add_spills(system, pass, false);
    vz_timer_lap(timer, VZ_PHASE_FORCES);

    vz_halo_wait_received(ghosts->homeward);
    for (size_t g = 0; g < ghosts->sent_count; g++)
        vz_force_add(&pass->results[own->ghosts[ghosts->image_count + g].atom], &returned[g]);
    vz_halo_wait_sent(ghosts->outward);
    vz_halo_wait_sent(ghosts->homeward);
}

static void embed(const vz_system *system, const vz_force *densities) {
    const vz_evaluator *evaluator = &system->work->evaluator;
    const vz_cluster_state *own = system->work->state;
    const int parts = vz_system_threads_for(system, system->count);
    VZ_IN_PARTS(t, parts, {
        const vz_span span = vz_span_of(0, system->count, VZ_SITE_BLOCK, t, parts);
        evaluator->clusters.kernel->embed(evaluator->tables, own->sites + span.first,
                                          densities + span.first, span.end - span.first,
                                          own->slopes + span.first, system->energies + span.first);
    });
}

// From the owned atoms' sites as they stand.
static void compute(const vz_system *system, bool tallies, vz_force *forces, vz_timer *timer) {
    vz_cluster_state *own = system->work->state;
    const vz_cluster_model *model = &system->work->evaluator.clusters;
    const double quantum = model->largest_force / VZ_TERM_QUANTA;
    sweep pass = {model->kernel->densities,
                  {quantum, quantum, quantum, model->largest_density / VZ_TERM_QUANTA},
                  false,
                  forces};
    own->remote_farthest = 0;
    send_sites(system);
    if (pass.kernel) {
        run_sweep(system, &pass, timer);
        embed(system, forces);
        send_slopes(system);
        pass.reads_slopes = true;
    }
    for (int t = 0; t < system->threads && tallies; t++)
        memset(own->threads[t].virial, 0, sizeof own->threads[t].virial);
    pass.kernel = model->kernel->forces;
    pass.quanta[VZ_SHARE] = model->largest_energy / VZ_TERM_QUANTA;
    pass.tallies = own->is_tallied = tallies;
    run_sweep(system, &pass, timer);
    for (size_t i = 0; i < system->count && tallies; i++) {
        system->energies[i] =
            (model->kernel->embed ? system->energies[i] : 0) + forces[i].x[VZ_SHARE];
        forces[i].x[VZ_SHARE] = 0;
    }
}

// The rows of the atoms' virials that are wanted, and their energies.
static void compute_virials(vz_system *system, vz_timer *timer) {
    const vz_cluster_model *model = &system->work->evaluator.clusters;
    if (system->plane < system->count || !system->virials) {
        free(system->virials);
        system->plane = system->count + system->count / 8;
        system->virials = vz_long_array(3 * system->plane, sizeof *system->virials);
    }
    const double quantum = model->largest_force / VZ_TERM_QUANTA;
    const double unit = -(double)repulsive_range(system) / 2;
    for (int a = 0; a < 3; a++) {
        if (!(system->virial_rows >> a & 1))
            continue;
        vz_force *row = system->virials + (size_t)a * system->plane;
        const sweep pass = {model->kernel->virial_row,
                            {quantum, quantum, quantum, model->largest_energy / VZ_TERM_QUANTA},
                            .results = row,
                            .virial_row = a};
        send_sites(system);
        run_sweep(system, &pass, timer);
        for (size_t i = 0; i < system->count; i++) {
            system->energies[i] = row[i].x[VZ_SHARE];
            row[i] = (vz_force){{unit * row[i].x[0], unit * row[i].x[1], unit * row[i].x[2]}};
        }
    }
}

// Tells how the lists stand. Only ranks that must agree need to know that a step ahead.
static unsigned place_and_judge(const vz_system *system) {
    vz_cluster_state *own = system->work->state;
    if (own->shifts_are_due)
        vz_clusters_shift_ghosts(system);
    const float before = own->farthest, limit = (float)(system->work->slack / 2);
    own->farthest = place_sites(system);
    own->stride = fmaxf(0.95F * own->stride, own->farthest - before);
    const bool is_expiring = system->comm.size > 1 && own->farthest + 1.1F * own->stride > limit;
    return (own->farthest > limit ? VZ_LISTS_EXPIRED : 0U) | (is_expiring ? VZ_LISTS_EXPIRING : 0U);
}

static void compute_forces(vz_system *system, bool wants_virial, vz_timer *timer) {
    compute(system, wants_virial, system->forces, timer);
}

static vz_status evaluate(vz_system *system, bool wants_virial, unsigned *alerts, vz_timer *timer) {
    static const vz_engine_steps steps = {vz_clusters_renew, place_and_judge, compute_forces};
    const bool is_first = system->searches == 0;
    VZ_TRY(vz_system_take_steps(system, &steps, wants_virial, alerts, timer));
    if (system->virial_rows)
        compute_virials(system, timer);
    return is_first ? vz_comm_agree(system->comm, vz_clusters_check_touching(system)) : VZ_OK;
}

static void find_energies(const vz_system *system) {
    const vz_cluster_state *own = system->work->state;
    if (!own->is_tallied) {
        VZ_AUTO_FREE vz_force *unused = vz_alloc_aligned(system->count, sizeof *unused);
        compute(system, true, unused, &(vz_timer){0});
    }
}

static void add_totals(const vz_system *system, vz_sum *energy, vz_sum virial[6]) {
    const vz_cluster_state *own = system->work->state;
    find_energies(system);
    for (int t = 0; t < system->threads; t++)
        for (int c = 0; c < 6; c++)
            vz_sum_merge(&virial[c], &own->threads[t].virial[c]);
    for (size_t i = 0; i < system->count; i++)
        vz_sum_add(energy, system->energies[i]);
}

static vz_status create(vz_system *system) {
    vz_cluster_state *own = system->work->state = VZ_NEW(vz_cluster_state, 1);
    own->atom_kernel = VZ_SIMD_PICK(vz_cluster_atom_kernel, vz_cluster_atoms,
                                    system->work->settings.simd, VZ_MIXED);
    // A step is so short that a thread needs this many atoms to pay for waking it.
    const int64_t useful = system->whole.total / system->comm.size / 200;
    system->threads = (int)VZ_MIN(system->threads, VZ_MAX(useful, 1));
    own->threads = vz_alloc_aligned((size_t)system->threads, sizeof *own->threads);
    memset(own->threads, 0, (size_t)system->threads * sizeof *own->threads);
    return VZ_OK;
}

static void release(vz_system *system) {
    vz_cluster_state *own = system->work->state;
    for (vz_cluster_thread *thread = own->threads; thread < own->threads + system->threads;
         thread++) {
        vz_cluster_lists *lists = &thread->lists;
        void *const blocks[] = {lists->clusters.data, lists->entries.data, lists->runs.data,
                                lists->scratch,       thread->sums,        thread->reaches,
                                thread->spills.data,  thread->copies};
        for (size_t b = 0; b < VZ_COUNT(blocks); b++)
            free(blocks[b]);
    }
    vz_columns_free(&own->owned_columns);
    vz_columns_free(&own->ghost_columns);
    void *const blocks[] = {own->threads,   own->clusters,      own->anchors,    own->moved,
                            own->sites,     own->slopes,        own->ghosts,     own->outgoing,
                            own->halo_sums, own->spare_atoms,   own->points,     own->spare_points,
                            own->periods,   own->spare_periods, system->virials, own};
    for (size_t b = 0; b < VZ_COUNT(blocks); b++)
        free(blocks[b]);
}

const vz_engine vz_cluster_engine = {
    create, release, evaluate, add_totals, vz_clusters_deform, find_energies};
