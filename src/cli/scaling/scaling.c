// Plans a scaling study from a run's own keys and a few more.
#include "cli/scaling/scaling.h"

#include "core/number.h"
#include "io/output.h"
#include "io/text/text.h"
#include "structure/shapes/build.h"

#include <string.h>

typedef struct {
    const vz_node *ranks;
    int command, mode, launcher;
    const char *launcher_options;
    int64_t repeats;
    double least_efficiency;
} study_keys;

typedef struct {
    study_keys study;
    bool resume;
    cli_output_settings file;
} settings;

enum { STRONG, WEAK };
enum { MOST_RANKS = 1 << 24 };

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(study_keys, name)

static const vz_option study_options[] = {
    {KEY(ranks, NODE), "The rank counts, rising, as in [1,2,4,8]. The first is the baseline.",
     .required = true},
    {KEY(command, CHOICE),
     "What to run. The run file and all other keys go to it. Default: md if there is a potential.",
     .choices = (const char *const[]){"md", "eig", NULL}},
    {KEY(mode, CHOICE), "Keep the system, or grow a built structure in step with the ranks.",
     .fallback = "strong", .choices = (const char *const[]){"strong", "weak", NULL}},
    {KEY(launcher, CHOICE),
     "sbatch submits each run as a job, and waits. Default: srun inside a Slurm job, else mpirun.",
     .choices = (const char *const[]){"mpirun", "srun", "sbatch", NULL}},
    {KEY(launcher_options, TEXT), "Further options of the launcher, with blanks between them."},
    {KEY(repeats, INTEGER), "Runs for each count; the fastest is reported.", .fallback = "1",
     .sign = VZ_POSITIVE, .most = 20},
    {KEY(least_efficiency, REAL), "What still counts as efficient.", .fallback = "0.8",
     .sign = VZ_POSITIVE, .most = 1},
    {0}};

static const vz_option options[] = {VZ_KEYS_OF(settings, study, study_options),
                                    {"resume", VZ_OPTION_BOOL, offsetof(settings, resume),
                                     "Keep the runs that are done, and do the others.",
                                     .fallback = "false"},
                                    VZ_KEYS_OF(settings, file, cli_output_options),
                                    {0}};

static void free_study(cli_study *study) {
    cli_words_free(&study->sizes);
    cli_words_free(&study->arguments);
    free(study->folder);
}

// Whether a key, or an argument "key=value", is in a table.
static bool is_among(const vz_option *table, const char *key) {
    const size_t length = strcspn(key, "=");
    for (const vz_option *option = table; option->type != VZ_OPTION_END; option++)
        if (option->group ? is_among(option->group, key)
                          : strlen(option->key) == length && !strncmp(option->key, key, length))
            return true;
    return false;
}

// Checks the run's keys along with the study's, so that no mistake waits in a queue.
static vz_status parse_keys(const vz_node *given, settings *keys, const cli_command **command) {
    const vz_node *named = vz_node_find(given, "command");
    const bool is_md = named && named->text ? strcasecmp(named->text, "md") == 0
                                            : vz_node_find(given, "potential") != NULL;
    *command = is_md ? &cli_md : &cli_eig;
    for (const vz_node *entry = given->children; entry < given->children + given->count; entry++)
        if (*entry->origin && is_among(study_options, entry->key))
            return VZ_BAD_VALUE(entry, "give it on the command line; the run file is %s's own",
                                (*command)->name);
    const vz_option both[] = {
        {.type = VZ_OPTION_GROUP, .group = options},
        {.type = VZ_OPTION_GROUP, .offset = sizeof *keys, .group = (*command)->options},
        {0}};
    VZ_AUTO_FREE void *filled = vz_alloc(1, sizeof *keys + (*command)->settings_size);
    const vz_status status = vz_options_parse(both, given, filled);
    memcpy(keys, filled, sizeof *keys);
    return status;
}

