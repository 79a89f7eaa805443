#include "pictures/pictures.h"

#include "io/matrix/matrix.h"
#include "io/results/kernel_file.h"
#include "io/results/neb_file.h"
#include "io/results/statics_file.h"
#include "measure/density.h"
#include "potential/potential.h"

#include <string.h>

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(vz_picture_settings, name)

const vz_option vz_picture_options[] = {
    {"input", VZ_OPTION_NODE, offsetof(vz_picture_settings, inputs),
     "A structure, a matrix, or an output of any command; or a list of up to 8 files, whose curves "
     "are overlaid.",
     .required = true},
    {KEY(labels, NODE), "Several files: their names in the legend. Default: the files' names."},
    {KEY(title, TEXT), "The heading. Default: the file's name."},
    {KEY(x, TEXT), "Curves: the column along the horizontal axis."},
    {KEY(y, NODE), "Curves: a column, or a list of them for a panel each."},
    {KEY(stage, INTEGER), "Curves of a trajectory: only this stage of the run, from 1.",
     .sign = VZ_POSITIVE},
    {KEY(colour, TEXT),
     "Atoms: energy, structure, coordination, element, or a column of the file. Default: energy "
     "if it is stored, else element for a compound, else structure. With this or frame, a "
     "trajectory or a band is drawn as atoms."},
    {KEY(view, REALS), "Atoms: the direction from which they are seen. Default: [4,1.5,1].",
     .longest = 3, .most = 1e6},
    {KEY(levels, NODE), "Levels: those whose densities are shown, from 1. Default: the first five "
                        "of different energy."},
    {KEY(plane, CHOICE), "Levels: the plane of the slices. Default: xy.",
     .choices = (const char *const[]){"yz", "xz", "xy", NULL}},
    {KEY(structure, NODE), "Levels: the dot, if the input does not hold its atoms."},
    {.type = VZ_OPTION_GROUP,
     .offset = offsetof(vz_picture_settings, reading),
     .group = vz_reading_options},
    {0}};

static void picture_free(vz_picture *picture) {
    for (size_t at = 0; at < picture->kept.size; at += sizeof(void *))
        vz_free_pointer(picture->kept.data + at);
    vz_buffer_free(&picture->kept);
    vz_table_free(&picture->table);
}

typedef enum {
    TABLE,
    TRAINING,
    THERMO,
    ATOMS,
    LEVELS,
    SWEEP,
    KERNEL,
    MATRIX,
    BAND,
    PHONONS,
    ELASTIC
} subject_kind;

// The keys that apply to each stand between blanks.
static const struct {
    const char *name, *keys;
} subjects[] = {{"curves", " x y "},
                {"training curves", " x y "},
                {"thermodynamic curves", " x y stage "},
                {"atoms", " colour view frame elements pbc lammps_units "},
                {"levels", " levels plane structure "},
                {"a sweep", ""},
                {"a kernel's result", ""},
                {"a matrix", ""},
                {"a band of images", ""},
                {"phonons", ""},
                {"elastic constants", ""}};

static vz_status check_keys(subject_kind kind, const vz_node *given) {
    for (const vz_node *node = given->children; node < given->children + given->count; node++) {
        VZ_AUTO_FREE char *word = vz_format(" %s ", node->key);
        for (size_t s = 0; s < VZ_COUNT(subjects) && !strstr(subjects[kind].keys, word); s++)
            if (strstr(subjects[s].keys, word))
                return VZ_BAD_VALUE(node, "does not apply to a picture of %s", subjects[kind].name);
    }
    return VZ_OK;
}

static vz_status recognise(const vz_picture_settings *settings, vz_h5 **file, subject_kind *kind) {
    const char *path = settings->input;
    *kind = vz_table_recognise(path)                  ? TABLE
            : vz_densities_recognise(path)            ? LEVELS
            : vz_matrix_recognise(VZ_COMM_SELF, path) ? MATRIX
            : vz_potential_recognise(path)            ? TRAINING
                                                      : ATOMS;
    const bool wants_atoms =
        settings->colour || settings->view.count || settings->reading.frame != VZ_UNSET;
    if (*kind == ATOMS && !wants_atoms && vz_neb_file_recognise(path))
        *kind = BAND;
    if ((*kind != ATOMS && *kind != LEVELS) || !vz_h5_recognise(path))
        return VZ_OK;
    VZ_TRY(vz_h5_open(VZ_COMM_SELF, path, VZ_H5_READ, file));
    if (*kind == LEVELS) {
        *kind = vz_eig_file_is_sweep(*file) ? SWEEP : LEVELS;
        return VZ_OK;
    }
    VZ_REQUIRE(!strstr(path, ".checkpoint.") || vz_h5_exists(*file, VZ_H5MD_PARTICLES),
               "%s is a checkpoint; plot the run's output instead", path);
    if (vz_h5_has_format(*file, VZ_SUITE_FORMAT))
        *kind = KERNEL;
    else if (vz_h5_has_format(*file, VZ_PHONONS_FORMAT))
        *kind = PHONONS;
    else if (vz_h5_has_format(*file, VZ_ELASTIC_FORMAT))
        *kind = ELASTIC;
    else if (!wants_atoms && vz_h5_exists(*file, "/thermo/step") &&
             vz_h5_shape_of(*file, "/thermo/step").sizes[0] > 0)
        *kind = THERMO;
    return VZ_OK;
}

