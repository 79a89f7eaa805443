// Lennard-Jones with the pairs of an Ewald sum on the cluster engine.
#include "potential/kernel/cluster_kernel.h"

#if VZ_SIMD_DOUBLE
const vz_cluster_kernel VZ_SIMD_NAME(vz_ion_clusters) = {0};
#else

#include "physics/classical/lennard_jones.h"
#include "potential/kernel/cluster_ewald.h"

// One kind of pair, or those of two types, have their records in registers. Others are packed and
// fetched.
VZ_INLINE bool find_terms(const vz_cluster_job *job, unsigned traits, size_t rows, batch *work) {
    const vz_lj_tables *tables = job->tables;
    const scalar *records = (const scalar *)tables + 4 * tables->pairs;
    smooth_parts parts;
    find_smooth_parts(tables, traits, rows, work, &parts);
    int32_t kept[VZ_LANES];
    for (int lane = 0; lane < VZ_LANES; lane++)
        kept[lane] = traits & TYPES ? lane % 4 : 0;
    real columns[4], largest_square = {0}, least_share = {0};
    vz_load_records(records, kept, 1, columns);
    real inverses[BATCH_ROWS], inverse_squares[BATCH_ROWS];
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; row++) {
        inverse_squares[row] = 1 / (SITE_UNIT * SITE_UNIT) / work->squares[row];
        inverses[row] = vz_sqrt(inverse_squares[row]);
    }
#pragma GCC unroll 2
    for (size_t row = 0; row < rows; row++) {
        real c[4];
        if (traits & PACKED) {
            vz_fetch(records, (real_int)work->pairs[row], c);
        } else {
            VZ_UNROLL
            for (int k = 0; k < 4; k++)
                c[k] = traits & TYPES && k != VZ_LJ_CUTOFF_SQUARE
                           ? look_up_four(columns[k], (real_int)work->pairs[row])
                           : columns[k];
        }
        const real square = work->squares[row] * (SITE_UNIT * SITE_UNIT);
        const vz_curve coulomb =
            coulomb_terms(traits, &parts, work, row, square, inverse_squares[row], inverses[row]);
        const real s = vz_keep(square < c[VZ_LJ_CUTOFF_SQUARE], inverse_squares[row]);
        const real pull = work->squares[row] =
            vz_lj_pull(c[VZ_LJ_REPULSION], c[VZ_LJ_ATTRACTION], s) + coulomb.slope;
        largest_square = vz_max(pull * pull * square, largest_square); // ignores a NaN
        if (traits & SHARES) {
            const real energy = vz_lj_energy(c[VZ_LJ_REPULSION], c[VZ_LJ_ATTRACTION], s);
            work->own[row] = (energy - vz_keep(s > 0, c[VZ_LJ_SHIFT]) + coulomb.value) / 2;
            least_share = vz_min(least_share, minus_magnitude(work->own[row]));
        }
    }
    return overflows(-vz_sqrt(largest_square), job->force_quantum) ||
           overflows(least_share, job->share_quantum);
}

static void forces(const vz_cluster_job *job, const vz_cluster *clusters, size_t count) {
    const vz_lj_tables *tables = job->tables;
    const scalar *records = (const scalar *)tables + 4 * tables->pairs;
    bool are_alike = true, have_one_cutoff = true;
    for (int n = 0; n < 4 * tables->types * tables->types && have_one_cutoff; n++) {
        are_alike &= records[n] == records[n % 4];
        have_one_cutoff &= n % 4 != VZ_LJ_CUTOFF_SQUARE || records[n] == records[n % 4];
    }
    if (are_alike)
        sum_forces(job, CHARGES, clusters, count);
    else if (tables->types == 2 && have_one_cutoff)
        sum_forces(job, CHARGES | TYPES, clusters, count);
    else
        sum_forces(job, CHARGES | TYPES | PACKED, clusters, count);
}

const vz_cluster_kernel VZ_SIMD_NAME(vz_ion_clusters) = {forces};

#endif
