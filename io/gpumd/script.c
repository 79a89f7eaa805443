#include "io/gpumd/script.h"

#include "core/elements.h"
#include "core/node.h"
#include "core/number.h"
#include "io/text/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_LINE = 10000 };

static char *folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return vz_format("%.*s", slash ? (int)(slash - path) + 1 : 0, path);
}

// From the root, without links, and with a slash at its end. NULL if it does not exist.
static char *real_folder_of(const char *path) {
    VZ_AUTO_FREE char *folder = folder_of(path);
    VZ_AUTO_FREE char *real = realpath(*folder ? folder : ".", NULL);
    return real ? vz_format("%s%s", real, real[1] ? "/" : "") : NULL;
}

static vz_status find_way_from(const char *output, vz_gpumd_script *script) {
    VZ_AUTO_FREE char *to = real_folder_of(script->path);
    VZ_AUTO_FREE char *from = real_folder_of(output);
    VZ_REQUIRE(from && to, "cannot write %s: %s", output, strerror(errno));
    size_t shared = 0;
    for (size_t n = 0; from[n] && from[n] == to[n]; n++)
        shared = from[n] == '/' ? n + 1 : shared;
    vz_buffer way = {0};
    for (const char *c = from + shared; *c; c++)
        if (*c == '/')
            vz_buffer_print(&way, "../");
    vz_buffer_print(&way, "%s", to + shared);
    script->from_output = way.data;
    return VZ_OK;
}

// The words lie behind the text, in the same block.
static void add_line(vz_gpumd_script *script, const char *text, int64_t number) {
    text += strspn(text, " \t");
    const int length = (int)strcspn(text, "#"), most = length / 2 + 1;
    vz_gpumd_line line = {script->path, number, vz_format("%s %.*s", text, length, text),
                          VZ_NEW(char *, most)};
    line.text[strlen(text)] = '\0';
    line.count = vz_text_split(line.text + strlen(text) + 1, line.words, most);
    if (line.count > 0) {
        VZ_RESERVE(script->lines, script->count + 1)[script->count] = line;
        script->count++;
    } else {
        free(line.text);
        free(line.words);
    }
}

vz_status vz_gpumd_script_read(const char *path, const char *output, vz_gpumd_script *script) {
    *script = (vz_gpumd_script){path, .folder = folder_of(path)};
    VZ_AUTO(vz_text_close) vz_text text = {0};
    VZ_TRY(vz_text_open(path, &text));
    for (;;) {
        char *line;
        VZ_TRY(vz_text_filled_line(&text, &line));
        if (!line)
            return find_way_from(output, script);
        VZ_TEXT_REQUIRE(&text, strlen(line) <= LONGEST_LINE, "the line has over %d characters",
                        LONGEST_LINE);
        add_line(script, line, text.line_number);
    }
}

void vz_gpumd_script_free(vz_gpumd_script *script) {
    for (size_t n = 0; n < script->count; n++) {
        free(script->lines[n].text);
        free(script->lines[n].words);
    }
    free(script->lines);
    free(script->folder);
    free(script->from_output);
    *script = (vz_gpumd_script){0};
}

const vz_gpumd_line *vz_gpumd_find(const vz_gpumd_script *script, const char *keyword) {
    for (size_t n = script->count; n-- > 0;)
        if (vz_gpumd_is(&script->lines[n], 0, keyword))
            return &script->lines[n];
    return NULL;
}

char *vz_gpumd_path(const vz_gpumd_script *script, const char *name) {
    return vz_format("%s%s", *name == '/' ? "" : script->folder, name);
}

// Without a dot or a slash, a file could be taken for a built-in name such as gold, or for none.
char *vz_gpumd_path_value(const vz_gpumd_script *script, const char *name) {
    const char *way = *name == '/' ? "" : script->from_output;
    VZ_AUTO_FREE char *path = vz_format("%s%s", *way || strpbrk(name, "./") ? way : "./", name);
    vz_buffer value = {0};
    vz_node_print(&(vz_node){VZ_NODE_SCALAR, .text = path}, &value);
    return value.data;
}

bool vz_gpumd_has_file(const vz_gpumd_script *script, const char *name) {
    VZ_AUTO_FREE char *path = vz_gpumd_path(script, name);
    return access(path, F_OK) == 0;
}

bool vz_gpumd_is(const vz_gpumd_line *line, int place, const char *word) {
    return place < line->count && strcmp(line->words[place], word) == 0;
}

vz_status vz_gpumd_real(const vz_gpumd_line *line, int place, const char *what, double least,
                        double most, double *value) {
    VZ_GPUMD_REQUIRE(line, place < line->count, "%s is missing", what);
    VZ_GPUMD_REQUIRE(
        line, vz_parse_real(line->words[place], value) && *value >= least && *value <= most,
        "%s must be a number from %g to %g, not '%s'", what, least, most, line->words[place]);
    return VZ_OK;
}

vz_status vz_gpumd_integer(const vz_gpumd_line *line, int place, const char *what, int64_t least,
                           int64_t most, int64_t *value) {
    VZ_GPUMD_REQUIRE(line, place < line->count, "%s is missing", what);
    VZ_GPUMD_REQUIRE(
        line, vz_parse_integer(line->words[place], value) && *value >= least && *value <= most,
        "%s must be a whole number from %lld to %lld, not '%s'", what, (long long)least,
        (long long)most, line->words[place]);
    return VZ_OK;
}

vz_status vz_gpumd_element(const vz_gpumd_line *line, int place, const char **symbol) {
    VZ_GPUMD_REQUIRE(line, place < line->count, "an element is missing");
    const int element = vz_element_find(line->words[place]);
    VZ_GPUMD_REQUIRE(line, element, "'%s' is not an element", line->words[place]);
    *symbol = vz_element_symbol(element);
    return VZ_OK;
}

vz_status vz_gpumd_end(const vz_gpumd_line *line, int place) {
    VZ_GPUMD_REQUIRE(line, place >= line->count, "cannot translate the parameter '%s'",
                     line->words[place]);
    return VZ_OK;
}
