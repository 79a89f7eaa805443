#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[VZ_MESSAGE_SIZE];

const char *vz_error_message(void) {
    return message;
}

// Messages quote the user's text. Its control characters would act on the terminal, and its
// no-break spaces would look like the blanks that they are not.
static void show_invisible(const char *text) {
    enum { LONGEST_NAME = 24 };
    char *end = message;
    for (; *text && end < message + VZ_MESSAGE_SIZE - LONGEST_NAME; text++) {
        const unsigned char c = (unsigned char)*text;
        if (c == 0xc2 && text[1] == '\xa0') {
            end = stpcpy(end, "<no-break space>");
            text++;
        } else if (c < ' ' && c != '\n' && c != '\t') {
            end += snprintf(end, LONGEST_NAME, "\\x%02x", c);
        } else {
            *end++ = *text;
        }
    }
    *end = '\0';
}

void vz_error_set(const char *format, ...) {
    char text[VZ_MESSAGE_SIZE] = ""; // the arguments may point into `message`
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    show_invisible(text);
}

vz_status vz_error_context(vz_status status, const char *format, ...) {
    if (status == VZ_OK)
        return status;
    char context[VZ_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    return VZ_FAIL(status, "%s: %s", context, message);
}
