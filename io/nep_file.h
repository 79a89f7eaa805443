// Neuroevolution potentials in GPUMD's nep.txt format, versions 3 to 5.
#pragma once

#include "core/elements.h"
#include "io/text.h"

// The higher-body terms, in the order of their flags and of the descriptor.
typedef enum {
    VZ_NEP_222,
    VZ_NEP_1111,
    VZ_NEP_112,
    VZ_NEP_123,
    VZ_NEP_233,
    VZ_NEP_134,
    VZ_NEP_FLAGS
} vz_nep_flag;

typedef enum { VZ_ZBL_NONE, VZ_ZBL_UNIVERSAL, VZ_ZBL_FLEXIBLE } vz_zbl_kind;

// Limits, all above GPUMD's own.
enum { VZ_NEP_MAX_CHANNELS = 32, VZ_NEP_MAX_BASIS = 32, VZ_NEP_MAX_NEURONS = 1024 };

// The radial or the angular part of the descriptor.
typedef struct {
    int channels, basis;             // n_max + 1 and basis_size + 1
    double cutoffs[VZ_LAST_ELEMENT]; // by type
    const double *coefficients;      // [channel][basis][central type][neighbour's type]
} vz_nep_part;

typedef struct {
    int version, type_count;
    uint8_t elements[VZ_LAST_ELEMENT];
    vz_zbl_kind zbl;
    double zbl_inner, zbl_outer, zbl_factor; // the factor is 0 unless the range depends on the pair
    vz_nep_part radial, angular;
    int degree;
    bool flags[VZ_NEP_FLAGS];
    int invariants; // per angular channel
    int inputs, neurons;

    vz_buffer numbers;      // all doubles after the header; the pointers lead into it
    const double *networks; // per type w[neuron][input], b, v and, in version 5, a bias
    size_t network_stride;  // 0 in version 3, whose types share one network
    double bias;
    const double *scales;
    const double *flexible_zbl; // ten numbers per unordered pair of types
} vz_nep_file;

// The three degrees that a higher-body term couples, as in its name.
extern const int vz_nep_flag_degrees[VZ_NEP_FLAGS][3];

// Whether a file that starts with this text is of the NEP family.
bool vz_nep_file_recognise(const char *head);

// Free it also after a failure.
vz_status vz_nep_file_read(vz_text *text, vz_nep_file *model);
void vz_nep_file_free(vz_nep_file *model);
