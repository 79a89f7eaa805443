#include "cli/command.h"

#include "cli/levels.h"
#include "hamiltonian/dot_matrix.h"
#include "io/xyz.h"
#include "structure/source.h"

#include <string.h>

enum { XYZ, MATRIX_MARKET, CSR };
static const char *const format_names[] = {"xyz", "mtx", "csr", NULL};
static const char *const endings[] = {".xyz", ".mtx", ".h5"};

typedef struct {
    const char *input;
    vz_reading_settings reading;
    int64_t every;
    int format;
    vz_dot_settings dot;
    cli_output_settings file;
} settings;

static const vz_option options[] = {
    {"input", VZ_OPTION_PATH, offsetof(settings, input), "A trajectory or a structure file.",
     .required = true},
    {"every", VZ_OPTION_INTEGER, offsetof(settings, every), "Keep every so many frames.",
     .fallback = "1", .sign = VZ_POSITIVE},
    {"format", VZ_OPTION_CHOICE, offsetof(settings, format),
     "Extended XYZ; or a dot's Hamiltonian, as Matrix Market (NAME.mtx) or as CSR in HDF5 "
     "(NAME.h5). Default: by the output's ending, else xyz.",
     .choices = format_names},
    CLI_GROUP(settings, dot, vz_dot_options),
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

static vz_status export_hamiltonian(vz_comm comm, const settings *keys, vz_structure_file *file,
                                    const char *path) {
    VZ_REQUIRE(keys->every == 1,
               "every: a Hamiltonian is that of one frame; choose it with 'frame'");
    VZ_TRY(vz_dot_check_settings(&keys->dot));
    VZ_AUTO(vz_structure_free) vz_structure structure = {0};
    const int64_t frame = keys->reading.frame;
    VZ_TRY(vz_structure_file_pick(file, frame == VZ_UNSET ? -1 : frame, &structure, NULL));
    VZ_AUTO(vz_operator_free) vz_operator op = {0};
    VZ_TRY(vz_error_context(vz_dot_create(comm, &structure, &keys->dot, VZ_SIMD_BASELINE, &op),
                            "%s", keys->input));
    vz_matrix_source source;
    VZ_TRY(vz_dot_matrix(&op, &source));
    const vz_status status =
        (keys->format == CSR ? vz_matrix_csr_write : vz_matrix_market_write)(comm, path, &source);
    free((void *)source.context);
    VZ_TRY(status);
    cli_print("%s: %s matrix of %lld rows\n", path,
              source.is_complex ? "complex Hermitian" : "real symmetric", (long long)source.rows);
    return VZ_OK;
}

static int format_by_ending(const char *output) {
    const char *ending = output ? strrchr(output, '.') : NULL;
    for (int format = 0; ending && format_names[format]; format++)
        if (strcmp(ending, endings[format]) == 0)
            return format;
    return XYZ;
}

static vz_status run(vz_comm comm, void *filled, const vz_node *given) {
    settings *keys = filled;
    if (keys->format < 0)
        keys->format = format_by_ending(keys->file.output);
    VZ_AUTO_FREE char *path = cli_output_path(&keys->file, &cli_export, endings[keys->format]);
    VZ_TRY(vz_output_check(comm, path, keys->file.overwrite));
    VZ_AUTO(vz_structure_file_close) vz_structure_file file = {0};
    VZ_TRY(vz_source_open(comm, keys->input, &keys->reading, &file));
    if (keys->format != XYZ)
        return export_hamiltonian(comm, keys, &file, path);
    VZ_TRY(cli_refuse_keys(vz_dot_options, given, "applies to format=mtx and format=csr"));
    vz_text_output output;
    VZ_TRY(vz_text_output_open(comm, path, &output));
    int64_t written = 0;
    VZ_TRY(vz_text_output_close(&output, copy_frames(keys, &file, &output, &written)));
    cli_print("%s: %lld frame%s\n", path, (long long)written, written == 1 ? "" : "s");
    return VZ_OK;
}

const cli_command cli_export = {
    .name = "export",
    .summary = "Converts a trajectory or a structure to XYZ, or a dot to its Hamiltonian matrix.",
    .example = "melt.h5md every=10 output=melt",
    .bare_key = "input",
    .options = options,
    .settings_size = sizeof(settings),
    .run = run,
};
