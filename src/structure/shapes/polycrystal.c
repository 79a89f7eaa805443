#include "structure/shapes/polycrystal.h"

#include "mpi/domains.h"
#include "structure/edits/records.h"
#include "structure/neighbourhood.h"
#include "structure/shapes/rotation.h"
#include "structure/shapes/stoichiometry.h"
#include "structure/shapes/voronoi.h"

#include <string.h>

#define USUAL_CLEARANCE 0.7 // of the crystal's shortest bond
#define SMALLEST_GRAIN 10   // atoms, on average

typedef struct {
    const vz_motif *motif;
    vz_voronoi voronoi;
    vz_random random;
    vz_buffer faces;
    float *depths; // of a compound's atoms below their grain's boundary, in Å; else NULL
} grains;

static void free_grains(grains *all) {
    vz_voronoi_free(&all->voronoi);
    vz_buffer_free(&all->faces);
    free(all->depths);
}

// The faces are in order of distance, so the far ones need no look.
static double depth_in(const vz_region *cell, const double position[3]) {
    const double radius = vz_norm(position);
    double depth = HUGE_VAL;
    for (const vz_half_space *face = cell->faces; face < cell->faces + cell->face_count; face++) {
        const double length = vz_norm(face->normal);
        if (face->limit / length - radius > depth)
            break;
        depth = fmin(depth, (face->limit - vz_dot(face->normal, position)) / length);
    }
    return depth;
}

// Returns the grain's cell, which lasts until the next visit.
static vz_region visit_grain(grains *all, int grain, vz_cutting *cutting) {
    vz_motif turned = *all->motif;
    const size_t size = (size_t)turned.count * sizeof *turned.sites;
    turned.sites = memcpy(vz_alloc(1, size), turned.sites, size);
    vz_motif_rotate(&turned, vz_random_rotation(all->random, (uint64_t)grain, 1));
    const vz_region cell = vz_voronoi_cell(&all->voronoi, grain, &all->faces);
    vz_cut_visit(&turned, &cell, cutting);
    vz_motif_free(&turned);
    return cell;
}

// The ranks count the grains' atoms in turn, and each then cuts the grains of its own slice.
static void fill_grains(vz_comm comm, grains *all, int count, vz_structure *structure) {
    VZ_AUTO_FREE int64_t *starts = VZ_NEW(int64_t, count + 1);
    for (int g = comm.rank; g < count; g += comm.size) {
        vz_cutting counted = {0};
        visit_grain(all, g, &counted);
        starts[g + 1] = counted.count;
    }
    vz_comm_reduce_integers(comm, VZ_SUM, starts, (size_t)count + 1);
    for (int g = 0; g < count; g++)
        starts[g + 1] += starts[g];
    *structure = vz_structure_slice(starts[count], comm.rank, comm.size);
    structure->atoms = VZ_NEW(vz_atom, structure->count);
    if (vz_motif_is_compound(all->motif))
        all->depths = VZ_NEW(float, structure->count);
    vz_buffer_print(&structure->custom.properties, ":grain:I:1");
    const int64_t first = structure->first, end = first + (int64_t)structure->count;
    const double *box = all->voronoi.box;
    for (int g = 0; g < count; g++) {
        const int64_t from = VZ_MAX(starts[g], first), to = VZ_MIN(starts[g + 1], end);
        if (from >= to)
            continue;
        const vz_region cell =
            visit_grain(all, g, &(vz_cutting){starts[g], first, end, structure->atoms});
        VZ_AUTO_FREE char *row = vz_format(" %d", g);
        for (int64_t id = from; id < to; id++) {
            double *position = structure->atoms[id - first].position;
            if (all->depths)
                all->depths[id - first] = (float)depth_in(&cell, position);
            vz_add_scaled(position, 1, all->voronoi.points[g]);
            for (int a = 0; a < 3; a++)
                position[a] -= box[a] * floor(position[a] / box[a]);
            vz_buffer_append(&structure->custom.rows, row, strlen(row) + 1);
        }
    }
    structure->cell = (vz_cell){{{box[0]}, {0, box[1]}, {0, 0, box[2]}}, {true, true, true}};
}

