#include "io/text/text.h"

#include "core/number.h"
#include "io/limits.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

#ifndef VZ_TEXT_BLOCK // the fuzzer sets a small one
#define VZ_TEXT_BLOCK (1 << 18)
#endif

enum { BLOCK = VZ_TEXT_BLOCK, PIECE = 2 * BLOCK, LONGEST_READ = 1 << 22 };

// Drops the lines already read and appends a block, or `least` bytes if that is more.
static vz_status read_block(vz_text *text, size_t least) {
    vz_buffer *buffer = &text->buffer;
    if (text->next > 0)
        memmove(buffer->data, buffer->data + text->next, buffer->size - text->next);
    buffer->size -= text->next;
    text->next = 0;
    const size_t wanted = VZ_MIN(VZ_MAX(BLOCK, least), LONGEST_READ);
    if (buffer->size > PIECE && buffer->capacity < VZ_MAX_LINE) // moving it would leave copies
        VZ_RESIZE(buffer->data, buffer->capacity = VZ_MAX_LINE + 2 * LONGEST_READ);
    char *block = vz_buffer_extend(buffer, wanted + 1);
    const int got = gzread(text->file, block, (unsigned)wanted);
    buffer->size -= wanted + 1 - (size_t)VZ_MAX(got, 0);
    buffer->data[buffer->size] = '\0';
    int error;
    gzerror(text->file, &error);
    VZ_REQUIRE(error == Z_OK, "cannot read %s: %s", text->path,
               error == Z_ERRNO ? strerror(errno) : "its gzip data is cut short or damaged");
    const int64_t packed = gzdirect(text->file) ? -1 : gzoffset(text->file); // a pipe has none
    VZ_REQUIRE(packed < 0 ||
                   gztell(text->file) <= VZ_FREE_EXPANSION + VZ_MAX_TEXT_EXPANSION * packed,
               "%s unpacks to more than the limit of %d times its size; if it should, gunzip it",
               text->path, VZ_MAX_TEXT_EXPANSION);
    text->at_end = (size_t)got < wanted;
    text->is_plain = strchrnul(buffer->data, '\r') == buffer->data + buffer->size;
    return VZ_OK;
}

vz_status vz_text_open(const char *path, vz_text *text) {
    *text = (vz_text){.path = vz_format("%s", path), .file = gzopen(path, "rb")};
    VZ_REQUIRE(text->file, "cannot read %s: %s", path, strerror(errno));
    VZ_TRY(read_block(text, 0));
    if (strncmp(text->buffer.data, "\xef\xbb\xbf", 3) == 0)
        text->next = 3;
    return VZ_OK;
}

vz_text vz_text_of(const char *name, const char *content) {
    vz_text text = {.path = vz_format("%s", name), .at_end = true};
    vz_buffer_print(&text.buffer, "%s", content);
    return text;
}

void vz_text_close(vz_text *text) {
    if (text->file)
        gzclose(text->file);
    vz_buffer_free(&text->buffer);
    free(text->path);
    *text = (vz_text){0};
}

vz_status vz_text_peek(vz_text *text, const char **ahead) {
    if (!text->at_end && text->buffer.size - text->next < BLOCK / 4)
        VZ_TRY(read_block(text, 0));
    *ahead = text->buffer.data + text->next;
    return VZ_OK;
}

vz_status vz_text_bytes(vz_text *text, size_t count, const char **bytes) {
    while (text->buffer.size - text->next < count && !text->at_end)
        VZ_TRY(read_block(text, 0));
    *bytes = text->buffer.size - text->next < count ? NULL : text->buffer.data + text->next;
    text->next += *bytes ? count : 0;
    return VZ_OK;
}

bool vz_text_is_seekable(vz_text *text) {
    return gzdirect(text->file);
}

int64_t vz_text_offset(vz_text *text) {
    return gztell(text->file) - (int64_t)(text->buffer.size - text->next);
}

vz_status vz_text_seek(vz_text *text, int64_t offset, int64_t lines_before) {
    VZ_REQUIRE(gzseek(text->file, offset, SEEK_SET) == offset,
               "cannot read %s: on several ranks it must be a file, not a pipe", text->path);
    text->buffer.size = text->next = 0;
    text->line_number = lines_before;
    return read_block(text, 0);
}

// The length of a line that has `room` bytes of the buffer ahead of it.
static inline size_t line_length(const vz_text *text, const char *line, size_t room) {
    const char *end = text->is_plain ? memchr(line, '\n', room) : line + strcspn(line, "\r\n");
    return end ? (size_t)(end - line) : room;
}

