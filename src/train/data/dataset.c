#include "train/data/dataset.h"

#include "descriptors/charges.h"
#include "descriptors/tensors.h"
#include "train/data/teacher.h"

#include <string.h>
#include <xxhash.h>

const char *const vz_set_names[] = {"training", "validation", "test"};

enum { LONGEST_LIST = 2000 }; // bytes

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
    char others[2 * VZ_LABEL_NAME];        // of the latest frame that lacks its energy or forces
    bool has_met[VZ_LABEL_KINDS];          // in any file
    bool has_element[VZ_LAST_ELEMENT + 1]; // in `data`
    bool is_test;                          // whether `data` has been read
} reader;

static void release_reader(reader *in) {
    vz_labels_clear(&in->labels);
}

// Adds " name," to a list, unless it is there or the list is full.
static void list_name(vz_buffer *names, const char *name) {
    VZ_AUTO_FREE char *entry = vz_format(" %s,", name);
    if (names->size < LONGEST_LIST && !(names->data && strstr(names->data, entry)))
        vz_buffer_print(names, "%s", entry);
}

static bool fits_tensor(const reader *in) {
    return in->settings->target != VZ_PREDICTS_ENERGY;
}

// `tensor` is the kind that gives the frame's virial.
static bool is_fitted(const reader *in, vz_label_kind kind, vz_label_kind tensor) {
    const bool is_response = kind > VZ_LABEL_GROUP && kind == in->labels.response;
    return !in->settings->teacher &&
           (is_response || (!fits_tensor(in) && (kind <= VZ_LABEL_FORCES || kind == tensor)));
}

// Sorts the frame's keys and columns into those that give its labels and those that go unused.
static void record_names(reader *in, vz_label_kind tensor) {
    vz_found_labels *found = &in->labels.found;
    for (char *rest = found->keys.data, *name; (name = strsep(&rest, " "));) {
        vz_label_kind kind = 0;
        while (kind < VZ_LABEL_KINDS && strcmp(name, found->names[kind]) != 0)
            kind++;
        if (*name && kind != VZ_LABEL_GROUP && !is_fitted(in, kind, tensor))
            list_name(&in->data->unused_names, name);
    }
    for (vz_label_kind kind = 0; kind < VZ_LABEL_KINDS; kind++) {
        in->has_met[kind] |= *found->names[kind] != '\0';
        if (*found->names[kind] && is_fitted(in, kind, tensor))
            list_name(&in->data->label_names, found->names[kind]);
    }
}

// A frame that has both a virial and a stress may give the weight of either. A weight of zero is
// kept as −1 for vz_sampling_apply_weights().
static void take_weights(reader *in, vz_label_kind tensor, vz_frame *frame) {
    const vz_found_labels *found = &in->labels.found;
    const vz_label_kind other = tensor == VZ_LABEL_VIRIAL ? VZ_LABEL_STRESS : VZ_LABEL_VIRIAL;
    const bool borrows =
        !found->has_weight[tensor] && (*found->names[other] || in->settings->teacher);
    const vz_label_kind kinds[] = {VZ_LABEL_ENERGY, VZ_LABEL_FORCES, borrows ? other : tensor};
    for (int q = 0; q < VZ_QUANTITIES; q++) {
        const double weight =
            found->frame_weight * (fits_tensor(in) ? 1 : found->weights[kinds[q]]);
        frame->weights[q] = weight > 0 ? weight : -1;
    }
    if (found->has_weight[other] && !borrows)
        list_name(&in->data->unused_names,
                  other == VZ_LABEL_STRESS ? "config_stress_weight" : "config_virials_weight");
}

static vz_status check_labels(const vz_frame *frame) {
    double largest = fabs(frame->labels.energy);
    for (int c = 0; c < 6; c++)
        largest = fmax(largest, fabs(frame->labels.virial[c]));
    largest /= (double)frame->structure.count;
    for (size_t n = 0; frame->forces && n < 3 * frame->structure.count; n++)
        largest = fmax(largest, fabs(frame->forces[n]));
    for (size_t n = 0; frame->born_charges && n < 9 * frame->structure.count; n++)
        largest = fmax(largest, fabs(frame->born_charges[n]));
    VZ_REQUIRE(largest < LARGEST_LABEL, "a label is beyond the limit of %g per atom",
               LARGEST_LABEL);
    return VZ_OK;
}

