// The trainer's CPU kernel: a neural model's results for a batch of atoms, and the gradient of a
// loss in its parameters.
//
// Forces and virials are linear in p_ij = ∂U_i/∂r_ij. So with t_ij = ∂loss/∂p_ij, the gradient is
// that of Φ = (∂loss/∂E) U_i + U̇_i, where the dot is the derivative as each r_ij moves along t_ij.
#pragma once

#include "potential/kernel/kernel.h"

typedef struct {
    double energy, virial[6]; // xx yy zz yz xz xy
} vz_frame_values;

// A pair of an output that is no plain energy, and so is left to the caller.
typedef struct {
    double r[3];        // Å
    double p[3];        // ∂output_i/∂r_ij, which the caller replaces by t_ij for the gradient
    double coupling[2]; // the caller's own
    int32_t partner;    // the kernel sets the site
} vz_fit_pair;

typedef struct {
    vz_force_job forces; // its workspace is shared by all batches
    double *virials;     // [atom][6]; set, unless NULL
    double *descriptors; // [atom][input]; set, unless NULL

    // The derivatives of the loss.
    const void *force_weights; // four numbers per site, in the working precision
    const vz_frame_values *frame_weights;
    const int32_t *frames; // of each atom
    bool trains_channels;  // whether the channels' coefficients need a gradient

    // Unless these are NULL, they take the place of the forces, the virials and their weights.
    vz_fit_pair *pairs; // [atom][forces.longest]
    int32_t *pair_counts;
    double *output_weights; // [atom]
} vz_fit_job;

// Memory is aligned, and zeroed before its first use. A batch's `own` keeps what its gradient
// needs.
typedef struct {
    int lanes;
    void (*sizes)(const void *tables, int longest, size_t *own, size_t *shared);
    void (*evaluate)(const vz_fit_job *job, const vz_batch *batch, void *own);
    // Adds to sums in the workspace, which serve one central type at a time.
    void (*add_gradient)(const vz_fit_job *job, const vz_batch *batch, void *own);
    // Moves those sums out: the network in the order of io/model/model.h, and then the radial and
    // the angular coefficients of the tables' basis, as [neighbour's type][channel][basis].
    void (*take_gradient)(const vz_fit_job *job, double *gradient);
} vz_fit_kernel;
