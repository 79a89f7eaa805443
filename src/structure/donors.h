// Which silicon atoms of a built dot are replaced by phosphorus.
#pragma once

#include "core/atoms.h"
#include "core/options.h"
#include "mpi/comm.h"

// Makes every atom silicon but the donors. `donors` is `centre` (also if NULL), `none`, a number of
// random sites, or positions, each of which takes the nearest site.
vz_status vz_donors_place(vz_comm comm, const vz_node *donors, uint64_t seed,
                          vz_structure *structure, bool *is_random);
