#include "train/data/composition.h"

#include "linalg/symmetric.h"

#include <string.h>

void vz_frame_type_shares(const vz_frame *frame, int types, double *shares) {
    memset(shares, 0, (size_t)types * sizeof *shares);
    for (int64_t i = 0; i < frame->structure.total; i++)
        shares[frame->types[i]]++;
    for (int t = 0; t < types; t++)
        shares[t] /= (double)frame->structure.total;
}

double vz_frame_type_mean(const vz_frame *frame, const double *values) {
    double sum = 0;
    for (int64_t i = 0; i < frame->structure.total; i++)
        sum += values[frame->types[i]];
    return sum / (double)frame->structure.total;
}

void vz_element_fit(const vz_element_fit_problem *problem, double *values) {
    const int types = problem->types;
    VZ_AUTO_FREE double *normal = VZ_NEW(double, types *types);
    double pulls[VZ_LAST_ELEMENT] = {0}, shares[VZ_LAST_ELEMENT], variances[VZ_LAST_ELEMENT];
    for (size_t f = 0; f < problem->frames.count; f++) {
        if (isnan(problem->energies[f]))
            continue;
        vz_frame_type_shares(&problem->frames.frames[f], types, shares);
        const double miss = problem->energies[f] - vz_inner_product(shares, values, (size_t)types),
                     weight = problem->weights ? problem->weights[f] : 1;
        for (int t = 0; problem->is_fixed && t < types; t++)
            shares[t] *= !problem->is_fixed[t];
        for (int s = 0; s < types; s++) {
            for (int t = 0; shares[s] > 0 && t < types; t++)
                normal[s * types + t] += weight * shares[s] * shares[t];
            pulls[s] += weight * shares[s] * miss;
        }
    }
    vz_matrix_diagonalise(types, normal, variances);
    for (int n = 0; n < types; n++) {
        if (!(variances[n] > fmax(problem->resolution, 1e-12) * variances[types - 1]))
            continue;
        const double *mixture = normal + n * types;
        const double along = vz_inner_product(mixture, pulls, (size_t)types) / variances[n];
        for (int t = 0; t < types; t++)
            values[t] += along * mixture[t];
    }
}

typedef struct {
    const vz_frame *first;
    double *residuals;
    bool of_diagonal;
} residual_list;

static void set_residual(void *context, const vz_frame *frame, const vz_prediction *prediction) {
    const residual_list *list = context;
    double miss =
        frame->has_energy ? frame->labels.energy - prediction->values.energy : (double)NAN;
    if (list->of_diagonal) {
        miss = frame->has_virial ? 0 : (double)NAN;
        for (int a = 0; a < 3; a++)
            miss += (frame->labels.virial[a] - prediction->values.virial[a]) / 3;
    }
    list->residuals[frame - list->first] = miss / (double)frame->structure.total;
}

double *vz_energy_residuals(vz_parallel_fit *parallel, vz_frame_set frames) {
    double *residuals = VZ_NEW(double, frames.count);
    vz_parallel_fit_survey(
        parallel, frames, VZ_WANT_RESULTS, set_residual,
        &(residual_list){frames.frames, residuals, parallel->neural->model.isotropic_offsets});
    vz_comm_reduce_reals(parallel->comm, VZ_SUM, residuals, frames.count);
    return residuals;
}
