// The cluster engine, for cheap terms on the CPU. It computes each pair once, from the half
// neighbour lists of clusters of four atoms; see potential/kernel/cluster_kernel.h. The terms of a
// sum share the atoms and the ghosts. They are computed one after another and added in that order.
#include "system/cluster/cluster_engine.h"

#include "system/host/host_atoms.h"

#include <string.h>

VZ_SIMD_DECLARE(vz_cluster_atom_kernel, vz_cluster_atoms);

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

static bool is_any_too_dense(const vz_force *densities, vz_span span, double limit) {
    bool is_any = false;
    for (size_t i = span.first; i < span.end; i++)
        is_any |= densities[i].x[VZ_SHARE] > limit;
    return is_any;
}

// Returns whether any density lies beyond the table.
static bool embed(const vz_system *system, const vz_evaluator *evaluator, const vz_force *densities,
                  double *energies) {
    const vz_cluster_state *own = system->work->state;
    const int parts = vz_system_threads_for(system, system->count);
    VZ_IN_PARTS(t, parts, {
        const vz_span span = vz_span_of(0, system->count, VZ_SITE_BLOCK, t, parts);
        evaluator->clusters.kernel->embed(evaluator->tables, own->sites + span.first,
                                          densities + span.first, span.end - span.first,
                                          own->slopes + span.first, energies + span.first);
        own->threads[t].is_too_dense =
            is_any_too_dense(densities, span, evaluator->clusters.density_limit);
    });
    bool is_too_dense = false;
    for (int t = 0; t < parts; t++)
        is_too_dense |= own->threads[t].is_too_dense;
    return is_too_dense;
}

// Each atom's VZ_EXCESS. The caller frees them.
static double *find_excesses(const vz_system *system, const vz_force *densities, double limit) {
    double *excesses = VZ_NEW(double, system->count);
    for (size_t i = 0; i < system->count; i++) {
        const double ratio = densities[i].x[VZ_SHARE] / limit;
        excesses[i] = ratio > 1 ? ratio : 0;
    }
    return excesses;
}

// An atom that the term does not see gets type 0, and is in none of its lists.
static void set_types(const vz_cluster_state *own, const vz_local_term *term, vz_span span) {
    for (size_t i = span.first; i < span.end; i++)
        own->sites[i][3] = (uint32_t)VZ_MAX(term->type_of[own->types[i]], 0);
}

// Starts the ghosts' sites on their way, with the types by which this term knows them.
static void send_sites(const vz_system *system, const vz_cluster_term *term) {
    const int parts = vz_system_threads_for(system, system->count);
    if (vz_clusters_have_sum(system))
        VZ_IN_PARTS(t, parts,
                    set_types(system->work->state, term->local,
                              vz_span_of(0, system->count, VZ_SITE_BLOCK, t, parts)));
    vz_clusters_send_sites(system);
}

static void add_span(const vz_cluster_state *own, vz_span span, vz_force *forces,
                     double *energies) {
    for (size_t i = span.first; i < span.end; i++)
        vz_force_add(&forces[i], &own->term_forces[i]);
    for (size_t i = span.first; i < span.end && energies; i++)
        energies[i] += own->term_energies[i];
}

// Adds a later term's results to the earlier ones'. `energies` may be NULL.
static void add_term(const vz_system *system, vz_force *forces, double *energies) {
    const int parts = vz_system_threads_for(system, system->count);
    VZ_IN_PARTS(t, parts,
                add_span(system->work->state, vz_span_of(0, system->count, VZ_SITE_BLOCK, t, parts),
                         forces, energies));
}

// Also clears the threads' flags.
static bool has_met_too_close(const vz_system *system) {
    const vz_cluster_state *own = system->work->state;
    bool has_met = false;
    for (vz_cluster_thread *thread = own->threads; thread < own->threads + system->threads;
         thread++)
        if (thread->is_too_close) {
            has_met = true;
            thread->is_too_close = false;
        }
    return has_met;
}

