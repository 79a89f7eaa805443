#include "core/library.h"

#include <dlfcn.h>
#include <string.h>

vz_status vz_library_load(const char *path, const vz_routine *routines, size_t count) {
    void *library = dlopen(path, RTLD_LAZY);
    if (!library)
        library = dlopen(basename(path), RTLD_LAZY);
    if (!library)
        return VZ_FAIL(VZ_FAILED, "cannot load a library: %s", dlerror());
    for (size_t r = 0; r < count; r++) {
        const void *address = dlsym(library, routines[r].name);
        if (!address)
            return VZ_FAIL(VZ_FAILED, "cannot load a routine: %s", dlerror());
        memcpy(routines[r].pointer, &address, sizeof address);
    }
    return VZ_OK;
}
