// Recovers what a run did in each stage from the settings that its trajectory stores.
#pragma once

#include "core/node.h"
#include "io/hdf5/h5.h"
#include "measure/specimen.h"

// Empty for the file of another program. Free it with vz_node_free().
vz_node vz_protocol_read(vz_h5 *file);

// Stages count from 1. Those that were added or replaced when the run was resumed are not stored.
typedef struct {
    bool is_known;
    bool has_thermostat, has_barostat;
    bool finds_free_energy; // so that the atoms are partly under a reference's forces
    bool has_friction;      // of Langevin's thermostat
    bool has_exchanges;     // of replicas
    bool is_ramp;           // of the whole's temperature or of a group's
    double target;     // K; the sum of the thermostats' last temperatures, which tells stages apart
    unsigned strained; // the axes that have a strain rate
    const vz_node *move, *thermostats; // maps from groups, or NULL if they are empty
} vz_stage_facts;

vz_stage_facts vz_protocol_stage(const vz_node *protocol, int64_t stage);

// The run's `thickness` and `cross_section`.
vz_specimen_settings vz_protocol_specimen(const vz_node *protocol);

// Whether replica exchange may have replaced the atoms between two frames. `file` may be NULL.
bool vz_protocol_has_exchanges(vz_h5 *file, int64_t first_frame, int64_t last_frame);
// Likewise whether a stage with `free_energy` lies between them.
bool vz_protocol_has_free_energy(vz_h5 *file, int64_t first_frame, int64_t last_frame);

// Appends a stage's potential, constraints and pressure as text. Stages with equal texts lie on one
// caloric curve.
void vz_protocol_print_conditions(const vz_node *protocol, int64_t stage, vz_buffer *text);

// Up to three numbers of a value, which may be NULL; the rest are zero.
void vz_protocol_numbers(const vz_node *value, double numbers[3]);
