// Two families of sums of exponentials and inverse powers:
//     Buckingham   V = A exp(−r/ρ) − C/r⁶ − D/r⁸
//     Morse        V = D₀ (exp(−2α(r − r₀)) − 2 exp(−α(r − r₀)))
#include "potential/family.h"
#include "potential/lj/tail.h"
#include "potential/spline/spline.h"

#include <string.h>
#include <xxhash.h>

#define CORE 0.3 // Å; below this an inverse power goes on as a straight line

typedef struct {
    double strengths[2], rates[2]; // eV and 1/Å
    double c, d;
} formula;

static vz_curve formula_at(const void *curve, double r) {
    const formula *f = curve;
    vz_curve sum = {0};
    for (int n = 0; n < 2 && f->strengths[n] != 0; n++) {
        const double term = f->strengths[n] * exp(-f->rates[n] * r);
        sum.value += term;
        sum.slope -= f->rates[n] * term;
    }
    const double held = fmax(r, CORE), s = 1 / (held * held), sixth = s * s * s;
    const double slope = (6 * f->c + 8 * f->d * s) * sixth / held;
    return (vz_curve){sum.value - (f->c + f->d * s) * sixth + slope * (r - held),
                      sum.slope + slope};
}

// Going inwards, the top of the barrier that follows the repulsion.
static double find_barrier(const formula *f, double cutoff) {
    if (f->c == 0 && f->d == 0)
        return 0;
    bool has_repelled = false;
    for (int n = (int)(100 * cutoff); n > 100 * CORE; n--) {
        const double slope = formula_at(f, n / 100.).slope;
        if (has_repelled && slope > 0)
            return n / 100.;
        has_repelled |= slope < 0;
    }
    return CORE;
}

// A pair's values are its cutoff, and then its family's.
#define PAIR_KEY(name, place) name, VZ_OPTION_REAL, (place) * sizeof(double)
#define PAIR_CUTOFF                                                                                \
    { PAIR_KEY("cutoff", 0), .unit = "Å", .sign = VZ_POSITIVE, .most = VZ_MAX_CUTOFF }

typedef struct {
    const char *title;
    const vz_option *pair_keys;
    formula (*formula_of)(const double *values);
} style;

static const vz_option buckingham_keys[] = {
    {PAIR_KEY("a", 1), "It is in eV.", "eV", .required = true, .sign = VZ_NOT_NEGATIVE,
     .most = 1e15},
    {PAIR_KEY("rho", 2), "It is in Å.", "Å", .required = true, .sign = VZ_POSITIVE,
     .most = VZ_MAX_CUTOFF},
    {PAIR_KEY("c", 3), .unit = "eV Å⁶", .fallback = "0", .most = 1e6},
    {PAIR_KEY("d", 4), .unit = "eV Å⁸", .fallback = "0", .most = 1e6},
    PAIR_CUTOFF,
    {0}};

static formula buckingham_of(const double *values) {
    return (formula){{values[1]}, {1 / values[2]}, values[3], values[4]};
}

static const vz_option morse_keys[] = {
    {PAIR_KEY("d0", 1), "It is the well's depth in eV.", "eV", .required = true,
     .sign = VZ_NOT_NEGATIVE, .most = 1e3},
    {PAIR_KEY("alpha", 2), "It is in 1/Å.", "1/Å", .required = true, .sign = VZ_POSITIVE},
    {PAIR_KEY("r0", 3), "It is in Å.", "Å", .required = true, .sign = VZ_POSITIVE,
     .most = VZ_MAX_CUTOFF},
    PAIR_CUTOFF,
    {0}};

static formula morse_of(const double *values) {
    const double depth = values[1], alpha = values[2], rise = exp(alpha * values[3]);
    return (formula){{depth * rise * rise, -2 * depth * rise}, {2 * alpha, alpha}};
}

typedef struct {
    const vz_node *pairs;
    double cutoff;
    bool shift, tail;
} settings;

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(settings, name)

static const vz_option options[] = {{KEY(pairs, NODE),
                                     "It is a map from pairs such as Mg-O to their parameters.",
                                     .required = true},
                                    {KEY(cutoff, REAL), "It is in Å.", "Å", .required = true,
                                     .sign = VZ_POSITIVE, .most = VZ_MAX_CUTOFF},
                                    {KEY(shift, BOOL)},
                                    {KEY(tail, BOOL)},
                                    {0}};

