#include "io/model/nep_file.h"

#include "io/model/model_text.h"

#include <math.h>
#include <string.h>
#include <strings.h>
#include <xxhash.h>

// Version 4 has one energy offset for all types. Offsets that differ are written as a last neuron
// with no weights and this bias, whose output is exactly 1.
#define SATURATING_BIAS (-20.0)

bool vz_nep_file_recognise(const char *head) {
    head += strspn(head, " \t\r\n");
    return strncasecmp(head, "nep", 3) == 0 && strchr("_ \t0123456789", head[3]);
}

// What may follow the version and `_zbl` in a kind.
static const struct {
    const char *ending;
    vz_model_target target;
    vz_charge_mode charge_mode;
    int first_version, last_version;
} endings[] = {{"", VZ_PREDICTS_ENERGY, VZ_NO_CHARGES, 3, 5},
               {"_charge1", VZ_PREDICTS_ENERGY, VZ_WHOLE_EWALD_SUM, 4, 4},
               {"_charge2", VZ_PREDICTS_ENERGY, VZ_RECIPROCAL_PART, 4, 4},
               {"_dipole", VZ_PREDICTS_DIPOLE, VZ_NO_CHARGES, 3, 4},
               {"_polarizability", VZ_PREDICTS_POLARIZABILITY, VZ_NO_CHARGES, 3, 4}};

static bool match_kind(const char *kind, vz_model *model) {
    if (strlen(kind) < 4)
        return false;
    model->version = kind[3] - '0';
    model->zbl = strncasecmp(kind + 4, "_zbl", 4) == 0 ? VZ_ZBL_UNIVERSAL : VZ_ZBL_NONE;
    for (size_t e = 0; e < VZ_COUNT(endings); e++)
        if (strcasecmp(kind + (model->zbl ? 8 : 4), endings[e].ending) == 0) {
            model->target = endings[e].target;
            model->charge_mode = endings[e].charge_mode;
            return model->version >= endings[e].first_version &&
                   model->version <= endings[e].last_version &&
                   (!model->zbl || model->target == VZ_PREDICTS_ENERGY);
        }
    return false;
}

static vz_status parse_kind(const vz_text *text, const char *kind, vz_model *model) {
    static const struct {
        const char *mark, *meaning;
    } refused[] = {{"_temperature", "depends on the electronic temperature"},
                   {"_vdw", "has a long-range van der Waals term"},
                   {"_ilp", "is a hybrid with an interlayer potential"}};
    for (size_t r = 0; r < VZ_COUNT(refused); r++)
        VZ_TEXT_REQUIRE(text, !strcasestr(kind, refused[r].mark),
                        "the kind '%.40s' %s, which is not supported", kind, refused[r].meaning);
    VZ_TEXT_REQUIRE(text, match_kind(kind, model),
                    "the kind '%.40s' is not supported; nep3, nep4 and nep5 are, each also with "
                    "_zbl, and nep4[_zbl]_charge1 or 2, and nep3 or nep4 with _dipole or "
                    "_polarizability",
                    kind);
    return VZ_OK;
}

static vz_status read_elements(vz_text *text, vz_model *model) {
    char *line;
    VZ_TRY(vz_text_filled_line(text, &line));
    VZ_TRY(parse_kind(text, vz_text_word(&line), model));
    return vz_model_parse_elements(text, line, model);
}

static vz_status read_zbl(vz_text *text, vz_model *model) {
    vz_header_line line;
    VZ_TRY(vz_model_read_line(text, "zbl", 2, 3, &line));
    model->zbl_inner = line.values[0];
    model->zbl_outer = line.values[1];
    model->zbl_factor = line.values[2];
    if (model->zbl_inner == 0 && model->zbl_outer == 0)
        model->zbl = VZ_ZBL_FLEXIBLE;
    else
        VZ_TEXT_REQUIRE(text,
                        model->zbl_inner >= 0 && model->zbl_outer > model->zbl_inner &&
                            model->zbl_factor >= 0,
                        "the ZBL radii must rise, and no number may be negative");
    return VZ_OK;
}

