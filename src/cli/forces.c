#include "cli/forces.h"

const vz_option cli_force_options[] = {
    CLI_GROUP(cli_force_settings, source, vz_source_options),
    {"potential", VZ_OPTION_NODE, offsetof(cli_force_settings, potential),
     "A NEP model file, gupta (for gold), or {kind: gupta, cutoff: 7}.", .required = true},
    {0}};
