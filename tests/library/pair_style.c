// verlitz_pair_style_compute() on a wire with brute-force lists, beside verlitz_evaluate(). The
// arguments are a model of Cu and Au, and a message-passing one of Cu and Si.
#include <verlitz.h>

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

// Site s is an image of atom s % ATOMS. The last atom has the NULL type.
enum { ATOMS = 9, SEEN = ATOMS - 1, SITES = 5 * ATOMS };
#define PERIOD 5.2 // Å, along z

static char **models;
static double positions[SITES][3];
static int types[SITES], centres[ATOMS], counts[ATOMS], rows[ATOMS][SITES];
static const int *lists[ATOMS];
static int64_t ids[SITES];

static void place_atoms(double shake) {
    for (int s = 0; s < SITES; s++) {
        const int atom = s % ATOMS, image = (s / ATOMS + 2) % 5 - 2;
        for (int k = 0; k < 3; k++)
            positions[s][k] =
                2.6 * (atom >> k & 1) + (atom == SEEN) + shake * sin(7 * atom + 3 * k);
        positions[s][2] += image * PERIOD;
    }
}

// With `are_remote` the ghosts pose as another rank's atoms.
static verlitz_sites make_sites(bool are_remote) {
    place_atoms(0.1);
    for (int s = 0; s < SITES; s++) {
        types[s] = s % ATOMS == SEEN ? 3 : 1 + s % ATOMS % 2;
        ids[s] = s % ATOMS + (are_remote && s >= ATOMS ? 100 : 0);
    }
    for (int i = 0; i < ATOMS; i++) {
        centres[i] = ATOMS - 1 - i;
        lists[i] = rows[i];
        counts[i] = 0;
        for (int s = 0; s < SITES; s++)
            if (s != i)
                rows[i][counts[i]++] = s;
    }
    return (verlitz_sites){ATOMS, SITES, *positions, types, ids, ATOMS, centres, counts, lists};
}

static void forward(void *user, void *entries, size_t bytes, const int *row_of) {
    (void)user;
    for (size_t i = 0; i < ATOMS; i++)
        memcpy((char *)entries + (size_t)row_of[ATOMS + i] * bytes, (char *)entries + i * bytes,
               bytes);
}

static void reverse(void *user, double *entries, size_t width, const int *row_of) {
    (void)user;
    for (size_t n = 0; n < ATOMS * width; n++)
        entries[n] += entries[(size_t)row_of[ATOMS + n / width] * width + n % width];
}

// `found` has a row for each of so many sites, and `expected` one for each atom that is seen.
static void assert_folded(const double *found, int sites, const double *expected, int width) {
    for (int n = 0; n < ATOMS * width; n++) {
        double sum = 0;
        for (int m = n; m < sites * width; m += ATOMS * width)
            sum += found[m];
        assert_true(fabs(sum - (n < SEEN * width ? expected[n] : 0)) < 1e-7);
    }
}

static void compare(verlitz_pair_style *style, const verlitz_sites *sites,
                    verlitz_potential *potential, int second) {
    double forces[2][SITES * 3], energies[2][ATOMS], virials[2][SITES * 9], virial[2][9], energy;
    verlitz_site_results found = {forces[0], energies[0], virials[0], virial[0]};
    assert_int_equal(verlitz_pair_style_compute(style, sites, &found), VERLITZ_OK);
    int numbers[SEEN];
    for (int i = 0; i < SEEN; i++)
        numbers[i] = types[i] == 1 ? 29 : second;
    const verlitz_atoms atoms = {SEEN, numbers, *positions, .cell[2][2] = PERIOD,
                                 .periodic[2] = true};
    assert_false(verlitz_evaluate(potential, &atoms, &energy, forces[1], virial[1], energies[1]));
    assert_false(verlitz_atom_virials(potential, &atoms, virials[1]));
    assert_folded(forces[0], SITES, forces[1], 3);
    assert_folded(energies[0], ATOMS, energies[1], 1);
    assert_folded(virials[0], SITES, virials[1], 9);
    assert_true(fabs(found.energy - energy) < 1e-7 && fabs(energy) > 1e-3);
    for (int n = 0; n < 9; n++)
        assert_true(fabs(virial[0][n] - virial[1][n]) < 1e-7);
}

