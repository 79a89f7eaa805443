// The rows of /thermo from which the electric analyses work. One rank reads them, since a row holds
// only a few numbers.
#pragma once

#include "analysis/job.h"

typedef struct {
    vz_structure_file source;
    const char *path;
    int64_t first, rows;
} vz_thermo_series;

// Opens the chosen rows. `column` must exist, which md stores with `key`. Close the series also
// after a failure.
vz_status vz_thermo_series_open(vz_analysis *job, const char *column, const char *key,
                                vz_thermo_series *series);
void vz_thermo_series_close(vz_thermo_series *series);

bool vz_thermo_series_has(const vz_thermo_series *series, const char *column);
// Reads `count` values from the series's row `first` on. The column's name has two parts.
void vz_thermo_series_read(const vz_thermo_series *series, const char *quantity, const char *part,
                           int64_t first, int64_t count, double *values);
// All of a column. The caller frees the values.
double *vz_thermo_series_column(const vz_thermo_series *series, const char *quantity,
                                const char *part);
double vz_thermo_series_mean(const vz_thermo_series *series, const char *column);

// Refuses rows in which Born charges have ceased to give a dipole.
vz_status vz_thermo_series_check_dipole(const vz_thermo_series *series);

extern const char *const vz_vector_endings[3];

// The equilibrium that the rows sample.
typedef struct {
    double interval;    // fs
    double temperature; // K
    double volume;      // Å³; 0 unless the cell repeats in all directions
} vz_sampled_state;

// Refuses rows of several stages, of a ramp, or at uneven times. Adds a line to the summary.
vz_status vz_thermo_series_state(vz_analysis *job, const vz_thermo_series *series,
                                 vz_sampled_state *state);
