#include "mpi/domains.h"

#include <string.h>

enum { BINS = 32, MOST_ROUNDS = 8 };

#define TOLERATED_IMBALANCE 1.01

// The ranks low … high − 1, while they still share a region. Stored under `low`.
typedef struct {
    int high;
    bool is_open;           // its cut is still being sought
    double from, to;        // the interval that holds the cut
    double wanted, allowed; // the cost still to go below the cut, and the error that will do
} group;

typedef struct {
    vz_comm comm;
    const vz_atom *atoms;
    size_t count;
    double (*depths)[3];
    int *lows; // of each atom's group
    group *groups;
    vz_cut *cuts;
} bisection;

static int middle(int low, int high) {
    return (low + high) / 2;
}

// Each group will cut across its longest extent.
static bool open_groups(bisection *state) {
    const size_t ranks = (size_t)state->comm.size;
    VZ_AUTO_FREE double *bounds = VZ_NEW(double, 6 * ranks); // per axis: greatest −depth and depth
    VZ_AUTO_FREE double *costs = VZ_NEW(double, ranks);
    for (size_t n = 0; n < 6 * ranks; n++)
        bounds[n] = -2 * VZ_MAX_COORDINATE;
    for (size_t i = 0; i < state->count; i++) {
        double *bound = bounds + 6 * state->lows[i];
        for (int a = 0; a < 3; a++) {
            bound[2 * a] = VZ_MAX(bound[2 * a], -state->depths[i][a]);
            bound[2 * a + 1] = VZ_MAX(bound[2 * a + 1], state->depths[i][a]);
        }
        costs[state->lows[i]] += state->atoms[i].cost;
    }
    vz_comm_reduce_reals(state->comm, VZ_GREATEST, bounds, 6 * ranks);
    vz_comm_reduce_reals(state->comm, VZ_SUM, costs, ranks); // whole numbers, so exact

    bool any = false;
    for (int low = 0; low < state->comm.size; low = state->groups[low].high) {
        group *node = &state->groups[low];
        const int size = node->high - low, below = middle(low, node->high) - low;
        if (size == 1)
            continue;
        const double *bound = bounds + 6 * low;
        int axis = 0;
        for (int a = 1; a < 3; a++)
            if (bound[2 * a] + bound[2 * a + 1] > bound[2 * axis] + bound[2 * axis + 1])
                axis = a;
        state->cuts[low + below] = (vz_cut){axis, 0};
        *node = (group){node->high,
                        costs[low] > 0,
                        -bound[2 * axis],
                        bound[2 * axis + 1] + 1e-3,
                        costs[low] * below / size,
                        1e-3 * costs[low] / size};
        any = true;
    }
    return any;
}

// Narrows a group's interval to the bin that holds the cut, and takes that bin's better end.
static void narrow(group *node, const double *histogram, vz_cut *cut) {
    const double width = (node->to - node->from) / BINS;
    int bin = 0;
    while (bin < BINS - 1 && histogram[bin] < node->wanted)
        node->wanted -= histogram[bin++];
    node->from += bin * width;
    node->to = node->from + width;
    const double excess = histogram[bin] - node->wanted;
    cut->depth = node->wanted < excess ? node->from : node->to;
    node->is_open = fmin(node->wanted, excess) > node->allowed && width > 0.02;
}

// One round of the search for all open groups' cuts. Returns whether another is needed.
static bool refine_cuts(bisection *state) {
    const size_t size = (size_t)state->comm.size * BINS;
    VZ_AUTO_FREE double *histograms = VZ_NEW(double, size);
    for (size_t i = 0; i < state->count; i++) {
        const int low = state->lows[i];
        const group *node = &state->groups[low];
        if (!node->is_open)
            continue;
        const double depth = state->depths[i][state->cuts[middle(low, node->high)].axis];
        const double place = (depth - node->from) / (node->to - node->from);
        if (place >= 0 && place < 1)
            histograms[low * BINS + (int)(place * BINS)] += state->atoms[i].cost;
    }
    vz_comm_reduce_reals(state->comm, VZ_SUM, histograms, size);
    bool any = false;
    for (int low = 0; low < state->comm.size; low = state->groups[low].high) {
        group *node = &state->groups[low];
        if (node->is_open)
            narrow(node, histograms + low * BINS, &state->cuts[middle(low, node->high)]);
        any |= node->is_open;
    }
    return any;
}

