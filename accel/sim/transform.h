// What stands in for cuFFT: the transform of vz_device_transform(), summed as it is defined.
#pragma once

#include "accel/transport.h"

// The command's addresses are the host's.
void vz_sim_transform(const vz_command *command);
