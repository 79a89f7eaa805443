#include "io/model/pair_table_file.h"

#include "core/units.h"

#include <ctype.h>
#include <string.h>

enum { MOST_WORDS = 8, MOST_POINTS = 1000000, MOST_TABLES = 10000 };

typedef struct {
    vz_text *text;
    double energy_unit; // eV
    char *words[MOST_WORDS];
    int count; // of the words; 0 at the file's end
} reader;

// LAMMPS's pair_write names the units in a comment on the first line.
static vz_status read_units(reader *in, char *comment) {
    char *tag = strstr(comment, "UNITS:");
    if (!tag)
        return VZ_OK;
    tag += strlen("UNITS:");
    const char *name = vz_text_word(&tag);
    const bool is_real = name && strcmp(name, "real") == 0;
    VZ_TEXT_REQUIRE(in->text, is_real || (name && strcmp(name, "metal") == 0),
                    "the units must be metal or real");
    in->energy_unit = is_real ? 4.184 / VZ_EV_TO_KJ_PER_MOL : 1;
    return VZ_OK;
}

static vz_status next_line(reader *in) {
    for (in->count = 0; in->count == 0;) {
        char *line;
        VZ_TRY(vz_text_line(in->text, &line));
        if (!line)
            return VZ_OK;
        char *comment = strchr(line, '#');
        if (comment)
            *comment++ = 0;
        if (comment && in->text->line_number == 1)
            VZ_TRY(read_units(in, comment));
        in->count = vz_text_split(line, in->words, MOST_WORDS);
    }
    return VZ_OK;
}

// With R or RSQ the distances are evenly spaced in r or r², whatever the lines say.
typedef struct {
    int64_t count;
    int power; // 1, 2, or 0 to take the lines' distances
    double ends[2];
} spacing;

static vz_status read_spacing(reader *in, spacing *grid) {
    const vz_text *text = in->text;
    VZ_TRY(next_line(in));
    VZ_TEXT_REQUIRE(text,
                    in->count >= 2 && in->count <= MOST_WORDS && strcmp(in->words[0], "N") == 0,
                    "expected a line such as 'N 500 R 1 10' after a table's keyword");
    VZ_TRY(vz_text_integer(text, in->words[1], "the number of points", &grid->count));
    VZ_TEXT_REQUIRE(text, grid->count >= 2 && grid->count <= MOST_POINTS,
                    "a table needs 2 to %d points", MOST_POINTS);
    for (int w = 2; w < in->count; w += 3) {
        const char *key = in->words[w];
        const int power = strcmp(key, "R") == 0 ? 1 : strcmp(key, "RSQ") == 0 ? 2 : 0;
        VZ_TEXT_REQUIRE(text, w + 2 < in->count && (power || strcmp(key, "FPRIME") == 0),
                        "expected R, RSQ or FPRIME with two numbers, not '%.40s'", key);
        grid->power = power ? power : grid->power;
        for (int end = 0; end < 2 && power; end++)
            VZ_TRY(vz_text_real(text, in->words[w + 1 + end], "a distance", &grid->ends[end]));
    }
    return VZ_OK;
}

// The worth of a number's last digit. A short one, as in a table written by hand, counts as having
// four decimals.
static double last_digit(const char *word, double number) {
    const char *point = strchr(word, '.'), *exponent = strpbrk(word, "eEdD");
    const double decimals = point ? (double)strspn(point + 1, "0123456789") : 0;
    const double power = exponent ? strtod(exponent + 1, NULL) : 0;
    return fmin(pow(10, power - decimals), 1e-4 * fmax(fabs(number), 1));
}

static vz_status read_point(reader *in, const spacing *grid, vz_pair_table *table) {
    const vz_text *text = in->text;
    VZ_TRY(next_line(in));
    VZ_TEXT_REQUIRE(text, in->count > 0, "the table %s ends after %zu of its %lld points",
                    table->keyword, table->count, (long long)grid->count);
    VZ_TEXT_REQUIRE(text, in->count >= 4,
                    "expected point %zu of %s: an index, r, the energy and the force",
                    table->count + 1, table->keyword);
    vz_table_point *point = &VZ_RESERVE(table->points, table->count + 1)[table->count];
    VZ_TRY(vz_text_real(text, in->words[1], "a distance", &point->r));
    VZ_TRY(vz_text_real(text, in->words[2], "an energy", &point->energy));
    VZ_TRY(vz_text_real(text, in->words[3], "a force", &point->force));
    point->rounding =
        in->energy_unit * (last_digit(in->words[2], point->energy) +
                           (grid->power ? 0 : fabs(point->force) * last_digit(in->words[1], 0)));
    if (grid->power) {
        const double t = (double)table->count / (double)(grid->count - 1);
        point->r =
            pow((1 - t) * pow(grid->ends[0], grid->power) + t * pow(grid->ends[1], grid->power),
                1. / grid->power);
    }
    point->energy *= in->energy_unit;
    point->force *= in->energy_unit;
    VZ_TEXT_REQUIRE(
        text, isfinite(point->r) && (table->count ? point->r > point[-1].r + 1e-9 : point->r >= 0),
        "the distances must rise from 0 or more");
    // Single precision holds the straight line below the first point, too.
    point->energy = fmax(fmin(point->energy, 1e15), -1e15);
    point->force = fmax(fmin(point->force, 1e15), -1e15);
    table->count++;
    return VZ_OK;
}

