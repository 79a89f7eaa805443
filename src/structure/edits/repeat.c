#include "structure/edits/repeat.h"

#include "structure/edits/records.h"

// A rank needs the `count` records from `first` on, cyclically, of the `total` that are evenly
// divided. Appends those that this rank holds, in their order.
static int append_needed(vz_comm comm, vz_records own, int64_t total, int64_t first, int64_t count,
                         vz_buffer *outgoing) {
    const int64_t held = vz_slice_start(total, comm.rank, comm.size),
                  held_end = vz_slice_start(total, comm.rank + 1, comm.size);
    int sent = 0;
    for (int64_t start = first - total; start <= first; start += total) {
        const int64_t from = VZ_MAX(start, held), to = VZ_MIN(start + count, held_end);
        if (from >= to)
            continue;
        vz_buffer_append(outgoing, own.data + (size_t)(from - held) * own.size,
                         (size_t)(to - from) * own.size);
        sent += (int)(to - from);
    }
    return sent;
}

static void reverse(char *bytes, size_t size) {
    for (size_t b = 0; b < size / 2; b++) {
        const char kept = bytes[b];
        bytes[b] = bytes[size - 1 - b];
        bytes[size - 1 - b] = kept;
    }
}

// Gives the structure the atoms of its slice of all copies, still at their first place.
static void copy_atoms(vz_comm comm, int64_t copies, vz_structure *structure) {
    int64_t each;
    const vz_records own = vz_records_take(comm, structure, NULL, &each);
    VZ_AUTO(vz_buffer_free) vz_buffer outgoing = {0};
    VZ_AUTO_FREE int *sent = VZ_NEW(int, comm.size);
    VZ_AUTO_FREE int *received = VZ_NEW(int, comm.size);
    for (int r = 0; r < comm.size; r++) {
        const vz_structure slice = vz_structure_slice(each * copies, r, comm.size);
        sent[r] = append_needed(comm, own, each, slice.first % each,
                                VZ_MIN((int64_t)slice.count, each), &outgoing);
    }
    free(own.data);
    VZ_AUTO_FREE char *needed = vz_comm_exchange(comm, outgoing.data, own.size, sent, received);
    vz_buffer_free(&outgoing);

    // They arrive by their old ids, so those past the end of the cycle come first. Three reversals
    // move them behind the others.
    const vz_structure slice = vz_structure_slice(each * copies, comm.rank, comm.size);
    const size_t count = VZ_MIN(slice.count, (size_t)each), size = count * own.size,
                 wrapped = (size_t)VZ_MAX(slice.first % each + (int64_t)count - each, 0) * own.size;
    if (wrapped > 0) {
        reverse(needed, wrapped);
        reverse(needed + wrapped, size - wrapped);
        reverse(needed, size);
    }
    vz_records_put(comm, (vz_records){needed, own.size}, count, each * copies, structure);
}

vz_status vz_repeat(vz_comm comm, vz_reals counts, vz_structure *structure) {
    vz_cell *cell = &structure->cell;
    VZ_REQUIRE(counts.count != 2, "expected one number or three");
    VZ_REQUIRE(vz_cell_periodic_count(cell) > 0, "the structure has no periodic direction");
    double copies = 1, *times = counts.values;
    for (int a = 2; a >= 0; a--) {
        times[a] = counts.count == 3 ? times[a] : cell->periodic[a] ? times[0] : 1;
        VZ_REQUIRE(times[a] == 1 || cell->periodic[a],
                   "the structure is not periodic along its vector %c, so that count must be 1",
                   'a' + a);
        copies *= times[a];
    }
    const int64_t each = structure->total;
    VZ_TRY(vz_structure_check_size(comm, copies * (double)each));
    if (copies == 1)
        return VZ_OK;
    copy_atoms(comm, (int64_t)copies, structure);
    for (vz_atom *atom = structure->atoms; atom < structure->atoms + structure->count; atom++) {
        int64_t copy = atom->id / each;
        for (int a = 2; a >= 0; copy /= (int64_t)times[a--])
            vz_add_scaled(atom->position, (double)(copy % (int64_t)times[a]), cell->vectors[a]);
    }
    for (int n = 0; n < 9; n++)
        cell->vectors[n / 3][n % 3] *= times[n / 3];
    vz_buffer_free(&structure->custom.pairs); // they described one copy
    return VZ_OK;
}
