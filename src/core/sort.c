#include "core/sort.h"

#include <string.h>

void vz_sort(uint64_t *items, uint64_t *scratch, size_t count) {
    uint64_t varying = 0;
    for (size_t i = 1; i < count; i++)
        varying |= items[i] ^ items[0];

    uint64_t *from = items, *to = scratch;
    for (int shift = 32; shift < 64; shift += 8) {
        if ((varying >> shift & 0xff) == 0)
            continue;
        uint32_t next[256] = {0};
        for (size_t i = 0; i < count; i++)
            next[from[i] >> shift & 0xff]++;
        for (uint32_t digit = 0, start = 0; digit < 256; digit++) {
            const uint32_t size = next[digit];
            next[digit] = start;
            start += size;
        }
        for (size_t i = 0; i < count; i++)
            to[next[from[i] >> shift & 0xff]++] = from[i];
        uint64_t *const sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
}

void vz_sort_by(uint64_t *items, uint64_t *scratch, size_t count, const uint32_t *keys) {
    for (size_t i = 0; i < count; i++)
        items[i] = vz_sort_item(keys[vz_sort_payload(items[i])], vz_sort_payload(items[i]));
    vz_sort(items, scratch, count);
}
