// The particle mesh against the plain sum over wave vectors, for random charges in random cells.
#include "unit.h"

#include "core/random.h"
#include "core/tensor.h"
#include "core/units.h"
#include "potential/mesh/mesh.h"

#include <string.h>

enum { ATOMS = 60, WAVES = 11 };
#define ALPHA 0.4 // 1/Å

static vz_comm world;

typedef struct {
    vz_cell cell;
    vz_atom atoms[ATOMS];
} sample;

typedef struct {
    vz_mesh_field fields[ATOMS];
    double virials[ATOMS][6], virial[6];
} solution;

// An oblique cell near VZ_MESH_DENSITY with a net charge. Most atoms lie outside it.
static sample make_sample(uint64_t seed, bool is_slab) {
    const vz_random random = {seed, VZ_RANDOM_CELL};
    sample made = {{.periodic = {true, !is_slab, true}}};
    double u[4];
    for (int a = 0; a < 3; a++) {
        vz_random_uniform(random, 0, (uint64_t)a, u);
        for (int k = 0; k < 3; k++)
            made.cell.vectors[a][k] = 7 * (a == k) + 3 * (u[k] - 0.5);
    }
    for (int i = 0; i < ATOMS; i++) {
        vz_random_uniform(random, 1, (uint64_t)i, u);
        made.atoms[i] = (vz_atom){.charge = u[3] < 0.45 ? -1 : 1};
        for (int a = 0; a < 3; a++)
            vz_add_scaled(made.atoms[i].position, made.cell.periodic[a] ? 5 * u[a] - 2 : u[a],
                          made.cell.vectors[a]);
    }
    return made;
}

// Each rank gives a share of the atoms, and all get the whole solution.
static solution solve(vz_comm comm, const sample *given, double accuracy, vz_precision precision,
                      int threads) {
    const vz_mesh_settings settings = {ALPHA, accuracy, 1, precision, vz_simd_best(), threads};
    VZ_AUTO(vz_mesh_free) vz_mesh *mesh = vz_mesh_create(comm, &settings);
    const vz_structure share = vz_structure_slice(ATOMS, comm.rank, comm.size);
    const vz_mesh_field *fields;
    vz_cell larger = given->cell; // so that the mesh has to follow the cell
    vz_add_scaled(larger.vectors[0], 1, given->cell.vectors[0]);
    for (int call = 0; call < 2; call++)
        assert_int_equal(vz_mesh_solve(mesh, call ? &given->cell : &larger,
                                       given->atoms + share.first, NULL, share.count, &fields),
                         VZ_OK);
    solution found = {0};
    memcpy(found.fields + share.first, fields, share.count * sizeof *fields);
    vz_mesh_atom_virials(mesh, found.virials + share.first);
    vz_comm_merge_bytes(comm, &found, sizeof found);
    vz_sum virial[6] = {{0}};
    vz_mesh_add_virial(mesh, virial);
    vz_comm_reduce_sums(comm, virial, 6);
    for (int c = 0; c < 6; c++)
        found.virial[c] = vz_sum_value(&virial[c]);
    return found;
}

static void add_wave(const sample *given, const double k[3], solution *sum) {
    const double square = vz_dot(k, k), width = 1 / (4 * ALPHA * ALPHA);
    const double green = 4 * M_PI * VZ_COULOMB / vz_cell_volume(&given->cell) *
                         (square > 0 ? exp(-square * width) / square : -width);
    double cosines[ATOMS], sines[ATOMS], re = 0, im = 0;
    for (int i = 0; i < ATOMS; i++) {
        sincos(vz_dot(k, given->atoms[i].position), &sines[i], &cosines[i]);
        re += given->atoms[i].charge * cosines[i];
        im += given->atoms[i].charge * sines[i];
    }
    for (int i = 0; i < ATOMS; i++) {
        const double potential = green * (re * cosines[i] + im * sines[i]);
        sum->fields[i].potential += potential;
        vz_add_scaled(sum->fields[i].field, green * (re * sines[i] - im * cosines[i]), k);
        for (int c = 0; c < 6; c++) {
            const double kk = k[vz_voigt_axes[c][0]] * k[vz_voigt_axes[c][1]];
            const double share = given->atoms[i].charge * potential / 2 *
                                 ((c < 3) - (square > 0 ? 2 * kk * (1 / square + width) : 0));
            sum->virials[i][c] += share;
            sum->virial[c] += share;
        }
    }
}

