#include "core/number.h"

#include "core/memory.h"

#include <endian.h>
#include <errno.h>
#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

__extension__ typedef unsigned __int128 uint128;

#define EIGHT(byte) (UINT64_C(0x0101010101010101) * (byte))

enum { MOST_DIGITS = 19, MOST_POWER = 64 }; // beyond these the C library reads a number
enum { EXACT_DIGITS = 15 };                 // a double holds so many without rounding

// 10^k is mantissa · 2^exponent, cut to 64 bits.
static struct {
    uint64_t mantissa;
    int exponent;
} powers[2 * MOST_POWER + 1];

static locale_t plain_locale; // a host program may have set another for OpenMP's threads

__attribute__((constructor)) static void prepare(void) {
    plain_locale = newlocale(LC_ALL_MASK, "C", NULL);
    for (int step = -1; step <= 1; step += 2) {
        uint128 mantissa = (uint128)1 << 127;
        for (int k = 0, exponent = -63; abs(k) <= MOST_POWER; k += step) {
            for (; !(mantissa >> 127); mantissa <<= 1)
                exponent--;
            powers[MOST_POWER + k].mantissa = (uint64_t)(mantissa >> 64);
            powers[MOST_POWER + k].exponent = exponent;
            mantissa = step > 0 ? mantissa / 8 * 5 : mantissa / 5;
            exponent += step > 0 ? 4 : -1;
        }
    }
}

