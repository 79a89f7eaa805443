#include "structure/heterostructures/surface.h"

#include "core/elements.h"
#include "physics/classical/three_body_tables.h"
#include "potential/keating/materials.h"
#include "structure/neighbourhood.h"

static vz_status check_elements(const vz_structure *structure) {
    const vz_types known = vz_keating_elements();
    for (const vz_atom *atom = structure->atoms; atom < structure->atoms + structure->count; atom++)
        VZ_REQUIRE(vz_types_find(&known, atom->element) >= 0,
                   "it knows the bonds of Si, Ge and P, but atom %lld is %s", (long long)atom->id,
                   vz_element_symbol(atom->element));
    return VZ_OK;
}

static int bonds_of(const vz_neighbourhood *found, size_t atom) {
    const vz_neighbours list = found->lists.of[atom];
    int bonds = 0;
    for (int k = 0; k < list.count; k++)
        bonds += vz_pair_vector(found, atom, list.sites[k], (double[3]){0}) <
                 VZ_KEATING_LONGEST * VZ_KEATING_LONGEST;
    return bonds;
}

// The search divides the atoms by space, so the surface's ids then travel to the ranks' slices.
vz_status vz_surface_fix(vz_comm comm, vz_structure *structure) {
    VZ_TRY(vz_comm_agree(comm, check_elements(structure)));
    VZ_AUTO(vz_neighbourhood_free) vz_neighbourhood found = {0};
    VZ_TRY(vz_neighbourhood_find(comm, structure, VZ_KEATING_LONGEST, 1, &found));
    VZ_AUTO_FREE int64_t *firsts = VZ_NEW(int64_t, comm.size);
    firsts[comm.rank] = structure->first;
    vz_comm_reduce_integers(comm, VZ_SUM, firsts, (size_t)comm.size);
    VZ_AUTO_FREE int64_t *ids = VZ_NEW(int64_t, found.owned);
    VZ_AUTO_FREE int *owners = VZ_NEW(int, found.owned);
    size_t count = 0;
    for (size_t i = 0; i < found.owned; i++) {
        if (bonds_of(&found, i) >= VZ_KEATING_MOST_BONDS)
            continue;
        ids[count] = found.points[i].id;
        while (owners[count] + 1 < comm.size && firsts[owners[count] + 1] <= ids[count])
            owners[count]++;
        count++;
    }
    VZ_AUTO_FREE int64_t *own = vz_comm_route(comm, ids, sizeof *ids, owners, &count);
    for (size_t n = 0; n < count; n++)
        structure->atoms[own[n] - structure->first].fixed = VZ_FIXED_XYZ;
    structure->has_fixed = true;
    return VZ_OK;
}
