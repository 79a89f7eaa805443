#include "cli/command.h"

#include "core/vector.h"
#include "structure/source.h"

typedef struct {
    const char *input;
    vz_reading_settings reading;
} settings;

static const vz_option options[] = {
    {"input", VZ_OPTION_PATH, offsetof(settings, input),
     "A structure, a model or any output. Without it, this machine is described."},
    CLI_GROUP(settings, reading, vz_reading_options),
    {0}};

static void print_structure(vz_comm comm, const vz_structure *structure) {
    const vz_cell *cell = &structure->cell;
    VZ_AUTO_FREE char *formula = vz_structure_formula(comm, structure);
    cli_print("atoms      %lld, %s\n", (long long)structure->total, formula);
    cli_print("columns    positions%s%s%s%s\n", structure->has_velocities ? ", velocities" : "",
              structure->has_masses ? ", masses" : "", structure->has_fixed ? ", fixed atoms" : "",
              structure->site_potential ? ", potential" : "");
    if (vz_cell_periodic_count(cell) == 0) {
        cli_print("cell       none: a free cluster\n");
        return;
    }
    for (int a = 0; a < 3; a++)
        cli_print("cell %c     %12.6f %12.6f %12.6f Å, %s\n", 'a' + a, cell->vectors[a][0],
                  cell->vectors[a][1], cell->vectors[a][2],
                  cell->periodic[a] ? "periodic" : "open");
}

static void print_run(vz_h5 *file) {
    int64_t seed;
    vz_h5_get(file, "/parameters", "seed", VZ_H5_INT64, 0, &seed);
    VZ_AUTO_FREE char *text = vz_h5_get_text(file, "/parameters", "settings", 0);
    cli_print("thermo     %lld rows\nseed       %lld\nsettings   %s\n",
              (long long)vz_h5_shape_of(file, "/thermo/step").sizes[0], (long long)seed, text);
}

static vz_status describe_structures(vz_comm comm, const settings *keys) {
    static const char *const formats[] = {"XYZ structure", "LAMMPS data file", "H5MD trajectory"};
    VZ_AUTO(vz_structure_file_close) vz_structure_file file = {0};
    VZ_TRY(vz_source_open(comm, keys->input, &keys->reading, &file));
    VZ_AUTO(vz_structure_free) vz_structure structure = {0};
    const int64_t frame = keys->reading.frame == VZ_UNSET ? 0 : keys->reading.frame;
    const bool is_empty = file.h5 && file.frames == 0;
    if (!is_empty)
        VZ_TRY(vz_structure_file_pick(&file, frame, &structure, NULL));
    for (bool found = !is_empty; found;)
        VZ_TRY(vz_structure_file_next(&file, NULL, NULL, &found));
    cli_print("%s: %s\nframes     %lld\n", keys->input, formats[file.format], (long long)file.next);
    if (!is_empty)
        print_structure(comm, &structure);
    if (file.h5 && vz_h5_has_format(file.h5, VZ_TRAJECTORY_FORMAT))
        print_run(file.h5);
    return VZ_OK;
}

static void describe_machine(vz_comm comm) {
    cli_print("ranks      %d\ncores      %d per rank\nsimd      ", comm.size,
              vz_comm_core_share(comm));
    for (vz_simd simd = 0; simd <= vz_simd_best(); simd++)
        cli_print(" %s", vz_simd_names[simd]);
    cli_print("\n");
}

static vz_status run(vz_comm comm, void *filled, const vz_node *given) {
    (void)given;
    const settings *keys = filled;
    if (!keys->input) {
        describe_machine(comm);
        return VZ_OK;
    }
    return describe_structures(comm, keys);
}

const cli_command cli_info = {
    .name = "info",
    .summary = "Describes a file.",
    .example = "melt.h5md",
    .bare_key = "input",
    .options = options,
    .settings_size = sizeof(settings),
    .run = run,
};
