// Draw a Ritz pair as the point (E, residual) above the energy axis. Any half disc on that axis
// that holds the point also covers an eigenvalue. The *wanted range* runs from the edge to the
// *reach*, and is the smallest such disc through the edge that holds enough points. (This ranks the
// pairs by E + residual²/(E − edge), their harmonic Rayleigh quotient.) A spurious Ritz value,
// which mixes eigenvectors from both sides, lies outside the disc whatever its energy. For the
// lowest eigenvalues the disc is infinite, and only E counts.
//
// The filter's window is that range with a *margin* on both sides, out to the block's last pair. A
// lower bound, the *floor*, keeps the margin open while the whole block lies within one cluster.
// The floor sinks when a filter gains less than predicted. If that does not help, the block grows.
//
// While the reach is still too far out, the filters favour the middle of the range, and may damp an
// eigenvector next to the edge beyond recovery. So an interior solve ends with a *check*: its spare
// columns restart from random vectors under the final window, where such an eigenvector outgrows
// all that lie outside.
#include "eig/filter/plan.h"

enum { MOST_GROWTH = 400 }; // columns, beyond twice the first size
enum { FIRST_DEGREE = 48, MOST_DEGREE = 20000, MOST_STALLS = 40, STALLS_IN_SINGLE = 10 };

// A gain is the natural logarithm of the factor by which a filter amplifies the wanted vectors.
#define SEEKING_GAIN 3.5 // of a round while the window still moves
#define MOST_GAIN 8.0    // that single precision can deliver in a round
#define SPARE_GAIN 1.0   // added to what convergence seems to need
#define LOST_GAIN 1.2    // by which a filter falls short of its rate times its degree
#define OPENING_GAIN 5.0 // beyond what lifts an eigenvector out of the noise of a random block
#define MOST_OPENING_GAIN 24.0 // anywhere in the first window
#define SURE_GAIN 7.0 // beyond ln √dimension, after which a missed eigenvector would have shown
#define ROUGHEST_START 0.5 // its residual, as a share of the margin
#define SINGLE_MARGIN 4e-6 // of ‖H‖: the narrowest margin that single precision resolves

static size_t padded_size(const vz_search *search, size_t count) {
    const size_t lanes = (size_t)search->job->space->lanes[VZ_MIXED];
    const size_t padded = (count + lanes - 1) / lanes * lanes;
    const size_t rank = (size_t)vz_operator_dimension(search->op);
    return rank <= 2 * padded ? rank : padded;
}

size_t vz_plan_first_size(const vz_search *search) {
    return padded_size(search, search->wanted + VZ_MAX(2, search->wanted / 4));
}

size_t vz_plan_size_for(const vz_search *search, size_t least) {
    return VZ_MAX(vz_plan_first_size(search), padded_size(search, least));
}

size_t vz_plan_grown_size(const vz_search *search, size_t count) {
    const size_t most = 2 * vz_plan_first_size(search) + MOST_GROWTH;
    return count >= most ? count : padded_size(search, count + count / 2);
}

typedef struct {
    double key;
    size_t column;
} ranked;

static int by_key(const void *a, const void *b) {
    const ranked *x = a, *y = b;
    return x->key != y->key ? (x->key > y->key ? 1 : -1) : (x->column > y->column ? 1 : -1);
}

// The block's Ritz pairs, sorted by their distance from the wanted range.
typedef struct {
    const vz_search *search;
    const vz_eigenpair *pairs;
    size_t count;
    bool is_interior, is_checking;
    bool is_sure;   // that the check would have shown a missed eigenvector
    bool is_filled; // whether enough pairs lie on the wanted side
    double reach, slack;
    double gap_start; // down to which the window may reach for free
    ranked *order;    // by how far a pair lies outside the range
} survey;

static void free_survey(survey *s) {
    free(s->order);
}

