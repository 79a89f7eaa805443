// The global term of a model with charges: it makes them neutral, and sums their long-range part.
// A GPU that has all atoms of a fully periodic cell does so itself. Otherwise the CPU does.
#include "potential/neural/charges.h"

#include "accel/device.h"
#include "accel/kernels/gpu/potentials/neural/charge_entries.h"
#include "accel/kernels/potentials/coulomb.h"
#include "core/tensor.h"
#include "io/model/model.h"
#include "potential/coulomb/direct.h"
#include "potential/mesh/gpu_mesh.h"
#include "potential/neural/free_charges.h"

#include <string.h>

VZ_SIMD_DECLARE(vz_free_charges_kernel, vz_sum_free_charges);

// Of the mesh, for charges of 1 e; see vz_mesh_settings. Double precision serves differences of
// forces, as in phonons.
#define MIXED_ACCURACY 1e-4
#define DOUBLE_ACCURACY 1e-7

typedef struct {
    vz_mesh_settings settings;
    vz_mesh *mesh; // NULL for a free cluster
    vz_free_charges cluster;
    vz_mesh_field *cluster_fields;
    double (*cluster_virials)[6];

    // Of the last evaluation's owned atoms.
    size_t count;
    double *charges;
    const vz_mesh_field *fields;
    double mean_force[3]; // the mesh's error, which would move the centre of mass

    vz_device *device;
    vz_coulomb_record *pinned_results, *results; // the forces and energies, for a device
    vz_gpu_mesh *gpu_mesh;                       // or NULL; its arrays follow
    double *gpu_charges, *gpu_potentials, *gpu_sum;
} long_range;

vz_status vz_charges_check(const char *name, const vz_structure *whole) {
    if (vz_cell_periodic_count(&whole->cell) > 0)
        return vz_mesh_check(&whole->cell, name);
    VZ_REQUIRE(whole->total <= VZ_MOST_DIRECT_CHARGES,
               "%s: the charges of a free cluster are summed directly, for up to %d atoms; put it "
               "into a periodic cell",
               name, VZ_MOST_DIRECT_CHARGES);
    return VZ_OK;
}

static void *create(const vz_term *term, const void *parameters, const vz_host *host) {
    (void)term;
    const vz_model *model = parameters;
    const double splitting = vz_charges_splitting(vz_model_cutoff(model, &model->radial));
    long_range *sum = VZ_NEW(long_range, 1);
    if (vz_cell_periodic_count(&host->whole->cell) > 0) {
        sum->settings = (vz_mesh_settings){
            .alpha = splitting,
            .accuracy = host->precision == VZ_DOUBLE ? DOUBLE_ACCURACY : MIXED_ACCURACY,
            .charge = 1,
            .precision = host->precision,
            .simd = host->simd};
        return sum;
    }
    vz_free_charges *cluster = &sum->cluster;
    cluster->range = VZ_FREE_SMEARING_RANGE / splitting;
    vz_smeared_coulomb_fit(splitting, cluster->range, VZ_FREE_SMEARING_TERMS, cluster->smearing);
    cluster->length = (size_t)vz_round_up((int)host->whole->total, VZ_MAX_LANES);
    cluster->columns = VZ_NEW(double, 4 * cluster->length);
    return sum;
}

static void release(void *state) {
    long_range *sum = state;
    vz_mesh_free(&sum->mesh);
    free(sum->cluster.columns);
    free(sum->cluster_fields);
    free(sum->cluster_virials);
    free(sum->charges);
    vz_gpu_mesh_free(&sum->gpu_mesh);
    void *const arrays[] = {&sum->pinned_results, &sum->results, &sum->gpu_charges,
                            &sum->gpu_potentials, &sum->gpu_sum};
    for (size_t a = 0; a < VZ_COUNT(arrays) && sum->device; a++)
        vz_device_release(sum->device, arrays[a]);
}

static bool needs_host(const vz_host *host) {
    return host->ranks > 1 || vz_cell_periodic_count(&host->whole->cell) < 3;
}

static vz_status resize_on_gpu(long_range *sum) {
    if (!sum->gpu_mesh)
        sum->gpu_mesh = vz_gpu_mesh_create(sum->device, &sum->settings);
    const vz_device_array arrays[] = {VZ_DEVICE_ARRAY(sum->gpu_charges, sum->count),
                                      VZ_DEVICE_ARRAY(sum->gpu_potentials, sum->count),
                                      VZ_DEVICE_ARRAY(sum->gpu_sum, 2)};
    VZ_TRY(vz_device_provide(sum->device, arrays, VZ_COUNT(arrays)));
    return vz_gpu_mesh_resize(sum->gpu_mesh, sum->count);
}

