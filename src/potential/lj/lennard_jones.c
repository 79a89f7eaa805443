// Lennard-Jones pairs, V = 4ε((σ/r)¹² − (σ/r)⁶) within a cutoff, with optional Coulomb forces.
#include "potential/family.h"

#include "physics/classical/classical_tables.h"
#include "potential/coulomb/coulomb.h"
#include "potential/kernel/records.h"
#include "potential/lj/tail.h"
#include "potential/parameters.h"
#include "potential/thread_plan.h"

#include <xxhash.h>

VZ_SIMD_DECLARE(vz_force_kernel, vz_lj_kernel);
VZ_SIMD_DECLARE(vz_cluster_kernel, vz_lj_clusters);
VZ_SIMD_DECLARE(vz_cluster_kernel, vz_ion_clusters);

#define MOST_EPSILON 1e3 // eV

typedef enum { LORENTZ_BERTHELOT, GEOMETRIC, SIXTH_POWER } mixing_rule;

static const char *const mixing_names[] = {"lorentz-berthelot", "geometric", "sixth-power", NULL};
static const char *const coulomb_names[] = {"none", "direct", "dsf", "pme", NULL};

typedef struct {
    const vz_node *epsilon, *sigma, *pairs, *charges;
    double cutoff, coulomb_cutoff, damping, accuracy;
    mixing_rule mixing;
    vz_coulomb_method coulomb;
    bool shift, tail;
} settings;

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(settings, name)

static const vz_option options[] = {
    {KEY(epsilon, NODE)},
    {KEY(sigma, NODE)},
    {KEY(cutoff, REAL), "It is in Å, and often 2.5 sigma.", "Å", .required = true,
     .sign = VZ_POSITIVE, .most = VZ_MAX_CUTOFF},
    {KEY(mixing, CHOICE), .fallback = "lorentz-berthelot", .choices = mixing_names},
    {KEY(pairs, NODE)},
    {KEY(shift, BOOL)},
    {KEY(tail, BOOL)},
    {KEY(coulomb, CHOICE), .fallback = "none", .choices = coulomb_names},
    {KEY(charges, NODE)},
    {KEY(coulomb_cutoff, REAL), .unit = "Å", .sign = VZ_POSITIVE, .most = VZ_MAX_CUTOFF},
    {KEY(damping, REAL), .unit = "1/Å", .sign = VZ_NOT_NEGATIVE, .most = 2},
    {KEY(accuracy, REAL), .sign = VZ_POSITIVE},
    {0}};

typedef struct {
    double epsilon, sigma, cutoff;
} bond;

static const vz_option pair_options[] = {
    {"epsilon", VZ_OPTION_REAL, offsetof(bond, epsilon), "It is in eV.", "eV", .required = true,
     .sign = VZ_NOT_NEGATIVE, .most = MOST_EPSILON},
    {"sigma", VZ_OPTION_REAL, offsetof(bond, sigma), "It is in Å.", "Å", .required = true,
     .sign = VZ_NOT_NEGATIVE, .most = VZ_MAX_CUTOFF},
    {"cutoff", VZ_OPTION_REAL, offsetof(bond, cutoff), .unit = "Å", .sign = VZ_POSITIVE,
     .most = VZ_MAX_CUTOFF},
    {0}};

typedef struct {
    settings keys; // its nodes are not kept
    vz_element_values epsilon, sigma;
    vz_given_pairs given;
    vz_coulomb coulomb;
    vz_tail_formula tail;
} lennard_jones;

static bond mix(mixing_rule rule, bond x, bond y) {
    const double mean = sqrt(x.epsilon * y.epsilon);
    const double sixth = (pow(x.sigma, 6) + pow(y.sigma, 6)) / 2;
    if (rule == SIXTH_POWER && sixth > 0)
        return (bond){mean * pow(x.sigma * y.sigma, 3) / sixth, pow(sixth, 1. / 6), x.cutoff};
    return (bond){mean, rule == GEOMETRIC ? sqrt(x.sigma * y.sigma) : (x.sigma + y.sigma) / 2,
                  x.cutoff};
}

static bond bond_of(const lennard_jones *model, int a, int b) {
    const double *given = vz_given_pairs_find(&model->given, a, b), cutoff = model->keys.cutoff;
    if (given)
        return (bond){given[0], given[1], isnan(given[2]) ? cutoff : given[2]};
    const bond x = {model->epsilon[a], model->sigma[a], cutoff},
               y = {model->epsilon[b], model->sigma[b], cutoff};
    return a == b ? x : mix(model->keys.mixing, x, y);
}

