// What LAMMPS's files leave unsaid, and both readers must infer: elements and units.
#pragma once

#include "io/structure/structure_hints.h"
#include "io/text/text.h"

// The element of a type from that of its name and from its mass, either of which may be 0. Gives 0
// if the clues are missing, or disagree as the label CA and the mass of carbon do.
int vz_lammps_element(int named, double mass);

// Refuses any units but metal and real.
vz_status vz_lammps_parse_units(const vz_text *text, const char *word, vz_lammps_units *units);

// Converts the velocities to Å/fs. Unknown units become metal if real ones are out of the question,
// stay unknown if all atoms are at rest, and are refused otherwise.
vz_status vz_lammps_convert_velocities(vz_comm comm, const char *path, vz_lammps_units *units,
                                       vz_structure *frame);

// Passes on an origin other than zero, under OVITO's key for it.
vz_status vz_lammps_give_origin(const vz_structure_hints *hints, vz_structure *frame,
                                const double origin[3]);
