// What the families that run on the spline kernel share. Each gives a curve V(r) for some pairs of
// elements, and the kernel's cubics match its values and slopes on a fine grid.
#pragma once

#include "physics/simd/functions.h"
#include "potential/parameters.h"

typedef struct {
    int elements[2];       // the lighter first
    double cutoff;         // Å
    double least_distance; // Å; closer atoms are outside the potential's range
    const void *curve;
} vz_spline_pair;

// The start of such a family's model.
typedef struct {
    vz_curve (*at)(const void *curve, double r); // for any r ≥ 0, also a little past the cutoff
    size_t count;
    vz_spline_pair *pairs;
    bool shift;
} vz_spline_model;

// The pair of two elements in either order, or NULL.
const vz_spline_pair *vz_spline_pair_find(const vz_spline_model *model, int a, int b);

// Sets the types and the operations of a term whose model has its pairs, and adds those to its
// fingerprint. Cutoffs but the longest are rounded to 0.01 Å. Returns the longest.
double vz_spline_term_finish(vz_term *term);
