// The frames of a structure file of any supported format, which is recognised by its content.
#pragma once

#include "io/structure/structure_hints.h"
#include "io/text/text.h"
#include "io/trajectory/trajectory.h"

// In the order in which they are tried. Each has a row in formats.c.
typedef enum {
    VZ_FORMAT_H5MD,
    VZ_FORMAT_LAMMPS_DUMP,
    VZ_FORMAT_LAMMPS_DATA,
    VZ_FORMAT_XDATCAR,
    VZ_FORMAT_POSCAR,
    VZ_FORMAT_OUTCAR,
    VZ_FORMAT_CIF,
    VZ_FORMAT_XYZ
} vz_structure_format;

typedef struct {
    vz_comm comm;
    const char *path; // borrowed
    vz_structure_format format;
    vz_structure_hints hints;
    int64_t next;   // frame
    int64_t frames; // in a text of any number, 0 until vz_structure_file_pick() counts them
    // Of a dump's latest frame, and otherwise 0: its time in the file's own unit or else its step,
    // and a hash of the ids in this rank's slice.
    double tick;
    uint64_t id_hash;
    vz_text text;
    void *memory; // what a text's reader keeps from one frame to the next, in one block
    vz_h5 *h5;
    vz_h5md_layout layout;
    vz_frame_store *store;
} vz_structure_file;

// Close it also after a failure.
vz_status vz_structure_file_open(vz_comm comm, const char *path, const vz_structure_hints *hints,
                                 vz_structure_file *file);
void vz_structure_file_close(vz_structure_file *file);

// Replaces `structure` by the next frame, or passes over the frame if that is NULL. At the end of
// the file `*found` is false and the structure stays. `details` may be NULL.
vz_status vz_structure_file_next(vz_structure_file *file, vz_structure *structure,
                                 vz_frame_details *details, bool *found);

// Reads one frame of a newly opened file. Negative indices count from the end.
vz_status vz_structure_file_pick(vz_structure_file *file, int64_t index, vz_structure *structure,
                                 vz_frame_details *details);
