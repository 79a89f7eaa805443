#include "cli/commands/forces.h"

#include "io/gpumd/import.h"
#include "io/output.h"
#include "io/text/run_file.h"

#include <string.h>

#define MOST_CHECKED_ATOMS 5e6 // md's own checks load the structure, on one rank

typedef struct {
    const char *input;
    cli_output_settings file;
} settings;

static const vz_option options[] = {
    {"input", VZ_OPTION_PATH, offsetof(settings, input),
     .help = "GPUMD's run.in, with model.xyz beside it, or its nep.in.", .required = true},
    VZ_KEYS_OF(settings, file, cli_output_options),
    {0}};

// Paths in a run file start from its folder, which is the first `length` bytes of `path`.
static void resolve_paths(const char *path, int length, vz_node *node) {
    if (node->path && *node->path != '/') {
        free(node->path);
        node->path = vz_format("%.*s%s", length, path, node->text);
    }
    for (size_t c = 0; c < node->count; c++)
        resolve_paths(path, length, &node->children[c]);
}

static vz_status check_keys(const char *path, const vz_gpumd_import *result) {
    const cli_command *const *command = cli_commands;
    while (strcmp((*command)->name, result->command) != 0)
        command++;
    VZ_AUTO(vz_node_free) vz_node keys = {0};
    VZ_TRY(vz_run_file_parse(result->text.data, &keys));
    const char *slash = strrchr(path, '/');
    resolve_paths(path, slash ? (int)(slash - path) + 1 : 0, &keys);
    if (*command == &cli_md && result->warnings.size == 0 && !result->needs_plumed &&
        result->atoms <= MOST_CHECKED_ATOMS)
        return cli_md_check(VZ_COMM_SELF, &keys);
    VZ_AUTO_FREE void *filled = vz_alloc(1, (*command)->settings_size);
    return vz_options_parse((*command)->options, &keys, filled);
}

// The command has the last word on what it can do. Its objection to a stage goes to that one's
// line.
static vz_status translate(const char *input, const char *path, vz_gpumd_import *result) {
    VZ_TRY(vz_gpumd_translate(input, path, result));
    const vz_status status = check_keys(path, result);
    const char *message = vz_error_message();
    const long stage = strncmp(message, "stage ", 6) == 0 ? strtol(message + 6, NULL, 10) : 0;
    if (stage >= 1 && stage <= result->stage_count)
        return vz_error_context(status, "%s:%lld: md would refuse this run", input,
                                (long long)result->stage_lines[stage - 1]);
    return vz_error_context(status, "%s: %s would refuse its translation", input, result->command);
}

static vz_status run(vz_comm comm, void *filled, const vz_node *given) {
    const settings *keys = filled;
    VZ_TRY(cli_check_ending(&keys->file, ".yaml"));
    VZ_AUTO_FREE char *path = cli_output_path(&keys->file, &cli_import, ".yaml");
    VZ_TRY(CLI_CLAIM(comm, given, keys->file, {path, VZ_FILE_PLAIN}));
    VZ_AUTO(vz_gpumd_import_free) vz_gpumd_import result = {0};
    VZ_TRY(vz_comm_agree(comm, comm.rank == 0 ? translate(keys->input, path, &result) : VZ_OK));
    VZ_TRY(vz_output_save(comm, path, &result.text));
    if (comm.rank > 0)
        return VZ_OK;
    for (char *rest = result.warnings.data; rest && *rest;)
        cli_note("%s", strsep(&rest, "\n"));
    cli_print("wrote %s, with %d note%s on what differs from GPUMD; run it with\n"
              "    verlitz %s %s\n",
              path, result.notes, result.notes == 1 ? "" : "s", result.command, path);
    return VZ_OK;
}

const cli_command cli_import = {
    .name = "import",
    .summary = "Translates GPUMD's run.in or nep.in into a run file; writes NAME.yaml.",
    .example = "run.in output=run",
    .bare_key = "input",
    .options = options,
    .settings_size = sizeof(settings),
    .run = run,
};
