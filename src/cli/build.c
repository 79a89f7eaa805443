#include "cli/command.h"

#include "io/xyz.h"
#include "structure/build.h"
#include "structure/source.h"

typedef struct {
    vz_build_settings build;
    cli_output_settings file;
} settings;

static const vz_option options[] = {CLI_GROUP(settings, build, vz_build_options),
                                    CLI_GROUP(settings, file, cli_output_options),
                                    {0}};

static vz_status run(vz_comm comm, void *filled, const vz_node *given) {
    (void)given;
    settings *keys = filled;
    VZ_AUTO_FREE char *path = cli_output_path(&keys->file, &cli_build, ".xyz");
    VZ_TRY(vz_output_check(comm, path, keys->file.overwrite));
    cli_draw_seed(comm, &keys->build.seed);
    VZ_AUTO(vz_structure_free) vz_structure structure = {0};
    VZ_TRY(vz_build(comm, &keys->build, &structure));
    const bool is_random = structure.is_random;
    VZ_AUTO_FREE char *seed = vz_format("seed=%lld", (long long)keys->build.seed);
    VZ_TRY(vz_xyz_save(comm, path, &structure, is_random ? seed : NULL));
    VZ_AUTO_FREE char *formula = vz_structure_formula(comm, &structure);
    cli_print("%s: %lld atoms, %s%s%s\n", path, (long long)structure.total, formula,
              is_random ? ", " : "", is_random ? seed : "");
    return VZ_OK;
}

const cli_command cli_build = {
    .name = "build",
    .summary = "Builds a crystal, a slab, a particle or a dot, and writes NAME.xyz.",
    .example = "shape=icosahedron element=Au shells=4 output=au147",
    .options = options,
    .settings_size = sizeof(settings),
    .run = run,
};
