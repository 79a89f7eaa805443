// Puts the rows of a file in the order of their ids, across the ranks.
#pragma once

#include "mpi/comm.h"

// How each row starts.
typedef struct {
    int64_t id, line;
} vz_row_tag;

// Afterwards each rank holds its even slice of the `total` rows, which are `size` bytes each,
// whatever gaps the ids have. Ids must not be negative, and one that occurs twice is refused.
vz_status vz_rows_order_by_id(vz_comm comm, const char *path, int64_t total, size_t size,
                              vz_buffer *rows);
