// A potential fitted to the elements of one structure: the local and global terms that a host runs.
//
// The host numbers its sites by `types`. A local term that acts on only some pairs of elements has
// its own numbering, and its neighbour lists must hold only those pairs.
#pragma once

#include "core/monitor.h"
#include "potential/potential.h"

typedef struct {
    const char *name; // the term's
    vz_evaluator evaluator;
    vz_types types;               // those present on which it acts; they number its sites
    int type_of[VZ_LAST_ELEMENT]; // for each of the host's types, or −1
    bool *acts;                   // for each pair of the host's types; NULL if it acts on all
} vz_local_term;

typedef struct {
    const vz_term *term; // that brought it
    vz_global_term global;
} vz_listed_global;

// It borrows the potential's terms, which must outlive it.
typedef struct {
    vz_types types;
    int local_count, global_count;
    vz_local_term *local;
    vz_listed_global *global;
    const double *charges;  // see vz_term; NULL if no term reads charges
    struct vz_ewald *ewald; // or NULL
    const char *left_out;   // the name of a term that has none of the elements, or NULL
    // A thread for each atom fills a GPU. The kernels differ in their last bits, so this follows
    // the whole structure and not a rank's share.
    bool has_many_atoms;

    // Of all local terms together.
    double cutoff, inner_cutoff;
    int atom_cost, pair_cost, inner_cost;
    size_t tables_size;
    bool is_pairwise, tags_charges, has_channels_in_lanes;
    bool has_core;                 // of a term that `is_core`, for all pairs
    const char *passes_messages;   // the name of such a term, or NULL
    const char *predicts_charges;  // likewise
    const char *unfit_for_devices; // the name of a term that has no device kernel, or NULL
} vz_term_list;

// The charges that the atoms have under a potential, in e.
typedef struct {
    double largest, net;
} vz_charge_census;

// `first_atoms` has the lowest id of each element by atomic number, or INT64_MAX if it is absent.
// A host that has only atom types so far gives −1 for its first type, −2 for its second, and so on.
// Refuses an element, or a pair of them, on which no term acts. Free the list also after a failure.
vz_status vz_term_list_make(const vz_potential *potential, const int64_t *first_atoms,
                            const vz_structure *whole, vz_charge_census charges, vz_simd simd,
                            vz_precision precision, vz_term_list *list);
void vz_term_list_free(vz_term_list *list);

// Whether there is one local term, which acts on all pairs.
static inline bool vz_term_list_is_single(const vz_term_list *list) {
    return list->local_count == 1 && !list->local->acts;
}

// Tells the user of a term that was left out. That may be meant, as for a slab without its gas.
// Also tells of a net charge, since an Ewald sum then has a convention of its own.
void vz_term_list_tell_left_out(const vz_term_list *list, const vz_monitor *monitor);

// A site's type word for this term, from the host's. An atom that it does not see gets type 0.
static inline uint64_t vz_local_term_word(const vz_local_term *term, uint64_t word) {
    const uint64_t charge = term->evaluator.tags_charges ? word & ~(uint64_t)VZ_TYPE_MASK : 0;
    return charge | (uint64_t)VZ_MAX(term->type_of[word & VZ_TYPE_MASK], 0);
}
