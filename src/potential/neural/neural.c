#include "potential/neural/neural.h"

#include "io/model/model_file.h"
#include "potential/family.h"
#include "potential/neural/charges.h"
#include "potential/neural/neural_device.h"
#include "potential/neural/neural_gpu.h"
#include "potential/neural/neural_zbl.h"

#include <string.h>

VZ_SIMD_DECLARE(vz_force_kernel, vz_neural_kernel);
VZ_SIMD_DECLARE(vz_force_kernel, vz_charges_kernel);
VZ_SIMD_DECLARE(vz_force_kernel, vz_charged_forces_kernel);

// Tables are gathered in double precision and narrowed at the end.
typedef struct {
    const vz_model *model;
    int types, type_stride;
    int model_types[VZ_LAST_ELEMENT]; // of each type present
    vz_buffer values;
} builder;

// Adds zeros, which stay in place until the next call.
static double *take(builder *in, int count, size_t *place) {
    *place = in->values.size / sizeof(double);
    const size_t size = (size_t)count * sizeof(double);
    return memset(vz_buffer_extend(&in->values, size), 0, size);
}

static void add_network(builder *in, const double *networks, int s, size_t *place) {
    const vz_network_shape *shape = &in->model->network;
    const double *w = networks + (size_t)s * vz_model_network_size(shape);
    for (int layer = 0; layer < shape->layers; layer++) {
        const int inputs = shape->widths[layer], neurons = shape->widths[layer + 1];
        const int padded = vz_round_up(inputs, VZ_TILE);
        const double *b = w + neurons * inputs, *next = b + neurons; // v, after the last layer
        double *tiles = take(in, vz_layer_size(inputs, neurons), layer ? &(size_t){0} : place);
        for (int h = 0; h < neurons; h++) {
            double *column = tiles + vz_layer_size(inputs, h - h % VZ_TILE) + h % VZ_TILE;
            for (int d = 0; d < inputs; d++)
                column[d * VZ_TILE] = w[h * inputs + d];
            column[padded * VZ_TILE] = b[h];
            column[(padded + 1) * VZ_TILE] = layer == shape->layers - 1 ? next[h] : 0;
        }
        w = next;
    }
}

// Returns whether any of it is known.
static bool add_range(builder *in, int s, vz_neural_centre *centre) {
    const int inputs = in->model->network.widths[0];
    const double *low = in->model->range + s * 2 * inputs, *high = low + inputs;
    double *range = take(in, 2 * inputs, &centre->range);
    bool is_known = false;
    for (int d = 0; d < inputs; d++)
        if (high[d] > low[d]) {
            range[2 * d] = (low[d] + high[d]) / 2;
            range[2 * d + 1] = 1 / (high[d] - low[d]);
            is_known = true;
        }
    return is_known;
}

static void add_copy(builder *in, const double *values, int count, size_t *place) {
    memcpy(take(in, count, place), values, (size_t)count * sizeof *values);
}

static void add_outputs(builder *in, int s, vz_neural_centre *centre) {
    const vz_model *model = in->model;
    add_network(in, model->networks, s, &centre->network);
    centre->energy_offset = model->offsets[s];
    if (model->isotropic_networks) {
        add_network(in, model->isotropic_networks, s, &centre->isotropic_network);
        centre->energy_offset = model->isotropic_offsets[s]; // that of U has no effect
    }
    const int neurons = model->network.widths[1];
    if (model->charge_mode)
        memcpy(take(in, vz_round_up(neurons, VZ_TILE), &centre->charge_weights),
               model->charge_weights + s * neurons, (size_t)neurons * sizeof(double));
}

static double pair_cutoff(const vz_model_part *part, int s, int t) {
    return (part->cutoffs[s] + part->cutoffs[t]) / 2;
}

// Returns the largest cutoff.
static double add_part(builder *in, const vz_model_part *part, int s, size_t *inverse_cutoffs,
                       size_t *mix) {
    double largest = 0, *inverses = take(in, in->type_stride, inverse_cutoffs);
    for (int t = 0; t < in->types; t++) {
        inverses[t] = 1 / pair_cutoff(part, s, in->model_types[t]);
        largest = fmax(largest, pair_cutoff(part, s, in->model_types[t]));
    }
    const int all = in->model->type_count;
    double *coefficients = take(in, part->basis * part->channels * in->type_stride, mix);
    for (int t = 0; t < in->types; t++)
        for (int n = 0; n < part->channels; n++)
            for (int k = 0; k < part->basis; k++) {
                const double c = part->coefficients[((n * part->basis + k) * all + s) * all +
                                                    in->model_types[t]];
                const double constant = in->model->kind == VZ_MODEL_NEP ? c / 2 : 0;
                coefficients[n * in->type_stride + t] += constant;
                coefficients[(k * part->channels + n) * in->type_stride + t] += c - constant;
            }
    return largest;
}

