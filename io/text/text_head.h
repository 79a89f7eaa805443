// Looks at the first lines of a text without consuming them, to tell what follows.
#pragma once

#include <stdbool.h>

enum { VZ_HEAD_LINE = 256 };

typedef struct {
    char text[VZ_HEAD_LINE]; // its start, without leading blanks
    int numbers;             // how many of its first words are numbers
    bool exists;
} vz_head_line;

// Returns the line at `*head`, and moves that on to the next.
vz_head_line vz_head_next(const char **head);
// Likewise, passing over blank lines.
vz_head_line vz_head_next_filled(const char **head);

// Whether `text` starts so, in any case.
bool vz_starts_with(const char *text, const char *start);
