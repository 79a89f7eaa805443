// What a force kernel is given, and what it returns.
//
// A potential is a sum of site energies U_i that depend on the separations r_ij within a cutoff.
// With p_ij = ∂U_i/∂r_ij, each ordered pair adds p_ij to the force on i, −p_ij to that on j, and
// −r_ij ⊗ p_ij to the virial.
#pragma once

#include "core/simd.h"
#include "core/sum.h"
#include "physics/dynamics/site_grid.h"

#include <stddef.h>

// The sites near an owned atom, ordered by id and then image. VZ_MAX_LANES valid entries follow.
typedef struct {
    const int32_t *sites;
    int32_t count;
    int32_t inner_count; // within the inner cutoff when the list was made
} vz_neighbours;

// Owned atoms of one type, a SIMD lane each; but see `has_channels_in_lanes` in term.h.
typedef struct {
    int32_t atoms[VZ_MAX_LANES];
    int32_t count, type;
} vz_batch;

// A neighbour within the barrier of a term that has no repulsive core: the distance at which the
// energy of the two atoms has its maximum, and below which it falls again. Both are in Å.
typedef struct {
    int32_t site;
    double distance, barrier; // 0 if the atom has no such neighbour
} vz_overlap;

typedef struct {
    const void *tables; // the model's
    const void *sites;
    const vz_neighbours *neighbours;
    int longest;          // no atom has more neighbours
    void *workspace;      // zeroed before the first call; a term's passes may share it
    vz_force *forces;     // of all sites; added to. NULL asks a one-pass term for energies only
    double *energies;     // of owned atoms; set
    vz_sum *virial;       // xx yy zz yz xz xy; added to, unless NULL
    unsigned virial_rows; // of the sites' virials; row a is added to, a + 1 planes past the forces
    size_t plane;
    // For a term of several passes: the array of each earlier pass, and the one that this pass
    // fills. Find a site's place in them with vz_entry_of().
    void *const *inputs;
    void *output;
    const int32_t *entries; // of each site; NULL if each site has its own
    int pass;
    void *kept;           // `kept_bytes` for each owned atom, which last from one pass to the next
    vz_overlap *overlaps; // of owned atoms; set by a term that `has_barrier`, unless NULL
    // For a kernel with a `kept_size`: all batches, in one array, and the bytes of `kept` for each.
    const vz_batch *batches;
    size_t batch_bytes;
} vz_force_job;

static inline void *vz_kept_of_batch(const vz_force_job *job, const vz_batch *batch) {
    return (char *)job->kept + (size_t)(batch - job->batches) * job->batch_bytes;
}

// The periodic images of an atom may share an entry. That of an owned atom is its own number.
static inline size_t vz_entry_of(const vz_force_job *job, int32_t site) {
    return (size_t)(job->entries ? job->entries[site] : site);
}

// Doubles add multiples of this exactly, and so in any order, while a sum stays below 5e5.
#define VZ_ENERGY_QUANTUM 0x1p-34 // eV, or the unit of a density

// Single terms of U_i = F(Σ_j ρ_ij) + Σ_j φ_ij, in multiples of VZ_ENERGY_QUANTUM. The arrays go on
// for VZ_MAX_LANES valid entries past `count`.
typedef struct {
    int count;
    int32_t *atoms, *partners; // the sites i and j
    double *energies, *densities;
} vz_pair_terms;

typedef struct {
    int lanes;
    size_t (*workspace_size)(const void *tables, int longest);
    void (*compute)(const vz_force_job *job, const vz_batch *batch);
    // Central forces have these too, which spare a Monte Carlo trial the pairs that it leaves as
    // they are. The first sets φ_ij and ρ_ij; the second sets F from the atoms' whole densities.
    void (*pair_terms)(const vz_force_job *job, const vz_pair_terms *terms);
    void (*embed)(const vz_force_job *job, const vz_pair_terms *terms);
    // The last of several passes may ask for so many bytes for each batch, in place of `kept_bytes`
    // for each atom. It is a multiple of 64, and they are zeroed whenever the batches change.
    size_t (*kept_size)(const void *tables, int longest);
} vz_force_kernel;
