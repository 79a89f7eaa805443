// A continuation method. The potential V is switched on in stages, H = H0 + t V with t from 0 to 1.
// At t = 0 the bulk gap has exactly the valence states below it. By Weyl's inequality, a step δ in
// t moves each eigenvalue by at least δ min V and at most δ max V, so a short enough step leaves a
// part of the gap that none can have crossed. A Lanczos run then shows how far the gap reaches
// around that part, which allows the next step. Thus no eigenvalue changes sides unseen, however
// deep and narrow its well.
//
// With germanium, V also holds each material's *offset*, so that in H0 the gaps of all materials
// have the same middle as silicon's. Strain moves their edges, and the middles keep clear of them
// (middles.h). A first run therefore *locates* the gap around that middle. Under a mild V that run
// is tried at t = 1, and counts if the empty interval is so wide that it must be the gap.
// The widest interval nearby would not do, since a small cell has wider ones inside a band.
#include "eig/bands/gap.h"

#include "eig/bands/middles.h"
#include "eig/space/strip_lanczos.h"
#include "hamiltonian/atomistic/magnetism.h"
#include "linalg/tridiagonal.h"

#include <string.h>

enum { STEPS_PER_POLL = 32, LEAST_SITES_FOR_STRIPS = 1000 };
// So many steps show a gap of NARROWEST_GAP, and one that is wider than a mild potential.
enum { MOST_LOCATING_STEPS = 40000, MOST_TRIAL_STEPS = 4000 };

// A gap that would take more stages than this at its present width is closing.
#define MOST_STAGES_LEFT 100
#define USED_SHARE 0.9     // of the gap, by a stage's step
#define RISK 1e-5          // that the random start is too faint in an eigenvector to show it
#define MILD_POTENTIAL 0.8 // eV; by so much it may vary, apart from the donors' own wells
#define NARROWEST_GAP 0.05 // eV; of those that are located
#define LEAST_BETA 1e-11   // eV; below it, the Krylov space is invariant

// All are doubles, since a checkpoint stores them as an array.
typedef struct {
    double strength;        // t
    vz_band_edges gap;      // as far as it is known at this strength; empty until it is located
    double size, next_look; // of the tridiagonal matrix
    double last_width;      // of the range that the run had shown to be empty at the last look
    double current_length, previous_length;
} progress;

enum { PROGRESS_NUMBERS = sizeof(progress) / sizeof(double) };

typedef struct {
    vz_search *search;
    vz_atomistic *atoms;
    double *potentials; // at full strength; the operator has a scaled copy meanwhile
    progress at;
    vz_buffer alpha, beta;
    vz_recurrence lanczos;
    vz_strip_lanczos strip; // runs in its place if it has a width
    double offsets[VZ_MOST_MATERIALS];
    double lowest, highest; // of V
    double deepest;         // by which V can lower a level
} seeker;

static void free_seeker(seeker *s) {
    free(s->atoms->potentials);
    s->atoms->potentials = s->potentials;
    vz_buffer_free(&s->alpha);
    vz_buffer_free(&s->beta);
    vz_recurrence_free(&s->lanczos);
    vz_strip_lanczos_free(&s->strip);
}

vz_status vz_refuse_overlap(void) {
    return VZ_FAIL(VZ_BAD_INPUT,
                   "band: the field, the potential, the donors or the strain close the gap, so "
                   "that valence and conduction levels mingle; ask for levels by energy, with "
                   "'above' or 'below'");
}

vz_band_edges vz_gap_without_potential(const vz_atomistic *atoms) {
    const vz_conditions *conditions = &atoms->conditions;
    if (conditions->parameters->describes_strain)
        return (vz_band_edges){0};
    const double zeeman = VZ_MOST_ZEEMAN * vz_norm(conditions->magnetic_field);
    const vz_band_edges bulk = vz_silicon_edges(conditions);
    return (vz_band_edges){bulk.valence + zeeman, bulk.conduction - zeeman};
}

static double width_of(vz_band_edges gap) {
    return gap.conduction - gap.valence;
}

// By how much the rest of the potential could narrow the gap.
static double narrowing_left(const seeker *s) {
    return (1 - s->at.strength) * (s->highest - s->lowest);
}

