#include "core/huge_pages.h"

#include "core/memory.h"

#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

void *vz_huge_pages(size_t bytes) {
    if (bytes < HUGE_PAGE)
        return vz_alloc_aligned(bytes, 1);
    bytes += -bytes % HUGE_PAGE;
    void *block = aligned_alloc(HUGE_PAGE, bytes);
    if (!block)
        vz_out_of_memory((double)bytes);
    madvise(block, bytes, MADV_HUGEPAGE);
    return block;
}
