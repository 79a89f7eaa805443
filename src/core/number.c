#include "core/number.h"

#include "core/memory.h"

#include <errno.h>
#include <float.h>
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

// Writes digits / 10^decimals without trailing zeros, and returns the length.
static size_t print_decimal(uint64_t digits, int decimals, char *text) {
    char reversed[VZ_REAL_TEXT];
    int count = 0, skipped = 0;
    for (; digits > 0 || count <= decimals; digits /= 10)
        reversed[count++] = (char)('0' + digits % 10);
    while (skipped < decimals && reversed[skipped] == '0')
        skipped++;
    size_t length = 0;
    while (count > skipped) {
        if (count == decimals)
            text[length++] = '.';
        text[length++] = reversed[--count];
    }
    text[length] = '\0';
    return length;
}

// The C library would take longer to print an atom than a neural potential takes to compute it.
size_t vz_print_real(double value, char text[VZ_REAL_TEXT]) {
    const double size = fabs(value);
    if (!(size < 1e5) || (size < 1e-6 && size > 0) || LDBL_MANT_DIG < 64)
        return (size_t)strfromd(text, VZ_REAL_TEXT, "%.17g", value);
    const size_t sign = signbit(value) != 0;
    text[0] = '-';
    // 17 digits always suffice, but would show 4.078 as 4.0780000000000003.
    const int64_t short_digits = (int64_t)(size * 1e10 + 0.5);
    if ((double)short_digits / 1e10 == size)
        return sign + print_decimal((uint64_t)short_digits, 10, text + sign);
    // The power is exact, and the product is off by less than a hundredth of the 17th digit.
    int decimals = 12;
    long double power = 1e12L;
    for (; (long double)size * power < 1e16L; power *= 10)
        decimals++;
    return sign +
           print_decimal((uint64_t)llrintl((long double)size * power), decimals, text + sign);
}
