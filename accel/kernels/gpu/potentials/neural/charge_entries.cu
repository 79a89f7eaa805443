#include "accel/kernels/gpu/potentials/neural/charge_entries.h"

#include "accel/kernels/gpu/atomics.h"

VZ_KERNEL __launch_bounds__(VZ_ENTRY_THREADS)
    add_up_entries(const vz_charge_entry *entries, int count, const double *charges,
                   const double *potentials, double *sum, const vz_watch *watch, int batch_step) {
    __shared__ double scratch[VZ_ENTRY_THREADS];
    if (!vz_step_goes_on(watch, batch_step))
        return;
    const size_t i = vz_grid_thread(VZ_ENTRY_THREADS);
    double term = 0;
    if (i < (size_t)count)
        term = potentials ? potentials[i] + charges[i] * entries[i].potential : entries[i].charge;
    const double coarse = rint(term * 0x1p16) * 0x1p-16;
    const double parts[2] = {coarse, rint((term - coarse) * 0x1p42) * 0x1p-42};
    VZ_UNROLL
    for (int p = 0; p < 2; p++) {
        const double part = vz_block_sum(parts[p], VZ_ENTRY_THREADS, scratch);
        if (vz_thread() == 0)
            vz_add_atomically(&sum[p], part);
    }
}
VZ_EXPORT(add_up_entries, VZ_ENTRY_THREADS)

VZ_KERNEL __launch_bounds__(VZ_ENTRY_THREADS)
    shift_entries(vz_charge_entry *entries, int count, double *charges, const double *potentials,
                  const double *sum, const vz_watch *watch, int batch_step) {
    const size_t i = vz_grid_thread(VZ_ENTRY_THREADS);
    if (i >= (size_t)count || !vz_step_goes_on(watch, batch_step))
        return;
    const double mean = (sum[0] + sum[1]) / count;
    if (potentials)
        entries[i].potential = potentials[i] - mean;
    else
        charges[i] = entries[i].charge -= mean;
}
VZ_EXPORT(shift_entries, VZ_ENTRY_THREADS)