static vz_status read_cutoffs(vz_text *text, vz_model *model) {
    vz_header_line line;
    VZ_TRY(vz_model_read_line(text, "cutoff", 2, VZ_MOST_HEADER_NUMBERS, &line));
    const double *values = line.values;
    const bool by_type = line.count == 2 * model->type_count + 2;
    VZ_TEXT_REQUIRE(text, by_type || line.count == 2 || line.count == 4 || line.count == 7,
                    "the 'cutoff' line has %d numbers, but needs 2, 4 or %d", line.count,
                    2 * model->type_count + 2);
    VZ_TEXT_REQUIRE(text, line.count != 7 || (values[4] == 0 && values[5] == 0 && values[6] == 0),
                    "a seven-number 'cutoff' line with typewise cutoff factors is not supported");
    for (int type = 0; type < model->type_count; type++)
        VZ_TRY(vz_model_set_cutoffs(text, type, by_type ? values + 2 * type : values, model));
    const double *neighbours = values + (by_type ? line.count - 2 : 2);
    model->radial.most_neighbours = (int)fmin(fabs(neighbours[0]), INT32_MAX);
    model->angular.most_neighbours = (int)fmin(fabs(neighbours[1]), INT32_MAX);
    return VZ_OK;
}

// Reads the largest radial and angular index, and stores the counts.
static vz_status read_counts(vz_text *text, const char *keyword, int most, int *radial,
                             int *angular) {
    vz_header_line line;
    VZ_TRY(vz_model_read_line(text, keyword, 2, 2, &line));
    VZ_TRY(vz_model_to_size(text, keyword, line.values[0], 0, most - 1, radial));
    VZ_TRY(vz_model_to_size(text, keyword, line.values[1], 0, most - 1, angular));
    ++*radial;
    ++*angular;
    return VZ_OK;
}

static vz_status read_degrees(vz_text *text, vz_model *model) {
    vz_header_line line;
    VZ_TRY(vz_model_read_line(text, "l_max", 1, 1 + VZ_NEP_FLAGS, &line));
    VZ_TRY(vz_model_to_size(text, "l_max", line.values[0], 0, VZ_NEP_MAX_DEGREE, &model->degree));
    for (int flag = 0; flag < VZ_NEP_FLAGS; flag++) {
        model->flags[flag] = line.values[1 + flag] != 0;
        VZ_TEXT_REQUIRE(text, !model->flags[flag] || model->degree >= vz_nep_flag_degrees[flag][2],
                        "flag %d needs an l_max of at least %d", flag + 1,
                        vz_nep_flag_degrees[flag][2]);
    }
    vz_model_count_inputs(model);
    return VZ_OK;
}

static vz_status read_header(vz_text *text, vz_model *model) {
    VZ_TRY(read_elements(text, model));
    if (model->zbl != VZ_ZBL_NONE)
        VZ_TRY(read_zbl(text, model));
    VZ_TRY(read_cutoffs(text, model));
    VZ_TRY(read_counts(text, "n_max", VZ_MAX_BASIS, &model->radial.channels,
                       &model->angular.channels));
    VZ_TRY(
        read_counts(text, "basis_size", VZ_MAX_BASIS, &model->radial.basis, &model->angular.basis));
    VZ_TRY(read_degrees(text, model));
    vz_header_line line;
    VZ_TRY(vz_model_read_line(text, "ANN", 1, 2, &line));
    VZ_TEXT_REQUIRE(text, line.values[1] == 0,
                    "a network with two hidden layers (ANN %g %g) is not supported", line.values[0],
                    line.values[1]);
    return vz_model_to_size(text, "the number of neurons", line.values[0], 1, VZ_MAX_NEURONS,
                            &model->network.widths[1]);
}

