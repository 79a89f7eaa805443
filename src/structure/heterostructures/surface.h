// Holds the surface of a Si or Ge structure in place. Its atoms lack the bonds that would keep them
// from swinging into each other at room temperature; in a device, oxide or hydrogen does that.
#pragma once

#include "core/atoms.h"
#include "mpi/comm.h"

// Fixes every atom that has fewer than four bonds, besides those that are fixed already.
vz_status vz_surface_fix(vz_comm comm, vz_structure *structure);
