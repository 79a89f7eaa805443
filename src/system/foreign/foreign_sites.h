// Atoms, ghosts and full neighbour lists that belong to another program, such as LAMMPS.
#pragma once

#include "potential/term_list.h"

// A site is an owned atom or a ghost. The owned ones come first.
typedef struct {
    size_t owned, count;
    const double (*positions)[3];
    const int *types; // that program's, from 1
    const int64_t *ids;
    size_t centre_count;
    const int *centres; // the owned atoms that have a list
    const int *neighbour_counts;
    const int *const *neighbours;
    bool are_unchanged; // but for the positions and types
    // Forward and reverse communication of the entries; NULL if no ghost is another rank's.
    void (*forward)(void *user, void *entries, size_t bytes, const int *entry_of);
    void (*reverse)(void *user, double *entries, size_t width, const int *entry_of);
    void *user;
} vz_foreign_sites;

// LAMMPS marks bonded neighbours in the bits above these.
enum { VZ_FOREIGN_SITE_MASK = (1 << 29) - 1 };