static survey take_survey(const vz_search *search, const vz_eigenpair *pairs, size_t count) {
    survey s = {search,
                pairs,
                count,
                .is_interior = search->edge > search->bottom,
                .slack = fmax(search->goal, 1e-13 * vz_search_norm(search)),
                .order = VZ_NEW(ranked, count)};
    for (size_t j = 0; j < count; j++) {
        const double height = pairs[j].energy - search->edge;
        const double lift = s.is_interior ? pairs[j].residual * pairs[j].residual / height : 0;
        s.order[j] = (ranked){height > 0 ? pairs[j].energy + lift : (double)INFINITY, j};
    }
    qsort(s.order, count, sizeof *s.order, by_key);
    s.is_filled = s.order[search->wanted - 1].key <= search->top;
    s.reach = s.is_filled ? s.order[search->wanted - 1].key : fmax(search->top, search->edge);
    const double radius = (s.reach - search->edge) / 2;
    for (size_t j = 0; j < count; j++) {
        const double beyond = pairs[j].energy - s.reach;
        s.order[j] = (ranked){
            s.is_interior ? hypot(beyond + radius, pairs[j].residual) - radius : beyond, j};
    }
    qsort(s.order, count, sizeof *s.order, by_key);
    return s;
}

// How far down the window may reach into a gap. Eigenvectors between the gap and the edge take up
// columns; if they leave too few, the window stops at the edge.
static double usable_gap_start(const survey *s, vz_plan_history *history) {
    const vz_search *search = s->search;
    size_t taken = 0;
    for (size_t j = 0; j < s->count; j++)
        taken += s->pairs[j].energy < search->edge &&
                 s->pairs[j].energy - s->pairs[j].residual > search->gap_start;
    if (2 * taken > s->count - search->wanted || history->stalls >= 3)
        history->shuns_gap = 1;
    return history->shuns_gap > 0 ? search->edge : fmin(search->gap_start, search->edge);
}

// Places the window around the wanted range. A filter grows faster on the side nearer to an end of
// the spectrum. That side's margin is cut, by bisection, until both ends of the range gain alike,
// or in a check until the edge gains a little more.
static vz_window window_of(const survey *s, double margin) {
    const vz_search *search = s->search;
    vz_window window = {search->bottom, -(double)INFINITY, s->reach + margin, search->top};
    if (!s->is_interior)
        return window;
    window.low = s->gap_start;
    if (window.low < search->edge - margin && !s->is_checking &&
        vz_window_rate(window, fmin(search->gap_end, s->reach)) >= vz_window_rate(window, s->reach))
        return window;
    const double length = s->reach - search->edge;
    const double bias = s->is_checking ? 1 + 0.2 * length / (length + margin) : 1;
    double tilt = 0;
    for (int halving = 1; halving <= 16; halving++) {
        window.low = search->edge - margin * fmin(1 + tilt, 1);
        window.high = s->reach + margin * fmin(1 - tilt, 1);
        const bool edge_lags =
            vz_window_rate(window, search->edge) < bias * vz_window_rate(window, s->reach);
        tilt += ldexp(edge_lags ? 0.95 : -0.95, -halving);
    }
    return window;
}

static double sure_gain(const vz_search *search) {
    return SURE_GAIN + log((double)vz_operator_dimension(search->op)) / 2;
}

// Adds up the wanted range's gain over the best spare pair during a check, and returns whether that
// is enough. The filter's logarithm is bounded by a half ellipse over the margin.
static bool book_check(const survey *s, vz_plan_history *history) {
    const double place = fmin(s->order[s->search->wanted].key / history->margin, 1);
    if (place > 0)
        history->check_gain += history->gain * (1 - sqrt(1 - place * place));
    return history->check_gain >= sure_gain(s->search);
}

// A check also ends once a spare pair has converged so well that a missed eigenvector, which grows
// faster, would have shown. Returns the factor by which the best spare pair still falls short.
static double doubt_of_check(const survey *s) {
    double doubt = (double)INFINITY;
    for (size_t n = s->search->wanted; n < s->count; n++) {
        const vz_eigenpair pair = s->pairs[s->order[n].column];
        double clean = fmax(0.01 * s->order[n].key, s->search->goal);
        if (pair.energy >= s->reach - s->slack)
            clean = fmax(clean, 5e-4 * (s->reach - s->search->edge));
        doubt = fmin(doubt, pair.residual / clean);
    }
    return doubt;
}