static vz_status take_tensor(reader *in, vz_frame *frame) {
    const vz_found_labels *found = &in->labels.found;
    lack *missing = &in->lacks[LACKS_ALL];
    frame->has_virial = *found->names[in->labels.response];
    memcpy(frame->labels.virial, found->tensor, sizeof found->tensor);
    if (!frame->has_virial && missing->count++ == 0) {
        missing->first = frame->index;
        memcpy(missing->lookalike, found->lookalikes[in->labels.response], VZ_LABEL_NAME);
    }
    return check_labels(frame);
}

static vz_status take_labels(reader *in, vz_label_kind tensor, vz_frame *frame) {
    if (fits_tensor(in))
        return take_tensor(in, frame);
    vz_found_labels *found = &in->labels.found;
    const vz_cell *cell = &frame->structure.cell;
    const bool has_stress = tensor == VZ_LABEL_STRESS;
    frame->has_energy = *found->names[VZ_LABEL_ENERGY];
    frame->has_virial = vz_labels_virial(&in->labels, cell, frame->labels.virial);
    frame->labels.energy = found->energy;
    frame->forces = found->forces;
    frame->has_forces = frame->forces;
    frame->born_charges = found->born_charges;
    found->forces = found->born_charges = NULL;
    for (int c = 0; c < 6 && has_stress; c++)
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
    vz_buffer_print(&hints, "%s", "");
    for (int kind = 0; kind < LACKS_ALL && !fits_tensor(in); kind++) {
        const lack *missing = &in->lacks[kind];
        const char *word = vz_label_words[kind], *wanted = in->labels.wanted[kind];
        VZ_REQUIRE(!wanted || missing->count < frames, "%s_key: no frame of %s has '%s'", word,
                   path, wanted);
        const size_t hint = hints.size;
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
    const char *tensor = vz_label_words[in->labels.response];
    VZ_REQUIRE(all->count < frames || !fits_tensor(in),
               "%s has no %s under its usual names. Name it with %s_key=%s, or let teacher=MODEL "
               "label it",
               path, tensor, tensor, all->lookalike);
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

static uint64_t fingerprint(const vz_frame *frame, uint64_t hash) {
    const vz_structure *structure = &frame->structure;
    hash = XXH3_64bits_withSeed(structure->cell.vectors, sizeof structure->cell.vectors,
                                hash + frame->group);
    hash = XXH3_64bits_withSeed(structure->cell.periodic, 3 * sizeof(bool), hash);
    hash = XXH3_64bits_withSeed(&frame->labels, sizeof frame->labels, hash);
    hash = XXH3_64bits_withSeed(frame->forces,
                                frame->forces ? 3 * structure->count * sizeof(double) : 0, hash);
    if (frame->born_charges)
        hash =
            XXH3_64bits_withSeed(frame->born_charges, 9 * structure->count * sizeof(double), hash);
    for (const vz_atom *atom = structure->atoms; atom < structure->atoms + structure->count; atom++)
        hash = XXH3_64bits_withSeed(atom->position, sizeof atom->position, hash + atom->element);
    return hash;
}

// Frames are dealt like cards, but each round starts at a random rank, so that a file in which
// kinds of frames alternate still gives every rank all kinds.
static int holder_of(uint64_t frame, int ranks) {
    const uint64_t round = frame / (uint64_t)ranks;
    return (int)((frame + (uint32_t)XXH3_64bits(&round, sizeof round)) % (uint64_t)ranks);
}

// Moves the frame into the data set, without its atoms unless this rank is its holder.
static void keep(reader *in, vz_frame *frame) {
    vz_dataset *data = in->data;
    vz_frame_set *all = &data->all;
    vz_structure *structure = &frame->structure;
    if (!in->is_test) {
        data->has_born_charges |= frame->born_charges != NULL;
        data->fingerprint = fingerprint(frame, data->fingerprint);
        data->weights_fingerprint =
            XXH3_64bits_withSeed(frame->weights, sizeof frame->weights, data->weights_fingerprint);
    }
    if (frame->is_isolated)
        structure->cell = (vz_cell){0};
    frame->types = VZ_NEW(uint8_t, structure->count);
    for (size_t i = 0; i < structure->count; i++) {
        frame->types[i] = structure->atoms[i].element;
        in->has_element[frame->types[i]] |= !in->is_test;
    }
    frame->holder = holder_of(all->count, data->comm.size);
    if (frame->holder == data->comm.rank) {
        VZ_RESIZE(structure->atoms, structure->count);
    } else {
        const vz_structure outline = {structure->cell, structure->total};
        vz_structure_free(structure);
        *structure = outline;
        free(frame->forces);
        free(frame->born_charges);
        frame->forces = frame->born_charges = NULL;
    }
    if ((all->count & (all->count - 1)) == 0)
        VZ_RESIZE(all->frames, 2 * all->count);
    all->frames[all->count++] = *frame;
    *frame = (vz_frame){0};
}

static vz_status read_file(reader *in, const char *path) {
    VZ_AUTO(vz_structure_file_close) vz_structure_file file = {0};
    vz_reading_settings reading = in->settings->reading;
    reading.serves_several_files = true;
    VZ_TRY(vz_source_open(VZ_COMM_SELF, path, &reading, &file));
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
        frame.is_dipole = in->settings->target == VZ_PREDICTS_DIPOLE;
        VZ_REQUIRE(
            !in->settings->takes_born_charges ||
                vz_cell_periodic_count(&frame.structure.cell) % 3 == 0,
            "%s, frame %lld: a fit with charges needs frames that repeat in all directions or "
            "in none; give it vacuum and pbc=\"T T T\"",
            path, (long long)frame.index);
        VZ_REQUIRE(!in->settings->takes_born_charges || is_taught || !in->labels.found.is_charged,
                   "%s, frame %lld: has a total charge, but a model's charges sum to zero; leave "
                   "such frames out",
                   path, (long long)frame.index);
        const bool has_group = *in->labels.found.names[VZ_LABEL_GROUP];
        frame.group = has_group ? in->labels.found.group : in->data->all.count;
        frame.is_isolated = in->labels.found.is_isolated && frame.structure.count == 1;
        const vz_label_kind tensor = vz_labels_tensor_kind(&in->labels, &frame.structure.cell);
        record_names(in, tensor);
        take_weights(in, tensor, &frame);
        if (!is_taught)
            VZ_TRY(vz_frame_context(take_labels(in, tensor, &frame), &frame));
        if (is_taught || frame.has_energy || frame.forces || frame.has_virial)
            keep(in, &frame);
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

static void find_types(reader *in) {
    vz_types *types = &in->data->types;
    for (int element = 1; element <= VZ_LAST_ELEMENT; element++)
        if (in->has_element[element])
            types->elements[types->count++] = (uint8_t)element;
}

// Replaces the atomic numbers that keep() left in the frame's types.
static vz_status number_types(vz_frame *frame, const vz_types *types) {
    for (int64_t i = 0; i < frame->structure.total; i++) {
        const int type = vz_types_find(types, frame->types[i]);
        VZ_REQUIRE(type >= 0, "atom %lld is %s, which 'data' lacks", (long long)i,
                   vz_element_symbol(frame->types[i]));
        frame->types[i] = (uint8_t)type;
    }
    return VZ_OK;
}

static vz_status read_all(reader *in) {
    vz_dataset *data = in->data;
    const char *const *wanted = in->labels.wanted;
    for (int kind = 0; kind < VZ_LABEL_KINDS; kind++)
        VZ_REQUIRE(!wanted[kind] || kind == VZ_LABEL_GROUP || !in->settings->teacher,
                   "%s_key: the teacher replaces the files' labels", vz_label_words[kind]);
    for (vz_label_kind kind = 0; kind < VZ_LABEL_KINDS; kind++)
        VZ_REQUIRE(!wanted[kind] || kind == VZ_LABEL_GROUP ||
                       is_fitted(in, kind, VZ_LABEL_VIRIAL) || is_fitted(in, kind, VZ_LABEL_STRESS),
                   "%s_key: this kind of model has no use for that label", vz_label_words[kind]);
    VZ_TRY(read_files(in, in->settings->data));
    for (int kind = VZ_LABEL_STRESS; kind < VZ_LABEL_KINDS; kind++)
        VZ_REQUIRE(!wanted[kind] || in->has_met[kind], "%s_key: no frame of 'data' has '%s'",
                   vz_label_words[kind], wanted[kind]);
    const size_t count = data->all.count;
    in->is_test = true;
    if (in->settings->test)
        VZ_TRY(read_files(in, in->settings->test));
    data->sets[VZ_TRAINING] = (vz_frame_set){data->all.frames, count};
    data->sets[VZ_TEST] = (vz_frame_set){data->all.frames + count, data->all.count - count};
    find_types(in);
    for (vz_frame *frame = data->all.frames; frame < data->all.frames + data->all.count; frame++)
        VZ_TRY(vz_frame_context(number_types(frame, &data->types), frame));
    return VZ_OK;
}

static void end_list(vz_buffer *names) {
    if (names->size > 0)
        names->data[--names->size] = '\0'; // the last comma
}

vz_status vz_dataset_load(vz_comm comm, const vz_data_settings *settings, vz_simd simd,
                          const vz_monitor *monitor, vz_dataset *data) {
    VZ_AUTO(vz_potential_free) vz_potential teacher = {0};
    const vz_model_target target = settings->target;
    if (settings->teacher)
        VZ_TRY(target == VZ_PREDICTS_ENERGY
                   ? vz_potential_load(comm, settings->teacher, &teacher)
                   : vz_tensor_model_load(comm, settings->teacher, target, &teacher));
    data->comm = comm;
    data->fingerprint = teacher.fingerprint;
    VZ_AUTO(release_reader) reader in = {settings, monitor, data};
    memcpy((void *)in.labels.wanted, (const void *)settings->label_keys, sizeof in.labels.wanted);
    in.labels.response = target == VZ_PREDICTS_DIPOLE           ? VZ_LABEL_DIPOLE
                         : target == VZ_PREDICTS_POLARIZABILITY ? VZ_LABEL_POLARIZABILITY
                         : settings->takes_born_charges         ? VZ_LABEL_BORN_CHARGES
                                                                : 0;
    VZ_TRY(vz_comm_agree(comm, read_all(&in)));
    end_list(&data->label_names);
    end_list(&data->unused_names);
    vz_element_values_parse(NULL, VZ_ANY_SIGN, 0, data->taught);
    if (!settings->teacher)
        return VZ_OK;
    data->has_neural_teacher = vz_neural_of(&teacher) || vz_potential_passes_messages(&teacher);
    vz_buffer_print(&data->label_names, " by the teacher, %s", teacher.name);
    data->has_born_charges = settings->takes_born_charges && vz_charge_model_of(&teacher);
    VZ_TRY(vz_teacher_label(comm, &teacher, simd, data->all));
    if (data->has_born_charges)
        VZ_TRY(vz_teacher_label_born_charges(comm, &teacher, simd, data->all));
    if (target != VZ_PREDICTS_ENERGY)
        return VZ_OK;
    return vz_teacher_label_lone_atoms(comm, &teacher, simd, data->sets[VZ_TRAINING], &data->types,
                                       data->taught);
}

void vz_dataset_free(vz_dataset *data) {
    vz_frame_set_free(&data->all);
    vz_buffer_free(&data->label_names);
    vz_buffer_free(&data->unused_names);
    *data = (vz_dataset){0};
}

vz_frame_set vz_dataset_fitted(const vz_dataset *data) {
    return (vz_frame_set){data->all.frames, data->all.count - data->sets[VZ_TEST].count};
}
