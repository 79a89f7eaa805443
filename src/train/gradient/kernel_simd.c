#include "core/tensor.h"
#include "train/gradient/kernel.h"

#include "io/model/model.h"
#include "physics/neural/tangents.h"
#include "potential/neural/neural_batch.h"

// How a pair's separation moves.
typedef struct {
    real r, u[3];
} pair_dot;

typedef struct {
    neural_batch *batch;
    pair_dot *pair_dots;   // [row]
    vz_curve *basis;       // of one pair
    vz_curve *radial_sums; // Σ_j f_k and its dot: [type][basis]
    real *harmonics;       // [row][value, dot][harmonic]
    real *moment_dots;     // [channel][harmonic]
    real *moment_adjoints; // ∂Φ/∂a: [channel][harmonic], and one more channel as scratch
    real *dots, *adjoints, *spare;    // [unit]
    real *network, *radial, *angular; // the gradient's sums, one after the other
    int gradient_size;
} workspace;

// A batch's own memory starts with its neural_batch.
static workspace place(const vz_neural_tables *tables, int longest, arena *own, arena *shared,
                       neural_batch *placed) {
    const vz_neural_shape shape = tables->shape;
    const int harmonics = padded_harmonics(shape), units = vz_network_units(&tables->network);
    workspace w = {0};
    arena_take(own, 1, sizeof *w.batch);
    *placed = neural_place(tables, longest, own, shared);
    const int rows = placed->pairs.capacity;
    w.pair_dots = arena_take(shared, rows, sizeof *w.pair_dots);
    w.basis = arena_take(shared, VZ_MAX_BASIS, sizeof *w.basis);
    w.radial_sums = arena_take(shared, shape.types * shape.radial_basis, sizeof *w.radial_sums);
    w.harmonics = arena_take(shared, rows * 2 * harmonics, sizeof(real));
    w.moment_dots = arena_take(shared, shape.angular_channels * harmonics, sizeof(real));
    w.moment_adjoints = arena_take(shared, (shape.angular_channels + 1) * harmonics, sizeof(real));
    w.dots = arena_take(shared, units, sizeof(real));
    w.adjoints = arena_take(shared, units, sizeof(real));
    w.spare = arena_take(shared, units, sizeof(real));
    const int network = (int)vz_model_network_size(&tables->network),
              radial = shape.types * shape.radial_channels * shape.radial_basis;
    w.gradient_size = network + radial + shape.types * shape.angular_channels * shape.angular_basis;
    w.network = arena_take(shared, w.gradient_size, sizeof(real));
    w.radial = w.network ? w.network + network : NULL;
    w.angular = w.network ? w.radial + radial : NULL;
    return w;
}

static workspace place_for(const vz_fit_job *job, void *own, neural_batch *placed) {
    arena shared = arena_of(&job->forces);
    return place(job->forces.tables, job->forces.longest, &(arena){own}, &shared, placed);
}

static void sizes(const void *tables, int longest, size_t *own_size, size_t *shared_size) {
    arena own = {0}, shared = {0};
    place(tables, longest, &own, &shared, &(neural_batch){0});
    *own_size = own.used;
    *shared_size = shared.used;
}

static vz_fit_pair *pairs_of(const vz_fit_job *job, int32_t atom) {
    return job->pairs + (size_t)atom * (size_t)job->forces.longest;
}

static void export_pairs(const vz_fit_job *job, const vz_batch *batch, const neural_batch *b) {
    const pair_batch *pairs = &b->pairs;
    for (int k = 0; k < pairs->row_count; k++) {
        const pair_row *row = &pairs->rows[k];
        real p[3];
        pair_force(pairs, b->sideways, k, p);
        for (int lane = 0; lane < batch->count; lane++) {
            if (k >= pairs->counts[lane])
                continue;
            vz_fit_pair *out = pairs_of(job, batch->atoms[lane]) + k;
            out->partner = pairs->partners[lane * pairs->capacity + k];
            for (int a = 0; a < 3; a++) {
                out->r[a] = (double)(row->r[lane] * row->u[a][lane]);
                out->p[a] = (double)p[a][lane];
            }
        }
    }
    for (int lane = 0; lane < batch->count; lane++)
        job->pair_counts[batch->atoms[lane]] = pairs->counts[lane];
}

