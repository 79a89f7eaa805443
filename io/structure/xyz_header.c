#include "io/structure/xyz_header.h"

#include "core/number.h"
#include "core/vector.h"
#include "io/structure/custom_data.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { DEEPEST_ARRAY = 8 }; // also bounds the search for a bracket that never closes

static const char blanks[] = " \t";

// The end of the quoted or bracketed text at `start`, or NULL if it has none.
static char *closing_mark(char *start) {
    if (*start == '"' || *start == '\'') {
        for (char *c = start + 1; *c; c += 1 + (c[0] == '\\' && c[1]))
            if (*c == *start)
                return c;
    } else if (*start == '[' || *start == '{') {
        int depth = 0;
        for (char *c = start; *c && depth <= DEEPEST_ARRAY; c++) {
            depth += (*c == '[' || *c == '{') - (*c == ']' || *c == '}');
            if (depth == 0)
                return c;
        }
    }
    return NULL;
}

typedef struct {
    char *start, *end;
    bool is_quoted;
} span;

// A quoted key or value without its quotes, or a bare one up to one of the `stops`.
static span next_item(char **cursor, const char *stops, bool may_hold_pairs) {
    char *start = *cursor + strspn(*cursor, blanks), *mark = closing_mark(start);
    // In free text, a stray quote must not pair up with that of a later Lattice="…".
    if (mark && (may_hold_pairs || !memchr(start, '=', (size_t)(mark - start))) &&
        (mark[1] == '\0' || strchr(stops, mark[1]) || mark[1] == ',' || mark[1] == ';')) {
        *cursor = mark + 1;
        return (span){start + 1, mark, true};
    }
    *cursor = start + strcspn(start, stops);
    return (span){start, *cursor};
}

static vz_status parse_lattice(char *value, vz_xyz_header *header) {
    VZ_REQUIRE(!header->has_lattice, "Lattice is given twice");
    header->has_lattice = true;
    char *words[9];
    const int count = vz_text_split_array(value, words, 9);
    VZ_REQUIRE(count == 9 || count == 3,
               "Lattice needs 9 numbers (or 3) between matching quotes, but has %d", count);
    for (int n = 0; n < count; n++) {
        double *entry =
            count == 9 ? &header->cell.vectors[n / 3][n % 3] : &header->cell.vectors[n][n];
        VZ_REQUIRE(vz_parse_real(words[n], entry), "Lattice holds '%.40s', not a number", words[n]);
    }
    return VZ_OK;
}

static vz_status parse_pbc(char *value, vz_xyz_header *header) {
    const bool unclosed = strchr("\"'[{", *value);
    char *words[3];
    const int count = vz_text_split_array(value, words, 3);
    VZ_REQUIRE(count == 3 || (count == 1 && !unclosed),
               "pbc needs three of T and F between matching quotes");
    for (int a = 0; a < 3; a++)
        VZ_REQUIRE(vz_parse_bool(words[a % count], &header->cell.periodic[a]),
                   "pbc holds '%.40s', not T or F", words[a % count]);
    header->has_pbc = true;
    return VZ_OK;
}

static const struct {
    const char *name;
    vz_xyz_column column;
    int width;
} known[] = {
    {"species", VZ_COLUMN_SPECIES, 1},
    {"Z", VZ_COLUMN_ATOMIC_NUMBER, 1},
    {"pos", VZ_COLUMN_POSITION, 3},
    {"positions", VZ_COLUMN_POSITION, 3},
    {"vel", VZ_COLUMN_VEL, 3},
    {"velo", VZ_COLUMN_VELO, 3},
    {"velocities", VZ_COLUMN_VELOCITIES, 3},
    {"momenta", VZ_COLUMN_MOMENTA, 3},
    {"masses", VZ_COLUMN_MASSES, 1},
    {"mass", VZ_COLUMN_MASS, 1},
    {"move_mask", VZ_COLUMN_MOVE_MASK, 3},
    {"potential", VZ_COLUMN_POTENTIAL, 1},
    {"charge", VZ_COLUMN_CHARGE, 1},
    {"charges", VZ_COLUMN_CHARGE, 1},
    {"initial_charges", VZ_COLUMN_CHARGE, 1},
};