static uint64_t fingerprint(const vz_model *model, const vz_buffer *numbers) {
    double header[] = {model->version,          model->zbl_inner,       model->zbl_outer,
                       model->zbl_factor,       model->radial.channels, model->radial.basis,
                       model->angular.channels, model->angular.basis,   model->degree};
    const size_t types = (size_t)model->type_count;
    uint64_t hash = XXH3_64bits(header, sizeof header);
    hash = XXH3_64bits_withSeed(model->flags, sizeof model->flags, hash);
    hash = XXH3_64bits_withSeed(model->elements, types, hash);
    hash = XXH3_64bits_withSeed(model->radial.cutoffs, types * sizeof(double), hash);
    hash = XXH3_64bits_withSeed(model->angular.cutoffs, types * sizeof(double), hash);
    hash += (uint64_t)model->charge_mode + 4 * (uint64_t)model->target;
    return XXH3_64bits_withSeed(numbers->data, numbers->size, hash);
}

// The file's networks: w[neuron][input], b, v, with charges v′, and in version 5 a bias. After the
// last type's come √ε∞, with charges, and the bias of all types. A polarizability has two such
// sets.
typedef struct {
    const double *first;
    size_t stride; // 0 in version 3, whose types share one
    int inputs, neurons;
    double bias;
} stored_networks;

static bool ends_with_offsets(const stored_networks *stored, const vz_model *model) {
    bool is_constant = stored->neurons > 1;
    for (int type = 0; type < model->type_count; type++) {
        const double *b =
            stored->first + (size_t)type * stored->stride + stored->neurons * stored->inputs;
        is_constant &= b[stored->neurons - 1] == SATURATING_BIAS;
        is_constant &= !model->charge_mode || b[3 * stored->neurons - 1] == 0;
        for (const double *w = b - stored->inputs; w < b; w++)
            is_constant &= *w == 0;
    }
    return is_constant;
}

// The descriptor's scale factors go into the weights.
static void take_networks(const stored_networks *stored, const double *scales, vz_model *model,
                          double *offsets, double *networks) {
    const int inputs = stored->inputs, kept = model->network.widths[1];
    for (int type = 0; type < model->type_count; type++) {
        const double *w = stored->first + (size_t)type * stored->stride;
        const double *b = w + stored->neurons * inputs, *v = b + stored->neurons;
        double *network = networks + (size_t)type * vz_model_network_size(&model->network);
        for (int n = 0; n < kept * inputs; n++)
            network[n] = w[n] * scales[n % inputs];
        memcpy(network + kept * inputs, b, (size_t)kept * sizeof *b);
        memcpy(network + kept * (inputs + 1), v, (size_t)kept * sizeof *v);
        offsets[type] = -stored->bias - (model->version == 5 ? v[stored->neurons] : 0) +
                        (kept < stored->neurons ? v[kept] : 0);
        if (model->charge_mode)
            memcpy(model->charge_weights + type * kept, v + stored->neurons,
                   (size_t)kept * sizeof *v);
    }
}

static size_t coefficient_count(const vz_model *model) {
    return vz_model_part_size(model, &model->radial) + vz_model_part_size(model, &model->angular);
}

