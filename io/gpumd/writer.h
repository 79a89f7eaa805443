// Writing the keys and comments of a run file. Text from the input cannot leave its comment.
#pragma once

#include "io/gpumd/import.h"
#include "io/gpumd/script.h"

typedef struct {
    vz_buffer text;
    int indent;
    vz_gpumd_import *result; // counts the notes
} vz_gpumd_writer;

// A line such as "steps: 100". Paths go through vz_gpumd_path_value().
void vz_gpumd_key(vz_gpumd_writer *to, const char *format, ...) VZ_PRINTF(2);
void vz_gpumd_comment(vz_gpumd_writer *to, const char *format, ...) VZ_PRINTF(2);
// A comment that says what differs from GPUMD.
void vz_gpumd_note(vz_gpumd_writer *to, const char *format, ...) VZ_PRINTF(2);
// A comment with the line's number and text.
void vz_gpumd_quote(vz_gpumd_writer *to, const vz_gpumd_line *line);
// A key whose value is a file that the script names. Warns if that is missing.
void vz_gpumd_file_key(vz_gpumd_writer *to, const vz_gpumd_script *script, const char *key,
                       const char *name);
