// qNEP with a warp for each atom, from the stages of neural_stages.h; potential/neural/charges.h
// has the equations. Pass 0 ends at the charge, and keeps the moments and the inputs. Pass 1 takes
// the way back once, for the energy and the charge together.
//
// `site_arrays` holds each site's vz_charge_entry, and then what is kept. `entry_arrays` holds the
// pair forces, and then the chosen entries.
#include "accel/kernels/gpu/potentials/term_kernel.h"
#include "accel/kernels/potentials/neural_stages.h"
#include "physics/neural/smeared_coulomb.h"

VZ_DEVICE void copy_numbers(real *to, const real *from, int count) {
    for (int n = vz_thread(); n < count; n += VZ_WARP)
        to[n] = from[n];
}

// Adds this thread's share of the energy and of the charge, and sets the neurons' slopes of
// U + potential · Q.
VZ_DEVICE void through_neurons(const workspace *w, real potential, real *slopes, real *energy,
                               real *charge) {
    const int inputs = w->tables->network.widths[0];
    for (int h = vz_thread(); h < w->tables->network.widths[1]; h += VZ_WARP) {
        const scalar *column =
            w->values + w->centre->warp_network + vz_warp_matrix_place(h, 0, inputs + 2);
        const scalar b = column[inputs * VZ_WARP], v = column[(inputs + 1) * VZ_WARP];
        const scalar of_charge = (w->values + w->centre->charge_weights)[h];
        const real output = vz_tanh(vz_column_product(column, w->descriptor, inputs) - b);
        *energy += v * output;
        *charge += of_charge * output;
        slopes[h] = (v + potential * of_charge) * (1 - output * output);
    }
    __syncthreads();
}

VZ_DEVICE void pull_back_neurons(const workspace *w, const real *slopes) {
    const int inputs = w->tables->network.widths[0], neurons = w->tables->network.widths[1];
    const scalar *transposed =
        w->values + w->centre->warp_network + vz_warp_matrix_size(neurons, inputs + 2);
    for (int d = vz_thread(); d < inputs; d += VZ_WARP)
        w->gradient[d] =
            vz_column_product(transposed + vz_warp_matrix_place(d, 0, neurons), slopes, neurons);
    __syncthreads();
}

VZ_DEVICE vz_curve screened_pair(const workspace *w, const vz_pair *pair) {
    return vz_screened_coulomb(w->values + w->tables->smearing, VZ_REAL(w->tables->coulomb_cutoff),
                               pair->r);
}

// The real-space part of the potential at the atom. Without `entries` all charges are 1.
VZ_DEVICE real real_space_potential(const workspace *w, const vz_charge_entry *entries, real charge,
                                    double *scratch) {
    if (w->tables->coulomb_cutoff == 0)
        return 0;
    real sum = vz_thread() == 0 ? charge * vz_screened_self(w->tables->coulomb_cutoff) : 0;
    for (int k = vz_thread(); k < w->pairs.count; k += VZ_WARP) {
        const vz_pair pair = vz_pair_at(&w->pairs, k);
        sum += (entries ? (real)entries[w->pairs.row[pair.entry]].charge : 1) *
               screened_pair(w, &pair).value;
    }
    return (real)(VZ_COULOMB * vz_group_sum((double)sum, VZ_WARP, scratch));
}

// Adds the pair forces that backward() has stored, and those between the charges.
VZ_DEVICE void scatter(const workspace *w, const vz_charge_entry *entries, int atom,
                       vz_force *forces, int plane, int wanted) {
    const real strength = (real)(VZ_COULOMB / 2 * entries[atom].charge);
    vz_own_sums own = {{0, 0, 0}, {0, 0, 0, 0, 0, 0}};
    for (int k = vz_thread(); k < w->pairs.count; k += VZ_WARP) {
        const vz_pair pair = vz_pair_at(&w->pairs, k);
        const int partner = w->pairs.row[pair.entry];
        const real slope =
            w->tables->coulomb_cutoff == 0
                ? 0
                : strength * (real)entries[partner].charge * screened_pair(w, &pair).slope;
        real d[3], p[3];
        for (int a = 0; a < 3; a++) {
            d[a] = pair.r * pair.u[a];
            p[a] = w->pairs.forces[pair.entry].x[a] + slope * pair.u[a];
        }
        vz_add_pair_force(&own, d, p, partner, forces, plane, wanted);
    }
    vz_add_own_sums(&own, atom, forces, plane, wanted);
}

