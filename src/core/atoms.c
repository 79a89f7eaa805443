#include "core/atoms.h"

#include "core/elements.h"

#include <stdlib.h>

vz_atom vz_atom_make(int64_t id, int element) {
    return (vz_atom){.id = id, .element = (uint8_t)element, .mass = vz_element_mass(element)};
}

void vz_structure_free(vz_structure *structure) {
    free(structure->atoms);
    free(structure->site_potential);
    *structure = (vz_structure){0};
}
