#include "potential/coulomb/coulomb.h"

#include "core/units.h"
#include "potential/coulomb/direct.h"
#include "potential/family.h"
#include "potential/thread_plan.h"

#include <xxhash.h>

VZ_SIMD_DECLARE(vz_force_kernel, vz_lj_kernel);
VZ_SIMD_DECLARE(vz_cluster_kernel, vz_ion_clusters);

// The direct sum's local part has no forces. Its lists serve to refuse atoms that coincide.
#define CONTACT_RANGE 1.0 // Å

void vz_coulomb_attach(const vz_coulomb *coulomb, vz_term *term) {
    if (coulomb->method != VZ_NO_COULOMB)
        term->charges = coulomb->charges;
    if (coulomb->method == VZ_DIRECT_SUM || coulomb->ewald.is_default)
        term->globals[0] = (vz_global_term){&vz_direct_coulomb_sum};
    if (coulomb->method != VZ_PME)
        return;
    term->ewald = &coulomb->ewald;
    const double numbers[] = {fmax(coulomb->ewald.cutoff, 0), coulomb->ewald.accuracy};
    term->fingerprint = XXH3_64bits_withSeed(numbers, sizeof numbers, term->fingerprint);
}

vz_status vz_coulomb_check(const vz_coulomb *coulomb, const vz_types *present,
                           const vz_structure *structure) {
    const bool is_free = vz_cell_periodic_count(&structure->cell) == 0;
    const bool is_direct =
        coulomb->method == VZ_DIRECT_SUM || (coulomb->ewald.is_default && is_free);
    VZ_REQUIRE(!is_direct || is_free,
               "potential: coulomb: direct is for free clusters; a periodic cell takes pme or dsf");
    VZ_REQUIRE(!is_direct || structure->total <= VZ_MOST_DIRECT_CHARGES,
               "potential: coulomb: direct is limited to %d atoms; take dsf",
               VZ_MOST_DIRECT_CHARGES);
    for (int t = 0; t < present->count && coulomb->method != VZ_NO_COULOMB; t++)
        VZ_REQUIRE(structure->has_charges || !isnan(coulomb->charges[present->elements[t]]),
                   "potential: %s has no charge; give the structure a 'charge' column, or the "
                   "potential a map such as charges: {Na: 1, Cl: -1}",
                   vz_element_symbol(present->elements[t]));
    return VZ_OK;
}

vz_damped_pair vz_damped_pair_make(double alpha, double cutoff, int power) {
    const double edge = erfc(alpha * cutoff) / cutoff;
    const double force = (edge + M_2_SQRTPI * alpha * exp(-pow(alpha * cutoff, 2))) / cutoff;
    return (vz_damped_pair){alpha, cutoff, power, -edge - force * cutoff / power,
                            force / (power * pow(cutoff, power - 1))};
}

void vz_damped_pair_add(const vz_damped_pair *pair, vz_records *records, vz_lj_tables *tables) {
    const double cutoff = pair->cutoff, alpha = pair->alpha, offset = pair->offset;
    // The table's error falls as (α·step)³, and is below the precision's own.
    const double per_width = records->precision == VZ_DOUBLE ? 2000 : 100;
    const int intervals = (int)(per_width * (1 + alpha * cutoff));
    const double step = cutoff / intervals;
    tables->coulomb = vz_records_next(records);
    tables->coulomb_grid = (vz_spline_grid){1 / step, intervals};
    tables->coulomb_cutoff = cutoff;
    tables->self_energy = VZ_COULOMB * (offset - M_2_SQRTPI * alpha) / 2;
    tables->cutoff = fmax(tables->cutoff, cutoff);
    for (int k = 0; k < intervals; k++) {
        double values[2], slopes[2];
        for (int end = 0; end < 2; end++) {
            const double r = (k + end) * step, rise = pair->tilt * pow(r, pair->power);
            values[end] = VZ_COULOMB * (erfc(alpha * r) + (offset + rise) * r);
            slopes[end] =
                VZ_COULOMB * step *
                (offset + (pair->power + 1) * rise - M_2_SQRTPI * alpha * exp(-pow(alpha * r, 2)));
        }
        vz_records_add_cubic(records, values, slopes);
    }
}

void vz_coulomb_add_dsf(const vz_coulomb *coulomb, vz_records *records, vz_lj_tables *tables) {
    const vz_damped_pair pair = vz_damped_pair_make(coulomb->damping, coulomb->cutoff, 1);
    vz_damped_pair_add(&pair, records, tables);
}

