// The keys that describe a new model.
#pragma once

#include "core/options.h"
#include "train/model/distances.h"

typedef struct {
    int kind; // a vz_model_kind, or −1
    vz_reals cutoff, channels, basis, neurons;
    int64_t l_max, power;
    const vz_node *radial_exponents, *angular_exponents, *many_body;
    double zbl;
    int64_t charge_mode;
    vz_model_target target; // no key of these
    bool always_flexible; // no key: a checkpoint of version 1 has the flexible ZBL for any mixture
    bool has_one_size;    // no key: up to version 3, many clusters get no larger NEP than others
} vz_shape_settings;

extern const vz_option vz_shape_options[];

// Makes a model of these elements, with all numbers zero.
vz_status vz_shape_make_model(const vz_shape_settings *keys, const vz_types *types,
                              const vz_data_outline *outline, vz_model *model);

// Gives a NEP at least the descriptors of a new one, and keeps its energies.
void vz_shape_widen(vz_model *model);

// Refuses keys that contradict a model which exists already.
vz_status vz_shape_check_unused(const vz_node *given, const vz_shape_settings *keys,
                                const vz_model *model);
