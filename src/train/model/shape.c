#include "train/model/shape.h"

#include "core/number.h"
#include "io/model/nep_file.h"
#include "train/model/widen.h"

#include <string.h>

static const char *const kind_names[] = {"spherical", "nep", NULL};

// Radial and angular; the channels by the kind of model.
static const double usual_channels[][2] = {{9, 5}, {8, 7}}, usual_basis[] = {13, 11};

static const double usual_cutoffs[] = {6, 5}, sparse_cutoffs[] = {VZ_PROBE_CUTOFF, VZ_PROBE_CUTOFF};
// Those of the NEP for a large set of small clusters.
static const double cluster_cutoffs[] = {11, 11}, cluster_channels[] = {8, 10},
                    cluster_basis[] = {17, 17};

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(vz_shape_settings, name)

const vz_option vz_shape_options[] = {
    {"model", VZ_OPTION_CHOICE, offsetof(vz_shape_settings, kind),
     "The kind of model. Default: that of 'start'; nep with 'charge_mode' or a tensor as 'target'; "
     "else spherical.",
     .choices = kind_names},
    {KEY(cutoff, REALS),
     "One cutoff, or [radial,angular]. Default: [6,5], or 8 for small clusters.", "Å",
     .sign = VZ_POSITIVE, .most = VZ_MAX_CUTOFF, .longest = 2},
    {KEY(channels, INTEGERS),
     "Radial functions and angular channels. Default: [9,5], or [8,7] for nep.",
     .sign = VZ_POSITIVE, .most = VZ_MAX_BASIS, .longest = 2},
    {KEY(l_max, INTEGER), "The largest degree of the harmonics. Default: 9, or 4 for nep.",
     .sign = VZ_NOT_NEGATIVE, .most = VZ_MAX_DEGREE},
    {KEY(neurons, INTEGERS),
     "Of each hidden layer. Default: [30,30], or for nep one of 36, or of 96 if there are over "
     "100,000 atoms per element. If those are in small clusters, a nep has 112, cutoff=11, "
     "channels=[8,10] and basis=17. A tensor has 20.",
     .sign = VZ_POSITIVE, .most = VZ_MAX_NEURONS - 1, .longest = VZ_MAX_LAYERS},
    {KEY(power, INTEGER), "Spherical: the power of r in the exponentials, 1 or 2. Default: 2.",
     .sign = VZ_POSITIVE, .most = 2},
    {KEY(radial_exponents, NODE),
     "Spherical: a list with each radial function's η. Default: a series that suits the cutoff."},
    {KEY(angular_exponents, NODE), "Spherical: likewise, each angular channel's ξ."},
    {KEY(basis, INTEGERS), "NEP: radial and angular basis functions. Default: [13,11].",
     .sign = VZ_POSITIVE, .most = VZ_MAX_BASIS, .longest = 2},
    {KEY(many_body, NODE),
     "NEP: a list of the terms 222, 1111, 112, 123, 233 and 134. Default: "
     "all that l_max allows but 1111, which extrapolates badly; for a tensor, 222."},
    {KEY(zbl, REAL),
     "Where the short-range repulsion ends; 0 for none. Default: near each pair of "
     "elements' shortest distance in the data.",
     "Å", .sign = VZ_NOT_NEGATIVE, .most = VZ_MAX_CUTOFF},
    {KEY(charge_mode, INTEGER),
     "NEP: give it charges (qNEP), with their whole Ewald sum for 1, or its reciprocal part for 2. "
     "Default: 0, for none.",
     .sign = VZ_NOT_NEGATIVE, .most = 2},
    {0}};

// The radial (0) or angular (1) entry of a key that may give one number for both.
static double part_value(const vz_reals *given, int part, const double fallback[2]) {
    return given->count ? given->values[VZ_MIN(part, given->count - 1)] : fallback[part];
}

// From nearly flat to a function that only the nearest neighbours feel.
static void choose_exponents(int power, int index, double shortest, vz_model_part *part) {
    const double steepest[2][2] = {{12, 9}, {10, 6}}; // by power and part
    const double cutoff = part->cutoffs[0], low = 0.5 / pow(cutoff, power);
    const double high = steepest[power - 1][index] / pow(cutoff * fmax(shortest, 0.5), power / 2.0);
    for (int k = 0; k < part->basis; k++) {
        const double place = part->basis > 1 ? (double)k / (part->basis - 1) : 0.5;
        part->exponents[k] = round(1e4 * (low + (high - low) * pow(place, 1.5))) / 1e4;
    }
}

