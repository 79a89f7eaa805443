// NVIDIA GPUs, through the CUDA runtime. It is linked statically and looks for the driver itself.
#include "accel/transport.h"

#include "accel/cuda/transforms.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <string.h>

enum { OLDEST_ARCHITECTURE = 75, MOST_SUSPECTS = 12 };

// A kernel's fault shows only in some later call. These are the kernels that a queue has been given
// since it was last seen to be done.
typedef struct {
    const vz_kernel *kernels[MOST_SUSPECTS];
    int count;
    bool has_more;
} suspects;

typedef struct {
    int index;
    bool launches_block, uses_graphs;
    cudaStream_t streams[VZ_QUEUES];
    cudaEvent_t events[VZ_QUEUES];
    suspects unfinished[VZ_QUEUES];
    cudaGraphExec_t graphs[VZ_BATCH_SLOTS];
    vz_buffer plans; // of transforms
} gpu;

#define CUDA_TRY(call)                                                                             \
    do {                                                                                           \
        const cudaError_t error = (call);                                                          \
        if (error != cudaSuccess)                                                                  \
            return VZ_FAIL(VZ_FAILED, "%s", cudaGetErrorString(error));                            \
    } while (0)

static void suspect(suspects *list, const vz_kernel *kernel) {
    for (int k = 0; k < list->count; k++)
        if (list->kernels[k] == kernel)
            return;
    if (list->count < MOST_SUSPECTS)
        list->kernels[list->count++] = kernel;
    else
        list->has_more = true;
}

// Adds the kernels that may have caused a failure to its message.
static vz_status name_kernels(const gpu *own, vz_status status) {
    if (status == VZ_OK)
        return VZ_OK;
    suspects all = own->unfinished[VZ_MAIN_QUEUE];
    for (int k = 0; k < own->unfinished[VZ_SIDE_QUEUE].count; k++)
        suspect(&all, own->unfinished[VZ_SIDE_QUEUE].kernels[k]);
    if (all.count == 0)
        return status;
    VZ_AUTO(vz_buffer_free) vz_buffer text = {0};
    vz_buffer_print(&text, "%s, in %s", vz_error_message(),
                    all.count == 1 ? "the kernel" : "one of the kernels");
    for (int k = 0; k < all.count; k++)
        vz_buffer_print(&text, "%s %s", k > 0 ? "," : "", all.kernels[k]->name);
    return VZ_FAIL(status, "%s%s%s", text.data, all.has_more ? " and others" : "",
                   all.count > 1 ? "; CUDA_LAUNCH_BLOCKING=1 tells which" : "");
}

static bool is_set_to(const char *variable, const char *value) {
    const char *text = getenv(variable);
    return text && strcmp(text, value) == 0;
}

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

// The halves of its UUID.
static uint64_t identify(int index) {
    struct cudaDeviceProp card;
    uint64_t halves[2] = {(uint64_t)index, 0};
    if (cudaGetDeviceProperties(&card, index) == cudaSuccess)
        memcpy(halves, &card.uuid, sizeof halves);
    return halves[0] ^ halves[1];
}

// Loads one kernel. A card without machine code in this build needs the driver to compile the PTX.
static vz_status check_code(int architecture) {
    struct cudaFuncAttributes attributes;
    const cudaError_t loaded =
        cudaFuncGetAttributes(&attributes, stub_of(vz_kernel_find(NULL, true, VZ_MIXED)));
    const bool lacks_code =
        loaded == cudaErrorNoKernelImageForDevice || loaded == cudaErrorInvalidDeviceFunction;
    VZ_REQUIRE(!lacks_code || architecture >= OLDEST_ARCHITECTURE,
               "it is older than sm_%d, the oldest that Verlitz supports", OLDEST_ARCHITECTURE);
    VZ_REQUIRE(!lacks_code,
               "this build has no code for it; configure with -DCMAKE_CUDA_ARCHITECTURES=%d",
               architecture);
    VZ_REQUIRE(loaded != cudaErrorUnsupportedPtxVersion && loaded != cudaErrorJitCompilerNotFound,
               "the driver cannot compile the PTX of CUDA %d.%d; update it, or configure with "
               "-DCMAKE_CUDA_ARCHITECTURES=%d",
               CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, architecture);
    CUDA_TRY(loaded);
    return VZ_OK;
}