vz_status vz_nep_file_read(vz_text *text, vz_model *model) {
    *model = (vz_model){.kind = VZ_MODEL_NEP, .network.layers = 1};
    VZ_TRY(read_header(text, model));
    const int *widths = model->network.widths;
    const size_t network = vz_model_network_size(&model->network) + (model->version == 5) +
                           (size_t)(model->charge_mode ? widths[1] : 0);
    const size_t set = network * (size_t)(model->version == 3 ? 1 : model->type_count) +
                       (model->charge_mode ? 2 : 1);
    const size_t coefficients = coefficient_count(model), zbl = vz_model_zbl_size(model);
    const size_t count = (model->target == VZ_PREDICTS_POLARIZABILITY ? 2 : 1) * set +
                         coefficients + (size_t)widths[0] + zbl;
    // Early polarizability models have a plain kind, and only their second set tells them apart.
    const bool is_plain = model->target == VZ_PREDICTS_ENERGY && !model->charge_mode &&
                          !model->zbl && model->version < 5;
    VZ_AUTO(vz_buffer_free) vz_buffer numbers = {0};
    VZ_TRY(vz_model_read_numbers_or_more(text, count, is_plain ? set : 0, &numbers));
    if (numbers.size > count * sizeof(double))
        model->target = VZ_PREDICTS_POLARIZABILITY;
    const size_t sets = model->target == VZ_PREDICTS_POLARIZABILITY ? 2 : 1;
    model->fingerprint = fingerprint(model, &numbers);

    const double *first = (const double *)(void *)numbers.data;
    const double *scales = first + sets * set + coefficients;
    stored_networks stored[2];
    bool has_offsets = true;
    for (size_t s = 0; s < sets; s++) {
        stored[s] = (stored_networks){first + s * set, model->version == 3 ? 0 : network, widths[0],
                                      widths[1], first[(s + 1) * set - 1]};
        has_offsets &= ends_with_offsets(&stored[s], model);
    }
    model->network.widths[1] -= has_offsets;
    vz_model_allocate(model);
    take_networks(&stored[0], scales, model, model->offsets, model->networks);
    if (sets == 2)
        take_networks(&stored[1], scales, model, model->isotropic_offsets,
                      model->isotropic_networks);
    if (model->charge_mode)
        *model->born_scale = first[set - 2];
    memcpy(model->radial.coefficients, first + sets * set, coefficients * sizeof(double));
    memcpy(model->flexible_zbl, scales + widths[0], zbl * sizeof(double));
    return vz_model_check_zbl(text, model);
}

static void print_cutoffs(const vz_model *model, vz_buffer *text) {
    const vz_model_part *radial = &model->radial, *angular = &model->angular;
    double line[VZ_MOST_HEADER_NUMBERS] = {0};
    bool by_type = false;
    for (int type = 0; type < model->type_count; type++) {
        line[2 * type] = radial->cutoffs[type];
        line[2 * type + 1] = angular->cutoffs[type];
        by_type |= radial->cutoffs[type] != line[0] || angular->cutoffs[type] != line[1];
    }
    const size_t count = by_type ? 2 * (size_t)model->type_count : 2;
    line[count] = radial->most_neighbours;
    line[count + 1] = angular->most_neighbours;
    vz_model_print_line("cutoff", line, count + 2, text);
}

static void print_header(const vz_model *model, int neurons, vz_buffer *text) {
    vz_buffer_print(text, "nep4%s", model->zbl == VZ_ZBL_NONE ? "" : "_zbl");
    for (size_t e = 0; e < VZ_COUNT(endings); e++)
        if (endings[e].target == model->target && endings[e].charge_mode == model->charge_mode)
            vz_buffer_print(text, "%s", endings[e].ending);
    vz_model_print_elements(model, text);
    if (model->zbl != VZ_ZBL_NONE)
        vz_model_print_line("zbl",
                            (double[]){model->zbl_inner, model->zbl_outer, model->zbl_factor},
                            model->zbl_factor > 0 ? 3 : 2, text);
    print_cutoffs(model, text);
    vz_buffer_print(text, "n_max %d %d\nbasis_size %d %d\n", model->radial.channels - 1,
                    model->angular.channels - 1, model->radial.basis - 1, model->angular.basis - 1);
    // Older readers know two flags, and want a 2 for the first. NEP_CPU sees later ones after a 1.
    const bool *flags = model->flags;
    const bool has_later = memchr(flags + 2, true, VZ_NEP_FLAGS - 2);
    vz_buffer_print(text, "l_max %d %d", model->degree, flags[0] * (has_later ? 1 : 2));
    for (int flag = 1; flag < (has_later ? VZ_NEP_FLAGS : 2); flag++)
        vz_buffer_print(text, " %d", flags[flag]);
    vz_buffer_print(text, "\nANN %d 0\n", neurons);
}

