// How a neural model sees each atom: by its descriptors, which are the network's inputs, and by the
// outputs of the last hidden layer. They are found on the CPU, apart from any system, and have the
// same bits on any ranks and threads.
#pragma once

#include "potential/neural/neural.h"

typedef struct {
    const vz_neural *neural; // borrowed
    vz_simd simd;
    vz_precision precision;
} vz_describer;

// Makes `width` numbers of an atom's `activations`, which are its descriptors and then those
// outputs. The type is the model's. Several threads call it at once. Without `apply` the numbers
// are the first activations.
typedef struct {
    int width;
    void (*apply)(const void *context, int type, const double *activations, double *numbers);
    const void *context;
} vz_atom_function;

// Sets [atom][width] for the structure's slice, which must be one of an even division. The caller
// frees them. Refuses elements that the model lacks, and atoms that coincide or crowd.
vz_status vz_descriptors_map(vz_comm comm, const vz_describer *describer,
                             const vz_structure *structure, vz_atom_function function,
                             double **numbers);

// Likewise for the descriptors themselves, as [atom][input].
vz_status vz_descriptors(vz_comm comm, const vz_describer *describer, const vz_structure *structure,
                         double **descriptors);
