// The engine for devices. The atoms stay in the device's memory, where they move and where their
// neighbour lists are rebuilt. This folder has what all devices share. How the atoms are binned and
// how forces are added up is left to the *methods* of gpu/ or fpga/.
//
// A *site* is an owned atom or a ghost as the kernels see it. The sites are numbered: the owned
// atoms, their periodic `images`, the `remote` ghosts from other ranks, and last the buffer of
// those that are `sent` to other ranks. An *anchor* is where an atom was at the last rebuild. The
// *watch* holds the flags that kernels raise; see accel/kernels/md/watch.h.
//
// Replicas lie one after another, first all their atoms and then their ghosts. No list joins two of
// them, and each has its own grid and tallies.
#pragma once

#include "accel/kernels/md/forces.h"
#include "accel/kernels/md/sites.h"
#include "accel/relay.h"
#include "system/engine.h"

// A local term on the device.
typedef struct {
    void *tables;
    vz_gpu_plan plan;                 // on the host; its tables have moved to `tables`
    void *site_arrays, *entry_arrays; // the plan's scratch space
    int *counts, *partners;           // its lists; an FPGA's only term uses the system's
    // In a sum of terms: the sites with this term's types, and the pairs that it acts on. See
    // accel/kernels/potentials/sums.h.
    void *sites;
    int *selection, *entries;
} vz_device_term;

typedef struct vz_device_methods vz_device_methods;

// Pointers are the device's unless they are said to be the host's. accel/kernels describes them.
// The state of a kind of device begins with this.
typedef struct {
    const vz_device_methods *methods;
    vz_device *device;
    vz_precision precision;
    vz_system **replicas; // the host's; borrowed systems, of which the first owns all this
    int replica_count;
    int each;                           // atoms of a replica, but at least 1
    size_t owned, images, remote, sent; // of all replicas; see vz_ghosts
    int interior;                       // so many owned atoms have no neighbour on another rank

    vz_atom *atoms;
    vz_anchor *anchors;
    vz_site_grid *grids;
    vz_ghost_source *sources;
    void *sites;      // all, then those that are sent
    vz_force *forces; // of all sites, then those that other ranks return
    vz_force *virials;
    double *energies;
    vz_relay forward, reverse;

    double slack; // Å; what strain has left of the skin, in the replica with the least
    int64_t lists_age, last_lifetime; // steps
    bool is_balancing;     // the planes between the domains have further to go, so a rebuild is due
    int stride;            // the room for entries in each atom's list
    int *counts;           // the lengths of the lists with the longest reach
    vz_device_term *terms; // the host's
    int term_count;
    // For kernels with a warp for each atom: the atoms in the order in which they are served, and
    // scratch space for the entries within the cutoff. A term may store its results in the last
    // three, from which they are then added to the system's.
    int *order, *chosen;
    void *term_pair_forces;
    double *term_energies;
    vz_force *term_forces;

    void *pass_copies;      // the host's, pinned: the atoms and their entries, for a global pass
    vz_watch *watch, *seen; // the second is the host's copy, pinned
    void *parameters, *pinned_parameters;
    double *kept_arrays[VZ_KEPT_ARRAYS];
    vz_tally *parts, *tallies, *slice_parts;
    vz_tally *read_tallies; // the host's, pinned
    int tallied;            // the number of quantities that are current there
    bool is_placed;         // the drift has set the sites for the next evaluation
    bool has_virial;        // the last evaluation was asked for it
    bool is_fetched;        // the host's copy is current
    bool is_reordered;      // the host's atoms are not even in the same order
    bool is_uploaded;       // the device has the atoms
} vz_device_state;

// One evaluation within a batch of steps.
typedef struct {
    int batch_step;
    bool wants_virial;
    unsigned virial_rows;
} vz_device_step;

// What a kind of device does in its own way. A `system` is always the first replica.
struct vz_device_methods {
    size_t state_size;
    int64_t batch_atom_steps; // the most in a batch; beyond it the host's wait costs little
    void (*release)(vz_device_state *own);
    // Makes new lists, and leaves the sites and ghosts in place. Collective.
    vz_status (*rebuild)(vz_system *system, bool has_strayed);
    // Sets the owned sites, and watches how far they have moved.
    void (*queue_placing)(const vz_system *system);
    // Ends the batch's previous step, if there is one, drifts the atoms, and places them.
    void (*queue_opening)(vz_system *system, double timestep, int batch_step);
    // The work that needs no other rank's ghosts, and then the rest of the local terms'.
    void (*queue_early)(vz_system *system, vz_device_step step);
    void (*queue_rest)(vz_system *system, vz_device_step step);
    void (*queue_deformation)(vz_device_state *own, const vz_map *maps);
    // The two stages of summing the first `quantities` of VZ_TALLY_: within each block of atoms,
    // and then over the blocks.
    void (*queue_parts)(const vz_device_state *own, int quantities);
    void (*queue_totals)(const vz_device_state *own, int blocks, int quantities);
    // Completes `virials`. It may be NULL.
    void (*queue_virial_rows)(vz_device_state *own);
    // See vz_atom_operations. It may be NULL.
    bool (*may_exceed)(const vz_device_state *own, double least);
    // Appends, as ints, the owned atoms that may have an image within `radius` of these depths.
    void (*find_near)(const vz_system *system, const double depths[3], double radius,
                      vz_buffer *atoms);
};

