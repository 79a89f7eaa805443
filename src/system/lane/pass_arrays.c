#include "system/lane/pass_arrays.h"

#include <string.h>

static size_t in_cache_lines(size_t bytes) {
    return (bytes + 63) / 64 * 64;
}

// Brief arrays take turns in two places. The storage only grows, since fresh pages are slow.
void vz_pass_arrays_place(const vz_evaluator *evaluator, size_t owned, size_t entries,
                          size_t of_batches, vz_pass_arrays *own) {
    size_t brief = 0, starts[VZ_MOST_PASSES], sizes[VZ_MOST_PASSES];
    for (int p = 0; p < evaluator->pass_count; p++) {
        sizes[p] = in_cache_lines(entries * evaluator->passes[p].bytes);
        brief = VZ_MAX(brief, evaluator->passes[p].is_brief ? sizes[p] : 0);
    }
    size_t end = 2 * brief;
    for (int p = 0; p < evaluator->pass_count; p++) {
        starts[p] = evaluator->passes[p].is_brief ? (size_t)(p % 2) * brief : end;
        end += evaluator->passes[p].is_brief ? 0 : sizes[p];
    }
    const size_t bytes = end + owned * evaluator->kept_bytes + of_batches;
    if (bytes >= own->storage.capacity) {
        vz_buffer_free(&own->storage);
        own->storage.capacity = bytes + bytes / 32 + 1;
        own->storage.data = vz_long_array(own->storage.capacity, 1);
    }
    for (int p = 0; p < evaluator->pass_count; p++)
        own->arrays[p] = own->storage.data + starts[p];
    own->kept = memset(own->storage.data + end, 0, of_batches);
}
