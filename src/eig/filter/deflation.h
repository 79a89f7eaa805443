// Deflation inside a preconditioned filter (preconditioned.h).
//
// A column picks up a little of the levels below its own, which the filter amplifies faster. Under
// H that does no harm, since the Rayleigh-Ritz step removes them. But the preconditioned filter
// amplifies slightly different vectors, and the difference would stay behind. So those levels are
// projected out of the recurrence before they have grown far.
#pragma once

#include "eig/space/block.h"

// Call it after each run of `steps` steps. `pairs` are those of the block.
void vz_deflate_if_due(const vz_filtering *filter, const vz_eigenpair *pairs, int steps);