static void split_groups(bisection *state) {
    for (size_t i = 0; i < state->count; i++) {
        const int low = state->lows[i], mid = middle(low, state->groups[low].high);
        if (mid > low && state->depths[i][state->cuts[mid].axis] >= state->cuts[mid].depth)
            state->lows[i] = mid;
    }
    for (int low = 0, high; low < state->comm.size; low = high) {
        high = state->groups[low].high;
        state->groups[low] = (group){.high = middle(low, high)};
        state->groups[middle(low, high)] = (group){.high = high};
    }
}

// All groups of a level are cut together, so the rounds of communication grow as log P.
static void bisect(bisection *state) {
    VZ_AUTO_FREE group *groups = state->groups = VZ_NEW(group, state->comm.size);
    groups[0].high = state->comm.size;
    while (open_groups(state)) {
        for (int round = 0; round < MOST_ROUNDS && refine_cuts(state);)
            round++;
        split_groups(state);
    }
}

static int owner_of(const vz_cut *cuts, int ranks, const double depths[3]) {
    int low = 0, high = ranks;
    while (high - low > 1) {
        const int mid = middle(low, high);
        *(depths[cuts[mid].axis] >= cuts[mid].depth ? &low : &high) = mid;
    }
    return low;
}

// Whether the cuts would leave every rank near the mean cost. Sets the atoms' owners under them.
static bool cuts_hold(const bisection *state) {
    const int ranks = state->comm.size;
    VZ_AUTO_FREE int64_t *costs = VZ_NEW(int64_t, ranks);
    for (size_t i = 0; i < state->count; i++) {
        state->lows[i] = owner_of(state->cuts, ranks, state->depths[i]);
        costs[state->lows[i]] += state->atoms[i].cost;
    }
    vz_comm_reduce_integers(state->comm, VZ_SUM, costs, (size_t)ranks);
    int64_t total = 0, largest = 0;
    for (int r = 0; r < ranks; r++) {
        total += costs[r];
        largest = VZ_MAX(largest, costs[r]);
    }
    return (double)largest * ranks <= TOLERATED_IMBALANCE * (double)total;
}

void vz_domains_assign(vz_comm comm, const vz_lattice *lattice, vz_cut **cuts, vz_atom **atoms,
                       size_t *count) {
    if (comm.size == 1)
        return;
    VZ_AUTO_FREE int *owners = VZ_NEW(int, *count);
    bisection state = {comm,   *atoms, *count, vz_alloc(*count, sizeof *state.depths),
                       owners, NULL,   *cuts};
    for (size_t i = 0; i < *count; i++)
        vz_lattice_wrap(lattice, (*atoms)[i].position, state.depths[i], (int64_t[3]){0});
    if (!*cuts || !cuts_hold(&state)) {
        state.cuts = VZ_RESIZE(*cuts, comm.size);
        memset(owners, 0, *count * sizeof *owners);
        bisect(&state);
    }
    free(state.depths);
    vz_atom *moved = vz_comm_route(comm, *atoms, sizeof **atoms, owners, count);
    free(*atoms);
    *atoms = moved;
}

void *vz_domains_collect(vz_comm comm, int64_t total, const vz_atom *atoms, size_t count,
                         const void *items, size_t size) {
    VZ_AUTO_FREE int *owners = VZ_NEW(int, count);
    VZ_AUTO_FREE uint32_t *places = VZ_NEW(uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        owners[i] = vz_slice_owner(total, atoms[i].id, comm.size);
        places[i] = (uint32_t)(atoms[i].id - vz_slice_start(total, owners[i], comm.size));
    }
    size_t arrived = count;
    VZ_AUTO_FREE uint32_t *arrived_places =
        vz_comm_route(comm, places, sizeof *places, owners, &arrived);
    VZ_AUTO_FREE char *arrived_items = vz_comm_route(comm, items, size, owners, &count);
    char *ordered = vz_realloc(NULL, count, size);
    for (size_t i = 0; i < count; i++)
        memcpy(ordered + arrived_places[i] * size, arrived_items + i * size, size);
    return ordered;
}
