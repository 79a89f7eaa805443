// Any pair potential as cubics in r, with the pairs of an Ewald sum if the tables have them.
#pragma once

#include "physics/classical/lennard_jones.h"

typedef struct {
    // Its cutoff is the longest, and its Coulomb part is as for Lennard-Jones. A pair's record
    // starts with the least distance at which its curve holds.
    vz_lj_tables base;
    int splines; // [pair][interval]
    vz_spline_grid grid;
    double spline_cutoff, least_distance; // the greatest of any pair
} vz_pair_spline_tables;

VZ_INLINE real_int vz_pair_of_tags(const vz_pair_spline_tables *tables, real_int own,
                                   real_int other) {
    return (own & VZ_TYPE_MASK) * tables->base.types + (other & VZ_TYPE_MASK);
}

VZ_INLINE real_int vz_pair_spline_record(const vz_pair_spline_tables *tables, real_int pair,
                                         real_int interval) {
    return tables->splines + pair * tables->grid.intervals + interval;
}

// V and V′ between two sites, given by their tags.
VZ_INLINE vz_curve vz_pair_spline_at(const vz_pair_spline_tables *tables, const scalar *values,
                                     real_int own, real_int other, real r) {
    const vz_spline_place place = vz_spline_locate(&tables->grid, r);
    const real_int record =
        vz_pair_spline_record(tables, vz_pair_of_tags(tables, own, other), place.interval);
    const vz_curve curve = vz_spline_at(values, record, place.t);
    const real_int within = r < VZ_REAL(tables->spline_cutoff);
    vz_curve sum;
    sum.value = vz_keep(within, curve.value);
    sum.slope = vz_keep(within, curve.slope * VZ_REAL(tables->grid.inverse_step));
    if (tables->base.coulomb_grid.intervals == 0)
        return sum;
    const vz_curve coulomb = vz_dsf_pair(&tables->base, values, own, other, r, 1 / r);
    sum.value += coulomb.value;
    sum.slope += coulomb.slope;
    return sum;
}

// The VZ_EXCESS that a pair gives its atoms: 1 within its least distance, and else 0.
VZ_INLINE real vz_pair_spline_excess(const vz_pair_spline_tables *tables, const scalar *values,
                                     real_int pair, real r) {
    real record[4];
    vz_fetch(values, tables->base.pairs + pair, record);
    return vz_keep(r < record[0], vz_splat(1));
}
