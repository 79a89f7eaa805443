#include "core/number.h"

#include "core/memory.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static bool parse_fortran_exponent(const char *word, const char *mantissa_end, double *value) {
    const char *exponent = mantissa_end;
    if (*exponent == 'd' || *exponent == 'D')
        exponent++;
    else if (!strchr("+-", *exponent) || strlen(exponent) != 4 || !strchr(word, '.'))
        return false; // the letter is dropped only before three digits
    VZ_AUTO_FREE char *plain = vz_format("%.*se%s", (int)(mantissa_end - word), word, exponent);
    char *end;
    *value = strtod(plain, &end);
    return *end == '\0';
}

bool vz_parse_real(const char *word, double *value) {
    char *end;
    *value = strtod(word, &end);
    if (end == word || strpbrk(word, "xX"))
        return false;
    return (*end == '\0' || parse_fortran_exponent(word, end, value)) && isfinite(*value);
}

bool vz_parse_integer(const char *word, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(word, &end, 10);
    if (end != word && *end == '\0')
        return errno == 0;
    double real;
    if (!vz_parse_real(word, &real) || real != rint(real) || fabs(real) > 0x1p53)
        return false;
    *value = (int64_t)real;
    return true;
}

bool vz_parse_bool(const char *word, bool *value) {
    static const char *const words[] = {"f",   "t",   "false", "true", "no",
                                        "yes", "off", "on",    "0",    "1"};
    for (size_t w = 0; w < VZ_COUNT(words); w++)
        if (strcasecmp(word, words[w]) == 0) {
            *value = w % 2;
            return true;
        }
    return false;
}

size_t vz_print_real(double value, char text[VZ_REAL_TEXT]) {
    // 17 digits always suffice, but would show 4.078 as 4.0780000000000003.
    const bool is_short = fabs(value) < 1e5 && rint(value * 1e10) / 1e10 == value;
    return (size_t)strfromd(text, VZ_REAL_TEXT, is_short ? "%.15g" : "%.17g", value);
}
