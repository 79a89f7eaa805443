// Coulomb forces between fixed charges, as a term of their own or within Lennard-Jones, where they
// share its loop over the pairs.
//
// The damped shifted force (Fennell and Gezelter, J. Chem. Phys. 124, 234104 (2006)) is local:
//     V = q q′ (erfc(αr)/r + offset + tilt·r),
// which vanishes with its slope at the cutoff. An ion's own energy is half of V − q²/r at r = 0.
// The direct sum is a global term; see direct.h. An Ewald sum has a part of each kind; see ewald.h.
#pragma once

#include "physics/classical/classical_tables.h"
#include "potential/coulomb/ewald.h"
#include "potential/kernel/records.h"
#include "potential/parameters.h"

#define VZ_DEFAULT_DAMPING 0.2 // 1/Å

typedef enum { VZ_NO_COULOMB, VZ_DIRECT_SUM, VZ_DSF, VZ_PME } vz_coulomb_method;

typedef struct {
    vz_coulomb_method method;
    double cutoff, damping; // Å and α in 1/Å; of the damped shifted force
    vz_element_values charges;
    vz_ewald_request ewald;
} vz_coulomb;

// Gives a term the charges, and the direct sum as its first global term, as the method requires.
// The mesh of an Ewald sum takes that place when the term is fitted to a structure.
// It needs the fingerprint of the term's other keys.
void vz_coulomb_attach(const vz_coulomb *coulomb, vz_term *term);

vz_status vz_coulomb_check(const vz_coulomb *coulomb, const vz_types *present,
                           const vz_structure *structure);

// V = erfc(αr)/r + offset + tilt·r^power, which vanishes with its slope at the cutoff.
typedef struct {
    double alpha, cutoff;
    int power;
    double offset, tilt;
} vz_damped_pair;

vz_damped_pair vz_damped_pair_make(double alpha, double cutoff, int power);
// Adds its spline and the ions' own energy to a pair kernel's tables.
void vz_damped_pair_add(const vz_damped_pair *pair, vz_records *records, vz_lj_tables *tables);

// Adds the spline of the damped shifted force to the tables of the Lennard-Jones kernel.
void vz_coulomb_add_dsf(const vz_coulomb *coulomb, vz_records *records, vz_lj_tables *tables);