static void evaluate(const vz_fit_job *job, const vz_batch *batch, void *own) {
    neural_batch *b = own;
    place_for(job, own, b);
    const real energy = VZ_SIMD_NAME(vz_neural_evaluate)(&job->forces, batch, b);
    pairs_scatter(&job->forces, batch, &b->pairs, b->sideways, energy, b->centre->energy_offset);
    if (job->pairs)
        export_pairs(job, batch, b);
    real virial[6] = {{0}};
    if (job->virials)
        pairs_virial(&b->pairs, b->sideways, virial);
    const size_t inputs = (size_t)b->tables->network.widths[0];
    for (int lane = 0; lane < batch->count; lane++) {
        const size_t atom = (size_t)batch->atoms[lane];
        for (size_t c = 0; job->virials && c < 6; c++)
            job->virials[6 * atom + c] = (double)virial[c][lane];
        for (size_t d = 0; job->descriptors && d < inputs; d++)
            job->descriptors[inputs * atom + d] = (double)b->descriptor[d][lane];
    }
}

VZ_INLINE pair_dot dot_of(const pair_row *row, const real t[3]) {
    pair_dot dot = {t[0] * row->u[0] + t[1] * row->u[1] + t[2] * row->u[2]};
    const real inverse = 1 / row->r;
    VZ_UNROLL
    for (int a = 0; a < 3; a++)
        dot.u[a] = (t[a] - dot.r * row->u[a]) * inverse;
    return dot;
}

// Takes the t_ij that the caller has given, and returns the weights of the outputs.
static real import_pairs(const vz_fit_job *job, const vz_batch *batch, const workspace *w) {
    const pair_batch *pairs = &w->batch->pairs;
    for (int k = 0; k < pairs->row_count; k++) {
        real t[3] = {{0}};
        for (int lane = 0; lane < batch->count; lane++)
            for (int a = 0; a < 3 && k < pairs->counts[lane]; a++)
                t[a][lane] = VZ_REAL(pairs_of(job, batch->atoms[lane])[k].p[a]);
        w->pair_dots[k] = dot_of(&pairs->rows[k], t);
    }
    real weights = {0};
    for (int lane = 0; lane < batch->count; lane++)
        weights[lane] = VZ_REAL(job->output_weights[batch->atoms[lane]]);
    return weights;
}

// t_ij = λ_i − λ_j − Λ r_ij, where λ and Λ are the weights of the forces and of the virial. Returns
// those of the energies.
static real move_pairs(const vz_fit_job *job, const vz_batch *batch, const workspace *w) {
    real energy = {0}, strain[6] = {{0}};
    for (int lane = 0; lane < batch->count; lane++) {
        const vz_frame_values *weights = &job->frame_weights[job->frames[batch->atoms[lane]]];
        energy[lane] = VZ_REAL(weights->energy);
        for (int c = 0; c < 6; c++)
            strain[c][lane] = VZ_REAL(weights->virial[c] / (c < 3 ? 1 : 2));
    }
    const pair_batch *pairs = &w->batch->pairs;
    const site_lanes own = load_sites(job->force_weights, batch->atoms, 1);
    for (int k = 0; k < pairs->row_count; k++) {
        const pair_row *row = &pairs->rows[k];
        const site_lanes other =
            load_sites(job->force_weights, pairs->partners + k, pairs->capacity);
        real t[3] = {(real)own.x - (real)other.x, (real)own.y - (real)other.y,
                     (real)own.z - (real)other.z};
        VZ_UNROLL
        for (int a = 0; a < 3; a++)
            t[a] -= row->r * (strain[vz_voigt_place[a][0]] * row->u[0] +
                              strain[vz_voigt_place[a][1]] * row->u[1] +
                              strain[vz_voigt_place[a][2]] * row->u[2]);
        w->pair_dots[k] = dot_of(row, t);
    }
    return energy;
}

VZ_INLINE void pair_basis(vz_neural_shape shape, const workspace *w, const pair_row *row,
                          size_t inverse_cutoffs, size_t exponents, int size) {
    const neural_batch *b = w->batch;
    const vz_radial_point point =
        vz_radial_point_at(row->r, by_type(shape, b->values + inverse_cutoffs, row->type));
    if (shape.spherical)
        vz_gaussian_basis(&point, row->r, b->tables->power, b->values + exponents, size, w->basis);
    else
        vz_chebyshev_basis(&point, size, w->basis);
}

VZ_INLINE bool has_type(vz_neural_shape shape, const pair_row *row, int type) {
    return shape.types == 1 || vz_mask_bits(row->type == type);
}

