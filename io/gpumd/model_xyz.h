// What a translation must know of GPUMD's model.xyz: its cell, its velocities and its groups.
#pragma once

#include "core/atoms.h"
#include "io/gpumd/writer.h"

typedef struct {
    char *path; // NULL if the file is missing; it then counts as periodic and without velocities
    vz_cell cell;
    int64_t atoms;
    bool has_velocities;       // for GPUMD, which reads only the column 'vel'
    bool has_other_velocities; // in a column that only Verlitz reads
    bool has_other_masses, has_mask;
} vz_gpumd_model;

// The caller frees the path, also after a failure.
vz_status vz_gpumd_model_read(const vz_gpumd_script *script, vz_gpumd_model *model);

// One of the columns 'group', which GPUMD calls a grouping method.
typedef struct {
    int64_t labels; // the largest + 1
    int64_t *sizes; // of each; the caller frees them
    int axis;       // along which the groups differ most
} vz_gpumd_grouping;

vz_status vz_gpumd_grouping_read(const vz_gpumd_model *model, int method,
                                 vz_gpumd_grouping *grouping);
