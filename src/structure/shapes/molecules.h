// A periodic box of rigid copies of a molecule, at a density.
//
// The copies start on a grid, in random orientations. They then descend the overlap
// Σ (d − r)²/2 over pairs of atoms in different copies with r < d, where d is a little more than
// the clearance. Each atom's force is summed in integers, so the ranks do not change the result.
#pragma once

#include "structure/shapes/build.h"
#include "structure/shapes/motif.h"

// Uses only the motif's atoms, and moves them. `cell` is that of their file, whose periodic
// boundaries may cut the molecule. The result has the column `molecule`.
vz_status vz_pack_molecules(vz_comm comm, const vz_build_settings *settings, const vz_cell *cell,
                            vz_motif *molecule, vz_structure *structure);
