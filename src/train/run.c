// The training loop: mini-batch steps of the SOAP optimiser with gradient clipping, a running mean
// of the parameters, and early stopping on the validation frames.
#include "train/stages.h"

#include "core/throttle.h"
#include "core/timer.h"
#include "io/model/model_file.h"
#include "io/restart.h"
#include "train/model/calibration.h"
#include "train/model/inputs.h"

#include <string.h>

#define LONGEST_GRADIENT 2.0 // in typical lengths
#define AVERAGED 0.03        // the latest share of the steps, whose parameters are averaged
#define CHANCE 0.4           // the relative error of the merit, as one frame measures it
#define PATIENCE 0.4         // the share of all steps that may pass without a better model
#define NET_CHARGE_WEIGHT                                                                          \
    0.1                  // V/Å; keeps a qNEP's charges near neutral before their mean is removed
#define MEMBER_COST 0.15 // the time that a member of the ensemble takes, as a share of the fit's

static size_t draw_batch(vz_train *train, const vz_frame **batch) {
    const vz_frame_set set = train->pools.batches;
    vz_train_progress *progress = &train->progress;
    size_t count = 0;
    for (int64_t atoms = 0; atoms < progress->batch && count < set.count; count++) {
        batch[count] = vz_sampling_draw(&train->pools, train->comm.size, (uint64_t)progress->seed,
                                        progress->frames_drawn++);
        atoms += batch[count]->structure.total;
    }
    if (progress->step == 0) // it only measures the errors, by which later steps weigh the data
        return count;
    return count + vz_anchors_draw(&train->anchors, (uint64_t)progress->seed, progress->step,
                                   batch + count);
}

static vz_loss_weights merit_factors(const vz_train *train) {
    const vz_train_settings *keys = train->request.settings;
    return (vz_loss_weights){
        {[VZ_ENERGIES] = train->energy_weight,
         [VZ_FORCES] = 1,
         [VZ_VIRIALS] = keys->data.target == VZ_PREDICTS_ENERGY ? keys->virial_weight : 1,
         [VZ_BORN_CHARGES] = keys->born_weight,
         [VZ_NET_CHARGES] = NET_CHARGE_WEIGHT}};
}

// A short linear warm-up, and then a linear decay to zero at the last step.
static double learning_rate(const vz_train *train) {
    const double step = (double)train->progress.step, steps = (double)train->progress.steps;
    return train->learning_rate * fmin((step + 1) / fmin(200, steps / 10), 1) * (1 - step / steps);
}

static void use(vz_train *train, const double *shifts) {
    vz_parameters_apply(&train->parameters, shifts, &train->neural.model);
}

static void descend(vz_train *train, const double *gradient) {
    vz_parameters *p = &train->parameters;
    vz_train_progress *progress = &train->progress;
    VZ_AUTO_FREE double *pulled = vz_realloc(NULL, p->count, sizeof *pulled);
    // Clip the gradient, since a rare long one would spoil the optimiser's running means.
    const double length = vz_parameters_pull_back(p, gradient, pulled);
    const double allowed = progress->typical_gradient > 0
                               ? fmin(length, LONGEST_GRADIENT * progress->typical_gradient)
                               : length;
    progress->typical_gradient +=
        (allowed - progress->typical_gradient) * (progress->step < 50 ? 0.5 : 0.02);
    const vz_descent descent = {.step = progress->step,
                                .scale = allowed < length ? allowed / length : 1,
                                .rate = learning_rate(train),
                                .decay = train->weight_decay,
                                .renewal = 1 / (1 + (double)progress->step * AVERAGED)};
    vz_parameters_descend(p, &descent, pulled);
}

// What a step needs, kept from one to the next.
typedef struct {
    const vz_frame **batch;
    double *gradient;
} step_memory;

static step_memory allocate_step(const vz_train *train) {
    return (step_memory){VZ_NEW(const vz_frame *, train->pools.batches.count + VZ_ANCHORS_DRAWN),
                         VZ_NEW(double, vz_model_size(&train->neural.model))};
}

