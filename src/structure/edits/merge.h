// Merges several structures into one.
#pragma once

#include "core/atoms.h"
#include "mpi/comm.h"

// The atoms follow each other part by part. Parts that repeat must share one cell, which the whole
// gets. Refuses atoms of different parts that are closer than `clearance`.
vz_status vz_merge(vz_comm comm, const vz_structure *parts, size_t count, double clearance,
                   vz_structure *whole);

// The step of vz_merge() that joins the custom columns. Part p has the ids from starts[p] on.
void vz_merge_columns(vz_comm comm, const vz_structure *parts, size_t count, const int64_t *starts,
                      vz_structure *whole);
