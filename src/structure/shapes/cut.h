// Cuts a convex region out of a crystal. Each row of sites along the third lattice vector meets it
// in one interval, so counting takes a time in proportion to the region's cross-section.
#pragma once

#include "structure/shapes/motif.h"

// The points with normal·x ≤ limit.
typedef struct {
    double normal[3], limit;
} vz_half_space;

typedef struct {
    const vz_half_space *faces;
    size_t face_count;
    int round_axes; // 3 for a sphere around the origin, 2 for a cylinder around z, or 0
    double radius;
    vz_tensor bounds; // the region lies within ± each of these vectors from the origin
} vz_region;

// Counts atoms, and keeps those numbered from `first` up to but not including `end`.
typedef struct {
    int64_t count, first, end;
    vz_atom *atoms;
} vz_cutting;

void vz_cut_visit(const vz_motif *motif, const vz_region *region, vz_cutting *cutting);

// Gives the structure this rank's slice of the region's atoms, and leaves its cell alone.
vz_status vz_cut_region(vz_comm comm, const vz_motif *motif, const vz_region *region,
                        vz_structure *structure);
