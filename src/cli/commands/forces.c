#include "cli/commands/forces.h"

#include "core/vector.h"
#include "system/observe.h"
#include "system/range.h"

#include <string.h>

const vz_option cli_force_options[] = {
    VZ_KEYS_OF(cli_force_settings, source, vz_source_options),
    {"potential", VZ_OPTION_NODE, offsetof(cli_force_settings, potential),
     "A potential's file, a built-in name such as gold, a map such as "
     "{kind: lj, epsilon: 0.0103, sigma: 3.405, cutoff: 8.5}, or a list of these, which is their "
     "sum.",
     .required = true},
    {0}};

double cli_write_evaluated(vz_text_output *output, const vz_system *system,
                           const vz_structure *atoms, const vz_xyz_extra more[CLI_MORE_COLUMNS]) {
    const vz_totals totals = vz_system_totals(system);
    const vz_cell *cell = &system->whole.cell;
    double tensor[9];
    memcpy(tensor, totals.virial, sizeof tensor);
    VZ_AUTO(vz_buffer_free) vz_buffer pairs = {0};
    vz_buffer_print(&pairs, "energy=%.17g", totals.energy);
    vz_xyz_print_array(&pairs, "virial", tensor, 9);
    if (vz_cell_has_stress(cell)) {
        for (int n = 0; n < 9; n++)
            tensor[n] /= -vz_cell_volume(cell);
        vz_xyz_print_array(&pairs, "stress", tensor, 9);
    }
    if (atoms->is_random)
        vz_buffer_print(&pairs, " seed=%lld", (long long)atoms->seed);
    VZ_AUTO_FREE double *results = vz_system_collect_results(system);
    vz_xyz_extra columns[CLI_MORE_COLUMNS + 3] = {{"forces", 3, results, 4},
                                                  {"energies", 1, results + 3, 4}};
    memcpy(columns + 2, more, CLI_MORE_COLUMNS * sizeof *more);
    vz_xyz_write(output, atoms, pairs.data, columns);
    double largest = 0;
    for (size_t i = 0; i < atoms->count; i++)
        largest = fmax(largest, vz_norm(results + 4 * i));
    return largest;
}

vz_status cli_add_predicted_charges(const vz_system *system, const vz_describer *describer,
                                    vz_structure *atoms, vz_atom_charges **values,
                                    vz_xyz_extra **column) {
    if (!vz_system_terms(system)->predicts_charges)
        return VZ_OK;
    VZ_TRY(vz_charges_predict(system->comm, describer, atoms, values));
    const size_t stride = sizeof **values / sizeof(double);
    *(*column)++ = (vz_xyz_extra){"charges", 1, &(*values)->charge, stride};
    *(*column)++ = (vz_xyz_extra){"born_charges", 9, (*values)->born[0], stride};
    atoms->has_charges = false; // they were not used, and readers would take them for these
    return VZ_OK;
}

int64_t cli_first_outside(const vz_system *system, const vz_potential *potential) {
    return vz_potential_has_range(potential)
               ? vz_comm_reduce_integer(system->comm, VZ_LEAST, vz_system_first_outside(system))
               : INT64_MAX;
}

void cli_tell_outside(const vz_potential *potential, int64_t frame, int64_t atom, bool *is_told) {
    if (*is_told || atom == INT64_MAX)
        return;
    VZ_AUTO_FREE char *excursion = vz_potential_describe_excursion(potential);
    if (frame > 0)
        cli_note("in frame %lld, atom %lld %s", (long long)frame, (long long)atom, excursion);
    else
        cli_note("atom %lld %s", (long long)atom, excursion);
    *is_told = true;
}
