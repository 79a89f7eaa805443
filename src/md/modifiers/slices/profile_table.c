#include "md/modifiers/slices/profile_table.h"

#include "io/text/table.h"
#include "md/modifiers/slices/jackknife.h"
#include "md/output/files.h"
#include "md/thermo/flow.h"
#include "md/thermo/material.h"
#include "measure/extent.h"

// The columns that have an error. The elements' number densities follow them.
enum { DENSITY, TEMPERATURE, VELOCITY, STRESS = VELOCITY + 3, ELEMENTS = STRESS + 6 };

// A vector that crosses the slices does so a whole number of times.
static bool crosses_slices(const vz_slice_axis *axis, const double vectors[3][3],
                           const bool repeats[3]) {
    bool crosses = false;
    for (int a = 0; a < 3; a++)
        crosses |= repeats[a] && fabs(vz_dot(axis->gradient, vectors[a])) > 0.5;
    return crosses;
}

vz_status vz_slices_check_section(const vz_md *md, const vz_md_stage *stage) {
    const vz_specimen_settings given = md->plan.settings->specimen;
    if (!(given.thickness > 0 || given.cross_section > 0))
        return VZ_OK;
    const vz_slice_frame frame =
        vz_slice_frame_of(md->comm, &md->waiting, vz_slices_chosen_axis(stage));
    const vz_slice_axis axis = vz_slice_axis_in(&frame, &md->waiting.cell);
    const vz_extent extent = vz_extent_of(md->comm, &md->waiting);
    if (extent.dimensions != 1)
        return VZ_OK;
    const bool is_continuous = crosses_slices(&axis, extent.lattice.vectors, extent.repeats);
    // A sheet that has become a wire on the way may go on.
    VZ_REQUIRE(!is_continuous || !(given.thickness > 0) || md->resumed,
               "thickness: applies to a sheet, but the structure is a wire; give 'cross_section'");
    VZ_REQUIRE(is_continuous || !(given.cross_section > 0) || !vz_is_nemd(stage),
               "cross_section: the structure is periodic across the heat's axis %c, so it is a "
               "piece of a sheet; give 'thickness'",
               'x' + (int)frame.axis);
    return VZ_OK;
}

vz_status vz_slices_measure_section(vz_md *md, vz_slice_section *section) {
    vz_specimen specimen;
    VZ_TRY(vz_md_specimen(md, &specimen));
    const vz_slice_axis axis = vz_slices_axis(md);
    const vz_structure atoms = vz_md_own_atoms(md);
    const vz_cell *matter = &specimen.cell;
    const bool is_continuous = crosses_slices(&axis, matter->vectors, matter->periodic);
    const bool is_across_slab = !is_continuous && specimen.dimensions == 2;
    const double height = vz_slice_height(&axis);
    const double spacing =
        cbrt(specimen.volume / (double)atoms.total); // a flat flake has no length
    const double length = is_continuous    ? height
                          : is_across_slab ? specimen.section
                                           : fmax(vz_bar_length(md->comm, &atoms, &axis), spacing);
    *section = (vz_slice_section){specimen.volume / length, vz_cell_volume(&atoms.cell) / height,
                                  specimen.dimensions < 3 && !is_across_slab, specimen.is_given};
    if (!is_continuous && vz_md_gives_bar_section(md, specimen.dimensions)) {
        const vz_specimen_settings given = md->plan.settings->specimen;
        section->area =
            given.thickness > 0 ? given.thickness * vz_periodic_span(matter) : given.cross_section;
        section->is_given = true;
    }
    return VZ_OK;
}

double vz_profile_area(const vz_profile *profile, const vz_slice_section *section) {
    return section->cell_area > 0
               ? section->area * profile->cell_area / (profile->samples * section->cell_area)
               : section->area;
}

void vz_slice_section_print(const vz_slice_section *section, double area, vz_buffer *text) {
    vz_buffer_print(text, "that is for a cross section of %.5g Å², %s\n", area,
                    !section->is_own    ? "the cell's"
                    : section->is_given ? "as given"
                                        : "which the atoms fill");
}

double vz_profile_position(const vz_md *md, const vz_profile *profile, double coordinate) {
    return vz_slices_frame(md)->start + coordinate * profile->height / profile->samples;
}

// The stress is −(W + m v ⊗ v)/V, with velocities relative to the slice's mean flow.
static void evaluate(const vz_md *md, const vz_profile *profile, int slice,
                     const vz_slice_section *section, double *values) {
    static const int pairs[6][2] = {{0, 0}, {1, 1}, {2, 2}, {1, 2}, {0, 2}, {0, 1}};
    const double *terms = profile->slices[slice].terms, *masses = terms + VZ_SLICE_MOBILE_MASS;
    const double volume = // times the samples
        vz_profile_area(profile, section) * profile->height / (double)md->stage->slices.count;
    values[DENSITY] = VZ_U_PER_A3_TO_G_PER_CM3 * terms[VZ_SLICE_MASS] / volume;
    values[TEMPERATURE] = vz_slice_temperature(&profile->slices[slice]);
    vz_flow flow;
    for (int k = 0; k < 3; k++) {
        flow.momentum[k] = terms[VZ_SLICE_MOMENTUM + k];
        flow.mass[k] = masses[k];
        values[VELOCITY + k] = masses[k] > 0 ? flow.momentum[k] / masses[k] : (double)NAN;
    }
    for (int n = 0; n < 6; n++)
        values[STRESS + n] = (vz_flow_stress(&flow, pairs[n][0], pairs[n][1]) -
                              terms[VZ_SLICE_MOTION + n] - terms[VZ_SLICE_VIRIAL + n]) /
                             volume * VZ_EV_PER_A3_TO_GPA;
    for (int type = 0; type < vz_system_elements(&md->system)->count; type++)
        values[ELEMENTS + type] = vz_profile_types(md, profile, slice)[type] / volume;
}

