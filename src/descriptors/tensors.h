// The dipole or the polarizability of a structure, from a NEP model of it; io/model/model.h has the
// formulas. They are in the units of the model's training data, and are found on the CPU, with the
// same bits on any ranks and threads.
#pragma once

#include "descriptors/descriptors.h"
#include "system/system.h"

// x y z of a dipole, or the rows of a polarizability.
static inline int vz_tensor_size(vz_model_target target) {
    return target == VZ_PREDICTS_DIPOLE ? 3 : 9;
}

// Loads a model, which vz_neural_of() then finds, and refuses one that predicts something else.
// Free it with vz_potential_free(), also after a failure.
vz_status vz_tensor_model_load(vz_comm comm, const vz_node *file, vz_model_target target,
                               vz_potential *model);

// Gives all ranks the tensor. The atoms may be divided among them in any way. Refuses elements that
// the model lacks, and atoms that coincide or crowd.
vz_status vz_tensor_predict(vz_comm comm, const vz_describer *describer,
                            const vz_structure *structure, double *tensor);

// Likewise for the current atoms of a system, which must be fetched if it is on a device.
vz_status vz_system_tensor(const vz_system *system, const vz_describer *describer, double *tensor);
