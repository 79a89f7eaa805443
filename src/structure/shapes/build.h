// Builds crystals, slabs, particles, dots, wires, stacks, polycrystals and boxes of molecules from
// a few keys. Each rank builds only its own slice.
#pragma once

#include "core/atoms.h"
#include "core/options.h"
#include "mpi/comm.h"

#define VZ_USUAL_VACUUM 10.0 // Å around a slab or a wire in its cell

enum { VZ_LARGEST_INDEX = 100 }; // of a direction or a plane

typedef struct {
    int shape, lattice;
    const vz_node *element, *donors, *layers, *shell, *substrate, *unit_cell, *orient, *molecule;
    double lattice_constant, c_over_a, radius, vacuum, interface_width, length, density, clearance;
    vz_reals cells, surface, facets, axis, box;
    int64_t shells, edge, truncation, grains, count;
    int64_t seed;
} vz_build_settings;

extern const vz_option vz_build_options[];

// `settings->seed` must be set. `pbc` is the key of that name, or NULL.
vz_status vz_build(vz_comm comm, const vz_build_settings *settings, const vz_node *pbc,
                   vz_structure *structure);
