// Starting a fit afresh, or from its checkpoint.
#include "train/stages.h"

#include "descriptors/charges.h"
#include "io/claim.h"
#include "io/model/model_file.h"
#include "io/model/nep_file.h"
#include "io/restart.h"
#include "linalg/lapack.h"
#include "train/data/teacher.h"
#include "train/model/subset.h"

#include <string.h>
#include <xxhash.h>

enum { FEW_ELEMENTS = 10 }; // a model with more is a general one, of which a fit wants a part

static vz_status claim_outputs(vz_train *train) {
    const vz_train_request *request = &train->request;
    const int stem = (int)(strlen(request->output) - strlen(".model"));
    train->paths.checkpoint = vz_format("%.*s.checkpoint.h5", stem, request->output);
    train->paths.plot = vz_format("%.*s.parity.svg", stem, request->output);
    train->paths.curve = vz_format("%.*s.training.txt", stem, request->output);
    VZ_AUTO_FREE char *range = vz_format("%s" VZ_RANGE_ENDING, request->output);
    VZ_TRY(vz_output_lock_take(train->comm, train->paths.checkpoint, &train->lock));
    train->resumed =
        request->settings->resume && vz_restart_exists(train->comm, train->paths.checkpoint);
    const vz_claim claim = {train->comm, request->given, request->overwrite, train->resumed};
    const vz_status status = VZ_CLAIM(
        claim, {request->output, VZ_FILE_MODEL}, {range, VZ_FILE_MODEL_RANGE},
        {train->paths.plot, VZ_FILE_PARITY_PLOT}, {train->paths.curve, VZ_FILE_LEARNING_CURVE},
        {train->paths.checkpoint, VZ_FILE_TRAINING_CHECKPOINT});
    return request->settings->resume && !train->resumed
               ? vz_error_context(status, "there is no checkpoint to resume")
               : status;
}

vz_status vz_train_check_start(const vz_node *node, const vz_potential *start, const char *owner,
                               int element) {
    if (!vz_neural_of(start))
        return VZ_BAD_VALUE(node, "%s is no neural model; it can be a 'teacher'", start->name);
    if (vz_types_find(&start->terms->types, element) < 0)
        return VZ_BAD_VALUE(node, "%s has %s, an element that %s lacks", owner,
                            vz_element_symbol(element), start->name);
    return VZ_OK;
}

static vz_status load_start(const vz_train *train, vz_potential *start) {
    const vz_train_settings *keys = train->request.settings;
    if (!keys->start)
        return VZ_OK;
    VZ_TRY(vz_potential_load_any(train->comm, keys->start, start));
    const char *target =
        start->terms->predicts ? start->terms->predicts : vz_model_targets[VZ_PREDICTS_ENERGY];
    if (strcmp(target, vz_model_targets[keys->data.target]) != 0)
        return VZ_BAD_VALUE(keys->start, "%s predicts the %s, so give target=%s", start->name,
                            target, target);
    return VZ_OK;
}

static vz_status copy_start(vz_train *train, const vz_potential *start) {
    const vz_train_settings *keys = train->request.settings;
    for (int t = 0; t < train->data.types.count; t++)
        VZ_TRY(vz_train_check_start(keys->start, start, "the data", train->data.types.elements[t]));
    const vz_neural *neural = vz_neural_of(start);
    VZ_TRY(vz_shape_check_unused(train->request.given, &keys->shape, &neural->model));
    const bool keeps = keys->keep_elements < 0
                           ? neural->model.type_count <= FEW_ELEMENTS || train->version <= 2
                           : keys->keep_elements;
    vz_model_subset(&neural->model, keeps ? &start->terms->types : &train->data.types,
                    &train->neural.model);
    vz_model *model = &train->neural.model;
    train->inherited_channels[0] = model->radial.channels;
    train->inherited_channels[1] = model->angular.channels;
    // A general model has few descriptors, since it needs them for every pair of elements.
    const bool is_general =
        neural->model.type_count > FEW_ELEMENTS && model->type_count < neural->model.type_count;
    const bool can_widen =
        model->kind == VZ_MODEL_NEP && keys->learn_channels != 0 && vz_train_is_plain(train);
    VZ_REQUIRE(can_widen || keys->widen != 1, "widen: only a NEP whose channels are fitted, and "
                                              "which gives only an energy, can be widened");
    train->is_widened = keys->widen < 0 ? is_general && can_widen : keys->widen;
    if (train->is_widened)
        vz_shape_widen(model);
    train->start_fingerprint = start->fingerprint;
    return VZ_OK;
}

