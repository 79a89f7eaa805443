#include "analysis/job.h"
#include "structure/neighbourhood.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

const char *const vz_analysis_names[] = {"rdf",
                                         "coordination",
                                         "cna",
                                         "msd",
                                         "vacf",
                                         "spectrum",
                                         "lindemann",
                                         "caloric",
                                         "warren-cowley",
                                         "composition",
                                         "diamond",
                                         "wigner-seitz",
                                         "adf",
                                         "structure-factor",
                                         "steinhardt",
                                         "clusters",
                                         "infrared",
                                         "raman",
                                         "dielectric",
                                         "polarisation",
                                         NULL};

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(vz_analysis_settings, name)

const vz_option vz_analysis_options[] = {
    {KEY(input, NODE),
     "A trajectory in any structure format. For caloric also a list, such as of replicas.",
     .required = true},
    {KEY(kind, CHOICE),
     "One of rdf, coordination, cna (common neighbours), msd (with the diffusion coefficient), "
     "vacf, spectrum, lindemann, caloric, warren-cowley (short-range order), composition (by "
     "depth), diamond, wigner-seitz (point defects), adf (bond angles), structure-factor, "
     "steinhardt, clusters, infrared, raman, dielectric (the constant) and polarisation.",
     .choices = vz_analysis_names, .required = true},
    {KEY(cutoff, REAL),
     "Rdf: its range; default 8. Coordination, warren-cowley, adf, steinhardt and clusters: the "
     "longest bond; default by the elements' crystals. Cna and diamond: likewise; default "
     "adaptive. Wigner-seitz: an atom farther from every site has escaped; default 4. Lindemann: "
     "only pairs this close; default all pairs of a particle, else bonds.",
     "Å", .sign = VZ_POSITIVE, .most = 100},
    {KEY(bins, INTEGER),
     "Rows of rdf and structure-factor (default 200), of adf (default 180), of composition "
     "(default one for each 0.5 Å), of polarisation (default 50), or of caloric for each file "
     "(default 50, or 1 for a list).",
     .sign = VZ_POSITIVE, .most = 10000},
    {KEY(reference, NODE),
     "Wigner-seitz: the sites, as a file or a map of build keys. Default: the input's frame 0."},
    {KEY(k_max, REAL), "Structure-factor: the largest wavenumber; default 10.", "1/Å",
     .sign = VZ_POSITIVE, .most = 100},
    {KEY(degrees, NODE), "Steinhardt: the degrees l, from 1 to 12. Default: [4,6]."},
    {KEY(neighbours, INTEGER),
     "Steinhardt: bond each atom to so many nearest ones, within a cutoff that is then 8 by "
     "default.",
     .sign = VZ_POSITIVE, .most = VZ_MOST_NEAREST},
    {KEY(only, NODE),
     "Clusters: the elements that form them, such as Cu or [Cu,Ni]. Default: all."},
    {KEY(window, INTEGER),
     "In frames. Msd: lags up to this use every origin; default 16. Vacf and spectrum: the longest "
     "lag; default 512. Lindemann: the frames of a row; default all. Infrared and raman: half a "
     "segment, in rows of /thermo; default 1 ps.",
     .sign = VZ_POSITIVE, .most = 1e9},
    {KEY(fit, REALS),
     "Msd: [shortest,longest] lag of the fitted line. Default: 2% to 10% of the time spanned.",
     "fs", .longest = 2, .sign = VZ_NOT_NEGATIVE},
    {KEY(unwrap, CHOICE),
     "Whether to follow atoms across the cell's faces by their nearest images. Auto does so unless "
     "md wrote the file, and refuses steps that are too long to follow.",
     .fallback = "auto", .choices = (const char *const[]){"auto", "true", "false", NULL}},
    {KEY(keep_drift, BOOL),
     "Keep the drift and the rotation of the whole, which are otherwise removed.",
     .fallback = "false"},
    {KEY(per_atom, BOOL),
     "Coordination, cna, diamond, steinhardt and clusters: also write the frames to NAME.xyz, with "
     "each atom's values. Wigner-seitz: the sites, with their occupancy.",
     .fallback = "false"},
    {.type = VZ_OPTION_GROUP,
     .offset = offsetof(vz_analysis_settings, choice),
     .group = vz_frame_options},
    {0}};

#define FOR(kind) (1U << (kind))
#define FOR_MOTION (FOR(VZ_MSD) | FOR(VZ_VACF) | FOR(VZ_SPECTRUM))
#define FOR_THERMO                                                                                 \
    (FOR(VZ_CALORIC) | FOR(VZ_INFRARED) | FOR(VZ_RAMAN) | FOR(VZ_DIELECTRIC) | FOR(VZ_POLARISATION))
#define FOR_LABELS                                                                                 \
    (FOR(VZ_COORDINATION) | FOR(VZ_CNA) | FOR(VZ_DIAMOND_STRUCTURE) | FOR(VZ_WIGNER_SEITZ) |       \
     FOR(VZ_STEINHARDT) | FOR(VZ_CLUSTERS))