static vz_status parse_exponents(const vz_node *node, bool count_is_given, vz_model_part *part) {
    VZ_REQUIRE(node->kind == VZ_NODE_LIST && node->count >= 1 && node->count <= VZ_MAX_BASIS,
               "expected a list of up to %d numbers", VZ_MAX_BASIS);
    VZ_REQUIRE(!count_is_given || (int)node->count == part->channels,
               "has %zu numbers, but 'channels' asks for %d", node->count, part->channels);
    part->channels = part->basis = (int)node->count;
    for (int k = 0; k < part->basis; k++) {
        const char *text = node->children[k].text;
        VZ_REQUIRE(text && vz_parse_real(text, &part->exponents[k]) && part->exponents[k] >= 0 &&
                       part->exponents[k] <= 100,
                   "expected numbers from 0 to 100");
    }
    return VZ_OK;
}

// Small clusters and molecules cost little at any cutoff, and gain from a long one.
static bool is_sparse(const vz_data_outline *outline) {
    return outline->neighbours < 30;
}

static bool is_large(const vz_data_outline *outline, const vz_model *model) {
    return outline->atoms / model->type_count > 100000;
}

// Enough of them support a NEP that is as large as GPUMD allows.
static bool has_many_clusters(const vz_shape_settings *keys, const vz_data_outline *outline,
                              const vz_model *model) {
    return model->kind == VZ_MODEL_NEP && is_sparse(outline) && is_large(outline, model) &&
           !keys->has_one_size && keys->target == VZ_PREDICTS_ENERGY;
}

static vz_status make_part(const vz_shape_settings *keys, const vz_data_outline *outline, int index,
                           vz_model *model) {
    const bool is_wide = has_many_clusters(keys, outline, model);
    const double *cutoffs = is_wide              ? cluster_cutoffs
                            : is_sparse(outline) ? sparse_cutoffs
                                                 : usual_cutoffs;
    vz_model_part *part = index ? &model->angular : &model->radial;
    for (int type = 0; type < model->type_count; type++)
        part->cutoffs[type] = part_value(&keys->cutoff, index, cutoffs);
    part->basis = part->channels = (int)part_value(
        &keys->channels, index, is_wide ? cluster_channels : usual_channels[model->kind]);
    const vz_node *exponents = index ? keys->angular_exponents : keys->radial_exponents;
    if (model->kind == VZ_MODEL_NEP)
        part->basis = (int)part_value(&keys->basis, index, is_wide ? cluster_basis : usual_basis);
    else if (exponents)
        VZ_TRY(vz_node_context(parse_exponents(exponents, keys->channels.count, part), exponents));
    else
        choose_exponents(model->power, index, outline->shortest, part);
    return VZ_OK;
}

static vz_status parse_many_body(const vz_node *node, vz_model *model) {
    static const char *const names[VZ_NEP_FLAGS] = {"222", "1111", "112", "123", "233", "134"};
    VZ_REQUIRE(node->kind == VZ_NODE_LIST, "expected a list such as [222,1111]");
    for (size_t c = 0; c < node->count; c++) {
        const char *text = node->children[c].text ? node->children[c].text : "a list";
        int flag = 0;
        while (flag < VZ_NEP_FLAGS && strcmp(text, names[flag]) != 0)
            flag++;
        VZ_REQUIRE(flag < VZ_NEP_FLAGS, "expected 222, 1111, 112, 123, 233 or 134, not '%.40s'",
                   text);
        VZ_REQUIRE(model->degree >= vz_nep_flag_degrees[flag][2],
                   "%s needs an l_max of at least %d", text, vz_nep_flag_degrees[flag][2]);
        model->flags[flag] = true;
    }
    return VZ_OK;
}

static void set_usual_many_body(vz_model *model) {
    for (int flag = 0; flag < VZ_NEP_FLAGS; flag++)
        model->flags[flag] =
            (model->target == VZ_PREDICTS_ENERGY ? flag != VZ_NEP_1111 : flag == VZ_NEP_222) &&
            model->degree >= vz_nep_flag_degrees[flag][2];
}

