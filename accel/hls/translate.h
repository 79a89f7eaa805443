// Translates a CUDA C kernel into C for Vitis HLS. docs/hls.md describes the result.
#pragma once

#include "core/memory.h"

#include <stdbool.h>

enum { HLS_MAX_THREADS = 1024 };

// With the last, tasks run in turn on the same arithmetic units.
typedef enum { HLS_ANY_SCHEDULE, HLS_SEQUENTIAL, HLS_PING_PONG, HLS_SHARED_UNITS } hls_schedule;

// How much hardware to spend. A 0 leaves the choice to the source's pragmas, then to the search.
typedef struct {
    int cores;
    int unroll;    // threads that enter a pipeline together
    int partition; // the most banks of one array
    int interval;  // the fewest cycles between a pipeline's iterations
    hls_schedule schedule;
} hls_choices;

typedef struct {
    const char *path, *kernel;
    const char *top;             // a name in place of the kernel's, or NULL
    int block[3];                // or zeros, for the size in __launch_bounds__
    bool is_sliced;              // the top function runs a range of the blocks
    const char **compiler_flags; // -I and -D, up to a NULL
    const char **assumptions;    // NAME=VALUE, of arguments, for the estimate; up to a NULL
    int dynamic_shared;          // bytes, or 0 for CUDA's default limit
    hls_choices choices;
    const char *card; // or NULL for no search
    double share;     // of the card that the design may take
    int ports;        // the most AXI masters, or 0 for one for each pointer
    bool has_word_ports;
    bool interleaves;
    bool allows_races;
} hls_request;

typedef struct {
    vz_buffer code;
    vz_buffer summary, json; // the estimate, for people and for programs
    vz_buffer notes;         // lines about what the user should know
    vz_buffer dependencies;  // the files that were read, one a line
} hls_result;

#define HLS_SCHEDULES "sequential, ping-pong or shared"
const char *hls_schedule_name(hls_schedule schedule);
hls_schedule hls_schedule_named(const char *name); // or HLS_ANY_SCHEDULE

vz_status hls_translate(const hls_request *request, hls_result *result);
void hls_result_free(hls_result *result);
