#include "potential/nep.h"

#include "potential/nep_angular.h"
#include "potential/nep_zbl.h"

#include <string.h>
#include <xxhash.h>

VZ_SIMD_DECLARE(vz_force_kernel, vz_nep_kernel);

typedef struct {
    vz_nep_file file;
    vz_nep_angular angular;
} nep_model;

// Tables are gathered in double precision and narrowed at the end.
typedef struct {
    const vz_nep_file *file;
    int types, type_stride;
    int file_types[VZ_LAST_ELEMENT]; // of each type present
    vz_buffer values;
} builder;

// Adds zeros, which stay in place until the next call.
static double *take(builder *in, int count, size_t *place) {
    *place = in->values.size / sizeof(double);
    const size_t size = (size_t)count * sizeof(double);
    return memset(vz_buffer_extend(&in->values, size), 0, size);
}

// The descriptor's scale factors go into the weights.
static void add_network(builder *in, int s, vz_nep_centre *centre) {
    const vz_nep_file *file = in->file;
    const int padded = vz_round_up(file->inputs, VZ_TILE);
    const double *w = file->networks + (size_t)s * file->network_stride;
    const double *b = w + file->neurons * file->inputs, *v = b + file->neurons;
    double *tiles = take(in, vz_round_up(file->neurons, VZ_TILE) * (padded + 2), &centre->network);
    for (int h = 0; h < file->neurons; h++) {
        double *column = tiles + h / VZ_TILE * (padded + 2) * VZ_TILE + h % VZ_TILE;
        for (int d = 0; d < file->inputs; d++)
            column[d * VZ_TILE] = w[h * file->inputs + d] * file->scales[d];
        column[padded * VZ_TILE] = b[h];
        column[(padded + 1) * VZ_TILE] = v[h];
    }
    centre->energy_offset = -file->bias - (file->version == 5 ? v[file->neurons] : 0);
}

static double pair_cutoff(const vz_nep_part *part, int s, int t) {
    return (part->cutoffs[s] + part->cutoffs[t]) / 2;
}

// Returns the largest cutoff.
static double add_part(builder *in, const vz_nep_part *part, int s, size_t *inverse_cutoffs,
                       size_t *mix) {
    double largest = 0, *inverses = take(in, in->type_stride, inverse_cutoffs);
    for (int t = 0; t < in->types; t++) {
        inverses[t] = 1 / pair_cutoff(part, s, in->file_types[t]);
        largest = fmax(largest, pair_cutoff(part, s, in->file_types[t]));
    }
    const int all = in->file->type_count;
    double *coefficients = take(in, part->basis * part->channels * in->type_stride, mix);
    for (int t = 0; t < in->types; t++)
        for (int n = 0; n < part->channels; n++)
            for (int k = 0; k < part->basis; k++) {
                const double half = part->coefficients[((n * part->basis + k) * all + s) * all +
                                                       in->file_types[t]] /
                                    2;
                coefficients[n * in->type_stride + t] += half;
                coefficients[(k * part->channels + n) * in->type_stride + t] += half;
            }
    return largest;
}

static void add_zbl(builder *in, int s, vz_nep_centre *centre) {
    double *table = take(in, VZ_ZBL_COUNT * in->type_stride, &centre->zbl);
    for (int t = 0; t < in->types && in->file->zbl != VZ_ZBL_NONE; t++) {
        double parameters[VZ_ZBL_COUNT];
        const double range = vz_nep_zbl_pair(in->file, s, in->file_types[t], parameters);
        centre->zbl_cutoff = fmax(centre->zbl_cutoff, range + VZ_CUTOFF_SLACK);
        for (int p = 0; p < VZ_ZBL_COUNT; p++)
            table[p * in->type_stride + t] = parameters[p];
    }
}

