#include "io/structure/cif/space_group.h"

#include "core/number.h"

#include <ctype.h>
#include <spglib.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define STRAIN 5e-3 // by which a symmetric cell's metric may be off

enum { SETTINGS = 530, MOST_OPERATIONS = 192, NAME = 64 };
enum { FIRST_MONOCLINIC = 3, LAST_MONOCLINIC = 15, FIRST_CUBIC = 195 };

// A number or a fraction. 0.3333 and the like stand for multiples of 1/24.
static const char *scan_fraction(const char *text, double *value) {
    const char *limit = text + strlen(text);
    double divisor = 1;
    text = vz_scan_real(text, limit, value);
    if (text && *text == '/')
        text = vz_scan_real(text + 1, limit, &divisor);
    if (!text || !(divisor >= 1) || *value > 1e3)
        return NULL;
    *value /= divisor;
    *value = fabs(24 * *value - rint(24 * *value)) < 0.02 ? rint(24 * *value) / 24 : *value;
    return text + (*text == '*');
}

// Reads a sum of terms such as "x", "-2y" and "+1/2".
static const char *scan_component(const char *text, double row[3], double *shift) {
    do {
        const double sign = *text == '-' ? -1 : 1;
        text += *text == '-' || *text == '+';
        double factor = 1;
        const bool has_factor = isdigit((unsigned char)*text) || *text == '.';
        if (has_factor && !(text = scan_fraction(text, &factor)))
            return NULL;
        if (*text >= 'x' && *text <= 'z')
            row[*text++ - 'x'] += sign * factor;
        else if (has_factor)
            *shift += sign * factor;
        else
            return NULL;
    } while (*text == '+' || *text == '-');
    return text;
}

// In lower case, and without these characters.
static void squeeze(const char *text, const char *dropped, char squeezed[NAME]) {
    size_t length = 0;
    for (; *text && length < NAME - 1; text++)
        if (!strchr(dropped, *text))
            squeezed[length++] = (char)tolower((unsigned char)*text);
    squeezed[length] = '\0';
}

bool vz_cif_operation_parse(const char *text, vz_cif_operation *operation) {
    char plain[NAME];
    squeeze(text, " \t", plain);
    *operation = (vz_cif_operation){0};
    text = plain;
    for (int a = 0; a < 3; a++) {
        text = scan_component(text, operation->rotation[a], &operation->shift[a]);
        if (!text || *text++ != (a < 2 ? ',' : '\0'))
            return false;
    }
    return strlen(plain) < NAME - 1;
}

bool vz_cif_operation_fits(const vz_cif_operation *operation, const vz_cell *cell) {
    double images[3][3] = {{0}};
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 3; b++)
            vz_add_scaled(images[a], operation->rotation[b][a], cell->vectors[b]);
    const double(*v)[3] = cell->vectors;
    bool fits = true;
    for (int a = 0; a < 3; a++)
        for (int b = 0; b <= a; b++)
            fits &= fabs(vz_dot(images[a], images[b]) - vz_dot(v[a], v[b])) <=
                    STRAIN * vz_norm(v[a]) * vz_norm(v[b]);
    return fits;
}

// Cuts a setting off a name: "F d -3 m :2", "R -3 m H", or the ICSD's S and Z for the origins 1 and
// 2. Five names changed in 1992.
static void split_name(const vz_cif_group *names, char name[NAME], char *setting) {
    static const char *const renamed[][2] = {
        {"abm2", "aem2"}, {"aba2", "aea2"}, {"cmca", "cmce"}, {"cmma", "cmme"}, {"ccca", "ccce"}};
    squeeze(names->name, " \t_()", name);
    *setting = (char)tolower((unsigned char)*names->setting);
    char *end = strchrnul(name, ':');
    if (*end)
        *setting = end[1];
    else if (end > name + 1 && strchr("hrsz", end[-1]))
        *setting = *--end;
    *end = '\0';
    *setting = (char)(*setting == 's' ? '1' : *setting == 'z' ? '2' : *setting);
    for (size_t n = 0; n < VZ_COUNT(renamed); n++)
        if (strcmp(name, renamed[n][0]) == 0)
            snprintf(name, NAME, "%s", renamed[n][1]);
}

