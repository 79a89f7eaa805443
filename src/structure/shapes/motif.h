// Any crystal, as a primitive lattice and the atoms of one cell. Every rank holds all of them.
#pragma once

#include "core/atoms.h"
#include "core/tensor.h"
#include "mpi/comm.h"
#include "structure/shapes/crystal.h"

enum { VZ_MOST_MOTIF_ATOMS = 10000 };

typedef struct {
    vz_tensor given;   // the cell to which directions and Miller indices refer
    vz_tensor vectors; // of the lattice
    vz_atom *sites;
    int count;
} vz_motif;

// Its atoms have no element yet.
vz_motif vz_motif_of_crystal(vz_crystal crystal);
// From a structure that is small enough for every rank to hold, with its atoms at rest.
vz_status vz_motif_gather(vz_comm comm, const vz_structure *structure, vz_motif *motif);
// Finds the primitive lattice of a centred cell or a supercell.
void vz_motif_reduce(vz_motif *motif);
void vz_motif_free(vz_motif *motif);

double vz_motif_volume(const vz_motif *motif); // Å³ for each atom

// The shortest lattice vector in the direction [uvw].
void vz_motif_period(const vz_motif *motif, const double direction[3], double period[3]);
// Chooses another basis of the lattice, whose third vector is that one.
void vz_motif_align(vz_motif *motif, const double direction[3]);
// Refers all vectors and positions to these orthonormal axes.
void vz_motif_rotate(vz_motif *motif, vz_tensor axes);
// Moves the first atom to the origin.
void vz_motif_centre(vz_motif *motif);