static void radial_dots(vz_neural_shape shape, const workspace *w) {
    const neural_batch *b = w->batch;
    const int size = shape.radial_basis;
    memset(w->radial_sums, 0, (size_t)(shape.types * size) * sizeof *w->radial_sums);
    for (int k = 0; k < b->pairs.row_count; k++) {
        const pair_row *row = &b->pairs.rows[k];
        pair_basis(shape, w, row, b->centre->radial_inverse_cutoffs, b->tables->radial_exponents,
                   size);
        for (int type = 0; type < shape.types; type++) {
            if (!has_type(shape, row, type))
                continue;
            const real one = of_type(shape, row, type, vz_splat(1)), dot = one * w->pair_dots[k].r;
            vz_curve *sums = w->radial_sums + type * size;
            for (int f = 0; f < size; f++) {
                sums[f].value += one * w->basis[f].value;
                sums[f].slope += dot * w->basis[f].slope;
            }
        }
    }
    const int stride = type_stride(shape);
    for (int n = 0; n < shape.radial_channels; n++) {
        w->dots[n] = vz_splat(0);
        for (int type = 0; type < shape.types; type++)
            w->dots[n] +=
                vz_channel(b->values + b->centre->radial_mix + n * stride + type,
                           shape.radial_channels * stride, w->radial_sums + type * size, size)
                    .slope;
    }
}

// gradient[k] += weights · (f_k, its slope)
VZ_INLINE void add_to_coefficients(vz_curve weights, const vz_curve *basis, int size,
                                   real *gradient) {
    for (int k = 0; k < size; k++)
        gradient[k] = gradient[k] + weights.value * basis[k].value + weights.slope * basis[k].slope;
}

static void add_radial_gradient(vz_neural_shape shape, const workspace *w) {
    const int size = shape.radial_basis;
    for (int type = 0; type < shape.types; type++)
        for (int n = 0; n < shape.radial_channels; n++)
            add_to_coefficients((vz_curve){w->adjoints[n], w->batch->gradient[n]},
                                w->radial_sums + type * size, size,
                                w->radial + (type * shape.radial_channels + n) * size);
}

static __attribute__((noinline)) void pair_harmonics(vz_neural_shape shape, const pair_row *row,
                                                     const pair_dot *dot, real *harmonics) {
    const real u[3] = {row->u[0], row->u[1], row->u[2]},
               u_dot[3] = {dot->u[0], dot->u[1], dot->u[2]};
    real *dots = harmonics + padded_harmonics(shape);
    if (shape.degree == 4)
        vz_harmonics_push_forward(4, u, u_dot, harmonics, dots);
    else
        vz_harmonics_push_forward(shape.degree, u, u_dot, harmonics, dots);
    if (shape.spherical)
        harmonics[VZ_HARMONICS(shape.degree)] = vz_splat(1);
}

// ȧ_nlm = Σ_j g'_n ṙ Y_lm + g_n Ẏ_lm. All pairs' harmonics stay in the workspace if `keeps`.
static void moment_dots(vz_neural_shape shape, const workspace *w, bool keeps) {
    enum { CHUNK = NEURAL_CHUNK / 2 };
    const neural_batch *b = w->batch;
    const int size = padded_harmonics(shape), total = shape.angular_channels;
    memset(w->moment_dots, 0, (size_t)(total * size) * sizeof(real));
    for (int first = 0; first < b->pairs.inner_rows; first += CHUNK) {
        const int count = VZ_MIN(CHUNK, b->pairs.inner_rows - first);
        const pair_dot *dots = w->pair_dots + first;
        const vz_curve *channels = b->channels + first * total;
        real *harmonics = w->harmonics + (keeps ? first * 2 * size : 0);
        for (int k = 0; k < count; k++)
            pair_harmonics(shape, &b->pairs.rows[first + k], &dots[k], harmonics + k * 2 * size);
        for (int n = 0; n < total; n++)
            for (int lm = 0; lm < size; lm += VZ_TILE) {
                vz_tile tile;
                vz_tile_load(&tile, w->moment_dots + n * size + lm);
                for (int k = 0; k < count; k++) {
                    const vz_curve g = channels[k * total + n];
                    vz_tile_add(&tile, g.slope * dots[k].r, harmonics + k * 2 * size + lm);
                    vz_tile_add(&tile, g.value, harmonics + (k * 2 + 1) * size + lm);
                }
                vz_tile_store(&tile, w->moment_dots + n * size + lm);
            }
    }
}

static void adjoin_moments(vz_neural_shape shape, const workspace *w) {
    const neural_batch *b = w->batch;
    const vz_invariants form = invariants_form(shape, b);
    const int size = padded_harmonics(shape), total = shape.angular_channels;
    real *second = w->moment_adjoints + total * size;
    for (int n = 0; n < total; n++) {
        const int d = shape.radial_channels + n;
        const real *a = b->moments + n * size;
        real *adjoint = w->moment_adjoints + n * size;
        vz_invariants_pull_back(&form, a, b->descriptor + d, w->adjoints + d, total, adjoint);
        vz_invariants_pull_back_dot(&form, a, w->moment_dots + n * size, b->descriptor + d,
                                    w->dots + d, b->gradient + d, total, second);
        for (int lm = 0; lm < size; lm++)
            adjoint[lm] += second[lm];
    }
}

