#include "mpi/ghosts.h"

#include "mpi/bisection.h"

#include <string.h>

static vz_box bounds_of(const vz_point *points, size_t count) {
    vz_box bounds = {{HUGE_VAL, HUGE_VAL, HUGE_VAL}, {-HUGE_VAL, -HUGE_VAL, -HUGE_VAL}};
    for (size_t i = 0; i < count; i++)
        for (int a = 0; a < 3; a++) {
            bounds.low[a] = VZ_MIN(bounds.low[a], points[i].depths[a]);
            bounds.high[a] = VZ_MAX(bounds.high[a], points[i].depths[a]);
        }
    return bounds;
}

// The region in which a point has no periodic image in the target, other than the point itself.
static vz_box unshifted_only(const vz_lattice *lattice, const vz_box *target) {
    vz_box core;
    for (int a = 0; a < 3; a++) {
        const double period = lattice->periodic[a] ? lattice->heights[a] - 1e-6 : HUGE_VAL;
        core.low[a] = target->high[a] - period;
        core.high[a] = target->low[a] + period;
    }
    return core;
}

static bool holds(const vz_box *bounds, const double depths[3]) {
    bool is_inside = true;
    for (int a = 0; a < 3; a++)
        is_inside &= (depths[a] >= bounds->low[a]) & (depths[a] <= bounds->high[a]);
    return is_inside;
}

// Which periodic shifts are wanted. Half lists take only the positive ones: those whose first
// non-zero component is positive.
typedef struct {
    bool zero, negative;
} wanted_shifts;

// Appends the images of the owned points that lie in the target, and returns their number.
static int select_sources(const vz_lattice *lattice, const vz_box *target, const vz_point *points,
                          size_t owned, wanted_shifts wanted, vz_buffer *sources) {
    int count = 0;
    const int least = wanted.negative ? -VZ_MAX_SHIFT - 1 : 0; // of the first digit
    const vz_box core = unshifted_only(lattice, target);
    for (size_t i = 0; i < owned; i++) {
        int ranges[3][2];
        if (holds(&core, points[i].depths) && !(wanted.zero && holds(target, points[i].depths)))
            continue;
        if (!vz_shift_ranges(lattice, target, points[i].depths, points[i].depths, ranges))
            continue;
        for (int a = VZ_MAX(ranges[0][0], least); a <= ranges[0][1]; a++)
            for (int b = a ? ranges[1][0] : VZ_MAX(ranges[1][0], least); b <= ranges[1][1]; b++)
                for (int c = ranges[2][0]; c <= ranges[2][1]; c++) {
                    const int sign = a ? a : b ? b : c;
                    if (sign == 0 ? !wanted.zero : sign < 0 && !wanted.negative)
                        continue;
                    *(vz_ghost_source *)vz_buffer_extend(sources, sizeof(vz_ghost_source)) =
                        (vz_ghost_source){(int32_t)i, {(int8_t)a, (int8_t)b, (int8_t)c}};
                    count++;
                }
    }
    return count;
}

static bool is_empty(const vz_box *bounds) {
    return bounds->low[0] > bounds->high[0];
}

static bool reaches(const vz_lattice *lattice, const vz_ghost_request *asked,
                    const vz_box *bounds) {
    int ranges[3][2];
    return !is_empty(bounds) &&
           vz_shift_ranges(lattice, &asked->target, bounds->low, bounds->high, ranges);
}

// Routes queries down the tree of bisections, into every half whose bounding box they overlap. For
// each level, `halves` holds the bounding box of this rank's half and that of the other.
static void deliver(vz_comm group, const vz_lattice *lattice, vz_box (*halves)[2],
                    vz_buffer *queries) {
    for (; group.size > 1; group = vz_bisection_own(group), halves++) {
        VZ_AUTO(vz_buffer_free) vz_buffer crossing = {0};
        vz_ghost_request *all = (void *)queries->data;
        size_t kept = 0;
        for (size_t q = 0; q < queries->size / sizeof *all; q++) {
            if (reaches(lattice, &all[q], &(*halves)[1]))
                vz_buffer_append(&crossing, &all[q], sizeof *all);
            if (reaches(lattice, &all[q], &(*halves)[0]))
                all[kept++] = all[q];
        }
        queries->size = kept * sizeof *all;
        vz_bisection_pass(group, &crossing, sizeof *all, queries);
    }
}

// Fills `halves`, and returns the bounds of the whole group.
static vz_box bound_halves(vz_comm group, vz_box mine, vz_box (*halves)[2]) {
    if (group.size == 1)
        return mine;
    vz_box whole = (*halves)[0] = bound_halves(vz_bisection_own(group), mine, halves + 1);
    const vz_box *other = &(*halves)[1];
    vz_bisection_swap(group, &whole, &(*halves)[1], sizeof whole);
    for (int a = 0; a < 3; a++) {
        whole.low[a] = VZ_MIN(whole.low[a], other->low[a]);
        whole.high[a] = VZ_MAX(whole.high[a], other->high[a]);
    }
    return whole;
}

static int by_rank(const void *left, const void *right) {
    const int64_t a = ((const vz_ghost_request *)left)->rank,
                  b = ((const vz_ghost_request *)right)->rank;
    return (a > b) - (a < b);
}