VZ_DEVICE void serve_atom(vz_neural_room room, real *tile, real *moments, real *units,
                          VZ_TERM_PARAMETERS(vz_neural_tables)) {
    __shared__ real weights[VZ_WARP * GROUP_ROW] __attribute__((aligned(16)));
    __shared__ unsigned ballot[VZ_WARP];
    __shared__ double scratch[VZ_WARP];
    const int atom = first + (int)blockIdx.x;
    if (atom >= end || !vz_step_goes_on(watch, batch_step))
        return;
    vz_pair_force *pair_forces = (vz_pair_force *)entry_arrays;
    workspace w;
    w.pairs = vz_pairs_of(atom, sites, counts, partners, stride,
                          (int *)(pair_forces + (size_t)plane * (size_t)stride), pair_forces);
    open_workspace(&w, room, tables, (const scalar *)tables, tile, weights, moments, units);
    vz_pairs_choose(&w.pairs, w.centre->angular_cutoff, w.centre->radial_cutoff, ballot);

    const int inputs = tables->network.widths[0], moment_count = w.angular.channels * w.row;
    vz_charge_entry *entries = (vz_charge_entry *)site_arrays;
    real *kept = (real *)(entries + plane) + (size_t)atom * (size_t)(inputs + moment_count);
    real *slopes = w.descriptor + vz_round_up(inputs, 4), energy = 0, charge = 0;
    if (pass == 0) {
        radial_forward(&w);
        angular_forward(&w);
        find_invariants(&w);
        copy_numbers(kept, w.descriptor, inputs);
        copy_numbers(kept + inputs, moments, moment_count);
        through_neurons(&w, 0, slopes, &energy, &charge);
        const vz_charge_entry found = {vz_group_sum((double)charge, VZ_WARP, scratch),
                                       (double)real_space_potential(&w, NULL, 1, scratch)};
        if (vz_thread() == 0)
            entries[atom] = found;
        return;
    }
    copy_numbers(w.descriptor, kept, inputs);
    copy_numbers(moments, kept + inputs, moment_count);
    __syncthreads();
    const real near = real_space_potential(&w, entries, (real)entries[atom].charge, scratch);
    through_neurons(&w, (real)entries[atom].potential + near, slopes, &energy, &charge);
    pull_back_neurons(&w, slopes);
    pull_back_invariants(&w);
    const double sum = vz_group_sum((double)energy + (double)backward(&w), VZ_WARP, scratch);
    scatter(&w, entries, atom, forces, plane, wanted);
    const real excess = tables->has_range ? range_excess(&w) : 0;
    if (vz_thread() > 0)
        return;
    energies[atom] += sum + w.centre->energy_offset + entries[atom].charge * (double)near / 2;
    forces[atom].x[VZ_EXCESS] += (double)excess;
}

VZ_KERNEL __launch_bounds__(VZ_WARP) charged_nep_warps(VZ_TERM_PARAMETERS(vz_neural_tables)) {
    __shared__ real tile[VZ_NEP_CHUNK * VZ_HARMONIC_ROW(4)], moments[VZ_NEP_MOMENTS];
    __shared__ real units[VZ_NEP_UNITS] __attribute__((aligned(16)));
    const vz_neural_room room = VZ_NEP_ROOM;
    serve_atom(room, tile, moments, units, VZ_TERM_ARGUMENTS);
}
VZ_EXPORT(charged_nep_warps, VZ_WARP)

VZ_KERNEL __launch_bounds__(VZ_WARP) charged_neural_warps(VZ_TERM_PARAMETERS(vz_neural_tables)) {
    __shared__ real tile[VZ_ANY_CHUNK * VZ_HARMONIC_ROW(VZ_MAX_DEGREE)], moments[VZ_ANY_MOMENTS];
    __shared__ real units[VZ_ANY_UNITS] __attribute__((aligned(16)));
    const vz_neural_room room = VZ_ANY_ROOM;
    serve_atom(room, tile, moments, units, VZ_TERM_ARGUMENTS);
}
VZ_EXPORT(charged_neural_warps, VZ_WARP)
