// Wall-clock time, booked to the phases of a job. Cheap enough to leave on.
#pragma once

#include <time.h>

enum { VZ_MAX_PHASES = 12 };

static inline double vz_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

typedef struct {
    const char *const *names; // one per phase, then NULL
    double seconds[VZ_MAX_PHASES];
    double mark;
} vz_timer;

static inline vz_timer vz_timer_start(const char *const *names) {
    return (vz_timer){.names = names, .mark = vz_clock()};
}

// Books the time since the previous lap to `phase`.
static inline void vz_timer_lap(vz_timer *timer, int phase) {
    const double now = vz_clock();
    timer->seconds[phase] += now - timer->mark;
    timer->mark = now;
}
