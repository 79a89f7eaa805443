// qNEP on the CPU, as two passes of the neural kernel; charges.h has the equations.
//
// The first pass goes from the pairs to the network's outputs. The second starts from what the
// first has kept of the batch, and pulls back the gradient of U_i + D_i Q_i, so the way back is
// taken once for both outputs. The pairs' geometry is computed again, which is nearly as fast as
// reading it.
#include "physics/neural/network.h"
#include "physics/neural/smeared_coulomb.h"
#include "potential/neural/charges.h"
#include "potential/neural/neural_batch.h"

typedef struct {
    real energy;
    int counts[VZ_LANES], row_count, inner_rows;
} kept_head;

typedef struct {
    neural_batch w;
    kept_head *kept;
    vz_curve *kept_channels;
    int channel_rows;     // that they have room for
    real *coulomb_slopes; // [row]
} charged_batch;

static void place_kept(arena *space, charged_batch *c) {
    neural_batch *w = &c->w;
    const vz_neural_shape shape = w->tables->shape;
    c->kept = arena_take(space, 1, sizeof *c->kept);
    w->moments = arena_take(space, shape.angular_channels * padded_harmonics(shape), sizeof(real));
    w->descriptor = arena_take(space, vz_network_units(&w->tables->network), sizeof(real));
    const vz_neural_centre *first = w->tables->centres; // all zeros for a structure without atoms
    const double ratio = first->angular_cutoff / fmax(first->radial_cutoff, 1);
    c->channel_rows = (int)(ratio * ratio * ratio * w->pairs.capacity);
    c->kept_channels =
        arena_take(space, c->channel_rows * shape.angular_channels, sizeof(vz_curve));
    w->pairs.partners = arena_take(space, w->pairs.capacity * VZ_LANES, sizeof(int32_t));
}

static charged_batch place_scratch(const void *tables, int longest, arena *space) {
    charged_batch c = {neural_place(tables, longest, space, space)};
    c.coulomb_slopes = arena_take(space, c.w.pairs.capacity, sizeof(real));
    return c;
}

static size_t workspace_size(const void *tables, int longest) {
    arena space = {0};
    place_scratch(tables, longest, &space);
    return space.used;
}

static size_t kept_size(const void *tables, int longest) {
    arena space = {0};
    charged_batch c = place_scratch(tables, longest, &(arena){0});
    place_kept(&space, &c);
    return space.used;
}

static charged_batch place(const vz_force_job *job, const vz_batch *batch) {
    arena space = arena_of(job);
    charged_batch c = place_scratch(job->tables, job->longest, &space);
    arena kept = {vz_kept_of_batch(job, batch)};
    if (!kept.memory)
        __builtin_unreachable();
    place_kept(&kept, &c);
    return c;
}

static real *neurons_in(const neural_batch *w, real *units) {
    return units + vz_round_up(w->tables->network.widths[0], VZ_TILE);
}

static real charge_of(const neural_batch *w) {
    const scalar *weights = w->values + w->centre->charge_weights;
    const real *outputs = neurons_in(w, w->descriptor);
    real charge = vz_splat(0);
    for (int h = 0; h < w->tables->network.widths[1]; h++)
        charge += weights[h] * outputs[h];
    return charge;
}

// Sets the pairs' slopes and sideways forces to those of of_energy · U + of_charge · Q.
static void pull_back(const neural_batch *w, scalar of_energy, real of_charge) {
    const int *widths = w->tables->network.widths;
    const scalar *charge_weights = w->values + w->centre->charge_weights;
    const real *outputs = neurons_in(w, w->descriptor);
    real *slopes = neurons_in(w, w->gradient);
    for (int h = 0; h < widths[1]; h += VZ_TILE) {
        const scalar *v =
            w->values + w->centre->network + vz_layer_size(widths[0], h + VZ_TILE) - VZ_TILE;
        for (int j = 0; j < VZ_TILE; j++)
            slopes[h + j] = (of_energy * v[j] + of_charge * charge_weights[h + j]) *
                            (1 - outputs[h + j] * outputs[h + j]);
    }
    VZ_SIMD_NAME(vz_neural_pull_back)(w, of_energy != 0);
}

static real unit_potential(const neural_batch *w) {
    const scalar *smearing = w->values + w->tables->smearing,
                 cutoff = VZ_REAL(w->tables->coulomb_cutoff);
    real sum = vz_splat(vz_screened_self(w->tables->coulomb_cutoff));
    for (int k = 0; k < w->pairs.row_count; k++)
        sum += vz_screened_coulomb(smearing, cutoff, w->pairs.rows[k].r).value;
    return VZ_REAL(VZ_COULOMB) * sum;
}

static void find_charges(const vz_force_job *job, const vz_batch *batch) {
    charged_batch c = place(job, batch);
    neural_batch *w = &c.w;
    w->stages = NEURAL_WAY_IN;
    c.kept->energy = VZ_SIMD_NAME(vz_neural_evaluate)(job, batch, w);
    memcpy(c.kept->counts, w->pairs.counts, sizeof c.kept->counts);
    c.kept->row_count = w->pairs.row_count;
    c.kept->inner_rows = w->pairs.inner_rows;
    if (w->pairs.inner_rows <= c.channel_rows)
        memcpy(c.kept_channels, w->channels,
               (size_t)(w->pairs.inner_rows * w->tables->shape.angular_channels) *
                   sizeof(vz_curve));
    const real charge = charge_of(w);
    const real potential = w->tables->coulomb_cutoff > 0 ? unit_potential(w) : vz_splat(0);
    for (int lane = 0; lane < batch->count; lane++)
        ((vz_charge_entry *)job->output)[batch->atoms[lane]] =
            (vz_charge_entry){(double)charge[lane], (double)potential[lane]};
}

