// The interface of a command, and what the commands in commands/ share: keys for the output and the
// device, file names, and the console.
#pragma once

#include "accel/compute.h"
#include "core/monitor.h"
#include "core/timer.h"
#include "io/claim.h"

typedef struct {
    const char *name, *summary;
    const char *example;  // what follows "verlitz NAME"
    const char *bare_key; // the key that a bare file name sets; NULL if that is a run file
    const vz_option *options;
    size_t settings_size;
    // `given` is the tree from which `settings` was filled.
    vz_status (*run)(vz_comm comm, void *settings, const vz_node *given);
    // Instead of `run`, for a command that passes the arguments it does not know to another.
    vz_status (*launch)(vz_comm comm, const vz_node *given, char **arguments);
    bool takes_several_files; // as bare names, which become a list
} cli_command;

extern const cli_command cli_build, cli_eval, cli_md, cli_eig, cli_export, cli_analyze, cli_plot,
    cli_info, cli_devices, cli_kernel, cli_bench, cli_train, cli_scaling, cli_relax, cli_select,
    cli_learn, cli_dos, cli_neb, cli_phonons, cli_elastic, cli_import;
extern const cli_command *const cli_commands[]; // ends with NULL

typedef struct {
    const char *output;
    bool overwrite;
} cli_output_settings;

extern const vz_option cli_output_options[];
extern const vz_option cli_compute_options[]; // for a vz_compute

// Refuses unless the command may write these files, each given as {path, kind}.
#define CLI_CLAIM(comm, given, settings, ...)                                                      \
    VZ_CLAIM(((vz_claim){comm, given, (settings).overwrite}), __VA_ARGS__)

// Opens the device, and settles the instruction set, the threads and the seed.
vz_status cli_prepare(vz_comm comm, vz_compute *settings);
// After any command: reports the device's traffic, and closes it.
void cli_finish(vz_comm comm, vz_status status);
// Prints the line that says where the job runs.
void cli_print_device(vz_comm comm, const vz_compute *settings);

// The output's name, or the command's in the given folder, with this ending. The caller frees it.
char *cli_output_path(const cli_output_settings *settings, const cli_command *command,
                      const char *ending);
// Such a path with another ending in place of its last. The caller frees it.
char *cli_sibling_path(const char *path, const char *ending);

// endings.c

// Whether the name ends so, in any case. Synonyms count, such as .extxyz and POSCAR.
bool cli_has_ending(const char *output, const char *ending);
// Refuses an output whose name asks for another format than that of this ending.
vz_status cli_check_ending(const cli_output_settings *settings, const char *ending);

// console.c

void cli_console_start(vz_comm comm);
// Prints to standard output on rank 0.
void cli_print(const char *format, ...) VZ_PRINTF(1);
// Prints a note to standard error on rank 0.
void cli_note(const char *format, ...) VZ_PRINTF(1);
// Prints the current error message to standard error on rank 0.
void cli_print_error(vz_status status);
// Prints each phase's mean time, its share, and by how much the slowest rank exceeds the mean.
// Returns the total.
double cli_print_phases(vz_comm comm, const vz_timer *timer);

// Shows progress from now on, and asks the job to stop on INT, TERM, USR1 or USR2, `walltime`
// seconds (NaN for never) after the program's start, or near the end of a Slurm job.
const vz_monitor *cli_monitor_start(double walltime);
// Only shows progress, for a job with nothing to save: signals end it at once.
const vz_monitor *cli_progress_start(void);
