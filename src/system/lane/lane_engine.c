// The general engine of the CPU. It runs any sum of terms on full Verlet lists, with an atom in
// each SIMD lane, and hides the communication of sites and forces behind the work on interior
// atoms.
#include "system/engine.h"

#include "system/host/host_atoms.h"
#include "system/lane/lane_term.h"

#include <string.h>

typedef struct {
    vz_lane_term *terms, *terms_end;
    void *sites, *outgoing_sites;
    vz_force *returned_forces;
} lanes;

// Room for a step's acceleration in the forecast. A miss costs one evaluation, never accuracy.
#define FORECAST_MARGIN 0.015 // Å

static inline void set_site(const vz_site_grid *grid, const double position[3],
                            const vz_anchor *anchor, void *sites, size_t index) {
    uint64_t x[3];
    vz_site_coordinates(grid, position, anchor->periods, x);
    for (size_t k = 0; k < 4; k++)
        if (grid->is_wide)
            ((uint64_t *)sites)[4 * index + k] = k < 3 ? x[k] : anchor->type;
        else
            ((uint32_t *)sites)[4 * index + k] =
                k < 3 ? (uint32_t)(x[k] >> 32) : (uint32_t)anchor->type;
}

static inline void copy_site(const vz_site_grid *grid, const void *sites,
                             const vz_ghost_source *source, void *copies, size_t index) {
    const size_t from = 4 * (size_t)source->atom;
    for (size_t k = 0; k < 4; k++) {
        const uint64_t shift = k < 3 ? vz_site_shift(grid, source, (int)k) : 0;
        if (grid->is_wide)
            ((uint64_t *)copies)[4 * index + k] = ((const uint64_t *)sites)[from + k] + shift;
        else
            ((uint32_t *)copies)[4 * index + k] =
                ((const uint32_t *)sites)[from + k] + (uint32_t)(shift >> 32);
    }
}

static unsigned place_span(const vz_system *system, vz_span span) {
    const struct vz_system_work *work = system->work;
    const lanes *own = work->state;
    const vz_site_grid grid = work->grid;
    const double limit = work->slack / 2, early = fmax(limit - FORECAST_MARGIN, limit / 2);
    const double timestep = work->timestep;
    unsigned alerts = 0;
    for (size_t i = span.first; i < span.end; i++) {
        const vz_atom *atom = &system->atoms[i];
        const vz_anchor *anchor = &work->anchors[i];
        double moved[3] = {atom->position[0], atom->position[1], atom->position[2]};
        vz_add_scaled(moved, -1, anchor->position);
        alerts |= vz_dot(moved, moved) > limit * limit ? VZ_LISTS_EXPIRED : 0;
        vz_add_scaled(moved, timestep, atom->velocity);
        alerts |= vz_dot(moved, moved) > early * early ? VZ_LISTS_EXPIRING : 0;
        set_site(&grid, atom->position, anchor, own->sites, i);
    }
    return alerts;
}

static unsigned place_sites(const vz_system *system) {
    const int parts = vz_system_threads_for(system, system->count);
    atomic_uint alerts = 0;
    VZ_IN_PARTS(t, parts, alerts |= place_span(system, vz_span_of(0, system->count, 1, t, parts)));
    return alerts;
}

static void copy_span(const vz_system *system, const vz_ghost_source *sources, vz_span span,
                      void *copies) {
    const vz_site_grid grid = system->work->grid;
    for (size_t g = span.first; g < span.end; g++)
        copy_site(&grid, ((lanes *)system->work->state)->sites, &sources[g], copies, g);
}

static void copy_sites(const vz_system *system, const vz_ghost_source *sources, size_t count,
                       void *copies) {
    const int parts = vz_system_threads_for(system, count);
    VZ_IN_PARTS(t, parts, copy_span(system, sources, vz_span_of(0, count, 1, t, parts), copies));
}

static void return_forces(vz_force *forces, const vz_ghost_source *sources, size_t count,
                          const vz_force *of_ghosts) {
    for (size_t g = 0; g < count; g++)
        vz_force_add(&forces[sources[g].atom], &of_ghosts[g]);
}

