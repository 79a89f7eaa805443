// Translates the line 'potential' of run.in, by the first word of the file that it names.
#pragma once

#include "io/gpumd/writer.h"

vz_status vz_gpumd_write_potential(const vz_gpumd_script *script, const vz_gpumd_line *line,
                                   vz_gpumd_writer *to);