typedef struct {
    double *values, *errors; // NULL for a column that is left out
} column;

static column add_column(const vz_md *md, int quantity, vz_table *table) {
    static const char *const names[] = {"density",    "temperature", "velocity_x", "velocity_y",
                                        "velocity_z", "stress_xx",   "stress_yy",  "stress_zz",
                                        "stress_yz",  "stress_xz",   "stress_xy"};
    const vz_types *types = vz_system_elements(&md->system);
    if (quantity >= ELEMENTS ? types->count == 1 : quantity >= STRESS && !vz_slices_have_stress(md))
        return (column){0};
    const char *unit = quantity == DENSITY       ? "g/cm³"
                       : quantity == TEMPERATURE ? "K"
                       : quantity < STRESS       ? "Å/fs"
                       : quantity < ELEMENTS     ? "GPa"
                                                 : "1/Å³";
    VZ_AUTO_FREE char *name =
        quantity < ELEMENTS ? vz_format("%s", names[quantity])
                            : vz_format("number_density_%s",
                                        vz_element_symbol(types->elements[quantity - ELEMENTS]));
    double *values = vz_table_add(table, unit, "%s", name);
    return (column){values, vz_table_add(table, unit, "error_%s", name)};
}

static void tabulate(const vz_md *md, const vz_jackknife *jackknife,
                     const vz_slice_section *section, vz_table *table) {
    const int count = (int)md->stage->slices.count;
    const size_t width = ELEMENTS + (size_t)vz_system_elements(&md->system)->count;
    const vz_profile *all = vz_resample(jackknife, 0);
    table->rows = (size_t)count;
    double *positions = vz_table_add(table, "Å", "position");
    double *atoms = vz_table_add(table, "1", "atoms");
    VZ_AUTO_FREE column *columns = VZ_NEW(column, width);
    for (size_t c = 0; c < width; c++)
        columns[c] = add_column(md, (int)c, table);
    VZ_AUTO_FREE double *values = VZ_NEW(double, VZ_MOST_RESAMPLES *width);
    for (int s = 0; s < count; s++) {
        positions[s] = vz_profile_position(md, all, (s + 0.5) / count);
        atoms[s] = all->slices[s].terms[VZ_SLICE_ATOMS] / all->samples;
        for (int r = 0; r <= jackknife->blocks; r++)
            evaluate(md, vz_resample(jackknife, r), s, section, values + (size_t)r * width);
        for (size_t c = 0; c < width; c++)
            if (columns[c].values) {
                columns[c].values[s] = values[c];
                columns[c].errors[s] = vz_jackknife_estimate(jackknife, values + c, width).error;
            }
    }
}

static void note_gaps(const vz_md *md, const vz_profile *all) {
    double atoms = 0;
    for (int s = 0; s < md->stage->slices.count; s++)
        atoms += all->slices[s].terms[VZ_SLICE_ATOMS] / all->samples;
    const double outside = (double)md->system.whole.total - atoms;
    if (outside >= 0.5)
        md->request.monitor->note("on average %.0f atoms were beyond the slices; a longer cell "
                                  "vector along the open axis widens them",
                                  outside);
    if (md->stage->slices.stress && !vz_slices_have_stress(md))
        md->request.monitor->note("the slices have no stress, since forces reach beyond a cutoff");
}

vz_status vz_slices_write(vz_md *md, int first_block, const vz_slice_section *section) {
    const int end = vz_blocks_in_use(vz_slices_blocks(md));
    VZ_AUTO_FREE char *path = vz_md_result_path(md, vz_md_stage_index(md), VZ_FILE_SLICES);
    if (end == 0) {
        md->request.monitor->note("no profile yet: the stage is shorter than 'slices.every'");
        vz_output_remove(md->comm, path);
        return VZ_OK;
    }
    VZ_AUTO(vz_jackknife_free) vz_jackknife jackknife = vz_jackknife_make(md, first_block, end);
    const vz_profile *all = vz_resample(&jackknife, 0);
    VZ_AUTO(vz_table_free) vz_table table = {"slices"};
    tabulate(md, &jackknife, section, &table);
    note_gaps(md, all);
    vz_buffer_print(&table.summary, "%zu slices along %c, averaged over the last %.0f steps\n",
                    table.rows, 'x' + (int)vz_slices_frame(md)->axis,
                    all->samples * (double)md->stage->slices.every);
    vz_slice_section_print(section, vz_profile_area(all, section), &table.summary);
    vz_buffer_print(&md->summary, "%swrote %s\n", vz_is_nemd(md->stage) ? "" : table.summary.data,
                    path);
    return vz_table_save(md->comm, path, &table);
}
