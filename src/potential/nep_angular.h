// The constants of NEP's angular invariants, for the harmonics of physics/harmonics.h.
#pragma once

#include "io/nep_file.h"
#include "potential/nep_tables.h"

typedef struct {
    int five_body, cubic_count;
    vz_cubic_term cubic[VZ_NEP_MAX_CUBIC];
    double cubic_coefficients[VZ_NEP_MAX_CUBIC];
    double norms[80]; // squared, up to degree 8
} vz_nep_angular;

void vz_nep_angular_make(const vz_nep_file *file, vz_nep_angular *angular);
