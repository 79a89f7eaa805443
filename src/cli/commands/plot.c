#include "cli/command.h"

#include "analysis/analysis.h"
#include "io/text/run_file.h"
#include "pictures/pictures.h"

typedef struct {
    vz_picture_settings picture;
    cli_output_settings file;
} settings;

static const vz_option options[] = {VZ_KEYS_OF(settings, picture, vz_picture_options),
                                    VZ_KEYS_OF(settings, file, cli_output_options),
                                    {0}};

// As `analyze kind=caloric` with its defaults, on this rank alone.
static vz_status fit_caloric_curve(const vz_picture_settings *picture, vz_table *table) {
    VZ_AUTO(vz_node_free) vz_node given = {VZ_NODE_MAP};
    VZ_TRY(vz_run_file_override("kind=caloric", &given));
    vz_node_append(&given, &(vz_node){.key = vz_format("input"),
                                      .text = vz_format("%s", picture->input),
                                      .path = vz_format("%s", picture->input),
                                      .origin = vz_format("%s", "")});
    vz_analysis_settings keys;
    VZ_TRY(vz_options_parse(vz_analysis_options, &given, &keys));
    keys.choice.stage = picture->stage;
    VZ_AUTO(vz_analysis_free)
    vz_analysis job = {VZ_COMM_SELF, &keys, &vz_silent_monitor, vz_simd_best(), 1};
    VZ_TRY(vz_analyze(&job, &given));
    *table = job.table;
    job.table = (vz_table){0};
    return VZ_OK;
}

static vz_status run(vz_comm comm, void *filled, const vz_node *given) {
    settings *keys = filled;
    keys->picture.fit_caloric_curve = fit_caloric_curve;
    VZ_TRY(cli_check_ending(&keys->file, ".svg"));
    VZ_AUTO_FREE char *path = cli_output_path(&keys->file, &cli_plot, ".svg");
    VZ_TRY(CLI_CLAIM(comm, given, keys->file, {path, VZ_FILE_PLAIN}));
    const char *subject = "";
    VZ_TRY(vz_comm_agree(
        comm, comm.rank == 0 ? vz_picture_draw(&keys->picture, given, path, &subject) : VZ_OK));
    cli_print("%s: %s\n", path, subject);
    return VZ_OK;
}

const cli_command cli_plot = {
    .name = "plot",
    .summary = "Draws the natural picture of a structure or any output, or overlays several; "
               "writes NAME.svg.",
    .example = "melt.h5md output=melt",
    .bare_key = "input",
    .options = options,
    .settings_size = sizeof(settings),
    .run = run,
    .takes_several_files = true,
};
