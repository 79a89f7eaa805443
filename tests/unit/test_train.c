// The trainer's analytic gradient against finite differences of its loss.
#include "unit.h"

#include "core/random.h"
#include "train/gradient/parallel_fit.h"
#include "train/model/shape.h"

#include <omp.h>
#include <string.h>

enum { FRAMES = 3 };

static const vz_types alloy = {3, {1, 29, 79}}, gold = {1, {79}};

static double noise(void) {
    static uint64_t draws;
    double values[4];
    vz_random_normal((vz_random){1, VZ_RANDOM_WEIGHTS}, 0, draws++, values);
    return values[0];
}

// A rattled block of atoms with random labels. Frame 0 is periodic, and the others each lack one.
static vz_frame make_frame(int index, const vz_types *types) {
    const int count = 7 + 2 * index;
    vz_frame frame = {.structure = vz_structure_slice(count, 0, 1),
                      .has_energy = index != 1,
                      .has_forces = index != 2,
                      .has_virial = true,
                      .forces = index != 2 ? VZ_NEW(double, 3 * count) : NULL};
    frame.structure.atoms = VZ_NEW(vz_atom, count);
    if (index == 0)
        frame.structure.cell = (vz_cell){{{4.4, 0, 0}, {0.5, 4.6, 0}, {0, 0, 4.8}}, {1, 1, 1}};
    for (int i = 0; i < count; i++) {
        vz_atom *atom = &frame.structure.atoms[i];
        *atom = vz_atom_make(i, types->elements[i % types->count]);
        const int place[3] = {i % 2, i / 2 % 2, i / 4};
        for (int k = 0; k < 3; k++)
            atom->position[k] = 2.3 * place[k] + 0.15 * noise();
    }
    for (int n = 0; frame.forces && n < 3 * count; n++)
        frame.forces[n] = noise();
    frame.labels =
        (vz_frame_values){noise(), {noise(), noise(), noise(), noise(), noise(), noise()}};
    return frame;
}

static void check_gradient(vz_parallel_fit *parallel, vz_model *model, vz_frame_set frames) {
    const vz_loss_weights weights = {{7, 1, model->target == VZ_PREDICTS_ENERGY ? 3 : 300, 2, 5}};
    const vz_frame *const batch[] = {frames.frames, frames.frames + 1, frames.frames + 2};
    const size_t size = vz_model_trained_size(model);
    VZ_AUTO_FREE double *gradient = VZ_NEW(double, size);
    vz_parallel_fit_gradient(parallel, batch, FRAMES, &weights, true, gradient);
    double largest = 0;
    for (size_t p = 0; p < size; p += p < 3 || p + 12 + size / 150 > size ? 1 : 1 + size / 150) {
        const double start = model->numbers[p], step = 1e-4;
        double losses[2];
        for (int side = 0; side < 2; side++) {
            model->numbers[p] = start + (side ? step : -step);
            const vz_errors errors = vz_parallel_fit_errors(parallel, frames);
            losses[side] = vz_errors_loss(&errors, &weights);
        }
        model->numbers[p] = start;
        // Forces are rounded to 6e-11, which the step magnifies.
        assert_true(fabs((losses[1] - losses[0]) / (2 * step) - gradient[p]) <
                    2e-5 + 1e-5 * fabs(gradient[p]));
        largest = fmax(largest, fabs(gradient[p]));
    }
    assert_true(largest > 0.01);
}

static void check_model(vz_shape_settings shape, const vz_types *known, const vz_types *present) {
    shape.zbl = (double)NAN;
    vz_neural neural;
    vz_model *model = &neural.model;
    assert_int_equal(vz_shape_make_model(&shape, known, &(vz_data_outline){2, 50}, model), VZ_OK);
    if (model->kind == VZ_MODEL_NEP) {
        vz_model_free(model);
        model->flags[VZ_NEP_1111] = true;
        vz_model_count_inputs(model);
        vz_model_allocate(model);
    }
    for (size_t p = 0; p < vz_model_trained_size(model); p++)
        model->numbers[p] = 0.15 * noise();
    if (model->born_scale)
        *model->born_scale = 1.3;
    model->zbl = model->target == VZ_PREDICTS_ENERGY ? VZ_ZBL_UNIVERSAL : VZ_ZBL_NONE;
    model->zbl_outer = 2.2;
    vz_neural_angular_make(model, &neural.angular);
    const vz_frame_format format =
        vz_parallel_fit_format(model, present, vz_simd_best(), VZ_DOUBLE);
    vz_frame frames[FRAMES];
    for (int f = 0; f < FRAMES; f++) {
        frames[f] = make_frame(f, present);
        frames[f].is_dipole = model->target == VZ_PREDICTS_DIPOLE;
        if (model->target != VZ_PREDICTS_ENERGY) {
            vz_frame_drop(&frames[f], VZ_ENERGIES);
            vz_frame_drop(&frames[f], VZ_FORCES);
        }
        const size_t count = model->charge_mode && f != 1 ? 9 * frames[f].structure.count : 0;
        for (size_t n = 0; n < count; n++)
            VZ_RESERVE(frames[f].born_charges, n + 1)[n] = noise();
        assert_int_equal(vz_frame_make_lists(&frames[f], &format), VZ_OK);
    }
    vz_parallel_fit parallel =
        vz_parallel_fit_make(VZ_COMM_SELF, &neural, &format, (vz_frame_set){frames, FRAMES});
    check_gradient(&parallel, model, (vz_frame_set){frames, FRAMES});
    vz_parallel_fit_free(&parallel);
    for (int f = 0; f < FRAMES; f++)
        vz_frame_free(&frames[f]);
    vz_model_free(model);
}

static void spherical_gradient(void **state) {
    (void)state;
    const vz_shape_settings shape = {VZ_MODEL_SPHERICAL, .channels = {2, {4, 3}},
                                     .neurons = {2, {5, 4}}, .l_max = 9, .power = 2};
    check_model(shape, &gold, &gold);
    check_model((vz_shape_settings){VZ_MODEL_SPHERICAL, .channels = {2, {3, 2}},
                                    .neurons = {3, {3, 13, 2}}, .l_max = 3, .power = 1},
                &alloy, &alloy);
}

static void nep_gradient(void **state) {
    (void)state;
    const vz_shape_settings shape = {VZ_MODEL_NEP,         .channels = {2, {3, 2}},
                                     .basis = {2, {5, 4}}, .neurons = {1, {3}},
                                     .l_max = 4,           .power = VZ_UNSET};
    check_model(shape, &gold, &gold);
    check_model(shape, &alloy, &alloy);
    check_model(shape, &alloy, &(vz_types){2, {29, 79}});
}

static void second_output_gradient(void **state) {
    (void)state;
    vz_shape_settings shape = {VZ_MODEL_NEP,         .channels = {2, {3, 2}},
                               .basis = {2, {5, 4}}, .neurons = {1, {3}},
                               .l_max = 4,           .power = VZ_UNSET};
    for (shape.charge_mode = 2; shape.charge_mode > 0; shape.charge_mode--)
        check_model(shape, &alloy, &alloy);
    for (shape.target = VZ_PREDICTS_DIPOLE; shape.target <= VZ_PREDICTS_POLARIZABILITY;
         shape.target++)
        check_model(shape, &alloy, &alloy);
}

int main(void) {
    omp_set_num_threads(1);
    const struct CMUnitTest tests[] = {cmocka_unit_test(spherical_gradient),
                                       cmocka_unit_test(nep_gradient),
                                       cmocka_unit_test(second_output_gradient)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
