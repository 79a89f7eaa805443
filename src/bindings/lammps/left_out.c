// The plugin is linked from the same archive as the program, but must bring no second MPI or HDF5
// into LAMMPS. These definitions keep the linker from taking the files that call them, or a device.
#include "mpi/watch.h"

// The plugin's only communicator is that of one rank.

vz_status vz_comm_agree(vz_comm comm, vz_status status) {
    (void)comm;
    return status;
}

int64_t vz_comm_reduce_integer(vz_comm comm, vz_reduction reduction, int64_t value) {
    (void)comm, (void)reduction;
    return value;
}

vz_memory_watch *vz_watch_swap(vz_memory_watch *watch) {
    (void)watch;
    return NULL;
}

double vz_watch_alert(double bytes) {
    return bytes;
}

// Stands for the other functions of the headers that lammps.cmake lists, none of which the plugin
// reaches.
_Noreturn void vz_left_out(void);
void vz_left_out(void) {
    abort();
}