static void release_step(step_memory *room) {
    free((void *)room->batch);
    free(room->gradient);
}

static vz_status take_step(vz_train *train, const step_memory *room) {
    use(train, train->parameters.shifts);
    const vz_loss_weights factors = merit_factors(train),
                          weights = vz_loss_weights_near(&train->progress.recent, &factors);
    const size_t count = draw_batch(train, room->batch);
    const vz_errors errors = vz_parallel_fit_gradient(
        &train->parallel, room->batch, count, &weights, train->trains_channels, room->gradient);
    if (!isfinite(vz_errors_loss(&errors, &weights)))
        return VZ_FAIL(VZ_FAILED, "the fit blew up at step %lld; lower the learning_rate",
                       (long long)train->progress.step);
    const double memory = fmin(10 + (double)train->progress.step / 10, 1000); // steps
    vz_errors_merge(&train->progress.recent, 1 - 1 / memory, &errors);
    descend(train, room->gradient);
    train->progress.step++;
    return VZ_OK;
}

vz_status vz_train_take_steps(vz_train *train, const vz_monitor *monitor) {
    VZ_AUTO(release_step) step_memory room = allocate_step(train);
    while (train->progress.step < train->progress.steps) {
        if (vz_comm_any(train->comm, monitor->should_stop()))
            return VZ_STOPPED;
        VZ_TRY(take_step(train, &room));
    }
    use(train, train->parameters.shifts);
    return VZ_OK;
}

// Validates the running mean of the parameters, which is free of the batches' noise.
static void validate(vz_train *train) {
    vz_parameters *p = &train->parameters;
    vz_train_progress *progress = &train->progress;
    use(train, p->average);
    const vz_frame_set validation = train->pools.validation;
    const vz_errors errors = vz_parallel_fit_errors(&train->parallel, validation);
    const vz_loss_weights factors = merit_factors(train);
    // A later model has settled further, so it wins unless it is worse by more than chance
    // explains.
    const double merit = vz_errors_merit(&errors, &factors),
                 chance = CHANCE / sqrt((double)validation.count);
    progress->least_merit = progress->step == 0 ? merit : fmin(progress->least_merit, merit);
    if (merit <= progress->least_merit * (1 + chance)) {
        progress->best = errors;
        progress->best_step = progress->step;
        memcpy(p->best, p->average, p->count * sizeof *p->best);
    }
    if (progress->step > 0) {
        const int64_t slot = (progress->step - 1) * VZ_VALIDATIONS / progress->steps;
        const vz_quantity shown = vz_errors_main_quantity(&errors);
        progress->curve[0][slot] = (double)progress->step;
        progress->curve[1][slot] = 1e3 * vz_errors_rms(&progress->recent, shown);
        progress->curve[2][slot] = 1e3 * vz_errors_rms(&errors, shown);
    }
    progress->is_done =
        progress->step >= progress->steps ||
        (double)(progress->step - progress->best_step) > PATIENCE * (double)progress->steps;
}

// What an earlier launch has done, which the estimate of the time left must not count.
typedef struct {
    int64_t members, steps;
} head_start;

static double fraction_done(const vz_train *train, head_start before) {
    const vz_ensemble *ensemble = &train->ensemble;
    const double member = MEMBER_COST * (double)train->progress.steps; // in steps
    const double done = member * (double)(ensemble->fitted - before.members) +
                        (double)(train->progress.step - before.steps),
                 left = member * (double)(ensemble->size - ensemble->fitted) +
                        (double)(train->progress.steps - train->progress.step);
    return done / fmax(done + left, 1);
}

static void report_progress(const vz_train *train, head_start before) {
    const vz_train_progress *progress = &train->progress;
    const vz_errors *best = &progress->best;
    const vz_quantity shown = vz_errors_main_quantity(best);
    train->request.monitor->progress(
        fraction_done(train, before), "step %lld, RMSE %.1f, best %.1f %s",
        (long long)progress->step, 1e3 * vz_errors_rms(&progress->recent, shown),
        1e3 * vz_errors_rms(best, shown), vz_train_words(train, shown).error_unit);
}

