// Ensemble distillation. Networks that are fitted to few frames from different random starts err
// in different ways, so their mean is more accurate than any of them. The *members* of such an
// ensemble are fitted first. Their mean then labels rattled copies of the training frames, and
// the model is fitted to the data and the copies together. It costs no more to run than a member.
#include "train/stages.h"

#include "linalg/symmetric.h"
#include "train/data/rattled.h"

#include <string.h>

enum { USUAL_SIZE = 12, FEWEST_ATOMS = 5000, MOST_ATOMS = 30000 }; // the last two bound its use
enum { MEMBER_NEURONS = 36 }; // at most, in a layer; wider networks overfit a small set
enum { FURTHER_DEGREES = 2 }; // of a NEP member's harmonics, since its speed matters little
enum { COPIES = 24, COPIED_ATOMS = 400000 }; // the most of each frame, and in all
enum { COPIES_PER_REPEAT = 12 }; // a pass over the copies meets the data once for so many
enum { FEWEST_STEPS = 1000 };    // of a member, unless the model takes fewer

#define MEMBER_STEPS 0.1         // as a share of the model's
#define MEMBER_ENERGY_WEIGHT 0.5 // likewise; the members' mean averages their errors away
#define COPIES_DECAY 0.01        // the weight decay that suffices with so many frames

// If a member misses its own training forces by less than this share of their rms, the error is
// not the kind that averaging removes, and the copies' labels would be worse than the model.
#define LEAST_ROUGHNESS 0.04

int64_t vz_ensemble_usual_size(const vz_train *train) {
    const vz_train_settings *keys = train->request.settings;
    const int64_t atoms = vz_frame_set_atoms(train->data.sets[VZ_TRAINING]);
    const bool pays = train->neural.model.kind == VZ_MODEL_NEP && vz_train_is_plain(train) &&
                      !keys->start && keys->steps == VZ_UNSET && atoms >= FEWEST_ATOMS &&
                      atoms <= MOST_ATOMS;
    return pays ? USUAL_SIZE : 0;
}

void vz_ensemble_plan(vz_train *train, int64_t size, bool is_tentative) {
    vz_ensemble *ensemble = &train->ensemble;
    if (size == 0)
        return;
    *ensemble = (vz_ensemble){size, .is_tentative = is_tentative};
    vz_model *model = &ensemble->member.model;
    *model = train->neural.model;
    for (int layer = 1; layer <= model->network.layers; layer++)
        model->network.widths[layer] = VZ_MIN(model->network.widths[layer], MEMBER_NEURONS);
    if (model->kind == VZ_MODEL_NEP)
        model->degree = VZ_MIN(model->degree + FURTHER_DEGREES, VZ_NEP_MAX_DEGREE);
    vz_model_count_inputs(model);
    vz_model_allocate(model);
    vz_neural_angular_make(model, &ensemble->member.angular);
    ensemble->numbers = VZ_NEW(double, (size_t)size *vz_model_size(model));
}

void vz_ensemble_free(vz_ensemble *ensemble) {
    vz_model_free(&ensemble->member.model);
    free(ensemble->numbers);
    vz_frame_set_free(&ensemble->copies);
    *ensemble = (vz_ensemble){0};
}

static double *numbers_of(const vz_ensemble *ensemble, int64_t member) {
    return ensemble->numbers + (size_t)member * vz_model_size(&ensemble->member.model);
}

static void release_member(vz_train *member) {
    vz_parameters_free(&member->parameters);
    vz_parallel_fit_free(&member->parallel);
    free(member->pools.order);
}

// eV/Å; weighted as the errors are.
static double rms_force(vz_comm comm, vz_frame_set frames) {
    double sums[2] = {0}; // of squares, and their number
    for (const vz_frame *frame = frames.frames; frame < frames.frames + frames.count; frame++) {
        const size_t count = frame->forces ? 3 * frame->structure.count : 0;
        sums[0] += vz_frame_weight(frame, VZ_FORCES) *
                   vz_inner_product(frame->forces, frame->forces, count);
        sums[1] += (double)count;
    }
    vz_comm_reduce_reals(comm, VZ_SUM, sums, VZ_COUNT(sums));
    return sqrt(sums[0] / sums[1]);
}

