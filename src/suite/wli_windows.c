#include "suite/wli_windows.h"

enum { WEIGHED_CHUNKS = 2 }; // on each side of the level's; see vz_wli_update()

// Chunks are left out if their range is at most this part of every pixel's widest. Their buckets
// are then at most an eighth of what fringes of four layers give.
#define NARROW 0.25

typedef struct {
    vz_stack *stack;
    const vz_wli_kernel *kernel;
    int64_t first, rows, band_rows;
    size_t strips, all_strips; // of a band, and of all
    int chunks;
    char *extremes;   // see vz_wli_kernel
    uint16_t *ranges; // [chunk][strip]
} reading;

static int pixels_of(const reading *run, int64_t band) {
    return (int)(VZ_MIN(run->band_rows, run->rows - band * run->band_rows) *
                 run->stack->shape.sizes[2]);
}

static char *extremes_of(const reading *run, size_t strip) {
    return run->extremes + strip * VZ_WLI_EXTREMES * VZ_WLI_STRIP * run->stack->sample_bytes;
}

static void read_chunk(const reading *run, int64_t band, int chunk, char *samples) {
    const int pixels = pixels_of(run, band);
    const int64_t *sizes = run->stack->shape.sizes, start = (int64_t)chunk * VZ_WLI_CHUNK,
                  end = VZ_MIN(start + VZ_WLI_CHUNK, sizes[0]);
    const size_t strip = (size_t)band * run->strips;
    for (int64_t layer = start; layer < end; layer += VZ_WLI_OVERLAP) {
        const int count = (int)VZ_MIN(VZ_WLI_OVERLAP, end - layer);
        vz_stack_read(run->stack, layer, count, run->first + band * run->band_rows,
                      pixels / sizes[2], samples);
        run->kernel->widen(
            samples, pixels, count, extremes_of(run, strip),
            layer + count == end ? run->ranges + (size_t)chunk * run->all_strips + strip : NULL);
    }
}

static vz_wli_window window_of(const reading *run, size_t strip, int pixels) {
    const double narrow = NARROW * run->kernel->least_widest(extremes_of(run, strip), pixels);
    int first = 0, last = run->chunks - 1;
    while (first < last && run->ranges[(size_t)first * run->all_strips + strip] <= narrow)
        first++;
    while (first < last && run->ranges[(size_t)last * run->all_strips + strip] <= narrow)
        last--;
    return (vz_wli_window){VZ_WLI_CHUNK * VZ_MAX(first - WEIGHED_CHUNKS, 0),
                           VZ_WLI_CHUNK * VZ_MIN(last + WEIGHED_CHUNKS + 1, run->chunks),
                           2 * narrow * narrow};
}

// Each thread keeps its bands, and so reads a chunk's layers as sequential streams.
vz_wli_window *vz_wli_find_windows(vz_stack *stack, const vz_wli_kernel *kernel, int64_t first,
                                   int64_t rows, int64_t band_rows) {
    const int64_t bands = (rows + band_rows - 1) / band_rows;
    const size_t strips = vz_blocks((size_t)(band_rows * stack->shape.sizes[2]), VZ_WLI_STRIP),
                 all = (size_t)bands * strips, strip_bytes = VZ_WLI_STRIP * stack->sample_bytes;
    const int chunks = (int)vz_blocks((size_t)stack->shape.sizes[0], VZ_WLI_CHUNK);
    VZ_AUTO_FREE char *extremes = vz_long_array(VZ_WLI_EXTREMES * all, strip_bytes);
    VZ_AUTO_FREE uint16_t *ranges = VZ_NEW(uint16_t, (size_t)chunks * all);
    const reading run = {stack,  kernel, first,  rows,     band_rows,
                         strips, all,    chunks, extremes, ranges};
    vz_wli_window *windows = VZ_NEW(vz_wli_window, all);
#pragma omp parallel
    {
        VZ_AUTO_FREE char *samples = vz_alloc_aligned(VZ_WLI_OVERLAP * strips, strip_bytes);
        for (int chunk = 0; chunk < chunks; chunk++) {
#pragma omp for schedule(static) nowait
            for (int64_t band = 0; band < bands; band++)
                read_chunk(&run, band, chunk, samples);
        }
#pragma omp for schedule(static) nowait
        for (int64_t band = 0; band < bands; band++) {
            size_t strip = (size_t)band * strips;
            for (int left = pixels_of(&run, band); left > 0; left -= VZ_WLI_STRIP, strip++)
                windows[strip] = window_of(&run, strip, VZ_MIN(left, VZ_WLI_STRIP));
        }
    }
    return windows;
}
