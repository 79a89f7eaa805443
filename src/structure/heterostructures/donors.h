// Which atoms of a built structure are replaced by phosphorus.
#pragma once

#include "core/atoms.h"
#include "core/options.h"
#include "mpi/comm.h"

// `donors` is `centre` (also if NULL), `none`, a number of random sites, or positions, each of
// which takes the nearest site. Random sites follow the structure's seed. `host` names it in
// messages.
vz_status vz_donors_place(vz_comm comm, const vz_node *donors, const char *host,
                          vz_structure *structure);
