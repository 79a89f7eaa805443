// What every family of potentials, and every sum of them, must do on every engine and device, in
// both precisions. Each file in tests/data/conformance is an example, and each row of the family
// table needs one. The test runs on any number of ranks; an argument is a pattern of test names.
#include "evaluations.h"

#include "io/text/run_file.h"
#include "potential/family.h"
#include "potential/host.h"

#include <glob.h>
#include <stdio.h>

// The atoms are a cubic lattice with this spacing, in Å.
typedef struct {
    const vz_node *potential, *elements;
    double spacing;
    bool periodic, devices;
    bool cluster_virials; // false if the atoms' virials would send pairs to the lane engine
    double mesh_error;    // by which a translation may change the results
} example_keys;

static const vz_option example_options[] = {
    {"potential", VZ_OPTION_NODE, offsetof(example_keys, potential), .required = true},
    {"elements", VZ_OPTION_NODE, offsetof(example_keys, elements), .required = true},
    {"spacing", VZ_OPTION_REAL, offsetof(example_keys, spacing), .required = true},
    {"periodic", VZ_OPTION_BOOL, offsetof(example_keys, periodic), .fallback = "true"},
    {"devices", VZ_OPTION_BOOL, offsetof(example_keys, devices), .fallback = "true"},
    {"cluster_virials", VZ_OPTION_BOOL, offsetof(example_keys, cluster_virials),
     .fallback = "true"},
    {"mesh_error", VZ_OPTION_REAL, offsetof(example_keys, mesh_error), .fallback = "0"},
    {0}};

typedef struct {
    const char *name;
    vz_precision precision;
    bool is_device, may_use_clusters;
    bool has_many_atoms; // so that a GPU gives each atom a thread
} engine;

static const engine engines[] = {{"lane/double", VZ_DOUBLE},
                                 {"lane/mixed", VZ_MIXED},
                                 {"cluster/mixed", VZ_MIXED, .may_use_clusters = true},
                                 {"device/double", VZ_DOUBLE, true},
                                 {"device/mixed", VZ_MIXED, true},
                                 {"device/many/double", VZ_DOUBLE, true, .has_many_atoms = true},
                                 {"device/many/mixed", VZ_MIXED, true, .has_many_atoms = true}};

typedef struct {
    const char *path;
    const engine *engine;
    bool is_overlaid; // a Lennard-Jones term is added to the example's
    char name[200];
} test_case;

typedef struct {
    vz_potential potential;
    vz_types types;
    example_keys keys; // its nodes are not kept
    vz_system_settings settings;
    double tolerance; // of the precision, as a fraction of the largest number
} example;

static glob_t paths;
static vz_device *device; // a GPU if there is one, and else sim

static void free_example(example *loaded) {
    vz_potential_free(&loaded->potential);
}

static void load_example(const char *path, bool is_overlaid, example *loaded) {
    VZ_AUTO(vz_node_free) vz_node file = {.kind = VZ_NODE_MAP};
    VZ_AUTO(vz_node_free) vz_node extra = {.kind = VZ_NODE_MAP};
    ASSERT_OK(vz_run_file_read(path, &file));
    ASSERT_OK(vz_options_parse(example_options, &file, &loaded->keys));
    ASSERT_OK(vz_run_file_override(
        "term={kind: lj, epsilon: 0.02, sigma: 1.6, cutoff: 4.2, shift: true}", &extra));
    const vz_node *given = loaded->keys.potential, *elements = loaded->keys.elements;
    const size_t count = given->kind == VZ_NODE_LIST ? given->count : 1;
    VZ_AUTO_FREE vz_node *terms = VZ_NEW(vz_node, count + 1);
    terms[0] = *extra.children;
    memcpy(terms + 1, given->kind == VZ_NODE_LIST ? given->children : given, count * sizeof *terms);
    const vz_node sum = {VZ_NODE_LIST, .children = terms, .count = count + 1};
    ASSERT_OK(vz_potential_load(world, is_overlaid ? &sum : given, &loaded->potential));
    for (size_t e = 0; e < elements->count; e++)
        loaded->types.elements[loaded->types.count++] =
            (uint8_t)vz_element_find(elements->children[e].text);
}

static vz_structure atoms_of(const example *loaded, int edge) {
    return make_lattice(&loaded->types, loaded->keys.spacing, loaded->keys.periodic, edge);
}

// The pressure of a tail correction counts the pairs that cross the cutoff, which a strain as small
// as that of a finite difference does not show.
static bool has_tail(const vz_potential *potential) {
    bool found = false;
    for (const vz_term *term = potential->terms; term < potential->terms + potential->count; term++)
        for (int g = 0; g < VZ_MOST_GLOBAL_TERMS; g++)
            found |= term->globals[g].method && term->globals[g].method->correct_totals;
    return found;
}