static solution sum_waves(const sample *given) {
    double duals[3][3];
    vz_cell_duals(&given->cell, duals);
    solution sum = {0};
    enum { SIDE = 2 * WAVES + 1 };
    for (int n = 0; n < SIDE * SIDE * SIDE; n++) {
        double k[3] = {0};
        for (int a = 0, rest = n; a < 3; a++, rest /= SIDE)
            vz_add_scaled(k, 2 * M_PI * (rest % SIDE - WAVES), duals[a]);
        if (vz_norm(k) < 11 * ALPHA)
            add_wave(given, k, &sum);
    }
    return sum;
}

static void the_accuracy_is_met(void **state) {
    (void)state;
    static const double accuracies[] = {1e-3, 1e-5, 1e-6, 1e-9};
    for (uint64_t seed = 0; seed < 8; seed++) {
        const sample given = make_sample(seed, false);
        const double accuracy = accuracies[seed % 4], bound = accuracy * VZ_COULOMB;
        const solution found = solve(world, &given, accuracy,
                                     accuracy < 1e-6 ? VZ_DOUBLE : VZ_MIXED, 1),
                       exact = sum_waves(&given);
        double squares = 0;
        for (int i = 0; i < ATOMS; i++) {
            for (int k = 0; k < 3; k++)
                squares += pow(found.fields[i].field[k] - exact.fields[i].field[k], 2);
            assert_true(fabs(found.fields[i].potential - exact.fields[i].potential) < 2 * bound);
            for (int c = 0; c < 6; c++)
                assert_true(fabs(found.virials[i][c] - exact.virials[i][c]) < 10 * bound);
        }
        assert_true(sqrt(squares / ATOMS) < bound);
        if (accuracy < 1e-3) // no mesh has fewer than eight points along an axis
            assert_true(sqrt(squares / ATOMS) > bound / 10);
        for (int c = 0; c < 6; c++)
            assert_true(fabs(found.virial[c] - exact.virial[c]) < ATOMS * 3 * bound);
    }
}

static double energy_of(const sample *given) {
    const solution found = solve(world, given, 1e-7, VZ_DOUBLE, 1);
    double energy = 0;
    for (int i = 0; i < ATOMS; i++)
        energy += given->atoms[i].charge * found.fields[i].potential / 2;
    return energy;
}

// Strain, a move of one atom and a change of another's charge, all at once.
static void a_charged_slab_has_the_slopes_of_its_energy(void **state) {
    (void)state;
    const sample given = make_sample(1, true);
    const solution found = solve(world, &given, 1e-7, VZ_DOUBLE, 1);
    const vz_tensor strain = {{{0.3, -0.5, 0.2}, {-0.5, 1, 0.7}, {0.2, 0.7, -0.6}}};
    const double step = 1e-5;
    double slope = 0,
           expected = found.fields[1].potential - given.atoms[0].charge * found.fields[0].field[1];
    for (int n = 0; n < 9; n++)
        expected -= strain.m[n / 3][n % 3] * found.virial[vz_voigt_place[n / 3][n % 3]];
    for (int sign = -1; sign <= 1; sign += 2) {
        sample moved = given;
        for (int k = 0; k < 3; k++) {
            for (int a = 0; a < 3; a++)
                moved.cell.vectors[a][k] +=
                    sign * step * vz_dot(strain.m[k], given.cell.vectors[a]);
            for (int i = 0; i < ATOMS; i++)
                moved.atoms[i].position[k] +=
                    sign * step * vz_dot(strain.m[k], given.atoms[i].position);
        }
        moved.atoms[0].position[1] += sign * step;
        moved.atoms[1].charge += sign * step;
        slope += sign * energy_of(&moved) / (2 * step);
    }
    assert_true(fabs(slope - expected) < 1e-3);
}

static void any_ranks_and_threads_give_the_same_bits(void **state) {
    (void)state;
    for (int n = 0; n < 4; n++) {
        const sample given = make_sample(7, n % 2);
        const solution alone = solve(VZ_COMM_SELF, &given, 1e-7, n / 2, 1),
                       shared = solve(world, &given, 1e-7, n / 2, 3);
        assert_memory_equal(&alone, &shared, sizeof alone);
    }
}

int main(void) {
    world = vz_comm_start();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_accuracy_is_met),
        cmocka_unit_test(a_charged_slab_has_the_slopes_of_its_energy),
        cmocka_unit_test(any_ranks_and_threads_give_the_same_bits)};
    const bool has_fftw =
        vz_mesh_check(&(vz_cell){.periodic = {true, true, true}}, "this test") == VZ_OK;
    const int failures = has_fftw ? cmocka_run_group_tests(tests, NULL, NULL) : 0;
    vz_comm_finish();
    return failures;
}
