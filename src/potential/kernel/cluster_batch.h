// A *batch* is what the cluster engine's kernels work on at a time: some lists, small enough for
// the first cache. It goes through several short loops, whose iterations overlap far better than
// those of one long loop. This header has the first ones, which find the distances. For *_simd.c
// files.
#pragma once

#include "potential/kernel/cluster_kernel.h"
#include "potential/kernel/lanes.h"
#include "potential/kernel/sites.h"

// What a pass does, as bits that are known at compile time.
enum {
    FORCES = 1,
    SHARES = 2,
    UNEVEN = 4, // a pair's atoms get different shares
    VIRIAL = 8,
    TYPES = 16,
    SLOPES = 32,
    PACKED = 64, // terms are costly, so only the pairs within the cutoff get them
    SPILLS = 128,
    VIRIAL_ROW = 256, // takes the place of the forces; see vz_cluster_kernel
    CHARGES = 512,    // their products take the place of the slopes
};

enum { BATCH_ENTRIES = 192 };
enum { BATCH_VECTORS = BATCH_ENTRIES / VZ_LANES, BATCH_ROWS = BATCH_VECTORS * VZ_CLUSTER_SIZE };

// What a batch holds of one cluster's list.
typedef struct {
    const int32_t *entries;
    int length;
    int first, count;     // the cluster's
    bool starts_with_own; // its first entries are the cluster's own atoms
} piece;

// A *row* is a vector of a list with one atom of its cluster. Terms take their inputs' place.
typedef struct {
    real d[BATCH_ROWS][3];
    // Packed or with charges: r² in site units, or NaN beyond the cutoff.
    // Else 1/r² in 1/Å², or 0 beyond the cutoff. Then the pulls, V′/r.
    real squares[BATCH_ROWS + 1];
    real pairs[BATCH_ROWS + 1]; // of types, as integers
    // The atoms' slopes; without TYPES the first holds their sum. Then their shares.
    real own[BATCH_ROWS + 1], other[BATCH_ROWS + 1];
    unsigned within[BATCH_ROWS]; // the lanes that were packed
    int32_t entries[BATCH_VECTORS][VZ_LANES];
    piece pieces[BATCH_VECTORS];
    size_t piece_count, vectors;
} batch;

VZ_INLINE size_t vectors_of(int length) {
    return (size_t)(length + VZ_LANES - 1) / VZ_LANES;
}

// How many entries of the list can be within the cutoff.
VZ_INLINE int live_length(const vz_cluster_job *job, const vz_cluster *cluster) {
    const scalar *moved = job->moved + cluster->first;
    const scalar most = VZ_MAX(VZ_MAX(moved[0], moved[1]), VZ_MAX(moved[2], moved[3]));
    const int band = (int)(VZ_MIN(most + job->others_moved, 100) * job->bands_per_length);
    return cluster->ends[VZ_MIN(band, VZ_BANDS - 1)];
}

// Takes clusters until the batch is full. `*done` entries of the next one are in earlier batches.
VZ_INLINE const vz_cluster *plan_batch(const vz_cluster_job *job, const vz_cluster *cluster,
                                       const vz_cluster *end, int *done, batch *work) {
    int room = BATCH_ENTRIES;
    size_t count = 0;
    for (; cluster < end; cluster++, *done = 0) {
        const int left = live_length(job, cluster) - *done;
        if (left == 0)
            continue;
        if (left > room && count > 0)
            break;
        work->pieces[count++] =
            (piece){cluster->entries + *done, VZ_MIN(left, room), cluster->first, cluster->count,
                    *done == 0 && !cluster->is_apart};
        if (left > room) {
            *done += room;
            break;
        }
        room -= (int)vectors_of(left) * VZ_LANES;
    }
    work->piece_count = count;
    work->vectors = 0;
    return cluster;
}

// Squared cutoffs in site units, for one size of cluster. Zeros mask the absent atoms and, in a
// list's first vector, the atoms' pairs with themselves and with those before them.
typedef struct {
    real first[VZ_CLUSTER_SIZE], later[VZ_CLUSTER_SIZE];
} cutoff_masks;

VZ_INLINE void make_masks(double cutoff, cutoff_masks masks[VZ_CLUSTER_SIZE]) {
    const scalar square = VZ_REAL(cutoff * cutoff) / (SITE_UNIT * SITE_UNIT);
    for (int last = 0; last < VZ_CLUSTER_SIZE; last++)
        for (int i = 0; i < VZ_CLUSTER_SIZE; i++) {
            masks[last].later[i] = vz_splat(i <= last ? square : 0);
            masks[last].first[i] = vz_keep(vz_lane_numbers() >= i, masks[last].later[i]);
        }
}

// One atom of a cluster, or a vector of its list.
typedef struct {
    real_bits x[3];
    real_int pair; // its part of the pair's number
    real slope;
} side;

// An absent atom may be any site, since its pairs are masked.
VZ_INLINE side load_own(const vz_cluster_job *job, unsigned traits, size_t atom) {
    const scalar_bits *at = (const scalar_bits *)job->sites + 4 * atom;
    const real_bits zero = {0};
    return (side){{zero + at[0], zero + at[1], zero + at[2]},
                  (real_int){0} + (int)at[3] * job->types,
                  vz_splat(traits & SLOPES    ? job->slopes[atom]
                           : traits & CHARGES ? job->charges[atom]
                                              : 0)};
}

