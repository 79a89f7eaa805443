// What the kernels of the cluster engine are given. They exist in mixed precision only.
//
// A *cluster* is up to four owned atoms that are close in space and consecutive in memory. It has
// one list of the sites near any of them, which holds each pair once; a vector of those sites meets
// the four atoms in turn. Terms are rounded to whole quanta and added as 32-bit integers, so sums
// do not depend on the lists, the threads or the ranks. The rare term that is too large *spills*.
#pragma once

#include "core/memory.h"
#include "core/units.h"
#include "potential/kernel/kernel.h"

enum { VZ_CLUSTER_SIZE = 4, VZ_BANDS = 8, VZ_ENTRY_SCALE = 2 };

// Clusters are at most this wide and tall, and cutoffs this long, so that no pair of a list can be
// taken for a close one when sites wrap around.
#define VZ_WIDEST_CLUSTER 6.0   // Å
#define VZ_TALLEST_CLUSTER 10.0 // Å
#define VZ_CLUSTER_CUTOFF 16.0  // Å

// The list starts with the cluster's atoms but the first. The others follow by their distance when
// it was made: band b ends at the cutoff plus (b + 1)/VZ_BANDS of the skin. A step thus prunes the
// list by reading only as far as the atoms have moved.
typedef struct {
    const int32_t *entries; // sites times VZ_ENTRY_SCALE
    int32_t first;
    int16_t count;
    bool has_remote; // some site is another rank's
    bool is_apart;   // its atoms do not act on each other, so the list does not start with them
    uint16_t ends[VZ_BANDS];
} vz_cluster;

// The root of e²/4πε₀, so that the product of two charges is their energy at 1 Å.
#define VZ_CHARGE_SCALE sqrt(VZ_COULOMB)

// A term may be this many quanta, and a site's sum 512 times as many.
#define VZ_TERM_QUANTA 0x1p22

// The sums of a site: the force on it, and then its *share*, which is its density or its energy. A
// sweep leaves them in records shaped like vz_force, and the engine then moves the shares out.
enum { VZ_SHARE = 3 };
typedef uint32_t vz_quanta __attribute__((vector_size(16), may_alias));

typedef struct {
    int32_t site;
    float quanta[4]; // whole numbers
} vz_spill;

typedef struct {
    const void *tables;
    int types;
    double cutoff; // Å
    const void *sites;
    const float *moved;   // Å; each owned atom, since the lists were made
    const float *slopes;  // F′(ρ) of each site
    const float *charges; // of each site, times VZ_CHARGE_SCALE
    float others_moved; // Å; the most that another site has, plus what strain has taken of the skin
    float bands_per_length;
    float force_quantum, share_quantum;
    float repulsive_range;
    vz_quanta *sums;   // of all sites; added to
    vz_buffer *spills; // appended to
    vz_sum *virial;    // unless NULL it is added to, and the shares are energies
    int virial_row;
    bool *is_too_close; // is set by a kernel that meets such a pair
} vz_cluster_job;

typedef void vz_cluster_pass(const vz_cluster_job *job, const vz_cluster *clusters, size_t count);

typedef struct {
    vz_cluster_pass *forces;
    // For embedded atoms only. The second turns owned atoms' densities into F′ and F.
    vz_cluster_pass *densities;
    void (*embed)(const void *tables, const void *sites, const vz_force *sums, size_t count,
                  float *slopes, double *energies);
    // For pairs only. In place of the forces it sums a row of each atom's virial, divided by
    // −repulsive_range/2 so that it fits their quanta. The shares are energies.
    vz_cluster_pass *virial_row;
    // For pairs that hold only beyond some distance: that in Å, for a pair of types.
    double (*least_distance)(const void *tables, int pair);
} vz_cluster_kernel;

// How a potential runs on the cluster engine. The largest terms are powers of two.
typedef struct {
    const vz_cluster_kernel *kernel; // NULL if it cannot
    double largest_force, largest_energy, largest_density;
    double repulsive_range; // Å; of Lennard-Jones pairs
    double density_limit;   // where the table of the embedding energy ends
    double self_energy;     // of a unit charge
} vz_cluster_model;

static inline double vz_power_of_two_above(double x) {
    return exp2(ceil(log2(fmin(fmax(x, 1e-20), 1e20))));
}
