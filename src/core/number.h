// Numbers as people and programs write them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Reads the decimal number at the start of a zero-terminated text, to the nearest double. Returns
// its end, or NULL if there is no finite one. The bytes before `limit` must be readable.
const char *vz_scan_real(const char *text, const char *limit, double *value);

// Each of these takes a whole word and is false if it is anything else.

// A finite decimal number, Fortran's 1.0D+02 and 1.0-100 included.
bool vz_parse_real(const char *word, double *value);
// An integer, which may be written as 1e5 or 3.0.
bool vz_parse_integer(const char *word, int64_t *value);
// T, true, yes, on or 1, and their opposites, in any case.
bool vz_parse_bool(const char *word, bool *value);

enum { VZ_REAL_TEXT = 32 };

// Writes digits that read back as the same double, and returns their length.
size_t vz_print_real(double value, char text[VZ_REAL_TEXT]);
