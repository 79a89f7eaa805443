// What computes a system's forces, and what every such engine may use. Private to this folder.
#pragma once

#include "mpi/bins.h"
#include "mpi/domains.h"
#include "mpi/ghosts.h"
#include "system/atom_vectors.h"
#include "system/bias.h"
#include "system/cascades.h"
#include "system/cell_and_positions.h"
#include "system/dynamics.h"
#include "system/global_terms.h"
#include "system/heat_spectrum.h"
#include "system/observe.h"
#include "system/restraints.h"
#include "system/slices.h"
#include "system/switching.h"

#define VZ_MAX_ATOM_ENERGY 1e15 // eV; a larger one counts as not finite

// Arrays that an engine keeps where its atoms are. The first two are in the atoms' order.
typedef enum { VZ_TETHER_SITES, VZ_REFERENCES, VZ_STOPPING_TABLE, VZ_KEPT_ARRAYS } vz_kept_array;

// What is done to the atoms, where an engine keeps them. The functions of dynamics.h, observe.h and
// cell_and_positions.h describe these. An engine that can `merge` replicas serves them all in one
// call.
typedef struct {
    vz_status (*advance)(vz_system *system, const vz_step_request *request, int64_t *step,
                         unsigned *alerts, vz_timer *timer);
    void (*scale)(vz_system *system, double factor); // the velocities
    void (*thermostat)(vz_system *system, const vz_bath *baths, unsigned groups, int64_t step,
                       vz_sum *heat);
    void (*drive)(vz_system *system, const vz_heat_carriers *carriers, double duration);
    void (*deform)(vz_system *system, const vz_deformation *deformations); // after the cells
    // This rank's part of the sums. Neither is collective.
    vz_sum (*kinetic_energy)(const vz_system *system);
    void (*observe)(vz_system *system, vz_observable observable, unsigned groups,
                    const vz_heat_carriers *carriers, vz_sum *sums);
    // The three rows of one replica's per-atom virials, one after another. The caller frees them.
    vz_force *(*copy_virials)(vz_system *system);
    // Of one replica's atoms. The row lies where they do.
    void (*record_signals)(vz_system *system, const vz_signal_source *source, vz_heat_signals *row);
    // For a system that is apart; see restraints.h, switching.h, cascades.h and slices.h. The
    // results are this rank's.
    void (*restrain)(vz_system *system, const vz_restraint *restraint, vz_sum *sums);
    void (*blend)(vz_system *system, const vz_blend *blend, vz_sum *sums); // NULL, if it has none
    double (*step_rate)(vz_system *system, double max_move);
    vz_sum (*brake)(vz_system *system, const vz_stopping *stopping, double duration);
    vz_status (*sum_slices)(vz_system *system, const vz_slicing *slicing, vz_sum *zeros);
    void (*thermostat_layer)(vz_system *system, const vz_layer_bath *layer, vz_sum *sums);
    // The rest are NULL if the system's own arrays are the only copy. None is collective.
    vz_status (*fetch)(vz_system *system, bool with_atoms); // else only the forces and energies
    void (*store)(vz_system *system); // one replica's atoms, after the host has changed them
    // False only if no atom of any replica has a VZ_EXCESS of `least` or more. It spares a fetch.
    bool (*may_exceed)(const vz_system *system, double least);
    vz_status (*upload)(vz_system *system, vz_kept_array array);
    // For a system that is apart and has been fetched since the last rebuild: fetches the atoms and
    // forces at these rising places, or else stores those forces.
    void (*copy_some)(vz_system *system, const size_t *places, size_t count, bool stores);
    vz_status (*merge)(vz_system *const *systems, int count);
} vz_atom_operations;

