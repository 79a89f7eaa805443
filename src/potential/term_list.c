#include "potential/term_list.h"

#include "core/number.h"
#include "potential/coulomb/ewald.h"
#include "potential/coulomb/mesh_sum.h"
#include "potential/family.h"
#include "potential/host.h"

#include <ctype.h>
#include <string.h>

enum { MANY_ATOMS = 8000 };

// The first of a term's unassigned labels that reads as the element, as Si(D) does, or NULL.
static const char *label_like(const vz_term *term, const char *symbol) {
    const size_t length = strlen(symbol);
    for (const char *label = term->unassigned_labels; label; label = strchr(label, ' ')) {
        label += *label == ' ';
        if (strncmp(label, symbol, length) == 0 && !isalpha((unsigned char)label[length]))
            return label;
    }
    return NULL;
}

// `label` is one of the unassigned labels of the term `labelled`, or NULL.
static vz_status refuse_element(int64_t atom, const char *symbol, const char *name,
                                const vz_types *known, const vz_term *labelled, const char *label) {
    VZ_AUTO_FREE char *names = vz_types_names(known);
    VZ_AUTO_FREE char *advice =
        label ? vz_format(". To let one of its labels (%s) stand for %s, give potential={kind: %s, "
                          "%s: %s, labels: {%.*s: %s}}",
                          labelled->unassigned_labels, symbol, labelled->family->name,
                          labelled->family->keys->key, labelled->name, (int)strcspn(label, " "),
                          label, symbol)
              : NULL;
    return VZ_FAIL(VZ_BAD_INPUT, "%s %lld is %s, an element that %s lacks; it has %s%s",
                   atom < 0 ? "type" : "atom", llabs(atom), symbol, name, names,
                   advice ? advice : "");
}

// A file that needs `labels` is refused also where another term has the element, as ZBL has all.
static vz_status check_element(const vz_potential *potential, int64_t atom, int element) {
    const char *symbol = vz_element_symbol(element);
    const vz_term *labelled = NULL;
    vz_types known = {0};
    for (const vz_term *term = potential->terms; term < potential->terms + potential->count;
         term++) {
        const char *label = label_like(term, symbol);
        if (term->types.count == 0 || (label && vz_types_find(&term->types, element) < 0))
            return refuse_element(atom, symbol, term->name, &term->types, term,
                                  label ? label : term->unassigned_labels);
        for (int t = 0; t < term->types.count; t++)
            if (vz_types_find(&known, term->types.elements[t]) < 0)
                known.elements[known.count++] = term->types.elements[t];
        labelled = term->unassigned_labels ? term : labelled;
    }
    return vz_types_find(&known, element) >= 0
               ? VZ_OK
               : refuse_element(atom, symbol, potential->name, &known, labelled,
                                labelled ? labelled->unassigned_labels : NULL);
}

// Atoms that no term keeps apart would pass through each other, so the user must ask for that.
static vz_status check_pair(const vz_potential *potential, int a, int b) {
    for (const vz_term *term = potential->terms; term < potential->terms + potential->count; term++)
        if (vz_term_acts(term, a, b) || (term->is_excluded && term->is_excluded[a][b]))
            return VZ_OK;
    const char *first = vz_element_symbol(a), *second = vz_element_symbol(b);
    return VZ_FAIL(VZ_BAD_INPUT,
                   "no term of %s acts between %s and %s; add one that does, or give any term "
                   "exclude: [%s-%s] if they are not to interact",
                   potential->name, first, second, first, second);
}

static vz_status find_types(const vz_potential *potential, const int64_t *first_atoms,
                            vz_types *types) {
    for (int element = 1; element <= VZ_LAST_ELEMENT; element++)
        if (first_atoms[element] != INT64_MAX) {
            VZ_TRY(check_element(potential, first_atoms[element], element));
            types->elements[types->count++] = (uint8_t)element;
        }
    for (int a = 0; a < types->count; a++)
        for (int b = a; b < types->count; b++)
            VZ_TRY(check_pair(potential, types->elements[a], types->elements[b]));
    return VZ_OK;
}

