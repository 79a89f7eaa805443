#include "eig/filter/preconditioned.h"

#include "linalg/tridiagonal.h"

enum { BOUNDING_STEPS = 32, MOST_STALLS = 1 };

#define BOUND_PADDING 0.01 // of the spectrum's width
// K stretches distances from the centre, by a factor below 2 that depends on the state. So that no
// wanted state is pushed out of the window, the gap must fill this share of it.
#define LEAST_GAP_SHARE 0.5
// The window leaves out this share of the gap, into which K may pull the states beyond it.
#define SPARED_GAP_SHARE 0.05

// K pulls some far states of the other band to just beyond these distances from a centre, in eV.
#define WIDEST_CONDUCTION_WINDOW 1.6
#define WIDEST_VALENCE_WINDOW 1.2
// The band may start before the first settled pair, with levels that the block has not seen yet. So
// that they are still amplified, the gap's bound must lie within this share of those distances.
#define FARTHEST_GAP_END 0.75
#define SETTLED_RESIDUAL 0.1 // eV
// A level may lie on the gap's bound, as in a perfect crystal, and its Ritz value a little inside
// the gap. Within this many eV it is still its own centre, without which it cannot converge.
#define GAP_END_ERROR 1e-3
// A round may always plan for the sum of these gains; see useful_degree().
#define LEAST_USEFUL_GAIN 2.0
#define EXTRA_GAIN 2.5

const vz_preconditioner *vz_preconditioner_of(vz_preconditioning *shared, const vz_operator *op) {
    if (!shared->k.places)
        shared->k = vz_preconditioner_make(op);
    return &shared->k;
}

// By the extreme Ritz values of a short Lanczos run.
static void find_bounds(vz_search *search, vz_preconditioning *shared) {
    vz_operator *op = search->op;
    const vz_preconditioner *k = vz_preconditioner_of(shared, op);
    VZ_AUTO(vz_vector_free) vz_vector one = vz_vector_new(search->job->space);
    VZ_AUTO(vz_vector_free) vz_vector other = vz_vector_new(search->job->space);
    vz_vector_randomise(one, search->job->seed, search->streams++);
    double *x = one.values, *y = other.values, alpha[BOUNDING_STEPS], beta[BOUNDING_STEPS];
    double length = sqrt(vz_preconditioner_product(k, op, x, x)), keep = 0;
    vz_tridiagonal t = {0, alpha, beta};
    do {
        const vz_step step = {
            VZ_DOUBLE,      1, x, y, .scale = 1 / length, .keep = keep, .preconditioner = k,
            &shared->centre};
        vz_operator_recur(op, NULL, &step, 1);
        alpha[t.size] = vz_preconditioner_product(k, op, x, y) / length;
        for (size_t n = 0; n < vz_vector_size(op); n++)
            y[n] -= alpha[t.size] / length * x[n];
        beta[t.size] = sqrt(vz_preconditioner_product(k, op, y, y));
        keep = -beta[t.size] / length;
        length = beta[t.size++];
        double *newest = y;
        y = x;
        x = newest;
    } while (t.size < BOUNDING_STEPS && length > 1e-6);
    search->products += t.size;
    double ends[] = {vz_tridiagonal_value(t, 0), vz_tridiagonal_value(t, t.size - 1)};
    vz_comm_broadcast(op->comm, 0, ends, sizeof ends);
    shared->bottom = ends[0] - BOUND_PADDING * (ends[1] - ends[0]);
    shared->top = ends[1] + BOUND_PADDING * (ends[1] - ends[0]);
}

// A resumed solve knows its gap from the checkpoint, and not from the job.
static bool suits(const vz_search *search, const vz_plan *plan, const vz_plan_history *history) {
    return search->job->edge_was_sought && search->gap_end > search->gap_start &&
           vz_space_is_host(search->job->space) && plan->precision == VZ_MIXED &&
           history->stalls <= MOST_STALLS && history->is_checking == 0;
}

// Where the wanted band starts: at the gap's bound, or at the first Ritz pair that has settled.
static double start_of_band(const vz_search *search, const vz_eigenpair *pairs, size_t count) {
    for (size_t j = 0; j < count; j++)
        if (pairs[j].energy > search->edge && pairs[j].residual < SETTLED_RESIDUAL)
            return fmax(pairs[j].energy - SETTLED_RESIDUAL, search->gap_end);
    return search->gap_end;
}

// A centre is off by about r²/margin, with the residual r, and the filtered column keeps a residual
// of that size. So a round can gain little more than the logarithm of margin/r.
static double useful_degree(const vz_plan *plan, const vz_plan_history *history, vz_window window) {
    const double rate = vz_window_rate(window, history->reach); // 0 in the opening round
    const double gain = fmax(log(history->margin / plan->worst), LEAST_USEFUL_GAIN) + EXTRA_GAIN;
    return rate > 0 ? gain / rate : (double)INFINITY;
}

vz_preconditioned_round vz_precondition_round(vz_search *search, const vz_plan *plan,
                                              const vz_plan_history *history,
                                              const vz_eigenpair *pairs, size_t count,
                                              vz_preconditioning *shared) {
    // The plan may have cut its margin to suit the edge, which this window does not reach.
    const double high = fmax(plan->window.high, history->reach + history->margin);
    const double start = start_of_band(search, pairs, count);
    const double widest = search->op->negated ? WIDEST_VALENCE_WINDOW : WIDEST_CONDUCTION_WINDOW;
    const double low =
        fmax(search->edge + SPARED_GAP_SHARE * (search->gap_end - search->edge), high - widest);
    if (shared->is_unsafe || !suits(search, plan, history) ||
        high - search->gap_end > FARTHEST_GAP_END * widest ||
        !(start < high && start - low >= LEAST_GAP_SHARE * (high - low)))
        return (vz_preconditioned_round){0};
    if (shared->top == shared->bottom) {
        shared->centre = (start + high) / 2;
        find_bounds(search, shared);
    }
    // The eigenvalues of K lie between 0 and 2, so the ends move less than the centre does.
    const double moved = fmax(fabs(high - shared->centre), fabs(start - shared->centre));
    const vz_window window = {shared->bottom - moved, low, high, shared->top + moved};
    // The degrees are to give the same gain at the reach, or in an opening round near its end.
    const double energy = fmin(history->reach, plan->window.high - 1e-3 * (high - start));
    const double share = vz_window_rate(plan->window, energy) / vz_window_rate(window, energy);
    if (!(share < 0.9))
        return (vz_preconditioned_round){0};
    const double degree = fmin(share * plan->degree, useful_degree(plan, history, window));
    return (vz_preconditioned_round){window, ceil(degree), start - GAP_END_ERROR};
}

double vz_preconditioned_centre(const vz_preconditioned_round *round, vz_eigenpair pair) {
    return fmin(fmax(pair.energy, round->least_centre), round->window.high);
}
