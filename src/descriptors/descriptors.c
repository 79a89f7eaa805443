#include "descriptors/descriptors.h"

#include "descriptors/single_pass.h"

VZ_SIMD_DECLARE(vz_force_kernel, vz_descriptor_kernel);

vz_status vz_descriptors_map(vz_comm comm, const vz_describer *describer,
                             const vz_structure *structure, vz_atom_function function,
                             double **numbers) {
    const vz_network_shape *shape = &describer->neural->model.network;
    const vz_single_pass pass = {
        VZ_SIMD_PICK(vz_force_kernel, vz_descriptor_kernel, describer->simd, describer->precision),
        shape->widths[0] + shape->widths[shape->layers], function};
    return vz_single_pass_run(comm, describer, structure, &pass, numbers);
}

vz_status vz_descriptors(vz_comm comm, const vz_describer *describer, const vz_structure *structure,
                         double **descriptors) {
    const vz_atom_function inputs = {describer->neural->model.network.widths[0]};
    return vz_descriptors_map(comm, describer, structure, inputs, descriptors);
}
