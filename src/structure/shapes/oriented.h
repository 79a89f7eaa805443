// Crystals, slabs, spheres, cylinders and wires of any motif, in any orientation. Each takes a
// reduced motif, and turns it.
#pragma once

#include "structure/shapes/build.h"
#include "structure/shapes/motif.h"

vz_status vz_oriented_crystal(vz_comm comm, const vz_build_settings *settings, vz_motif *motif,
                              vz_structure *structure);
vz_status vz_oriented_slab(vz_comm comm, const vz_build_settings *settings, vz_motif *motif,
                           vz_structure *structure);
vz_status vz_oriented_sphere(vz_comm comm, const vz_build_settings *settings, vz_motif *motif,
                             vz_structure *structure);
// A cylinder if the settings have a `length`, and else a periodic wire.
vz_status vz_oriented_rod(vz_comm comm, const vz_build_settings *settings, vz_motif *motif,
                          vz_structure *structure);