VZ_INLINE side load_others(const vz_cluster_job *job, unsigned traits, const int32_t *entries) {
    real v[4];
    load_doubled_records(job->sites, entries, v);
    return (side){{(real_bits)v[0], (real_bits)v[1], (real_bits)v[2]},
                  (real_int)v[3],
                  traits & (SLOPES | CHARGES)
                      ? load_doubled_values(traits & SLOPES ? job->slopes : job->charges, entries)
                      : vz_splat(0)};
}

VZ_INLINE void fill_row(unsigned traits, const side *own, const side *others, real limit,
                        size_t row, batch *work) {
    real d[3];
    VZ_UNROLL
    for (int a = 0; a < 3; a++) {
        d[a] = vz_to_real((real_int)(others->x[a] - own->x[a]));
        if (traits & FORCES)
            work->d[row][a] = d[a];
    }
    const real square = vz_fma(d[2], d[2], vz_fma(d[1], d[1], d[0] * d[0]));
    if (traits & (PACKED | CHARGES)) // the sign marks those beyond the cutoff
        work->squares[row] = (real)((real_int)square | (square >= limit));
    else
        work->squares[row] = vz_keep(square < limit, 1 / (SITE_UNIT * SITE_UNIT) / square);
    if (traits & TYPES)
        work->pairs[row] = (real)(own->pair + others->pair);
    if (traits & SLOPES)
        work->own[row] = traits & TYPES ? own->slope : own->slope + others->slope;
    if (traits & SLOPES && traits & TYPES)
        work->other[row] = others->slope;
    if (traits & CHARGES)
        work->own[row] = own->slope * others->slope;
}

VZ_INLINE void find_distances(const vz_cluster_job *job, unsigned traits, const cutoff_masks *masks,
                              piece part, batch *work) {
    const real *limits = part.starts_with_own ? masks->first : masks->later;
    const real_int in_list = vz_lane_numbers() <= ((part.length - 1) & (VZ_LANES - 1));
    side own[VZ_CLUSTER_SIZE];
    real last_limits[VZ_CLUSTER_SIZE];
    VZ_UNROLL
    for (size_t i = 0; i < VZ_CLUSTER_SIZE; i++) {
        own[i] = load_own(job, traits, (size_t)part.first + i);
        last_limits[i] = vz_keep(in_list, (part.length > VZ_LANES ? masks->later : limits)[i]);
    }
    const int32_t *entries = part.entries;
    const size_t end = work->vectors + vectors_of(part.length);
    for (size_t vector = work->vectors; vector < end; vector++, limits = masks->later) {
        memcpy(work->entries[vector], entries, sizeof work->entries[vector]);
        const side others = load_others(job, traits, entries);
        entries += VZ_LANES;
        limits = (const real *[]){limits, last_limits}[vector + 1 == end]; // without a branch
        VZ_UNROLL
        for (size_t i = 0; i < VZ_CLUSTER_SIZE; i++)
            fill_row(traits, &own[i], &others, limits[i], vector * VZ_CLUSTER_SIZE + i, work);
    }
    work->vectors = end;
}

VZ_INLINE void pack_row(real *rows, size_t row, size_t place, unsigned within) {
    vz_store((scalar *)rows + place, pack_lanes(rows[row], within));
}

// Moves the pairs within the cutoff to the front, pads them with `idle` ones, and counts them.
VZ_INLINE size_t pack_pairs(unsigned traits, real idle_square, batch *work) {
    const size_t rows = work->vectors * VZ_CLUSTER_SIZE;
    size_t place = 0;
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; row++) {
        const unsigned within = work->within[row] =
            sign_bits(work->squares[row]) ^ ((1U << VZ_LANES) - 1);
        pack_row(work->squares, row, place, within);
        if (traits & TYPES)
            pack_row(work->pairs, row, place, within);
        if (traits & (SLOPES | CHARGES))
            pack_row(work->own, row, place, within);
        if (traits & SLOPES && traits & TYPES)
            pack_row(work->other, row, place, within);
        place += (size_t)__builtin_popcount(within);
    }
    vz_store((scalar *)work->squares + place, idle_square);
    vz_store((scalar *)work->pairs + place, vz_splat(0));
    vz_store((scalar *)work->own + place, vz_splat(0));
    vz_store((scalar *)work->other + place, vz_splat(0));
    return place;
}

VZ_INLINE void spread_row(real *rows, size_t row, size_t place, unsigned within) {
    rows[row] = spread_lanes(vz_load((scalar *)rows + place), within);
}

// Puts the terms of so many packed pairs back into their rows.
VZ_INLINE void spread_terms(unsigned traits, size_t place, batch *work) {
#pragma GCC unroll 4
    for (size_t row = work->vectors * VZ_CLUSTER_SIZE; row > 0; row--) {
        const unsigned within = work->within[row - 1];
        place -= (size_t)__builtin_popcount(within);
        if (traits & FORCES)
            spread_row(work->squares, row - 1, place, within);
        if (traits & SHARES)
            spread_row(work->own, row - 1, place, within);
        if (traits & UNEVEN)
            spread_row(work->other, row - 1, place, within);
    }
}