static vz_status add_column(const char *name, int width, vz_xyz_header *header) {
    for (size_t k = 0; k < VZ_COUNT(known); k++) {
        const vz_xyz_column column = known[k].column;
        if (strcasecmp(name, known[k].name) != 0 || header->width[column])
            continue;
        VZ_REQUIRE(width == known[k].width || (column == VZ_COLUMN_MOVE_MASK && width == 1),
                   "Properties gives '%s' the width %d instead of %d", name, width, known[k].width);
        header->start[column] = header->words;
        header->width[column] = width;
    }
    header->words += width;
    return VZ_OK;
}

static bool is_wanted(const vz_structure_hints *hints, const char *name, bool is_column,
                      bool is_real) {
    return hints->custom == VZ_ALL_CUSTOM_DATA || (hints->custom == VZ_LASTING_CUSTOM_DATA &&
                                                   !vz_custom_is_result(name, is_column, is_real));
}

// The atoms hold what the known columns say, except `potential`, which is passed on as text.
static void keep_column(const char *name, int type, int width, const vz_structure_hints *hints,
                        vz_xyz_header *header) {
    for (size_t k = 0; k < VZ_COUNT(known); k++)
        if (strcasecmp(name, known[k].name) == 0 && known[k].column != VZ_COLUMN_POTENTIAL)
            return;
    if (!is_wanted(hints, name, true, type == 'R') || strpbrk(name, " \t\"'"))
        return;
    vz_buffer_print(&header->custom.properties, ":%s:%c:%d", name, type, width);
    for (int word = header->words; word < header->words + width; word++)
        vz_buffer_append(&header->custom_words, &word, sizeof word);
}

static vz_status parse_properties(char *value, const vz_structure_hints *hints,
                                  vz_xyz_header *header) {
    vz_labels *labels = hints->labels;
    const vz_column_request *request = hints->request;
    VZ_REQUIRE(!header->has_properties, "Properties is given twice");
    header->has_properties = true;
    while (value) {
        const char *name = strsep(&value, ":"), *type = strsep(&value, ":");
        const char *width_text = strsep(&value, ":");
        int64_t width;
        VZ_REQUIRE(width_text && strlen(type) == 1 && strchr("SRILsril", *type) &&
                       vz_parse_integer(width_text, &width) && width > 0,
                   "Properties is broken at '%.40s': expected name:type:width", name);
        VZ_REQUIRE(width <= VZ_MAX_XYZ_WORDS - header->words,
                   "Properties has more than the limit of %d columns", VZ_MAX_XYZ_WORDS);
        if (labels)
            vz_labels_see(labels, name);
        if (labels && width == 3 && vz_labels_take(labels, VZ_LABEL_FORCES, name)) {
            header->start[VZ_COLUMN_FORCES] = header->words;
            header->width[VZ_COLUMN_FORCES] = 3;
        }
        if (labels && width == 9 && vz_labels_take(labels, VZ_LABEL_BORN_CHARGES, name)) {
            header->start[VZ_COLUMN_BORN_CHARGES] = header->words;
            header->width[VZ_COLUMN_BORN_CHARGES] = 9;
        }
        if (request && request->column && strcasecmp(name, request->column) == 0 &&
            request->word < width) {
            header->start[VZ_COLUMN_REQUESTED] = header->words;
            header->width[VZ_COLUMN_REQUESTED] = (int)width;
        }
        keep_column(name, toupper(*type), (int)width, hints, header);
        VZ_TRY(add_column(name, (int)width, header));
    }
    VZ_REQUIRE(header->width[VZ_COLUMN_POSITION], "Properties lacks the column pos:R:3");
    VZ_REQUIRE(header->width[VZ_COLUMN_SPECIES] || header->width[VZ_COLUMN_ATOMIC_NUMBER],
               "Properties lacks the column species:S:1");
    return VZ_OK;
}

static bool is_key(span key, const char *name) {
    const size_t length = (size_t)(key.end - key.start);
    return length == strlen(name) && strncasecmp(key.start, name, length) == 0;
}

static vz_status parse_label(span key, char *value, vz_labels *labels) {
    *key.end = '\0';
    return vz_labels_parse(labels, key.start, value);
}

enum { LATTICE, PROPERTIES, PBC, OWN_KEYS };
static const char *const own_keys[] = {"Lattice", "Properties", "pbc"};