static bool is_pairwise(const vz_potential *potential) {
    bool are_all = true;
    for (int t = 0; t < potential->count; t++)
        are_all &= potential->terms[t].is_pairwise;
    return are_all;
}

static void check_virial_is_a_slope(const example *loaded, const vz_structure *atoms,
                                    const results *found) {
    static const double strain[3][3] = {{0.9, 0.3, -0.5}, {0.2, -0.4, 0.7}, {0.6, -0.8, 0.1}};
    double slope = 0, expected = 0, size = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        double map[3][3];
        for (int n = 0; n < 9; n++)
            map[n / 3][n % 3] = (n % 4 == 0) + sign * DIFFERENCE_STEP / 10 * strain[n / 3][n % 3];
        VZ_AUTO(vz_structure_free) vz_structure strained = slice_of(VZ_COMM_SELF, atoms);
        map_structure((const double(*)[3])map, &strained);
        VZ_AUTO(free_results)
        results there = evaluate(world, &loaded->potential, loaded->settings, &strained);
        slope += sign * there.totals.energy / (2 * DIFFERENCE_STEP / 10);
    }
    for (int a = 0; a < 3; a++) {
        expected -= vz_dot(found->totals.virial[a], strain[a]);
        size += vz_norm(found->totals.virial[a]);
    }
    assert_near("finite difference of the virial", (double[]){slope, size},
                (double[]){expected, size}, 2, 1e-6);
}

static void check_atoms_add_up(const example *loaded, const results *found) {
    double sums[10] = {0}, totals[10] = {found->totals.energy};
    memcpy(totals + 1, found->totals.virial, sizeof found->totals.virial);
    for (size_t i = 0; i < found->count; i++) {
        sums[0] += found->atoms[4 * i + 3];
        for (size_t n = 0; n < 9 && found->stresses; n++)
            sums[1 + n] -= found->stresses[9 * i + n];
    }
    assert_near("the atoms' shares", sums, totals, found->stresses ? 10 : 1, loaded->tolerance);
}

// The atoms are rotated, translated, and numbered backwards.
static void check_invariance(const example *loaded, const vz_structure *atoms,
                             const results *found) {
    static const double rotation[3][3] = {{0.36, 0.48, -0.8}, {-0.8, 0.6, 0}, {0.48, 0.64, 0.6}};
    VZ_AUTO(vz_structure_free) vz_structure moved = slice_of(VZ_COMM_SELF, atoms);
    VZ_AUTO_FREE double *expected = VZ_NEW(double, 4 * atoms->count);
    for (size_t i = 0, from = atoms->count - 1; i < atoms->count; i++, from--) {
        moved.atoms[i] = atoms->atoms[from];
        moved.atoms[i].id = (int64_t)i;
        vz_add_scaled(moved.atoms[i].position, 1, (double[3]){71.3, -5.9, 12.4});
        memcpy(expected + 4 * i, found->atoms + 4 * from, sizeof(double[4]));
        vz_map_point(rotation, expected + 4 * i);
    }
    map_structure(rotation, &moved);
    VZ_AUTO(free_results)
    results there = evaluate(world, &loaded->potential, loaded->settings, &moved);
    assert_near("invariance", there.atoms, expected, 4 * atoms->count,
                loaded->tolerance + loaded->keys.mesh_error);
}

// A system of one element, whose atoms then take their own, must be like one that was made so.
static void check_change_of_elements(const example *loaded, const vz_structure *atoms,
                                     const results *found) {
    VZ_AUTO(vz_structure_free) vz_structure pure = slice_of(VZ_COMM_SELF, atoms);
    for (size_t i = 0; i < pure.count; i++)
        pure.atoms[i].element = loaded->types.elements[loaded->types.count - 1];
    VZ_AUTO(vz_system_free) vz_system system = {0};
    create(world, &loaded->potential, loaded->settings, &pure, &system);
    VZ_AUTO_FREE uint8_t *elements = VZ_NEW(uint8_t, system.count);
    for (size_t i = 0; i < system.count; i++)
        elements[i] = atoms->atoms[system.atoms[i].id].element;
    ASSERT_OK(vz_system_set_elements(&system, elements));
    VZ_AUTO(free_results) results changed = results_of(&system);
    assert_alike("after a change of elements", &changed, found, 0);
}

