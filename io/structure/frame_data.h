// What a frame holds besides its atoms, for the formats other than XYZ. It goes by the names that
// extended XYZ would give it, and so becomes a label, a requested column or custom data alike.
#pragma once

#include "io/structure/structure_hints.h"

// Some neighbouring numbers of each atom's row.
typedef struct {
    char name[VZ_LABEL_NAME];
    int start, width;
    bool is_integer;
    bool is_stale; // once atoms move, even if its name is not that of a result
} vz_frame_column;

// Hands the columns to whoever the hints say wants them. The rows of the frame's slice lie `stride`
// doubles apart. Call it once for a frame, before its pairs.
void vz_frame_give_columns(const vz_structure_hints *hints, vz_structure *frame,
                           const vz_frame_column *columns, size_t count, const double *rows,
                           size_t stride);

// Likewise for a key=value pair that is stale once atoms move.
vz_status vz_frame_give_pair(const vz_structure_hints *hints, vz_structure *frame, const char *key,
                             const double *values, int count);

// The reverse, for writers.

// Reads a custom pair of `count` numbers. False, with `values` unchanged, if there is none.
bool vz_frame_find_pair(const vz_structure *frame, const char *key, double *values, int count);

// Steps through the custom columns: zero-initialise `column` and `*cursor` at first. A column's
// `start` counts words, and `*type` is its letter in Properties.
bool vz_frame_next_column(const vz_structure *frame, size_t *cursor, vz_frame_column *column,
                          char *type);

// The slice's values of a custom column of numbers, or NULL if there is none of that name and
// width. A word that is no number gives NaN. The caller frees them.
double *vz_frame_find_column(const vz_structure *frame, const char *name, int width);

// Moves from the start of an atom's custom row, or the end of a word, to the end of a later one.
const char *vz_frame_skip_words(const char *row, int count);
