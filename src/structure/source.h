// Loads the structure that the key `structure` names: a file, or a map of build keys.
#pragma once

#include "core/options.h"
#include "io/structure/structure_file.h"

// How to read a structure file.
typedef struct {
    int64_t frame;
    const vz_node *elements, *pbc;
    vz_lammps_units lammps_units;
    bool serves_several_files; // then `lammps_units` may be meant for another of them
} vz_reading_settings;

#define VZ_PLAIN_READING                                                                           \
    { .frame = VZ_UNSET, .lammps_units = VZ_UNITS_UNKNOWN }

typedef struct {
    const vz_node *structure;
    vz_reading_settings reading;
} vz_source_settings;

extern const vz_option vz_reading_options[], vz_source_options[];

// Close the file also after a failure.
vz_status vz_source_open(vz_comm comm, const char *path, const vz_reading_settings *settings,
                         vz_structure_file *file);

// Loads the chosen frame, or the last, with the custom columns that stay valid when atoms move. A
// map without a `seed` of its own uses this one.
vz_status vz_source_load(vz_comm comm, const vz_source_settings *settings, int64_t seed,
                         vz_structure *structure);

// The same for a node that is known to be given, under any key.
vz_status vz_source_make(vz_comm comm, const vz_source_settings *settings, int64_t seed,
                         vz_structure *structure);

// One number for each atom of that structure's slice, from a word of an XYZ file's column. The
// caller frees them, also after a failure.
vz_status vz_source_column(vz_comm comm, const vz_source_settings *settings, const char *column,
                           int word, double **values);

// Sets the types of the hints from a list such as [Au,Cu].
vz_status vz_source_parse_elements(const vz_node *node, vz_structure_hints *hints);

// Applies the key `pbc` to a cell.
vz_status vz_source_set_pbc(const vz_node *pbc, vz_cell *cell);

// The file's name, or "structure" for a map; starts messages about the atoms.
const char *vz_source_name(const vz_source_settings *settings);

// A text such as "Ag37Au110". The caller frees it.
char *vz_structure_formula(vz_comm comm, const vz_structure *structure);
