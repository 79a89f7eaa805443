// The part of `export` that copies frames to another format, or /thermo to CSV.
#pragma once

#include "measure/frames.h"

// `types` is the key of that name, or NULL.
vz_status cli_export_frames(vz_structure_file *file, const vz_frame_choice *choice,
                            const vz_node *types, vz_structure_format format, const char *path);

vz_status cli_export_thermo(vz_comm comm, const char *input, const vz_frame_choice *choice,
                            const char *path);
