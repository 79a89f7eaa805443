// The mesh of a fully periodic cell in the memory of one GPU, which also has all atoms. It gives
// the atoms' own charges the forces and energies of mesh.h, without their net force.
#pragma once

#include "accel/device.h"
#include "potential/host.h"
#include "potential/mesh/mesh.h"

typedef struct vz_gpu_mesh vz_gpu_mesh;

// No atom's charge may exceed that of the settings.
vz_gpu_mesh *vz_gpu_mesh_create(vz_device *device, const vz_mesh_settings *settings);
void vz_gpu_mesh_free(vz_gpu_mesh **mesh);

// These follow the number of atoms and the cell. Neither may be part of a batch.
vz_status vz_gpu_mesh_resize(vz_gpu_mesh *mesh, size_t count);
vz_status vz_gpu_mesh_fit(vz_gpu_mesh *mesh, const vz_cell *cell);

// Queues the work that adds to the forces and energies.
void vz_gpu_mesh_queue(const vz_gpu_mesh *mesh, const vz_device_view *atoms);
// Its two halves. `charges` replaces the atoms' own, and `potentials` gets ∂U/∂q. Both are on the
// device, or NULL.
void vz_gpu_mesh_queue_solution(const vz_gpu_mesh *mesh, const vz_device_view *atoms,
                                const double *charges, double *potentials);
void vz_gpu_mesh_queue_forces(const vz_gpu_mesh *mesh, const vz_device_view *atoms);
// Of the last such work. It waits for the device.
void vz_gpu_mesh_add_virial(const vz_gpu_mesh *mesh, vz_sum virial[6]);
