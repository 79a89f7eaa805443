// The first and last stage of every force kernel: gathering a batch's pairs, and scattering their
// forces. For *_simd.c files.
//
// Row k holds the k-th pair of each lane's atom: first its inner pairs, then the others, both in
// the list's canonical order. Rows past an atom's last pair lie beyond every cutoff and add exact
// zeros, so an atom's result does not depend on the atoms that share its batch.
#pragma once

#include "core/memory.h"
#include "core/tensor.h"
#include "potential/kernel/sites.h"

typedef struct {
    real u[3], r;  // direction and length of the separation
    real_int type; // the neighbour's
    real slope;    // ∂U/∂r, set by the potential
} pair_row;

// The part of ∂U/∂r_ij across u, which only inner pairs have.
typedef struct {
    real x[3];
} sideways_row;

typedef struct {
    int capacity; // of rows
    int row_count, inner_rows;
    int counts[VZ_LANES];
    pair_row *rows;
    int32_t *partners; // [lane][capacity]
    int32_t *outer;    // one atom's partners beyond the inner cutoff
    quad *forces;      // [row][lane]
} pair_batch;

// Hands out the parts of a workspace. With no memory, it only adds up their sizes.
typedef struct {
    char *memory;
    size_t used;
} arena;

VZ_INLINE arena arena_of(const vz_force_job *job) {
    if (!job->workspace)
        __builtin_unreachable();
    return (arena){job->workspace};
}

VZ_INLINE void *arena_take(arena *space, int count, size_t size) {
    void *part = space->memory ? space->memory + space->used : NULL;
    space->used += ((size_t)count * size + 63) / 64 * 64;
    return part;
}

VZ_INLINE pair_batch pairs_place(arena *space, int longest) {
    pair_batch pairs = {.capacity = longest + 2 * VZ_LANES};
    pairs.rows = arena_take(space, pairs.capacity, sizeof(pair_row));
    pairs.partners = arena_take(space, pairs.capacity * VZ_LANES, sizeof(int32_t));
    pairs.outer = arena_take(space, pairs.capacity, sizeof(int32_t));
    pairs.forces = arena_take(space, pairs.capacity * VZ_LANES, sizeof(quad));
    return pairs;
}

// For a kernel that needs nothing but its pairs.
static inline size_t pairs_workspace_size(const void *tables, int longest) {
    (void)tables;
    arena space = {0};
    pairs_place(&space, longest);
    return space.used;
}

VZ_INLINE scalar squared_site_units(double cutoff) {
    const double units = (cutoff + VZ_CUTOFF_SLACK) / (double)SITE_UNIT;
    return VZ_REAL(units * units);
}

// Picks an atom's partners from its list, a vector of neighbours at a time. Returns their number.
VZ_INLINE int select_partners(const vz_force_job *job, int32_t atom, scalar inner_square,
                              scalar outer_square, int32_t *restrict partners,
                              int32_t *restrict outer, int *inner_count) {
    const site *sites = job->sites;
    const vz_neighbours list = job->neighbours[atom];
    const real_bits zero = {0};
    const site_lanes centre = {zero + sites[atom][0], zero + sites[atom][1], zero + sites[atom][2]};
    int inners = 0, outers = 0;
    for (int k = 0; k < list.count; k += VZ_LANES) {
        const site_lanes others = load_sites(sites, list.sites + k, 1);
        real d[3];
        const real square = separation(&centre, &others, d);
        const unsigned listed = (1U << VZ_MIN(list.count - k, VZ_LANES)) - 1;
        const unsigned is_inner = vz_mask_bits(square < inner_square) & listed;
        const unsigned is_outer = vz_mask_bits(square < outer_square) & listed & ~is_inner;
        inners += vz_pack(partners + inners, list.sites + k, is_inner);
        outers += vz_pack(outer + outers, list.sites + k, is_outer);
    }
    for (int k = 0; k < outers; k += VZ_LANES)
        memcpy(partners + inners + k, outer + k, VZ_LANES * sizeof *outer);
    *inner_count = inners;
    return inners + outers;
}

// From the partners and their counts.
VZ_INLINE void pairs_fill_rows(const vz_force_job *job, const vz_batch *batch,
                               const pair_batch *pairs) {
    const int capacity = pairs->capacity, row_count = pairs->row_count;
    real_int counts = {0};
    for (int lane = 0; lane < batch->count; lane++)
        counts[lane] = pairs->counts[lane];
    // Past a lane's count lie partners of earlier batches, which are valid sites.
    const site *sites = job->sites;
    const int32_t *partners = pairs->partners;
    const site_lanes centres = load_sites(sites, batch->atoms, 1);
    const real far_square = vz_splat(squared_site_units(VZ_SITE_PERIOD));
    pair_row *row = pairs->rows;
    for (int k = 0; k < row_count; k++, row++) {
        const site_lanes others = load_sites(sites, partners + k, capacity);
        real d[3];
        const real length =
            vz_sqrt(vz_select(counts > k, separation(&centres, &others, d), far_square));
        const real inverse = 1 / length;
        row->u[0] = d[0] * inverse;
        row->u[1] = d[1] * inverse;
        row->u[2] = d[2] * inverse;
        row->r = length * SITE_UNIT;
        row->type = (real_int)others.type;
    }
}

static inline void pairs_gather(const vz_force_job *job, const vz_batch *batch, double inner_cutoff,
                                double cutoff, pair_batch *pairs) {
    const scalar inner_square = squared_site_units(inner_cutoff),
                 outer_square = squared_site_units(cutoff);
    const int capacity = pairs->capacity;
    int row_count = 0, inner_rows = 0;
    for (int lane = 0; lane < batch->count; lane++) {
        int inners;
        pairs->counts[lane] =
            select_partners(job, batch->atoms[lane], inner_square, outer_square,
                            pairs->partners + lane * capacity, pairs->outer, &inners);
        row_count = VZ_MAX(row_count, pairs->counts[lane]);
        inner_rows = VZ_MAX(inner_rows, inners);
    }
    pairs->row_count = row_count;
    pairs->inner_rows = inner_rows;

    pairs_fill_rows(job, batch, pairs);
}

