#include "io/structure/xyz.h"

#include "core/elements.h"
#include "core/number.h"
#include "core/vector.h"
#include "io/structure/xyz_header.h"
#include "io/text/text_rows.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { FIRST_ROOM = 4096 }; // atoms

// Columns that say the same thing may differ by this fraction, and velocities also by this speed.
#define ROUNDING 1e-3
#define LEAST_SPEED 2e-6 // Å/fs

typedef struct {
    vz_text *text;
    const vz_structure_hints *hints;
    vz_xyz_header header;
    vz_word *words; // of the latest line
    vz_structure *structure;
    size_t own_count, room;                    // of atoms: in this rank's slice, and in its arrays
    bool from_lammps;                          // its first column holds types
    int64_t numbers_seen[VZ_LAST_ELEMENT + 1]; // 1 for each number found in place of a symbol
    vz_xyz_column velocity_column;             // the first of those in Å/fs, or 0 if there is none
    bool momenta_lead;                         // that column may be stale
} frame;

static void free_frame(frame *in) {
    vz_xyz_header_free(&in->header);
    free(in->words);
}

static vz_status parse_numbered_species(frame *in, int64_t number, int *element) {
    const vz_structure_hints *hints = in->hints;
    if (hints->type_count > 0) {
        VZ_TEXT_REQUIRE(in->text, number >= 1 && number <= hints->type_count,
                        "the atom has type %lld, but 'elements' names %d types", (long long)number,
                        hints->type_count);
        *element = hints->type_elements[number - 1];
        return VZ_OK;
    }
    VZ_TEXT_REQUIRE(in->text, !in->from_lammps && number >= 1 && number <= VZ_LAST_ELEMENT,
                    "%lld is a type number, not an element; name the types, as in elements=[Au,Cu]",
                    (long long)number);
    in->numbers_seen[number] = 1;
    *element = (int)number;
    return VZ_OK;
}

// A symbol in any case, a label such as C12, or a number.
static vz_status parse_species(frame *in, const char *word, int *element) {
    if ((*element = vz_element_find(word)))
        return VZ_OK;
    int64_t number;
    if (isdigit((unsigned char)*word) && vz_parse_integer(word, &number))
        return parse_numbered_species(in, number, element);
    word += *word == '"';
    char symbol[4] = "";
    for (int n = 0; n < 3 && isalpha((unsigned char)word[n]); n++)
        symbol[n] = word[n];
    *element = vz_element_find(symbol);
    VZ_TEXT_REQUIRE(in->text, *element, "'%.40s' is not an element", word);
    return VZ_OK;
}

static vz_status parse_element(frame *in, const vz_word *words, int *element) {
    const vz_xyz_header *header = &in->header;
    const char *symbol =
        header->width[VZ_COLUMN_SPECIES] ? words[header->start[VZ_COLUMN_SPECIES]].text : "";
    if (!header->width[VZ_COLUMN_ATOMIC_NUMBER])
        return parse_species(in, symbol, element);
    int64_t number;
    VZ_TRY(vz_text_integer(in->text, words[header->start[VZ_COLUMN_ATOMIC_NUMBER]].text, "Z",
                           &number));
    VZ_TEXT_REQUIRE(in->text, number >= 1 && number <= VZ_LAST_ELEMENT,
                    "no element has the atomic number %lld", (long long)number);
    *element = (int)number;
    const int named = vz_element_find(symbol);
    VZ_TEXT_REQUIRE(in->text, !named || named == number, "the species is %s, but Z is %lld", symbol,
                    (long long)number);
    return VZ_OK;
}

static inline vz_status parse_column(const frame *in, const vz_word *words, vz_xyz_column column,
                                     const char *what, double *values) {
    for (int k = 0; k < in->header.width[column]; k++)
        VZ_TRY(vz_word_real(in->text, words[in->header.start[column] + k], what, &values[k]));
    return VZ_OK;
}

static vz_status parse_move_mask(const frame *in, const vz_word *words, vz_atom *atom) {
    const int width = in->header.width[VZ_COLUMN_MOVE_MASK];
    for (int k = 0; k < 3 && width; k++) {
        const char *word = words[in->header.start[VZ_COLUMN_MOVE_MASK] + k % width].text;
        bool moves;
        VZ_TEXT_REQUIRE(in->text, vz_parse_bool(word, &moves),
                        "expected T or F for move_mask, not '%.40s'", word);
        atom->fixed |= (uint8_t)(!moves << k);
    }
    return VZ_OK;
}

