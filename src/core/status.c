#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[VZ_MESSAGE_SIZE];

const char *vz_error_message(void) {
    return message;
}

void vz_error_set(const char *format, ...) {
    char text[VZ_MESSAGE_SIZE] = ""; // the arguments may point into `message`
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, sizeof text);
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