static void atoms_move_and_change_their_types(void **state) {
    (void)state;
    verlitz_session *session;
    assert_false(verlitz_open(VERLITZ_NO_MPI, "device=cpu precision=double", &session));
    for (int n = 0; n < 3; n++) {
        verlitz_potential *potential;
        verlitz_pair_style *style;
        verlitz_pair_facts facts;
        assert_false(verlitz_potential_load(session, models[n > 0], &potential));
        assert_false(verlitz_pair_style_load(models[n > 0], n ? "Cu Si NULL" : "Cu Au NULL",
                                             "precision=double threads=2 skin=0.3", &style,
                                             &facts));
        assert_true(facts.cutoff < 1.4 * PERIOD && facts.passes_messages == (n > 0));
        verlitz_sites sites = make_sites(n == 2);
        sites.forward = n == 2 ? forward : NULL;
        sites.reverse = n == 2 ? reverse : NULL;
        for (int step = 0; step < 6; step++) {
            place_atoms(0.02 * step * step);
            for (int s = 0; s < SITES && step == 2; s += ATOMS)
                types[s] = 2;
            compare(style, &sites, potential, n ? 14 : 79);
            sites.are_unchanged = true;
        }
        verlitz_pair_style_free(style);
        verlitz_potential_free(potential);
    }
    verlitz_close(session);
}

static void assert_refused(int status, const char *words) {
    assert_int_equal(status, VERLITZ_BAD_INPUT);
    if (!strstr(verlitz_message(), words))
        fail_msg("%s", verlitz_message());
}

static void bad_input_is_refused_and_spoils_nothing(void **state) {
    (void)state;
    verlitz_pair_style *style;
    assert_refused(verlitz_pair_style_load("gold", "Au Pu", NULL, &style, NULL), "type 2 is Pu");
    assert_refused(verlitz_pair_style_load("gold", NULL, NULL, &style, NULL), "no type");
    assert_refused(
        verlitz_pair_style_load("{kind: coulomb, method: direct}", "Na", NULL, &style, NULL),
        "global term");
    assert_null(style);
    assert_false(verlitz_pair_style_load(models[1], "Cu Si NULL", NULL, &style, NULL));
    const char *const causes[] = {"'forward'", "type 4", "neighbour 45", "twice",
                                  "position",  "the id", "owned ≤ count"};
    verlitz_site_results results = {0};
    for (int n = 0; n < 7; n++) {
        verlitz_sites sites = make_sites(n == 0);
        types[20] = n == 1 ? 4 : types[20];
        rows[0][0] = n == 2 ? SITES : rows[0][0];
        centres[2] = n == 3 ? centres[1] : centres[2];
        positions[20][0] = n == 4 ? (double)NAN : positions[20][0];
        ids[1] = n == 5 ? 0 : ids[1];
        sites.count = n == 6 ? 1 : SITES;
        assert_refused(verlitz_pair_style_compute(style, &sites, &results), causes[n]);
    }
    const verlitz_sites sites = make_sites(false);
    assert_false(verlitz_pair_style_compute(style, &sites, &results));
    assert_true(results.energy != 0);
    assert_false(verlitz_pair_style_compute(style, &(verlitz_sites){0}, &results));
    assert_true(results.energy == 0);
    verlitz_pair_style_free(style);
}

int main(int count, char **arguments) {
    models = arguments + 1;
    const struct CMUnitTest tests[] = {cmocka_unit_test(atoms_move_and_change_their_types),
                                       cmocka_unit_test(bad_input_is_refused_and_spoils_nothing)};
    return count == 3 ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_FAILURE;
}