// Returns the real-space part of D_i, and sets Q_j dφ/dr for each pair.
static real real_space_potential(const vz_force_job *job, const vz_batch *batch,
                                 const charged_batch *c, real charge) {
    const pair_batch pairs = c->w.pairs;
    const vz_charge_entry *entries = job->inputs[0];
    const int32_t *entry_of = job->entries;
    real *slopes = c->coulomb_slopes;
    for (int lane = 0; lane < batch->count; lane++) {
        const int32_t *partners = pairs.partners + lane * pairs.capacity;
        scalar *charges = (scalar *)slopes + lane;
        for (int k = 0; k < pairs.counts[lane]; k++)
            charges[k * VZ_LANES] =
                (scalar)entries[entry_of ? entry_of[partners[k]] : partners[k]].charge;
    }
    const scalar *smearing = c->w.values + c->w.tables->smearing,
                 cutoff = VZ_REAL(c->w.tables->coulomb_cutoff);
    real sum = vz_screened_self(c->w.tables->coulomb_cutoff) * charge;
    for (int k = 0; k < pairs.row_count; k++) {
        const vz_curve screened = vz_screened_coulomb(smearing, cutoff, pairs.rows[k].r);
        const real other = vz_keep(pairs.rows[k].r < cutoff, slopes[k]); // padding holds anything
        sum += other * screened.value;
        slopes[k] = other * screened.slope;
    }
    return VZ_REAL(VZ_COULOMB) * sum;
}

// A batch with unusually many inner pairs had no room for its channels, and takes the way in again.
static void recall(const vz_force_job *job, const vz_batch *batch, charged_batch *c) {
    neural_batch *w = &c->w;
    if (c->kept->inner_rows > c->channel_rows) {
        w->stages = NEURAL_WAY_IN;
        VZ_SIMD_NAME(vz_neural_evaluate)(job, batch, w);
        return;
    }
    w->centre = &w->tables->centres[batch->type];
    w->channels = c->kept_channels;
    memcpy(w->pairs.counts, c->kept->counts, sizeof c->kept->counts);
    w->pairs.row_count = c->kept->row_count;
    w->pairs.inner_rows = c->kept->inner_rows;
    pairs_fill_rows(job, batch, &w->pairs);
}

static void find_forces(const vz_force_job *job, const vz_batch *batch) {
    charged_batch c = place(job, batch);
    const neural_batch *w = &c.w;
    recall(job, batch, &c);
    real charge = vz_splat(0), potential = vz_splat(0);
    for (int lane = 0; lane < batch->count; lane++) {
        const vz_charge_entry *own = (const vz_charge_entry *)job->inputs[0] + batch->atoms[lane];
        charge[lane] = (scalar)own->charge;
        potential[lane] = (scalar)own->potential;
    }
    const bool has_real_space = w->tables->coulomb_cutoff > 0;
    const real near = has_real_space ? real_space_potential(job, batch, &c, charge) : vz_splat(0);
    pull_back(w, 1, potential + near);
    const real half_charge = VZ_REAL(0.5) * charge, strength = VZ_REAL(VZ_COULOMB) * half_charge;
    for (int k = 0; has_real_space && k < w->pairs.row_count; k++)
        w->pairs.rows[k].slope += strength * c.coulomb_slopes[k];
    neural_scatter(job, batch, w, c.kept->energy + half_charge * near);
}

// Adds ½ r_ij ⊗ ∂Q_i/∂r_ij to atom i's record, and takes it from atom j's.
static void find_born_charges(const vz_force_job *job, const vz_batch *batch) {
    arena space = arena_of(job);
    neural_batch w = neural_place(job->tables, job->longest, &space, &space);
    w.stages = NEURAL_WAY_IN;
    VZ_SIMD_NAME(vz_neural_evaluate)(job, batch, &w);
    pull_back(&w, 0, vz_splat(VZ_REAL(0.5)));
    const real charge = charge_of(&w);
    force_sum(*records)[3] = job->output;
    for (int lane = 0; lane < batch->count; lane++)
        records[batch->atoms[lane]][0][3] += (double)charge[lane];
    for (int a = 0; a < 3; a++) {
        pairs_store_moments(&w.pairs, w.sideways, a);
        for (int lane = 0; lane < batch->count; lane++) {
            const int32_t *partners = w.pairs.partners + lane * w.pairs.capacity;
            const quad *quads = w.pairs.forces + quad_place(lane);
            force_sum own = {0};
            for (int k = 0; k < w.pairs.counts[lane]; k++) {
                const force_sum term = WIDEN(quads[k * VZ_LANES]);
                records[partners[k]][a] -= term;
                own += term;
            }
            records[batch->atoms[lane]][a] += own;
        }
    }
}

const vz_force_kernel VZ_SIMD_NAME(vz_charges_kernel) = {VZ_LANES, workspace_size, find_charges};
const vz_force_kernel VZ_SIMD_NAME(vz_charged_forces_kernel) = {
    VZ_LANES, workspace_size, find_forces, .kept_size = kept_size};
const vz_force_kernel VZ_SIMD_NAME(vz_born_kernel) = {VZ_LANES, neural_workspace_size,
                                                      find_born_charges};
