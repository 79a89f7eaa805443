#include "eig/tridiagonal.h"

#include "core/memory.h"
#include "eig/lapack.h"

#include <float.h>
#include <math.h>

// Sturm's sequence.
int vz_tridiagonal_count_below(vz_tridiagonal t, double energy) {
    int count = 0;
    double pivot = 1;
    for (int j = 0; j < t.size; j++) {
        pivot = t.alpha[j] - energy - (j > 0 ? t.beta[j - 1] * t.beta[j - 1] / pivot : 0);
        if (pivot == 0)
            pivot = DBL_MIN;
        count += pivot < 0;
    }
    return count;
}

double vz_tridiagonal_value(vz_tridiagonal t, int index) {
    VZ_AUTO_FREE double *values = VZ_NEW(double, t.size);
    VZ_AUTO_FREE lapack_int *blocks = VZ_NEW(lapack_int, 2 * t.size);
    lapack_int count, splits;
    vz_lapack.dstebz('I', 'E', t.size, 0, 0, index + 1, index + 1, 0, t.alpha, t.beta, &count,
                     &splits, values, blocks, blocks + t.size);
    return values[0];
}

static double christoffel(vz_tridiagonal t, double energy) {
    double now = 1, before = 0, sum = 1;
    for (int j = 0; j + 1 < t.size && sum < 1e100; j++) {
        const double next =
            ((energy - t.alpha[j]) * now - (j ? t.beta[j - 1] * before : 0)) / t.beta[j];
        before = now;
        now = next;
        sum += now * now;
    }
    return 1 / sum;
}

// In a gap the bound has spikes at the Ritz values.
double vz_tridiagonal_most_weight(vz_tridiagonal t, double low, double high) {
    const double weight = fmax(christoffel(t, low), christoffel(t, high));
    if (vz_tridiagonal_count_below(t, low) == vz_tridiagonal_count_below(t, high))
        return weight;
    return fmax(weight,
                vz_tridiagonal_cluster(t, (low + high) / 2, 0.501 * (high - low), NULL).weight);
}

vz_ritz_cluster vz_tridiagonal_cluster(vz_tridiagonal t, double energy, double width,
                                       double *coefficients) {
    const size_t size = (size_t)t.size;
    VZ_AUTO_FREE double *values = VZ_NEW(double, size);
    VZ_AUTO_FREE lapack_int *blocks = VZ_NEW(lapack_int, 3 * size);
    lapack_int count = 0, splits;
    vz_lapack.dstebz('V', 'B', t.size, energy - width, energy + width, 0, 0, 0, t.alpha, t.beta,
                     &count, &splits, values, blocks, blocks + size);
    VZ_AUTO_FREE double *vectors = VZ_NEW(double, size *(size_t)count);
    if (count > 0)
        vz_lapack.dstein(LAPACK_COL_MAJOR, t.size, t.alpha, t.beta, count, values, blocks,
                         blocks + size, vectors, t.size, blocks + 2 * size);
    double weight = 0, last = 0;
    for (size_t c = 0; c < (size_t)count; c++) {
        weight += vectors[c * size] * vectors[c * size];
        last += vectors[c * size] * vectors[c * size + size - 1];
    }
    const double factor = weight > 0 ? 1 / sqrt(weight) : 0;
    for (size_t j = 0; j < size && coefficients; j++) {
        coefficients[j] = 0;
        for (size_t c = 0; c < (size_t)count; c++)
            coefficients[j] += factor * vectors[c * size] * vectors[c * size + j];
    }
    return (vz_ritz_cluster){weight, factor * fabs(last) * t.beta[size - 1]};
}
