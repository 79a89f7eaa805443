#include "cli/command.h"

const cli_command *const cli_commands[] = {
    &cli_build,   &cli_eval,   &cli_relax,  &cli_md,      &cli_neb,   &cli_phonons,
    &cli_elastic, &cli_eig,    &cli_dos,    &cli_train,   &cli_learn, &cli_select,
    &cli_scaling, &cli_import, &cli_export, &cli_analyze, &cli_plot,  &cli_info,
    &cli_devices, &cli_kernel, &cli_bench,  NULL};
