#include "mpi/ghosts.h"

#include <string.h>

// A range of depths. It is empty if a rank owns nothing.
typedef struct {
    double low[3], high[3];
} box;

static box bounds_of(const vz_point *points, size_t count) {
    box bounds = {{HUGE_VAL, HUGE_VAL, HUGE_VAL}, {-HUGE_VAL, -HUGE_VAL, -HUGE_VAL}};
    for (size_t i = 0; i < count; i++)
        for (int a = 0; a < 3; a++) {
            bounds.low[a] = VZ_MIN(bounds.low[a], points[i].depths[a]);
            bounds.high[a] = VZ_MAX(bounds.high[a], points[i].depths[a]);
        }
    return bounds;
}

// The shifts along axis a that make [low, high] overlap the target. False if there are none.
static bool shift_range(const vz_lattice *lattice, const box *target, int a, double low,
                        double high, int range[2]) {
    const double least = target->low[a] - high, greatest = target->high[a] - low;
    if (!lattice->periodic[a]) {
        range[0] = range[1] = 0;
        return least <= 0 && greatest >= 0;
    }
    // Casts round towards zero, which the offset turns into rounding inwards.
    const double offset = 2 * VZ_MAX_SHIFT;
    range[0] = (int)offset - (int)(offset - least / lattice->heights[a]);
    range[1] = (int)(offset + greatest / lattice->heights[a]) - (int)offset;
    return range[0] <= range[1];
}

static bool shift_ranges(const vz_lattice *lattice, const box *target, const double low[3],
                         const double high[3], int ranges[3][2]) {
    for (int a = 0; a < 3; a++)
        if (!shift_range(lattice, target, a, low[a], high[a], ranges[a]))
            return false;
    return true;
}

// Appends the images of the owned points that lie in the target, and returns their number.
static int select_sources(const vz_lattice *lattice, const box *target, const vz_point *points,
                          size_t owned, bool is_own, vz_buffer *sources) {
    int count = 0;
    for (size_t i = 0; i < owned; i++) {
        int ranges[3][2];
        if (!shift_ranges(lattice, target, points[i].depths, points[i].depths, ranges))
            continue;
        for (int a = ranges[0][0]; a <= ranges[0][1]; a++)
            for (int b = ranges[1][0]; b <= ranges[1][1]; b++)
                for (int c = ranges[2][0]; c <= ranges[2][1]; c++) {
                    if (is_own && a == 0 && b == 0 && c == 0)
                        continue;
                    *(vz_ghost_source *)vz_buffer_extend(sources, sizeof(vz_ghost_source)) =
                        (vz_ghost_source){(int32_t)i, {(int8_t)a, (int8_t)b, (int8_t)c}};
                    count++;
                }
    }
    return count;
}

// Fills in the sources, and how many go to each other rank.
static void plan_sends(vz_comm comm, const vz_lattice *lattice, double reach,
                       const vz_point *points, size_t owned, int *sent, vz_ghosts *ghosts) {
    const box mine = bounds_of(points, owned);
    VZ_AUTO_FREE box *boxes = VZ_NEW(box, comm.size);
    vz_comm_gather_all(comm, &mine, boxes, sizeof mine);
    vz_buffer sources = {0};
    vz_buffer_extend(&sources, 0);
    for (int turn = -1; turn < comm.size && owned > 0; turn++) { // its own images come first
        const int rank = turn < 0 ? comm.rank : turn;
        box target = boxes[rank];
        if (turn == comm.rank || target.low[0] > target.high[0])
            continue;
        for (int a = 0; a < 3; a++) {
            target.low[a] -= reach;
            target.high[a] += reach;
        }
        int ranges[3][2];
        if (!shift_ranges(lattice, &target, mine.low, mine.high, ranges))
            continue;
        const int count = select_sources(lattice, &target, points, owned, turn < 0, &sources);
        *(turn < 0 ? &ghosts->image_count : &ghosts->sent_count) += (size_t)count;
        sent[rank] = turn < 0 ? 0 : count;
    }
    ghosts->sources = (void *)sources.data;
}

void vz_ghosts_find(vz_comm comm, const vz_lattice *lattice, double reach, vz_point **points,
                    size_t owned, vz_ghosts *ghosts) {
    vz_ghosts_free(ghosts);
    VZ_AUTO_FREE int *sent = VZ_NEW(int, comm.size);
    VZ_AUTO_FREE int *received = VZ_NEW(int, comm.size);
    plan_sends(comm, lattice, reach, *points, owned, sent, ghosts);

    const size_t copies = ghosts->image_count + ghosts->sent_count,
                 local = owned + ghosts->image_count;
    vz_point *all = VZ_RESIZE(*points, owned + copies);
    for (size_t g = 0; g < copies; g++) {
        const vz_ghost_source *source = &ghosts->sources[g];
        vz_point *copy = &all[owned + g];
        *copy = all[source->atom];
        for (int a = 0; a < 3; a++) {
            copy->depths[a] += source->shift[a] * lattice->heights[a];
            copy->shift[a] = source->shift[a];
        }
    }
    VZ_AUTO_FREE vz_point *remote =
        vz_comm_exchange(comm, all + local, sizeof *all, sent, received);
    for (int r = 0; r < comm.size; r++)
        ghosts->remote_count += (size_t)received[r];
    all = VZ_RESIZE(*points, local + ghosts->remote_count);
    memcpy(all + local, remote, ghosts->remote_count * sizeof *remote);
    ghosts->outward = vz_halo_create(comm, sent, received);
    ghosts->homeward = vz_halo_create(comm, received, sent);
}

void vz_ghosts_free(vz_ghosts *ghosts) {
    vz_halo_free(&ghosts->outward);
    vz_halo_free(&ghosts->homeward);
    free(ghosts->sources);
    *ghosts = (vz_ghosts){0};
}
