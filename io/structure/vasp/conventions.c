#include "io/structure/vasp/conventions.h"

#include "core/atoms.h"
#include "core/elements.h"
#include "core/number.h"

#include <ctype.h>
#include <string.h>

#define ALIGNED 1e-5 // a vector's component of this share of its length counts as none

vz_status vz_vasp_numbers(const vz_text *text, char **line, const char *what, int count,
                          double *values) {
    const char *limit = text->buffer.data + text->buffer.size;
    for (int n = 0; n < count; n++) {
        while (**line == ' ')
            ++*line;
        char *end = (char *)vz_scan_real(*line, limit, &values[n]);
        // Without a point, the digits after a minus are an exponent.
        if (end && (*end == ' ' || *end == '\0' ||
                    (*end == '-' && end[1 + strspn(end + 1, "0123456789")] == '.')))
            *line = end;
        else
            VZ_TRY(vz_text_real(text, vz_text_word(line), what, &values[n]));
    }
    return VZ_OK;
}

int vz_vasp_element(const char *name) {
    char symbol[4] = "";
    for (int n = 0; n < 3 && isalpha((unsigned char)name[n]); n++)
        symbol[n] = name[n];
    return vz_element_find(symbol);
}

int vz_vasp_fixed_axes(const vz_cell *cell, int fixed_vectors) {
    unsigned free_axes = 0;
    int free_vectors = 0;
    for (int a = 0; a < 3; a++) {
        if (fixed_vectors >> a & 1)
            continue;
        free_vectors++;
        for (int k = 0; k < 3; k++)
            free_axes |= (unsigned)(fabs(cell->vectors[a][k]) > ALIGNED * vz_norm(cell->vectors[a]))
                         << k;
    }
    return __builtin_popcount(free_axes) == free_vectors ? VZ_FIXED_XYZ ^ (int)free_axes : -1;
}