extern const vz_device_methods vz_gpu_methods, vz_fpga_methods;
extern const vz_atom_operations vz_device_atoms;

// NULL for a system on the CPU.
static inline vz_device_state *vz_device_state_of(const vz_system *system) {
    return system->work->engine == &vz_device_engine ? system->work->state : NULL;
}

static inline size_t vz_device_state_site_count(const vz_device_state *own) {
    return own->owned + own->images + own->remote;
}

// The length of the forces, and of each row of the virials.
static inline size_t vz_device_state_plane(const vz_device_state *own) {
    return 32 * vz_blocks(vz_device_state_site_count(own) + own->sent, 32);
}

// Half of the interior atoms overlap the forward communication, and the others the reverse one.
static inline int vz_device_state_early_atoms(const vz_device_state *own) {
    return own->replicas[0]->comm.size > 1 ? own->interior / 256 * 128 : own->interior;
}

// Rounding down lets the batches of steps recur unchanged.
static inline double vz_device_coarse_length(double length) {
    return floor(32 * fmax(length, 0)) / 32;
}

// Makes all the systems share the first one's state, with no atoms in it yet.
vz_status vz_device_state_join(vz_system *const *systems, int count);

// Copies a few numbers for each replica to the device, where they stay until the next call.
const void *vz_device_state_send(const vz_device_state *own, const void *parameters, size_t bytes);

// Applies a change of the cells to the atoms. The systems already have their new cells.
void vz_device_state_deform(vz_system *system, const vz_deformation *deformations);

// The stride for lists of up to this length, with room to grow in a run.
int vz_device_state_stride_for(const vz_system *system, int longest);
// A first guess at that from a few atoms, given the points of vz_system_divide(). The lists hold
// so many `further` entries.
int vz_device_state_guess_stride(const vz_system *system, const vz_point *points, int further);

// Points the relays at the system's halos, for items of up to so many bytes. Not collective.
vz_status vz_device_state_plan_relays(const vz_system *system, size_t forward, size_t reverse);

// Starts the forward communication of the sites. The caller finishes the relay.
void vz_device_state_start_ghosts(vz_device_state *own);

// On one rank, queues a step of a batch up to its closing kick. If the lists expire, the watch
// tells in which step; vz_system_evaluate() then rebuilds them and repeats the evaluation.
void vz_device_state_queue_step(vz_system *system, double timestep, vz_device_step step);

// Notes that work has been queued which changes the atoms.
void vz_device_state_changed(vz_device_state *own);
// The host of the global terms. The system's copy of the atoms may be out of date, even in its
// length.
vz_host vz_device_state_host(const vz_system *system, int batch_step);

// Not collective.
vz_status vz_device_state_fetch(vz_system *system, bool with_atoms);

// device_steps.c

// The opening kick and the drift of a step, or else its closing kick.
void vz_device_state_queue_advance(vz_device_state *own, double timestep, bool drift,
                                   int batch_step);

// device_terms.c. None of these is collective.

vz_status vz_device_terms_create(const vz_system *system);
void vz_device_terms_free(vz_device_state *own);
// Gives the terms of a sum their copies of these sites.
void vz_device_terms_queue_sites(const vz_system *system, size_t first, size_t count);

// Where a kernel with a warp for each atom finds its lists, and stores its results.
typedef struct {
    const int *counts, *partners;
    void *pair_forces;
    double *energies;
    vz_force *forces;
} vz_warp_arrays;

// Runs term t's for the atoms order[first] … order[end − 1].
void vz_device_terms_queue_warps(const vz_system *system, int t, vz_warp_arrays arrays, int first,
                                 int end, int batch_step);

static inline const void *vz_device_term_sites(const vz_device_state *own, int t) {
    return own->terms[t].selection ? own->terms[t].sites : own->sites;
}

// device_tallies.c

size_t vz_device_state_tally_blocks(const vz_device_state *own);

// Queues the sums of the energies, and of the virial if the last evaluation found it, and their
// copy to the host.
void vz_device_state_queue_tallies(vz_device_state *own);

// This rank's sum of a VZ_TALLY_ quantity, for this replica. Not collective.
vz_sum vz_device_state_tally(const vz_system *system, int quantity);

// See observe.h. The sums are this rank's, VZ_TERMS for each replica.
void vz_device_state_observe(vz_system *system, vz_observable observable, unsigned groups,
                             const vz_heat_carriers *carriers, vz_sum *sums);
void vz_device_state_drive(vz_system *system, const vz_heat_carriers *carriers, double duration);

// See vz_atom_operations.
void vz_device_state_record_signals(vz_system *system, const vz_signal_source *source,
                                    vz_heat_signals *row);
void vz_device_state_restrain(vz_system *system, const vz_restraint *restraint, vz_sum *sums);
void vz_device_state_blend(vz_system *system, const vz_blend *blend, vz_sum *sums);
double vz_device_state_step_rate(vz_system *system, double max_move);
vz_sum vz_device_state_brake(vz_system *system, const vz_stopping *stopping, double duration);
vz_status vz_device_state_sum_slices(vz_system *system, const vz_slicing *slicing, vz_sum *sums);
void vz_device_state_thermostat_layer(vz_system *system, const vz_layer_bath *layer, vz_sum *sums);

// This replica's three rows, one after another. The caller frees them.
vz_force *vz_device_state_fetch_virials(vz_system *system);
