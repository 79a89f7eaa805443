#include "io/structure/lammps/data_sections.h"

#include "core/number.h"
#include "core/vector.h"
#include "io/structure/lammps/conventions.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MOST_WORDS = 10, PHRASE = 64 };

typedef struct {
    vz_comm comm;
    vz_text *text;
    vz_lammps_sections *out;
    vz_word words[MOST_WORDS];
    int count;           // of words in the current line; 0 at the end of the file
    const char *comment; // the first word after its '#', or ""
    bool comment_goes_on;
} parser;

static vz_status next_line(parser *in) {
    for (in->count = 0; in->count == 0;) {
        char *line;
        VZ_TRY(vz_text_line(in->text, &line));
        if (!line)
            return VZ_OK;
        char *content = line;
        if ((line = strchr(content, '#')))
            *line++ = '\0';
        in->count = vz_text_split_numbers(in->text, content, in->words, MOST_WORDS);
        const char *comment = line ? vz_text_word(&line) : NULL;
        in->comment = comment ? comment : "";
        in->comment_goes_on = comment && vz_text_word(&line);
    }
    return VZ_OK;
}

// The words from `first` on, joined by single blanks.
static void join_words(const parser *in, int first, char phrase[PHRASE]) {
    *phrase = '\0';
    for (int w = first; w < VZ_MIN(in->count, MOST_WORDS); w++) {
        const size_t used = strlen(phrase);
        snprintf(phrase + used, PHRASE - used, "%s%s", used ? " " : "", in->words[w].text);
    }
}

static vz_status read_count(parser *in, const char *what, int64_t most, int64_t *count) {
    VZ_TRY(vz_text_integer(in->text, in->words[0].text, what, count));
    VZ_TEXT_REQUIRE(in->text, *count >= 1 && *count <= most, "%s must be between 1 and %lld", what,
                    (long long)most);
    return VZ_OK;
}

// LAMMPS passes over the words after a keyword.
static bool is_keyword(const char *phrase, const char *keyword) {
    const size_t length = strlen(keyword);
    return strncmp(phrase, keyword, length) == 0 && (!phrase[length] || phrase[length] == ' ');
}

static vz_status read_header_line(parser *in) {
    static const char *const bounds[] = {"xlo xhi", "ylo yhi", "zlo zhi"};
    static const char *const vectors[] = {"avec", "bvec", "cvec"};
    double numbers[3] = {0};
    int count = 0;
    while (count < VZ_MIN(in->count, 3) && vz_parse_real(in->words[count].text, &numbers[count]))
        count++;
    char keyword[PHRASE] = "";
    join_words(in, count, keyword);
    if (is_keyword(keyword, "atoms"))
        return read_count(in, "the number of atoms", VZ_MAX_ATOMS, &in->out->atom_count);
    if (is_keyword(keyword, "atom types"))
        return read_count(in, "the number of types", VZ_MAX_FILE_TYPES, &in->out->type_count);

    double(*cell)[3] = in->out->cell.vectors;
    for (int a = 0; a < 3; a++) {
        if (count == 2 && is_keyword(keyword, bounds[a])) {
            cell[a][a] = numbers[1] - numbers[0];
            in->out->origin[a] = numbers[0];
            VZ_TEXT_REQUIRE(in->text, cell[a][a] >= 0, "the upper bound is below the lower one");
            return VZ_OK;
        }
        if (count == 3 && is_keyword(keyword, vectors[a])) {
            memcpy(cell[a], numbers, sizeof numbers);
            return VZ_OK;
        }
    }
    if (count == 3 && is_keyword(keyword, "xy xz yz")) {
        cell[1][0] = numbers[0];
        cell[2][0] = numbers[1];
        cell[2][1] = numbers[2];
        return VZ_OK;
    }
    if (count == 3 && is_keyword(keyword, "abc origin")) {
        memcpy(in->out->origin, numbers, sizeof numbers);
        return VZ_OK;
    }
    // What is left are counts of bonds and the like, and room such as "extra bond per atom" with
    // its number on either side.
    VZ_TEXT_REQUIRE(
        in->text, (count == 1 && isalpha((unsigned char)*keyword)) || is_keyword(keyword, "extra"),
        "'%s' is not a header line of a LAMMPS data file", keyword);
    return VZ_OK;
}

