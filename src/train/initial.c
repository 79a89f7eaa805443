// The initial parameters of a fit: radial channels, network weights and energy offsets.
#include "train/stages.h"

#include "core/random.h"
#include "linalg/symmetric.h"
#include "train/data/composition.h"
#include "train/model/distances.h"
#include "train/model/inputs.h"
#include "train/priors/cohesion.h"
#include "train/priors/pin.h"

#include <string.h>

#define USUAL_OUTPUT 0.07    // eV; about the size of a new fit's output weights at its end
#define SWITCH_GAIN 1.8      // the argument of its tanh in the data
#define FIRST_CHARGE 0.1     // e
#define FIRST_BORN_SCALE 1.5 // √ε∞ of a common insulator
#define MIXING 0.7 // the size of what a member's channel gets from the others, relative to itself

enum { SAMPLE = 20000 }; // atoms of each type
#define ANCHOR_SHARE 0.2 // of those, in addition

// A normal random number that depends only on the seed and on a parameter's index.
static double noise(const vz_train *train, size_t place) {
    double values[4];
    vz_random_normal((vz_random){(uint64_t)train->progress.seed, VZ_RANDOM_WEIGHTS}, 0, place,
                     values);
    return values[0];
}

static vz_weight_block *block_of(const vz_train *train, int type, int kind) {
    return vz_parameters_block(&train->parameters, &train->neural.model, type, kind);
}

static void set_plain_channels(const vz_model *model, const vz_model_part *part) {
    const int pairs = model->type_count * model->type_count;
    for (int n = 0; n < part->channels * pairs; n++)
        part->coefficients[n / pairs * (part->basis + 1) * pairs + n % pairs] = 1;
}

// Adds a random mixture of all channels to each. The invariants multiply a channel only with
// itself, so the members of an ensemble then see different products of distances.
static void mix_channels(const vz_train *train, int kind, const vz_model_part *part,
                         double *coefficients) {
    const int count = part->channels;
    double mixture[VZ_MAX_BASIS * VZ_MAX_BASIS], plain[VZ_MAX_BASIS * VZ_MAX_BASIS];
    const size_t first = vz_model_size(&train->neural.model) + (size_t)kind * VZ_COUNT(mixture);
    for (int n = 0; n < count * count; n++)
        mixture[n] = MIXING * noise(train, first + (size_t)n) / sqrt(count);
    memcpy(plain, coefficients, (size_t)(count * part->basis) * sizeof *plain);
    vz_matrix_product("NN", count, part->basis, count, 1, mixture, plain, 1, coefficients);
}

// Starts the channels that are not inherited. Neighbours of different types start with different
// weights, which lets the network tell them apart.
static void start_channels(vz_train *train, const vz_distances *distances, int kind) {
    vz_model *model = &train->neural.model;
    const vz_model_part *part = kind == VZ_BLOCK_RADIAL ? &model->radial : &model->angular;
    const int size = part->channels * part->basis,
              inherited = train->inherited_channels[kind] * part->basis;
    vz_model_part fresh = *part;
    fresh.channels -= train->inherited_channels[kind];
    double spread[VZ_MAX_BASIS * VZ_MAX_BASIS];
    if (fresh.channels > 0)
        vz_distances_spread_channels(distances, model, &fresh, spread);
    if (train->is_member)
        mix_channels(train, kind, part, spread);
    for (int type = 0; type < train->data.types.count; type++) {
        const vz_weight_block *block = block_of(train, type, kind);
        vz_distances_whiten(distances, model, part, block->whitening);
        for (int n = 0; n < block->soap.rows * part->basis; n++) {
            if (n % size < inherited)
                continue;
            const double weight = 1 + (model->type_count > 1) * 0.5 *
                                          noise(train, block->places[n - n % part->basis]);
            model->numbers[block->places[n]] = weight * spread[n % size - inherited];
        }
    }
}

static void start_descriptor(vz_train *train) {
    vz_model *model = &train->neural.model;
    VZ_AUTO(vz_distances_free)
    vz_distances distances =
        vz_distances_find(train->comm, vz_dataset_fitted(&train->data), &train->parallel.format);
    model->radial.most_neighbours =
        VZ_MAX(model->radial.most_neighbours, distances.most_neighbours[0]);
    model->angular.most_neighbours =
        VZ_MAX(model->angular.most_neighbours, distances.most_neighbours[1]);
    if (!train->request.settings->start) {
        vz_distances_set_repulsion(&distances, train->request.settings->shape.zbl, model);
        if (!train->trains_channels) {
            set_plain_channels(model, &model->radial);
            set_plain_channels(model, &model->angular);
        }
    }
    for (int kind = VZ_BLOCK_RADIAL; train->trains_channels && kind <= VZ_BLOCK_ANGULAR; kind++)
        start_channels(train, &distances, kind);
}

