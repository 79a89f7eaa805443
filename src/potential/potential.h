// A potential as the user gives it: a term, or a list of terms whose energies, forces and virials
// add, as under LAMMPS's hybrid/overlay. A term is a file, a built-in name, or a map of keys.
#pragma once

#include "core/node.h"
#include "mpi/comm.h"
#include "potential/term.h"

typedef struct {
    int count;
    vz_term *terms;
    char *name, *description; // the terms', joined
    char *excursion;          // see vz_term; NULL if no term has a range
    uint64_t fingerprint;     // that of a single term is the term's
} vz_potential;

// Whether this is a potential's file, sound or not. Not collective.
bool vz_potential_recognise(const char *path);

// The names that need no file, with `separator` between them. The caller frees the text.
char *vz_potential_built_in_names(const char *separator);

// Free it also after a failure.
vz_status vz_potential_load(vz_comm comm, const vz_node *node, vz_potential *potential);
// Likewise, but it may also be a single model that `predicts` a tensor, and suits no system.
vz_status vz_potential_load_any(vz_comm comm, const vz_node *node, vz_potential *potential);
void vz_potential_free(vz_potential *potential);

// The fixed charge that a term gives an element, or NaN.
double vz_potential_charge(const vz_potential *potential, int element);
// That of an atom, which is else its own.
double vz_potential_charge_of(const vz_potential *potential, const vz_atom *atom);

// The name of a term that `passes_messages`, or NULL. Such terms are slow.
const char *vz_potential_passes_messages(const vz_potential *potential);
// The term that `predicts_charges`, or NULL. There is at most one.
const vz_term *vz_potential_charge_term(const vz_potential *potential);