static vz_status make_new(vz_train *train) {
    vz_shape_settings shape = train->request.settings->shape;
    shape.target = train->request.settings->data.target;
    shape.always_flexible = train->version == 1;
    shape.has_one_size = train->version <= 3;
    vz_model *model = &train->neural.model;
    vz_data_outline outline;
    VZ_TRY(vz_distances_probe(train->comm, train->data.sets[VZ_TRAINING], &train->data.types,
                              train->request.simd, &outline));
    VZ_TRY(vz_shape_make_model(&shape, &train->data.types, &outline, model));
    VZ_AUTO(vz_buffer_free) vz_buffer text = {0};
    vz_model_file_print(model, &text);
    vz_buffer_print(&text, "%g", shape.zbl);
    train->start_fingerprint = XXH3_64bits(text.data, text.size);
    return VZ_OK;
}

static vz_status make_model(vz_train *train, const vz_potential *start) {
    const vz_train_settings *keys = train->request.settings;
    VZ_TRY(keys->start ? copy_start(train, start) : make_new(train));
    const vz_model *model = &train->neural.model;
    vz_neural_angular_make(model, &train->neural.angular);
    const bool needs_mixing = model->kind == VZ_MODEL_NEP || model->type_count > 1;
    train->trains_channels = keys->learn_channels < 0 ? needs_mixing : keys->learn_channels;
    VZ_REQUIRE(train->trains_channels || !needs_mixing || keys->start,
               "learn_channels: only a spherical model of one element has fixed channels");
    vz_train_make_parameters(train);
    return VZ_OK;
}

// A NEP still gains from steps beyond the usual ones. It takes up to three times as many where the
// set is neither so small that a quick fit is expected, nor so large that they would take long.
static double extension(double atoms) {
    return fmax(1, fmin(fmin(atoms / 5000, 3), sqrt(250000 / atoms)));
}

// A larger batch takes fewer steps, though not in proportion.
static void plan(vz_train *train) {
    const vz_train_settings *keys = train->request.settings;
    const double atoms = (double)vz_frame_set_atoms(train->data.sets[VZ_TRAINING]);
    const double cores = train->comm.size * train->parallel.threads, usual_batch = 200;
    // In a large set, each element's atoms should fill the kernel's vectors and outweigh its share
    // of the optimiser's step.
    const double wanted = fmax(fmin(100 * cores, atoms / 8),
                               fmin(100 * cores * train->data.types.count, atoms / 500));
    const double batch = keys->batch != VZ_UNSET ? (double)keys->batch : fmax(usual_batch, wanted);
    const double frame = atoms / (double)train->data.sets[VZ_TRAINING].count; // the least batch
    // A widened model has much to unlearn, and its first layer moves slowly.
    const bool extends =
        train->neural.model.kind == VZ_MODEL_NEP && (!keys->start || train->is_widened);
    const double steps = (train->is_widened ? 240 : 120) * (extends ? extension(atoms) : 1) *
                         sqrt(atoms * usual_batch / fmax(batch, frame));
    const double usual_rate = keys->start && !train->is_widened                 ? 0.001
                              : keys->data.target == VZ_PREDICTS_POLARIZABILITY ? 0.003
                                                                                : 0.01;
    train->learning_rate = isnan(keys->learning_rate) ? usual_rate : keys->learning_rate;
    train->weight_decay = isnan(keys->weight_decay) ? fmin(0.15, 1500 / atoms) : keys->weight_decay;
    const double usual_weight =
        train->version <= 3 && train->data.sets[VZ_TRAINING].count >= 1000 ? 2 : 1;
    train->energy_weight = isnan(keys->energy_weight) ? usual_weight : keys->energy_weight;
    train->progress.batch = (int64_t)batch;
    train->progress.steps =
        keys->steps != VZ_UNSET ? keys->steps : 1000 * (int64_t)ceil(steps / 1000);
}

static vz_status restore_ensemble(vz_train *train, const vz_train_checkpoint *stored) {
    const int64_t size = stored->ensemble.size, fitted = stored->ensemble.fitted,
                  given = train->request.settings->ensemble;
    VZ_REQUIRE(given == VZ_UNSET || given == size, "the run was started with ensemble=%lld",
               (long long)size);
    VZ_REQUIRE(fitted >= 0 && fitted <= size && size <= VZ_MOST_MEMBERS, "its ensemble is damaged");
    vz_ensemble *ensemble = &train->ensemble;
    vz_ensemble_plan(train, size, stored->ensemble.is_tentative);
    if (fitted == 0)
        return VZ_OK;
    VZ_REQUIRE(stored->members_size == (size_t)fitted * vz_model_size(&ensemble->member.model),
               "its ensemble has another size");
    memcpy(ensemble->numbers, stored->members, stored->members_size * sizeof(double));
    ensemble->fitted = fitted;
    return VZ_OK;
}

