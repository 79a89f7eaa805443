#include "potential/coulomb/mesh_sum.h"

#include "accel/kernels/potentials/coulomb.h"
#include "core/tensor.h"
#include "core/threads.h"
#include "physics/classical/particle_mesh.h"
#include "potential/coulomb/ewald.h"
#include "potential/mesh/gpu_mesh.h"

enum { ATOMS_FOR_A_THREAD = 2000 };

typedef struct {
    vz_mesh_settings settings;
    vz_mesh *mesh;
    vz_coulomb_record *results; // of the owned atoms, with the net force still in them
    double mean_force[3];

    vz_device *device;
    vz_gpu_mesh *gpu_mesh; // or NULL, and then these two serve a device
    vz_atom *fetched;
    vz_coulomb_record *sent;
} mesh_sum;

static void *create(const vz_term *term, const void *parameters, const vz_host *host) {
    (void)term;
    mesh_sum *own = VZ_NEW(mesh_sum, 1);
    own->settings = vz_ewald_mesh(parameters, host->precision);
    own->settings.simd = host->simd;
    return own;
}

static void release(void *state) {
    mesh_sum *own = state;
    vz_mesh_free(&own->mesh);
    vz_gpu_mesh_free(&own->gpu_mesh);
    if (own->device)
        vz_device_release(own->device, &own->sent);
    free(own->results);
    free(own->fetched);
}

static int parts_for(const vz_host *host) {
    return (int)VZ_MIN((size_t)host->threads, 1 + host->count / ATOMS_FOR_A_THREAD);
}

// Adds the span's forces, in whole quanta, to `net`.
static void find_results(const vz_atom *atoms, const vz_mesh_field *fields, vz_span span,
                         vz_coulomb_record *results, double net[3]) {
    double sums[3] = {0};
    for (size_t i = span.first; i < span.end; i++) {
        vz_mesh_result(atoms[i].charge, fields[i].field, fields[i].potential, results[i].x);
        vz_add_scaled(sums, 1, results[i].x);
    }
#pragma omp critical(vz_net_force)
    vz_add_scaled(net, 1, sums);
}

static vz_status solve(mesh_sum *own, const vz_host *host, const vz_atom *atoms) {
    if (!own->mesh) { // the host has chosen its threads by now
        own->settings.threads = host->threads;
        own->mesh = vz_mesh_create(host->comm, &own->settings);
    }
    const vz_mesh_field *fields;
    VZ_TRY(vz_mesh_solve(own->mesh, &host->whole->cell, atoms, NULL, host->count, &fields));
    double net[3] = {0};
    const int parts = parts_for(host);
    VZ_IN_PARTS(
        t, parts,
        find_results(atoms, fields, vz_span_of(0, host->count, 1, t, parts), own->results, net));
    host->sum(host, net, 3);
    for (int k = 0; k < 3; k++)
        own->mean_force[k] = net[k] / (double)host->whole->total;
    return VZ_OK;
}

static bool needs_host(const vz_host *host) {
    return host->ranks > 1 || !vz_device_is_gpu(host->device.device) ||
           vz_cell_periodic_count(&host->whole->cell) < 3;
}

static vz_status resize(void *state, const vz_host *host) {
    mesh_sum *own = state;
    free(own->results);
    own->results = vz_alloc_aligned(host->count, sizeof *own->results);
    own->device = host->device.device;
    if (!own->device)
        return VZ_OK;
    if (needs_host(host)) {
        VZ_RESERVE(own->fetched, host->count);
        return vz_device_provide(own->device,
                                 (vz_device_array[]){VZ_DEVICE_ARRAY(own->sent, host->count)}, 1);
    }
    if (!own->gpu_mesh)
        own->gpu_mesh = vz_gpu_mesh_create(own->device, &own->settings);
    return vz_gpu_mesh_resize(own->gpu_mesh, host->count);
}

