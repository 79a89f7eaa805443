// A local term on another program's sites. It has shorter lists of its own, cut from that
// program's, and runs on the lane engine's batches and threads.
#pragma once

#include "system/foreign/foreign_sites.h"
#include "system/lane/overlaps.h"
#include "system/lane/pass_arrays.h"
#include "system/lane/team.h"

// What all terms of a sum share.
typedef struct {
    const vz_foreign_sites *sites; // of the current evaluation
    vz_term_list terms;
    vz_precision precision;
    int threads;
    double skin;
    bool checks_overlaps, refuses_touching;
    int8_t *types;     // each site's place in terms.types, or −1 for one that is left out
    int32_t *entry_of; // each site; NULL unless a term has several passes
    size_t entry_count;
    vz_force *forces; // and, if `plane` is not 0, three planes of the sites' virials
    size_t plane;
} vz_foreign_job;

// Zero-initialise, and set `term`.
typedef struct {
    const vz_local_term *term;
    vz_neighbour_lists lists;
    vz_schedule schedule;
    vz_team team;
    vz_pass_arrays passes;
    vz_overlaps overlaps;
    void *sites;
    double *energies; // of the owned atoms
} vz_foreign_term;

// Keeps the pairs on which the term acts, within its cutoff plus the skin.
vz_status vz_foreign_term_prepare(const vz_foreign_job *job, vz_foreign_term *own);
// Adds to the job's forces, and sets the term's energies.
void vz_foreign_term_compute(const vz_foreign_job *job, bool wants_virial, unsigned virial_rows,
                             vz_foreign_term *own);
void vz_foreign_term_free(vz_foreign_term *own);
