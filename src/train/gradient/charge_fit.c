#include "train/gradient/charge_fit.h"

#include "core/units.h"
#include "potential/neural/charges.h"

// Returns the mean.
static double remove_mean(double *values, size_t count) {
    double mean = 0;
    for (size_t i = 0; i < count; i++)
        mean += values[i] / (double)count;
    for (size_t i = 0; i < count; i++)
        values[i] -= mean;
    return mean;
}

// The real-space part of A, which the second mode lacks.
typedef struct {
    double alpha, cutoff, self;
} splitting;

static splitting splitting_of(const vz_model *model) {
    const double cutoff = vz_model_cutoff(model, &model->radial),
                 alpha = vz_charges_splitting(cutoff);
    return model->charge_mode == VZ_WHOLE_EWALD_SUM
               ? (splitting){alpha, cutoff, -VZ_COULOMB * M_2_SQRTPI * alpha}
               : (splitting){alpha};
}

static void screen(splitting split, vz_fit_pair *pair) {
    const double square = vz_dot(pair->r, pair->r), length = sqrt(square);
    pair->coupling[0] = pair->coupling[1] = 0;
    if (length >= split.cutoff)
        return;
    pair->coupling[0] = VZ_COULOMB * erfc(split.alpha * length) / length;
    pair->coupling[1] =
        (split.self * exp(-split.alpha * split.alpha * square) - pair->coupling[0]) / square;
}

static void find_born_charges(const vz_frame_pairs *own, vz_fitted_charge *atoms) {
    const size_t count = own->frame->structure.count;
    for (size_t i = 0; i < count; i++)
        atoms[i].born = vz_tensor_add((vz_tensor){{{0}}}, atoms[i].charge, VZ_IDENTITY);
    for (size_t i = 0; i < count; i++)
        VZ_FOR_PAIRS (pair, own, i)
            for (int a = 0; a < 3; a++) {
                vz_add_scaled(atoms[i].born.m[a], pair->r[a] / 2, pair->p);
                vz_add_scaled(atoms[pair->partner].born.m[a], -pair->r[a] / 2, pair->p);
            }
}

double vz_charge_fit_predict(const vz_model *model, const vz_frame_pairs *own,
                             vz_fitted_charge *atoms, vz_frame_values *values, vz_force *forces) {
    const vz_structure *frame = &own->frame->structure;
    const size_t count = frame->count;
    const splitting split = splitting_of(model);
    VZ_AUTO_FREE double *charges = VZ_NEW(double, count), *potentials = VZ_NEW(double, count);
    VZ_AUTO_FREE double(*pulls)[3] = vz_alloc(count, sizeof *pulls);
    for (size_t i = 0; i < count; i++)
        charges[i] = own->outputs[i];
    const double net = remove_mean(charges, count) * (double)count;
    vz_tensor virial = {{{0}}};
    vz_frame_ewald_add(frame, split.alpha, charges, potentials, pulls, &virial);
    for (size_t i = 0; i < count; i++) {
        potentials[i] += split.self * charges[i];
        VZ_FOR_PAIRS (pair, own, i) {
            screen(split, pair);
            potentials[i] += pair->coupling[0] * charges[pair->partner];
        }
        values->energy += charges[i] * potentials[i] / 2;
    }
    remove_mean(potentials, count);
    for (size_t i = 0; i < count; i++) {
        atoms[i] = (vz_fitted_charge){charges[i], potentials[i]};
        VZ_FOR_PAIRS (pair, own, i) {
            double p[3] = {0};
            vz_add_scaled(p, potentials[i], pair->p);
            vz_add_scaled(p, charges[i] * charges[pair->partner] * pair->coupling[1] / 2, pair->r);
            vz_add_scaled(pulls[i], 1, p);
            vz_add_scaled(pulls[pair->partner], -1, p);
            for (int a = 0; a < 3; a++)
                vz_add_scaled(virial.m[a], -pair->r[a], p);
        }
    }
    for (size_t i = 0; i < count; i++)
        vz_add_scaled(forces[i].x, 1, pulls[i]);
    for (int c = 0; c < 6; c++)
        values->virial[c] += virial.m[vz_voigt_axes[c][0]][vz_voigt_axes[c][1]];
    if (own->frame->born_charges)
        find_born_charges(own, atoms);
    return net;
}

static void move_pair(const vz_frame_motion *motion, size_t i, const vz_fit_pair *pair,
                      double t[3]) {
    for (int a = 0; a < 3; a++)
        t[a] = motion->moves[pair->partner][a] - motion->moves[i][a] +
               vz_dot(motion->strain.m[a], pair->r);
}

// Returns the derivative in √ε∞.
static double pull_back_born_charges(double scale, const vz_frame_pairs *own,
                                     const vz_fitted_charge *atoms, double factor) {
    const size_t count = own->frame->structure.count;
    VZ_AUTO_FREE vz_tensor *slopes = VZ_NEW(vz_tensor, count);
    double of_scale = 0;
    for (size_t i = 0; i < count; i++) {
        slopes[i] = vz_tensor_add(slopes[i], factor * scale, atoms[i].born);
        slopes[i] =
            vz_tensor_add(slopes[i], -factor, vz_tensor_of(own->frame->born_charges + 9 * i));
        of_scale += vz_tensor_contract(slopes[i], atoms[i].born);
        own->weights[i] += scale * vz_tensor_contract(slopes[i], VZ_IDENTITY);
    }
    for (size_t i = 0; i < count; i++)
        VZ_FOR_PAIRS (pair, own, i)
            for (int a = 0; a < 3; a++) {
                vz_add_scaled(pair->p, scale * pair->r[a] / 2, slopes[i].m[a]);
                vz_add_scaled(pair->p, -scale * pair->r[a] / 2, slopes[pair->partner].m[a]);
            }
    return of_scale;
}

double vz_charge_fit_pull_back(const vz_model *model, const vz_frame_pairs *own,
                               const vz_fitted_charge *atoms, const vz_charge_slopes *slopes) {
    const vz_structure *frame = &own->frame->structure;
    const size_t count = frame->count;
    const splitting split = splitting_of(model);
    VZ_AUTO_FREE double *charges = VZ_NEW(double, count), *others = VZ_NEW(double, count);
    for (size_t i = 0; i < count; i++) {
        charges[i] = atoms[i].charge;
        others[i] = slopes->energy * charges[i];
        own->weights[i] = 0;
        VZ_FOR_PAIRS (pair, own, i) {
            double t[3];
            move_pair(&slopes->motion, i, pair, t);
            others[i] += vz_dot(pair->p, t);
            own->weights[i] += pair->coupling[1] * vz_dot(pair->r, t) * atoms[pair->partner].charge;
            for (int a = 0; a < 3; a++)
                pair->p[a] = atoms[i].potential * t[a];
        }
    }
    remove_mean(others, count);
    vz_frame_ewald_add_tangent(frame, split.alpha, charges, others, &slopes->motion, own->weights);
    for (size_t i = 0; i < count; i++) {
        own->weights[i] += split.self * others[i];
        VZ_FOR_PAIRS (pair, own, i)
            own->weights[i] += pair->coupling[0] * others[pair->partner];
    }
    const double of_scale =
        own->frame->born_charges
            ? pull_back_born_charges(*model->born_scale, own, atoms, slopes->born)
            : 0;
    remove_mean(own->weights, count);
    for (size_t i = 0; i < count; i++)
        own->weights[i] += slopes->net_charge;
    return of_scale;
}
