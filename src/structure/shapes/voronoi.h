// The Voronoi cells of random points in a periodic, rectangular box. Every rank holds all points.
#pragma once

#include "core/random.h"
#include "structure/shapes/cut.h"

typedef struct {
    double box[3];
    double (*points)[3];
    int bins[3];
    int *heads, *next; // a list of each bin's points, which ends with −1
    double reach;      // no place is further from its nearest point
} vz_voronoi;

vz_voronoi vz_voronoi_draw(vz_comm comm, const double box[3], int count, vz_random random);
void vz_voronoi_free(vz_voronoi *voronoi);

// A point's cell, with that point at the origin. `faces` holds the region's faces.
vz_region vz_voronoi_cell(const vz_voronoi *voronoi, int point, vz_buffer *faces);
