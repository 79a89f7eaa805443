// The reciprocal part of an Ewald sum, by smooth particle-mesh Ewald:
//     U = 2π/V Σ_{k≠0} exp(−k²/4α²)/k² |Σ_j q_j exp(ik·r_j)|² − π Q²/2Vα²,   times e²/4πε₀.
// The last term is that of a uniform background, which cancels a net charge Q. The caller adds the
// pairs' erfc(αr)/r and the self energy −α/√π Σq², if its model has them.
//
// Charges are spread on a mesh with B-splines, the mesh is transformed, multiplied by the Green
// function and transformed back, and the same splines interpolate the potential. Fields are its
// exact gradient, so energy is conserved, and momentum only to the accuracy.
//
// A cell with one open direction is a slab. It is repeated across a gap that is wide enough for the
// accuracy, and the field of its images' dipoles and charges is taken off; see slab.h.
//
// The mesh follows the cell from call to call, and no rank holds all of it. Results depend only on
// a call's arguments, and are bitwise the same on any ranks and threads.
#pragma once

#include "core/atoms.h"
#include "core/simd.h"
#include "mpi/comm.h"

typedef struct {
    double alpha; // 1/Å
    // The rms error that the mesh may add to a force, over the force between unit charges 1 Å
    // apart. It holds for ions of up to `charge` e, at up to VZ_MESH_DENSITY.
    double accuracy, charge;
    vz_precision precision;
    vz_simd simd;
    int threads;
    // Å²; the integral over space of what the caller's pairs lack of erfc(αr)/r. It enters the
    // energy of a cell with a net charge, and may be left at 0.
    double omitted;
} vz_mesh_settings;

// Ions in 1 Å³. Errors are estimated for this density, which exceeds that of any ionic matter. They
// thus hold also for a droplet in a large cell, and under any barostat.
#define VZ_MESH_DENSITY 0.2

// At an atom of charge q: its force is q·field, its share of U is q·potential/2, and ∂U/∂q is the
// potential.
typedef struct {
    double field[3];  // V/Å
    double potential; // V
} vz_mesh_field;

typedef struct vz_mesh vz_mesh;

// Refuses the `feature`, by name, in a build without FFTW or a cell with fewer than two periodic
// directions. It must precede vz_mesh_create(). Not collective.
vz_status vz_mesh_check(const vz_cell *cell, const char *feature);

vz_mesh *vz_mesh_create(vz_comm comm, const vz_mesh_settings *settings);
void vz_mesh_free(vz_mesh **address);

// Each rank gives any `count` of the atoms. `charges` replaces their own, unless it is NULL. Sets
// `*fields` to one for each atom, which last until the next call. It fails only if the cell needs
// too large a mesh. Collective.
vz_status vz_mesh_solve(vz_mesh *mesh, const vz_cell *cell, const vz_atom *atoms,
                        const double *charges, size_t count, const vz_mesh_field **fields);

// The rest are of the last solution. A virial is −∂U/∂strain at fixed charges: xx yy zz yz xz xy.

// Adds this rank's part. Not collective.
void vz_mesh_add_virial(const vz_mesh *mesh, vz_sum virial[6]);
// Sets the share of each atom that this rank gave. It costs about three solutions. Collective.
void vz_mesh_atom_virials(vz_mesh *mesh, double (*virials)[6]);