// Lists the unconverged columns. Returns how many of them lead the list because they must converge:
// those in the range, and those so near it that they may hide an eigenvalue in it.
static size_t list_unconverged(const survey *s, double margin, vz_plan *plan) {
    size_t needed = 0;
    for (size_t n = 0; n < s->count; n++) {
        const vz_eigenpair pair = s->pairs[s->order[n].column];
        const bool in_range = s->order[n].key <= s->slack;
        const bool may_hide = s->order[n].key < margin / 4 &&
                              pair.energy + pair.residual > s->search->edge &&
                              pair.energy - pair.residual <= s->reach + s->slack;
        plan->reaches_past |= pair.energy - pair.residual > s->reach + s->slack ||
                              pair.energy + pair.residual < s->search->edge;
        if (pair.residual > s->search->goal / 2)
            plan->columns[plan->open++] = n;
        if (pair.residual <= vz_search_accepted(s->search))
            plan->converged += in_range && pair.energy > s->search->edge;
        if (in_range || may_hide) {
            plan->worst = fmax(plan->worst, pair.residual);
            needed = plan->open;
        }
    }
    if (!s->is_checking || s->is_sure)
        return needed;
    plan->worst = fmax(plan->worst, vz_search_accepted(s->search) * doubt_of_check(s));
    return plan->open;
}

// Chooses how many columns to filter. Leaving out the outer strips saves their products, but
// narrows the margin and so slows convergence.
static size_t cheapest_active(const survey *s, const vz_plan *plan, size_t needed, double floor,
                              double *margin) {
    const size_t lanes = (size_t)s->search->job->space->lanes[s->search->job->precision];
    size_t best = plan->open, strips = (plan->open + lanes - 1) / lanes;
    double least_cost = (double)strips / vz_window_rate(window_of(s, *margin), s->reach);
    while (--strips > 0 && strips * lanes >= needed) {
        const double narrower =
            fmin(fmax(s->order[plan->columns[strips * lanes]].key, floor), *margin);
        const double cost = (double)strips / vz_window_rate(window_of(s, narrower), s->reach);
        if (cost < 0.8 * least_cost) {
            least_cost = cost;
            best = strips * lanes;
            *margin = narrower;
        }
    }
    return best;
}

// A column picks up rounding errors along the most amplified eigenvectors, so their gain is
// limited.
static int limit_degree(const survey *s, const vz_plan *plan, double degree) {
    const vz_search *search = s->search;
    for (size_t n = 0; n < s->count && s->order[n].key < 0; n++) {
        const double residual = s->pairs[s->order[n].column].residual;
        const double limit = fmin(24, 8 + log((search->top - search->bottom) / residual));
        degree = fmin(degree, limit / vz_window_rate(plan->window, s->reach + s->order[n].key));
    }
    return (int)ceil(fmax(fmin(degree, (double)(search->job->max_steps - search->steps)), 1));
}

// The degree after which so many of the needed pairs have converged that the rest fit in one strip
// fewer, or ∞.
static double degree_to_shed(const survey *s, const vz_plan *plan, size_t needed) {
    const size_t lanes = (size_t)s->search->job->space->lanes[s->search->job->precision];
    if (needed <= lanes)
        return (double)INFINITY;
    VZ_AUTO_FREE ranked *degrees = VZ_NEW(ranked, needed);
    for (size_t n = 0; n < needed; n++) {
        const vz_eigenpair pair = s->pairs[s->order[plan->columns[n]].column];
        const double gain =
            log(pair.residual / s->search->goal) + 2 * SPARE_GAIN + LOST_GAIN + M_LN2;
        const double rate = vz_window_rate(plan->window, pair.energy);
        degrees[n] = (ranked){rate > 0 && gain < 2 * MOST_GAIN ? gain / rate : (double)INFINITY, n};
    }
    qsort(degrees, needed, sizeof *degrees, by_key);
    return degrees[(needed - 1) % lanes].key;
}

// Whether the block came from a start, and has had no check since. Its outermost columns are
// random.
static bool is_warm(const vz_plan_history *history) {
    return isinf(history->checked_reach);
}

static double wanted_sum(const survey *s) {
    double sum = 0;
    for (size_t n = 0; n < s->search->wanted; n++)
        sum += s->pairs[s->order[n].column].energy;
    return sum;
}