// Sets one term's forces, and its energies if it tallies. Returns whether all atoms are within its
// range.
static bool compute_term(const vz_system *system, const vz_cluster_term *term, bool tallies,
                         vz_force *forces, double *energies, vz_timer *timer) {
    vz_cluster_state *own = system->work->state;
    const vz_local_term *local = term->local;
    const vz_cluster_model *model = &local->evaluator.clusters;
    const double quantum = model->largest_force / VZ_TERM_QUANTA;
    vz_cluster_sweep pass = {term,
                             model->kernel->densities,
                             {quantum, quantum, quantum, model->largest_density / VZ_TERM_QUANTA},
                             false,
                             forces};
    own->remote_farthest = 0;
    send_sites(system, term);
    VZ_AUTO_FREE double *excesses = NULL;
    if (pass.kernel) {
        vz_clusters_sweep(system, &pass, timer);
        if (embed(system, &local->evaluator, forces, energies))
            excesses = find_excesses(system, forces, model->density_limit);
        vz_clusters_send_slopes(system);
        pass.reads_slopes = true;
    }
    pass.kernel = model->kernel->forces;
    pass.quanta[VZ_SHARE] = model->largest_energy / VZ_TERM_QUANTA;
    pass.tallies = tallies;
    vz_clusters_sweep(system, &pass, timer);
    if (has_met_too_close(system))
        excesses = vz_clusters_find_too_close(system, term);
    for (size_t i = 0; i < system->count && tallies; i++) {
        // F(0) need not be zero, and is not due to an atom that the term does not see.
        const bool is_embedded =
            model->kernel->embed && (!local->acts || local->type_of[own->types[i]] >= 0);
        energies[i] = (is_embedded ? energies[i] : 0) + forces[i].x[VZ_SHARE];
        if (local->evaluator.tags_charges)
            energies[i] += model->self_energy * system->atoms[i].charge * system->atoms[i].charge;
        forces[i].x[VZ_SHARE] = 0;
    }
    for (size_t i = 0; excesses && i < system->count; i++)
        forces[i].x[VZ_EXCESS] = excesses[i];
    return !excesses;
}

// From the owned atoms' sites as they stand. Returns whether all are within the potential's range.
static bool compute(const vz_system *system, bool tallies, vz_force *forces, vz_timer *timer) {
    vz_cluster_state *own = system->work->state;
    for (int t = 0; t < system->threads && tallies; t++)
        memset(own->threads[t].virial, 0, sizeof own->threads[t].virial);
    own->is_tallied = tallies;
    bool is_inside = compute_term(system, own->terms, tallies, forces, system->energies, timer);
    for (const vz_cluster_term *term = own->terms + 1; term < own->terms_end; term++) {
        is_inside &=
            compute_term(system, term, tallies, own->term_forces, own->term_energies, timer);
        add_term(system, forces, tallies ? system->energies : NULL);
    }
    return is_inside;
}

// Sets row a of the atoms' virials under one term, and their energies.
static void compute_row(const vz_system *system, const vz_cluster_term *term, int a, vz_force *row,
                        double *energies, vz_timer *timer) {
    const vz_cluster_model *model = &term->local->evaluator.clusters;
    const double quantum = model->largest_force / VZ_TERM_QUANTA;
    const double unit = -(double)vz_clusters_repulsive_range(term) / 2;
    const vz_cluster_sweep pass = {
        term,
        model->kernel->virial_row,
        {quantum, quantum, quantum, model->largest_energy / VZ_TERM_QUANTA},
        .results = row,
        .virial_row = a};
    send_sites(system, term);
    vz_clusters_sweep(system, &pass, timer);
    for (size_t i = 0; i < system->count; i++) {
        energies[i] = row[i].x[VZ_SHARE];
        row[i] = (vz_force){{unit * row[i].x[0], unit * row[i].x[1], unit * row[i].x[2]}};
    }
}

