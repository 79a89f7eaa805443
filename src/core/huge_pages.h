// Memory for large arrays that are filled once, where page faults would take much of the time.
#pragma once

#include <stddef.h>

// Unlike a vz_long_array() it is not cleared, and pages count only once they are touched. The
// caller frees it.
void *vz_huge_pages(size_t bytes);
