#include "train/dataset.h"

#include "core/sort.h"
#include "train/teacher.h"

#include <string.h>
#include <xxhash.h>

const char *const vz_set_names[] = {"training", "validation", "test"};

#define LARGEST_LABEL 1e9    // per atom, in eV or eV/Å
#define LARGEST_STRESS 100.0 // eV/Å³, which is 16 TPa; LAMMPS has written stresses in bar

// The frames of one file that lack a kind of label.
typedef struct {
    int64_t count, first;
    char lookalike[VZ_LABEL_NAME];
} lack;

enum { LACKS_ALL = VZ_LABEL_VIRIAL + 1 };

typedef struct {
    const vz_data_settings *settings;
    const vz_monitor *monitor;
    vz_dataset *data;
    vz_labels labels;
    lack lacks[LACKS_ALL + 1];
    char others[2 * VZ_LABEL_NAME]; // of the latest frame that lacks its energy or forces
} reader;

static void release_reader(reader *in) {
    vz_labels_clear(&in->labels);
}

static void record_names(const vz_found_labels *found, vz_buffer *names) {
    for (int kind = 0; kind < VZ_LABEL_GROUP; kind++) {
        VZ_AUTO_FREE char *entry = vz_format(" %s,", found->names[kind]);
        const bool is_used =
            *found->names[kind] && (kind != VZ_LABEL_STRESS || !*found->names[VZ_LABEL_VIRIAL]);
        if (is_used && !(names->data && strstr(names->data, entry)))
            vz_buffer_print(names, "%s", entry);
    }
}

static vz_status check_labels(const vz_frame *frame) {
    double largest = fabs(frame->labels.energy);
    for (int c = 0; c < 6; c++)
        largest = fmax(largest, fabs(frame->labels.virial[c]));
    largest /= (double)frame->structure.count;
    for (size_t n = 0; frame->forces && n < 3 * frame->structure.count; n++)
        largest = fmax(largest, fabs(frame->forces[n]));
    VZ_REQUIRE(largest < LARGEST_LABEL, "a label is beyond the limit of %g per atom",
               LARGEST_LABEL);
    return VZ_OK;
}

static vz_status take_labels(reader *in, vz_frame *frame) {
    vz_found_labels *found = &in->labels.found;
    const vz_cell *cell = &frame->structure.cell;
    const bool has_virial = *found->names[VZ_LABEL_VIRIAL],
               has_stress = *found->names[VZ_LABEL_STRESS] && vz_cell_volume(cell) > 0;
    frame->has_energy = *found->names[VZ_LABEL_ENERGY];
    frame->has_virial = has_virial || has_stress;
    frame->labels.energy = found->energy;
    for (int c = 0; c < 6; c++)
        frame->labels.virial[c] =
            has_virial ? found->virial[c] : -found->stress[c] * vz_cell_volume(cell);
    frame->forces = found->forces;
    found->forces = NULL;
    record_names(found, &in->data->label_names);
    for (int c = 0; c < 6 && has_stress && !has_virial; c++)
        VZ_REQUIRE(fabs(found->stress[c]) < LARGEST_STRESS,
                   "%s holds %g, beyond the limit of %g eV/Å³; is it in bar?",
                   found->names[VZ_LABEL_STRESS], found->stress[c], LARGEST_STRESS);

    const bool has[] = {frame->has_energy, frame->forces, frame->has_virial,
                        frame->has_energy || frame->forces || frame->has_virial};
    for (int kind = 0; kind <= LACKS_ALL; kind++) {
        lack *missing = &in->lacks[kind];
        if (!has[kind] && missing->count++ == 0)
            missing->first = frame->index;
        if (!has[kind] && kind < LACKS_ALL && !*missing->lookalike)
            memcpy(missing->lookalike, found->lookalikes[kind], VZ_LABEL_NAME);
    }
    if (!frame->has_energy || !frame->forces)
        memcpy(in->others, found->others, sizeof in->others);
    return check_labels(frame);
}