static void apply_strength(const seeker *s) {
    for (size_t i = 0; i < s->search->op->sites; i++)
        s->atoms->potentials[i] = s->at.strength * s->potentials[i] -
                                  (1 - s->at.strength) * s->offsets[s->atoms->materials[i]];
    vz_space_update(s->search->job->space);
}

// A checkpoint cannot hold a strip, so a resumed search keeps to single vectors, and gets on
// however short its launches are.
static bool uses_strip(const vz_search *search) {
    const vz_eig_job *job = search->job;
    return job->method == VZ_FILTER && vz_space_is_host(job->space) && !job->resume &&
           search->op->total_sites >= LEAST_SITES_FOR_STRIPS;
}

// Each lane of a strip takes the memory of one vector. The filter will need more than that.
static vz_status reserve(const vz_search *search) {
    VZ_TRY(vz_search_reserve(search));
    if (!uses_strip(search))
        return VZ_OK;
    vz_space *space = search->job->space;
    const int lanes = space->lanes[VZ_MIXED];
    return vz_name_block(vz_space_reserve(space, VZ_FILTER_VECTORS + lanes, 0), (size_t)lanes);
}

static void start_run(seeker *s) {
    vz_search *search = s->search;
    apply_strength(s);
    s->alpha.size = s->beta.size = 0;
    vz_recurrence_free(&s->lanczos);
    vz_space *space = search->job->space;
    s->lanczos = (vz_recurrence){vz_vector_new(space), vz_vector_new(space), 1, (double)INFINITY};
    vz_vector_randomise(s->lanczos.current, search->job->seed, search->streams++);
    vz_vector_normalise(s->lanczos.current);
    vz_strip_lanczos_free(&s->strip);
    if (uses_strip(search))
        s->strip = vz_strip_lanczos_start(space, search->job->seed, search->streams++);
}

static vz_status start_stage(seeker *s) {
    const progress last = s->at;
    const double stages = narrowing_left(s) / (USED_SHARE * width_of(last.gap));
    if (!(stages <= MOST_STAGES_LEFT))
        return vz_refuse_overlap();
    const double step = (1 - last.strength) / fmax(stages, 1);
    s->at =
        (progress){stages > 1 ? last.strength + step : 1,
                   {last.gap.valence + step * s->highest, last.gap.conduction + step * s->lowest}};
    start_run(s);
    return VZ_OK;
}

static vz_status start_search(seeker *s) {
    s->at.gap = vz_gap_without_potential(s->atoms);
    if (width_of(s->at.gap) > 0)
        return start_stage(s);
    s->at.strength = s->highest - s->deepest <= MILD_POTENTIAL;
    start_run(s);
    return VZ_OK;
}

static vz_status save(seeker *s) {
    if (!s->search->job->checkpoint)
        return VZ_OK;
    s->at.current_length = s->lanczos.current_length;
    s->at.previous_length = s->lanczos.previous_length;
    VZ_AUTO(vz_buffer_free) vz_buffer numbers = {0};
    progress at = s->at;
    if (s->strip.width > 0) // the single vector is still at the start of its run
        at.size = at.next_look = at.last_width = 0;
    vz_buffer_append(&numbers, &at, sizeof at);
    vz_buffer_append(&numbers, s->alpha.data, (size_t)at.size * sizeof(double));
    vz_buffer_append(&numbers, s->beta.data, (size_t)at.size * sizeof(double));
    vz_eig_checkpoint checkpoint;
    VZ_TRY(vz_eig_checkpoint_create(s->search, (const double *)numbers.data,
                                    numbers.size / sizeof(double), 2, &checkpoint));
    vz_eig_checkpoint_put_vector(&checkpoint, 0, s->lanczos.current);
    vz_eig_checkpoint_put_vector(&checkpoint, 1, s->lanczos.previous);
    return vz_eig_checkpoint_commit(&checkpoint, vz_space_status(s->search->job->space));
}

