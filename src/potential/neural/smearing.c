#include "potential/neural/charges.h"

enum { MOST_TERMS = 32 };

// Interpolates at Chebyshev's nodes, and multiplies the series out.
void vz_smeared_coulomb_fit(double splitting, double range, int terms, double *coefficients) {
    long double values[MOST_TERMS], sums[MOST_TERMS] = {0};
    for (int n = 0; n < terms; n++) {
        const long double r = range * cosl(M_PIl * (n + 0.5L) / (2 * terms));
        values[n] = erfl(splitting * r) / r;
    }
    long double before[MOST_TERMS + 1] = {0, 1}, current[MOST_TERMS + 1] = {1}; // T₋₁ = T₁, and T₀
    for (int k = 0; k < terms; k++) {
        long double weight = 0;
        for (int n = 0; n < terms; n++)
            weight += (k ? 2 : 1) * values[n] * cosl(k * M_PIl * (n + 0.5L) / terms) / terms;
        for (int power = terms - 1; power >= 0; power--) {
            const long double next = (power ? 2 * current[power - 1] : 0) - before[power];
            sums[power] += weight * current[power];
            before[power] = current[power];
            current[power] = next;
        }
    }
    for (int power = 0; power < terms; power++)
        coefficients[power] = (double)sums[power];
}