static bool has_pair(const void *model, int a, int b) {
    const bond pair = bond_of(model, a, b);
    return !isnan(pair.epsilon) && !isnan(pair.sigma);
}

// In a uniform fluid: U = 2π/V ∫ r² v dr, and each diagonal virial −2π/3V ∫ r³ v′ dr.
static vz_tail tail_of(const void *model, int a, int b) {
    const bond pair = bond_of(model, a, b);
    const double sixth = pow(pair.sigma / pair.cutoff, 6);
    const double scale = 8 * M_PI / 9 * pair.epsilon * pow(pair.cutoff, 3) * sixth;
    return (vz_tail){scale * (sixth - 3), scale * (4 * sixth - 6)};
}

// Terms spill below about 0.83σ, where a pair's energy passes 25ε.
static void widen_ranges(bond pair, vz_cluster_model *clusters) {
    const double force = pair.sigma > 0 ? 512 * pair.epsilon / pair.sigma : 0;
    clusters->largest_force = fmax(clusters->largest_force, vz_power_of_two_above(force));
    clusters->largest_energy =
        fmax(clusters->largest_energy, vz_power_of_two_above(8 * pair.epsilon));
    clusters->repulsive_range = fmax(clusters->repulsive_range, pow(2, 1. / 6) * pair.sigma);
}

