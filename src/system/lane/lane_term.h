// A local term on the lane engine: its neighbour lists, its batches, and its team of threads.
// Each term has lists of its own reach, so a long cutoff does not slow a term with a short one.
#pragma once

#include "mpi/distinct_ghosts.h"
#include "system/engine.h"
#include "system/lane/overlaps.h"
#include "system/lane/pass_arrays.h"
#include "system/lane/team.h"

// Zero-initialise, and set `term`.
typedef struct {
    const vz_local_term *term;
    vz_neighbour_lists lists;
    vz_schedule schedule;
    vz_team team;
    vz_overlaps overlaps; // if they are to be refused
    // For a term of several passes: the arrays of those before the last, and their entries.
    vz_pass_arrays passes;
    vz_distinct_ghosts ghosts;
    // In a sum, its own copy of the sites and its own energies. Both are NULL for a single term.
    void *sites;
    double *energies;
} vz_lane_term;

// Frees an array of sites, and returns one with room for the system's.
void *vz_lane_replace_sites(const vz_system *system, void *old);

// Makes the lists, and adds to the atoms' costs. Not collective.
vz_status vz_lane_term_search(vz_system *system, const vz_point *points, vz_lane_term *own);
// Then gets ready to add to the system's forces, from its `sites`.
void vz_lane_term_prepare(const vz_system *system, const void *sites, vz_lane_term *own);

// Brings the term's copy of the sites first … end − 1 up to date, if it has one.
void vz_lane_term_copy_sites(const vz_system *system, const void *sites, size_t first, size_t end,
                             const vz_lane_term *own);

// Runs the passes before the last, once all ghosts have arrived.
void vz_lane_term_run_passes(const vz_system *system, vz_lane_term *own);

void vz_lane_term_free(vz_lane_term *own);
