// Vacancies and substitutions, in exact numbers, on sites that a seed chooses.
#pragma once

#include "core/atoms.h"
#include "core/options.h"
#include "mpi/comm.h"

typedef struct {
    const vz_node *vacancies, *substitutions;
} vz_defects;

extern const vz_option vz_defect_options[];

// Removes atoms first, and then changes the elements of some that are left.
vz_status vz_defects_apply(vz_comm comm, const vz_defects *defects, int64_t seed,
                           vz_structure *structure);
