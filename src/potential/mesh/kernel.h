// The mesh's loops over atoms and points, in the working precision.
#pragma once

#include "core/threads.h"
#include "physics/classical/particle_mesh.h"
#include "potential/mesh/mesh.h"

enum { VZ_MESH_MARGIN = VZ_MESH_ORDER - 1 };

typedef struct {
    double place[3]; // in mesh spacings
    double charge;
} vz_mesh_charge;

// A rank's planes of the mesh. Each axis goes on for VZ_MESH_MARGIN points, so that no charge wraps
// around. It holds first the charges, as integers as wide as a scalar, and then the potential.
typedef struct {
    void *values;
    int first;         // plane
    int rows, columns; // of the mesh
    size_t row_pitch, plane_pitch;
} vz_mesh_brick;

// Two real rows are transformed as one complex row, which takes FFTW half the time of its real
// transforms. Such a *pair* has room for this many numbers.
static inline size_t vz_mesh_pair_pitch(const vz_mesh_brick *brick) {
    return ((size_t)brick->columns + 4) / 4 * 4;
}

typedef struct {
    // Adds to these planes of the brick. Terms are rounded to whole quanta, so their order does not
    // matter. Returns the quantum, which suits charges up to `largest`.
    double (*spread)(const vz_mesh_brick *brick, vz_span planes, const vz_mesh_charge *charges,
                     size_t count, double largest);
    // Sets the potential, and in place of the field its slopes along the mesh's axes.
    void (*interpolate)(const vz_mesh_brick *brick, const vz_mesh_charge *charges, size_t count,
                        vz_mesh_field *fields);
    void (*add_quanta)(void *sums, const void *terms, size_t count);
    // From a plane of the brick, which it spoils, to pairs of rows without margins; and back.
    void (*fold)(const vz_mesh_brick *brick, size_t plane, double quantum, void *pairs);
    void (*unfold)(const vz_mesh_brick *brick, size_t plane, const void *pairs);
    // From the transformed pairs, which it spoils, to twice each row's own transform, a *line* of
    // `pitch` complex numbers; and back, without that factor. A line has the waves below columns/2.
    void (*separate)(const vz_mesh_brick *brick, void *pairs, size_t pitch, void *lines);
    void (*combine)(const vz_mesh_brick *brick, const void *lines, size_t pitch, void *pairs);
    // Complex numbers times real ones.
    void (*multiply)(const void *waves, const void *factors, size_t count, void *products);
} vz_mesh_kernel;
