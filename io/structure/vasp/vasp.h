// VASP's files. The functions are those of a row in formats.h.
#pragma once

#include "io/structure/structure_file.h"
#include "io/structure/writer.h"

// POSCAR and CONTCAR, of VASP 4 to 6, with selective dynamics and velocities. The writer groups the
// atoms by element.
bool vz_poscar_recognise(const char *head);
vz_status vz_poscar_read(vz_structure_file *file, vz_structure *frame, bool *found);
vz_status vz_poscar_write(vz_structure_writer *writer, const vz_structure *frame,
                          const vz_frame_details *details);

// XDATCAR, with a fixed or a changing cell.
bool vz_xdatcar_recognise(const char *head);
vz_status vz_xdatcar_read(vz_structure_file *file, vz_structure *frame, bool *found);

// OUTCAR: each completed first-principles ionic step, with its labels.
bool vz_outcar_recognise(const char *head);
vz_status vz_outcar_read(vz_structure_file *file, vz_structure *frame, bool *found);
