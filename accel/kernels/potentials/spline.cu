#include "accel/kernels/potentials/pairs.h"
#include "physics/classical/pair_spline.h"

VZ_KERNEL __launch_bounds__(VZ_WARP) spline_forces(VZ_POTENTIAL_PARAMETERS(vz_pair_spline_tables)) {
    __shared__ unsigned ballot[VZ_WARP];
    __shared__ double scratch[VZ_WARP];
#ifdef __VERLITZ_HLS__
#pragma verlitz on_chip variable = values length = VZ_HELD_VALUES count = value_count
#endif
    (void)value_count;
    if (!vz_step_goes_on(watch, batch_step))
        return;
    const int atom = order[first + (int)blockIdx.x];
    const vz_pair_spline_tables model = *tables;
    vz_pairs pairs = vz_pairs_of(atom, sites, counts, partners, stride, chosen, pair_forces);
    vz_pairs_choose(&pairs, 0, model.base.cutoff, ballot);

    const real_int own = (real_int)pairs.centre.type;
    const real straight[3] = {0, 0, 0};
    real sum = 0, excess = 0;
    for (int k = vz_thread(); k < pairs.count; k += VZ_WARP) {
        const vz_pair pair = vz_pair_at(&pairs, k);
        const vz_curve term = vz_pair_spline_at(&model, values, own, pair.tag, pair.r);
        sum += term.value;
        excess +=
            vz_pair_spline_excess(&model, values, vz_pair_of_tags(&model, own, pair.tag), pair.r);
        vz_pair_store(&pairs, &pair, term.slope / 2, straight);
    }
    vz_pairs_finish(&pairs);
    const double energy = vz_group_sum((double)sum, VZ_WARP, scratch) / 2;
    const double too_close = vz_group_sum((double)excess, VZ_WARP, scratch);
    if (vz_thread() == 0) {
        energies[atom] = energy + (double)vz_lj_self_energy(&model.base, own);
        forces[atom].x[VZ_EXCESS] = too_close > 0 ? 1.0 : 0.0;
    }
}
VZ_EXPORT(spline_forces, VZ_WARP)
