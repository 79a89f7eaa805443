// Neuroevolution potentials.
#pragma once

#include "io/nep_file.h"
#include "potential/potential.h"

vz_status vz_nep_load(vz_text *text, vz_potential *potential);
