#include "io/model/model_text.h"

#include "core/number.h"

#include <math.h>
#include <string.h>
#include <strings.h>

vz_status vz_model_read_keyword(vz_text *text, const char *keyword, char **rest) {
    VZ_TRY(vz_text_filled_line(text, rest));
    VZ_TEXT_REQUIRE(text, *rest, "the file ends before its '%s' line", keyword);
    const char *word = vz_text_word(rest);
    VZ_TEXT_REQUIRE(text, strcasecmp(word, keyword) == 0, "expected the '%s' line, not '%.40s'",
                    keyword, word);
    return VZ_OK;
}

vz_status vz_model_read_line(vz_text *text, const char *keyword, int least, int most,
                             vz_header_line *line) {
    *line = (vz_header_line){0};
    char *rest, *words[VZ_MOST_HEADER_NUMBERS];
    VZ_TRY(vz_model_read_keyword(text, keyword, &rest));
    line->count = vz_text_split(rest, words, VZ_MOST_HEADER_NUMBERS);
    VZ_TEXT_REQUIRE(text, line->count >= least && line->count <= most,
                    "the '%s' line has %d numbers, but needs between %d and %d", keyword,
                    line->count, least, most);
    for (int n = 0; n < line->count; n++)
        VZ_TRY(vz_text_real(text, words[n], keyword, &line->values[n]));
    return VZ_OK;
}

vz_status vz_model_to_size(const vz_text *text, const char *what, double value, int least, int most,
                           int *size) {
    VZ_TEXT_REQUIRE(text, value == rint(value) && value >= least && value <= most,
                    "%s must be a whole number from %d to %d, not %g", what, least, most, value);
    *size = (int)value;
    return VZ_OK;
}

vz_status vz_model_parse_elements(const vz_text *text, char *line, vz_model *model) {
    double count;
    VZ_TRY(vz_text_real(text, vz_text_word(&line), "the number of elements", &count));
    VZ_TRY(vz_model_to_size(text, "the number of elements", count, 1, VZ_LAST_ELEMENT,
                            &model->type_count));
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

vz_status vz_model_set_cutoffs(const vz_text *text, int type, const double pair[2],
                               vz_model *model) {
    VZ_TEXT_REQUIRE(text, pair[1] > 0 && pair[1] <= pair[0],
                    "the angular cutoff must be positive and not above the radial one");
    model->radial.cutoffs[type] = pair[0];
    model->angular.cutoffs[type] = pair[1];
    return VZ_OK;
}

vz_status vz_model_check_zbl(const vz_text *text, const vz_model *model) {
    for (const double *pair = model->flexible_zbl; pair < model->range; pair += VZ_ZBL_FORM)
        VZ_REQUIRE(pair[0] >= 0 && (pair[1] > pair[0] || pair[1] == 0),
                   "%s: a pair's flexible ZBL radii, %g and %g, do not rise", text->path, pair[0],
                   pair[1]);
    return VZ_OK;
}

vz_status vz_model_read_numbers(vz_text *text, size_t expected, vz_buffer *stored) {
    return vz_model_read_numbers_or_more(text, expected, 0, stored);
}

vz_status vz_model_read_numbers_or_more(vz_text *text, size_t expected, size_t extra,
                                        vz_buffer *stored) {
    size_t found = 0;
    for (;;) {
        char *line;
        VZ_TRY(vz_text_filled_line(text, &line));
        if (!line)
            break;
        for (const char *word; (word = vz_text_word(&line)); found++) {
            double value;
            VZ_TRY(vz_text_real(text, word, "a parameter", &value));
            if (found < expected + extra)
                vz_buffer_append(stored, &value, sizeof value);
        }
    }
    VZ_TEXT_REQUIRE(text, found == expected || found == expected + extra,
                    "the model %s: its header calls for %zu numbers, but %zu follow",
                    found < expected ? "is truncated" : "is too long", expected, found);
    return VZ_OK;
}

void vz_model_print_elements(const vz_model *model, vz_buffer *text) {
    vz_buffer_print(text, " %d", model->type_count);
    for (int type = 0; type < model->type_count; type++)
        vz_buffer_print(text, " %s", vz_element_symbol(model->elements[type]));
    vz_buffer_print(text, "\n");
}

void vz_model_print_line(const char *keyword, const double *values, size_t count, vz_buffer *text) {
    vz_buffer_print(text, "%s", keyword);
    for (size_t n = 0; n < count; n++) {
        char digits[VZ_REAL_TEXT];
        vz_print_real(values[n], digits);
        vz_buffer_print(text, "%s%s", *keyword ? " " : "", digits);
    }
    vz_buffer_print(text, "\n");
}

void vz_model_print_numbers(const double *values, size_t count, vz_buffer *text) {
    for (size_t n = 0; n < count; n++)
        vz_model_print_line("", values + n, 1, text);
}
