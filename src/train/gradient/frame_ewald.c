// Over half of the wave vectors, with e_j = exp(ik·x_j) and S = Σ q_j e_j,
//     U = Σ_k G |S|²,    G = (e²/ε₀V) exp(−k²/4α²)/k²,    ∂G/∂ε = −G (1 − 2 (1/k² + 1/4α²) k ⊗ k).
#include "train/gradient/frame_ewald.h"

#include "core/units.h"

typedef struct {
    double k[3], weight; // G
    vz_tensor virial;    // −∂ ln G/∂ε
    size_t count;
    const double *re, *im; // e_j
} wave;

typedef void wave_visitor(void *context, const wave *one);

// exp(2πi n s_j) for n = −reach … reach, as [n][real, imaginary][atom]. The caller frees them.
static double *powers_along(const vz_structure *frame, const double dual[3], int reach) {
    const size_t count = frame->count;
    double *table = VZ_NEW(double, (2 * (size_t)reach + 1) * 2 * count),
           *middle = table + (size_t)reach * 2 * count;
    for (size_t j = 0; j < count; j++) {
        const double angle = 2 * M_PI * vz_dot(dual, frame->atoms[j].position), c = cos(angle),
                     s = sin(angle);
        double re = 1, im = 0;
        for (size_t n = 0; n <= (size_t)reach; n++) {
            double *up = middle + n * 2 * count + j, *down = middle - n * 2 * count + j;
            down[0] = up[0] = re;
            down[count] = -(up[count] = im);
            im = re * s + im * c;
            re = re * c - up[count] * s;
        }
    }
    return table;
}

static void multiply(size_t count, const double *restrict a, const double *restrict b,
                     double *restrict product) {
#pragma omp simd
    for (size_t j = 0; j < count; j++) {
        product[j] = a[j] * b[j] - a[count + j] * b[count + j];
        product[count + j] = a[j] * b[count + j] + a[count + j] * b[j];
    }
}

static void weigh(double alpha, double volume, wave *one) {
    const double square = vz_dot(one->k, one->k), width = 1 / (4 * alpha * alpha);
    one->weight = 4 * M_PI * VZ_COULOMB / volume * exp(-square * width) / square;
    one->virial = VZ_IDENTITY;
    for (int a = 0; a < 3; a++)
        vz_add_scaled(one->virial.m[a], -2 * (1 / square + width) * one->k[a], one->k);
}

static void visit_waves(const vz_structure *frame, double alpha, wave_visitor *visit,
                        void *context) {
    const vz_lattice lattice = vz_cell_lattice(&frame->cell);
    const size_t size = 2 * frame->count;
    double duals[3][3] = {{0}}, *powers[3];
    int reach[3];
    for (int a = 0; a < 3; a++) {
        vz_add_scaled(duals[a], 1 / lattice.heights[a], lattice.normals[a]);
        reach[a] = (int)(alpha * vz_norm(lattice.vectors[a]));
        powers[a] = powers_along(frame, duals[a], reach[a]);
    }
    VZ_AUTO_FREE double *plane = VZ_NEW(double, size), *phases = VZ_NEW(double, size);
    for (int h = 0; h <= reach[0]; h++)
        for (int k = h ? -reach[1] : 0; k <= reach[1]; k++) {
            multiply(frame->count, powers[0] + (size_t)(reach[0] + h) * size,
                     powers[1] + (size_t)(reach[1] + k) * size, plane);
            for (int l = h || k ? -reach[2] : 1; l <= reach[2]; l++) {
                wave one = {.count = frame->count, .re = phases, .im = phases + frame->count};
                for (int a = 0; a < 3; a++)
                    one.k[a] = 2 * M_PI * (h * duals[0][a] + k * duals[1][a] + l * duals[2][a]);
                if (vz_norm(one.k) >= 2 * M_PI * alpha)
                    continue;
                weigh(alpha, vz_cell_volume(&frame->cell), &one);
                multiply(frame->count, plane, powers[2] + (size_t)(reach[2] + l) * size, phases);
                visit(context, &one);
            }
        }
    for (int a = 0; a < 3; a++)
        free(powers[a]);
}

static void sum_phases(const wave *one, const double *factors, double sum[2]) {
    double re = 0, im = 0;
#pragma omp simd reduction(+ : re, im)
    for (size_t j = 0; j < one->count; j++) {
        re += factors[j] * one->re[j];
        im += factors[j] * one->im[j];
    }
    sum[0] = re;
    sum[1] = im;
}

typedef struct {
    const double *charges;
    double *potentials, *fields; // the second as [axis][atom]
    vz_tensor virial;
} first_order;

static void add_wave(void *context, const wave *one) {
    first_order *sums = context;
    double s[2];
    sum_phases(one, sums->charges, s);
    sums->virial =
        vz_tensor_add(sums->virial, one->weight * (s[0] * s[0] + s[1] * s[1]), one->virial);
    const double re = 2 * one->weight * s[0], im = 2 * one->weight * s[1], x = one->k[0],
                 y = one->k[1], z = one->k[2];
    const size_t count = one->count;
#pragma omp simd
    for (size_t j = 0; j < count; j++) {
        const double across = re * one->im[j] - im * one->re[j];
        sums->potentials[j] += re * one->re[j] + im * one->im[j];
        sums->fields[j] += x * across;
        sums->fields[count + j] += y * across;
        sums->fields[2 * count + j] += z * across;
    }
}

