#include "measure/frames.h"

#include "core/vector.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define STEPS VZ_H5MD_PARTICLES "/position/step"
#define TEMPERATURES "/observables/temperature/value"
#define UNKNOWN_LENGTH (INT64_C(1) << 60)

enum { BATCH_BYTES = 1 << 20, LEAST_BATCHES = 4, MOST_FRAMES = 256 };

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(vz_frame_choice, name)

const vz_option vz_frame_options[] = {
    {KEY(frames, INTEGERS),
     "The first frame to use, from 0, or [first,last]; -1 is the file's last. Default: all.",
     .longest = 2, .most = 1e15},
    {KEY(stage, INTEGER), "Instead of frames: those of one stage of the run, from 1.",
     .sign = VZ_POSITIVE},
    {KEY(every, INTEGER), "Use every so many of these frames.", .fallback = "1",
     .sign = VZ_POSITIVE, .most = 1e9},
    {KEY(frame_time, REAL), "Time between the file's frames. Default: by their stored times.", "fs",
     .sign = VZ_POSITIVE, .most = 1e15},
    {.type = VZ_OPTION_GROUP,
     .offset = offsetof(vz_frame_choice, reading),
     .group = vz_reading_options},
    {0}};

// How many entries of an ascending dataset lie below `value`.
static int64_t count_below(vz_h5 *file, const char *name, double value) {
    int64_t low = 0, high = vz_h5_shape_of(file, name).sizes[0];
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        double found;
        vz_h5_read(file, name, VZ_H5_DOUBLE, 1, (vz_h5_block){{middle}, {1}}, &found);
        if (found < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The first and last row of a stage, by a dataset that gives each row's.
static vz_status stage_range(vz_h5 *file, const char *path, const char *name, int64_t stage,
                             int64_t range[2]) {
    VZ_REQUIRE(file && vz_h5_exists(file, name), "stage: %s is not from a run with stages", path);
    range[0] = count_below(file, name, (double)stage);
    range[1] = count_below(file, name, (double)stage + 1) - 1;
    VZ_REQUIRE(range[0] <= range[1], "stage: %s holds nothing of stage %lld", path,
               (long long)stage);
    return VZ_OK;
}

// The first and last frame that `frame` or `frames` names. Those below 0 count from the end.
static vz_status named_range(const vz_frame_choice *choice, int64_t range[2]) {
    const int64_t one = choice->reading.frame;
    const vz_reals *frames = &choice->frames;
    VZ_REQUIRE((one != VZ_UNSET) + (frames->count > 0) + (choice->stage != VZ_UNSET) <= 1,
               "give only one of 'frame', 'frames' and 'stage'");
    range[0] = one != VZ_UNSET ? one : (int64_t)frames->values[0];
    range[1] = one != VZ_UNSET ? one : frames->count == 2 ? (int64_t)frames->values[1] : -1;
    return VZ_OK;
}

static vz_status resolve_range(const char *path, int64_t length, int64_t range[2]) {
    VZ_REQUIRE(length > 0, "%s holds no frame", path);
    for (int end = 0; end < 2; end++) {
        VZ_REQUIRE(range[end] >= -length && range[end] < length,
                   "%s has no frame %lld: its frames are 0 to %lld", path, (long long)range[end],
                   (long long)length - 1);
        range[end] += range[end] < 0 ? length : 0;
    }
    VZ_REQUIRE(range[0] <= range[1], "frames: the last, %lld, comes before the first, %lld",
               (long long)range[1], (long long)range[0]);
    return VZ_OK;
}

vz_status vz_frames_thermo_rows(vz_h5 *file, const char *path, const vz_frame_choice *choice,
                                int64_t rows[2]) {
    int64_t range[2];
    VZ_TRY(named_range(choice, range));
    if (choice->stage != VZ_UNSET)
        return stage_range(file, path, "/thermo/stage", choice->stage, rows);
    const bool is_open[2] = {range[0] == 0, range[1] == -1};
    if (!is_open[0] || !is_open[1])
        VZ_TRY(resolve_range(path, vz_h5_shape_of(file, STEPS).sizes[0], range));
    for (int end = 0; end < 2; end++) {
        double step = end == 0 ? -HUGE_VAL : HUGE_VAL;
        if (!is_open[end])
            vz_h5_read(file, STEPS, VZ_H5_DOUBLE, 1, (vz_h5_block){{range[end]}, {1}}, &step);
        rows[end] = count_below(file, "/thermo/step", step + end) - end;
    }
    return vz_h5_status(file);
}

int64_t vz_thermo_rows_of_stage(vz_h5 *file, int64_t first, int64_t last, int64_t *stage) {
    *stage = 1;
    if (!vz_h5_exists(file, "/thermo/stage"))
        return last + 1 - first;
    vz_h5_read(file, "/thermo/stage", VZ_H5_INT64, 1, (vz_h5_block){{first}, {1}}, stage);
    const int64_t end = count_below(file, "/thermo/stage", (double)*stage + 1);
    return (end > first && end <= last ? end : last + 1) - first;
}

// The least stride that leaves at most `intervals` of all the intervals between frames.
static int64_t stride_for(int64_t all_intervals, int64_t intervals) {
    return 1 + VZ_MAX(all_intervals - 1, 0) / intervals;
}

vz_frame_choice vz_frames_between(vz_h5 *file, const double steps[2], int64_t intervals) {
    const int64_t first = count_below(file, STEPS, steps[0]);
    const int64_t last = count_below(file, STEPS, steps[1] + 1) - 1;
    return (vz_frame_choice){{first <= last ? 2 : 0, {(double)first, (double)last}},
                             stride_for(last - first, intervals),
                             VZ_UNSET,
                             (double)NAN,
                             VZ_PLAIN_READING};
}

static vz_status count_frames(const vz_structure_file *file, int64_t *length) {
    VZ_AUTO(vz_structure_file_close) vz_structure_file pass = {0};
    VZ_TRY(vz_structure_file_open(file->comm, file->path, &file->hints, &pass));
    for (bool found = true; found;)
        VZ_TRY(vz_structure_file_next(&pass, NULL, NULL, &found));
    *length = pass.next;
    return VZ_OK;
}

// A text's length is known only after a full pass, which is avoided if all frames are chosen.
vz_status vz_frames_range(const vz_structure_file *file, const vz_frame_choice *choice,
                          int64_t range[2]) {
    VZ_TRY(named_range(choice, range));
    if (choice->stage != VZ_UNSET)
        VZ_TRY(stage_range(file->h5, file->path, "/observables/stage/value", choice->stage, range));
    int64_t length = file->frames;
    if (!file->h5) {
        length = UNKNOWN_LENGTH;
        if (range[0] != 0 || range[1] != -1)
            VZ_TRY(count_frames(file, &length));
    }
    return resolve_range(file->path, length, range);
}

// `more` has symbols between blanks, of elements that count even if they are absent.
static vz_species find_species(vz_comm comm, const vz_structure *structure, const char *more) {
    vz_species species = {0};
    VZ_AUTO_FREE char *words = vz_format(" %s ", more);
    int64_t atoms[VZ_LAST_ELEMENT + 1] = {0};
    for (size_t i = 0; i < structure->count; i++)
        atoms[structure->atoms[i].element]++;
    vz_comm_reduce_integers(comm, VZ_SUM, atoms, VZ_COUNT(atoms));
    for (int element = 1; element <= VZ_LAST_ELEMENT; element++) {
        char word[8];
        snprintf(word, sizeof word, " %s ", vz_element_symbol(element));
        if (atoms[element] > 0 || strstr(words, word)) {
            const int type = species.type_of[element] = species.count++;
            species.symbols[type] = vz_element_symbol(element);
            species.atoms[type] = atoms[element];
        }
    }
    return species;
}

vz_species vz_species_of(vz_comm comm, const vz_structure *structure) {
    return find_species(comm, structure, "");
}

static bool announces_changes(const vz_structure_file *file) {
    return file->h5 && file->layout.is_own &&
           vz_h5_has(file->h5, "/parameters", VZ_H5MD_CHANGING_SPECIES);
}

static bool may_change_elements(const vz_structure_file *file) {
    const vz_h5md_element *species = &file->layout.elements[VZ_H5MD_SPECIES];
    return !file->h5 || announces_changes(file) ||
           (!file->layout.is_own && species->frames > 0 && !species->is_constant);
}

void vz_frames_follow_elements(vz_frames *frames) {
    frames->follows_elements = true;
    if (!announces_changes(&frames->file))
        return;
    VZ_AUTO_FREE char *symbols =
        vz_h5_get_text(frames->file.h5, "/parameters", VZ_H5MD_CHANGING_SPECIES, 0);
    frames->species = find_species(frames->file.comm, &frames->first, symbols);
}

static vz_status open_file(vz_comm comm, const char *path, const vz_frame_choice *choice,
                           vz_frames *frames) {
    *frames = (vz_frames){.readers = 1, .least_batch = 1, .choice = choice, .every = choice->every};
    VZ_TRY(vz_source_open(comm, path, &choice->reading, &frames->file));
    frames->request.time = (double)NAN;
    frames->file.hints.request = &frames->request;
    return VZ_OK;
}

static vz_status read_first(vz_frames *frames, const int64_t range[2]) {
    frames->first_index = range[0];
    frames->last_index = range[1];
    VZ_TRY(vz_structure_file_pick(&frames->file, range[0], &frames->first, NULL));
    frames->species = vz_species_of(frames->file.comm, &frames->first);
    frames->first_id_hash = frames->file.id_hash;
    vz_h5 *h5 = frames->file.h5;
    frames->has_temperatures =
        h5 && vz_h5_has_format(h5, VZ_TRAJECTORY_FORMAT) && vz_h5_exists(h5, TEMPERATURES);
    return VZ_OK;
}

vz_status vz_frames_open(vz_comm comm, const char *path, const vz_frame_choice *choice,
                         vz_frames *frames) {
    VZ_TRY(open_file(comm, path, choice, frames));
    int64_t range[2];
    VZ_TRY(vz_frames_range(&frames->file, choice, range));
    return read_first(frames, range);
}

vz_status vz_frames_open_again(const vz_frames *frames, int64_t intervals, vz_frames *again) {
    VZ_TRY(open_file(frames->file.comm, frames->file.path, frames->choice, again));
    again->monitor = frames->monitor;
    int64_t range[2] = {frames->first_index, frames->last_index};
    if (intervals > 0 && range[1] == UNKNOWN_LENGTH - 1) {
        VZ_TRY(count_frames(&again->file, &range[1]));
        range[1]--;
    }
    if (intervals > 0)
        again->every *= stride_for((range[1] - range[0]) / again->every, intervals);
    return read_first(again, range);
}

static int64_t index_of(const vz_frames *frames, int64_t number) {
    return frames->first_index + number * frames->every;
}

int64_t vz_frames_most(const vz_frames *frames) {
    return (frames->last_index - frames->first_index) / frames->every + 1;
}

static void make_room(vz_frames *frames) {
    const int64_t fitting = BATCH_BYTES / (frames->first.total * (int64_t)sizeof(double[3]));
    const int64_t share =
        vz_frames_most(frames) / (frames->readers > 1 ? LEAST_BATCHES * frames->readers : 1);
    frames->capacity =
        (size_t)VZ_MAX(VZ_MIN(VZ_MIN(fitting, share), MOST_FRAMES), frames->least_batch);
    frames->batch = VZ_NEW(vz_snapshot, frames->capacity);
    frames->storage = vz_alloc(frames->capacity * frames->first.count, sizeof *frames->storage);
    for (size_t f = 0; f < frames->capacity; f++)
        frames->batch[f].vectors = frames->storage + f * frames->first.count;
    if (!(frames->follows_elements || frames->needs_same_elements) ||
        !may_change_elements(&frames->file))
        return;
    frames->element_storage = VZ_NEW(uint8_t, frames->capacity * frames->first.count + 1);
    for (size_t f = 0; f < frames->capacity; f++)
        frames->batch[f].elements = frames->element_storage + f * frames->first.count;
}

// Fills `count` frames of the batch, from the one with this index in the file on.
static vz_status read_block(vz_frames *frames, vz_snapshot *batch, int64_t index, int64_t count) {
    vz_cell cells[MOST_FRAMES];
    int64_t steps[MOST_FRAMES];
    double times[MOST_FRAMES], temperatures[MOST_FRAMES];
    const vz_structure_file *file = &frames->file;
    const vz_frame_block block = {index,           count, frames->every, frames->wants_velocities,
                                  *batch->vectors, cells, steps,         times,
                                  batch->elements};
    if (frames->has_temperatures)
        vz_h5_read(file->h5, TEMPERATURES, VZ_H5_DOUBLE, 1,
                   (vz_h5_block){{index}, {count}, frames->every}, temperatures);
    VZ_TRY(vz_comm_agree(
        file->comm, vz_trajectory_read_block(&file->layout, &file->hints, &frames->first, &block)));
    for (int64_t f = 0; f < count; f++) {
        batch[f].moment = (vz_moment){(double)(index + f * frames->every), times[f],
                                      frames->has_temperatures ? temperatures[f] : (double)NAN};
        batch[f].cell = cells[f];
        memcpy(batch[f].cell.periodic, frames->first.cell.periodic, sizeof cells->periodic);
    }
    return VZ_OK;
}

static vz_status check_elements(const vz_frames *frames, const vz_snapshot *frame) {
    const vz_species *species = &frames->species;
    for (size_t i = 0; frame->elements && i < frames->first.count; i++) {
        const vz_atom *atom = &frames->first.atoms[i];
        const int element = frame->elements[i];
        if (element == atom->element)
            continue;
        VZ_REQUIRE(frames->follows_elements,
                   "atom %lld is of another element than in the first frame; to follow their "
                   "motion, atoms must keep their order and take no part in swaps",
                   (long long)atom->id);
        const char *symbol = vz_element_symbol(element);
        VZ_REQUIRE(strcmp(species->symbols[species->type_of[element]], symbol) == 0,
                   "atom %lld is %s, which the first chosen frame lacks; choose other 'frames'",
                   (long long)atom->id, symbol);
    }
    return VZ_OK;
}

static vz_status check_vectors(const vz_frames *frames, const vz_snapshot *frame) {
    VZ_TRY(check_elements(frames, frame));
    VZ_TRY(vz_cell_check(&frame->cell));
    const double *values = *frame->vectors;
    int64_t wild = 0;
    for (size_t n = 0; n < 3 * frames->first.count; n++)
        wild += !(fabs(values[n]) < VZ_MAX_COORDINATE);
    VZ_REQUIRE(wild == 0, "an atom has a coordinate that is not a number, or beyond %g",
               VZ_MAX_COORDINATE);
    return VZ_OK;
}

static vz_status read_h5md(vz_frames *frames, size_t count) {
    for (size_t f = 0; f < count; f += MOST_FRAMES)
        VZ_TRY(read_block(frames, frames->batch + f, index_of(frames, frames->passed + (int64_t)f),
                          (int64_t)VZ_MIN(count - f, (size_t)MOST_FRAMES)));
    vz_status status = VZ_OK;
    for (; frames->count < count && status == VZ_OK; frames->count++) {
        const vz_snapshot *frame = &frames->batch[frames->count];
        status = vz_error_context(check_vectors(frames, frame), "%s, frame %.0f", frames->file.path,
                                  frame->moment.index);
    }
    return vz_comm_agree(frames->file.comm, status);
}

// LAMMPS reorders its atoms as it runs, so only their ids tell them apart.
static vz_status check_ids(const vz_frames *frames) {
    const vz_structure_file *file = &frames->file;
    if (file->format != VZ_FORMAT_LAMMPS_DUMP || !frames->needs_same_elements ||
        frames->first.count == 0)
        return VZ_OK;
    VZ_REQUIRE(file->id_hash != 0, "atoms cannot be followed without the column 'id'; if the dump "
                                   "is sorted, export it as XYZ");
    VZ_REQUIRE(file->id_hash == frames->first_id_hash,
               "its atoms have other ids than those of the first frame, so they cannot be "
               "followed; dump a group whose members stay");
    return VZ_OK;
}

static vz_status take_structure(const vz_frames *frames, const vz_structure *from,
                                vz_snapshot *frame) {
    const vz_structure *first = &frames->first;
    VZ_REQUIRE(from->atoms && from->total == first->total,
               "it has %lld atoms, but the first frame has %lld", (long long)from->total,
               (long long)first->total);
    VZ_REQUIRE(memcmp(from->cell.periodic, first->cell.periodic, sizeof first->cell.periodic) == 0,
               "it repeats along other directions than the first frame");
    VZ_REQUIRE(from->has_velocities || !frames->wants_velocities, "it has no velocities");
    VZ_TRY(check_ids(frames));
    for (size_t i = 0; i < first->count; i++) {
        const vz_atom *atom = &from->atoms[i];
        if (frame->elements)
            frame->elements[i] = atom->element;
        memcpy(frame->vectors[i], frames->wants_velocities ? atom->velocity : atom->position,
               sizeof atom->position);
    }
    frame->cell = from->cell;
    return check_elements(frames, frame);
}

// Moves on to the frame with this index and reads it, unless `structure` is NULL. Shortens the
// choice if the file ends before.
static vz_status seek_text(vz_frames *frames, int64_t index, vz_structure *structure) {
    vz_structure_file *file = &frames->file;
    for (bool found = true; file->next <= index && index <= frames->last_index;) {
        VZ_TRY(vz_structure_file_next(file, file->next == index ? structure : NULL, NULL, &found));
        if (!found)
            frames->last_index = file->next - 1;
    }
    return VZ_OK;
}

static vz_status read_text(vz_frames *frames, size_t count) {
    VZ_AUTO(vz_structure_free) vz_structure structure = {0};
    for (; frames->count < count; frames->count++) {
        const int64_t index = index_of(frames, frames->passed + (int64_t)frames->count);
        VZ_TRY(seek_text(frames, index, &structure));
        if (index > frames->last_index)
            break;
        vz_snapshot *frame = &frames->batch[frames->count];
        frame->moment =
            (vz_moment){(double)index, frames->request.time, (double)NAN, frames->file.tick};
        const vz_structure *read = index == frames->first_index ? &frames->first : &structure;
        VZ_TRY(
            vz_error_context(vz_comm_agree(frames->file.comm, take_structure(frames, read, frame)),
                             "%s, frame %lld", frames->file.path, (long long)index));
    }
    return VZ_OK;
}

static vz_status report(vz_frames *frames) {
    const vz_monitor *monitor = frames->monitor;
    struct stat facts;
    vz_text *text = &frames->file.text;
    if (monitor->progress_due()) {
        double done = (double)frames->passed / (double)vz_frames_most(frames);
        if (!frames->file.h5 && vz_text_is_seekable(text) && stat(text->path, &facts) == 0)
            done = fmax(done, (double)vz_text_offset(text) / (double)facts.st_size);
        monitor->progress(done, "%lld frames", (long long)frames->passed);
    }
    return vz_comm_any(frames->file.comm, monitor->should_stop())
               ? VZ_FAIL(VZ_FAILED, "stopped before the last frame, and nothing is written")
               : VZ_OK;
}

vz_status vz_frames_next(vz_frames *frames) {
    const int64_t others = frames->batch ? frames->readers - 1 : frames->reader;
    if (!frames->batch)
        make_room(frames);
    VZ_TRY(report(frames));
    frames->passed += (int64_t)frames->count + others * (int64_t)frames->capacity;
    frames->count = 0;
    const int64_t left = VZ_MAX(vz_frames_most(frames) - frames->passed, 0);
    const size_t count = VZ_MIN((size_t)left, frames->capacity);
    VZ_TRY(frames->file.h5 ? read_h5md(frames, count) : read_text(frames, count));
    for (size_t f = 0; f < frames->count; f++) {
        vz_snapshot *frame = &frames->batch[f];
        frame->number = frames->passed + (int64_t)f;
        if (!isnan(frames->choice->frame_time))
            frame->moment.time = frames->choice->frame_time * frame->moment.index;
    }
    return VZ_OK;
}

void vz_frames_close(vz_frames *frames) {
    vz_structure_file_close(&frames->file);
    vz_structure_free(&frames->first);
    free(frames->batch);
    free(frames->storage);
    free(frames->element_storage);
    *frames = (vz_frames){0};
}
