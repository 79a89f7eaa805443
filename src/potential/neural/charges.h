// qNEP: a neural model whose second output is a charge.
//
//     E = Σ_i U_i + ½ Σ_i Q_i D_i,    Q_i = Q′_i − mean(Q′),    D_i = ∂E/∂Q_i
//
// D is the potential of the charges' Ewald sum. Its reciprocal part is a global term, which works
// between the two passes of the local one. The charges follow the atoms, so a pair's derivative is
// that of U_i + (D_i − mean(D)) Q′_i, plus that of the Ewald sum at fixed charges.
//
// The real-space part of D_i is needed only by atom i, so the second pass finds it. Its mean is
// known before: it is that of Q_j S_j, where S_j is the same potential with all charges set to 1.
#pragma once

#include "physics/neural/neural_tables.h"
#include "potential/host.h"

// Its parameters are the vz_model.
extern const vz_global_method vz_predicted_charges;

// Refuses a structure whose sum cannot be taken. `name` is for the message.
vz_status vz_charges_check(const char *name, const vz_structure *whole);

// α in 1/Å.
static inline double vz_charges_splitting(double cutoff) {
    return M_PI / cutoff;
}

// Fits the polynomial of physics/neural/smeared_coulomb.h.
void vz_smeared_coulomb_fit(double splitting, double range, int terms, double *coefficients);
