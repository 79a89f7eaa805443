// Least-squares fits of energies that are linear in a frame's composition, E/N = Σ_t x_t e_t, where
// x_t is the fraction of its atoms that have type t. The elements' reference energies are such.
#pragma once

#include "train/gradient/parallel_fit.h"

// Sets each type's share of the frame's atoms.
void vz_frame_type_shares(const vz_frame *frame, int types, double *shares);
// Σ share · value, over the frame's types.
double vz_frame_type_mean(const vz_frame *frame, const double *values);

typedef struct {
    vz_frame_set frames;
    int types;
    const double *energies; // [frame], in eV per atom; NaN leaves a frame out
    const double *weights;  // [frame], or NULL
    const bool *is_fixed;   // [type], or NULL
    double resolution; // mixtures of types whose variance in the frames is a smaller part are fixed
} vz_element_fit_problem;

// Updates `values` by the smallest change that fits, since the data need not tell the types apart.
void vz_element_fit(const vz_element_fit_problem *problem, double *values);

// Each frame's energy label less the model's energy, in eV per atom; NaN without a label. For a
// polarizability they are those of its diagonal's mean. The caller frees them.
double *vz_energy_residuals(vz_parallel_fit *parallel, vz_frame_set frames);
