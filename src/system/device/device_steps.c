// The operations on atoms that lie on a device: Verlet steps in batches, and thermostats.
#include "system/device/device_engine.h"

#include "accel/kernels/md/moves.h"

#include <string.h>

// A batch wastes its launches after the lists expire. From FORESEEING_ATOMS on that costs more than
// a graph for each length, so a batch then ends about when the last lists did.
enum { LONGEST_BATCH = 20, FORESEEING_ATOMS = 50000 };

static size_t move_blocks(const vz_system *system) {
    return vz_blocks(vz_device_state_of(system)->owned, VZ_MOVE_THREADS);
}

void vz_device_state_queue_advance(vz_device_state *own, double timestep, bool drift,
                                   int batch_step) {
    VZ_LAUNCH(own->device, own->precision, advance_atoms, vz_blocks(own->owned, VZ_MOVE_THREADS),
              own->atoms, own->forces, (int)own->owned, timestep, (int)drift, own->watch,
              batch_step);
    vz_device_state_changed(own);
}

static vz_device_step step_of(const vz_step_request *request, int batch_step) {
    const bool is_last = batch_step == request->most;
    return (vz_device_step){batch_step, is_last && request->wants_virial,
                            is_last ? request->virial_rows : 0};
}

// Queues the closing kick, and what the host reads afterwards. The sums are seldom wanted before
// the request's last step, and are then found on demand.
static void queue_closing(vz_system *system, const vz_step_request *request, int batch_step) {
    vz_device_state *own = vz_device_state_of(system);
    vz_device_state_queue_advance(own, request->timestep, false, batch_step);
    if (batch_step == request->most)
        vz_device_state_queue_tallies(own);
    vz_device_read(own->device, own->seen, own->watch, sizeof(vz_watch));
}

static void queue_batch(vz_system *system, const vz_step_request *request, int length) {
    vz_device_state *own = vz_device_state_of(system);
    vz_device_batch_begin(own->device);
    for (int batch_step = 1; batch_step <= length; batch_step++)
        vz_device_state_queue_step(system, request->timestep, step_of(request, batch_step));
    queue_closing(system, request, length);
    vz_device_batch_end(own->device);
}

static void note_stuck(unsigned long long word, int64_t first_step, vz_blow_up *blow_up) {
    if (word == VZ_UNSEEN || blow_up->step)
        return;
    const uint32_t bits = (uint32_t)word << (32 - VZ_STUCK_FORCE_BITS);
    float force;
    memcpy(&force, &bits, sizeof force);
    *blow_up = (vz_blow_up){first_step + (int64_t)(word >> VZ_STUCK_STEP_SHIFT),
                            (uint32_t)(word >> VZ_STUCK_FORCE_BITS), (double)force};
}

// Evaluates with the host's help, after the atoms have drifted, and ends that step.
static vz_status finish_step(vz_system *system, const vz_step_request *request, int batch_step,
                             int64_t step, unsigned *alerts, vz_timer *timer) {
    vz_device_state *own = vz_device_state_of(system);
    vz_device_step wanted = step_of(request, batch_step);
    system->virial_rows = wanted.virial_rows;
    VZ_TRY(vz_bias_prepare(system, request->timestep, &wanted.wants_virial));
    const vz_status status = vz_system_evaluate_own(system, wanted.wants_virial, alerts, timer);
    if (status == VZ_BAD_INPUT) // too many neighbours, or no memory for them
        return vz_error_context(VZ_FAILED, "at step %lld", (long long)step);
    VZ_TRY(status);
    VZ_TRY(vz_bias_add(system, timer));
    queue_closing(system, request, batch_step);
    vz_device_wait(own->device); // all ranks learn of a failure from the next evaluation or check
    return VZ_OK;
}

static int64_t longest_batch(const vz_device_state *own) {
    int64_t length = VZ_MAX(own->methods->batch_atom_steps / ((int64_t)own->owned + 1), 1);
    if (own->owned >= FORESEEING_ATOMS)
        length = VZ_MIN(length, 1 + llabs(own->last_lifetime - own->lists_age));
    return VZ_MIN(length, LONGEST_BATCH);
}

static vz_status advance(vz_system *system, const vz_step_request *request, int64_t *step,
                         unsigned *alerts, vz_timer *timer) {
    vz_device_state *own = vz_device_state_of(system);
    const vz_watch *seen = own->seen;
    *alerts |= system->work->blow_up.step ? VZ_BLOWN_UP : 0U;
    int length = 1;
    bool is_finished = false;
    const vz_host host = vz_device_state_host(system, 1);
    if (system->work->domains_due) {
        vz_device_state_queue_advance(own, request->timestep, true, 1);
    } else if (system->comm.size > 1 || vz_system_changes_forces(system) ||
               vz_global_terms_need_host(&host)) { // the host must help
        own->methods->queue_opening(system, request->timestep, 1);
        own->is_placed = true;
    } else {
        length = (int)VZ_MIN(request->most, longest_batch(own));
        VZ_TRY(vz_global_terms_update(&host));
        queue_batch(system, request, length);
        VZ_TRY(vz_device_wait(own->device));
        is_finished = seen->expired == VZ_UNSEEN;
        length = is_finished ? length : (int)seen->expired;
    }
    own->lists_age += length;
    if (!is_finished)
        VZ_TRY(finish_step(system, request, length, *step + length, alerts, timer));
    if (vz_device_wait(own->device) == VZ_OK) {
        note_stuck(seen->stuck, *step, &system->work->blow_up);
        if (seen->outside != VZ_UNSEEN && !system->excursion.has_happened)
            system->excursion = (vz_excursion){true, *step + (int64_t)(seen->outside >> 32),
                                               (uint32_t)seen->outside};
    }
    *step += length;
    system->virial_rows = step_of(request, length).virial_rows;
    vz_timer_lap(timer, VZ_PHASE_FORCES);
    return VZ_OK;
}

