// The limits of the machine on which a rank runs.
#pragma once

#include "core/status.h"

#include <unistd.h>

// Refuses a job that needs more than the node's memory on this rank.
static inline vz_status vz_machine_check_memory(double bytes) {
    const double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    VZ_REQUIRE(bytes <= installed,
               "this needs about %.3g GB on one rank, whose node has %.3g GB; use more nodes",
               bytes / 1e9, installed / 1e9);
    return VZ_OK;
}
