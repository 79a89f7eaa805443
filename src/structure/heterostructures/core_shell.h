// Dots and wires of Si and Ge: a core, and any shells around it, on one diamond lattice.
#pragma once

#include "structure/composition.h"
#include "structure/heterostructures/profile.h"
#include "structure/shapes/build.h"

typedef enum { VZ_BOX, VZ_BALL, VZ_CYLINDER } vz_core_form;

// Zero-initialise to start, and free also after a failure.
typedef struct {
    vz_core_form form;
    vz_composition core;
    vz_profile profile; // the core is its first layer
    double constant;    // Å, of the lattice
    double radius;      // Å, of a ball or a cylinder with its shells
    vz_reals cells;     // of a box with its shells
    double margin;      // the cells that those add on each side
} vz_core_shell;

vz_status vz_core_shell_plan(const vz_build_settings *settings, vz_core_form form,
                             vz_core_shell *plan);

// Gives the sites their elements. A ball lies around the origin, a cylinder around z, and a box has
// its corner at the origin.
void vz_core_shell_occupy(const vz_core_shell *plan, uint64_t seed, vz_structure *structure);

bool vz_core_shell_is_silicon(const vz_core_shell *plan);

void vz_core_shell_free(vz_core_shell *plan);
