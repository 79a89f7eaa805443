#include "linalg/mesh_transforms.h"

#include "core/library.h"
#include "core/memory.h"

#if defined(VZ_FFTW_LIBRARY) && defined(VZ_FFTWF_LIBRARY)

#include <fftw3.h>

// The routines of the two precisions differ only in what their pointers point to.
static struct {
    __typeof__(fftw_plan_many_dft_r2c) *plan_forward;
    __typeof__(fftw_plan_many_dft_c2r) *plan_backward;
    __typeof__(fftw_plan_many_dft) *plan_complex;
    __typeof__(fftw_execute_dft_r2c) *forward;
    __typeof__(fftw_execute_dft_c2r) *backward;
    __typeof__(fftw_execute_dft) *transform;
    __typeof__(fftw_destroy_plan) *destroy;
} libraries[2];

vz_status vz_mesh_transforms_load(vz_precision precision, const char *feature) {
    const bool is_double = precision == VZ_DOUBLE;
#define NAME(routine) (is_double ? "fftw_" routine : "fftwf_" routine)
    __typeof__(*libraries) *fftw = &libraries[precision];
    const vz_routine routines[] = {{NAME("plan_many_dft_r2c"), &fftw->plan_forward},
                                   {NAME("plan_many_dft_c2r"), &fftw->plan_backward},
                                   {NAME("plan_many_dft"), &fftw->plan_complex},
                                   {NAME("execute_dft_r2c"), &fftw->forward},
                                   {NAME("execute_dft_c2r"), &fftw->backward},
                                   {NAME("execute_dft"), &fftw->transform},
                                   {NAME("destroy_plan"), &fftw->destroy}};
    vz_status status = VZ_OK;
#pragma omp critical(vz_fftw)
    if (!fftw->destroy)
        status = vz_library_load(is_double ? VZ_FFTW_LIBRARY : VZ_FFTWF_LIBRARY, routines,
                                 VZ_COUNT(routines));
    return vz_error_context(status, "%s needs FFTW", feature);
}

// An estimated plan looks only at the arrays' alignment.
vz_mesh_transforms vz_mesh_transforms_plan(vz_precision precision, const int points[3], int pitch) {
    const __typeof__(*libraries) *fftw = &libraries[precision];
    const int padded[2] = {points[1], pitch};
    _Alignas(64) fftw_complex in[1], out[1];
    vz_mesh_transforms made = {precision};
#pragma omp critical(vz_fftw)
    {
        made.plans[VZ_PLANE_FORWARD] =
            fftw->plan_forward(2, points + 1, 1, *in, NULL, 1, 0, out, padded, 1, 0, FFTW_ESTIMATE);
        made.plans[VZ_PLANE_BACKWARD] = fftw->plan_backward(2, points + 1, 1, in, padded, 1, 0,
                                                            *out, NULL, 1, 0, FFTW_ESTIMATE);
        made.plans[VZ_DEPTH_FORWARD] = fftw->plan_complex(
            1, points, pitch, in, NULL, pitch, 1, out, NULL, pitch, 1, FFTW_FORWARD, FFTW_ESTIMATE);
        made.plans[VZ_DEPTH_BACKWARD] =
            fftw->plan_complex(1, points, pitch, in, NULL, pitch, 1, out, NULL, pitch, 1,
                               FFTW_BACKWARD, FFTW_ESTIMATE);
    }
    return made;
}

void vz_mesh_transform(const vz_mesh_transforms *transforms, vz_mesh_step step, void *in,
                       void *out) {
    const __typeof__(*libraries) *fftw = &libraries[transforms->precision];
    if (step == VZ_PLANE_FORWARD)
        fftw->forward(transforms->plans[step], in, out);
    else if (step == VZ_PLANE_BACKWARD)
        fftw->backward(transforms->plans[step], in, out);
    else
        fftw->transform(transforms->plans[step], in, out);
}

void vz_mesh_transforms_free(vz_mesh_transforms *transforms) {
#pragma omp critical(vz_fftw)
    for (int step = 0; step < VZ_MESH_STEPS && transforms->plans[step]; step++)
        libraries[transforms->precision].destroy(transforms->plans[step]);
    *transforms = (vz_mesh_transforms){0};
}

#else

// The rest only has to link, since loading fails.
#pragma GCC diagnostic ignored "-Wunused-parameter"

vz_status vz_mesh_transforms_load(vz_precision precision, const char *feature) {
    return VZ_FAIL(VZ_BAD_INPUT, "%s needs FFTW, and this Verlitz was built without it", feature);
}

vz_mesh_transforms vz_mesh_transforms_plan(vz_precision precision, const int points[3], int pitch) {
    abort();
}

void vz_mesh_transform(const vz_mesh_transforms *transforms, vz_mesh_step step, void *in,
                       void *out) {
    abort();
}

void vz_mesh_transforms_free(vz_mesh_transforms *transforms) {
}

#endif
