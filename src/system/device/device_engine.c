// One evaluation on a device, and the sums and copies that the host asks for.
#include "system/device/device_engine.h"

#include <string.h>

enum { LISTS_EXPIRED = 1, ATOMS_STRAYED = 2, DEVICE_FAILED = 4, OWN_ALERTS = 3 }; // bits

static vz_status provide_for_replicas(vz_device_state *own) {
    const size_t count = (size_t)own->replica_count,
                 parameters = count * (VZ_MAX_GROUPS + 1) * sizeof(vz_bath);
    _Static_assert((VZ_MAX_GROUPS + 1) * sizeof(vz_bath) >= sizeof(vz_map) + sizeof(vz_site_grid),
                   "baths take the most room");
    _Static_assert((VZ_MAX_GROUPS + 1) * sizeof(vz_bath) >= sizeof(vz_signal_source), "likewise");
    const vz_device_array arrays[] = {
        VZ_DEVICE_ARRAY(own->grids, count),
        VZ_DEVICE_ARRAY(own->tallies, count * VZ_TALLIES),
        {&own->read_tallies, count * VZ_TALLIES * sizeof(vz_tally), VZ_PINNED},
        {&own->parameters, parameters},
        {&own->pinned_parameters, parameters, VZ_PINNED}};
    return vz_device_provide(own->device, arrays, VZ_COUNT(arrays));
}

static vz_status create(vz_system *system) {
    const struct vz_system_work *work = system->work;
    vz_device *device = work->settings.device;
    const vz_device_methods *methods =
        vz_device_is_gpu(device) ? &vz_gpu_methods : &vz_fpga_methods;
    vz_device_state *own = system->work->state = vz_alloc(1, methods->state_size);
    *own = (vz_device_state){.methods = methods,
                             .device = device,
                             .precision = work->settings.precision,
                             .is_fetched = true,
                             .replicas = VZ_NEW(vz_system *, 1),
                             .replica_count = 1,
                             .forward.device = device,
                             .reverse.device = device};
    own->replicas[0] = system;
    VZ_TRY(vz_device_terms_create(system));
    const vz_device_array arrays[] = {VZ_DEVICE_ARRAY(own->watch, 1),
                                      {&own->seen, sizeof *own->seen, VZ_PINNED}};
    VZ_TRY(vz_device_provide(device, arrays, VZ_COUNT(arrays)));
    vz_device_fill(device, own->watch, 0xff, sizeof *own->watch);
    return provide_for_replicas(own);
}

static void release(vz_system *system) {
    if (system->replica > 0)
        return;
    vz_device_state *own = vz_device_state_of(system);
    own->methods->release(own);
    void *const arrays[] = {&own->atoms,        &own->anchors,
                            &own->grids,        &own->sources,
                            &own->sites,        &own->forces,
                            &own->energies,     &own->counts,
                            &own->order,        &own->chosen,
                            &own->watch,        &own->seen,
                            &own->parameters,   &own->pinned_parameters,
                            &own->parts,        &own->tallies,
                            &own->read_tallies, &own->slice_parts};
    for (size_t a = 0; a < VZ_COUNT(arrays); a++)
        vz_device_release(own->device, arrays[a]);
    for (int a = 0; a < VZ_KEPT_ARRAYS; a++)
        vz_device_release(own->device, &own->kept_arrays[a]);
    vz_device_terms_free(own);
    vz_relay_free(&own->forward);
    vz_relay_free(&own->reverse);
    free(own->replicas);
    free(own);
}

vz_status vz_device_state_join(vz_system *const *systems, int count) {
    vz_device_state *own = vz_device_state_of(systems[0]);
    for (int r = 0; r < count; r++)
        VZ_TRY(vz_device_state_fetch(systems[r], true));
    own->replicas = vz_realloc(own->replicas, (size_t)count, sizeof(vz_system *));
    for (int r = 1; r < count; r++) {
        own->stride = VZ_MAX(own->stride, vz_device_state_of(systems[r])->stride);
        release(systems[r]);
        systems[r]->work->state = own;
        systems[r]->replica = r;
        own->replicas[r] = systems[r];
    }
    own->replica_count = count;
    own->is_uploaded = false;
    systems[0]->work->domains_due = true;
    return provide_for_replicas(own);
}

const void *vz_device_state_send(const vz_device_state *own, const void *parameters, size_t bytes) {
    if (bytes > 0 && vz_device_wait(own->device) == VZ_OK) {
        memcpy(own->pinned_parameters, parameters, bytes);
        vz_device_write(own->device, own->parameters, own->pinned_parameters, bytes);
    }
    return own->parameters;
}

