#include "io/scratch.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

void vz_scratch_open(vz_scratch *file, const char *beside, size_t record_size) {
    *file = (vz_scratch){vz_format("%s.scratch-XXXXXX", beside), .record_size = record_size};
    file->descriptor = mkstemp(file->path);
    if (file->descriptor < 0 || unlink(file->path) != 0)
        file->error = errno;
}

// Writes `source` if it is given, else reads into `target`.
static void transfer(vz_scratch *file, size_t record, const char *source, char *target) {
    for (size_t done = 0; done < file->record_size && !file->error;) {
        const size_t left = file->record_size - done;
        const off_t place = (off_t)(record * file->record_size + done);
        const ssize_t moved = source ? pwrite(file->descriptor, source + done, left, place)
                                     : pread(file->descriptor, target + done, left, place);
        if (moved > 0)
            done += (size_t)moved;
        else
            file->error = moved < 0 ? errno : EIO;
    }
}

void vz_scratch_write(vz_scratch *file, size_t record, const void *bytes) {
    transfer(file, record, bytes, NULL);
}

void vz_scratch_read(vz_scratch *file, size_t record, void *bytes) {
    transfer(file, record, NULL, bytes);
}

vz_status vz_scratch_status(const vz_scratch *file) {
    return file->error ? VZ_FAIL(VZ_FAILED, "cannot use the scratch file %s: %s", file->path,
                                 strerror(file->error))
                       : VZ_OK;
}

void vz_scratch_close(vz_scratch *file) {
    if (file->path && file->descriptor >= 0)
        close(file->descriptor);
    free(file->path);
    *file = (vz_scratch){0};
}