// The Lennard-Jones kernel does the work, with no repulsion or attraction between any types.
static vz_evaluator make_evaluator(const vz_coulomb *coulomb, const vz_types *present,
                                   const vz_ewald *ewald, vz_simd simd, vz_precision precision) {
    vz_records records = vz_records_start(precision);
    vz_lj_tables tables = {present->count, vz_records_next(&records)};
    for (int pair = 0; pair < present->count * present->count; pair++)
        vz_records_add(&records, (double[4]){0});
    vz_cluster_model clusters = {
        ewald ? VZ_SIMD_PICK(vz_cluster_kernel, vz_ion_clusters, simd, VZ_MIXED) : NULL};
    if (ewald)
        vz_ewald_add_pairs(ewald, &records, &tables, &clusters);
    else if (coulomb->method == VZ_DSF)
        vz_coulomb_add_dsf(coulomb, &records, &tables);
    else
        tables.cutoff = CONTACT_RANGE;
    vz_evaluator evaluator = {.kernel =
                                  VZ_SIMD_PICK(vz_force_kernel, vz_lj_kernel, simd, precision),
                              .device_kernel = "lj_forces",
                              .plan_for_gpu = vz_plan_lj_threads,
                              .cutoff = tables.cutoff,
                              .flops = {.pair = 20},
                              .atom_cost = 100,
                              .pair_cost = 8,
                              .clusters = clusters,
                              .tags_charges = ewald || coulomb->method == VZ_DSF};
    vz_records_finish(&records, &tables, sizeof tables, &evaluator);
    return evaluator;
}

static vz_evaluator prepare(const void *model, const vz_types *present, vz_simd simd,
                            vz_precision precision) {
    return make_evaluator(model, present, NULL, simd, precision);
}

static vz_evaluator prepare_with_ewald(const vz_term *term, const vz_types *present,
                                       const vz_ewald *ewald, vz_simd simd,
                                       vz_precision precision) {
    return make_evaluator(term->model, present, ewald, simd, precision);
}

static vz_status check(const void *model, const vz_types *present, const vz_structure *structure) {
    return vz_coulomb_check(model, present, structure);
}

typedef struct {
    enum { BY_CELL = -1, DIRECT, DSF, PME } method;
    const vz_node *charges;
    double cutoff, damping, accuracy;
} settings;

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(settings, name)

static const vz_option options[] = {
    {KEY(method, CHOICE), .choices = (const char *const[]){"direct", "dsf", "pme", NULL}},
    {KEY(charges, NODE)},
    {KEY(cutoff, REAL), .unit = "Å", .sign = VZ_POSITIVE, .most = VZ_MAX_CUTOFF},
    {KEY(damping, REAL), .unit = "1/Å", .sign = VZ_NOT_NEGATIVE, .most = 2},
    {KEY(accuracy, REAL), .sign = VZ_POSITIVE},
    {0}};

static vz_status choose_method(const settings *keys, vz_coulomb *coulomb) {
    const bool is_dsf = keys->method == DSF, is_direct = keys->method == DIRECT;
    VZ_REQUIRE(!is_dsf || !isnan(keys->cutoff),
               "method: dsf needs a 'cutoff' in Å, often 10 to 12");
    VZ_REQUIRE(is_dsf || isnan(keys->damping), "'damping' needs method: dsf");
    VZ_REQUIRE(!is_direct || isnan(keys->cutoff), "'cutoff' needs method: pme or dsf");
    VZ_REQUIRE(!(is_dsf || is_direct) || isnan(keys->accuracy), "'accuracy' needs method: pme");
    coulomb->method = is_dsf ? VZ_DSF : is_direct ? VZ_DIRECT_SUM : VZ_PME;
    coulomb->cutoff = is_dsf ? keys->cutoff : 0;
    coulomb->damping = isnan(keys->damping) ? VZ_DEFAULT_DAMPING : keys->damping;
    if (coulomb->method != VZ_PME)
        return VZ_OK;
    VZ_TRY(vz_ewald_request_make(keys->cutoff, keys->accuracy, &coulomb->ewald));
    coulomb->ewald.is_default = keys->method == BY_CELL;
    coulomb->ewald.is_alone = true;
    return VZ_OK;
}

static char *describe(const vz_coulomb *coulomb) {
    if (coulomb->method == VZ_PME)
        return vz_format("%sparticle-mesh Ewald to an accuracy of %g",
                         coulomb->ewald.is_default ? "Coulomb forces, in a periodic cell by " : "",
                         coulomb->ewald.accuracy);
    return coulomb->method == VZ_DSF
               ? vz_format("damped shifted Coulomb force, cutoff %g Å, damping %g/Å",
                           coulomb->cutoff, coulomb->damping)
               : vz_format("direct Coulomb sum");
}

static vz_status load(const void *given, vz_term *term) {
    const settings *keys = given;
    vz_coulomb *coulomb = term->model = VZ_NEW(vz_coulomb, 1);
    VZ_TRY(choose_method(keys, coulomb));
    VZ_TRY(vz_element_values_parse(keys->charges, VZ_ANY_SIGN, VZ_MAX_CHARGE, coulomb->charges));
    term->name = vz_format("coulomb");
    term->description = describe(coulomb);
    const double numbers[] = {coulomb->method, coulomb->cutoff, coulomb->damping};
    term->fingerprint = XXH3_64bits_withSeed(coulomb->charges, sizeof coulomb->charges,
                                             XXH3_64bits(numbers, sizeof numbers));
    vz_coulomb_attach(coulomb, term);
    if (coulomb->method == VZ_PME)
        term->prepare_with_ewald = prepare_with_ewald;
    term->types = vz_types_all();
    term->is_pairwise = true;
    term->check = check;
    term->prepare = prepare;
    return VZ_OK;
}

extern const struct vz_narrow_formulas vz_lj_narrow;

const vz_family vz_coulomb_family = {"coulomb", options, sizeof(settings), load,
                                     .narrow = &vz_lj_narrow};
