// Runs a neural model on a batch, and keeps its network's inputs and its last hidden layer's
// outputs. `job->output` gets them as doubles, one lane after the other. No force is written.
#include "potential/neural/neural_batch.h"

static void compute(const vz_force_job *job, const vz_batch *batch) {
    arena space = arena_of(job);
    neural_batch w = neural_place(job->tables, job->longest, &space, &space);
    VZ_SIMD_NAME(vz_neural_evaluate)(job, batch, &w);
    const vz_network_shape *shape = &w.tables->network;
    const int neurons = shape->widths[shape->layers];
    const real *outputs = w.descriptor + vz_network_units(shape) - vz_round_up(neurons, VZ_TILE);
    double *kept = job->output;
    for (int lane = 0; lane < batch->count; lane++) {
        for (int d = 0; d < shape->widths[0]; d++)
            *kept++ = (double)w.descriptor[d][lane];
        for (int h = 0; h < neurons; h++)
            *kept++ = (double)outputs[h][lane];
    }
}

const vz_force_kernel VZ_SIMD_NAME(vz_descriptor_kernel) = {VZ_LANES, neural_workspace_size,
                                                            compute};
