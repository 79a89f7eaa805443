#include "train/gradient/parallel_fit.h"

#include <omp.h>
#include <string.h>

VZ_SIMD_DECLARE(vz_fit_kernel, vz_fit_kernel);

enum { SURVEY_ATOMS = 256 }; // the fewest that a worker takes at once

vz_frame_format vz_parallel_fit_format(const vz_model *model, const vz_types *types, vz_simd simd,
                                       vz_precision precision) {
    return (vz_frame_format){*types, vz_model_cutoff(model, &model->radial),
                             vz_model_cutoff(model, &model->angular), simd, precision};
}

vz_parallel_fit vz_parallel_fit_make(vz_comm comm, const vz_neural *neural,
                                     const vz_frame_format *format, vz_frame_set frames) {
    const int threads = (int)vz_comm_reduce_integer(comm, VZ_LEAST, omp_get_max_threads());
    vz_parallel_fit parallel = {comm, neural, *format, threads, VZ_NEW(vz_worker, threads)};
    for (int t = 0; t < threads; t++)
        parallel.workers[t] =
            (vz_worker){VZ_SIMD_PICK(vz_fit_kernel, vz_fit_kernel, format->simd, format->precision),
                        format->precision};
    vz_parallel_fit_admit(&parallel, frames);
    return parallel;
}

void vz_parallel_fit_admit(vz_parallel_fit *parallel, vz_frame_set frames) {
    int longest = parallel->workers->longest;
    for (size_t f = 0; f < frames.count; f++)
        longest = VZ_MAX(longest, frames.frames[f].lists.longest);
    for (int t = 0; t < parallel->threads; t++) {
        vz_worker *worker = &parallel->workers[t];
        vz_worker_free(worker);
        *worker = (vz_worker){worker->kernel, worker->precision, longest};
    }
}

void vz_parallel_fit_free(vz_parallel_fit *parallel) {
    for (int t = 0; t < parallel->threads; t++)
        vz_worker_free(&parallel->workers[t]);
    free(parallel->workers);
    *parallel = (vz_parallel_fit){0};
}

static void *prepare(const vz_parallel_fit *parallel, const vz_neural *neural) {
    const vz_frame_format *format = &parallel->format;
    return vz_neural_prepare(neural, &format->types, format->simd, format->precision).tables;
}

// Those of the same hidden layer with the charges' output weights, and no offset or repulsion.
static void *prepare_charges(const vz_parallel_fit *parallel, vz_neural view) {
    vz_model *model = &view.model;
    const size_t types = (size_t)model->type_count, size = vz_model_network_size(&model->network),
                 neurons = (size_t)model->network.widths[1];
    VZ_AUTO_FREE double *networks = VZ_NEW(double, types *size), *offsets = VZ_NEW(double, types);
    memcpy(networks, model->networks, types * size * sizeof *networks);
    for (size_t s = 0; s < types; s++)
        memcpy(networks + (s + 1) * size - neurons, model->charge_weights + s * neurons,
               neurons * sizeof *networks);
    model->networks = networks;
    model->offsets = offsets;
    model->zbl = VZ_ZBL_NONE;
    return prepare(parallel, &view);
}

static vz_fit_tables make_tables(const vz_parallel_fit *parallel) {
    const vz_model *model = &parallel->neural->model;
    vz_fit_tables tables = {model};
    tables.of[model->target == VZ_PREDICTS_DIPOLE ? VZ_SECOND_OUTPUT : VZ_FIRST_OUTPUT] =
        prepare(parallel, parallel->neural);
    if (model->charge_mode) {
        tables.of[VZ_SECOND_OUTPUT] = prepare_charges(parallel, *parallel->neural);
    } else if (model->isotropic_networks) {
        vz_neural view = *parallel->neural; // whose tables have the isotropic offsets already
        view.model.networks = model->isotropic_networks;
        tables.of[VZ_SECOND_OUTPUT] = prepare(parallel, &view);
    }
    return tables;
}

static void free_tables(vz_fit_tables *tables) {
    for (int output = 0; output < VZ_OUTPUTS; output++)
        free(tables->of[output]);
}