// A dipole weighs each pair by r², so its network starts smaller.
static double output_size(const vz_model *model) {
    return model->target == VZ_PREDICTS_DIPOLE ? 0.01 : 0.1;
}

// Random weights, which in the first layer act on inputs of zero mean and unit spread.
static void start_network(vz_train *train, int type, const vz_input_statistics *inputs) {
    vz_model *model = &train->neural.model;
    for (int kind = VZ_BLOCK_OUTPUT;
         kind < VZ_BLOCK_LAYERS + model->network.layers + (model->isotropic_networks ? 2 : 0);
         kind++) {
        const vz_weight_block *block = block_of(train, type, kind);
        const int last = block->soap.columns - 1;
        const bool is_first = block->is_whitened;
        const bool is_output = kind == VZ_BLOCK_OUTPUT ||
                               (model->isotropic_networks && kind == VZ_BLOCK_SECOND_OUTPUT);
        const double size = (is_output ? output_size(model) : is_first ? 0.3 : 1) / sqrt(last);
        for (int row = 0; row < block->soap.rows; row++) {
            const size_t *places = block->places + row * (last + 1);
            double bias = 0.5 * noise(train, places[last]);
            for (int d = 0; d < last; d++) {
                const double w =
                    size * noise(train, places[d]) / (is_first ? inputs->spreads[d] : 1);
                model->numbers[places[d]] = w;
                bias += is_first ? w * inputs->means[d] : 0;
            }
            model->numbers[places[last]] = bias;
        }
    }
}

// Charges of zero would stay so, since their energy is quadratic in them.
static void start_charges(vz_train *train, int type) {
    vz_model *model = &train->neural.model;
    const size_t *places = block_of(train, type, VZ_BLOCK_SECOND_OUTPUT)->places;
    const int neurons = model->network.widths[1];
    for (int h = 0; h < neurons; h++)
        model->numbers[places[h]] = FIRST_CHARGE * noise(train, places[h]) / sqrt(neurons);
    *model->born_scale = train->data.has_born_charges ? FIRST_BORN_SCALE : 1;
}

// The first neuron of each layer starts as a switch that is 0 for a lone atom and nearly 1 in the
// data. It can carry the binding energy without disturbing the forces.
static void start_switch(vz_train *train, int type, const vz_input_statistics *inputs) {
    vz_model *model = &train->neural.model;
    const double *means = inputs->means;
    const double square = vz_inner_product(means, means, (size_t)model->radial.channels);
    for (int layer = 0; layer < model->network.layers && square > 0; layer++) {
        const vz_weight_block *block = block_of(train, type, VZ_BLOCK_LAYERS + layer);
        for (int d = 0; d < block->soap.columns; d++)
            model->numbers[block->places[d]] =
                SWITCH_GAIN * (layer > 0                    ? d == 0
                               : d < model->radial.channels ? means[d] / square
                                                            : 0);
    }
}

// Fits the elements' energy offsets. If the lone atoms' energies are known, each offset starts from
// them. It then moves only if the compositions vary enough to tell the elements apart, since heat
// or a defect could pass for such a difference.
static void fit_offsets(vz_train *train) {
    vz_model *model = &train->neural.model;
    const vz_types *types = &train->data.types;
    const bool is_guided =
        model->target == VZ_PREDICTS_ENERGY && vz_lone_atoms_are_known(&train->lone, types->count);
    double shifts[VZ_LAST_ELEMENT] = {0};
    for (int t = 0; is_guided && t < types->count; t++)
        shifts[t] = train->lone.energies[t] - (train->request.settings->start
                                                   ? vz_pin_lone_energy(model, types->elements[t])
                                                   : vz_cohesive_energy(types->elements[t]));
    const vz_frame_set frames = train->data.sets[VZ_TRAINING];
    VZ_AUTO_FREE double *residuals = vz_energy_residuals(&train->parallel, frames);
    for (size_t f = 0; f < frames.count; f++) // the pin sees to those
        residuals[f] = frames.frames[f].is_lone ? (double)NAN : residuals[f];
    vz_element_fit(&(vz_element_fit_problem){frames, types->count, residuals,
                                             .resolution = is_guided ? 1e-4 : 0},
                   shifts);
    double *offsets = model->isotropic_offsets ? model->isotropic_offsets : model->offsets;
    for (int t = 0; t < types->count; t++)
        offsets[vz_model_type(model, types->elements[t])] += shifts[t];
}

