#include "structure/shapes/stoichiometry.h"

#include "core/elements.h"

enum { LONGEST_FORMULA = 24, ELEMENTS = VZ_LAST_ELEMENT + 1 };

// Fills in each element's atoms in one formula unit, and returns their sum.
static int find_formula(const vz_motif *motif, int formula[ELEMENTS]) {
    for (int s = 0; s < motif->count; s++)
        formula[motif->sites[s].element]++;
    for (int units = motif->count; units > 1; units--) {
        bool divides = true;
        for (int e = 0; e < ELEMENTS && divides; e++)
            divides = formula[e] % units == 0;
        if (!divides)
            continue;
        for (int e = 0; e < ELEMENTS; e++)
            formula[e] /= units;
        return motif->count / units;
    }
    return motif->count;
}

bool vz_motif_is_compound(const vz_motif *motif) {
    const int atoms = find_formula(motif, (int[ELEMENTS]){0});
    return atoms > 1 && atoms <= LONGEST_FORMULA;
}

// Orders the atoms by depth, in steps of 0.001 Å, and then by id.
static int64_t place_of(const vz_atom *atom, float depth) {
    return (int64_t)(1000 * fmaxf(depth, 0)) << 32 | atom->id;
}

// Bisects for the place before which there are `surplus` atoms of the element.
static void mark_shallowest(vz_comm comm, const vz_structure *structure, const float *depths,
                            int element, int64_t surplus, bool *dropped) {
    const vz_atom *atoms = structure->atoms;
    VZ_AUTO_FREE int64_t *places = VZ_NEW(int64_t, structure->count);
    for (size_t i = 0; i < structure->count; i++)
        places[i] =
            atoms[i].element == element && !dropped[i] ? place_of(&atoms[i], depths[i]) : INT64_MAX;
    int64_t end = 0;
    for (int64_t step = INT64_C(1) << 61, marked = 0; marked < surplus; step /= 2) {
        int64_t before = 0;
        for (size_t i = 0; i < structure->count; i++)
            before += places[i] < end + step;
        before = vz_comm_reduce_integer(comm, VZ_SUM, before);
        if (before <= surplus) {
            end += step;
            marked = before;
        }
    }
    for (size_t i = 0; i < structure->count; i++)
        dropped[i] |= places[i] < end;
}

void vz_mark_surplus(vz_comm comm, const vz_motif *motif, const vz_structure *structure,
                     const float *depths, bool *dropped) {
    int formula[ELEMENTS] = {0};
    find_formula(motif, formula);
    int64_t counts[ELEMENTS] = {0}, units = INT64_MAX;
    for (size_t i = 0; i < structure->count; i++)
        counts[structure->atoms[i].element] += !dropped[i];
    vz_comm_reduce_integers(comm, VZ_SUM, counts, ELEMENTS);
    for (int e = 0; e < ELEMENTS; e++)
        units = formula[e] ? VZ_MIN(units, counts[e] / formula[e]) : units;
    for (int e = 0; e < ELEMENTS; e++)
        if (counts[e] > units * formula[e])
            mark_shallowest(comm, structure, depths, e, counts[e] - units * formula[e], dropped);
}
