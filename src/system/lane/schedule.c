#include "system/lane/schedule.h"

#include "core/sort.h"

enum {
    WINDOW = 512,       // atoms, near in space and so in memory, that may be regrouped
    LEAST_OVERLAP = 256 // with fewer atoms, part-filled batches cost more than overlap gains
};

static int32_t cost_of(const vz_evaluator *evaluator, int count, int inner_count) {
    return evaluator->atom_cost + evaluator->pair_cost * count +
           evaluator->inner_cost * inner_count;
}

static bool is_boundary(const vz_schedule_input *in, size_t atom) {
    if (!in->has_remote || in->count < LEAST_OVERLAP)
        return true;
    const vz_neighbours *list = &in->lists->of[atom];
    int32_t last = 0;
#pragma omp simd reduction(max : last)
    for (int k = 0; k < list->count; k++)
        last = VZ_MAX(last, list->sites[k]);
    return (size_t)last >= in->first_remote;
}

// Sorts by interior or boundary, type, window and cost; the key then tells the first two. A batch
// works as long as its busiest atom, so like costs go together. `*count` receives the number of
// atoms that the term sees.
static uint64_t *order_atoms(const vz_schedule_input *in, size_t *count) {
    uint64_t *items = vz_realloc(NULL, 2 * in->count, sizeof *items), *scratch = items + in->count;
    VZ_AUTO_FREE uint32_t *keys = vz_realloc(NULL, in->count, sizeof *keys);
    *count = 0;
    for (size_t i = 0; i < in->count; i++) {
        const int type = vz_types_find(in->types, in->atoms[i].element);
        if (type < 0)
            continue;
        const int32_t cost =
            cost_of(in->evaluator, in->lists->of[i].count, in->lists->of[i].inner_count);
        in->atoms[i].cost += cost;
        items[(*count)++] = vz_sort_item((uint32_t)cost, i);
        keys[i] = (uint32_t)(is_boundary(in, i) << 8 | type);
    }
    const size_t window = (size_t)WINDOW * (size_t)in->types->count;
    for (size_t first = 0; first < *count && !in->evaluator->has_channels_in_lanes; first += window)
        vz_sort(items + first, scratch, VZ_MIN(window, *count - first));
    vz_sort_by(items, scratch, *count, keys);
    return items;
}

// Where a batch takes long, each thread gets the same number of them, and they are equally full.
static size_t end_of_even_batch(const vz_schedule_input *in, size_t atoms, size_t batch) {
    const size_t threads = (size_t)in->threads,
                 round = threads * (size_t)in->evaluator->kernel->lanes;
    const size_t count = VZ_MIN((atoms + round - 1) / round * threads, atoms);
    return atoms * (batch + 1) / count;
}

static size_t end_of_batch(const vz_schedule_input *in, const uint64_t *items, size_t atoms,
                           size_t first) {
    size_t end = first;
    while (end < VZ_MIN(atoms, first + (size_t)in->evaluator->kernel->lanes) &&
           vz_sort_key(items[end]) == vz_sort_key(items[first]))
        end++;
    return end;
}

// `totals` gets the cost of all batches before each. Returns the number of interior batches.
static size_t form_batches(const vz_schedule_input *in, vz_buffer *batches, vz_buffer *totals) {
    const bool takes_turns = in->evaluator->has_channels_in_lanes;
    size_t atoms, interior = 0;
    VZ_AUTO_FREE uint64_t *items = order_atoms(in, &atoms);
    int64_t total = 0;
    vz_buffer_append(totals, &total, sizeof total);
    for (size_t n = 0; n < atoms;) {
        const uint32_t key = vz_sort_key(items[n]);
        const size_t end = takes_turns
                               ? end_of_even_batch(in, atoms, batches->size / sizeof(vz_batch))
                               : end_of_batch(in, items, atoms, n);
        vz_batch batch = {.type = (uint8_t)key};
        int count = 0, inner_count = 0;
        int64_t sum = 0;
        for (; n < end; n++) {
            const uint32_t atom = vz_sort_payload(items[n]);
            const vz_neighbours *list = &in->lists->of[atom];
            batch.atoms[batch.count++] = (int32_t)atom;
            count = VZ_MAX(count, list->count);
            inner_count = VZ_MAX(inner_count, list->inner_count);
            sum += cost_of(in->evaluator, list->count, list->inner_count);
        }
        total += takes_turns ? sum : cost_of(in->evaluator, count, inner_count);
        vz_buffer_append(batches, &batch, sizeof batch);
        vz_buffer_append(totals, &total, sizeof total);
        interior += key >> 8 == 0;
    }
    return interior;
}

// Divides batches first … end − 1 into shares of nearly equal cost per thread.
static void share_out(const int64_t *totals, size_t first, size_t end, int threads,
                      vz_share *shares) {
    const int64_t cost = totals[end] - totals[first];
    for (size_t next = first, t = 0; t < (size_t)vz_pair_count(threads); t++) {
        const int64_t goal = totals[first] + cost * VZ_MIN((int64_t)(2 * t + 2), threads) / threads;
        shares[t].first = next;
        while (next < end && totals[next] + totals[next + 1] < 2 * goal)
            next++;
        shares[t].count = next - shares[t].first;
    }
}

void vz_schedule_make(const vz_schedule_input *input, vz_schedule *schedule) {
    vz_buffer batches = {0};
    VZ_AUTO(vz_buffer_free) vz_buffer costs = {0};
    vz_buffer_extend(&batches, 0);
    const size_t interior = form_batches(input, &batches, &costs),
                 count = batches.size / sizeof(vz_batch);
    const int threads = input->threads, pairs = vz_pair_count(threads);
    vz_share *shares = VZ_NEW(vz_share, VZ_STAGES * pairs);
    const int64_t *totals = (const void *)costs.data;
    share_out(totals, 0, interior / 2, threads, shares + VZ_EARLY * pairs);
    share_out(totals, interior / 2, interior, threads, shares + VZ_LATE * pairs);
    share_out(totals, interior, count, threads, shares + VZ_BOUNDARY * pairs);
    vz_schedule_free(schedule);
    *schedule = (vz_schedule){(void *)batches.data, shares, interior > 0, count};
}

void vz_schedule_free(vz_schedule *schedule) {
    free(schedule->batches);
    free(schedule->shares);
    *schedule = (vz_schedule){0};
}
