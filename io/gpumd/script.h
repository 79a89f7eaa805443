// The lines of run.in or nep.in, each a keyword and its parameters, and the files beside it.
#pragma once

#include "core/memory.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *path; // of the script; borrowed
    int64_t number;
    char *text;   // as it was written, with its comment
    char **words; // before the comment; the first is the keyword
    int count;
} vz_gpumd_line;

typedef struct {
    const char *path;     // borrowed
    vz_gpumd_line *lines; // those that have a keyword
    size_t count;
    char *folder;      // empty, or ends with a slash
    char *from_output; // likewise, as seen from the run file
} vz_gpumd_script;

// Free it also after a failure.
vz_status vz_gpumd_script_read(const char *path, const char *output, vz_gpumd_script *script);
void vz_gpumd_script_free(vz_gpumd_script *script);

// The last line with this keyword, or NULL.
const vz_gpumd_line *vz_gpumd_find(const vz_gpumd_script *script, const char *keyword);

// A file that the script names: its path from here, and as a YAML value of the run file. The caller
// frees them.
char *vz_gpumd_path(const vz_gpumd_script *script, const char *name);
char *vz_gpumd_path_value(const vz_gpumd_script *script, const char *name);
bool vz_gpumd_has_file(const vz_gpumd_script *script, const char *name);

// Whether the line has such a word at this place.
bool vz_gpumd_is(const vz_gpumd_line *line, int place, const char *word);

// Each refuses a parameter that is missing or out of range. `what` names it.
vz_status vz_gpumd_real(const vz_gpumd_line *line, int place, const char *what, double least,
                        double most, double *value);
vz_status vz_gpumd_integer(const vz_gpumd_line *line, int place, const char *what, int64_t least,
                           int64_t most, int64_t *value);
vz_status vz_gpumd_element(const vz_gpumd_line *line, int place, const char **symbol);
// Refuses words from this place on.
vz_status vz_gpumd_end(const vz_gpumd_line *line, int place);

// Refuses a line, naming the file, the line and its keyword.
#define VZ_GPUMD_FAIL(line, ...) vz_gpumd_context(VZ_FAIL(VZ_BAD_INPUT, __VA_ARGS__), line)
#define VZ_GPUMD_REQUIRE(line, condition, ...)                                                     \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return VZ_GPUMD_FAIL(line, __VA_ARGS__);                                               \
    } while (0)

static inline vz_status vz_gpumd_context(vz_status status, const vz_gpumd_line *line) {
    vz_error_context(status, "%s:%lld: %s", line->path, (long long)line->number, line->words[0]);
    return status;
}
