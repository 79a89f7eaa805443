// Translates GPUMD's run.in or nep.in into a run file. Every line is quoted in a comment beside the
// keys that it becomes. A line that has no translation is refused. Not collective.
#pragma once

#include "core/memory.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    vz_buffer text;       // the run file
    vz_buffer warnings;   // a line for each file that it needs and that is missing
    const char *command;  // which runs it
    int notes;            // on what differs from GPUMD
    int64_t *stage_lines; // for md: the line of each stage's 'run' or 'minimize'
    int stage_count;
    double atoms;      // likewise, or 0 if that is not known
    bool needs_plumed; // which may only be there when it runs
} vz_gpumd_import;

// The content of `input` tells which kind it is. The run file's paths are relative to the folder of
// `output`, which must exist. Free the result also after a failure.
vz_status vz_gpumd_translate(const char *input, const char *output, vz_gpumd_import *result);
void vz_gpumd_import_free(vz_gpumd_import *result);
