# shellcheck shell=bash disable=SC2034
# Everything that depends on your cluster. An empty value leaves the choice to Slurm.

account=
declare -A partition=([cpu]='' [gpu]='' [fpga]='') # arrays and scaling studies use the first

# Runs at the start of every job.
load_modules() {
    : # module load gcc openmpi hdf5 openblas
}

# The program: $VERLITZ, else the checkout's, else the one on the PATH.
: "${VERLITZ:=$(realpath -eq "$(dirname "${BASH_SOURCE[0]}")/../build/verlitz" || echo verlitz)}"
export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmix} # one of 'srun --mpi=list'
most_requeues=200                             # ends a job that never gets anywhere
