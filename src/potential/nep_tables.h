// A NEP model as its kernel reads it: cut down to the elements present, in the working precision.
#pragma once

#include "core/elements.h"
#include "physics/layout.h"

#include <stddef.h>

enum { VZ_NEP_MAX_CUBIC = 256 }; // all five four-body flags together need fewer terms

// The sizes that bound the kernel's loops.
typedef struct {
    int types;
    int radial_channels, radial_basis;
    int angular_channels, angular_basis;
    int degree;
} vz_nep_shape;

// What depends on the central atom's type. The `size_t`s are places in the model's values. Arrays
// over the neighbour's type are `type_stride` long, so that a vector can be loaded from them.
typedef struct {
    double energy_offset;
    double radial_cutoff, angular_cutoff, zbl_cutoff;       // the largest over all neighbours
    size_t network;                                         // see physics/network.h
    size_t radial_inverse_cutoffs, angular_inverse_cutoffs; // [type]
    // The coefficients of f_c T_k, into which the format's (1 + T_k)/2 is multiplied out.
    size_t radial_mix, angular_mix; // [basis][channel][type]
    size_t zbl;                     // [parameter][type]
} vz_nep_centre;

typedef struct {
    vz_nep_shape shape;
    int type_stride;
    int inputs, neurons;
    int invariants, five_body, cubic_count; // see physics/invariants.h
    vz_cubic_term cubic[VZ_NEP_MAX_CUBIC];
    size_t cubic_coefficients, norms;
    vz_nep_centre centres[VZ_LAST_ELEMENT];
    double values[]; // or floats
} vz_nep_tables;