vz_status vz_text_line(vz_text *text, char **line) {
    *line = NULL;
    while (text->next < text->buffer.size || !text->at_end) {
        char *start = text->buffer.data + text->next;
        const size_t unread = text->buffer.size - text->next,
                     length = line_length(text, start, unread);
        const bool is_text = length == unread || start[length] != '\0';
        // A CR may have its LF in the next block.
        if (length + 2 >= unread && !text->at_end && is_text && length <= VZ_MAX_LINE) {
            VZ_TRY(read_block(text, unread));
            continue;
        }
        text->line_number++;
        VZ_TEXT_REQUIRE(text, is_text,
                        "the file has a NUL character, so it is binary or UTF-16; expected UTF-8 "
                        "text, plain or gzipped");
        VZ_TEXT_REQUIRE(text, length <= VZ_MAX_LINE, "the line is longer than the limit of %d MB",
                        VZ_MAX_LINE >> 20);
        text->next += length + vz_text_ending_length(start + length);
        start[length] = '\0';
        *line = start;
        break;
    }
    return VZ_OK;
}

// The unread bytes through a line ending near their end. The last CRs may still get an LF.
static size_t whole_lines(const vz_text *text) {
    const char *start = text->buffer.data + text->next;
    size_t size = text->buffer.size - text->next;
    if (text->at_end)
        return size;
    for (int n = 0; n < 2; n++)
        size -= size > 0 && start[size - 1] == '\r';
    const char *last = memrchr(start, '\n', size);
    last = last ? last : memrchr(start, '\r', size);
    return last ? (size_t)(last + 1 - start) : 0;
}

vz_status vz_text_take_piece(vz_text *text, vz_text *piece) {
    size_t size;
    while ((size = whole_lines(text)) == 0 && !text->at_end) {
        size = text->buffer.size - text->next;
        if (size > VZ_MAX_LINE + 1)
            break; // for the piece to refuse
        VZ_TRY(read_block(text, VZ_MAX(size, PIECE)));
    }
    // The two swap their buffers, and the text keeps what follows the piece.
    const size_t end = text->next + size;
    vz_buffer rest = {piece->buffer.data, 0, piece->buffer.capacity};
    vz_buffer_append(&rest, text->buffer.data + end, text->buffer.size - end + 1);
    rest.size--;
    *piece = (vz_text){
        .buffer = text->buffer, .next = text->next, .at_end = true, .is_plain = text->is_plain};
    piece->buffer.data[piece->buffer.size = end] = '\0';
    text->buffer = rest;
    text->next = 0;
    return VZ_OK;
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\f' || c == '\v';
}

vz_status vz_text_filled_line(vz_text *text, char **line) {
    do {
        VZ_TRY(vz_text_line(text, line));
        while (*line && is_blank(**line))
            ++*line;
    } while (*line && **line == '\0');
    return VZ_OK;
}

char *vz_text_word(char **line) {
    char *word = *line;
    while (is_blank(*word))
        word++;
    char *end = word;
    while (*end && !is_blank(*end))
        end++;
    *line = end + (*end != '\0');
    *end = '\0';
    return end == word ? NULL : word;
}

int vz_text_split(char *line, char **words, int most) {
    int count = 0;
    for (char *word; (word = vz_text_word(&line)); count++)
        if (count < most)
            words[count] = word;
    return count;
}

int vz_text_split_numbers(const vz_text *text, char *line, vz_word *words, int most) {
    const char *limit = text->buffer.data + text->buffer.size;
    for (int count = 0; count < most; count++) {
        while (is_blank(*line))
            line++;
        if (*line == '\0')
            return count;
        vz_word *word = &words[count];
        word->text = line;
        char *end = (char *)vz_scan_real(line, limit, &word->value);
        // Two branches, so that the next word need not wait for this character to be loaded.
        if (end && is_blank(*end)) {
            *end = '\0';
            line = end + 1;
            continue;
        }
        if (end && *end == '\0')
            return count + 1;
        vz_text_word(&line);
        if (!end || !vz_parse_real(word->text, &word->value))
            word->value = (double)NAN;
    }
    return *line ? most + vz_text_split(line, NULL, 0) : most;
}

vz_status vz_text_real(const vz_text *text, const char *word, const char *what, double *value) {
    VZ_TEXT_REQUIRE(text, word, "the line ends before %s", what);
    VZ_TEXT_REQUIRE(text, vz_parse_real(word, value),
                    "expected a finite number for %s, not '%.40s'", what, word);
    return VZ_OK;
}

vz_status vz_text_integer(const vz_text *text, const char *word, const char *what, int64_t *value) {
    VZ_TEXT_REQUIRE(text, word, "the line ends before %s", what);
    VZ_TEXT_REQUIRE(text, vz_parse_integer(word, value),
                    "expected a whole number for %s, not '%.40s'", what, word);
    return VZ_OK;
}

int vz_text_split_array(char *value, char **words, int most) {
    for (char *c = value; (c = strpbrk(c, "[]{},\"'"));)
        *c = ' ';
    return vz_text_split(value, words, most);
}