// Verlitz writes `mass` as a copy just after `masses`, and ASE renews only the latter.
static vz_status parse_mass(const frame *in, const vz_word *words, vz_atom *atom) {
    const int *start = in->header.start, *width = in->header.width;
    VZ_TRY(parse_column(in, words, VZ_COLUMN_MASS, "the mass", &atom->mass));
    const double other = atom->mass;
    VZ_TRY(parse_column(in, words, VZ_COLUMN_MASSES, "the mass", &atom->mass));
    VZ_TEXT_REQUIRE(in->text, atom->mass > 0, "the mass must be positive");
    VZ_TEXT_REQUIRE(in->text,
                    !width[VZ_COLUMN_MASS] || fabs(other - atom->mass) <= ROUNDING * atom->mass ||
                        start[VZ_COLUMN_MASS] == start[VZ_COLUMN_MASSES] + 1,
                    "the columns 'mass' and 'masses' conflict, with %g and %g u; remove one", other,
                    atom->mass);
    return VZ_OK;
}

// Refuses a column whose velocity differs from the atom's by more than a writer's rounding.
static vz_status check_velocity(const frame *in, const vz_atom *atom, vz_xyz_column column,
                                const double other[3]) {
    static const char *const names[] = {"vel", "velo", "velocities", "momenta"};
    const double *own = atom->velocity;
    const double gap[3] = {other[0] - own[0], other[1] - own[1], other[2] - own[2]};
    VZ_TEXT_REQUIRE(in->text,
                    vz_dot(gap, gap) == 0 || vz_norm(gap) <= LEAST_SPEED + ROUNDING * vz_norm(own),
                    "the columns '%s' and '%s' conflict, with the velocities (%g, %g, %g) and (%g, "
                    "%g, %g) Å/fs; remove the stale one",
                    names[in->velocity_column - VZ_COLUMN_VEL], names[column - VZ_COLUMN_VEL],
                    own[0], own[1], own[2], other[0], other[1], other[2]);
    return VZ_OK;
}

static vz_status parse_velocity(const frame *in, const vz_word *words, vz_atom *atom) {
    VZ_TRY(parse_column(in, words, in->velocity_column, "a velocity", atom->velocity));
    for (vz_xyz_column copy = in->velocity_column + 1; copy <= VZ_COLUMN_VELOCITIES; copy++) {
        double other[3] = {0};
        if (!in->header.width[copy])
            continue;
        VZ_TRY(parse_column(in, words, copy, "a velocity", other));
        VZ_TRY(check_velocity(in, atom, copy, other));
    }
    return VZ_OK;
}

static vz_status parse_momentum(const frame *in, const vz_word *words, vz_atom *atom) {
    double vector[3] = {0};
    VZ_TRY(parse_column(in, words, VZ_COLUMN_MOMENTA, "a momentum", vector));
    bool is_unchanged = true; // then the velocity has all its bits, which a division would lose
    for (int k = 0; k < 3; k++) {
        is_unchanged &= vector[k] == vz_xyz_momentum(atom, k);
        vector[k] /= atom->mass * VZ_ASE_TIME;
    }
    if (in->velocity_column && !in->momenta_lead)
        return check_velocity(in, atom, VZ_COLUMN_MOMENTA, vector);
    if (!is_unchanged)
        memcpy(atom->velocity, vector, sizeof vector);
    return VZ_OK;
}

// ASE renews `momenta`, and keeps the other velocity columns that it read as they were. They are
// thus known to be copies in a frame that came from Verlitz. Such a frame has both `vel` and
// `velo`, or, from release 0.1, `vel` with a step and a time.
static void choose_velocities(frame *in) {
    const vz_xyz_header *header = &in->header;
    for (vz_xyz_column column = VZ_COLUMN_VELOCITIES; column >= VZ_COLUMN_VEL; column--)
        if (header->width[column])
            in->velocity_column = column;
    in->momenta_lead =
        header->width[VZ_COLUMN_VEL] &&
        header->start[VZ_COLUMN_VEL] < header->start[VZ_COLUMN_MOMENTA] &&
        (header->width[VZ_COLUMN_VELO] || (header->has_step && !isnan(header->time)));
}

static void keep_custom_words(const vz_xyz_header *header, const vz_word *words, vz_buffer *rows) {
    const int *kept = (const int *)header->custom_words.data;
    for (size_t n = 0; n < header->custom_words.size / sizeof *kept; n++) {
        const size_t length = strlen(words[kept[n]].text);
        char *end = vz_buffer_extend(rows, 1 + length);
        *end = ' ';
        memcpy(end + 1, words[kept[n]].text, length);
    }
    vz_buffer_append(rows, "", 1);
}