// Returns NULL if the term acts on all pairs.
static bool *find_pairs(const vz_term *term, const vz_types *types) {
    bool *acts = VZ_NEW(bool, types->count * types->count), acts_on_all = true;
    for (int pair = 0; pair < types->count * types->count; pair++) {
        acts[pair] = vz_term_acts(term, types->elements[pair / types->count],
                                  types->elements[pair % types->count]);
        acts_on_all &= acts[pair];
    }
    if (!acts_on_all)
        return acts;
    free(acts);
    return NULL;
}

static void add_to_summary(const vz_term *term, const vz_evaluator *evaluator, vz_term_list *list) {
    list->cutoff = fmax(list->cutoff, evaluator->cutoff);
    list->inner_cutoff = fmax(list->inner_cutoff, evaluator->inner_cutoff);
    list->atom_cost += evaluator->atom_cost;
    list->pair_cost += evaluator->pair_cost;
    list->inner_cost += evaluator->inner_cost;
    list->tables_size += evaluator->tables_size;
    list->is_pairwise &= term->is_pairwise;
    list->has_channels_in_lanes |= evaluator->has_channels_in_lanes;
    if (term->passes_messages)
        list->passes_messages = term->name;
    if (term->predicts_charges)
        list->predicts_charges = term->name;
    list->tags_charges |= evaluator->tags_charges;
    if (!evaluator->device_kernel && !evaluator->plan_for_gpu)
        list->unfit_for_devices = term->name;
}

// The term on those of the list's elements that `known` has, without its evaluator.
static vz_local_term local_term_of(const vz_term *term, const vz_types *known,
                                   const vz_term_list *list) {
    vz_local_term local = {term->name};
    for (int t = 0; t < list->types.count; t++) {
        const uint8_t element = list->types.elements[t];
        local.type_of[t] = vz_types_find(known, element) < 0 ? -1 : local.types.count;
        if (local.type_of[t] >= 0)
            local.types.elements[local.types.count++] = element;
    }
    return local;
}

// What the terms are fitted to.
typedef struct {
    const vz_structure *whole;
    vz_simd simd;
    vz_precision precision;
    // With an Ewald sum: the term that asks for it, and the one whose kernel computes its pairs.
    const vz_term *charged, *carrier;
} fitting;

// A pair term carries the pairs of a Coulomb term, since one loop over them is faster than two.
static vz_status fit_ewald(const vz_potential *potential, vz_charge_census charges, fitting *fit,
                           vz_term_list *list) {
    const vz_term *end = potential->terms + potential->count, *charged = vz_ewald_term(potential);
    if (!charged || (charged->ewald->is_default && vz_cell_periodic_count(&fit->whole->cell) == 0))
        return VZ_OK;
    fit->charged = fit->carrier = charged;
    double pair_cutoff = 0;
    for (const vz_term *term = potential->terms; term < end; term++) {
        const vz_types types = local_term_of(term, &term->types, list).types;
        if (!term->prepare_with_ewald || types.count == 0 ||
            (term == charged) == charged->ewald->is_alone)
            continue;
        const vz_evaluator alone = term->prepare(term->model, &types, fit->simd, VZ_MIXED);
        free(alone.tables);
        if (alone.cutoff > pair_cutoff)
            fit->carrier = term;
        pair_cutoff = fmax(pair_cutoff, alone.cutoff);
    }
    list->ewald = VZ_NEW(vz_ewald, 1);
    *list->ewald = (vz_ewald){.largest_charge = charges.largest, .net_charge = charges.net};
    return vz_ewald_fit(charged->ewald, &fit->whole->cell, pair_cutoff, fit->precision,
                        list->ewald);
}

