#include "structure/heterostructures/profile.h"

#include "core/random.h"
#include "structure/composition.h"

enum { SI = 14, P = 15, GE = 32, MOST_LAYERS = 1000 };

#define SIGMOID_REACH 6 // widths, beyond which an interface changes a fraction by under 1e-10

typedef struct {
    const vz_node *element, *graded_to;
    double thickness, interface_width;
    int64_t planes;
} layer_keys;

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(layer_keys, name)

static const vz_option layer_options[] = {
    {KEY(element, NODE), "It is Si, Ge or an alloy such as {Si: 0.7, Ge: 0.3}.", .required = true},
    {KEY(graded_to, NODE)},
    {KEY(thickness, REAL), .unit = "Å", .sign = VZ_POSITIVE, .most = 1e5},
    {KEY(planes, INTEGER), .sign = VZ_POSITIVE, .most = 1e5},
    {KEY(interface_width, REAL), .unit = "Å", .sign = VZ_NOT_NEGATIVE, .most = 1e4},
    {0}};

vz_status vz_alloy_parse(const vz_node *node, vz_alloy *alloy) {
    vz_composition composition;
    VZ_TRY(vz_composition_parse(node, &composition));
    *alloy = (vz_alloy){0};
    for (int e = 0; e < composition.count; e++) {
        const int element = composition.elements[e];
        if (element == GE)
            alloy->germanium = composition.shares[e];
        else if (element == P)
            alloy->phosphorus = composition.shares[e];
        else if (element != SI)
            return VZ_BAD_VALUE(node, "dots, wires and stacks are made of Si, Ge and P, not %s",
                                vz_element_symbol(element));
    }
    return VZ_OK;
}

// Equal ends give exactly themselves.
static vz_alloy blend(vz_alloy from, vz_alloy to, double t) {
    return (vz_alloy){from.germanium + t * (to.germanium - from.germanium),
                      from.phosphorus + t * (to.phosphorus - from.phosphorus)};
}

vz_alloy vz_layer_mean(const vz_layer *layer) {
    return blend(layer->start, layer->end, 0.5);
}

void vz_profile_append(vz_profile *profile, vz_layer layer) {
    VZ_RESIZE(profile->layers, profile->count + 1);
    profile->layers[profile->count++] = layer;
}

static vz_status parse_layer(const vz_node *node, double width, vz_profile *profile) {
    VZ_REQUIRE(node->kind == VZ_NODE_MAP, "expected a map such as {element: Si, thickness: 50}");
    layer_keys keys;
    VZ_TRY(vz_options_parse(layer_options, node, &keys));
    VZ_REQUIRE(!isnan(keys.thickness) || keys.planes != VZ_UNSET,
               "the key 'thickness' is missing. It is in Å.");
    VZ_REQUIRE(isnan(keys.thickness) || keys.planes == VZ_UNSET,
               "give 'thickness' or 'planes', not both");
    vz_layer layer = {.thickness = keys.thickness,
                      .planes = keys.planes,
                      .width = isnan(keys.interface_width) ? width : keys.interface_width};
    VZ_TRY(vz_alloy_parse(keys.element, &layer.start));
    VZ_TRY(vz_alloy_parse(keys.graded_to ? keys.graded_to : keys.element, &layer.end));
    vz_profile_append(profile, layer);
    return VZ_OK;
}

vz_status vz_profile_parse(const vz_node *node, double width, vz_profile *profile) {
    if (node->kind != VZ_NODE_LIST)
        return vz_node_context(parse_layer(node, width, profile), node);
    if (node->count < 1 || node->count > MOST_LAYERS)
        return VZ_BAD_VALUE(node, "expected from 1 to %d layers", MOST_LAYERS);
    for (size_t l = 0; l < node->count; l++) {
        const vz_status status = parse_layer(&node->children[l], width, profile);
        VZ_TRY(vz_node_context(vz_error_context(status, "layer %zu", l + 1), node));
    }
    return VZ_OK;
}

void vz_profile_free(vz_profile *profile) {
    free(profile->layers);
    *profile = (vz_profile){0};
}

double vz_profile_thickness(const vz_profile *profile) {
    double sum = 0;
    for (size_t l = 0; l < profile->count; l++)
        sum += profile->layers[l].thickness;
    return sum;
}

// How far an interface has been passed at this distance beyond it: 1/(1 + exp(−4 s/w)). The
// tangent at its middle rises from 0 to 1 over the width w. A site on a sharp one lies before it.
static double sigmoid(double beyond, double width) {
    return width > 0 ? (1 + tanh(2 * beyond / width)) / 2 : beyond > 1e-9;
}

// The periods on either side whose interfaces are felt.
static int images_of(const vz_profile *profile, double period) {
    double widest = 0;
    for (size_t l = 0; l < profile->count && profile->is_periodic; l++)
        widest = fmax(widest, profile->layers[l].width);
    return (int)ceil(SIGMOID_REACH * widest / period);
}

// Each interface changes the composition from one layer's to the next one's, by its sigmoid. The
// tail of a wide interface is cut where it would overtake an earlier, narrower one, so that no
// layer gets a negative weight.
vz_alloy vz_profile_at(const vz_profile *profile, double depth) {
    const double period = vz_profile_thickness(profile);
    const int images = images_of(profile, period);
    vz_alloy sum = {0}, previous = {0};
    double start = -images * period, passed = 1;
    for (size_t n = 0; n < (size_t)(2 * images + 1) * profile->count; n++) {
        const vz_layer *layer = &profile->layers[n % profile->count];
        const double beyond = depth - start;
        const vz_alloy own =
            blend(layer->start, layer->end, fmin(fmax(beyond / layer->thickness, 0), 1));
        passed = n == 0 ? 1 : fmin(passed, sigmoid(beyond, layer->width));
        sum.germanium += passed * (own.germanium - previous.germanium);
        sum.phosphorus += passed * (own.phosphorus - previous.phosphorus);
        previous = own;
        start += layer->thickness;
    }
    return sum;
}

static bool are_alike(vz_alloy a, vz_alloy b) {
    return a.germanium == b.germanium && a.phosphorus == b.phosphorus;
}

bool vz_profile_is_random(const vz_profile *profile) {
    for (size_t l = 0; l < profile->count; l++) {
        const vz_layer *layer = &profile->layers[l];
        const vz_alloy own = layer->start, pure = {rint(own.germanium), rint(own.phosphorus)};
        const vz_layer *before = &profile->layers[(l + profile->count - 1) % profile->count];
        const bool is_blurred = layer->width > 0 && (l > 0 || profile->is_periodic);
        if (!are_alike(own, pure) || !are_alike(own, layer->end) ||
            (is_blurred && !are_alike(own, before->end)))
            return true;
    }
    return false;
}

void vz_alloy_occupy(vz_alloy alloy, uint64_t seed, vz_atom *atom) {
    double draws[4];
    vz_random_uniform((vz_random){seed, VZ_RANDOM_ALLOY}, 0, (uint64_t)atom->id, draws);
    atom->element = draws[0] < alloy.germanium                      ? GE
                    : draws[0] < alloy.germanium + alloy.phosphorus ? P
                                                                    : SI;
    atom->mass = vz_element_mass(atom->element);
}
