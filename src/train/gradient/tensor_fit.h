// Fitting a dipole or a polarizability, which takes the place of a frame's virial. Their formulas
// are in io/model/model.h. The pairs are those of the dipole's only network, or of the
// polarizability's isotropic one; its other part is the virial of the first.
#pragma once

#include "io/model/model.h"
#include "train/gradient/frame_pairs.h"

void vz_tensor_fit_predict(vz_model_target target, const vz_frame_pairs *own, double tensor[6]);

// From the loss's derivatives in the tensor, sets the atoms' weights and the pairs' tangents.
void vz_tensor_fit_pull_back(vz_model_target target, const vz_frame_pairs *own,
                             const double slopes[6]);
