#include "select/select.h"

#include "descriptors/selection.h"
#include "io/structure/xyz.h"

#include <omp.h>

const vz_option vz_select_options[] = {
    {"input", VZ_OPTION_NODE, offsetof(vz_select_settings, input),
     "The frames to choose from: a structure file, a trajectory, or a list of them.",
     .required = true},
    {"count", VZ_OPTION_INTEGER, offsetof(vz_select_settings, count), "How many frames to choose.",
     .required = true, .sign = VZ_POSITIVE},
    {"known", VZ_OPTION_NODE, offsetof(vz_select_settings, known),
     .help = "The frames that are already in the training set: a file or a list of files."},
    {"every", VZ_OPTION_INTEGER, offsetof(vz_select_settings, every),
     "Consider every so many frames of each input.", .fallback = "1", .sign = VZ_POSITIVE},
    VZ_KEYS_OF(vz_select_settings, reading, vz_reading_options),
    {0}};

enum { WAITING_FRAMES = 256, WAITING_ATOMS_PER_THREAD = 10000 };

// The frames of a list of files, numbered through.
typedef struct {
    const vz_node *next_file, *end;
    vz_reading_settings reading;
    int64_t every;
    vz_custom_choice custom;
    vz_structure_file file; // closed between two files
    size_t count;           // of the frames so far
} stream;

static vz_status open_stream(const vz_node *node, const vz_reading_settings *reading, int64_t every,
                             stream *in) {
    const bool is_list = node->kind == VZ_NODE_LIST && node->count > 0;
    *in = (stream){is_list ? node->children : node,
                   is_list ? node->children + node->count : node + 1, *reading, every};
    in->reading.serves_several_files = true;
    for (const vz_node *file = in->next_file; file < in->end; file++)
        if (file->kind != VZ_NODE_SCALAR || !*file->text)
            return VZ_BAD_VALUE(node, "expected a file or a list of files");
    return VZ_OK;
}

static void close_file(stream *in) {
    vz_structure_file_close(&in->file);
    in->file = (vz_structure_file){0};
}

// Like vz_structure_file_next().
static vz_status next_frame(stream *in, vz_structure *frame, vz_frame_details *details,
                            bool *found) {
    for (*found = false; in->file.path || in->next_file < in->end;) {
        if (!in->file.path) {
            VZ_TRY(vz_source_open(VZ_COMM_SELF, in->next_file++->path, &in->reading, &in->file));
            in->file.hints.custom = in->custom;
        }
        const bool counts = in->file.next % in->every == 0;
        VZ_TRY(vz_structure_file_next(&in->file, counts ? frame : NULL, details, found));
        if (!*found)
            close_file(in);
        else if (counts)
            break;
    }
    in->count += *found;
    return VZ_OK;
}

// Frames wait here until there is work for all threads.
typedef struct {
    size_t count, atoms;
    vz_structure frames[WAITING_FRAMES];
    const char *paths[WAITING_FRAMES];
    int64_t indices[WAITING_FRAMES];
} waiting_frames;

static void clear(waiting_frames *waiting) {
    for (size_t f = 0; f < waiting->count; f++)
        vz_structure_free(&waiting->frames[f]);
    waiting->count = waiting->atoms = 0;
}

static vz_status hand_over(waiting_frames *waiting, bool are_known, vz_frame_selection *selection) {
    size_t f = 0;
    const vz_status status =
        vz_frame_selection_add(selection, waiting->frames, waiting->count, are_known, &f);
    clear(waiting);
    return status == VZ_OK ? status
                           : vz_error_context(status, "%s, frame %lld", waiting->paths[f],
                                              (long long)waiting->indices[f]);
}

// Not collective.
static vz_status add_own_frames(vz_comm comm, stream *in, bool are_known, const vz_monitor *monitor,
                                vz_frame_selection *selection) {
    VZ_AUTO(clear) waiting_frames waiting = {0};
    for (bool found = true; found;) {
        const bool is_own = in->count % (size_t)comm.size == (size_t)comm.rank;
        vz_structure *frame = &waiting.frames[waiting.count];
        VZ_TRY(next_frame(in, is_own ? frame : NULL, NULL, &found));
        if (found && is_own) {
            waiting.atoms += frame->count;
            waiting.paths[waiting.count] = in->file.path;
            waiting.indices[waiting.count++] = in->file.next - 1;
        }
        if (!found || waiting.count == WAITING_FRAMES ||
            waiting.atoms > WAITING_ATOMS_PER_THREAD * (size_t)omp_get_max_threads())
            VZ_TRY(hand_over(&waiting, are_known, selection));
        if (monitor->progress_due())
            monitor->progress(0, "read %zu %sframes", in->count, are_known ? "known " : "");
    }
    return VZ_OK;
}

