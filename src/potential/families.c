// The table of families. A file goes to the first family that recognises it.
#include "potential/family.h"

extern const vz_family vz_lj_family, vz_eam_family, vz_gupta_family, vz_neural_family,
    vz_tersoff_family, vz_sw_family, vz_coulomb_family, vz_zbl_family, vz_exported_family,
    vz_nequix_family, vz_keating_family, vz_buckingham_family, vz_morse_family, vz_table_family;

const vz_family *const vz_families[] = {
    &vz_lj_family,         // Lennard-Jones
    &vz_buckingham_family, // Buckingham, and Born-Mayer-Huggins
    &vz_morse_family,      // Morse
    &vz_table_family,      // tabulated pairs
    &vz_eam_family,        // the embedded-atom method
    &vz_gupta_family,      // the second-moment approximation
    &vz_neural_family,     // NEP and the spherical-harmonic network
    &vz_tersoff_family,    // bond orders
    &vz_sw_family,         // Stillinger-Weber
    &vz_keating_family,    // the valence force field of Si and Ge
    &vz_coulomb_family,    // fixed charges
    &vz_zbl_family,        // screened nuclear repulsion
    &vz_exported_family,   // equivariant message passing: MACE and SevenNet
    &vz_nequix_family,     // and Nequix
    NULL,
};
