// The mesh itself, divided among the ranks: by planes of the first axis in real space, and by rows
// of the second in reciprocal space. Between the two it is transposed. Ranks beyond the number of
// planes hold nothing.
#pragma once

#include "linalg/mesh_transforms.h"
#include "mpi/halo.h"
#include "potential/mesh/kernel.h"

// Zero-initialise, and set the first four.
typedef struct {
    vz_comm comm;
    vz_precision precision;
    const vz_mesh_kernel *kernel;
    int most_threads;

    vz_mesh_box box;
    int threads;
    size_t planes, first_row, rows;  // this rank's
    size_t pitch;                    // complex numbers in a line; see vz_mesh_kernel
    vz_mesh_transform transforms[3]; // along each axis, within one plane or row
    double *deconvolutions[3];
    vz_mesh_brick brick;
    // Lines, before the transposition as [rank][own plane][its row], and after as [plane][own row].
    char *by_planes, *by_rows;
    char *waves, *green; // [own row][plane][pitch]: the transformed charges, and their factors
    char *scratch;       // for each thread
    vz_halo *to_rows, *to_planes;

    // The planes of the margin are copies of other ranks' planes, or of this rank's first ones.
    vz_halo *to_owners, *to_margins;
    size_t margin_order[VZ_MESH_MARGIN]; // the margin's planes in the brick, by their owners' ranks
    vz_buffer copied;                    // size_t: own planes that lie in a margin, by its rank
    char *margins, *copies;
} vz_mesh_planes;

// Adapts the mesh to a box, unless it has that one. Not collective.
void vz_mesh_planes_fit(vz_mesh_planes *mesh, const vz_mesh_box *box);
void vz_mesh_planes_free(vz_mesh_planes *mesh);

// Spreads the charges, which must start in this rank's planes, and transforms them. Collective.
void vz_mesh_planes_transform(vz_mesh_planes *mesh, const vz_mesh_charge *charges, size_t count,
                              double largest);

enum { VZ_MESH_POTENTIAL = -1 };

// Transforms back and interpolates: the potential, or what takes its place in a Voigt component of
// the virial. Collective.
void vz_mesh_planes_evaluate(vz_mesh_planes *mesh, int component, const vz_mesh_charge *charges,
                             size_t count, vz_mesh_field *fields);

void vz_mesh_planes_add_virial(const vz_mesh_planes *mesh, vz_sum virial[6]);
