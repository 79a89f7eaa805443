#include "io/structure/structure_file.h"

#include "core/elements.h"
#include "io/structure/formats.h"

#include <string.h>

static vz_status open_text(vz_structure_file *file) {
    const char *head;
    VZ_TRY(vz_text_open(file->path, &file->text));
    VZ_TRY(vz_text_peek(&file->text, &head));
    file->format = vz_structure_format_of(head);
    return VZ_OK;
}

vz_status vz_structure_file_open(vz_comm comm, const char *path, const vz_structure_hints *hints,
                                 vz_structure_file *file) {
    *file = (vz_structure_file){.comm = comm, .path = path, .hints = *hints};
    VZ_TRY(vz_comm_agree(comm, open_text(file)));
    file->frames = vz_structure_formats[file->format].holds_one_frame;
    if (file->format != VZ_FORMAT_H5MD)
        return VZ_OK;
    VZ_TRY(vz_h5_open(comm, path, VZ_H5_READ, &file->h5));
    VZ_TRY(vz_h5md_layout_find(file->h5, path, hints->units, &file->layout));
    file->frames = file->layout.frames;
    return VZ_OK;
}

static void close_text(vz_structure_file *file) {
    vz_text_close(&file->text);
    free(file->memory);
    file->memory = NULL;
}

static bool knows_length(const vz_structure_file *file) {
    return file->h5 || vz_structure_formats[file->format].holds_one_frame;
}

void vz_structure_file_close(vz_structure_file *file) {
    close_text(file);
    vz_h5_discard(&file->h5);
    vz_h5md_layout_free(&file->layout);
    vz_frame_store_free(&file->store);
}

static vz_status read_frame(vz_structure_file *file, vz_structure *frame, vz_frame_details *details,
                            bool *found) {
    *found = !knows_length(file) || file->next < file->frames;
    if (knows_length(file) && (!*found || !frame))
        return VZ_OK;
    if (!file->h5)
        return vz_structure_formats[file->format].read(file, frame, found);
    return vz_trajectory_read(file->comm, &file->layout, &file->hints, file->next, &file->store,
                              frame, details);
}

// A file that names its own elements does not use the key `elements`, and must not contradict it.
static vz_status check_frame(const vz_structure_hints *hints, const vz_structure *frame) {
    for (size_t i = 0; i < frame->count && hints->type_count > 0; i++) {
        const vz_atom *atom = &frame->atoms[i];
        VZ_REQUIRE(memchr(hints->type_elements, atom->element, (size_t)hints->type_count),
                   "the file makes atom %lld %s, which 'elements' does not list; that key only "
                   "names numbered types",
                   (long long)atom->id, vz_element_symbol(atom->element));
    }
    return vz_structure_check(frame);
}

vz_status vz_structure_file_next(vz_structure_file *file, vz_structure *structure,
                                 vz_frame_details *details, bool *found) {
    VZ_AUTO(vz_structure_free) vz_structure frame = {0};
    VZ_TRY(read_frame(file, structure ? &frame : NULL, details, found));
    VZ_REQUIRE(*found || file->next > 0, "%s holds no frame", file->path);
    file->next += *found;
    if (!*found || !structure)
        return VZ_OK;
    if (file->hints.has_periodic)
        memcpy(frame.cell.periodic, file->hints.periodic, sizeof frame.cell.periodic);
    VZ_TRY(vz_error_context(vz_comm_agree(file->comm, check_frame(&file->hints, &frame)),
                            "%s, frame %lld", file->path, (long long)file->next - 1));
    vz_structure_free(structure);
    *structure = frame;
    frame = (vz_structure){0};
    return VZ_OK;
}

// Only a pass over a text tells its length. Most have one frame, so the pass keeps the first.
static vz_status count_frames(vz_structure_file *file, vz_structure *first) {
    for (bool found = true; found;)
        VZ_TRY(vz_structure_file_next(file, file->next == 0 ? first : NULL, NULL, &found));
    file->frames = file->next;
    return VZ_OK;
}

vz_status vz_structure_file_pick(vz_structure_file *file, int64_t index, vz_structure *structure,
                                 vz_frame_details *details) {
    if (index < 0 && !knows_length(file)) {
        VZ_TRY(count_frames(file, structure));
        if (index == -file->frames && (file->frames == 1 || !file->hints.labels))
            return VZ_OK;
        close_text(file);
        VZ_TRY(vz_comm_agree(file->comm, open_text(file)));
        file->next = 0;
    }
    const int64_t wanted = index < 0 ? file->frames + index : index;
    for (bool found = true; found;) {
        const bool is_wanted = file->next == wanted;
        if (file->hints.labels)
            vz_labels_clear(file->hints.labels);
        VZ_TRY(vz_structure_file_next(file, is_wanted ? structure : NULL, details, &found));
        if (found && is_wanted)
            return VZ_OK;
    }
    return VZ_FAIL(VZ_BAD_INPUT, "%s has no frame %lld: its frames are 0 to %lld", file->path,
                   (long long)index, (long long)file->next - 1);
}
