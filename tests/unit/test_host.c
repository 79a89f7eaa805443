// The interface between a term and its host. A made-up term of three passes, with wide forward and
// reverse communication, runs on the lane engine on any number of ranks. A second host, which has
// none of our engines, runs it and a real potential on lists that it makes by brute force.
#include "evaluations.h"

#include "core/tensor.h"
#include "io/text/run_file.h"
#include "potential/host.h"

// The made-up term passes messages of WIDTH channels c, in double precision:
//     h_i[c] = Σ_j g(r_ij) (1 + c r_ij / WIDTH),    U_i = Σ_j g(r_ij) Σ_c w_c h_j[c],
// where g = (1 − r/CUTOFF)³ and w_c = 1/(c + 1). The second pass finds a_j[c] = ∂U/∂h_j[c].
enum { WIDTH = 704, FEATURES = 0, ADJOINTS = 1, LAST = 2 };
#define CUTOFF 4.0 // Å

static double rounded(double x) {
    return rint(x / VZ_FORCE_QUANTUM) * VZ_FORCE_QUANTUM;
}

static void add_pair_force(const vz_force_job *job, int32_t i, int32_t j, const double d[3],
                           double slope) {
    double p[3];
    for (int a = 0; a < 3; a++) {
        p[a] = rounded(slope * d[a] / vz_norm(d));
        job->forces[i].x[a] += p[a];
        job->forces[j].x[a] -= p[a];
    }
    for (int c = 0; c < 6 && job->virial; c++)
        vz_sum_add(&job->virial[c], -d[vz_voigt_axes[c][0]] * p[vz_voigt_axes[c][1]]);
}

// The second pass adds the forces through g in U, and the last those through h.
static void add_pair(const vz_force_job *job, int pass, int32_t i, int32_t j) {
    const uint64_t *sites = job->sites;
    double d[3], message = 0, slope = 0;
    for (int k = 0; k < 3; k++)
        d[k] = (double)(int64_t)(sites[4 * j + k] - sites[4 * i + k]) * VZ_SITE_PERIOD * 0x1p-64;
    const double r = vz_norm(d), rest = 1 - r / CUTOFF;
    const double g = rest * rest * rest, g_slope = -3 * rest * rest / CUTOFF;
    if (rest <= 0)
        return;
    double *output = job->output;
    const double *features = job->inputs[FEATURES], *adjoints = job->inputs[ADJOINTS];
    const int entry = (int)vz_entry_of(job, j);
    for (int c = 0; c < WIDTH; c++) {
        const double rate = (double)c / WIDTH;
        if (pass == FEATURES)
            output[WIDTH * i + c] += g * (1 + rate * r);
        else
            message += features[WIDTH * entry + c] / (c + 1);
        if (pass == ADJOINTS)
            output[WIDTH * entry + c] += rounded(g / (c + 1));
        if (pass == LAST)
            slope += adjoints[WIDTH * i + c] * (g_slope * (1 + rate * r) + g * rate);
    }
    if (pass != FEATURES)
        add_pair_force(job, i, j, d, pass == LAST ? slope : g_slope * message);
    if (pass == LAST)
        job->energies[i] += g * message;
}

static void run_batch(const vz_force_job *job, const vz_batch *batch, int pass) {
    for (const int32_t *i = batch->atoms; i < batch->atoms + batch->count; i++) {
        if (pass == FEATURES)
            memset((double *)job->output + WIDTH * *i, 0, sizeof(double[WIDTH]));
        if (pass == LAST)
            job->energies[*i] = 0;
        for (int k = 0; k < job->neighbours[*i].count; k++)
            add_pair(job, pass, *i, job->neighbours[*i].sites[k]);
    }
}

static void find_features(const vz_force_job *job, const vz_batch *batch) {
    run_batch(job, batch, FEATURES);
}

static void find_adjoints(const vz_force_job *job, const vz_batch *batch) {
    run_batch(job, batch, ADJOINTS);
}

static void find_energies(const vz_force_job *job, const vz_batch *batch) {
    run_batch(job, batch, LAST);
}

static size_t no_workspace(const void *tables, int longest) {
    (void)tables, (void)longest;
    return 0;
}

