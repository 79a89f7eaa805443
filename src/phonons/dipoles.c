#include "phonons/dipoles.h"

#include "core/units.h"

#include <string.h>

#define RELATIVE_STEP 1e-5
#define FADED 3.6     // Λ r or K/2Λ, at which a Gaussian has fallen to 2e-6
#define ZERO 1e-9     // 1/Å; a shorter K is Γ, and has no direction
#define AT_GAMMA 1e-4 // 1/Å; a shorter one stands for Γ and a direction, so its term has no slope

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
        if (vz_norm(wave) < longest)
            vz_buffer_append(&waves, wave, sizeof wave);
    }
    return waves;
}

// Sets v for each primitive atom, times the root of its weight in a cell of this volume.
static void weigh_wave(const vz_polar_charges *polar, const vz_structure *primitive, double volume,
                       double splitting, const double wave[3], double complex (*v)[3]) {
    const double square = vz_dot(wave, wave),
                 root = sqrt(4 * M_PI * VZ_COULOMB * exp(-square / (4 * splitting * splitting)) /
                             (volume * square));
    vz_polar_charges_wave(polar, primitive, wave, v);
    for (size_t n = 0; n < 3 * primitive->count; n++)
        v[n / 3][n % 3] *= root;
}

// The sum goes over the supercell's reciprocal lattice.
vz_tensor *vz_dipoles_subtract(const vz_polar_charges *polar, const vz_force_constants *constants) {
    const vz_displacements *set = &constants->displacements;
    const vz_structure *primitive = &set->group->primitive;
    const int64_t count = primitive->total, total = set->atoms.total;
    const double splitting = vz_dipoles_splitting(set);
    VZ_AUTO(vz_buffer_free)
    vz_buffer waves = list_waves(&set->atoms.cell, (double[3]){0}, splitting);
    vz_tensor *rest = memcpy(VZ_NEW(vz_tensor, count * total), constants->second,
                             (size_t)(count * total) * sizeof *rest);
    VZ_AUTO_FREE double complex(*v)[3] = vz_alloc(primitive->count, sizeof *v);
    // The list is its own mirror image, so its first half counts twice. K = 0 is in its middle.
    for (size_t n = 0; n < waves.size / sizeof(double[3]) / 2; n++) {
        const double *wave = (const double *)waves.data + 3 * n;
        weigh_wave(polar, primitive, vz_cell_volume(&set->atoms.cell), splitting, wave, v);
        for (int64_t cell = 0; cell < set->cells; cell++) {
            const double angle = vz_dot(wave, set->atoms.atoms[cell].position) -
                                 vz_dot(wave, primitive->atoms->position);
            for (int64_t column = 0; column < 3 * count; column++) {
                const double complex other =
                    2 * v[column / 3][column % 3] * CMPLX(cos(angle), sin(angle));
                vz_tensor *blocks = rest + column / 3 * set->cells + cell;
                for (int64_t i = 0; i < count; i++)
                    for (int a = 0; a < 3; a++)
                        blocks[i * total].m[a][column % 3] -=
                            creal(v[i][a]) * creal(other) + cimag(v[i][a]) * cimag(other);
            }
        }
    }
    return rest;
}

// The copy of primitive atom j that is furthest from primitive atom i, or −1 if none is out of
// range.
static int64_t furthest_copy(const vz_displacements *set, int64_t i, int64_t j, double range) {
    VZ_AUTO(vz_buffer_free) vz_buffer vectors = {0};
    int64_t furthest = -1;
    for (int64_t copy = j * set->cells; copy < (j + 1) * set->cells; copy++) {
        vz_displacements_nearest(set, i * set->cells, copy, HUGE_VAL, &vectors);
        const double distance = vz_norm((const double *)vectors.data);
        furthest = distance > range ? copy : furthest;
        range = fmax(range, distance);
    }
    return furthest;
}

vz_tensor *vz_dipoles_take_uniform(const vz_polar_charges *polar, const vz_displacements *set,
                                   vz_tensor *rest) {
    if (!polar->flows)
        return NULL;
    const int64_t count = set->group->primitive.total, total = set->atoms.total;
    vz_tensor *uniform = VZ_NEW(vz_tensor, count * count);
    for (int64_t n = 0; n < count * count; n++) {
        const int64_t far = furthest_copy(set, n / count, n % count, 2 * polar->cutoff);
        if (far < 0) {
            free(uniform);
            return NULL;
        }
        uniform[n] = vz_tensor_add(uniform[n], (double)set->cells, rest[n / count * total + far]);
    }
    for (int64_t n = 0; n < count * total; n++)
        rest[n] = vz_tensor_add(rest[n], -1 / (double)set->cells, uniform[n / set->cells]);
    return uniform;
}