static vz_status make_nep(const vz_shape_settings *keys, const vz_data_outline *outline,
                          vz_model *model) {
    VZ_REQUIRE(keys->power == VZ_UNSET && !keys->radial_exponents && !keys->angular_exponents,
               "'power' and the exponents are for model=spherical");
    VZ_REQUIRE(keys->neurons.count <= 1, "neurons: model=nep has one hidden layer");
    model->version = 4;
    // A tensor gives a frame only a few labels, so a larger model would overfit.
    const bool is_tensor = keys->target != VZ_PREDICTS_ENERGY;
    const int neurons = is_tensor                                 ? 20
                        : has_many_clusters(keys, outline, model) ? 112
                        : is_large(outline, model)                ? 96
                                                                  : 36;
    model->network = (vz_network_shape){1, {0, neurons}};
    model->degree = keys->l_max == VZ_UNSET ? 4 : (int)keys->l_max;
    VZ_REQUIRE(model->degree <= VZ_NEP_MAX_DEGREE, "l_max: the limit for model=nep is %d",
               VZ_NEP_MAX_DEGREE);
    const bool is_flexible =
        model->type_count > 1 &&
        (keys->always_flexible || model->type_count <= VZ_GPUMD_FLEXIBLE_ZBL_TYPES);
    model->zbl = keys->zbl == 0 || keys->target != VZ_PREDICTS_ENERGY ? VZ_ZBL_NONE
                 : is_flexible                                        ? VZ_ZBL_FLEXIBLE
                                                                      : VZ_ZBL_UNIVERSAL;
    if (keys->many_body)
        return vz_node_context(parse_many_body(keys->many_body, model), keys->many_body);
    set_usual_many_body(model);
    return VZ_OK;
}

static vz_status make_spherical(const vz_shape_settings *keys, vz_model *model) {
    VZ_REQUIRE(!keys->basis.count && !keys->many_body, "'basis' and 'many_body' are for model=nep");
    model->network = (vz_network_shape){2, {0, 30, 30}};
    model->degree = keys->l_max == VZ_UNSET ? 9 : (int)keys->l_max;
    model->power = keys->power == VZ_UNSET ? 2 : (int)keys->power;
    model->zbl = VZ_ZBL_FLEXIBLE;
    return VZ_OK;
}

vz_status vz_shape_make_model(const vz_shape_settings *keys, const vz_types *types,
                              const vz_data_outline *outline, vz_model *model) {
    const bool is_tensor = keys->target != VZ_PREDICTS_ENERGY, has_charges = keys->charge_mode > 0;
    const vz_model_kind usual = is_tensor || has_charges ? VZ_MODEL_NEP : VZ_MODEL_SPHERICAL;
    *model =
        (vz_model){.kind = keys->kind < 0 ? usual : (vz_model_kind)keys->kind,
                   .type_count = types->count,
                   .target = keys->target,
                   .charge_mode = has_charges ? (vz_charge_mode)keys->charge_mode : VZ_NO_CHARGES};
    VZ_REQUIRE(model->kind == VZ_MODEL_NEP || usual != VZ_MODEL_NEP, "%s: needs model=nep",
               is_tensor ? "target" : "charge_mode");
    memcpy(model->elements, types->elements, sizeof model->elements);
    VZ_TRY(model->kind == VZ_MODEL_NEP ? make_nep(keys, outline, model)
                                       : make_spherical(keys, model));
    VZ_TRY(make_part(keys, outline, 0, model));
    VZ_TRY(make_part(keys, outline, 1, model));
    VZ_REQUIRE(model->angular.cutoffs[0] <= model->radial.cutoffs[0],
               "cutoff: the angular one may not be above the radial one");
    VZ_REQUIRE(!(keys->zbl > model->angular.cutoffs[0]), "zbl: must be within the angular cutoff");
    for (int layer = 0; layer < keys->neurons.count; layer++) {
        model->network.layers = layer + 1;
        model->network.widths[layer + 1] = (int)keys->neurons.values[layer];
    }
    vz_model_count_inputs(model);
    vz_model_allocate(model);
    return VZ_OK;
}

void vz_shape_widen(vz_model *model) {
    const double *channels = usual_channels[VZ_MODEL_NEP];
    vz_model usual = {.radial = {(int)channels[0], (int)usual_basis[0]},
                      .angular = {(int)channels[1], (int)usual_basis[1]},
                      .degree = model->degree};
    set_usual_many_body(&usual);
    vz_model_widen(model, &usual);
}

vz_status vz_shape_check_unused(const vz_node *given, const vz_shape_settings *keys,
                                const vz_model *model) {
    VZ_REQUIRE(keys->kind < 0 || keys->kind == (int)model->kind,
               "model: 'start' is of the kind %s; teacher=MODEL carries a model over to another",
               kind_names[model->kind]);
    for (const vz_option *option = vz_shape_options + 1; option->key; option++)
        VZ_REQUIRE(!vz_node_find(given, option->key),
                   "%s: the model's shape comes from 'start' and cannot change", option->key);
    return VZ_OK;
}
