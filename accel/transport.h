// What a transport implements, and what the layer keeps around it. Private to this folder.
#pragma once

#include "accel/device.h"

typedef enum { VZ_MAIN_QUEUE, VZ_SIDE_QUEUE, VZ_QUEUES } vz_queue;

typedef enum {
    VZ_WRITE,
    VZ_READ,
    VZ_COPY,
    VZ_FILL,
    VZ_RUN,
    VZ_FOLLOW,    // this queue goes on only after what the other holds now
    VZ_TRANSFORM, // of `size` points, whose numbers along the axes are the first three arguments
} vz_operation;

enum { VZ_INVERSE_TRANSFORM = 1, VZ_DOUBLE_TRANSFORM = 2 }; // bits of a transform's value

// Unused bytes are zero, so that commands can be compared.
typedef struct {
    vz_operation operation;
    vz_queue queue;
    void *to;
    const void *from;
    size_t size; // bytes, or a kernel's blocks; never zero
    int value;   // of a fill, or the most compute units that a kernel may use; 0 for all
    const vz_kernel *kernel;
    vz_argument arguments[VZ_MAX_ARGUMENTS];
} vz_command;

enum { VZ_BATCH_SLOTS = 64 };

// `state` is the transport's own. No call follows a failed one, except release and close.
typedef struct {
    bool runs_cuda; // nvcc's builds of the kernels; the others are handed those for sim
    // Fails with the reason if there are none.
    vz_status (*count)(int *count);
    // Optional: a number that is the same in every process that sees this card. It opens nothing.
    uint64_t (*identify)(int index);
    // Sets the model as soon as it is known. Is closed also after a failure, if `*state` was set.
    vz_status (*open)(vz_device_facts *facts, void **state);
    void (*close)(void *state);
    void (*select)(void *state); // optional; see vz_device_select()
    size_t (*room)(void *state);
    bool (*holds)(void *state, const vz_kernel *kernel); // optional, for one that may lack kernels
    // NULL if there is no room.
    void *(*allocate)(void *state, vz_place place, size_t bytes);
    void (*release)(void *state, vz_place place, void *memory, size_t bytes);
    vz_status (*submit)(void *state, const vz_command *command);
    vz_status (*wait)(void *state, vz_queue queue);
    // Optional: submits a batch that has come before. Unless `is_new`, the slot's last call had it.
    vz_status (*replay)(void *state, int slot, bool is_new, const vz_command *commands,
                        size_t count);
} vz_transport;

extern const vz_transport vz_cuda_transport, vz_xrt_transport, vz_xdma_transport, vz_sim_transport;

// Whether a test wants device=auto to take sim for a GPU.
bool vz_sim_poses_as_gpu(void);

struct vz_device {
    const vz_transport *transport;
    void *state;
    vz_device_facts facts;
    char *failure; // or NULL
    vz_queue queue;
    int unit_limit;   // 0 for none
    vz_buffer blocks; // of memory
    bool is_batching;
    vz_buffer batch; // commands
    struct {
        vz_buffer commands;
        bool was_replayed;
    } earlier[VZ_BATCH_SLOTS];
    int next_slot;
    vz_device *next_card; // see open.c
    int further_users;
    // See trust.c.
    void (*note)(const char *format, ...) VZ_PRINTF(1); // NULL unless the CPU may take over
    char *rejection;                                    // why it has, or NULL
    vz_buffer passes;
};

// A kernel's build, or NULL. A NULL name takes any kernel.
const vz_kernel *vz_kernel_find(const char *name, bool is_cuda, vz_precision precision);

void vz_device_release_all(vz_device *device);
