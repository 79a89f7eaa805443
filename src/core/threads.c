#include "core/threads.h"

#include "core/memory.h"

// Returns the bytes that were lacking, or 0.
static double attempt(void (*work)(const void *context, int part), const void *context, int part) {
    VZ_AUTO(vz_escape_end) vz_escape escape;
    vz_escape_begin(&escape);
    if (setjmp(escape.place))
        return escape.bytes;
    work(context, part);
    return 0;
}

void vz_for_threads(int parts, void (*work)(const void *context, int part), const void *context) {
    if (parts == 1) {
        work(context, 0);
        return;
    }
    double lacking = 0;
#pragma omp parallel for schedule(static, 1) num_threads(parts) reduction(+ : lacking)
    for (int part = 0; part < parts; part++)
        lacking += attempt(work, context, part);
    if (lacking > 0)
        vz_out_of_memory(lacking);
}
