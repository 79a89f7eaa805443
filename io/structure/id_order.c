#include "io/structure/id_order.h"

#include "core/atoms.h"
#include "core/huge_pages.h"
#include "core/sort.h"

#include <string.h>

static const vz_row_tag *tag_of(const vz_buffer *rows, size_t size, size_t row) {
    return (const void *)(rows->data + row * size);
}

// Moves row items[r] to place r, along the cycles of the permutation, so that no second copy of the
// rows is needed. The rows of the next moves are fetched meanwhile.
static void permute(vz_buffer *rows, size_t size, uint64_t *items, size_t count) {
    enum { AHEAD = 8 };
    VZ_AUTO_FREE char *first = vz_alloc(1, size);
    for (size_t start = 0; start < count; start++) {
        size_t to = start, from = vz_sort_payload(items[start]), coming = from;
        if (from == start)
            continue;
        for (int n = 0; n < AHEAD; n++)
            coming = vz_sort_payload(items[coming]);
        memcpy(first, rows->data + start * size, size);
        for (; from != start; to = from, from = vz_sort_payload(items[from])) {
            coming = vz_sort_payload(items[coming]);
            __builtin_prefetch(rows->data + coming * size);
            __builtin_prefetch(rows->data + (coming + 1) * size - 1);
            memcpy(rows->data + to * size, rows->data + from * size, size);
            items[to] = to;
        }
        memcpy(rows->data + to * size, first, size);
        items[to] = to;
    }
}

// A stable radix sort, by the low halves of the ids and then by the high ones.
static void sort_own(vz_buffer *rows, size_t size) {
    const size_t count = rows->size / size;
    size_t rising = 1;
    while (rising < count && tag_of(rows, size, rising - 1)->id <= tag_of(rows, size, rising)->id)
        rising++;
    if (rising >= count)
        return;
    VZ_AUTO_FREE uint64_t *items = vz_huge_pages(2 * count * sizeof *items);
    int64_t all_bits = 0;
    for (size_t r = 0; r < count; r++) {
        items[r] = vz_sort_item((uint32_t)tag_of(rows, size, r)->id, r);
        all_bits |= tag_of(rows, size, r)->id;
    }
    vz_sort(items, items + count, count);
    if (all_bits >> 32) {
        for (size_t r = 0; r < count; r++) {
            const size_t row = vz_sort_payload(items[r]);
            items[r] = vz_sort_item((uint32_t)(tag_of(rows, size, row)->id >> 32), row);
        }
        vz_sort(items, items + count, count);
    }
    permute(rows, size, items, count);
}

// How many of the sorted rows have an id of at most this.
static int64_t count_up_to(const vz_buffer *rows, size_t size, int64_t id) {
    size_t low = 0, high = rows->size / size;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (tag_of(rows, size, middle)->id <= id)
            low = middle + 1;
        else
            high = middle;
    }
    return (int64_t)low;
}

// Finds the last id of each rank's slice, by bisecting for all ranks at once. Ids without gaps need
// no search.
static void find_last_ids(vz_comm comm, int64_t total, const vz_buffer *rows, size_t size,
                          int64_t *last) {
    const size_t count = rows->size / size, ranks = (size_t)comm.size;
    int64_t ends[] = {count ? -tag_of(rows, size, 0)->id : -INT64_MAX,
                      count ? tag_of(rows, size, count - 1)->id : 0};
    vz_comm_reduce_integers(comm, VZ_GREATEST, ends, 2);
    const int64_t least = -ends[0], span = ends[1] - least;
    VZ_AUTO_FREE int64_t *low = VZ_NEW(int64_t, 2 * ranks);
    int64_t *below = low + ranks;
    for (int r = 0; r < comm.size; r++) {
        low[r] = least;
        last[r] =
            span == total - 1 ? least + (vz_slice_start(total, r + 1, comm.size) - 1) : ends[1];
    }
    for (int64_t left = span == total - 1 ? 0 : span; left > 0; left /= 2) {
        for (size_t r = 0; r < ranks; r++)
            below[r] = count_up_to(rows, size, low[r] + (last[r] - low[r]) / 2);
        vz_comm_reduce_integers(comm, VZ_SUM, below, ranks);
        for (int r = 0; r < comm.size; r++) {
            const int64_t middle = low[r] + (last[r] - low[r]) / 2;
            if (below[r] >= vz_slice_start(total, r + 1, comm.size))
                last[r] = middle;
            else
                low[r] = middle + 1;
        }
    }
}

static void send_to_owners(vz_comm comm, int64_t total, size_t size, vz_buffer *rows) {
    VZ_AUTO_FREE int64_t *last = VZ_NEW(int64_t, comm.size);
    find_last_ids(comm, total, rows, size, last);
    VZ_AUTO_FREE int *sent = VZ_NEW(int, 2 * comm.size);
    int *received = sent + comm.size;
    for (int64_t r = 0, before = 0; r < comm.size; before += sent[r++])
        sent[r] = (int)(count_up_to(rows, size, last[r]) - before);
    char *arrived = vz_comm_exchange(comm, rows->data, size, sent, received);
    size_t count = 0;
    for (int r = 0; r < comm.size; r++)
        count += (size_t)received[r];
    free(rows->data);
    *rows = (vz_buffer){arrived, count * size, count * size};
}

static vz_status refuse_repeats(const char *path, const vz_buffer *rows, size_t size) {
    for (size_t r = 1; r < rows->size / size; r++) {
        const vz_row_tag *row = tag_of(rows, size, r);
        VZ_REQUIRE(row->id != tag_of(rows, size, r - 1)->id, "%s:%lld: the id %lld is used twice",
                   path, (long long)row->line, (long long)row->id);
    }
    return VZ_OK;
}

vz_status vz_rows_order_by_id(vz_comm comm, const char *path, int64_t total, size_t size,
                              vz_buffer *rows) {
    sort_own(rows, size);
    if (comm.size > 1) {
        send_to_owners(comm, total, size, rows);
        sort_own(rows, size);
    }
    return vz_comm_agree(comm, refuse_repeats(path, rows, size));
}
