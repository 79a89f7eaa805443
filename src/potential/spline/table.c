// Tabulated pairs, from the files of LAMMPS's pair_style table. Between two points the energy is
// the cubic that has the energies and forces of both, and below the first it is a straight line.
#include "io/model/pair_table_file.h"
#include "potential/family.h"
#include "potential/spline/spline.h"

#include "physics/classical/spline.h"

#include <xxhash.h>

static vz_curve table_at(const void *curve, double r) {
    const vz_pair_table *table = curve;
    const vz_table_point *low = table->points;
    if (r < low->r)
        return (vz_curve){low->energy - low->force * (r - low->r), -low->force};
    for (size_t intervals = table->count - 1; intervals > 1; intervals -= intervals / 2)
        low += low[intervals / 2].r <= r ? intervals / 2 : 0;
    const double step = low[1].r - low->r, rise = low[1].energy - low->energy;
    const double first = -step * low->force, second = -step * low[1].force;
    const vz_curve cubic = vz_cubic_at(
        (double[4]){low->energy, first, 3 * rise - 2 * first - second, first + second - 2 * rise},
        (r - low->r) / step);
    return (vz_curve){cubic.value, cubic.slope / step};
}

typedef struct {
    const char *file;
    const vz_node *pairs;
    double cutoff;
    bool shift;
} settings;

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(settings, name)

static const vz_option options[] = {
    {KEY(file, PATH), "It is a file of LAMMPS's pair_style table.", .required = true},
    {KEY(pairs, NODE)},
    {KEY(cutoff, REAL), .unit = "Å", .sign = VZ_POSITIVE, .most = VZ_MAX_CUTOFF},
    {KEY(shift, BOOL)},
    {0}};

typedef struct {
    vz_spline_model splines;
    vz_pair_table_file file;
} tabulated;

static void release(void *given) {
    tabulated *model = given;
    free(model->splines.pairs);
    vz_pair_table_file_free(&model->file);
}

static vz_status add_pair(const int elements[2], const vz_pair_table *table, double cutoff,
                          vz_term *term) {
    vz_spline_model *splines = term->model;
    VZ_REQUIRE(!vz_spline_pair_find(splines, elements[0], elements[1]), "%s: %s-%s has two tables",
               term->name, vz_element_symbol(elements[0]), vz_element_symbol(elements[1]));
    const double start = table->points->r;
    cutoff = fmin(cutoff, table->points[table->count - 1].r);
    VZ_REQUIRE(cutoff <= VZ_MAX_CUTOFF,
               "%s: the table %s ends at %g Å; give a 'cutoff' of at most %g Å", term->name,
               table->keyword, cutoff, VZ_MAX_CUTOFF);
    VZ_REQUIRE(cutoff > start, "%s: the table %s starts at %g Å, beyond the 'cutoff'", term->name,
               table->keyword, start);
    splines->pairs[splines->count++] =
        (vz_spline_pair){{elements[0], elements[1]}, cutoff, start, table};
    term->fingerprint += XXH3_64bits_withSeed(table->points, table->count * sizeof *table->points,
                                              XXH3_64bits(elements, 2 * sizeof *elements));
    return VZ_OK;
}

static vz_status add_given_pairs(const settings *keys, vz_term *term) {
    const vz_pair_table_file *file = &((const tabulated *)term->model)->file;
    if (keys->pairs->kind != VZ_NODE_MAP || keys->pairs->count == 0)
        return VZ_BAD_VALUE(keys->pairs, "expected a map such as {Na-Cl: KEYWORD}");
    for (const vz_node *entry = keys->pairs->children;
         entry < keys->pairs->children + keys->pairs->count; entry++) {
        int elements[2];
        if (!vz_element_pair_parse(entry->key, elements) || entry->kind != VZ_NODE_SCALAR)
            return VZ_BAD_VALUE(
                entry, "expected two elements and a table's keyword, as in Na-Cl: KEYWORD");
        const vz_pair_table *table = vz_pair_table_find(file, entry->text);
        if (!table)
            return VZ_BAD_VALUE(entry, "%s has no table '%.40s'; its first is '%s'", term->name,
                                entry->text, file->tables->keyword);
        VZ_TRY(add_pair(elements, table, keys->cutoff, term));
    }
    return VZ_OK;
}

static vz_status add_named_pairs(const settings *keys, vz_term *term) {
    const vz_pair_table_file *file = &((const tabulated *)term->model)->file;
    for (const vz_pair_table *table = file->tables; table < file->tables + file->count; table++) {
        int elements[2];
        VZ_REQUIRE(vz_element_pair_parse(table->keyword, elements),
                   "%s: the keyword %s names no pair of elements; give potential={kind: table, "
                   "file: %s, pairs: {Na-Cl: %s}} with your own",
                   term->name, table->keyword, term->name, table->keyword);
        VZ_TRY(add_pair(elements, table, keys->cutoff, term));
    }
    return VZ_OK;
}

static vz_status load_text(vz_text *text, const settings *keys, vz_term *term) {
    tabulated *model = term->model = VZ_NEW(tabulated, 1);
    term->release = release;
    term->name = vz_format("%s", text->path);
    VZ_TRY(vz_pair_table_file_read(text, &model->file));
    const size_t most = keys->pairs ? keys->pairs->count : model->file.count;
    model->splines = (vz_spline_model){table_at, 0, VZ_NEW(vz_spline_pair, most), keys->shift};
    VZ_TRY(keys->pairs ? add_given_pairs(keys, term) : add_named_pairs(keys, term));
    const double cutoff = vz_spline_term_finish(term);
    term->description =
        vz_format("tabulated pairs, %s at %g Å", keys->shift ? "shifted" : "truncated", cutoff);
    term->excursion = vz_format("came closer to another than the tables of %s start, where the "
                                "energy goes on as a straight line",
                                term->name);
    return VZ_OK;
}

static vz_status load(const void *given, vz_term *term) {
    const settings *keys = given;
    VZ_AUTO(vz_text_close) vz_text text = {0};
    VZ_TRY(vz_text_open(keys->file, &text));
    return load_text(&text, keys, term);
}

static bool recognise(const char *path, const char *head) {
    (void)path;
    return vz_pair_table_file_recognise(head);
}

static vz_status read_file(vz_text *text, vz_term *term) {
    return load_text(text, &(settings){.cutoff = (double)NAN}, term);
}

const vz_family vz_table_family = {
    "table",
    options,
    sizeof(settings),
    load,
    .recognise = recognise,
    .read = read_file,
    .file_hint = "a pair table has a keyword and then a line such as 'N 500'"};