static vz_status restore(vz_train *train, const vz_train_checkpoint *stored) {
    const vz_train_request *request = &train->request;
    const vz_train_settings *keys = request->settings;
    VZ_AUTO_FREE char *signature = vz_train_signature(train);
    VZ_TRY(vz_restart_compare(stored->signature, signature));
    VZ_REQUIRE(request->seed_drawn || request->seed == stored->progress.seed,
               "the run was started with seed=%lld", (long long)stored->progress.seed);
    VZ_REQUIRE(keys->steps == VZ_UNSET || keys->steps >= stored->progress.step,
               "it is already at step %lld, and 'steps' is the total",
               (long long)stored->progress.step);
    VZ_REQUIRE(stored->state_size == train->parameters.state_size, "its model has another size");
    memcpy(train->parameters.state, stored->state, stored->state_size * sizeof(double));
    vz_train_progress *progress = &train->progress;
    *progress = stored->progress;
    progress->is_done &= keys->steps <= progress->steps;
    progress->steps = keys->steps != VZ_UNSET ? keys->steps : progress->steps;
    progress->batch = keys->batch != VZ_UNSET ? keys->batch : progress->batch;
    return restore_ensemble(train, stored);
}

static vz_status ignore_weights(vz_train *train) {
    VZ_REQUIRE(!train->request.settings->lone_atom_energy,
               "cannot resume from %s: the run was started without lone_atom_energy",
               train->paths.checkpoint);
    train->request.monitor->note(
        "%s is from an earlier version, so this fit goes on without frame weights, the search for "
        "outliers and pinned lone atoms; a new fit with start=%s has them",
        train->paths.checkpoint, train->request.output);
    for (size_t f = 0; f < train->data.all.count; f++)
        memset(train->data.all.frames[f].weights, 0, sizeof train->data.all.frames->weights);
    return VZ_OK;
}

// Names the keys that the user gave and that have nothing to act on.
static void note_idle_keys(const vz_train *train) {
    const vz_frame_set frames = vz_dataset_fitted(&train->data);
    bool has_energy = false, has_virial = false;
    for (size_t f = 0; f < frames.count; f++) {
        has_energy |= frames.frames[f].has_energy;
        has_virial |= frames.frames[f].has_virial;
    }
    const struct {
        const char *key, *reason;
        bool is_idle;
    } keys[] = {{"energy_weight", "'data' has no energies", !has_energy},
                {"virial_weight", "'data' has no virials", !has_virial},
                {"born_weight", "there are no Born charges to fit", !train->data.has_born_charges},
                {"keep_elements", "there is no 'start'", !train->request.settings->start},
                {"widen", "there is no 'start'", !train->request.settings->start},
                {"group_key", "validation=0 holds nothing out",
                 train->request.settings->data.validation == 0}};
    for (size_t k = 0; k < VZ_COUNT(keys); k++)
        if (keys[k].is_idle && vz_node_find(train->request.given, keys[k].key))
            train->request.monitor->note("%s has no effect, since %s", keys[k].key, keys[k].reason);
    if (train->neural.model.charge_mode && !train->data.has_born_charges)
        train->request.monitor->note(
            "'data' has no Born charges, so the charges' overall sign is arbitrary and ε∞ stays 1; "
            "the model will suit dynamics, but no electric field");
}

static void note_gpumd_limits(const vz_train *train) {
    VZ_AUTO(vz_buffer_free) vz_buffer excesses = {0};
    if (train->neural.model.kind == VZ_MODEL_NEP)
        vz_nep_file_list_excesses(&train->neural.model, &excesses);
    if (excesses.size > 0)
        train->request.monitor->note("this model runs in Verlitz, but is beyond GPUMD's limits:%s",
                                     excesses.data + 1);
}

static vz_status check_target(const vz_train_request *request) {
    static const char *const keys[] = {"charge_mode",   "zbl",         "energy_weight",
                                       "virial_weight", "born_weight", "lone_atom_energy",
                                       "keep_outliers"};
    const vz_model_target target = request->settings->data.target;
    for (size_t k = 0; k < VZ_COUNT(keys) && target != VZ_PREDICTS_ENERGY; k++)
        VZ_REQUIRE(!vz_node_find(request->given, keys[k]), "%s: does not apply to target=%s",
                   keys[k], vz_model_targets[target]);
    return VZ_OK;
}