// The type, from 0, that a number or a label stands for, or −1.
static int find_type(const parser *in, vz_word word) {
    const double number = word.value;
    if (number == rint(number) && !strchr(word.text, '.'))
        return number >= 1 && number <= (double)in->out->type_count ? (int)number - 1 : -1;
    for (int type = 0; type < in->out->type_count; type++)
        if (strcmp(word.text, in->out->types[type].label) == 0)
            return type;
    return -1;
}

static vz_status read_type_row(parser *in, bool is_mass) {
    const int found = find_type(in, in->words[0]);
    VZ_TEXT_REQUIRE(in->text, found >= 0 && in->count >= 2,
                    "expected one of the %lld types and its %s", (long long)in->out->type_count,
                    is_mass ? "mass" : "label");
    vz_lammps_type *type = &in->out->types[found];
    if (!is_mass) {
        snprintf(type->label, sizeof type->label, "%s", in->words[1].text);
        return VZ_OK;
    }
    snprintf(type->comment, sizeof type->comment, "%s",
             in->count > 2 ? in->words[2].text : in->comment);
    VZ_TRY(vz_text_real(in->text, in->words[1].text, "the mass", &type->mass));
    VZ_TEXT_REQUIRE(in->text, type->mass > 0, "the mass must be positive");
    return VZ_OK;
}

typedef struct {
    const char *name;
    int type_word, position_word; // a word between the two is the charge
} atom_style;

static const atom_style styles[] = {{"atomic", 1, 2}, {"charge", 1, 3}, {"molecular", 2, 3},
                                    {"bond", 2, 3},   {"angle", 2, 3},  {"full", 2, 4}};

static vz_status read_vector(const parser *in, int first, const char *what, double vector[3]) {
    for (int k = 0; k < 3; k++)
        VZ_TRY(vz_word_real(in->text, in->words[first + k], what, &vector[k]));
    return VZ_OK;
}

static bool fits_row(const atom_style *style, const parser *in) {
    return in->count == style->position_word + 3 || in->count == style->position_word + 6;
}

static vz_status read_atom(const parser *in, const char *style_name, vz_lammps_row *row) {
    const atom_style *fits[2] = {NULL, NULL}; // the first and the last style that could be meant
    for (size_t s = 0; s < VZ_COUNT(styles); s++) {
        if (fits_row(&styles[s], in) && (!*style_name || strcmp(style_name, styles[s].name) == 0)) {
            fits[0] = fits[0] ? fits[0] : &styles[s];
            fits[1] = &styles[s];
        }
    }
    VZ_TEXT_REQUIRE(in->text, fits[0], "%d columns do not fit the atom style%s %s", in->count,
                    *style_name ? "" : "s",
                    *style_name ? style_name : "atomic, charge, molecular or full");
    for (int f = 0; f < 2; f++)
        row->types[f] = find_type(in, in->words[fits[f]->type_word]);
    VZ_TEXT_REQUIRE(in->text, row->types[0] >= 0 || row->types[1] >= 0,
                    "'%.40s' is not one of the %lld atom types", in->words[fits[0]->type_word].text,
                    (long long)in->out->type_count);
    const int first = fits[0]->position_word;
    row->charge = (double)NAN;
    if (first - fits[0]->type_word == 2 && row->types[0] >= 0)
        VZ_TRY(vz_word_real(in->text, in->words[first - 1], "the charge", &row->charge));
    VZ_TRY(read_vector(in, first, "a coordinate", row->vector));
    row->seems_electron = !*style_name && in->count == 8 && strchr(in->words[2].text, '.') &&
                          !strchr(in->words[3].text, '.') && fabs(row->vector[1]) <= 3 &&
                          strchr(in->words[4].text, '.');
    double image[3] = {0};
    if (in->count > first + 3)
        VZ_TRY(read_vector(in, first + 3, "an image flag", image));
    for (int a = 0; a < 3 && in->count > first + 3; a++) {
        // Where no style is named, 0.0 may well be a coordinate of one such as electron or dipole.
        const char *flag = in->words[first + 3 + a].text;
        VZ_TEXT_REQUIRE(in->text,
                        image[a] == rint(image[a]) && (*style_name || !strpbrk(flag, ".eE")),
                        "'%.40s' is no image flag, so these are not atoms of the %s style; only "
                        "atomic, charge, molecular and full are supported",
                        flag, fits[0]->name);
    }
    for (int a = 0; a < 3; a++)
        vz_add_scaled(row->vector, image[a], in->out->cell.vectors[a]);
    return VZ_OK;
}

