#include "cli/command.h"

#include "cli/commands/export_frames.h"
#include "hamiltonian/atomistic/atomistic.h"
#include "io/structure/xyz.h"
#include "measure/density.h"

enum { XYZ, DATA, DUMP, POSCAR, CIF, CSV, MATRIX_MARKET, CSR, CUBE };
enum { MOST_GRID_POINTS = 200 }; // along an axis
static const char *const format_names[] = {"xyz", "data", "lammpstrj", "vasp", "cif",
                                           "csv", "mtx",  "csr",       "cube", NULL};
static const char *const endings[] = {".xyz", ".data", ".lammpstrj", ".vasp", ".cif",
                                      ".csv", ".mtx",  ".h5",        ".cube"};
static const vz_structure_format structure_formats[] = {
    VZ_FORMAT_XYZ, VZ_FORMAT_LAMMPS_DATA, VZ_FORMAT_LAMMPS_DUMP, VZ_FORMAT_POSCAR, VZ_FORMAT_CIF};

typedef struct {
    int64_t level;
    const vz_node *structure;
} density_settings;

static const vz_option density_options[] = {
    {"level", VZ_OPTION_INTEGER, offsetof(density_settings, level),
     "Densities: which level, from 1, as a mean over those of its energy. Default: for XYZ each "
     "state in a column, and for a cube the first level.",
     .sign = VZ_POSITIVE},
    {"structure", VZ_OPTION_NODE, offsetof(density_settings, structure),
     .help = "Densities: the dot, if the input does not hold its atoms."},
    {0}};

static const vz_option range_options[] = {
    {"frames", VZ_OPTION_INTEGERS, offsetof(vz_frame_choice, frames),
     "The first frame to keep, from 0, or [first,last]; -1 is the file's last. Default: all, or "
     "the "
     "last for data and vasp.",
     .longest = 2, .most = 1e15},
    {"stage", VZ_OPTION_INTEGER, offsetof(vz_frame_choice, stage),
     "Instead of frames: those of one stage of the run, from 1.", .sign = VZ_POSITIVE},
    {0}};

typedef struct {
    const char *input;
    vz_frame_choice choice;
    const vz_node *types;
    int format;
    vz_hamiltonian_settings hamiltonian;
    density_settings density;
    cli_output_settings file;
} settings;

static const vz_option options[] = {
    {"input", VZ_OPTION_PATH, offsetof(settings, input),
     "A trajectory, a structure file or an output of eig.", .required = true},
    VZ_KEYS_OF(settings, choice, range_options),
    {"every", VZ_OPTION_INTEGER, offsetof(settings, choice.every),
     "Keep every so many of these frames, or of the rows of a CSV file.", .fallback = "1",
     .sign = VZ_POSITIVE},
    {"types", VZ_OPTION_NODE, offsetof(settings, types),
     .help = "The elements of types 1, 2, ... in a file for LAMMPS, or their order in a POSCAR. "
             "Default: the input's types, or else the order in which the elements first occur."},
    {"format", VZ_OPTION_CHOICE, offsetof(settings, format),
     "Extended XYZ, LAMMPS data, a LAMMPS dump, POSCAR or CIF; /thermo as CSV; a dot's "
     "Hamiltonian, as Matrix Market (NAME.mtx) or as CSR in HDF5 (NAME.h5); "
     "or a density on a grid (NAME.cube). Default: by the output's ending, else xyz.",
     .choices = format_names},
    VZ_KEYS_OF(settings, density, density_options),
    VZ_KEYS_OF(settings, hamiltonian, vz_hamiltonian_options),
    VZ_KEYS_OF(settings, choice.reading, vz_reading_options),
    VZ_KEYS_OF(settings, file, cli_output_options),
    {0}};