static vz_nep_tables *narrow(const vz_nep_tables *head, const vz_buffer *values,
                             vz_precision precision) {
    vz_nep_tables *tables = vz_alloc(1, sizeof *tables + values->size);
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

static void estimate_costs(const vz_nep_tables *tables, vz_evaluator *evaluator) {
    const vz_nep_shape *shape = &tables->shape;
    const int harmonics = shape->degree * (shape->degree + 2);
    evaluator->atom_cost = 200 + tables->neurons * (tables->inputs + 10) / 7;
    evaluator->pair_cost = 6 + shape->types * shape->radial_basis / 3;
    evaluator->inner_cost =
        (shape->angular_channels * (3 * harmonics + 2 * shape->angular_basis) + 10 * harmonics) /
        12;
}

static vz_evaluator prepare(const void *stored, const vz_types *present, vz_simd simd,
                            vz_precision precision) {
    const nep_model *model = stored;
    const vz_nep_file *file = &model->file;
    const vz_nep_angular *angular = &model->angular;
    vz_evaluator evaluator = {.kernel =
                                  VZ_SIMD_PICK(vz_force_kernel, vz_nep_kernel, simd, precision)};
    builder in = {file, present->count,
                  present->count == 1 ? 1 : vz_round_up(present->count, evaluator.kernel->lanes)};
    for (int t = 0; t < in.types; t++)
        while (file->elements[in.file_types[t]] != present->elements[t])
            in.file_types[t]++;

    vz_nep_tables head = {.shape = {in.types, file->radial.channels, file->radial.basis,
                                    file->angular.channels, file->angular.basis, file->degree},
                          .type_stride = in.type_stride,
                          .inputs = file->inputs,
                          .neurons = file->neurons,
                          .invariants = file->invariants,
                          .five_body = angular->five_body,
                          .cubic_count = angular->cubic_count};
    memcpy(head.cubic, angular->cubic, sizeof head.cubic);
    memcpy(take(&in, VZ_NEP_MAX_CUBIC, &head.cubic_coefficients), angular->cubic_coefficients,
           sizeof angular->cubic_coefficients);
    memcpy(take(&in, VZ_COUNT(angular->norms), &head.norms), angular->norms, sizeof angular->norms);
    for (int type = 0; type < in.types; type++) {
        vz_nep_centre *centre = &head.centres[type];
        const int s = in.file_types[type];
        add_network(&in, s, centre);
        centre->radial_cutoff =
            add_part(&in, &file->radial, s, &centre->radial_inverse_cutoffs, &centre->radial_mix);
        centre->angular_cutoff = add_part(&in, &file->angular, s, &centre->angular_inverse_cutoffs,
                                          &centre->angular_mix);
        add_zbl(&in, s, centre);
        evaluator.cutoff = fmax(evaluator.cutoff, centre->radial_cutoff);
        evaluator.inner_cutoff = fmax(evaluator.inner_cutoff, centre->angular_cutoff);
    }
    evaluator.tables = narrow(&head, &in.values, precision);
    vz_buffer_free(&in.values);
    estimate_costs(&head, &evaluator);
    return evaluator;
}

static void release(void *model) {
    vz_nep_file_free(&((nep_model *)model)->file);
}

static uint64_t fingerprint(const vz_nep_file *file) {
    double header[] = {file->version,          file->zbl_inner,       file->zbl_outer,
                       file->zbl_factor,       file->radial.channels, file->radial.basis,
                       file->angular.channels, file->angular.basis,   file->degree};
    uint64_t hash = XXH3_64bits(header, sizeof header);
    hash = XXH3_64bits_withSeed(file->flags, sizeof file->flags, hash);
    hash = XXH3_64bits_withSeed(file->elements, (size_t)file->type_count, hash);
    hash =
        XXH3_64bits_withSeed(file->radial.cutoffs, (size_t)file->type_count * sizeof(double), hash);
    hash = XXH3_64bits_withSeed(file->angular.cutoffs, (size_t)file->type_count * sizeof(double),
                                hash);
    return XXH3_64bits_withSeed(file->numbers.data, file->numbers.size, hash);
}

vz_status vz_nep_load(vz_text *text, vz_potential *potential) {
    nep_model *model = potential->model = VZ_NEW(nep_model, 1);
    potential->release = release;
    potential->prepare = prepare;
    const vz_nep_file *file = &model->file;
    VZ_TRY(vz_nep_file_read(text, &model->file));
    vz_nep_angular_make(file, &model->angular);

    double radial = 0, angular = 0;
    for (int type = 0; type < file->type_count; type++) {
        radial = fmax(radial, file->radial.cutoffs[type]);
        angular = fmax(angular, file->angular.cutoffs[type]);
    }
    VZ_REQUIRE(radial <= VZ_MAX_CUTOFF, "%s: the cutoff of %g Å is above the limit of %g Å",
               text->path, radial, VZ_MAX_CUTOFF);
    potential->types.count = file->type_count;
    memcpy(potential->types.elements, file->elements, sizeof file->elements);
    potential->name = vz_format("%s", text->path);
    potential->description =
        vz_format("NEP%d%s, cutoffs %g and %g Å, l_max %d, %d descriptors, %d neurons",
                  file->version, file->zbl == VZ_ZBL_NONE ? "" : " with ZBL", radial, angular,
                  file->degree, file->inputs, file->neurons);
    potential->fingerprint = fingerprint(file);
    return VZ_OK;
}
