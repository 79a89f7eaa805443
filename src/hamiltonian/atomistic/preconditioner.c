#include "hamiltonian/atomistic/preconditioner.h"

#include "hamiltonian/atomistic/atomistic.h"

enum { SIZE = VZ_MIXED_ORBITALS, SP_SIZE = 4 };

#define DEEP_WELL 2.0     // eV from the mean potential, as on a donor
#define HYBRID_LEVEL 32.0 // eV; roughly that of a dangling bond
// K⁻¹ grows by these on a dangling bond's hybrid and on a deep well's s orbital, whose levels would
// else widen the spectrum.
#define HYBRID_LOAD 2.0
#define WELL_LOAD 1.0

// These weights nearly maximise the rate of convergence over the Brillouin zone, for both bands and
// both sets of parameters. They are scaled to xᵀK⁻¹x = 1 at the band edges, where K(H − E) thus has
// the spacings of H. Germanium mixes s and s* less, since its Γ valley would else enter the gap.
static vz_site_weights ordinary_weights(int material) {
    const float s = 1.3F, s_star = 0.56F, p = 1.11F, mixing = material == 0 ? -0.75F : -0.62F;
    return (vz_site_weights){
        {{s, 0, 0, 0, mixing}, {0, p}, {0, 0, p}, {0, 0, 0, p}, {mixing, 0, 0, 0, s_star}}, 0.8F};
}

// By Gauss-Jordan elimination, which needs no pivoting since the matrix is positive definite.
static vz_site_weights inverse_of(vz_site_weights w) {
    for (int k = 0; k < SIZE; k++) {
        const float pivot = w.mixed[k][k];
        w.mixed[k][k] = 1;
        for (int b = 0; b < SIZE; b++)
            w.mixed[k][b] /= pivot;
        for (int a = 0; a < SIZE; a++) {
            const float factor = w.mixed[a][k];
            for (int b = 0; b < SIZE && a != k; b++)
                w.mixed[a][b] = (b == k ? 0 : w.mixed[a][b]) - factor * w.mixed[k][b];
        }
    }
    w.d = 1 / w.d;
    return w;
}

// Adds the load of a site's dangling bonds. The fourth power of its own block among s and p, in
// units of HYBRID_LEVEL, nearly projects onto their hybrids. `probe` is a zero vector.
static void load_hybrids(const vz_operator *op, size_t site, double *probe,
                         vz_site_weights *inverse) {
    const size_t size = vz_operator_site_size(op), row = size / VZ_ORBITALS;
    const double potential = (op->negated ? -1 : 1) * op->atoms->potentials[site];
    double block[SP_SIZE][SP_SIZE], square[SP_SIZE][SP_SIZE] = {{0}};
    for (size_t b = 0; b < SP_SIZE; b++) {
        double column[VZ_ORBITALS * VZ_SPINOR_PARTS] = {0};
        probe[site * size + b * row] = 1;
        vz_operator_apply(
            op,
            (vz_step){VZ_DOUBLE, 1, probe, column, .scale = 1 / HYBRID_LEVEL, .shift = potential},
            site, site + 1);
        probe[site * size + b * row] = 0;
        for (size_t a = 0; a < SP_SIZE; a++)
            block[a][b] = column[a * row];
    }
    for (int a = 0; a < SP_SIZE; a++)
        for (int b = 0; b < SP_SIZE; b++)
            for (int n = 0; n < SP_SIZE; n++)
                square[a][b] += block[a][n] * block[n][b];
    for (int a = 0; a < SP_SIZE; a++)
        for (int b = 0; b < SP_SIZE; b++)
            for (int n = 0; n < SP_SIZE; n++)
                inverse->mixed[a][b] += (float)(HYBRID_LOAD * square[a][n] * square[n][b]);
}

vz_preconditioner vz_preconditioner_make(const vz_operator *op) {
    const vz_atomistic *atoms = op->atoms;
    VZ_AUTO_FREE double *probe =
        VZ_NEW(double, vz_operator_stored_sites(op) * vz_operator_site_size(op));
    vz_site_weights ordinary[VZ_MOST_MATERIALS];
    for (int m = 0; m < VZ_MOST_MATERIALS; m++)
        ordinary[m] = inverse_of(ordinary_weights(m));
    vz_buffer inverses = {0};
    vz_buffer_append(&inverses, ordinary, sizeof ordinary);
    uint32_t *places = VZ_NEW(uint32_t, op->sites), count = VZ_MOST_MATERIALS;
    for (size_t i = 0; i < op->sites; i++) {
        const bool is_well = fabs(atoms->potentials[i] - atoms->mean_potential) > DEEP_WELL;
        bool dangles = false;
        for (size_t bond = 0; bond < VZ_BONDS; bond++)
            dangles |= op->bonded_sites[VZ_BONDS * i + bond] == op->sites + op->ghosts;
        places[i] = atoms->materials[i];
        if (!is_well && !dangles)
            continue;
        vz_site_weights inverse = ordinary[places[i]];
        if (is_well)
            inverse.mixed[VZ_S][VZ_S] += (float)WELL_LOAD;
        if (dangles)
            load_hybrids(op, i, probe, &inverse);
        vz_buffer_append(&inverses, &inverse, sizeof inverse);
        places[i] = count++;
    }
    const vz_preconditioner k = {places, VZ_NEW(vz_site_weights, count),
                                 (vz_site_weights *)inverses.data};
    for (size_t n = 0; n < count; n++)
        k.weights[n] = inverse_of(k.inverse_weights[n]);
    return k;
}

void vz_preconditioner_free(vz_preconditioner *k) {
    free(k->places);
    free(k->weights);
    free(k->inverse_weights);
    *k = (vz_preconditioner){0};
}

double vz_preconditioner_product(const vz_preconditioner *k, const vz_operator *op, const double *x,
                                 const double *y) {
    const size_t size = vz_operator_site_size(op), row = size / VZ_ORBITALS;
    double sum = 0;
    for (size_t i = 0; i < op->sites; i++)
        for (size_t n = i * size; n < i * size + row; n++) {
            const vz_site_weights *w = &k->inverse_weights[k->places[i]];
            double own = 0;
            for (size_t d = VZ_DXY; d <= VZ_DZ2; d++)
                own += (double)w->d * x[n + d * row] * y[n + d * row];
            for (int a = 0; a < SIZE; a++) {
                double weighted = 0;
                for (int b = 0; b < SIZE; b++)
                    weighted += (double)w->mixed[a][b] * y[n + (size_t)vz_mixed_orbital(b) * row];
                own += weighted * x[n + (size_t)vz_mixed_orbital(a) * row];
            }
            sum += own;
        }
    vz_comm_reduce_reals(op->comm, VZ_SUM, &sum, 1);
    return sum;
}
