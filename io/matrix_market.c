// Every rank scans the whole text, and parses its own share of the entries.
#include "io/matrix_formats.h"

#include "core/atoms.h"
#include "core/number.h"
#include "io/output.h"
#include "io/text.h"

#include <string.h>
#include <strings.h>

#define BANNER "%%MatrixMarket"

typedef struct {
    bool is_array;
    int numbers; // in an entry's value: 0 for a pattern, 2 if complex
    int64_t entries;
} layout;

static bool is(const char *word, const char *expected) {
    return strcasecmp(word, expected) == 0;
}

// Some writers begin with a single %.
static bool is_banner(const char *text) {
    return *text == '%' &&
           strncasecmp(text + strspn(text, "%"), BANNER + 2, strlen(BANNER + 2)) == 0;
}

bool vz_matrix_market_recognise(const char *path) {
    VZ_AUTO(vz_text_close) vz_text text = {0};
    char *line;
    return vz_text_open(path, &text) == VZ_OK && vz_text_filled_line(&text, &line) == VZ_OK &&
           line && is_banner(line);
}

static vz_status read_banner(vz_text *text, layout *form, vz_stored_matrix *stored) {
    char *line, *words[5];
    VZ_TRY(vz_text_filled_line(text, &line));
    VZ_REQUIRE(line, "%s is empty", text->path);
    VZ_TEXT_REQUIRE(
        text, is_banner(line) && vz_text_split(line, words, 5) == 5 && is(words[1], "matrix"),
        "expected HDF5, or a first line such as '%s matrix coordinate real symmetric'", BANNER);
    form->is_array = is(words[2], "array");
    VZ_TEXT_REQUIRE(text, form->is_array || is(words[2], "coordinate"),
                    "expected 'coordinate' or 'array', not '%.40s'", words[2]);
    const char *field = words[3], *symmetry = words[4];
    form->numbers = is(field, "complex") ? 2 : !is(field, "pattern");
    VZ_TEXT_REQUIRE(
        text,
        form->numbers == 2 || (form->numbers == 0 && !form->is_array) || is(field, "real") ||
            is(field, "double") || is(field, "integer") || is(field, "unsigned-integer"),
        "expected 'real', 'integer', 'complex' or, with coordinates, 'pattern', not '%.40s'",
        field);
    VZ_TEXT_REQUIRE(text, !is(symmetry, "skew-symmetric"),
                    "a skew-symmetric matrix is not Hermitian; i times it would be");
    stored->mirrors_plainly = is(symmetry, "symmetric");
    stored->is_triangle = stored->mirrors_plainly || is(symmetry, "hermitian");
    VZ_TEXT_REQUIRE(text, stored->is_triangle || is(symmetry, "general"),
                    "expected 'general', 'symmetric' or 'hermitian', not '%.40s'", symmetry);
    return VZ_OK;
}

// The next line that is not blank or a comment, or NULL.
static vz_status next_line(vz_text *text, char **line) {
    do
        VZ_TRY(vz_text_filled_line(text, line));
    while (*line && **line == '%');
    return VZ_OK;
}

static vz_status expect_end(const vz_text *text, char *line) {
    const char *word = vz_text_word(&line);
    VZ_TEXT_REQUIRE(text, !word || *word == '%', "'%.40s' is more than the first line calls for",
                    word);
    return VZ_OK;
}

static vz_status read_sizes(vz_comm comm, vz_text *text, layout *form, vz_stored_matrix *stored) {
    char *line;
    VZ_TRY(next_line(text, &line));
    VZ_TEXT_REQUIRE(text, line, "the file ends before the line of sizes");
    int64_t columns;
    VZ_TRY(vz_text_integer(text, vz_text_word(&line), "the number of rows", &stored->rows));
    VZ_TRY(vz_text_integer(text, vz_text_word(&line), "the number of columns", &columns));
    if (!form->is_array)
        VZ_TRY(vz_text_integer(text, vz_text_word(&line), "the number of entries", &form->entries));
    VZ_TRY(expect_end(text, line));
    const double rows = (double)stored->rows;
    const double dense = stored->is_triangle ? rows * (rows + 1) / 2 : rows * rows;
    VZ_TRY(vz_text_context(vz_matrix_check_shape(comm, stored->rows, columns,
                                                 form->is_array ? dense : (double)form->entries),
                           text));
    if (form->is_array)
        form->entries = (int64_t)dense;
    return VZ_OK;
}

