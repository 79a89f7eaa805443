// Reading text files line by line: gzipped or not, with any line ending and an optional UTF-8 mark.
#pragma once

#include "core/memory.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char *path;          // NULL in a piece
    int64_t line_number; // of the latest line, from 1
    struct gzFile_s *file;
    vz_buffer buffer; // zero-terminated; bytes from `next` on are unread
    size_t next;
    bool at_end;
    bool is_plain; // the buffer holds no carriage return and no zero byte
} vz_text;

// Close it also after a failure.
vz_status vz_text_open(const char *path, vz_text *text);
// A copy of `content`, read as if it were the file `name`.
vz_text vz_text_of(const char *name, const char *content);
void vz_text_close(vz_text *text);

// The unread text, without consuming it: 64 kB of it or more, or all that is left.
vz_status vz_text_peek(vz_text *text, const char **ahead);

// The next line without its ending, or NULL at the end. The caller may change it, until the next
// call.
vz_status vz_text_line(vz_text *text, char **line);
// Likewise, passing over blank lines.
vz_status vz_text_filled_line(vz_text *text, char **line);

// Takes bytes as they are, for a file whose lines are followed by binary data. `*bytes` is NULL if
// fewer are left, and lasts until the next call.
vz_status vz_text_bytes(vz_text *text, size_t count, const char **bytes);

// Moves some whole lines, or none at the end, into a piece that another thread may read.
// Zero-initialise the piece at first. It counts its lines from 1, and leaves it to the caller to
// place a fault and to move the text's `line_number` on.
vz_status vz_text_take_piece(vz_text *text, vz_text *piece);

// In a file that is not compressed: where the next line begins, and moving there.
bool vz_text_is_seekable(vz_text *text);
int64_t vz_text_offset(vz_text *text);
vz_status vz_text_seek(vz_text *text, int64_t offset, int64_t lines_before);

// CR CR LF is what becomes of CRLF when it is converted for Windows once more.
static inline size_t vz_text_ending_length(const char *ending) {
    if (ending[0] != '\r')
        return ending[0] != '\0';
    return ending[1] == '\n' ? 2 : ending[1] == '\r' && ending[2] == '\n' ? 3 : 1;
}

// Cuts the next word off a line, or returns NULL.
char *vz_text_word(char **line);
// Cuts a line into words. Returns their number, and stores up to `most`.
int vz_text_split(char *line, char **words, int most);
// Likewise for an array, in which brackets, commas and quotes count as blanks.
int vz_text_split_array(char *value, char **words, int most);

typedef struct {
    char *text;
    double value; // NaN unless the word is a finite number
} vz_word;

// Likewise for a line of this text, reading its numbers in the same pass.
int vz_text_split_numbers(const vz_text *text, char *line, vz_word *words, int most);

// Refuse a word of the latest line that is not a number, saying what it was meant to be.
vz_status vz_text_real(const vz_text *text, const char *word, const char *what, double *value);
vz_status vz_text_integer(const vz_text *text, const char *word, const char *what, int64_t *value);

// Refuses the latest line, naming the file and the line.
#define VZ_TEXT_FAIL(text, ...) vz_text_context(VZ_FAIL(VZ_BAD_INPUT, __VA_ARGS__), text)
#define VZ_TEXT_REQUIRE(text, condition, ...)                                                      \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return VZ_TEXT_FAIL(text, __VA_ARGS__);                                                \
    } while (0)

static inline vz_status vz_text_context(vz_status status, const vz_text *text) {
    if (text->path)
        vz_error_context(status, "%s:%lld", text->path, (long long)text->line_number);
    return status;
}

// As vz_text_real(), for a word that has been read.
static inline vz_status vz_word_real(const vz_text *text, vz_word word, const char *what,
                                     double *value) {
    *value = word.value;
    return isnan(word.value) ? vz_text_real(text, word.text, what, value) : VZ_OK;
}