static vz_status add_globals(const vz_term *term, const fitting *fit, vz_term_list *list) {
    VZ_AUTO_FREE bool *acts = find_pairs(term, &list->types);
    for (int g = 0; g < VZ_MOST_GLOBAL_TERMS; g++) {
        const vz_global_term global = term == fit->charged && g == 0
                                          ? (vz_global_term){&vz_mesh_coulomb_sum, list->ewald}
                                          : term->globals[g];
        if (!global.method)
            continue;
        VZ_REQUIRE(
            !acts || !term->predicts_charges,
            "potential: %s predicts charges, which act between all atoms, so it must cover every "
            "pair of the structure's elements",
            term->name);
        VZ_REQUIRE(!acts || !global.method->add_forces,
                   "potential: the long-range forces of %s act between all atoms, so it must cover "
                   "every pair of elements; to leave an element out, give it a charge of 0",
                   term->name);
        list->global[list->global_count++] = (vz_listed_global){term, global};
    }
    return VZ_OK;
}

// A term none of whose elements is present is left out.
static vz_status add_term(const vz_term *term, const fitting *fit, vz_term_list *list) {
    vz_local_term local = local_term_of(term, &term->types, list);
    if (local.types.count == 0 && list->types.count > 0 && term != fit->charged) {
        list->left_out = term->name;
        return VZ_OK;
    }
    if (term->check)
        VZ_TRY(term->check(term->model, &local.types, fit->whole));
    VZ_TRY(add_globals(term, fit, list));
    if (term->charges)
        list->charges = term->charges;
    if (term == fit->carrier) {
        local = local_term_of(term, &list->types, list);
        local.evaluator =
            term->prepare_with_ewald(term, &local.types, list->ewald, fit->simd, fit->precision);
    } else if (term == fit->charged) {
        return VZ_OK;
    } else {
        local.evaluator = term->prepare(term->model, &local.types, fit->simd, fit->precision);
        local.acts = find_pairs(term, &list->types);
    }
    list->local[list->local_count++] = local;
    add_to_summary(term, &local.evaluator, list);
    list->has_core |= term->is_core && !local.acts;
    return VZ_OK;
}

vz_status vz_term_list_make(const vz_potential *potential, const int64_t *first_atoms,
                            const vz_structure *whole, vz_charge_census charges, vz_simd simd,
                            vz_precision precision, vz_term_list *list) {
    *list =
        (vz_term_list){.local = VZ_NEW(vz_local_term, potential->count),
                       .global = VZ_NEW(vz_listed_global, VZ_MOST_GLOBAL_TERMS * potential->count),
                       .is_pairwise = true};
    const char *given = getenv("VERLITZ_MANY_ATOMS");
    int64_t many = MANY_ATOMS;
    VZ_REQUIRE(!given || vz_parse_integer(given, &many), "VERLITZ_MANY_ATOMS is not a number");
    list->has_many_atoms = whole->total >= many;
    VZ_TRY(find_types(potential, first_atoms, &list->types));
    fitting fit = {whole, simd, precision};
    VZ_TRY(fit_ewald(potential, charges, &fit, list));
    for (int t = 0; t < potential->count; t++)
        VZ_TRY(add_term(&potential->terms[t], &fit, list));
    return VZ_OK;
}

void vz_term_list_tell_left_out(const vz_term_list *list, const vz_monitor *monitor) {
    if (list->left_out)
        monitor->note("%s has none of the structure's elements, so it adds nothing",
                      list->left_out);
    if (list->ewald && fabs(list->ewald->net_charge) > 1e-3)
        monitor->note("the charges add up to %.4g e. The Ewald sum gives a periodic cell a uniform "
                      "background that cancels this, and a slab none",
                      list->ewald->net_charge);
}

void vz_term_list_free(vz_term_list *list) {
    for (int t = 0; t < list->local_count; t++) {
        free(list->local[t].evaluator.tables);
        free(list->local[t].acts);
    }
    free(list->local);
    free(list->global);
    free(list->ewald);
    *list = (vz_term_list){0};
}
