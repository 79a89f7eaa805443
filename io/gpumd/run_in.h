// Translates run.in into the keys of `md`, or of the command for its one static calculation.
#pragma once

#include "io/gpumd/writer.h"

vz_status vz_gpumd_translate_run(const vz_gpumd_script *script, vz_gpumd_writer *to);
