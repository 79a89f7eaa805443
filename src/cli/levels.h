// What `eig` shares with `export` and `info`.
#pragma once

#include "eig/results.h"

// Refuses the first of a table's keys that is given, for this reason.
vz_status cli_refuse_keys(const vz_option *table, const vz_node *given, const char *reason);

void cli_print_levels(const vz_levels *levels);

// Describes a matrix, an output of `eig` or its checkpoint. Sets `*known` if the file is one.
vz_status cli_describe_eig_file(vz_comm comm, const char *path, bool *known);
