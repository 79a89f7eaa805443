// One atom's rows of the product with the tight-binding Hamiltonian. Each function adds a term to
// the atom's ten sums. Spin and the imaginary unit enter through spin-orbit coupling alone, so the
// other terms treat each real part of a state by itself.
#pragma once

#include "physics/real.h"
#include "physics/sp3d5s.h"

// What one orbital of the four neighbours contributes; `hopping` is its column of the block T for
// bond 0. Bond b has the block S_b T S_b with S_b a diagonal of signs, so a Walsh-Hadamard
// transform over the neighbours and one product with T replace four products.
VZ_INLINE void vz_add_hopping(real sums[VZ_ORBITALS], int orbital, const real hopping[VZ_ORBITALS],
                              const real neighbours[VZ_BONDS]) {
    const real sum01 = neighbours[0] + neighbours[1], difference01 = neighbours[0] - neighbours[1];
    const real sum23 = neighbours[2] + neighbours[3], difference23 = neighbours[2] - neighbours[3];
    const real transform[4] = {sum01 + sum23, sum01 - sum23, difference01 + difference23,
                               difference01 - difference23};
    VZ_UNROLL
    for (int a = 0; a < VZ_ORBITALS; a++)
        if (vz_orbitals_couple(a, orbital))
            sums[a] += hopping[a] * transform[vz_orbital_class[a] ^ vz_orbital_class[orbital]];
}

// shift·|h⟩⟨h| for the sp3 hybrid h along a missing bond. `own` holds the atom's s and p values,
// and `side` is 1 on the first sublattice and −1 on the second.
VZ_INLINE void vz_add_dangling_bond(real sums[VZ_ORBITALS], int bond, scalar side, scalar shift,
                                    const real own[4]) {
    real overlap = own[VZ_S];
    VZ_UNROLL
    for (int p = VZ_PX; p <= VZ_PZ; p++)
        overlap += side * (scalar)vz_bond_signs[bond][p] * own[p];
    overlap *= shift / 4;
    sums[VZ_S] += overlap;
    VZ_UNROLL
    for (int p = VZ_PX; p <= VZ_PZ; p++)
        sums[p] += side * (scalar)vz_bond_signs[bond][p] * overlap;
}

// The term of λ L·σ along one axis, from ⟨p_a|L_c|p_b⟩ = −i ε_abc. `next` and `last` are the p
// orbitals that follow the axis cyclically, in the spinor's part `part ^ (3 − axis)`.
VZ_INLINE void vz_add_spin_orbit(real sums[VZ_ORBITALS], int axis, int part, scalar lambda,
                                 real next, real last) {
    const scalar coupling = lambda * (scalar)vz_spin_signs[axis][part];
    sums[VZ_PX + (axis + 1) % 3] += coupling * last;
    sums[VZ_PX + (axis + 2) % 3] -= coupling * next;
}
