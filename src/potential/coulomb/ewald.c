#include "potential/coulomb/ewald.h"

#include "core/units.h"
#include "potential/coulomb/coulomb.h"
#include "potential/kernel/ewald_series.h"

#include <string.h>

enum { TAPER_POWER = 12 };

#define LEAST_DEFAULT_CUTOFF 8.0 // Å
#define LEAST_CUTOFF 3.0         // Å; the mesh grows as its inverse cube

// Rounding errors grow with the square of the charges. For unit charges, these are the tightest
// accuracies that a mesh in single precision, mixed precision and double precision can meet.
#define SINGLE_MESH_ACCURACY 5e-7
#define MIXED_ACCURACY 2.5e-7
#define DOUBLE_ACCURACY 1e-10

vz_status vz_ewald_request_make(double cutoff, double accuracy, vz_ewald_request *request) {
    *request = (vz_ewald_request){cutoff, isnan(accuracy) ? VZ_DEFAULT_ACCURACY : accuracy};
    VZ_REQUIRE(request->accuracy >= DOUBLE_ACCURACY && request->accuracy <= 0.01,
               "'accuracy' must lie between %g and 0.01, not %g", DOUBLE_ACCURACY, accuracy);
    VZ_REQUIRE(isnan(cutoff) || cutoff >= LEAST_CUTOFF,
               "the cutoff of pme must be at least %g Å, not %g", LEAST_CUTOFF, cutoff);
    return VZ_OK;
}

// The pairs and the mesh have independent errors, and get equal shares.
static double share_of_accuracy(const vz_ewald *ewald) {
    return ewald->accuracy * M_SQRT1_2;
}

// The rms force that is left out, on a unit charge among others at random places. It is largest at
// the cutoff, and falls as r¹¹ inwards and as exp(−α²r²) outwards.
static double force_error(double alpha, double cutoff) {
    const double edge = vz_damped_pair_make(alpha, cutoff, 1).tilt, s = pow(alpha * cutoff, 2);
    const double shells = 1. / (2 * TAPER_POWER + 1) + 1 / (4 * s + 1);
    return edge * sqrt(4 * M_PI * VZ_MESH_DENSITY * pow(cutoff, 3) * shells);
}

vz_status vz_ewald_fit(const vz_ewald_request *request, const vz_cell *cell, double pair_cutoff,
                       vz_precision precision, vz_ewald *ewald) {
    VZ_REQUIRE(vz_cell_periodic_count(cell) >= 2,
               "potential: coulomb: pme needs a cell that is periodic along two or three axes; %s",
               vz_cell_periodic_count(cell) ? "for a wire take dsf, or a periodic cell with vacuum"
                                            : "a free cluster takes direct");
    VZ_TRY(vz_mesh_check(cell, "potential: coulomb: pme"));
    // Weak charges are resolved as well as those of 0.5 e.
    const double charge = ewald->largest_charge = fmax(ewald->largest_charge, 0.5);
    const double least = MIXED_ACCURACY * charge * charge;
    VZ_REQUIRE(precision == VZ_DOUBLE || request->accuracy >= least,
               "potential: coulomb: an accuracy of %g needs precision=double; mixed precision "
               "reaches %.2g with these charges",
               request->accuracy, least);
    ewald->accuracy = request->accuracy;
    ewald->cutoff =
        isnan(request->cutoff) ? fmax(pair_cutoff, LEAST_DEFAULT_CUTOFF) : request->cutoff;
    double low = 2 / ewald->cutoff, high = 7 / ewald->cutoff;
    for (int halving = 0; halving < 16; halving++) {
        const double middle = (low + high) / 2;
        const double error = charge * charge * force_error(middle, ewald->cutoff);
        *(error > share_of_accuracy(ewald) ? &low : &high) = middle;
    }
    ewald->alpha = high;
    return VZ_OK;
}

vz_mesh_settings vz_ewald_mesh(const vz_ewald *ewald, vz_precision precision) {
    const double charge = ewald->largest_charge, r = ewald->cutoff, x = ewald->alpha * r;
    const vz_damped_pair pair = vz_damped_pair_make(ewald->alpha, r, TAPER_POWER);
    const double inside =
        pow(r, 3) * (pair.offset / 3 + pair.tilt * pow(r, TAPER_POWER) / (TAPER_POWER + 3));
    const double outside =
        (M_2_SQRTPI * x * exp(-x * x) + (1 - 2 * x * x) * erfc(x)) / pow(2 * ewald->alpha, 2);
    return (vz_mesh_settings){ewald->alpha, share_of_accuracy(ewald), charge,
                              ewald->accuracy < SINGLE_MESH_ACCURACY * charge * charge ? VZ_DOUBLE
                                                                                       : precision,
                              .omitted = 4 * M_PI * (outside - inside)};
}

