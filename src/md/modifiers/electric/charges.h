// The charges on which an electric field acts, and from which a dipole follows: the potential's
// Born charges or fixed charges if it has any, and else the key `charges` or the structure's
// column.
#pragma once

#include "md/md.h"

// Gives the atoms the key `charges`, if there is one.
vz_status vz_md_assign_charges(const vz_md *md, vz_structure *structure);

// Whether the potential or the structure gives the waiting atoms of this element a fixed charge.
bool vz_md_has_fixed_charge(const vz_md *md, int element);

// Refuses waiting atoms that have neither kind of charge, which `key` needs.
vz_status vz_md_check_charges(const vz_md *md, const char *key);

// In e; the sum of the waiting atoms' fixed charges.
double vz_md_net_charge(const vz_md *md);

// Makes a field act on the potential's Born charges in the stage's new system, if it has any.
void vz_md_offer_born_charges(vz_md *md);

// For the potential's model of the charges, which is NULL if there is none.
vz_describer vz_md_charge_describer(const vz_md *md);
