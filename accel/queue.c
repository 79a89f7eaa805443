// Turns calls into commands for the transport, counts them, and notices batches that recur.
#include "accel/transport.h"

#include <string.h>

const char *const vz_device_names[] = {"auto", "cpu", "cuda", "xrt", "xdma", "sim", NULL};

static vz_kernel *kernels; // a list of all builds

void vz_kernel_register(vz_kernel *kernel) {
    kernel->next = kernels;
    kernels = kernel;
}

const vz_kernel *vz_kernel_find(const char *name, bool is_cuda, vz_precision precision) {
    for (const vz_kernel *kernel = kernels; kernel; kernel = kernel->next)
        if (kernel->is_cuda == is_cuda && kernel->is_double == (precision == VZ_DOUBLE) &&
            (!name || strcmp(kernel->name, name) == 0))
            return kernel;
    return NULL;
}

bool vz_device_has_kernel(const vz_device *device, vz_precision precision, const char *name) {
    return vz_kernel_find(name, device->transport->runs_cuda, precision);
}

bool vz_device_holds_kernel(const vz_device *device, vz_precision precision, const char *name) {
    const vz_kernel *kernel = vz_kernel_find(name, device->transport->runs_cuda, precision);
    return kernel && (!device->transport->holds || device->transport->holds(device->state, kernel));
}

static void keep_failure(vz_device *device, vz_status status) {
    if (status != VZ_OK)
        device->failure = vz_format("%s %d failed: %s", vz_device_names[device->facts.kind],
                                    device->facts.index, vz_error_message());
}

static void submit(vz_device *device, const vz_command *command) {
    if (command->size == 0 || device->failure)
        return;
    if (device->is_batching)
        vz_buffer_append(&device->batch, command, sizeof *command);
    else
        keep_failure(device, device->transport->submit(device->state, command));
}

static void prepare(vz_command *command, vz_operation operation, vz_queue queue, size_t size) {
    memset(command, 0, sizeof *command);
    command->operation = operation;
    command->queue = queue;
    command->size = size;
}

static void move(vz_device *device, vz_operation operation, void *to, const void *from, int value,
                 size_t bytes) {
    vz_command command;
    prepare(&command, operation, device->queue, bytes);
    command.to = to;
    command.from = from;
    command.value = value;
    submit(device, &command);
}

void vz_device_write(vz_device *device, void *to, const void *from_host, size_t bytes) {
    device->facts.bytes_written += (int64_t)bytes;
    move(device, VZ_WRITE, to, from_host, 0, bytes);
}

void vz_device_read(vz_device *device, void *to_host, const void *from, size_t bytes) {
    device->facts.bytes_read += (int64_t)bytes;
    move(device, VZ_READ, to_host, from, 0, bytes);
}

void vz_device_copy(vz_device *device, void *to, const void *from, size_t bytes) {
    move(device, VZ_COPY, to, from, 0, bytes);
}

void vz_device_fill(vz_device *device, void *to, unsigned char value, size_t bytes) {
    move(device, VZ_FILL, to, NULL, value, bytes);
}

void vz_device_transform(vz_device *device, vz_precision precision, const int points[3],
                         bool is_inverse, void *to, void *from) {
    vz_command command;
    prepare(&command, VZ_TRANSFORM, device->queue,
            (size_t)points[0] * (size_t)points[1] * (size_t)points[2]);
    command.to = to;
    command.from = from;
    command.value = (is_inverse ? VZ_INVERSE_TRANSFORM : 0) |
                    (precision == VZ_DOUBLE ? VZ_DOUBLE_TRANSFORM : 0);
    for (int a = 0; a < 3; a++) {
        command.arguments[a].type = VZ_INTEGER;
        command.arguments[a].integer = points[a];
    }
    submit(device, &command);
}

void vz_device_launch(vz_device *device, vz_precision precision, const char *kernel, size_t blocks,
                      const vz_argument arguments[VZ_MAX_ARGUMENTS]) {
    vz_command command;
    prepare(&command, VZ_RUN, device->queue, blocks);
    command.value = device->unit_limit;
    command.kernel = vz_kernel_find(kernel, device->transport->runs_cuda, precision);
    for (int a = 0; a < VZ_MAX_ARGUMENTS && arguments[a].type != VZ_NO_ARGUMENT; a++) {
        command.arguments[a].type = arguments[a].type;
        memcpy(&command.arguments[a].number, &arguments[a].number,
               arguments[a].type == VZ_INTEGER ? sizeof(int) : sizeof(double));
    }
    device->facts.launches += blocks > 0;
    submit(device, &command);
}

static vz_status wait_for(vz_device *device, vz_queue queue) {
    if (!device->failure)
        keep_failure(device, device->transport->wait(device->state, queue));
    return device->failure ? VZ_FAIL(VZ_FAILED, "%s", device->failure) : VZ_OK;
}

vz_status vz_device_wait(vz_device *device) {
    VZ_TRY(wait_for(device, VZ_SIDE_QUEUE));
    return wait_for(device, VZ_MAIN_QUEUE);
}

vz_status vz_device_side_wait(vz_device *device) {
    return wait_for(device, VZ_SIDE_QUEUE);
}

static void follow_other(vz_device *device, vz_queue queue) {
    vz_command command;
    prepare(&command, VZ_FOLLOW, queue, 1);
    submit(device, &command);
}

void vz_device_side_begin(vz_device *device) {
    device->queue = VZ_SIDE_QUEUE;
}

void vz_device_side_end(vz_device *device) {
    device->queue = VZ_MAIN_QUEUE;
}

void vz_device_side_fork(vz_device *device) {
    follow_other(device, VZ_SIDE_QUEUE);
}

void vz_device_side_join(vz_device *device) {
    follow_other(device, VZ_MAIN_QUEUE);
}

void vz_device_batch_begin(vz_device *device) {
    device->is_batching = true;
    device->batch.size = 0;
}

// The slot that holds the same batch. If none does, the oldest takes it and the result is −1.
static int recall_batch(vz_device *device) {
    const vz_buffer *batch = &device->batch;
    for (int slot = 0; slot < VZ_BATCH_SLOTS; slot++) {
        const vz_buffer *held = &device->earlier[slot].commands;
        if (held->size == batch->size && memcmp(held->data, batch->data, batch->size) == 0)
            return slot;
    }
    const int oldest = device->next_slot;
    device->next_slot = (oldest + 1) % VZ_BATCH_SLOTS;
    device->earlier[oldest].commands.size = 0;
    device->earlier[oldest].was_replayed = false;
    vz_buffer_append(&device->earlier[oldest].commands, batch->data, batch->size);
    return -1;
}

void vz_device_batch_end(vz_device *device) {
    device->is_batching = false;
    const vz_command *commands = (const void *)device->batch.data;
    const size_t count = device->batch.size / sizeof *commands;
    if (count == 0 || device->failure)
        return;
    const int slot = device->transport->replay ? recall_batch(device) : -1;
    if (slot < 0) { // making a graph costs more than launching its kernels once
        for (size_t c = 0; c < count; c++)
            submit(device, &commands[c]);
        return;
    }
    keep_failure(device,
                 device->transport->replay(device->state, slot, !device->earlier[slot].was_replayed,
                                           commands, count));
    device->earlier[slot].was_replayed = true;
}
