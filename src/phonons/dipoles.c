#include "phonons/dipoles.h"

#include "core/units.h"
#include "descriptors/charges.h"

#include <string.h>

#define FADED 3.6     // Λ r or K/2Λ, at which a Gaussian has fallen to 2e-6
#define ZERO 1e-9     // 1/Å; a shorter K is Γ, and has no direction
#define AT_GAMMA 1e-4 // 1/Å; a shorter one stands for Γ and a direction, so its term has no slope

static vz_status predict(const vz_statics *job, const vz_neural *neural,
                         const vz_structure *primitive, vz_dipoles *dipoles) {
    const vz_describer describer = {neural, job->compute->simd, VZ_DOUBLE};
    VZ_AUTO_FREE vz_atom_charges *charges = NULL;
    VZ_TRY(vz_charges_predict(VZ_COMM_SELF, &describer, primitive, &charges));
    dipoles->epsilon_infinity = pow(*neural->model.born_scale, 2);
    VZ_REQUIRE(dipoles->epsilon_infinity > 0, "potential: its ε∞ is 0");
    for (size_t i = 0; i < primitive->count; i++)
        dipoles->born_charges[i] = vz_tensor_of(charges[i].born);
    return VZ_OK;
}

vz_status vz_dipoles_find(const vz_statics *job, const vz_structure *primitive,
                          vz_dipoles *dipoles) {
    if (vz_cell_periodic_count(&primitive->cell) < 3)
        return VZ_OK;
    *dipoles = (vz_dipoles){VZ_NEW(vz_tensor, primitive->count), 1};
    const vz_neural *neural = vz_charge_model_of(job->potential);
    if (neural)
        return vz_comm_agree(job->comm, predict(job, neural, primitive, dipoles));
    for (size_t i = 0; i < primitive->count; i++)
        dipoles->born_charges[i] = vz_tensor_add(
            (vz_tensor){{{0}}}, vz_potential_charge_of(job->potential, &primitive->atoms[i]),
            VZ_IDENTITY);
    return VZ_OK;
}

double vz_dipoles_splitting(const vz_displacements *set) {
    const double *heights = set->lattice.heights;
    return 2 * FADED / fmin(heights[0], fmin(heights[1], heights[2]));
}

// The K = 2π `point` + G of a cell that count, as double[3] each.
static vz_buffer list_waves(const vz_cell *cell, const double point[3], double splitting) {
    const double longest = 2 * FADED * splitting;
    double duals[3][3], turns[3];
    int64_t reach[3], total = 1;
    vz_cell_duals(cell, duals);
    for (int a = 0; a < 3; a++) {
        turns[a] = remainder(vz_dot(point, cell->vectors[a]), 1);
        reach[a] = (int64_t)(longest * vz_norm(cell->vectors[a]) / (2 * M_PI) + 0.5);
        total *= 2 * reach[a] + 1;
    }
    vz_buffer waves = {0};
    for (int64_t n = 0; n < total; n++) {
        double wave[3] = {0};
        for (int64_t a = 0, rest = n; a < 3; rest /= 2 * reach[a++] + 1)
            vz_add_scaled(wave,
                          2 * M_PI * (turns[a] + (double)(rest % (2 * reach[a] + 1) - reach[a])),
                          duals[a]);
        if (vz_norm(wave) > ZERO && vz_norm(wave) < longest)
            vz_buffer_append(&waves, wave, sizeof wave);
    }
    return waves;
}

static double weight_of(const vz_dipoles *dipoles, const vz_cell *cell, double splitting,
                        const double wave[3]) {
    const double square = vz_dot(wave, wave);
    return 4 * M_PI * VZ_COULOMB * exp(-square / (4 * splitting * splitting)) /
           (dipoles->epsilon_infinity * vz_cell_volume(cell) * square);
}

