// The Gupta (second-moment tight-binding) potential:
//     U_i = Σ_j A exp(−p(r/r₀ − 1)) S(r) − sqrt( Σ_j ξ² exp(−2q(r/r₀ − 1)) S(r)² )
// S switches both sums off between two radii. It is squared under the root so that a lone pair's
// energy also ends smoothly.
#pragma once

#include "physics/functions.h"
#include "physics/layout.h"

typedef struct {
    vz_curve repulsion, density;
} vz_gupta_terms;

VZ_INLINE vz_gupta_terms vz_gupta_pair(const vz_gupta *metal, real r) {
    const scalar p = VZ_REAL(metal->p / metal->r0), q = VZ_REAL(metal->q / metal->r0);
    const real stretch = r - VZ_REAL(metal->r0);
    const real repulsion = VZ_REAL(metal->a) * vz_exp(-p * stretch);
    const real hopping = VZ_REAL(metal->xi) * vz_exp(-q * stretch);
    const vz_curve fade = vz_cosine_switch(r, vz_splat(VZ_REAL(metal->inner)),
                                           vz_splat(VZ_REAL(1 / (metal->cutoff - metal->inner))));
    const real faded = hopping * fade.value;
    return (vz_gupta_terms){{repulsion * fade.value, repulsion * (fade.slope - p * fade.value)},
                            {faded * faded, 2 * faded * hopping * (fade.slope - q * fade.value)}};
}

// −√ρ and its derivative; both zero for a lone atom.
VZ_INLINE vz_curve vz_gupta_embedding(real density) {
    const real root = vz_sqrt(density);
    return (vz_curve){-root, vz_keep(density > 0, VZ_REAL(-0.5) / root)};
}
