// The charges and the Born effective charges of a model that predicts charges (qNEP):
//     Z_i = √ε∞ [Q_i 1 + ½ Σ_j (r_ij ⊗ ∂Q_i/∂r_ij − r_ji ⊗ ∂Q_j/∂r_ji)].
// They are found on the CPU, with the same bits on any ranks and threads, at about the cost of an
// evaluation with a new neighbour search.
#pragma once

#include "descriptors/descriptors.h"
#include "system/system.h"

typedef struct {
    double charge;     // e; those of a structure add up to zero
    double born[3][3]; // e; [a][b] is ∂P_a/∂r_b, so a field E gives the force Σ_a E_a born[a][b]
} vz_atom_charges;

// The potential's term with charges, or NULL. It has at most one.
const vz_neural *vz_charge_model_of(const vz_potential *potential);

// Sets those of the structure's slice, which must be one of an even division. The caller frees
// them.
vz_status vz_charges_predict(vz_comm comm, const vz_describer *describer,
                             const vz_structure *structure, vz_atom_charges **charges);

// Likewise for a system's owned atoms, in their order. It must be fetched if it is on a device.
vz_status vz_system_charges(const vz_system *system, const vz_describer *describer,
                            vz_atom_charges **charges);