// A start's few random columns show whether it lacks any level, but cannot hold all that it lacks.
// So the solve needs a check if its levels have fallen further than the start's errors explain. It
// also needs one if levels may have crossed the edge, as they can unless that lies in a band gap.
static bool doubts_start(const survey *s, const vz_plan_history *history) {
    const vz_search *search = s->search;
    const bool is_edge_open = s->is_interior && !search->job->edge_was_sought;
    return is_warm(history) &&
           (is_edge_open || !search->start.is_used || wanted_sum(s) < search->start.least_sum);
}

static vz_action decide(const survey *s, const vz_plan *plan, const vz_plan_history *history) {
    const vz_search *search = s->search;
    const double rank = (double)vz_operator_dimension(search->op), sure = sure_gain(search);
    const bool is_whole = (double)s->count == rank,
               converged = plan->worst <= vz_search_accepted(search);
    const bool is_exposed =
        s->is_interior && s->reach - s->gap_start > 2 * (search->gap_end - s->gap_start);
    const bool needs_check =
        !s->is_checking && !is_whole && (is_exposed || doubts_start(s, history));
    if (s->is_filled && converged && (is_whole || plan->open == 0 || history->total_gain >= sure))
        return needs_check ? VZ_PLAN_CHECK : VZ_PLAN_DONE;
    if (!s->is_filled &&
        (is_whole || (converged && (plan->open == 0 || history->barren_gain >= 2 * sure))))
        return VZ_PLAN_TOO_FEW;
    const bool at_rounding = plan->worst < 1e-13 * vz_search_norm(search) && !converged;
    if (search->steps >= search->job->max_steps ||
        history->stalls >= (at_rounding ? 3 : MOST_STALLS))
        return VZ_PLAN_STUCK;
    return VZ_PLAN_FILTER;
}

// Compares the last filter's predicted gain with the fall of the residual, and adjusts the margin's
// floor and ceiling. Returns whether the prediction held.
static bool review(const survey *s, const vz_plan *plan, double moved, vz_plan_history *history) {
    const vz_search *search = s->search;
    const double worst = plan->worst;
    const double span = s->reach - fmax(search->edge, search->bottom);
    if (history->most_degree == 0) {
        *history = (vz_plan_history){.floor = fmax(span, (search->top - search->bottom) / 100) / 8,
                                     .best = (double)INFINITY,
                                     .most_degree = FIRST_DEGREE};
        return false;
    }
    if (history->gain == 0)
        return false;
    const double achieved = log(history->worst / worst);
    const bool kept =
        s->is_filled && (achieved >= history->gain / 2 || worst <= vz_search_accepted(search));
    if (!kept)
        history->floor = fmin(history->floor, history->margin / 4);
    else if (history->worst < history->margin / 100 && history->floor < history->margin / 4)
        history->floor = history->margin / 4;
    else if (achieved >= 0.95 * history->gain && !plan->reaches_past)
        history->floor = fmin(2 * history->floor, (search->top - search->bottom) / 8);
    history->stalls++;
    if ((worst > 0 && worst < history->best / 2) || moved > history->margin / 2) {
        history->best = worst > 0 ? worst : (double)INFINITY;
        history->stalls = 0;
    }
    // A stall with a steady spread means that the window holds eigenvalues that the block lacks.
    const double spread = s->order[s->count - 1].key;
    const bool has_widened = spread > 1.2 * history->spread && !is_warm(history);
    if (history->ceiling > 0 && (history->gain < 1.5 || has_widened))
        history->ceiling = 2 * history->margin;
    else if (!kept && history->stalls >= 3 && moved < history->margin / 30 &&
             spread > 0.8 * history->spread)
        history->ceiling = history->margin / 2;
    return kept;
}

