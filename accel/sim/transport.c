// A device made of the CPU that is as strict as a GPU may be. Its memory starts as NaN and faults
// if the host reads it; queued work waits until something needs it, so a missing wait or join
// shows.
#include "accel/transport.h"

#include "accel/sim/fault.h"
#include "accel/sim/grid.h"
#include "accel/sim/record.h"
#include "accel/sim/transform.h"
#include "core/number.h"

#include <ffi.h>
#include <stdio.h>
#include <string.h>

// Set in the addresses that the host is given. No process has memory there.
#define DEVICE_BIT ((uintptr_t)1 << 54)

typedef struct {
    vz_buffer commands;
    size_t submitted, done; // in all; the buffer holds the latest
} queue;

typedef struct {
    vz_sim_order order;
    size_t room;
    queue queues[VZ_QUEUES];
    vz_buffer allocations;
    vz_sim_fault fault;
    const char *record_folder; // or NULL
} simulator;

static vz_status count_devices(int *count) {
    *count = 1;
    return VZ_OK;
}

static vz_status open_device(vz_device_facts *facts, void **state) {
    static const char *const orders[] = {"forward", "backward", "shuffled"};
    const char *order = getenv("VERLITZ_SIM_ORDER"), *memory = getenv("VERLITZ_SIM_MEMORY");
    simulator *sim = *state = VZ_NEW(simulator, 1);
    snprintf(facts->model, sizeof facts->model, "GPU kernels on the CPU, for tests");
    facts->is_stand_in = true;
    while (order && strcmp(order, orders[sim->order]) != 0)
        VZ_REQUIRE(++sim->order < VZ_COUNT(orders),
                   "VERLITZ_SIM_ORDER is none of forward, backward and shuffled");
    int64_t bytes = INT64_C(16000000000);
    VZ_REQUIRE(!memory || (vz_parse_integer(memory, &bytes) && bytes >= 0),
               "VERLITZ_SIM_MEMORY is not a number of bytes");
    sim->room = (size_t)bytes;
    sim->record_folder = getenv("VERLITZ_SIM_RECORD");
    return vz_sim_fault_read(&sim->fault);
}

static void close_device(void *state) {
    simulator *sim = state;
    for (int q = 0; q < VZ_QUEUES; q++)
        vz_buffer_free(&sim->queues[q].commands);
    vz_buffer_free(&sim->allocations);
    free(sim);
}

static size_t room(void *state) {
    return ((simulator *)state)->room;
}

// From the host's name for device memory to the memory, or back.
static void *flip(const void *address) {
    return address ? (void *)((uintptr_t)address ^ DEVICE_BIT) : NULL; // NOLINT(*-int-to-ptr)
}

static void *allocate(void *state, vz_place place, size_t bytes) {
    simulator *sim = state;
    void *memory;
    if ((place == VZ_ON_DEVICE && bytes > sim->room) || posix_memalign(&memory, 256, bytes) != 0)
        return NULL;
    memset(memory, 0xff, bytes);
    vz_buffer_append(&sim->allocations, &(vz_sim_allocation){memory, bytes},
                     sizeof(vz_sim_allocation));
    sim->room -= place == VZ_ON_DEVICE ? bytes : 0;
    return place == VZ_ON_DEVICE ? flip(memory) : memory;
}

static void release(void *state, vz_place place, void *memory, size_t bytes) {
    simulator *sim = state;
    sim->room += place == VZ_ON_DEVICE ? bytes : 0;
    memory = place == VZ_ON_DEVICE ? flip(memory) : memory;
    vz_sim_allocation_remove(&sim->allocations, memory);
    free(memory);
}

typedef struct {
    ffi_cif signature;
    void (*function)(void);
    void *values[VZ_MAX_ARGUMENTS];
} call;

static void run_thread(void *context) {
    call *kernel = context;
    ffi_call(&kernel->signature, kernel->function, NULL, kernel->values);
}

static vz_status run_kernel(const simulator *sim, vz_command command) {
    ffi_type *const known[] = {[VZ_ADDRESS] = &ffi_type_pointer,
                               [VZ_INTEGER] = &ffi_type_sint,
                               [VZ_NUMBER] = &ffi_type_double};
    ffi_type *types[VZ_MAX_ARGUMENTS];
    call kernel = {.function = command.kernel->function};
    unsigned count = 0;
    for (; count < VZ_MAX_ARGUMENTS && command.arguments[count].type != VZ_NO_ARGUMENT; count++) {
        vz_argument *argument = &command.arguments[count];
        if (argument->type == VZ_ADDRESS)
            argument->address = flip(argument->address);
        types[count] = known[argument->type];
        kernel.values[count] = &argument->number;
    }
    ffi_prep_cif(&kernel.signature, FFI_DEFAULT_ABI, count, &ffi_type_void, types);
    if (sim->record_folder)
        VZ_TRY(vz_sim_record(sim->record_folder, &sim->allocations, &command));
    const int line = vz_sim_run((vz_sim_dimensions){(unsigned)command.size, 1, 1},
                                (vz_sim_dimensions){(unsigned)command.kernel->threads, 1, 1},
                                sim->order, run_thread, &kernel);
    if (line)
        return VZ_FAIL(VZ_FAILED, "the threads of %s part ways at the barrier on line %d",
                       command.kernel->name, line);
    vz_sim_fault_strike(&sim->fault, &sim->allocations, &command);
    return sim->record_folder ? vz_sim_record(sim->record_folder, &sim->allocations, &command)
                              : VZ_OK;
}

static vz_status run_until(simulator *sim, vz_queue which, size_t end);

static vz_status execute(simulator *sim, const vz_command *command) {
    switch (command->operation) {
    case VZ_RUN:
        return run_kernel(sim, *command);
    case VZ_FOLLOW:
        return run_until(sim, !command->queue, command->size);
    case VZ_TRANSFORM: {
        vz_command here = *command;
        here.to = flip(command->to);
        here.from = flip(command->from);
        vz_sim_transform(&here);
        return VZ_OK;
    }
    case VZ_FILL:
        memset(flip(command->to), command->value, command->size);
        return VZ_OK;
    default:
        memcpy(command->operation == VZ_READ ? command->to : flip(command->to),
               command->operation == VZ_WRITE ? command->from : flip(command->from), command->size);
        return VZ_OK;
    }
}

static vz_status run_until(simulator *sim, vz_queue which, size_t end) {
    queue *line = &sim->queues[which];
    while (line->done < end) {
        const vz_command *past_last = (const void *)(line->commands.data + line->commands.size);
        VZ_TRY(execute(sim, past_last - (line->submitted - line->done++)));
    }
    if (line->done == line->submitted)
        line->commands.size = 0;
    return VZ_OK;
}

static vz_status submit(void *state, const vz_command *command) {
    simulator *sim = state;
    queue *line = &sim->queues[command->queue];
    vz_command kept = *command;
    if (command->operation == VZ_FOLLOW)
        kept.size = sim->queues[!command->queue].submitted;
    vz_buffer_append(&line->commands, &kept, sizeof kept);
    line->submitted++;
    return VZ_OK;
}

static vz_status wait(void *state, vz_queue which) {
    simulator *sim = state;
    return run_until(sim, which, sim->queues[which].submitted);
}

const vz_transport vz_sim_transport = {.count = count_devices,
                                       .open = open_device,
                                       .close = close_device,
                                       .room = room,
                                       .allocate = allocate,
                                       .release = release,
                                       .submit = submit,
                                       .wait = wait};
