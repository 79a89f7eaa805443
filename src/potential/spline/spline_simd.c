#include "physics/classical/pair_spline.h"
#include "potential/kernel/listed_pairs.h"
#include "potential/kernel/pairs.h"

static void compute(const vz_force_job *job, const vz_batch *batch) {
    const vz_pair_spline_tables tables = *(const vz_pair_spline_tables *)job->tables;
    arena space = arena_of(job);
    pair_batch pairs = pairs_place(&space, job->longest);

    pairs_gather(job, batch, tables.base.cutoff, tables.base.cutoff, &pairs);
    const real_int own = (real_int)load_sites(job->sites, batch->atoms, 1).type;
    real sum = vz_splat(0), excess = vz_splat(0);
    for (pair_row *row = pairs.rows; row < pairs.rows + pairs.row_count; row++) {
        const vz_curve term = vz_pair_spline_at(&tables, job->tables, own, row->type, row->r);
        sum += term.value;
        row->slope = term.slope / 2;
        if (vz_any(row->r < VZ_REAL(tables.least_distance)))
            excess = vz_max(excess, vz_pair_spline_excess(&tables, job->tables,
                                                          vz_pair_of_tags(&tables, own, row->type),
                                                          row->r));
    }
    pairs_scatter(job, batch, &pairs, NULL, sum / 2 + vz_lj_self_energy(&tables.base, own), 0);
    for (int lane = 0; lane < batch->count && job->forces; lane++)
        job->forces[batch->atoms[lane]].x[VZ_EXCESS] += (double)excess[lane];
}

// Monte Carlo trials use these two only without an Ewald sum, so no atom has an energy of its own.
static void pair_terms(const vz_force_job *job, const vz_pair_terms *terms) {
    for (int k = 0; k < terms->count; k += VZ_LANES) {
        const listed_pairs pairs = listed_pairs_at(job, terms, k);
        const vz_curve term =
            vz_pair_spline_at(job->tables, job->tables, pairs.own, pairs.other, pairs.r);
        store_rounded(terms->energies + k, term.value / 2);
        store_rounded(terms->densities + k, vz_splat(0));
    }
}

static void embed(const vz_force_job *job, const vz_pair_terms *terms) {
    (void)job;
    memset(terms->energies, 0, (size_t)terms->count * sizeof *terms->energies);
}

const vz_force_kernel VZ_SIMD_NAME(vz_spline_kernel) = {VZ_LANES, pairs_workspace_size, compute,
                                                        pair_terms, embed};
