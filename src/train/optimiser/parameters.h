// The model's numbers as the optimiser sees them. Each block of them is a matrix start + shift ·
// whitening, where only `shift` is trained, from zero. The fixed square matrix `whitening`
// decorrelates what the block multiplies, since neighbouring basis functions and descriptors are
// nearly parallel.
//
// The blocks are divided among the ranks, and each rank's among its threads. Only a block's owner
// keeps its shifts and its optimiser's state up to date. All calls that follow
// vz_parameters_block() are collective.
#pragma once

#include "io/model/model.h"
#include "mpi/comm.h"
#include "train/optimiser/soap.h"

typedef struct {
    vz_soap soap;      // and the block's shape
    size_t *places;    // of each entry, in the model's numbers
    size_t first;      // of its entries, in `shifts`
    double *whitening; // NULL for the identity
    double rate;       // relative to the learning rate
    bool is_whitened;
} vz_weight_block;

typedef struct {
    vz_weight_block *blocks;
    size_t block_count;
    size_t count; // of shifts

    vz_comm comm;
    size_t first_owned, end_owned;    // this rank's blocks
    int *shift_counts, *state_counts; // [rank]: its shifts, and the size of its blocks' own state

    // All that a checkpoint needs, in one allocation.
    double *state;
    size_t state_size;
    double *start;                   // the model's numbers
    double *shifts, *average, *best; // now, in a running mean, and at the best validation
} vz_parameters;

// The blocks of a central type. The channels and the first layer have whitening matrices, for the
// caller to set. A layer has its bias as a last column, and the output its energy offset.
typedef enum {
    VZ_BLOCK_RADIAL,
    VZ_BLOCK_ANGULAR,
    VZ_BLOCK_OUTPUT,
    VZ_BLOCK_LAYERS,
    // A NEP has one layer. The weights of its charges may follow, with √ε∞ as a last column for
    // the first type; or the output and the layer of its isotropic polarizability.
    VZ_BLOCK_SECOND_OUTPUT,
    VZ_BLOCK_SECOND_LAYER
} vz_weight_block_kind;

// `types` are those of the model's types that are trained.
vz_parameters vz_parameters_make(vz_comm comm, const vz_model *model, const int *types,
                                 int type_count, bool trains_channels, bool trains_born_scale);
void vz_parameters_free(vz_parameters *parameters);

// `type` is a place in `types`. Layer l has the kind VZ_BLOCK_LAYERS + l.
vz_weight_block *vz_parameters_block(const vz_parameters *parameters, const vz_model *model,
                                     int type, int kind);

// Sets the model's numbers from `shifts`, `average` or `best`.
void vz_parameters_apply(const vz_parameters *parameters, const double *shifts, vz_model *model);

// Sums the ranks' parts of the gradient in the model's numbers, and sets that in this rank's
// shifts. Returns the length of the whole.
double vz_parameters_pull_back(const vz_parameters *parameters, const double *gradient,
                               double *pulled);

typedef struct {
    int64_t step;
    double scale;       // on the gradient
    double rate, decay; // the decay is relative to the rate
    double renewal;     // the weight of the new shifts in their running mean
} vz_descent;

// Takes a step, and overwrites `pulled`.
void vz_parameters_descend(vz_parameters *parameters, const vz_descent *descent, double *pulled);

// Brings every rank's `state` up to date, for a checkpoint.
void vz_parameters_gather_state(vz_parameters *parameters);