// Finite differences need double precision, so every engine is also held to the results of the lane
// engine in that precision.
static void conforms(void **state) {
    const test_case *test = *state;
    const engine *used = test->engine;
    setenv("VERLITZ_MANY_ATOMS", used->has_many_atoms ? "0" : "1000000", 1);
    VZ_AUTO(free_example) example loaded = {0};
    load_example(test->path, test->is_overlaid, &loaded);
    if (used->is_device && !loaded.keys.devices)
        return;
    const vz_potential *potential = &loaded.potential;
    loaded.tolerance = used->precision == VZ_DOUBLE ? 1e-7 : 1e-4;
    loaded.settings = (vz_system_settings){
        .precision = used->precision,
        .is_repeated = true,
        .device = used->is_device ? device : NULL,
        // The cluster engine has these virials only for pairs, and does not resolve such forces.
        .atom_virials =
            !used->may_use_clusters || (is_pairwise(potential) && loaded.keys.cluster_virials),
        .force_tolerance = used->may_use_clusters ? 0 : 1e-30};
    VZ_AUTO(vz_structure_free) vz_structure atoms = atoms_of(&loaded, 3);
    VZ_AUTO(free_results) results found = evaluate(world, potential, loaded.settings, &atoms);
    VZ_AUTO(free_results)
    results exact =
        evaluate(VZ_COMM_SELF, potential,
                 (vz_system_settings){.precision = VZ_DOUBLE, .atom_virials = true}, &atoms);
    assert_alike("against double precision", &found, &exact, loaded.tolerance);
    if (used->precision == VZ_DOUBLE)
        assert_forces_are_slopes(potential, loaded.settings, &atoms, &found);
    if (used->precision == VZ_DOUBLE && !has_tail(potential))
        check_virial_is_a_slope(&loaded, &atoms, &found);
    check_atoms_add_up(&loaded, &found);
    check_invariance(&loaded, &atoms, &found);
    if (loaded.types.count > 1)
        check_change_of_elements(&loaded, &atoms, &found);
    // The CPU needs many atoms to use several threads, and to overlap its communication,
    // unless each of them takes long.
    const int edge = vz_potential_passes_messages(potential) ? 6 : 11;
    VZ_AUTO(vz_structure_free) vz_structure many = atoms_of(&loaded, used->is_device ? 3 : edge);
    assert_reproducible(potential, loaded.settings, &many);
}

static void every_family_has_an_example(void **state) {
    (void)state;
    for (const vz_family *const *family = vz_families; *family; family++) {
        bool is_found = false;
        for (size_t p = 0; p < paths.gl_pathc && !is_found; p++) {
            VZ_AUTO(free_example) example loaded = {0};
            load_example(paths.gl_pathv[p], false, &loaded);
            is_found = loaded.potential.count == 1 && loaded.potential.terms->family == *family;
        }
        if (!is_found)
            fail_msg("the family %s needs an example in tests/data/conformance", (*family)->name);
    }
}

static int run_all(void) {
    const size_t most = paths.gl_pathc * 2 * VZ_COUNT(engines);
    VZ_AUTO_FREE test_case *cases = VZ_NEW(test_case, most);
    VZ_AUTO_FREE struct CMUnitTest *tests = VZ_NEW(struct CMUnitTest, most + 1);
    size_t count = 0;
    tests[count++] = (struct CMUnitTest)cmocka_unit_test(every_family_has_an_example);
    for (size_t n = 0; n < most; n++) {
        test_case *test = &cases[n];
        *test = (test_case){paths.gl_pathv[n / (2 * VZ_COUNT(engines))],
                            &engines[n / 2 % VZ_COUNT(engines)], n % 2};
        if (test->is_overlaid && test->engine->precision == VZ_DOUBLE)
            continue;
        snprintf(test->name, sizeof test->name, "%s%s/%s", strrchr(test->path, '/') + 1,
                 test->is_overlaid ? "+lj" : "", test->engine->name);
        tests[count++] = (struct CMUnitTest){test->name, conforms, .initial_state = test};
    }
    return _cmocka_run_group_tests("conformance", tests, count, NULL, NULL);
}

int main(int argc, char **argv) {
    world = vz_comm_start();
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    if (glob(VZ_TEST_DATA "/conformance/*.yaml", 0, NULL, &paths) != 0)
        return 1;
    if (vz_device_open(world, VZ_DEVICE_CUDA, &device) != VZ_OK) {
        vz_device_close(&device);
        if (vz_device_open(world, VZ_DEVICE_SIM, &device) != VZ_OK)
            return 1;
    }
    const int failures = run_all();
    vz_device_close(&device);
    globfree(&paths);
    vz_comm_finish();
    return failures > 0;
}
