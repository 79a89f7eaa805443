// Atoms that fly off a slab would lengthen its mesh without end. Across a void wider than the
// slab's gap, charges act as uniform sheets, with the energy −2π q q′ |z|/A. Narrowing the void to
// that gap thus changes no field, and changes the potential by a constant on each side.
#pragma once

#include "potential/mesh/slab.h"

typedef struct {
    vz_atom *atoms;     // copies that lie closer along the normal; NULL if there is no void
    double *potentials; // V; what each of them lacks there
} vz_closed_voids;

typedef struct {
    double normal[3];
    double bottom, top; // Å along the normal; of all ranks' atoms
    double area;        // Å²
    double gap;         // Å; see vz_slab_gap()
    double spacing;     // Å; atoms move by whole spacings of the mesh, so the energy does not jump
} vz_slab_extent;

// `charges` replaces the atoms' own, unless it is NULL. Collective.
vz_closed_voids vz_voids_close(vz_comm comm, const vz_slab_extent *slab, const vz_atom *atoms,
                               const double *charges, size_t count);
void vz_closed_voids_free(vz_closed_voids *closed);
