// The errors of the finished model, and its parity plot.
#include "train/stages.h"

#include "io/plot/plot.h"
#include "io/text/table.h"

#include <stdio.h>
#include <string.h>

enum { MOST_FORCES = 300000 }; // components of a set that are plotted, besides each frame's worst
enum { PLOTTED = VZ_BORN_CHARGES + 1 };

vz_quantity_words vz_train_words(const vz_train *train, vz_quantity quantity) {
    static const vz_quantity_words usual[] = {{"energy", "Energy", "eV per atom", "meV/atom"},
                                              {"force", "Force", "eV/Å", "meV/Å"},
                                              {"virial", "Virial", "eV per atom", "meV/atom"},
                                              {"Born charge", "Born charge", "e", "0.001e"}},
                                   tensors[] = {[VZ_PREDICTS_DIPOLE] = {"dipole", "Dipole",
                                                                        "per atom", "0.001/atom"},
                                                [VZ_PREDICTS_POLARIZABILITY] = {
                                                    "polarizability", "Polarizability", "per atom",
                                                    "0.001/atom"}};
    const vz_model_target target = train->neural.model.target;
    return quantity == VZ_VIRIALS && target != VZ_PREDICTS_ENERGY ? tensors[target]
                                                                  : usual[quantity];
}

// The points of a set: a label and the model's value each.
typedef struct {
    vz_errors *errors;
    size_t stride, forces_seen; // one force component in `stride` is plotted
    vz_buffer points[PLOTTED];
} survey;

static void add_point(vz_buffer *points, double label, double value, double divisor) {
    vz_buffer_append(points, (double[]){label / divisor, value / divisor}, 2 * sizeof(double));
}

static void add_forces(survey *out, const vz_frame *frame, const vz_force *forces) {
    const size_t count = 3 * frame->structure.count;
    size_t worst = 0;
    for (size_t n = 0; n < count; n++)
        if (fabs(forces[n / 3].x[n % 3] - frame->forces[n]) >
            fabs(forces[worst / 3].x[worst % 3] - frame->forces[worst]))
            worst = n;
    for (size_t n = 0; n < count; n++)
        if (out->forces_seen++ % out->stride == 0 || n == worst)
            add_point(&out->points[VZ_FORCES], frame->forces[n], forces[n / 3].x[n % 3], 1);
}

static void add_frame(void *context, const vz_frame *frame, const vz_prediction *prediction) {
    survey *out = context;
    vz_frame plain = *frame; // the table's errors are not weighted
    memset(plain.weights, 0, sizeof plain.weights);
    vz_errors_add(out->errors, &plain, prediction);
    const double atoms = (double)frame->structure.count;
    if (frame->has_energy)
        add_point(&out->points[VZ_ENERGIES], frame->labels.energy, prediction->values.energy,
                  atoms);
    if (frame->forces)
        add_forces(out, frame, prediction->forces);
    for (int c = 0; c < vz_frame_tensor_size(frame); c++)
        add_point(&out->points[VZ_VIRIALS], frame->labels.virial[c], prediction->values.virial[c],
                  atoms);
    for (size_t n = 0; frame->born_charges && n < 9 * frame->structure.count; n += out->stride)
        add_point(&out->points[VZ_BORN_CHARGES], frame->born_charges[n],
                  vz_predicted_born_charge(prediction, n), 1);
}

// Brings all ranks' points to rank 0. The caller frees the series' x.
static vz_plot_series gather(vz_comm comm, const vz_buffer *points, const char *name) {
    size_t count = points->size / (2 * sizeof(double));
    VZ_AUTO_FREE int *to_root = VZ_NEW(int, count);
    VZ_AUTO_FREE double *pairs =
        vz_comm_route(comm, points->data, 2 * sizeof(double), to_root, &count);
    double *columns = VZ_NEW(double, 2 * count);
    for (size_t n = 0; n < 2 * count; n++)
        columns[n % 2 * count + n / 2] = pairs[n];
    return (vz_plot_series){count ? name : NULL, VZ_PLOT_POINTS, columns, columns + count, count};
}