static vz_evaluator prepare(const void *model, const vz_types *present, vz_simd simd,
                            vz_precision precision) {
    (void)model, (void)present, (void)simd, (void)precision;
    static const vz_force_kernel kernels[] = {{4, no_workspace, find_features},
                                              {4, no_workspace, find_adjoints},
                                              {4, no_workspace, find_energies}};
    return (vz_evaluator){&kernels[LAST],
                          .cutoff = CUTOFF,
                          .atom_cost = 1,
                          .pair_cost = 1,
                          .pass_count = 2,
                          .passes = {{&kernels[FEATURES], sizeof(double[WIDTH]), VZ_FORWARD},
                                     {&kernels[ADJOINTS], sizeof(double[WIDTH]), VZ_REVERSE}}};
}

static const vz_types metals = {2, {29, 47}};
static const vz_system_settings settings = {.precision = VZ_DOUBLE, .is_repeated = true};
static vz_potential gupta;
static vz_term terms[2]; // the made-up one, and Gupta's
static const vz_potential messages = {1, terms, "messages"}, both = {2, terms, "both"};

static void passes_communicate_on_any_ranks_and_threads(void **state) {
    (void)state;
    VZ_AUTO(vz_structure_free) vz_structure few = make_lattice(&metals, 2.6, true, 3);
    VZ_AUTO(vz_structure_free) vz_structure many = make_lattice(&metals, 2.6, true, 9);
    VZ_AUTO(free_results) results found = evaluate(world, &both, settings, &few);
    assert_forces_are_slopes(&both, settings, &few, &found);
    assert_reproducible(&both, settings, &many);
}

// A serial host for double precision. Its sites are the atoms, and then 26 images of them all.
enum { EDGE = 4, ATOMS = EDGE * EDGE * EDGE, SITES = 27 * ATOMS, ROW = 200 };

typedef struct {
    _Alignas(64) uint64_t sites[SITES][4];
    vz_force forces[SITES];
    double energies[ATOMS];
    int32_t rows[ATOMS][ROW + VZ_MAX_LANES];
    vz_neighbours lists[ATOMS];
    bool is_wanted[ATOMS];
    vz_term_list list;
    void *arrays[VZ_MOST_PASSES];
} plain_host;

static void make_lists(const vz_structure *whole, plain_host *own) {
    static double positions[SITES][3];
    for (int s = 0; s < SITES; s++) {
        const vz_atom *atom = &whole->atoms[s % ATOMS];
        memcpy(positions[s], atom->position, sizeof atom->position);
        for (int a = 0, image = s / ATOMS; a < 3; a++, image /= 3)
            vz_add_scaled(positions[s], (image + 1) % 3 - 1, whole->cell.vectors[a]);
        for (int k = 0; k < 3; k++)
            own->sites[s][k] = vz_site_coordinate(positions[s][k]);
        own->sites[s][3] = (uint64_t)vz_types_find(&own->list.types, atom->element);
    }
    for (int i = 0; i < ATOMS; i++) {
        own->lists[i] = (vz_neighbours){own->rows[i]};
        for (int s = 0; s < SITES; s++) {
            double d[3] = {positions[s][0], positions[s][1], positions[s][2]};
            vz_add_scaled(d, -1, positions[i]);
            if (s != i && vz_norm(d) < own->list.cutoff)
                own->rows[i][own->lists[i].count++] = s;
        }
    }
}

static void run_pass(const vz_host *host, int pass) {
    plain_host *own = (plain_host *)host->context;
    const vz_evaluator *evaluator = &own->list.local->evaluator;
    const vz_force_kernel *kernel =
        pass < evaluator->pass_count ? evaluator->passes[pass].kernel : evaluator->kernel;
    const size_t bytes = kernel->workspace_size(evaluator->tables, ROW);
    VZ_AUTO_FREE void *workspace = memset(vz_alloc_aligned(bytes, 1), 0, bytes);
    const vz_force_job job = {evaluator->tables,
                              own->sites,
                              own->lists,
                              ROW,
                              workspace,
                              own->forces,
                              own->energies,
                              .inputs = own->arrays,
                              .output = own->arrays[pass]};
    for (int i = 0; i < ATOMS; i++)
        if (own->is_wanted[i])
            kernel->compute(&job, &(vz_batch){{i}, 1, (int32_t)own->sites[i][3]});
}

