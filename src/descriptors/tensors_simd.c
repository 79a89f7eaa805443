// Each atom's share of a dipole or of a polarizability, from the pair derivatives that the neural
// kernel would turn into forces. `job->output` gets them as doubles, one lane after the other.
#include "physics/neural/network.h"
#include "potential/neural/neural_batch.h"

static neural_batch evaluate(const vz_force_job *job, const vz_batch *batch) {
    arena space = arena_of(job);
    neural_batch w = neural_place(job->tables, job->longest, &space, &space);
    VZ_SIMD_NAME(vz_neural_evaluate)(job, batch, &w);
    return w;
}

static void compute_dipole(const vz_force_job *job, const vz_batch *batch) {
    const neural_batch w = evaluate(job, batch);
    real sums[3] = {{0}};
    for (int k = 0; k < w.pairs.row_count; k++) {
        real p[3];
        pair_force(&w.pairs, w.sideways, k, p);
        for (int a = 0; a < 3; a++)
            sums[a] -= w.pairs.rows[k].r * w.pairs.rows[k].r * p[a];
    }
    double *shares = job->output;
    for (int lane = 0; lane < batch->count; lane++)
        for (int a = 0; a < 3; a++)
            *shares++ = (double)sums[a][lane];
}

// xx yy zz yz xz xy
static void compute_polarizability(const vz_force_job *job, const vz_batch *batch) {
    const neural_batch w = evaluate(job, batch);
    real sums[6];
    pairs_virial(&w.pairs, w.sideways, sums);
    const real isotropic = vz_network_forward(
        &w.tables->network, w.values + w.centre->isotropic_network, w.descriptor, w.gradient);
    for (int a = 0; a < 3; a++)
        sums[a] += isotropic + VZ_REAL(w.centre->energy_offset);
    double *shares = job->output;
    for (int lane = 0; lane < batch->count; lane++)
        for (int c = 0; c < 6; c++)
            *shares++ = (double)sums[c][lane];
}

const vz_force_kernel VZ_SIMD_NAME(vz_dipole_kernel) = {VZ_LANES, neural_workspace_size,
                                                        compute_dipole};
const vz_force_kernel VZ_SIMD_NAME(vz_polarizability_kernel) = {VZ_LANES, neural_workspace_size,
                                                                compute_polarizability};