void vz_device_state_deform(vz_system *system, const vz_deformation *deformations) {
    vz_device_state *own = vz_device_state_of(system);
    const size_t count = (size_t)own->replica_count;
    const size_t bytes = count * (sizeof(vz_map) + sizeof(vz_site_grid));
    VZ_AUTO_FREE vz_map *maps = vz_alloc(bytes, 1);
    vz_site_grid *grids = (void *)(maps + count);
    own->slack = HUGE_VAL;
    for (size_t r = 0; r < count; r++) {
        const struct vz_system_work *work = own->replicas[r]->work;
        memcpy(&maps[r], deformations[r].map, sizeof *maps);
        grids[r] = work->grid;
        own->slack = fmin(own->slack, vz_device_coarse_length(work->slack));
    }
    const vz_map *sent = vz_device_state_send(own, maps, bytes);
    vz_device_copy(own->device, own->grids, sent + count, count * sizeof *grids);
    own->methods->queue_deformation(own, sent);
    vz_device_state_changed(own);
}

int vz_device_state_stride_for(const vz_system *system, int longest) {
    const int spare = system->work->settings.is_repeated ? longest / 8 + 4 : 0;
    return (longest + spare + 7) / 8 * 8;
}

int vz_device_state_guess_stride(const vz_system *system, const vz_point *points, int further) {
    const int longest =
        vz_bins_sample_neighbours(&system->work->lattice, points, vz_system_site_count(system),
                                  system->count, vz_system_reach(system));
    // The search refuses more than the limit, and needs no lists for that.
    return vz_device_state_stride_for(system, longest > VZ_MAX_NEIGHBOURS ? 0 : longest + further);
}

vz_status vz_device_state_plan_relays(const vz_system *system, size_t forward, size_t reverse) {
    vz_device_state *own = vz_device_state_of(system);
    own->forward.halo = system->work->ghosts.forward;
    own->reverse.halo = system->work->ghosts.reverse;
    own->forward.sent = own->reverse.received = own->sent;
    own->forward.received = own->reverse.sent = own->remote;
    VZ_TRY(vz_relay_reserve(&own->forward, forward));
    return vz_relay_reserve(&own->reverse, reverse);
}

static void *site_at(const vz_device_state *own, size_t site) {
    return (char *)own->sites + site * vz_record_size(own->precision);
}

static void queue_copies(const vz_device_state *own, size_t first, size_t count, size_t to) {
    VZ_LAUNCH(own->device, own->precision, copy_sites, vz_blocks(count, VZ_SITE_THREADS),
              own->sources, (int)first, (int)count, own->each, own->grids, own->sites, (int)to);
}

void vz_device_state_start_ghosts(vz_device_state *own) {
    const size_t sites = vz_device_state_site_count(own);
    queue_copies(own, own->images, own->sent, sites);
    vz_relay_start(&own->forward, site_at(own, sites), site_at(own, sites - own->remote),
                   vz_record_size(own->precision));
    queue_copies(own, 0, own->images, own->owned);
}

static void queue_early(vz_system *system, vz_device_step step) {
    const vz_device_state *own = vz_device_state_of(system);
    vz_device_terms_queue_sites(system, 0, own->owned + own->images);
    own->methods->queue_early(system, step);
}

vz_host vz_device_state_host(const vz_system *system, int batch_step) {
    const vz_device_state *own = vz_device_state_of(system);
    vz_host host = vz_system_host(system);
    host.count = own->owned;
    host.device = (vz_device_view){own->device,   own->atoms, own->forces,
                                   own->energies, own->watch, batch_step};
    return host;
}

static void queue_rest(vz_system *system, vz_device_step step) {
    vz_device_state *own = vz_device_state_of(system);
    vz_device_terms_queue_sites(system, own->owned + own->images, own->remote);
    own->methods->queue_rest(system, step);
    const vz_host host = vz_device_state_host(system, step.batch_step);
    if (system->work->globals.pass_status == VZ_OK)
        vz_global_terms_add_forces(&host);
    own->has_virial = step.wants_virial;
    vz_device_state_changed(own);
}

void vz_device_state_queue_step(vz_system *system, double timestep, vz_device_step step) {
    vz_device_state *own = vz_device_state_of(system);
    own->methods->queue_opening(system, timestep, step.batch_step);
    vz_device_state_start_ghosts(own);
    queue_early(system, step);
    queue_rest(system, step);
}

