#include "train/gradient/tensor_fit.h"

void vz_tensor_fit_predict(vz_model_target target, const vz_frame_pairs *own, double tensor[6]) {
    for (size_t i = 0; i < own->frame->structure.count; i++)
        if (target == VZ_PREDICTS_POLARIZABILITY)
            vz_add_scaled(tensor, own->outputs[i], (double[]){1, 1, 1});
        else
            VZ_FOR_PAIRS (pair, own, i)
                vz_add_scaled(tensor, -vz_dot(pair->r, pair->r), pair->p);
}

void vz_tensor_fit_pull_back(vz_model_target target, const vz_frame_pairs *own,
                             const double slopes[6]) {
    const bool is_dipole = target == VZ_PREDICTS_DIPOLE;
    for (size_t i = 0; i < own->frame->structure.count; i++) {
        own->weights[i] = is_dipole ? 0 : slopes[0] + slopes[1] + slopes[2];
        VZ_FOR_PAIRS (pair, own, i)
            for (int a = 0; a < 3; a++)
                pair->p[a] = is_dipole ? -vz_dot(pair->r, pair->r) * slopes[a] : 0;
    }
}
