// The error convention: what can fail returns a status and leaves a message.
// A function that takes a communicator is collective and returns the same status and message on
// every rank, unless its comment says otherwise.
#pragma once

// The values are the program's exit statuses.
typedef enum { VZ_OK = 0, VZ_FAILED = 1, VZ_BAD_INPUT = 2, VZ_STOPPED = 75 } vz_status;

enum { VZ_MESSAGE_SIZE = 2048 };

#define VZ_PRINTF(position) __attribute__((format(printf, position, (position) + 1)))

// The calling thread's latest message.
const char *vz_error_message(void);
void vz_error_set(const char *format, ...) VZ_PRINTF(1);

// Puts "context: " before the message if `status` is an error. Returns `status`.
vz_status vz_error_context(vz_status status, const char *format, ...) VZ_PRINTF(2);

#define VZ_FAIL(status, ...) (vz_error_set(__VA_ARGS__), (status))

#define VZ_TRY(call)                                                                               \
    do {                                                                                           \
        const vz_status vz_tried = (call);                                                         \
        if (vz_tried != VZ_OK)                                                                     \
            return vz_tried;                                                                       \
    } while (0)

// Refuses input that does not meet `condition`.
#define VZ_REQUIRE(condition, ...)                                                                 \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return VZ_FAIL(VZ_BAD_INPUT, __VA_ARGS__);                                             \
    } while (0)