static vz_status restore(seeker *s, vz_eig_checkpoint *checkpoint) {
    if (checkpoint->number_count >= PROGRESS_NUMBERS)
        memcpy(&s->at, checkpoint->numbers, sizeof s->at);
    if ((double)checkpoint->number_count != PROGRESS_NUMBERS + 2 * s->at.size)
        return vz_eig_checkpoint_verify(checkpoint, false);
    const size_t size = (size_t)s->at.size;
    vz_buffer_append(&s->alpha, checkpoint->numbers + PROGRESS_NUMBERS, size * sizeof(double));
    vz_buffer_append(&s->beta, checkpoint->numbers + PROGRESS_NUMBERS + size,
                     size * sizeof(double));
    vz_space *space = s->search->job->space;
    s->lanczos = (vz_recurrence){vz_vector_new(space), vz_vector_new(space), s->at.current_length,
                                 s->at.previous_length};
    vz_eig_checkpoint_get_vector(checkpoint, 0, s->lanczos.current);
    vz_eig_checkpoint_get_vector(checkpoint, 1, s->lanczos.previous);
    apply_strength(s);
    return vz_eig_checkpoint_verify(checkpoint, true);
}

static void add_row(seeker *s, double alpha, double beta) {
    vz_buffer_append(&s->alpha, &alpha, sizeof alpha);
    vz_buffer_append(&s->beta, &beta, sizeof beta);
    s->at.size++;
}

// Takes the steps up to the next poll. Returns false if the recurrence has broken down. One more
// row then lets the last β, which vanishes, count in the bound on the weights.
static bool take_steps(seeker *s) {
    double alpha[STEPS_PER_POLL], beta[STEPS_PER_POLL];
    for (int n = 0, known = 0; n < STEPS_PER_POLL; n++) {
        if (s->strip.width > 0)
            vz_strip_lanczos_step(&s->strip, alpha + n, beta + n);
        else if (n == known)
            known += vz_recurrence_build(&s->lanczos, STEPS_PER_POLL - n, alpha + n, beta + n);
        s->search->steps++;
        s->search->products += (int64_t)VZ_MAX(s->strip.width, 1);
        add_row(s, alpha[n], fmax(beta[n], LEAST_BETA));
        if (!(beta[n] > LEAST_BETA)) {
            add_row(s, alpha[n], 0);
            return false;
        }
    }
    return true;
}

// The weight that an eigenvector has in the start, but for the risk. Over n random vectors, its
// ratio w to the mean is χ²/n, which is that small with the chance (nw/2)^(n/2)/Γ(n/2 + 1).
static double least_weight(const seeker *s) {
    const double half = (double)VZ_MAX(s->strip.width, 1) / 2;
    return pow(RISK * tgamma(half + 1), 1 / half) / half /
           (double)vz_operator_dimension(s->search->op);
}

static vz_band_edges empty_around(const seeker *s, double energy, double stride) {
    const vz_tridiagonal t = {(int)s->at.size, (const double *)s->alpha.data,
                              (const double *)s->beta.data};
    const double weight = least_weight(s);
    vz_band_edges empty = {vz_tridiagonal_end_of_gap(t, energy, -stride, weight),
                           vz_tridiagonal_end_of_gap(t, energy, stride, weight)};
    vz_comm_broadcast(s->search->op->comm, 0, &empty, sizeof empty);
    return empty;
}

// Whether the run looks for the gap at full strength, and may go back to H0 if it finds none.
static bool is_trial(const seeker *s) {
    return s->at.strength == 1 && s->deepest < s->highest;
}

// Sets the gap once the run has shown it. Returns false if a longer run would not. By Weyl's
// inequality no conduction level lies below low + VZ_SURE_MARGIN, and no valence level above
// high − VZ_SURE_MARGIN.
static bool locate(seeker *s) {
    const double middle = s->atoms->middles[0], low = middle + s->at.strength * s->deepest,
                 high = middle + s->at.strength * s->highest;
    const vz_band_edges empty = empty_around(s, (low + high) / 2, NARROWEST_GAP);
    if (width_of(empty) >= NARROWEST_GAP && empty.valence < low + VZ_SURE_MARGIN &&
        empty.conduction > high - VZ_SURE_MARGIN) {
        s->at.gap = empty;
        s->at.last_width = 0;
        return true;
    }
    const bool has_settled = s->at.last_width > 0 && width_of(empty) < 1.03 * s->at.last_width;
    s->at.last_width = width_of(empty);
    return is_trial(s) ? !has_settled && s->at.size < MOST_TRIAL_STEPS
                       : s->at.size < MOST_LOCATING_STEPS;
}

