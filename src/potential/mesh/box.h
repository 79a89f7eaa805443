// The choice of the mesh: its spacing from the accuracy, and its box from the cell.
#pragma once

#include "physics/classical/particle_mesh.h"
#include "potential/mesh/mesh.h"

// Å; the widest spacing that meets the settings' accuracy.
double vz_mesh_spacing(const vz_mesh_settings *settings);

// `period` is the length in Å that a slab's box must have along its normal. Refuses a mesh that is
// too large. Not collective.
vz_status vz_mesh_box_make(const vz_cell *cell, const vz_mesh_settings *settings, double spacing,
                           double period, vz_mesh_box *box);
