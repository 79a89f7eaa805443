// Translates nep.in into the keys of `train`, or of `eval` if it only predicts.
#pragma once

#include "io/gpumd/writer.h"

vz_status vz_gpumd_translate_nep(const vz_gpumd_script *script, vz_gpumd_writer *to);
