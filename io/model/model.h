// A neural potential in memory, of either kind:
//     channels   g_n(r) = Σ_k c[n][k][s][t] f_k(r), for a central type s and a neighbour's type t
//     inputs     q_n = Σ_j g_n(r_ij), then invariants of the moments Σ_j g_n(r_ij) Y_lm(u_ij)
//     energy     U = offset + Σ_h v_h x_h, where each layer makes x ← tanh(w x − b), from x = q
// NEP has f_k = f_c (1 + T_k)/2. The spherical kind has f_k = f_c exp(−exponent_k r^power).
//
// A NEP may have a second output, or predict a tensor in place of an energy. With p = ∂U_i/∂r_ij:
//     charge           Q = Σ_h v′_h x_h, less its mean over all atoms (qNEP)
//     dipole           μ = −Σ_ij r_ij² p
//     polarizability   α = Σ_i U′_i 1 − Σ_ij r_ij ⊗ p, where U′ is a second network on the same q
#pragma once

#include "core/elements.h"
#include "io/text/text.h"
#include "physics/neural/layout.h"

typedef enum { VZ_MODEL_SPHERICAL, VZ_MODEL_NEP } vz_model_kind;

typedef enum { VZ_PREDICTS_ENERGY, VZ_PREDICTS_DIPOLE, VZ_PREDICTS_POLARIZABILITY } vz_model_target;
extern const char *const vz_model_targets[]; // their names

// Which parts of the charges' Ewald sum count, numbered as in the files. Its α is π over the
// largest radial cutoff, at which the real-space part ends.
typedef enum { VZ_NO_CHARGES, VZ_WHOLE_EWALD_SUM, VZ_RECIPROCAL_PART } vz_charge_mode;

// NEP's higher-body terms, in the order of their flags and of the descriptor.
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

enum { VZ_NEP_MAX_DEGREE = 8, VZ_MAX_NEURONS = 1024 };

// A pair's flexible ZBL: two radii, then a prefactor and a rate for each of four terms.
enum { VZ_ZBL_FORM = 10 };
extern const double vz_universal_zbl[VZ_ZBL_FORM]; // with zero radii

// The radial or the angular part of the descriptor.
typedef struct {
    int channels, basis;
    double cutoffs[VZ_LAST_ELEMENT]; // Å, by type; a pair takes the mean
    double exponents[VZ_MAX_BASIS];  // of the spherical kind
    int most_neighbours;             // met in training; GPUMD sizes its lists by it
    double *coefficients;            // [channel][basis][central type][neighbour's type]
} vz_model_part;

typedef struct {
    vz_model_kind kind;
    int version;          // of the file that was read
    uint64_t fingerprint; // of that file; differs whenever the forces do
    int type_count;
    uint8_t elements[VZ_LAST_ELEMENT];
    vz_zbl_kind zbl;
    double zbl_inner, zbl_outer, zbl_factor; // the factor is 0 unless the range depends on the pair
    vz_model_part radial, angular;
    int power, degree;
    bool flags[VZ_NEP_FLAGS];
    int invariants; // per angular channel
    vz_network_shape network;
    vz_model_target target;
    vz_charge_mode charge_mode;

    // One allocation, in this order. Training changes the part before `flexible_zbl`.
    double *numbers;
    double *offsets;  // eV, by type
    double *networks; // per type: each layer's w[neuron][input] and b, then v
    // Both parts' coefficients lie here. Of the next four, those that a model lacks are NULL.
    double *charge_weights; // v′: [type][neuron]
    double *born_scale;     // one number, √ε∞, which multiplies the Born charges
    double *isotropic_offsets, *isotropic_networks; // a polarizability's U′, laid out as U is
    double *flexible_zbl;                           // a form per unordered pair of types
    double *range; // [type][low, high][input] in training; both zero where unknown

    // For descriptors/force_errors.h, or NULL. Per type: the factor c, which is 0 where it is
    // unknown, and the lower triangle of Σ x xᵀ. It is that of the model as its file gives it.
    double *calibration;
} vz_model;

// The three degrees that a higher-body term couples, as in its name.
extern const int vz_nep_flag_degrees[VZ_NEP_FLAGS][3];

// Sets `invariants` and the network's inputs from the other sizes.
void vz_model_count_inputs(vz_model *model);
// Gives a model whose sizes are set new numbers, all zero, and no calibration. Frees nothing.
void vz_model_allocate(vz_model *model);
void vz_model_free(vz_model *model);

size_t vz_model_size(const vz_model *model); // of `numbers`
size_t vz_model_trained_size(const vz_model *model);
size_t vz_model_network_size(const vz_network_shape *shape);
size_t vz_model_part_size(const vz_model *model, const vz_model_part *part);
size_t vz_model_zbl_size(const vz_model *model);
int vz_model_features(const vz_model *model); // the inputs, the last layer's neurons, and a 1
size_t vz_model_calibration_size(const vz_model *model); // of one type
bool vz_model_has_range(const vz_model *model);
int vz_model_type(const vz_model *model, int element); // which it must have
double *vz_model_zbl_form(const vz_model *model, int s, int t);
double vz_model_cutoff(const vz_model *model, const vz_model_part *part); // the largest

// A line about its kind and sizes. The caller frees it.
char *vz_model_describe(const vz_model *model);
