// A NEP of each kind comes back from its file unchanged. tests/potentials/test_charges.py checks
// that the reader takes the numbers as GPUMD means them.
#include "io/model/model_file.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

// Offsets that differ by type travel as a further neuron.
static void check_round_trip(vz_model_target target, vz_charge_mode mode) {
    VZ_AUTO(vz_model_free)
    vz_model model = {VZ_MODEL_NEP,
                      .type_count = 2,
                      .elements = {8, 1},
                      .radial = {2, 3, {5, 5}},
                      .angular = {2, 2, {4, 4}},
                      .degree = 2,
                      .network = {1, {0, 3}},
                      .target = target,
                      .charge_mode = mode};
    vz_model_count_inputs(&model);
    vz_model_allocate(&model);
    const size_t size = vz_model_trained_size(&model);
    for (size_t n = 0; n < size; n++)
        model.numbers[n] = (double)(n + 1) / 8;
    VZ_AUTO(vz_model_free) vz_model reread = {0};
    assert_int_equal(vz_model_file_reread(&model, &reread), VZ_OK);
    assert_int_equal(reread.target, target);
    assert_int_equal(reread.charge_mode, mode);
    assert_int_equal(vz_model_trained_size(&reread), size);
    assert_memory_equal(reread.numbers, model.numbers, size * sizeof(double));
}

static void every_kind_survives_its_file(void **state) {
    (void)state;
    check_round_trip(VZ_PREDICTS_ENERGY, VZ_NO_CHARGES);
    check_round_trip(VZ_PREDICTS_ENERGY, VZ_WHOLE_EWALD_SUM);
    check_round_trip(VZ_PREDICTS_ENERGY, VZ_RECIPROCAL_PART);
    check_round_trip(VZ_PREDICTS_DIPOLE, VZ_NO_CHARGES);
    check_round_trip(VZ_PREDICTS_POLARIZABILITY, VZ_NO_CHARGES);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kind_survives_its_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