static void scale(vz_system *system, double factor) {
    vz_device_state *own = vz_device_state_of(system);
    VZ_LAUNCH(own->device, own->precision, scale_velocities, move_blocks(system), own->atoms,
              (int)own->owned, factor);
    vz_device_state_changed(own);
}

static vz_sum kinetic_energy(const vz_system *system) {
    return vz_device_state_tally(system, VZ_TALLY_KINETIC);
}

static void thermostat(vz_system *system, const vz_bath *baths, unsigned groups, int64_t step,
                       vz_sum *heat) {
    vz_device_state *own = vz_device_state_of(system);
    for (int r = 0; heat && r < own->replica_count; r++)
        heat[r].units -= kinetic_energy(own->replicas[r]).units;
    const int count = __builtin_popcount(groups) + 1;
    const vz_bath *sent =
        vz_device_state_send(own, baths, (size_t)(count * own->replica_count) * sizeof *baths);
    VZ_LAUNCH(own->device, own->precision, thermostat_atoms, move_blocks(system), own->atoms,
              (int)own->owned, own->each, sent, count, (int)groups, (int)(step >> 32), (int)step);
    vz_device_state_changed(own);
    for (int r = 0; heat && r < own->replica_count; r++)
        vz_sum_merge(&heat[r], (vz_sum[]){kinetic_energy(own->replicas[r])});
}

static void store(vz_system *system) {
    vz_device_state *own = vz_device_state_of(system);
    own->tallied = 0; // the kinetic energy may have changed
    vz_device_write(own->device, own->atoms + (size_t)system->replica * system->count,
                    system->atoms, system->count * sizeof(vz_atom));
}

static vz_status upload(vz_system *system, vz_kept_array array) {
    vz_device_state *own = vz_device_state_of(system);
    const size_t length = system->work->kept_lengths[array];
    VZ_TRY(vz_device_provide(
        own->device, (vz_device_array[]){VZ_DEVICE_ARRAY(own->kept_arrays[array], length)}, 1));
    vz_device_write(own->device, own->kept_arrays[array], system->work->kept_arrays[array],
                    length * sizeof(double));
    return vz_device_wait(own->device);
}

// Places that are near each other travel together, with the atoms between them.
static void copy_some(vz_system *system, const size_t *places, size_t count, bool stores) {
    enum { WIDEST_GAP = 512 }; // atoms, which take about as long as one more copy
    vz_device_state *own = vz_device_state_of(system);
    for (size_t n = 0; n < count; n++) {
        const size_t first = places[n];
        while (n + 1 < count && places[n + 1] - places[n] <= WIDEST_GAP)
            n++;
        const size_t length = places[n] + 1 - first, bytes = length * sizeof(vz_force);
        if (stores) {
            vz_device_write(own->device, own->forces + first, system->forces + first, bytes);
            vz_device_state_changed(own);
        } else {
            vz_device_read(own->device, system->forces + first, own->forces + first, bytes);
            vz_device_read(own->device, system->atoms + first, own->atoms + first,
                           length * sizeof(vz_atom));
        }
    }
    vz_device_wait(own->device); // the job's next wait reports a failure
}

static bool may_exceed(const vz_system *system, double least) {
    const vz_device_state *own = vz_device_state_of(system);
    return !own->methods->may_exceed || own->methods->may_exceed(own, least);
}

const vz_atom_operations vz_device_atoms = {.advance = advance,
                                            .scale = scale,
                                            .thermostat = thermostat,
                                            .drive = vz_device_state_drive,
                                            .deform = vz_device_state_deform,
                                            .kinetic_energy = kinetic_energy,
                                            .observe = vz_device_state_observe,
                                            .copy_virials = vz_device_state_fetch_virials,
                                            .record_signals = vz_device_state_record_signals,
                                            .restrain = vz_device_state_restrain,
                                            .blend = vz_device_state_blend,
                                            .step_rate = vz_device_state_step_rate,
                                            .brake = vz_device_state_brake,
                                            .sum_slices = vz_device_state_sum_slices,
                                            .thermostat_layer = vz_device_state_thermostat_layer,
                                            .fetch = vz_device_state_fetch,
                                            .store = store,
                                            .may_exceed = may_exceed,
                                            .upload = upload,
                                            .copy_some = copy_some,
                                            .merge = vz_device_state_join};
