// Only the builds for double precision are used.
#include "core/tensor.h"
#include "core/units.h"
#include "physics/neural/smeared_coulomb.h"
#include "potential/neural/free_charges.h"

static void at(const vz_free_charges *all, const double position[3], vz_mesh_field *field,
               double virial[6]) {
    const scalar *columns = (const void *)all->columns, *smearing = (const void *)all->smearing;
    const scalar limit = VZ_REAL(all->range * all->range);
    real sums[10] = {{0}}; // the field, the potential and the virial
    for (size_t j = 0; j < all->length; j += VZ_LANES) {
        real d[3];
        VZ_UNROLL
        for (size_t a = 0; a < 3; a++)
            d[a] = vz_load(columns + a * all->length + j) - VZ_REAL(position[a]);
        const real square = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
        const real inverse = 1 / vz_sqrt(vz_max(square, vz_splat(limit)));
        vz_curve pair = {inverse, -inverse * inverse * inverse};
        if (vz_any(square < limit)) {
            const vz_curve near = vz_smeared_coulomb(smearing, VZ_FREE_SMEARING_TERMS, 2 / limit,
                                                     vz_min(square, vz_splat(limit)));
            pair.value = vz_select(square < limit, near.value, pair.value);
            pair.slope = vz_select(square < limit, near.slope, pair.slope);
        }
        const real charge = vz_load(columns + 3 * all->length + j), pull = charge * pair.slope;
        sums[3] += charge * pair.value;
        VZ_UNROLL
        for (int a = 0; a < 3; a++)
            sums[a] += pull * d[a];
        VZ_UNROLL
        for (int c = 0; c < 6; c++)
            sums[4 + c] += pull * d[vz_voigt_axes[c][0]] * d[vz_voigt_axes[c][1]];
    }
    double totals[10] = {0};
    for (int n = 0; n < 10; n++)
        for (int lane = 0; lane < VZ_LANES; lane++)
            totals[n] += VZ_COULOMB * (double)sums[n][lane];
    *field = (vz_mesh_field){{totals[0], totals[1], totals[2]}, totals[3]};
    for (int c = 0; c < 6; c++)
        virial[c] = -totals[4 + c] / 2;
}

const vz_free_charges_kernel VZ_SIMD_NAME(vz_sum_free_charges) = {at};
