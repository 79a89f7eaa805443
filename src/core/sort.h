// Radix sort of items that carry a key in their high 32 bits and a payload in their low 32.
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline uint64_t vz_sort_item(uint32_t key, size_t payload) {
    return (uint64_t)key << 32 | (uint32_t)payload;
}

static inline uint32_t vz_sort_key(uint64_t item) {
    return (uint32_t)(item >> 32);
}

static inline uint32_t vz_sort_payload(uint64_t item) {
    return (uint32_t)item;
}

// Stable and in linear time. `scratch` has room for `count` items.
void vz_sort(uint64_t *items, uint64_t *scratch, size_t count);

// Sorts by a new key each, keys[payload]. Call it with the least significant keys first.
void vz_sort_by(uint64_t *items, uint64_t *scratch, size_t count, const uint32_t *keys);
