#include "io/structure/labels.h"

#include "core/number.h"
#include "io/text/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <xxhash.h>

#define LARGEST_WEIGHT 1e9
#define NEUTRAL 1e-3     // e
#define NO_VIRIAL (-1e6) // what GPUMD writes for one that is missing

const char *const vz_label_words[] = {"energy", "forces", "virial",         "stress",
                                      "group",  "dipole", "polarizability", "born_charges"};

// The most trusted come first. Where a file has both, the plain name is often a model's prediction.
static const char *const usual_names[VZ_LABEL_KINDS][12] = {
    {"REF_energy", "energy_ref", "dft_energy", "energy_dft", "energy", "free_energy",
     "total_energy", "potential_energy", "TotEnergy"},
    {"REF_forces", "REF_force", "forces_ref", "dft_forces", "dft_force", "forces_dft", "forces",
     "force"},
    {"REF_virial", "REF_virials", "virial_ref", "dft_virial", "virial_dft", "virial", "virials"},
    {"REF_stress", "stress_ref", "dft_stress", "stress_dft", "stress"},
    {"run"},
    {"REF_dipole", "dipole", "dipole_moment"},
    {"REF_polarizability", "polarizability", "pol"},
    {"REF_bec", "born_charges", "born_effective_charges", "bec"}};

void vz_labels_clear(vz_labels *labels) {
    free(labels->found.forces);
    free(labels->found.born_charges);
    vz_buffer_free(&labels->found.keys);
    labels->found = (vz_found_labels){.frame_weight = 1, .weights = {1, 1, 1, 1}};
}

static int rank_of(const vz_labels *labels, vz_label_kind kind, const char *name) {
    if (labels->wanted[kind])
        return strcasecmp(name, labels->wanted[kind]) == 0;
    for (int n = 0; usual_names[kind][n]; n++)
        if (strcasecmp(name, usual_names[kind][n]) == 0)
            return (int)VZ_COUNT(usual_names[kind]) - n;
    return 0;
}

bool vz_labels_take(vz_labels *labels, vz_label_kind kind, const char *name) {
    static const char *const stems[] = {"energ", "force", "viri", "stress",
                                        "run",   "dipol", "pol",  "born"};
    if (kind > VZ_LABEL_GROUP && kind != labels->response)
        return false;
    vz_found_labels *found = &labels->found;
    const int rank = rank_of(labels, kind, name);
    if (rank == 0 && strcasestr(name, stems[kind]))
        snprintf(found->lookalikes[kind], VZ_LABEL_NAME, "%s", name);
    const size_t used = strlen(found->others);
    if (rank == 0 && kind <= VZ_LABEL_FORCES && !strstr(name, "pos"))
        snprintf(found->others + used, sizeof found->others - used, " %s%s", name,
                 kind == VZ_LABEL_FORCES ? ":R:3" : "=");
    if (rank <= found->ranks[kind])
        return false;
    found->ranks[kind] = rank;
    snprintf(found->names[kind], VZ_LABEL_NAME, "%s", name);
    return true;
}

static vz_status parse_tensor(const char *key, char *value, double voigt[6]) {
    static const int places[6][2] = {{0, 0}, {4, 4}, {8, 8}, {5, 7}, {2, 6}, {1, 3}};
    char *words[9];
    double numbers[9];
    const int count = vz_text_split_array(value, words, 9);
    VZ_REQUIRE(count == 9 || count == 6, "%s needs 9 numbers (or 6) between quotes, but has %d",
               key, count);
    for (int n = 0; n < count; n++)
        VZ_REQUIRE(vz_parse_real(words[n], &numbers[n]), "%s holds '%.40s', not a finite number",
                   key, words[n]);
    for (int c = 0; c < 6; c++)
        voigt[c] = count == 6 ? numbers[c] : (numbers[places[c][0]] + numbers[places[c][1]]) / 2;
    return VZ_OK;
}

static vz_status parse_vector(const char *key, char *value, double vector[3]) {
    char *words[3];
    const int count = vz_text_split_array(value, words, 3);
    VZ_REQUIRE(count == 3, "%s needs 3 numbers between quotes, but has %d", key, count);
    for (int n = 0; n < count; n++)
        VZ_REQUIRE(vz_parse_real(words[n], &vector[n]), "%s holds '%.40s', not a finite number",
                   key, words[n]);
    return VZ_OK;
}

void vz_labels_see(vz_labels *labels, const char *name) {
    static const char *const of_atoms[] = {"species", "Z", "pos", "positions"};
    for (size_t n = 0; n < VZ_COUNT(of_atoms); n++)
        if (strcasecmp(name, of_atoms[n]) == 0)
            return;
    vz_buffer_print(&labels->found.keys, " %.*s", VZ_LABEL_NAME - 1, name);
}

