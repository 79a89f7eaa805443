#include "train/gradient/loss.h"

#include <math.h>

#define SMALLEST_ERROR 1e-5 // eV, eV/Å; keeps the weights finite

static void add_error(vz_error_sums *sums, double weight, double error) {
    sums->count++;
    sums->absolute += fabs(error);
    sums->square += weight * error * error;
}

void vz_errors_add(vz_errors *errors, const vz_frame *frame, const vz_prediction *prediction) {
    if (frame->is_anchor)
        return;
    const double atoms = (double)frame->structure.count,
                 force_weight = vz_frame_weight(frame, VZ_FORCES);
    const vz_frame_values *given = &prediction->values, *labels = &frame->labels;
    if (frame->has_energy)
        add_error(&errors->of[VZ_ENERGIES], vz_frame_weight(frame, VZ_ENERGIES),
                  (given->energy - labels->energy) / atoms);
    for (size_t i = 0; frame->forces && i < frame->structure.count; i++)
        for (size_t k = 0; k < 3; k++)
            add_error(&errors->of[VZ_FORCES], force_weight,
                      prediction->forces[i].x[k] - frame->forces[3 * i + k]);
    for (int c = 0; c < vz_frame_tensor_size(frame); c++)
        add_error(&errors->of[VZ_VIRIALS], vz_frame_weight(frame, VZ_VIRIALS),
                  (given->virial[c] - labels->virial[c]) / atoms);
    errors->atoms += atoms;
    if (!prediction->charges)
        return;
    add_error(&errors->of[VZ_NET_CHARGES], vz_frame_weight(frame, VZ_NET_CHARGES),
              prediction->net_charge / atoms);
    for (size_t n = 0; frame->born_charges && n < 9 * frame->structure.count; n++)
        add_error(&errors->of[VZ_BORN_CHARGES], vz_frame_weight(frame, VZ_BORN_CHARGES),
                  vz_predicted_born_charge(prediction, n) - frame->born_charges[n]);
}

void vz_errors_merge(vz_errors *errors, double keep, const vz_errors *more) {
    for (int q = 0; q < VZ_ERROR_KINDS; q++) {
        const vz_error_sums a = errors->of[q], b = more->of[q];
        errors->of[q] = (vz_error_sums){keep * a.count + b.count, keep * a.absolute + b.absolute,
                                        keep * a.square + b.square};
    }
    errors->atoms = keep * errors->atoms + more->atoms;
}

double vz_errors_rms(const vz_errors *errors, vz_quantity quantity) {
    const vz_error_sums *sums = &errors->of[quantity];
    return sums->count > 0 ? sqrt(sums->square / sums->count) : (double)NAN;
}

vz_quantity vz_errors_main_quantity(const vz_errors *errors) {
    return errors->of[VZ_FORCES].count > 0     ? VZ_FORCES
           : errors->of[VZ_ENERGIES].count > 0 ? VZ_ENERGIES
                                               : VZ_VIRIALS;
}

double vz_errors_loss(const vz_errors *errors, const vz_loss_weights *weights) {
    double loss = 0;
    for (int q = 0; q < VZ_ERROR_KINDS; q++)
        loss += weights->of[q] * errors->of[q].square;
    return loss / errors->atoms;
}

double vz_errors_merit(const vz_errors *errors, const vz_loss_weights *factors) {
    double merit = 0;
    for (vz_quantity q = 0; q < VZ_ERROR_KINDS; q++)
        merit += errors->of[q].count > 0 ? factors->of[q] * vz_errors_rms(errors, q) : 0;
    return merit;
}

vz_loss_weights vz_loss_weights_near(const vz_errors *errors, const vz_loss_weights *factors) {
    vz_loss_weights weights = {0};
    for (vz_quantity q = 0; q < VZ_ERROR_KINDS; q++)
        if (errors->of[q].count > 0)
            weights.of[q] = factors->of[q] * errors->atoms /
                            (2 * errors->of[q].count * (vz_errors_rms(errors, q) + SMALLEST_ERROR));
    return weights;
}

vz_frame_values vz_loss_slopes(const vz_loss_weights *weights, double atoms, const vz_frame *frame,
                               const vz_prediction *prediction) {
    const double size = (double)frame->structure.count, factor = 2 / (atoms * size * size);
    const vz_frame_values *given = &prediction->values, *labels = &frame->labels;
    vz_frame_values slopes = {0};
    if (frame->is_anchor)
        return (vz_frame_values){
            vz_frame_anchor_slope(frame, VZ_ENERGIES, given->energy, labels->energy)};
    if (frame->has_energy)
        slopes.energy = factor * weights->of[VZ_ENERGIES] * vz_frame_weight(frame, VZ_ENERGIES) *
                        (given->energy - labels->energy);
    for (int c = 0; c < vz_frame_tensor_size(frame); c++)
        slopes.virial[c] = factor * weights->of[VZ_VIRIALS] * vz_frame_weight(frame, VZ_VIRIALS) *
                           (given->virial[c] - labels->virial[c]);
    return slopes;
}

double vz_loss_atom_slope(const vz_loss_weights *weights, double atoms, vz_quantity quantity) {
    return 2 * weights->of[quantity] / atoms;
}

double vz_loss_net_charge_slope(const vz_loss_weights *weights, double atoms, const vz_frame *frame,
                                const vz_prediction *prediction) {
    const double size = (double)frame->structure.count;
    return frame->is_anchor ? 0
                            : vz_loss_atom_slope(weights, atoms, VZ_NET_CHARGES) *
                                  vz_frame_weight(frame, VZ_NET_CHARGES) * prediction->net_charge /
                                  (size * size);
}
