#include "system/global_terms.h"

#include "system/engine.h"

static const vz_system *system_of(const vz_host *host) {
    return host->context;
}

static void sum(const vz_host *host, double *values, size_t count) {
    vz_comm_reduce_reals(system_of(host)->comm, VZ_SUM, values, count);
}

static vz_status plan_ring(const vz_host *host, size_t bytes, size_t *block) {
    const vz_comm comm = system_of(host)->comm;
    vz_relay *ring = &system_of(host)->work->globals.ring;
    *block = (size_t)vz_comm_reduce_integer(comm, VZ_GREATEST, (int64_t)host->count);
    VZ_AUTO_FREE int *sent = VZ_NEW(int, comm.size);
    VZ_AUTO_FREE int *received = VZ_NEW(int, comm.size);
    ring->sent = ring->received = comm.size > 1 ? *block : 0;
    sent[(comm.rank + 1) % comm.size] = (int)ring->sent;
    received[(comm.rank + comm.size - 1) % comm.size] = (int)ring->received;
    vz_halo_free(&ring->halo);
    ring->halo = vz_halo_create(comm, sent, received);
    ring->device = host->device.device;
    return ring->device ? vz_relay_reserve(ring, bytes) : VZ_OK;
}

static void start_ring(const vz_host *host, const void *outgoing, void *incoming, size_t bytes) {
    vz_relay *ring = &system_of(host)->work->globals.ring;
    if (ring->device)
        vz_relay_start(ring, outgoing, incoming, bytes);
    else
        vz_halo_start(ring->halo, outgoing, incoming, bytes);
}

static void finish_ring(const vz_host *host) {
    vz_relay *ring = &system_of(host)->work->globals.ring;
    if (ring->device) {
        vz_relay_finish(ring);
        return;
    }
    vz_halo_wait_received(ring->halo);
    vz_halo_wait_sent(ring->halo);
}

vz_host vz_system_host(const vz_system *system) {
    return (vz_host){.context = system,
                     .whole = &system->whole,
                     .atoms = system->atoms,
                     .count = system->count,
                     .forces = system->forces,
                     .energies = system->energies,
                     .simd = system->work->settings.simd,
                     .precision = system->work->settings.precision,
                     .threads = system->threads,
                     .ranks = system->comm.size,
                     .comm = system->comm,
                     .sum = sum,
                     .plan_ring = plan_ring,
                     .start_ring = start_ring,
                     .finish_ring = finish_ring};
}

void vz_global_terms_start(vz_system *system, bool with_forces, bool without_forces) {
    vz_global_terms_stop(system);
    const vz_term_list *list = &system->work->terms;
    vz_global_terms *running = &system->work->globals;
    const vz_host host = vz_system_host(system);
    running->terms = running->end = VZ_NEW(vz_running_term, list->global_count);
    for (const vz_listed_global *listed = list->global; listed < list->global + list->global_count;
         listed++) {
        const vz_global_method *method = listed->global.method;
        if (!(method->add_forces ? with_forces : without_forces))
            continue;
        *running->end++ = (vz_running_term){
            method, method->create(listed->term, listed->global.parameters, &host), listed};
        running->have_forces |= method->add_forces != NULL;
    }
}

static void free_state(const vz_running_term *term) {
    if (term->method->release)
        term->method->release(term->state);
    free(term->state);
}

void vz_global_terms_recount(vz_system *system) {
    const vz_global_terms *running = &system->work->globals;
    const vz_host host = vz_system_host(system);
    for (vz_running_term *term = running->terms; term != running->end; term++) {
        if (term->method->add_forces)
            continue;
        free_state(term);
        term->state =
            term->method->create(term->listed->term, term->listed->global.parameters, &host);
    }
}

void vz_global_terms_stop(vz_system *system) {
    vz_global_terms *running = &system->work->globals;
    for (const vz_running_term *term = running->terms; term != running->end; term++)
        free_state(term);
    free(running->terms);
    vz_relay_free(&running->ring);
    vz_halo_free(&running->ring.halo);
    *running = (vz_global_terms){0};
}

vz_status vz_global_terms_resize(const vz_host *host) {
    for (const vz_running_term *term = system_of(host)->work->globals.terms;
         term != system_of(host)->work->globals.end; term++)
        if (term->method->resize)
            VZ_TRY(vz_comm_agree(system_of(host)->comm, term->method->resize(term->state, host)));
    return VZ_OK;
}

void vz_global_terms_complete_pass(const vz_host *host, void *entries) {
    vz_global_terms *running = &system_of(host)->work->globals;
    for (const vz_running_term *term = running->terms; term != running->end; term++)
        if (term->method->complete_pass)
            running->pass_status = term->method->complete_pass(term->state, host, entries);
}

vz_status vz_global_terms_update(const vz_host *host) {
    const vz_global_terms *running = &system_of(host)->work->globals;
    for (const vz_running_term *term = running->terms; term != running->end; term++)
        if (term->method->update)
            VZ_TRY(term->method->update(term->state, host));
    return VZ_OK;
}

bool vz_global_terms_need_host(const vz_host *host) {
    const vz_global_terms *running = &system_of(host)->work->globals;
    for (const vz_running_term *term = running->terms; term != running->end; term++)
        if (term->method->needs_host && term->method->needs_host(host))
            return true;
    return false;
}

void vz_global_terms_add_forces(const vz_host *host) {
    for (const vz_running_term *term = system_of(host)->work->globals.terms;
         term != system_of(host)->work->globals.end; term++)
        if (term->method->add_forces)
            term->method->add_forces(term->state, host);
}
