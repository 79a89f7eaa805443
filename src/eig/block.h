// A block of vectors in double precision, and the passes over it that the filter method makes. H
// times the block is never stored: each chunk of it is used while it is in cache.
#pragma once

#include "eig/polynomial.h"
#include "eig/vector.h"

typedef struct {
    vz_operator *op;
    size_t count, width; // the columns from `count` on are zero, and pad the width to the lanes
    double *values;
    void *strips; // the filter's three arrays, each one SIMD register wide
} vz_block;

// Keeps the first columns, and zeroes new ones. Start from a block with only `op` set.
void vz_block_resize(vz_block *block, size_t count);
void vz_block_free(vz_block *block);
double vz_block_bytes(const vz_operator *op, size_t count);

void vz_block_get(const vz_block *block, size_t column, double *vector);
void vz_block_set(vz_block *block, size_t column, const double *vector);

// A small matrix has a row and a column for each part and column of the block, in that order.
static inline size_t vz_block_order(const vz_block *block) {
    return (size_t)block->op->parts * block->width;
}

// Fills two small matrices, one after the other: XᵀX and XᵀHX.
void vz_block_project(vz_block *block, double *matrices);
// X ← X·rotation
void vz_block_rotate(vz_block *block, const double *rotation);
// Sets each pair's residual from its column and energy.
void vz_block_residuals(vz_block *block, vz_pair *pairs);

// One column of a strip. Single precision would leave a residual of some 10⁻⁷‖H‖ in p(H)x. Below
// that, the filter is applied to the residual r = Hx − Ex instead, whose rounding errors shrink
// with it: p(H)x = p(E)x + q(H)r, where q(t) = (p(t) − p(E))/(t − E) obeys p's recurrence with a
// source term.
typedef struct {
    size_t column;
    vz_pair pair;
    bool through_residual;
} vz_strip_lane;

typedef struct {
    vz_precision precision;
    int count; // up to the lanes of that precision
    vz_strip_lane lanes[VZ_MAX_LANES];
    bool (*after_step)(void *context); // false ends the filter at the degree reached
    void *context;
} vz_strip;

// Replaces the strip's columns x by multiples of p(H)x.
void vz_block_filter(vz_block *block, const vz_polynomial *p, const vz_strip *strip);
