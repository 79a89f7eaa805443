// A labelled frame, whole on every rank, with neighbour lists that are made once.
#pragma once

#include "core/atoms.h"
#include "potential/potential.h"
#include "train/kernel.h"

// Sites are the atoms, then their periodic images. One allocation holds the arrays.
typedef struct {
    size_t site_count, site_size;
    void *sites;
    int32_t *owners;       // [site]; the atom behind it
    int32_t *inner_counts; // [atom]
    int32_t *starts;       // [atom + 1]; places in `neighbours`
    int32_t *neighbours;   // sites within the cutoff
    int longest;
} vz_frame_lists;

typedef struct {
    vz_structure structure;
    const char *file; // borrowed
    int64_t index;    // in the file
    uint64_t group;   // frames of one group stay on one side of the split
    bool has_energy, has_virial;
    vz_frame_values labels;
    double *forces; // [atom][3], or NULL
    vz_frame_lists lists;
} vz_frame;

typedef struct {
    vz_frame *frames;
    size_t count;
} vz_frame_set;

// How frames are prepared for a kernel.
typedef struct {
    vz_types types;
    double cutoff, inner_cutoff; // Å
    vz_simd simd;
    vz_precision precision;
} vz_frame_format;

// Refuses atoms that coincide or crowd. Every element must be among the types. Not collective.
vz_status vz_frame_make_lists(vz_frame *frame, const vz_frame_format *format);
void vz_frame_free(vz_frame *frame);

// Puts the frame's file and number before the message, if `status` is an error.
vz_status vz_frame_context(vz_status status, const vz_frame *frame);

int vz_frame_type(const vz_frame *frame, int32_t site);
double vz_frame_distance(const vz_frame *frame, int32_t site, int32_t other); // Å

int64_t vz_frame_set_atoms(vz_frame_set set);
vz_types vz_frame_set_types(vz_frame_set set); // by atomic number
