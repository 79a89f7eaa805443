// The sites of a round wire of the diamond lattice. Its axis is z, and passes through a site.
#pragma once

#include "core/options.h"
#include "structure/shapes/shapes.h"

// A rectangular cell of the lattice, turned so that the wire's direction is z.
typedef struct {
    double edges[3]; // Å; the last is the wire's shortest period
    double sites[12][3];
    int site_count;
} vz_wire_cell;

// `axis` is the key of that name: a direction of the kind [100], [110] or [111], or empty for the
// first.
vz_status vz_wire_cell_along(vz_reals axis, double lattice_constant, vz_wire_cell *cell);

// The sites within `radius` of the axis, period by period from z = 0.
void vz_shape_wire(const vz_wire_cell *cell, double radius, int64_t periods, vz_sites *sites);
