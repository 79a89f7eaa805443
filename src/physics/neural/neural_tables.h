// A neural model (see io/model/model.h) as its kernels read it: cut down to the elements present,
// in the working precision, in one allocation without pointers.
#pragma once

#include "core/elements.h"
#include "physics/neural/layout.h"

#include <stddef.h>

enum { VZ_MAX_CUBIC = 256 }; // all five four-body flags together need fewer terms

// Of the polynomial in smeared_coulomb.h, for αr up to π.
enum { VZ_MIXED_SMEARING_TERMS = 14, VZ_SMEARING_TERMS = 22 };

// What lies between the two passes of a model with charges; see potential/neural/charges.h. The
// first sets Q′ and S. They become Q, and the reciprocal part of D less the mean of all D.
typedef struct {
    double charge, potential; // e and V
} vz_charge_entry;

// The sizes that bound the kernel's loops.
typedef struct {
    int types;
    int radial_channels, radial_basis;
    int angular_channels, angular_basis;
    int degree;
    int spherical; // 1: the Gaussian basis, and l = 0 counts. 0: NEP.
} vz_neural_shape;

// What depends on the central atom's type. The `size_t`s are places in the model's values. Arrays
// over the neighbour's type are `type_stride` long, so that a vector can be loaded from them.
typedef struct {
    double energy_offset;
    double radial_cutoff, angular_cutoff, zbl_cutoff; // the largest over all neighbours
    size_t network;                                   // see physics/neural/layout.h
    size_t warp_network; // the same for devices; see accel/kernels/potentials/neural.h
    size_t radial_inverse_cutoffs, angular_inverse_cutoffs; // [type]
    // The coefficients of the Gaussians, or of f_c T_k, into which NEP's (1 + T_k)/2 is multiplied
    // out.
    size_t radial_mix, angular_mix; // [basis][channel][type]
    size_t zbl;                     // [parameter][type]
    size_t charge_weights;          // qNEP's v′: [neuron], padded to whole tiles
    size_t isotropic_network;       // of a polarizability; like `network`
    size_t range;                   // [input][middle, inverse width]; see vz_range_excess()
} vz_neural_centre;

// The inputs are the radial channels, then [invariant][angular channel].
typedef struct {
    vz_neural_shape shape;
    int type_stride;
    vz_network_shape network;
    int has_range;
    int invariants, five_body, cubic_count; // see physics/neural/invariants.h
    vz_cubic_term cubic[VZ_MAX_CUBIC];
    size_t cubic_coefficients, norms;
    int power;                                  // of r in the Gaussians
    size_t radial_exponents, angular_exponents; // [basis]
    double coulomb_cutoff; // Å; of the real-space part of the charges' sum, or 0
    size_t smearing;       // its polynomial
    vz_neural_centre centres[VZ_LAST_ELEMENT];
    double values[]; // or floats
} vz_neural_tables;
