// A periodic box of randomly oriented grains, which are the Voronoi cells of random points.
#pragma once

#include "structure/shapes/build.h"
#include "structure/shapes/motif.h"

// The atoms follow each other grain by grain, and get the column `grain`.
vz_status vz_polycrystal(vz_comm comm, const vz_build_settings *settings, const vz_motif *motif,
                         vz_structure *structure);
