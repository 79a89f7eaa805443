// The items before the atoms of a dump's frame. Private to its reader.
#pragma once

#include "io/structure/frame_data.h"
#include "io/text/text.h"

// The columns that Verlitz interprets. The four kinds of coordinates come in order of preference.
typedef enum {
    VZ_DUMP_XU,
    VZ_DUMP_XSU = VZ_DUMP_XU + 3,
    VZ_DUMP_X = VZ_DUMP_XSU + 3,
    VZ_DUMP_XS = VZ_DUMP_X + 3,
    VZ_DUMP_IX = VZ_DUMP_XS + 3,
    VZ_DUMP_VX = VZ_DUMP_IX + 3,
    VZ_DUMP_FX = VZ_DUMP_VX + 3,
    VZ_DUMP_ID = VZ_DUMP_FX + 3,
    VZ_DUMP_TYPE,
    VZ_DUMP_ELEMENT,
    VZ_DUMP_LABEL,
    VZ_DUMP_MASS,
    VZ_DUMP_CHARGE,
    VZ_DUMP_FIELDS
} vz_dump_field;

extern const char *const vz_dump_names[VZ_DUMP_FIELDS];

typedef struct {
    int64_t total;     // of atoms; −1 at the end of the file
    double step, time; // NaN if absent; the time is in the file's unit
    vz_lammps_units units;
    vz_cell cell;
    double origin[3];
    int words;                 // in an atom's line
    int word[VZ_DUMP_FIELDS];  // where each field is; −1 if it is absent
    vz_dump_field coordinates; // the first of the three that count
    vz_buffer others;          // of vz_frame_column: all further columns. The caller frees it.
} vz_dump_header;

// Reads through the line ITEM: ATOMS.
vz_status vz_dump_header_read(vz_text *text, vz_dump_header *header);

// Whether all three components from this field on are there.
static inline bool vz_dump_has_vector(const vz_dump_header *header, vz_dump_field first) {
    return header->word[first] >= 0 && header->word[first + 1] >= 0 && header->word[first + 2] >= 0;
}
