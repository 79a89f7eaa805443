#include "potential/spline/spline.h"

#include "physics/classical/pair_spline.h"
#include "potential/coulomb/ewald.h"
#include "potential/thread_plan.h"

#include <xxhash.h>

VZ_SIMD_DECLARE(vz_force_kernel, vz_spline_kernel);
VZ_SIMD_DECLARE(vz_cluster_kernel, vz_spline_clusters);

// Points in 1 Å. A force that falls by e in 0.2 Å has a relative error of 1e-6, or of 1e-8.
enum { MIXED_POINTS = 100, DOUBLE_POINTS = 500 };

const vz_spline_pair *vz_spline_pair_find(const vz_spline_model *model, int a, int b) {
    for (const vz_spline_pair *pair = model->pairs; pair < model->pairs + model->count; pair++)
        if (pair->elements[0] == VZ_MIN(a, b) && pair->elements[1] == VZ_MAX(a, b))
            return pair;
    return NULL;
}

static bool has_pair(const void *model, int a, int b) {
    return vz_spline_pair_find(model, a, b);
}

// Terms spill from where a pair's energy passes 25 times its well's depth, or else 2 eV.
static void widen_ranges(const vz_spline_model *model, const vz_spline_pair *pair,
                         vz_cluster_model *clusters) {
    double depth = 0, force = 0, energy = 0;
    for (int n = (int)(20 * pair->cutoff); n > 20 * pair->least_distance; n--) {
        const vz_curve curve = model->at(pair->curve, n / 20.);
        depth = fmax(depth, -curve.value);
        if (force > 0 && curve.value > (depth > 1e-3 ? fmin(25 * depth, 2) : 2))
            break;
        force = fmax(force, fabs(curve.slope));
        energy = fmax(energy, fabs(curve.value));
    }
    clusters->largest_force = fmax(clusters->largest_force, vz_power_of_two_above(fmin(force, 32)));
    clusters->largest_energy =
        fmax(clusters->largest_energy, vz_power_of_two_above(fmin(energy, 32)));
}

// `pair` may be NULL.
static void add_spline(const vz_spline_model *model, const vz_spline_pair *pair,
                       vz_spline_grid grid, vz_records *records) {
    const double step = 1 / grid.inverse_step;
    const double shift = pair && model->shift ? model->at(pair->curve, pair->cutoff).value : 0;
    vz_curve low = pair ? model->at(pair->curve, 0) : (vz_curve){0};
    for (int k = 0; k < grid.intervals; k++) {
        if (!pair || k * step > pair->cutoff - 1e-9) {
            vz_records_add(records, (double[4]){0});
            continue;
        }
        const vz_curve high = model->at(pair->curve, (k + 1) * step);
        vz_records_add_cubic(records, (double[2]){low.value - shift, high.value - shift},
                             (double[2]){low.slope * step, high.slope * step});
        low = high;
    }
}

static void plan_for_gpu(const vz_evaluator *evaluator, vz_precision precision, bool has_many_atoms,
                         vz_gpu_plan *plan) {
    (void)precision;
    if (has_many_atoms)
        vz_plan_pair_threads(evaluator, "spline_threads", plan);
}

// `term` and `ewald` are NULL, or else the arguments of prepare_with_ewald().
static vz_evaluator make_evaluator(const vz_spline_model *model, const vz_term *term,
                                   const vz_types *present, const vz_ewald *ewald, vz_simd simd,
                                   vz_precision precision) {
    const int types = present->count;
    vz_records records = vz_records_start(precision);
    vz_pair_spline_tables tables = {{types, vz_records_next(&records)}, .spline_cutoff = 1};
    vz_cluster_model clusters = {
        VZ_SIMD_PICK(vz_cluster_kernel, vz_spline_clusters, simd, VZ_MIXED), 0x1p-10, 0x1p-10};
    VZ_AUTO_FREE const vz_spline_pair **pairs = VZ_NEW(const vz_spline_pair *, types *types);
    double longest = 0;
    for (int n = 0; n < types * types; n++) {
        const int a = present->elements[n / types], b = present->elements[n % types];
        pairs[n] = !term || vz_term_acts(term, a, b) ? vz_spline_pair_find(model, a, b) : NULL;
        vz_records_add(&records, (double[4]){pairs[n] ? pairs[n]->least_distance : 0});
        if (!pairs[n])
            continue;
        tables.spline_cutoff = longest = fmax(longest, pairs[n]->cutoff);
        tables.least_distance = fmax(tables.least_distance, pairs[n]->least_distance);
        widen_ranges(model, pairs[n], &clusters);
    }
    const int points = precision == VZ_DOUBLE ? DOUBLE_POINTS : MIXED_POINTS;
    tables.base.cutoff = tables.spline_cutoff;
    tables.grid = (vz_spline_grid){points, (int)ceil(points * tables.spline_cutoff - 1e-6)};
    tables.splines = vz_records_next(&records);
    for (int n = 0; n < types * types; n++)
        add_spline(model, pairs[n], tables.grid, &records);
    if (ewald)
        vz_ewald_add_pairs(ewald, &records, &tables.base, &clusters);
    vz_evaluator evaluator = {.kernel =
                                  VZ_SIMD_PICK(vz_force_kernel, vz_spline_kernel, simd, precision),
                              .device_kernel = "spline_forces",
                              .plan_for_gpu = plan_for_gpu,
                              .cutoff = tables.base.cutoff,
                              .flops = {.pair = ewald ? 30 : 15},
                              .atom_cost = 100,
                              .pair_cost = 9,
                              .clusters = clusters,
                              .tags_charges = ewald};
    vz_records_finish(&records, &tables, sizeof tables, &evaluator);
    return evaluator;
}

static vz_evaluator prepare(const void *model, const vz_types *present, vz_simd simd,
                            vz_precision precision) {
    return make_evaluator(model, NULL, present, NULL, simd, precision);
}

static vz_evaluator prepare_with_ewald(const vz_term *term, const vz_types *present,
                                       const vz_ewald *ewald, vz_simd simd,
                                       vz_precision precision) {
    return make_evaluator(term->model, term, present, ewald, simd, precision);
}

// All pairs share one grid, on whose points a curve can end.
double vz_spline_term_finish(vz_term *term) {
    const vz_spline_model *model = term->model;
    bool is_known[VZ_LAST_ELEMENT + 1] = {false};
    double longest = 0;
    for (size_t p = 0; p < model->count; p++)
        longest = fmax(longest, model->pairs[p].cutoff);
    for (vz_spline_pair *pair = model->pairs; pair < model->pairs + model->count; pair++) {
        if (pair->cutoff < longest)
            pair->cutoff =
                fmin(fmax(round(pair->cutoff * MIXED_POINTS), 1) / MIXED_POINTS, longest);
        is_known[pair->elements[0]] = is_known[pair->elements[1]] = true;
        const double numbers[] = {pair->elements[0], pair->elements[1], pair->cutoff, model->shift};
        term->fingerprint ^= XXH3_64bits(numbers, sizeof numbers);
    }
    for (int element = 1; element <= VZ_LAST_ELEMENT; element++)
        if (is_known[element])
            term->types.elements[term->types.count++] = (uint8_t)element;
    term->is_pairwise = true;
    term->has_pair = has_pair;
    term->prepare = prepare;
    term->prepare_with_ewald = prepare_with_ewald;
    return longest;
}
