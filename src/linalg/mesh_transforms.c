#include "linalg/mesh_transforms.h"

#include "core/library.h"
#include "core/memory.h"

#if defined(VZ_FFTW_LIBRARY) && defined(VZ_FFTWF_LIBRARY)

#include <fftw3.h>

// The routines of the two precisions differ only in what their pointers point to.
static struct {
    __typeof__(fftw_plan_many_dft) *plan;
    __typeof__(fftw_execute_dft) *execute;
    __typeof__(fftw_destroy_plan) *destroy;
} libraries[2];

vz_status vz_mesh_transforms_load(vz_precision precision, const char *feature) {
    const bool is_double = precision == VZ_DOUBLE;
#define NAME(routine) (is_double ? "fftw_" routine : "fftwf_" routine)
    __typeof__(*libraries) *fftw = &libraries[precision];
    const vz_routine routines[] = {{NAME("plan_many_dft"), &fftw->plan},
                                   {NAME("execute_dft"), &fftw->execute},
                                   {NAME("destroy_plan"), &fftw->destroy}};
    vz_status status = VZ_OK;
#pragma omp critical(vz_fftw)
    if (!fftw->destroy)
        status = vz_library_load(is_double ? VZ_FFTW_LIBRARY : VZ_FFTWF_LIBRARY, routines,
                                 VZ_COUNT(routines));
    return vz_error_context(status, "%s needs FFTW", feature);
}

// An estimated plan looks only at the arrays' alignment.
vz_mesh_transform vz_mesh_transform_plan(vz_precision precision, vz_fourier_layout layout) {
    const int length = (int)layout.length, stride = (int)layout.stride,
              distance = (int)layout.distance;
    _Alignas(64) fftw_complex in[1], out[1];
    vz_mesh_transform made = {precision};
#pragma omp critical(vz_fftw)
    for (int way = 0; way < 2; way++)
        made.plans[way] = libraries[precision].plan(
            1, &length, (int)layout.count, in, NULL, stride, distance, out, NULL, stride, distance,
            way ? FFTW_BACKWARD : FFTW_FORWARD, FFTW_ESTIMATE);
    return made;
}

void vz_mesh_transform_run(const vz_mesh_transform *transform, bool is_inverse, void *in,
                           void *out) {
    libraries[transform->precision].execute(transform->plans[is_inverse], in, out);
}

void vz_mesh_transform_free(vz_mesh_transform *transform) {
#pragma omp critical(vz_fftw)
    for (int way = 0; way < 2 && transform->plans[way]; way++)
        libraries[transform->precision].destroy(transform->plans[way]);
    *transform = (vz_mesh_transform){0};
}

#else

// The rest only has to link, since loading fails.
#pragma GCC diagnostic ignored "-Wunused-parameter"

vz_status vz_mesh_transforms_load(vz_precision precision, const char *feature) {
    return VZ_FAIL(VZ_BAD_INPUT, "%s needs FFTW, and this Verlitz was built without it", feature);
}

vz_mesh_transform vz_mesh_transform_plan(vz_precision precision, vz_fourier_layout layout) {
    abort();
}

void vz_mesh_transform_run(const vz_mesh_transform *transform, bool is_inverse, void *in,
                           void *out) {
    abort();
}

void vz_mesh_transform_free(vz_mesh_transform *transform) {
}

#endif
