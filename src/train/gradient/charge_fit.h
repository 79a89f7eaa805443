// Fitting the charges of a qNEP, whose pairs hold ∂Q′_i/∂r_ij of the network's second output.
//
// With Q = P Q′, where P removes the mean, the energy gains ½ Qᵀ A Q, and a pair's derivative gains
// D_i ∂Q′_i/∂r_ij with D = P A Q. As in kernel.h, the gradient is that of Φ = (∂loss/∂E) E + Ė, so
//     ∂Φ/∂Q′ = P [A ((∂loss/∂E) Q + P Q̇′) + Ȧ Q],    ∂Φ/∂Q̇′ = D.
// The Born charges are those of descriptors/charges.h.
#pragma once

#include "io/model/model.h"
#include "train/gradient/frame_ewald.h"
#include "train/gradient/frame_pairs.h"

// What the prediction leaves for the gradient.
typedef struct {
    double charge, potential; // Q and D
    vz_tensor born;           // without the factor √ε∞; only in a frame with such labels
} vz_fitted_charge;

// Adds to the values and the forces. Returns Σ Q′.
double vz_charge_fit_predict(const vz_model *model, const vz_frame_pairs *own,
                             vz_fitted_charge *atoms, vz_frame_values *values, vz_force *forces);

// The derivatives of the loss.
typedef struct {
    double energy;
    vz_frame_motion motion; // the opposites of those in the forces and the virial
    double net_charge;      // in Σ Q′
    double born;            // in a Born charge, over its error
} vz_charge_slopes;

// Sets the atoms' weights and the pairs' tangents. Returns the derivative in √ε∞.
double vz_charge_fit_pull_back(const vz_model *model, const vz_frame_pairs *own,
                               const vz_fitted_charge *atoms, const vz_charge_slopes *slopes);
