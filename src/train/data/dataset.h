// The data set of a fit: reads the frames with their labels, or has a teacher potential label them.
#pragma once

#include "core/monitor.h"
#include "io/model/model.h"
#include "potential/parameters.h"
#include "structure/source.h"
#include "train/data/frame.h"

typedef struct {
    const vz_node *data, *test, *teacher;
    double validation;
    vz_model_target target;
    bool takes_born_charges; // no key
    const char *label_keys[VZ_LABEL_KINDS];
    vz_reading_settings reading;
} vz_data_settings;

typedef enum { VZ_TRAINING, VZ_VALIDATION, VZ_TEST, VZ_SETS } vz_set;

extern const char *const vz_set_names[VZ_SETS];

typedef struct {
    vz_comm comm; // whose ranks hold the frames
    vz_frame_set all;
    vz_frame_set sets[VZ_SETS]; // follow each other in `all`
    vz_types types;             // the elements of `data`
    uint64_t fingerprint;       // of the structures and labels of `data`
    uint64_t weights_fingerprint;
    vz_buffer label_names;    // where the labels came from, for the user
    vz_buffer unused_names;   // the files' other keys and columns, likewise
    vz_element_values taught; // the teacher's energy of each lone atom in eV, or NaN
    bool has_neural_teacher, has_born_charges;
} vz_dataset;

// Every rank reads all frames, and keeps the atoms of its share. Notes the frames that lack labels.
// All frames of `data` are for training so far. Free it also after a failure.
vz_status vz_dataset_load(vz_comm comm, const vz_data_settings *settings, vz_simd simd,
                          const vz_monitor *monitor, vz_dataset *data);
void vz_dataset_free(vz_dataset *data);

// The frames of `data`: those for training and those for validation.
vz_frame_set vz_dataset_fitted(const vz_dataset *data);
