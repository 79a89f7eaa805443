// A rank's private file of equally long records. It has no name, so it goes with the process.
#pragma once

#include "core/memory.h"

#include <stdbool.h>

// Zero-initialise to start. Nothing here is collective.
typedef struct {
    char *path; // that it had, for messages; NULL unless open
    int descriptor, error;
    size_t record_size;
} vz_scratch;

// Opens one in the folder of the file `beside`.
void vz_scratch_open(vz_scratch *file, const char *beside, size_t record_size);
void vz_scratch_write(vz_scratch *file, size_t record, const void *bytes);
void vz_scratch_read(vz_scratch *file, size_t record, void *bytes);
// Reports the first error of any call so far.
vz_status vz_scratch_status(const vz_scratch *file);
void vz_scratch_close(vz_scratch *file);
