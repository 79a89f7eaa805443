// A rank's accelerator: its memory, and two queues of copies and kernel launches.
//
// Work is only queued by the calls here, and has happened after a wait. Host memory that a queued
// copy names must stay untouched until then. The first failure is kept: later work is dropped, and
// every wait reports it. Only opening is collective.
#pragma once

#include "accel/kernels/common/kernel.h"
#include "mpi/comm.h"

typedef enum {
    VZ_DEVICE_AUTO,
    VZ_DEVICE_CPU,
    VZ_DEVICE_CUDA,
    VZ_DEVICE_XRT,
    VZ_DEVICE_XDMA,
    VZ_DEVICE_SIM,
} vz_device_kind;

extern const char *const vz_device_names[]; // by kind; ends with NULL

typedef struct vz_device vz_device;

typedef struct {
    vz_device_kind kind;
    int index;        // among those of its kind that this process sees
    char model[320];  // for people
    bool mpi_reaches; // MPI takes its addresses
    bool is_stand_in; // a program plays the device, so its timings mean nothing
    int units;        // the most compute units that a kernel has; 1 except on an FPGA
    int64_t launches, bytes_written, bytes_read; // so far
} vz_device_facts;

// Gives each rank a device of its node; see placement.h. Leaves NULL for the CPU.
vz_status vz_device_open(vz_comm comm, vz_device_kind kind, vz_device **device);
// The same for device=auto. If that takes the CPU although there is a GPU, it fails with the
// reason.
vz_status vz_device_open_automatically(vz_comm comm, vz_device **device);
// Also frees what is left of its memory.
void vz_device_close(vz_device **device);
const vz_device_facts *vz_device_facts_of(const vz_device *device);
// Whether it has atomics, and all kernels. `sim` stands for a GPU.
static inline bool vz_device_is_gpu(const vz_device *device) {
    const vz_device_kind kind = vz_device_facts_of(device)->kind;
    return kind == VZ_DEVICE_CUDA || kind == VZ_DEVICE_SIM;
}
// Makes it the calling thread's again, where other code may have chosen another GPU since.
void vz_device_select(vz_device *device);
// Later launches use at most so many of their compute units.
void vz_device_use_units(vz_device *device, int units);

// A line for each device of this kind, or one that says why there is none. The caller frees it.
char *vz_device_survey(vz_device_kind kind);

// Memory. The host may do arithmetic on a device's addresses, but not read through them, and they
// reach a kernel only as arguments.

typedef enum { VZ_ON_DEVICE, VZ_PINNED } vz_place;

typedef struct {
    void *address; // of the pointer to set, which starts as NULL
    size_t bytes;
    vz_place place;
} vz_device_array;

#define VZ_DEVICE_ARRAY(pointer, count)                                                            \
    { &(pointer), (size_t)(count) * sizeof *(pointer), VZ_ON_DEVICE }

// Makes each pointer name that much memory, with undefined contents. Arrays that fit are kept. If
// the device is too small, the message gives what the job needs in all.
vz_status vz_device_provide(vz_device *device, const vz_device_array *arrays, size_t count);
// Waits for queued work, frees the memory and clears the pointer at `address`. Accepts NULL there.
void vz_device_release(vz_device *device, void *address);
// The bytes that could still be provided.
size_t vz_device_room(vz_device *device);

// Queues.

void vz_device_write(vz_device *device, void *to, const void *from_host, size_t bytes);
void vz_device_read(vz_device *device, void *to_host, const void *from, size_t bytes);
void vz_device_copy(vz_device *device, void *to, const void *from, size_t bytes);
void vz_device_fill(vz_device *device, void *to, unsigned char value, size_t bytes);

// Only on a GPU: the Fourier transform of a mesh of real numbers, with its last axis fastest, to
// the points[2]/2 + 1 complex ones that do not repeat along that axis; or back, which spoils
// `from`. Neither is normalised.
void vz_device_transform(vz_device *device, vz_precision precision, const int points[3],
                         bool is_inverse, void *to, void *from);

// Waits for both queues.
vz_status vz_device_wait(vz_device *device);

