// The local terms' kernels on a GPU, and the communication between and after them.
#include "system/device/gpu/gpu_state.h"

#include "accel/kernels/gpu/engine/ghost_entries.h"
#include "accel/kernels/gpu/engine/steps.h"

#include <string.h>

size_t vz_gpu_terms_bytes(const vz_device_state *own, vz_gpu_communication communication) {
    size_t most = 0;
    for (const vz_device_term *term = own->terms; term < own->terms + own->term_count; term++)
        for (int p = 0; p < term->plan.pass_count; p++)
            if (term->plan.passes[p].communication == communication)
                most = VZ_MAX(most, term->plan.passes[p].bytes);
    return most;
}

bool vz_gpu_has_warp_term(const vz_device_state *own) {
    bool has = false;
    for (int t = 0; t < own->term_count; t++)
        has |= own->terms[t].plan.pass_count == 0;
    return has;
}

// Whether any term communicates between its passes, as EAM does. No term then starts before the
// ghosts have come, so that every atom's energy adds the terms in the same order.
static bool communicates(const vz_device_state *own) {
    return vz_gpu_terms_bytes(own, VZ_GPU_FORWARD) + vz_gpu_terms_bytes(own, VZ_GPU_REVERSE) > 0;
}

static bool adds_to_ghosts(const vz_device_state *own) {
    bool adds = false;
    for (const vz_device_term *term = own->terms; term < own->terms + own->term_count; term++)
        adds |= term->plan.pass_count == 0 || term->plan.adds_to_neighbours;
    return adds;
}

// An array has `bytes` for each site, and then for each ghost that is sent.
static void communicate_forward(vz_device_state *own, char *array, size_t bytes) {
    const size_t sites = vz_device_state_site_count(own), words = bytes / sizeof(int);
    VZ_GPU_LAUNCH(own, copy_ghost_entries, own->sent * words, own->sources, (int)own->images,
                  (int)own->sent, (int)words, (int *)array, (int)sites);
    vz_relay_start(&own->forward, array + sites * bytes, array + (sites - own->remote) * bytes,
                   bytes);
    VZ_GPU_LAUNCH(own, copy_ghost_entries, own->images * words, own->sources, 0, (int)own->images,
                  (int)words, (int *)array, (int)own->owned);
    vz_relay_finish(&own->forward);
}

static void start_reverse(vz_device_state *own, void *array, size_t bytes) {
    char *end = (char *)array + vz_device_state_site_count(own) * bytes;
    vz_relay_start(&own->reverse, end - own->remote * bytes, end, bytes);
}

static void finish_reverse(vz_device_state *own, void *array, size_t bytes) {
    const size_t words = bytes / sizeof(double);
    VZ_GPU_LAUNCH(own, return_ghost_entries, own->images * words, own->sources, 0, (int)own->images,
                  (int)words, (double *)array, (int)own->owned);
    vz_relay_finish(&own->reverse);
    VZ_GPU_LAUNCH(own, return_ghost_entries, own->sent * words, own->sources, (int)own->images,
                  (int)own->sent, (int)words, (double *)array,
                  (int)vz_device_state_site_count(own));
}

static void communicate_back(vz_device_state *own, void *array, size_t bytes) {
    start_reverse(own, array, bytes);
    finish_reverse(own, array, bytes);
}

static int wanted_in(vz_device_step step) {
    return (int)step.virial_rows | (step.wants_virial ? VZ_WANTS_VIRIAL : 0);
}

// Global terms that need the host get copies of the atoms and of the entries. A rank whose device
// has failed goes along, so that no other waits for it.
static void complete_pass(vz_device_state *own, void *array, size_t bytes, int batch_step) {
    vz_host host = vz_device_state_host(own->replicas[0], batch_step);
    if (!vz_global_terms_need_host(&host)) {
        vz_global_terms_complete_pass(&host, array);
        return;
    }
    vz_atom *atoms = own->pass_copies;
    char *entries = (char *)(atoms + own->owned);
    vz_device_read(own->device, atoms, own->atoms, own->owned * sizeof *atoms);
    vz_device_read(own->device, entries, array, own->owned * bytes);
    if (vz_device_wait(own->device) != VZ_OK)
        memset(atoms, 0, own->owned * (sizeof *atoms + bytes));
    host.atoms = atoms;
    vz_global_terms_complete_pass(&host, entries);
    vz_device_write(own->device, array, entries, own->owned * bytes);
}

