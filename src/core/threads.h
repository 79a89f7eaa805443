// Dividing short loops among OpenMP's threads.
#pragma once

#include <stddef.h>

#define VZ_PRAGMA(text) _Pragma(#text)

// Runs the statement for each `part` from 0 to `parts` − 1, each on a thread. A single part stays
// out of OpenMP, whose smallest team costs a microsecond.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define VZ_IN_PARTS(part, parts, statement)                                                        \
    do {                                                                                           \
        const int vz_parts = (parts);                                                              \
        if (vz_parts > 1) {                                                                        \
            VZ_PRAGMA(omp parallel for schedule(static, 1) num_threads(vz_parts))                  \
            for (int part = 0; part < vz_parts; part++)                                            \
                statement;                                                                         \
        } else {                                                                                   \
            const int part = 0;                                                                    \
            statement;                                                                             \
        }                                                                                          \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)

// The same for work that allocates. If memory runs out in a part, the calling thread reports that
// once all have ended.
void vz_for_threads(int parts, void (*work)(const void *context, int part), const void *context);

typedef struct {
    size_t first, end;
} vz_span;

// A part of the items first … end − 1. Parts meet at multiples of `unit`.
static inline vz_span vz_span_of(size_t first, size_t end, size_t unit, int part, int parts) {
    const size_t start = first / unit, units = (end + unit - 1) / unit - start;
    const size_t low = (start + units * (size_t)part / (size_t)parts) * unit,
                 high = (start + units * (size_t)(part + 1) / (size_t)parts) * unit;
    return (vz_span){low > first ? low : first, high < end ? high : end};
}
