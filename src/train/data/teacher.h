// Labelling frames with a potential.
#pragma once

#include "train/data/frame.h"

// Gives every frame the teacher's energy and forces, and its virial if the cell has a stress.
vz_status vz_teacher_label(vz_comm comm, const vz_potential *teacher, vz_simd simd,
                           vz_frame_set frames);

// Gives the Born charges of a model with charges to the frames that have none.
vz_status vz_teacher_label_born_charges(vz_comm comm, const vz_potential *teacher, vz_simd simd,
                                        vz_frame_set frames);

// Sets the energy in eV of a lone atom of each of the frames' elements.
vz_status vz_teacher_label_lone_atoms(vz_comm comm, const vz_potential *teacher, vz_simd simd,
                                      vz_frame_set frames, const vz_types *types,
                                      double energies[VZ_LAST_ELEMENT + 1]);