// The rows of the atoms' virials that are wanted, and their energies.
static void compute_virials(vz_system *system, vz_timer *timer) {
    const vz_cluster_state *own = system->work->state;
    if (system->plane < system->count || !system->virials) {
        free(system->virials);
        system->plane = system->count + system->count / 8;
        system->virials = vz_long_array(3 * system->plane, sizeof *system->virials);
    }
    for (int a = 0; a < 3; a++) {
        if (!(system->virial_rows >> a & 1))
            continue;
        vz_force *row = system->virials + (size_t)a * system->plane;
        compute_row(system, own->terms, a, row, system->energies, timer);
        for (const vz_cluster_term *term = own->terms + 1; term < own->terms_end; term++) {
            compute_row(system, term, a, own->term_forces, own->term_energies, timer);
            add_term(system, row, system->energies);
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
    system->is_known_inside = compute(system, wants_virial, system->forces, timer);
}

static vz_status evaluate(vz_system *system, bool wants_virial, unsigned *alerts, vz_timer *timer) {
    static const vz_engine_steps steps = {vz_clusters_rebuild, place_and_judge, compute_forces};
    const bool is_first = system->searches == 0;
    VZ_TRY(vz_system_take_steps(system, &steps, wants_virial, alerts, timer));
    if (system->virial_rows)
        compute_virials(system, timer);
    if (system->work->globals.have_forces) {
        vz_host host = vz_system_host(system);
        host.energies = wants_virial ? host.energies : NULL;
        VZ_TRY(vz_global_terms_update(&host));
        vz_global_terms_add_forces(&host);
        vz_timer_lap(timer, VZ_PHASE_FORCES);
    }
    return is_first ? vz_comm_agree(system->comm, vz_clusters_check_touching(system)) : VZ_OK;
}

static void find_energies(const vz_system *system) {
    const vz_cluster_state *own = system->work->state;
    if (!own->is_tallied) {
        VZ_AUTO_FREE vz_force *unused = vz_alloc_aligned(system->count, sizeof *unused);
        compute(system, true, unused, &(vz_timer){0});
        vz_host host = vz_system_host(system);
        host.forces = NULL;
        vz_global_terms_add_forces(&host);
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
    const vz_term_list *list = &system->work->terms;
    own->terms = own->terms_end = VZ_NEW(vz_cluster_term, list->local_count);
    for (int n = 0; n < list->local_count; n++) {
        vz_cluster_term *term = own->terms_end++;
        term->local = &list->local[n];
        term->lists = vz_alloc_aligned((size_t)system->threads, sizeof *term->lists);
        memset(term->lists, 0, (size_t)system->threads * sizeof *term->lists);
        term->shares = vz_alloc((size_t)system->threads, sizeof *term->shares);
    }
    return VZ_OK;
}

static void free_term(const vz_cluster_term *term, int threads) {
    for (const vz_cluster_lists *lists = term->lists; lists < term->lists + threads; lists++) {
        void *const blocks[] = {lists->clusters.data, lists->entries.data, lists->runs.data,
                                lists->scratch};
        for (size_t b = 0; b < VZ_COUNT(blocks); b++)
            free(blocks[b]);
    }
    free(term->lists);
    free(term->shares);
    free(term->clusters);
}

static void release(vz_system *system) {
    vz_cluster_state *own = system->work->state;
    for (vz_cluster_thread *thread = own->threads; thread < own->threads + system->threads;
         thread++) {
        void *const blocks[] = {thread->sums, thread->reaches, thread->spills.data, thread->copies};
        for (size_t b = 0; b < VZ_COUNT(blocks); b++)
            free(blocks[b]);
    }
    for (const vz_cluster_term *term = own->terms; term < own->terms_end; term++)
        free_term(term, system->threads);
    vz_columns_free(&own->owned_columns);
    vz_columns_free(&own->ghost_columns);
    void *const blocks[] = {
        own->threads,      own->terms,    own->term_forces,   own->term_energies, own->types,
        own->anchors,      own->moved,    own->sites,         own->slopes,        own->charges,
        own->ghosts,       own->outgoing, own->halo_sums,     own->spare_atoms,   own->points,
        own->spare_points, own->periods,  own->spare_periods, system->virials,    own};
    for (size_t b = 0; b < VZ_COUNT(blocks); b++)
        free(blocks[b]);
}

const vz_engine vz_cluster_engine = {
    &vz_host_atoms, create, release, evaluate, add_totals, vz_clusters_deform, find_energies};
