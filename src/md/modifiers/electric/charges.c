#include "md/modifiers/electric/charges.h"

#include "descriptors/charges.h"
#include "system/restraints.h"

static vz_status assign(const vz_node *given, const vz_element_values charges,
                        vz_structure *structure) {
    for (vz_atom *atom = structure->atoms; atom < structure->atoms + structure->count; atom++) {
        atom->charge = charges[atom->element];
        if (isnan(atom->charge))
            return VZ_BAD_VALUE(given, "%s has none", vz_element_symbol(atom->element));
    }
    return VZ_OK;
}

vz_status vz_md_assign_charges(const vz_md *md, vz_structure *structure) {
    const vz_node *given = md->request.settings->charges;
    if (!given)
        return VZ_OK;
    const vz_potential *potential = md->request.potential;
    bool has_own = vz_charge_model_of(potential);
    for (int t = 0; t < potential->count; t++)
        has_own |= potential->terms[t].charges != NULL;
    if (has_own)
        return VZ_BAD_VALUE(given, "the potential has Coulomb forces, so its own charges count");
    if (given->kind != VZ_NODE_MAP)
        return VZ_BAD_VALUE(given, "expected a map such as {Na: 1, Cl: -1}");
    vz_element_values charges;
    VZ_TRY(vz_element_values_parse(given, VZ_ANY_SIGN, VZ_MAX_CHARGE, charges));
    structure->has_charges = true;
    return vz_comm_agree(md->comm, assign(given, charges, structure));
}

bool vz_md_has_fixed_charge(const vz_md *md, int element) {
    return md->waiting.has_charges || !isnan(vz_potential_charge(md->request.potential, element));
}

vz_status vz_md_check_charges(const vz_md *md, const char *key) {
    if (vz_charge_model_of(md->request.potential))
        return VZ_OK;
    int64_t lacking = INT64_MAX;
    for (size_t i = 0; i < md->waiting.count; i++)
        if (!vz_md_has_fixed_charge(md, md->waiting.atoms[i].element))
            lacking = VZ_MIN(lacking, md->waiting.atoms[i].element);
    lacking = vz_comm_reduce_integer(md->comm, VZ_LEAST, lacking);
    VZ_REQUIRE(lacking == INT64_MAX,
               "%s: %s has no charge; give the structure a 'charge' column, or the run a map such "
               "as charges: {Na: 1, Cl: -1}",
               key, vz_element_symbol((int)lacking));
    return VZ_OK;
}

double vz_md_net_charge(const vz_md *md) {
    vz_sum sum = {0};
    for (size_t i = 0; i < md->waiting.count; i++)
        vz_sum_add(&sum, vz_potential_charge_of(md->request.potential, &md->waiting.atoms[i]));
    vz_comm_reduce_sums(md->comm, &sum, 1);
    return vz_sum_value(&sum);
}

vz_describer vz_md_charge_describer(const vz_md *md) {
    return (vz_describer){vz_charge_model_of(md->request.potential), md->request.simd,
                          md->request.precision};
}

static vz_status find_born_charges(const void *md, const vz_system *system, vz_tensor *born) {
    const vz_describer describer = vz_md_charge_describer(md);
    VZ_AUTO_FREE vz_atom_charges *charges = NULL;
    VZ_TRY(vz_system_charges(system, &describer, &charges));
    for (size_t i = 0; i < system->count; i++)
        born[i] = vz_tensor_of(charges[i].born);
    return VZ_OK;
}

void vz_md_offer_born_charges(vz_md *md) {
    if (vz_charge_model_of(md->request.potential))
        vz_system_use_born_charges(&md->system, (vz_born_source){find_born_charges, md});
}
