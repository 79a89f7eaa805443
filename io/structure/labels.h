// The labels of an extended XYZ frame: its energy, forces and virial, under any of their usual
// names, and their weights.
#pragma once

#include "core/cell.h"
#include "core/memory.h"
#include "core/status.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    VZ_LABEL_ENERGY,
    VZ_LABEL_FORCES,
    VZ_LABEL_VIRIAL,
    VZ_LABEL_STRESS,
    VZ_LABEL_GROUP, // frames with the same value are much alike
    // Of these three, only the one that `response` names is read.
    VZ_LABEL_DIPOLE,
    VZ_LABEL_POLARIZABILITY,
    VZ_LABEL_BORN_CHARGES,
    VZ_LABEL_KINDS
} vz_label_kind;

enum { VZ_LABEL_NAME = 64 };

extern const char *const vz_label_words[VZ_LABEL_KINDS];

// A name is empty where there is none.
typedef struct {
    char names[VZ_LABEL_KINDS][VZ_LABEL_NAME];
    char lookalikes[VZ_LABEL_KINDS][VZ_LABEL_NAME]; // that were not taken, such as my_energy
    char others[2 * VZ_LABEL_NAME]; // the first keys and 3-wide columns that are no usual labels
    int ranks[VZ_LABEL_KINDS];      // of the names; the highest wins
    double energy;                  // eV
    double virial[6], stress[6];    // xx yy zz yz xz xy, in eV and eV/Å³
    uint64_t group;                 // a hash of the value
    double *forces;                 // [atom][3], in eV/Å
    double tensor[6];               // a dipole, or a polarizability in the order of the virial
    double *born_charges;           // [atom][9], in e
    // Factors on the squared errors: one for the whole frame, and one for each label.
    double frame_weight, weights[VZ_LABEL_KINDS];
    bool has_weight[VZ_LABEL_KINDS];
    bool is_isolated; // by MACE's config_type=IsolatedAtom
    bool is_charged;  // by a `charge` or `total_charge` that is not zero
    vz_buffer keys;   // the names of the labels and of all else but the atoms, each after a blank
} vz_found_labels;

typedef struct {
    const char *wanted[VZ_LABEL_KINDS]; // NULL for the usual names
    vz_label_kind response;             // or 0
    bool is_lenient;       // a label that cannot be read is NaN, and a weight is passed over
    vz_found_labels found; // in the latest frame
} vz_labels;

// Forgets the latest frame. Call it before the first one, too.
void vz_labels_clear(vz_labels *labels);

// Whether this name is the best so far for that kind of label. It is then recorded.
bool vz_labels_take(vz_labels *labels, vz_label_kind kind, const char *name);

// Records the name of a key or a column, so that the user can be told if nothing reads it.
void vz_labels_see(vz_labels *labels, const char *name);

// Takes a key=value pair, if it is a label or a weight. Changes `value`.
vz_status vz_labels_parse(vz_labels *labels, const char *key, char *value);

// Of a virial and a stress, the virial counts, unless the user has named only the stress.
vz_label_kind vz_labels_tensor_kind(const vz_labels *labels, const vz_cell *cell);
// Sets the virial in eV from the one that counts, and returns whether the frame has it.
bool vz_labels_virial(const vz_labels *labels, const vz_cell *cell, double virial[6]);
