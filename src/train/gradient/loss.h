// The errors of a model, and the loss that training lowers: the weighted sums of their squares,
// divided by the number of atoms. Energies and virials are taken per atom.
#pragma once

#include "train/gradient/worker.h"

// Over the labels of one quantity, component by component.
typedef struct {
    double count, absolute, square;
} vz_error_sums;

typedef struct {
    vz_error_sums of[VZ_ERROR_KINDS];
    double atoms;
} vz_errors;

enum { VZ_ERROR_NUMBERS = sizeof(vz_errors) / sizeof(double) };

typedef struct {
    double of[VZ_ERROR_KINDS];
} vz_loss_weights;

// The frame's weights multiply the squares. An anchor adds nothing.
void vz_errors_add(vz_errors *errors, const vz_frame *frame, const vz_prediction *prediction);
// errors ← keep · errors + more
void vz_errors_merge(vz_errors *errors, double keep, const vz_errors *more);

double vz_errors_rms(const vz_errors *errors, vz_quantity quantity); // NaN without labels
vz_quantity vz_errors_main_quantity(const vz_errors *errors);        // forces, if there are any
double vz_errors_loss(const vz_errors *errors, const vz_loss_weights *weights);

// Σ factor · RMSE, which a fit is judged by.
double vz_errors_merit(const vz_errors *errors, const vz_loss_weights *factors);
// The weights of a squared loss whose gradient equals that of the merit near these errors, as in
// iteratively reweighted least squares. Labels that cannot be fitted, as virials often cannot, then
// contribute no more to the gradient than good ones.
vz_loss_weights vz_loss_weights_near(const vz_errors *errors, const vz_loss_weights *factors);

// The derivatives of the loss in a frame's energy and virial, in a batch of so many atoms.
vz_frame_values vz_loss_slopes(const vz_loss_weights *weights, double atoms, const vz_frame *frame,
                               const vz_prediction *prediction);
// The derivative in a force or a Born charge, divided by its error and by its frame's weight.
double vz_loss_atom_slope(const vz_loss_weights *weights, double atoms, vz_quantity quantity);
double vz_loss_net_charge_slope(const vz_loss_weights *weights, double atoms, const vz_frame *frame,
                                const vz_prediction *prediction);