// Widens the known gap. Returns whether a longer run would be of little use.
static bool look(seeker *s) {
    vz_band_edges *gap = &s->at.gap;
    s->at.next_look = 1.2 * s->at.size;
    if (width_of(*gap) == 0 && !locate(s))
        return true;
    if (width_of(*gap) == 0)
        return false;
    const vz_band_edges empty =
        empty_around(s, (gap->valence + gap->conduction) / 2, width_of(*gap) / 2);
    *gap =
        (vz_band_edges){fmin(gap->valence, empty.valence), fmax(gap->conduction, empty.conduction)};
    const bool is_last = s->at.strength == 1;
    const bool has_settled =
        s->at.last_width > 0 && width_of(empty) < (is_last ? 1.08 : 1.15) * s->at.last_width;
    s->at.last_width = width_of(empty);
    return has_settled || (!is_last && narrowing_left(s) < USED_SHARE * width_of(*gap));
}

static vz_status poll(seeker *s) {
    vz_search *search = s->search;
    const vz_eig_job *job = search->job;
    if (job->monitor->progress_due())
        job->monitor->progress(s->at.strength / 2, "looking for the gap, step %lld",
                               (long long)search->steps);
    const bool is_spent = search->steps >= job->max_steps;
    const bool stopping = vz_comm_any(search->op->comm, job->monitor->should_stop());
    if (is_spent || stopping || vz_eig_checkpoint_due(search))
        VZ_TRY(save(s));
    if (is_spent)
        return VZ_FAIL(VZ_FAILED,
                       "not converged after %lld steps, and nothing is written; the gap has not "
                       "been found yet; raise max_steps and give resume=true to go on",
                       (long long)search->steps);
    return stopping ? vz_eig_stopped(search) : VZ_OK;
}

static vz_status finish_stage(seeker *s) {
    for (;;) {
        const bool has_ended = !take_steps(s);
        VZ_TRY(vz_space_status(s->search->job->space));
        const bool is_enough = (has_ended || s->at.size >= s->at.next_look) && look(s);
        vz_timer_lap(s->search->job->timer, VZ_EIG_SETUP);
        if (has_ended || is_enough) {
            if (width_of(s->at.gap) > 0)
                return VZ_OK;
            if (!is_trial(s))
                return vz_refuse_overlap();
            s->at = (progress){0};
            start_run(s);
        }
        VZ_TRY(poll(s));
    }
}

static void measure_potential(seeker *s) {
    const vz_operator *op = s->search->op;
    for (int m = 0; m < s->atoms->conditions.parameters->material_count; m++)
        s->offsets[m] = s->atoms->middles[m] - s->atoms->middles[0];
    enum { LOWEST, NEGATED_HIGHEST, LEAST_OFFSET, EXTREMES };
    double least[EXTREMES] = {HUGE_VAL, HUGE_VAL, HUGE_VAL};
    for (size_t i = 0; i < op->sites; i++) {
        const double offset = s->offsets[s->atoms->materials[i]];
        least[LOWEST] = VZ_MIN(least[LOWEST], s->potentials[i] + offset);
        least[NEGATED_HIGHEST] = VZ_MIN(least[NEGATED_HIGHEST], -s->potentials[i] - offset);
        least[LEAST_OFFSET] = VZ_MIN(least[LEAST_OFFSET], offset);
    }
    vz_comm_reduce_reals(op->comm, VZ_LEAST, least, EXTREMES);
    s->lowest = least[LOWEST];
    s->highest = -least[NEGATED_HIGHEST];
    s->deepest = fmax(s->lowest, s->atoms->deepest_binding + least[LEAST_OFFSET]);
}

vz_status vz_seek_gap(vz_search *search, vz_eig_checkpoint *resumed, vz_band_edges *gap) {
    vz_atomistic *atoms = search->op->atoms;
    search->seeks_gap = true;
    VZ_TRY(reserve(search));
    VZ_AUTO(free_seeker) seeker s = {search, atoms, atoms->potentials};
    atoms->potentials = VZ_NEW(double, search->op->sites);
    measure_potential(&s);
    VZ_TRY(resumed ? restore(&s, resumed) : start_search(&s));
    VZ_TRY(finish_stage(&s));
    while (s.at.strength < 1) {
        VZ_TRY(start_stage(&s));
        VZ_TRY(finish_stage(&s));
    }
    *gap = s.at.gap;
    return VZ_OK;
}
