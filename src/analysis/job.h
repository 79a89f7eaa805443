// What the analyses share: their entry points, the frames, and the lines of the summary.
#pragma once

#include "analysis/analysis.h"

vz_status vz_analyze_rdf(vz_analysis *job);
vz_status vz_analyze_coordination(vz_analysis *job);
vz_status vz_analyze_cna(vz_analysis *job);
vz_status vz_analyze_order(vz_analysis *job);
vz_status vz_analyze_composition(vz_analysis *job);
vz_status vz_analyze_diamond(vz_analysis *job);
vz_status vz_analyze_wigner_seitz(vz_analysis *job);
vz_status vz_analyze_angles(vz_analysis *job);
vz_status vz_analyze_structure_factor(vz_analysis *job);
vz_status vz_analyze_steinhardt(vz_analysis *job);
vz_status vz_analyze_clusters(vz_analysis *job);
vz_status vz_analyze_msd(vz_analysis *job);
vz_status vz_analyze_vibrations(vz_analysis *job);
vz_status vz_analyze_lindemann(vz_analysis *job);
vz_status vz_analyze_caloric(vz_analysis *job);
vz_status vz_analyze_infrared(vz_analysis *job);
vz_status vz_analyze_raman(vz_analysis *job);
vz_status vz_analyze_dielectric(vz_analysis *job);
vz_status vz_analyze_polarisation(vz_analysis *job);

// Opens the frames anew, with the atoms divided among the ranks of `comm`.
vz_status vz_analysis_open(vz_analysis *job, vz_comm comm);

// Adds a line to the summary.
void vz_analysis_say(vz_analysis *job, const char *heading, const char *format, ...) VZ_PRINTF(3);
// Adds the line that tells what was read.
void vz_analysis_say_frames(vz_analysis *job, int64_t count);

// Adds the columns frame, and time and temperature if they are known.
void vz_analysis_add_moments(vz_analysis *job, const vz_moment *moments);
