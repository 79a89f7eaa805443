// The memory of a rehearsal. It keeps who has read and written each number since the last barrier,
// and so notices when a result would depend on the order of the threads.
#pragma once

#include "accel/hls/races/sample.h"

typedef struct {
    const hls_variable *object; // NULL if there is no race
    hls_doubt doubt;
    hls_place place, other_place;
    const char *deed, *other_deed; // "reads" or "writes"
    int thread, other_thread;      // the second is negative for several
} hls_race;

typedef enum {
    HLS_PLAIN,
    HLS_GLANCE, // a read that only decides whether an atomic is worth trying
    HLS_ATOMIC,
    HLS_RETRIED, // atomicCAS, which checks what was read before
} hls_manner;

typedef struct {
    // Of the present access.
    int thread;
    hls_place place;
    hls_doubt control; // of the conditions that select the thread
    hls_manner manner;
    int64_t step; // threads that share it do the same statement at once

    int64_t barrier_step; // that of the last barrier
    hls_race race;        // the first of those with the least doubt
    struct hls_cell **cells;
} hls_ledger;

// Of a number or a pointer. What was never stored is made up.
hls_sample hls_ledger_load(hls_ledger *ledger, hls_sample address, const hls_type *type);
void hls_ledger_store(hls_ledger *ledger, hls_sample address, const hls_type *type,
                      hls_sample value);
