// The table of structure formats. Nothing else lists them.
#pragma once

#include "io/structure/structure_file.h"
#include "io/structure/writer.h"

typedef struct {
    const char *name;
    // Whether a file that starts with this text is of the format.
    bool (*recognise)(const char *head);
    // Reads the next frame into an empty structure, of which each rank gets its even slice, or
    // passes over the frame if that is NULL. `*found` is false at the end. H5MD, which is not read
    // as text, has none.
    vz_status (*read)(vz_structure_file *file, vz_structure *frame, bool *found);
    // Appends a frame. `details` may be NULL. A format that is only read has none.
    vz_status (*write)(vz_structure_writer *writer, const vz_structure *frame,
                       const vz_frame_details *details);
    bool holds_one_frame, takes_lammps_units;
} vz_format_row;

extern const vz_format_row vz_structure_formats[]; // by vz_structure_format

// What fits no other format is taken for XYZ, whose reader then names the fault.
vz_structure_format vz_structure_format_of(const char *head);
