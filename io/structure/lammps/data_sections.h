// The text of a LAMMPS data file, parsed but not yet interpreted. Private to its reader.
#pragma once

#include "io/structure/id_order.h"
#include "io/structure/structure_hints.h"
#include "io/text/text.h"
#include "mpi/comm.h"

enum { VZ_LAMMPS_LABEL = 32 };

// A row of Atoms or of Velocities.
typedef struct {
    vz_row_tag tag;
    double vector[3];
    double charge; // if the row could be of a style that has one; else NaN
    int types[2];  // from 0; they differ if the row could be of the charge or the molecular style
    bool seems_electron; // its "coordinates" are written like a charge, a spin and a radius
} vz_lammps_row;

typedef struct {
    double mass; // 0 if not given
    char label[VZ_LAMMPS_LABEL], comment[VZ_LAMMPS_LABEL];
} vz_lammps_type;

typedef struct {
    int64_t atom_count, type_count;
    vz_cell cell;
    double origin[3];
    vz_lammps_units units;
    vz_lammps_type types[VZ_MAX_FILE_TYPES];
    bool has_atoms, has_velocities;
    vz_buffer atoms, velocities; // of vz_lammps_row: this rank's slice of each section
} vz_lammps_sections;

// Not collective: the communicator only selects the slice. The caller frees the rows.
vz_status vz_lammps_sections_read(vz_comm comm, vz_text *text, vz_lammps_sections *sections);
