// A potential on another program's atoms, ghosts and neighbour lists. That program does all the
// communication, so nothing here is collective and nothing calls MPI.
#pragma once

#include "system/foreign/foreign_term.h"

typedef struct {
    vz_simd simd;
    vz_precision precision;
    int threads;
    double skin; // Å; the pruned lists hold until a site has moved by half of it
    bool checks_overlaps;
} vz_foreign_settings;

typedef struct {
    vz_foreign_job job;
    vz_foreign_term *terms;
    int type_count;
    int8_t *type_of;      // for each of the program's types: its place in job.terms.types, or −1
    double (*anchors)[3]; // the positions when the lists were pruned
    size_t owned, count;  // then
    bool is_prepared;
} vz_foreign_system;

// Type t + 1 is elements[t], or is left out if that is 0. Refuses a global term, and charges that
// do not follow from the element. The potential must outlive the system. Free it also after a
// failure.
vz_status vz_foreign_system_create(const vz_potential *potential, const uint8_t *elements,
                                   int type_count, const vz_foreign_settings *settings,
                                   vz_foreign_system *system);
void vz_foreign_system_free(vz_foreign_system *system);

// Any array may be NULL.
typedef struct {
    double (*forces)[3];          // of all sites
    double *energies;             // of the owned atoms
    double (*atom_virials)[3][3]; // of all sites
    double (*virial)[3];
    double energy;
    int64_t first_outside; // the lowest id of an atom outside the potential's range, or INT64_MAX
} vz_foreign_results;

vz_status vz_foreign_system_evaluate(vz_foreign_system *system, const vz_foreign_sites *sites,
                                     vz_foreign_results *results);