// Gives up a tentative ensemble, unless its first member finds the forces rough.
static void decide(vz_train *train, vz_parallel_fit *member) {
    const vz_frame_set frames = train->pools.batches;
    const vz_errors errors = vz_parallel_fit_errors(member, frames);
    train->ensemble.is_tentative = false;
    if (vz_errors_rms(&errors, VZ_FORCES) > LEAST_ROUGHNESS * rms_force(train->comm, frames))
        return;
    train->request.monitor->note(
        "an ensemble would not improve on one network for this data, so the fit goes on without");
    vz_ensemble_free(&train->ensemble);
}

vz_status vz_ensemble_fit_member(vz_train *train) {
    vz_ensemble *ensemble = &train->ensemble;
    // It borrows the data and the anchors, and has a model, workers and an optimiser of its own.
    VZ_AUTO(release_member) vz_train member = *train;
    member.is_member = true;
    member.neural = ensemble->member;
    vz_model *model = &member.neural.model;
    memset(model->numbers, 0, vz_model_size(model) * sizeof(double));
    member.parallel =
        vz_parallel_fit_make(train->comm, &member.neural, &train->parallel.format, train->data.all);
    member.pools = (vz_frame_pools){train->pools.batches};
    member.energy_weight *= MEMBER_ENERGY_WEIGHT;
    const uint64_t seed = (uint64_t)train->progress.seed + ((uint64_t)(ensemble->fitted + 1) << 36);
    const int64_t steps = VZ_MAX((int64_t)ceil(MEMBER_STEPS * (double)train->progress.steps),
                                 VZ_MIN(train->progress.steps, FEWEST_STEPS));
    member.progress = (vz_train_progress){(int64_t)seed, steps, train->progress.batch};
    vz_train_make_parameters(&member);
    vz_train_initialise(&member);
    const vz_status status = vz_train_take_steps(&member, train->request.monitor);
    train->anchors = member.anchors; // which hold the latest that were drawn
    VZ_TRY(status);
    memcpy(numbers_of(ensemble, ensemble->fitted++), model->numbers,
           vz_model_size(model) * sizeof(double));
    if (ensemble->is_tentative)
        decide(train, &member.parallel);
    return VZ_OK;
}

// Adds a member's share to a copy's labels.
static void add_labels(void *context, const vz_frame *frame, const vz_prediction *prediction) {
    const vz_ensemble *ensemble = context;
    const double share = 1 / (double)ensemble->size;
    vz_frame *copy = &ensemble->copies.frames[frame - ensemble->copies.frames];
    copy->labels.energy += share * prediction->values.energy;
    for (int c = 0; c < 6; c++)
        copy->labels.virial[c] += share * prediction->values.virial[c];
    for (size_t i = 0; copy->forces && i < copy->structure.count; i++)
        vz_add_scaled(copy->forces + 3 * i, share, prediction->forces[i].x);
}

vz_status vz_ensemble_label_copies(vz_train *train) {
    vz_ensemble *ensemble = &train->ensemble;
    const vz_frame_format format = train->parallel.format;
    vz_frame_set *batches = &train->pools.batches;
    const size_t each =
        (size_t)VZ_MAX(VZ_MIN(COPIED_ATOMS / vz_frame_set_atoms(*batches), COPIES), 1);
    VZ_TRY(vz_rattled_copies(train->comm, *batches, each * batches->count,
                             (uint64_t)train->progress.seed, &format, &ensemble->copies));
    VZ_AUTO(vz_parallel_fit_free)
    vz_parallel_fit parallel =
        vz_parallel_fit_make(train->comm, &ensemble->member, &format, ensemble->copies);
    for (int64_t member = 0; member < ensemble->size; member++) {
        const vz_model *model = &ensemble->member.model;
        memcpy(model->numbers, numbers_of(ensemble, member), vz_model_size(model) * sizeof(double));
        vz_parallel_fit_survey(&parallel, ensemble->copies, VZ_WANT_RESULTS, add_labels, ensemble);
    }
    vz_buffer pool = {0};
    for (size_t n = 0; n * COPIES_PER_REPEAT < each; n++)
        vz_buffer_append(&pool, batches->frames, batches->count * sizeof(vz_frame));
    vz_buffer_append(&pool, ensemble->copies.frames, ensemble->copies.count * sizeof(vz_frame));
    free(batches->frames);
    *batches = vz_frame_set_of(pool);
    vz_parallel_fit_admit(&train->parallel, ensemble->copies);
    if (isnan(train->request.settings->weight_decay))
        train->weight_decay = fmin(train->weight_decay, COPIES_DECAY);
    return VZ_OK;
}
