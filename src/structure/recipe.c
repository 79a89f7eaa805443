#include "structure/recipe.h"

#include "structure/edits/merge.h"
#include "structure/edits/repeat.h"
#include "structure/heterostructures/surface.h"

#include <string.h>

enum { MOST_PARTS = 10000 };

#define USUAL_CLEARANCE 1.0 // Å

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(vz_recipe, name)
#define GROUP(name, table)                                                                         \
    .type = VZ_OPTION_GROUP, .offset = offsetof(vz_recipe, name), .group = table

const vz_option vz_recipe_options[] = {
    {GROUP(build, vz_build_options)},
    {KEY(input, NODE), "Instead of a shape: a structure file."},
    {GROUP(reading, vz_reading_options)},
    {KEY(merge, NODE), "Instead of a shape: a list of parts, each a file or a map of these keys."},
    {KEY(repeat, INTEGERS),
     "Repeats the structure along its cell's vectors: [nx,ny,nz], or n along each periodic one.",
     .longest = 3, .sign = VZ_POSITIVE, .most = 1e6},
    {GROUP(defects, vz_defect_options)},
    {KEY(fix_surface, BOOL),
     "Si and Ge: fixes the atoms with fewer than four bonds, as dynamics with keating needs.",
     .fallback = "false"},
    {GROUP(placement, vz_placement_options)},
    {0}};

static vz_status check_keys(const vz_recipe *recipe, const vz_node *given) {
    const bool has_shape = recipe->build.shape >= 0;
    const int sources = has_shape + (recipe->input != NULL) + (recipe->merge != NULL);
    VZ_REQUIRE(sources > 0, "the key 'shape' is missing. %s Or give 'input' or 'merge'.",
               vz_build_options[0].help);
    VZ_REQUIRE(sources == 1, "give only one of 'shape', 'input' and 'merge'");
    for (const vz_option *option = vz_build_options; option->key && !has_shape; option++)
        VZ_REQUIRE(!vz_node_find(given, option->key) || strcmp(option->key, "seed") == 0 ||
                       strcmp(option->key, "clearance") == 0,
                   "'%s' applies only to a shape", option->key);
    for (const vz_option *option = vz_reading_options; option->key && !recipe->input; option++)
        VZ_REQUIRE(!vz_node_find(given, option->key) || strcmp(option->key, "pbc") == 0,
                   "'%s' applies only to a file given by 'input'", option->key);
    VZ_REQUIRE(!recipe->input || !vz_node_find(given, "clearance"),
               "'clearance' applies only to 'merge', grains and molecules");
    return VZ_OK;
}

// Part p has the seed + p, so that equal alloy particles are arranged differently.
static vz_status merge(vz_comm comm, const vz_recipe *recipe, vz_structure *structure) {
    const vz_node *list = recipe->merge;
    VZ_REQUIRE(
        list->kind == VZ_NODE_LIST && list->count >= 1 && list->count <= MOST_PARTS,
        "expected a list of up to %d parts, such as [a.xyz, {input: b.xyz, shift: [20,0,0]}]",
        MOST_PARTS);
    VZ_AUTO_FREE vz_structure *parts = VZ_NEW(vz_structure, list->count);
    vz_status status = VZ_OK;
    for (size_t p = 0; p < list->count && status == VZ_OK; p++) {
        const vz_source_settings part = {&list->children[p], VZ_PLAIN_READING};
        const int64_t seed = (int64_t)(((uint64_t)recipe->build.seed + p) & INT64_MAX);
        status = vz_error_context(vz_source_make(comm, &part, seed, &parts[p]), "part %zu", p + 1);
    }
    const double clearance = recipe->build.clearance;
    if (status == VZ_OK)
        status = vz_merge(comm, parts, list->count, isnan(clearance) ? USUAL_CLEARANCE : clearance,
                          structure);
    structure->seed = recipe->build.seed;
    for (size_t p = 0; p < list->count; p++)
        vz_structure_free(&parts[p]);
    return status;
}

vz_status vz_recipe_make(vz_comm comm, const vz_recipe *recipe, const vz_node *given,
                         vz_structure *structure) {
    VZ_TRY(check_keys(recipe, given));
    if (recipe->input) {
        const vz_source_settings file = {recipe->input, recipe->reading};
        VZ_TRY(vz_source_make(comm, &file, recipe->build.seed, structure));
    } else if (recipe->merge) {
        VZ_TRY(vz_node_context(merge(comm, recipe, structure), recipe->merge));
        if (recipe->reading.pbc)
            VZ_TRY(vz_source_set_pbc(recipe->reading.pbc, &structure->cell));
    } else {
        VZ_TRY(vz_build(comm, &recipe->build, recipe->reading.pbc, structure));
    }
    if (recipe->repeat.count > 0)
        VZ_TRY(vz_error_context(vz_repeat(comm, recipe->repeat, structure), "repeat"));
    VZ_TRY(vz_defects_apply(comm, &recipe->defects, recipe->build.seed, structure));
    if (recipe->fix_surface)
        VZ_TRY(vz_error_context(vz_surface_fix(comm, structure), "fix_surface"));
    return vz_placement_apply(comm, &recipe->placement, structure);
}
