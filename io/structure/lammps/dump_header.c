#include "io/structure/lammps/dump_header.h"

#include "io/structure/lammps/conventions.h"
#include "io/text/text_head.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { MOST_COLUMNS = 100000, MOST_BOX_WORDS = 8 };

const char *const vz_dump_names[VZ_DUMP_FIELDS] = {
    "xu", "yu", "zu", "xsu", "ysu",  "zsu",     "x",         "y",    "z",
    "xs", "ys", "zs", "ix",  "iy",   "iz",      "vx",        "vy",   "vz",
    "fx", "fy", "fz", "id",  "type", "element", "typelabel", "mass", "q"};

static vz_status read_value_line(vz_text *text, char **line) {
    VZ_TRY(vz_text_filled_line(text, line));
    VZ_TEXT_REQUIRE(text, *line, "the file ends in the header of a frame");
    return VZ_OK;
}

// Of a tilted box, the bounds enclose all its corners.
static void take_bounds(double bounds[3][4], vz_dump_header *header) {
    const double xy = bounds[0][2], xz = bounds[1][2], yz = bounds[2][2];
    const double below[3] = {fmin(0, xy) + fmin(0, xz), fmin(0, yz)},
                 above[3] = {fmax(0, xy) + fmax(0, xz), fmax(0, yz)};
    double(*vectors)[3] = header->cell.vectors;
    for (int a = 0; a < 3; a++) {
        header->origin[a] = bounds[a][0] - below[a];
        vectors[a][a] = bounds[a][1] - above[a] - header->origin[a];
    }
    vectors[1][0] = xy;
    vectors[2][0] = xz;
    vectors[2][1] = yz;
}

// `keys` is "xy xz yz" or "abc origin" for a triclinic box, and then the boundaries, as in "pp pp
// fm". Old versions give none.
static vz_status read_box(vz_text *text, char *keys, vz_dump_header *header) {
    char *words[MOST_BOX_WORDS];
    const int count = vz_text_split(keys, words, MOST_BOX_WORDS);
    const bool is_general = count > 0 && strcmp(*words, "abc") == 0,
               is_tilted = count > 0 && strcmp(*words, "xy") == 0;
    const int first = is_general ? 2 : is_tilted ? 3 : 0, width = 2 + is_tilted + 2 * is_general;
    VZ_TEXT_REQUIRE(text, count == first || count == first + 3,
                    "expected three boundaries after BOX BOUNDS, such as pp pp ff");
    for (int a = 0; a < 3; a++) {
        const char *boundary = count > first ? words[first + a] : "pp";
        VZ_TEXT_REQUIRE(text, !boundary[strspn(boundary, "pfsm")], "'%.40s' is no boundary",
                        boundary);
        header->cell.periodic[a] = *boundary == 'p';
    }
    double bounds[3][4] = {{0}};
    for (int a = 0; a < 3; a++) {
        char *line;
        VZ_TRY(read_value_line(text, &line));
        for (int k = 0; k < width; k++)
            VZ_TRY(vz_text_real(text, vz_text_word(&line), "the box", &bounds[a][k]));
        VZ_TEXT_REQUIRE(text, !vz_text_word(&line),
                        "expected %d numbers, since BOX BOUNDS names no more", width);
        VZ_TEXT_REQUIRE(text, is_general || bounds[a][1] >= bounds[a][0],
                        "the upper bound is below the lower one");
    }
    for (int a = 0; a < 3 && is_general; a++) {
        memcpy(header->cell.vectors[a], bounds[a], sizeof(double[3]));
        header->origin[a] = bounds[a][3];
    }
    if (!is_general)
        take_bounds(bounds, header);
    return VZ_OK;
}

// The columns c_x[1], c_x[2], … become one. Results of computes, fixes and variables are stale as
// soon as atoms move.
static void add_other(const char *name, vz_dump_header *header) {
    const int stem = (int)strcspn(name, "[");
    const long index = name[stem] ? strtol(name + stem + 1, NULL, 10) : 0;
    vz_frame_column column = {.start = header->words, .width = 1};
    snprintf(column.name, sizeof column.name, index > 1 || index < 0 ? "%.*s_%ld" : "%.*s", stem,
             name, index);
    for (char *c = column.name; *c; c++)
        *c = isalnum((unsigned char)*c) || strchr("-.", *c) ? *c : '_';
    vz_buffer *others = &header->others;
    vz_frame_column *last =
        others->size ? (vz_frame_column *)(others->data + others->size) - 1 : NULL;
    if (last && index == last->width + 1 && last->start + last->width == header->words &&
        strlen(last->name) == (size_t)stem && strncmp(last->name, name, (size_t)stem) == 0) {
        last->width++;
        return;
    }
    column.is_integer = strcmp(name, "mol") == 0 || vz_starts_with(name, "i_");
    column.is_stale = !column.is_integer && !vz_starts_with(name, "d_");
    vz_buffer_append(others, &column, sizeof column);
}

