// The Gupta potential for gold; physics/gupta.h has the formula.
#pragma once

#include "potential/potential.h"

// `map` holds its keys, or is NULL for the defaults.
vz_status vz_gupta_load(const vz_node *map, vz_potential *potential);
