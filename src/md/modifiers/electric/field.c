// The work of a uniform electric field E, whose forces are one of the system's restraints. Its
// power is E·J, with the current J = Σ Z v, and the trapezoidal rule sums that over each step.
//
// The work stands in for the energy −E·Σ q x, which Born charges do not have, and which in a
// periodic cell would change whenever a barostat moves the atoms.
#include "md/modifiers/electric/field.h"

#include "descriptors/charges.h"
#include "md/modifiers/electric/charges.h"
#include "md/modifiers/max_move.h"
#include "md/modifiers/stage.h"
#include "md/thermo/thermo.h"
#include "md/thermo/velocities.h"
#include "system/restraints.h"

#define NEUTRAL 1e-3 // e; what the rounding of a file's charges may leave

typedef struct {
    double work;          // eV, since the run began
    double opening_power; // eV/fs, at the start of this step
} state;

extern const vz_modifier vz_electric_field;

vz_status vz_electric_field_check(const vz_md *md, const vz_md_stage *stage) {
    VZ_TRY(vz_md_check_charges(md, "electric_field"));
    const bool has_born_charges = vz_charge_model_of(md->request.potential);
    VZ_REQUIRE(!stage->relaxes || !has_born_charges,
               "electric_field: its forces on Born charges have no energy that a relaxation could "
               "lower; give that stage electric_field: 0");
    if (stage->relaxes)
        return VZ_OK;
    VZ_REQUIRE(!stage->move.groups, "electric_field: cannot be combined with 'move'");
    VZ_AUTO(vz_structure_free) vz_structure atoms = vz_md_waiting_as_fixed(md, stage);
    const unsigned unheld = vz_conserved_momenta(md->comm, &atoms, stage).translations &
                            vz_axes_of(&stage->keys.electric_field);
    const double net = has_born_charges ? 0 : vz_md_net_charge(md);
    VZ_REQUIRE(
        !unheld || fabs(net) < NEUTRAL,
        "electric_field: would accelerate the whole, whose charge is %g e; add counter-ions, "
        "fix some atoms, or take ensemble=langevin",
        net);
    return VZ_OK;
}

static vz_status before_step(vz_replica_set *set) {
    VZ_AUTO_FREE double *powers = VZ_NEW(double, set->count);
    VZ_TRY(vz_system_field_powers(&set->runs->system, powers));
    for (int r = 0; r < set->count; r++)
        ((state *)vz_modifier_state(&set->runs[r], &vz_electric_field))->opening_power = powers[r];
    return VZ_OK;
}

static vz_status end_of_step(vz_replica_set *set) {
    VZ_AUTO_FREE double *powers = VZ_NEW(double, set->count);
    VZ_TRY(vz_system_field_powers(&set->runs->system, powers));
    for (int r = 0; r < set->count; r++) {
        vz_md *md = &set->runs[r];
        state *own = vz_modifier_state(md, &vz_electric_field);
        const double work = (own->opening_power + powers[r]) / 2 * vz_md_duration(md, 1);
        own->work += work;
        vz_md_add_heat(md, work);
    }
    return VZ_OK;
}

static void name_columns(const vz_md *md, vz_buffer *columns) {
    if (vz_modifier_is_in_run(md, &vz_electric_field))
        vz_md_name_column(columns, "field_work", "", "eV");
}

static void measure_columns(vz_md *runs, int count) {
    for (int r = 0; r < count && vz_modifier_is_in_run(runs, &vz_electric_field); r++) {
        const vz_checkpoint_group *group =
            vz_checkpoint_find(&runs[r].state, vz_electric_field.name);
        const bool has_state = group && group->numbers.size == sizeof(state);
        vz_md_put_column(&runs[r], has_state ? ((const state *)group->numbers.data)->work : 0);
    }
}

static vz_modifier_use use(const vz_md_stage *stage) {
    return (vz_modifier_use){stage->restraints.has_field, .exchanges_energy = true};
}

static size_t state_length(const vz_md *md) {
    (void)md;
    return sizeof(state) / sizeof(double);
}

const vz_modifier vz_electric_field = {"electric_field",
                                       .use = use,
                                       .state_length = state_length,
                                       .version = 1,
                                       .state_lasts = true,
                                       .before_step = before_step,
                                       .end_of_step = end_of_step,
                                       .name_columns = name_columns,
                                       .measure_columns = measure_columns};
