#pragma GCC visibility push(default)
#include "bindings/verlitz.h"
#pragma GCC visibility pop

#include "core/version.h"

const char *verlitz_version(void) {
    return VZ_VERSION;
}