// Where the vectors of atom_vectors.h lie, which describes these. Sums and largest values are this
// rank's, and a sum is in the two parts of vz_split_sum(). Those with a status are collective.
struct vz_atom_vector_operations {
    vz_status (*open)(vz_atom_vectors *vectors, bool is_blank);
    void (*close)(vz_atom_vectors *vectors);
    vz_status (*store)(vz_atom_vectors *vectors); // NULL if they are the stored ones
    void (*combine)(vz_atom_vectors *vectors, double keep, int x, int first, int count,
                    const double *factors);
    double (*largest_square)(vz_atom_vectors *vectors, int x);
    void (*sum_products)(vz_atom_vectors *vectors, const int *ys, int y_count, int first, int count,
                         const double *units, double (*sums)[2]);
    void (*take_positions)(vz_atom_vectors *vectors, int x);
    vz_status (*take_gradient)(vz_atom_vectors *vectors, int x, vz_tensor map, double *square);
    void (*place)(vz_atom_vectors *vectors, int x, vz_tensor map); // collective too
};

extern const struct vz_atom_vector_operations vz_host_atom_vectors, vz_gpu_atom_vectors;

// The first atom on this rank that could not take its step.
typedef struct {
    int64_t step; // 0 while all is well
    int64_t atom;
    double force; // eV/Å, or 0 if the atom left the space that coordinates cover
} vz_blow_up;

// An engine keeps what it needs in `work->state`, and sets the system's forces and energies.
typedef struct {
    const vz_atom_operations *atoms;
    // Is freed also after a failure. Not collective.
    vz_status (*create)(vz_system *system);
    void (*free)(vz_system *system);
    vz_status (*evaluate)(vz_system *system, bool wants_virial, unsigned *alerts, vz_timer *timer);
    // This rank's part of the last evaluation's virial: xx yy zz yz xz xy.
    void (*add_totals)(const vz_system *system, vz_sum *energy, vz_sum virial[6]);
    // Maps the positions that the engine keeps of the last rebuild, after the atoms. It may be
    // NULL.
    void (*deform)(vz_system *system, const double map[3][3]);
    // Sets the atoms' energies, if an evaluation that wants no virial leaves them out. It may be
    // NULL.
    void (*find_energies)(const vz_system *system);
} vz_engine;

extern const vz_engine vz_lane_engine;    // the CPU, with an atom in each SIMD lane
extern const vz_engine vz_cluster_engine; // the CPU, for runs with cheap potentials
extern const vz_engine vz_device_engine;  // a GPU or an FPGA

typedef struct {
    const vz_restraint *list;
    int count;
    const double (*sites)[3];
    int64_t searches;                   // the system's, when the sites were last sorted
    vz_sum (*sums)[VZ_RESTRAINT_TERMS]; // this rank's, for each restraint
    double (*field_forces)[3];          // on each owned atom's Born charges, or NULL
} vz_restraint_work;

struct vz_system_work {
    vz_system_settings settings;
    vz_potential potential; // a borrowed copy
    vz_term_list terms;
    bool borrows_terms;
    vz_global_terms globals;
    vz_restraint_work restraints;
    vz_born_source born_source;        // or zeros
    struct vz_switching *switching;    // or NULL
    struct vz_bias *bias;              // or NULL
    struct vz_heat_spectrum *spectrum; // or NULL
    vz_signal_source *drives; // or NULL; what vz_system_drive_heat() last found for each element
    double *kept_arrays[VZ_KEPT_ARRAYS];
    size_t kept_lengths[VZ_KEPT_ARRAYS];
    vz_lattice lattice;
    vz_site_grid grid;
    bool domains_due; // the next evaluation starts by dividing the atoms anew

    // The images of the axes under the strain since the lists, and on an FPGA the domains, were
    // made.
    double strain_of_lists[3][3], strain_of_domains[3][3];
    double margin;             // Å; how much further than the lists the ghosts reach, on an FPGA
    double slack, margin_left; // Å; what that strain leaves of the skin and of an FPGA's margin

    vz_cut *cuts;
    vz_ghosts ghosts;
    vz_anchor *anchors;
    vz_bins bins; // of the anchors; it needs no `order`, since the atoms are in that

    double timestep; // fs; with it the lists' expiry is foreseen a step ahead
    bool is_open;    // the last step still lacks its closing kick
    vz_blow_up blow_up;

    vz_system **replicas; // those that this system leads, from itself on; or NULL
    int replica_count;

    const vz_engine *engine;
    void *state;
};

static inline const vz_atom_operations *vz_atoms_of(const vz_system *system) {
    return system->work->engine->atoms;
}

