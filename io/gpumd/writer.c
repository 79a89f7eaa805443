#include "io/gpumd/writer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { WIDTH = 100, LONGEST_COMMENT = 1000 };

// The bytes of the next character, or 0 if it is not valid UTF-8 or YAML would not keep it in a
// comment: controls, line and paragraph separators, surrogates and the byte-order mark.
static int printable_length(const unsigned char *c) {
    if (*c < 0x80)
        return *c >= ' ' && *c < 0x7f;
    const int length = *c >> 5 == 6 ? 2 : *c >> 4 == 14 ? 3 : *c >> 3 == 30 ? 4 : 0;
    unsigned code = *c & (0x7fU >> length);
    for (int k = 1; k < length; k++) {
        if (c[k] >> 6 != 2)
            return 0;
        code = code << 6 | (c[k] & 63U);
    }
    const unsigned least[] = {0, 0, 0xa0, 0x800, 0x10000};
    const bool is_barred = code < least[length] || code > 0x10ffff || code == 0x2028 ||
                           code == 0x2029 || (code >= 0xd800 && code < 0xe000) || code == 0xfeff ||
                           code == 0xfffe || code == 0xffff;
    return is_barred ? 0 : length;
}

// Runs of blanks become one, and long lines are broken there.
static void print_comment(vz_gpumd_writer *to, const char *label, const char *format,
                          va_list values) {
    char text[LONGEST_COMMENT];
    vsnprintf(text, sizeof text, format, values);
    size_t start = to->text.size;
    vz_buffer_print(&to->text, "%*s#%s", to->indent, "", label);
    for (const char *c = text; *(c += strspn(c, " \t"));) {
        const char *end = c + strcspn(c, " \t");
        if (to->text.size - start + (size_t)(end - c) >= WIDTH && c > text) {
            start = to->text.size + 1;
            vz_buffer_print(&to->text, "\n%*s#  ", to->indent, "");
        }
        vz_buffer_print(&to->text, " ");
        while (c < end) {
            const int length = printable_length((const unsigned char *)c);
            vz_buffer_print(&to->text, "%.*s", VZ_MAX(length, 1), length ? c : "?");
            c += VZ_MAX(length, 1);
        }
    }
    vz_buffer_print(&to->text, "\n");
}

void vz_gpumd_key(vz_gpumd_writer *to, const char *format, ...) {
    va_list values;
    va_start(values, format);
    const size_t length = (size_t)vsnprintf(NULL, 0, format, values);
    va_end(values);
    vz_buffer_print(&to->text, "%*s", to->indent, "");
    va_start(values, format);
    vsnprintf(vz_buffer_extend(&to->text, length + 1), length + 1, format, values);
    va_end(values);
    to->text.size--;
    vz_buffer_print(&to->text, "\n");
}

void vz_gpumd_comment(vz_gpumd_writer *to, const char *format, ...) {
    va_list values;
    va_start(values, format);
    print_comment(to, "", format, values);
    va_end(values);
}

void vz_gpumd_note(vz_gpumd_writer *to, const char *format, ...) {
    va_list values;
    va_start(values, format);
    print_comment(to, " Note:", format, values);
    va_end(values);
    to->result->notes++;
}

void vz_gpumd_quote(vz_gpumd_writer *to, const vz_gpumd_line *line) {
    vz_gpumd_comment(to, "line %lld: %s", (long long)line->number, line->text);
}

void vz_gpumd_file_key(vz_gpumd_writer *to, const vz_gpumd_script *script, const char *key,
                       const char *name) {
    VZ_AUTO_FREE char *value = vz_gpumd_path_value(script, name);
    VZ_AUTO_FREE char *path = vz_gpumd_path(script, name);
    if (!vz_gpumd_has_file(script, name))
        vz_buffer_print(&to->result->warnings, "the run needs %s, which is missing\n", path);
    vz_gpumd_key(to, "%s: %s", key, value);
}
