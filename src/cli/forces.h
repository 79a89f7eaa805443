// The keys of the commands that compute forces.
#pragma once

#include "cli/command.h"
#include "structure/source.h"

typedef struct {
    vz_source_settings source;
    const vz_node *potential;
} cli_force_settings;

extern const vz_option cli_force_options[];
