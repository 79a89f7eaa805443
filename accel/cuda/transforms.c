#include "accel/cuda/transforms.h"

#ifdef VZ_CUFFT_LIBRARY

#include "core/library.h"

#include <cufft.h>
#include <string.h>

static struct {
    __typeof__(cufftPlan3d) *plan;
    __typeof__(cufftSetStream) *set_stream;
    // By the command's value. The four differ only in what their pointers point to.
    cufftResult (*run[4])(cufftHandle plan, void *in, void *out);
    __typeof__(cufftDestroy) *destroy;
} cufft;

typedef struct {
    int key[4]; // the mesh's size, and the command's value
    cufftHandle handle;
} plan;

#define CUFFT_TRY(call)                                                                            \
    do {                                                                                           \
        const cufftResult result = (call);                                                         \
        if (result != CUFFT_SUCCESS)                                                               \
            return VZ_FAIL(VZ_FAILED, "cuFFT gives the error %d%s", (int)result,                   \
                           result == CUFFT_ALLOC_FAILED ? ", for lack of memory" : "");            \
    } while (0)

static vz_status find_plan(vz_buffer *plans, const vz_command *command, cufftHandle *handle) {
    const vz_argument *size = command->arguments;
    plan wanted = {{size[0].integer, size[1].integer, size[2].integer, command->value}};
    const plan *known = (const void *)plans->data;
    for (size_t p = 0; p < plans->size / sizeof *known; p++)
        if (memcmp(known[p].key, wanted.key, sizeof wanted.key) == 0) {
            *handle = known[p].handle;
            return VZ_OK;
        }
    const vz_routine routines[] = {
        {"cufftPlan3d", &cufft.plan},
        {"cufftSetStream", &cufft.set_stream},
        {"cufftExecR2C", &cufft.run[0]},
        {"cufftExecC2R", &cufft.run[VZ_INVERSE_TRANSFORM]},
        {"cufftExecD2Z", &cufft.run[VZ_DOUBLE_TRANSFORM]},
        {"cufftExecZ2D", &cufft.run[VZ_DOUBLE_TRANSFORM | VZ_INVERSE_TRANSFORM]},
        {"cufftDestroy", &cufft.destroy}};
    VZ_TRY(vz_error_context(vz_library_load(VZ_CUFFT_LIBRARY, routines, VZ_COUNT(routines)),
                            "particle-mesh Ewald needs cuFFT"));
    static const cufftType types[] = {CUFFT_R2C, CUFFT_C2R, CUFFT_D2Z, CUFFT_Z2D};
    CUFFT_TRY(cufft.plan(&wanted.handle, wanted.key[0], wanted.key[1], wanted.key[2],
                         types[command->value]));
    vz_buffer_append(plans, &wanted, sizeof wanted);
    *handle = wanted.handle;
    return VZ_OK;
}

vz_status vz_cuda_transform(vz_buffer *plans, const vz_command *command, cudaStream_t stream) {
    cufftHandle handle;
    VZ_TRY(find_plan(plans, command, &handle));
    CUFFT_TRY(cufft.set_stream(handle, stream));
    CUFFT_TRY(cufft.run[command->value](handle, (void *)command->from, command->to));
    return VZ_OK;
}

void vz_cuda_transforms_free(vz_buffer *plans) {
    for (size_t p = 0; p < plans->size / sizeof(plan); p++)
        cufft.destroy(((const plan *)plans->data)[p].handle);
    vz_buffer_free(plans);
}

#else

vz_status vz_cuda_transform(vz_buffer *plans, const vz_command *command, cudaStream_t stream) {
    (void)plans, (void)command, (void)stream;
    return VZ_FAIL(VZ_FAILED,
                   "particle-mesh Ewald needs cuFFT, and this Verlitz was built without it");
}

void vz_cuda_transforms_free(vz_buffer *plans) {
    (void)plans;
}

#endif
