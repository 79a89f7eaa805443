// Splined pairs on the cluster engine, with or without the pairs of an Ewald sum.
#include "potential/kernel/cluster_kernel.h"

#if VZ_SIMD_DOUBLE
const vz_cluster_kernel VZ_SIMD_NAME(vz_spline_clusters) = {0};
#else

#include "physics/classical/pair_spline.h"
#include "potential/kernel/cluster_ewald.h"

// Where the rows' pairs lie in the tables.
typedef struct {
    int32_t records[BATCH_ROWS][VZ_LANES];    // doubled
    real t[BATCH_ROWS], inverses[BATCH_ROWS]; // the second is 1/r
} places;

VZ_INLINE real_int pair_of(unsigned traits, const batch *work, size_t row) {
    return traits & TYPES ? (real_int)work->pairs[row] : (real_int){0};
}

VZ_INLINE void find_places(const vz_cluster_job *job, unsigned traits, size_t rows,
                           const batch *work, places *found) {
    const vz_pair_spline_tables tables = *(const vz_pair_spline_tables *)job->tables;
    real nearest = vz_splat(VZ_MAX_CUTOFF);
    for (size_t row = 0; row < rows; row++) {
        const real r = vz_sqrt(work->squares[row]) * SITE_UNIT;
        const vz_spline_place place = vz_spline_locate(&tables.grid, r);
        const real_int record =
            2 * vz_pair_spline_record(&tables, pair_of(traits, work, row), place.interval);
        memcpy(found->records[row], &record, sizeof record);
        found->t[row] = place.t;
        found->inverses[row] = 1 / r;
        nearest = vz_min(nearest, r);
    }
    for (size_t row = 0; row < rows && vz_any(nearest < VZ_REAL(tables.least_distance)); row++)
        if (vz_any(vz_pair_spline_excess(&tables, job->tables, pair_of(traits, work, row),
                                         1 / found->inverses[row]) > 0))
            *job->is_too_close = true;
}

VZ_INLINE bool find_terms(const vz_cluster_job *job, unsigned traits, size_t rows, batch *work) {
    const vz_pair_spline_tables *tables = job->tables;
    places found;
    find_places(job, traits, rows, work, &found);
    smooth_parts parts;
    if (traits & CHARGES)
        find_smooth_parts(&tables->base, traits, rows, work, &parts);
    const scalar cutoff_square = VZ_REAL(tables->spline_cutoff * tables->spline_cutoff),
                 inverse_step = VZ_REAL(tables->grid.inverse_step);
    real largest_square = {0}, least_share = {0};
    for (size_t row = 0; row < rows; row++) {
        real coefficients[4];
        load_doubled_records(tables, found.records[row], coefficients);
        const vz_curve curve = vz_cubic_at(coefficients, found.t[row]);
        const real square = work->squares[row] * (SITE_UNIT * SITE_UNIT),
                   inverse = found.inverses[row];
        real energy = curve.value, pull = curve.slope * inverse_step * inverse;
        if (traits & CHARGES) {
            const vz_curve coulomb =
                coulomb_terms(traits, &parts, work, row, square, inverse * inverse, inverse);
            energy = vz_keep(square < cutoff_square, energy) + coulomb.value;
            pull = vz_keep(square < cutoff_square, pull) + coulomb.slope;
        }
        work->squares[row] = pull;
        largest_square = vz_max(pull * pull * square, largest_square);
        if (traits & SHARES) {
            work->own[row] = energy / 2;
            least_share = vz_min(least_share, minus_magnitude(work->own[row]));
        }
    }
    return overflows(-vz_sqrt(largest_square), job->force_quantum) ||
           overflows(least_share, job->share_quantum);
}

static void forces(const vz_cluster_job *job, const vz_cluster *clusters, size_t count) {
    if (((const vz_lj_tables *)job->tables)->coulomb_grid.intervals > 0)
        sum_forces(job, PACKED | TYPES | CHARGES, clusters, count);
    else if (job->types == 1)
        sum_forces(job, PACKED, clusters, count);
    else
        sum_forces(job, PACKED | TYPES, clusters, count);
}

static double least_distance(const void *tables, int pair) {
    return (double)((const scalar *)tables)[4 * (((const vz_lj_tables *)tables)->pairs + pair)];
}

const vz_cluster_kernel VZ_SIMD_NAME(vz_spline_clusters) = {forces,
                                                            .least_distance = least_distance};

#endif
