// Libraries that are loaded on first use, since linking them would slow the start of every command.
#pragma once

#include "core/status.h"

#include <stddef.h>

typedef struct {
    const char *name;
    void *pointer; // the address of the function pointer to set
} vz_routine;

// `path` is where the build found the library. Failing that, the loader looks for its file name.
vz_status vz_library_load(const char *path, const vz_routine *routines, size_t count);
