#include "io/structure/lammps/lammps.h"

#include "core/huge_pages.h"
#include "core/units.h"
#include "io/structure/id_order.h"
#include "io/structure/lammps/conventions.h"
#include "io/structure/lammps/dump_header.h"
#include "io/text/text_head.h"
#include "io/text/text_rows.h"

#include <string.h>

#define KCAL_PER_MOL (4.184 / VZ_EV_TO_KJ_PER_MOL) // eV

enum { CARBON = 6 };
enum { FIRST_ROOM = 1 << 25, GROWTH = 16 }; // bytes, and a factor

// If further columns are wanted, a row ends with the line's own numbers, and room for these.
enum { ID, FORCE, EXTRAS = FORCE + 3 };

typedef struct {
    vz_row_tag tag;
    double position[3], velocity[3], mass, charge;
    int element;
    double values[];
} row;

_Static_assert(sizeof(row) >= sizeof(vz_atom), "atoms replace the rows");

// Each is 1 if any atom is so.
typedef struct {
    int64_t has_labels, has_long_ids, has_other_than_carbon, has_later_types, has_gaps;
} survey;

typedef struct {
    vz_structure_file *file;
    vz_dump_header header;
    vz_word *words; // of the latest line
    vz_buffer rows;
    size_t row_size;
    bool keeps_values, has_velocities;
    survey found;
} reader;

static void free_reader(reader *in) {
    vz_buffer_free(&in->header.others);
    vz_buffer_free(&in->rows);
    free(in->words);
}

static row *row_at(const reader *in, size_t i) {
    return (row *)(in->rows.data + i * in->row_size);
}

bool vz_lammps_dump_recognise(const char *head) {
    return vz_starts_with(vz_head_next_filled(&head).text, "ITEM:");
}

static bool is_count(double value) {
    return value >= 0 && value < 0x1p53 && value == (double)(int64_t)value;
}

static const vz_word *word_of(const reader *in, vz_dump_field field) {
    return in->header.word[field] < 0 ? NULL : &in->words[in->header.word[field]];
}

// `elements` names the types. Without it, the column `element`, a type's label or the mass tells.
// LAMMPS calls every atom C unless dump_modify names the elements, so C contradicts nothing.
static vz_status find_element(const reader *in, int *element) {
    const vz_text *text = &in->file->text;
    const vz_structure_hints *hints = &in->file->hints;
    const vz_word *type = word_of(in, VZ_DUMP_TYPE), *mass = word_of(in, VZ_DUMP_MASS),
                  *symbol = word_of(in, VZ_DUMP_ELEMENT), *label = word_of(in, VZ_DUMP_LABEL);
    const bool is_numbered = type && !isnan(type->value);
    const vz_word *name = symbol ? symbol : label ? label : is_numbered ? NULL : type;
    const int named = name ? vz_element_find(name->text) : 0;
    VZ_TEXT_REQUIRE(text, !is_numbered || (type->value >= 1 && is_count(type->value)),
                    "'%.40s' is no atom type", type->text);
    if (hints->type_count > 0 && (is_numbered || (!name && hints->type_count == 1))) {
        const double number = is_numbered ? type->value : 1;
        VZ_TEXT_REQUIRE(text, number <= hints->type_count,
                        "the atom has type %.0f, but 'elements' names %d types", number,
                        hints->type_count);
        *element = hints->type_elements[(int)number - 1];
        VZ_TEXT_REQUIRE(text, !symbol || !named || named == CARBON || named == *element,
                        "the file makes type %.0f %s, but 'elements' makes it %s", number,
                        symbol->text, vz_element_symbol(*element));
        return VZ_OK;
    }
    *element = mass ? vz_lammps_element(named, mass->value) : named;
    VZ_TEXT_REQUIRE(text, *element || !is_numbered,
                    "cannot tell the element of atom type %.40s; name the types, as in "
                    "elements=[Au,Cu]",
                    type->text);
    VZ_TEXT_REQUIRE(text, *element,
                    "cannot tell the atom's element; dump the column 'element', or 'type' as a "
                    "number");
    return VZ_OK;
}