static void print_copies(double value, size_t count, vz_buffer *text) {
    for (size_t n = 0; n < count; n++)
        vz_model_print_numbers(&value, 1, text);
}

// With `extra` of 1, a last neuron carries the offsets.
static void print_networks(const vz_model *model, const double *offsets, const double *networks,
                           size_t extra, vz_buffer *text) {
    const size_t inputs = (size_t)model->network.widths[0],
                 neurons = (size_t)model->network.widths[1];
    for (size_t type = 0; type < (size_t)model->type_count; type++) {
        const double *w = networks + type * vz_model_network_size(&model->network);
        vz_model_print_numbers(w, neurons * inputs, text);
        print_copies(0, extra * inputs, text);
        vz_model_print_numbers(w + neurons * inputs, neurons, text);
        print_copies(SATURATING_BIAS, extra, text);
        vz_model_print_numbers(w + neurons * (inputs + 1), neurons, text);
        print_copies(offsets[type] - offsets[0], extra, text);
        if (model->charge_mode) {
            vz_model_print_numbers(model->charge_weights + type * neurons, neurons, text);
            print_copies(0, extra, text);
        }
    }
    if (model->charge_mode)
        vz_model_print_numbers(model->born_scale, 1, text);
    print_copies(-offsets[0], 1, text);
}

void vz_nep_file_print(const vz_model *model, vz_buffer *text) {
    const double *isotropic = model->isotropic_offsets;
    size_t extra = 0;
    for (int type = 0; type < model->type_count; type++)
        extra |= model->offsets[type] != model->offsets[0] ||
                 (isotropic && isotropic[type] != isotropic[0]);
    const size_t inputs = (size_t)model->network.widths[0];
    print_header(model, model->network.widths[1] + (int)extra, text);
    print_networks(model, model->offsets, model->networks, extra, text);
    if (isotropic)
        print_networks(model, isotropic, model->isotropic_networks, extra, text);
    vz_model_print_numbers(model->radial.coefficients, coefficient_count(model), text);
    print_copies(1, inputs, text); // the scale factors
    vz_model_print_numbers(model->flexible_zbl, vz_model_zbl_size(model), text);
}

// GPUMD 5.6's dynamics checks only the neighbours, and overruns its arrays beyond the other sizes.
// The limit on neurons is that of its trainer.
void vz_nep_file_list_excesses(const vz_model *model, vz_buffer *text) {
    const vz_model_part *radial = &model->radial, *angular = &model->angular;
    int heaviest = 0;
    for (int type = 0; type < model->type_count; type++)
        heaviest = VZ_MAX(heaviest, model->elements[type]);
    const struct {
        const char *what;
        int size, most;
    } sizes[] = {{"descriptors", model->network.widths[0], 103},
                 {"angular descriptors", model->network.widths[0] - radial->channels, 90},
                 {"angular channels", angular->channels, 17},
                 {"basis functions", VZ_MAX(radial->basis, angular->basis), 17},
                 {"neurons", model->network.widths[1] + (model->type_count > 1), 120},
                 {"neighbours within the cutoff", radial->most_neighbours, 819},
                 {"as an atomic number", heaviest, 94},
                 {"elements with a flexible ZBL",
                  model->zbl == VZ_ZBL_FLEXIBLE ? model->type_count : 0,
                  VZ_GPUMD_FLEXIBLE_ZBL_TYPES}};
    for (size_t s = 0; s < VZ_COUNT(sizes); s++)
        if (sizes[s].size > sizes[s].most)
            vz_buffer_print(text, ", %d %s (at most %d)", sizes[s].size, sizes[s].what,
                            sizes[s].most);
}
