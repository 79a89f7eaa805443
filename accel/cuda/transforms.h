// Fourier transforms by cuFFT, which is loaded on first use and may be absent from a build.
#pragma once

#include "accel/transport.h"

#include <cuda_runtime_api.h>

// `plans` starts empty, and keeps one for each kind and size, since a graph may still need it. A
// new plan allocates, so a command must have run once before it is captured.
vz_status vz_cuda_transform(vz_buffer *plans, const vz_command *command, cudaStream_t stream);
void vz_cuda_transforms_free(vz_buffer *plans);
