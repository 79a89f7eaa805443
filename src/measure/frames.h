// Reads the chosen frames of a trajectory in batches of about a megabyte.
#pragma once

#include "core/elements.h"
#include "core/monitor.h"
#include "structure/source.h"

typedef struct {
    vz_reals frames;
    int64_t every, stage;
    double frame_time;
    vz_reading_settings reading;
} vz_frame_choice;

extern const vz_option vz_frame_options[];

// The first and the last frame of the choice. The last lies beyond any file's end if a text's
// frames were not counted.
vz_status vz_frames_range(const vz_structure_file *file, const vz_frame_choice *choice,
                          int64_t range[2]);

// When a frame was taken. Time and temperature are NaN where the file does not tell.
typedef struct {
    double index; // in the file
    double time, temperature;
    double tick; // as in vz_structure_file
} vz_moment;

typedef struct {
    int64_t number; // among the chosen frames
    vz_moment moment;
    vz_cell cell;
    double (*vectors)[3]; // positions or velocities of the slice
    uint8_t *elements;    // of the slice; NULL if they are the first frame's
} vz_snapshot;

// The elements that occur, in order of atomic number.
typedef struct {
    int count;
    int type_of[VZ_LAST_ELEMENT + 1];
    const char *symbols[VZ_LAST_ELEMENT];
    int64_t atoms[VZ_LAST_ELEMENT]; // in the first frame
} vz_species;

vz_species vz_species_of(vz_comm comm, const vz_structure *structure);

typedef struct {
    // These may be set between opening and reading.
    bool wants_velocities;
    bool needs_same_elements; // refuses a frame in which an atom has another element or id
    int reader, readers;      // batches are dealt in turn, and those of other readers passed over
    int least_batch;
    const vz_monitor *monitor;

    vz_structure first; // the first chosen frame, divided among the file's ranks
    vz_species species;
    vz_snapshot *batch;
    size_t count;   // in the batch; 0 after the last
    int64_t passed; // chosen frames before the batch, those of other readers included

    vz_structure_file file;
    const vz_frame_choice *choice;
    int64_t first_index, last_index, every;
    bool has_temperatures, follows_elements;
    vz_column_request request;
    uint64_t first_id_hash;
    size_t capacity;
    double (*storage)[3];
    uint8_t *element_storage;
} vz_frames;

// Close it also after a failure, and do not move it. It borrows the path and the choice.
vz_status vz_frames_open(vz_comm comm, const char *path, const vz_frame_choice *choice,
                         vz_frames *frames);
// A second reader of the same frames or, unless `intervals` is 0, of evenly spaced ones among them
// with at most so many intervals.
vz_status vz_frames_open_again(const vz_frames *frames, int64_t intervals, vz_frames *again);
// Lets atoms change their elements, and adds to `species` those that the file says may appear.
void vz_frames_follow_elements(vz_frames *frames);
// How many frames are chosen; far more while the end of a text file is unknown.
int64_t vz_frames_most(const vz_frames *frames);
// Replaces the batch, reports progress and heeds a request to stop.
vz_status vz_frames_next(vz_frames *frames);
void vz_frames_close(vz_frames *frames);

// The first and last row of /thermo that the choice spans.
vz_status vz_frames_thermo_rows(vz_h5 *file, const char *path, const vz_frame_choice *choice,
                                int64_t rows[2]);

// Sets the stage of row `first` of /thermo, which is 1 in a run without stages, and returns how
// many rows from there to row `last` belong to it.
int64_t vz_thermo_rows_of_stage(vz_h5 *file, int64_t first, int64_t last, int64_t *stage);

// Evenly spaced frames of an H5MD file from one step to another, with at most so many intervals.
// Its `frames` are empty if there is none.
vz_frame_choice vz_frames_between(vz_h5 *file, const double steps[2], int64_t intervals);