static vz_status read_columns(const vz_text *text, char *names, vz_dump_header *header) {
    for (int field = 0; field < VZ_DUMP_FIELDS; field++)
        header->word[field] = -1;
    for (const char *name; (name = vz_text_word(&names)); header->words++) {
        VZ_TEXT_REQUIRE(text, header->words < MOST_COLUMNS,
                        "there are more than the limit of %d columns", MOST_COLUMNS);
        int field = 0;
        while (field < VZ_DUMP_FIELDS && strcmp(name, vz_dump_names[field]) != 0)
            field++;
        if (field < VZ_DUMP_FIELDS)
            header->word[field] = header->words;
        else
            add_other(name, header);
    }
    while (header->coordinates < VZ_DUMP_IX && !vz_dump_has_vector(header, header->coordinates))
        header->coordinates += 3;
    VZ_TEXT_REQUIRE(text, header->coordinates < VZ_DUMP_IX,
                    "the atoms lack the columns x y z, xs ys zs, xu yu zu or xsu ysu zsu");
    return VZ_OK;
}

// Whether the words of `*line` start with these, which are then cut off.
static bool take_words(char **line, const char *words) {
    char *at = *line;
    for (; *words; words++) {
        at += strspn(at, words[0] == ' ' || at == *line ? " \t" : "");
        if (*words != ' ' && *at++ != *words)
            return false;
    }
    if (*at && !strchr(" \t", *at))
        return false;
    *line = at;
    return true;
}

static vz_status read_valued_item(vz_text *text, char *item, vz_dump_header *header) {
    const bool is_step = take_words(&item, "TIMESTEP"), is_time = take_words(&item, "TIME"),
               is_units = take_words(&item, "UNITS");
    VZ_TEXT_REQUIRE(text, is_step || is_time || is_units || take_words(&item, "NUMBER OF ATOMS"),
                    "the item '%.40s' is not one of a dump of the style atom or custom",
                    item + strspn(item, " "));
    char *line;
    VZ_TRY(read_value_line(text, &line));
    const char *word = vz_text_word(&line);
    if (is_units)
        return vz_lammps_parse_units(text, word, &header->units);
    if (is_step || is_time)
        return vz_text_real(text, word, is_step ? "the step" : "the time",
                            is_step ? &header->step : &header->time);
    VZ_TRY(vz_text_integer(text, word, "the number of atoms", &header->total));
    VZ_TEXT_REQUIRE(text, header->total >= 0 && header->total <= VZ_MAX_ATOMS,
                    "the number of atoms must be between 1 and %lld", (long long)VZ_MAX_ATOMS);
    return VZ_OK;
}

vz_status vz_dump_header_read(vz_text *text, vz_dump_header *header) {
    *header = (vz_dump_header){-1, (double)NAN, (double)NAN, VZ_UNITS_UNKNOWN};
    char *line;
    VZ_TRY(vz_text_filled_line(text, &line));
    for (bool has_box = false; line;) {
        VZ_TEXT_REQUIRE(text, strncmp(line, "ITEM:", 5) == 0,
                        "expected 'ITEM:', not '%.40s'; is NUMBER OF ATOMS right?", line);
        line += 5;
        if (take_words(&line, "ATOMS")) {
            VZ_TEXT_REQUIRE(text, has_box && header->total >= 0,
                            "ITEM: ATOMS must follow NUMBER OF ATOMS and BOX BOUNDS");
            return read_columns(text, line, header);
        }
        const bool is_box = take_words(&line, "BOX BOUNDS");
        has_box |= is_box;
        VZ_TRY(is_box ? read_box(text, line, header) : read_valued_item(text, line, header));
        VZ_TRY(read_value_line(text, &line));
    }
    return VZ_OK;
}