// Clears the forces and the wanted rows of the atoms' virials.
static void begin(const vz_system *system, bool wants_virial) {
    const lanes *own = system->work->state;
    for (vz_lane_term *term = own->terms; term < own->terms_end; term++)
        vz_team_begin(&term->team, wants_virial, system->virial_rows);
    const unsigned planes = system->virial_rows << 1 | 1;
    for (size_t p = 0; planes >> p; p++)
        if (planes >> p & 1)
            memset(system->forces + p * system->plane, 0,
                   vz_system_site_count(system) * sizeof(vz_force));
}

// Overlaps the forward communication of the sites.
static void compute_early(const vz_system *system, size_t local, vz_timer *timer) {
    const lanes *own = system->work->state;
    for (vz_lane_term *term = own->terms; term < own->terms_end; term++) {
        vz_lane_term_copy_sites(system, own->sites, 0, local, term);
        if (!term->schedule.has_interior)
            continue;
        vz_timer_lap(timer, VZ_PHASE_HALO);
        vz_team_run(&term->team, VZ_EARLY, system->work->ghosts.forward);
        vz_timer_lap(timer, VZ_PHASE_FORCES);
    }
}

static void compute_boundary(const vz_system *system, size_t local) {
    const lanes *own = system->work->state;
    const vz_ghosts *ghosts = &system->work->ghosts;
    for (vz_lane_term *term = own->terms; term < own->terms_end; term++) {
        vz_lane_term_copy_sites(system, own->sites, local, local + ghosts->remote_count, term);
        vz_lane_term_run_passes(system, term);
        vz_team *team = &term->team;
        vz_team_run(team, VZ_BOUNDARY, term->schedule.has_interior ? ghosts->forward : NULL);
        vz_team_merge(team, local, local + ghosts->remote_count);
    }
}

// Overlaps the reverse communication of the forces.
static void compute_late(const vz_system *system, size_t local) {
    const lanes *own = system->work->state;
    for (vz_lane_term *term = own->terms; term < own->terms_end; term++) {
        vz_team *team = &term->team;
        if (term->schedule.has_interior)
            vz_team_run(team, VZ_LATE, system->work->ghosts.reverse);
        vz_team_merge(team, 0, local);
        for (size_t i = 0; term->energies && i < system->count; i++)
            system->energies[i] =
                (term == own->terms ? 0 : system->energies[i]) + term->energies[i];
    }
}

static void compute_forces(vz_system *system, bool wants_virial, vz_timer *timer) {
    struct vz_system_work *work = system->work;
    lanes *own = work->state;
    const vz_ghosts *ghosts = &work->ghosts;
    const vz_ghost_source *sent = ghosts->sources + ghosts->image_count;
    const size_t owned = system->count, local = owned + ghosts->image_count,
                 size = vz_site_size(&work->grid);
    char *sites = own->sites;

    copy_sites(system, sent, ghosts->sent_count, own->outgoing_sites);
    vz_halo_start(ghosts->forward, own->outgoing_sites, sites + local * size, size);
    copy_sites(system, ghosts->sources, ghosts->image_count, sites + owned * size);
    begin(system, wants_virial);
    compute_early(system, local, timer);
    vz_halo_wait_received(ghosts->forward);
    vz_timer_lap(timer, VZ_PHASE_HALO);

    compute_boundary(system, local);
    vz_halo_start(ghosts->reverse, system->forces + local, own->returned_forces, sizeof(vz_force));
    compute_late(system, local);
    vz_timer_lap(timer, VZ_PHASE_FORCES);

    return_forces(system->forces, ghosts->sources, ghosts->image_count, system->forces + owned);
    vz_halo_wait_received(ghosts->reverse);
    return_forces(system->forces, sent, ghosts->sent_count, own->returned_forces);
    vz_halo_wait_sent(ghosts->forward);
    vz_halo_wait_sent(ghosts->reverse);
}

