// NVIDIA GPUs, through the CUDA runtime. It is linked statically and looks for the driver itself.
#include "accel/transport.h"

#include <cuda_runtime_api.h>
#include <stdio.h>

typedef struct {
    int index;
    cudaStream_t streams[VZ_QUEUES];
    cudaEvent_t events[VZ_QUEUES];
    cudaGraphExec_t graphs[VZ_BATCH_SLOTS];
} gpu;

#define CUDA_TRY(call)                                                                             \
    do {                                                                                           \
        const cudaError_t error = (call);                                                          \
        if (error != cudaSuccess)                                                                  \
            return VZ_FAIL(VZ_FAILED, "%s", cudaGetErrorString(error));                            \
    } while (0)

// CUDA names a kernel by the address of its stub on the host.
static const void *stub_of(const vz_kernel *kernel) {
    return __extension__(const void *) kernel->function;
}

static vz_status count_devices(int *count) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    VZ_REQUIRE(driver > 0, "no NVIDIA driver is installed");
    const cudaError_t counted = cudaGetDeviceCount(count);
    VZ_REQUIRE(counted != cudaErrorInsufficientDriver,
               "the driver is for CUDA %d.%d, and this build needs %d", driver / 1000,
               driver % 1000 / 10, CUDART_VERSION / 1000);
    VZ_REQUIRE(counted != cudaErrorNoDevice,
               "no GPU is visible; in a Slurm job, ask for one with --gpus-per-task");
    CUDA_TRY(counted);
    return VZ_OK;
}

static vz_status open_device(vz_device_facts *facts, void **state) {
    struct cudaDeviceProp card;
    CUDA_TRY(cudaGetDeviceProperties(&card, facts->index));
    snprintf(facts->model, sizeof facts->model, "%s, sm_%d%d", card.name, card.major, card.minor);
    CUDA_TRY(cudaSetDevice(facts->index));
    struct cudaFuncAttributes attributes;
    const cudaError_t loaded =
        cudaFuncGetAttributes(&attributes, stub_of(vz_kernel_find(NULL, true, VZ_MIXED)));
    VZ_REQUIRE(loaded != cudaErrorNoKernelImageForDevice &&
                   loaded != cudaErrorInvalidDeviceFunction,
               "this build has no code for it; configure with -DCMAKE_CUDA_ARCHITECTURES=%d%d",
               card.major, card.minor);
    CUDA_TRY(loaded);
    gpu *own = *state = VZ_NEW(gpu, 1);
    own->index = facts->index;
    for (int q = 0; q < VZ_QUEUES; q++) {
        CUDA_TRY(cudaStreamCreateWithFlags(&own->streams[q], cudaStreamNonBlocking));
        CUDA_TRY(cudaEventCreateWithFlags(&own->events[q], cudaEventDisableTiming));
    }
    return VZ_OK;
}

static void close_device(void *state) {
    gpu *own = state;
    for (int slot = 0; slot < VZ_BATCH_SLOTS; slot++)
        if (own->graphs[slot])
            cudaGraphExecDestroy(own->graphs[slot]);
    for (int q = 0; q < VZ_QUEUES; q++) {
        if (own->events[q])
            cudaEventDestroy(own->events[q]);
        if (own->streams[q])
            cudaStreamDestroy(own->streams[q]);
    }
    free(own);
}

static void select_device(void *state) {
    cudaSetDevice(((gpu *)state)->index);
}

static size_t room(void *state) {
    (void)state;
    size_t unused = 0, total;
    cudaMemGetInfo(&unused, &total);
    return unused;
}

static void *allocate(void *state, vz_place place, size_t bytes) {
    (void)state;
    void *memory;
    return (place == VZ_PINNED ? cudaMallocHost : cudaMalloc)(&memory, bytes) == cudaSuccess
               ? memory
               : NULL;
}

static void release(void *state, vz_place place, void *memory, size_t bytes) {
    (void)state;
    (void)bytes;
    (place == VZ_PINNED ? cudaFreeHost : cudaFree)(memory);
}

static cudaError_t launch(const vz_command *command, cudaStream_t stream) {
    void *values[VZ_MAX_ARGUMENTS];
    for (int a = 0; a < VZ_MAX_ARGUMENTS; a++)
        values[a] = (void *)&command->arguments[a].number;
    return cudaLaunchKernel(stub_of(command->kernel), (dim3){(unsigned)command->size, 1, 1},
                            (dim3){(unsigned)command->kernel->threads, 1, 1}, values, 0, stream);
}

static vz_status submit(void *state, const vz_command *command) {
    const gpu *own = state;
    cudaStream_t stream = own->streams[command->queue];
    switch (command->operation) {
    case VZ_RUN:
        CUDA_TRY(launch(command, stream));
        return VZ_OK;
    case VZ_FOLLOW: // a wait is for the event as last recorded, so one event serves every time
        CUDA_TRY(cudaEventRecord(own->events[!command->queue], own->streams[!command->queue]));
        CUDA_TRY(cudaStreamWaitEvent(stream, own->events[!command->queue], 0));
        return VZ_OK;
    case VZ_FILL:
        CUDA_TRY(cudaMemsetAsync(command->to, command->value, command->size, stream));
        return VZ_OK;
    default:
        CUDA_TRY(
            cudaMemcpyAsync(command->to, command->from, command->size, cudaMemcpyDefault, stream));
        return VZ_OK;
    }
}

static vz_status wait(void *state, vz_queue queue) {
    CUDA_TRY(cudaStreamSynchronize(((gpu *)state)->streams[queue]));
    return VZ_OK;
}

static vz_status capture(gpu *own, const vz_command *commands, size_t count,
                         cudaGraphExec_t *ready) {
    CUDA_TRY(cudaStreamBeginCapture(own->streams[VZ_MAIN_QUEUE], cudaStreamCaptureModeThreadLocal));
    for (size_t c = 0; c < count; c++)
        VZ_TRY(submit(own, &commands[c]));
    cudaGraph_t graph;
    CUDA_TRY(cudaStreamEndCapture(own->streams[VZ_MAIN_QUEUE], &graph));
    const cudaError_t made = cudaGraphInstantiate(ready, graph, 0);
    cudaGraphDestroy(graph);
    CUDA_TRY(made);
    return VZ_OK;
}

static vz_status replay(void *state, int slot, bool is_new, const vz_command *commands,
                        size_t count) {
    gpu *own = state;
    if (is_new) {
        if (own->graphs[slot]) // one that is still running is freed when it ends
            CUDA_TRY(cudaGraphExecDestroy(own->graphs[slot]));
        own->graphs[slot] = NULL;
        VZ_TRY(capture(own, commands, count, &own->graphs[slot]));
    }
    CUDA_TRY(cudaGraphLaunch(own->graphs[slot], own->streams[VZ_MAIN_QUEUE]));
    return VZ_OK;
}

const vz_transport vz_cuda_transport = {.runs_cuda = true,
                                        .count = count_devices,
                                        .open = open_device,
                                        .close = close_device,
                                        .select = select_device,
                                        .room = room,
                                        .allocate = allocate,
                                        .release = release,
                                        .submit = submit,
                                        .wait = wait,
                                        .replay = replay};
