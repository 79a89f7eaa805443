// The keys of `build`: a shape, a file or merged parts, and then copies, defects, a rotation and a
// shift. A part is itself a source (source.h), so the two modules descend recursively through the
// keys.
#pragma once

#include "structure/edits/defects.h"
#include "structure/edits/placement.h"
#include "structure/shapes/build.h"
#include "structure/source.h"

typedef struct {
    vz_build_settings build;
    const vz_node *input, *merge;
    vz_reading_settings reading;
    vz_reals repeat;
    vz_defects defects;
    bool fix_surface;
    vz_placement placement;
} vz_recipe;

extern const vz_option vz_recipe_options[];

// `given` is the map from which the recipe was filled. Its seed must be set.
vz_status vz_recipe_make(vz_comm comm, const vz_recipe *recipe, const vz_node *given,
                         vz_structure *structure);
