// The library's verlitz_charges(): the charges that a model predicts.
#include "descriptors/charges.h"
#include "bindings/atoms.h"
#include "bindings/forces.h"

#include <string.h>

static vz_status predict(const verlitz_potential *potential, verlitz_atoms atoms, double *charges,
                         double *born_charges) {
    const verlitz_session *session = potential->session;
    const vz_describer describer = {vz_charge_model_of(&potential->potential),
                                    session->compute.simd, session->compute.precision};
    VZ_REQUIRE(describer.neural, "%s predicts no charges", potential->potential.name);
    atoms.velocities = atoms.masses = atoms.charges = atoms.potentials = NULL;
    atoms.fixed = NULL;
    VZ_AUTO(vz_structure_free) vz_structure structure = {0};
    VZ_TRY(vz_structure_of(session->comm, &atoms, &structure));
    VZ_AUTO_FREE vz_atom_charges *even = NULL;
    VZ_TRY(vz_charges_predict(session->comm, &describer, &structure, &even));
    VZ_AUTO(vz_slices_free) vz_slices slices = vz_slices_plan(session->comm, (size_t)atoms.count);
    VZ_AUTO_FREE vz_atom_charges *own = vz_slices_from_even(&slices, even, sizeof *even);
    for (size_t i = 0; i < slices.count; i++) {
        if (charges)
            charges[i] = own[i].charge;
        if (born_charges)
            memcpy(born_charges + 9 * i, own[i].born, sizeof own[i].born);
    }
    return VZ_OK;
}

int verlitz_charges(verlitz_potential *potential, const verlitz_atoms *atoms, double *charges,
                    double *born_charges) {
    VZ_CALL_TOGETHER(potential->session, VZ_NEEDS_CPU, VERLITZ_FAILED,
                     predict(potential, *atoms, charges, born_charges));
}
