// Preconditioned rounds of the filter, for a structure's levels beside its band gap.
//
// Such a round applies its polynomial to K(H − E) + E in place of H, where K is the preconditioner
// of hamiltonian/atomistic/preconditioner.h and the *centre* E is each column's own Ritz value. An
// eigenvector at E is unchanged by that, and its neighbours nearly so, but the spectrum is half as
// wide. The same gain thus takes half the degree. The Rayleigh-Ritz steps still use H itself.
#pragma once

#include "eig/filter/plan.h"
#include "hamiltonian/atomistic/preconditioner.h"

// What the rounds of a solve share. Zero-initialise to start.
typedef struct {
    vz_preconditioner k;
    double centre, bottom, top; // the ends of the spectrum of K(H − E) + E, at one centre
    bool is_unsafe;             // a filter has broken down, so no further one is preconditioned
} vz_preconditioning;

// All are doubles, since a checkpoint stores them as an array.
typedef struct {
    vz_window window;
    double degree; // 0 for a plain round
    double least_centre;
} vz_preconditioned_round;

// K, which the first call makes. Not collective.
const vz_preconditioner *vz_preconditioner_of(vz_preconditioning *shared, const vz_operator *op);

// The round with the plan's gain, or zeros if preconditioning does not suit the plan. The first
// such round finds the bounds.
vz_preconditioned_round vz_precondition_round(vz_search *search, const vz_plan *plan,
                                              const vz_plan_history *history,
                                              const vz_eigenpair *pairs, size_t count,
                                              vz_preconditioning *shared);

// The centre for a column. It is the Ritz value, unless that lies outside the wanted side's window.
double vz_preconditioned_centre(const vz_preconditioned_round *round, vz_eigenpair pair);
