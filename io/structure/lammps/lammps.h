// LAMMPS's data files and text dumps. The functions are those of a row in formats.h.
//
// Readers put the atoms in the order of their ids, and unwrap them by their image flags. Writers
// use `metal` units and a restricted triclinic box, which every version of LAMMPS reads.
#pragma once

#include "io/structure/structure_file.h"
#include "io/structure/writer.h"

// Data files, in the atomic, charge, molecular and full styles.
bool vz_lammps_data_recognise(const char *head);
vz_status vz_lammps_data_read(vz_structure_file *file, vz_structure *frame, bool *found);
vz_status vz_lammps_data_write(vz_structure_writer *writer, const vz_structure *frame,
                               const vz_frame_details *details);

// Dumps of the styles atom and custom.
bool vz_lammps_dump_recognise(const char *head);
vz_status vz_lammps_dump_read(vz_structure_file *file, vz_structure *frame, bool *found);
vz_status vz_lammps_dump_write(vz_structure_writer *writer, const vz_structure *frame,
                               const vz_frame_details *details);