static vz_status open_device(vz_device_facts *facts, void **state) {
    struct cudaDeviceProp card;
    CUDA_TRY(cudaGetDeviceProperties(&card, facts->index));
    snprintf(facts->model, sizeof facts->model, "%s, sm_%d%d", card.name, card.major, card.minor);
    CUDA_TRY(cudaSetDevice(facts->index));
    VZ_TRY(check_code(10 * card.major + card.minor));
    gpu *own = *state = VZ_NEW(gpu, 1);
    own->index = facts->index;
    own->launches_block = is_set_to("CUDA_LAUNCH_BLOCKING", "1");
    own->uses_graphs = !own->launches_block && !is_set_to("VERLITZ_CUDA_GRAPHS", "0");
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
    vz_cuda_transforms_free(&own->plans);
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

static vz_status enqueue(gpu *own, const vz_command *command) {
    cudaStream_t stream = own->streams[command->queue];
    switch (command->operation) {
    case VZ_RUN:
        CUDA_TRY(launch(command, stream));
        return VZ_OK;
    case VZ_FOLLOW: // a wait is for the event as last recorded, so one event serves every time
        CUDA_TRY(cudaEventRecord(own->events[!command->queue], own->streams[!command->queue]));
        CUDA_TRY(cudaStreamWaitEvent(stream, own->events[!command->queue], 0));
        return VZ_OK;
    case VZ_TRANSFORM:
        return vz_cuda_transform(&own->plans, command, stream);
    case VZ_FILL:
        CUDA_TRY(cudaMemsetAsync(command->to, command->value, command->size, stream));
        return VZ_OK;
    default:
        CUDA_TRY(
            cudaMemcpyAsync(command->to, command->from, command->size, cudaMemcpyDefault, stream));
        return VZ_OK;
    }
}

static vz_status submit(void *state, const vz_command *command) {
    gpu *own = state;
    if (command->operation == VZ_RUN)
        suspect(&own->unfinished[command->queue], command->kernel);
    VZ_TRY(name_kernels(own, enqueue(own, command)));
    if (own->launches_block)
        own->unfinished[command->queue] = (suspects){0};
    return VZ_OK;
}

static vz_status synchronise(cudaStream_t stream) {
    CUDA_TRY(cudaStreamSynchronize(stream));
    return VZ_OK;
}

static vz_status wait(void *state, vz_queue queue) {
    gpu *own = state;
    VZ_TRY(name_kernels(own, synchronise(own->streams[queue])));
    own->unfinished[queue] = (suspects){0};
    return VZ_OK;
}

// A capture is ended also after a failure, since CUDA refuses to free memory while it lasts.
static vz_status capture(gpu *own, const vz_command *commands, size_t count,
                         cudaGraphExec_t *ready) {
    CUDA_TRY(cudaStreamBeginCapture(own->streams[VZ_MAIN_QUEUE], cudaStreamCaptureModeThreadLocal));
    vz_status status = VZ_OK;
    for (size_t c = 0; c < count && status == VZ_OK; c++)
        status = enqueue(own, &commands[c]);
    cudaGraph_t graph = NULL;
    cudaError_t made = cudaStreamEndCapture(own->streams[VZ_MAIN_QUEUE], &graph);
    if (status == VZ_OK && made == cudaSuccess)
        made = cudaGraphInstantiate(ready, graph, 0);
    if (graph)
        cudaGraphDestroy(graph);
    VZ_TRY(status);
    CUDA_TRY(made);
    return VZ_OK;
}

static vz_status launch_graph(gpu *own, int slot, bool is_new, const vz_command *commands,
                              size_t count) {
    if (is_new) {
        if (own->graphs[slot]) // one that is still running is freed when it ends
            CUDA_TRY(cudaGraphExecDestroy(own->graphs[slot]));
        own->graphs[slot] = NULL;
        if (capture(own, commands, count, &own->graphs[slot]) != VZ_OK)
            return vz_error_context(VZ_FAILED,
                                    "making a graph, which VERLITZ_CUDA_GRAPHS=0 avoids");
    }
    CUDA_TRY(cudaGraphLaunch(own->graphs[slot], own->streams[VZ_MAIN_QUEUE]));
    return VZ_OK;
}

static vz_status replay(void *state, int slot, bool is_new, const vz_command *commands,
                        size_t count) {
    gpu *own = state;
    for (size_t c = 0; c < count; c++)
        if (!own->uses_graphs)
            VZ_TRY(submit(own, &commands[c]));
        else if (commands[c].operation == VZ_RUN)
            suspect(&own->unfinished[VZ_MAIN_QUEUE], commands[c].kernel);
    return own->uses_graphs ? name_kernels(own, launch_graph(own, slot, is_new, commands, count))
                            : VZ_OK;
}

const vz_transport vz_cuda_transport = {.runs_cuda = true,
                                        .count = count_devices,
                                        .identify = identify,
                                        .open = open_device,
                                        .close = close_device,
                                        .select = select_device,
                                        .room = room,
                                        .allocate = allocate,
                                        .release = release,
                                        .submit = submit,
                                        .wait = wait,
                                        .replay = replay};
