// The reciprocal part of a frame's Ewald sum, U = ½ qᵀ A q, with the second derivatives that
// fitting forces needs and a mesh does not give. It is summed directly, up to k = 2πα as in GPUMD,
// so its cost grows as the square of the atoms. A free cluster takes the limit of a large cell,
// A_ij = erf(αr)/r.
#pragma once

#include "core/atoms.h"
#include "core/tensor.h"

// Adds A q to the potentials, and what holds at fixed charges to the forces and the virial.
void vz_frame_ewald_add(const vz_structure *frame, double alpha, const double *charges,
                        double *potentials, double (*forces)[3], vz_tensor *virial);

// A change of the positions, and a strain of the whole.
typedef struct {
    const double (*moves)[3];
    vz_tensor strain;
} vz_frame_motion;

// Adds A u + Ȧ q to `sums`, where u are `others` and the dot is the derivative along the motion.
void vz_frame_ewald_add_tangent(const vz_structure *frame, double alpha, const double *charges,
                                const double *others, const vz_frame_motion *motion, double *sums);
