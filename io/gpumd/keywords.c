// The table of run.in's keywords.
#include "io/gpumd/protocol.h"

#include "core/options.h"

#define NO_MODES "the heat current is not split into modes; 'compute_shc' gives its spectrum"

// Within a run they are translated in this order, since some depend on earlier ones.
const vz_gpumd_keyword_row vz_gpumd_keywords[] = {
    {"deform", vz_gpumd_deform},
    {"ensemble", vz_gpumd_ensemble},
    {"fix", vz_gpumd_fix},
    {"move", vz_gpumd_move},
    {"add_force", vz_gpumd_add_force},
    {"add_efield", vz_gpumd_add_efield},
    {"mc", vz_gpumd_mc},
    {"plumed", vz_gpumd_plumed},
    {"correct_velocity", vz_gpumd_correct_velocity},
    {"compute", vz_gpumd_compute},
    {"compute_hac", vz_gpumd_hac},
    {"compute_hnemd", vz_gpumd_hnemd},
    {"compute_shc", vz_gpumd_shc},
    {"compute_viscosity", vz_gpumd_viscosity},
    {"dump_thermo", vz_gpumd_dump_thermo},
    {"dump_dipole", vz_gpumd_dump_tensor},
    {"dump_polarizability", vz_gpumd_dump_tensor},
    {"compute_dpdt", vz_gpumd_dpdt},
    {"dump_restart", vz_gpumd_dump_restart},
    {"dump_position", vz_gpumd_dump_column},
    {"dump_velocity", vz_gpumd_dump_column},
    {"dump_force", vz_gpumd_dump_column},
    {"dump_exyz", vz_gpumd_dump_exyz},
    {"dump_xyz", vz_gpumd_dump_xyz},
    {"compute_dos", vz_gpumd_correlation},
    {"compute_sdc", vz_gpumd_correlation},
    {"compute_msd", vz_gpumd_correlation},
    {"compute_rdf", vz_gpumd_rdf},
    {"compute_adf", vz_gpumd_adf},
    // These are not part of one run.
    {"potential"},
    {"replicate"},
    {"velocity"},
    {"time_step"},
    {"minimize"},
    {"run"},
    {"compute_cohesive"},
    {"compute_elastic"},
    {"compute_phonon"},
    {"active", .refusal = "see the command 'learn', and md's 'outliers_every'"},
    {"add_random_force", .refusal = "md has only the noise of a Langevin thermostat"},
    {"add_spring", .refusal = "md's 'springs' have anchors that stay, and act along all axes"},
    {"change_box", .refusal = "change the box in model.xyz, or give 'deform'"},
    {"compute_angular_rdf", .refusal = "analyze has 'rdf' and 'adf', but not both in one"},
    {"compute_chunk", .refusal = "md's 'slices' give profiles along one axis"},
    {"compute_extrapolation", .refusal = "see md's 'outliers_every' and 'force_error'"},
    {"compute_gkma", .refusal = NO_MODES},
    {"compute_hnema", .refusal = NO_MODES},
    {"compute_hnemdec", .refusal = "Onsager coefficients are not measured; 'compute_hac' and "
                                   "'compute_hnemd' give a mixture's conductivity"},
    {"compute_ic", .refusal = "md's 'ionic_conductivity' is the full Green-Kubo value; for that of "
                              "Nernst and Einstein, give 'compute_msd'"},
    {"compute_lsqt", .refusal = "there is no electronic transport"},
    {"compute_orientorder", .refusal = "dump the frames, and see analyze's kind=steinhardt"},
    {"deposit", .refusal = "a run keeps its atoms; 'merge' adds some between runs"},
    {"dftd3", .refusal = "there is no D3 correction"},
    {"dump_beads", .refusal = "frames hold the centroids or the first bead"},
    {"dump_netcdf", .refusal = "give 'dump_xyz'; the frames go to an H5MD file"},
    {"dump_observer", .refusal = "a run has one potential; 'eval' applies others to its frames"},
    {"dump_shock_nemd", .refusal = "md's 'slices' give profiles along one axis"},
    {"electron_stop", .refusal = "md's 'stopping' takes a table with a column of energies"},
    {"kspace", .refusal = "the potential chooses its own sum"},
    {0}};

vz_status vz_gpumd_check_keyword(const vz_gpumd_line *line) {
    for (const vz_gpumd_keyword_row *row = vz_gpumd_keywords; row->name; row++)
        if (vz_gpumd_is(line, 0, row->name))
            return row->refusal ? VZ_GPUMD_FAIL(line, "cannot be translated: %s", row->refusal)
                                : VZ_OK;
    vz_name_search search = {line->words[0]};
    for (const vz_gpumd_keyword_row *row = vz_gpumd_keywords; row->name; row++)
        vz_name_search_try(&search, row->name);
    return vz_error_context(vz_name_search_check(&search, "keyword", "it cannot be translated"),
                            "%s:%lld", line->path, (long long)line->number);
}