// Further columns may hold nan, but no other words.
static vz_status check_numbers(const reader *in) {
    const vz_dump_header *header = &in->header;
    for (int w = 0; w < header->words; w++) {
        if (!isnan(in->words[w].value) || w == header->word[VZ_DUMP_ELEMENT] ||
            w == header->word[VZ_DUMP_TYPE] || w == header->word[VZ_DUMP_LABEL])
            continue;
        int field = 0;
        while (field < VZ_DUMP_FIELDS && header->word[field] != w)
            field++;
        if (field == VZ_DUMP_FIELDS && strcasestr(in->words[w].text, "nan"))
            continue;
        VZ_TRY(vz_word_real(&in->file->text, in->words[w],
                            field < VZ_DUMP_FIELDS ? vz_dump_names[field] : "a column",
                            &(double){0}));
    }
    return VZ_OK;
}

// 0 if the column is absent.
static double value_of(const reader *in, int field) {
    return in->header.word[field] < 0 ? 0 : in->words[in->header.word[field]].value;
}

static void place(const reader *in, double position[3]) {
    const vz_dump_header *header = &in->header;
    const int kind = (int)header->coordinates;
    const bool is_scaled = kind == VZ_DUMP_XS || kind == VZ_DUMP_XSU;
    for (int k = 0; k < 3; k++)
        position[k] = is_scaled ? header->origin[k] : value_of(in, kind + k);
    for (int a = 0; a < 3; a++) {
        const double periods = (kind >= VZ_DUMP_X ? value_of(in, VZ_DUMP_IX + a) : 0) +
                               (is_scaled ? value_of(in, kind + a) : 0);
        if (periods != 0)
            vz_add_scaled(position, periods, header->cell.vectors[a]);
    }
}

// Room grows with the lines, so that a wrong count costs little memory.
static row *new_row(reader *in) {
    vz_buffer *rows = &in->rows;
    if (rows->size == rows->capacity) {
        const vz_comm comm = in->file->comm;
        const size_t own = vz_structure_slice(in->header.total, comm.rank, comm.size).count,
                     room = VZ_MIN(own, VZ_MAX(GROWTH * rows->size, FIRST_ROOM) / in->row_size + 1);
        char *larger = vz_huge_pages(room * in->row_size);
        if (rows->size > 0)
            memcpy(larger, rows->data, rows->size);
        free(rows->data);
        *rows = (vz_buffer){larger, rows->size, room * in->row_size};
    }
    return vz_buffer_extend(rows, in->row_size);
}

static vz_status add_row(void *context, char *line) {
    reader *in = context;
    const vz_text *text = &in->file->text;
    const int words = in->header.words, found = vz_text_split_numbers(text, line, in->words, words);
    const bool is_item = isnan(in->words->value) && strcmp(in->words->text, "ITEM:") == 0;
    VZ_TEXT_REQUIRE(text, !is_item, "expected another atom; is NUMBER OF ATOMS right?");
    VZ_TEXT_REQUIRE(text, found == words, "expected an atom's %d columns, but found %d", words,
                    found);
    VZ_TRY(check_numbers(in));
    const double id = value_of(in, VZ_DUMP_ID), type = value_of(in, VZ_DUMP_TYPE);
    VZ_TEXT_REQUIRE(text, is_count(id), "'%.40s' is no atom id", word_of(in, VZ_DUMP_ID)->text);
    int element = 0;
    VZ_TRY(find_element(in, &element));
    row *added = new_row(in);
    added->tag = (vz_row_tag){(int64_t)id, text->line_number};
    added->element = element;
    place(in, added->position);
    for (int k = 0; k < 3; k++)
        added->velocity[k] = in->has_velocities ? value_of(in, VZ_DUMP_VX + k) : 0;
    added->mass = word_of(in, VZ_DUMP_MASS) ? value_of(in, VZ_DUMP_MASS) : vz_element_mass(element);
    added->charge = value_of(in, VZ_DUMP_CHARGE);
    for (int w = 0; w < words && in->keeps_values; w++)
        added->values[w] = in->words[w].value;
    in->found.has_labels |= !(type >= 1);
    in->found.has_long_ids |= id > INT32_MAX; // ASE reads those only as reals
    in->found.has_other_than_carbon |= element != CARBON;
    in->found.has_later_types |= type > 1;
    return VZ_OK;
}

