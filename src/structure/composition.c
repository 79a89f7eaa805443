#include "structure/composition.h"

#include "core/number.h"
#include "core/random.h"

#include <math.h>

static vz_status add_element(const char *symbol, const char *share, vz_composition *composition) {
    VZ_REQUIRE(symbol && share, "expected Au, [Au, Ag] or {Au: 3, Ag: 1}");
    const int element = vz_element_find(symbol), n = composition->count;
    VZ_REQUIRE(element, "'%s' is not an element; an alloy is written [Au, Ag] or {Au: 3, Ag: 1}",
               symbol);
    for (int e = 0; e < n; e++)
        VZ_REQUIRE(composition->elements[e] != element, "%s is named twice", symbol);
    double *value = &composition->shares[n];
    VZ_REQUIRE(vz_parse_real(share, value) && *value >= 0 && *value < 1e12,
               "the share of %s must be a number, 0 or more, not '%s'", symbol, share);
    composition->elements[composition->count++] = element;
    return VZ_OK;
}

static vz_status parse(const vz_node *node, vz_composition *composition) {
    if (node->kind == VZ_NODE_SCALAR)
        VZ_TRY(add_element(node->text, "1", composition));
    for (size_t c = 0; c < node->count; c++) {
        const vz_node *child = &node->children[c];
        VZ_TRY(child->key ? add_element(child->key, child->text, composition)
                          : add_element(child->text, "1", composition));
    }
    double sum = 0;
    for (int e = 0; e < composition->count; e++)
        sum += composition->shares[e];
    VZ_REQUIRE(sum > 0, "no element has a share");
    for (int e = 0; e < composition->count; e++)
        composition->shares[e] /= sum;
    return VZ_OK;
}

vz_status vz_composition_parse(const vz_node *node, vz_composition *composition) {
    composition->count = 0;
    return vz_node_context(parse(node, composition), node);
}

void vz_composition_assign(const vz_composition *composition, uint64_t seed,
                           vz_structure *structure) {
    const vz_random random = {seed, VZ_RANDOM_ALLOY};
    for (size_t i = 0; i < structure->count; i++) {
        vz_atom *atom = &structure->atoms[i];
        const int64_t place =
            composition->count > 1 ? vz_random_permute(random, atom->id, structure->total) : 0;
        double left = ((double)place + 0.5) / (double)structure->total;
        int e = 0;
        while (e + 1 < composition->count && left >= composition->shares[e])
            left -= composition->shares[e++];
        atom->element = (uint8_t)composition->elements[e];
        atom->mass = vz_element_mass(atom->element);
    }
}
