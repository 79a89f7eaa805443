#include "phonons/polar_charges.h"

#include "descriptors/charges.h"
#include "solid/supercell.h"

#include <string.h>

#define STEP 1e-4      // Å; of the charges' central differences
#define LONG_WAVE 0.06 // 1/Å; the K below which Born charges take over, for a wavelength of 105 Å

// Sets ∂Q_j/∂x along one axis, as every third number, for each atom j of the supercell.
static vz_status differentiate(const vz_describer *describer, vz_structure *atoms, size_t moved,
                               int axis, double *slopes) {
    double *x = &atoms->atoms[moved].position[axis];
    const double start = *x;
    for (int sign = -1; sign <= 1; sign += 2) {
        *x = start + sign * STEP;
        VZ_AUTO_FREE vz_atom_charges *charges = NULL;
        VZ_TRY(vz_charges_predict(VZ_COMM_SELF, describer, atoms, &charges));
        for (size_t j = 0; j < atoms->count; j++)
            slopes[3 * j] += sign * charges[j].charge / (2 * STEP);
    }
    *x = start;
    return VZ_OK;
}

// The supercell is over twice as wide as the cutoff, so at most one image of an atom is within
// that. The charge of an atom beyond it changes only with the mean.
static void keep_flows(const vz_structure *atoms, size_t moved, double cutoff,
                       const double (*slopes)[3], vz_buffer *flows) {
    const vz_lattice lattice = vz_cell_lattice(&atoms->cell);
    double mean[3] = {0};
    for (size_t j = 0; j < atoms->count; j++) {
        double gap[3] = {0};
        vz_add_scaled(gap, 1, atoms->atoms[j].position);
        vz_add_scaled(gap, -1, atoms->atoms[moved].position);
        const size_t before = flows->size;
        vz_list_images(&lattice, gap, cutoff + STEP, flows);
        if (flows->size > before)
            vz_buffer_append(flows, slopes[j], sizeof slopes[j]);
        else
            memcpy(mean, slopes[j], sizeof mean);
    }
    for (size_t n = 0; n < flows->size / sizeof(double[2][3]); n++)
        vz_add_scaled((double *)flows->data + 6 * n + 3, -1, mean);
}

// The ranks take the axes of the atoms in turn.
static vz_status find_flows(const vz_statics *job, const vz_describer *describer,
                            const vz_structure *primitive, vz_polar_charges *polar) {
    const vz_model *model = &describer->neural->model;
    const double cutoff = polar->cutoff = vz_model_cutoff(model, &model->radial);
    int64_t multiples[3];
    vz_multiples_beyond(&primitive->cell, 2 * cutoff + 1, multiples);
    multiples[0] = VZ_MAX(multiples[0], 2); // so that some atom is out of reach
    const vz_supercell supercell = vz_supercell_diagonal(multiples);
    VZ_AUTO(vz_structure_free) vz_structure atoms = vz_supercell_fill(&supercell, primitive);
    for (size_t i = 0; i < primitive->count; i++) {
        const size_t moved = i * (size_t)vz_supercell_size(&supercell);
        VZ_AUTO_FREE double *slopes = VZ_NEW(double, 3 * atoms.count);
        vz_status status = VZ_OK;
        for (int axis = job->comm.rank; axis < 3 && status == VZ_OK; axis += job->comm.size)
            status = differentiate(describer, &atoms, moved, axis, slopes + axis);
        VZ_TRY(vz_comm_agree(job->comm, status));
        vz_comm_reduce_reals(job->comm, VZ_SUM, slopes, 3 * atoms.count);
        keep_flows(&atoms, moved, cutoff, (const double(*)[3])slopes, &polar->flows[i]);
    }
    return VZ_OK;
}

static vz_status predict(const vz_statics *job, const vz_neural *neural,
                         const vz_structure *primitive, vz_polar_charges *polar) {
    polar->born_scale = *neural->model.born_scale;
    VZ_REQUIRE(polar->born_scale != 0, "potential: its ε∞ is 0");
    const vz_describer describer = {neural, job->compute->simd, VZ_DOUBLE};
    VZ_AUTO_FREE vz_atom_charges *charges = NULL;
    VZ_TRY(vz_comm_agree(job->comm,
                         vz_charges_predict(VZ_COMM_SELF, &describer, primitive, &charges)));
    polar->count = primitive->count;
    polar->charges = VZ_NEW(double, polar->count);
    polar->flows = VZ_NEW(vz_buffer, polar->count);
    for (size_t i = 0; i < polar->count; i++) {
        polar->born_charges[i] = vz_tensor_of(charges[i].born);
        polar->charges[i] = charges[i].charge;
    }
    return find_flows(job, &describer, primitive, polar);
}

vz_status vz_polar_charges_find(const vz_statics *job, const vz_structure *primitive,
                                vz_polar_charges *polar) {
    if (vz_cell_periodic_count(&primitive->cell) < 3)
        return VZ_OK;
    *polar = (vz_polar_charges){VZ_NEW(vz_tensor, primitive->count), 1};
    const vz_neural *neural = vz_charge_model_of(job->potential);
    if (neural)
        return predict(job, neural, primitive, polar);
    for (size_t i = 0; i < primitive->count; i++)
        polar->born_charges[i] = vz_tensor_add(
            (vz_tensor){{{0}}}, vz_potential_charge_of(job->potential, &primitive->atoms[i]),
            VZ_IDENTITY);
    return VZ_OK;
}

void vz_polar_charges_free(vz_polar_charges *polar) {
    for (size_t i = 0; i < polar->count; i++)
        vz_buffer_free(&polar->flows[i]);
    free(polar->flows);
    free(polar->charges);
    free(polar->born_charges);
    *polar = (vz_polar_charges){0};
}

static double complex phase_of(const double wave[3], const double place[3]) {
    return CMPLX(cos(vz_dot(wave, place)), sin(vz_dot(wave, place)));
}

double vz_polar_charges_born_share(const vz_polar_charges *polar, const double wave[3]) {
    return polar->flows ? exp(-pow(vz_norm(wave) / LONG_WAVE, 4)) : 1;
}

void vz_polar_charges_wave(const vz_polar_charges *polar, const vz_structure *primitive,
                           const double wave[3], double complex (*amplitudes)[3]) {
    const double born_share = vz_polar_charges_born_share(polar, wave);
    for (size_t i = 0; i < primitive->count; i++) {
        const vz_tensor columns = vz_tensor_transpose(polar->born_charges[i]);
        double complex own[3] = {0};
        for (int b = 0; b < 3 && polar->flows; b++)
            own[b] = CMPLX(0, wave[b] * polar->charges[i]);
        for (size_t n = 0; polar->flows && n < polar->flows[i].size / sizeof(double[2][3]); n++) {
            const double *flow = (const double *)polar->flows[i].data + 6 * n;
            const double complex phase = phase_of(wave, flow);
            for (int b = 0; b < 3; b++)
                own[b] += flow[3 + b] * phase;
        }
        const double complex phase = phase_of(wave, primitive->atoms[i].position);
        for (int b = 0; b < 3; b++)
            amplitudes[i][b] =
                phase * ((1 - born_share) * own[b] +
                         CMPLX(0, born_share * vz_dot(wave, columns.m[b]) / polar->born_scale));
    }
}