// The atoms take the rows' memory, unless the rows are still needed.
static void make_atoms(reader *in, vz_structure *frame) {
    const vz_dump_header *header = &in->header;
    *frame = vz_structure_slice(header->total, in->file->comm.rank, in->file->comm.size);
    frame->cell = header->cell;
    frame->has_velocities = in->has_velocities;
    frame->has_masses = header->word[VZ_DUMP_MASS] >= 0;
    frame->has_charges = header->word[VZ_DUMP_CHARGE] >= 0;
    char *atoms = in->keeps_values ? vz_alloc(frame->count, sizeof(vz_atom)) : in->rows.data;
    uint64_t hash = header->word[VZ_DUMP_ID] >= 0; // stays 0 without ids
    for (size_t i = 0; i < frame->count; i++) {
        const row *from = row_at(in, i);
        vz_atom atom = {.mass = from->mass,
                        .charge = from->charge,
                        .id = frame->first + (int64_t)i,
                        .element = (uint8_t)from->element};
        memcpy(atom.position, from->position, sizeof atom.position);
        memcpy(atom.velocity, from->velocity, sizeof atom.velocity);
        hash = (hash ^ (uint64_t)from->tag.id) * UINT64_C(0x100000001b3); // FNV's prime
        in->found.has_gaps |= from->tag.id != atom.id + 1;
        memcpy(atoms + i * sizeof atom, &atom, sizeof atom);
    }
    in->file->id_hash = hash;
    frame->atoms = vz_realloc(atoms, frame->count, sizeof(vz_atom));
    if (!in->keeps_values)
        in->rows = (vz_buffer){0};
}

static void add_column(reader *in, vz_frame_column column) {
    vz_buffer_append(&in->header.others, &column, sizeof column);
}

// Forces in unknown units are passed on as they are, under their own names. So is a vector that
// lacks a component.
static vz_status give_columns(reader *in, vz_lammps_units units, vz_structure *frame) {
    const vz_dump_header *header = &in->header;
    const vz_structure_hints *hints = &in->file->hints;
    const survey found = in->found;
    const bool has_forces = vz_dump_has_vector(header, VZ_DUMP_FX),
               converts = has_forces && units != VZ_UNITS_UNKNOWN;
    VZ_REQUIRE(has_forces == converts || !hints->labels || hints->labels->is_lenient,
               "%s: the forces could be in eV/Å or in kcal/mol/Å; give lammps_units=metal or "
               "lammps_units=real",
               in->file->path);
    for (size_t i = 0; i < frame->count; i++) {
        row *one = row_at(in, i);
        double *extras = one->values + header->words;
        extras[ID] = (double)one->tag.id;
        for (int k = 0; k < 3 && converts; k++)
            extras[FORCE + k] = one->values[header->word[VZ_DUMP_FX + k]] *
                                (units == VZ_UNITS_REAL ? KCAL_PER_MOL : 1);
    }
    if (found.has_gaps && header->word[VZ_DUMP_ID] >= 0)
        add_column(in, (vz_frame_column){"id", header->words + ID, 1, !found.has_long_ids, true});
    if (!found.has_labels)
        add_column(in, (vz_frame_column){"type", header->word[VZ_DUMP_TYPE], 1, true, true});
    if (converts)
        add_column(in, (vz_frame_column){"forces", header->words + FORCE, 3});
    for (int field = VZ_DUMP_VX; field < VZ_DUMP_ID; field++)
        if (header->word[field] >= 0 && !(field < VZ_DUMP_FX ? frame->has_velocities : converts)) {
            vz_frame_column column = {"", header->word[field], 1, .is_stale = true};
            memcpy(column.name, vz_dump_names[field], sizeof "vx");
            add_column(in, column);
        }
    vz_frame_give_columns(hints, frame, (const void *)header->others.data,
                          header->others.size / sizeof(vz_frame_column),
                          frame->count ? row_at(in, 0)->values : NULL,
                          in->row_size / sizeof(double));
    return VZ_OK;
}

