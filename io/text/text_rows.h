// Lets ranks share the search for their rows of a long text file, so that none scans all of it.
// A row is a line that is not blank.
#pragma once

#include "io/text/text.h"
#include "mpi/comm.h"

typedef vz_status (*vz_row_reader)(void *context, char *line);

// Passes over the next `total` rows, which stand for a frame's atoms, and hands those of this
// rank's even slice to `read`, unless that is NULL. Of several faults, the one earliest in the file
// is reported on any number of ranks.
vz_status vz_text_read_rows(vz_comm comm, vz_text *text, int64_t total, vz_row_reader read,
                            void *context);

// Gives all ranks the fault, if any, that lies earliest in the file.
vz_status vz_text_agree(vz_comm comm, const vz_text *text, vz_status status);
