#include "accel/kernels/gpu/potentials/mesh.h"

#include "accel/kernels/gpu/atomics.h"

#define QUANTUM VZ_BY_PRECISION(0x1p-30, 0x1p-42) // e; doubles add these exactly up to 2,000 e

enum { GROUPS = VZ_MESH_THREADS / VZ_MESH_ORDER };

// An atom's points along each axis, with their weights and slopes. Each thread of its group finds
// one point of every axis.
typedef struct {
    int points[3][VZ_MESH_ORDER];
    real weights[3][VZ_MESH_ORDER], slopes[3][VZ_MESH_ORDER];
} stencil;

VZ_TABLE scalar spline[VZ_MESH_ORDER][VZ_MESH_ORDER] = VZ_MESH_SPLINE;

// All threads of the block must make the call.
VZ_DEVICE void find_stencil(const vz_mesh_box *box, const vz_atom *atom, int j, stencil *found) {
    VZ_UNROLL
    for (int a = 0; a < 3; a++) {
        const double place = vz_mesh_coordinate(box, a, atom->position);
        const int first = (int)place;
        const real t = (real)(place - first);
        real value = spline[VZ_MESH_ORDER - 1][j], slope = 0;
        VZ_UNROLL
        for (int d = VZ_MESH_ORDER - 2; d >= 0; d--) {
            slope = slope * t + value;
            value = value * t + spline[d][j];
        }
        found->points[a][j] = first + j - (first + j < box->points[a] ? 0 : box->points[a]);
        found->weights[a][j] = value * VZ_REAL(VZ_MESH_SPLINE_SCALE);
        found->slopes[a][j] = slope * VZ_REAL(VZ_MESH_SPLINE_SCALE);
    }
    __syncthreads();
}

VZ_DEVICE size_t point_of(const vz_mesh_box *box, const stencil *at, int i, int j, int k) {
    return (size_t)(at->points[0][i] * box->points[1] + at->points[1][j]) * (size_t)box->points[2] +
           (size_t)at->points[2][k];
}

VZ_KERNEL __launch_bounds__(VZ_MESH_THREADS)
    mesh_spread(const vz_mesh_box *__restrict box, const vz_atom *__restrict atoms, int count,
                double *sums, const vz_watch *__restrict watch, int batch_step,
                const double *__restrict charges) {
    __shared__ stencil stencils[GROUPS];
    if (!vz_step_goes_on(watch, batch_step))
        return;
    const int atom = (int)(vz_grid_thread(VZ_MESH_THREADS) / VZ_MESH_ORDER),
              k = vz_thread() % VZ_MESH_ORDER;
    stencil *at = &stencils[vz_thread() / VZ_MESH_ORDER];
    find_stencil(box, &atoms[vz_least(atom, count - 1)], k, at);
    if (atom >= count)
        return;
    const real quanta =
        (real)((charges ? charges[atom] : atoms[atom].charge) / QUANTUM) * at->weights[2][k];
    for (int i = 0; i < VZ_MESH_ORDER; i++)
        for (int j = 0; j < VZ_MESH_ORDER; j++)
            vz_add_atomically(&sums[point_of(box, at, i, j, k)],
                              (double)vz_round(quanta * at->weights[0][i] * at->weights[1][j]));
}
VZ_EXPORT(mesh_spread, VZ_MESH_THREADS)

VZ_KERNEL __launch_bounds__(VZ_MESH_THREADS)
    mesh_convert(const double *__restrict sums, int count, scalar *__restrict values) {
    const size_t n = vz_grid_thread(VZ_MESH_THREADS);
    if (n < (size_t)count)
        values[n] = (scalar)sums[n] * VZ_REAL(QUANTUM);
}
VZ_EXPORT(mesh_convert, VZ_MESH_THREADS)

VZ_DEVICE void find_entry(const vz_mesh_box *box, int wave, int entry[3]) {
    const int length = box->points[2] / 2 + 1;
    entry[0] = wave / length / box->points[1];
    entry[1] = wave / length % box->points[1];
    entry[2] = wave % length;
}

VZ_KERNEL __launch_bounds__(VZ_MESH_THREADS)
    mesh_green(const vz_mesh_box *__restrict box, int count, scalar *__restrict green) {
    const size_t n = vz_grid_thread(VZ_MESH_THREADS);
    if (n >= (size_t)count)
        return;
    int entry[3];
    double k[3];
    find_entry(box, (int)n, entry);
    vz_mesh_wave(box, entry, k);
    double factor = vz_mesh_green(box, vz_dot(k, k));
    VZ_UNROLL
    for (int a = 0; a < 3; a++)
        factor *= vz_mesh_deconvolution(entry[a], box->points[a]);
    green[n] = (scalar)factor;
}
VZ_EXPORT(mesh_green, VZ_MESH_THREADS)

