// The keys `springs`, `walls`, `forces` and `electric_field` of a stage.
#pragma once

#include "md/plan/settings.h"
#include "physics/dynamics/restraint.h"

typedef struct {
    vz_restraint *list; // freed with the plan
    int count;
    unsigned groups, tethered, pushed; // those with any restraint, and with these two kinds
    bool has_field;
} vz_stage_restraints;

vz_status vz_restraints_parse(const vz_node *groups, const vz_stage_settings *keys, bool relaxes,
                              vz_stage_restraints *restraints);

// The Cartesian axes along which it exerts a force.
unsigned vz_restraint_axes(const vz_restraint *restraint);
// The key that has made it.
const char *vz_restraint_key(const vz_restraint *restraint);
