// What the cluster engine keeps; cluster_kernel.h describes its method. Private to its files.
#pragma once

#include "system/cluster/columns.h"
#include "system/engine.h"
#include "system/lane/schedule.h"

#include <stdatomic.h>

// An owned atom when the lists were made.
typedef struct {
    double position[3];
    uint32_t offsets[4]; // from a position's coordinates to its site's; then the type
} vz_cluster_anchor;

typedef struct {
    uint32_t shift[3];
    int32_t atom;
} vz_cluster_ghost;

typedef struct {
    const vz_site_grid *grid;
    double near; // Å; within this of the origin along each axis, sites follow a quicker rule
    const vz_atom *atoms;
    const vz_cluster_anchor *anchors;
    vz_quanta *sites;
    float *moved;
} vz_placing;

// The passes over single atoms.
typedef struct {
    // Sets the sites of atoms first … end − 1 and how far they have moved. Returns the farthest.
    float (*place)(const vz_placing *placing, size_t first, size_t end);
    // Turns sums into numbers, and clears them.
    void (*convert)(vz_quanta *sums, size_t count, const double quanta[4], vz_force *numbers);
} vz_cluster_atom_kernel;

enum { VZ_SITE_BLOCK = 256 }; // sites that threads merge at a time

enum { VZ_FEW_SITES = 4096 };

typedef struct {
    vz_quanta sites[VZ_FEW_SITES];
    float slopes[VZ_FEW_SITES], moved[VZ_FEW_SITES];
} vz_cluster_copies;

// Each term has clusters and lists of its own, with its cutoff and only its pairs.
typedef struct {
    const vz_local_term *local;
    vz_cluster *clusters; // the interior ones, then the others
    size_t count;
    // For each thread, the lists that it made and the clusters that it computes.
    vz_cluster_lists *lists;
    vz_share (*shares)[VZ_STAGES];
} vz_cluster_term;

// Each thread adds into sums of its own, which are zero between passes.
typedef struct {
    vz_quanta *sums;
    size_t room;   // for so many sums
    bool *reaches; // each block of sites; not kept for the first thread, which gathers all
    vz_cluster_copies *copies;
    float farthest;    // of the atoms that it has placed
    bool is_too_dense; // one of the atoms that it has embedded
    bool is_too_close; // one of its pairs
    vz_buffer spills;
    vz_sum virial[6];
    _Alignas(64) atomic_size_t claimed; // clusters of its share
} vz_cluster_thread;

typedef struct {
    const vz_cluster_atom_kernel *atom_kernel;
    vz_cluster_thread *threads;
    vz_cluster_term *terms, *terms_end;

    // Of owned atoms.
    vz_cluster_anchor *anchors;
    float *moved;
    uint32_t (*periods)[3]; // from the image in the cell; kept only if that changes
    vz_force *term_forces;  // in a sum, what a later term adds to the first
    double *term_energies;
    // Of all sites.
    uint8_t *types; // the system's; kept only in a sum, where the sites hold each term's in turn
    vz_quanta *sites;
    float *slopes;
    float *charges;           // kept only if a term reads them
    vz_cluster_ghost *ghosts; // the images, then what is sent
    vz_quanta *outgoing;
    vz_force *halo_sums; // of other ranks' sites, then those that other ranks return

    float farthest, remote_farthest; // Å that a site has moved
    float stride;                    // Å; the most that `farthest` has grown in a step
    bool shifts_are_due;             // the cell has changed
    bool is_tallied;                 // the energies and the virial are current

    // Kept between rebuilds, since fresh memory costs more than filling it.
    double width; // Å, of the columns; 0 at first
    vz_columns owned_columns, ghost_columns;
    vz_atom *spare_atoms;
    vz_point *points, *spare_points;
    uint32_t (*spare_periods)[3];
} vz_cluster_state;

// With so few sites every thread reaches them all, and a step is short enough that the trips of
// cache lines between cores count.
static inline bool vz_clusters_are_few(const vz_system *system) {
    return system->threads > 1 && system->comm.size == 1 &&
           vz_system_site_count(system) + VZ_CLUSTER_SIZE <= VZ_FEW_SITES;
}

static inline bool vz_clusters_have_sum(const vz_system *system) {
    return !vz_term_list_is_single(&system->work->terms);
}

static inline float vz_clusters_repulsive_range(const vz_cluster_term *term) {
    return (float)fmax(term->local->evaluator.clusters.repulsive_range, 0.1);
}

// cluster_sweep.c

// One pass over all pairs of a term.
typedef struct {
    const vz_cluster_term *term;
    vz_cluster_pass *kernel;
    double quanta[4];
    bool tallies;
    vz_force *results; // of the owned atoms
    int virial_row;
    bool reads_slopes;
} vz_cluster_sweep;

// These start the ghosts' sites, or their slopes F′, on their way. A sweep must follow each.
void vz_clusters_send_sites(const vz_system *system);
void vz_clusters_send_slopes(const vz_system *system);
void vz_clusters_sweep(const vz_system *system, const vz_cluster_sweep *pass, vz_timer *timer);

// cluster_lists.c

// Divides the atoms anew, and makes the clusters, their lists and the threads' shares.
vz_status vz_clusters_rebuild(vz_system *system);
void vz_clusters_deform(vz_system *system, const double map[3][3]);
// Sets the ghosts' shifts for the current cell.
void vz_clusters_shift_ghosts(const vz_system *system);
// Refuses atoms that coincide, once the sites are placed. Not collective.
vz_status vz_clusters_check_touching(const vz_system *system);
// Each owned atom's VZ_EXCESS under a term with least distances. The caller frees them.
double *vz_clusters_find_too_close(const vz_system *system, const vz_cluster_term *term);
