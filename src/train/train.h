// Fits a neural potential to frames labelled with energies, forces and virials, by stochastic
// gradient descent on the errors of loss.h. The subfolders hold the data set, the shape of a new
// model, the gradient, the optimiser, and the priors that keep a model's small clusters bound.
#pragma once

#include "io/output.h"
#include "train/data/sampling.h"
#include "train/model/shape.h"
#include "train/optimiser/parameters.h"
#include "train/priors/anchors.h"

typedef struct {
    vz_data_settings data;
    bool keep_outliers;
    const vz_node *start, *lone_atom_energy;
    vz_shape_settings shape;
    int learn_channels, keep_elements, widen; // 0, 1, or −1 for the default
    int64_t steps, batch, ensemble;
    double learning_rate, weight_decay, energy_weight, virial_weight, born_weight;
    vz_interval checkpoint_every;
    bool resume;
} vz_train_settings;

extern const vz_option vz_train_options[];

// All of it is borrowed.
typedef struct {
    const vz_train_settings *settings;
    const vz_node *given;
    const vz_monitor *monitor;
    const char *output; // with the ending .model
    bool overwrite, seed_drawn;
    int64_t seed;
    vz_simd simd;
    vz_precision precision;
} vz_train_request;

enum { VZ_VALIDATIONS = 100 }; // in a whole fit

// How far a fit has come. With the parameters' state, this is a checkpoint.
typedef struct {
    int64_t seed, steps, batch; // settled at the start
    int64_t step;
    int64_t frames_drawn;
    int64_t best_step;
    int64_t is_done;
    double typical_gradient;         // a running mean of its length
    vz_errors recent;                // running sums over the batches
    vz_errors best;                  // of the frames that judge the fit
    double least_merit;              // that they have given
    double curve[3][VZ_VALIDATIONS]; // the step, and the recent and the judging frames' RMSE
} vz_train_progress;

enum { VZ_MOST_MEMBERS = 100 };

// The networks whose mean teaches the model; see ensemble.c.
typedef struct {
    int64_t size, fitted; // members; with a size of 0 there is no ensemble
    bool is_tentative;    // the first member will show whether the others pay
    vz_neural member;     // their shape, and the numbers of any one
    double *numbers;      // [member][the model's numbers]
    vz_frame_set copies;  // of the training frames, rattled and labelled by the members' mean
} vz_ensemble;

typedef struct {
    vz_comm comm;
    vz_train_request request;
    struct {
        char *checkpoint, *plot, *curve;
    } paths;
    vz_output_lock lock;
    int64_t version; // of its checkpoints
    vz_dataset data;
    vz_frame_pools pools;
    vz_lone_atoms lone;
    vz_anchors anchors;
    vz_ensemble ensemble;
    bool is_member; // whether this is the fit of one of an ensemble
    vz_neural neural;
    bool trains_channels;      // whether the channels are trained
    bool is_widened;           // whether the model has more descriptors than `start`
    int inherited_channels[2]; // the radial and angular ones that come from `start`
    double learning_rate, weight_decay, energy_weight; // as given, or the defaults
    uint64_t start_fingerprint;
    vz_parallel_fit parallel;
    vz_parameters parameters;
    vz_train_progress progress;
    bool resumed;
    vz_errors errors[VZ_SETS]; // of the model written
} vz_train;

// Whether the model has an energy and nothing else.
static inline bool vz_train_is_plain(const vz_train *train) {
    return train->neural.model.target == VZ_PREDICTS_ENERGY && !train->neural.model.charge_mode;
}

// For the user: what a quantity is in this fit, the unit of its labels, and a thousandth of that.
typedef struct {
    const char *name, *title, *unit, *error_unit;
} vz_quantity_words;

vz_quantity_words vz_train_words(const vz_train *train, vz_quantity quantity);

// Refuses a model from `node` that cannot be fine-tuned on an element, which `owner` has.
vz_status vz_train_check_start(const vz_node *node, const vz_potential *start, const char *owner,
                               int element);

// Reads the data and prepares the model. Writes nothing. Free it also after a failure.
vz_status vz_train_start(vz_comm comm, const vz_train_request *request, vz_train *train);
// Fits, and writes the best model and its parity plot, also if it returns VZ_STOPPED.
vz_status vz_train_run(vz_train *train);
void vz_train_free(vz_train *train);
