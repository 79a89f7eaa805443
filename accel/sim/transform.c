#include "accel/sim/transform.h"

#include <complex.h>
#include <string.h>

// Transforms the axis whose neighbours lie `stride` apart.
static void transform_axis(double complex *values, size_t count, size_t length, size_t stride,
                           int sign) {
    VZ_AUTO_FREE double complex *roots = VZ_NEW(double complex, 2 * length);
    double complex *line = roots + length;
    for (size_t n = 0; n < length; n++)
        roots[n] = cexp(CMPLX(0, sign * 2 * M_PI * (double)n / (double)length));
    for (size_t l = 0; l < count / length; l++) {
        double complex *first = values + l / stride * stride * length + l % stride;
        for (size_t k = 0; k < length; k++) {
            line[k] = 0;
            for (size_t n = 0, root = 0; n < length;
                 n++, root += root + k < length ? k : k - length)
                line[k] += first[n * stride] * roots[root];
        }
        for (size_t k = 0; k < length; k++)
            first[k * stride] = line[k];
    }
}

static double get(const vz_command *command, size_t n) {
    return command->value & VZ_DOUBLE_TRANSFORM ? ((const double *)command->from)[n]
                                                : (double)((const float *)command->from)[n];
}

static void put(const vz_command *command, size_t n, double value) {
    if (command->value & VZ_DOUBLE_TRANSFORM)
        ((double *)command->to)[n] = value;
    else
        ((float *)command->to)[n] = (float)value;
}

// Going back, a wave with a conjugate that is not stored counts twice, and the real part is kept.
void vz_sim_transform(const vz_command *command) {
    const bool is_inverse = command->value & VZ_INVERSE_TRANSFORM;
    const size_t count = command->size, length = (size_t)command->arguments[2].integer,
                 kept = length / 2 + 1;
    VZ_AUTO_FREE double complex *values = VZ_NEW(double complex, count);
    for (size_t n = 0; n < count; n++) {
        const size_t k = n % length, wave = n / length * kept + k;
        if (!is_inverse)
            values[n] = get(command, n);
        else if (k < kept)
            values[n] = (2 * k % length ? 2 : 1) *
                        CMPLX(get(command, 2 * wave), get(command, 2 * wave + 1));
    }
    for (size_t a = 3, stride = 1; a-- > 0; stride *= (size_t)command->arguments[a].integer)
        transform_axis(values, count, (size_t)command->arguments[a].integer, stride,
                       is_inverse ? 1 : -1);
    for (size_t n = 0; n < count; n++) {
        const size_t k = n % length, wave = n / length * kept + k;
        if (is_inverse) {
            put(command, n, creal(values[n]));
        } else if (k < kept) {
            put(command, 2 * wave, creal(values[n]));
            put(command, 2 * wave + 1, cimag(values[n]));
        }
    }
    if (is_inverse) // as cuFFT may
        memset((void *)command->from, 0xff,
               count / length * kept * 2 *
                   vz_scalar_size(command->value & VZ_DOUBLE_TRANSFORM ? VZ_DOUBLE : VZ_MIXED));
}
