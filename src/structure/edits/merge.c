#include "structure/edits/merge.h"

#include "mpi/domains.h"
#include "structure/neighbourhood.h"

#define CELL_TOLERANCE 1e-5 // Å

static bool repeat_alike(const vz_cell *a, const vz_cell *b) {
    bool alike = true;
    for (int n = 0; n < 9; n++)
        alike &= a->periodic[n / 3] == b->periodic[n / 3] &&
                 (!a->periodic[n / 3] ||
                  fabs(a->vectors[n / 3][n % 3] - b->vectors[n / 3][n % 3]) < CELL_TOLERANCE);
    return alike;
}

static vz_status choose_cell(const vz_structure *parts, size_t count, vz_cell *cell) {
    for (size_t p = 0, chosen = count; p < count; p++) {
        if (vz_cell_periodic_count(&parts[p].cell) == 0)
            continue;
        chosen = VZ_MIN(chosen, p);
        *cell = parts[chosen].cell;
        VZ_REQUIRE(repeat_alike(cell, &parts[p].cell),
                   "parts %zu and %zu repeat with different cells; give one of them 'pbc: false'",
                   chosen + 1, p + 1);
    }
    return VZ_OK;
}

// Part p gets the ids from starts[p] on.
static void join_atoms(vz_comm comm, const vz_structure *parts, size_t count, const int64_t *starts,
                       vz_structure *whole) {
    size_t held = 0;
    bool has_potential = false;
    for (const vz_structure *part = parts; part < parts + count; part++) {
        held += part->count;
        has_potential |= part->site_potential != NULL;
        whole->has_velocities |= part->has_velocities;
        whole->has_masses |= part->has_masses;
        whole->has_fixed |= part->has_fixed;
        whole->has_charges |= part->has_charges;
        whole->is_random |= part->is_random;
    }
    VZ_AUTO_FREE vz_atom *atoms = VZ_NEW(vz_atom, held);
    VZ_AUTO_FREE double *potential = VZ_NEW(double, held);
    for (size_t p = 0, n = 0; p < count; p++)
        for (size_t i = 0; i < parts[p].count; i++, n++) {
            atoms[n] = parts[p].atoms[i];
            atoms[n].id += starts[p];
            potential[n] = parts[p].site_potential ? parts[p].site_potential[i] : 0;
        }
    whole->atoms = vz_domains_collect(comm, whole->total, atoms, held, atoms, sizeof *atoms);
    if (has_potential)
        whole->site_potential =
            vz_domains_collect(comm, whole->total, atoms, held, potential, sizeof *potential);
}

static size_t part_of(const int64_t *starts, int64_t id) {
    size_t part = 0;
    while (id >= starts[part + 1])
        part++;
    return part;
}

// Names the closest pair, so that the message tells how far to move a part.
static vz_status check_clearance(vz_comm comm, const vz_structure *whole, const int64_t *starts,
                                 double clearance) {
    VZ_AUTO(vz_neighbourhood_free) vz_neighbourhood near = {0};
    VZ_TRY(vz_neighbourhood_find(comm, whole, clearance, 1, &near));
    double closest = HUGE_VAL, vector[3];
    size_t clash[2] = {0};
    for (size_t i = 0; i < near.owned; i++)
        for (int n = 0; n < near.lists.of[i].count; n++) {
            const int32_t j = near.lists.of[i].sites[n];
            const size_t own = part_of(starts, near.points[i].id),
                         other = part_of(starts, near.points[j].id);
            const double distance = sqrt(vz_pair_vector(&near, i, j, vector));
            if (own < other && distance < closest) {
                closest = distance;
                clash[0] = own + 1;
                clash[1] = other + 1;
            }
        }
    double least = closest;
    vz_comm_reduce_reals(comm, VZ_LEAST, &least, 1);
    vz_error_set("parts %zu and %zu overlap: two of their atoms are %.2f Å apart; 'shift' one of "
                 "them, or lower 'clearance'",
                 clash[0], clash[1], closest);
    return vz_comm_agree(comm, closest == least && closest < clearance ? VZ_BAD_INPUT : VZ_OK);
}

vz_status vz_merge(vz_comm comm, const vz_structure *parts, size_t count, double clearance,
                   vz_structure *whole) {
    VZ_AUTO_FREE int64_t *starts = VZ_NEW(int64_t, count + 1);
    for (size_t p = 0; p < count; p++)
        starts[p + 1] = starts[p] + parts[p].total;
    VZ_REQUIRE(starts[count] <= VZ_MAX_ATOMS, "that is %lld atoms; the limit is %lld",
               (long long)starts[count], (long long)VZ_MAX_ATOMS);
    *whole = vz_structure_slice(starts[count], comm.rank, comm.size);
    VZ_TRY(choose_cell(parts, count, &whole->cell));
    join_atoms(comm, parts, count, starts, whole);
    vz_merge_columns(comm, parts, count, starts, whole);
    return clearance > 0 ? check_clearance(comm, whole, starts, clearance) : VZ_OK;
}
