#include "cli/command.h"

#include "io/structure/xyz.h"
#include "structure/recipe.h"

typedef struct {
    vz_recipe recipe;
    cli_output_settings file;
} settings;

static const vz_option options[] = {VZ_KEYS_OF(settings, recipe, vz_recipe_options),
                                    VZ_KEYS_OF(settings, file, cli_output_options),
                                    {0}};

static vz_status run(vz_comm comm, void *filled, const vz_node *given) {
    settings *keys = filled;
    VZ_TRY(cli_check_ending(&keys->file, ".xyz"));
    VZ_AUTO_FREE char *path = cli_output_path(&keys->file, &cli_build, ".xyz");
    VZ_TRY(CLI_CLAIM(comm, given, keys->file, {path, VZ_FILE_PLAIN}));
    vz_draw_seed(comm, &keys->recipe.build.seed);
    VZ_AUTO(vz_structure_free) vz_structure structure = {0};
    VZ_TRY(vz_recipe_make(comm, &keys->recipe, given, &structure));
    const bool is_random = structure.is_random;
    VZ_AUTO_FREE char *seed = vz_format("seed=%lld", (long long)keys->recipe.build.seed);
    VZ_TRY(vz_xyz_save(comm, path, &structure, is_random ? seed : NULL));
    VZ_AUTO_FREE char *formula = vz_structure_formula(comm, &structure);
    cli_print("%s: %lld atoms, %s%s%s\n", path, (long long)structure.total, formula,
              is_random ? ", " : "", is_random ? seed : "");
    double charge = 0;
    for (size_t i = 0; i < structure.count; i++)
        charge += structure.atoms[i].charge;
    vz_comm_reduce_reals(comm, VZ_SUM, &charge, 1);
    if (fabs(charge) > 0.01)
        cli_print("It is not neutral: its charges add up to %+.6g e.\n", charge);
    return VZ_OK;
}

const cli_command cli_build = {
    .name = "build",
    .summary = "Builds a crystal, slab, particle, wire, polycrystal or liquid, or edits one; "
               "writes NAME.xyz.",
    .example = "shape=icosahedron element=Au shells=4 output=au147",
    .options = options,
    .settings_size = sizeof(settings),
    .run = run,
};