// A force of the wrong sign or unit disagrees with the energies in nearly every interval. Intervals
// in which the energy's digits do not change say nothing.
static vz_status check_forces(const char *path, const vz_pair_table *table) {
    size_t telling = 0, wrong = 0;
    for (const vz_table_point *low = table->points; low + 1 < table->points + table->count; low++) {
        const double fall = low->energy - low[1].energy, step = low[1].r - low->r;
        const double doubt = 0.1 * fabs(fall) + step * fabs(low->force - low[1].force) / 2;
        telling += fabs(fall) > 1e-5;
        wrong += fabs(fall) > 1e-5 && fabs(step * (low->force + low[1].force) / 2 - fall) > doubt;
    }
    VZ_REQUIRE(2 * wrong <= telling,
               "%s: the forces of the table %s are not −dE/dr of its energies", path,
               table->keyword);
    return VZ_OK;
}

// The force's second derivative at a point, or at the nearest that has two neighbours.
static double force_curvature(const vz_pair_table *table, size_t n) {
    if (table->count < 3)
        return 0;
    const vz_table_point *p = &table->points[VZ_MIN(VZ_MAX(n, (size_t)1), table->count - 2)];
    return 2 *
           ((p[1].force - p->force) / (p[1].r - p->r) -
            (p->force - p[-1].force) / (p->r - p[-1].r)) /
           (p[1].r - p[-1].r);
}

// An energy's rounding, over the short step to the next point, would be a large error of the force
// between them. So the energies follow the integral of the forces, as far as their digits allow.
// The rule is the trapezoid's with its next term; where that term shows in the digits, they stay.
static void restore_digits(vz_pair_table *table) {
    for (size_t end = table->count; end > 1; end--) {
        const size_t n = end - 2;
        vz_table_point *low = &table->points[n];
        const double step = low[1].r - low->r,
                     bend = pow(step, 3) / 24 *
                            (force_curvature(table, n) + force_curvature(table, n + 1));
        const double integral = low[1].energy + step * (low->force + low[1].force) / 2 - bend;
        if (fabs(bend) < low->rounding)
            low->energy =
                fmin(fmax(integral, low->energy - low->rounding), low->energy + low->rounding);
    }
}

static bool is_point(const reader *in) {
    return in->count >= 4 && strspn(in->words[0], "0123456789") == strlen(in->words[0]);
}

vz_status vz_pair_table_file_read(vz_text *text, vz_pair_table_file *file) {
    reader in = {text, 1};
    VZ_TRY(next_line(&in));
    VZ_REQUIRE(in.count > 0, "%s has no table", text->path);
    while (in.count > 0) {
        VZ_TEXT_REQUIRE(
            text, !is_point(&in),
            "expected a table's keyword; does the table before have more points than its N?");
        VZ_TEXT_REQUIRE(text, !vz_pair_table_find(file, in.words[0]),
                        "a second table has the keyword %.40s", in.words[0]);
        VZ_TEXT_REQUIRE(text, file->count < MOST_TABLES, "a file may have up to %d tables",
                        MOST_TABLES);
        vz_pair_table *table = &VZ_RESERVE(file->tables, file->count + 1)[file->count];
        file->count++;
        *table = (vz_pair_table){vz_format("%s", in.words[0])};
        spacing grid = {0};
        VZ_TRY(read_spacing(&in, &grid));
        while (table->count < (size_t)grid.count)
            VZ_TRY(read_point(&in, &grid, table));
        VZ_TRY(check_forces(text->path, table));
        restore_digits(table);
        VZ_TRY(next_line(&in));
    }
    return VZ_OK;
}

bool vz_pair_table_file_recognise(const char *head) {
    VZ_AUTO(vz_text_close) vz_text text = vz_text_of("", head);
    text.line_number = 1; // the reader will refuse wrong units
    reader in = {&text};
    return next_line(&in) == VZ_OK && in.count > 0 && !is_point(&in) && next_line(&in) == VZ_OK &&
           in.count >= 2 && strcmp(in.words[0], "N") == 0 && isdigit((unsigned char)*in.words[1]);
}

void vz_pair_table_file_free(vz_pair_table_file *file) {
    for (size_t t = 0; t < file->count; t++) {
        free(file->tables[t].keyword);
        free(file->tables[t].points);
    }
    free(file->tables);
    *file = (vz_pair_table_file){0};
}

const vz_pair_table *vz_pair_table_find(const vz_pair_table_file *file, const char *keyword) {
    for (size_t t = 0; t < file->count; t++)
        if (strcmp(file->tables[t].keyword, keyword) == 0)
            return &file->tables[t];
    return NULL;
}