static vz_status parse_ranks(const vz_node *node, cli_study *study) {
    VZ_REQUIRE(node->kind == VZ_NODE_LIST && node->count > 0, "expected a list such as [1,2,4,8]");
    VZ_REQUIRE(node->count <= CLI_MOST_COUNTS, "the limit is %d counts", CLI_MOST_COUNTS);
    for (study->count = 0; study->count < node->count; study->count++) {
        const char *text = node->children[study->count].text;
        int64_t *ranks = &study->ranks[study->count];
        VZ_REQUIRE(text && vz_parse_integer(text, ranks) && *ranks >= 1 && *ranks <= MOST_RANKS,
                   "each must be a whole number from 1 to %d", MOST_RANKS);
        VZ_REQUIRE(study->count == 0 || *ranks > ranks[-1], "they must rise");
    }
    return VZ_OK;
}

// Small whole factors multiply the shortest side in turn, and what remains stretches all alike.
static void grow_cells(double cells[3], int sides, double factor) {
    for (int prime = 7; prime >= 2; prime--)
        for (; prime != 4 && prime != 6 && fmod(factor, prime) == 0; factor /= prime) {
            int shortest = 0;
            for (int a = 1; a < sides; a++)
                shortest = cells[a] < cells[shortest] ? a : shortest;
            cells[shortest] *= prime;
        }
    for (int a = 0; a < sides; a++)
        cells[a] = rint(cells[a] * pow(factor, 1.0 / sides));
}

static vz_status plan_sizes(const vz_node *structure, cli_study *study) {
    const char *need = "mode=weak needs a structure to build, sized by cells, radius or shells";
    VZ_REQUIRE(structure && structure->kind == VZ_NODE_MAP, "%s", need);
    vz_build_settings build;
    VZ_TRY(vz_error_context(vz_options_parse(vz_build_options, structure, &build), "structure"));
    VZ_REQUIRE(build.cells.count % 2 || !isnan(build.radius) || build.shells != VZ_UNSET, "%s",
               need);
    const char *shape = vz_node_find(structure, "shape")->text;
    VZ_REQUIRE(strcasecmp(shape, "wire") != 0 && strcasecmp(shape, "stack") != 0 && !build.shell &&
                   isnan(build.length),
               "mode=weak cannot grow a cylinder, a wire, a stack or a dot with a shell");
    const bool is_slab = strcasecmp(shape, "slab") == 0;
    for (size_t c = 0; c < study->count; c++) {
        const double factor = (double)study->ranks[c] / (double)study->ranks[0];
        if (build.cells.count > 0) {
            double cells[3];
            for (int a = 0; a < 3; a++)
                cells[a] = build.cells.values[a % build.cells.count];
            grow_cells(cells, is_slab ? 2 : 3, factor);
            cli_words_add(&study->sizes, "structure.cells=[%.0f,%.0f,%.0f]", cells[0], cells[1],
                          cells[2]);
        } else if (!isnan(build.radius)) {
            cli_words_add(&study->sizes, "structure.radius=%.9g", build.radius * cbrt(factor));
        } else { // n shells are n − 1/2 spacings in radius
            cli_words_add(&study->sizes, "structure.shells=%.0f",
                          ((double)build.shells - 0.5) * cbrt(factor) + 0.5);
        }
    }
    return VZ_OK;
}

static void plan_arguments(const vz_node *given, char **arguments, cli_study *study) {
    for (char **argument = arguments; *argument; argument++)
        if (!strchr(*argument, '=') || !is_among(options, *argument))
            cli_words_add(&study->arguments, "%s", *argument);
    const char *const defaults[][2] = {{"threads", "1"}, {"seed", "1"}, {"checkpoint_every", "0"}};
    for (size_t d = 0; d < VZ_COUNT(defaults); d++)
        if (!vz_node_find(given, defaults[d][0]))
            cli_words_add(&study->arguments, "%s=%s", defaults[d][0], defaults[d][1]);
    const vz_node *threads = vz_node_find(given, "threads");
    vz_parse_integer(threads ? threads->text : "1", &study->threads);
    study->has_walltime = vz_node_find(given, "walltime");
}

