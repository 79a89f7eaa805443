// A neural model's tables as the device kernels need them.
#pragma once

#include "potential/potential.h"

// Appends the networks in the layout of accel/kernels/potentials/neural.h, and names the kernel
// that fits.
void vz_neural_fit_to_devices(vz_evaluator *evaluator, vz_precision precision);

// A GPU's plan for a model with charges, from tables that were so fitted.
void vz_neural_plan_with_charges(const vz_evaluator *evaluator, vz_precision precision,
                                 bool has_many_atoms, vz_gpu_plan *plan);
