// A molecular dynamics run or a relaxation, from its files to its files.
#pragma once

#include "accel/compute.h"
#include "core/monitor.h"
#include "descriptors/force_errors.h"
#include "descriptors/novelty.h"
#include "io/output.h"
#include "io/trajectory/checkpoint.h"
#include "md/measurement.h"
#include "md/plan/plan.h"
#include "system/cell_and_positions.h"
#include "system/observe.h"

enum { VZ_PHASE_MODIFIERS = VZ_SYSTEM_PHASES, VZ_PHASE_OUTPUT };

// Everything here is borrowed, and must outlive the run.
typedef struct {
    const vz_md_settings *settings;
    const vz_node *given;           // from which those were filled
    const vz_relax_settings *relax; // makes it a relaxation alone, which writes only checkpoints
    const vz_source_settings *source;
    const vz_structure *atoms; // if not NULL, these stand for the source's
    const vz_potential *potential;
    const vz_monitor *monitor;
    const char *output; // the files' common name, with or without one of their endings
    bool overwrite;
    bool writes_nothing; // then `output` only names the files in messages
    int64_t seed;
    bool seed_drawn; // then a resumed run keeps its own
    vz_simd simd;
    vz_precision precision;
    vz_device *device;                // NULL for the CPU
    double share_before, share_after; // of the launch's work, for the progress reports
    // For one of the replicas or beads that act on each other; else NULL and 0.
    const char *coupled_stem; // the common name of them all
    int replica;
    int index, launch_size; // its place among any `replicas`, and their number; else 0 and 0
    bool only_checks;       // it is opened for its checks, which touch no file, and never started
} vz_md_request;

// A request with its structure, seed and processor.
vz_md_request vz_md_request_on(const vz_compute *compute, const vz_source_settings *source,
                               const vz_node *given);

// A sample of /thermo with which later ones are compared; see stability.h.
typedef struct {
    double is_set, step;
    double projectile_energy;                                  // eV, or 0 if there is none
    double conserved_energy, potential_energy, thermal_energy; // eV
} vz_energy_mark;

typedef enum { VZ_WHOLE_UNKNOWN, VZ_WHOLE_RESTS, VZ_WHOLE_DRIFTS, VZ_WHOLE_SPINS } vz_whole_motion;

// What a checkpoint holds of the stages. It is stored as numbers, in this order.
typedef struct {
    double stage;
    double stage_energy;              // eV; the conserved energy when the last dynamics ended
    double group_heat[VZ_MAX_GROUPS]; // eV
    double whole_motion;              // a vz_whole_motion
    vz_energy_mark mark;
} vz_md_progress;

_Static_assert(sizeof(vz_md_progress) == VZ_PROGRESS_LENGTH * sizeof(double), "the stored format");

// See flow.h.
typedef struct {
    double momentum[3], mass[3]; // u Å/fs and u
} vz_flow;

// What vz_rings_measure() has found of the ring polymers to which a bead belongs.
typedef struct {
    double kinetic_energy, group_kinetic_energy[VZ_MAX_GROUPS]; // eV; centroid-virial estimators
    vz_tensor virial;          // eV; for a strain that moves the centroids, and the beads with them
    double motion[6];          // eV; Σ m v ⊗ v of the centroids, in Voigt's order
    vz_phase_point *centroids; // for the atoms of vz_system_collect(); on a team's first bead
} vz_ring_averages;

typedef struct {
    vz_md_request request;
    vz_comm comm;
    vz_md_plan plan;
    const vz_md_stage *stage; // the current one
    struct {
        char *stem, *trajectory, *checkpoint, *final, *outliers;
    } paths;
    vz_output_lock lock;
    vz_structure waiting;  // the atoms, while they are in no system
    vz_custom_data custom; // of the structure, which stays in input order
    vz_system system;      // of the current stage
    vz_trajectory *trajectory;
    // Its step and its memories, which belong to the current stage, are always current.
    vz_checkpoint state;
    vz_md_progress progress;
    vz_sum heat; // eV of heat and work put in so far: this rank's part
    int64_t degrees_of_freedom;
    int64_t mobile[3];  // the coordinates along each axis
    unsigned free_axes; // those along which the momentum is conserved
    vz_group_sizes groups;
    int64_t first_step; // of this launch
    bool resumed;
    bool is_entering; // the stage follows another of this launch
    char *formula;
    vz_thermo thermo;                         // the latest sample
    vz_buffer more_thermo;                    // its further columns, as doubles
    vz_flow flow;                             // what its temperature leaves out: that of all atoms,
    double spin_energy;                       // and their rotation, in eV
    vz_measurement measured[VZ_COEFFICIENTS]; // the latest of each
    vz_ring_averages rings;
    bool watches_range; // until the user has been told of an atom outside it
    bool has_left_range;
    vz_novelty outliers; // those saved so far; all zero unless the potential is a neural model
    vz_force_errors force_errors;
    vz_potential dipole_model, polarizability_model; // either may have no term
    vz_buffer summary; // lines on the stages that this launch has finished

    // Of runs that go together, the first keeps these.
    vz_timer timer;
    int64_t searches;
    double start, last_checkpoint, last_flush; // clock times
} vz_md;

static inline int vz_md_stage_index(const vz_md *md) {
    return (int)(md->stage - md->plan.stages);
}

// The seed that the user gave. Replicas that exchange their atoms have consecutive ones from it on.
static inline int64_t vz_md_launch_seed(const vz_md *md) {
    return md->state.seed - (md->request.settings->beads ? 0 : md->request.replica);
}

// The first bead writes the results of all.
static inline bool vz_md_writes_results(const vz_md *md) {
    return !md->request.writes_nothing && !(md->request.settings->beads && md->request.replica > 0);
}

static inline bool vz_is_multiple(int64_t step, int64_t interval) {
    return interval > 0 && step % interval == 0;
}

// A sum over atoms for each run; see vz_system_observe(). The caller frees them.
typedef double vz_md_sums[VZ_TERMS];
static inline vz_md_sums *vz_md_observe(vz_md *runs, int count, vz_observable observable,
                                        unsigned groups) {
    vz_md_sums *sums = VZ_NEW(vz_md_sums, count);
    vz_system_observe(&runs->system, observable, groups, NULL, sums);
    return sums;
}

// Whether the run can change its cell.
static inline bool vz_md_may_deform(const vz_md *md) {
    return (md->plan.settings->stages || vz_md_stage_deforms(md->stage)) &&
           vz_cell_periodic_count(&md->system.whole.cell) > 0;
}

// Reads and checks the input, or the checkpoint, and changes no file. Free it also after a failure.
vz_status vz_md_open(vz_comm comm, const vz_md_request *request, vz_md *md);

// Evaluates the atoms, and only if that succeeds begins to write.
vz_status vz_md_start(vz_md *md);

// Whether two started runs have stages alike enough to be replicas of one set.
bool vz_md_can_join(const vz_md *md, const vz_md *other);

// Takes a started run to its end, or returns VZ_STOPPED with a checkpoint if the monitor asks for
// that. The trajectory is readable afterwards, whatever the status.
vz_status vz_md_run(vz_md *md);
// Likewise for the replicas of a set; see replicas/set.h.
struct vz_replica_set;
vz_status vz_md_run_set(struct vz_replica_set *set);

// The fetched atoms in input order, with the custom data of their structure.
vz_structure vz_md_collect(const vz_md *md);

// A name without the ending of any of a run's files. The caller frees it.
char *vz_md_stem(const char *output);

void vz_md_free(vz_md *md);
