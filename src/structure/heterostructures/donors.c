#include "structure/heterostructures/donors.h"

#include "core/elements.h"
#include "core/number.h"
#include "core/random.h"
#include "core/vector.h"
#include "structure/edits/placement.h"

#include <string.h>

#define FURTHEST_SITE 3.0 // Å; every point within the crystal has a site nearer than this

static void make_donor(vz_atom *atom) {
    atom->element = (uint8_t)vz_element_find("P");
    atom->mass = vz_element_mass(atom->element);
}

// To the nearest image of the site, if that is within half of the cell's heights.
static double distance_to(const vz_lattice *lattice, const double point[3], const double site[3]) {
    double offset[3] = {point[0] - site[0], point[1] - site[1], point[2] - site[2]};
    for (int a = 0; a < 3; a++)
        if (lattice->periodic[a])
            vz_add_scaled(offset, -rint(vz_dot(lattice->normals[a], offset) / lattice->heights[a]),
                          lattice->vectors[a]);
    return vz_norm(offset);
}

// Of equally near sites the first is taken, whatever rounding and the ranks do.
static vz_status place_near(vz_comm comm, const double point[3], const char *host,
                            vz_structure *structure) {
    int64_t nearest = INT64_MAX, id = INT64_MAX; // the distance in units of 10⁻⁶ Å
    const vz_lattice lattice = vz_cell_lattice(&structure->cell);
    for (size_t i = 0; i < structure->count; i++) {
        const double length = distance_to(&lattice, point, structure->atoms[i].position);
        const int64_t distance = llrint(1e6 * fmin(length, 2 * FURTHEST_SITE));
        if (distance < nearest) {
            nearest = distance;
            id = structure->atoms[i].id;
        }
    }
    const int64_t least = vz_comm_reduce_integer(comm, VZ_LEAST, nearest);
    VZ_REQUIRE((double)least <= 1e6 * FURTHEST_SITE, "[%g, %g, %g] Å is outside the %s", point[0],
               point[1], point[2], host);
    const bool is_mine =
        id == vz_comm_reduce_integer(comm, VZ_LEAST, nearest == least ? id : INT64_MAX);
    vz_atom *atom = is_mine ? &structure->atoms[id - structure->first] : NULL;
    VZ_REQUIRE(!vz_comm_any(comm, atom && atom->element == vz_element_find("P")),
               "[%g, %g, %g] Å is nearest to the site of an earlier donor", point[0], point[1],
               point[2]);
    if (atom)
        make_donor(atom);
    return VZ_OK;
}

static vz_status place_at_centroid(vz_comm comm, const char *host, vz_structure *structure) {
    double centroid[3];
    vz_placement_centre(comm, structure, centroid);
    return place_near(comm, centroid, host, structure);
}

static vz_status place_at(vz_comm comm, const vz_node *position, const char *host,
                          vz_structure *structure) {
    double point[3];
    for (int k = 0; k < 3; k++)
        VZ_REQUIRE(position->kind == VZ_NODE_LIST && position->count == 3 &&
                       position->children[k].kind == VZ_NODE_SCALAR &&
                       vz_parse_real(position->children[k].text, &point[k]),
                   "expected positions of three numbers each, such as [[10,10,10],[30,10,10]]");
    return place_near(comm, point, host, structure);
}

static vz_status place(vz_comm comm, const vz_node *donors, const char *host,
                       vz_structure *structure) {
    if (donors->kind == VZ_NODE_LIST) {
        if (donors->count > 0 && donors->children[0].kind == VZ_NODE_SCALAR)
            return place_at(comm, donors, host, structure);
        for (size_t d = 0; d < donors->count; d++)
            VZ_TRY(place_at(comm, &donors->children[d], host, structure));
        return VZ_OK;
    }
    const char *text = donors->text ? donors->text : "";
    if (strcmp(text, "centre") == 0 || strcmp(text, "center") == 0)
        return place_at_centroid(comm, host, structure);
    int64_t count = 0;
    VZ_REQUIRE(strcmp(text, "none") == 0 || (vz_parse_integer(text, &count) && count >= 0),
               "expected centre, none, a number of random sites, or a list of positions");
    VZ_REQUIRE(count <= structure->total, "the %s has only %lld sites", host,
               (long long)structure->total);
    structure->is_random |= count > 0;
    const vz_random random = {(uint64_t)structure->seed, VZ_RANDOM_DONORS};
    for (int64_t d = 0; d < count; d++) {
        const int64_t i = vz_random_permute(random, d, structure->total) - structure->first;
        if (i >= 0 && i < (int64_t)structure->count)
            make_donor(&structure->atoms[i]);
    }
    return VZ_OK;
}

vz_status vz_donors_place(vz_comm comm, const vz_node *donors, const char *host,
                          vz_structure *structure) {
    if (!donors)
        return place_at_centroid(comm, host, structure);
    return vz_node_context(place(comm, donors, host, structure), donors);
}