// The short name of a monoclinic setting is its full one without the axes of order 1. Cubic groups
// were once written without the bar, as in Fm3m.
static bool has_name(const SpglibSpacegroupType *type, const char *name) {
    char full[NAME], short_form[NAME], old[NAME], axes[3][NAME] = {""};
    squeeze(type->international_full, " _", full);
    squeeze(type->international_short, "_", short_form);
    if (type->number >= FIRST_MONOCLINIC && type->number <= LAST_MONOCLINIC &&
        sscanf(type->international_full, "%*s %9s %9s %9s", axes[0], axes[1], axes[2]) == 3)
        for (int a = 0; a < 3; a++)
            if (strcmp(axes[a], "1") != 0) {
                *short_form = *full;
                squeeze(axes[a], "_", old);
                memcpy(short_form + 1, old, strlen(old) + 1);
            }
    squeeze(short_form, type->number >= FIRST_CUBIC && !strstr(short_form, "-4") ? "-" : "", old);
    return strcmp(name, full) == 0 || strcmp(name, short_form) == 0 || strcmp(name, old) == 0;
}

// In Hall's symbols the blanks matter: P 32 2 is not P 3 22.
static bool has_hall_symbol(const SpglibSpacegroupType *type, const char *symbol) {
    char words[NAME];
    size_t length = 0;
    for (const char *c = symbol + strspn(symbol, " "); *c && length < NAME - 1; c++)
        if (!strchr(" _", *c) || (c[1] && c[1] != ' '))
            words[length++] = (char)(*c == '_' ? ' ' : *c);
    words[length] = '\0';
    return strcasecmp(words, type->hall_symbol) == 0;
}

// False if they do not fit the cell.
static bool load_operations(int setting, const vz_cell *cell, vz_buffer *operations) {
    int rotations[MOST_OPERATIONS][3][3];
    double shifts[MOST_OPERATIONS][3];
    const int count = spg_get_symmetry_from_database(rotations, shifts, setting);
    operations->size = 0;
    for (int n = 0; n < count; n++) {
        vz_cif_operation operation = {.shift = {shifts[n][0], shifts[n][1], shifts[n][2]}};
        for (int a = 0; a < 3; a++)
            for (int b = 0; b < 3; b++)
                operation.rotation[a][b] = rotations[n][a][b];
        if (!vz_cif_operation_fits(&operation, cell))
            return false;
        vz_buffer_append(operations, &operation, sizeof operation);
    }
    return true;
}

// Hall's symbol tells the setting. Of those that share a name or number, the first that fits the
// cell is the usual one.
vz_status vz_cif_group_operations(const vz_cif_group *names, const vz_cell *cell,
                                  vz_buffer *operations) {
    char name[NAME], choice;
    split_name(names, name, &choice);
    int named = 0;
    for (int setting = 1; setting <= SETTINGS && *names->hall && !named; setting++) {
        const SpglibSpacegroupType type = spg_get_spacegroup_type(setting);
        named = has_hall_symbol(&type, names->hall) ? setting : 0;
    }
    VZ_REQUIRE(named || !*names->hall,
               "the Hall symbol '%s' is not that of a tabulated setting; list the operations",
               names->hall);
    bool is_known = false;
    for (int setting = 1; setting <= SETTINGS; setting++) {
        const SpglibSpacegroupType type = spg_get_spacegroup_type(setting);
        if (!(named   ? setting == named
              : *name ? has_name(&type, name)
                      : type.number == names->number))
            continue;
        is_known = true;
        const bool has_origins = !named && (*type.choice == '1' || *type.choice == '2');
        VZ_REQUIRE(!names->number || names->number == type.number,
                   "the space group %s has the number %d, not %lld", type.international_short,
                   type.number, (long long)names->number);
        VZ_REQUIRE(!has_origins || choice == '1' || choice == '2',
                   "the space group %s has two origins, which give different crystals; list its "
                   "operations, or name it '%s :1' or '%s :2'",
                   type.international_short, type.international, type.international);
        if ((!has_origins || choice == *type.choice) && load_operations(setting, cell, operations))
            return VZ_OK;
    }
    VZ_REQUIRE(is_known || !*name, "'%s' is not the name of a space group; list the operations",
               names->name);
    VZ_REQUIRE(is_known, "no space group has the number %lld", (long long)names->number);
    return VZ_FAIL(VZ_BAD_INPUT, "the cell's lengths and angles do not have the symmetry of the "
                                 "space group");
}