// No packing keeps its atoms further apart than fcc, where that is 1.123 times the root.
static vz_status find_shortest_bond(const vz_motif *motif, double *bond) {
    vz_structure cell = {{.periodic = {true, true, true}}, motif->count, 0, (size_t)motif->count};
    memcpy(cell.cell.vectors, motif->vectors.m, sizeof cell.cell.vectors);
    VZ_AUTO_FREE vz_atom *atoms = cell.atoms = VZ_NEW(vz_atom, motif->count);
    for (int s = 0; s < motif->count; s++) {
        atoms[s] = motif->sites[s];
        atoms[s].id = s;
    }
    *bond = 1.13 * cbrt(vz_motif_volume(motif));
    VZ_AUTO(vz_neighbourhood_free) vz_neighbourhood near = {0};
    VZ_TRY(vz_neighbourhood_find(VZ_COMM_SELF, &cell, *bond, 1, &near));
    for (size_t i = 0; i < near.owned; i++)
        for (int n = 0; n < near.lists.of[i].count; n++)
            *bond = fmin(*bond,
                         sqrt(vz_pair_vector(&near, i, near.lists.of[i].sites[n], (double[3]){0})));
    return VZ_OK;
}

// Of two atoms that are too close, the later one goes.
static vz_status mark_overlaps(vz_comm comm, const vz_structure *structure, double clearance,
                               bool **dropped) {
    VZ_AUTO(vz_neighbourhood_free) vz_neighbourhood near = {0};
    VZ_TRY(vz_neighbourhood_find(comm, structure, clearance, 1, &near));
    VZ_AUTO_FREE bool *marks = VZ_NEW(bool, near.owned);
    for (size_t i = 0; i < near.owned; i++)
        for (int n = 0; n < near.lists.of[i].count; n++) {
            const int32_t j = near.lists.of[i].sites[n];
            marks[i] |= near.points[j].id < near.points[i].id &&
                        vz_pair_vector(&near, i, j, (double[3]){0}) < clearance * clearance;
        }
    *dropped =
        vz_domains_collect(comm, structure->total, comm.size > 1 ? near.domain : structure->atoms,
                           near.owned, marks, sizeof *marks);
    return VZ_OK;
}

vz_status vz_polycrystal(vz_comm comm, const vz_build_settings *settings, const vz_motif *motif,
                         vz_structure *structure) {
    VZ_REQUIRE(settings->grains != VZ_UNSET, "the key 'grains' is missing");
    double box[3], bond;
    VZ_TRY(find_shortest_bond(motif, &bond));
    for (int a = 0; a < 3; a++) {
        box[a] = settings->box.values[a % settings->box.count];
        VZ_REQUIRE(box[a] >= 2 * bond, "box: an edge must be at least two bonds long, or %.3g Å",
                   2 * bond);
    }
    const double atoms = box[0] * box[1] * box[2] / vz_motif_volume(motif),
                 clearance =
                     isnan(settings->clearance) ? USUAL_CLEARANCE * bond : settings->clearance;
    VZ_TRY(vz_structure_check_size(comm, atoms));
    VZ_REQUIRE(atoms >= SMALLEST_GRAIN * (double)settings->grains,
               "grains: the box holds about %.0f atoms, and each grain needs %d", atoms,
               SMALLEST_GRAIN);
    VZ_REQUIRE(clearance < bond - 1e-6,
               "clearance: must be below the crystal's shortest bond, of %.4g Å", bond);
    const vz_random random = {(uint64_t)settings->seed, VZ_RANDOM_GRAINS};
    VZ_AUTO(free_grains)
    grains all = {motif, vz_voronoi_draw(comm, box, (int)settings->grains, random), random};
    fill_grains(comm, &all, (int)settings->grains, structure);
    structure->is_random = true;
    if (clearance == 0)
        return VZ_OK;
    VZ_AUTO_FREE bool *dropped = NULL;
    VZ_TRY(mark_overlaps(comm, structure, clearance, &dropped));
    if (vz_motif_is_compound(motif))
        vz_mark_surplus(comm, motif, structure, all.depths, dropped);
    vz_structure_drop(comm, dropped, structure);
    VZ_REQUIRE(structure->total > 0, "box: it is too small for one formula unit");
    return VZ_OK;
}
