#include "core/sort.h"

#include <string.h>

enum { WIDEST_DIGIT = 10 }; // bits

// Only the bits in which keys differ are sorted, in as few and as narrow digits as will do.
void vz_sort(uint64_t *items, uint64_t *scratch, size_t count) {
    uint64_t differences = 0;
    for (size_t i = 1; i < count; i++)
        differences |= items[i] ^ items[0];
    const uint32_t varying = vz_sort_key(differences);
    if (varying == 0)
        return;
    const int lowest = __builtin_ctz(varying), span = 32 - __builtin_clz(varying) - lowest;
    const int passes = (span - 1) / WIDEST_DIGIT + 1, width = (span - 1) / passes + 1;
    const uint32_t mask = (1U << width) - 1;

    uint64_t *from = items, *to = scratch;
    for (int shift = 32 + lowest; shift < 32 + lowest + span; shift += width) {
        uint32_t next[1 << WIDEST_DIGIT];
        memset(next, 0, sizeof *next << width);
        for (size_t i = 0; i < count; i++)
            next[from[i] >> shift & mask]++;
        for (uint32_t digit = 0, start = 0; digit <= mask; digit++) {
            const uint32_t size = next[digit];
            next[digit] = start;
            start += size;
        }
        for (size_t i = 0; i < count; i++)
            to[next[from[i] >> shift & mask]++] = from[i];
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