static void add_zbl(builder *in, int s, vz_neural_centre *centre) {
    double *table = take(in, VZ_ZBL_COUNT * in->type_stride, &centre->zbl);
    for (int t = 0; t < in->types && in->model->zbl != VZ_ZBL_NONE; t++) {
        double parameters[VZ_ZBL_COUNT];
        const double range = vz_neural_zbl_pair(in->model, s, in->model_types[t], parameters);
        centre->zbl_cutoff = fmax(centre->zbl_cutoff, range + VZ_CUTOFF_SLACK);
        for (int p = 0; p < VZ_ZBL_COUNT; p++)
            table[p * in->type_stride + t] = parameters[p];
    }
}

static void add_real_space(builder *in, vz_precision precision, vz_neural_tables *head) {
    const int terms = precision == VZ_DOUBLE ? VZ_SMEARING_TERMS : VZ_MIXED_SMEARING_TERMS;
    const double cutoff = head->coulomb_cutoff = vz_model_cutoff(in->model, &in->model->radial);
    vz_smeared_coulomb_fit(vz_charges_splitting(cutoff), cutoff, terms,
                           take(in, terms, &head->smearing));
}

static vz_neural_tables *narrow(const vz_neural_tables *head, const vz_buffer *values,
                                vz_precision precision) {
    vz_neural_tables *tables = vz_alloc(1, sizeof *tables + values->size);
    *tables = *head;
    const double *wide = (const double *)(void *)values->data;
    for (size_t v = 0; v < values->size / sizeof *wide; v++)
        if (precision == VZ_DOUBLE)
            tables->values[v] = wide[v];
        else
            memcpy((char *)tables->values + v * sizeof(float), &(float){(float)wide[v]},
                   sizeof(float));
    return tables;
}

static void estimate_costs(const vz_neural_tables *tables, vz_evaluator *evaluator) {
    const vz_neural_shape *shape = &tables->shape;
    const int harmonics = shape->degree * (shape->degree + 2);
    const int *widths = tables->network.widths;
    evaluator->atom_cost = 200;
    for (int layer = 0; layer < tables->network.layers; layer++)
        evaluator->atom_cost += widths[layer + 1] * (widths[layer] + 10) / 7;
    // A multiply-add forwards, and one or two backwards.
    evaluator->flops.atom = 8 * shape->angular_channels * harmonics;
    for (int layer = 0; layer < tables->network.layers; layer++)
        evaluator->flops.atom += widths[layer + 1] * (4 * widths[layer] + 25);
    const int basis = shape->spherical ? 25 : 9; // of one function, with its slope
    evaluator->flops.pair = 60 + basis * shape->radial_basis;
    evaluator->flops.inner = 50 + (basis + 4 * shape->angular_channels) * shape->angular_basis +
                             (6 * shape->angular_channels + 12) * harmonics;
    evaluator->pair_cost = 6 + (shape->types + 4 * shape->spherical) * shape->radial_basis / 3;
    evaluator->inner_cost =
        (shape->angular_channels * (3 * harmonics + 2 * shape->angular_basis) + 10 * harmonics) /
        12;
}

vz_evaluator vz_neural_prepare(const vz_neural *neural, const vz_types *present, vz_simd simd,
                               vz_precision precision) {
    const vz_model *model = &neural->model;
    const vz_neural_angular *angular = &neural->angular;
    vz_evaluator evaluator = {.kernel =
                                  VZ_SIMD_PICK(vz_force_kernel, vz_neural_kernel, simd, precision)};
    builder in = {model, present->count,
                  present->count == 1 ? 1 : vz_round_up(present->count, evaluator.kernel->lanes)};
    for (int t = 0; t < in.types; t++)
        in.model_types[t] = vz_model_type(model, present->elements[t]);

    vz_neural_tables head = {.shape = {in.types, model->radial.channels, model->radial.basis,
                                       model->angular.channels, model->angular.basis, model->degree,
                                       model->kind == VZ_MODEL_SPHERICAL},
                             .type_stride = in.type_stride,
                             .network = model->network,
                             .power = model->power,
                             .invariants = model->invariants,
                             .five_body = angular->five_body,
                             .cubic_count = angular->cubic_count};
    memcpy(head.cubic, angular->cubic, sizeof head.cubic);
    add_copy(&in, angular->cubic_coefficients, VZ_MAX_CUBIC, &head.cubic_coefficients);
    add_copy(&in, angular->norms, VZ_COUNT(angular->norms), &head.norms);
    add_copy(&in, model->radial.exponents, VZ_MAX_BASIS, &head.radial_exponents);
    add_copy(&in, model->angular.exponents, VZ_MAX_BASIS, &head.angular_exponents);
    if (model->charge_mode == VZ_WHOLE_EWALD_SUM)
        add_real_space(&in, precision, &head);
    for (int type = 0; type < in.types; type++) {
        vz_neural_centre *centre = &head.centres[type];
        const int s = in.model_types[type];
        add_outputs(&in, s, centre);
        centre->radial_cutoff =
            add_part(&in, &model->radial, s, &centre->radial_inverse_cutoffs, &centre->radial_mix);
        centre->radial_cutoff = fmax(centre->radial_cutoff, head.coulomb_cutoff);
        centre->angular_cutoff = add_part(&in, &model->angular, s, &centre->angular_inverse_cutoffs,
                                          &centre->angular_mix);
        add_zbl(&in, s, centre);
        head.has_range |= add_range(&in, s, centre);
        evaluator.cutoff = fmax(evaluator.cutoff, centre->radial_cutoff);
        evaluator.inner_cutoff = fmax(evaluator.inner_cutoff, centre->angular_cutoff);
    }
    evaluator.tables = narrow(&head, &in.values, precision);
    evaluator.tables_size = sizeof head + in.values.size / (precision == VZ_DOUBLE ? 1 : 2);
    vz_buffer_free(&in.values);
    estimate_costs(&head, &evaluator);
    return evaluator;
}