static vz_status parse_atom(frame *in, const vz_word *words, int64_t id, vz_atom *atom,
                            double *potential) {
    int element = 0;
    VZ_TRY(parse_element(in, words, &element));
    *atom = vz_atom_make(id, element);
    VZ_TRY(parse_column(in, words, VZ_COLUMN_POSITION, "a coordinate", atom->position));
    VZ_TRY(parse_mass(in, words, atom));
    VZ_TRY(parse_column(in, words, VZ_COLUMN_CHARGE, "the charge", &atom->charge));
    if (in->velocity_column)
        VZ_TRY(parse_velocity(in, words, atom));
    if (in->header.width[VZ_COLUMN_MOMENTA])
        VZ_TRY(parse_momentum(in, words, atom));
    VZ_TRY(parse_column(in, words, VZ_COLUMN_POTENTIAL, "the potential", potential));
    return parse_move_mask(in, words, atom);
}

static vz_status parse_requested(const frame *in, const vz_word *words, size_t i) {
    vz_column_request *request = in->hints->request;
    const int width = in->header.width[VZ_COLUMN_REQUESTED];
    const bool is_length = request->word < 0 && width > 1;
    words += in->header.start[VZ_COLUMN_REQUESTED] + VZ_MAX(request->word, 0);
    for (int k = 0; k < (is_length ? width : 1); k++) {
        bool flag = false;
        const bool is_flag = isnan(words[k].value) && vz_parse_bool(words[k].text, &flag);
        double value = flag;
        if (!is_flag)
            VZ_TRY(vz_word_real(in->text, words[k], request->column, &value));
        request->values[i] = k == 0 ? value : hypot(request->values[i], value);
    }
    return VZ_OK;
}

// Arrays grow as lines arrive, so that a wrong count costs no memory.
static void make_room(frame *in, vz_structure *structure) {
    const int *widths = in->header.width;
    in->room = VZ_MIN(VZ_MAX(2 * in->room, FIRST_ROOM), in->own_count);
    VZ_RESIZE(structure->atoms, in->room);
    if (widths[VZ_COLUMN_POTENTIAL])
        VZ_RESIZE(structure->site_potential, in->room);
    if (widths[VZ_COLUMN_FORCES])
        VZ_RESIZE(in->hints->labels->found.forces, 3 * in->room);
    if (widths[VZ_COLUMN_BORN_CHARGES])
        VZ_RESIZE(in->hints->labels->found.born_charges, 9 * in->room);
    if (widths[VZ_COLUMN_REQUESTED] && in->room > 0)
        VZ_RESIZE(in->hints->request->values, in->room);
}

static vz_status parse_force(const frame *in, const vz_word *words, double force[3]) {
    const vz_status status = parse_column(in, words, VZ_COLUMN_FORCES, "a force", force);
    if (status == VZ_OK || !in->hints->labels->is_lenient)
        return status;
    force[0] = force[1] = force[2] = (double)NAN;
    return VZ_OK;
}

static vz_status add_atom(void *context, char *line) {
    frame *in = context;
    vz_word *words = in->words;
    vz_structure *structure = in->structure;
    const vz_xyz_header *header = &in->header;
    const int found = vz_text_split_numbers(in->text, line, words, header->words);
    VZ_TEXT_REQUIRE(in->text,
                    found == header->words || (found > header->words && !header->has_properties),
                    "expected an atom's %d columns, but found %d", header->words, found);
    const size_t i = structure->count++;
    if (i == in->room)
        make_room(in, structure);
    if (header->width[VZ_COLUMN_FORCES])
        VZ_TRY(parse_force(in, words, in->hints->labels->found.forces + 3 * i));
    if (header->width[VZ_COLUMN_BORN_CHARGES])
        VZ_TRY(parse_column(in, words, VZ_COLUMN_BORN_CHARGES, "a Born charge",
                            in->hints->labels->found.born_charges + 9 * i));
    if (header->width[VZ_COLUMN_REQUESTED])
        VZ_TRY(parse_requested(in, words, i));
    if (header->custom_words.size > 0)
        keep_custom_words(header, words, &structure->custom.rows);
    return parse_atom(in, words, structure->first + (int64_t)i, &structure->atoms[i],
                      structure->site_potential ? &structure->site_potential[i] : &(double){0});
}

