// The volume that a run's atoms fill, to which its conductivities and stresses refer; see
// measure/specimen.h.
#pragma once

#include "md/md.h"

// A *bar* is a sheet or wire that ends along the axis of its slices, so it is continuous in one
// dimension fewer. This tells whether the run's `thickness` or `cross_section` is that of a bar
// with so many. Then only the slices use it.
bool vz_md_gives_bar_section(const vz_md *md, int dimensions);

// Measures the atoms as they are now, with the run's `thickness` or `cross_section`. It fetches and
// collects them, so it is meant for the end of a measurement.
vz_status vz_md_specimen(vz_md *md, vz_specimen *specimen);

// Unless it is bulk matter, appends a line that names the section which a result refers to.
void vz_md_name_specimen(const vz_specimen *specimen, vz_buffer *text);

// In g/cm³, at the latest sample; NaN unless the cell repeats in all directions.
double vz_md_density(const vz_md *md);

// The stresses of a sheet or wire refer to the section that it had when the run began. That is kept
// in this group of the checkpoint, if the run stores stresses or was given a section.
#define VZ_SECTION_GROUP "section"

// Measures the waiting atoms of a new run. Refuses a key that does not suit their shape.
vz_status vz_md_keep_section(vz_md *md);
// That section times the present length or area, in Å³; or 0 if none is kept.
double vz_md_own_volume(const vz_md *md);
// Adds that section to the summary, with the vacuum's share in the pressure.
void vz_md_summarise_dilution(vz_md *md);