static vz_status resize(void *state, const vz_host *host) {
    long_range *sum = state;
    sum->count = host->count;
    VZ_RESIZE(sum->charges, sum->count);
    if (sum->cluster.columns) {
        sum->fields = VZ_RESIZE(sum->cluster_fields, sum->count);
        VZ_RESIZE(sum->cluster_virials, sum->count);
    } else if (!sum->mesh) { // the host has chosen its threads by now
        sum->settings.threads = host->threads;
        sum->mesh = vz_mesh_create(host->comm, &sum->settings);
    }
    sum->device = host->device.device;
    if (sum->device && !needs_host(host))
        return resize_on_gpu(sum);
    const vz_device_array arrays[] = {
        {&sum->pinned_results, sum->count * sizeof *sum->results, VZ_PINNED},
        VZ_DEVICE_ARRAY(sum->results, sum->count)};
    return sum->device ? vz_device_provide(sum->device, arrays, VZ_COUNT(arrays)) : VZ_OK;
}

static vz_status update(void *state, const vz_host *host) {
    const long_range *sum = state;
    return sum->gpu_mesh ? vz_gpu_mesh_fit(sum->gpu_mesh, &host->whole->cell) : VZ_OK;
}

static void queue_shift(const long_range *sum, const vz_device_view *there,
                        vz_charge_entry *entries, const double *potentials) {
    const size_t blocks = vz_blocks(sum->count, VZ_ENTRY_THREADS);
    vz_device_fill(sum->device, sum->gpu_sum, 0, 2 * sizeof *sum->gpu_sum);
    VZ_LAUNCH(sum->device, VZ_DOUBLE, add_up_entries, blocks, entries, (int)sum->count,
              sum->gpu_charges, potentials, sum->gpu_sum, there->watch, there->batch_step);
    VZ_LAUNCH(sum->device, VZ_DOUBLE, shift_entries, blocks, entries, (int)sum->count,
              sum->gpu_charges, potentials, sum->gpu_sum, there->watch, there->batch_step);
}

// Every rank adds up all charges in the order of their ids, so the sums are the same on any ranks.
static void sum_directly(const long_range *sum, const vz_host *host) {
    const vz_free_charges *cluster = &sum->cluster;
    memset(cluster->columns, 0, 4 * cluster->length * sizeof(double));
    for (size_t i = 0; i < sum->count; i++)
        for (size_t k = 0; k < 4; k++)
            cluster->columns[k * cluster->length + (size_t)host->atoms[i].id] =
                k < 3 ? host->atoms[i].position[k] : sum->charges[i];
    vz_comm_merge_bytes(host->comm, cluster->columns, 4 * cluster->length * sizeof(double));
    const vz_free_charges_kernel *kernel =
        VZ_SIMD_PICK(vz_free_charges_kernel, vz_sum_free_charges, host->simd, VZ_DOUBLE);
#pragma omp parallel for num_threads(host->threads)
    for (size_t i = 0; i < sum->count; i++)
        kernel->at(cluster, host->atoms[i].position, &sum->cluster_fields[i],
                   sum->cluster_virials[i]);
}

static vz_status complete_on_cpu(long_range *sum, const vz_host *host, vz_charge_entry *entries) {
    vz_sum charge = {0};
    for (size_t i = 0; i < sum->count; i++)
        vz_sum_add(&charge, entries[i].charge);
    vz_comm_reduce_sums(host->comm, &charge, 1);
    const double total = (double)host->whole->total, mean_charge = vz_sum_value(&charge) / total;
    // Charges that are not finite stay away from the mesh, but reach the forces, which report them.
    for (size_t i = 0; i < sum->count; i++)
        sum->charges[i] = isfinite(mean_charge) ? entries[i].charge - mean_charge : 0;
    if (sum->mesh)
        VZ_TRY(vz_mesh_solve(sum->mesh, &host->whole->cell, host->atoms, sum->charges, sum->count,
                             &sum->fields));
    else
        sum_directly(sum, host);
    vz_sum sums[4] = {{0}}; // the force and the potential
    for (size_t i = 0; i < sum->count; i++) {
        for (int a = 0; a < 3; a++)
            vz_sum_add(&sums[a], sum->charges[i] * sum->fields[i].field[a]);
        vz_sum_add(&sums[3], sum->fields[i].potential + sum->charges[i] * entries[i].potential);
    }
    vz_comm_reduce_sums(host->comm, sums, VZ_COUNT(sums));
    for (int a = 0; a < 3; a++)
        sum->mean_force[a] = vz_sum_value(&sums[a]) / total;
    const double mean_potential = vz_sum_value(&sums[3]) / total;
    for (size_t i = 0; i < sum->count; i++)
        entries[i] = (vz_charge_entry){entries[i].charge - mean_charge,
                                       sum->fields[i].potential - mean_potential};
    return VZ_OK;
}

