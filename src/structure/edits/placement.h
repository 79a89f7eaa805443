// Rotates and shifts a whole structure. Results are bitwise reproducible on any number of ranks.
#pragma once

#include "core/atoms.h"
#include "core/options.h"
#include "mpi/comm.h"

typedef struct {
    const vz_node *rotate;
    vz_reals shift;
} vz_placement;

extern const vz_option vz_placement_options[];

// The atoms' mean position.
void vz_placement_centre(vz_comm comm, const vz_structure *structure, double centre[3]);

// Rotates first, and then shifts.
vz_status vz_placement_apply(vz_comm comm, const vz_placement *placement, vz_structure *structure);
