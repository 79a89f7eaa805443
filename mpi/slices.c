#include "mpi/slices.h"

#include "core/atoms.h"

vz_slices vz_slices_plan(vz_comm comm, size_t count) {
    vz_slices slices = {vz_comm_reduce_integer(comm, VZ_SUM, (int64_t)count),
                        vz_comm_offset(comm, (int64_t)count), count};
    slices.even_count = vz_structure_slice(slices.total, comm.rank, comm.size).count;
    VZ_AUTO_FREE int *sent = VZ_NEW(int, comm.size);
    VZ_AUTO_FREE int *received = VZ_NEW(int, comm.size);
    for (int r = 0; r < comm.size; r++) {
        const int64_t first = vz_slice_start(slices.total, r, comm.size),
                      end = vz_slice_start(slices.total, r + 1, comm.size);
        const int64_t shared =
            VZ_MIN(end, slices.first + (int64_t)count) - VZ_MAX(first, slices.first);
        sent[r] = (int)VZ_MAX(shared, 0);
    }
    VZ_AUTO_FREE char *blanks = VZ_NEW(char, count);
    free(vz_comm_exchange(comm, blanks, 1, sent, received));
    slices.to_even = vz_halo_create(comm, sent, received);
    slices.from_even = vz_halo_create(comm, received, sent);
    return slices;
}

void vz_slices_free(vz_slices *slices) {
    vz_halo_free(&slices->to_even);
    vz_halo_free(&slices->from_even);
}

static void *move(vz_halo *halo, const void *items, size_t size, size_t arriving) {
    void *arrived = vz_realloc(NULL, arriving, size);
    vz_halo_start(halo, items, arrived, size);
    vz_halo_wait_received(halo);
    vz_halo_wait_sent(halo);
    return arrived;
}

void *vz_slices_to_even(const vz_slices *slices, const void *items, size_t size) {
    return move(slices->to_even, items, size, slices->even_count);
}

void *vz_slices_from_even(const vz_slices *slices, const void *items, size_t size) {
    return move(slices->from_even, items, size, slices->count);
}