static vz_evaluator prepare(const void *neural, const vz_types *present, vz_simd simd,
                            vz_precision precision) {
    vz_evaluator evaluator = vz_neural_prepare(neural, present, simd, precision);
    vz_neural_fit_to_devices(&evaluator, precision);
    evaluator.plan_for_gpu = vz_neural_plan_for_gpu;
    return evaluator;
}

static vz_evaluator prepare_with_charges(const void *neural, const vz_types *present, vz_simd simd,
                                         vz_precision precision) {
    vz_evaluator evaluator = prepare(neural, present, simd, precision);
    evaluator.device_kernel = NULL;
    evaluator.plan_for_gpu = vz_neural_plan_with_charges;
    evaluator.pass_count = 1;
    evaluator.passes[0] =
        (vz_pass){VZ_SIMD_PICK(vz_force_kernel, vz_charges_kernel, simd, precision),
                  sizeof(vz_charge_entry), VZ_FORWARD, .is_global = true};
    evaluator.kernel = VZ_SIMD_PICK(vz_force_kernel, vz_charged_forces_kernel, simd, precision);
    return evaluator;
}

static vz_status check_charges(const void *neural, const vz_types *present,
                               const vz_structure *whole) {
    (void)neural, (void)present;
    return vz_charges_check("a NEP with charges", whole);
}

static void release(void *neural) {
    vz_model_free(&((vz_neural *)neural)->model);
}

static vz_status read_file(vz_text *text, vz_term *term) {
    vz_neural *neural = term->model = VZ_NEW(vz_neural, 1);
    term->release = release;
    term->prepare = prepare;
    const vz_model *model = &neural->model;
    VZ_TRY(vz_model_file_read(text, &neural->model));
    vz_neural_angular_make(model, &neural->angular);

    const double cutoff = vz_model_cutoff(model, &model->radial);
    VZ_REQUIRE(cutoff <= VZ_MAX_CUTOFF, "%s: the cutoff of %g Å is above the limit of %g Å",
               text->path, cutoff, VZ_MAX_CUTOFF);
    term->types.count = model->type_count;
    memcpy(term->types.elements, model->elements, sizeof model->elements);
    term->name = vz_format("%s", text->path);
    term->description = vz_model_describe(model);
    if (vz_model_has_range(model))
        term->excursion = vz_format("left the range that %s was trained on", term->name);
    term->fingerprint = model->fingerprint;
    term->predicts = model->target == VZ_PREDICTS_ENERGY ? NULL : vz_model_targets[model->target];
    if (model->charge_mode) {
        term->predicts_charges = true;
        term->prepare = prepare_with_charges;
        term->check = check_charges;
        term->globals[0] = (vz_global_term){&vz_predicted_charges, model};
    }
    return VZ_OK;
}

static bool recognise(const char *path, const char *head) {
    (void)path;
    return vz_model_file_recognise(head);
}

const vz_family vz_neural_family = {
    "neural", .recognise = recognise, .read = read_file,
    .file_hint = "a model starts with nep3, nep4, nep5 or verlitz_spherical"};

const vz_neural *vz_neural_of(const vz_potential *potential) {
    return potential->count == 1 && potential->terms->family == &vz_neural_family &&
                   !potential->terms->is_excluded
               ? potential->terms->model
               : NULL;
}
