#include "structure/shapes/cut.h"

#include "structure/edits/records.h"

#define PARALLEL 1e-9 // Å; a step that rises less runs along a face

// Narrows the range of k for which start + k·step lies in the round part of the region.
static void clip_round(const vz_region *region, const double start[3], const double step[3],
                       double range[2]) {
    const double radius = region->radius + 1e-9;
    double square = 0, linear = 0, constant = -radius * radius;
    for (int k = 0; k < region->round_axes; k++) {
        square += step[k] * step[k];
        linear += step[k] * start[k];
        constant += start[k] * start[k];
    }
    const double discriminant = linear * linear - square * constant;
    const bool is_parallel = square < PARALLEL * PARALLEL;
    if (is_parallel ? constant > 0 : discriminant < 0) {
        range[1] = -HUGE_VAL;
    } else if (!is_parallel) {
        range[0] = fmax(range[0], (-linear - sqrt(discriminant)) / square);
        range[1] = fmin(range[1], (-linear + sqrt(discriminant)) / square);
    }
}

static void visit_row(const vz_region *region, vz_atom start, const double step[3], double reach,
                      vz_cutting *cutting) {
    double range[2] = {-reach, reach};
    if (region->round_axes)
        clip_round(region, start.position, step, range);
    for (size_t f = 0; f < region->face_count && range[0] <= range[1]; f++) {
        const vz_half_space *face = &region->faces[f];
        const double rise = vz_dot(face->normal, step),
                     room = face->limit - vz_dot(face->normal, start.position);
        if (rise > PARALLEL)
            range[1] = VZ_MIN(range[1], room / rise);
        else if (rise < -PARALLEL)
            range[0] = VZ_MAX(range[0], room / rise);
        else if (room < 0)
            return;
    }
    if (range[0] > range[1])
        return;
    const double lowest = ceil(range[0]);
    const int64_t before = cutting->count;
    cutting->count += (int64_t)(floor(range[1]) - lowest) + 1;
    for (int64_t id = VZ_MAX(before, cutting->first); id < VZ_MIN(cutting->count, cutting->end);
         id++) {
        vz_atom *atom = &cutting->atoms[id - cutting->first];
        *atom = start;
        atom->id = id;
        vz_add_scaled(atom->position, lowest + (double)(id - before), step);
    }
}

void vz_cut_visit(const vz_motif *motif, const vz_region *region, vz_cutting *cutting) {
    const vz_tensor duals = vz_tensor_transpose(vz_tensor_inverse(motif->vectors));
    int64_t reach[3];
    for (int a = 0; a < 3; a++) {
        double cells = 0;
        for (int b = 0; b < 3; b++)
            cells += fabs(vz_dot(duals.m[a], region->bounds.m[b]));
        reach[a] = (int64_t)cells + 2;
    }
    VZ_AUTO_FREE vz_atom *sites = VZ_NEW(vz_atom, motif->count);
    for (int s = 0; s < motif->count; s++) { // the image nearest to the origin
        sites[s] = motif->sites[s];
        for (int a = 0; a < 3; a++)
            vz_add_scaled(sites[s].position, -rint(vz_dot(duals.m[a], sites[s].position)),
                          motif->vectors.m[a]);
    }
    for (int64_t i = -reach[0]; i <= reach[0]; i++)
        for (int64_t j = -reach[1]; j <= reach[1]; j++)
            for (int s = 0; s < motif->count; s++) {
                vz_atom start = sites[s];
                vz_add_scaled(start.position, (double)i, motif->vectors.m[0]);
                vz_add_scaled(start.position, (double)j, motif->vectors.m[1]);
                visit_row(region, start, motif->vectors.m[2], (double)reach[2], cutting);
            }
}

vz_status vz_cut_region(vz_comm comm, const vz_motif *motif, const vz_region *region,
                        vz_structure *structure) {
    vz_cutting counted = {0};
    vz_cut_visit(motif, region, &counted);
    VZ_TRY(vz_structure_check_size(comm, (double)counted.count));
    const vz_structure slice = vz_structure_slice(counted.count, comm.rank, comm.size);
    structure->total = slice.total;
    structure->first = slice.first;
    structure->count = slice.count;
    structure->atoms = VZ_NEW(vz_atom, slice.count);
    vz_cut_visit(
        motif, region,
        &(vz_cutting){0, slice.first, slice.first + (int64_t)slice.count, structure->atoms});
    return VZ_OK;
}