// pairs_gather() for a potential of a few bonds, all of which may have sideways forces. Its short
// lists end before the processor would fetch ahead by itself, so all lanes' are requested at once.
static inline void pairs_gather_bonds(const vz_force_job *job, const vz_batch *batch, double cutoff,
                                      pair_batch *pairs) {
    for (int lane = 0; lane < batch->count; lane++) {
        const int32_t *list = job->neighbours[batch->atoms[lane]].sites;
        for (int line = 0; line < 3; line++)
            __builtin_prefetch(list + 16 * line);
    }
    pairs_gather(job, batch, cutoff, cutoff, pairs);
}

// p = slope · u + sideways
VZ_INLINE void pair_force(const pair_batch *pairs, const sideways_row *sideways, int k, real p[3]) {
    const pair_row *row = &pairs->rows[k];
    const bool is_inner = sideways && k < pairs->inner_rows;
    VZ_UNROLL
    for (int a = 0; a < 3; a++)
        p[a] = row->slope * row->u[a] + (is_inner ? sideways[k].x[a] : vz_splat(0));
}

// Each lane's share of the virial: xx yy zz yz xz xy.
VZ_INLINE void pairs_virial(const pair_batch *pairs, const sideways_row *sideways, real sums[6]) {
    for (int c = 0; c < 6; c++)
        sums[c] = vz_splat(0);
    for (int k = 0; k < pairs->row_count; k++) {
        real p[3];
        pair_force(pairs, sideways, k, p);
        VZ_UNROLL
        for (int c = 0; c < 6; c++)
            sums[c] -=
                pairs->rows[k].r * pairs->rows[k].u[vz_voigt_axes[c][0]] * p[vz_voigt_axes[c][1]];
    }
}

static inline void add_virial(const vz_batch *batch, const pair_batch *pairs,
                              const sideways_row *sideways, vz_sum virial[6]) {
    real sums[6];
    pairs_virial(pairs, sideways, sums);
    for (int c = 0; c < 6; c++)
        for (int lane = 0; lane < batch->count; lane++)
            vz_sum_add(&virial[c], (double)sums[c][lane]);
}

// Stores r_a p, rounded as forces are, in the place of the pairs' forces.
VZ_INLINE void pairs_store_moments(const pair_batch *pairs, const sideways_row *sideways, int a) {
    for (int k = 0; k < pairs->row_count; k++) {
        real p[3];
        pair_force(pairs, sideways, k, p);
        const real arm = pairs->rows[k].r * pairs->rows[k].u[a] * VZ_REAL(1 / VZ_FORCE_QUANTUM);
        VZ_UNROLL
        for (int b = 0; b < 3; b++)
            p[b] = vz_round(arm * p[b]) * VZ_REAL(VZ_FORCE_QUANTUM);
        store_quads(p, pairs->forces + k * VZ_LANES);
    }
}

// Books −r_a p on each partner, for the wanted rows a.
__attribute__((noinline, unused)) static void scatter_virials(const vz_force_job *job,
                                                              const vz_batch *batch,
                                                              const pair_batch *pairs,
                                                              const sideways_row *sideways) {
    const pair_batch held = *pairs;
    for (size_t a = 0; a < 3; a++) {
        if (!(job->virial_rows >> a & 1))
            continue;
        pairs_store_moments(&held, sideways, (int)a);
        force_sum *row = (force_sum *)job->forces + (a + 1) * job->plane;
        for (int lane = 0; lane < batch->count; lane++) {
            const int32_t *partners = held.partners + lane * held.capacity;
            const quad *quads = held.forces + quad_place(lane);
            for (int k = 0; k < held.counts[lane]; k++)
                row[partners[k]] -= WIDEN(quads[k * VZ_LANES]);
        }
    }
}

// `sideways` may be NULL. Each site energy is energy + offset.
static inline void pairs_scatter(const vz_force_job *job, const vz_batch *batch,
                                 const pair_batch *pairs, const sideways_row *sideways, real energy,
                                 double offset) {
    for (int lane = 0; lane < batch->count; lane++)
        job->energies[batch->atoms[lane]] = (double)energy[lane] + offset;
    if (!job->forces)
        return;
    const pair_batch held = *pairs; // a copy, which the stores below cannot change
    for (int k = 0; k < held.row_count; k++) {
        real p[3];
        pair_force(&held, sideways, k, p);
        VZ_UNROLL
        for (int a = 0; a < 3; a++)
            p[a] = vz_round(p[a] * VZ_REAL(1 / VZ_FORCE_QUANTUM)) * VZ_REAL(VZ_FORCE_QUANTUM);
        store_quads(p, held.forces + k * VZ_LANES);
    }
    force_sum *forces = (force_sum *)job->forces;
    for (int lane = 0; lane < batch->count; lane++) {
        const int32_t *partners = held.partners + lane * held.capacity;
        const quad *quads = held.forces + quad_place(lane);
        force_sum own = {0};
#pragma GCC unroll 2
        for (int k = 0; k < held.counts[lane]; k++) {
            const force_sum p = WIDEN(quads[k * VZ_LANES]);
            forces[partners[k]] -= p;
            own += p;
        }
        forces[batch->atoms[lane]] += own;
    }
    if (job->virial)
        add_virial(batch, pairs, sideways, job->virial);
    if (job->virial_rows)
        scatter_virials(job, batch, pairs, sideways);
}