static vz_status export_hamiltonian(vz_comm comm, const settings *keys, vz_structure_file *file,
                                    const char *path) {
    VZ_REQUIRE(keys->choice.every == 1,
               "every: a Hamiltonian is that of one frame; choose it with 'frame'");
    VZ_REQUIRE(keys->choice.frames.count == 0 && keys->choice.stage == VZ_UNSET,
               "a Hamiltonian is that of one frame; choose it with 'frame'");
    vz_conditions conditions;
    VZ_TRY(vz_conditions_of(&keys->hamiltonian, &conditions));
    VZ_AUTO(vz_structure_free) vz_structure structure = {0};
    const int64_t frame = keys->choice.reading.frame;
    VZ_TRY(vz_structure_file_pick(file, frame == VZ_UNSET ? -1 : frame, &structure, NULL));
    VZ_AUTO(vz_operator_free) vz_operator op = {0};
    VZ_TRY(
        vz_error_context(vz_atomistic_create(comm, &structure, &conditions, VZ_SIMD_BASELINE, &op),
                         "%s", keys->input));
    vz_matrix_source source;
    VZ_TRY(vz_atomistic_matrix(&op, &source));
    const vz_status status =
        (keys->format == CSR ? vz_matrix_csr_write : vz_matrix_market_write)(comm, path, &source);
    free((void *)source.context);
    VZ_TRY(status);
    cli_print("%s: %s matrix of %lld rows\n", path,
              source.is_complex ? "complex Hermitian" : "real symmetric", (long long)source.rows);
    return VZ_OK;
}

static vz_status export_cube(vz_comm comm, const vz_densities *densities, int64_t level,
                             const double *probabilities, const char *path) {
    const vz_grid grid = vz_grid_around(comm, &densities->dot, 1, MOST_GRID_POINTS);
    const size_t points = grid.sizes[0] * grid.sizes[1] * grid.sizes[2];
    VZ_AUTO_FREE double *values = VZ_NEW(double, points);
    vz_grid_spread(&grid, &densities->dot, probabilities, values);
    vz_comm_reduce_reals(comm, VZ_SUM, values, points);
    VZ_AUTO_FREE char *title =
        vz_format("Verlitz: probability density of level %lld at %.8f eV", (long long)level + 1,
                  densities->eigenvalues.energies[level]);
    VZ_TRY(vz_cube_save(comm, path, title, &densities->dot, &grid, values));
    cli_print("%s: level %lld on %zu x %zu x %zu points, %.3g Å apart\n", path,
              (long long)level + 1, grid.sizes[0], grid.sizes[1], grid.sizes[2], grid.spacing);
    return VZ_OK;
}

// `values` holds `count` columns, one after the other, for the levels from `first` on.
static vz_status export_columns(vz_comm comm, const vz_densities *densities, int64_t first,
                                size_t count, const double *values, const char *path) {
    typedef char column_name[32];
    VZ_AUTO_FREE column_name *names = VZ_NEW(column_name, count);
    VZ_AUTO_FREE vz_xyz_extra *columns = VZ_NEW(vz_xyz_extra, count + 1);
    for (size_t c = 0; c < count; c++) {
        snprintf(names[c], sizeof names[c], "density_%zu", (size_t)first + c + 1);
        columns[c] = (vz_xyz_extra){names[c], 1, values + c * densities->dot.count, 1};
    }
    VZ_AUTO(vz_buffer_free) vz_buffer pairs = {0};
    vz_xyz_print_array(&pairs, "levels", densities->eigenvalues.energies + first, (int)count);
    vz_text_output output;
    VZ_TRY(vz_text_output_open(comm, path, &output));
    vz_xyz_write(&output, &densities->dot, pairs.data + 1, columns);
    VZ_TRY(vz_text_output_close(&output, VZ_OK));
    cli_print("%s: %lld atoms, with %s%s%s\n", path, (long long)densities->dot.total, names[0],
              count > 1 ? " to " : "", count > 1 ? names[count - 1] : "");
    return VZ_OK;
}

