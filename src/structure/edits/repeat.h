// Repeats a structure along its cell's vectors.
#pragma once

#include "core/atoms.h"
#include "core/options.h"
#include "mpi/comm.h"

// `counts` has three numbers, or one for all periodic directions. The copies follow each other with
// the last direction fastest, and keep their velocities and columns.
vz_status vz_repeat(vz_comm comm, vz_reals counts, vz_structure *structure);
