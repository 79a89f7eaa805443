#include "md/restraints.h"

#include "md/modifiers/electric/charges.h"
#include "md/modifiers/electric/field.h"
#include "md/modifiers/modifier.h"
#include "system/cell_and_positions.h"
#include "system/restraints.h"

#include <string.h>

// The Cartesian axes along which the stage's changes of the cell move atoms.
static unsigned deformed_axes(const vz_md_stage *stage, const vz_cell *cell) {
    const vz_tensor periodic = vz_periodic_axes(cell);
    unsigned axes = 0;
    for (int n = 0; n < 9; n++)
        axes |= (unsigned)(periodic.m[n / 3][n % 3] != 0) << n % 3;
    return axes & ((vz_holds_pressure(stage) ? stage->pressed : 0) |
                   (stage->relaxes ? 0 : stage->strained));
}

vz_status vz_md_restraints_check(const vz_md *md, const vz_md_stage *stage) {
    const unsigned deformed = deformed_axes(stage, &md->waiting.cell);
    for (int r = 0; r < stage->restraints.count; r++) {
        const vz_restraint *one = &stage->restraints.list[r];
        const unsigned both =
            one->kind == VZ_FIELD && !stage->relaxes ? 0 : deformed & vz_restraint_axes(one);
        VZ_REQUIRE(!both || one->kind != VZ_FIELD,
                   "electric_field: a relaxation cannot change the cell along it; give that stage "
                   "electric_field: 0");
        VZ_REQUIRE(!both,
                   "%s: they act along %c, where the cell changes, but have no part in the stress",
                   vz_restraint_key(one), 'x' + __builtin_ctz(both));
        VZ_REQUIRE(stage->relaxes || !(vz_samples_heat_current(stage) || stage->run->heat_current),
                   "%s: the heat current leaves out their energy", vz_restraint_key(one));
    }
    return stage->restraints.has_field ? vz_electric_field_check(md, stage) : VZ_OK;
}

void vz_md_restraints_enter(vz_md *md) {
    if (!md->stage->restraints.tethered)
        return;
    const vz_structure *atoms = &md->waiting;
    const unsigned kept = md->stage > md->plan.stages ? md->stage[-1].restraints.tethered : 0;
    vz_checkpoint_group *group = vz_checkpoint_provide(&md->state, VZ_SITES_GROUP);
    const bool is_new = group->version == 0;
    if (is_new && atoms->count > 0)
        vz_buffer_extend(&group->atom_numbers, atoms->count * sizeof(double[3]));
    group->version = group->atom_vectors = 1;
    double(*sites)[3] = (void *)group->atom_numbers.data;
    for (size_t i = 0; i < atoms->count; i++)
        if (is_new || !(atoms->atoms[i].groups & kept))
            memcpy(sites[i], atoms->atoms[i].position, sizeof *sites);
}

vz_status vz_md_restraints_start(vz_md *md) {
    const vz_stage_restraints *all = &md->stage->restraints;
    const vz_checkpoint_group *group = vz_checkpoint_find(&md->state, VZ_SITES_GROUP);
    VZ_REQUIRE(!all->tethered || (group && group->version == 1 && group->atom_vectors == 1),
               "%s is damaged: the sites of its springs are missing", md->paths.checkpoint);
    vz_md_offer_born_charges(md);
    return vz_system_restrain(&md->system, all->list, all->count,
                              group ? (void *)group->atom_numbers.data : NULL);
}

static unsigned restrained_groups(const vz_md *md) {
    unsigned groups = 0;
    for (int s = 0; s < md->plan.count; s++)
        groups |= md->plan.stages[s].restraints.groups;
    return groups;
}

void vz_md_restraints_name_columns(const vz_md *md, vz_buffer *columns) {
    static const char *const names[] = {".restraint_x", ".restraint_y", ".restraint_z",
                                        ".restraint_energy"};
    for (unsigned left = restrained_groups(md); left; left &= left - 1)
        for (int t = 0; t < VZ_RESTRAINT_TERMS; t++)
            vz_md_name_column(columns, md->plan.settings->groups->children[__builtin_ctz(left)].key,
                              names[t], t == VZ_RESTRAINT_ENERGY ? "eV" : "eV Angstrom-1");
}

void vz_md_restraints_put_columns(vz_md *md) {
    const vz_stage_restraints *all = &md->stage->restraints;
    VZ_AUTO_FREE double(*sums)[VZ_RESTRAINT_TERMS] = vz_alloc((size_t)all->count, sizeof *sums);
    vz_system_sum_restraints(&md->system, sums);
    for (unsigned left = restrained_groups(md); left; left &= left - 1)
        for (int t = 0; t < VZ_RESTRAINT_TERMS; t++) {
            double sum = 0;
            for (int r = 0; r < all->count; r++)
                sum += all->list[r].group == __builtin_ctz(left) ? sums[r][t] : 0;
            vz_md_put_column(md, sum);
        }
}