static vz_status read_atom_row(parser *in, bool is_velocity, const char *style) {
    vz_lammps_row row = {.tag.line = in->text->line_number};
    const double id = in->words->value;
    if (fabs(id) < 0x1p53 && id == rint(id))
        row.tag.id = (int64_t)id;
    else
        VZ_TRY(vz_text_integer(in->text, in->words[0].text, "an atom id", &row.tag.id));
    VZ_TEXT_REQUIRE(in->text, row.tag.id > 0, "an atom id must be positive");
    VZ_TEXT_REQUIRE(in->text, !is_velocity || in->count == 4, "expected an id and a velocity");
    VZ_TRY(is_velocity ? read_vector(in, 1, "a velocity", row.vector) : read_atom(in, style, &row));
    vz_buffer_append(is_velocity ? &in->out->velocities : &in->out->atoms, &row, sizeof row);
    return VZ_OK;
}

// A title starts with a capital and has no numbers; a row may start with a capitalised label.
static bool at_title(const parser *in) {
    return in->count > 0 && isupper((unsigned char)in->words[0].text[0]) &&
           (in->count == 1 || isnan(in->words[1].value));
}

// Moves from a title to its first row. LAMMPS never reads the line after the title, so above rows
// that start with an id it may name the columns.
static vz_status open_section(parser *in, bool has_ids) {
    const int64_t title = in->text->line_number;
    VZ_TRY(next_line(in));
    const bool is_heading = has_ids && in->count > 0 && in->text->line_number == title + 1 &&
                            !isdigit((unsigned char)in->words[0].text[0]);
    return is_heading ? next_line(in) : VZ_OK;
}

// The title's comment may name the style, or be any remark. `style` stays empty if it names none.
static vz_status open_atoms(parser *in, char style[PHRASE]) {
    static const char *const others[] = {"amoeba", "body", "bpm",      "dielectric", "dipole",
                                         "dpd",    "edpd", "electron", "ellipsoid",  "hybrid",
                                         "line",   "mdpd", "meso",     "mesont",     "oxdna",
                                         "peri",   "rheo", "smd",      "sph",        "sphere",
                                         "spin",   "tdpd", "template", "tri",        "wavepacket"};
    char word[PHRASE];
    snprintf(word, PHRASE, "%.*s", (int)strcspn(in->comment, "/"), in->comment); // "atomic/kk"
    const bool may_be_remark = in->comment_goes_on;
    bool is_other = false;
    for (size_t s = 0; s < VZ_COUNT(others); s++)
        is_other |= strcasecmp(word, others[s]) == 0;
    const vz_text title = {in->text->path, in->text->line_number};
    VZ_TRY(open_section(in, true));
    // None of those has only five columns.
    VZ_TEXT_REQUIRE(&title, !is_other || (may_be_remark && in->count == 5),
                    "the atom style '%s' is not supported; use atomic, charge, molecular or full",
                    word);
    for (const atom_style *named = styles; named < styles + VZ_COUNT(styles); named++)
        if (strcasecmp(word, named->name) == 0 && (!may_be_remark || fits_row(named, in)))
            snprintf(style, PHRASE, "%s", named->name);
    return VZ_OK;
}

