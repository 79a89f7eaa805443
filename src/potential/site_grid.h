// Turns positions into the integer coordinates of sites (see kernel.h), such that the separation
// of two atoms' images is the same whichever images stand for them, and so on any rank.
#pragma once

#include "core/cell.h"
#include "core/vector.h"
#include "mpi/ghosts.h"
#include "potential/kernel.h"

// Coordinates are held in 64 bits, of which mixed precision keeps the high 32.
typedef struct {
    bool is_wide, is_periodic;
    double fractions[3][3]; // rows give a position in periods; zero along open directions
    uint64_t periods[3][3]; // the lattice vectors
    uint64_t rounded[3][3]; // the same, rounded to the bits that are kept
} vz_site_grid;

static inline uint64_t vz_site_coordinate(double x) {
    const double scaled = x * (0x1p32 / VZ_SITE_PERIOD);
    const int64_t high = (int64_t)scaled;
    return ((uint64_t)high << 32) + (uint64_t)(int64_t)((scaled - (double)high) * 0x1p32);
}

static inline uint64_t vz_site_round(const vz_site_grid *grid, uint64_t coordinate) {
    return grid->is_wide ? coordinate : (coordinate + (UINT64_C(1) << 31)) >> 32 << 32;
}

static inline size_t vz_site_size(const vz_site_grid *grid) {
    return 4 * (grid->is_wide ? sizeof(uint64_t) : sizeof(uint32_t));
}

static inline vz_site_grid vz_site_grid_make(const vz_lattice *lattice, vz_precision precision) {
    vz_site_grid grid = {.is_wide = precision == VZ_DOUBLE};
    for (int a = 0; a < 3; a++)
        for (int k = 0; k < 3 && lattice->periodic[a]; k++) {
            grid.is_periodic = true;
            grid.fractions[a][k] = lattice->normals[a][k] / lattice->heights[a];
            grid.periods[a][k] = vz_site_coordinate(lattice->vectors[a][k]);
            grid.rounded[a][k] = vz_site_round(&grid, grid.periods[a][k]);
        }
    return grid;
}

// Sets a site to the image of `position` that lies `periods` back. The position is rounded near the
// origin, where a rule that depends on it alone puts it, and is shifted exactly from there.
static inline void vz_site_set(const vz_site_grid *grid, const double position[3],
                               const int64_t periods[3], uint32_t type, void *sites, size_t index) {
    uint64_t home[3] = {0}, away[3] = {0};
    for (int a = 0; a < 3 && grid->is_periodic; a++) {
        const int64_t whole = (int64_t)vz_dot(grid->fractions[a], position);
        if (whole == 0 && periods[a] == 0)
            continue;
        for (int k = 0; k < 3; k++) {
            home[k] += (uint64_t)whole * grid->periods[a][k];
            away[k] += (uint64_t)(whole - periods[a]) * grid->rounded[a][k];
        }
    }
    for (size_t k = 0; k < 4; k++) {
        const uint64_t x =
            k < 3 ? vz_site_round(grid, vz_site_coordinate(position[k]) - home[k]) + away[k] : 0;
        if (grid->is_wide)
            ((uint64_t *)sites)[4 * index + k] = k < 3 ? x : type;
        else
            ((uint32_t *)sites)[4 * index + k] = k < 3 ? (uint32_t)(x >> 32) : type;
    }
}

// Sets copies[index] to the site of a ghost.
static inline void vz_site_copy(const vz_site_grid *grid, const void *sites,
                                const vz_ghost_source *source, void *copies, size_t index) {
    const size_t from = 4 * (size_t)source->atom;
    for (size_t k = 0; k < 4; k++) {
        uint64_t shift = 0;
        for (int a = 0; a < 3 && k < 3; a++)
            shift += (uint64_t)(int64_t)source->shift[a] * grid->rounded[a][k];
        if (grid->is_wide)
            ((uint64_t *)copies)[4 * index + k] = ((const uint64_t *)sites)[from + k] + shift;
        else
            ((uint32_t *)copies)[4 * index + k] =
                ((const uint32_t *)sites)[from + k] + (uint32_t)(shift >> 32);
    }
}