void vz_train_pin(vz_train *train) {
    const bool only_copies = train->request.settings->start && train->progress.steps == 0;
    vz_model *model = &train->neural.model;
    if (model->target != VZ_PREDICTS_ENERGY) // they have no effect, but cost its file a neuron
        memset(model->offsets, 0, (size_t)model->type_count * sizeof *model->offsets);
    else if (vz_lone_atoms_are_known(&train->lone, train->data.types.count) && !only_copies)
        vz_pin_lone_atoms(&train->parallel, train->data.sets[VZ_TRAINING], train->lone.energies,
                          model);
}

// A general model's channels and output weights are ten times those of a new fit, and its neurons
// largely cancel. Steps of the usual length would hardly move the channels, and would upset that
// balance.
static void adapt_rates(vz_train *train, int type) {
    const vz_weight_block *output = block_of(train, type, VZ_BLOCK_OUTPUT);
    const int neurons = output->soap.columns - 1;
    const double *weights = train->neural.model.numbers + output->places[0];
    const double size = sqrt(vz_inner_product(weights, weights, (size_t)neurons) / neurons);
    block_of(train, type, VZ_BLOCK_LAYERS)->rate = USUAL_OUTPUT / fmax(size, USUAL_OUTPUT);
    block_of(train, type, VZ_BLOCK_OUTPUT)->rate = 0.1;
    block_of(train, type, VZ_BLOCK_RADIAL)->rate = block_of(train, type, VZ_BLOCK_ANGULAR)->rate =
        1;
}

void vz_train_make_parameters(vz_train *train) {
    const vz_model *model = &train->neural.model;
    int types[VZ_LAST_ELEMENT];
    for (int t = 0; t < train->data.types.count; t++)
        types[t] = vz_model_type(model, train->data.types.elements[t]);
    train->parameters = vz_parameters_make(train->comm, model, types, train->data.types.count,
                                           train->trains_channels, train->data.has_born_charges);
    for (int t = 0; train->is_widened && t < train->data.types.count; t++)
        adapt_rates(train, t);
}

// Scaled to narrow data alone, such as one crystal's, the inputs of a small cluster would saturate
// every neuron, and the anchors could teach nothing. So some of them join the sample.
static vz_input_statistics *survey_inputs(vz_train *train) {
    vz_frame_set sample = vz_inputs_sample(train->data.sets[VZ_TRAINING], SAMPLE);
    VZ_AUTO(vz_frame_set_free)
    vz_frame_set anchors =
        vz_anchors_sample(&train->anchors, (uint64_t)train->progress.seed,
                          (int64_t)((double)vz_frame_set_atoms(sample) * ANCHOR_SHARE));
    VZ_RESIZE(sample.frames, sample.count + anchors.count);
    for (size_t f = 0; f < anchors.count; f++)
        sample.frames[sample.count++] = anchors.frames[f];
    vz_input_statistics *inputs = vz_inputs_survey(&train->parallel, sample);
    free(sample.frames);
    return inputs;
}

void vz_train_initialise(vz_train *train) {
    vz_model *model = &train->neural.model;
    start_descriptor(train);
    VZ_AUTO_FREE vz_input_statistics *inputs = survey_inputs(train);
    for (int type = 0; type < train->data.types.count; type++) {
        vz_inputs_whiten(&inputs[type], model->network.widths[0],
                         block_of(train, type, VZ_BLOCK_LAYERS)->whitening);
        if (model->isotropic_networks)
            vz_inputs_whiten(&inputs[type], model->network.widths[0],
                             block_of(train, type, VZ_BLOCK_SECOND_LAYER)->whitening);
        if (train->request.settings->start)
            continue;
        start_network(train, type, &inputs[type]);
        if (model->target == VZ_PREDICTS_ENERGY)
            start_switch(train, type, &inputs[type]);
        if (model->charge_mode)
            start_charges(train, type);
    }
    if (model->target != VZ_PREDICTS_DIPOLE)
        fit_offsets(train);
    vz_train_pin(train);
    memcpy(train->parameters.start, model->numbers, vz_model_size(model) * sizeof(double));
}
