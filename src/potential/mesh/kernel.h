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

typedef struct {
    // Adds to these planes of the brick. Terms are rounded to whole quanta, so their order does not
    // matter. Returns the quantum, which suits charges up to `largest`.
    double (*spread)(const vz_mesh_brick *brick, vz_span planes, const vz_mesh_charge *charges,
                     size_t count, double largest);
    // Sets the potential, and in place of the field its slopes along the mesh's axes.
    void (*interpolate)(const vz_mesh_brick *brick, const vz_mesh_charge *charges, size_t count,
                        vz_mesh_field *fields);
    void (*add_quanta)(void *sums, const void *terms, size_t count);
    // From a plane of the brick, which it spoils, to one without margins; and back.
    void (*fold)(const vz_mesh_brick *brick, size_t plane, double quantum, void *values);
    void (*unfold)(const vz_mesh_brick *brick, size_t plane, const void *values);
    // Complex numbers times real ones.
    void (*multiply)(const void *waves, const void *factors, size_t count, void *products);
} vz_mesh_kernel;
