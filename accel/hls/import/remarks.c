// What clang's tree leaves out: comments, the pragmas it does not know, and the names of macros.
#include "accel/hls/import/importer.h"

#include <ctype.h>
#include <string.h>

static bool is_skipped(const CXSourceRangeList *skipped, unsigned offset) {
    for (unsigned i = 0; i < skipped->count; i++)
        if (offset >= hls_offset_at(clang_getRangeStart(skipped->ranges[i])) &&
            offset < hls_offset_at(clang_getRangeEnd(skipped->ranges[i])))
            return true;
    return false;
}

// A comment's words, line by line, without its marks or anything that would continue a line.
static const char *comment_text(const char *raw) {
    hls_list lines = {0};
    for (const char *at = raw; *at; at += strspn(at, "\r\n")) {
        at += strspn(at, "/* \t");
        size_t length = strcspn(at, "\r\n");
        const char *line = at;
        at += length;
        while (length > 0 && strchr("/* \t\\\f\v", line[length - 1]))
            length--;
        if (length > 0)
            hls_push(&lines, hls_format("%.*s", (int)length, line));
    }
    return hls_join(&lines, "\n");
}

// The words after "#pragma", if `text` starts with that, on one line.
static const char *pragma_text(const char *text) {
    text += 1 + strspn(text + 1, " \t");
    if (strncmp(text, "pragma", 6) != 0)
        return NULL;
    size_t length = strcspn(text, "\n/");
    while (text[length] == '\n' && strchr("\\", text[length - 1 - (text[length - 1] == '\r')]))
        length += 1 + strcspn(text + length + 1, "\n/");
    hls_list words = {0};
    char *rest = hls_format("%.*s", (int)length - 6, text + 6);
    for (const char *word; (word = strsep(&rest, " \t\r\n\\"));)
        if (*word)
            hls_push(&words, word);
    char *joined = hls_join(&words, " "), *end = joined; // formatters put blanks around =
    for (const char *at = joined; *at; at++)
        if (*at != ' ' || (at[1] != '=' && end[-1] != '='))
            *end++ = *at;
    *end = '\0';
    return joined;
}

hls_list hls_find_remarks(const hls_importer *importer, CXCursor function) {
    hls_list remarks = {0};
    if (hls_is_built_in(function))
        return remarks;
    CXFile file;
    unsigned start, count;
    const CXSourceRange extent = clang_getCursorExtent(function);
    clang_getExpansionLocation(clang_getCursorLocation(function), &file, NULL, NULL, &start);
    const char *contents = clang_getFileContents(importer->unit, file, NULL);
    const CXSourceRange range = clang_getRange(
        clang_getLocationForOffset(importer->unit, file, start),
        clang_getLocationForOffset(importer->unit, file, hls_offset_at(clang_getRangeEnd(extent))));
    CXSourceRangeList *skipped = clang_getSkippedRanges(importer->unit, file);
    CXToken *tokens;
    clang_tokenize(importer->unit, range, &tokens, &count);
    for (unsigned i = 0; i < count; i++) {
        const CXSourceLocation location = clang_getTokenLocation(importer->unit, tokens[i]);
        const unsigned offset = hls_offset_at(location);
        const char *text = NULL;
        if (clang_getTokenKind(tokens[i]) == CXToken_Comment)
            text = comment_text(hls_take_string(clang_getTokenSpelling(importer->unit, tokens[i])));
        else if (contents[offset] == '#')
            text = pragma_text(contents + offset);
        if (!text || !*text || is_skipped(skipped, offset))
            continue;
        hls_remark *remark = HLS_NEW(hls_remark);
        *remark = (hls_remark){offset, hls_place_at(location), text, contents[offset] == '#'};
        hls_push(&remarks, remark);
    }
    clang_disposeTokens(importer->unit, tokens, count);
    clang_disposeSourceRangeList(skipped);
    return remarks;
}

// The value of an enumerator, or the one token that a macro stands for, or NULL.
static const char *macro_value(const hls_importer *importer, const char *name) {
    const char *value = NULL;
    HLS_EACH (const hls_known, macro, importer->macros) {
        if (!hls_same_text(macro->made, name))
            continue;
        if (macro->cursor.kind == CXCursor_EnumConstantDecl)
            return hls_format("%lld", clang_getEnumConstantDeclValue(macro->cursor));
        CXToken *tokens;
        unsigned count;
        clang_tokenize(importer->unit, clang_getCursorExtent(macro->cursor), &tokens, &count);
        value =
            count == 2 ? hls_take_string(clang_getTokenSpelling(importer->unit, tokens[1])) : NULL;
        clang_disposeTokens(importer->unit, tokens, count);
    }
    return value;
}

const char *hls_macro_name(const hls_importer *importer, CXCursor literal) {
    CXFile file;
    unsigned offset;
    clang_getFileLocation(clang_getCursorLocation(literal), &file, NULL, NULL, &offset);
    const char *text = file ? clang_getFileContents(importer->unit, file, NULL) : NULL;
    if (!text || !isalpha((unsigned char)text[offset]))
        return NULL;
    int length = 0;
    for (text += offset; isalnum((unsigned char)text[length]) || text[length] == '_';)
        length++;
    const char *name = hls_format("%.*s", length, text);
    return macro_value(importer, name) ? name : NULL;
}

// What follows "key=" in a pragma, or NULL.
static const char *option(const char *pragma, const char *key) {
    const char *at = strcasestr(pragma, hls_format(" %s=", key));
    at = at ? at + strlen(key) + 2 : NULL;
    return at ? hls_format("%.*s", (int)strcspn(at, " "), at) : NULL;
}

