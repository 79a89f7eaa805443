// Crystallographic Information Files, version 1.1. The functions are those of a row in formats.h.
// Each data block with atom sites is a frame: the whole unit cell. The writer gives it in P 1.
#pragma once

#include "io/structure/structure_file.h"
#include "io/structure/writer.h"

bool vz_cif_recognise(const char *head);
vz_status vz_cif_read(vz_structure_file *file, vz_structure *frame, bool *found);
vz_status vz_cif_write(vz_structure_writer *writer, const vz_structure *frame,
                       const vz_frame_details *details);