static void return_virials(const vz_system *system) {
    const lanes *own = system->work->state;
    for (size_t a = 0; system->virial_rows >> a; a++)
        if (system->virial_rows >> a & 1)
            vz_ghosts_add_to_owners(&system->work->ghosts, system->count,
                                    (double *)(system->virials + a * system->plane), 4,
                                    (double *)own->returned_forces);
}

static void *replace_aligned(void *old, size_t count, size_t size) {
    free(old);
    return vz_alloc_aligned(count, size);
}

static void make_room(vz_system *system) {
    const struct vz_system_work *work = system->work;
    lanes *own = work->state;
    const size_t sites = vz_system_site_count(system), sent = work->ghosts.sent_count;
    own->sites = vz_lane_replace_sites(system, own->sites);
    own->outgoing_sites = replace_aligned(own->outgoing_sites, sent, vz_site_size(&work->grid));
    own->returned_forces = replace_aligned(own->returned_forces, sent, sizeof(vz_force));
    system->plane = work->settings.atom_virials ? vz_team_plane(sites) : 0;
    system->forces =
        replace_aligned(system->forces, VZ_MAX(sites, 4 * system->plane), sizeof(vz_force));
    system->virials = system->forces + system->plane;
    VZ_RESIZE(system->energies, system->count);
}

static vz_status make_lists(vz_system *system) {
    const lanes *own = system->work->state;
    VZ_AUTO_FREE vz_point *points = vz_system_divide(system, vz_system_reach(system));
    for (size_t i = 0; i < system->count; i++)
        system->atoms[i].cost = 0;
    for (vz_lane_term *term = own->terms; term < own->terms_end; term++)
        VZ_TRY(vz_comm_agree(system->comm, vz_lane_term_search(system, points, term)));
    make_room(system);
    for (vz_lane_term *term = own->terms; term < own->terms_end; term++)
        vz_lane_term_prepare(system, own->sites, term);
    system->searches++;
    const vz_host host = vz_system_host(system);
    return vz_global_terms_resize(&host);
}

static vz_status evaluate(vz_system *system, bool wants_virial, unsigned *alerts, vz_timer *timer) {
    static const vz_engine_steps steps = {make_lists, place_sites, compute_forces};
    VZ_TRY(vz_system_take_steps(system, &steps, wants_virial, alerts, timer));
    VZ_TRY(system->work->globals.pass_status);
    return_virials(system);
    const lanes *own = system->work->state;
    for (const vz_lane_term *term = own->terms; term < own->terms_end; term++)
        if (term->overlaps.of)
            VZ_TRY(vz_overlaps_check(system->comm, &term->overlaps));
    if (system->work->globals.have_forces) {
        const vz_host host = vz_system_host(system);
        VZ_TRY(vz_global_terms_update(&host));
        vz_global_terms_add_forces(&host);
        vz_timer_lap(timer, VZ_PHASE_FORCES);
    }
    return VZ_OK;
}

static vz_status create(vz_system *system) {
    const vz_term_list *list = &system->work->terms;
    lanes *own = system->work->state = VZ_NEW(lanes, 1);
    own->terms = own->terms_end = VZ_NEW(vz_lane_term, list->local_count);
    for (int t = 0; t < list->local_count; t++)
        own->terms_end++->term = &list->local[t];
    return VZ_OK;
}

static void release(vz_system *system) {
    lanes *own = system->work->state;
    for (vz_lane_term *term = own->terms; term < own->terms_end; term++)
        vz_lane_term_free(term);
    free(own->terms);
    free(own->sites);
    free(own->outgoing_sites);
    free(own->returned_forces);
    free(own);
}

static void add_totals(const vz_system *system, vz_sum *energy, vz_sum virial[6]) {
    const lanes *own = system->work->state;
    for (vz_lane_term *term = own->terms; term < own->terms_end; term++)
        for (int t = 0; t < term->team.size; t++)
            for (int c = 0; c < 6; c++)
                vz_sum_merge(&virial[c], &term->team.members[t].virial[c]);
    for (size_t i = 0; i < system->count; i++)
        vz_sum_add(energy, system->energies[i]);
}

const vz_engine vz_lane_engine = {&vz_host_atoms, create, release, evaluate, add_totals};
