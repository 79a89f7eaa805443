#include "cli/command.h"

#include "io/xyz.h"
#include "structure/source.h"

typedef struct {
    const char *input;
    vz_reading_settings reading;
    int64_t every;
    cli_output_settings file;
} settings;

static const vz_option options[] = {{"input", VZ_OPTION_PATH, offsetof(settings, input),
                                     "A trajectory or a structure file.", .required = true},
                                    {"every", VZ_OPTION_INTEGER, offsetof(settings, every),
                                     "Keep every so many frames.", .fallback = "1",
                                     .sign = VZ_POSITIVE},
                                    CLI_GROUP(settings, reading, vz_reading_options),
                                    CLI_GROUP(settings, file, cli_output_options),
                                    {0}};

static void free_details(vz_frame_details *details) {
    free(details->forces);
}

static void write_frame(vz_text_output *output, const vz_structure *structure,
                        const vz_frame_details *details) {
    VZ_AUTO(vz_buffer_free) vz_buffer pairs = {0};
    if (details) {
        vz_buffer_print(&pairs, "step=%lld", (long long)details->step);
        if (!isnan(details->time))
            vz_buffer_print(&pairs, " time=%.15g", details->time);
        if (!isnan(details->energy))
            vz_buffer_print(&pairs, " energy=%.17g", details->energy);
    }
    const vz_xyz_extra forces[] = {{"forces", 3, details ? details->forces : NULL, 3}, {0}};
    vz_xyz_write(output, structure, pairs.data, forces->values ? forces : NULL);
}

static vz_status copy_frames(const settings *keys, vz_structure_file *file, vz_text_output *output,
                             int64_t *written) {
    const bool just_one = keys->reading.frame != VZ_UNSET;
    VZ_AUTO(vz_structure_free) vz_structure structure = {0};
    for (bool found = true; found && !(just_one && *written);) {
        VZ_AUTO(free_details) vz_frame_details details = {0};
        const bool keep = file->next % keys->every == 0;
        VZ_TRY(just_one ? vz_structure_file_pick(file, keys->reading.frame, &structure, &details)
                        : vz_structure_file_next(file, keep ? &structure : NULL, &details, &found));
        if (found && keep) {
            write_frame(output, &structure, file->format == VZ_FORMAT_H5MD ? &details : NULL);
            ++*written;
        }
    }
    return VZ_OK;
}

static vz_status run(vz_comm comm, void *filled, const vz_node *given) {
    (void)given;
    const settings *keys = filled;
    VZ_AUTO_FREE char *path = cli_output_path(&keys->file, &cli_export, ".xyz");
    VZ_TRY(vz_output_check(comm, path, keys->file.overwrite));
    VZ_AUTO(vz_structure_file_close) vz_structure_file file = {0};
    VZ_TRY(vz_source_open(comm, keys->input, &keys->reading, &file));
    vz_text_output output;
    VZ_TRY(vz_text_output_open(comm, path, &output));
    int64_t written = 0;
    VZ_TRY(vz_text_output_close(&output, copy_frames(keys, &file, &output, &written)));
    cli_print("%s: %lld frame%s\n", path, (long long)written, written == 1 ? "" : "s");
    return VZ_OK;
}

const cli_command cli_export = {
    .name = "export",
    .summary = "Converts a trajectory or a structure to extended XYZ, NAME.xyz.",
    .example = "melt.h5md every=10 output=melt",
    .bare_key = "input",
    .options = options,
    .settings_size = sizeof(settings),
    .run = run,
};
