#include "io/nep_file.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { MOST_WORDS = 2 * VZ_LAST_ELEMENT + 3, LARGEST_DEGREE = 8 };

const int vz_nep_flag_degrees[VZ_NEP_FLAGS][3] = {{2, 2, 2}, {1, 1, 1}, {1, 1, 2},
                                                  {1, 2, 3}, {2, 3, 3}, {1, 3, 4}};

bool vz_nep_file_recognise(const char *head) {
    head += strspn(head, " \t\r\n");
    return strncasecmp(head, "nep", 3) == 0 && strchr("_ \t0123456789", head[3]);
}

// The numbers of a header line.
typedef struct {
    int count;
    double values[MOST_WORDS];
} numbers;

static vz_status read_header_line(vz_text *text, const char *keyword, int least, int most,
                                  numbers *line) {
    char *content, *words[MOST_WORDS];
    VZ_TRY(vz_text_filled_line(text, &content));
    VZ_TEXT_REQUIRE(text, content, "the model ends before its '%s' line", keyword);
    line->count = vz_text_split(content, words, MOST_WORDS) - 1;
    VZ_TEXT_REQUIRE(text, strcasecmp(words[0], keyword) == 0, "expected the '%s' line, not '%.40s'",
                    keyword, words[0]);
    VZ_TEXT_REQUIRE(text, line->count >= least && line->count <= most,
                    "the '%s' line has %d numbers, but needs between %d and %d", keyword,
                    line->count, least, most);
    for (int n = 0; n < line->count; n++)
        VZ_TRY(vz_text_real(text, words[n + 1], keyword, &line->values[n]));
    return VZ_OK;
}

static vz_status to_size(const vz_text *text, const char *what, double value, int least, int most,
                         int *size) {
    VZ_TEXT_REQUIRE(text, value == rint(value) && value >= least && value <= most,
                    "%s must be a whole number from %d to %d, not %g", what, least, most, value);
    *size = (int)value;
    return VZ_OK;
}

static vz_status parse_kind(const vz_text *text, const char *kind, vz_nep_file *model) {
    static const struct {
        const char *mark, *meaning;
    } refused[] = {{"_temperature", "depends on the electronic temperature"},
                   {"_charge", "has long-range charges"},
                   {"_vdw", "has a long-range van der Waals term"},
                   {"_dipole", "predicts dipoles and is not a potential"},
                   {"_polarizability", "predicts polarizabilities and is not a potential"},
                   {"_ilp", "is a hybrid with an interlayer potential"}};
    for (size_t r = 0; r < VZ_COUNT(refused); r++)
        VZ_TEXT_REQUIRE(text, !strcasestr(kind, refused[r].mark),
                        "the kind '%.40s' %s, which is not supported", kind, refused[r].meaning);
    model->version = kind[3] - '0';
    VZ_TEXT_REQUIRE(
        text,
        model->version >= 3 && model->version <= 5 &&
            (kind[4] == '\0' || strcasecmp(kind + 4, "_zbl") == 0),
        "the kind '%.40s' is not supported; nep3, nep4 and nep5 are, each also with _zbl", kind);
    model->zbl = kind[4] ? VZ_ZBL_UNIVERSAL : VZ_ZBL_NONE;
    return VZ_OK;
}

static vz_status read_elements(vz_text *text, vz_nep_file *model) {
    char *line;
    VZ_TRY(vz_text_filled_line(text, &line));
    VZ_TRY(parse_kind(text, vz_text_word(&line), model));
    double count;
    VZ_TRY(vz_text_real(text, vz_text_word(&line), "the number of elements", &count));
    VZ_TRY(to_size(text, "the number of elements", count, 1, VZ_LAST_ELEMENT, &model->type_count));
    char *symbols[VZ_LAST_ELEMENT];
    const int found = vz_text_split(line, symbols, VZ_LAST_ELEMENT);
    VZ_TEXT_REQUIRE(text, found == model->type_count, "expected %d elements, but found %d",
                    model->type_count, found);
    for (int type = 0; type < found; type++) {
        const int element = vz_element_find(symbols[type]);
        VZ_TEXT_REQUIRE(text, element, "'%.40s' is not an element", symbols[type]);
        VZ_TEXT_REQUIRE(text, !memchr(model->elements, element, (size_t)type), "%s is listed twice",
                        symbols[type]);
        model->elements[type] = (uint8_t)element;
    }
    return VZ_OK;
}

static vz_status read_zbl(vz_text *text, vz_nep_file *model) {
    numbers line = {0};
    VZ_TRY(read_header_line(text, "zbl", 2, 3, &line));
    model->zbl_inner = line.values[0];
    model->zbl_outer = line.values[1];
    model->zbl_factor = line.values[2];
    if (model->zbl_inner == 0 && model->zbl_outer == 0)
        model->zbl = VZ_ZBL_FLEXIBLE;
    else
        VZ_TEXT_REQUIRE(text,
                        model->zbl_inner >= 0 && model->zbl_outer > model->zbl_inner &&
                            model->zbl_factor >= 0,
                        "the ZBL radii must rise, and no number may be negative");
    return VZ_OK;
}