static vz_status add_frames(vz_comm comm, const vz_select_settings *settings, bool are_known,
                            const vz_monitor *monitor, vz_frame_selection *selection,
                            size_t *count) {
    VZ_AUTO(close_file) stream in = {0};
    VZ_TRY(open_stream(are_known ? settings->known : settings->input, &settings->reading,
                       are_known ? 1 : settings->every, &in));
    VZ_TRY(vz_comm_agree(comm, add_own_frames(comm, &in, are_known, monitor, selection)));
    *count = in.count;
    // A run may still be writing to the file.
    const int64_t own = (int64_t)in.count;
    VZ_REQUIRE(!vz_comm_any(comm, own != vz_comm_reduce_integer(comm, VZ_LEAST, own)),
               "%s: a file changed while it was read", are_known ? "known" : "input");
    return VZ_OK;
}

typedef struct {
    vz_structure structure;
    vz_frame_details details;
    bool has_details;
} kept_frame;

// `places` has each candidate's place among the chosen, counted from 1, or 0. Not collective.
static vz_status read_chosen(const vz_select_settings *settings, const size_t *places, size_t count,
                             kept_frame *kept) {
    VZ_AUTO(close_file) stream in = {0};
    VZ_TRY(open_stream(settings->input, &settings->reading, settings->every, &in));
    in.custom = VZ_ALL_CUSTOM_DATA;
    while (count > 0) {
        kept_frame *frame = places[in.count] ? &kept[places[in.count] - 1] : NULL;
        bool found;
        VZ_TRY(next_frame(&in, frame ? &frame->structure : NULL, frame ? &frame->details : NULL,
                          &found));
        VZ_REQUIRE(found, "input: a file changed while it was read");
        if (frame)
            frame->has_details = in.file.format == VZ_FORMAT_H5MD;
        count -= frame != NULL;
    }
    return VZ_OK;
}

// Not collective.
static vz_status copy_chosen(const vz_select_settings *settings, const vz_select_summary *summary,
                             const size_t *chosen, vz_text_output *output) {
    VZ_AUTO_FREE size_t *places = VZ_NEW(size_t, summary->candidates);
    for (size_t n = 0; n < summary->chosen; n++)
        places[chosen[n]] = n + 1;
    VZ_AUTO_FREE kept_frame *kept = VZ_NEW(kept_frame, summary->chosen);
    const vz_status status = read_chosen(settings, places, summary->chosen, kept);
    for (kept_frame *frame = kept; frame < kept + summary->chosen; frame++) {
        if (status == VZ_OK)
            vz_xyz_write_read(output, &frame->structure,
                              frame->has_details ? &frame->details : NULL);
        vz_structure_free(&frame->structure);
        free(frame->details.forces);
    }
    return status;
}

static vz_status choose_and_copy(vz_comm comm, const vz_select_settings *settings,
                                 const vz_describer *describer, const vz_monitor *monitor,
                                 vz_text_output *output, vz_select_summary *summary) {
    VZ_AUTO(vz_frame_selection_free) vz_frame_selection selection;
    VZ_TRY(vz_comm_agree(comm, vz_frame_selection_start(describer, &selection)));
    if (settings->known)
        VZ_TRY(add_frames(comm, settings, true, monitor, &selection, &summary->known));
    VZ_TRY(add_frames(comm, settings, false, monitor, &selection, &summary->candidates));
    const size_t count = summary->chosen = VZ_MIN((size_t)settings->count, summary->candidates);
    if (count < (size_t)settings->count)
        monitor->note("count: there are only %zu frames to choose from", count);
    VZ_AUTO_FREE size_t *chosen = VZ_NEW(size_t, count);
    VZ_AUTO_FREE double *gains = VZ_NEW(double, count);
    vz_frame_selection_choose(comm, &selection, monitor, count, chosen, gains);
    summary->first_gain = gains[0];
    summary->last_gain = gains[count - 1];
    return comm.rank == 0 ? copy_chosen(settings, summary, chosen, output) : VZ_OK;
}

vz_status vz_select_run(vz_comm comm, const vz_select_settings *settings,
                        const vz_describer *describer, const vz_monitor *monitor, const char *path,
                        vz_select_summary *summary) {
    VZ_REQUIRE(settings->reading.frame == VZ_UNSET, "frame: select reads all frames of its files");
    *summary = (vz_select_summary){0};
    vz_text_output output; // rank 0's alone
    VZ_TRY(vz_comm_agree(comm, comm.rank == 0 ? vz_text_output_open(VZ_COMM_SELF, path, &output)
                                              : VZ_OK));
    const vz_status status = choose_and_copy(comm, settings, describer, monitor, &output, summary);
    return vz_comm_agree(comm, comm.rank == 0 ? vz_text_output_close(&output, status) : status);
}
