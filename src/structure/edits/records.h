// Atoms as records of one size, with their site potential and custom columns, so that they can be
// copied and sent between ranks together.
#pragma once

#include "core/atoms.h"
#include "mpi/comm.h"

typedef struct {
    char *data;
    size_t size; // of a record, which begins with its vz_atom
} vz_records;

// The atoms that are not `dropped` (which may be NULL), evenly divided among the ranks. Sets their
// total. The caller frees the data.
vz_records vz_records_take(vz_comm comm, const vz_structure *structure, const bool *dropped,
                           int64_t *total);

// Replaces the structure's atoms by this rank's slice of `total`, and numbers them anew. Its i-th
// atom is record i modulo `count`.
void vz_records_put(vz_comm comm, vz_records records, size_t count, int64_t total,
                    vz_structure *structure);

// Removes atoms, and keeps the order of the others.
void vz_structure_drop(vz_comm comm, const bool *dropped, vz_structure *structure);

// Refuses a structure that would be too large for the program or the machine.
vz_status vz_structure_check_size(vz_comm comm, double atoms);
