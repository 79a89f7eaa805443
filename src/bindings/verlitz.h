// Verlitz as a library: forces, dynamics, energy levels and devices. Units are Å, eV, fs, K, GPa
// and u. It does not print, exit, handle signals or start MPI.
//
// - A function that returns an int gives a status, and after a failure leaves a message.
// - `keys` are those of the commands, as in "steps=1000 temperature=[300,900]", or NULL.
// - With several ranks, all make each call and get the same status. Each gives its own atoms or
//   rows, any number of them; together they stand in rank order.
// - If one rank runs out of memory, all return VERLITZ_FAILED. The call's files are closed and its
//   lock is released, and the session goes on working; the memory that it had taken is not freed.
#ifndef VERLITZ_H
#define VERLITZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { VERLITZ_OK = 0, VERLITZ_FAILED = 1, VERLITZ_BAD_INPUT = 2, VERLITZ_STOPPED = 75 };

const char *verlitz_message(void); // of this thread's latest failure
const char *verlitz_version(void);

// Sessions: the ranks, threads and device that compute.

typedef struct verlitz_session verlitz_session;

enum { VERLITZ_NO_MPI = -1 };

// `communicator` is MPI_Comm_c2f() of yours, or VERLITZ_NO_MPI.
// Keys: device, precision, simd, threads, skin.
int verlitz_open(int communicator, const char *keys, verlitz_session **session);
// Free its potentials and buffers first. Like all that free, it accepts NULL.
void verlitz_close(verlitz_session *session);
// "cpu", "cuda", "xrt", … With device=auto it turns to "cpu" if the device fails its check.
const char *verlitz_device(const verlitz_session *session);

// Hears the warnings of long calls, and with a NULL `note` their progress from 0 to 1, ten times a
// second. A result other than 0 ends the call with VERLITZ_STOPPED.
typedef int verlitz_listener(void *user, const char *note, double progress);
void verlitz_listen(verlitz_session *session, verlitz_listener *listener, void *user);

// Atoms.

typedef struct {
    int64_t count;
    int *numbers;      // atomic numbers
    double *positions; // [count][3]; they may lie outside the cell
    double cell[3][3]; // rows a, b, c
    bool periodic[3];
    // The rest may be NULL.
    double *velocities; // [count][3]
    double *masses;
    double *charges;    // e
    double *potentials; // added to the orbitals of a dot's atom
    bool *fixed;        // [count][3]
} verlitz_atoms;

// Reads or builds them, as in "structure=au147.xyz". Keys: structure and its companions, seed.
int verlitz_atoms_load(verlitz_session *session, const char *keys, verlitz_atoms *atoms);
void verlitz_atoms_free(verlitz_atoms *loaded);

// Forces and dynamics.

typedef struct verlitz_potential verlitz_potential;

// `name` is a model file, "gold", or a map such as "{kind: lj, epsilon: 0.0103, …}".
int verlitz_potential_load(verlitz_session *session, const char *name,
                           verlitz_potential **potential);
void verlitz_potential_free(verlitz_potential *potential);

// Any result may be NULL. `forces` is [count][3], `energies` [count], and `virial` is −∂E/∂ε.
// The potential keeps its neighbour lists for the next call, in which anything may have changed.
int verlitz_evaluate(verlitz_potential *potential, const verlitz_atoms *atoms, double *energy,
                     double *forces, double virial[9], double *energies);

typedef struct {
    int64_t step;
    double time, temperature, potential_energy, kinetic_energy, conserved_energy, pressure, volume;
} verlitz_thermo;

// Runs `verlitz md`, and updates the positions, velocities and cell. It writes files only if the
// keys name an `output`. They may name another `precision` than the session's. `end` may be NULL.
int verlitz_md(verlitz_potential *potential, verlitz_atoms *atoms, const char *keys,
               verlitz_thermo *end);

// Of a potential that predicts charges (qNEP), in e. Either result may be NULL. `charges` is
// [count], and `born_charges` [count][3][3], where [a][b] is ∂P_a/∂r_b.
int verlitz_charges(verlitz_potential *potential, const verlitz_atoms *atoms, double *charges,
                    double *born_charges);

// Labels the frame of one extended XYZ file into another, with its energy, its forces and perhaps
// its stress. It is called on rank 0, and returns VERLITZ_OK, VERLITZ_FAILED or VERLITZ_STOPPED.
typedef int verlitz_teacher(void *user, const char *input, const char *output);

// Runs `verlitz learn`. With a `teacher` function, the key `teacher` only names it. That
// function and `has_reached_goal` may be NULL.
int verlitz_learn(verlitz_session *session, const char *keys, verlitz_teacher *teacher, void *user,
                  bool *has_reached_goal);

// Levels. Keys: above, below, tolerance, method, max_steps, seed; for a structure also band,
// parameters, spin_orbit, field, field_zero, magnetic_field, k, epsilon, u0. A complex number is
// two doubles. An atom has 20 complex rows. Without spin it has 10, which are complex if `k` or
// `magnetic_field` is given, and otherwise real.

typedef struct {
    int count;        // how many to find
    double *energies; // [count]
    // The rest may be NULL.
    double *residuals; // [count]
    double *vectors;   // [count][rows]
    double *densities; // [count][atoms], or [count][rows]
} verlitz_levels;

// Compressed rows of a Hermitian matrix, with both triangles.
typedef struct {
    int64_t rows;
    bool is_complex;
    const int64_t *starts;  // [rows + 1]: places in the two arrays below
    const int32_t *columns; // of the whole matrix, from 0
    const double *values;
} verlitz_matrix;

// A Hermitian operator. `multiply` sets y = Hx for `count` vectors, both [rows][count], and returns
// 0 unless it fails. It is called on the calling thread, on all ranks together.
typedef struct {
    int64_t rows;
    bool is_complex;
    int (*multiply)(void *user, int count, const double *x, double *y);
    void *user;
} verlitz_operator;

int verlitz_dot_levels(verlitz_session *session, const verlitz_atoms *dot, const char *keys,
                       const verlitz_levels *levels);
int verlitz_matrix_levels(verlitz_session *session, const verlitz_matrix *matrix, const char *keys,
                          const verlitz_levels *levels);
int verlitz_operator_levels(verlitz_session *session, const verlitz_operator *op, const char *keys,
                            const verlitz_levels *levels);

// The session's device, directly. Each rank has its own, and makes these calls by itself.

typedef struct verlitz_buffer verlitz_buffer;

int verlitz_buffer_new(verlitz_session *session, size_t bytes, verlitz_buffer **buffer);
void verlitz_buffer_free(verlitz_buffer *buffer);

// These come after the kernels started so far, and are complete when they return.
int verlitz_write(verlitz_buffer *buffer, size_t offset, const void *from, size_t bytes);
int verlitz_read(verlitz_buffer *buffer, size_t offset, void *to, size_t bytes);

typedef struct {
    verlitz_buffer *buffer; // for a pointer; else NULL
    double number;          // for an int or a double
} verlitz_argument;

// Starts `blocks` blocks of one of Verlitz's kernels, in the session's precision, and returns.
int verlitz_start(verlitz_session *session, const char *kernel, int blocks,
                  const verlitz_argument *arguments, int count);
int verlitz_wait(verlitz_session *session);

#ifdef __cplusplus
}
#endif
#endif
