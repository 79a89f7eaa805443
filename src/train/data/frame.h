// A labelled frame, with neighbour lists that are built once. One rank, its *holder*, has its
// atoms, forces and lists. The others know only the rest, and for them `structure.count` is 0.
#pragma once

#include "core/atoms.h"
#include "core/memory.h"
#include "potential/potential.h"
#include "train/gradient/kernel.h"

// Sites are the atoms, then their periodic images. One allocation holds the arrays.
typedef struct {
    size_t site_count, site_size;
    void *sites;
    int32_t *owners;       // [site]; the atom behind it
    int32_t *inner_counts; // [atom]
    int32_t *starts;       // [atom + 1]; places in `neighbours`
    int32_t *neighbours;   // sites within the cutoff
    int longest;           // known to every rank
} vz_frame_lists;

// A dipole or a polarizability takes the place of the virial.
typedef enum {
    VZ_ENERGIES,
    VZ_FORCES,
    VZ_VIRIALS,
    VZ_QUANTITIES,
    // Only a model with charges has errors of these, which take the weight of the forces.
    VZ_BORN_CHARGES = VZ_QUANTITIES,
    VZ_NET_CHARGES, // for each atom, before their mean is removed
    VZ_ERROR_KINDS
} vz_quantity;

typedef struct {
    vz_structure structure;
    int holder;
    uint8_t *types;   // [atom], on every rank; only the frames of a data set have them
    const char *file; // borrowed
    int64_t index;    // in the file
    uint64_t group;   // frames of one group stay on one side of the split
    bool has_energy, has_forces, has_virial;
    bool is_dipole; // the labels' virial, which then has three components
    vz_frame_values labels;
    double *forces;                // [atom][3], or NULL
    double *born_charges;          // [atom][9], or NULL
    double weights[VZ_QUANTITIES]; // factors on the squared errors; −1 marks one read as zero
    bool is_isolated;              // its file calls it a lone atom
    bool is_lone;                  // its atoms are of one element, and have no bonds
    bool is_cluster;               // no atom has a periodic image for a neighbour
    bool is_anchor;                // it is no data, but one of anchors.h
    double slack;                  // eV by which a model may miss an anchor's energy
    vz_frame_lists lists;
} vz_frame;

typedef struct {
    vz_frame *frames;
    size_t count;
} vz_frame_set;

// How frames are prepared for a kernel.
typedef struct {
    vz_types types;
    double cutoff, inner_cutoff; // Å
    vz_simd simd;
    vz_precision precision;
} vz_frame_format;

// Refuses atoms that coincide or crowd. Every element must be among the types. Also sets `is_lone`
// and `is_cluster`. Not collective.
vz_status vz_frame_make_lists(vz_frame *frame, const vz_frame_format *format);
void vz_frame_free(vz_frame *frame);

static inline int vz_frame_tensor_size(const vz_frame *frame) {
    return !frame->has_virial ? 0 : frame->is_dipole ? 3 : 6;
}

bool vz_frame_has(const vz_frame *frame, vz_quantity quantity);
void vz_frame_drop(vz_frame *frame, vz_quantity quantity);
// The weight of a label: 1 unless it is set, and 0 if the frame lacks that label.
double vz_frame_weight(const vz_frame *frame, vz_quantity quantity);

// The derivative of an anchor's loss in one of its errors. That is Huber's loss of the part beyond
// a slack, so it is at most the anchor's weight.
double vz_frame_anchor_slope(const vz_frame *frame, vz_quantity quantity, double value,
                             double label);

// Puts the frame's file and number before the message, if `status` is an error.
vz_status vz_frame_context(vz_status status, const vz_frame *frame);

int vz_frame_type(const vz_frame *frame, int32_t site);
int vz_frame_element(const vz_frame *frame, int32_t site);
void vz_frame_separation(const vz_frame *frame, int32_t site, int32_t other, double d[3]); // Å
double vz_frame_distance(const vz_frame *frame, int32_t site, int32_t other);              // Å

vz_frame_set vz_frame_set_of(vz_buffer frames); // takes over the buffer
void vz_frame_set_free(vz_frame_set *set);      // and its frames
int64_t vz_frame_set_atoms(vz_frame_set set);
vz_types vz_frame_set_types(vz_frame_set set); // of the frames held here, by atomic number

// Each frame's holder makes its lists, and tells the other ranks what they need to know of them.
vz_status vz_frame_set_make_lists(vz_comm comm, vz_frame_set set, const vz_frame_format *format);

// Gives every rank unlabelled copies of the frames, with their atoms and lists. Free the copies
// also after a failure.
vz_status vz_frame_set_replicate(vz_comm comm, vz_frame_set set, const vz_frame_format *format,
                                 vz_frame_set *copies);
