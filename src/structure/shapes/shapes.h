// The sites of crystals and particles, visited in a fixed order.
#pragma once

#include "structure/shapes/crystal.h"

#include <stdint.h>

// Counts sites, and keeps those numbered from `first` up to but not including `end`.
typedef struct {
    int64_t count, first, end;
    double (*positions)[3];
} vz_sites;

void vz_sites_visit(vz_sites *sites, const double position[3]);

// Whole unit cells, the last direction fastest.
void vz_shape_block(const vz_unit_cell *cell, const int64_t repeats[3], vz_sites *sites);

// Layers of vz_crystal_layer(), wrapped into the in-plane cell and starting at height `bottom`.
void vz_shape_slab(const vz_unit_cell *layer, const int64_t repeats[3], double bottom,
                   vz_sites *sites);

// The sites within `radius` of the site at the origin.
void vz_shape_sphere(const vz_unit_cell *cell, double radius, vz_sites *sites);

// The particles are centred on the origin. `bond` is the nearest-neighbour distance.

// Mackay's icosahedron; its central atom is the first shell.
void vz_shape_icosahedron(int shells, double bond, vz_sites *sites);

// Marks' decahedron. Its (100) facets are `width` atoms wide and `height` high, and the grooves
// between them `depth` deep.
void vz_shape_decahedron(int width, int height, int depth, double bond, vz_sites *sites);

// An fcc octahedron with `edge` atoms on each edge, less `truncation` layers at each tip.
void vz_shape_octahedron(int edge, int truncation, double bond, vz_sites *sites);
