// Endings by which a user asks for a format. One that a command cannot write is refused, since
// NAME.data.xyz is not what was asked for.
#include "cli/command.h"

#include <string.h>
#include <strings.h>

static const char *const structures[] = {
    ".xyz",         ".extxyz", ".h5md",      ".h5",      ".hdf5", ".data", ".lmp", ".lammps",
    ".lammps-data", ".dump",   ".lammpstrj", ".cif",     ".pdb",  ".gro",  ".g96", ".vasp",
    ".poscar",      "/POSCAR", "/CONTCAR",   "/XDATCAR", ".traj", ".xsf",  ".cfg", ".mol2",
    ".sdf",         ".dcd",    ".xtc",       ".trr",     ".nc",   ".gsd",  ".vtk", ".vtu",
    ".cube",        ".mtx",    ".json",      ".db",      ".npy",  ".npz",  ".csv", ".gz",
    ".bz2",         ".xz",     ".zst",       ".txt",     ".png",  ".pdf",  ".svg", NULL};
static const char *const pictures[] = {".png", ".jpg", ".jpeg", ".gif",  ".tif", ".tiff",
                                       ".pdf", ".eps", ".ps",   ".html", ".mp4", NULL};
static const char *const tables[] = {".csv", ".tsv", ".xlsx", ".json", ".npy", ".npz",
                                     ".h5",  ".svg", ".png",  ".pdf",  NULL};

static bool ends_with(const char *name, const char *ending) {
    const size_t length = strlen(name), tail = strlen(ending);
    return length >= tail && strcasecmp(name + length - tail, ending) == 0;
}

bool cli_has_ending(const char *output, const char *ending) {
    static const char *const synonyms[][2] = {{".xyz", ".extxyz"},       {".data", ".lmp"},
                                              {".data", ".lammps-data"}, {".lammpstrj", ".dump"},
                                              {".vasp", ".poscar"},      {".vasp", "/POSCAR"},
                                              {".vasp", "/CONTCAR"}};
    VZ_AUTO_FREE char *path = vz_format("/%s", output);
    bool has = ends_with(output, ending);
    for (size_t n = 0; n < VZ_COUNT(synonyms); n++)
        has |= strcmp(ending, synonyms[n][0]) == 0 && ends_with(path, synonyms[n][1]);
    return has;
}

vz_status cli_check_ending(const cli_output_settings *settings, const char *ending) {
    if (!settings->output || cli_has_ending(settings->output, ending))
        return VZ_OK;
    const char *const *others = strcmp(ending, ".svg") == 0   ? pictures
                                : strcmp(ending, ".txt") == 0 ? tables
                                                              : structures;
    VZ_AUTO_FREE char *path = vz_format("/%s", settings->output);
    for (; *others; others++)
        VZ_REQUIRE(!ends_with(path, *others),
                   "output: '%s' asks for the format '%s', but this command would write '%s'; "
                   "choose a name without that ending, or give output=%s%s",
                   settings->output, *others + 1, ending + 1, settings->output, ending);
    return VZ_OK;
}