static vz_status report_lacks(const reader *in, const char *path, int64_t frames) {
    VZ_AUTO(vz_buffer_free) vz_buffer hints = {0};
    for (int kind = 0; kind < LACKS_ALL; kind++) {
        const lack *missing = &in->lacks[kind];
        const char *word = vz_label_words[kind], *wanted = in->labels.wanted[kind];
        VZ_REQUIRE(!wanted || missing->count < frames, "%s_key: no frame of %s has '%s'", word,
                   path, wanted);
        const size_t hint = hints.size;
        vz_buffer_print(&hints, "%s", "");
        if (*missing->lookalike)
            vz_buffer_print(&hints, "; %s_key=%s would take that label", word, missing->lookalike);
        const bool is_usual =
            kind == VZ_LABEL_VIRIAL && missing->count == frames && !*missing->lookalike;
        if (missing->count > in->lacks[LACKS_ALL].count && !is_usual)
            in->monitor->note("%s: no %s in %lld of %lld frames, first in frame %lld; their other "
                              "labels count%s",
                              path, word, (long long)missing->count, (long long)frames,
                              (long long)missing->first, hints.data + hint);
    }
    const lack *all = &in->lacks[LACKS_ALL];
    VZ_REQUIRE(all->count < frames,
               "%s has no energies, forces or virials under their usual names%s%s. Name them with "
               "energy_key= and forces_key=, or let teacher=MODEL label it%s",
               path, *in->others ? ", only" : "", in->others, hints.data);
    if (all->count > 0)
        in->monitor->note("%s: left out %lld of %lld frames that have no label, first frame %lld%s",
                          path, (long long)all->count, (long long)frames, (long long)all->first,
                          hints.data);
    return VZ_OK;
}

static void append(vz_frame_set *all, vz_frame *frame) {
    if ((all->count & (all->count - 1)) == 0)
        VZ_RESIZE(all->frames, 2 * all->count);
    vz_structure *structure = &frame->structure;
    VZ_RESIZE(structure->atoms, structure->count);
    all->frames[all->count++] = *frame;
    *frame = (vz_frame){0};
}

static vz_status read_file(reader *in, const char *path) {
    VZ_AUTO(vz_structure_file_close) vz_structure_file file = {0};
    VZ_TRY(vz_source_open(VZ_COMM_SELF, path, &in->settings->reading, &file));
    file.hints.labels = &in->labels;
    memset(in->lacks, 0, sizeof in->lacks);
    const bool is_taught = in->settings->teacher;
    for (;;) {
        VZ_AUTO(vz_frame_free) vz_frame frame = {.file = path, .index = file.next};
        vz_labels_clear(&in->labels);
        bool found;
        VZ_TRY(vz_structure_file_next(&file, &frame.structure, NULL, &found));
        if (!found)
            return is_taught ? VZ_OK : report_lacks(in, path, file.next);
        const bool has_group = *in->labels.found.names[VZ_LABEL_GROUP];
        frame.group = has_group ? in->labels.found.group : in->data->all.count;
        if (!is_taught)
            VZ_TRY(vz_frame_context(take_labels(in, &frame), &frame));
        if (is_taught || frame.has_energy || frame.forces || frame.has_virial)
            append(&in->data->all, &frame);
    }
}

static vz_status read_files(reader *in, const vz_node *node) {
    const bool is_list = node->kind == VZ_NODE_LIST && node->count > 0;
    for (size_t c = 0; c < (is_list ? node->count : 1); c++) {
        const vz_node *file = is_list ? &node->children[c] : node;
        if (file->kind != VZ_NODE_SCALAR || !*file->text)
            return VZ_BAD_VALUE(node, "expected a file or a list of files");
        VZ_TRY(read_file(in, file->path));
    }
    return VZ_OK;
}

static vz_status check_elements(const vz_frame *frame, const vz_types *types) {
    for (size_t i = 0; i < frame->structure.count; i++) {
        const int element = frame->structure.atoms[i].element;
        VZ_REQUIRE(vz_types_find(types, element) >= 0, "atom %zu is %s, which 'data' lacks", i,
                   vz_element_symbol(element));
    }
    return VZ_OK;
}

static vz_status read_all(reader *in) {
    vz_dataset *data = in->data;
    VZ_TRY(read_files(in, in->settings->data));
    const size_t count = data->all.count;
    if (in->settings->test)
        VZ_TRY(read_files(in, in->settings->test));
    data->sets[VZ_TRAINING] = (vz_frame_set){data->all.frames, count};
    data->sets[VZ_TEST] = (vz_frame_set){data->all.frames + count, data->all.count - count};
    data->types = vz_frame_set_types(data->sets[VZ_TRAINING]);
    for (vz_frame *frame = data->all.frames + count; frame < data->all.frames + data->all.count;
         frame++)
        VZ_TRY(vz_frame_context(check_elements(frame, &data->types), frame));
    return VZ_OK;
}

