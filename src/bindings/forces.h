// The library's verlitz_potential. It keeps the system that it evaluated last, so that the next
// call can reuse the neighbour lists.
#pragma once

#include "bindings/call.h"
#include "core/throttle.h"
#include "mpi/slices.h"
#include "system/system.h"

// All zero until a call has succeeded.
typedef struct {
    vz_system system;
    vz_slices slices;
    // Of the caller's atoms. A position differs from the caller's by whole periods.
    int *numbers;
    double *charges; // or NULL
    double (*positions)[3];
    vz_throttle throttle;
    double busy; // the throttle's clock, which runs only during evaluations
} vz_kept_system;

struct verlitz_potential {
    verlitz_session *session;
    vz_potential potential;
    vz_kept_system kept;
    bool has_told_excursion;
    bool has_atom_virials; // they have once been asked for, so systems have room for them
};
