#include "core/atoms.h"

#include "core/elements.h"
#include "core/units.h"
#include "core/vector.h"

#include <stdlib.h>

vz_structure vz_structure_slice(int64_t total, int part, int parts) {
    const int64_t first = vz_slice_start(total, part, parts),
                  end = vz_slice_start(total, part + 1, parts);
    return (vz_structure){.total = total, .first = first, .count = (size_t)(end - first)};
}

vz_atom vz_atom_make(int64_t id, int element) {
    return (vz_atom){.id = id, .element = (uint8_t)element, .mass = vz_element_mass(element)};
}

vz_status vz_structure_check(const vz_structure *structure) {
    VZ_TRY(vz_cell_check(&structure->cell));
    for (size_t i = 0; i < structure->count; i++) {
        const vz_atom *atom = &structure->atoms[i];
        VZ_REQUIRE(vz_dot(atom->position, atom->position) < VZ_MAX_COORDINATE * VZ_MAX_COORDINATE,
                   "atom %lld is not within the limit of %g Å from the origin", (long long)atom->id,
                   VZ_MAX_COORDINATE);
        VZ_REQUIRE(vz_dot(atom->velocity, atom->velocity) < VZ_SPEED_OF_LIGHT * VZ_SPEED_OF_LIGHT,
                   "atom %lld is faster than light", (long long)atom->id);
        VZ_REQUIRE(atom->mass > 0 && isfinite(atom->mass) && isfinite(atom->charge),
                   "atom %lld needs a positive mass and a finite charge", (long long)atom->id);
    }
    return VZ_OK;
}

void vz_structure_free(vz_structure *structure) {
    free(structure->atoms);
    free(structure->site_potential);
    *structure = (vz_structure){0};
}
