// Neural potentials with a warp for each atom.
#include "accel/kernels/potentials/neural_stages.h"

VZ_DEVICE void serve_atom(vz_neural_room room, real *tile, real *moments, real *units,
                          VZ_POTENTIAL_PARAMETERS(vz_neural_tables)) {
    __shared__ real weights[VZ_WARP * GROUP_ROW] __attribute__((aligned(16)));
    __shared__ unsigned ballot[VZ_WARP];
    __shared__ double scratch[VZ_WARP];
#ifdef __VERLITZ_HLS__
#pragma HLS cache port = tables lines = 64 depth = 16
#pragma verlitz on_chip variable = values length = VZ_HELD_VALUES count = value_count
#endif
    (void)value_count;
    if (!vz_step_goes_on(watch, batch_step))
        return;
    const int atom = order[first + (int)blockIdx.x];
    workspace w;
    w.pairs = vz_pairs_of(atom, sites, counts, partners, stride, chosen, pair_forces);
    open_workspace(&w, room, tables, values, tile, weights, moments, units);

    vz_pairs_choose(&w.pairs, w.centre->angular_cutoff, w.centre->radial_cutoff, ballot);
    radial_forward(&w);
    angular_forward(&w);
    find_invariants(&w);
    const real network =
        vz_warp_network(&tables->network, w.values + w.centre->warp_network, w.gradient);
    pull_back_invariants(&w);
    const double energy = vz_group_sum((double)network + (double)backward(&w), VZ_WARP, scratch);
    if (vz_thread() == 0)
        energies[atom] = energy + w.centre->energy_offset;
    if (!tables->has_range)
        return;
    const real excess = range_excess(&w);
    if (vz_thread() == 0)
        forces[atom].x[VZ_EXCESS] = (double)excess;
}

VZ_KERNEL __launch_bounds__(VZ_WARP, VZ_RESIDENT_BLOCKS(VZ_BY_PRECISION(20, 1)))
    nep_forces(VZ_POTENTIAL_PARAMETERS(vz_neural_tables)) {
    __shared__ real tile[VZ_NEP_CHUNK * VZ_HARMONIC_ROW(4)], moments[VZ_NEP_MOMENTS];
    __shared__ real units[VZ_NEP_UNITS] __attribute__((aligned(16)));
    const vz_neural_room room = VZ_NEP_ROOM;
    serve_atom(room, tile, moments, units, VZ_POTENTIAL_ARGUMENTS);
}
VZ_EXPORT(nep_forces, VZ_WARP)

VZ_KERNEL __launch_bounds__(VZ_WARP) spherical_forces(VZ_POTENTIAL_PARAMETERS(vz_neural_tables)) {
    __shared__ real tile[VZ_SPHERICAL_CHUNK * VZ_HARMONIC_ROW(9)], moments[VZ_SPHERICAL_MOMENTS];
    __shared__ real units[VZ_SPHERICAL_UNITS] __attribute__((aligned(16)));
    const vz_neural_room room = VZ_SPHERICAL_ROOM;
    serve_atom(room, tile, moments, units, VZ_POTENTIAL_ARGUMENTS);
}
VZ_EXPORT(spherical_forces, VZ_WARP)

VZ_KERNEL __launch_bounds__(VZ_WARP) neural_forces(VZ_POTENTIAL_PARAMETERS(vz_neural_tables)) {
    __shared__ real tile[VZ_ANY_CHUNK * VZ_HARMONIC_ROW(VZ_MAX_DEGREE)], moments[VZ_ANY_MOMENTS];
    __shared__ real units[VZ_ANY_UNITS] __attribute__((aligned(16)));
    const vz_neural_room room = VZ_ANY_ROOM;
    serve_atom(room, tile, moments, units, VZ_POTENTIAL_ARGUMENTS);
}
VZ_EXPORT(neural_forces, VZ_WARP)