// Work goes to the main queue, except between these two calls.
void vz_device_side_begin(vz_device *device);
void vz_device_side_end(vz_device *device);
// The side queue's later work waits for what the main one holds now; and the reverse.
void vz_device_side_fork(vz_device *device);
void vz_device_side_join(vz_device *device);
vz_status vz_device_side_wait(vz_device *device);

// The main queue's work between these calls is sent as one. A batch that recurs unchanged is
// replayed as a CUDA graph. It may copy to and from pinned memory only, and may not wait.
void vz_device_batch_begin(vz_device *device);
void vz_device_batch_end(vz_device *device);

// Launches.

enum { VZ_MAX_ARGUMENTS = 16 };

typedef enum { VZ_NO_ARGUMENT, VZ_ADDRESS, VZ_INTEGER, VZ_NUMBER } vz_argument_type;

typedef struct {
    vz_argument_type type;
    union {
        const void *address;
        int integer;
        double number;
    };
} vz_argument;

// The blocks that cover `count` items.
static inline size_t vz_blocks(size_t count, size_t per_block) {
    return (count + per_block - 1) / per_block;
}

// Queues `blocks` blocks of a kernel, whose prototype checks the arguments. Each must have exactly
// its parameter's type: int, double or a pointer.
#define VZ_LAUNCH(device, precision, kernel, blocks, ...)                                          \
    VZ_LAUNCH_LIKE(kernel, device, precision, #kernel, blocks, __VA_ARGS__)

// The same for one of several kernels that share a prototype, by its name.
#define VZ_LAUNCH_LIKE(prototype, device, precision, name, blocks, ...)                            \
    (_Generic((prototype(__VA_ARGS__), 0), default                                                 \
              : (void)0),                                                                          \
     vz_device_launch(device, precision, name, blocks,                                             \
                      (const vz_argument[]){VZ_ARGUMENTS(__VA_ARGS__, VZ_PADDING)}))

// Some kernels are built only in double precision.
bool vz_device_has_kernel(const vz_device *device, vz_precision precision, const char *name);
// An FPGA's design holds only some of those.
bool vz_device_holds_kernel(const vz_device *device, vz_precision precision, const char *name);

void vz_device_launch(vz_device *device, vz_precision precision, const char *kernel, size_t blocks,
                      const vz_argument arguments[VZ_MAX_ARGUMENTS]);

static inline vz_argument vz_no_argument(char padding) {
    (void)padding;
    return (vz_argument){VZ_NO_ARGUMENT};
}

static inline vz_argument vz_address_argument(const void *address) {
    return (vz_argument){VZ_ADDRESS, .address = address};
}

static inline vz_argument vz_integer_argument(int integer) {
    return (vz_argument){VZ_INTEGER, .integer = integer};
}

static inline vz_argument vz_number_argument(double number) {
    return (vz_argument){VZ_NUMBER, .number = number};
}

// clang-format off
#define VZ_ARGUMENT(x) _Generic((x), char: vz_no_argument, int: vz_integer_argument, \
                                     double: vz_number_argument, default: vz_address_argument)(x)
// clang-format on
#define VZ_FOUR(x) x, x, x, x // NOLINT(bugprone-macro-parentheses)
#define VZ_PADDING VZ_FOUR((char)0), VZ_FOUR((char)0), VZ_FOUR((char)0), VZ_FOUR((char)0)
#define VZ_ARGUMENTS(...) VZ_SIXTEEN_ARGUMENTS(__VA_ARGS__)
#define VZ_SIXTEEN_ARGUMENTS(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, ...)                  \
    VZ_ARGUMENT(a), VZ_ARGUMENT(b), VZ_ARGUMENT(c), VZ_ARGUMENT(d), VZ_ARGUMENT(e),                \
        VZ_ARGUMENT(f), VZ_ARGUMENT(g), VZ_ARGUMENT(h), VZ_ARGUMENT(i), VZ_ARGUMENT(j),            \
        VZ_ARGUMENT(k), VZ_ARGUMENT(l), VZ_ARGUMENT(m), VZ_ARGUMENT(n), VZ_ARGUMENT(o),            \
        VZ_ARGUMENT(p)