static vz_status complete_pass(void *state, const vz_host *host, void *entries) {
    long_range *sum = state;
    if (!sum->gpu_mesh)
        return complete_on_cpu(sum, host, entries);
    queue_shift(sum, &host->device, entries, NULL);
    vz_gpu_mesh_queue_solution(sum->gpu_mesh, &host->device, sum->gpu_charges, sum->gpu_potentials);
    queue_shift(sum, &host->device, entries, sum->gpu_potentials);
    return VZ_OK;
}

static vz_coulomb_record result_of(const long_range *sum, size_t i) {
    vz_coulomb_record result;
    for (int a = 0; a < 3; a++)
        result.x[a] = sum->charges[i] * sum->fields[i].field[a] - sum->mean_force[a];
    result.x[VZ_COULOMB_ENERGY] = sum->charges[i] * sum->fields[i].potential / 2;
    return result;
}

static void queue_on_device(const long_range *sum, const vz_device_view *there) {
    for (size_t i = 0; i < sum->count; i++)
        sum->pinned_results[i] = result_of(sum, i);
    vz_device_write(sum->device, sum->results, sum->pinned_results,
                    sum->count * sizeof *sum->results);
    VZ_LAUNCH(sum->device, VZ_DOUBLE, coulomb_end, vz_blocks(sum->count, VZ_COULOMB_THREADS),
              sum->results, (int)sum->count, there->forces, there->energies, there->watch,
              there->batch_step);
}

static void add_forces(void *state, const vz_host *host) {
    const long_range *sum = state;
    if (sum->gpu_mesh)
        vz_gpu_mesh_queue_forces(sum->gpu_mesh, &host->device);
    else if (sum->device)
        queue_on_device(sum, &host->device);
    for (size_t i = 0; !sum->device && i < sum->count; i++) {
        const vz_coulomb_record result = result_of(sum, i);
        vz_add_scaled(host->forces[i].x, 1, result.x);
        host->energies[i] += result.x[VZ_COULOMB_ENERGY];
    }
}

static void add_virial(const void *state, const vz_host *host, vz_sum virial[6]) {
    (void)host;
    const long_range *sum = state;
    if (sum->gpu_mesh)
        vz_gpu_mesh_add_virial(sum->gpu_mesh, virial);
    else if (sum->mesh)
        vz_mesh_add_virial(sum->mesh, virial);
    for (size_t i = 0; !sum->mesh && i < sum->count; i++)
        for (int c = 0; c < 6; c++)
            vz_sum_add(&virial[c], sum->charges[i] * sum->cluster_virials[i][c]);
}

// Only the CPU's mesh has the atoms' shares of the virial.
static vz_status solve_again_on_cpu(const long_range *sum, const vz_host *host) {
    vz_device_read(sum->device, sum->charges, sum->gpu_charges, sum->count * sizeof *sum->charges);
    VZ_TRY(vz_device_wait(sum->device));
    const vz_mesh_field *unused;
    return vz_mesh_solve(sum->mesh, &host->whole->cell, host->atoms, sum->charges, sum->count,
                         &unused);
}

static void add_stresses(const void *state, const vz_host *host, double *stresses) {
    const long_range *sum = state;
    if (sum->gpu_mesh && solve_again_on_cpu(sum, host) != VZ_OK)
        return; // the device has failed, which the job's next wait reports
    VZ_AUTO_FREE double(*virials)[6] = vz_alloc(sum->count, sizeof *virials);
    if (sum->mesh)
        vz_mesh_atom_virials(sum->mesh, virials);
    for (size_t i = 0; i < sum->count; i++)
        for (size_t n = 0; n < 9; n++) {
            const int c = vz_voigt_place[n / 3][n % 3];
            stresses[9 * i + n] -=
                sum->mesh ? virials[i][c] : sum->charges[i] * sum->cluster_virials[i][c];
        }
}

const vz_global_method vz_predicted_charges = {create,
                                               add_stresses,
                                               resize,
                                               add_forces,
                                               add_virial,
                                               .update = update,
                                               .needs_host = needs_host,
                                               .release = release,
                                               .complete_pass = complete_pass};
