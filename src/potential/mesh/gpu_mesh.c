#include "potential/mesh/gpu_mesh.h"

#include "accel/kernels/gpu/potentials/mesh.h"
#include "potential/mesh/box.h"

#include <limits.h>
#include <string.h>

struct vz_gpu_mesh {
    vz_device *device;
    vz_mesh_settings settings;
    double spacing;
    vz_mesh_box box;
    size_t count, points, wave_count;

    // On the device; see the kernels.
    vz_mesh_box *box_there;
    double *sums, *net_force, *virials;
    void *values, *waves, *products, *green;
    vz_coulomb_record *results;
};

vz_gpu_mesh *vz_gpu_mesh_create(vz_device *device, const vz_mesh_settings *settings) {
    vz_gpu_mesh *mesh = VZ_NEW(vz_gpu_mesh, 1);
    *mesh = (vz_gpu_mesh){device, *settings, vz_mesh_spacing(settings)};
    return mesh;
}

void vz_gpu_mesh_free(vz_gpu_mesh **address) {
    vz_gpu_mesh *mesh = *address;
    if (!mesh)
        return;
    void *const arrays[] = {&mesh->box_there, &mesh->sums,   &mesh->net_force,
                            &mesh->virials,   &mesh->values, &mesh->waves,
                            &mesh->products,  &mesh->green,  &mesh->results};
    for (size_t a = 0; a < VZ_COUNT(arrays); a++)
        vz_device_release(mesh->device, arrays[a]);
    free(mesh);
    *address = NULL;
}

vz_status vz_gpu_mesh_resize(vz_gpu_mesh *mesh, size_t count) {
    mesh->count = count;
    return vz_device_provide(mesh->device,
                             (vz_device_array[]){VZ_DEVICE_ARRAY(mesh->results, count)}, 1);
}

static size_t blocks_for(size_t threads) {
    return vz_blocks(threads, VZ_MESH_THREADS);
}

static size_t virial_blocks(const vz_gpu_mesh *mesh) {
    return VZ_MIN(blocks_for(mesh->wave_count), (size_t)1024);
}

vz_status vz_gpu_mesh_fit(vz_gpu_mesh *mesh, const vz_cell *cell) {
    vz_mesh_box box;
    VZ_TRY(vz_mesh_box_make(cell, &mesh->settings, mesh->spacing, 0, &box));
    if (memcmp((const char *)&box, (const char *)&mesh->box, sizeof box) == 0)
        return VZ_OK;
    const size_t lines = (size_t)box.points[0] * (size_t)box.points[1],
                 size = vz_scalar_size(mesh->settings.precision);
    VZ_REQUIRE(lines * (size_t)box.points[2] <= INT_MAX,
               "the mesh of particle-mesh Ewald has more than %d points, too many for one GPU",
               INT_MAX);
    mesh->points = lines * (size_t)box.points[2];
    mesh->wave_count = lines * ((size_t)box.points[2] / 2 + 1);
    const vz_device_array arrays[] = {VZ_DEVICE_ARRAY(mesh->box_there, 1),
                                      VZ_DEVICE_ARRAY(mesh->sums, mesh->points),
                                      VZ_DEVICE_ARRAY(mesh->net_force, 3),
                                      VZ_DEVICE_ARRAY(mesh->virials, 6 * virial_blocks(mesh)),
                                      {&mesh->values, mesh->points * size},
                                      {&mesh->waves, 2 * mesh->wave_count * size},
                                      {&mesh->products, 2 * mesh->wave_count * size},
                                      {&mesh->green, mesh->wave_count * size}};
    VZ_TRY(vz_device_provide(mesh->device, arrays, VZ_COUNT(arrays)));
    memcpy(&mesh->box, &box, sizeof box);
    vz_device_write(mesh->device, mesh->box_there, &mesh->box, sizeof box);
    VZ_LAUNCH(mesh->device, mesh->settings.precision, mesh_green, blocks_for(mesh->wave_count),
              mesh->box_there, (int)mesh->wave_count, mesh->green);
    return vz_device_wait(mesh->device);
}

// After the lists have expired in a batch, the transforms run on an empty mesh. The step is then
// repeated.
void vz_gpu_mesh_queue_solution(const vz_gpu_mesh *mesh, const vz_device_view *atoms,
                                const double *charges, double *potentials) {
    vz_device *device = mesh->device;
    const vz_precision precision = mesh->settings.precision;
    const int count = (int)mesh->count;
    const size_t atom_blocks = blocks_for(mesh->count * VZ_MESH_ORDER);
    vz_device_fill(device, mesh->sums, 0, mesh->points * sizeof *mesh->sums);
    vz_device_fill(device, mesh->net_force, 0, 3 * sizeof *mesh->net_force);
    VZ_LAUNCH(device, precision, mesh_spread, atom_blocks, mesh->box_there, atoms->atoms, count,
              mesh->sums, atoms->watch, atoms->batch_step, charges);
    VZ_LAUNCH(device, precision, mesh_convert, blocks_for(mesh->points), mesh->sums,
              (int)mesh->points, mesh->values);
    vz_device_transform(device, precision, mesh->box.points, false, mesh->waves, mesh->values);
    VZ_LAUNCH(device, precision, mesh_multiply, blocks_for(mesh->wave_count), mesh->waves,
              mesh->green, (int)mesh->wave_count, mesh->products);
    vz_device_transform(device, precision, mesh->box.points, true, mesh->values, mesh->products);
    VZ_LAUNCH(device, precision, mesh_interpolate, atom_blocks, mesh->box_there, atoms->atoms,
              count, mesh->values, mesh->results, mesh->net_force, atoms->watch, atoms->batch_step,
              charges, potentials);
}

void vz_gpu_mesh_queue_forces(const vz_gpu_mesh *mesh, const vz_device_view *atoms) {
    VZ_LAUNCH(mesh->device, mesh->settings.precision, mesh_add_forces, blocks_for(mesh->count),
              mesh->results, mesh->net_force, (int)mesh->count, atoms->forces, atoms->energies,
              atoms->watch, atoms->batch_step);
}

void vz_gpu_mesh_queue(const vz_gpu_mesh *mesh, const vz_device_view *atoms) {
    vz_gpu_mesh_queue_solution(mesh, atoms, NULL, NULL);
    vz_gpu_mesh_queue_forces(mesh, atoms);
}

void vz_gpu_mesh_add_virial(const vz_gpu_mesh *mesh, vz_sum virial[6]) {
    const size_t blocks = virial_blocks(mesh);
    VZ_AUTO_FREE double *parts = VZ_NEW(double, 6 * blocks);
    VZ_LAUNCH(mesh->device, mesh->settings.precision, mesh_virial, blocks, mesh->box_there,
              mesh->waves, mesh->green, (int)mesh->wave_count, (int)blocks, mesh->virials);
    vz_device_read(mesh->device, parts, mesh->virials, 6 * blocks * sizeof *parts);
    if (vz_device_wait(mesh->device) != VZ_OK)
        return; // the job's next wait reports it
    for (size_t n = 0; n < 6 * blocks; n++)
        vz_sum_add(&virial[n % 6], parts[n]);
}