// Forces do not pin the Born charges, so without labels those of the start would drift. A model
// whose ε∞ is 1 was fitted to none.
static vz_status keep_born_charges(vz_train *train, const vz_potential *start) {
    const vz_neural *neural = vz_charge_model_of(start);
    if (!neural || *neural->model.born_scale == 1 || train->data.has_born_charges)
        return VZ_OK;
    train->data.has_born_charges = true;
    vz_buffer_print(&train->data.label_names, "; Born charges from 'start'");
    return vz_teacher_label_born_charges(train->comm, start, train->request.simd,
                                         vz_dataset_fitted(&train->data));
}

vz_status vz_train_start(vz_comm comm, const vz_train_request *request, vz_train *train) {
    *train = (vz_train){comm, *request};
    const vz_train_settings *keys = request->settings;
    VZ_REQUIRE(!keys->start || keys->ensemble == VZ_UNSET || keys->ensemble == 0,
               "ensemble: its members start from random weights, so it cannot go with 'start'");
    VZ_TRY(check_target(request));
    VZ_TRY(claim_outputs(train));
    VZ_TRY(vz_comm_agree(comm, vz_lapack_load()));
    VZ_AUTO(vz_train_checkpoint_free)
    vz_train_checkpoint stored = {VZ_TRAIN_VERSION, .progress.seed = request->seed};
    if (train->resumed)
        VZ_TRY(vz_train_load(train, &stored));
    train->progress.seed = stored.progress.seed;
    train->version = stored.version;

    vz_dataset *data = &train->data;
    VZ_AUTO(vz_potential_free) vz_potential start = {0};
    VZ_TRY(load_start(train, &start));
    vz_data_settings wanted = keys->data;
    wanted.takes_born_charges =
        keys->shape.charge_mode > 0 || (keys->start && vz_charge_model_of(&start));
    VZ_TRY(vz_dataset_load(comm, &wanted, request->simd, request->monitor, data));
    VZ_TRY(train->version == 1 ? ignore_weights(train)
                               : vz_sampling_apply_weights(data, request->monitor));
    VZ_TRY(make_model(train, &start));
    VZ_TRY(keep_born_charges(train, &start));
    VZ_REQUIRE(vz_train_is_plain(train) || keys->ensemble <= 0,
               "ensemble: is for models of the energy alone");
    const vz_frame_format format = vz_parallel_fit_format(&train->neural.model, &data->types,
                                                          request->simd, request->precision);
    VZ_TRY(vz_frame_set_make_lists(comm, data->all, &format));
    vz_sampling_split(data, keys->data.validation, (uint64_t)train->progress.seed);
    if (keys->data.validation > 0 && data->sets[VZ_VALIDATION].count == 0)
        request->monitor->note("there are too few frames or groups to hold any out, so the "
                               "training frames pick the best model");
    train->parallel = vz_parallel_fit_make(comm, &train->neural, &format, data->all);
    plan(train);
    if (train->resumed && keys->steps == VZ_UNSET) // the trial fit depends on them
        train->progress.steps = stored.progress.steps;
    if (train->version > 1 && keys->data.target == VZ_PREDICTS_ENERGY) {
        VZ_TRY(vz_train_vet_data(train));
        VZ_TRY(vz_anchors_make(data, &train->lone, &format, &train->anchors));
    }
    train->pools = vz_sampling_make_pools(data);
    vz_train_initialise(train);
    note_idle_keys(train);
    note_gpumd_limits(train);
    if (stored.state)
        return vz_error_context(restore(train, &stored), "cannot resume from %s",
                                train->paths.checkpoint);
    const bool is_given = keys->ensemble != VZ_UNSET;
    vz_ensemble_plan(train, is_given ? keys->ensemble : vz_ensemble_usual_size(train), !is_given);
    return VZ_OK;
}

void vz_train_free(vz_train *train) {
    vz_output_lock_release(&train->lock);
    vz_parameters_free(&train->parameters);
    vz_frame_pools_free(&train->pools);
    vz_ensemble_free(&train->ensemble);
    vz_anchors_free(&train->anchors);
    vz_parallel_fit_free(&train->parallel);
    vz_model_free(&train->neural.model);
    vz_dataset_free(&train->data);
    free(train->paths.checkpoint);
    free(train->paths.plot);
    free(train->paths.curve);
}