// Earlier runs are reused only if this study would launch the same ones.
static vz_status open_folder(const settings *keys, const vz_node *given, const cli_study *study) {
    VZ_AUTO(vz_buffer_free) vz_buffer signature = {0};
    vz_buffer_print(&signature, "{command: %s, weak_from_ranks: %lld", study->command->name,
                    study->is_weak ? (long long)study->ranks[0] : 0);
    for (const vz_node *entry = given->children; entry < given->children + given->count; entry++)
        if (!is_among(options, entry->key)) {
            vz_buffer_print(&signature, ", %s: ", entry->key);
            vz_node_print(entry, &signature);
        }
    vz_buffer_print(&signature, "}");
    VZ_AUTO_FREE char *path = vz_format("%s/study.yaml", study->folder);
    const bool exists = vz_output_exists(VZ_COMM_SELF, path);
    if (exists && keys->resume) {
        VZ_AUTO(vz_text_close) vz_text stored;
        char *line;
        VZ_TRY(vz_text_open(path, &stored));
        VZ_TRY(vz_text_line(&stored, &line));
        VZ_REQUIRE(line && strcmp(line, signature.data) == 0,
                   "cannot resume %s: its runs have other keys: %s", study->folder,
                   line ? line : "");
        return VZ_OK;
    }
    VZ_REQUIRE(!exists || keys->file.overwrite,
               "%s exists; give resume=true to go on with it, or overwrite=true to start afresh",
               study->folder);
    VZ_TRY(
        VZ_CLAIM(((vz_claim){VZ_COMM_SELF, given, true}), {exists ? path : NULL, VZ_FILE_PLAIN}));
    VZ_TRY(cli_study_clear(study, given));
    vz_buffer_print(&signature, "\n");
    return vz_output_save(VZ_COMM_SELF, path, &signature);
}

static vz_status launch(vz_comm comm, const vz_node *given, char **arguments) {
    VZ_REQUIRE(comm.size == 1, "scaling launches the ranks itself; start it without a launcher");
    const vz_monitor *monitor = cli_monitor_start((double)NAN);
    settings keys;
    VZ_AUTO(free_study) cli_study study = {0};
    VZ_TRY(parse_keys(given, &keys, &study.command));
    VZ_TRY(vz_node_context(parse_ranks(keys.study.ranks, &study), keys.study.ranks));
    study.is_weak = keys.study.mode == WEAK;
    if (study.is_weak)
        VZ_TRY(plan_sizes(vz_node_find(given, "structure"), &study));
    plan_arguments(given, arguments, &study);
    study.repeats = keys.study.repeats;
    study.least_efficiency = keys.study.least_efficiency;
    study.launcher_options = keys.study.launcher_options;
    study.launcher = keys.study.launcher >= 0 ? (cli_launcher)keys.study.launcher
                     : getenv("SLURM_JOB_ID") ? CLI_SRUN
                                              : CLI_MPIRUN;

    VZ_AUTO_FREE char *csv = cli_output_path(&keys.file, &cli_scaling, ".csv");
    VZ_AUTO_FREE char *svg = cli_sibling_path(csv, ".svg");
    VZ_AUTO_FREE char *runs = cli_sibling_path(csv, ".runs");
    // It becomes an argument, which must not look like an option or like YAML.
    study.folder = vz_format("%s%s", strchr("-[{'\"", *csv) ? "./" : "", runs);
    const bool replaces =
        keys.file.overwrite || (keys.resume && vz_output_exists(comm, study.folder));
    VZ_TRY(VZ_CLAIM(((vz_claim){comm, given, replaces}), {csv, VZ_FILE_SCALING_TABLE},
                    {svg, VZ_FILE_SCALING_PLOT}));
    VZ_AUTO(vz_output_lock_release) vz_output_lock lock = {0};
    VZ_TRY(vz_output_lock_take(comm, csv, &lock));
    VZ_TRY(open_folder(&keys, given, &study));
    cli_profile profiles[CLI_MOST_COUNTS];
    VZ_TRY(cli_study_run(&study, monitor, profiles));
    return cli_study_report(&study, profiles, csv, svg);
}

const cli_command cli_scaling = {
    .name = "scaling",
    .summary = "Times md or eig on several rank counts; writes NAME.csv and NAME.svg.",
    .example = "melt.yaml ranks=[1,2,4,8] steps=2000",
    .options = options,
    .launch = launch,
};