// The cell as three lines "VEC1 x y z" after the atoms.
static vz_status read_trailing_cell(frame *in) {
    vz_cell *cell = &in->header.cell;
    for (int a = 0; a < 3; a++) {
        const char *ahead;
        VZ_TRY(vz_text_peek(in->text, &ahead));
        if (strncasecmp(ahead + strspn(ahead, " \t"), "VEC", 3) != 0)
            break;
        char *line;
        VZ_TRY(vz_text_line(in->text, &line));
        const char *name = vz_text_word(&line);
        VZ_TEXT_REQUIRE(in->text, name[3] == '1' + a, "expected VEC%d, not '%.40s'", a + 1, name);
        for (int k = 0; k < 3; k++)
            VZ_TRY(
                vz_text_real(in->text, vz_text_word(&line), "a cell vector", &cell->vectors[a][k]));
        cell->periodic[a] |= !in->header.has_pbc;
    }
    return VZ_OK;
}

static vz_status read_header(frame *in, int64_t *total) {
    char *line;
    VZ_TRY(vz_text_filled_line(in->text, &line));
    *total = 0;
    if (!line)
        return VZ_OK;
    const char *count = vz_text_word(&line);
    const bool may_be_xyz = in->text->line_number > 1 || vz_parse_integer(count, total);
    const vz_buffer *ahead = &in->text->buffer;
    VZ_REQUIRE(may_be_xyz || !memchr(ahead->data + in->text->next, 0, ahead->size - in->text->next),
               "%s is a binary file, and not H5MD; all other structure formats are text",
               in->text->path);
    VZ_TEXT_REQUIRE(
        in->text, may_be_xyz,
        "'%.40s' is no atom count, so this is not XYZ; nor is it LAMMPS data or a dump, POSCAR, "
        "XDATCAR, OUTCAR, CIF or H5MD",
        count);
    VZ_TRY(vz_text_integer(in->text, count, "a frame's atom count", total));
    const char *extra = vz_text_word(&line);
    double number;
    VZ_TEXT_REQUIRE(in->text, !extra || !vz_parse_real(extra, &number),
                    "expected a frame's atom count, but found several numbers");
    VZ_TEXT_REQUIRE(in->text, *total >= 1 && *total <= VZ_MAX_ATOMS,
                    "the atom count must be between 1 and %lld, not %lld", (long long)VZ_MAX_ATOMS,
                    (long long)*total);
    VZ_TRY(vz_text_line(in->text, &line));
    VZ_TEXT_REQUIRE(in->text, line, "the file ends after the atom count");
    in->from_lammps = strstr(line, "Atoms. Timestep:");
    return vz_text_context(vz_xyz_header_parse(line, in->hints, &in->header), in->text);
}

static vz_status read_frame(vz_comm comm, frame *in, bool keep, vz_structure *structure) {
    VZ_TRY(read_header(in, &structure->total));
    const int64_t total = structure->total;
    const vz_xyz_header *header = &in->header;
    structure->first = vz_slice_start(total, comm.rank, comm.size);
    const int64_t end = keep ? vz_slice_start(total, comm.rank + 1, comm.size) : 0;
    in->own_count = keep ? (size_t)(end - structure->first) : 0;
    choose_velocities(in);
    make_room(in, structure);
    in->words = VZ_NEW(vz_word, header->words);
    in->structure = structure;
    VZ_TRY(vz_text_read_rows(comm, in->text, total, keep ? add_atom : NULL, in));
    VZ_TRY(read_trailing_cell(in));
    if (in->hints->request && keep && total > 0) {
        in->hints->request->width = header->width[VZ_COLUMN_REQUESTED];
        in->hints->request->time = header->time;
    }
    structure->cell = header->cell;
    structure->custom.properties = header->custom.properties;
    structure->custom.pairs = header->custom.pairs;
    in->header.custom = (vz_custom_data){0};
    structure->has_velocities = in->velocity_column || header->width[VZ_COLUMN_MOMENTA];
    structure->has_masses = header->width[VZ_COLUMN_MASSES] || header->width[VZ_COLUMN_MASS];
    structure->has_charges = header->width[VZ_COLUMN_CHARGE];
    structure->has_fixed = header->width[VZ_COLUMN_MOVE_MASK];
    return VZ_OK;
}

vz_status vz_xyz_read(vz_comm comm, vz_text *text, const vz_structure_hints *hints,
                      vz_structure *structure, bool *found) {
    VZ_AUTO(free_frame) frame in = {.text = text, .hints = hints};
    VZ_AUTO(vz_structure_free) vz_structure skipped = {0};
    vz_structure *target = structure ? structure : &skipped;
    const vz_status status = read_frame(comm, &in, structure != NULL, target);
    *found = target->total > 0;
    if (!structure || status != VZ_OK)
        return status;
    return vz_hints_check_numbers(comm, text->path, "the first column", in.numbers_seen);
}
