#include "io/model/model.h"

#include <math.h>

const double vz_universal_zbl[VZ_ZBL_FORM] = {0,       0,       0.18175, 3.1998,  0.50986,
                                              0.94229, 0.28022, 0.4029,  0.02817, 0.20162};

const int vz_nep_flag_degrees[VZ_NEP_FLAGS][3] = {{2, 2, 2}, {1, 1, 1}, {1, 1, 2},
                                                  {1, 2, 3}, {2, 3, 3}, {1, 3, 4}};

const char *const vz_model_targets[] = {"energy", "dipole", "polarizability"};

void vz_model_count_inputs(vz_model *model) {
    model->invariants = model->degree + (model->kind == VZ_MODEL_SPHERICAL);
    for (int flag = 0; flag < VZ_NEP_FLAGS; flag++)
        model->invariants += model->flags[flag];
    model->network.widths[0] = model->radial.channels + model->angular.channels * model->invariants;
}

size_t vz_model_network_size(const vz_network_shape *shape) {
    int size = shape->widths[shape->layers];
    for (int layer = 0; layer < shape->layers; layer++)
        size += (shape->widths[layer] + 1) * shape->widths[layer + 1];
    return (size_t)size;
}

size_t vz_model_part_size(const vz_model *model, const vz_model_part *part) {
    const int size = part->channels * part->basis * model->type_count * model->type_count;
    return (size_t)size;
}

size_t vz_model_zbl_size(const vz_model *model) {
    const size_t types = (size_t)model->type_count;
    return model->zbl == VZ_ZBL_FLEXIBLE ? VZ_ZBL_FORM * types * (types + 1) / 2 : 0;
}

static size_t second_output_size(const vz_model *model) {
    const size_t types = (size_t)model->type_count;
    if (model->target == VZ_PREDICTS_POLARIZABILITY)
        return types * (1 + vz_model_network_size(&model->network));
    return model->charge_mode ? types * (size_t)model->network.widths[1] + 1 : 0;
}

size_t vz_model_size(const vz_model *model) {
    const size_t per_type =
        1 + vz_model_network_size(&model->network) + 2 * (size_t)model->network.widths[0];
    return (size_t)model->type_count * per_type + vz_model_part_size(model, &model->radial) +
           vz_model_part_size(model, &model->angular) + second_output_size(model) +
           vz_model_zbl_size(model);
}

void vz_model_allocate(vz_model *model) {
    const size_t types = (size_t)model->type_count;
    model->offsets = model->numbers = VZ_NEW(double, vz_model_size(model));
    model->networks = model->offsets + types;
    model->radial.coefficients = model->networks + types * vz_model_network_size(&model->network);
    model->angular.coefficients =
        model->radial.coefficients + vz_model_part_size(model, &model->radial);
    double *second = model->angular.coefficients + vz_model_part_size(model, &model->angular);
    model->flexible_zbl = second + second_output_size(model);
    model->charge_weights = model->charge_mode ? second : NULL;
    model->born_scale = model->charge_mode ? model->flexible_zbl - 1 : NULL;
    const bool has_isotropic = model->target == VZ_PREDICTS_POLARIZABILITY;
    model->isotropic_offsets = has_isotropic ? second : NULL;
    model->isotropic_networks = has_isotropic ? second + types : NULL;
    model->range = model->flexible_zbl + vz_model_zbl_size(model);
    model->calibration = NULL;
}

void vz_model_free(vz_model *model) {
    free(model->numbers);
    free(model->calibration);
    model->numbers = model->calibration = NULL;
}

int vz_model_features(const vz_model *model) {
    return model->network.widths[0] + model->network.widths[model->network.layers] + 1;
}

size_t vz_model_calibration_size(const vz_model *model) {
    const size_t features = (size_t)vz_model_features(model);
    return 1 + features * (features + 1) / 2;
}

size_t vz_model_trained_size(const vz_model *model) {
    return (size_t)(model->flexible_zbl - model->numbers);
}

bool vz_model_has_range(const vz_model *model) {
    bool has_range = false;
    for (const double *bound = model->range; bound < model->numbers + vz_model_size(model); bound++)
        has_range |= *bound != 0;
    return has_range;
}

int vz_model_type(const vz_model *model, int element) {
    int type = 0;
    while (model->elements[type] != element)
        type++;
    return type;
}

double *vz_model_zbl_form(const vz_model *model, int s, int t) {
    const int low = VZ_MIN(s, t), high = VZ_MAX(s, t);
    return model->flexible_zbl +
           VZ_ZBL_FORM * (low * model->type_count - low * (low + 1) / 2 + high);
}

double vz_model_cutoff(const vz_model *model, const vz_model_part *part) {
    double largest = 0;
    for (int type = 0; type < model->type_count; type++)
        largest = fmax(largest, part->cutoffs[type]);
    return largest;
}

char *vz_model_describe(const vz_model *model) {
    vz_buffer text = {0};
    if (model->kind == VZ_MODEL_NEP)
        vz_buffer_print(&text, "NEP%d", model->version);
    else
        vz_buffer_print(&text, "spherical-harmonic network");
    if (model->target != VZ_PREDICTS_ENERGY)
        vz_buffer_print(&text, " of the %s", vz_model_targets[model->target]);
    if (model->charge_mode)
        vz_buffer_print(&text, " with charges (mode %d)", model->charge_mode);
    vz_buffer_print(&text, "%s, cutoffs %g and %g Å, l_max %d, %d descriptors, ",
                    model->zbl == VZ_ZBL_NONE ? ""
                    : model->charge_mode      ? " and ZBL"
                                              : " with ZBL",
                    vz_model_cutoff(model, &model->radial), vz_model_cutoff(model, &model->angular),
                    model->degree, model->network.widths[0]);
    for (int layer = 1; layer <= model->network.layers; layer++)
        vz_buffer_print(&text, "%s%d", layer > 1 ? " + " : "", model->network.widths[layer]);
    vz_buffer_print(&text, " neurons");
    return text.data;
}