// Chooses the active columns, the window, the degree and the precision. Returns the margin.
static double design_filter(const survey *s, const vz_plan_history *history, bool kept,
                            size_t needed, double floor, vz_plan *plan) {
    const vz_search *search = s->search;
    const double widest = s->is_interior ? (search->top - search->bottom) / 16 : (double)INFINITY;
    const double spread = fmin(s->order[s->count - 1].key, widest);
    double margin = fmax(history->ceiling > 0 ? fmin(spread, history->ceiling) : spread, floor);
    plan->active =
        kept && plan->open ? cheapest_active(s, plan, needed, floor, &margin) : plan->open;
    plan->window = window_of(s, margin);
    // The least gain grows with the stalls, since a Rayleigh-Ritz step with unconverged columns may
    // undo more than a short filter gains.
    const double unsure = sure_gain(search) - history->total_gain + 0.8 * SPARE_GAIN;
    const double least = fmax(2 + history->stalls, unsure);
    const double left = fmax(log(plan->worst / search->goal) + SPARE_GAIN, least);
    const double gain = kept ? left / ceil(left / MOST_GAIN) : fmin(SEEKING_GAIN, left);
    const double rate = vz_window_rate(plan->window, s->reach), degree = (gain + LOST_GAIN) / rate;
    const double shedding = kept ? degree_to_shed(s, plan, needed) : (double)INFINITY;
    const double wish = shedding < 1.4 * degree ? fmax(shedding, 2 / rate) : degree;
    plan->degree = limit_degree(s, plan, fmin(wish, history->most_degree));
    const bool is_fine =
        margin < SINGLE_MARGIN * vz_search_norm(search) || history->stalls >= STALLS_IN_SINGLE;
    plan->precision = is_fine ? VZ_DOUBLE : search->job->precision;
    return margin;
}

vz_plan vz_plan_round(const vz_search *search, const vz_eigenpair *pairs, size_t count,
                      vz_plan_history *history) {
    VZ_AUTO(free_survey) survey s = take_survey(search, pairs, count);
    s.is_checking = history->is_checking > 0 && s.reach >= history->checked_reach - s.slack;
    history->is_checking = s.is_checking;
    s.is_sure = s.is_checking && book_check(&s, history);
    s.gap_start = usable_gap_start(&s, history);
    vz_plan plan = {.columns = VZ_NEW(size_t, count)};
    size_t needed = list_unconverged(&s, history->margin, &plan);
    if (is_warm(history) && history->total_gain < sure_gain(search))
        needed = plan.open;
    const bool was_filtered = history->gain > 0;
    const double moved = history->most_degree > 0 ? fabs(history->reach - s.reach) : 0;
    const double outermost = s.order[count - 1].key;
    const bool kept = review(&s, &plan, moved, history);
    const double spread = s.order[plan.open ? plan.columns[plan.open - 1] : count - 1].key;
    if (s.is_filled || history->margin > 2 * outermost)
        history->barren_gain = 0;
    plan.action = decide(&s, &plan, history);
    if (plan.action == VZ_PLAN_FILTER && was_filtered && !kept && spread < history->margin / 8 &&
        moved < history->margin / 30 && vz_plan_grown_size(search, count) > count) {
        plan.action = VZ_PLAN_GROW;
        history->floor = history->margin;
    }

    if (plan.action == VZ_PLAN_GROW || plan.action == VZ_PLAN_CHECK) {
        history->ceiling = history->stalls = 0;
        history->best = (double)INFINITY;
    }
    if (plan.action == VZ_PLAN_CHECK) {
        history->is_checking = 1;
        history->check_gain = 0;
        history->checked_reach = s.reach;
    }
    history->floor = fmax(history->floor, moved / 100);
    const double floor = fmax(fmax(history->floor, 0.15 * moved), 1e-12 * vz_search_norm(search));
    const double margin = design_filter(&s, history, kept, needed, floor, &plan);
    for (size_t n = 0; n < plan.open; n++)
        plan.columns[n] = s.order[plan.columns[n]].column;
    history->reach = s.reach;
    history->margin = margin;
    history->spread = outermost;
    history->worst = plan.worst;
    history->gain = 0;
    return plan;
}

// A first window, the depth in it at which the last wanted eigenvalue is expected, and the gain
// that this one needs beyond rising above the random start.
typedef struct {
    double low, high, depth, gain;
} opening;

// In a dense spectrum, the window holds twice as many eigenvalues as the block has columns. Ritz
// values there mean nothing until the residuals are smaller than the window.
static opening opening_of(const vz_search *search, size_t count) {
    const vz_eig_job *job = search->job;
    if (job->likely_range > 0)
        return (opening){search->edge, search->edge + job->likely_range, job->likely_depth,
                         OPENING_GAIN};
    const double width = 2 * (double)count * search->spacing;
    const double margin = (width - (double)search->wanted * search->spacing) / 2;
    return (opening){search->edge - margin, search->edge - margin + width, margin,
                     OPENING_GAIN + log((search->top - search->bottom) / width)};
}

