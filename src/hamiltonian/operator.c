#include "hamiltonian/operator.h"

#include "core/atoms.h"

#include <omp.h>
#include <string.h>

enum { CHUNK_BYTES = 1 << 16, LEAST_CHUNK_ROWS = 128, CHUNKS_PER_PROGRESS = 4 };

void vz_operator_free(vz_operator *op) {
    vz_halo_free(&op->halo);
    if (op->model)
        op->free_model(op->model);
    free(op->ids);
    free(op->sent_sites);
    vz_buffer_free(&op->outgoing);
    *op = (vz_operator){0};
}

void vz_operator_apply(const vz_operator *op, vz_step step, size_t begin, size_t end) {
    double centres[VZ_MAX_LANES];
    if (op->negated) {
        step.scale = -step.scale;
        step.shift = -step.shift;
        for (size_t lane = 0; step.centres && lane < step.width; lane++)
            centres[lane] = -step.centres[lane];
        step.centres = step.centres ? centres : NULL;
    }
    op->kernels[step.precision]->apply(op->model, &step, begin, end);
}

size_t vz_operator_chunk(const vz_operator *op, size_t site_bytes) {
    return VZ_MAX(CHUNK_BYTES / site_bytes, LEAST_CHUNK_ROWS / (size_t)op->orbitals);
}

static void start_halo(vz_operator *op, char *array, size_t site_bytes) {
    vz_halo_wait_sent(op->halo);
    op->outgoing.size = 0;
    char *outgoing = vz_buffer_extend(&op->outgoing, op->sent_count * site_bytes);
#pragma omp parallel for if (op->outgoing.size > 4 * (size_t)CHUNK_BYTES)
    for (size_t s = 0; s < op->sent_count; s++)
        memcpy(outgoing + s * site_bytes, array + op->sent_sites[s] * site_bytes, site_bytes);
    vz_halo_start(op->halo, outgoing, array + op->sites * site_bytes, site_bytes);
}

// `travelling` is a halo exchange in progress, which MPI is given time to advance; or NULL.
static void run_chunks(size_t begin, size_t end, size_t chunk, vz_halo *travelling,
                       vz_site_work *work, void *context) {
    const size_t chunks = (end - begin + chunk - 1) / chunk;
    if (chunks == 1 && !travelling) { // even a team of one costs a system call
        work(context, begin, end);
        return;
    }
#pragma omp parallel for schedule(static) if (chunks > 1)
    for (size_t c = 0; c < chunks; c++) {
        work(context, begin + c * chunk, VZ_MIN(begin + (c + 1) * chunk, end));
        if (travelling && c % CHUNKS_PER_PROGRESS == 0 && omp_get_thread_num() == 0)
            vz_halo_progress(travelling);
    }
}

void vz_operator_sweep(vz_operator *op, void *array, size_t site_bytes, vz_site_work *work,
                       void *context) {
    const size_t chunk = vz_operator_chunk(op, site_bytes);
    if (array && op->multiply_all)
        op->multiply_all(op, array, site_bytes);
    if (!array || op->comm.size == 1 || op->multiply_all) {
        run_chunks(0, op->sites, chunk, NULL, work, context);
        return;
    }
    start_halo(op, array, site_bytes);
    run_chunks(0, op->interior, chunk, op->halo, work, context);
    vz_halo_wait_received(op->halo);
    run_chunks(op->interior, op->sites, chunk, op->halo, work, context);
}

static void no_work(void *context, size_t begin, size_t end) {
    (void)context, (void)begin, (void)end;
}

uint32_t *vz_operator_stored_ids(vz_operator *op) {
    uint32_t *ids = VZ_NEW(uint32_t, vz_operator_stored_sites(op));
    memcpy(ids, op->ids, op->sites * sizeof *ids);
    ids[op->sites + op->ghosts] = VZ_NO_ID;
    vz_operator_sweep(op, ids, sizeof *ids, no_work, NULL);
    return ids;
}

// The communication pattern from the operator's order of sites to the input's even slices.
typedef struct {
    int *sent, *received;
    uint32_t *sites;  // own sites, by destination
    uint32_t *places; // in the slice, of what arrives
    size_t slice_size;
} slice_route;

static void free_route(slice_route *route) {
    free(route->sent);
    free(route->received);
    free(route->sites);
    free(route->places);
}

static slice_route plan_route(const vz_operator *op) {
    const vz_comm comm = op->comm;
    slice_route route = {VZ_NEW(int, comm.size), VZ_NEW(int, comm.size),
                         VZ_NEW(uint32_t, op->sites)};
    for (size_t i = 0; i < op->sites; i++)
        route.sent[vz_slice_owner(op->total_sites, op->ids[i], comm.size)]++;
    VZ_AUTO_FREE int *next = VZ_NEW(int, comm.size);
    for (int r = 1; r < comm.size; r++)
        next[r] = next[r - 1] + route.sent[r - 1];
    VZ_AUTO_FREE uint32_t *places = VZ_NEW(uint32_t, op->sites);
    for (size_t i = 0; i < op->sites; i++) {
        const int owner = vz_slice_owner(op->total_sites, op->ids[i], comm.size);
        route.sites[next[owner]] = (uint32_t)i;
        places[next[owner]++] =
            op->ids[i] - (uint32_t)vz_slice_start(op->total_sites, owner, comm.size);
    }
    route.places = vz_comm_exchange(comm, places, sizeof *places, route.sent, route.received);
    for (int r = 0; r < comm.size; r++)
        route.slice_size += (size_t)route.received[r];
    return route;
}

// Sends items[picked[k]] in turn, and stores the k-th arrival at target[placed[k]].
static void move_items(vz_comm comm, size_t size, const char *items, const uint32_t *picked,
                       size_t picked_count, const int *sent, char *target, const uint32_t *placed,
                       size_t placed_count) {
    char *outgoing = vz_realloc(NULL, picked_count, size);
    for (size_t k = 0; k < picked_count; k++)
        memcpy(outgoing + k * size, items + picked[k] * size, size);
    VZ_AUTO_FREE int *received = VZ_NEW(int, comm.size);
    VZ_AUTO_FREE char *arrived = vz_comm_exchange(comm, outgoing, size, sent, received);
    free(outgoing);
    for (size_t k = 0; k < placed_count; k++)
        memcpy(target + placed[k] * size, arrived + k * size, size);
}

void *vz_operator_to_slices(const vz_operator *op, const void *items, size_t size) {
    VZ_AUTO(free_route) slice_route route = plan_route(op);
    void *slice = vz_realloc(NULL, route.slice_size, size);
    move_items(op->comm, size, items, route.sites, op->sites, route.sent, slice, route.places,
               route.slice_size);
    return slice;
}

void vz_operator_from_slices(const vz_operator *op, const void *slice, size_t size, void *items) {
    VZ_AUTO(free_route) slice_route route = plan_route(op);
    move_items(op->comm, size, slice, route.places, route.slice_size, route.received, items,
               route.sites, op->sites);
}

uint64_t vz_hash_total(vz_comm comm, uint64_t hash) {
    int64_t halves[] = {(int64_t)(hash >> 32), (int64_t)(hash & UINT32_MAX)};
    vz_comm_reduce_integers(comm, VZ_SUM, halves, 2);
    return ((uint64_t)halves[0] << 32) + (uint64_t)halves[1];
}
