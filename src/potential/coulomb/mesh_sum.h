// The mesh's part of an Ewald sum of fixed charges, a global term whose parameters are a vz_ewald.
//
// A mesh leaves a small net force. It is taken off all atoms in equal parts, so that momentum is
// conserved. A lone GPU has the mesh of a fully periodic cell in its own memory. In any other case
// the hosts solve it, and a device's atoms and their forces cross the bus at every step.
#pragma once

#include "potential/host.h"

extern const vz_global_method vz_mesh_coulomb_sum;