static vz_plan whole_block_plan(const vz_search *search, size_t count, double low, double high) {
    const vz_plan plan = {VZ_PLAN_FILTER,
                          search->top - search->bottom,
                          .columns = VZ_NEW(size_t, count),
                          .open = count,
                          .active = count,
                          .window = {search->bottom, low, high, search->top},
                          .precision = search->job->precision};
    for (size_t j = 0; j < count; j++)
        plan.columns[j] = j;
    return plan;
}

vz_plan vz_plan_opening(const vz_search *search, size_t count, vz_plan_history *history) {
    const opening first = opening_of(search, count);
    vz_plan plan = whole_block_plan(search, count, first.low, first.high);
    const double gain =
        first.gain + log((double)vz_operator_dimension(search->op) / (double)count) / 2;
    const double degree = gain / vz_window_rate(plan.window, first.high - first.depth);
    const double safe =
        MOST_OPENING_GAIN / vz_window_rate(plan.window, (first.low + first.high) / 2);
    plan.degree =
        (int)ceil(fmin(fmin(degree, safe), fmin((double)search->job->max_steps, MOST_DEGREE)));
    *history = (vz_plan_history){.reach = first.high,
                                 .floor = first.depth / 16,
                                 .best = (double)INFINITY,
                                 .most_degree = fmin(3 * plan.degree, MOST_DEGREE)};
    return plan;
}

// Unless the start is known to lack no level, a short filter with a wide window removes most of the
// spectrum from the random columns. The rest of the sure gain then lifts a missing level above
// those just beyond the margin. The history lets the next round take its gain at once, with that
// margin.
bool vz_plan_warm_opening(vz_search *search, const vz_eigenpair *pairs, size_t count,
                          vz_plan_history *history, vz_plan *plan) {
    const vz_eig_start *start = &search->job->start;
    VZ_AUTO(free_survey) survey s = take_survey(search, pairs, count);
    const double margin = s.order[start->count - 1].key;
    double squares = 0;
    for (size_t n = 0; n < search->wanted; n++)
        squares += pairs[s.order[n].column].residual * pairs[s.order[n].column].residual;
    if (!s.is_filled || margin < start->least_margin || !(sqrt(squares) < ROUGHEST_START * margin))
        return false;
    const double sure = sure_gain(search);
    // Levels that have crossed an edge inside the spectrum are left to the check.
    const bool is_complete =
        s.reach + s.slack < start->complete_to && (search->job->edge_was_sought || s.is_interior);
    search->start = (vz_start_record){true, wanted_sum(&s) - 2 * squares / margin - search->goal,
                                      is_complete ? start->complete_to : s.reach + margin / 3};
    *history = (vz_plan_history){.reach = s.reach,
                                 .floor = margin / 4,
                                 .gain = sure,
                                 .total_gain = is_complete ? sure : sure - MOST_GAIN + SPARE_GAIN,
                                 .worst = (double)INFINITY,
                                 .best = (double)INFINITY,
                                 .ceiling = margin,
                                 .checked_reach = (double)INFINITY,
                                 .most_degree = MOST_DEGREE};
    if (is_complete)
        return true;
    const double low =
        s.is_interior ? fmin(search->gap_start, search->edge - margin) : -(double)INFINITY;
    const double high = s.reach + fmax((search->top - search->bottom) / 100, margin);
    *plan = whole_block_plan(search, count, low, high);
    plan->degree = limit_degree(&s, plan,
                                (history->total_gain + SPARE_GAIN + LOST_GAIN) /
                                    vz_window_rate(plan->window, s.reach));
    return true;
}

void vz_plan_record(const vz_plan *plan, const vz_polynomial *p, double lowest,
                    vz_plan_history *history) {
    if (history->margin == 0) // the opening promises nothing
        return;
    double gain = log(fabs(vz_polynomial_value(p, history->reach)));
    if (isfinite(p->window.low))
        gain = fmin(gain, log(fabs(vz_polynomial_value(p, lowest))));
    history->gain = fmax(gain, 0.1);
    history->total_gain += history->gain;
    history->barren_gain += history->gain;
    history->most_degree = fmin(fmax(history->most_degree, 3.0 * plan->degree), MOST_DEGREE);
}
