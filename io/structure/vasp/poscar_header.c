#include "io/structure/vasp/poscar_header.h"

#include "core/number.h"
#include "io/structure/vasp/conventions.h"
#include "io/text/text_head.h"

#include <ctype.h>
#include <string.h>

// After a title that is a number, only three sound cell vectors tell the file from XYZ.
bool vz_poscar_header_follows(const char **head) {
    const vz_head_line title = vz_head_next(head), scale = vz_head_next_filled(head);
    int vectors = 0;
    for (int a = 0; a < 3; a++)
        vectors += vz_head_next_filled(head).numbers == 3;
    if (scale.numbers == 0 || vectors < (title.numbers > 0 ? 3 : 2))
        return false;
    vz_head_line line;
    do
        line = vz_head_next_filled(head);
    while (line.exists && line.numbers == 0);
    for (const char *next = *head; vz_head_next(&next).numbers > 0;)
        *head = next;
    return true;
}

static vz_status next_line(vz_text *text, const char *what, char **line) {
    VZ_TRY(vz_text_filled_line(text, line));
    VZ_TEXT_REQUIRE(text, *line, "the file ends before %s", what);
    (*line)[strcspn(*line, "#!")] = '\0';
    return VZ_OK;
}

// The scale is one factor, minus the volume, or a factor for each Cartesian axis.
static vz_status read_cell(vz_text *text, vz_poscar_header *header) {
    char *line;
    VZ_TRY(next_line(text, "the scale", &line));
    vz_word words[3];
    const int count = vz_text_split_numbers(text, line, words, 3);
    const bool has_two = count >= 2 && !isnan(words[1].value);
    VZ_TEXT_REQUIRE(text, count > 0 && (!has_two || (count >= 3 && !isnan(words[2].value))),
                    "expected one scale factor or three");
    double *scale = header->scale;
    for (int k = 0; k < 3; k++) {
        VZ_TRY(vz_word_real(text, words[has_two ? k : 0], "the scale", &scale[k]));
        VZ_TEXT_REQUIRE(text, scale[k] > 0 || (scale[k] < 0 && !has_two),
                        "the scale must be positive, or one negative number for the volume");
    }
    vz_cell *cell = &header->cell;
    for (int a = 0; a < 3; a++) {
        VZ_TRY(next_line(text, "the cell's vectors", &line));
        VZ_TRY(vz_vasp_numbers(text, &line, "a cell vector", 3, cell->vectors[a]));
        cell->periodic[a] = true;
    }
    VZ_TEXT_REQUIRE(text, vz_cell_volume(cell) > 0, "the cell has no volume");
    if (*scale < 0)
        scale[0] = scale[1] = scale[2] = cbrt(-*scale / vz_cell_volume(cell));
    for (int n = 0; n < 9; n++)
        cell->vectors[n / 3][n % 3] *= scale[n % 3];
    return VZ_OK;
}

// VASP breaks the lines of symbols and of counts after 20 species. `*line` becomes that of the
// first counts.
static vz_status read_symbols(vz_text *text, vz_buffer *elements, char **line) {
    for (;;) {
        VZ_TRY(next_line(text, "the numbers of atoms", line));
        if (!isalpha((unsigned char)**line))
            return VZ_OK;
        for (const char *word; (word = vz_text_word(line));) {
            const uint8_t element = (uint8_t)vz_vasp_element(word);
            VZ_TEXT_REQUIRE(text, element, "'%.40s' is not an element", word);
            vz_buffer_append(elements, &element, 1);
        }
    }
}

// Words after the counts are a comment.
static vz_status read_counts(vz_text *text, char *line, const vz_buffer *symbols, int64_t *total,
                             vz_buffer *runs) {
    for (size_t count = 0;;) {
        for (const char *word; (word = vz_text_word(&line)) && !(count && isalpha((uint8_t)*word));
             count++) {
            int64_t atoms;
            VZ_TRY(vz_text_integer(text, word, "a number of atoms", &atoms));
            VZ_TEXT_REQUIRE(text, atoms >= 0 && atoms <= VZ_MAX_ATOMS - *total,
                            "the number of atoms must be between 1 and %lld",
                            (long long)VZ_MAX_ATOMS);
            *total += atoms;
            const vz_poscar_run run = {*total, count < symbols->size ? symbols->data[count] : 0};
            vz_buffer_append(runs, &run, sizeof run);
        }
        const char *ahead;
        VZ_TRY(vz_text_peek(text, &ahead));
        if (count < symbols->size && vz_head_next(&ahead).numbers > 0) {
            VZ_TRY(next_line(text, "the numbers of atoms", &line));
            continue;
        }
        VZ_TEXT_REQUIRE(text, symbols->size == 0 || count == symbols->size,
                        "there are %zu elements, but %zu numbers of atoms", symbols->size, count);
        VZ_TEXT_REQUIRE(text, *total > 0, "there are no atoms");
        return VZ_OK;
    }
}

// By custom, the title of a VASP 4 file lists the species, as in "Si O" or "Si2 O4".
static void guess_from_title(char *title, vz_poscar_header *header) {
    size_t r = 0;
    for (const char *word; (word = vz_text_word(&title)) || r < header->run_count; r++) {
        const int element = word && r < header->run_count ? vz_vasp_element(word) : 0;
        const char *symbol = vz_element_symbol(element);
        const bool is_symbol = element && strncmp(word, symbol, strlen(symbol)) == 0;
        const char *rest = is_symbol ? word + strlen(symbol) : "";
        int64_t count;
        if (!is_symbol ||
            (*rest && !(vz_parse_integer(rest, &count) &&
                        count == header->runs[r].end - (r ? header->runs[r - 1].end : 0)))) {
            while (r > 0)
                header->runs[--r].element = 0;
            return;
        }
        header->runs[r].element = element;
    }
}

static vz_status name_runs(const vz_text *text, const vz_structure_hints *hints, char *title,
                           vz_poscar_header *header) {
    VZ_TEXT_REQUIRE(text, hints->type_count == 0 || (size_t)hints->type_count == header->run_count,
                    "the file has %zu species, but 'elements' names %d", header->run_count,
                    hints->type_count);
    for (size_t r = 0; r < header->run_count; r++) {
        header->runs[r].element = hints->type_count ? hints->type_elements[r] : 0;
        header->runs[r].is_guess = hints->type_count == 0;
    }
    if (hints->type_count == 0)
        guess_from_title(title, header);
    return VZ_OK;
}

vz_status vz_poscar_header_read(vz_text *text, const vz_structure_hints *hints,
                                vz_poscar_header **header) {
    char *line;
    VZ_TRY(vz_text_line(text, &line));
    VZ_AUTO_FREE char *title = vz_format("%s", line ? line : "");
    vz_poscar_header start = {0};
    VZ_TRY(read_cell(text, &start));
    VZ_AUTO(vz_buffer_free) vz_buffer symbols = {0};
    VZ_AUTO(vz_buffer_free) vz_buffer runs = {0};
    VZ_TRY(read_symbols(text, &symbols, &line));
    VZ_TRY(read_counts(text, line, &symbols, &start.total, &runs));
    start.run_count = runs.size / sizeof(vz_poscar_run);
    *header = vz_realloc(*header, 1, sizeof start + runs.size);
    **header = start;
    for (size_t r = 0; r < start.run_count; r++)
        (*header)->runs[r] = ((const vz_poscar_run *)runs.data)[r];
    return symbols.size > 0 ? VZ_OK : name_runs(text, hints, title, *header);
}
