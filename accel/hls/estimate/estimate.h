// A model of the time and area of a design, and the choice of its unrolling and partitioning.
#pragma once

#include "accel/hls/estimate/trace.h"
#include "accel/hls/kernel.h"

typedef enum {
    HLS_CODE,     // straight code
    HLS_PIPELINE, // with `trips` iterations, those of the loops flattened into it included
    HLS_SEQUENCE, // of its parts, `trips` times
    HLS_EITHER,   // one of its parts runs
    HLS_AT_ONCE,  // its parts overlap, unless they share a port
    HLS_EACH_CORE
} hls_piece_kind;

typedef struct {
    hls_piece_kind kind;
    hls_list parts;
    const hls_node *node;
    hls_role role;
    double trips;
    double runs;      // for one block
    bool is_per_core; // each core has a copy
    hls_trace trace;
    // From hls_tune().
    int number;
    int interval;      // that the schedule can keep
    double pace;       // cycles from one iteration to the next, with the waits for memory
    const char *limit; // what sets the interval, or NULL if it is 1
    bool stalls_on_reals;
} hls_piece;

// An array on chip.
typedef struct {
    hls_variable *variable;
    bool is_per_core;
} hls_memory;

// A pointer argument, and its bytes for one block.
typedef struct {
    hls_variable *variable;
    double in_bursts, singly;
    bool is_on_chip; // copied in one burst before the first block
} hls_traffic;

typedef struct {
    hls_kernel *kernel;
    hls_piece *root;
    hls_list leaves; // straight code and pipelines, in the order of the program
    hls_list memories, traffic;
    int bundles;
    int guessed_loops; // whose length nothing tells
    int64_t guessed_trips;
} hls_model;

typedef struct {
    double cycles; // for one block; with several cores, of all divided by their number
    hls_area area;
    double memory_bytes, units[HLS_UNIT_KINDS];
    double bytes_read, bytes_written;
} hls_figures;

// Also gives each pointer its bundle, and each loop its expected trips.
hls_model hls_model_of(hls_kernel *kernel);
// Sets the lanes and intervals of the pipelines and the banks of the arrays.
void hls_tune(const hls_model *model, const hls_choices *choices, const hls_card *card);
// Of the tuned design, or of the same code with no directive obeyed.
hls_figures hls_figures_of(const hls_model *model, int cores, bool with_directives);

void hls_expect_trips(hls_model *model);
void hls_assign_bundles(hls_model *model);
// Whether the accesses of a pipeline to that pointer, in one direction, come in bursts.
bool hls_is_burst(const hls_piece *piece, const hls_variable *pointer, int mode);
int64_t hls_bank_count(const hls_variable *array);
