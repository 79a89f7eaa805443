// Unwraps the atoms' paths from frame to frame. A step is the displacement between two frames, less
// the affine part due to a changing cell, which would grow with the distance from the origin.
#pragma once

#include "analysis/job.h"

typedef struct {
    const vz_frames *frames;
    bool unwraps, checks_steps;
    bool cell_has_changed;  // in the latest step
    double interval;        // fs between frames, once two were clocked
    double ticks;           // likewise, by a dump's own clock
    double time, tick;      // of the latest frame
    vz_cell cell;           // likewise
    double (*positions)[3]; // likewise, as stored
    double (*steps)[3];     // from the frame before
    double (*paths)[3];     // the sum of all steps
} vz_paths;

vz_paths vz_paths_make(const vz_frames *frames, vz_unwrapping unwrap);
void vz_paths_free(vz_paths *paths);

// Takes the next frame's positions, and finds the steps to them.
vz_status vz_paths_step(vz_paths *paths, const vz_snapshot *frame);
// Lengthens the paths by the steps, which the caller may have corrected.
void vz_paths_add_steps(vz_paths *paths);

// Takes the next frame's time, and refuses one that is unknown or unevenly spaced.
vz_status vz_paths_clock(vz_paths *paths, const vz_snapshot *frame);
