// The composition of a Si/Ge heterostructure as a function of depth: the height in a stack, or the
// distance from the centre of a dot or from the axis of a wire.
#pragma once

#include "core/atoms.h"
#include "core/options.h"

// The fractions of the sites that germanium and phosphorus take. Silicon has the rest.
typedef struct {
    double germanium, phosphorus;
} vz_alloy;

typedef struct {
    vz_alloy start, end; // they differ in a graded layer
    double thickness;    // Å; NaN while only `planes` is known
    int64_t planes;      // VZ_UNSET unless the user has counted them
    double width;        // Å, of the interface at its start
} vz_layer;

// The first layer starts at depth 0.
typedef struct {
    size_t count;
    vz_layer *layers;
    bool is_periodic; // the first layer follows the last again
} vz_profile;

// From a composition of Si, Ge and P; see composition.h.
vz_status vz_alloy_parse(const vz_node *node, vz_alloy *alloy);

// The composition halfway through a layer.
vz_alloy vz_layer_mean(const vz_layer *layer);

// Appends a layer, or a list of them. `width` is that of the interfaces that do not give their own.
vz_status vz_profile_parse(const vz_node *node, double width, vz_profile *profile);
void vz_profile_append(vz_profile *profile, vz_layer layer);
void vz_profile_free(vz_profile *profile);

double vz_profile_thickness(const vz_profile *profile);
vz_alloy vz_profile_at(const vz_profile *profile, double depth);

// Whether any site's element is left to chance.
bool vz_profile_is_random(const vz_profile *profile);

// Draws the atom's element, independently of all other atoms. The counts in a plane thus fluctuate
// as in a real alloy, which is what scatters the valley splittings of wells.
void vz_alloy_occupy(vz_alloy alloy, uint64_t seed, vz_atom *atom);
