// Neuroevolution potentials in GPUMD's nep.txt format, versions 3 to 5, and its models with
// charges, of dipoles and of polarizabilities.
#pragma once

#include "io/model/model.h"

// Whether a file that starts with this text is of the NEP family.
bool vz_nep_file_recognise(const char *head);

// Free the model also after a failure.
vz_status vz_nep_file_read(vz_text *text, vz_model *model);
// Appends the model in version 4, the one that all readers know.
void vz_nep_file_print(const vz_model *model, vz_buffer *text);

// GPUMD keeps the flexible ZBL's numbers in a fixed array, with room for this many elements.
enum { VZ_GPUMD_FLEXIBLE_ZBL_TYPES = 10 };

// Appends each of GPUMD's limits that the model exceeds, such as ", 110 descriptors (at most 103)".
void vz_nep_file_list_excesses(const vz_model *model, vz_buffer *text);
