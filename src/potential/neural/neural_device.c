#include "potential/neural/neural_device.h"

#include "accel/kernels/potentials/neural.h"

#include <string.h>

static bool fits(const vz_neural_tables *tables, vz_neural_room room) {
    const vz_neural_shape *shape = &tables->shape;
    const bool has_form =
        room.degree == 0 || (shape->degree == room.degree && shape->spherical == room.spherical);
    return has_form && shape->angular_channels * VZ_HARMONIC_ROW(shape->degree) <= room.moments &&
           vz_warp_network_units(&tables->network) <= room.units;
}

static const char *fastest_kernel(const vz_neural_tables *tables) {
    if (fits(tables, (vz_neural_room)VZ_NEP_ROOM))
        return "nep_forces";
    if (fits(tables, (vz_neural_room)VZ_SPHERICAL_ROOM))
        return "spherical_forces";
    return fits(tables, (vz_neural_room)VZ_ANY_ROOM) ? "neural_forces" : NULL;
}

// Numbers have `size` bytes. The tiles' rows after the padded inputs are b and v.
static void copy_layer(const char *tiles, int inputs, int neurons, size_t size, char *to) {
    char *transposed = to + (size_t)vz_warp_matrix_size(neurons, inputs + 2) * size;
    for (int h = 0; h < neurons; h++)
        for (int d = 0; d < inputs + 2; d++) {
            const int row = d < inputs ? d : vz_round_up(inputs, VZ_TILE) + d - inputs;
            const int place = vz_layer_size(inputs, h - h % VZ_TILE) + row * VZ_TILE + h % VZ_TILE;
            const char *weight = tiles + (size_t)place * size;
            memcpy(to + (size_t)vz_warp_matrix_place(h, d, inputs + 2) * size, weight, size);
            if (d < inputs)
                memcpy(transposed + (size_t)vz_warp_matrix_place(d, h, neurons) * size, weight,
                       size);
        }
}

void vz_neural_fit_to_devices(vz_evaluator *evaluator, vz_precision precision) {
    vz_neural_tables *tables = evaluator->tables;
    evaluator->device_kernel = fastest_kernel(tables);
    const vz_network_shape network = tables->network;
    const size_t size = vz_scalar_size(precision), line = 256;
    const size_t start = (evaluator->tables_size + line - 1) / line * line;
    size_t each = 0;
    for (int layer = 0; layer < network.layers; layer++)
        each += (size_t)vz_warp_layer_size(network.widths[layer], network.widths[layer + 1]) * size;
    const size_t end = start + each * (size_t)tables->shape.types;
    tables = evaluator->tables = vz_realloc(tables, end, 1);
    memset((char *)tables + evaluator->tables_size, 0, end - evaluator->tables_size);
    evaluator->tables_size = end;

    char *values = (char *)tables->values, *to = (char *)tables + start;
    for (int type = 0; type < tables->shape.types; type++) {
        const char *tiles = values + tables->centres[type].network * size;
        tables->centres[type].warp_network = (size_t)(to - values) / size;
        for (int layer = 0; layer < network.layers; layer++) {
            const int inputs = network.widths[layer], neurons = network.widths[layer + 1];
            copy_layer(tiles, inputs, neurons, size, to);
            tiles += (size_t)vz_layer_size(inputs, neurons) * size;
            to += (size_t)vz_warp_layer_size(inputs, neurons) * size;
        }
    }
}

void vz_neural_plan_with_charges(const vz_evaluator *evaluator, vz_precision precision,
                                 bool has_many_atoms, vz_gpu_plan *plan) {
    (void)has_many_atoms;
    const vz_neural_tables *tables = evaluator->tables;
    if (!fits(tables, (vz_neural_room)VZ_ANY_ROOM))
        return;
    const char *kernel =
        fits(tables, (vz_neural_room)VZ_NEP_ROOM) ? "charged_nep_warps" : "charged_neural_warps";
    const size_t size = vz_scalar_size(precision);
    const int kept = tables->network.widths[0] +
                     tables->shape.angular_channels * VZ_HARMONIC_ROW(tables->shape.degree);
    *plan = (vz_gpu_plan){
        .pass_count = 2,
        .passes = {{kernel, 1, 0, VZ_GPU_FORWARD, .bytes = sizeof(vz_charge_entry),
                    .is_global = true},
                   {kernel, 1, 1}},
        .tables = memcpy(vz_alloc(1, evaluator->tables_size), tables, evaluator->tables_size),
        .tables_size = evaluator->tables_size,
        .site_bytes = sizeof(vz_charge_entry) + (size_t)kept * size,
        .entry_bytes = 4 * size + sizeof(int),
        .wants_rows = true,
        .adds_to_neighbours = true};
}
