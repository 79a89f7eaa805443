#include "accel/kernels/pairs.h"
#include "physics/eam.h"

VZ_KERNEL __launch_bounds__(VZ_WARP) eam_forces(VZ_POTENTIAL_PARAMETERS(vz_eam_tables)) {
    __shared__ unsigned votes[VZ_WARP];
    __shared__ double scratch[VZ_WARP];
#ifdef __VERLITZ_HLS__
#pragma HLS cache port = values lines = 2048 depth = 16 // the splines can be too long to hold
#endif
    (void)forces, (void)value_count;
    if (!vz_turn_goes_on(watch, turn))
        return;
    const int atom = order[first + (int)blockIdx.x];
    const vz_eam_tables metal = *tables;
    vz_pairs pairs = vz_pairs_of(atom, sites, counts, partners, stride, chosen, pair_forces);
    vz_pairs_choose(&pairs, 0, metal.cutoff, votes);

    const int type = (int)pairs.centre.type;
    real pair_sum = 0, density = 0;
    for (int k = vz_thread(); k < pairs.count; k += VZ_WARP) {
        const vz_pair pair = vz_pair_at(&pairs, k);
        const vz_eam_terms terms =
            vz_eam_pair(&metal, values, type * metal.types + pair.type, pair.r);
        pair_sum += terms.pair.value;
        density += terms.density.value;
    }
    const double pair_energy = vz_group_sum((double)pair_sum, VZ_WARP, scratch) / 2;
    const double all_density = vz_group_sum((double)density, VZ_WARP, scratch);
    const vz_curve embedding = vz_eam_embedding(&metal, values, type, (real)all_density);
    if (vz_thread() == 0)
        energies[atom] = pair_energy + (double)embedding.value;

    const real straight[3] = {0, 0, 0};
    for (int k = vz_thread(); k < pairs.count; k += VZ_WARP) {
        const vz_pair pair = vz_pair_at(&pairs, k);
        const vz_eam_terms terms =
            vz_eam_pair(&metal, values, type * metal.types + pair.type, pair.r);
        vz_pair_store(&pairs, &pair, terms.pair.slope / 2 + embedding.slope * terms.density.slope,
                      straight);
    }
    vz_pairs_finish(&pairs);
}
VZ_EXPORT(eam_forces, VZ_WARP)