// A key that the analysis would ignore is refused.
static vz_status check_keys(const vz_analysis_settings *settings, const vz_node *given) {
    static const struct {
        const char *key;
        unsigned kinds;
    } keys[] = {{"cutoff", FOR(VZ_RDF) | FOR_LABELS | FOR(VZ_LINDEMANN) | FOR(VZ_WARREN_COWLEY) |
                               FOR(VZ_ADF)},
                {"bins", FOR(VZ_RDF) | FOR(VZ_CALORIC) | FOR(VZ_COMPOSITION) | FOR(VZ_ADF) |
                             FOR(VZ_STRUCTURE_FACTOR) | FOR(VZ_POLARISATION)},
                {"reference", FOR(VZ_WIGNER_SEITZ)},
                {"k_max", FOR(VZ_STRUCTURE_FACTOR)},
                {"degrees", FOR(VZ_STEINHARDT)},
                {"neighbours", FOR(VZ_STEINHARDT)},
                {"only", FOR(VZ_CLUSTERS)},
                {"window", FOR(VZ_INFRARED) | FOR(VZ_RAMAN) | FOR_MOTION | FOR(VZ_LINDEMANN)},
                {"fit", FOR(VZ_MSD)},
                {"unwrap", FOR_MOTION | FOR(VZ_LINDEMANN)},
                {"keep_drift", FOR_MOTION | FOR(VZ_WIGNER_SEITZ)},
                {"per_atom", FOR_LABELS},
                {"every", ~FOR_THERMO},
                {"frame_time", ~FOR_THERMO}};
    for (size_t k = 0; k < VZ_COUNT(keys); k++) {
        const vz_node *node = vz_node_find(given, keys[k].key);
        if (node && !(keys[k].kinds & FOR(settings->kind)))
            return VZ_BAD_VALUE(node, "does not apply to kind=%s",
                                vz_analysis_names[settings->kind]);
    }
    const vz_node *input = settings->input;
    if (input->kind == VZ_NODE_SCALAR ? !*input->text : settings->kind != VZ_CALORIC)
        return VZ_BAD_VALUE(input, "expected one file");
    return VZ_OK;
}

// The analyses of motion look at the frames twice, so a pipe is first emptied into a nameless file.
static vz_status copy_pipe(vz_analysis *job) {
    const char *path = job->settings->input->path;
    struct stat facts;
    if (job->comm.size > 1 || stat(path, &facts) != 0 || !S_ISFIFO(facts.st_mode))
        return VZ_OK;
    job->copy = tmpfile();
    FILE *pipe = job->copy ? fopen(path, "rbe") : NULL;
    VZ_REQUIRE(pipe, "cannot copy %s to a temporary file: %s", path, strerror(errno));
    char block[BUFSIZ];
    while (!feof(pipe) && !ferror(pipe) && !ferror(job->copy))
        fwrite(block, 1, fread(block, 1, sizeof block, pipe), job->copy);
    const bool is_whole = !ferror(pipe) && !ferror(job->copy) && fflush(job->copy) == 0;
    fclose(pipe);
    VZ_REQUIRE(is_whole, "cannot copy %s to a temporary file: %s", path, strerror(errno));
    job->copy_path = vz_format("/dev/fd/%d", fileno(job->copy));
    return VZ_OK;
}

vz_status vz_analyze(vz_analysis *job, const vz_node *given) {
    static vz_status (*const analyses[])(vz_analysis *) = {
        vz_analyze_rdf,         vz_analyze_coordination,     vz_analyze_cna,
        vz_analyze_msd,         vz_analyze_vibrations,       vz_analyze_vibrations,
        vz_analyze_lindemann,   vz_analyze_caloric,          vz_analyze_order,
        vz_analyze_composition, vz_analyze_diamond,          vz_analyze_wigner_seitz,
        vz_analyze_angles,      vz_analyze_structure_factor, vz_analyze_steinhardt,
        vz_analyze_clusters,    vz_analyze_infrared,         vz_analyze_raman,
        vz_analyze_dielectric,  vz_analyze_polarisation};
    const vz_analysis_kind kind = job->settings->kind;
    VZ_TRY(check_keys(job->settings, given));
    snprintf(job->table.kind, sizeof job->table.kind, "%s", vz_analysis_names[kind]);
    if (FOR(kind) & (FOR_MOTION | FOR(VZ_LINDEMANN)))
        VZ_TRY(copy_pipe(job));
    if (!(FOR(kind) & FOR_THERMO))
        VZ_TRY(vz_analysis_open(job, job->comm));
    return analyses[kind](job);
}

void vz_analysis_free(vz_analysis *job) {
    vz_frames_close(&job->frames);
    vz_table_free(&job->table);
    if (job->copy)
        fclose(job->copy);
    free(job->copy_path);
}