static vz_status read_cutoffs(vz_text *text, vz_nep_file *model) {
    numbers line = {0};
    VZ_TRY(read_header_line(text, "cutoff", 2, MOST_WORDS - 1, &line));
    const double *values = line.values;
    const bool by_type = line.count == 2 * model->type_count + 2;
    VZ_TEXT_REQUIRE(text, by_type || line.count == 2 || line.count == 4 || line.count == 7,
                    "the 'cutoff' line has %d numbers, but needs 2, 4 or %d", line.count,
                    2 * model->type_count + 2);
    VZ_TEXT_REQUIRE(text, line.count != 7 || (values[4] == 0 && values[5] == 0 && values[6] == 0),
                    "a seven-number 'cutoff' line with typewise cutoff factors is not supported");
    for (int type = 0; type < model->type_count; type++) {
        const double *pair = by_type ? values + 2 * type : values;
        VZ_TEXT_REQUIRE(text, pair[1] > 0 && pair[1] <= pair[0],
                        "the angular cutoff must be positive and not above the radial one");
        model->radial.cutoffs[type] = pair[0];
        model->angular.cutoffs[type] = pair[1];
    }
    return VZ_OK;
}

// Reads the largest radial and angular index, and stores the counts.
static vz_status read_counts(vz_text *text, const char *keyword, int most, int *radial,
                             int *angular) {
    numbers line = {0};
    VZ_TRY(read_header_line(text, keyword, 2, 2, &line));
    VZ_TRY(to_size(text, keyword, line.values[0], 0, most - 1, radial));
    VZ_TRY(to_size(text, keyword, line.values[1], 0, most - 1, angular));
    ++*radial;
    ++*angular;
    return VZ_OK;
}

static vz_status read_degrees(vz_text *text, vz_nep_file *model) {
    numbers line = {0};
    VZ_TRY(read_header_line(text, "l_max", 1, 1 + VZ_NEP_FLAGS, &line));
    VZ_TRY(to_size(text, "l_max", line.values[0], 0, LARGEST_DEGREE, &model->degree));
    model->invariants = model->degree;
    for (int flag = 0; flag < VZ_NEP_FLAGS; flag++) {
        model->flags[flag] = line.values[1 + flag] != 0;
        model->invariants += model->flags[flag];
        VZ_TEXT_REQUIRE(text, !model->flags[flag] || model->degree >= vz_nep_flag_degrees[flag][2],
                        "flag %d needs an l_max of at least %d", flag + 1,
                        vz_nep_flag_degrees[flag][2]);
    }
    model->inputs = model->radial.channels + model->angular.channels * model->invariants;
    return VZ_OK;
}

static vz_status read_header(vz_text *text, vz_nep_file *model) {
    VZ_TRY(read_elements(text, model));
    if (model->zbl != VZ_ZBL_NONE)
        VZ_TRY(read_zbl(text, model));
    VZ_TRY(read_cutoffs(text, model));
    VZ_TRY(read_counts(text, "n_max", VZ_NEP_MAX_CHANNELS, &model->radial.channels,
                       &model->angular.channels));
    VZ_TRY(read_counts(text, "basis_size", VZ_NEP_MAX_BASIS, &model->radial.basis,
                       &model->angular.basis));
    VZ_TRY(read_degrees(text, model));
    numbers line = {0};
    VZ_TRY(read_header_line(text, "ANN", 1, 2, &line));
    VZ_TEXT_REQUIRE(text, line.values[1] == 0,
                    "a network with two hidden layers (ANN %g %g) is not supported", line.values[0],
                    line.values[1]);
    return to_size(text, "the number of neurons", line.values[0], 1, VZ_NEP_MAX_NEURONS,
                   &model->neurons);
}

static vz_status read_numbers(vz_text *text, size_t expected, vz_buffer *stored) {
    size_t found = 0;
    for (;;) {
        char *line;
        VZ_TRY(vz_text_filled_line(text, &line));
        if (!line)
            break;
        for (const char *word; (word = vz_text_word(&line)); found++) {
            double value;
            VZ_TRY(vz_text_real(text, word, "a parameter", &value));
            if (found < expected)
                vz_buffer_append(stored, &value, sizeof value);
        }
    }
    VZ_TEXT_REQUIRE(text, found == expected,
                    "the model %s: its header calls for %zu numbers, but %zu follow",
                    found < expected ? "is truncated" : "is too long", expected, found);
    return VZ_OK;
}

vz_status vz_nep_file_read(vz_text *text, vz_nep_file *model) {
    *model = (vz_nep_file){0};
    VZ_TRY(read_header(text, model));
    const size_t types = (size_t)model->type_count;
    const size_t network =
        (size_t)model->neurons * (size_t)(model->inputs + 2) + (model->version == 5);
    const size_t networks = network * (model->version == 3 ? 1 : types);
    const size_t radial = (size_t)(model->radial.channels * model->radial.basis) * types * types;
    const size_t angular = (size_t)(model->angular.channels * model->angular.basis) * types * types;
    const size_t zbl_pairs = model->zbl == VZ_ZBL_FLEXIBLE ? types * (types + 1) / 2 : 0;
    VZ_TRY(read_numbers(text,
                        networks + 1 + radial + angular + (size_t)model->inputs + 10 * zbl_pairs,
                        &model->numbers));
    model->networks = (const double *)(void *)model->numbers.data;
    model->network_stride = model->version == 3 ? 0 : network;
    model->bias = model->networks[networks];
    model->radial.coefficients = model->networks + networks + 1;
    model->angular.coefficients = model->radial.coefficients + radial;
    model->scales = model->angular.coefficients + angular;
    model->flexible_zbl = model->scales + model->inputs;
    for (const double *pair = model->flexible_zbl; pair < model->flexible_zbl + 10 * zbl_pairs;
         pair += 10)
        VZ_REQUIRE(pair[0] >= 0 && (pair[1] > pair[0] || pair[1] == 0),
                   "%s: a pair's flexible ZBL radii, %g and %g, do not rise", text->path, pair[0],
                   pair[1]);
    return VZ_OK;
}

void vz_nep_file_free(vz_nep_file *model) {
    vz_buffer_free(&model->numbers);
}