void vz_parallel_fit_survey(vz_parallel_fit *parallel, vz_frame_set frames, vz_want want,
                            vz_visitor *visit, void *context) {
    VZ_AUTO(free_tables) vz_fit_tables tables = make_tables(parallel);
    const int rank = parallel->comm.rank;
    VZ_AUTO_FREE size_t *starts = VZ_NEW(size_t, frames.count + 1);
    int chunks = 0;
    // A chunk should fill the kernel's batches of every type.
    const size_t enough =
        VZ_MAX(SURVEY_ATOMS, SURVEY_ATOMS / 2 * (size_t)parallel->format.types.count);
    for (size_t f = 0, atoms = 0; f < frames.count; f++) {
        atoms += frames.frames[f].holder == rank ? frames.frames[f].structure.count : 0;
        if (atoms >= enough || f + 1 == frames.count) {
            starts[++chunks] = f + 1;
            atoms = 0;
        }
    }
#pragma omp parallel for ordered schedule(static, 1) num_threads(parallel->threads) if (chunks > 1)
    for (int chunk = 0; chunk < chunks; chunk++) {
        vz_worker *worker = &parallel->workers[omp_get_thread_num()];
        vz_worker_clear(worker);
        for (size_t f = starts[chunk]; f < starts[chunk + 1]; f++)
            if (frames.frames[f].holder == rank)
                vz_worker_add(worker, &frames.frames[f]);
        const vz_prediction *predictions = vz_worker_evaluate(worker, &tables, want);
#pragma omp ordered
        for (size_t f = 0; f < vz_worker_count(worker); f++)
            visit(context, vz_worker_frame(worker, f), &predictions[f]);
    }
}

static void add_errors(void *errors, const vz_frame *frame, const vz_prediction *prediction) {
    vz_errors_add(errors, frame, prediction);
}

vz_errors vz_parallel_fit_errors(vz_parallel_fit *parallel, vz_frame_set frames) {
    vz_errors errors = {0};
    vz_parallel_fit_survey(parallel, frames, VZ_WANT_RESULTS, add_errors, &errors);
    vz_comm_reduce_reals(parallel->comm, VZ_SUM, (double *)&errors, VZ_ERROR_NUMBERS);
    return errors;
}

// Gives each frame held here to the worker that has the fewest atoms so far. Returns the atoms of
// all ranks, without the anchors'.
static double deal(vz_parallel_fit *parallel, const vz_frame *const *frames, size_t count) {
    vz_worker *workers = parallel->workers;
    for (int t = 0; t < parallel->threads; t++)
        vz_worker_clear(&workers[t]);
    double atoms = 0;
    for (size_t f = 0; f < count; f++) {
        atoms += frames[f]->is_anchor ? 0 : (double)frames[f]->structure.total;
        if (frames[f]->holder != parallel->comm.rank)
            continue;
        int least = 0;
        for (int t = 1; t < parallel->threads; t++)
            least = workers[t].atom_count < workers[least].atom_count ? t : least;
        vz_worker_add(&workers[least], frames[f]);
    }
    return atoms;
}

// One worker's part of a gradient.
typedef struct {
    const vz_parallel_fit *parallel;
    int model_types[VZ_LAST_ELEMENT]; // of each type present
    double *gradient;                 // laid out as the model's numbers
    vz_errors errors;
} share;

// NEP's basis is (1 + T_k)/2, and the tables' is T_k. Returns what follows this part's sums.
static const double *take_coefficients(const share *out, const vz_model_part *part, int s,
                                       const double *sums) {
    const vz_model *model = &out->parallel->neural->model;
    const int all = model->type_count;
    double *gradient = out->gradient + (part->coefficients - model->numbers);
    for (int t = 0; t < out->parallel->format.types.count; t++)
        for (int n = 0; n < part->channels; n++, sums += part->basis)
            for (int k = 0; k < part->basis; k++)
                gradient[((n * part->basis + k) * all + s) * all + out->model_types[t]] +=
                    model->kind == VZ_MODEL_NEP ? (sums[0] + sums[k]) / 2 : sums[k];
    return sums;
}

