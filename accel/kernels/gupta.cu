#include "accel/kernels/pairs.h"
#include "physics/gupta.h"

VZ_DEVICE vz_gupta_terms terms_of(const vz_gupta_tables *metal, const scalar *values, int type,
                                  const vz_pair *pair) {
    const vz_gupta_bond bond = vz_gupta_bond_of(metal, values, type * metal->types + pair->type);
    return vz_gupta_pair(&bond, pair->r);
}

VZ_KERNEL __launch_bounds__(VZ_WARP, 1) gupta_forces(VZ_POTENTIAL_PARAMETERS(vz_gupta_tables)) {
    __shared__ unsigned votes[VZ_WARP];
    __shared__ double scratch[VZ_WARP];
#ifdef __VERLITZ_HLS__
#pragma verlitz on_chip variable = values length = VZ_HELD_VALUES count = value_count
#endif
    (void)forces, (void)value_count;
    if (!vz_turn_goes_on(watch, turn))
        return;
    const int atom = order[first + (int)blockIdx.x];

    vz_pairs pairs = vz_pairs_of(atom, sites, counts, partners, stride, chosen, pair_forces);
    vz_pairs_choose(&pairs, 0, tables->cutoff, votes);

    const int type = (int)pairs.centre.type;
    real repulsion = 0, density = 0;
    for (int k = vz_thread(); k < pairs.count; k += VZ_WARP) {
        const vz_pair pair = vz_pair_at(&pairs, k);
        const vz_gupta_terms terms = terms_of(tables, values, type, &pair);
        repulsion += terms.repulsion.value;
        density += terms.density.value;
    }
    const double pair_energy = vz_group_sum((double)repulsion, VZ_WARP, scratch);
    const double all_density = vz_group_sum((double)density, VZ_WARP, scratch);
    const vz_curve embedding = vz_gupta_embedding((real)all_density);
    if (vz_thread() == 0)
        energies[atom] = pair_energy + (double)embedding.value;

    const real straight[3] = {0, 0, 0};
    for (int k = vz_thread(); k < pairs.count; k += VZ_WARP) {
        const vz_pair pair = vz_pair_at(&pairs, k);
        const vz_gupta_terms terms = terms_of(tables, values, type, &pair);
        vz_pair_store(&pairs, &pair, terms.repulsion.slope + embedding.slope * terms.density.slope,
                      straight);
    }
    vz_pairs_finish(&pairs);
}
VZ_EXPORT(gupta_forces, VZ_WARP)
