#include "cli/commands/export_frames.h"

#include "cli/command.h"
#include "io/structure/formats.h"
#include "io/trajectory/thermo_csv.h"

#include <string.h>

static void free_details(vz_frame_details *details) {
    free(details->forces);
}

static void free_writer(vz_structure_writer **writer) {
    vz_buffer_free(&(*writer)->remarks);
    free(*writer);
}

static vz_status take_types(const vz_node *node, vz_structure_writer *writer) {
    vz_structure_hints listed = {0};
    VZ_TRY(vz_source_parse_elements(node, &listed));
    writer->types_are_given = true;
    writer->type_count = listed.type_count;
    for (int type = 0; type < listed.type_count; type++)
        writer->types[type].element = listed.type_elements[type];
    return VZ_OK;
}

// A format of one frame takes the last, unless keys that choose several contradict it.
static vz_status choose_frames(const vz_structure_file *file, const vz_frame_choice *choice,
                               const vz_format_row *format, int64_t range[2]) {
    const bool has_range = choice->frames.count > 0 || choice->every > 1;
    range[0] = range[1] = choice->reading.frame == VZ_UNSET ? -1 : choice->reading.frame;
    if (!has_range && choice->stage == VZ_UNSET &&
        (format->holds_one_frame || choice->reading.frame != VZ_UNSET))
        return VZ_OK;
    VZ_REQUIRE(choice->every == 1 || choice->reading.frame == VZ_UNSET,
               "give only one of 'frame' and 'every'");
    VZ_TRY(vz_frames_range(file, choice, range));
    VZ_REQUIRE(!format->holds_one_frame || !has_range || range[1] - range[0] < choice->every,
               "a %s holds one frame; choose it with 'frame'", format->name);
    if (format->holds_one_frame && !has_range)
        range[0] = range[1];
    return VZ_OK;
}

static vz_status copy_frames(vz_structure_file *file, const int64_t range[2], int64_t every,
                             const vz_format_row *format, vz_structure_writer *writer) {
    VZ_AUTO(vz_structure_free) vz_structure frame = {0};
    for (bool found = true; found && (writer->frames == 0 || file->next <= range[1]);) {
        VZ_AUTO(free_details) vz_frame_details details = {0};
        const bool keeps = writer->frames == 0 || (file->next - range[0]) % every == 0;
        VZ_TRY(writer->frames == 0
                   ? vz_structure_file_pick(file, range[0], &frame, &details)
                   : vz_structure_file_next(file, keeps ? &frame : NULL, &details, &found));
        if (found && keeps) {
            VZ_TRY(format->write(writer, &frame, file->h5 ? &details : NULL));
            writer->frames++;
        }
    }
    return VZ_OK;
}

static void report(const char *path, const vz_structure_writer *writer, int64_t last_of) {
    cli_print("%s: %lld frame%s", path, (long long)writer->frames, writer->frames == 1 ? "" : "s");
    if (last_of > 1)
        cli_print(", the last of %lld", (long long)last_of);
    for (int type = 0; type < writer->type_count; type++)
        cli_print("%s %s", type ? "" : "; types", vz_element_symbol(writer->types[type].element));
    cli_print("\n");
    const char *remarks = writer->remarks.data;
    for (size_t at = 0; at < writer->remarks.size; at += strcspn(remarks + at, "\n") + 1)
        cli_note("%.*s", (int)strcspn(remarks + at, "\n"), remarks + at);
}

vz_status cli_export_frames(vz_structure_file *file, const vz_frame_choice *choice,
                            const vz_node *types, vz_structure_format format, const char *path) {
    const vz_format_row *row = &vz_structure_formats[format];
    VZ_AUTO(free_writer) vz_structure_writer *writer = VZ_NEW(vz_structure_writer, 1);
    if (types)
        VZ_TRY(take_types(types, writer));
    int64_t range[2];
    VZ_TRY(choose_frames(file, choice, row, range));
    file->hints.custom = VZ_ALL_CUSTOM_DATA;
    VZ_TRY(vz_text_output_open(file->comm, path, &writer->output));
    VZ_TRY(vz_text_output_close(&writer->output,
                                copy_frames(file, range, choice->every, row, writer)));
    report(path, writer, range[0] == -1 ? file->frames : 0);
    return VZ_OK;
}

static vz_status write_thermo(const char *input, const vz_frame_choice *choice,
                              vz_text_output *output, int64_t *written, vz_buffer *units) {
    VZ_AUTO(vz_h5_discard) vz_h5 *file = NULL;
    VZ_AUTO(vz_text_close) vz_text text = {0};
    VZ_TRY(vz_text_open(input, &text));
    if (vz_h5_recognise(input))
        VZ_TRY(vz_h5_open(VZ_COMM_SELF, input, VZ_H5_READ, &file));
    VZ_REQUIRE(file && vz_h5_exists(file, "/thermo/step"),
               "%s has no /thermo; a CSV file is made from a trajectory of md", input);
    int64_t rows[2];
    VZ_TRY(vz_frames_thermo_rows(file, input, choice, rows));
    return vz_thermo_csv_write(file, rows, choice->every, output, written, units);
}

vz_status cli_export_thermo(vz_comm comm, const char *input, const vz_frame_choice *choice,
                            const char *path) {
    VZ_AUTO(vz_buffer_free) vz_buffer units = {0};
    int64_t written = 0;
    vz_text_output output;
    VZ_TRY(vz_text_output_open(comm, path, &output));
    const vz_status status =
        comm.rank == 0 ? write_thermo(input, choice, &output, &written, &units) : VZ_OK;
    VZ_TRY(vz_text_output_close(&output, vz_comm_agree(comm, status)));
    cli_print("%s: %lld rows of /thermo%s%s\n", path, (long long)written, units.size ? "; " : "",
              units.size ? units.data : "");
    return VZ_OK;
}
