// Complex Fourier transforms along one axis of a mesh, by FFTW in either precision. A plan depends
// only on its layout, so results do not depend on which rank or thread runs it.
#pragma once

#include "core/simd.h"
#include "linalg/fourier.h"

// As vz_fourier_load().
vz_status vz_mesh_transforms_load(vz_precision precision, const char *feature);

typedef struct {
    vz_precision precision;
    void *plans[2]; // forward and back; neither is normalised
} vz_mesh_transform;

vz_mesh_transform vz_mesh_transform_plan(vz_precision precision, vz_fourier_layout layout);
// The arrays are distinct, and start on cache lines. Several threads may call this at once.
void vz_mesh_transform_run(const vz_mesh_transform *transform, bool is_inverse, void *in,
                           void *out);
// Accepts zeros.
void vz_mesh_transform_free(vz_mesh_transform *transform);
