// A term of a potential: what a family's loader makes of a file or a map of keys.
//
// Its local part is a sum of site energies, which one or more passes over the neighbour lists
// evaluate. It may bring global terms with it, which see all owned atoms; host.h describes those.
#pragma once

#include "core/atoms.h"
#include "core/elements.h"
#include "potential/gpu_plan.h"
#include "potential/kernel/cluster_kernel.h"

// Type t stands for elements[t].
typedef struct {
    int count;
    uint8_t elements[VZ_LAST_ELEMENT];
} vz_types;

typedef enum {
    VZ_FORWARD, // the pass sets the owned atoms' entries, and the host copies them to the ghosts
    // The pass adds doubles to any site's entries, and the host adds the ghosts' to their owners'.
    // Sums are reproducible if they are exact, so round what is added, as forces are rounded.
    VZ_REVERSE
} vz_communication;

// A pass that fills an array for the later ones, with `bytes` for each entry; see vz_entry_of().
// It may add forces.
typedef struct {
    const vz_force_kernel *kernel;
    size_t bytes;
    vz_communication communication;
    bool is_brief;  // only the next pass reads the array, so the host may then reuse it
    bool is_global; // the term's global one changes the entries before they are communicated
} vz_pass;

enum { VZ_MOST_PASSES = 16 };

// The local part of a term, ready to run on the elements of one structure.
typedef struct vz_evaluator {
    const vz_force_kernel *kernel; // the last pass, and usually the only one; it sets the energies
    void *tables;                  // one allocation, for the kernels
    size_t tables_size;
    const char *device_kernel;   // see accel/kernels/potentials/potential.h; NULL if there is none
    double cutoff, inner_cutoff; // Å; pairs within the inner one cost more
    // Rough cycle counts, for dividing work: an atom's, any pair's, and an inner pair's extra.
    int atom_cost, pair_cost, inner_cost;
    struct {
        int atom, pair, inner;
    } flops; // likewise, of the plain formulas; for the roofline
    vz_cluster_model clusters;
    bool tags_charges; // the kernel finds the charges in the sites
    int pass_count;    // of those before the last
    vz_pass passes[VZ_MOST_PASSES];
    size_t kept_bytes; // see vz_force_job
    // The kernel takes a batch's atoms in turn, and spends long on each. They may then differ in
    // type and cost, and should be near each other.
    bool has_channels_in_lanes;
    bool has_barrier; // see vz_overlap
    // Fills in a plan that starts as zeros, or leaves it so. With `has_many_atoms` a thread for
    // each atom fills the card. It may be NULL.
    void (*plan_for_gpu)(const struct vz_evaluator *evaluator, vz_precision precision,
                         bool has_many_atoms, vz_gpu_plan *plan);
} vz_evaluator;

typedef struct {
    const struct vz_global_method *method; // see host.h
    const void *parameters;                // the method's; they live as long as the model
} vz_global_term;

enum { VZ_MOST_GLOBAL_TERMS = 2 };

struct vz_ewald;

// A loader fills this in, but for `family` and `is_excluded`. It owns its texts and its model.
typedef struct vz_term {
    const struct vz_family *family;
    char *name;           // what the user called it
    char *description;    // a line
    uint64_t fingerprint; // differs whenever the forces do
    vz_types types;       // the elements on which it acts; it does not see other atoms
    bool is_pairwise;     // a force depends on no atom beyond the cutoff
    bool is_core;         // it keeps any two atoms apart, whatever the other terms do
    // A site energy depends on atoms beyond the cutoff, so the pair forces give no heat current.
    bool passes_messages;
    bool predicts_charges; // so its global term works between its passes; the model is a vz_neural
    void *model;
    // `present` is a subset of `types`, and numbers the sites' types.
    vz_evaluator (*prepare)(const void *model, const vz_types *present, vz_simd simd,
                            vz_precision precision);

    // The rest may be NULL.
    const char *predicts;    // the tensor that a model gives in place of an energy
    char *unassigned_labels; // the file's species that stand for no element
    // What an atom that the kernels mark with VZ_EXCESS has done, as the end of a sentence.
    char *excursion;
    // Of a term with Coulomb forces, by atomic number. They replace the structure's unless NaN.
    const double *charges;
    const struct vz_ewald_request *ewald; // if those forces are an Ewald sum; see coulomb/ewald.h
    // Of a pair term whose kernel can take on the pairs of that sum. `present` has all elements,
    // and the term's own forces are zero where it does not act.
    vz_evaluator (*prepare_with_ewald)(const struct vz_term *term, const vz_types *present,
                                       const struct vz_ewald *ewald, vz_simd simd,
                                       vz_precision precision);
    // Whether the model has parameters for two of its elements; without this it has all pairs.
    bool (*has_pair)(const void *model, int element, int other);
    // Refuses a structure, given without its atoms, that does not suit the model.
    vz_status (*check)(const void *model, const vz_types *present, const vz_structure *whole);
    void (*release)(void *model); // frees what the model points to
    vz_global_term globals[VZ_MOST_GLOBAL_TERMS];
    bool (*is_excluded)[VZ_LAST_ELEMENT + 1]; // the pairs of elements that the user has left out
} vz_term;

void vz_term_free(vz_term *term);

// Whether atoms of two elements are neighbours for this term.
bool vz_term_acts(const vz_term *term, int element, int other);

// Every element, for a model that has no parameters by element.
vz_types vz_types_all(void);
// The type of an element, or −1.
int vz_types_find(const vz_types *types, int element);
// Symbols between blanks. The caller frees the text.
char *vz_types_names(const vz_types *types);
