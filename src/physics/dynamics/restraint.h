// Forces on the atoms of a group that come from outside the potential.
#pragma once

#include "physics/dynamics/observables.h"

typedef enum {
    VZ_TETHER,        // ½ k |x − s|² for each atom and its site s
    VZ_CENTRE_SPRING, // ½ k |X − point|², with X the centre of mass
    VZ_WALL, // ½ k d² for each atom that is d beyond a plane, or the radius about `point`
    VZ_PUSH, // the constant `force` on each atom, with the energy −F·x
    // A spring on the centre is applied in these two passes.
    VZ_WEIGH, // only sums m x and m
    VZ_SHARE_BY_MASS,
    VZ_FIELD, // the force q E on every atom, with the energy −q E·x times `energy`, which is 0 or 1
} vz_restraint_kind;

typedef struct {
    int kind;  // a vz_restraint_kind
    int group; // its number, or −1 for all atoms
    int axes;  // bit k: distances from a site or the point have a part along Cartesian axis k
    double stiffness;        // eV/Å²
    double point[3], radius; // Å; a wall without a radius has an infinite one
    double low[3], high[3];  // Å; a wall's planes
    double force[3], energy; // eV/Å and eV; for VZ_SHARE_BY_MASS, per VZ_MOMENT_UNIT of mass
} vz_restraint;

// An atom's terms are the force and then the energy, or for VZ_WEIGH m x and then m.
enum { VZ_RESTRAINT_ENERGY = 3, VZ_RESTRAINT_TERMS };

// Adds a spring that is stretched by `gap` along axis k.
VZ_INLINE void vz_add_spring(double stiffness, double gap, int k, double terms[VZ_TERMS]) {
    terms[k] -= stiffness * gap;
    terms[VZ_RESTRAINT_ENERGY] += 0.5 * stiffness * gap * gap;
}

VZ_INLINE int vz_restraint_holds(const vz_restraint *restraint, const vz_atom *atom) {
    return restraint->group < 0 || atom->groups >> restraint->group & 1;
}

// The terms start as zeros. Only a tether reads `site`.
VZ_INLINE void vz_restrain_atom(const vz_restraint *restraint, const vz_atom *atom,
                                const double *site, vz_force *force, double terms[VZ_TERMS]) {
    const int kind = restraint->kind;
    const double *x = atom->position, mass = atom->mass / VZ_MOMENT_UNIT;
    double arm[3];
    VZ_UNROLL
    for (int k = 0; k < 3; k++)
        arm[k] = restraint->axes >> k & 1
                     ? x[k] - (kind == VZ_TETHER ? site[k] : restraint->point[k])
                     : 0;
    const double distance = vz_norm(arm),
                 outside = distance > restraint->radius ? 1 - restraint->radius / distance : 0;
    VZ_UNROLL
    for (int k = 0; k < 3; k++) {
        if (kind == VZ_TETHER) {
            vz_add_spring(restraint->stiffness, arm[k], k, terms);
        } else if (kind == VZ_WALL) {
            const double inside = fmin(fmax(x[k], restraint->low[k]), restraint->high[k]);
            vz_add_spring(restraint->stiffness, x[k] - inside, k, terms);
            vz_add_spring(restraint->stiffness, outside * arm[k], k, terms);
        } else if (kind == VZ_PUSH) {
            terms[k] = restraint->force[k];
            terms[VZ_RESTRAINT_ENERGY] -= restraint->force[k] * x[k];
        } else if (kind == VZ_FIELD) {
            terms[k] = atom->charge * restraint->force[k];
            terms[VZ_RESTRAINT_ENERGY] -= restraint->energy * terms[k] * x[k];
        } else {
            terms[k] = mass * (kind == VZ_WEIGH ? x[k] : restraint->force[k]);
            terms[VZ_RESTRAINT_ENERGY] = mass * (kind == VZ_WEIGH ? 1 : restraint->energy);
        }
        if (kind != VZ_WEIGH)
            force->x[k] += terms[k];
    }
}