// Whether the key's usual value follows. The closing quote of note="fcc lattice" 300 opens none.
static bool value_follows(const char *after, int key) {
    const char *value = after + strspn(after, " \t:=");
    if (key == PROPERTIES)
        return strncasecmp(value, "species:", strlen("species:")) == 0;
    if (*value++ != '"')
        return false;
    value += *after == '=' ? strspn(value, blanks) : 0;
    return strspn(value, key == PBC ? "TF01" : "0123456789+-") > 0;
}

static bool seems_given(const char *line, int key) {
    for (const char *at = line; (at = strcasestr(at, own_keys[key])); at++)
        if ((at == line || !(isalnum((unsigned char)at[-1]) || strchr("_-.", at[-1]))) &&
            value_follows(at + strlen(own_keys[key]), key))
            return true;
    return false;
}

// An item as it was written, with its quotes. One with a stray quote could swallow the pairs that
// follow it in another file, so it becomes empty.
static span as_written(span item) {
    if (item.is_quoted)
        return (span){item.start - 1, item.end + 1};
    const size_t length = (size_t)(item.end - item.start);
    const bool is_stray = strchr("'[{", *item.start) || memchr(item.start, '"', length);
    return is_stray ? (span){item.start, item.start} : item;
}

static void keep_pair(span key, span value, const vz_structure_hints *hints,
                      vz_xyz_header *header) {
    for (int own = 0; own < OWN_KEYS; own++)
        if (is_key(key, own_keys[own]))
            return;
    VZ_AUTO_FREE char *name = vz_format("%.*s", (int)(key.end - key.start), key.start);
    const bool is_real = strspn(value.start + strspn(value.start, " ["), "0123456789+-.") > 0;
    key = as_written(key);
    value = as_written(value);
    if (is_wanted(hints, name, false, is_real) && key.end > key.start && value.end > value.start)
        vz_buffer_print(&header->custom.pairs, " %.*s=%.*s", (int)(key.end - key.start), key.start,
                        (int)(value.end - value.start), value.start);
}

static vz_status parse_pairs(char *line, const vz_structure_hints *hints, vz_xyz_header *header) {
    for (char *cursor = line; *cursor;) {
        const span key = next_item(&cursor, " \t=", false);
        cursor += strspn(cursor, blanks);
        if (*cursor != '=')
            continue;
        cursor++;
        const span value = next_item(&cursor, blanks, true);
        cursor += *cursor != '\0';
        if (hints->custom != VZ_NO_CUSTOM_DATA)
            keep_pair(key, value, hints, header);
        *value.end = '\0';
        header->has_step |= is_key(key, "step");
        double time;
        if (is_key(key, "time") && vz_parse_real(value.start, &time))
            header->time = time;
        if (is_key(key, own_keys[LATTICE]))
            VZ_TRY(parse_lattice(value.start, header));
        else if (is_key(key, own_keys[PBC]))
            VZ_TRY(parse_pbc(value.start, header));
        else if (is_key(key, own_keys[PROPERTIES]))
            VZ_TRY(parse_properties(value.start, hints, header));
        else if (hints->labels)
            VZ_TRY(parse_label(key, value.start, hints->labels));
    }
    return VZ_OK;
}

vz_status vz_xyz_header_parse(char *line, const vz_structure_hints *hints, vz_xyz_header *header) {
    *header = (vz_xyz_header){.time = (double)NAN};
    bool expected[OWN_KEYS];
    for (int key = 0; key < OWN_KEYS; key++)
        expected[key] = seems_given(line, key);
    VZ_TRY(parse_pairs(line, hints, header));
    // A key that went unparsed would silently lose the cell, the periodicity or the columns.
    const bool found[] = {header->has_lattice, header->has_properties, header->has_pbc};
    for (int key = 0; key < OWN_KEYS; key++)
        VZ_REQUIRE(
            found[key] || !expected[key],
            "%s lacks its '=', or has run into the text before it; check the blanks and quotes",
            own_keys[key]);
    if (!header->has_properties && !header->has_lattice) // the line is free text
        vz_buffer_free(&header->custom.pairs);
    if (!header->has_properties) {
        VZ_TRY(add_column("species", 1, header));
        VZ_TRY(add_column("pos", 3, header));
    }
    for (int a = 0; a < 3 && !header->has_pbc; a++)
        header->cell.periodic[a] = vz_norm(header->cell.vectors[a]) > 0;
    return VZ_OK;
}

void vz_xyz_header_free(vz_xyz_header *header) {
    vz_custom_free(&header->custom);
    vz_buffer_free(&header->custom_words);
}
