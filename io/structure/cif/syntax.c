#include "io/structure/cif/syntax.h"

#include "io/text/text_head.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

typedef enum { END, BLOCK, LOOP, NAME, VALUE, UNKNOWN_VALUE } token_kind;

typedef struct {
    vz_text *text;
    char *rest; // of the line
    token_kind kind;
    char *word;
    vz_buffer field; // a text between semicolons
} lexer;

enum { LONGEST_FIELD = 256 }; // what is kept of such a text; no value that matters is longer

static void free_lexer(lexer *in) {
    vz_buffer_free(&in->field);
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static vz_status read_field(lexer *in) {
    const vz_text opening = {in->text->path, in->text->line_number};
    in->field.size = 0;
    char *line = in->rest + 1;
    do {
        if (in->field.size < LONGEST_FIELD)
            vz_buffer_print(&in->field, "%.*s ", LONGEST_FIELD, line);
        VZ_TRY(vz_text_line(in->text, &line));
        VZ_TEXT_REQUIRE(&opening, line, "the text that ';' opens here is never closed");
    } while (*line != ';');
    in->rest = line + 1;
    in->word = in->field.data;
    in->kind = VALUE;
    return VZ_OK;
}

// A quote closes a value only before a blank or the line's end.
static vz_status read_quoted(lexer *in) {
    char *end = in->rest;
    do
        end = strchr(end + 1, *in->rest);
    while (end && end[1] && !is_blank(end[1]));
    VZ_TEXT_REQUIRE(in->text, end, "a quote is not closed on its line");
    in->word = in->rest + 1;
    in->rest = end + 1;
    *end = '\0';
    in->kind = VALUE;
    return VZ_OK;
}

static token_kind kind_of(const char *word) {
    if (*word == '_')
        return NAME;
    if (!word[1] && (*word == '?' || *word == '.'))
        return UNKNOWN_VALUE;
    if ((*word | 0x20) == 'd' && vz_starts_with(word, "data_"))
        return BLOCK;
    return (*word | 0x20) == 'l' && strcasecmp(word, "loop_") == 0 ? LOOP : VALUE;
}

static vz_status next_token(lexer *in) {
    for (;;) {
        while (is_blank(*in->rest))
            in->rest++;
        if (*in->rest == '\'' || *in->rest == '"')
            return read_quoted(in);
        if (*in->rest != '#' && (in->word = vz_text_word(&in->rest))) {
            in->kind = kind_of(in->word);
            return VZ_OK;
        }
        in->kind = END;
        VZ_TRY(vz_text_line(in->text, &in->rest));
        if (!in->rest)
            return VZ_OK;
        if (*in->rest == ';')
            return read_field(in);
    }
}

static int find_item(const lexer *in, const vz_cif_handler *handler) {
    for (char *c = in->word; *c; c++)
        *c = (char)(*c == '.' ? '_' : tolower((unsigned char)*c));
    return handler->find(in->word);
}

static vz_status read_item(lexer *in, const vz_cif_handler *handler, void *context) {
    const int item = find_item(in, handler);
    const vz_text name = {in->text->path, in->text->line_number};
    VZ_TRY(next_token(in));
    VZ_TEXT_REQUIRE(&name, in->kind >= VALUE || item < 0, "this data name has no value");
    if (in->kind == VALUE && item >= 0)
        VZ_TRY(handler->take(context, item, in->word));
    if (in->kind >= VALUE)
        VZ_TRY(next_token(in));
    // Many files forget the quotes around a title. That is harmless in an item that is not read.
    while (item < 0 && in->kind >= VALUE && in->text->line_number == name.line_number)
        VZ_TRY(next_token(in));
    return VZ_OK;
}

static vz_status read_loop(lexer *in, const vz_cif_handler *handler, void *context) {
    const vz_text opening = {in->text->path, in->text->line_number};
    VZ_AUTO(vz_buffer_free) vz_buffer items = {0};
    bool matters = false;
    VZ_TRY(next_token(in));
    while (in->kind == NAME) {
        const int item = find_item(in, handler);
        matters |= item >= 0;
        vz_buffer_append(&items, &item, sizeof item);
        VZ_TRY(next_token(in));
    }
    const size_t width = items.size / sizeof(int);
    VZ_TEXT_REQUIRE(&opening, width > 0, "loop_ is not followed by data names");
    size_t column = 0;
    while (in->kind >= VALUE) {
        const int item = ((const int *)items.data)[column];
        if (in->kind == VALUE && item >= 0)
            VZ_TRY(handler->take(context, item, in->word));
        column = column + 1 == width ? 0 : column + 1;
        if (column == 0 && matters)
            VZ_TRY(handler->end_row(context));
        VZ_TRY(next_token(in));
    }
    VZ_TEXT_REQUIRE(&opening, column == 0 || !matters,
                    "the values of this loop do not fill its %zu columns; one is missing, or has "
                    "blanks but no quotes",
                    width);
    return VZ_OK;
}

vz_status vz_cif_read_block(vz_text *text, bool *has_begun, const vz_cif_handler *handler,
                            void *context) {
    char empty[1] = "";
    VZ_AUTO(free_lexer) lexer in = {text, empty};
    // Databases put notices before the first block.
    for (char *line; !*has_begun; *has_begun = vz_starts_with(line, "data_")) {
        VZ_TRY(vz_text_filled_line(text, &line));
        if (!line)
            return VZ_OK;
    }
    VZ_TRY(next_token(&in));
    while (in.kind != END && in.kind != BLOCK) {
        VZ_TEXT_REQUIRE(text, in.kind < VALUE,
                        "'%.40s' belongs to no data name; a value with blanks needs quotes",
                        in.word);
        VZ_TRY((in.kind == LOOP ? read_loop : read_item)(&in, handler, context));
    }
    *has_begun = in.kind == BLOCK;
    return VZ_OK;
}

vz_status vz_cif_number(const vz_text *text, char *value, const char *what, double *number) {
    char *bracket = strchr(value, '(');
    if (bracket && strcmp(bracket + 1 + strspn(bracket + 1, "0123456789."), ")") == 0)
        *bracket = '\0';
    return vz_text_real(text, value, what, number);
}
