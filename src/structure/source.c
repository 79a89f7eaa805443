#include "structure/source.h"

#include "core/elements.h"
#include "core/number.h"
#include "io/structure/formats.h"
#include "structure/recipe.h"

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(vz_reading_settings, name)

const vz_option vz_reading_options[] = {
    {KEY(frame, INTEGER), "Which frame of the file, from 0; -1 is the last. Default: the last, or "
                          "all where the command takes many."},
    {KEY(elements, NODE), "The elements of atom types 1, 2, ... in a file that does not tell, or "
                          "of the atoms of an H5MD file without species."},
    {KEY(pbc, NODE), "Replaces the periodicity: false, or [true,true,false]."},
    {KEY(lammps_units, CHOICE),
     "Units of the velocities and forces in a file from LAMMPS, if it does not tell.",
     .choices = (const char *const[]){"metal", "real", NULL}},
    {0}};

const vz_option vz_source_options[] = {{"structure", VZ_OPTION_NODE,
                                        offsetof(vz_source_settings, structure),
                                        .help = "A file (XYZ, H5MD, LAMMPS data or dump, POSCAR, "
                                                "XDATCAR, OUTCAR, CIF), or a map of build keys."},
                                       {.type = VZ_OPTION_GROUP,
                                        .offset = offsetof(vz_source_settings, reading),
                                        .group = vz_reading_options},
                                       {0}};

static vz_status parse_elements(const vz_node *node, vz_structure_hints *hints) {
    const bool is_list = node->kind == VZ_NODE_LIST;
    VZ_REQUIRE(node->count <= VZ_MAX_FILE_TYPES, "the limit is %d types", VZ_MAX_FILE_TYPES);
    hints->type_count = is_list ? (int)node->count : 1;
    for (int type = 0; type < hints->type_count; type++) {
        const char *symbol = is_list ? node->children[type].text : node->text;
        VZ_REQUIRE(symbol, "expected a list such as [Au,Cu]");
        hints->type_elements[type] = (uint8_t)vz_element_find(symbol);
        VZ_REQUIRE(hints->type_elements[type], "'%s' is not an element", symbol);
    }
    return VZ_OK;
}

vz_status vz_source_parse_elements(const vz_node *node, vz_structure_hints *hints) {
    return vz_node_context(parse_elements(node, hints), node);
}

static vz_status parse_pbc(const vz_node *node, bool periodic[3]) {
    for (int a = 0; a < 3; a++) {
        const char *text =
            node->kind == VZ_NODE_LIST && node->count == 3 ? node->children[a].text : node->text;
        VZ_REQUIRE(text && vz_parse_bool(text, &periodic[a]),
                   "expected true, false or three of them");
    }
    return VZ_OK;
}

vz_status vz_source_set_pbc(const vz_node *pbc, vz_cell *cell) {
    VZ_TRY(vz_node_context(parse_pbc(pbc, cell->periodic), pbc));
    return vz_node_context(vz_cell_check(cell), pbc);
}

vz_status vz_source_open(vz_comm comm, const char *path, const vz_reading_settings *settings,
                         vz_structure_file *file) {
    vz_structure_hints hints = {.units = settings->lammps_units, .has_periodic = settings->pbc};
    if (settings->elements)
        VZ_TRY(vz_source_parse_elements(settings->elements, &hints));
    if (settings->pbc)
        VZ_TRY(vz_node_context(parse_pbc(settings->pbc, hints.periodic), settings->pbc));
    VZ_TRY(vz_structure_file_open(comm, path, &hints, file));
    const vz_format_row *format = &vz_structure_formats[file->format];
    VZ_REQUIRE(hints.units == VZ_UNITS_UNKNOWN || format->takes_lammps_units ||
                   settings->serves_several_files,
               "lammps_units: does not apply to %s (%s), whose velocities are in Å/fs", path,
               format->name);
    return VZ_OK;
}

static vz_status build(vz_comm comm, const vz_source_settings *source, int64_t seed,
                       vz_structure *structure) {
    const vz_reading_settings *reading = &source->reading;
    VZ_REQUIRE(
        !reading->elements && !reading->pbc && reading->frame == VZ_UNSET &&
            reading->lammps_units == VZ_UNITS_UNKNOWN,
        "'lammps_units', 'frame', 'elements' and 'pbc' apply to files, not to a map of build keys");
    vz_recipe recipe;
    VZ_TRY(vz_options_parse(vz_recipe_options, source->structure, &recipe));
    if (recipe.build.seed == VZ_UNSET)
        recipe.build.seed = seed;
    return vz_recipe_make(comm, &recipe, source->structure, structure);
}

vz_status vz_source_make(vz_comm comm, const vz_source_settings *settings, int64_t seed,
                         vz_structure *structure) {
    const vz_node *node = settings->structure;
    if (node->kind == VZ_NODE_MAP)
        return build(comm, settings, seed, structure);
    if (node->kind == VZ_NODE_LIST || !*node->text)
        return VZ_BAD_VALUE(node, "expected a file or a map of build keys");
    VZ_AUTO(vz_structure_file_close) vz_structure_file file = {0};
    VZ_TRY(vz_source_open(comm, node->path, &settings->reading, &file));
    file.hints.custom = VZ_LASTING_CUSTOM_DATA;
    const int64_t frame = settings->reading.frame;
    return vz_structure_file_pick(&file, frame == VZ_UNSET ? -1 : frame, structure, NULL);
}

vz_status vz_source_load(vz_comm comm, const vz_source_settings *settings, int64_t seed,
                         vz_structure *structure) {
    const vz_node *node = settings->structure;
    VZ_REQUIRE(node, "the key 'structure' is missing. %s", vz_source_options[0].help);
    const vz_status status = vz_source_make(comm, settings, seed, structure);
    return node->kind == VZ_NODE_MAP ? vz_error_context(status, "structure") : status;
}

vz_status vz_source_column(vz_comm comm, const vz_source_settings *settings, const char *column,
                           int word, double **values) {
    const char *path = settings->structure->path;
    VZ_REQUIRE(path, "a structure that is built has no columns");
    VZ_AUTO(vz_structure_file_close) vz_structure_file file = {0};
    VZ_TRY(vz_source_open(comm, path, &settings->reading, &file));
    vz_column_request request = {column, word};
    file.hints.request = &request;
    VZ_AUTO(vz_structure_free) vz_structure structure = {0};
    const int64_t frame = settings->reading.frame;
    const vz_status status =
        vz_structure_file_pick(&file, frame == VZ_UNSET ? -1 : frame, &structure, NULL);
    *values = request.values;
    VZ_TRY(status);
    VZ_REQUIRE(request.width > 0, "%s has no column '%s'%s", path, column,
               word > 0 ? " that is so wide" : "");
    return VZ_OK;
}

const char *vz_source_name(const vz_source_settings *settings) {
    return settings->structure && settings->structure->path ? settings->structure->path
                                                            : "structure";
}

char *vz_structure_formula(vz_comm comm, const vz_structure *structure) {
    int64_t counts[VZ_LAST_ELEMENT + 1] = {0};
    for (size_t i = 0; i < structure->count; i++)
        counts[structure->atoms[i].element]++;
    vz_comm_reduce_integers(comm, VZ_SUM, counts, VZ_COUNT(counts));
    vz_buffer formula = {0};
    for (int element = 1; element <= VZ_LAST_ELEMENT; element++)
        if (counts[element])
            vz_buffer_print(&formula, "%s%lld", vz_element_symbol(element),
                            (long long)counts[element]);
    return formula.data;
}
