// The second line of an XYZ frame: free text, or the key=value pairs of extended XYZ.
#pragma once

#include "core/cell.h"
#include "core/units.h"
#include "io/structure/structure_hints.h"
#include "io/text/text.h"

typedef enum {
    VZ_COLUMN_SPECIES,
    VZ_COLUMN_ATOMIC_NUMBER,
    VZ_COLUMN_POSITION,
    VZ_COLUMN_VEL,  // GPUMD's
    VZ_COLUMN_VELO, // OVITO's and libAtoms'
    VZ_COLUMN_VELOCITIES,
    VZ_COLUMN_MOMENTA, // ASE's
    VZ_COLUMN_MASSES,  // ASE's
    VZ_COLUMN_MASS,    // GPUMD's and OVITO's
    VZ_COLUMN_CHARGE,
    VZ_COLUMN_MOVE_MASK,
    VZ_COLUMN_POTENTIAL,
    VZ_COLUMN_FORCES,
    VZ_COLUMN_BORN_CHARGES,
    VZ_COLUMN_REQUESTED,
    VZ_COLUMN_COUNT
} vz_xyz_column;

enum { VZ_MAX_XYZ_WORDS = 100000 }; // in an atom's line

typedef struct {
    vz_cell cell;
    double time; // NaN if absent
    bool has_lattice, has_pbc, has_properties, has_step;
    int words;                  // in an atom's line; plain XYZ may have more
    int start[VZ_COLUMN_COUNT]; // each column's first word
    int width[VZ_COLUMN_COUNT]; // 0 if the column is absent
    vz_custom_data custom;      // without rows
    vz_buffer custom_words;     // ints: where the words of its columns are in an atom's line
} vz_xyz_header;

// Changes `line`. The message names neither file nor line. Free the header also after a failure.
vz_status vz_xyz_header_parse(char *line, const vz_structure_hints *hints, vz_xyz_header *header);
void vz_xyz_header_free(vz_xyz_header *header);

// In ASE's units. The reader knows an unchanged momentum by its being exactly this.
static inline double vz_xyz_momentum(const vz_atom *atom, int axis) {
    return atom->mass * VZ_ASE_TIME * atom->velocity[axis];
}
