// Points sorted into bins. Only occupied bins exist, so empty space costs nothing.
#pragma once

#include "mpi/ghosts.h"

typedef struct {
    uint32_t place[3];
    uint32_t first; // in `order`; the next bin's is this one's end
} vz_bin;

typedef struct {
    uint32_t *order; // of the points, bin by bin
    vz_bin *bins;    // sorted by place, the last axis fastest; one more closes the last
    size_t count;
} vz_bins;

// Bins are `width` wide in each depth.
vz_bins vz_bins_make(const vz_point *points, size_t count, double width);

// The first bin at or after this place.
const vz_bin *vz_bins_find(const vz_bins *bins, uint32_t a, uint32_t b, uint32_t c);

void vz_bins_free(vz_bins *bins);