// What the pairs lack of Coulomb's law, S = 1/r − V, is smooth in r². These are −S′/r and S.
static double smooth_part(const vz_damped_pair *pair, bool is_energy, double r) {
    const double x = pair->alpha * r, taper = pair->tilt * pow(r, TAPER_POWER);
    return is_energy ? erf(x) / r - pair->offset - taper
                     : (erf(x) / r - M_2_SQRTPI * pair->alpha * exp(-x * x) + TAPER_POWER * taper) /
                           (r * r);
}

// Chebyshev coefficients of that part, in x = 2r²/cutoff² − 1.
static void fit_series(const vz_damped_pair *pair, bool is_energy,
                       double series[VZ_MOST_SERIES_TERMS]) {
    enum { NODES = 2 * VZ_MOST_SERIES_TERMS };
    memset(series, 0, VZ_MOST_SERIES_TERMS * sizeof *series);
    for (int node = 0; node < NODES; node++) {
        const double angle = M_PI * (node + 0.5) / NODES;
        const double value = smooth_part(pair, is_energy, pair->cutoff * cos(angle / 2));
        for (int n = 0; n < VZ_MOST_SERIES_TERMS; n++)
            series[n] += (n ? 2. : 1.) / NODES * value * cos(n * angle);
    }
}

// Cuts a Chebyshev series where its terms fall below `tolerance`, and turns it into powers of x.
static vz_ewald_polynomial polynomial_of(const double series[VZ_MOST_SERIES_TERMS],
                                         double tolerance) {
    vz_ewald_polynomial made = {VZ_MOST_SERIES_TERMS};
    while (made.count > 4 &&
           fabs(series[made.count - 1]) + fabs(series[made.count - 2]) < tolerance)
        made.count -= 2;
    double sum[VZ_MOST_SERIES_TERMS] = {0}, now[VZ_MOST_SERIES_TERMS + 1] = {1},
           before[VZ_MOST_SERIES_TERMS + 1] = {0, 1};
    for (int n = 0; n < made.count; n++)
        for (int d = n + 1; d >= 0; d--) { // T_{n+1} = 2x T_n − T_{n−1}, with T_{−1} = x
            if (d <= n)
                sum[d] += series[n] * now[d];
            const double next = (d ? 2 * now[d - 1] : 0) - before[d];
            before[d] = now[d];
            now[d] = next;
        }
    for (int d = 0; d < made.count; d++)
        made.coefficients[d] = (float)sum[d];
    return made;
}

// The series may add a quarter of the accuracy to a force, by the errors of all pairs.
static void add_series(const vz_ewald *ewald, const vz_damped_pair *pair, vz_records *records) {
    const double pairs = 4 * M_PI / 3 * VZ_MESH_DENSITY * pow(ewald->cutoff, 3);
    const double tolerance = ewald->accuracy / (4 * pow(ewald->largest_charge, 2) * sqrt(pairs));
    vz_ewald_series *made = vz_buffer_extend(&records->bytes, sizeof *made);
    double series[VZ_MOST_SERIES_TERMS];
    fit_series(pair, false, series);
    made->pull = polynomial_of(series, 2 * tolerance / ewald->cutoff);
    fit_series(pair, true, series);
    made->energy = polynomial_of(series, tolerance / 2);
}

// The cluster engine rounds each pair's force to 2⁻²² of the largest, which adds up to about ten
// such quanta. Larger forces are slow, and ions in contact reach 2 eV/Å for each e².
static void fit_cluster_ranges(const vz_ewald *ewald, vz_cluster_model *clusters) {
    const double square = pow(ewald->largest_charge, 2);
    const double allowed = vz_power_of_two_above(ewald->accuracy * VZ_TERM_QUANTA) / 2;
    const double wanted = vz_power_of_two_above(8 * square);
    clusters->largest_force = fmin(fmax(clusters->largest_force, wanted), allowed);
    clusters->largest_energy = fmax(clusters->largest_energy, wanted);
    if (allowed < 2 * square)
        clusters->kernel = NULL;
}

void vz_ewald_add_pairs(const vz_ewald *ewald, vz_records *records, vz_lj_tables *tables,
                        vz_cluster_model *clusters) {
    const vz_damped_pair pair = vz_damped_pair_make(ewald->alpha, ewald->cutoff, TAPER_POWER);
    vz_damped_pair_add(&pair, records, tables);
    if (records->precision == VZ_MIXED)
        add_series(ewald, &pair, records);
    fit_cluster_ranges(ewald, clusters);
    clusters->self_energy = tables->self_energy;
}

const vz_term *vz_ewald_term(const vz_potential *potential) {
    for (int t = 0; t < potential->count; t++)
        if (potential->terms[t].ewald)
            return &potential->terms[t];
    return NULL;
}
