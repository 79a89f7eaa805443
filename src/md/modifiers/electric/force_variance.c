// The column `force_variance` of /thermo: the mean of F²/m over an element's free coordinates, for
// the element where that is largest. Its average over kT is that element's mean ω², however sparse
// the rows are. So it tells whether the rows of a dipole or a polarizability resolve the
// vibrations.
#include "core/units.h"
#include "md/modifiers/modifier.h"
#include "md/output/record.h"

extern const vz_modifier vz_force_variance;

// eV/fs²
static double largest_variance(const vz_system *system) {
    vz_sum sums[VZ_LAST_ELEMENT + 1][2] = {{{0}}}; // of F²/m, and of the coordinates
    for (size_t i = 0; i < system->count; i++) {
        const vz_atom *atom = &system->atoms[i];
        for (int k = 0; k < 3; k++) {
            if (atom->fixed >> k & 1)
                continue;
            vz_sum_add(&sums[atom->element][0], pow(system->forces[i].x[k], 2) / atom->mass);
            vz_sum_add(&sums[atom->element][1], 1);
        }
    }
    vz_comm_reduce_sums(system->comm, (vz_sum *)sums, 2 * VZ_COUNT(sums));
    double largest = 0;
    for (size_t e = 0; e < VZ_COUNT(sums); e++)
        largest = fmax(largest, vz_sum_value(&sums[e][0]) / fmax(vz_sum_value(&sums[e][1]), 1));
    return largest / VZ_MV2_TO_EV;
}

static void name_columns(const vz_md *md, vz_buffer *columns) {
    if (vz_modifier_is_in_run(md, &vz_force_variance))
        vz_md_name_column(columns, "force_variance", "", "eV fs-2");
}

// The modifier that records the dipole or the polarizability has fetched the system for this row.
static void measure_columns(vz_md *runs, int count) {
    for (vz_md *md = runs; md < runs + count && vz_modifier_is_in_run(md, &vz_force_variance); md++)
        vz_md_put_column(md, largest_variance(&md->system));
}

static vz_modifier_use use(const vz_md_stage *stage) {
    const vz_md_settings *run = stage->run;
    const bool records =
        vz_dipole_is_of_charges(run) || vz_dipole_model_of(run) || run->polarizability;
    return (vz_modifier_use){records ? vz_row_interval(stage) : 0};
}

const vz_modifier vz_force_variance = {"force_variance", .suits_exchange = true, .use = use,
                                       .name_columns = name_columns,
                                       .measure_columns = measure_columns};
