// The ZBL repulsion of a NEP model.
#pragma once

#include "io/nep_file.h"
#include "physics/layout.h"

// Fills the parameters for two of the file's types, and returns the pair's range; 0 if it has none.
double vz_nep_zbl_pair(const vz_nep_file *file, int s, int t, double parameters[VZ_ZBL_COUNT]);
