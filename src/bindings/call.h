// The entry to and exit from every public function of the library. The calling program has its own
// locale, floating-point traps, thread counts and HDF5 settings. A call saves those, installs the
// library's, and restores them at its end.
#pragma once

#pragma GCC visibility push(default)
#include "bindings/verlitz.h"
#pragma GCC visibility pop

#include "accel/compute.h"
#include "core/holds.h"
#include "core/monitor.h"
#include "io/hdf5/h5_reporter.h"
#include "mpi/watch.h"
#include "potential/potential.h"

#include <fenv.h>
#include <locale.h>

struct verlitz_session {
    vz_comm comm;  // a copy of the caller's, so that their messages never meet
    vz_comm gates; // another, for the watch
    vz_compute compute;
    double skin;
    verlitz_listener *listener;
    void *user;
};

typedef struct {
    locale_t locale;
    fenv_t arithmetic;
    int threads, active_levels, blas_threads;
    vz_h5_reporter reporter;
} vz_process_settings;

// What a call needs besides the CPU. Each is shared by the whole process, so such calls hold a
// lock.
enum { VZ_NEEDS_CPU = 0, VZ_NEEDS_DEVICE = 1, VZ_NEEDS_HDF5 = 2, VZ_NEEDS_BLAS = 4 };

typedef struct vz_call {
    vz_escape escape;
    vz_holds holds;
    vz_memory_watch watch, *outer_watch;
    struct vz_call *outer; // whose callback has made this call
    const verlitz_session *session;
    unsigned needs;
    bool has_blas, is_stopping;
    double next_report;
    vz_process_settings aside; // the caller's, or during a callback the library's
} vz_call;

// Begins a public function. If memory runs out, that returns `lacking`.
#define VZ_CALL(session, needs, lacking)                                                           \
    VZ_AUTO(vz_call_end) vz_call call;                                                             \
    vz_call_begin(&call, session, needs);                                                          \
    if (setjmp(call.escape.place))                                                                 \
    return lacking

// The body of a collective public function. If any rank runs out of memory, all return `lacking`.
#define VZ_CALL_TOGETHER(session, needs, lacking, work)                                            \
    VZ_CALL(session, needs, lacking);                                                              \
    vz_call_watch(session);                                                                        \
    const vz_status status = (work);                                                               \
    vz_watch_gate();                                                                               \
    return (int)status

void vz_call_begin(vz_call *call, const verlitz_session *session, unsigned needs);
void vz_call_end(vz_call *call);

// Installs the watch (mpi/watch.h) that lets all ranks leave the current call together.
void vz_call_watch(verlitz_session *session);

// Loads LAPACK for the current call, and holds it to one thread meanwhile.
vz_status vz_call_load_blas(void);

// Swaps the library's process settings with the caller's. Call it before and after a callback.
void vz_call_swap(void);

// Passes a job's reports to the session's listener.
extern const vz_monitor vz_call_monitor;

// Fills `settings` from "key=value key=value". They borrow from `given`, an empty map that the
// caller frees also after a failure.
vz_status vz_parse_keys(vz_comm comm, const char *keys, const vz_option *table, vz_node *given,
                        void *settings);

// Loads what could follow "potential=". After a failure there is nothing to free.
vz_status vz_parse_potential(vz_comm comm, const char *name, vz_potential *potential);