// Φ_ij = Z_iᵀ T Z_j, where T sums K ⊗ K cos K·(x_i − x_j) over the supercell's reciprocal lattice.
vz_tensor *vz_dipoles_subtract(const vz_dipoles *dipoles, const vz_force_constants *constants) {
    const vz_displacements *set = &constants->displacements;
    const int64_t count = set->group->primitive.total, total = set->atoms.total;
    const double splitting = vz_dipoles_splitting(set);
    VZ_AUTO(vz_buffer_free)
    vz_buffer waves = list_waves(&set->atoms.cell, (double[3]){0}, splitting);
    vz_tensor *rest = VZ_NEW(vz_tensor, count * total);
    VZ_AUTO_FREE double complex *phases = VZ_NEW(double complex, total);
    // The list is its own mirror image, so its first half counts twice.
    for (size_t n = 0; n < waves.size / sizeof(double[3]) / 2; n++) {
        const double *wave = (const double *)waves.data + 3 * n,
                     weight = 2 * weight_of(dipoles, &set->atoms.cell, splitting, wave);
        vz_tensor square = {{{0}}};
        for (int a = 0; a < 3; a++)
            vz_add_scaled(square.m[a], weight * wave[a], wave);
        for (int64_t j = 0; j < total; j++)
            phases[j] = cexp(CMPLX(0, vz_dot(wave, set->atoms.atoms[j].position)));
        for (int64_t i = 0; i < count; i++)
            for (int64_t j = 0; j < total; j++)
                rest[i * total + j] = vz_tensor_add(
                    rest[i * total + j], creal(phases[i * set->cells] * conj(phases[j])), square);
    }
    for (int64_t n = 0; n < count * total; n++) {
        const vz_tensor left = vz_tensor_transpose(dipoles->born_charges[n / total]),
                        right = dipoles->born_charges[n % total / set->cells];
        rest[n] = vz_tensor_add(constants->second[n], -1,
                                vz_tensor_product(vz_tensor_product(left, rest[n]), right));
    }
    return rest;
}

// Sets √weight · v, and then its derivatives, in which K moves along the cell's dual vectors.
static void make_vectors(const vz_dipole_matrix *matrix, const double wave[3],
                         const double duals[3][3], int parts, double complex *vectors) {
    const vz_structure *primitive = matrix->primitive;
    const double root = sqrt(weight_of(matrix->dipoles, &primitive->cell, matrix->splitting, wave)),
                 decay = 1 / vz_dot(wave, wave) + pow(2 * matrix->splitting, -2);
    for (size_t i = 0; i < primitive->count; i++) {
        const vz_atom *atom = &primitive->atoms[i];
        const vz_tensor columns = vz_tensor_transpose(matrix->dipoles->born_charges[i]);
        const double complex factor =
            root / sqrt(atom->mass) * cexp(CMPLX(0, vz_dot(wave, atom->position)));
        for (size_t b = 0; b < 3; b++) {
            const int row = matrix->rows[3 * i + b];
            if (row < 0)
                continue;
            vectors[row] = factor * vz_dot(wave, columns.m[b]);
            for (int a = 0; a + 1 < parts; a++)
                vectors[(a + 1) * matrix->size + row] =
                    factor * vz_dot(duals[a], columns.m[b]) +
                    vectors[row] *
                        CMPLX(-decay * vz_dot(duals[a], wave), vz_dot(duals[a], atom->position));
        }
    }
}

void vz_dipoles_add(const vz_dipole_matrix *matrix, const double point[3], int parts,
                    double complex *d) {
    const vz_cell *cell = &matrix->primitive->cell;
    const int64_t size = matrix->size;
    double duals[3][3];
    vz_cell_duals(cell, duals);
    VZ_AUTO(vz_buffer_free) vz_buffer waves = list_waves(cell, point, matrix->splitting);
    VZ_AUTO_FREE double complex *v = VZ_NEW(double complex, parts *size);
    for (size_t n = 0; n < waves.size / sizeof(double[3]); n++) {
        const double *wave = (const double *)waves.data + 3 * n;
        const int used = vz_norm(wave) < AT_GAMMA ? 1 : parts;
        make_vectors(matrix, wave, (const double(*)[3])duals, used, v);
        for (int64_t p = 0; p < used; p++)
            for (int64_t column = 0; column < size; column++) {
                const double complex *slope = v + p * size, plain = conj(v[column]),
                                     sloped = p ? conj(slope[column]) : 0;
                for (int64_t row = column; row < size; row++)
                    d[(p * size + column) * size + row] += slope[row] * plain + v[row] * sloped;
            }
    }
}
