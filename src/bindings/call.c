#include "bindings/call.h"

#include "core/timer.h"
#include "core/version.h"
#include "linalg/lapack.h"

#include <omp.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#define REPORT_INTERVAL 0.1 // s

static _Thread_local vz_call *current;
static pthread_mutex_t turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

const char *verlitz_message(void) {
    return vz_error_message();
}

const char *verlitz_version(void) {
    return VZ_VERSION;
}

void vz_call_swap(void) {
    vz_process_settings *next = &current->aside;
    vz_process_settings left = {uselocale(next->locale), .threads = omp_get_max_threads(),
                                .active_levels = omp_get_max_active_levels()};
    fegetenv(&left.arithmetic);
    fesetenv(&next->arithmetic);
    if (current->needs & VZ_NEEDS_HDF5)
        left.reporter = vz_h5_swap_reporter(next->reporter);
    if (current->has_blas) { // first, since some builds of OpenBLAS set OpenMP's threads too
        left.blas_threads = vz_lapack.get_threads();
        vz_lapack.set_threads(next->blas_threads);
    }
    omp_set_num_threads(next->threads);
    omp_set_max_active_levels(next->active_levels);
    *next = left;
}

void vz_call_begin(vz_call *call, const verlitz_session *session, unsigned needs) {
    vz_device *device = session ? session->compute.accelerator : NULL;
    needs |= device ? VZ_NEEDS_DEVICE : 0;
    if (needs)
        pthread_mutex_lock(&turn);
    if (device)
        vz_device_select(device);
    *call = (vz_call){
        .holds = {&call->escape, vz_watch_alert},
        .outer_watch = vz_watch_swap(NULL),
        .outer = current,
        .session = session,
        .needs = needs,
        .aside = {newlocale(LC_ALL_MASK, "C", NULL),
                  .threads = session ? (int)session->compute.threads : omp_get_max_threads(),
                  .active_levels = omp_get_max_active_levels()}};
    fegetenv(&call->aside.arithmetic);
    current = call;
    vz_call_swap();
    fesetenv(FE_DFL_ENV);
    vz_holds_begin(&call->holds);
    vz_escape_begin(&call->escape);
}

void vz_call_watch(verlitz_session *session) {
    current->watch = (vz_memory_watch){&session->comm, session->gates};
    vz_watch_swap(session->comm.size > 1 ? &current->watch : NULL);
}

void vz_call_end(vz_call *call) {
    vz_escape_end(&call->escape);
    vz_holds_end(&call->holds);
    vz_watch_swap(call->outer_watch);
    vz_call_swap();
    freelocale(call->aside.locale);
    current = call->outer;
    if (call->needs)
        pthread_mutex_unlock(&turn);
}

vz_status vz_call_load_blas(void) {
    VZ_TRY(vz_comm_agree(current->session->comm, vz_lapack_load()));
    vz_call_swap();
    current->has_blas = true;
    current->aside.blas_threads = 1;
    vz_call_swap();
    return VZ_OK;
}

static void tell(const char *note, double progress) {
    const verlitz_session *session = current->session;
    vz_call_swap();
    const int answer = session->listener(session->user, note, progress);
    vz_call_swap();
    current->is_stopping |= answer != 0;
}

static bool progress_due(void) {
    return current->session->listener && vz_clock() >= current->next_report;
}

static void progress(double fraction, const char *format, ...) {
    (void)format;
    if (!progress_due())
        return;
    tell(NULL, fraction);
    current->next_report = vz_clock() + REPORT_INTERVAL;
}

static void note(const char *format, ...) {
    char text[VZ_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (current->session->listener)
        tell(text, 0);
}

static bool should_stop(void) {
    return current->is_stopping;
}

const vz_monitor vz_call_monitor = {progress_due, progress, note, should_stop};
