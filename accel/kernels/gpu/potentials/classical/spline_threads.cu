// Splined pairs with a thread for each atom.
#include "accel/kernels/common/kernel.h"
#include "physics/classical/pair_spline.h"

typedef struct {
    vz_pair_spline_tables tables;
    const scalar *values;
    real_int own; // the atom's tag
    real *excess;
} pair_model;

enum { PAIRS_AT_ONCE = 1 };

#include "accel/kernels/gpu/potentials/classical/central_forces.h"

VZ_DEVICE vz_central_pair central_pair(const pair_model *model, const vz_neighbour *other) {
    const vz_pair_spline_tables *tables = &model->tables;
    const real inverse = vz_quick_inverse_sqrt(other->square), r = other->square * inverse;
    if (r >= VZ_REAL(tables->base.cutoff))
        return (vz_central_pair){0};
    if (r < VZ_REAL(tables->least_distance))
        *model->excess += vz_pair_spline_excess(tables, model->values,
                                                vz_pair_of_tags(tables, model->own, other->tag), r);
    const vz_curve term = vz_pair_spline_at(tables, model->values, model->own, other->tag, r);
    return (vz_central_pair){term.value, term.slope * inverse, term.slope * inverse / 2};
}

VZ_KERNEL VZ_ATOM_BOUNDS(10) spline_threads(VZ_TERM_PARAMETERS(vz_pair_spline_tables)) {
    const vz_atom_thread thread = vz_atom_thread_of(VZ_TERM_ARGUMENTS);
    if (thread.count < 0)
        return;
    real excess = 0;
    const pair_model model = {*tables, (const scalar *)tables, (real_int)thread.centre.type,
                              &excess};
    const double pairs =
        vz_add_central_forces(&model, &thread, tables->base.cutoff, sites, forces, plane, wanted);
    energies[thread.atom] += pairs / 2 + (double)vz_lj_self_energy(&tables->base, model.own);
    if (excess > 0)
        forces[thread.atom].x[VZ_EXCESS] += 1;
}
VZ_EXPORT(spline_threads, VZ_ATOM_THREADS)
