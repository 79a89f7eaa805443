// A Hermitian operator whose rows are divided among the ranks. It is all that the eigensolver sees.
//
// Rows come in *sites* (an atom, or one row of a matrix). An entry has 1, 2 or 4 real *parts*, for
// real, complex and spinor vectors. An array of `width` vectors is laid out as
// [site][orbital][part][width], so SIMD lanes run over vectors. A rank's sites are ordered:
// interior ones, which need no other rank, then the rest of its own, the ghosts, and one site that
// stays zero.
#pragma once

#include "core/simd.h"
#include "mpi/halo.h"
#include "physics/tight_binding/symmetries.h"

#define VZ_MAX_SITES INT64_C(2000000000) // ids and message lengths are 32-bit
#define VZ_NO_ID UINT32_MAX

typedef struct {
    uint32_t begin, end;
} vz_site_run;

// out ← scale·(H − shift) in + keep·out + feed·source, for the sites begin … end − 1.
typedef struct {
    vz_precision precision; // of the arrays: VZ_MIXED is float
    size_t width;           // the lanes; in double also 1 or a multiple of them
    const void *in;         // all sites
    void *out;              // from site `begin` on; must hold finite numbers
    const void *source;     // like `out`; or NULL; in single precision only
    double scale, shift, keep;
    const double *feed; // per lane
    // If there are runs, only their sites take the step. They need an operator with bonds.
    const vz_site_run *runs;
    size_t run_count;
    // A structure's step may have a preconditioner K. H then stands for K(H − E) + E with each
    // lane's *centre* E, and the source for K·source.
    const struct vz_preconditioner *preconditioner;
    const double *centres;
} vz_step;

typedef struct {
    int lanes, complex_lanes; // the width of a strip of real vectors, and of others
    void (*apply)(const void *model, const vz_step *step, size_t begin, size_t end);
} vz_operator_kernel;

typedef struct vz_operator {
    vz_comm comm;
    int orbitals, parts;
    // A site's numbers are [orbital][spin][real and imaginary part]. The spin counts among the
    // parts of a spinor, and among the orbitals where time reversal is no symmetry.
    bool has_spin;
    int64_t total_sites;
    size_t interior, sites, ghosts;
    uint32_t *ids;        // each own site's place in the input
    uint64_t fingerprint; // of the entries, the same on any number of ranks
    bool negated;         // products are those of −H
    // Roughly ‖H‖; and of a matrix, the size of its smallest row that is not zero.
    double norm, least_row;

    // The VZ_BONDS stored sites to which each own one couples. It is NULL for an operator that has
    // no bonds, and else lies within the model.
    const uint32_t *bonded_sites;
    struct vz_atomistic *atoms; // within the model of a structure's Hamiltonian; else NULL
    void *model;
    void (*free_model)(void *model);
    // For a model that multiplies only whole arrays, and fetches its own ghosts; else NULL. A sweep
    // calls it first. If it fails, on all ranks, it sets `failure` and the products are NaN.
    void (*multiply_all)(struct vz_operator *op, const void *array, size_t site_bytes);
    const char *failure;
    const vz_operator_kernel *kernels[2];       // by precision
    const struct vz_device_operator *on_device; // see resident.h

    vz_halo *halo;
    uint32_t *sent_sites; // in the halo's order
    size_t sent_count;
    vz_buffer outgoing;
} vz_operator;

void vz_operator_free(vz_operator *op);

// The real numbers of one vector on one site.
static inline size_t vz_operator_site_size(const vz_operator *op) {
    return (size_t)op->orbitals * (size_t)op->parts;
}

// The sites of an array that the operator can be applied to.
static inline size_t vz_operator_stored_sites(const vz_operator *op) {
    return op->sites + op->ghosts + 1;
}

// The number of states that one vector stands for: 2 for a spinor, with its Kramers partner.
static inline int vz_operator_copies(const vz_operator *op) {
    return op->parts == VZ_SPINOR_PARTS ? 2 : 1;
}

// The dimension of the space of vectors. There are vz_operator_copies() times as many states.
static inline int64_t vz_operator_dimension(const vz_operator *op) {
    return op->total_sites * op->orbitals;
}

// The vectors that the CPU best multiplies together.
static inline int vz_operator_lanes(const vz_operator *op, vz_precision precision) {
    const vz_operator_kernel *kernel = op->kernels[precision];
    return op->parts == VZ_REAL_PARTS ? kernel->lanes : kernel->complex_lanes;
}

// Needs the ghosts of `step.in`, so call it from the work of a sweep. Not collective.
void vz_operator_apply(const vz_operator *op, vz_step step, size_t begin, size_t end);

typedef void vz_site_work(void *context, size_t begin, size_t end);

// Calls `work` from the threads for chunks that cover the own sites. Unless `array` is NULL, its
// halo exchange overlaps with the interior chunks. A thread always gets the same chunks, so sums
// per thread are reproducible.
void vz_operator_sweep(vz_operator *op, void *array, size_t site_bytes, vz_site_work *work,
                       void *context);
// The most sites in such a chunk.
size_t vz_operator_chunk(const vz_operator *op, size_t site_bytes);

// The id of each stored site, which is VZ_NO_ID for the zero site. The caller frees them.
uint32_t *vz_operator_stored_ids(vz_operator *op);

// Sends `size` bytes per own site to the rank whose even slice of the input holds that site.
// Returns this rank's slice in input order; the caller frees it.
void *vz_operator_to_slices(const vz_operator *op, const void *items, size_t size);
// The reverse: fills `items` from the ranks' slices.
void vz_operator_from_slices(const vz_operator *op, const void *slice, size_t size, void *items);

// Adds up the ranks' hashes, in which each item counts once and the order does not matter.
uint64_t vz_hash_total(vz_comm comm, uint64_t hash);
