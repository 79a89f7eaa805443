#include "structure/shapes/motif.h"

#include <string.h>

#define SAME_SITE 2e-3 // Å; a CIF's coordinates often have four digits

vz_motif vz_motif_of_crystal(vz_crystal crystal) {
    const vz_unit_cell cell = vz_crystal_conventional(crystal);
    const vz_tensor vectors = vz_tensor_of(cell.vectors);
    const vz_motif motif = {vectors, vectors, VZ_NEW(vz_atom, cell.site_count), cell.site_count};
    for (int s = 0; s < motif.count; s++)
        memcpy(motif.sites[s].position, cell.sites[s], sizeof cell.sites[s]);
    return motif;
}

vz_status vz_motif_gather(vz_comm comm, const vz_structure *structure, vz_motif *motif) {
    VZ_REQUIRE(structure->total <= VZ_MOST_MOTIF_ATOMS, "it has %lld atoms; the limit is %d",
               (long long)structure->total, VZ_MOST_MOTIF_ATOMS);
    const vz_tensor vectors = vz_tensor_of(structure->cell.vectors);
    *motif = (vz_motif){vectors, vectors, VZ_NEW(vz_atom, structure->total), (int)structure->total};
    for (size_t i = 0; i < structure->count; i++) {
        vz_atom *site = &motif->sites[structure->first + (int64_t)i];
        *site = structure->atoms[i];
        memset(site->velocity, 0, sizeof site->velocity);
        site->fixed = 0;
    }
    vz_comm_merge_bytes(comm, motif->sites, (size_t)motif->count * sizeof *motif->sites);
    return VZ_OK;
}

void vz_motif_free(vz_motif *motif) {
    free(motif->sites);
    *motif = (vz_motif){0};
}

double vz_motif_volume(const vz_motif *motif) {
    double face[3];
    vz_cross(motif->vectors.m[0], motif->vectors.m[1], face);
    return fabs(vz_dot(face, motif->vectors.m[2])) / motif->count;
}

static vz_tensor duals_of(const vz_motif *motif) {
    return vz_tensor_transpose(vz_tensor_inverse(motif->vectors));
}

// Whether one of the first `count` sites is like this atom, up to a lattice vector.
static bool has_site(const vz_motif *motif, const vz_tensor *duals, int count,
                     const vz_atom *atom) {
    for (const vz_atom *site = motif->sites; site < motif->sites + count; site++) {
        if (site->element != atom->element || site->mass != atom->mass ||
            site->charge != atom->charge)
            continue;
        double offset[3] = {atom->position[0], atom->position[1], atom->position[2]};
        vz_add_scaled(offset, -1, site->position);
        for (int a = 0; a < 3; a++)
            vz_add_scaled(offset, -rint(vz_dot(duals->m[a], offset)), motif->vectors.m[a]);
        if (vz_dot(offset, offset) < SAME_SITE * SAME_SITE)
            return true;
    }
    return false;
}

static bool is_translation(const vz_motif *motif, const double shift[3]) {
    const vz_tensor duals = duals_of(motif);
    for (int s = 0; s < motif->count; s++) {
        vz_atom moved = motif->sites[s];
        vz_add_scaled(moved.position, 1, shift);
        if (!has_site(motif, &duals, motif->count, &moved))
            return false;
    }
    return true;
}

// Tries the translations (i, j, k)/prime whose first index other than 0 is 1. Such a one can take
// the place of that lattice vector.
static bool divide_cell(vz_motif *motif, int prime) {
    for (int n = 1; n < prime * prime * prime && motif->count % prime == 0; n++) {
        const int indices[3] = {n / prime / prime, n / prime % prime, n % prime};
        const int leading = indices[0] ? 0 : indices[1] ? 1 : 2;
        double shift[3] = {0};
        for (int a = 0; a < 3; a++)
            vz_add_scaled(shift, (double)indices[a] / prime, motif->vectors.m[a]);
        if (indices[leading] != 1 || !is_translation(motif, shift))
            continue;
        memcpy(motif->vectors.m[leading], shift, sizeof shift);
        const vz_tensor duals = duals_of(motif);
        int kept = 0;
        for (int s = 0; s < motif->count; s++)
            if (!has_site(motif, &duals, kept, &motif->sites[s]))
                motif->sites[kept++] = motif->sites[s];
        motif->count = kept;
        return true;
    }
    return false;
}

void vz_motif_reduce(vz_motif *motif) {
    static const int primes[] = {2, 3, 5, 7};
    for (size_t p = 0; p < VZ_COUNT(primes);)
        p += !divide_cell(motif, primes[p]);
    vz_cell cell = {.periodic = {true, true, true}};
    memcpy(cell.vectors, motif->vectors.m, sizeof cell.vectors);
    motif->vectors = vz_tensor_of(vz_cell_lattice(&cell).vectors);
}

// Euclid's algorithm on the direction's indices, with the same steps on the basis.
static vz_tensor basis_along(const vz_motif *motif, const double direction[3]) {
    const vz_tensor duals = duals_of(motif);
    vz_tensor basis = motif->vectors;
    double vector[3] = {0};
    int64_t indices[3];
    for (int a = 0; a < 3; a++)
        vz_add_scaled(vector, direction[a], motif->given.m[a]);
    for (int a = 0; a < 3; a++)
        indices[a] = llrint(vz_dot(duals.m[a], vector));
    for (int a = 0; a < 2; a++)
        while (indices[a] != 0) {
            const int64_t times = indices[2] / indices[a], rest = indices[2] % indices[a];
            const vz_tensor old = basis;
            vz_add_scaled(basis.m[a], (double)times, old.m[2]);
            memcpy(basis.m[2], basis.m[a], sizeof basis.m[2]);
            memcpy(basis.m[a], old.m[2], sizeof basis.m[a]);
            indices[2] = indices[a];
            indices[a] = rest;
        }
    if (indices[2] < 0)
        vz_add_scaled(basis.m[2], -2, basis.m[2]);
    return basis;
}

void vz_motif_period(const vz_motif *motif, const double direction[3], double period[3]) {
    memcpy(period, basis_along(motif, direction).m[2], sizeof(double[3]));
}

void vz_motif_align(vz_motif *motif, const double direction[3]) {
    motif->vectors = basis_along(motif, direction);
}

void vz_motif_rotate(vz_motif *motif, vz_tensor axes) {
    motif->given = vz_tensor_product(motif->given, vz_tensor_transpose(axes));
    motif->vectors = vz_tensor_product(motif->vectors, vz_tensor_transpose(axes));
    for (vz_atom *site = motif->sites; site < motif->sites + motif->count; site++) {
        const vz_atom old = *site;
        for (int k = 0; k < 3; k++)
            site->position[k] = vz_dot(axes.m[k], old.position);
    }
}

void vz_motif_centre(vz_motif *motif) {
    for (int s = motif->count - 1; s >= 0; s--)
        vz_add_scaled(motif->sites[s].position, -1, motif->sites[0].position);
}