static uint64_t fingerprint(vz_frame_set set, uint64_t hash) {
    for (const vz_frame *frame = set.frames; frame < set.frames + set.count; frame++) {
        const vz_structure *structure = &frame->structure;
        hash = XXH3_64bits_withSeed(structure->cell.vectors, sizeof structure->cell.vectors,
                                    hash + frame->group);
        hash = XXH3_64bits_withSeed(structure->cell.periodic, 3 * sizeof(bool), hash);
        hash = XXH3_64bits_withSeed(&frame->labels, sizeof frame->labels, hash);
        hash = XXH3_64bits_withSeed(
            frame->forces, frame->forces ? 3 * structure->count * sizeof(double) : 0, hash);
        for (const vz_atom *atom = structure->atoms; atom < structure->atoms + structure->count;
             atom++)
            hash =
                XXH3_64bits_withSeed(atom->position, sizeof atom->position, hash + atom->element);
    }
    return hash;
}

vz_status vz_dataset_load(vz_comm comm, const vz_data_settings *settings, vz_simd simd,
                          const vz_monitor *monitor, vz_dataset *data) {
    VZ_AUTO(vz_potential_free) vz_potential teacher = {0};
    if (settings->teacher)
        VZ_TRY(vz_potential_load(comm, settings->teacher, &teacher));
    VZ_AUTO(release_reader) reader in = {settings, monitor, data};
    memcpy((void *)in.labels.wanted, (const void *)settings->label_keys, sizeof in.labels.wanted);
    VZ_TRY(vz_comm_agree(comm, read_all(&in)));
    data->fingerprint = fingerprint(data->sets[VZ_TRAINING], teacher.fingerprint);
    if (!settings->teacher) {
        data->label_names.data[--data->label_names.size] = '\0'; // the last comma
        return VZ_OK;
    }
    vz_buffer_print(&data->label_names, " by the teacher, %s", teacher.name);
    return vz_teacher_label(comm, &teacher, simd, data->all);
}

void vz_dataset_free(vz_dataset *data) {
    for (size_t f = 0; f < data->all.count; f++)
        vz_frame_free(&data->all.frames[f]);
    free(data->all.frames);
    vz_buffer_free(&data->label_names);
    *data = (vz_dataset){0};
}

// Adds `change` to the count of each atom's element, and tells whether none is left at zero.
static bool count_elements(const vz_frame_set *set, const uint64_t *items, size_t count, int change,
                           int64_t *counts) {
    bool all_remain = true;
    for (size_t n = 0; n < count; n++) {
        const vz_structure *structure = &set->frames[vz_sort_payload(items[n])].structure;
        for (size_t i = 0; i < structure->count; i++)
            all_remain &= (counts[structure->atoms[i].element] += change) > 0;
    }
    return all_remain;
}

void vz_dataset_split(vz_dataset *data, double share, uint64_t seed) {
    const vz_frame_set set = data->sets[VZ_TRAINING];
    VZ_AUTO_FREE uint64_t *items = VZ_NEW(uint64_t, 2 * set.count);
    for (size_t f = 0; f < set.count; f++)
        items[f] = vz_sort_item(
            (uint32_t)XXH3_64bits_withSeed(&set.frames[f].group, sizeof(uint64_t), seed), f);
    vz_sort(items, items + set.count, set.count);
    int64_t counts[VZ_LAST_ELEMENT + 1] = {0};
    count_elements(&set, items, set.count, 1, counts);

    // Groups come in random order. One that would take more than twice the share stays.
    const size_t wanted = (size_t)ceil(share * (double)set.count);
    VZ_AUTO_FREE vz_frame *sorted = VZ_NEW(vz_frame, set.count);
    size_t kept = 0, held = 0;
    for (size_t first = 0, end = 0; first < set.count; first = end) {
        while (end < set.count && vz_sort_key(items[end]) == vz_sort_key(items[first]))
            end++;
        const size_t size = end - first;
        const bool holds = count_elements(&set, items + first, size, -1, counts) && held < wanted &&
                           held + size <= 2 * wanted;
        if (!holds)
            count_elements(&set, items + first, size, 1, counts);
        for (size_t n = first; n < end; n++)
            sorted[holds ? set.count - ++held : kept++] = set.frames[vz_sort_payload(items[n])];
    }
    memcpy(set.frames, sorted, set.count * sizeof *sorted);
    data->sets[VZ_TRAINING].count = kept;
    data->sets[VZ_VALIDATION] = (vz_frame_set){set.frames + kept, held};
}

vz_frame_set vz_dataset_fitted(const vz_dataset *data) {
    return (vz_frame_set){data->all.frames, data->all.count - data->sets[VZ_TEST].count};
}

vz_status vz_dataset_make_lists(vz_dataset *data, const vz_frame_format *format) {
    for (vz_frame *frame = data->all.frames; frame < data->all.frames + data->all.count; frame++)
        VZ_TRY(vz_frame_context(vz_frame_make_lists(frame, format), frame));
    return VZ_OK;
}
