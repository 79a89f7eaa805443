#include "accel/kernels/md/restraints.h"

VZ_KERNEL __launch_bounds__(VZ_TALLY_THREADS)
    restrain_atoms(const vz_atom *atoms, vz_force *forces, const double *sites, int count,
                   const vz_restraint *restraint, vz_tally *parts) {
    __shared__ double scratch[VZ_TALLY_THREADS];
    const size_t i = vz_grid_thread(VZ_TALLY_THREADS);
    double terms[VZ_TERMS] = {0};
    if (i < (size_t)count && vz_restraint_holds(restraint, &atoms[i]))
        vz_restrain_atom(restraint, &atoms[i], &sites[3 * i], &forces[i], terms);
    vz_tally_terms(terms, VZ_RESTRAINT_TERMS, scratch, parts);
}
VZ_EXPORT(restrain_atoms, VZ_TALLY_THREADS)