// Rounds digits · 10^power to a double. Its leading 64 bits come out at most 4 too low, so they
// decide the rounding unless they lie that close below a tie; the result is then false.
static bool round_decimal(uint64_t digits, int power, uint64_t *bits) {
    *bits = 0;
    if (digits == 0)
        return true;
    const int zeros = __builtin_clzll(digits);
    uint64_t top =
        (uint64_t)((uint128)(digits << zeros) * powers[MOST_POWER + power].mantissa >> 64);
    const int shift = !(top >> 63);
    top <<= shift;
    const int exponent = powers[MOST_POWER + power].exponent + 127 - zeros - shift;
    // The leading bit adds 1 to the exponent's field, and so does a carry out of the mantissa.
    *bits = ((uint64_t)(exponent + 1022) << 52) + (top >> 11) + (top >> 10 & 1);
    return ((0x400 - top) & 0x7ff) > 4;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline int sign_length(const char *text) {
    return ((*text - '+') & ~2) == 0; // '-' is two further on
}

static inline const char *take_digits(const char *text, uint64_t *digits) {
    for (; is_digit(*text); text++)
        *digits = 10 * *digits + (uint64_t)(*text - '0');
    return text;
}

// Eight characters, with the digits among them as the numbers 0 to 9.
static inline uint64_t load_eight(const char *text) {
    uint64_t x;
    memcpy(&x, text, sizeof x);
    return le64toh(x) ^ EIGHT('0');
}

// The high bit is set in the first byte that is no digit, and in none before it.
static inline uint64_t find_others(uint64_t x) {
    return (x | (x + EIGHT(0x76))) & EIGHT(0x80);
}

// Joins neighbouring digits, then pairs, then fours.
static inline uint64_t join_eight(uint64_t x) {
    x = x * (1 + (10 << 8)) >> 8 & 0x00ff00ff00ff00ff;
    x = x * (1 + (100 << 16)) >> 16 & 0x0000ffff0000ffff;
    return x * (1 + (UINT64_C(10000) << 32)) >> 32;
}

// The second eight are taken without a branch, since their number varies from word to word.
static inline const char *take_fraction(const char *text, const char *limit, uint64_t *digits) {
    static const uint64_t tens[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    if (limit - text < 16)
        return take_digits(text, digits);
    if (!find_others(load_eight(text))) {
        *digits = tens[8] * *digits + join_eight(load_eight(text));
        text += 8;
    }
    const uint64_t x = load_eight(text);
    const unsigned count =
        ((unsigned)__builtin_ctzll(find_others(x) >> 7 | UINT64_C(1) << 63) + 1) / 8;
    *digits = tens[count] * *digits + join_eight(x << (32 - 4 * count) << (32 - 4 * count));
    return count < 8 ? text + count : take_digits(text + count, digits);
}

// Leaves an 'e' that no digits follow.
static inline const char *take_exponent(const char *text, int64_t *power) {
    if (*text != 'e' && *text != 'E')
        return text;
    const char *first = text + 1 + sign_length(text + 1);
    uint64_t size = 0;
    const char *end = take_digits(first, &size);
    size = end - first > 9 ? INT32_MAX : size;
    *power += text[1] == '-' ? -(int64_t)size : (int64_t)size;
    return end == first ? text : end;
}

// The rest of a number with an exponent or many digits. Kept apart, it spares short ones the saving
// of registers.
__attribute__((noinline)) static const char *finish_real(const char *text, const char *end,
                                                         uint64_t digits, int64_t count,
                                                         int64_t power, double *value) {
    const char *first = text + sign_length(text);
    for (; count > MOST_DIGITS && (*first == '0' || *first == '.'); first++)
        count -= *first == '0';
    end = take_exponent(end, &power);
    uint64_t bits;
    if (count <= MOST_DIGITS && llabs(power) <= MOST_POWER &&
        round_decimal(digits, (int)power, &bits)) {
        bits |= (uint64_t)(*text == '-') << 63;
        memcpy(value, &bits, sizeof bits);
        return end;
    }
    *value = strtod_l(text, NULL, plain_locale);
    return isfinite(*value) ? end : NULL;
}

// strtod() would take several times as long as everything else that a reader does.
const char *vz_scan_real(const char *text, const char *limit, double *value) {
    const char *first = text + sign_length(text);
    uint64_t digits = 0;
    const char *end = take_digits(first, &digits);
    int64_t count = end - first, power = 0;
    if (*end == '.') {
        const char *fraction = end + 1;
        end = take_fraction(fraction, limit, &digits);
        power = fraction - end;
        count -= power;
    }
    if (count == 0)
        return NULL;
    if (count <= EXACT_DIGITS && (*end | 0x20) != 'e') { // both doubles are exact
        static const double tens[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                      1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
        static const double signs[] = {1, -1};
        *value = signs[*text == '-'] * ((double)(int64_t)digits / tens[-power]);
        return end;
    }
    return finish_real(text, end, digits, count, power, value);
}

static bool parse_fortran_exponent(const char *word, const char *mantissa_end, double *value) {
    const char *exponent = mantissa_end;
    if (*exponent == 'd' || *exponent == 'D')
        exponent++;
    else if (!strchr("+-", *exponent) || strlen(exponent) != 4 || !strchr(word, '.'))
        return false; // the letter is dropped only before three digits
    VZ_AUTO_FREE char *plain = vz_format("%.*se%s", (int)(mantissa_end - word), word, exponent);
    const char *limit = plain + strlen(plain);
    return vz_scan_real(plain, limit, value) == limit;
}

bool vz_parse_real(const char *word, double *value) {
    while (*word == ' ')
        word++;
    *value = 0;
    const char *end = vz_scan_real(word, word + strlen(word), value);
    return end && (*end == '\0' || parse_fortran_exponent(word, end, value));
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

// Writes a number below 10⁸ as eight digits: halves it into fours, then pairs, then digits.
static inline void print_eight(uint64_t x, char *text) {
    x = x / 10000 | x % 10000 << 32;
    uint64_t high = x * 5243 >> 19 & 0x0000007f0000007f; // each half over 100
    x = high | (x - 100 * high) << 16;
    high = x * 103 >> 10 & 0x000f000f000f000f; // each quarter over 10
    x = htole64((high | (x - 10 * high) << 8) | EIGHT('0'));
    memcpy(text, &x, sizeof x);
}

// Writes digits / 10^decimals, which has `whole` digits before the point, without trailing zeros.
static size_t print_decimal(uint64_t digits, int whole, int decimals, char *text) {
    enum { WIDTH = 24, E8 = 100000000 };
    char padded[2 * WIDTH] = "";
    print_eight(digits / E8 / E8, padded);
    print_eight(digits / E8 % E8, padded + 8);
    print_eight(digits % E8, padded + 16);
    memcpy(text, padded + WIDTH - decimals - whole, 8);
    text[whole] = '.';
    memcpy(text + whole + 1, padded + WIDTH - decimals, WIDTH);
    for (; decimals > 0 && digits % 10 == 0; digits /= 10)
        decimals--;
    const int length = whole + (decimals > 0) + decimals;
    text[length] = '\0';
    return (size_t)length;
}

// The C library would take longer to print an atom than a neural potential takes to compute it.
// Checkpoints hold a hash of a model's text, so the digits must stay as they are.
size_t vz_print_real(double value, char text[VZ_REAL_TEXT]) {
    static const long double scales[] = {1e11L, 1e12L, 1e13L, 1e14L, 1e15L, 1e16L, 1e17L,
                                         1e18L, 1e19L, 1e20L, 1e21L, 1e22L, 1e23L};
    const double size = fabs(value);
    if (!(size < 1e5) || (size < 1e-6 && size > 0) || LDBL_MANT_DIG < 64)
        return (size_t)strfromd(text, VZ_REAL_TEXT, "%.17g", value);
    const size_t sign = signbit(value) != 0;
    const int whole = 1 + (size >= 10) + (size >= 100) + (size >= 1000) + (size >= 10000);
    text[0] = '-';
    // 17 digits always suffice, but would show 4.078 as 4.0780000000000003.
    const int64_t short_digits = (int64_t)(size * 1e10 + 0.5);
    if ((double)short_digits / 1e10 == size)
        return sign + print_decimal((uint64_t)short_digits, whole, 10, text + sign);
    // The scale is exact, and the product is off by less than a hundredth of the 17th digit.
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    int decimals = 15 - (((int)(bits >> 52) - 1023) * 1233 >> 12); // 1233/4096 is log₁₀ 2
    decimals += (long double)size * scales[decimals - 11] < 1e16L;
    const int64_t digits = llrintl((long double)size * scales[decimals - 11]);
    return sign + print_decimal((uint64_t)digits, whole, decimals, text + sign);
}