static vz_status paint_training(vz_picture *picture) {
    const char *model = picture->settings->input, *ending = strrchr(model, '.');
    const int stem = (int)(ending ? (size_t)(ending - model) : strlen(model));
    VZ_AUTO_FREE char *path = vz_format("%.*s.training.txt", stem, model);
    VZ_REQUIRE(vz_table_recognise(path),
               "%s is a potential, and the table of its training, %s, is missing", model, path);
    return vz_paint_table(picture, path);
}

static vz_status paint(vz_picture *picture, subject_kind kind, vz_h5 *file) {
    switch (kind) {
    case TABLE:
        return vz_paint_table(picture, picture->settings->input);
    case TRAINING:
        return paint_training(picture);
    case THERMO:
        return vz_paint_thermo(picture, file);
    case LEVELS:
        return vz_paint_levels(picture);
    case SWEEP:
        return vz_paint_sweep(picture, file);
    case KERNEL:
        return vz_paint_kernel(picture, file);
    case MATRIX:
        return vz_paint_matrix(picture);
    case BAND:
        return vz_paint_neb(picture);
    case PHONONS:
        return vz_paint_phonons(picture, file);
    case ELASTIC:
        return vz_paint_elastic(picture, file);
    default:
        return vz_paint_atoms(picture);
    }
}

static const char *name_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static vz_status paint_file(vz_picture *picture, const vz_node *given, const char **subject) {
    VZ_AUTO(vz_h5_discard) vz_h5 *file = NULL;
    subject_kind kind;
    VZ_TRY(recognise(picture->settings, &file, &kind));
    VZ_TRY(check_keys(kind, given));
    *subject = subjects[kind].name;
    picture->title = name_of(picture->settings->input);
    return paint(picture, kind, file);
}

// A picture of each file, and one of them all.
typedef struct {
    size_t count;
    vz_picture_settings settings[VZ_MAX_SERIES];
    const char *labels[VZ_MAX_SERIES];
    vz_picture parts[VZ_MAX_SERIES], whole;
} gallery;

static void gallery_free(gallery **all) {
    for (size_t n = 0; n < (*all)->count; n++)
        picture_free(&(*all)->parts[n]);
    picture_free(&(*all)->whole);
    free(*all);
}

static vz_status list_files(const vz_picture_settings *settings, gallery *all) {
    const vz_node *inputs = settings->inputs;
    const bool is_list = inputs->kind == VZ_NODE_LIST && inputs->count > 0;
    if (inputs->count > VZ_MAX_SERIES)
        return VZ_BAD_VALUE(inputs, "the limit is %d files, each with a colour", VZ_MAX_SERIES);
    for (; all->count < (is_list ? inputs->count : 1); all->count++) {
        const vz_node *file = is_list ? &inputs->children[all->count] : inputs;
        if (file->kind != VZ_NODE_SCALAR || !*file->text)
            return VZ_BAD_VALUE(inputs, "expected a file or a list of files");
        all->settings[all->count] = *settings;
        all->settings[all->count].input = file->path;
        all->parts[all->count].settings = &all->settings[all->count];
    }
    return VZ_OK;
}

// The files' names without their endings, or their whole paths if those names are not distinct.
static vz_status choose_labels(const vz_node *given, gallery *all) {
    if (given && (all->count < 2 || given->kind != VZ_NODE_LIST || given->count != all->count))
        return VZ_BAD_VALUE(given, "expected a list with a name for each of several files");
    bool are_distinct = true;
    for (size_t n = 0; n < all->count; n++) {
        const char *name = name_of(all->settings[n].input), *ending = strrchr(name, '.');
        all->labels[n] = given    ? given->children[n].text
                         : ending ? VZ_PICTURE_TEXT(&all->whole, "%.*s", (int)(ending - name), name)
                                  : name;
        if (given && given->children[n].kind != VZ_NODE_SCALAR)
            return VZ_BAD_VALUE(given, "expected a list of names");
        for (size_t earlier = 0; earlier < n && !given; earlier++)
            are_distinct &= strcmp(all->labels[earlier], all->labels[n]) != 0;
    }
    for (size_t n = 0; n < all->count && !are_distinct; n++)
        all->labels[n] = all->settings[n].input;
    return VZ_OK;
}

vz_status vz_picture_draw(const vz_picture_settings *settings, const vz_node *given,
                          const char *path, const char **subject) {
    VZ_AUTO(gallery_free) gallery *all = VZ_NEW(gallery, 1);
    VZ_TRY(list_files(settings, all));
    VZ_TRY(choose_labels(settings->labels, all));
    for (size_t n = 0; n < all->count; n++) {
        const vz_status status = paint_file(&all->parts[n], given, subject);
        const char *input = all->settings[n].input;
        VZ_TRY(all->count > 1 && !strstr(vz_error_message(), input)
                   ? vz_error_context(status, "%s", input)
                   : status);
    }
    const vz_picture *picture = all->count > 1 ? &all->whole : all->parts;
    if (all->count > 1)
        VZ_TRY(vz_overlay(&all->whole, all->parts, all->labels, all->count));
    return vz_plot_save(VZ_COMM_SELF, path, settings->title ? settings->title : picture->title,
                        picture->panels, picture->count);
}
