#include "descriptors/tensors.h"

#include "core/tensor.h"
#include "descriptors/single_pass.h"

VZ_SIMD_DECLARE(vz_force_kernel, vz_dipole_kernel);
VZ_SIMD_DECLARE(vz_force_kernel, vz_polarizability_kernel);

vz_status vz_tensor_model_load(vz_comm comm, const vz_node *file, vz_model_target target,
                               vz_potential *model) {
    VZ_TRY(vz_potential_load_any(comm, file, model));
    const vz_neural *neural = vz_neural_of(model);
    VZ_REQUIRE(neural && neural->model.target == target,
               "%s is no model of the %s, whose file starts with nep4_%s", model->name,
               vz_model_targets[target], vz_model_targets[target]);
    return VZ_OK;
}

vz_status vz_tensor_predict(vz_comm comm, const vz_describer *describer,
                            const vz_structure *structure, double *tensor) {
    const vz_model_target target = describer->neural->model.target;
    const bool is_dipole = target == VZ_PREDICTS_DIPOLE;
    const int width = is_dipole ? 3 : 6;
    const vz_single_pass pass = {is_dipole ? VZ_SIMD_PICK(vz_force_kernel, vz_dipole_kernel,
                                                          describer->simd, describer->precision)
                                           : VZ_SIMD_PICK(vz_force_kernel, vz_polarizability_kernel,
                                                          describer->simd, describer->precision),
                                 width,
                                 {width}};
    VZ_AUTO_FREE double *shares = NULL;
    VZ_TRY(vz_single_pass_run(comm, describer, structure, &pass, &shares));
    const size_t count = vz_structure_slice(structure->total, comm.rank, comm.size).count;
    vz_sum sums[6] = {{0}};
    for (size_t n = 0; n < count * (size_t)width; n++)
        vz_sum_add(&sums[n % (size_t)width], shares[n]);
    vz_comm_reduce_sums(comm, sums, VZ_COUNT(sums));
    for (int n = 0; n < vz_tensor_size(target); n++) {
        tensor[n] = vz_sum_value(&sums[is_dipole ? n : vz_voigt_place[n / 3][n % 3]]);
        VZ_REQUIRE(isfinite(tensor[n]), "the model gives no finite %s", vz_model_targets[target]);
    }
    return VZ_OK;
}

vz_status vz_system_tensor(const vz_system *system, const vz_describer *describer, double *tensor) {
    const vz_structure atoms = vz_single_pass_atoms_of(system);
    return vz_tensor_predict(system->comm, describer, &atoms, tensor);
}
