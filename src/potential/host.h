// What a term asks of its host, the program that owns the atoms. The host is usually one of our
// engines. It may be another program, since a term communicates only through these calls.
//
// For a local term the host makes the sites and the neighbour lists of kernel/kernel.h, and runs
// the kernels on whichever atoms it likes: all that it owns, or only those near a trial move.
#pragma once

#include "mpi/comm.h"
#include "potential/term.h"

// The owned atoms of a host that keeps them on a device. The arrays are in the device's memory.
typedef struct {
    struct vz_device *device; // NULL on the CPU
    const vz_atom *atoms;
    vz_force *forces;
    double *energies;
    const void *watch; // see accel/kernels/md/watch.h
    int batch_step;
} vz_device_view;

// Every call but run_pass() is collective.
typedef struct vz_host vz_host;
struct vz_host {
    const void *context; // the host's own

    // For local terms. The entries are those of the owned atoms, and then those of the ghosts; see
    // vz_entry_of().
    size_t entry_count;
    void (*run_pass)(const vz_host *host, int pass);
    void (*forward)(const vz_host *host, void *entries, size_t bytes);   // of each entry
    void (*reverse)(const vz_host *host, double *entries, size_t width); // doubles of each
    void (*complete_pass)(const vz_host *host, void *entries);           // by the global terms

    // For global terms.
    const vz_structure *whole; // the cell and the total, without atoms
    const vz_atom *atoms;      // the owned ones
    size_t count;
    vz_force *forces;
    double *energies;
    vz_device_view device;
    vz_simd simd;
    vz_precision precision;
    int threads, ranks;
    vz_comm comm; // for a term that divides its own work among the ranks, as a mesh does
    void (*sum)(const vz_host *host, double *values, size_t count); // over the ranks, in place
    // The ranks form a ring, in which each passes a block of records of `bytes` to the next. A
    // block has room for the most atoms of any rank, and lies where the atoms do. A failure is this
    // rank's alone.
    vz_status (*plan_ring)(const vz_host *host, size_t bytes, size_t *block);
    void (*start_ring)(const vz_host *host, const void *outgoing, void *incoming, size_t bytes);
    void (*finish_ring)(const vz_host *host);
};

// Runs the passes before a local term's last, each with its communication. `arrays` has room for
// what each pass declares. The host then runs the last kernel.
void vz_host_run_passes(const vz_host *host, const vz_evaluator *evaluator, void *const *arrays);

// A global term. Each has the first group of operations. One with forces has the second group, and
// one that depends only on the cell and the composition has the third.
typedef struct vz_global_method {
    // Returns the state, which is freed with free() after release(). Collective.
    void *(*create)(const vz_term *term, const void *parameters, const vz_host *host);
    // Adds −W to nine numbers for each owned atom, where W is its share of the virial. Collective.
    void (*add_stresses)(const void *state, const vz_host *host, double *stresses);

    // Follows each new division of the atoms. Collective, but a failure is this rank's alone.
    vz_status (*resize)(void *state, const vz_host *host);
    // Adds to the forces and energies, after the local terms. On a device it only queues the work.
    // On the cluster engine one of the two arrays may be NULL, and the call may be repeated.
    void (*add_forces)(void *state, const vz_host *host);
    // This rank's part of the last evaluation's virial: xx yy zz yz xz xy.
    void (*add_virial)(const void *state, const vz_host *host, vz_sum virial[6]);
    // For checking a device: adds the force and the site energy that the owned atoms give an atom,
    // computed the plain way on the CPU.
    void (*probe)(const vz_host *host, const vz_atom *atom, double result[4]);

    // The next three may be NULL. This one comes before add_forces(), or on a device before a batch
    // of steps. It does the work that can fail or must wait. Collective.
    vz_status (*update)(void *state, const vz_host *host);
    // Whether on a device update() must come before every step.
    bool (*needs_host)(const vz_host *host);
    // In place of probe(): adds the CPU's results for all owned atoms to the host's arrays. Returns
    // by how much a sound device may differ, in eV/Å and eV. Collective.
    double (*add_reference)(const void *state, const vz_host *host);

    // Adds to the totals of all ranks.
    void (*correct_totals)(const void *state, const vz_host *host, double *energy,
                           double virial[3][3]);
    double (*atom_energy)(const void *state, const vz_host *host, int element);
    // The energy is the sum of this over all ordered pairs of atoms, each with itself included.
    double (*pair_energy)(const vz_term *term, const void *parameters, const vz_host *host,
                          int element, int other);

    void (*release)(void *state); // may be NULL
    // Changes the owned atoms' entries after a pass that `is_global`. On a device they lie there,
    // unless the term needs the host, whose atoms are then current. Collective; it may be NULL.
    vz_status (*complete_pass)(void *state, const vz_host *host, void *entries);
} vz_global_method;
