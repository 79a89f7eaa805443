// The series of a trajectory's /thermo as CSV: one line of names, and then numbers in full
// precision and in the units in which they are stored.
#pragma once

#include "io/hdf5/h5.h"
#include "io/output.h"

// Appends every so many of the rows from rows[0] to rows[1], a chunk at a time, and counts them.
// Lists the columns that have units, with those, in `units`. Not collective.
vz_status vz_thermo_csv_write(vz_h5 *file, const int64_t rows[2], int64_t every,
                              vz_text_output *output, int64_t *written, vz_buffer *units);
