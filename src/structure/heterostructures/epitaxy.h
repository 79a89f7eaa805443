// The lattice of Si(1−x)Ge(x), free or grown on a substrate. Phosphorus counts as silicon.
#pragma once

#include "structure/shapes/build.h"

// The lattice constant that `lattice_constant` or `substrate` asks for, in Å. Without either it is
// that of the free alloy with this fraction of germanium.
vz_status vz_epitaxy_constant(const vz_build_settings *settings, double germanium,
                              double *constant);

// The distance between the (001) planes of an alloy whose lattice constant within them is forced to
// be `in_plane`, in Å.
double vz_epitaxy_spacing(double germanium, double in_plane);
