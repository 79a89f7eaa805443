// How a local term runs on a GPU: a sequence of kernels over the owned atoms, each of which may be
// followed by a communication. accel/kernels/gpu/potentials/term_kernel.h gives what they take.
//
// A term needs no plan. It then runs its `device_kernel`, with a warp for each atom, as on an FPGA.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    VZ_GPU_KEEPS,   // no communication follows
    VZ_GPU_FORWARD, // the owners' entries are copied to their ghosts
    // The entries start as zeros. The kernel adds doubles to any site's, and the ghosts' are then
    // added to their owners'. Round what is added, so that the sums are exact in any order.
    VZ_GPU_REVERSE
} vz_gpu_communication;

typedef struct {
    const char *kernel;
    int atoms_per_block;
    int argument; // the kernel's `pass`
    vz_gpu_communication communication;
    // The array that is communicated starts at byte `offset` × plane of `site_arrays`, and has
    // `bytes` for each site. Both are multiples of 4, or of 8 for VZ_GPU_REVERSE.
    size_t offset, bytes;
    bool is_global; // as in vz_pass
} vz_gpu_pass;

enum { VZ_MOST_GPU_PASSES = 48 };

typedef struct {
    int pass_count; // 0 if the term has no plan for this system
    vz_gpu_pass passes[VZ_MOST_GPU_PASSES];
    void *tables; // one allocation, which the engine copies to the device and frees
    size_t tables_size;
    size_t site_bytes, entry_bytes; // of scratch space, for each site and each entry of the lists
    bool wants_rows;                // each atom's list is contiguous, and not interleaved
    bool wants_types_together;      // so that a warp reads the same parameters
    bool adds_to_neighbours;        // else the ghosts have no forces to return
} vz_gpu_plan;
