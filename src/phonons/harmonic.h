// The harmonic model of a structure: its symmetry, a supercell, the force constants and their
// dynamical matrix.
#pragma once

#include "phonons/modes.h"
#include "phonons/settings.h"

typedef struct {
    vz_space_group group;
    int64_t multiples[3]; // of the given cell; zeros if the supercell is made of primitive ones
    double displacement;  // Å
    bool is_noisy;        // the potential's table, so that displacement is a long one
    vz_polar_charges polar;
    vz_force_constants constants;
    vz_dynamical_matrix matrix;
} vz_harmonic;

// The model must stay in place. Free it also after a failure.
vz_status vz_harmonic_find(vz_statics *job, const vz_phonon_settings *settings,
                           const vz_survey *survey, const vz_structure *whole, vz_harmonic *model);
void vz_harmonic_free(vz_harmonic *model);

// Tells the user if its supercell is too small, or its forces were not smooth.
void vz_harmonic_tell_doubts(const vz_statics *job, const vz_phonon_settings *settings,
                             const vz_survey *survey, const vz_harmonic *model);