// GPUMD's `weight` multiplies a frame's errors, and all the others multiply their squares.
static const struct {
    const char *key;
    vz_label_kind kind; // VZ_LABEL_KINDS for the whole frame
    int power;
} weight_keys[] = {{"weight", VZ_LABEL_KINDS, 2},
                   {"energy_weight", VZ_LABEL_ENERGY, 1},
                   {"config_weight", VZ_LABEL_KINDS, 1},
                   {"config_energy_weight", VZ_LABEL_ENERGY, 1},
                   {"config_forces_weight", VZ_LABEL_FORCES, 1},
                   {"config_virials_weight", VZ_LABEL_VIRIAL, 1},
                   {"config_stress_weight", VZ_LABEL_STRESS, 1}};

static vz_status parse_weight(size_t entry, char *value, vz_found_labels *found) {
    const vz_label_kind kind = weight_keys[entry].kind;
    char *word = value;
    double weight;
    VZ_REQUIRE(vz_text_split_array(value, &word, 1) == 1 && vz_parse_real(word, &weight) &&
                   weight >= 0 && weight <= LARGEST_WEIGHT,
               "%s is '%.40s', not one number from 0 to %g", weight_keys[entry].key, word,
               LARGEST_WEIGHT);
    if (kind == VZ_LABEL_KINDS) {
        found->frame_weight *= pow(weight, weight_keys[entry].power);
    } else {
        found->weights[kind] *= pow(weight, weight_keys[entry].power);
        found->has_weight[kind] = true;
    }
    return VZ_OK;
}

static vz_status parse_pair(vz_labels *labels, const char *key, char *value) {
    vz_found_labels *found = &labels->found;
    for (size_t entry = 0; entry < VZ_COUNT(weight_keys); entry++)
        if (strcasecmp(key, weight_keys[entry].key) == 0)
            return parse_weight(entry, value, found);
    double charge;
    if (strcasecmp(key, "charge") == 0 || strcasecmp(key, "total_charge") == 0)
        found->is_charged |= vz_parse_real(value, &charge) && fabs(charge) > NEUTRAL;
    if (strcasecmp(key, "config_type") == 0 && strcasecmp(value, "IsolatedAtom") == 0)
        found->is_isolated = true;
    else
        vz_labels_see(labels, key);
    if (vz_labels_take(labels, VZ_LABEL_GROUP, key))
        found->group = XXH3_64bits(value, strlen(value));
    if (vz_labels_take(labels, VZ_LABEL_VIRIAL, key))
        return parse_tensor(key, value, found->virial);
    if (vz_labels_take(labels, VZ_LABEL_STRESS, key))
        return parse_tensor(key, value, found->stress);
    if (vz_labels_take(labels, VZ_LABEL_DIPOLE, key))
        return parse_vector(key, value, found->tensor);
    if (vz_labels_take(labels, VZ_LABEL_POLARIZABILITY, key))
        return parse_tensor(key, value, found->tensor);
    if (!vz_labels_take(labels, VZ_LABEL_ENERGY, key))
        return VZ_OK;
    char *word = value;
    VZ_REQUIRE(vz_text_split_array(value, &word, 1) == 1 && vz_parse_real(word, &found->energy),
               "%s is '%.40s', not one finite number", key, word);
    return VZ_OK;
}

vz_status vz_labels_parse(vz_labels *labels, const char *key, char *value) {
    const vz_status status = parse_pair(labels, key, value);
    if (status == VZ_OK || !labels->is_lenient)
        return status;
    vz_found_labels *found = &labels->found;
    double *const firsts[] = {[VZ_LABEL_ENERGY] = &found->energy,
                              [VZ_LABEL_VIRIAL] = found->virial,
                              [VZ_LABEL_STRESS] = found->stress};
    for (size_t kind = 0; kind < VZ_COUNT(firsts); kind++)
        if (firsts[kind] && strcmp(key, found->names[kind]) == 0)
            *firsts[kind] = (double)NAN;
    return VZ_OK;
}

vz_label_kind vz_labels_tensor_kind(const vz_labels *labels, const vz_cell *cell) {
    const bool has_stress = *labels->found.names[VZ_LABEL_STRESS] && vz_cell_volume(cell) > 0,
               is_named = labels->wanted[VZ_LABEL_STRESS] && !labels->wanted[VZ_LABEL_VIRIAL];
    return has_stress && (is_named || !*labels->found.names[VZ_LABEL_VIRIAL]) ? VZ_LABEL_STRESS
                                                                              : VZ_LABEL_VIRIAL;
}

bool vz_labels_virial(const vz_labels *labels, const vz_cell *cell, double virial[6]) {
    const vz_found_labels *found = &labels->found;
    const bool has_stress = vz_labels_tensor_kind(labels, cell) == VZ_LABEL_STRESS,
               has_virial = !has_stress && *found->names[VZ_LABEL_VIRIAL];
    for (int c = 0; c < 6; c++)
        virial[c] = has_virial ? found->virial[c] : -found->stress[c] * vz_cell_volume(cell);
    return has_stress || (has_virial && found->virial[0] != NO_VIRIAL);
}