// A_ij of a cluster, and its derivative over the distance. Sets the separation.
static void couple(const vz_structure *frame, double alpha, size_t i, size_t j, double r[3],
                   double coupling[2]) {
    for (int a = 0; a < 3; a++)
        r[a] = frame->atoms[j].position[a] - frame->atoms[i].position[a];
    const double square = vz_dot(r, r), length = sqrt(square);
    coupling[0] = VZ_COULOMB * erf(alpha * length) / length;
    coupling[1] =
        (VZ_COULOMB * M_2_SQRTPI * alpha * exp(-alpha * alpha * square) - coupling[0]) / square;
}

static void add_cluster(const vz_structure *frame, double alpha, const double *charges,
                        double *potentials, double (*forces)[3], vz_tensor *virial) {
    for (size_t i = 0; i < frame->count; i++) {
        potentials[i] += VZ_COULOMB * M_2_SQRTPI * alpha * charges[i];
        for (size_t j = 0; j < i; j++) {
            double r[3], coupling[2];
            couple(frame, alpha, i, j, r, coupling);
            potentials[i] += coupling[0] * charges[j];
            potentials[j] += coupling[0] * charges[i];
            const double pull = charges[i] * charges[j] * coupling[1];
            vz_add_scaled(forces[i], pull, r);
            vz_add_scaled(forces[j], -pull, r);
            for (int a = 0; a < 3; a++)
                vz_add_scaled(virial->m[a], -pull * r[a], r);
        }
    }
}

void vz_frame_ewald_add(const vz_structure *frame, double alpha, const double *charges,
                        double *potentials, double (*forces)[3], vz_tensor *virial) {
    if (vz_cell_periodic_count(&frame->cell) < 3) {
        add_cluster(frame, alpha, charges, potentials, forces, virial);
        return;
    }
    VZ_AUTO_FREE double *fields = VZ_NEW(double, 3 * frame->count);
    first_order sums = {charges, potentials, fields, *virial};
    visit_waves(frame, alpha, add_wave, &sums);
    *virial = sums.virial;
    for (size_t n = 0; n < 3 * frame->count; n++)
        forces[n / 3][n % 3] += charges[n / 3] * fields[n % 3 * frame->count + n / 3];
}

typedef struct {
    const double *charges, *others;
    const vz_frame_motion *motion;
    double *sums, *turns; // the second is scratch, for the phases' derivatives
} second_order;

static void add_wave_tangent(void *context, const wave *one) {
    const second_order *work = context;
    double s[2], t[2], re = 0, im = 0;
    sum_phases(one, work->charges, s);
    sum_phases(one, work->others, t);
#pragma omp simd reduction(+ : re, im)
    for (size_t j = 0; j < one->count; j++) {
        const double turn = work->turns[j] = vz_dot(one->k, work->motion->moves[j]);
        re -= work->charges[j] * turn * one->im[j];
        im += work->charges[j] * turn * one->re[j];
    }
    const double growth = -vz_tensor_contract(one->virial, work->motion->strain),
                 twice = 2 * one->weight, s_re = twice * s[0], s_im = twice * s[1],
                 t_re = twice * (t[0] + re) + growth * s_re,
                 t_im = twice * (t[1] + im) + growth * s_im;
#pragma omp simd
    for (size_t j = 0; j < one->count; j++)
        work->sums[j] += t_re * one->re[j] + t_im * one->im[j] -
                         work->turns[j] * (s_re * one->im[j] - s_im * one->re[j]);
}

static void add_cluster_tangent(const vz_structure *frame, double alpha, const second_order *work) {
    const vz_frame_motion *motion = work->motion;
    for (size_t i = 0; i < frame->count; i++) {
        work->sums[i] += VZ_COULOMB * M_2_SQRTPI * alpha * work->others[i];
        for (size_t j = 0; j < i; j++) {
            double r[3], coupling[2], change = 0;
            couple(frame, alpha, i, j, r, coupling);
            for (int a = 0; a < 3; a++)
                change +=
                    coupling[1] * r[a] *
                    (motion->moves[j][a] - motion->moves[i][a] + vz_dot(motion->strain.m[a], r));
            work->sums[i] += coupling[0] * work->others[j] + change * work->charges[j];
            work->sums[j] += coupling[0] * work->others[i] + change * work->charges[i];
        }
    }
}

void vz_frame_ewald_add_tangent(const vz_structure *frame, double alpha, const double *charges,
                                const double *others, const vz_frame_motion *motion, double *sums) {
    VZ_AUTO_FREE double *turns = VZ_NEW(double, frame->count);
    second_order work = {charges, others, motion, sums, turns};
    if (vz_cell_periodic_count(&frame->cell) < 3)
        add_cluster_tangent(frame, alpha, &work);
    else
        visit_waves(frame, alpha, add_wave_tangent, &work);
}
