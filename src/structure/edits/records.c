#include "structure/edits/records.h"

#include "core/machine.h"
#include "mpi/slices.h"

#include <string.h>

typedef struct {
    vz_atom atom;
    double potential;
    char row[];
} record;

vz_records vz_records_take(vz_comm comm, const vz_structure *structure, const bool *dropped,
                           int64_t *total) {
    VZ_AUTO_FREE int64_t *starts = vz_custom_row_starts(structure);
    int64_t longest = 0;
    for (size_t i = 0; starts && i < structure->count; i++)
        longest = VZ_MAX(longest, starts[i + 1] - starts[i]);
    longest = vz_comm_reduce_integer(comm, VZ_GREATEST, longest);
    const size_t size = sizeof(record) + ((size_t)longest + 7) / 8 * 8;
    VZ_AUTO_FREE char *own = vz_alloc(structure->count, size);
    size_t count = 0;
    for (size_t i = 0; i < structure->count; i++) {
        if (dropped && dropped[i])
            continue;
        record *next = (record *)(own + count++ * size);
        next->atom = structure->atoms[i];
        next->potential = structure->site_potential ? structure->site_potential[i] : 0;
        if (starts)
            memcpy(next->row, structure->custom.rows.data + starts[i],
                   (size_t)(starts[i + 1] - starts[i]));
    }
    VZ_AUTO(vz_slices_free) vz_slices slices = vz_slices_plan(comm, count);
    *total = slices.total;
    return (vz_records){vz_slices_to_even(&slices, own, size), size};
}

void vz_records_put(vz_comm comm, vz_records records, size_t count, int64_t total,
                    vz_structure *structure) {
    const vz_structure slice = vz_structure_slice(total, comm.rank, comm.size);
    const bool has_potential = vz_comm_any(comm, structure->site_potential != NULL);
    structure->total = total;
    structure->first = slice.first;
    structure->count = slice.count;
    VZ_RESIZE(structure->atoms, slice.count);
    if (has_potential)
        VZ_RESIZE(structure->site_potential, slice.count);
    structure->custom.rows.size = 0;
    for (size_t i = 0; i < slice.count; i++) {
        const record *next = (const record *)(records.data + i % count * records.size);
        structure->atoms[i] = next->atom;
        structure->atoms[i].id = slice.first + (int64_t)i;
        if (has_potential)
            structure->site_potential[i] = next->potential;
        if (structure->custom.properties.size > 0)
            vz_buffer_append(&structure->custom.rows, next->row, strlen(next->row) + 1);
    }
}

void vz_structure_drop(vz_comm comm, const bool *dropped, vz_structure *structure) {
    int64_t total;
    const vz_records kept = vz_records_take(comm, structure, dropped, &total);
    vz_records_put(comm, kept, vz_structure_slice(total, comm.rank, comm.size).count, total,
                   structure);
    free(kept.data);
}

vz_status vz_structure_check_size(vz_comm comm, double atoms) {
    VZ_REQUIRE(atoms <= (double)VZ_MAX_ATOMS, "that is about %.2g atoms; the limit is %.0g", atoms,
               (double)VZ_MAX_ATOMS);
    const double bytes = atoms / comm.size * (sizeof(vz_atom) + sizeof(double[3]));
    return vz_comm_agree(comm, vz_machine_check_memory(bytes));
}