static int count_option(const hls_importer *importer, const hls_remark *pragma, const char *key,
                        int otherwise) {
    const char *text = option(pragma->text, key);
    if (!text)
        return otherwise;
    const char *value = macro_value(importer, text);
    char *end;
    const long count = strtol(value ? value : text, &end, 0);
    if (*end || count < 1 || count > 1 << 30)
        hls_refuse(pragma->place, "%s must be a positive number, not '%s'", key, text);
    return (int)count;
}

static void obey_design_pragma(const hls_importer *importer, const hls_remark *pragma) {
    hls_choices *choices = &importer->kernel->asked;
    char *rest = hls_format("%s", pragma->text);
    strsep(&rest, " ");
    for (char *word; (word = strsep(&rest, " "));)
        if (!strchr(word, '=') ||
            !hls_is_among(strsep(&word, "="), "cores unroll partition interval schedule"))
            hls_refuse(pragma->place, "#pragma verlitz takes cores=, unroll=, partition=, "
                                      "interval= and schedule=");
    const char *schedule = option(pragma->text, "schedule");
    if (schedule && !(choices->schedule = hls_schedule_named(schedule)))
        hls_refuse(pragma->place, "schedule is " HLS_SCHEDULES ", not '%s'", schedule);
    choices->cores = count_option(importer, pragma, "cores", choices->cores);
    choices->unroll = count_option(importer, pragma, "unroll", choices->unroll);
    choices->partition = count_option(importer, pragma, "partition", choices->partition);
    choices->interval = count_option(importer, pragma, "interval", choices->interval);
}

static void obey_variable_pragma(const hls_importer *importer, const hls_remark *remark,
                                 const char *directive) {
    const bool is_port = hls_is_among(directive, "interface cache");
    const char *name = option(remark->text, is_port ? "port" : "variable");
    hls_variable *variable = NULL;
    HLS_EACH (hls_variable, candidate, importer->reading.variables)
        variable = hls_same_text(candidate->name, name) ? candidate : variable;
    if (!variable)
        hls_refuse(remark->place, "the pragma names no variable that is declared before it");
    hls_pragma *pragma = HLS_NEW(hls_pragma);
    hls_list options = {0};
    char *rest = hls_format("%s", strchr(remark->text, ' ') + 1 + strlen(directive));
    for (const char *word; (word = strsep(&rest, " "));)
        if (*word && strncasecmp(word, "variable=", 9) != 0 && strncasecmp(word, "port=", 5) != 0 &&
            strncasecmp(word, "factor=", 7) != 0 && strncasecmp(word, "dim=", 4) != 0)
            hls_push(&options, word);
    *pragma = (hls_pragma){directive,
                           hls_join(&options, " "),
                           count_option(importer, remark, "factor", 0),
                           hls_same_text(directive, "cache")
                               ? (int)VZ_MIN((int64_t)count_option(importer, remark, "lines", 1) *
                                                 count_option(importer, remark, "depth", 16),
                                             INT32_MAX)
                               : count_option(importer, remark, "length", 0),
                           option(remark->text, "count"),
                           hls_same_text(option(remark->text, "dim"), "0")
                               ? 0
                               : count_option(importer, remark, "dim", 1)};
    hls_push(&variable->pragmas, pragma);
}

static void obey_pragma(hls_importer *importer, const hls_remark *pragma) {
    if (strncmp(pragma->text, "verlitz on_chip", 15) == 0)
        obey_variable_pragma(importer, pragma, "on_chip");
    else if (strncmp(pragma->text, "verlitz", 7) == 0)
        obey_design_pragma(importer, pragma);
    if (strncasecmp(pragma->text, "HLS ", 4) != 0)
        return;
    char *directive = hls_format("%.*s", (int)strcspn(pragma->text + 4, " "), pragma->text + 4);
    for (char *at = directive; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    hls_loop *loop = importer->reading.loop;
    const bool is_off = strcasestr(pragma->text, " off") && !strcasestr(pragma->text, "off=false");
    if (hls_is_among(directive, "array_partition array_reshape bind_storage interface cache"))
        obey_variable_pragma(importer, pragma, directive);
    else if (loop && hls_same_text(directive, "unroll"))
        loop->unroll = is_off ? 1 : count_option(importer, pragma, "factor", HLS_FULLY);
    else if (loop && hls_same_text(directive, "pipeline"))
        loop->interval = is_off ? HLS_OFF : count_option(importer, pragma, "II", 1);
    else if (loop && hls_same_text(directive, "loop_tripcount"))
        loop->trips =
            count_option(importer, pragma, "avg", count_option(importer, pragma, "max", 0));
    else
        hls_note(importer->kernel, pragma->place,
                 hls_format("#pragma HLS %s has no meaning here, and is left out", directive));
}

static const char *joined(const char *first, const char *second) {
    return first ? hls_format("%s\n%s", first, second) : second;
}

const char *hls_take_remarks(hls_importer *importer, unsigned offset, hls_node *previous) {
    const char *comment = NULL;
    for (hls_list *left = &importer->reading.remarks; left->count > 0;
         left->count--, left->items++) {
        const hls_remark *remark = left->items[0];
        if (remark->offset >= offset)
            break;
        if (remark->is_pragma)
            obey_pragma(importer, remark);
        else if (previous && previous->place.line == remark->place.line)
            previous->comment = joined(previous->comment, remark->text);
        else if (remark->place.line != importer->place.line || !previous)
            comment = joined(comment, remark->text);
    }
    return comment;
}