vz_buffer vz_ghosts_ask(vz_comm comm, const vz_lattice *lattice, double reach, vz_box bounds) {
    vz_ghost_request own = {bounds, comm.rank};
    for (int a = 0; a < 3; a++) {
        own.target.low[a] -= reach;
        own.target.high[a] += reach;
    }
    VZ_AUTO(vz_buffer_free) vz_buffer queries = {0};
    vz_buffer_append(&queries, &own, sizeof own);
    queries.size = is_empty(&bounds) ? 0 : sizeof own;
    vz_box halves[VZ_MAX_BISECTIONS][2];
    bound_halves(comm, bounds, halves);
    deliver(comm, lattice, halves, &queries);
    vz_ghost_request *all = (void *)queries.data;
    const size_t count = queries.size / sizeof *all;
    qsort(all, count, sizeof *all, by_rank);
    vz_buffer requests = {0};
    vz_buffer_append(&requests, &own, sizeof own);
    for (size_t q = 0; q < count; q++)
        if (all[q].rank != comm.rank)
            vz_buffer_append(&requests, &all[q], sizeof *all);
    return requests;
}

static void create_halos(vz_comm comm, const int *sent, const int *received, vz_ghosts *ghosts) {
    ghosts->sent = VZ_NEW(int, comm.size);
    ghosts->received = VZ_NEW(int, comm.size);
    for (int r = 0; r < comm.size; r++) {
        ghosts->sent[r] = sent[r];
        ghosts->received[r] = received[r];
        ghosts->sent_count += (size_t)sent[r];
        ghosts->remote_count += (size_t)received[r];
    }
    ghosts->forward = vz_halo_create(comm, sent, received);
    ghosts->reverse = vz_halo_create(comm, received, sent);
}

void vz_ghosts_plan(vz_comm comm, const int *sent, vz_ghosts *ghosts) {
    vz_ghosts_free(ghosts);
    VZ_AUTO_FREE int *counts = VZ_NEW(int, 3 * comm.size);
    int *is_told = counts + comm.size, *received = is_told + comm.size;
    for (int r = 0, told = 0; r < comm.size; r++)
        if ((is_told[r] = sent[r] > 0))
            counts[told++] = sent[r];
    VZ_AUTO_FREE int *heard = vz_comm_exchange(comm, counts, sizeof *counts, is_told, received);
    for (int r = 0, next = 0; r < comm.size; r++)
        received[r] = received[r] ? heard[next++] : 0;
    create_halos(comm, sent, received, ghosts);
}

// Fills in the sources, and how many go to each other rank. Returns the number of sources.
static size_t plan_sends(vz_comm comm, const vz_lattice *lattice, double reach,
                         const vz_point *points, size_t owned, int *sent, vz_ghosts *ghosts) {
    VZ_AUTO(vz_buffer_free)
    vz_buffer requests = vz_ghosts_ask(comm, lattice, reach, bounds_of(points, owned));
    const vz_ghost_request *all = (void *)requests.data;
    const size_t count = requests.size / sizeof *all;
    vz_buffer sources = {0};
    vz_buffer_extend(&sources, 0);
    ghosts->image_count = (size_t)select_sources(
        lattice, &all->target, points, owned, (wanted_shifts){false, !ghosts->are_half}, &sources);
    for (const vz_ghost_request *asked = all + 1; asked < all + count; asked++) {
        const wanted_shifts wanted = {!ghosts->are_half || comm.rank > asked->rank,
                                      !ghosts->are_half};
        sent[asked->rank] =
            select_sources(lattice, &asked->target, points, owned, wanted, &sources);
    }
    ghosts->sources = (void *)sources.data;
    return sources.size / sizeof *ghosts->sources;
}

void vz_ghosts_find(vz_comm comm, const vz_lattice *lattice, double reach, vz_point **points,
                    size_t owned, vz_ghosts *ghosts) {
    vz_ghosts_free(ghosts);
    VZ_AUTO_FREE int *sent = VZ_NEW(int, comm.size);
    VZ_AUTO_FREE int *received = VZ_NEW(int, comm.size);
    const size_t copies = plan_sends(comm, lattice, reach, *points, owned, sent, ghosts),
                 local = owned + ghosts->image_count;
    vz_point *all = VZ_RESERVE(*points, owned + copies);
    for (size_t g = 0; g < copies; g++)
        all[owned + g] = vz_ghost_point(lattice, all[ghosts->sources[g].atom], &ghosts->sources[g]);
    VZ_AUTO_FREE vz_point *remote =
        vz_comm_exchange(comm, all + local, sizeof *all, sent, received);
    create_halos(comm, sent, received, ghosts);
    all = VZ_RESERVE(*points, local + ghosts->remote_count);
    memcpy(all + local, remote, ghosts->remote_count * sizeof *remote);
}

void vz_ghosts_free(vz_ghosts *ghosts) {
    vz_halo_free(&ghosts->forward);
    vz_halo_free(&ghosts->reverse);
    free(ghosts->sources);
    free(ghosts->sent);
    free(ghosts->received);
    *ghosts = (vz_ghosts){ghosts->are_half};
}

static void add_to_owners(double *entries, size_t width, const vz_ghost_source *sources,
                          size_t count, const double *of_ghosts) {
    for (size_t g = 0; g < count; g++)
        for (size_t k = 0; k < width; k++)
            entries[(size_t)sources[g].atom * width + k] += of_ghosts[g * width + k];
}

void vz_ghosts_add_to_owners(const vz_ghosts *ghosts, size_t owned, double *entries, size_t width,
                             double *returned) {
    const double *images = entries + owned * width;
    vz_halo_start(ghosts->reverse, images + ghosts->image_count * width, returned,
                  width * sizeof *entries);
    add_to_owners(entries, width, ghosts->sources, ghosts->image_count, images);
    vz_halo_wait_received(ghosts->reverse);
    add_to_owners(entries, width, ghosts->sources + ghosts->image_count, ghosts->sent_count,
                  returned);
    vz_halo_wait_sent(ghosts->reverse);
}
