// What `phonons` and `elastic` share: a whole structure, and a series of calculations on copies of
// it. Forces are in double precision, since differences of them are taken.
#pragma once

#include "accel/compute.h"
#include "io/results/quantities.h"
#include "solid/series.h"
#include "solid/whole.h"
#include "system/system.h"

typedef struct {
    vz_comm comm;
    const vz_potential *potential;
    const vz_compute *compute;
    const vz_monitor *monitor;
    const vz_node *given;
    vz_structure atoms; // whole
    vz_series series;
    vz_quantities results;
    vz_buffer texts;   // the results' attributes: a name and its text, each ended by a zero
    vz_buffer summary; // whole lines
} vz_statics;

// Adds a dataset of doubles with this shape to the results, and returns it, zeroed.
#define VZ_RESULT(job, name, unit, ...)                                                            \
    ((double *)vz_quantities_add(                                                                  \
        &(job)->results, name, unit, VZ_H5_DOUBLE,                                                 \
        (vz_h5_shape){(int)VZ_COUNT(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}}))
void vz_statics_add_number(vz_statics *job, const char *name, const char *unit, double value);
void vz_statics_add_text(vz_statics *job, const char *name, const char *text);
void vz_statics_add_cell(vz_statics *job, const vz_cell *cell); // with zeros for its open vectors

// Writes the results and the summary as an HDF5 file.
vz_status vz_statics_write(const vz_statics *job, const char *format, const char *path);
void vz_statics_free(vz_statics *job);

// A whole structure as a system on this team. Free it also after a failure.
vz_status vz_statics_system(const vz_statics *job, vz_comm team, const vz_structure *whole,
                            bool deforms, vz_system *system);
// Fills zeroed forces, [atom][3], on all ranks of the system.
vz_status vz_statics_forces(vz_system *system, double *forces);

typedef struct {
    double cutoff;      // Å
    double range;       // Å; moving an atom changes no force further away. It may be infinite.
    double local_range; // Å; likewise, of the local terms alone
    bool passes_messages, is_tabulated;
    double largest_force; // eV/Å, on the coordinates that are not fixed
    vz_tensor virial;     // eV
} vz_survey;

// Evaluates a whole structure. Refuses, or tells the user, what is wrong with it for this
// potential.
vz_status vz_statics_survey(const vz_statics *job, const vz_structure *whole, vz_survey *survey);

// Relaxes the atoms, and unless the pressure in GPa is NaN the cell, as one batch.
vz_status vz_statics_relax(vz_statics *job, double pressure, vz_structure *whole);

// The state of a strained cell.
typedef struct {
    double energy;                    // eV
    vz_tensor virial, clamped_virial; // eV; the second before the atoms relax
    double is_outside;                // of the potential's range, if 1
} vz_strained_state;

// One batch. The strains are logarithmic, along vz_periodic_axes(). If `relaxed` is not NULL, it
// receives the structures, which the caller frees.
vz_status vz_statics_strain(vz_statics *job, const vz_structure *whole, const vz_tensor *strains,
                            int count, bool relaxes, vz_strained_state *states,
                            vz_structure *relaxed);

// The Cartesian map of such a strain.
vz_tensor vz_strain_map(const vz_cell *cell, vz_tensor strain);