static vz_status update(void *state, const vz_host *host) {
    mesh_sum *own = state;
    if (own->gpu_mesh)
        return vz_gpu_mesh_fit(own->gpu_mesh, &host->whole->cell);
    if (!own->device)
        return solve(own, host, host->atoms);
    vz_device_read(own->device, own->fetched, host->device.atoms, host->count * sizeof(vz_atom));
    VZ_TRY(vz_comm_agree(host->comm, vz_device_wait(own->device)));
    VZ_TRY(solve(own, host, own->fetched));
    for (size_t i = 0; i < host->count; i++)
        vz_add_scaled(own->results[i].x, -1, own->mean_force);
    vz_device_write(own->device, own->sent, own->results, host->count * sizeof *own->results);
    return VZ_OK;
}

static void add_span(const mesh_sum *own, vz_span span, vz_force *forces, double *energies) {
    for (size_t i = span.first; i < span.end && forces; i++)
        for (int k = 0; k < 3; k++)
            forces[i].x[k] += own->results[i].x[k] - own->mean_force[k];
    for (size_t i = span.first; i < span.end && energies; i++)
        energies[i] += own->results[i].x[VZ_COULOMB_ENERGY];
}

static void add_forces(void *state, const vz_host *host) {
    const mesh_sum *own = state;
    const vz_device_view *there = &host->device;
    const int parts = parts_for(host);
    if (own->gpu_mesh)
        vz_gpu_mesh_queue(own->gpu_mesh, there);
    else if (own->device)
        VZ_LAUNCH(own->device, VZ_DOUBLE, coulomb_end, vz_blocks(host->count, VZ_COULOMB_THREADS),
                  own->sent, (int)host->count, there->forces, there->energies, there->watch,
                  there->batch_step);
    else
        VZ_IN_PARTS(
            t, parts,
            add_span(own, vz_span_of(0, host->count, 1, t, parts), host->forces, host->energies));
}

static void add_virial(const void *state, const vz_host *host, vz_sum virial[6]) {
    (void)host;
    const mesh_sum *own = state;
    if (own->gpu_mesh)
        vz_gpu_mesh_add_virial(own->gpu_mesh, virial);
    else
        vz_mesh_add_virial(own->mesh, virial);
}

// The CPU's solution for the host's copy of the atoms. A device's own results stay as they are.
static mesh_sum solve_anew(const mesh_sum *own, const vz_host *host) {
    mesh_sum copy = {own->settings, .results = vz_alloc_aligned(host->count, sizeof *copy.results)};
    if (solve(&copy, host, host->atoms) != VZ_OK)
        abort(); // the device's mesh has the same size
    return copy;
}

static void add_stresses(const void *state, const vz_host *host, double *stresses) {
    const mesh_sum *own = state;
    VZ_AUTO(release) mesh_sum copy = own->gpu_mesh ? solve_anew(own, host) : (mesh_sum){0};
    VZ_AUTO_FREE double(*virials)[6] = vz_alloc(host->count, sizeof *virials);
    vz_mesh_atom_virials(own->gpu_mesh ? copy.mesh : own->mesh, virials);
    for (size_t n = 0; n < 9 * host->count; n++)
        stresses[n] -= virials[n / 9][vz_voigt_place[n % 9 / 3][n % 3]];
}

static double add_reference(const void *state, const vz_host *host) {
    VZ_AUTO(release) mesh_sum copy = solve_anew(state, host);
    add_span(&copy, (vz_span){0, host->count}, host->forces, host->energies);
    double largest = VZ_COULOMB * pow(copy.settings.charge, 2) * copy.settings.alpha;
    for (size_t i = 0; i < host->count; i++)
        largest = fmax(largest, fabs(copy.results[i].x[VZ_COULOMB_ENERGY]));
    return largest * (copy.settings.precision == VZ_MIXED ? 1e-5 : 1e-9);
}

const vz_global_method vz_mesh_coulomb_sum = {create,
                                              add_stresses,
                                              resize,
                                              add_forces,
                                              add_virial,
                                              .update = update,
                                              .needs_host = needs_host,
                                              .add_reference = add_reference,
                                              .release = release};
