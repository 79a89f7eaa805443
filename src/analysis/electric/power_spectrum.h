// The power spectrum of a signal's rate of change by Welch's method: the mean of the periodograms
// of segments that overlap by half, under a Hann window. Consecutive segments form blocks, whose
// scatter gives the errors.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t last;     // the frequencies are 0 … last times 1/(2·last·interval)
    double interval; // fs
    size_t segments, blocks;
    double *sums; // [block][frequency]; each block's mean
} vz_power_spectrum;

// For signals of `samples` values, of which a segment has 2·last. FFTW must be loaded.
vz_power_spectrum vz_power_spectrum_make(size_t samples, size_t last, double interval);
void vz_power_spectrum_free(vz_power_spectrum *spectrum);

// Adds `weight` times the one-sided density in 1/THz, whose integral is the mean square of the
// rate. Unless the signal `is_rate` itself, that is taken from its differences.
void vz_power_spectrum_add(vz_power_spectrum *spectrum, const double *signal, bool is_rate,
                           double weight);

// The mean over the blocks at each frequency, and its standard error, unless that is NULL.
void vz_power_spectrum_average(const vz_power_spectrum *spectrum, double *values, double *errors);