// ∂Φ/∂g = Σ_lm (∂Φ/∂a) Y + (∂U/∂a) Ẏ, and ∂Φ/∂(g' ṙ) = Σ_lm (∂U/∂a) Y.
VZ_INLINE vz_curve channel_weights(int size, const real *harmonics, const real *of_phi,
                                   const real *of_energy) {
    enum { WAYS = 3 };
    real sums[3][WAYS] = {{{0}}};
    for (int first = 0; first < size; first += WAYS) {
        VZ_UNROLL
        for (int j = 0; j < WAYS; j++) {
            const int lm = first + j;
            sums[0][j] += of_phi[lm] * harmonics[lm];
            sums[1][j] += of_energy[lm] * harmonics[size + lm];
            sums[2][j] += of_energy[lm] * harmonics[lm];
        }
    }
    vz_curve weights = {{0}, {0}};
    VZ_UNROLL
    for (int j = 0; j < WAYS; j++) {
        weights.value += sums[0][j] + sums[1][j];
        weights.slope += sums[2][j];
    }
    return weights;
}

static void add_angular_gradient(vz_neural_shape shape, const workspace *w) {
    const neural_batch *b = w->batch;
    const int size = padded_harmonics(shape), total = shape.angular_channels;
    for (int k = 0; k < b->pairs.inner_rows; k++) {
        const pair_row *row = &b->pairs.rows[k];
        pair_basis(shape, w, row, b->centre->angular_inverse_cutoffs, b->tables->angular_exponents,
                   shape.angular_basis);
        vz_curve weights[VZ_MAX_BASIS];
        for (int n = 0; n < total; n++)
            weights[n] = channel_weights(size, w->harmonics + k * 2 * size,
                                         w->moment_adjoints + n * size, b->adjoints + n * size);
        for (int type = 0; type < shape.types; type++) {
            if (!has_type(shape, row, type))
                continue;
            const real one = of_type(shape, row, type, vz_splat(1)), dot = one * w->pair_dots[k].r;
            for (int n = 0; n < total; n++)
                add_to_coefficients((vz_curve){one * weights[n].value, dot * weights[n].slope},
                                    w->basis, shape.angular_basis,
                                    w->angular + (type * total + n) * shape.angular_basis);
        }
    }
}

static void add_gradient(const vz_fit_job *job, const vz_batch *batch, void *own) {
    workspace w = place_for(job, NULL, &(neural_batch){0});
    w.batch = own;
    const neural_batch *b = w.batch;
    const vz_neural_shape shape = b->tables->shape;
    const real energy_weight =
        job->pairs ? import_pairs(job, batch, &w) : move_pairs(job, batch, &w);
    radial_dots(shape, &w);
    moment_dots(shape, &w, job->trains_channels);
    const vz_invariants form = invariants_form(shape, b);
    const int size = padded_harmonics(shape);
    for (int n = 0, d = shape.radial_channels; n < shape.angular_channels; n++, d++)
        vz_invariants_push_forward(&form, b->moments + n * size, w.moment_dots + n * size,
                                   b->descriptor + d, w.dots + d, shape.angular_channels);
    if (!w.network) // only a workspace that is being measured has no memory
        __builtin_unreachable();
    vz_network_add_gradient(&b->tables->network, b->values + b->centre->network,
                            (vz_network_state){b->descriptor, b->gradient, w.dots, w.adjoints},
                            energy_weight, w.network, w.spare);
    if (!job->trains_channels)
        return;
    add_radial_gradient(shape, &w);
    adjoin_moments(shape, &w);
    add_angular_gradient(shape, &w);
}

static void take_gradient(const vz_fit_job *job, double *gradient) {
    const workspace w = place_for(job, NULL, &(neural_batch){0});
    for (int p = 0; p < w.gradient_size; p++) {
        scalar sum = 0;
        VZ_UNROLL
        for (int lane = 0; lane < VZ_LANES; lane++)
            sum += w.network[p][lane];
        gradient[p] = (double)sum;
        w.network[p] = vz_splat(0);
    }
}

const vz_fit_kernel VZ_SIMD_NAME(vz_fit_kernel) = {VZ_LANES, sizes, evaluate, add_gradient,
                                                   take_gradient};
