#include "cli/command.h"

#include "cli/commands/levels.h"
#include "core/units.h"
#include "io/restart.h"
#include "io/results/statics_file.h"
#include "io/structure/formats.h"
#include "io/trajectory/checkpoint.h"
#include "potential/potential.h"
#include "structure/source.h"

#include <string.h>

typedef struct {
    const char *input;
    vz_reading_settings reading;
} settings;

static const vz_option options[] = {
    {"input", VZ_OPTION_PATH, offsetof(settings, input),
     "A structure, a model or any output. Without it, this machine is described."},
    VZ_KEYS_OF(settings, reading, vz_reading_options),
    {0}};

static void print_structure(vz_comm comm, const vz_structure *structure) {
    const vz_cell *cell = &structure->cell;
    VZ_AUTO_FREE char *formula = vz_structure_formula(comm, structure);
    cli_print("atoms      %lld, %s\n", (long long)structure->total, formula);
    cli_print("columns    positions%s%s%s%s\n", structure->has_velocities ? ", velocities" : "",
              structure->has_masses ? ", masses" : "", structure->has_charges ? ", charges" : "",
              structure->has_fixed ? ", fixed atoms" : "");
    if (structure->custom.properties.size > 0)
        cli_print("custom     %s\n", structure->custom.properties.data + 1);
    if (vz_cell_periodic_count(cell) == 0) {
        cli_print("cell       none: a free cluster\n");
        return;
    }
    for (int a = 0; a < 3; a++)
        cli_print("cell %c     %12.6f %12.6f %12.6f Å, %s\n", 'a' + a, cell->vectors[a][0],
                  cell->vectors[a][1], cell->vectors[a][2],
                  cell->periodic[a] ? "periodic" : "open");
    double mass = 0;
    for (size_t i = 0; i < structure->count; i++)
        mass += structure->atoms[i].mass;
    vz_comm_reduce_reals(comm, VZ_SUM, &mass, 1);
    if (vz_cell_periodic_count(cell) == 3)
        cli_print("density    %.5g g/cm³\n",
                  VZ_U_PER_A3_TO_G_PER_CM3 * mass / vz_cell_volume(cell));
}

static void print_run(vz_h5 *file) {
    int64_t seed;
    vz_h5_get(file, "/parameters", "seed", VZ_H5_INT64, 0, &seed);
    VZ_AUTO_FREE char *text = vz_h5_get_text(file, "/parameters", "settings", 0);
    cli_print("thermo     %lld rows\nseed       %lld\nsettings   %s\n",
              (long long)vz_h5_shape_of(file, "/thermo/step").sizes[0], (long long)seed, text);
}

static vz_status describe_structures(vz_comm comm, const settings *keys) {
    VZ_AUTO(vz_structure_file_close) vz_structure_file file = {0};
    VZ_TRY(vz_source_open(comm, keys->input, &keys->reading, &file));
    file.hints.custom = VZ_ALL_CUSTOM_DATA;
    VZ_AUTO(vz_structure_free) vz_structure structure = {0};
    const int64_t frame = keys->reading.frame == VZ_UNSET ? 0 : keys->reading.frame;
    const bool is_empty = file.h5 && file.frames == 0;
    if (!is_empty)
        VZ_TRY(vz_structure_file_pick(&file, frame, &structure, NULL));
    for (bool found = !is_empty; found;)
        VZ_TRY(vz_structure_file_next(&file, NULL, NULL, &found));
    cli_print("%s: %s\nframes     %lld\n", keys->input, vz_structure_formats[file.format].name,
              (long long)file.next);
    if (!is_empty)
        print_structure(comm, &structure);
    if (file.h5 && vz_h5_has_format(file.h5, VZ_TRAJECTORY_FORMAT))
        print_run(file.h5);
    return VZ_OK;
}

static vz_status describe_model(vz_comm comm, const char *path) {
    VZ_AUTO(vz_potential_free) vz_potential potential = {0};
    VZ_TRY(vz_potential_load_any(comm, &(vz_node){.text = (char *)path, .path = (char *)path},
                                 &potential));
    VZ_AUTO_FREE char *names = vz_types_names(&potential.terms->types);
    cli_print("%s: %s\nmodel      %s\nelements   %s\n", path,
              potential.terms->predicts ? "tensor model" : "potential", potential.description,
              names);
    if (potential.terms->unassigned_labels)
        cli_print("labels     %s, which stand for no element\n",
                  potential.terms->unassigned_labels);
    return VZ_OK;
}

static vz_status describe_checkpoint(vz_comm comm, const char *path) {
    VZ_AUTO(vz_checkpoint_free) vz_checkpoint checkpoint = {0};
    VZ_AUTO(vz_structure_free) vz_structure structure = {0};
    VZ_TRY(vz_checkpoint_read(comm, path, &checkpoint, &structure));
    cli_print("%s: MD checkpoint, intact\nstep       %lld\nseed       %lld\n", path,
              (long long)checkpoint.step, (long long)checkpoint.seed);
    print_structure(comm, &structure);
    cli_print("\n%s", checkpoint.signature);
    return VZ_OK;
}

static bool has_format(const char *path, const char *format) {
    VZ_AUTO(vz_h5_discard) vz_h5 *file = NULL;
    return vz_h5_open(VZ_COMM_SELF, path, VZ_H5_READ, &file) == VZ_OK &&
           vz_h5_has_format(file, format);
}

static vz_status describe_statics(vz_comm comm, const char *path, const char *command) {
    VZ_AUTO(vz_h5_discard) vz_h5 *file = NULL;
    VZ_TRY(vz_h5_open(comm, path, VZ_H5_READ, &file));
    VZ_AUTO_FREE char *summary = vz_h5_get_text(file, "/", "summary", 0),
                      *given = vz_h5_get_text(file, "/parameters", "settings", 0);
    VZ_TRY(vz_h5_status(file));
    cli_print("%s: a result of %s\nsettings   %s\n%s", path, command, given, summary);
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
    const settings *keys = filled;
    if (!keys->input || vz_potential_recognise(keys->input))
        VZ_TRY(vz_options_refuse(vz_reading_options, given, "applies to a structure file"));
    if (!keys->input) {
        describe_machine(comm);
        return VZ_OK;
    }
    if (vz_potential_recognise(keys->input))
        return describe_model(comm, keys->input);
    if (vz_h5_recognise(keys->input) && strstr(keys->input, ".checkpoint."))
        VZ_TRY(vz_restart_verify(comm, keys->input));
    if (has_format(keys->input, VZ_CHECKPOINT_FORMAT))
        return describe_checkpoint(comm, keys->input);
    if (has_format(keys->input, VZ_PHONONS_FORMAT))
        return describe_statics(comm, keys->input, "phonons");
    if (has_format(keys->input, VZ_ELASTIC_FORMAT))
        return describe_statics(comm, keys->input, "elastic");
    bool described;
    VZ_TRY(cli_describe_eig_file(comm, keys->input, &described));
    return described ? VZ_OK : describe_structures(comm, keys);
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
