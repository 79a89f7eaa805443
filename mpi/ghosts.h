// Ghost atoms: copies of the atoms near a rank's domain that belong to other ranks or to other
// periodic images. Forward communication sends the owners' values to their ghosts, and reverse
// communication returns the ghosts' forces to their owners.
#pragma once

#include "core/cell.h"
#include "mpi/halo.h"
#include "physics/dynamics/domains.h"

// Points are numbered: owned atoms, then `image_count` images of them, then ghosts of other ranks.
typedef struct {
    bool are_half; // set by the caller for half lists: a pair has a ghost on one side only
    size_t image_count, remote_count;
    size_t sent_count;
    int *sent, *received;       // of each rank
    vz_ghost_source *sources;   // of the images, then of what is sent to other ranks
    vz_halo *forward, *reverse; // from owners to ghosts, and back
} vz_ghosts;

// Finds all ghosts within `reach` of the owned points, appends them to `*points`, and plans their
// exchange. Replaces what `ghosts` held.
void vz_ghosts_find(vz_comm comm, const vz_lattice *lattice, double reach, vz_point **points,
                    size_t owned, vz_ghosts *ghosts);

// A rank's request for the ghosts within a box.
typedef struct {
    vz_box target;
    int64_t rank;
} vz_ghost_request;

// For a caller that selects the ghosts itself. Returns this rank's own request, for the images of
// its atoms, and then by rank those of others that its atoms may meet. `bounds` holds those atoms.
vz_buffer vz_ghosts_ask(vz_comm comm, const vz_lattice *lattice, double reach, vz_box bounds);
// Plans the exchange of sent[r] ghosts to each rank r. `ghosts` then has no sources.
void vz_ghosts_plan(vz_comm comm, const int *sent, vz_ghosts *ghosts);

void vz_ghosts_free(vz_ghosts *ghosts);

// Reverse communication: adds the ghosts' entries, of `width` doubles each, to their owners'.
// `returned` has room for the entries of the ghosts that are sent.
void vz_ghosts_add_to_owners(const vz_ghosts *ghosts, size_t owned, double *entries, size_t width,
                             double *returned);
