// The library's verlitz_pair_style: forces on the caller's own atoms, ghosts and neighbour lists.
// The LAMMPS plugin holds this file without the rest of the library, so it uses no session of the
// caller's, and no device.
#include "bindings/call.h"

#include "system/foreign/foreign_system.h"

#include <string.h>

struct verlitz_pair_style {
    verlitz_session session; // only its threads, for the calls
    vz_potential potential;
    vz_foreign_system system;
    char *warning; // once it has been given
};

typedef struct {
    int precision, simd;
    int64_t threads;
    double skin;
    bool check_overlaps;
} settings;

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(settings, name)

static const vz_option options[] = {
    {KEY(precision, CHOICE), .fallback = "mixed", .choices = vz_precision_names},
    {KEY(simd, CHOICE), .choices = vz_simd_names},
    {KEY(threads, INTEGER), .fallback = "1", .sign = VZ_POSITIVE, .most = 1024},
    {KEY(skin, REAL), .unit = "Å", .fallback = "1", .sign = VZ_NOT_NEGATIVE, .most = 3},
    {KEY(check_overlaps, BOOL), .fallback = "true"},
    {0}};

static vz_status parse_settings(const char *keys, vz_foreign_settings *parsed) {
    VZ_AUTO(vz_node_free) vz_node given = {.kind = VZ_NODE_MAP};
    settings own;
    VZ_TRY(vz_parse_keys(VZ_COMM_SELF, keys, options, &given, &own));
    const vz_simd simd = own.simd < 0 ? vz_simd_best() : (vz_simd)own.simd;
    VZ_REQUIRE(vz_simd_supported(simd), "simd: the processor lacks %s", vz_simd_names[simd]);
    *parsed = (vz_foreign_settings){simd, (vz_precision)own.precision, (int)own.threads, own.skin,
                                    own.check_overlaps};
    return VZ_OK;
}

// A byte for each type: its atomic number, or 0 for NULL.
static vz_status parse_elements(const char *text, vz_buffer *elements) {
    VZ_AUTO_FREE char *words = vz_format("%s", text ? text : "");
    bool has_element = false;
    char *rest;
    for (char *word = strtok_r(words, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest)) {
        const uint8_t element = (uint8_t)vz_element_find(word);
        VZ_REQUIRE(element || strcmp(word, "NULL") == 0,
                   "type %zu: '%s' is neither an element's symbol nor NULL", elements->size + 1,
                   word);
        vz_buffer_append(elements, &element, 1);
        has_element |= element != 0;
    }
    VZ_REQUIRE(has_element, "no type has an element");
    return VZ_OK;
}

static vz_status fill(const char *potential, const char *elements, const char *keys,
                      verlitz_pair_style *style) {
    vz_foreign_settings parsed;
    VZ_AUTO(vz_buffer_free) vz_buffer numbers = {0};
    VZ_TRY(parse_settings(keys, &parsed));
    VZ_TRY(parse_elements(elements, &numbers));
    style->session = (verlitz_session){VZ_COMM_SELF, .compute.threads = parsed.threads};
    VZ_TRY(vz_parse_potential(VZ_COMM_SELF, potential, &style->potential));
    return vz_foreign_system_create(&style->potential, (const uint8_t *)numbers.data,
                                    (int)numbers.size, &parsed, &style->system);
}

static vz_status load(const char *potential, const char *elements, const char *keys,
                      verlitz_pair_style **loaded, verlitz_pair_facts *facts) {
    verlitz_pair_style *style = VZ_NEW(verlitz_pair_style, 1);
    const vz_status status = fill(potential, elements, keys, style);
    if (status != VZ_OK) {
        verlitz_pair_style_free(style);
        return status;
    }
    const vz_term_list *terms = &style->system.job.terms;
    if (facts)
        *facts = (verlitz_pair_facts){terms->cutoff, terms->is_pairwise, terms->passes_messages,
                                      style->potential.description};
    *loaded = style;
    return VZ_OK;
}

int verlitz_pair_style_load(const char *potential, const char *elements, const char *keys,
                            verlitz_pair_style **style, verlitz_pair_facts *facts) {
    *style = NULL;
    VZ_CALL(NULL, VZ_NEEDS_CPU, VERLITZ_FAILED);
    return (int)load(potential, elements, keys, style, facts);
}

void verlitz_pair_style_free(verlitz_pair_style *style) {
    if (!style)
        return;
    vz_foreign_system_free(&style->system);
    vz_potential_free(&style->potential);
    free(style->warning);
    free(style);
}

static vz_status check_sites(const verlitz_sites *sites) {
    VZ_REQUIRE(0 <= sites->centre_count && sites->centre_count <= sites->owned &&
                   sites->owned <= sites->count && sites->count <= VZ_FOREIGN_SITE_MASK,
               "expected 0 ≤ centre_count ≤ owned ≤ count < 2²⁹, not %d, %d and %d",
               sites->centre_count, sites->owned, sites->count);
    VZ_REQUIRE(sites->count == 0 || (sites->positions && sites->types && sites->ids),
               "the sites need positions, types and ids");
    VZ_REQUIRE(sites->centre_count == 0 ||
                   (sites->centres && sites->neighbour_counts && sites->neighbours),
               "the lists need centres, neighbour_counts and neighbours");
    return VZ_OK;
}

static vz_status compute(verlitz_pair_style *style, const verlitz_sites *given,
                         verlitz_site_results *results) {
    results->warning = NULL;
    if (!style->system.terms)
        return VZ_FAIL(VZ_FAILED, "an earlier call ran out of memory; load the pair style anew");
    VZ_TRY(check_sites(given));
    const vz_foreign_sites sites = {.owned = (size_t)given->owned,
                                    .count = (size_t)given->count,
                                    .positions = (const double(*)[3])given->positions,
                                    .types = given->types,
                                    .ids = given->ids,
                                    .centre_count = (size_t)given->centre_count,
                                    .centres = given->centres,
                                    .neighbour_counts = given->neighbour_counts,
                                    .neighbours = given->neighbours,
                                    .are_unchanged = given->are_unchanged,
                                    .forward = given->forward,
                                    .reverse = given->reverse,
                                    .user = given->user};
    vz_foreign_results found = {(double(*)[3])results->forces, results->energies,
                                (double(*)[3][3])results->atom_virials,
                                (double(*)[3])results->virial};
    VZ_TRY(vz_foreign_system_evaluate(&style->system, &sites, &found));
    results->energy = found.energy;
    if (found.first_outside != INT64_MAX && style->potential.excursion && !style->warning)
        results->warning = style->warning =
            vz_format("atom %lld %s, so its forces may be wrong", (long long)found.first_outside,
                      style->potential.excursion);
    return VZ_OK;
}

// Drops a system that running out of memory has left half built, and that cannot be freed.
static int abandon(verlitz_pair_style *style) {
    style->system = (vz_foreign_system){0};
    return VERLITZ_FAILED;
}

int verlitz_pair_style_compute(verlitz_pair_style *style, const verlitz_sites *sites,
                               verlitz_site_results *results) {
    VZ_CALL(&style->session, VZ_NEEDS_CPU, abandon(style));
    return (int)compute(style, sites, results);
}