// The points in `curve` are those of the progress that are filled and in order.
static vz_plot_panel learning_curve(const vz_train *train, const char *label,
                                    double curve[3][VZ_VALIDATIONS]) {
    const vz_train_progress *progress = &train->progress;
    size_t count = 0;
    for (int slot = 0; slot < VZ_VALIDATIONS; slot++) {
        if (progress->curve[0][slot] <= (count ? curve[0][count - 1] : 0))
            continue;
        for (int row = 0; row < 3; row++)
            curve[row][count] = progress->curve[row][slot];
        count++;
    }
    const vz_set judge = train->data.sets[VZ_VALIDATION].count ? VZ_VALIDATION : VZ_TRAINING;
    return (vz_plot_panel){"Learning curve",
                           {"step"},
                           {label, VZ_PLOT_LOG},
                           {{"recent batches", VZ_PLOT_LINE, curve[0], curve[1], count},
                            {vz_set_names[judge], VZ_PLOT_LINE, curve[0], curve[2], count}}};
}

static vz_status save_curve(const vz_train *train, const vz_plot_series curves[2]) {
    const char *unit =
        vz_train_words(train, vz_errors_main_quantity(&train->progress.best)).error_unit;
    VZ_AUTO(vz_table_free) vz_table table = {"training", curves->count};
    const size_t size = table.rows * sizeof(double);
    memcpy(vz_table_add(&table, "1", "step"), curves->x, size);
    memcpy(vz_table_add(&table, unit, "batches"), curves[0].y, size);
    memcpy(vz_table_add(&table, unit, "%s", curves[1].label), curves[1].y, size);
    return vz_table_save(train->comm, train->paths.curve, &table);
}

vz_status vz_train_report(vz_train *train) {
    vz_plot_panel panels[PLOTTED];
    char axes[PLOTTED][2][32];
    for (int q = 0; q < PLOTTED; q++) {
        const vz_quantity_words words = vz_train_words(train, (vz_quantity)q);
        for (int a = 0; a < 2; a++)
            snprintf(axes[q][a], sizeof axes[q][a], "%s, %s", a ? "model" : "label", words.unit);
        panels[q] = (vz_plot_panel){words.title, {axes[q][0]}, {axes[q][1]}, .is_parity = true};
    }
    for (int set = 0; set < VZ_SETS; set++) {
        // The stride is no multiple of 3, so that all axes are shown.
        const size_t atoms = (size_t)vz_frame_set_atoms(train->data.sets[set]);
        survey found = {&train->errors[set], 1 + 3 * (atoms / MOST_FORCES)};
        vz_parallel_fit_survey(&train->parallel, train->data.sets[set], VZ_WANT_RESULTS, add_frame,
                               &found);
        vz_comm_reduce_reals(train->comm, VZ_SUM, (double *)found.errors, VZ_ERROR_NUMBERS);
        for (int q = 0; q < PLOTTED; q++) {
            panels[q].series[set] = gather(train->comm, &found.points[q], vz_set_names[set]);
            vz_buffer_free(&found.points[q]);
        }
    }
    vz_plot_panel shown[PLOTTED + 1];
    size_t count = 0;
    for (int q = 0; q < PLOTTED; q++) {
        const vz_plot_series *series = panels[q].series;
        if (series[VZ_TRAINING].count + series[VZ_VALIDATION].count + series[VZ_TEST].count > 0)
            shown[count++] = panels[q];
    }
    double curve[3][VZ_VALIDATIONS];
    const vz_quantity_words judged =
        vz_train_words(train, vz_errors_main_quantity(&train->progress.best));
    VZ_AUTO_FREE char *label = vz_format("%s RMSE, %s", judged.name, judged.error_unit);
    shown[count++] = learning_curve(train, label, curve);
    const vz_status status =
        vz_plot_save(train->comm, train->paths.plot, train->request.output, shown, count);
    for (int n = 0; n < PLOTTED * VZ_SETS; n++)
        free((void *)panels[n / VZ_SETS].series[n % VZ_SETS].x);
    return status == VZ_OK ? save_curve(train, shown[count - 1].series) : status;
}