static vz_status read_index(const vz_text *text, char **line, const char *what, int64_t rows,
                            uint32_t *index) {
    int64_t number;
    VZ_TRY(vz_text_integer(text, vz_text_word(line), what, &number));
    VZ_TEXT_REQUIRE(text, number >= 1 && number <= rows, "%s, %lld, is not within 1 to %lld", what,
                    (long long)number, (long long)rows);
    *index = (uint32_t)(number - 1);
    return VZ_OK;
}

// An array's entry arrives with its position set.
static vz_status parse_entry(const vz_text *text, char *line, layout form, vz_matrix_entry entry,
                             vz_stored_matrix *stored) {
    if (!form.is_array) {
        VZ_TRY(read_index(text, &line, "the row", stored->rows, &entry.row));
        VZ_TRY(read_index(text, &line, "the column", stored->rows, &entry.column));
    }
    for (int part = 0; part < form.numbers; part++)
        VZ_TRY(vz_text_real(text, vz_text_word(&line), part ? "the imaginary part" : "the value",
                            &entry.value[part]));
    if (entry.value[0] != 0 || entry.value[1] != 0)
        vz_buffer_append(&stored->entries, &entry, sizeof entry);
    return expect_end(text, line);
}

vz_status vz_matrix_market_read(vz_comm comm, const char *path, vz_stored_matrix *stored) {
    VZ_AUTO(vz_text_close) vz_text text = {0};
    layout form = {0};
    VZ_TRY(vz_text_open(path, &text));
    VZ_TRY(read_banner(&text, &form, stored));
    VZ_TRY(read_sizes(comm, &text, &form, stored));
    const int64_t first = vz_slice_start(form.entries, comm.rank, comm.size);
    const int64_t end = vz_slice_start(form.entries, comm.rank + 1, comm.size);
    vz_matrix_entry place = {.value = {1}}; // of an array's next entry, down the columns
    char *line;
    for (int64_t e = 0; e < end; e++) {
        VZ_TRY(next_line(&text, &line));
        VZ_TEXT_REQUIRE(&text, line, "the file ends after %lld of its %lld entries", (long long)e,
                        (long long)form.entries);
        if (e >= first)
            VZ_TRY(parse_entry(&text, line, form, place, stored));
        if (++place.row == stored->rows) {
            place.column++;
            place.row = stored->is_triangle ? place.column : 0;
        }
    }
    if (comm.rank + 1 < comm.size)
        return VZ_OK;
    VZ_TRY(next_line(&text, &line));
    VZ_TEXT_REQUIRE(&text, !line, "there are more than the %lld entries that the sizes call for",
                    (long long)form.entries);
    return VZ_OK;
}

typedef struct {
    const vz_matrix_source *source;
    vz_matrix_entry *entries;
} writer;

// Fetches a row, and returns how many of its entries are in the lower triangle.
static size_t get_lower(const writer *out, size_t row) {
    size_t count = out->source->get_row(out->source->context, row, out->entries);
    while (count > 0 && out->entries[count - 1].column > out->entries[count - 1].row)
        count--;
    return count;
}

static void print_row(const void *context, size_t row, vz_buffer *text) {
    const writer *out = context;
    for (size_t e = 0, count = get_lower(out, row); e < count; e++) {
        const vz_matrix_entry *entry = &out->entries[e];
        char digits[2][VZ_REAL_TEXT] = {"", ""};
        for (int part = 0; part <= out->source->is_complex; part++)
            vz_print_real(entry->value[part], digits[part]);
        vz_buffer_print(text, "%u %u %s%s%s\n", entry->row + 1, entry->column + 1, digits[0],
                        out->source->is_complex ? " " : "", digits[1]);
    }
}

vz_status vz_matrix_market_write(vz_comm comm, const char *path, const vz_matrix_source *source) {
    VZ_AUTO_FREE vz_matrix_entry *entries = VZ_NEW(vz_matrix_entry, source->longest_row);
    const writer out = {source, entries};
    int64_t lower = 0;
    for (size_t row = 0; row < source->count; row++)
        lower += (int64_t)get_lower(&out, row);
    VZ_AUTO(vz_buffer_free) vz_buffer header = {0};
    vz_buffer_print(&header, "%s matrix coordinate %s\n%% %s\n%lld %lld %lld\n", BANNER,
                    source->is_complex ? "complex hermitian" : "real symmetric", source->comment,
                    (long long)source->rows, (long long)source->rows,
                    (long long)vz_comm_reduce_integer(comm, VZ_SUM, lower));
    vz_text_output output;
    VZ_TRY(vz_text_output_open(comm, path, &output));
    vz_text_output_header(&output, &header);
    vz_text_output_rows(&output, source->count, print_row, &out);
    return vz_text_output_close(&output, VZ_OK);
}
