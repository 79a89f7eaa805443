// How a displacement of an atom moves the charges of a polar crystal. It gives the charge density's
// wave of vector K the amplitude u·v(K), where for Born charges
//     v_i = i (K·Z_i) exp(iK·x_i) / √ε∞,
// and for the charges Q that a model predicts, with j over all atoms within its cutoff,
//     v_i = i K Q_i exp(iK·x_i) + Σ_j (∂Q_j/∂x_i) exp(iK·x_j).
// The second is what a qNEP's forces follow. But nothing makes its charges flow locally, so it has
// no finite LO frequency at Γ, and its Born charges are fitted apart. They take over for long
// waves.
#pragma once

#include "solid/statics.h"

#include <complex.h>

typedef struct {
    vz_tensor
        *born_charges; // e; ∂M_a/∂x_b for each primitive atom. NULL unless the crystal is polar.
    double born_scale; // ±√ε∞
    // Only for predicted charges. A flow is x_j − x_i and then ∂Q_j/∂x_i, for each j.
    double *charges;
    vz_buffer *flows;
    size_t count;
    double cutoff; // Å; the model's
} vz_polar_charges;

// For a potential with Coulomb forces of unlimited range. Only a bulk crystal gets any. Free them
// also after a failure.
vz_status vz_polar_charges_find(const vz_statics *job, const vz_structure *primitive,
                                vz_polar_charges *polar);
void vz_polar_charges_free(vz_polar_charges *polar);

// The share of the Born charges in v, which is 1 at Γ.
double vz_polar_charges_born_share(const vz_polar_charges *polar, const double wave[3]);

// Sets v for each atom of the primitive cell. K is in radians/Å.
void vz_polar_charges_wave(const vz_polar_charges *polar, const vz_structure *primitive,
                           const double wave[3], double complex (*amplitudes)[3]);
