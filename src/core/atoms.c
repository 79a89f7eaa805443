#include "core/atoms.h"

#include "core/elements.h"

#include <stdlib.h>

vz_structure vz_structure_slice(int64_t total, int part, int parts) {
    const int64_t first = vz_slice_start(total, part, parts),
                  end = vz_slice_start(total, part + 1, parts);
    return (vz_structure){.total = total, .first = first, .count = (size_t)(end - first)};
}

vz_atom vz_atom_make(int64_t id, int element) {
    return (vz_atom){.id = id, .element = (uint8_t)element, .mass = vz_element_mass(element)};
}

void vz_structure_free(vz_structure *structure) {
    free(structure->atoms);
    free(structure->site_potential);
    *structure = (vz_structure){0};
}