static vz_status rebuild(vz_system *system, bool has_strayed) {
    vz_device_state *own = vz_device_state_of(system);
    VZ_TRY(own->methods->rebuild(system, has_strayed));
    const vz_host host = vz_device_state_host(system, 0);
    VZ_TRY(vz_global_terms_resize(&host));
    for (int r = 0; r < own->replica_count; r++)
        vz_system_forget_strain(own->replicas[r]);
    own->slack = system->work->slack;
    system->work->domains_due = own->is_balancing;
    own->last_lifetime = own->lists_age;
    own->lists_age = 0;
    system->searches++;
    return VZ_OK;
}

static unsigned own_alerts(const vz_device_state *own, vz_status status) {
    const vz_watch *seen = own->seen;
    return status != VZ_OK ? DEVICE_FAILED
                           : (seen->expired != VZ_UNSEEN ? LISTS_EXPIRED : 0U) |
                                 (seen->strayed != VZ_UNSEEN ? ATOMS_STRAYED : 0U);
}

// Queues the work up to the ghosts' arrival. The reduction of the rebuild flag travels with them,
// while the device is busy with the early atoms.
static unsigned start_and_reduce_flags(vz_system *system, vz_device_step step, unsigned alerts) {
    vz_device_state *own = vz_device_state_of(system);
    if (!own->is_placed)
        own->methods->queue_placing(system);
    own->is_placed = false;
    vz_device_read(own->device, own->seen, own->watch, sizeof(vz_watch));
    vz_device_side_fork(own->device);
    vz_device_state_start_ghosts(own);
    queue_early(system, step);
    vz_flag_reduction reduction;
    vz_flag_reduction_start(system->comm, &reduction,
                            alerts << OWN_ALERTS |
                                own_alerts(own, vz_device_side_wait(own->device)));
    vz_relay_finish(&own->forward);
    return vz_flag_reduction_finish(system->comm, &reduction);
}

static vz_status evaluate(vz_system *system, bool wants_virial, unsigned *alerts, vz_timer *timer) {
    const vz_device_step step = {1, wants_virial, system->virial_rows};
    vz_device_state *own = vz_device_state_of(system);
    if (system->work->domains_due) {
        VZ_TRY(rebuild(system, false));
        vz_timer_lap(timer, VZ_PHASE_NEIGHBOURS);
    }
    const unsigned all = start_and_reduce_flags(system, step, *alerts);
    *alerts = all >> OWN_ALERTS;
    vz_timer_lap(timer, VZ_PHASE_FORCES);
    if (all & DEVICE_FAILED)
        return vz_comm_agree(system->comm, vz_device_wait(own->device));
    if (all & LISTS_EXPIRED) {
        VZ_TRY(rebuild(system, all & ATOMS_STRAYED));
        vz_timer_lap(timer, VZ_PHASE_NEIGHBOURS);
        queue_early(system, step);
    }
    const vz_host host = vz_device_state_host(system, step.batch_step);
    VZ_TRY(vz_global_terms_update(&host));
    queue_rest(system, step);
    return system->work->globals.pass_status;
}

void vz_device_state_changed(vz_device_state *own) {
    own->is_fetched = false;
    own->tallied = 0;
}

static void add_totals(const vz_system *system, vz_sum *energy, vz_sum virial[6]) {
    for (int c = 0; c < 6; c++)
        virial[c] = vz_device_state_tally(system, VZ_TALLY_VIRIAL + c);
    *energy = vz_device_state_tally(system, VZ_TALLY_ENERGY);
}

vz_status vz_device_state_fetch(vz_system *system, bool with_atoms) {
    vz_device_state *own = vz_device_state_of(system);
    for (int r = 0; r < own->replica_count && !own->is_fetched; r++) {
        vz_system *copy = own->replicas[r];
        const size_t count = own->owned / (size_t)own->replica_count, first = (size_t)r * count;
        if (own->is_reordered)
            VZ_RESERVE(copy->atoms, copy->count = count);
        free(copy->forces);
        copy->forces = vz_alloc_aligned(count, sizeof(vz_force));
        if (with_atoms || own->is_reordered)
            vz_device_read(own->device, copy->atoms, own->atoms + first, count * sizeof(vz_atom));
        vz_device_read(own->device, copy->forces, own->forces + first, count * sizeof(vz_force));
        vz_device_read(own->device, VZ_RESIZE(copy->energies, count), own->energies + first,
                       count * sizeof(double));
    }
    own->is_fetched = true;
    own->is_reordered = false;
    return vz_device_wait(own->device);
}

const vz_engine vz_device_engine = {&vz_device_atoms, create, release, evaluate, add_totals};