static vz_status fit(vz_train *train, head_start before) {
    const vz_monitor *monitor = train->request.monitor;
    const vz_interval every = train->request.settings->checkpoint_every;
    vz_train_progress *progress = &train->progress;
    VZ_AUTO(release_step) step_memory room = allocate_step(train);
    VZ_AUTO(vz_throttle_end)
    vz_throttle throttle = vz_throttle_start(train->comm.size == 1 && train->parallel.threads > 1);
    const int64_t interval = VZ_MAX(progress->steps / VZ_VALIDATIONS, 10);
    double last_save = vz_clock();
    while (!progress->is_done && progress->step < progress->steps) {
        VZ_TRY(take_step(train, &room));
        if (progress->step % interval == 0 || progress->step == progress->steps)
            validate(train);
        const double now = vz_clock();
        int64_t due[] = {monitor->should_stop(),
                         every.seconds > 0 && now - last_save > every.seconds};
        vz_comm_reduce_integers(train->comm, VZ_GREATEST, due, VZ_COUNT(due));
        if (due[0] && !progress->is_done)
            return VZ_STOPPED;
        if (due[1] || (every.steps > 0 && progress->step % every.steps == 0)) {
            VZ_TRY(vz_train_save(train));
            last_save = now;
        }
        vz_throttle_step(&throttle, now);
        if (monitor->progress_due())
            report_progress(train, before);
    }
    return VZ_OK;
}

// A checkpoint follows each member.
static vz_status fit_ensemble(vz_train *train, head_start before) {
    const vz_ensemble *ensemble = &train->ensemble;
    const vz_monitor *monitor = train->request.monitor;
    while (ensemble->fitted < ensemble->size) {
        monitor->progress(fraction_done(train, before), "member %lld of %lld of the ensemble",
                          (long long)ensemble->fitted + 1, (long long)ensemble->size);
        VZ_TRY(vz_ensemble_fit_member(train));
        VZ_TRY(vz_train_save(train));
    }
    return ensemble->size > 0 ? vz_ensemble_label_copies(train) : VZ_OK;
}

static vz_status fail_as_stopped(const vz_train *train) {
    const vz_ensemble *ensemble = &train->ensemble;
    if (ensemble->fitted < ensemble->size)
        return VZ_FAIL(VZ_STOPPED,
                       "stopped after %lld of the ensemble's %lld members, so the model is still "
                       "untrained; resume=true continues from %s",
                       (long long)ensemble->fitted, (long long)ensemble->size,
                       train->paths.checkpoint);
    return VZ_FAIL(VZ_STOPPED, "stopped at step %lld of %lld; resume=true continues from %s",
                   (long long)train->progress.step, (long long)train->progress.steps,
                   train->paths.checkpoint);
}

vz_status vz_train_run(vz_train *train) {
    if (!train->resumed) {
        vz_restart_remove(train->comm, train->paths.checkpoint); // that of an overwritten fit
        validate(train);
    }
    const head_start before = {train->ensemble.fitted, train->progress.step};
    vz_status status = fit_ensemble(train, before);
    if (status == VZ_OK)
        status = fit(train, before);
    if (status != VZ_OK && status != VZ_STOPPED)
        return status;
    VZ_TRY(vz_train_save(train));
    if (status == VZ_STOPPED) // after the checkpoint, so that a stop does not change the result
        validate(train);
    vz_model *model = &train->neural.model;
    use(train, train->parameters.best);
    vz_train_pin(train);
    vz_inputs_set_range(&train->parallel, vz_dataset_fitted(&train->data), !train->trains_channels,
                        model);
    if (vz_train_is_plain(train))
        VZ_TRY(vz_calibrate(&train->parallel, train->data.sets[VZ_TRAINING],
                            train->data.sets[VZ_VALIDATION], model));
    VZ_TRY(vz_model_file_write(train->comm, train->request.output, model));
    VZ_TRY(vz_train_report(train));
    return status == VZ_STOPPED ? fail_as_stopped(train) : VZ_OK;
}
