// Space is cut into layers at least a gap thick. Of each run of empty layers only one is kept.
#include "potential/mesh/voids.h"

#include "core/memory.h"

enum { MOST_LAYERS = 1 << 17 }; // beyond about 1e6 Å they get thicker instead

typedef struct {
    double thickness; // Å
    double first;     // the lowest layer's bottom, in thicknesses
    size_t count;
} layers;

static size_t layer_of(const layers *cut, const vz_slab_extent *slab, const vz_atom *atom) {
    const double layer = floor(vz_dot(slab->normal, atom->position) / cut->thickness) - cut->first;
    return (size_t)fmin(fmax(layer, 0), (double)(cut->count - 1));
}

// Sets how far down each layer moves, and returns whether any does.
static bool find_drops(const layers *cut, const int64_t *is_filled, double *drops) {
    for (size_t l = 1; l < cut->count; l++)
        drops[l] = drops[l - 1] + (is_filled[l - 1] || is_filled[l] ? 0 : cut->thickness);
    return drops[cut->count - 1] > 0;
}

// Sets Σ Q′ |drop − drop′| over the layers' charges Q′, from below and then from above.
static void sum_sheets(const layers *cut, const vz_sum *charges, const double *drops,
                       double *sums) {
    for (int way = 0; way < 2; way++) {
        double passed = 0, sum = 0;
        for (size_t n = 1; n < cut->count; n++) {
            const size_t l = way ? cut->count - 1 - n : n, before = way ? l + 1 : l - 1;
            passed += vz_sum_value(&charges[before]);
            sum += passed * fabs(drops[l] - drops[before]);
            sums[l] += sum;
        }
    }
}

vz_closed_voids vz_voids_close(vz_comm comm, const vz_slab_extent *slab, const vz_atom *atoms,
                               const double *charges, size_t count) {
    const double height = slab->top - slab->bottom;
    if (!(height > 2 * slab->gap && height <= 2 * VZ_MAX_COORDINATE))
        return (vz_closed_voids){0};
    layers cut = {slab->spacing * ceil(fmax(slab->gap, height / MOST_LAYERS) / slab->spacing)};
    cut.first = floor(slab->bottom / cut.thickness);
    cut.count = (size_t)(floor(slab->top / cut.thickness) - cut.first) + 1;

    VZ_AUTO_FREE int64_t *is_filled = VZ_NEW(int64_t, cut.count);
    VZ_AUTO_FREE vz_sum *layer_charges = VZ_NEW(vz_sum, cut.count);
    for (size_t i = 0; i < count; i++) {
        const size_t layer = layer_of(&cut, slab, &atoms[i]);
        is_filled[layer] = 1;
        vz_sum_add(&layer_charges[layer], charges ? charges[i] : atoms[i].charge);
    }
    vz_comm_reduce_integers(comm, VZ_GREATEST, is_filled, cut.count);
    VZ_AUTO_FREE double *drops = VZ_NEW(double, cut.count);
    if (!find_drops(&cut, is_filled, drops))
        return (vz_closed_voids){0};
    vz_comm_reduce_sums(comm, layer_charges, cut.count);
    VZ_AUTO_FREE double *sheets = VZ_NEW(double, cut.count);
    sum_sheets(&cut, layer_charges, drops, sheets);

    const vz_closed_voids closed = {VZ_NEW(vz_atom, count), VZ_NEW(double, count)};
    for (size_t i = 0; i < count; i++) {
        const size_t layer = layer_of(&cut, slab, &atoms[i]);
        closed.atoms[i] = atoms[i];
        vz_add_scaled(closed.atoms[i].position, -drops[layer], slab->normal);
        closed.potentials[i] = -2 * M_PI * VZ_COULOMB / slab->area * sheets[layer];
    }
    return closed;
}

void vz_closed_voids_free(vz_closed_voids *closed) {
    free(closed->atoms);
    free(closed->potentials);
    *closed = (vz_closed_voids){0};
}