static void take_type(void *context, vz_fit_output output, int type, const double *sums) {
    const share *out = context;
    const vz_model *model = &out->parallel->neural->model;
    const int s = out->model_types[type];
    const size_t size = vz_model_network_size(&model->network);
    const bool is_second = output == VZ_SECOND_OUTPUT;
    const double *networks =
        is_second && model->isotropic_networks ? model->isotropic_networks : model->networks;
    const size_t apart = is_second && model->charge_mode ? (size_t)model->network.widths[1] : 0;
    for (size_t n = 0; n < size - apart; n++)
        out->gradient[(size_t)(networks - model->numbers) + (size_t)s * size + n] += sums[n];
    for (size_t h = 0; h < apart; h++)
        out->gradient[(size_t)(model->charge_weights - model->numbers) + (size_t)s * apart + h] +=
            sums[size - apart + h];
    take_coefficients(out, &model->angular, s,
                      take_coefficients(out, &model->radial, s, sums + size));
}

static void differentiate(vz_worker *worker, const vz_fit_tables *tables,
                          const vz_loss_weights *weights, double atoms, bool trains_channels,
                          share *out) {
    const vz_model *model = &out->parallel->neural->model;
    const vz_types *types = &out->parallel->format.types;
    for (int t = 0; t < types->count; t++)
        out->model_types[t] = vz_model_type(model, types->elements[t]);
    const vz_prediction *predictions = vz_worker_evaluate(worker, tables, VZ_WANT_GRADIENT);
    VZ_AUTO_FREE vz_frame_values *slopes = VZ_NEW(vz_frame_values, vz_worker_count(worker));
    VZ_AUTO_FREE double *net_slopes = VZ_NEW(double, vz_worker_count(worker));
    const double *isotropic = model->isotropic_offsets;
    double *of_offsets =
        out->gradient + ((isotropic ? isotropic : model->offsets) - model->numbers);
    for (size_t f = 0; f < vz_worker_count(worker); f++) {
        const vz_frame *frame = vz_worker_frame(worker, f);
        vz_errors_add(&out->errors, frame, &predictions[f]);
        slopes[f] = vz_loss_slopes(weights, atoms, frame, &predictions[f]);
        net_slopes[f] = vz_loss_net_charge_slope(weights, atoms, frame, &predictions[f]);
        const double *diagonal = slopes[f].virial;
        for (int32_t i = 0; i < (int32_t)frame->structure.count; i++)
            of_offsets[out->model_types[vz_frame_type(frame, i)]] +=
                isotropic ? diagonal[0] + diagonal[1] + diagonal[2] : slopes[f].energy;
    }
    VZ_AUTO_FREE double *scratch = vz_realloc(NULL, vz_model_trained_size(model), sizeof *scratch);
    const double of_born_scale = vz_worker_differentiate(
        worker, &(vz_gradient_request){slopes, vz_loss_atom_slope(weights, atoms, VZ_FORCES),
                                       vz_loss_atom_slope(weights, atoms, VZ_BORN_CHARGES),
                                       net_slopes, trains_channels, scratch, take_type, out});
    if (model->born_scale)
        out->gradient[model->born_scale - model->numbers] = of_born_scale;
}

vz_errors vz_parallel_fit_gradient(vz_parallel_fit *parallel, const vz_frame *const *frames,
                                   size_t count, const vz_loss_weights *weights,
                                   bool trains_channels, double *gradient) {
    VZ_AUTO(free_tables) vz_fit_tables tables = make_tables(parallel);
    const double atoms = deal(parallel, frames, count);
    const size_t size = vz_model_trained_size(&parallel->neural->model);
    VZ_AUTO_FREE share *shares = VZ_NEW(share, parallel->threads);
#pragma omp parallel num_threads(parallel->threads)
    {
#pragma omp for schedule(static, 1)
        for (int t = 0; t < parallel->threads; t++) {
            shares[t] =
                (share){parallel, .gradient = t == 0 ? memset(gradient, 0, size * sizeof *gradient)
                                                     : VZ_NEW(double, size)};
            differentiate(&parallel->workers[t], &tables, weights, atoms, trains_channels,
                          &shares[t]);
        }
        // Each thread gets the same entries in every round, so none need wait.
        for (int t = 1; t < parallel->threads; t++) {
#pragma omp for schedule(static) nowait
            for (size_t p = 0; p < size; p++)
                gradient[p] += shares[t].gradient[p];
        }
    }
    vz_errors errors = shares[0].errors;
    for (int t = 1; t < parallel->threads; t++) {
        vz_errors_merge(&errors, 1, &shares[t].errors);
        free(shares[t].gradient);
    }
    vz_comm_reduce_reals(parallel->comm, VZ_SUM, (double *)&errors, VZ_ERROR_NUMBERS);
    return errors;
}
