// Gives a cut of a compound its chemical formula back, and with it its neutrality.
#pragma once

#include "structure/shapes/motif.h"

// Whether the crystal has several elements, and a formula that is short enough to be restored. In a
// longer one, such as a doped supercell's, each missing dopant would cost many atoms of the host.
bool vz_motif_is_compound(const vz_motif *motif);

// Marks each element's surplus among the atoms that are not yet `dropped`. Those with the least
// `depths` below a boundary, in Å, go first. Collective; the ranks do not change the choice.
void vz_mark_surplus(vz_comm comm, const vz_motif *motif, const vz_structure *structure,
                     const float *depths, bool *dropped);
