// Turning and shifting a whole structure.
#pragma once

#include "core/atoms.h"
#include "core/options.h"
#include "mpi/comm.h"

typedef struct {
    const vz_node *rotate;
    vz_reals shift;
} vz_placement;

extern const vz_option vz_placement_options[];

// The atoms' mean position, with the same bits on any number of ranks.
void vz_placement_centre(vz_comm comm, const vz_structure *structure, double centre[3]);

// Turns, then shifts. The result has the same bits on any number of ranks.
vz_status vz_placement_apply(vz_comm comm, const vz_placement *placement, vz_structure *structure);
