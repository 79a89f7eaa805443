// Sets OpenMP's threads aside while other programs hold their cores. Short steps would otherwise
// each wait a time slice for a sleeping thread, and run tens of times slower than on one thread.
// Only for loops whose results do not depend on the threads.
#pragma once

#include <stdbool.h>

typedef struct {
    bool is_on, is_serial;
    double window_start, parallel_pace; // s; s per step
    long steps, preemptions;            // in this window; before it
    int windows_left;                   // until the other mode may be tried
} vz_throttle;

vz_throttle vz_throttle_start(bool is_on);
// Call after each step, with the clock's time.
void vz_throttle_step(vz_throttle *throttle, double now);
// Gives the threads back. Suits VZ_AUTO.
void vz_throttle_end(vz_throttle *throttle);
