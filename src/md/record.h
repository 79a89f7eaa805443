// What a run measures and writes. Private to this folder.
#pragma once

#include "md/md.h"

vz_trajectory_contents vz_md_contents(const vz_md_settings *settings);

// Whether the current step has a thermodynamic row or a frame.
bool vz_md_is_recorded(const vz_md *md);

// Updates `thermo`. Its pressure holds only if the last evaluation had the virial.
void vz_md_measure(vz_md *md);

// Adds the row and the frame that are due, from `thermo`.
vz_status vz_md_record(vz_md *md);

// Puts the trajectory on the disk, if it is open, and then writes a checkpoint.
vz_status vz_md_checkpoint(vz_md *md);
bool vz_md_wants_checkpoints(const vz_md_settings *settings);

vz_status vz_md_write_final(vz_md *md);
