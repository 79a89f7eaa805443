// The MPI communicator behind a vz_comm of several ranks, for this folder and for parallel HDF5.
#pragma once

#include "mpi/comm.h"

#include <mpi.h>

static inline MPI_Comm vz_comm_native(vz_comm comm) {
    return MPI_Comm_f2c(comm.handle);
}
