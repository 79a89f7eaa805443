#include "structure/edits/defects.h"

#include "core/elements.h"
#include "core/number.h"
#include "core/random.h"
#include "structure/edits/records.h"

#include <string.h>

const vz_option vz_defect_options[] = {
    {"vacancies", VZ_OPTION_NODE, offsetof(vz_defects, vacancies),
     "Then removes random atoms: so many, a share below 1, or either by element, as in {O: 0.05}. "
     "A list such as [0,17] names the atoms."},
    {"substitutions", VZ_OPTION_NODE, offsetof(vz_defects, substitutions),
     "Then replaces random atoms of an element, by number or share, as in {Si: {Ge: 0.1, P: 3}}."},
    {0}};

enum { ANY_ELEMENT = 0 };

// The atoms of one element, in a random order that does not depend on the ranks.
typedef struct {
    int64_t total;
    int64_t *places; // of each atom of the slice in that order; −1 for other elements
} lottery;

static void free_lottery(lottery *drawn) {
    free(drawn->places);
}

static lottery draw(vz_comm comm, const vz_structure *structure, int element, vz_random random) {
    lottery drawn = {.places = VZ_NEW(int64_t, structure->count)};
    int64_t own = 0;
    for (size_t i = 0; i < structure->count; i++)
        drawn.places[i] =
            element == ANY_ELEMENT || structure->atoms[i].element == element ? own++ : -1;
    const int64_t before = vz_comm_offset(comm, own);
    drawn.total = vz_comm_reduce_integer(comm, VZ_SUM, own);
    random.seed ^= (uint64_t)element << 56; // or two sublattices would get the same pattern
    for (size_t i = 0; i < structure->count; i++)
        if (drawn.places[i] >= 0)
            drawn.places[i] = vz_random_permute(random, before + drawn.places[i], drawn.total);
    return drawn;
}

// 1 is one atom, but 1.0 is the share that ends a series such as 0.5, 0.75, 1.0.
static vz_status parse_amount(const char *text, int64_t among, int64_t *count) {
    double amount;
    VZ_REQUIRE(text && vz_parse_real(text, &amount) && amount >= 0 &&
                   (amount < 1 || amount == floor(amount)),
               "expected a number of atoms, or a share below 1");
    VZ_REQUIRE(amount <= (double)among, "%s is more than the %lld atoms that there are", text,
               (long long)among);
    const bool is_share = amount < 1 || (amount == 1 && strchr(text, '.'));
    *count = llrint(is_share ? amount * (double)among : amount);
    VZ_REQUIRE(*count > 0 || amount == 0, "a share of %s is not even one of the %lld atoms", text,
               (long long)among);
    return VZ_OK;
}

static vz_status parse_element(const vz_node *map, const vz_node *entry, int *element) {
    *element = vz_element_find(entry->key);
    VZ_REQUIRE(*element, "'%s' is not an element", entry->key);
    for (const vz_node *earlier = map->children; earlier < entry; earlier++)
        VZ_REQUIRE(vz_element_find(earlier->key) != *element, "%s is named twice", entry->key);
    return VZ_OK;
}

static vz_status mark_random(vz_comm comm, const vz_structure *structure, int element,
                             const char *amount, uint64_t seed, bool *dropped) {
    VZ_AUTO(free_lottery)
    lottery drawn = draw(comm, structure, element, (vz_random){seed, VZ_RANDOM_VACANCIES});
    VZ_REQUIRE(drawn.total > 0, "the structure has no %s", vz_element_symbol(element));
    int64_t count;
    VZ_TRY(parse_amount(amount, drawn.total, &count));
    for (size_t i = 0; i < structure->count; i++)
        dropped[i] |= drawn.places[i] >= 0 && drawn.places[i] < count;
    return VZ_OK;
}

static vz_status mark_named(const vz_structure *structure, const char *text, bool *dropped) {
    int64_t id;
    VZ_REQUIRE(text && vz_parse_integer(text, &id) && id >= 0 && id < structure->total,
               "expected atoms' numbers from 0 to %lld", (long long)structure->total - 1);
    if (id >= structure->first && id - structure->first < (int64_t)structure->count)
        dropped[id - structure->first] = true;
    return VZ_OK;
}