VZ_KERNEL __launch_bounds__(VZ_MESH_THREADS)
    mesh_multiply(const scalar *__restrict waves, const scalar *__restrict green, int count,
                  scalar *__restrict products) {
    const size_t n = vz_grid_thread(VZ_MESH_THREADS);
    for (size_t part = 0; part < 2 && n < (size_t)count; part++)
        products[2 * n + part] = green[n] * waves[2 * n + part];
}
VZ_EXPORT(mesh_multiply, VZ_MESH_THREADS)

VZ_KERNEL __launch_bounds__(VZ_MESH_THREADS)
    mesh_virial(const vz_mesh_box *__restrict box, const scalar *__restrict waves,
                const scalar *__restrict green, int count, int blocks, double *__restrict parts) {
    __shared__ double scratch[VZ_MESH_THREADS];
    double virial[6] = {0};
    for (size_t n = vz_grid_thread(VZ_MESH_THREADS); n < (size_t)count;
         n += (size_t)blocks * VZ_MESH_THREADS) {
        int entry[3];
        double k[3];
        find_entry(box, (int)n, entry);
        vz_mesh_wave(box, entry, k);
        const double re = (double)waves[2 * n], im = (double)waves[2 * n + 1];
        vz_mesh_add_wave_virial(
            box, k, (entry[2] ? 1 : 0.5) * (double)green[n] * (re * re + im * im), virial);
    }
    VZ_UNROLL
    for (int c = 0; c < 6; c++) {
        const double sum = vz_block_sum(virial[c], VZ_MESH_THREADS, scratch);
        if (vz_thread() == 0)
            parts[6 * blockIdx.x + (unsigned)c] = sum;
    }
}
VZ_EXPORT(mesh_virial, VZ_MESH_THREADS)

VZ_KERNEL __launch_bounds__(VZ_MESH_THREADS)
    mesh_interpolate(const vz_mesh_box *__restrict box, const vz_atom *__restrict atoms, int count,
                     const scalar *__restrict values, vz_coulomb_record *__restrict results,
                     double *net_force, const vz_watch *__restrict watch, int batch_step,
                     const double *__restrict charges, double *__restrict potentials) {
    __shared__ stencil stencils[GROUPS];
    __shared__ double scratch[VZ_MESH_THREADS];
    if (!vz_step_goes_on(watch, batch_step))
        return;
    const int atom = (int)(vz_grid_thread(VZ_MESH_THREADS) / VZ_MESH_ORDER),
              k = vz_thread() % VZ_MESH_ORDER;
    stencil *at = &stencils[vz_thread() / VZ_MESH_ORDER];
    find_stencil(box, &atoms[vz_least(atom, count - 1)], k, at);
    real level = 0, along_x = 0, along_y = 0;
    VZ_ROLLED
    for (int i = 0; i < VZ_MESH_ORDER; i++) {
        real sum = 0, slope = 0;
        VZ_UNROLL
        for (int j = 0; j < VZ_MESH_ORDER; j++) {
            const real value = values[point_of(box, at, i, j, k)];
            sum += at->weights[1][j] * value;
            slope += at->slopes[1][j] * value;
        }
        level += at->weights[0][i] * sum;
        along_x += at->slopes[0][i] * sum;
        along_y += at->weights[0][i] * slope;
    }
    const real parts[4] = {along_x * at->weights[2][k], along_y * at->weights[2][k],
                           level * at->slopes[2][k], level * at->weights[2][k]};
    double sums[4], field[3];
    VZ_UNROLL
    for (int n = 0; n < 4; n++)
        sums[n] = vz_group_sum((double)parts[n], VZ_MESH_ORDER, scratch);
    vz_mesh_field_of(box, sums, field);
    vz_coulomb_record result = {{0, 0, 0, 0}};
    if (atom < count && k == 0) {
        vz_mesh_result(charges ? charges[atom] : atoms[atom].charge, field, sums[3], result.x);
        if (potentials)
            potentials[atom] = sums[3];
        results[atom] = result;
    }
    VZ_UNROLL
    for (int a = 0; a < 3; a++) {
        const double net = vz_block_sum(result.x[a], VZ_MESH_THREADS, scratch);
        if (vz_thread() == 0)
            vz_add_atomically(&net_force[a], net);
    }
}
VZ_EXPORT(mesh_interpolate, VZ_MESH_THREADS)

VZ_KERNEL __launch_bounds__(VZ_MESH_THREADS)
    mesh_add_forces(const vz_coulomb_record *__restrict results, const double *__restrict net_force,
                    int count, vz_force *__restrict forces, double *__restrict energies,
                    const vz_watch *__restrict watch, int batch_step) {
    const size_t i = vz_grid_thread(VZ_MESH_THREADS);
    if (i >= (size_t)count || !vz_step_goes_on(watch, batch_step))
        return;
    for (int a = 0; a < 3; a++)
        forces[i].x[a] += results[i].x[a] - net_force[a] / count;
    energies[i] += results[i].x[VZ_COULOMB_ENERGY];
}
VZ_EXPORT(mesh_add_forces, VZ_MESH_THREADS)