static vz_status give_pairs(const reader *in, vz_lammps_units units, vz_structure *frame) {
    const vz_dump_header *header = &in->header;
    const vz_structure_hints *hints = &in->file->hints;
    const double time = header->time * (units == VZ_UNITS_METAL ? VZ_FS_PER_PS : 1);
    if (!isnan(header->step))
        VZ_TRY(vz_frame_give_pair(hints, frame, "step", &header->step, 1));
    if (isfinite(time) && units != VZ_UNITS_UNKNOWN)
        VZ_TRY(vz_frame_give_pair(hints, frame, "time", &time, 1));
    return vz_lammps_give_origin(hints, frame, header->origin);
}

// Only the first frame has the item UNITS, so the file remembers it.
static vz_status settle_units(vz_structure_file *file, vz_lammps_units stated) {
    if (!file->memory) {
        file->memory = VZ_NEW(vz_lammps_units, 1);
        *(vz_lammps_units *)file->memory = file->hints.units;
    }
    const vz_lammps_units given = file->hints.units;
    VZ_REQUIRE(stated == VZ_UNITS_UNKNOWN || given == VZ_UNITS_UNKNOWN || stated == given,
               "lammps_units: %s says that it is in %s units", file->path,
               stated == VZ_UNITS_METAL ? "metal" : "real");
    if (stated != VZ_UNITS_UNKNOWN)
        *(vz_lammps_units *)file->memory = stated;
    return VZ_OK;
}

vz_status vz_lammps_dump_read(vz_structure_file *file, vz_structure *frame, bool *found) {
    VZ_AUTO(free_reader) reader in = {file};
    const vz_dump_header *header = &in.header;
    VZ_TRY(vz_dump_header_read(&file->text, &in.header));
    VZ_TRY(settle_units(file, header->units));
    *found = header->total >= 0;
    if (!*found || !frame)
        return vz_text_read_rows(file->comm, &file->text, VZ_MAX(header->total, 0), NULL, NULL);
    VZ_TEXT_REQUIRE(&file->text, header->total > 0, "the frame has no atoms");
    file->tick = !isnan(header->time) ? header->time : !isnan(header->step) ? header->step : 0;
    in.words = VZ_NEW(vz_word, header->words);
    const vz_structure_hints *hints = &file->hints;
    in.has_velocities = vz_dump_has_vector(header, VZ_DUMP_VX);
    in.keeps_values = hints->labels || (hints->request && hints->request->column) ||
                      hints->custom == VZ_ALL_CUSTOM_DATA ||
                      (hints->custom == VZ_LASTING_CUSTOM_DATA && header->others.size > 0);
    in.row_size = sizeof(row) + in.keeps_values * (size_t)(header->words + EXTRAS) * sizeof(double);
    VZ_TRY(vz_text_read_rows(file->comm, &file->text, header->total, add_row, &in));
    if (header->word[VZ_DUMP_ID] >= 0)
        VZ_TRY(vz_rows_order_by_id(file->comm, file->path, header->total, in.row_size, &in.rows));
    make_atoms(&in, frame);
    vz_comm_reduce_integers(file->comm, VZ_GREATEST, (int64_t *)&in.found,
                            sizeof in.found / sizeof(int64_t));
    VZ_REQUIRE(in.found.has_other_than_carbon || !in.found.has_later_types || frame->has_masses ||
                   file->hints.type_count > 0,
               "%s: all types are called C, which is LAMMPS's default; name them, as in "
               "elements=[Au,Cu]",
               file->path);
    vz_lammps_units *units = file->memory;
    VZ_TRY(vz_lammps_convert_velocities(file->comm, file->path, units, frame));
    if (in.keeps_values)
        VZ_TRY(give_columns(&in, *units, frame));
    return give_pairs(&in, *units, frame);
}
