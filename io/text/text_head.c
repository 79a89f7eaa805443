#include "io/text/text_head.h"

#include "core/number.h"
#include "io/text/text.h"

#include <string.h>
#include <strings.h>

vz_head_line vz_head_next(const char **head) {
    vz_head_line line = {.exists = **head != '\0'};
    const char *start = *head + strspn(*head, " \t\f\v");
    const size_t length = strcspn(start, "\r\n");
    *head = start + length + vz_text_ending_length(start + length);
    memcpy(line.text, start, VZ_MIN(length, sizeof line.text - 1));
    char copy[VZ_HEAD_LINE], *rest = memcpy(copy, line.text, sizeof copy);
    double number;
    for (const char *word; (word = vz_text_word(&rest)) && vz_parse_real(word, &number);)
        line.numbers++;
    return line;
}

vz_head_line vz_head_next_filled(const char **head) {
    *head += strspn(*head, " \t\f\v\r\n");
    return vz_head_next(head);
}

bool vz_starts_with(const char *text, const char *start) {
    return strncasecmp(text, start, strlen(start)) == 0;
}
