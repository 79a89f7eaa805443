#include "cli/command.h"

#include "cli/help/help.h"
#include "cli/stop.h"
#include "core/version.h"
#include "io/text/run_file.h"
#include "md/modifiers/plumed/kernel.h"
#include "mpi/launcher.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static bool asks_for_help(const char *argument) {
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static vz_status find_command(const char *name, const cli_command **found) {
    vz_name_search search = {name};
    *found = &cli_build;
    for (const cli_command *const *command = cli_commands; *command; command++) {
        vz_name_search_try(&search, (*command)->name);
        *found = search.nearest == (*command)->name ? *command : *found;
    }
    return vz_name_search_check(&search, "command", "'verlitz --help' lists the commands");
}

static bool is_run_file(const cli_command *command, const char *path) {
    const char *ending = strrchr(path, '.');
    return !command->bare_key ||
           (ending && (strcmp(ending, ".yaml") == 0 || strcmp(ending, ".yml") == 0));
}

// A file's name may hold a '=' if it starts like a path, as ./T=300/run.yaml does.
static bool is_setting(const char *argument) {
    return strchr(argument, '=') && !strchr("./", *argument);
}

// Several bare file names become a list.
static vz_status list_files(const cli_command *command, char **arguments, vz_node *given) {
    vz_node *list =
        vz_node_append(given, &(vz_node){VZ_NODE_LIST, vz_format("%s", command->bare_key),
                                         .origin = vz_format("%s", "")});
    for (char **argument = arguments; *argument; argument++) {
        if (is_setting(*argument))
            continue;
        VZ_REQUIRE(!is_run_file(command, *argument),
                   "the run file %s cannot stand beside other files; list those under '%s'",
                   *argument, command->bare_key);
        vz_node_append(list, &(vz_node){.text = vz_format("%s", *argument),
                                        .path = vz_format("%s", *argument),
                                        .origin = vz_format("%s", "")});
    }
    return VZ_OK;
}

// The run file comes first, wherever it stands, so that the other arguments override it.
static vz_status gather_settings(const cli_command *command, char **arguments, vz_node *given) {
    const char *file = NULL;
    int files = 0;
    for (char **argument = arguments; *argument; argument++) {
        VZ_REQUIRE(**argument != '-',
                   "'%s': settings are written key=value; see 'verlitz %s --help'", *argument,
                   command->name);
        if (is_setting(*argument))
            continue;
        // Files stand together, so that the rest of a value without quotes is not taken for one.
        const bool is_further = command->takes_several_files && file && file == argument[-1];
        VZ_REQUIRE((!file || is_further) && (argument == arguments || !strpbrk(*argument, "]}")),
                   "'%s' is not key=value; a value with blanks needs quotes", *argument);
        file = *argument;
        files++;
    }
    if (files > 1) {
        VZ_TRY(list_files(command, arguments, given));
    } else if (file && is_run_file(command, file)) {
        VZ_TRY(vz_run_file_read(file, given));
    } else if (file) {
        VZ_AUTO_FREE char *assignment = vz_format("%s=%s", command->bare_key, file);
        VZ_TRY(vz_run_file_override(assignment, given));
    }
    for (char **argument = arguments; *argument; argument++)
        if (is_setting(*argument))
            VZ_TRY(vz_run_file_override(*argument, given));
    return VZ_OK;
}

static vz_status run_command(vz_comm comm, const cli_command *command, char **arguments) {
    for (char **argument = arguments; *argument; argument++)
        if (asks_for_help(*argument)) {
            cli_print_help(command);
            return VZ_OK;
        }
    if (command != &cli_info && command != &cli_devices) // each task may describe its own node
        VZ_TRY(vz_launcher_check(comm));
    VZ_AUTO(vz_node_free) vz_node given = {.kind = VZ_NODE_MAP};
    VZ_TRY(vz_comm_agree(comm, gather_settings(command, arguments, &given)));
    if (command->launch)
        return command->launch(comm, &given, arguments);
    VZ_AUTO_FREE void *settings = vz_alloc(1, command->settings_size);
    VZ_TRY(vz_options_parse(command->options, &given, settings));
    return command->run(comm, settings, &given);
}

static void name_output(const char *path) {
    fprintf(stderr, "verlitz: output: %s\n", path);
}

static vz_status dispatch(vz_comm comm, char **arguments) {
    if (arguments[0] && strcmp(arguments[0], "--name-outputs") == 0) {
        vz_claim_listen(name_output);
        arguments++;
    }
    const char *first = arguments[0];
    const cli_command *command;
    if (first && strcmp(first, "help") == 0 && arguments[1]) {
        VZ_TRY(find_command(arguments[1], &command));
        cli_print_help(command);
    } else if (!first || asks_for_help(first) || strcmp(first, "help") == 0) {
        cli_print_overview();
        VZ_REQUIRE(first, "no command given");
    } else if (strcmp(first, "--version") == 0) {
        cli_print("verlitz " VZ_VERSION "\n");
    } else if (strcmp(first, "--reference") == 0) {
        cli_print_reference();
    } else if (strcmp(first, "--man") == 0) {
        cli_print_man_page();
    } else if (strcmp(first, "--completion") == 0) {
        return cli_print_completion(arguments[1] ? arguments[1] : "");
    } else {
        VZ_TRY(find_command(first, &command));
        return run_command(comm, command, arguments + 1);
    }
    return VZ_OK;
}

static void out_of_memory(double bytes) {
    fprintf(stderr, "verlitz: error: out of memory while asking for %.3g GB\n", bytes / 1e9);
    vz_comm_abort(VZ_FAILED);
}

int main(int count, char **arguments) {
    cli_stop_start();
    vz_on_out_of_memory(out_of_memory);
    // Every neighbour search frees and reallocates its arrays; spare it the page faults.
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    setenv("OPENBLAS_NUM_THREADS", "1", 1); // its threads would crowd the ranks' and OpenMP's
    signal(SIGXFSZ, SIG_IGN); // a file past its size limit is then an ordinary write error
    if (count > 1 && strcmp(arguments[1], "md") == 0)
        vz_plumed_load_runtime();
    const vz_comm comm = vz_comm_start();
    cli_console_start(comm);
    const vz_status status = dispatch(comm, arguments + (count > 0));
    cli_finish(comm, status);
    if (status != VZ_OK)
        cli_print_error(status);
    vz_comm_finish();
    return (int)status;
}
