// The analyses of a trajectory, for the command `analyze`. Each passes over the frames and fills a
// table. The subfolders hold those of structure, defects, scattering, motion, the caloric curve and
// the electric response.
#pragma once

#include "core/simd.h"
#include "io/text/table.h"
#include "measure/frames.h"

#include <stdio.h>

typedef enum {
    VZ_RDF,
    VZ_COORDINATION,
    VZ_CNA,
    VZ_MSD,
    VZ_VACF,
    VZ_SPECTRUM,
    VZ_LINDEMANN,
    VZ_CALORIC,
    VZ_WARREN_COWLEY,
    VZ_COMPOSITION,
    VZ_DIAMOND_STRUCTURE,
    VZ_WIGNER_SEITZ,
    VZ_ADF,
    VZ_STRUCTURE_FACTOR,
    VZ_STEINHARDT,
    VZ_CLUSTERS,
    VZ_INFRARED,
    VZ_RAMAN,
    VZ_DIELECTRIC,
    VZ_POLARISATION
} vz_analysis_kind;

typedef enum { VZ_UNWRAP_AUTO, VZ_UNWRAP, VZ_AS_STORED } vz_unwrapping;

typedef struct {
    const vz_node *input, *reference, *degrees, *only;
    vz_analysis_kind kind;
    vz_frame_choice choice;
    double cutoff, k_max;
    int64_t bins, window, neighbours;
    vz_reals fit;
    vz_unwrapping unwrap;
    bool keep_drift, per_atom;
} vz_analysis_settings;

extern const char *const vz_analysis_names[];
extern const vz_option vz_analysis_options[];

typedef struct {
    vz_comm comm;
    const vz_analysis_settings *settings;
    const vz_monitor *monitor;
    vz_simd simd;
    int threads;
    const char *atoms_path; // where `per_atom` writes
    FILE *copy;             // of an input that is a pipe, or NULL
    char *copy_path;
    vz_frames frames;
    vz_table table;
} vz_analysis;

// `given` is the map from which the settings were filled. Free the job also after a failure.
vz_status vz_analyze(vz_analysis *job, const vz_node *given);
void vz_analysis_free(vz_analysis *job);
