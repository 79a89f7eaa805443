// The key `electric_field`.
#pragma once

#include "md/md.h"

// Refuses a field that cannot act on the waiting atoms in this stage, which may be a relaxation.
vz_status vz_electric_field_check(const vz_md *md, const vz_md_stage *stage);
