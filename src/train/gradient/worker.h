// One thread's pass over a few frames, whose atoms share the kernel's batches.
#pragma once

#include "core/memory.h"
#include "train/gradient/charge_fit.h"

typedef enum { VZ_WANT_RESULTS, VZ_WANT_DESCRIPTORS, VZ_WANT_GRADIENT } vz_want;

// What the model gives for a frame. The arrays last until the worker's next pass.
typedef struct {
    vz_frame_values values; // a gradient's pass sets the virial only where it is labelled
    const vz_force *forces;
    const double *energies;    // [atom]
    const double *descriptors; // [atom][input], if wanted
    // Of a model with charges; else NULL.
    const vz_fitted_charge *charges;
    double net_charge, born_scale;
} vz_prediction;

// `place` counts nine for each atom.
static inline double vz_predicted_born_charge(const vz_prediction *prediction, size_t place) {
    return prediction->born_scale * prediction->charges[place / 9].born.m[place % 9 / 3][place % 3];
}

// A model is fitted as up to two networks on the same descriptors, each with its kernel's tables.
// The first gives an energy with its forces and virial, and a dipole lacks it. The second is the
// one of the charges, the dipole or the isotropic polarizability, and goes through vz_fit_pair.
typedef enum { VZ_FIRST_OUTPUT, VZ_SECOND_OUTPUT, VZ_OUTPUTS } vz_fit_output;

typedef struct {
    const vz_model *model;
    void *of[VZ_OUTPUTS]; // NULL for one that the model lacks
} vz_fit_tables;

// Zero-initialise all but the first three fields, which stay fixed.
typedef struct {
    const vz_fit_kernel *kernel;
    vz_precision precision;
    int longest; // of any frame's lists

    vz_buffer frames, predictions; // const vz_frame *, and a vz_prediction for each
    size_t atom_count, site_count, batch_count;
    size_t atom_room, site_room, pair_room, slot_room;
    size_t slot_size;
    char *slots; // each batch's own memory, for each output
    void *sites, *force_weights, *workspace;
    vz_force *forces;
    int32_t *owners, *atom_frames, *pairs;
    vz_neighbours *neighbours;
    vz_batch *batches;
    uint64_t *order;
    double *energies, *virials, *descriptors;
    vz_fit_pair *second_pairs;
    int32_t *second_counts;
    double *second_outputs, *second_weights;
    vz_fitted_charge *charges;
    vz_fit_tables tables;
    vz_fit_job jobs[VZ_OUTPUTS];
} vz_worker;

void vz_worker_free(vz_worker *worker);

void vz_worker_clear(vz_worker *worker);
void vz_worker_add(vz_worker *worker, const vz_frame *frame);
size_t vz_worker_count(const vz_worker *worker);
const vz_frame *vz_worker_frame(const vz_worker *worker, size_t index);

// Returns a prediction for each frame added. The tables' sizes may not change between passes.
const vz_prediction *vz_worker_evaluate(vz_worker *worker, const vz_fit_tables *tables,
                                        vz_want want);

// After a pass that wanted the gradient. The loss has the derivatives `frame_weights` and, in each
// force, `force_weight` times its frame's weight and its error. Calls `consume` for each output and
// central type that occurs, with what the kernel's take_gradient() left in `scratch`.
typedef struct {
    const vz_frame_values *frame_weights;
    double force_weight, born_weight; // the second likewise
    const double *net_charge_slopes;  // [frame]
    bool trains_channels;
    double *scratch;
    void (*consume)(void *context, vz_fit_output output, int type, const double *gradient);
    void *context;
} vz_gradient_request;

// Returns the derivative in √ε∞, if the model has charges.
double vz_worker_differentiate(vz_worker *worker, const vz_gradient_request *request);
