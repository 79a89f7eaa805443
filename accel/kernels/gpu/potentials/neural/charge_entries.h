// What lies between the two passes of a model with charges, for a GPU that has the mesh too; see
// potential/neural/charges.h. A thread takes an owned atom. Launch these in double precision.
//
// Both run twice. Before the mesh `potentials` is NULL, and they make `charges` neutral. After it
// they complete the entries' potentials.
#pragma once

#include "accel/kernels/md/watch.h"
#include "physics/neural/neural_tables.h"

enum { VZ_ENTRY_THREADS = 64 };

// The sum starts as two zeros. Each of its parts is exact, whatever the order of the threads.
VZ_KERNEL add_up_entries(const vz_charge_entry *entries, int count, const double *charges,
                         const double *potentials, double *sum, const vz_watch *watch,
                         int batch_step);

VZ_KERNEL shift_entries(vz_charge_entry *entries, int count, double *charges,
                        const double *potentials, const double *sum, const vz_watch *watch,
                        int batch_step);