static void queue_plan(vz_device_state *own, int t, int first, int end, vz_device_step step) {
    const vz_device_term *term = &own->terms[t];
    const size_t plane = vz_device_state_plane(own);
    for (const vz_gpu_pass *pass = term->plan.passes;
         pass < term->plan.passes + term->plan.pass_count; pass++) {
        char *array = (char *)term->site_arrays + pass->offset * plane;
        if (pass->communication == VZ_GPU_REVERSE)
            vz_device_fill(own->device, array, 0, pass->bytes * plane);
        VZ_LAUNCH_LIKE(vz_any_term, own->device, own->precision, pass->kernel,
                       vz_blocks((size_t)(end - first), (size_t)pass->atoms_per_block),
                       term->tables, vz_device_term_sites(own, t), term->counts, term->partners,
                       own->stride, first, end, own->forces, (int)plane, own->energies,
                       wanted_in(step), term->site_arrays, term->entry_arrays, pass->argument,
                       own->watch, step.batch_step);
        if (pass->is_global)
            complete_pass(own, array, pass->bytes, step.batch_step);
        if (pass->communication == VZ_GPU_FORWARD)
            communicate_forward(own, array, pass->bytes);
        if (pass->communication == VZ_GPU_REVERSE)
            communicate_back(own, array, pass->bytes);
    }
}

static void queue_warps(const vz_system *system, int t, int first, int end, vz_device_step step) {
    const vz_device_state *own = vz_device_state_of(system);
    const vz_device_term *term = &own->terms[t];
    const vz_warp_arrays arrays = {term->counts, term->partners, own->term_pair_forces,
                                   own->term_energies, own->term_forces};
    vz_device_terms_queue_warps(system, t, arrays, first, end, step.batch_step);
    VZ_LAUNCH(own->device, own->precision, scatter_pair_forces,
              vz_blocks((size_t)(end - first) * VZ_SCATTER_WIDTH, VZ_ENGINE_THREADS), own->sites,
              term->counts, term->partners, own->stride, first, end, own->term_pair_forces,
              own->term_energies, own->term_forces, own->forces, (int)vz_device_state_plane(own),
              own->energies, wanted_in(step), own->watch, step.batch_step);
}

static void queue_terms(const vz_system *system, int first, int end, vz_device_step step) {
    vz_device_state *own = vz_device_state_of(system);
    for (int t = 0; t < own->term_count; t++)
        if (own->terms[t].plan.pass_count > 0)
            queue_plan(own, t, first, end, step);
        else
            queue_warps(system, t, first, end, step);
}

// The owned atoms' forces and energies were cleared when they were placed.
static void queue_clearing(const vz_device_state *own, vz_device_step step) {
    const size_t plane = vz_device_state_plane(own), size = sizeof(vz_force);
    if (adds_to_ghosts(own))
        vz_device_fill(own->device, own->forces + own->owned, 0,
                       (own->images + own->remote) * size);
    if (step.wants_virial)
        vz_device_fill(own->device, own->forces + VZ_NORMAL_PLANE * plane, 0, 2 * plane * size);
    for (size_t a = 0; a < 3; a++)
        if (step.virial_rows >> a & 1)
            vz_device_fill(own->device, own->virials + a * plane, 0, plane * size);
}

void vz_gpu_queue_early(vz_system *system, vz_device_step step) {
    const vz_device_state *own = vz_device_state_of(system);
    queue_clearing(own, step);
    if (!communicates(own))
        queue_terms(system, 0, vz_device_state_early_atoms(own), step);
}

void vz_gpu_queue_rest(vz_system *system, vz_device_step step) {
    vz_device_state *own = vz_device_state_of(system);
    const bool overlaps = !communicates(own), returns = adds_to_ghosts(own);
    queue_terms(system, overlaps ? own->interior : 0, (int)own->owned, step);
    if (returns)
        start_reverse(own, own->forces, sizeof(vz_force));
    if (overlaps)
        queue_terms(system, vz_device_state_early_atoms(own), own->interior, step);
    if (!returns)
        return;
    finish_reverse(own, own->forces, sizeof(vz_force));
    for (size_t a = 0; a < 3; a++)
        if (step.virial_rows >> a & 1)
            communicate_back(own, own->virials + a * vz_device_state_plane(own), sizeof(vz_force));
}
