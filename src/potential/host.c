#include "potential/host.h"

#include <string.h>

void vz_host_run_passes(const vz_host *host, const vz_evaluator *evaluator, void *const *arrays) {
    for (int p = 0; p < evaluator->pass_count; p++) {
        const vz_pass *pass = &evaluator->passes[p];
        if (pass->communication == VZ_REVERSE)
            memset(arrays[p], 0, host->entry_count * pass->bytes);
        host->run_pass(host, p);
        if (pass->is_global)
            host->complete_pass(host, arrays[p]);
        if (pass->communication == VZ_REVERSE)
            host->reverse(host, arrays[p], pass->bytes / sizeof(double));
        else
            host->forward(host, arrays[p], pass->bytes);
    }
}
