// Layers of Si and Ge grown along [001], which is z: quantum wells and superlattices.
#pragma once

#include "structure/heterostructures/profile.h"
#include "structure/shapes/build.h"

// Zero-initialise to start, and free also after a failure.
typedef struct {
    vz_profile profile; // its layers are whole numbers of planes
    double in_plane;    // the lattice constant, in Å
    int64_t cells[2], planes;
    vz_cell cell; // without its height
    double atoms;
} vz_stack;

// Reads the keys. `pbc` may be NULL.
vz_status vz_stack_plan(const vz_build_settings *settings, const vz_node *pbc, vz_stack *stack);

// Makes this rank's atoms. They are numbered plane by plane, from z = 0 upwards.
void vz_stack_fill(vz_comm comm, const vz_stack *stack, uint64_t seed, vz_structure *structure);

void vz_stack_free(vz_stack *stack);
