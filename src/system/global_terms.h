// The system as the host of its global terms; see potential/host.h. Private to this folder.
#pragma once

#include "accel/relay.h"
#include "potential/host.h"
#include "system/system.h"

typedef struct {
    const vz_global_method *method;
    void *state;
    const vz_listed_global *listed;
} vz_running_term;

// Zero-initialise to start.
typedef struct {
    vz_running_term *terms, *end;
    bool have_forces;
    vz_status pass_status; // of the last vz_global_terms_complete_pass(); the same on all ranks
    vz_relay ring;         // on the CPU only its halo is used
} vz_global_terms;

// The global terms' side of the host, on the CPU. A device's engine fills in `device`.
vz_host vz_system_host(const vz_system *system);

// Replaces the running terms by those of the system's list, with or without forces.
void vz_global_terms_start(vz_system *system, bool with_forces, bool without_forces);
void vz_global_terms_stop(vz_system *system);
// Renews the terms without forces, after the composition has changed.
void vz_global_terms_recount(vz_system *system);

// An engine calls the first after each division of the atoms, and the other two after its local
// terms; see vz_global_method.
vz_status vz_global_terms_resize(const vz_host *host);
vz_status vz_global_terms_update(const vz_host *host);
void vz_global_terms_add_forces(const vz_host *host);
// And this after a pass that `is_global`. If it fails, the engine must not ask for the forces.
void vz_global_terms_complete_pass(const vz_host *host, void *entries);

// Whether a device cannot take several steps without the host.
bool vz_global_terms_need_host(const vz_host *host);
