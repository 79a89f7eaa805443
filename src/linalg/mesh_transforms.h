// The steps of a three-dimensional Fourier transform of real numbers, by FFTW in either precision.
// Each step takes one plane, with a plan that depends only on the mesh's size. Results thus do not
// depend on which rank or thread has the plane.
#pragma once

#include "core/simd.h"
#include "core/status.h"

// As vz_fourier_load().
vz_status vz_mesh_transforms_load(vz_precision precision, const char *feature);

typedef enum {
    VZ_PLANE_FORWARD,  // real [points[1]][points[2]] to complex [points[1]][pitch]
    VZ_PLANE_BACKWARD, // the reverse; it spoils its input
    VZ_DEPTH_FORWARD,  // complex [points[0]][pitch], along the first axis
    VZ_DEPTH_BACKWARD,
    VZ_MESH_STEPS
} vz_mesh_step;

typedef struct {
    vz_precision precision;
    void *plans[VZ_MESH_STEPS];
} vz_mesh_transforms;

// `pitch` is at least points[2]/2 + 1. No step is normalised.
vz_mesh_transforms vz_mesh_transforms_plan(vz_precision precision, const int points[3], int pitch);
// The arrays are distinct, and start on cache lines. Several threads may call this at once.
void vz_mesh_transform(const vz_mesh_transforms *transforms, vz_mesh_step step, void *in,
                       void *out);
// Accepts zeros.
void vz_mesh_transforms_free(vz_mesh_transforms *transforms);