// `term` and `ewald` are NULL, or else the arguments of prepare_with_ewald().
static vz_evaluator make_evaluator(const lennard_jones *model, const vz_term *term,
                                   const vz_types *present, const vz_ewald *ewald, vz_simd simd,
                                   vz_precision precision) {
    vz_records records = vz_records_start(precision);
    vz_lj_tables tables = {present->count, vz_records_next(&records)};
    vz_cluster_model clusters = {0};
    for (int a = 0; a < present->count; a++)
        for (int b = 0; b < present->count; b++) {
            const int first = present->elements[a], second = present->elements[b];
            const bool acts =
                term ? vz_term_acts(term, first, second) : has_pair(model, first, second);
            const bond pair =
                acts ? bond_of(model, first, second) : (bond){.cutoff = model->keys.cutoff};
            const double attraction = 24 * pair.epsilon * pow(pair.sigma, 6);
            const double sixth = pow(pair.sigma / pair.cutoff, 6);
            const double shift = model->keys.shift ? 4 * pair.epsilon * sixth * (sixth - 1) : 0;
            vz_records_add(&records, (double[4]){2 * attraction * pow(pair.sigma, 6), attraction,
                                                 pair.cutoff * pair.cutoff, shift});
            tables.cutoff = fmax(tables.cutoff, pair.cutoff);
            widen_ranges(pair, &clusters);
        }
    if (model->keys.coulomb == VZ_NO_COULOMB)
        clusters.kernel = VZ_SIMD_PICK(vz_cluster_kernel, vz_lj_clusters, simd, VZ_MIXED);
    if (model->keys.coulomb == VZ_DSF)
        vz_coulomb_add_dsf(&model->coulomb, &records, &tables);
    if (ewald) {
        clusters.kernel = VZ_SIMD_PICK(vz_cluster_kernel, vz_ion_clusters, simd, VZ_MIXED);
        vz_ewald_add_pairs(ewald, &records, &tables, &clusters);
    }
    vz_evaluator evaluator = {.kernel =
                                  VZ_SIMD_PICK(vz_force_kernel, vz_lj_kernel, simd, precision),
                              .device_kernel = "lj_forces",
                              .plan_for_gpu = vz_plan_lj_threads,
                              .cutoff = tables.cutoff,
                              .flops = {.pair = 12}, // each pair once
                              .atom_cost = 100,
                              .pair_cost = 8,
                              .clusters = clusters,
                              .tags_charges = ewald || model->keys.coulomb == VZ_DSF};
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

static vz_status check(const void *given, const vz_types *present, const vz_structure *structure) {
    const lennard_jones *model = given;
    VZ_REQUIRE(!model->keys.tail || vz_cell_periodic_count(&structure->cell) == 3,
               "potential: a tail correction needs a cell that is periodic along all three axes");
    return vz_coulomb_check(&model->coulomb, present, structure);
}

static void release(void *model) {
    free(((lennard_jones *)model)->given.pairs);
}

// An element is known through `epsilon` and `sigma`, or through any pair that is given for it.
static vz_status find_elements(lennard_jones *model, vz_types *types) {
    for (int element = 1; element <= VZ_LAST_ELEMENT; element++) {
        const bond like = bond_of(model, element, element);
        model->epsilon[element] = like.epsilon;
        model->sigma[element] = like.sigma;
        bool is_known = has_pair(model, element, element);
        for (int other = 1; other <= VZ_LAST_ELEMENT; other++)
            is_known |= vz_given_pairs_find(&model->given, element, other) != NULL;
        if (is_known)
            types->elements[types->count++] = (uint8_t)element;
    }
    VZ_REQUIRE(types->count > 0, "no element has both an 'epsilon' (eV) and a 'sigma' (Å)");
    return VZ_OK;
}

static vz_status check_keys(settings *keys) {
    VZ_REQUIRE(!keys->shift || !keys->tail,
               "'shift' and 'tail' exclude each other: the tail completes the unshifted potential");
    VZ_REQUIRE(keys->coulomb != VZ_NO_COULOMB || !keys->charges,
               "'charges' need coulomb: direct for a cluster, or coulomb: pme or dsf");
    VZ_REQUIRE(keys->coulomb == VZ_DSF || isnan(keys->damping), "'damping' needs coulomb: dsf");
    VZ_REQUIRE(keys->coulomb == VZ_DSF || keys->coulomb == VZ_PME || isnan(keys->coulomb_cutoff),
               "'coulomb_cutoff' needs coulomb: pme or dsf");
    VZ_REQUIRE(keys->coulomb == VZ_PME || isnan(keys->accuracy), "'accuracy' needs coulomb: pme");
    keys->damping = isnan(keys->damping) ? VZ_DEFAULT_DAMPING : keys->damping;
    keys->coulomb_cutoff = isnan(keys->coulomb_cutoff) ? keys->cutoff : keys->coulomb_cutoff;
    return VZ_OK;
}

static uint64_t fingerprint(const lennard_jones *model) {
    const settings *keys = &model->keys;
    const double numbers[] = {keys->cutoff,  keys->coulomb_cutoff, keys->damping, keys->mixing,
                              keys->coulomb, keys->shift,          keys->tail};
    uint64_t hash = XXH3_64bits(numbers, sizeof numbers);
    const double *const lists[] = {model->epsilon, model->sigma, model->coulomb.charges};
    for (size_t n = 0; n < VZ_COUNT(lists); n++)
        hash = XXH3_64bits_withSeed(lists[n], sizeof(vz_element_values), hash);
    return vz_given_pairs_hash(&model->given, hash);
}

static vz_status load(const void *given, vz_term *term) {
    lennard_jones *model = term->model = VZ_NEW(lennard_jones, 1);
    term->release = release;
    settings *keys = &model->keys;
    *keys = *(const settings *)given;
    if (keys->coulomb == VZ_PME)
        VZ_TRY(vz_ewald_request_make(keys->coulomb_cutoff, keys->accuracy, &model->coulomb.ewald));
    VZ_TRY(check_keys(keys));
    VZ_TRY(vz_element_values_parse(keys->epsilon, VZ_NOT_NEGATIVE, MOST_EPSILON, model->epsilon));
    VZ_TRY(vz_element_values_parse(keys->sigma, VZ_NOT_NEGATIVE, VZ_MAX_CUTOFF, model->sigma));
    VZ_TRY(
        vz_element_values_parse(keys->charges, VZ_ANY_SIGN, VZ_MAX_CHARGE, model->coulomb.charges));
    VZ_TRY(vz_given_pairs_parse(keys->pairs, pair_options, &model->given));
    VZ_TRY(find_elements(model, &term->types));

    static const char *const sums[] = {"", ", direct Coulomb sum", ", damped shifted Coulomb force",
                                       ", particle-mesh Ewald"};
    const char *ending = keys->shift ? "shifted" : "truncated";
    term->name = vz_format("lj");
    term->description = vz_format("Lennard-Jones, %s at %g Å%s%s", ending, keys->cutoff,
                                  keys->tail ? " with a tail correction" : "", sums[keys->coulomb]);
    term->fingerprint = fingerprint(model);
    model->coulomb.method = keys->coulomb;
    model->coulomb.cutoff = keys->coulomb_cutoff;
    model->coulomb.damping = keys->damping;
    vz_coulomb_attach(&model->coulomb, term);
    model->tail = (vz_tail_formula){tail_of, model};
    if (keys->tail)
        term->globals[1] = (vz_global_term){&vz_tail_correction, &model->tail};
    term->has_pair = has_pair;
    term->is_pairwise = true;
    term->check = check;
    term->prepare = prepare;
    term->prepare_with_ewald = prepare_with_ewald;
    return VZ_OK;
}

extern const struct vz_narrow_formulas vz_lj_narrow;

const vz_family vz_lj_family = {"lj", options, sizeof(settings), load, .narrow = &vz_lj_narrow};
