#include "md/thermo/material.h"

#include "measure/extent.h"

#include <string.h>

bool vz_md_gives_bar_section(const vz_md *md, int dimensions) {
    const vz_specimen_settings given = md->plan.settings->specimen;
    bool has_slices = false;
    for (int s = 0; s < md->plan.count; s++)
        has_slices |= md->plan.stages[s].slices.is_on;
    return has_slices && (given.thickness > 0) != (given.cross_section > 0) &&
           dimensions == (given.thickness > 0 ? 1 : 0);
}

// The keys that describe the structure as a whole.
static vz_specimen_settings settings_for(const vz_md *md, int dimensions) {
    return vz_md_gives_bar_section(md, dimensions) ? VZ_OWN_EXTENT : md->plan.settings->specimen;
}

vz_status vz_md_specimen(vz_md *md, vz_specimen *specimen) {
    VZ_TRY(vz_system_fetch(&md->system));
    VZ_AUTO(vz_structure_free) vz_structure atoms = vz_system_collect(&md->system);
    const vz_specimen_settings given = settings_for(md, vz_extent_of(md->comm, &atoms).dimensions);
    if (vz_specimen_measure(md->comm, &atoms, given, specimen) == VZ_OK)
        return VZ_OK;
    // The key suited the first structure, so the shape has changed since.
    md->request.monitor->note("%s by now", vz_error_message());
    return vz_specimen_measure(md->comm, &atoms, VZ_OWN_EXTENT, specimen);
}

void vz_md_name_specimen(const vz_specimen *specimen, vz_buffer *text) {
    if (specimen->dimensions == 3)
        return;
    VZ_AUTO_FREE char *shape = vz_specimen_describe(specimen);
    vz_buffer_print(text, "that is for %s, %s\n", shape,
                    specimen->is_given          ? "as given"
                    : specimen->dimensions == 2 ? "which its atoms fill; 'thickness' gives another"
                    : specimen->dimensions == 1
                        ? "which its atoms fill; 'cross_section' gives another"
                        : "which its atoms fill");
}

double vz_md_density(const vz_md *md) {
    return vz_cell_periodic_count(&md->system.whole.cell) == 3
               ? VZ_U_PER_A3_TO_G_PER_CM3 * md->groups.total_mass / md->thermo.volume
               : (double)NAN;
}

// As it lies in the checkpoint.
typedef struct {
    double dimensions, section, is_given;
    vz_tensor multiples; // of the cell's vectors in those along which the matter is continuous
} first_section;

static const first_section *first_section_of(const vz_md *md) {
    const vz_checkpoint_group *group = vz_checkpoint_find(&md->state, VZ_SECTION_GROUP);
    const bool is_sound =
        group && group->version == 1 && group->numbers.size == sizeof(first_section);
    return is_sound ? (const void *)group->numbers.data : NULL;
}

vz_status vz_md_keep_section(vz_md *md) {
    const int dimensions = vz_extent_of(md->comm, &md->waiting).dimensions;
    const vz_specimen_settings given = settings_for(md, dimensions);
    const vz_cell *cell = &md->waiting.cell;
    const bool has_stresses = !md->request.relax && vz_cell_has_stress(cell) &&
                              (md->plan.settings->stages || vz_md_stage_deforms(md->stage));
    const bool is_given = given.thickness > 0 || given.cross_section > 0;
    if (!is_given && (!has_stresses || dimensions % 3 == 0))
        return VZ_OK;
    vz_specimen specimen;
    VZ_TRY(vz_specimen_measure(md->comm, &md->waiting, given, &specimen));
    if (!vz_cell_has_stress(cell))
        return VZ_OK;
    first_section kept = {specimen.dimensions, specimen.section, specimen.is_given};
    const vz_tensor multiples = vz_tensor_product(vz_tensor_of(specimen.cell.vectors),
                                                  vz_tensor_inverse(vz_tensor_of(cell->vectors)));
    for (int n = 0; n < 9; n++)
        kept.multiples.m[n / 3][n % 3] =
            specimen.cell.periodic[n / 3] ? rint(multiples.m[n / 3][n % 3]) : 0;
    vz_checkpoint_group *group = vz_checkpoint_provide(&md->state, VZ_SECTION_GROUP);
    group->version = 1;
    vz_buffer_append(&group->numbers, &kept, sizeof kept);
    return VZ_OK;
}

double vz_md_own_volume(const vz_md *md) {
    const first_section *kept = first_section_of(md);
    if (!kept)
        return 0;
    const vz_tensor vectors =
        vz_tensor_product(kept->multiples, vz_tensor_of(md->system.whole.cell.vectors));
    vz_cell continuous = {0};
    memcpy(continuous.vectors, vectors.m, sizeof vectors.m);
    for (int a = 0; a < 3; a++)
        continuous.periodic[a] = vz_norm(vectors.m[a]) > 0;
    return kept->section * vz_periodic_span(&continuous);
}

void vz_md_summarise_dilution(vz_md *md) {
    const first_section *kept = first_section_of(md);
    if (!kept)
        return;
    vz_buffer_print(
        &md->summary,
        "the pressure counts the whole cell; without its vacuum%s it is %.5g times as large\n",
        vz_md_may_deform(md) ? ", as in /thermo/own_stress_*," : "",
        vz_cell_volume(&md->system.whole.cell) / vz_md_own_volume(md));
    vz_md_name_specimen(
        &(vz_specimen){kept->dimensions == 1 ? 1 : 2, kept->section, kept->is_given != 0},
        &md->summary);
}