// Reads the section whose title is the current line, and stops at the next title.
static vz_status read_section(parser *in) {
    char title[PHRASE], style[PHRASE] = "";
    join_words(in, 0, title);
    const bool atoms = strcmp(title, "Atoms") == 0, velocities = strcmp(title, "Velocities") == 0;
    const bool masses = strcmp(title, "Masses") == 0,
               labels = strcmp(title, "Atom Type Labels") == 0;
    VZ_TEXT_REQUIRE(in->text,
                    !(atoms && in->out->has_atoms) && !(velocities && in->out->has_velocities),
                    "a second %s section", title);
    // Fixes add sections of any name, so only a misspelt one of ours is refused.
    VZ_TEXT_REQUIRE(in->text,
                    velocities || masses ||
                        (strncasecmp(title, "Veloc", 5) != 0 && strncasecmp(title, "Mass", 4) != 0),
                    "expected 'Masses' or 'Velocities', not '%s'", title);
    in->out->has_atoms |= atoms;
    in->out->has_velocities |= velocities;

    const int64_t total = in->out->atom_count;
    const vz_structure slice = vz_structure_slice(total, in->comm.rank, in->comm.size);
    int64_t rows = 0;
    VZ_TRY(atoms ? open_atoms(in, style) : open_section(in, velocities));
    for (; in->count > 0 && !at_title(in); rows++) {
        if (masses || labels)
            VZ_TRY(read_type_row(in, masses));
        else if ((atoms || velocities) && rows >= slice.first &&
                 rows < slice.first + (int64_t)slice.count)
            VZ_TRY(read_atom_row(in, velocities, style));
        VZ_TRY(next_line(in));
    }
    VZ_TEXT_REQUIRE(in->text, !(atoms || velocities) || rows == total,
                    "the %s section ends with %lld rows, but the header says %lld atoms", title,
                    (long long)rows, (long long)total);
    return VZ_OK;
}

// write_data ends the first line with "units = metal". Verlitz puts "boundary = p p f" before that.
static vz_status read_title(parser *in) {
    char *line;
    VZ_TRY(vz_text_line(in->text, &line));
    const char *boundary = line ? strstr(line, "boundary = ") : NULL;
    char letters[3][2];
    if (!boundary ||
        sscanf(boundary, "boundary = %1[pf] %1[pf] %1[pf]", letters[0], letters[1], letters[2]) < 3)
        memset(letters, 'p', sizeof letters);
    for (int a = 0; a < 3; a++)
        in->out->cell.periodic[a] = *letters[a] == 'p';
    char *units = line ? strstr(line, "units = ") : NULL;
    in->out->units = VZ_UNITS_UNKNOWN;
    if (!units)
        return VZ_OK;
    units += strlen("units = ");
    units[strcspn(units, " ,\t")] = '\0';
    return vz_lammps_parse_units(in->text, units, &in->out->units);
}

vz_status vz_lammps_sections_read(vz_comm comm, vz_text *text, vz_lammps_sections *sections) {
    parser in = {.comm = comm, .text = text, .out = sections};
    VZ_TRY(read_title(&in));
    VZ_TRY(next_line(&in));
    while (in.count > 0 && !at_title(&in)) {
        VZ_TRY(read_header_line(&in));
        VZ_TRY(next_line(&in));
    }
    VZ_TEXT_REQUIRE(text, sections->atom_count && sections->type_count,
                    "the header ends without the lines 'N atoms' and 'N atom types'");
    while (in.count > 0)
        VZ_TRY(read_section(&in));
    VZ_TEXT_REQUIRE(text, sections->has_atoms, "the file ends without an Atoms section");
    return VZ_OK;
}
