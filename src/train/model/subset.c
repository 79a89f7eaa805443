#include "train/model/subset.h"

#include <string.h>

// `sources` are the types of `whole` that the `count` types of `part` come from.
static void copy_channels(const vz_model_part *whole, int all, const int *sources, int count,
                          vz_model_part *part) {
    for (int s = 0; s < count; s++) {
        part->cutoffs[s] = whole->cutoffs[sources[s]];
        for (int t = 0; t < count; t++)
            for (int nk = 0; nk < part->channels * part->basis; nk++)
                part->coefficients[(nk * count + s) * count + t] =
                    whole->coefficients[(nk * all + sources[s]) * all + sources[t]];
    }
}

void vz_model_subset(const vz_model *whole, const vz_types *kept, vz_model *part) {
    *part = *whole;
    int sources[VZ_LAST_ELEMENT], count = 0;
    for (int type = 0; type < whole->type_count; type++)
        if (vz_types_find(kept, whole->elements[type]) >= 0) {
            part->elements[count] = whole->elements[type];
            sources[count++] = type;
        }
    part->type_count = count;
    vz_model_allocate(part);
    copy_channels(&whole->radial, whole->type_count, sources, count, &part->radial);
    copy_channels(&whole->angular, whole->type_count, sources, count, &part->angular);
    const size_t network = vz_model_network_size(&whole->network),
                 range = 2 * (size_t)whole->network.widths[0];
    for (int s = 0; s < count; s++) {
        const size_t to = (size_t)s, from = (size_t)sources[s];
        part->offsets[to] = whole->offsets[from];
        memcpy(part->networks + to * network, whole->networks + from * network,
               network * sizeof(double));
        const size_t neurons = (size_t)whole->network.widths[1];
        if (whole->charge_mode) {
            memcpy(part->charge_weights + to * neurons, whole->charge_weights + from * neurons,
                   neurons * sizeof(double));
            *part->born_scale = *whole->born_scale;
        }
        if (whole->isotropic_networks) {
            part->isotropic_offsets[to] = whole->isotropic_offsets[from];
            memcpy(part->isotropic_networks + to * network,
                   whole->isotropic_networks + from * network, network * sizeof(double));
        }
        memcpy(part->range + to * range, whole->range + from * range, range * sizeof(double));
        for (int t = s; t < count && whole->zbl == VZ_ZBL_FLEXIBLE; t++)
            memcpy(vz_model_zbl_form(part, s, t), vz_model_zbl_form(whole, sources[s], sources[t]),
                   VZ_ZBL_FORM * sizeof(double));
    }
}