static void forward(const vz_host *host, void *entries, size_t bytes) {
    for (size_t s = ATOMS; s < host->entry_count; s++)
        memcpy((char *)entries + s * bytes, (char *)entries + s % ATOMS * bytes, bytes);
}

static void reverse(const vz_host *host, double *entries, size_t width) {
    for (size_t n = ATOMS * width; n < host->entry_count * width; n++)
        entries[n % (ATOMS * width)] += entries[n];
}

// Evaluates the wanted atoms, and leaves the others' energies as they are.
static void run_plain_host(const vz_potential *potential, const vz_structure *whole,
                           plain_host *own) {
    int64_t first_atoms[VZ_LAST_ELEMENT + 1];
    for (int element = 0; element <= VZ_LAST_ELEMENT; element++)
        first_atoms[element] = vz_types_find(&metals, element) < 0 ? INT64_MAX : 0;
    ASSERT_OK(vz_term_list_make(potential, first_atoms, whole, (vz_charge_census){0},
                                vz_simd_best(), VZ_DOUBLE, &own->list));
    make_lists(whole, own);
    const vz_evaluator *evaluator = &own->list.local->evaluator;
    for (int p = 0; p < evaluator->pass_count; p++)
        own->arrays[p] = vz_alloc(SITES, evaluator->passes[p].bytes);
    const vz_host host = {own, SITES, run_pass, forward, reverse};
    vz_host_run_passes(&host, evaluator, own->arrays);
    run_pass(&host, evaluator->pass_count);
    reverse(&host, (double *)own->forces, 4);
    for (int p = 0; p < evaluator->pass_count; p++)
        free(own->arrays[p]);
    vz_term_list_free(&own->list);
}

static void another_host_finds_the_same_forces(void **state) {
    (void)state;
    VZ_AUTO(vz_structure_free) vz_structure atoms = make_lattice(&metals, 2.6, true, EDGE);
    for (int n = 0; n < 2; n++) {
        static plain_host own;
        memset(&own, 0, sizeof own);
        memset(own.is_wanted, true, sizeof own.is_wanted);
        run_plain_host(n ? &gupta : &messages, &atoms, &own);
        for (int i = 0; i < ATOMS; i++)
            own.forces[i].x[3] = own.energies[i];
        VZ_AUTO(free_results)
        results expected = evaluate(world, n ? &gupta : &messages, settings, &atoms);
        assert_near("forces", (double *)own.forces, expected.atoms, 4 * ATOMS, 1e-8);
    }
}

// As in a Monte Carlo trial, one atom changes its element.
static void a_trial_move_needs_only_the_energies_near_it(void **state) {
    (void)state;
    static plain_host own;
    VZ_AUTO(vz_structure_free) vz_structure atoms = make_lattice(&metals, 2.6, true, EDGE);
    memset(own.is_wanted, true, sizeof own.is_wanted);
    run_plain_host(&gupta, &atoms, &own);
    assert_true(own.lists[0].count < ATOMS / 2);
    memset(own.is_wanted + 1, false, sizeof own.is_wanted - 1);
    for (int k = 0; k < own.lists[0].count; k++)
        own.is_wanted[own.rows[0][k] % ATOMS] = true;
    atoms.atoms[0].element = metals.elements[1];
    run_plain_host(&gupta, &atoms, &own);
    VZ_AUTO(free_results) results expected = evaluate(world, &gupta, settings, &atoms);
    for (int i = 0; i < ATOMS; i++)
        assert_near("an energy", &own.energies[i], &expected.atoms[4 * i + 3], 1, 1e-12);
}

int main(void) {
    world = vz_comm_start();
    VZ_AUTO(vz_node_free) vz_node keys = {.kind = VZ_NODE_MAP};
    if (vz_run_file_override("potential={kind: gupta, cutoff: 4.2}", &keys) != VZ_OK ||
        vz_potential_load(world, keys.children, &gupta) != VZ_OK)
        return 1;
    terms[0] = (vz_term){.name = "messages", .types = metals, .prepare = prepare};
    terms[1] = *gupta.terms;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(passes_communicate_on_any_ranks_and_threads),
        cmocka_unit_test(another_host_finds_the_same_forces),
        cmocka_unit_test(a_trial_move_needs_only_the_energies_near_it)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    vz_potential_free(&gupta);
    vz_comm_finish();
    return failures;
}
