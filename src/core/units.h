// Verlitz works in Å, eV, fs, K and u, and reports pressure in GPa. Constants are CODATA 2018.
#pragma once

#define VZ_BOLTZMANN 8.617333262e-5            // eV/K
#define VZ_HBAR 0.6582119569                   // eV fs
#define VZ_MV2_TO_EV 103.6426965268            // eV in one u Å²/fs²
#define VZ_ASE_TIME 10.180505710759            // fs in ASE's unit of time, √VZ_MV2_TO_EV
#define VZ_EV_PER_A3_TO_GPA 160.2176634        // GPa in one eV/Å³
#define VZ_EV_TO_KJ_PER_MOL 96.48533212331     // kJ/mol in one eV
#define VZ_U_PER_A3_TO_G_PER_CM3 1.66053906660 // g/cm³ in one u/Å³
#define VZ_FS_PER_PS 1000.0
#define VZ_SPEED_OF_LIGHT 2997.92458 // Å/fs
#define VZ_COULOMB 14.399645 // e²/4πε₀ in eV Å, to the digits that the models prescribe
