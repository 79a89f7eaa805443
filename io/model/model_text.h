// What the text formats of models share.
#pragma once

#include "io/model/model.h"

enum { VZ_MOST_HEADER_NUMBERS = 2 * VZ_LAST_ELEMENT + 2 };

typedef struct {
    int count;
    double values[VZ_MOST_HEADER_NUMBERS];
} vz_header_line;

// Reads a line that starts with `keyword`, and returns the rest of it.
vz_status vz_model_read_keyword(vz_text *text, const char *keyword, char **rest);
// Reads such a line with between `least` and `most` numbers.
vz_status vz_model_read_line(vz_text *text, const char *keyword, int least, int most,
                             vz_header_line *line);
vz_status vz_model_to_size(const vz_text *text, const char *what, double value, int least, int most,
                           int *size);

// Each sets its part of the model, or refuses it. The elements are a count and then the symbols.
vz_status vz_model_parse_elements(const vz_text *text, char *line, vz_model *model);
vz_status vz_model_set_cutoffs(const vz_text *text, int type, const double pair[2],
                               vz_model *model);
vz_status vz_model_check_zbl(const vz_text *text, const vz_model *model);

// Appends the file's remaining numbers to `stored` as doubles, and refuses any other count.
vz_status vz_model_read_numbers(vz_text *text, size_t expected, vz_buffer *stored);
// Likewise, but it also takes exactly `extra` numbers more.
vz_status vz_model_read_numbers_or_more(vz_text *text, size_t expected, size_t extra,
                                        vz_buffer *stored);

void vz_model_print_elements(const vz_model *model, vz_buffer *text);
// Appends the keyword and the numbers as one line.
void vz_model_print_line(const char *keyword, const double *values, size_t count, vz_buffer *text);
// Appends a line for each number.
void vz_model_print_numbers(const double *values, size_t count, vz_buffer *text);