typedef struct {
    vz_spline_model splines;
    vz_given_pairs given;
    formula *formulas;
    vz_tail_formula tail;
} exponentials;

// In a uniform fluid: U = 2π/V ∫ r² v dr, and each diagonal virial is U + 2π/3V r³ v at the cutoff.
static vz_tail tail_of(const void *model, int a, int b) {
    const vz_spline_pair *pair = vz_spline_pair_find(model, a, b);
    const formula *f = pair->curve;
    const double r = pair->cutoff;
    double integral = -f->c / (3 * pow(r, 3)) - f->d / (5 * pow(r, 5));
    for (int n = 0; n < 2 && f->strengths[n] != 0; n++) {
        const double x = f->rates[n] * r;
        integral += f->strengths[n] * exp(-x) * (x * x + 2 * x + 2) / pow(f->rates[n], 3);
    }
    return (vz_tail){2 * M_PI * integral,
                     2 * M_PI * (integral + pow(r, 3) * formula_at(f, r).value / 3)};
}

static vz_status check(const void *model, const vz_types *present, const vz_structure *structure) {
    (void)present;
    VZ_REQUIRE(!((const exponentials *)model)->tail.of_pair ||
                   vz_cell_periodic_count(&structure->cell) == 3,
               "potential: a tail correction needs a cell that is periodic along all three axes");
    return VZ_OK;
}

static void release(void *given) {
    exponentials *model = given;
    free(model->splines.pairs);
    free(model->given.pairs);
    free(model->formulas);
}

static vz_status add_pair(const style *form, const vz_pair_values *given, double cutoff,
                          exponentials *model) {
    formula *f = &model->formulas[model->splines.count];
    *f = form->formula_of(given->values);
    VZ_REQUIRE(f->strengths[0] == 0 || (f->rates[0] <= 25 && f->strengths[0] <= 1e15),
               "pairs: %s-%s is too steep: its repulsion must fall by e over 0.04 Å or more, from "
               "at most 1e15 eV",
               vz_element_symbol(given->elements[0]), vz_element_symbol(given->elements[1]));
    cutoff = isnan(given->values[0]) ? cutoff : given->values[0];
    model->splines.pairs[model->splines.count++] = (vz_spline_pair){
        {given->elements[0], given->elements[1]}, cutoff, find_barrier(f, cutoff), f};
    return VZ_OK;
}

static vz_status load(const void *given, vz_term *term) {
    const settings *keys = given;
    const style *form = term->family->style;
    exponentials *model = term->model = VZ_NEW(exponentials, 1);
    term->release = release;
    VZ_REQUIRE(!keys->shift || !keys->tail,
               "'shift' and 'tail' exclude each other: the tail completes the unshifted potential");
    VZ_TRY(vz_given_pairs_parse(keys->pairs, form->pair_keys, &model->given));
    VZ_REQUIRE(model->given.count > 0, "'pairs' is empty");
    model->splines =
        (vz_spline_model){formula_at, 0, VZ_NEW(vz_spline_pair, model->given.count), keys->shift};
    model->formulas = VZ_NEW(formula, model->given.count);
    bool can_collapse = false;
    for (size_t p = 0; p < model->given.count; p++) {
        VZ_TRY(add_pair(form, &model->given.pairs[p], keys->cutoff, model));
        can_collapse |= model->splines.pairs[p].least_distance > 0;
    }
    term->name = vz_format("%s", term->family->name);
    term->fingerprint = vz_given_pairs_hash(
        &model->given, XXH3_64bits_withSeed(term->name, strlen(term->name), keys->tail));
    const double cutoff = vz_spline_term_finish(term);
    term->description =
        vz_format("%s pairs, %s at %g Å%s", form->title, keys->shift ? "shifted" : "truncated",
                  cutoff, keys->tail ? " with a tail correction" : "");
    if (can_collapse)
        term->excursion = vz_format(
            "came within the barrier of a Buckingham pair, where the energy falls without bound");
    if (keys->tail) {
        model->tail = (vz_tail_formula){tail_of, model};
        term->globals[0] = (vz_global_term){&vz_tail_correction, &model->tail};
    }
    term->check = check;
    return VZ_OK;
}

static const style buckingham = {"Buckingham", buckingham_keys, buckingham_of},
                   morse = {"Morse", morse_keys, morse_of};

const vz_family vz_buckingham_family = {"buckingham", options, sizeof(settings), load,
                                        .style = &buckingham};
const vz_family vz_morse_family = {"morse", options, sizeof(settings), load, .style = &morse};