static vz_status export_densities(vz_comm comm, const settings *keys, const char *path) {
    VZ_AUTO(vz_densities_close) vz_densities densities = {0};
    VZ_TRY(vz_densities_open(comm, keys->input, keys->density.structure, &densities));
    VZ_REQUIRE(densities.dot.atoms, "%s holds the levels of a matrix, which have no density",
               keys->input);
    VZ_REQUIRE(keys->format == XYZ || keys->format == CUBE, "format: densities go to xyz or cube");
    VZ_REQUIRE(keys->density.level <= densities.eigenvalues.count, "level: %s has %lld levels",
               keys->input, (long long)densities.eigenvalues.count);
    const bool is_one = keys->format == CUBE || keys->density.level != VZ_UNSET;
    const int64_t level = VZ_MAX(keys->density.level, 1) - 1;
    const size_t count = is_one ? 1 : (size_t)densities.eigenvalues.count;
    VZ_AUTO_FREE double *values = VZ_NEW(double, count *densities.dot.count);
    if (is_one)
        VZ_TRY(vz_densities_read_degenerate(&densities, level, values));
    for (int64_t n = 0; n < (int64_t)count && !is_one; n++)
        VZ_TRY(vz_densities_read(&densities, n, n + 1, values + (size_t)n * densities.dot.count));
    return keys->format == CUBE ? export_cube(comm, &densities, level, values, path)
                                : export_columns(comm, &densities, level, count, values, path);
}

static int format_by_ending(const char *output) {
    for (int format = 0; output && format_names[format]; format++)
        if (cli_has_ending(output, endings[format]))
            return format;
    return XYZ;
}

static vz_status run(vz_comm comm, void *filled, const vz_node *given) {
    settings *keys = filled;
    if (keys->format < 0)
        keys->format = format_by_ending(keys->file.output);
    VZ_TRY(cli_check_ending(&keys->file, endings[keys->format]));
    VZ_AUTO_FREE char *path = cli_output_path(&keys->file, &cli_export, endings[keys->format]);
    VZ_TRY(CLI_CLAIM(comm, given, keys->file,
                     {path, keys->format == CSR ? VZ_FILE_CSR_MATRIX : VZ_FILE_PLAIN}));
    VZ_REQUIRE(!keys->types || (keys->format >= DATA && keys->format <= POSCAR),
               "types: applies to the formats data, lammpstrj and vasp");
    if (vz_comm_any(comm, vz_densities_recognise(keys->input))) {
        VZ_TRY(vz_options_refuse(range_options, given, "does not apply to densities"));
        VZ_TRY(vz_options_refuse(vz_hamiltonian_options, given, "does not apply to densities"));
        VZ_TRY(vz_options_refuse(vz_reading_options, given, "does not apply to densities"));
        VZ_REQUIRE(keys->choice.every == 1, "every: does not apply to densities");
        return export_densities(comm, keys, path);
    }
    VZ_TRY(vz_options_refuse(density_options, given, "applies to an output of eig"));
    VZ_REQUIRE(keys->format != CUBE, "format: a cube is made from an output of eig");
    if (keys->format <= CSV)
        VZ_TRY(vz_options_refuse(vz_hamiltonian_options, given,
                                 "applies to format=mtx and format=csr"));
    if (keys->format == CSV) {
        VZ_TRY(vz_options_refuse(vz_reading_options, given, "does not apply to /thermo"));
        return cli_export_thermo(comm, keys->input, &keys->choice, path);
    }
    VZ_AUTO(vz_structure_file_close) vz_structure_file file = {0};
    VZ_TRY(vz_source_open(comm, keys->input, &keys->choice.reading, &file));
    if (keys->format < CSV)
        return cli_export_frames(&file, &keys->choice, keys->types, structure_formats[keys->format],
                                 path);
    const vz_status status = export_hamiltonian(comm, keys, &file, path);
    return vz_node_find(given, "format")
               ? status
               : vz_error_context(status, "the ending %s asks for a dot's Hamiltonian",
                                  endings[keys->format]);
}

const cli_command cli_export = {
    .name = "export",
    .summary = "Converts frames to XYZ, LAMMPS, POSCAR or CIF files and /thermo to CSV; also "
               "writes densities and Hamiltonians.",
    .example = "melt.h5md every=10 output=melt",
    .bare_key = "input",
    .options = options,
    .settings_size = sizeof(settings),
    .run = run,
};