static inline vz_system *vz_system_replica(vz_system *system, int replica) {
    return replica == 0 ? system : system->work->replicas[replica];
}

// The first so many replicas have an engine of their own.
static inline int vz_system_engines(const vz_system *system) {
    return system->work->replicas && !vz_system_shares_engine(system) ? system->work->replica_count
                                                                      : 1;
}

// Takes over the values, which replace the array's.
vz_status vz_system_keep_array(vz_system *system, vz_kept_array array, double *values,
                               size_t length);

// Likewise a copy of `width` numbers for each atom, which are given for this rank's slice of the
// input. The atoms change their order and their ranks only when the neighbour lists are rebuilt.
vz_status vz_system_keep_for_atoms(vz_system *system, vz_kept_array array, const double *values,
                                   size_t width);

// As vz_system_fetch(), for the replicas that this system's engine serves.
vz_status vz_system_fetch_own(vz_system *system);

// Both change the forces of the last evaluation.
vz_status vz_system_add_restraints(vz_system *system);
vz_status vz_system_blend_forces(vz_system *system, bool wants_energy);

static inline bool vz_system_changes_forces(const vz_system *system) {
    return system->work->restraints.count || system->work->switching || system->work->bias;
}

// As vz_system_evaluate(), for the replicas that this system's engine serves.
static inline vz_status vz_system_evaluate_own(vz_system *system, bool wants_virial,
                                               unsigned *alerts, vz_timer *timer) {
    VZ_TRY(system->work->engine->evaluate(system, wants_virial, alerts, timer));
    if (system->work->switching)
        VZ_TRY(vz_system_blend_forces(system, wants_virial));
    return system->work->restraints.count ? vz_system_add_restraints(system) : VZ_OK;
}

// A system on this rank alone, with the local terms of `parent`, which must outlive it. Of the
// global terms it has at most those with forces. Its device goes unchecked. Otherwise it is like
// vz_system_create().
vz_status vz_system_create_like(const vz_system *parent, const vz_system_settings *settings,
                                bool has_global_forces, vz_structure *structure, vz_system *system);

// Moves the atoms to their domains, sorts and anchors them, and finds the ghosts within `reach`.
// Returns the points of all sites; the caller frees them.
vz_point *vz_system_divide(vz_system *system, double reach);

enum { VZ_LISTS_EXPIRING = 1, VZ_LISTS_EXPIRED = 2 }; // alerts below VZ_FIRST_ALERT

// The steps of an evaluation on the CPU.
typedef struct {
    vz_status (*rebuild)(vz_system *system);    // the domains and the lists
    unsigned (*place)(const vz_system *system); // the sites; tells how the lists stand
    void (*compute)(vz_system *system, bool wants_virial, vz_timer *timer);
} vz_engine_steps;

// Whether any rank's lists have expired is known only after a non-blocking reduction of the rebuild
// flag. Rather than wait, the ranks compute with their lists, and repeat the evaluation if they
// were wrong. That is rare, since they nearly always foresee a rebuild a step ahead.
vz_status vz_system_take_steps(vz_system *system, const vz_engine_steps *steps, bool wants_virial,
                               unsigned *alerts, vz_timer *timer);

// Call it when lists are made without vz_system_divide().
void vz_system_forget_strain(vz_system *system);

// Refuses a cell so small that its images would fill the memory. Not collective.
vz_status vz_system_check_images(const vz_system *system);

static inline size_t vz_system_site_count(const vz_system *system) {
    return system->count + system->work->ghosts.image_count + system->work->ghosts.remote_count;
}

// See vz_type_word().
static inline double vz_system_charge_unit(const vz_system *system) {
    const double unit = system->work->grid.is_wide ? VZ_WIDE_CHARGE_UNIT : VZ_NARROW_CHARGE_UNIT;
    return system->work->terms.tags_charges ? unit : 0;
}

// Å; how far the lists of a term with this cutoff reach.
static inline double vz_system_reach_of(const vz_system *system, double cutoff) {
    return cutoff + system->work->settings.skin + VZ_CUTOFF_SLACK;
}

// Å; how far the longest lists reach.
static inline double vz_system_reach(const vz_system *system) {
    return vz_system_reach_of(system, system->work->terms.cutoff);
}
