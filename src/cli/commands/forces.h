// The keys of the commands that compute forces.
#pragma once

#include "cli/command.h"
#include "descriptors/charges.h"
#include "io/structure/xyz.h"
#include "md/md.h"

typedef struct {
    vz_source_settings source;
    const vz_node *potential;
} cli_force_settings;

extern const vz_option cli_force_options[];

// Makes the checks with which `md` begins, and writes nothing.
vz_status cli_md_check(vz_comm comm, const vz_node *given);

enum { CLI_MORE_COLUMNS = 5 }; // unused ones are zeroed, and come last

// Appends a frame with a fetched system's energy, virial, stress, forces and site energies, and
// `more` columns. Returns the largest force on this rank's `atoms`, which are the
// collected ones.
double cli_write_evaluated(vz_text_output *output, const vz_system *system,
                           const vz_structure *atoms, const vz_xyz_extra more[CLI_MORE_COLUMNS]);

// If the system's potential predicts charges, adds two columns at `*column` for the collected
// `atoms`, in place of their own charges. The caller frees `*values`.
vz_status cli_add_predicted_charges(const vz_system *system, const vz_describer *describer,
                                    vz_structure *atoms, vz_atom_charges **values,
                                    vz_xyz_extra **column);

// The first atom of a fetched system that is outside the potential's range, or INT64_MAX.
int64_t cli_first_outside(const vz_system *system, const vz_potential *potential);
// Tells the user of such an atom, unless `*is_told`.
void cli_tell_outside(const vz_potential *potential, int64_t frame, int64_t atom, bool *is_told);
