// Runs a kernel of a neural model once over all atoms, on the CPU and apart from any system, with
// domains, ghosts and neighbour lists of its own. Private to this folder.
#pragma once

#include "descriptors/descriptors.h"
#include "system/system.h"

typedef struct {
    const vz_force_kernel *kernel;
    int outputs; // doubles that it puts into `job->output` for each lane, one lane after the other
    vz_atom_function function; // of those
    // Instead, `job->output` has `width` numbers for each site, to which the kernel adds. Those of
    // the ghosts then go to their owners. What is added must be rounded, as forces are.
    bool adds_to_sites;
} vz_single_pass;

// It borrows the owned atoms.
static inline vz_structure vz_single_pass_atoms_of(const vz_system *system) {
    vz_structure atoms = system->whole;
    atoms.atoms = system->atoms;
    atoms.count = system->count;
    return atoms;
}

// Sets [atom][width] for this rank's slice of an even division in input order, however the
// structure's atoms are divided. The caller frees them.
vz_status vz_single_pass_run(vz_comm comm, const vz_describer *describer,
                             const vz_structure *structure, const vz_single_pass *pass,
                             double **numbers);
