// LAPACKE and OpenBLAS, loaded on first use. Linking them would slow the start of every command,
// and OpenBLAS would start threads of its own beside the ranks and OpenMP's.
#pragma once

#include "core/status.h"

#include <cblas.h>
#include <lapacke.h>
#include <stdbool.h>

typedef struct {
    __typeof__(cblas_sgemm) *sgemm;
    __typeof__(cblas_dgemm) *dgemm;
    int (*get_threads)(void); // the front end sees to it that there is one
    void (*set_threads)(int count);
    __typeof__(LAPACKE_dpotrf) *dpotrf;
    __typeof__(LAPACKE_dtrtri) *dtrtri;
    __typeof__(LAPACKE_dsyevd) *dsyevd;
    __typeof__(LAPACKE_dstebz) *dstebz;
    __typeof__(LAPACKE_dstein) *dstein;
} vz_lapack_routines;

extern vz_lapack_routines vz_lapack;

// Fills vz_lapack. Not collective.
vz_status vz_lapack_load(void);

// c ← op(a)·b + keep·c for dense matrices in row order, where c is rows × columns.
void vz_multiply(bool transpose_a, size_t rows, size_t columns, size_t inner, const double *a,
                 const double *b, double keep, double *c);
