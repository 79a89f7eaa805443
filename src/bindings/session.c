#include "bindings/call.h"

#include "mpi/callers_mpi.h"
#include "mpi/teams.h"

_Static_assert((int)VERLITZ_FAILED == VZ_FAILED && (int)VERLITZ_BAD_INPUT == VZ_BAD_INPUT &&
                   (int)VERLITZ_STOPPED == VZ_STOPPED,
               "statuses are passed on as they are");

static const vz_option options[] = {VZ_KEYS_OF(verlitz_session, compute, vz_device_options),
                                    VZ_KEYS_OF(verlitz_session, compute, vz_processor_options),
                                    {"skin", VZ_OPTION_REAL, offsetof(verlitz_session, skin),
                                     .unit = "Å", .fallback = "1", .sign = VZ_NOT_NEGATIVE,
                                     .most = 3},
                                    {0}};

static vz_status prepare(const char *keys, verlitz_session *session) {
    VZ_AUTO(vz_node_free) vz_node given = {.kind = VZ_NODE_MAP};
    VZ_TRY(vz_parse_keys(session->comm, keys, options, &given, session));
    return vz_compute_prepare(session->comm, &session->compute, vz_call_monitor.note);
}

static void leave(verlitz_session *session) {
    vz_comm_leave(&session->comm);
    vz_comm_leave(&session->gates);
}

static vz_status open_session(int communicator, const char *keys, verlitz_session **opened) {
    verlitz_session session = {VZ_COMM_SELF};
    if (communicator != VERLITZ_NO_MPI)
        VZ_TRY(vz_comm_copy(communicator, &session.comm));
    session.gates = vz_comm_split(session.comm, 0);
    vz_call_watch(&session);
    VZ_AUTO_FREE verlitz_session *room = VZ_NEW(verlitz_session, 1);
    const vz_status status = prepare(keys, &session);
    vz_watch_gate();
    if (status != VZ_OK) {
        leave(&session);
        return status;
    }
    *room = session;
    *opened = room;
    room = NULL;
    return VZ_OK;
}

int verlitz_open(int communicator, const char *keys, verlitz_session **session) {
    *session = NULL;
    VZ_CALL(NULL, VZ_NEEDS_DEVICE, VERLITZ_FAILED);
    return (int)open_session(communicator, keys, session);
}

void verlitz_close(verlitz_session *session) {
    if (!session)
        return;
    VZ_CALL(session, VZ_NEEDS_CPU, );
    vz_device_close(&session->compute.accelerator);
    if (vz_comm_is_alive(session->comm))
        leave(session);
    free(session);
}

const char *verlitz_device(const verlitz_session *session) {
    const vz_device *device = vz_device_in_use(session->compute.accelerator);
    return vz_device_names[device ? vz_device_facts_of(device)->kind : VZ_DEVICE_CPU];
}

void verlitz_listen(verlitz_session *session, verlitz_listener *listener, void *user) {
    session->listener = listener;
    session->user = user;
}
