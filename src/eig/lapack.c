#include "eig/lapack.h"

#include "core/memory.h"

#include <dlfcn.h>
#include <string.h>

vz_lapack_routines vz_lapack;

// `configured` is the library that the build found; another machine may have only `installed`.
static vz_status open_library(const char *configured, const char *installed, void **library) {
    *library = dlopen(configured, RTLD_LAZY | RTLD_GLOBAL);
    if (!*library)
        *library = dlopen(installed, RTLD_LAZY | RTLD_GLOBAL);
    return *library ? VZ_OK : VZ_FAIL(VZ_FAILED, "cannot load a library: %s", dlerror());
}

vz_status vz_lapack_load(void) {
    if (vz_lapack.dstein)
        return VZ_OK;
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    void *blas, *lapacke;
    VZ_TRY(open_library(VZ_OPENBLAS_LIBRARY, "libopenblas.so.0", &blas));
    VZ_TRY(open_library(VZ_LAPACKE_LIBRARY, "liblapacke.so.3", &lapacke));
    const struct {
        void *library;
        const char *name;
        void *pointer;
    } routines[] = {{blas, "cblas_dgemm", &vz_lapack.dgemm},
                    {lapacke, "LAPACKE_dpotrf", &vz_lapack.dpotrf},
                    {lapacke, "LAPACKE_dtrtri", &vz_lapack.dtrtri},
                    {lapacke, "LAPACKE_dsyevd", &vz_lapack.dsyevd},
                    {lapacke, "LAPACKE_dstebz", &vz_lapack.dstebz},
                    {lapacke, "LAPACKE_dstein", &vz_lapack.dstein}};
    for (size_t r = 0; r < VZ_COUNT(routines); r++) {
        const void *address = dlsym(routines[r].library, routines[r].name);
        if (!address)
            return VZ_FAIL(VZ_FAILED, "cannot load a routine: %s", dlerror());
        memcpy(routines[r].pointer, &address, sizeof address);
    }
    return VZ_OK;
}

void vz_multiply(bool transpose_a, size_t rows, size_t columns, size_t inner, const double *a,
                 const double *b, double keep, double *c) {
    vz_lapack.dgemm(CblasRowMajor, transpose_a ? CblasTrans : CblasNoTrans, CblasNoTrans, (int)rows,
                    (int)columns, (int)inner, 1, a, (int)(transpose_a ? rows : inner), b,
                    (int)columns, keep, c, (int)columns);
}
