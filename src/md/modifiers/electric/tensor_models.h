// The columns of /thermo that NEP models of the dipole and of the polarizability give.
#pragma once

#include "md/md.h"
#include "md/plan/restart_signature.h"

// Loads those that the keys name, and refuses one that lacks an element of the waiting atoms.
vz_status vz_tensor_models_open(vz_md *md);

// Adds them to what a resumed run must repeat.
void vz_tensor_models_sign(const vz_md *md, vz_signature *signature);
