#include "descriptors/charges.h"

#include "descriptors/single_pass.h"
#include "mpi/domains.h"

VZ_SIMD_DECLARE(vz_force_kernel, vz_born_kernel);

const vz_neural *vz_charge_model_of(const vz_potential *potential) {
    const vz_term *term = vz_potential_charge_term(potential);
    return term ? term->model : NULL;
}

vz_status vz_charges_predict(vz_comm comm, const vz_describer *describer,
                             const vz_structure *structure, vz_atom_charges **charges) {
    // The kernel's record has three rows of four numbers, and the first row ends with the charge.
    const vz_single_pass pass = {
        VZ_SIMD_PICK(vz_force_kernel, vz_born_kernel, describer->simd, describer->precision),
        .function = {12}, .adds_to_sites = true};
    VZ_AUTO_FREE double *records = NULL;
    VZ_TRY(vz_single_pass_run(comm, describer, structure, &pass, &records));
    const size_t count = vz_structure_slice(structure->total, comm.rank, comm.size).count;
    vz_sum sum = {0};
    for (size_t i = 0; i < count; i++)
        vz_sum_add(&sum, records[12 * i + 3]);
    vz_comm_reduce_sums(comm, &sum, 1);
    const double mean = vz_sum_value(&sum) / (double)structure->total;
    VZ_REQUIRE(structure->total == 0 || isfinite(mean), "the model gives no finite charges");
    const double scale = *describer->neural->model.born_scale;
    vz_atom_charges *found = *charges = VZ_NEW(vz_atom_charges, count);
    for (size_t i = 0; i < count; i++) {
        found[i].charge = records[12 * i + 3] - mean;
        for (size_t a = 0; a < 3; a++)
            for (size_t b = 0; b < 3; b++)
                found[i].born[a][b] =
                    scale * (records[12 * i + 4 * a + b] + (a == b ? found[i].charge : 0));
    }
    return VZ_OK;
}

vz_status vz_system_charges(const vz_system *system, const vz_describer *describer,
                            vz_atom_charges **charges) {
    const vz_structure atoms = vz_single_pass_atoms_of(system);
    VZ_AUTO_FREE vz_atom_charges *in_input_order = NULL;
    VZ_TRY(vz_charges_predict(system->comm, describer, &atoms, &in_input_order));
    *charges = vz_domains_distribute(system->comm, atoms.total, system->atoms, system->count,
                                     in_input_order, sizeof *in_input_order);
    return VZ_OK;
}
