// A block X of column vectors in double precision, like SLEPc's BV, with the operations that
// subspace iteration needs: projection, rotation, residuals and polynomial filtering. The filter
// works on one *strip* at a time, which is as many columns as fill a SIMD register.
#pragma once

#include "eig/space/vector.h"
#include "hamiltonian/tiling.h"
#include "linalg/polynomial.h"

typedef struct {
    vz_space *space;
    size_t count, width; // the columns from `count` on are zero, and pad the host's width
    double *values;
    void *strips;      // on the host: the filter's three arrays, each one SIMD register wide
    vz_tiling *tiling; // of the steps on those
} vz_block;

// Grows the block, or refuses with the amount of memory. The caller fills the new columns. Start
// from a block with only `space` set; a space holds one block at a time.
vz_status vz_block_resize(vz_block *block, size_t count);
void vz_block_free(vz_block *block);
// Frees the host's arrays of the filter until it next starts.
void vz_block_release_strips(vz_block *block);

void vz_block_get(const vz_block *block, size_t column, vz_vector x);
void vz_block_set(vz_block *block, size_t column, vz_vector x);
// Fills `count` columns from `first` on, as vz_vector_randomise() does.
void vz_block_randomise(vz_block *block, size_t first, size_t count, uint64_t seed,
                        uint32_t stream);

// The order of a projected ("small") matrix, whose index runs over parts and then over columns.
static inline size_t vz_block_order(const vz_block *block) {
    return (size_t)block->space->op->parts * block->width;
}

// Fills two small matrices, one after the other: XᵀX and XᵀHX.
void vz_block_project(vz_block *block, double *matrices);
// X ← X·rotation
void vz_block_rotate(vz_block *block, const double *rotation);
// Sets each pair's residual from its column and energy.
void vz_block_residuals(vz_block *block, vz_eigenpair *pairs);

// One column of a strip. In single precision, p(H)x would keep a residual of some 10⁻⁷‖H‖. Below
// that, the filter is applied to the residual r = Hx − Ex instead, whose rounding errors shrink
// with it: p(H)x = p(E)x + q(H)r, where q(t) = (p(t) − p(E))/(t − E) obeys p's recurrence with a
// source term. The pair must then be from the latest vz_block_residuals(), and only filters may
// have run since.
typedef struct {
    size_t column;
    vz_eigenpair pair;
    bool through_residual;
} vz_strip_lane;

typedef struct {
    vz_precision precision;
    int count; // up to the lanes of that precision
    vz_strip_lane lanes[VZ_MAX_LANES];
    // As in vz_step, on the host only; or NULL. A lane's centre is its pair's energy.
    const struct vz_preconditioner *preconditioner;
} vz_strip;

// The filter of one strip, in three arrays of `width` columns that the backend owns. Lane l of
// `current` holds z_k, with P_k(H)x = now[l]·x + unit·z_k, and `previous` holds z_{k−1}.
typedef struct {
    vz_block *block;
    const vz_polynomial *polynomial;
    vz_strip strip;
    int degree;      // k, the steps taken so far
    bool has_source; // some lane goes through its residual
    double now[VZ_MAX_LANES], before[VZ_MAX_LANES];
    size_t width;
    void *current, *previous, *source;
} vz_filtering;

// Call start, then take as many steps as the polynomial's degree, then end, which replaces the
// strip's columns x by multiples of p(H)x. Until then the block is unchanged.
vz_filtering vz_filter_start(vz_block *block, const vz_polynomial *p, const vz_strip *strip);
void vz_filter_steps(vz_filtering *filter, int count); // up to VZ_MOST_TILED_STEPS
void vz_filter_end(const vz_filtering *filter);

// A checkpoint holds an unfinished filter as z_k (`age` 0) and z_{k−1} (`age` 1). These calls copy
// them to and from the strip's columns of the block, whose own values the caller must keep.
void vz_filter_store(const vz_filtering *filter, int age);
void vz_filter_load(const vz_filtering *filter, int age);
// Advances a started filter's scalars to a degree. The caller then loads its arrays.
void vz_filter_skip(vz_filtering *filter, int degree);
