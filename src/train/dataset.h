// The frames of a fit: reading and labelling them, and holding some out.
#pragma once

#include "core/monitor.h"
#include "structure/source.h"
#include "train/frame.h"

typedef struct {
    const vz_node *data, *test, *teacher;
    double validation;
    const char *label_keys[VZ_LABEL_KINDS];
    vz_reading_settings reading;
} vz_data_settings;

typedef enum { VZ_TRAINING, VZ_VALIDATION, VZ_TEST, VZ_SETS } vz_set;

extern const char *const vz_set_names[VZ_SETS];

typedef struct {
    vz_frame_set all;
    vz_frame_set sets[VZ_SETS]; // follow each other in `all`
    vz_types types;             // the elements of `data`
    uint64_t fingerprint;       // of the structures and labels of `data`
    vz_buffer label_names;      // where the labels came from, for the user
} vz_dataset;

// Reads all frames on every rank, and notes those that lack labels. All frames of `data` are for
// training so far. Free it also after a failure.
vz_status vz_dataset_load(vz_comm comm, const vz_data_settings *settings, vz_simd simd,
                          const vz_monitor *monitor, vz_dataset *data);
void vz_dataset_free(vz_dataset *data);

// Holds out whole groups, about this share of the frames. Every element stays in training.
void vz_dataset_split(vz_dataset *data, double share, uint64_t seed);

// The frames of `data`: those for training and those for validation.
vz_frame_set vz_dataset_fitted(const vz_dataset *data);

vz_status vz_dataset_make_lists(vz_dataset *data, const vz_frame_format *format);