static vz_status make_vacancies(vz_comm comm, const vz_node *node, uint64_t seed,
                                vz_structure *structure) {
    VZ_AUTO_FREE bool *dropped = VZ_NEW(bool, structure->count);
    if (node->kind == VZ_NODE_SCALAR)
        VZ_TRY(mark_random(comm, structure, ANY_ELEMENT, node->text, seed, dropped));
    for (size_t c = 0; c < node->count; c++) {
        const vz_node *entry = &node->children[c];
        int element;
        if (node->kind == VZ_NODE_LIST) {
            VZ_TRY(mark_named(structure, entry->text, dropped));
        } else {
            VZ_TRY(parse_element(node, entry, &element));
            VZ_TRY(mark_random(comm, structure, element, entry->text, seed, dropped));
        }
    }
    vz_structure_drop(comm, dropped, structure);
    structure->is_random |= node->kind != VZ_NODE_LIST;
    VZ_REQUIRE(structure->total > 0, "no atom would be left");
    return VZ_OK;
}

// The guests of one host take consecutive places in its lottery, so they never compete for a site.
static vz_status choose_guests(vz_comm comm, const vz_structure *structure, int host,
                               const vz_node *guests, uint64_t seed, uint8_t *chosen) {
    VZ_REQUIRE(guests->kind == VZ_NODE_MAP, "expected a map such as {Si: {Ge: 0.1, P: 3}}");
    VZ_AUTO(free_lottery)
    lottery drawn = draw(comm, structure, host, (vz_random){seed, VZ_RANDOM_SUBSTITUTIONS});
    VZ_REQUIRE(drawn.total > 0, "the structure has no %s", vz_element_symbol(host));
    int64_t taken = 0;
    for (size_t c = 0; c < guests->count; c++) {
        int guest;
        int64_t count;
        VZ_TRY(parse_element(guests, &guests->children[c], &guest));
        VZ_TRY(parse_amount(guests->children[c].text, drawn.total, &count));
        VZ_REQUIRE(taken + count <= drawn.total,
                   "together they need more than the %lld atoms of %s", (long long)drawn.total,
                   vz_element_symbol(host));
        for (size_t i = 0; i < structure->count; i++)
            if (drawn.places[i] >= taken && drawn.places[i] < taken + count)
                chosen[i] = (uint8_t)guest;
        taken += count;
    }
    return VZ_OK;
}

// All are chosen before any is made, so that {Ga: {As: 1}, As: {Ga: 1}} gives two antisites.
static vz_status substitute(vz_comm comm, const vz_node *node, uint64_t seed,
                            vz_structure *structure) {
    VZ_REQUIRE(node->kind == VZ_NODE_MAP, "expected a map such as {Si: {Ge: 0.1, P: 3}}");
    VZ_AUTO_FREE uint8_t *chosen = VZ_NEW(uint8_t, structure->count);
    for (size_t c = 0; c < node->count; c++) {
        int host;
        VZ_TRY(parse_element(node, &node->children[c], &host));
        VZ_TRY(choose_guests(comm, structure, host, &node->children[c], seed, chosen));
    }
    for (size_t i = 0; i < structure->count; i++)
        if (chosen[i]) {
            structure->atoms[i].element = chosen[i];
            structure->atoms[i].mass = vz_element_mass(chosen[i]);
        }
    structure->is_random = true;
    return VZ_OK;
}

vz_status vz_defects_apply(vz_comm comm, const vz_defects *defects, int64_t seed,
                           vz_structure *structure) {
    const vz_node *vacancies = defects->vacancies, *substitutions = defects->substitutions;
    if (vacancies)
        VZ_TRY(
            vz_node_context(make_vacancies(comm, vacancies, (uint64_t)seed, structure), vacancies));
    if (substitutions)
        VZ_TRY(vz_node_context(substitute(comm, substitutions, (uint64_t)seed, structure),
                               substitutions));
    if (vacancies || substitutions)
        structure->seed = seed;
    return VZ_OK;
}