static void add_uniform(const vz_dipole_matrix *matrix, const double wave[3], double factor,
                        double complex *d) {
    const vz_structure *primitive = matrix->primitive;
    factor *= vz_polar_charges_born_share(matrix->polar, wave);
    for (size_t n = 0; factor != 0 && n < primitive->count * primitive->count; n++) {
        const size_t i = n / primitive->count, j = n % primitive->count;
        const vz_atom *from = &primitive->atoms[i], *to = &primitive->atoms[j];
        const double angle = vz_dot(wave, from->position) - vz_dot(wave, to->position);
        const double complex weight =
            factor / sqrt(from->mass * to->mass) * CMPLX(cos(angle), sin(angle));
        for (size_t c = 0; c < 9; c++) {
            const int64_t row = matrix->rows[3 * i + c / 3], column = matrix->rows[3 * j + c % 3];
            if (column >= 0 && row >= column)
                d[column * matrix->size + row] += weight * matrix->uniform[n].m[c / 3][c % 3];
        }
    }
}

// Adds a multiple of the mass-weighted v to a vector with D's rows.
static void add_vector(const vz_dipole_matrix *matrix, const double wave[3], double factor,
                       double complex *sum) {
    const vz_structure *primitive = matrix->primitive;
    VZ_AUTO_FREE double complex(*v)[3] = vz_alloc(primitive->count, sizeof *v);
    weigh_wave(matrix->polar, primitive, vz_cell_volume(&primitive->cell), matrix->splitting, wave,
               v);
    for (size_t n = 0; n < 3 * primitive->count; n++)
        if (matrix->rows[n] >= 0)
            sum[matrix->rows[n]] += factor / sqrt(primitive->atoms[n / 3].mass) * v[n / 3][n % 3];
}

typedef void wave_function(const vz_dipole_matrix *matrix, const double wave[3], double factor,
                           double complex *sum);

// Adds the derivative of either as K moves along `dual`, by a central difference.
static void add_slope(wave_function *add, const vz_dipole_matrix *matrix, const double wave[3],
                      const double dual[3], double complex *sum) {
    const double step = RELATIVE_STEP * fmin(fmax(vz_norm(wave), AT_GAMMA), 1) / vz_norm(dual);
    for (int sign = -1; sign <= 1; sign += 2) {
        double moved[3] = {wave[0], wave[1], wave[2]};
        vz_add_scaled(moved, sign * step, dual);
        add(matrix, moved, sign / (2 * step), sum);
    }
}

void vz_dipoles_add(const vz_dipole_matrix *matrix, const double point[3], int parts,
                    double complex *d) {
    const vz_cell *cell = &matrix->primitive->cell;
    const int64_t size = matrix->size;
    double duals[3][3];
    vz_cell_duals(cell, duals);
    VZ_AUTO(vz_buffer_free) vz_buffer waves = list_waves(cell, point, matrix->splitting);
    for (size_t n = 0; n < waves.size / sizeof(double[3]); n++) {
        const double *wave = (const double *)waves.data + 3 * n;
        for (int64_t p = 0; p < parts && matrix->uniform; p++)
            if (p == 0)
                add_uniform(matrix, wave, 1, d);
            else
                add_slope(add_uniform, matrix, wave, duals[p - 1], d + p * size * size);
        if (vz_norm(wave) < ZERO)
            continue;
        VZ_AUTO_FREE double complex *v = VZ_NEW(double complex, parts *size);
        add_vector(matrix, wave, 1, v);
        for (int64_t p = 0; p < (vz_norm(wave) < AT_GAMMA ? 1 : parts); p++) {
            double complex *slope = v + p * size;
            if (p > 0)
                add_slope(add_vector, matrix, wave, duals[p - 1], slope);
            for (int64_t column = 0; column < size; column++) {
                const double complex plain = conj(v[column]), sloped = p ? conj(slope[column]) : 0;
                for (int64_t row = column; row < size; row++)
                    d[(p * size + column) * size + row] += slope[row] * plain + v[row] * sloped;
            }
        }
    }
}
