// Runs one block's threads in step, statement by statement, on made-up data.
#pragma once

#include "accel/hls/kernel.h"
#include "accel/hls/races/ledger.h"

typedef struct {
    int block;            // blockIdx.x
    int64_t arguments[4]; // which the integer arguments get in turn
} hls_trial;

// Long loops are cut short, and so is a very long kernel.
hls_race hls_rehearse(const hls_kernel *kernel, const hls_trial *trial);
