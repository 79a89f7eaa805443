#include "system/engine.h"

#include "core/tensor.h"
#include "potential/coulomb/ewald.h"
#include "system/device/check/device_check.h"
#include "system/marked_overlaps.h"
#include "system/neighbours/neighbours.h"

#include <omp.h>
#include <string.h>
#include <xxhash.h>

vz_status vz_system_evaluate(vz_system *system, bool wants_virial, unsigned *alerts,
                             vz_timer *timer) {
    for (int r = 0; r < vz_system_engines(system); r++) {
        vz_system *replica = vz_system_replica(system, r);
        VZ_TRY(vz_bias_prepare(replica, 0, &wants_virial));
        VZ_TRY(vz_system_evaluate_own(replica, wants_virial, alerts, timer));
        VZ_TRY(vz_bias_add(replica, timer));
    }
    return vz_system_marks_overlaps(system) ? vz_system_check_marked_overlaps(system) : VZ_OK;
}

vz_status vz_system_fetch_own(vz_system *system) {
    const vz_atom_operations *atoms = vz_atoms_of(system);
    return atoms->fetch ? vz_comm_agree(system->comm, atoms->fetch(system, true)) : VZ_OK;
}

vz_status vz_system_fetch(vz_system *system) {
    for (int r = 0; r < vz_system_engines(system); r++)
        VZ_TRY(vz_system_fetch_own(vz_system_replica(system, r)));
    return VZ_OK;
}

vz_status vz_system_keep_array(vz_system *system, vz_kept_array array, double *values,
                               size_t length) {
    free(system->work->kept_arrays[array]);
    system->work->kept_arrays[array] = values;
    system->work->kept_lengths[array] = length;
    const vz_atom_operations *atoms = vz_atoms_of(system);
    return atoms->upload ? vz_comm_agree(system->comm, atoms->upload(system, array)) : VZ_OK;
}

vz_status vz_system_keep_for_atoms(vz_system *system, vz_kept_array array, const double *values,
                                   size_t width) {
    VZ_TRY(vz_system_fetch_own(system));
    return vz_system_keep_array(system, array,
                                vz_domains_distribute(system->comm, system->whole.total,
                                                      system->atoms, system->count, values,
                                                      width * sizeof *values),
                                width * system->count);
}

static vz_status set_charges(vz_system *system, const double *of_elements) {
    for (vz_atom *atom = system->atoms; atom < system->atoms + system->count; atom++) {
        if (!isnan(of_elements[atom->element]))
            atom->charge = of_elements[atom->element];
        VZ_REQUIRE(fabs(atom->charge) <= VZ_MAX_CHARGE,
                   "the charge of atom %lld, %g, is beyond the limit of %g e", (long long)atom->id,
                   atom->charge, VZ_MAX_CHARGE);
    }
    return VZ_OK;
}

static void find_first_atoms(const vz_system *system, int64_t first_atoms[VZ_LAST_ELEMENT + 1]) {
    const bool *more = system->work->settings.more_elements;
    for (int element = 0; element <= VZ_LAST_ELEMENT; element++)
        first_atoms[element] = more && more[element] ? system->whole.total : INT64_MAX;
    for (const vz_atom *atom = system->atoms; atom < system->atoms + system->count; atom++)
        first_atoms[atom->element] = VZ_MIN(first_atoms[atom->element], atom->id);
    vz_comm_reduce_integers(system->comm, VZ_LEAST, first_atoms, VZ_LAST_ELEMENT + 1);
}

// Elements that swaps may bring in count too.
static vz_charge_census count_charges(const vz_system *system, const int64_t *first_atoms) {
    const vz_term *term = vz_ewald_term(&system->work->potential);
    if (!term)
        return (vz_charge_census){0};
    double largest = 0;
    vz_sum net = {0};
    for (int element = 1; element <= VZ_LAST_ELEMENT; element++)
        largest = first_atoms[element] < INT64_MAX ? fmax(largest, fabs(term->charges[element]))
                                                   : largest;
    for (const vz_atom *atom = system->atoms; atom < system->atoms + system->count; atom++) {
        const double charge =
            isnan(term->charges[atom->element]) ? atom->charge : term->charges[atom->element];
        largest = fmax(largest, fabs(charge));
        vz_sum_add(&net, charge);
    }
    vz_comm_reduce_reals(system->comm, VZ_GREATEST, &largest, 1);
    vz_comm_reduce_sums(system->comm, &net, 1);
    return (vz_charge_census){fmin(largest, VZ_MAX_CHARGE), vz_sum_value(&net)};
}

static vz_status fit_potential(vz_system *system) {
    struct vz_system_work *work = system->work;
    int64_t first_atoms[VZ_LAST_ELEMENT + 1];
    find_first_atoms(system, first_atoms);
    VZ_TRY(vz_comm_agree(system->comm,
                         vz_term_list_make(&work->potential, first_atoms, &system->whole,
                                           count_charges(system, first_atoms), work->settings.simd,
                                           work->settings.precision, &work->terms)));
    return work->terms.charges
               ? vz_comm_agree(system->comm, set_charges(system, work->terms.charges))
               : VZ_OK;
}

const vz_term_list *vz_system_terms(const vz_system *system) {
    return &system->work->terms;
}

vz_status vz_system_check_images(const vz_system *system) {
    const struct vz_system_work *work = system->work;
    return vz_neighbours_check_images(&work->lattice, system->whole.total,
                                      work->terms.cutoff + work->settings.skin);
}

static vz_status check_finite(const vz_system *system) {
    for (size_t i = 0; i < system->count; i++)
        VZ_REQUIRE(isfinite(vz_norm(system->forces[i].x)) &&
                       fabs(system->energies[i]) < VZ_MAX_ATOM_ENERGY,
                   "the potential gives atom %lld no finite force or energy",
                   (long long)system->atoms[i].id);
    return VZ_OK;
}

static bool suits_clusters(const vz_evaluator *evaluator, const vz_system_settings *settings) {
    const vz_cluster_model *model = &evaluator->clusters;
    // The rounding of a force's terms adds up to about ten quanta.
    const bool resolves = settings->force_tolerance == 0 ||
                          settings->force_tolerance > 100 * model->largest_force / VZ_TERM_QUANTA;
    return model->kernel && evaluator->cutoff <= VZ_CLUSTER_CUTOFF &&
           (model->kernel->virial_row || !settings->atom_virials) && resolves;
}

static const vz_engine *pick_engine(const struct vz_system_work *work) {
    const vz_system_settings *settings = &work->settings;
    const vz_term_list *terms = &work->terms;
    if (settings->device)
        return &vz_device_engine;
    const bool is_lone_and_limited = terms->local_count == 1 && terms->local->acts;
    bool takes_clusters =
        settings->precision == VZ_MIXED && settings->is_repeated && !is_lone_and_limited;
    for (int t = 0; t < terms->local_count; t++)
        takes_clusters &= suits_clusters(&terms->local[t].evaluator, settings);
    return takes_clusters ? &vz_cluster_engine : &vz_lane_engine;
}

static void take_atoms(vz_comm comm, const vz_system_settings *settings, vz_structure *structure,
                       vz_system *system) {
    struct vz_system_work *work = VZ_NEW(struct vz_system_work, 1);
    *system = (vz_system){.comm = comm,
                          .whole = *structure,
                          .atoms = structure->atoms,
                          .count = structure->count,
                          .virial_rows = settings->atom_virials ? 7 : 0,
                          .work = work};
    system->whole.atoms = structure->atoms = NULL;
    system->whole.site_potential = NULL;
    system->whole.custom = (vz_custom_data){0};
    system->whole.count = structure->count = 0;
    for (size_t i = 0; i < system->count; i++)
        system->atoms[i].cost = 1;

    work->settings = *settings;
    work->lattice = vz_cell_lattice(&structure->cell);
    work->grid = vz_site_grid_make(&work->lattice, settings->precision == VZ_DOUBLE);
}

// A thread needs a batch to be of use in a run, and many to pay for waking it just once, unless
// each atom takes long.
static int atoms_for_a_thread(const struct vz_system_work *work) {
    if (work->terms.has_channels_in_lanes)
        return 2;
    return work->settings.is_repeated ? work->terms.local->evaluator.kernel->lanes
                                      : VZ_LEAST_PARALLEL_ATOMS;
}

// Makes the engine, and the first evaluation.
static vz_status start_engine(vz_system *system) {
    struct vz_system_work *work = system->work;
    const vz_comm comm = system->comm;
    system->threads =
        (int)VZ_MIN(omp_get_max_threads(),
                    VZ_MAX(system->whole.total / comm.size / atoms_for_a_thread(work), 1));
    work->domains_due = true;
    VZ_TRY(vz_system_check_images(system));
    work->engine = pick_engine(work);
    VZ_TRY(vz_comm_agree(comm, work->engine->create(system)));

    vz_timer unused = {0};
    VZ_TRY(vz_system_evaluate(system, true, &(unsigned){0}, &unused));
    work->domains_due |= comm.size > 1; // now that costs are known, the domains can be balanced
    const vz_atom_operations *atoms = work->engine->atoms;
    return atoms->fetch ? vz_comm_agree(comm, atoms->fetch(system, false)) : VZ_OK;
}

static void stop_engine(vz_system *system) {
    struct vz_system_work *work = system->work;
    vz_global_terms_stop(system);
    if (work->engine)
        work->engine->free(system);
    system->virials = NULL; // they were the engine's
    system->is_known_inside = work->ghosts.are_half = false;
    work->engine = NULL;
    system->searches = 0;
}

// Sets `*is_finite` if the check has shown what check_finite() would.
static vz_status start_and_check(vz_system *system, bool *is_finite) {
    const struct vz_system_work *work = system->work;
    const vz_types *types = &work->terms.types;
    vz_device *device = work->settings.device;
    const uint64_t kind =
        XXH3_64bits_withSeed(types->elements, (size_t)types->count,
                             work->potential.fingerprint + work->settings.precision +
                                 (work->terms.has_many_atoms ? 2 : 0));
    if (vz_device_has_passed(system->comm, device, kind, system->whole.total))
        return start_engine(system);
    VZ_TRY(vz_device_trial(system));
    VZ_TRY(start_engine(system));
    VZ_TRY(vz_device_check_sample(system, is_finite));
    vz_device_note_pass(device, kind, system->whole.total);
    return VZ_OK;
}

// With device=auto the CPU takes over a model that needs a GPU's passes, if the device has none.
static vz_status check_device_suits(const struct vz_system_work *work) {
    vz_device *device = vz_device_in_use(work->settings.device);
    const vz_term_list *terms = &work->terms;
    const char *name = terms->passes_messages ? terms->passes_messages : terms->predicts_charges;
    if (!device || !name || (vz_device_is_gpu(device) && !terms->unfit_for_devices))
        return VZ_OK;
    const vz_status status = VZ_FAIL(VZ_FAILED, "%s has no kernels for %s", name,
                                     vz_device_names[vz_device_facts_of(device)->kind]);
    if (vz_device_judge(device, status) == VZ_OK)
        return VZ_OK;
    VZ_AUTO_FREE char *cause = vz_format("%s", vz_error_message());
    return VZ_FAIL(VZ_BAD_INPUT, "%s; use device=cpu", cause);
}

// Fits the potential to the atoms, and evaluates them on the device, or else on the CPU.
static vz_status start(vz_system *system) {
    vz_system_settings *settings = &system->work->settings;
    VZ_TRY(fit_potential(system));
    VZ_TRY(check_device_suits(system->work));
    bool is_finite = false;
    vz_device *device = vz_device_in_use(settings->device);
    if (device) {
        vz_global_terms_start(system, true, true);
        VZ_TRY(vz_device_judge(device, start_and_check(system, &is_finite)));
    }
    if (!vz_device_in_use(device)) {
        stop_engine(system);
        settings->device = NULL;
        vz_global_terms_start(system, true, true);
        VZ_TRY(start_engine(system));
    }
    return is_finite && settings->device ? VZ_OK
                                         : vz_comm_agree(system->comm, check_finite(system));
}

vz_status vz_system_create(vz_comm comm, const vz_potential *potential,
                           const vz_system_settings *settings, vz_structure *structure,
                           vz_system *system) {
    take_atoms(comm, settings, structure, system);
    system->work->potential = *potential;
    return start(system);
}

// The tables and the choice of engine depend on which elements are present. Starting anew thus
// gives bitwise the results of a system that was created with these atoms, as a resumed run is.
vz_status vz_system_set_elements(vz_system *system, const uint8_t *elements) {
    for (size_t i = 0; i < system->count; i++)
        if (system->atoms[i].element != elements[i]) {
            system->atoms[i].element = elements[i];
            system->atoms[i].mass = vz_atom_make(0, elements[i]).mass;
        }
    stop_engine(system);
    struct vz_system_work *work = system->work;
    vz_term_list_free(&work->terms);
    const vz_restraint_work held = work->restraints; // a device is checked without them
    free(held.sums);
    work->restraints = (vz_restraint_work){0};
    VZ_TRY(start(system));
    if (work->kept_arrays[VZ_STOPPING_TABLE])
        VZ_TRY(vz_system_set_stopping(system, work->kept_arrays[VZ_STOPPING_TABLE],
                                      work->kept_lengths[VZ_STOPPING_TABLE]));
    return vz_system_restrain(system, held.list, held.count, held.sites);
}

vz_status vz_system_renew(vz_system *system) {
    for (int r = 0; r < vz_system_replicas(system); r++) {
        vz_system *replica = vz_system_replica(system, r);
        if (vz_atoms_of(replica)->store)
            vz_atoms_of(replica)->store(replica);
        vz_global_terms_recount(replica);
        replica->work->domains_due = true;
    }
    vz_timer unused = {0};
    return vz_system_evaluate(system, true, &(unsigned){0}, &unused);
}

vz_status vz_system_create_like(const vz_system *parent, const vz_system_settings *settings,
                                bool has_global_forces, vz_structure *structure,
                                vz_system *system) {
    take_atoms(VZ_COMM_SELF, settings, structure, system);
    struct vz_system_work *work = system->work;
    work->terms = parent->work->terms;
    work->borrows_terms = true;
    vz_global_terms_start(system, has_global_forces, false);
    return start_engine(system);
}

bool vz_system_shares_engine(const vz_system *system) {
    return vz_atoms_of(system)->merge && system->comm.size == 1 &&
           !system->work->globals.have_forces && !system->work->settings.is_apart;
}

int vz_system_replicas(const vz_system *system) {
    return system->work->replicas ? system->work->replica_count : 1;
}

vz_status vz_system_join(vz_system *const *systems, int count) {
    if (count == 1)
        return VZ_OK;
    struct vz_system_work *work = systems[0]->work;
    work->replicas =
        memcpy(VZ_NEW(vz_system *, count), systems, (size_t)count * sizeof(vz_system *));
    work->replica_count = count;
    if (!vz_system_shares_engine(systems[0]))
        return VZ_OK;
    VZ_TRY(vz_atoms_of(systems[0])->merge(systems, count));
    vz_timer unused = {0};
    return vz_system_evaluate(systems[0], true, &(unsigned){0}, &unused);
}

void vz_system_free(vz_system *system) {
    struct vz_system_work *work = system->work;
    if (!work)
        return;
    stop_engine(system);
    vz_system_end_switching(system);
    vz_system_close_spectrum(system);
    free(system->work->drives);
    vz_ghosts_free(&work->ghosts);
    vz_bins_free(&work->bins);
    if (!work->borrows_terms)
        vz_term_list_free(&work->terms);
    for (int a = 0; a < VZ_KEPT_ARRAYS; a++)
        free(work->kept_arrays[a]);
    free(work->restraints.sums);
    free(work->restraints.field_forces);
    vz_bias_free(work->bias);
    void *const blocks[] = {work->cuts,       work->anchors,  system->atoms, system->forces,
                            system->energies, work->replicas, work};
    for (size_t b = 0; b < VZ_COUNT(blocks); b++)
        free(blocks[b]);
    *system = (vz_system){0};
}

vz_totals vz_system_totals(const vz_system *system) {
    vz_sum sums[7] = {{0}};
    system->work->engine->add_totals(system, &sums[6], sums);
    for (int r = 0; r < system->work->restraints.count; r++)
        vz_sum_merge(&sums[6], &system->work->restraints.sums[r][VZ_RESTRAINT_ENERGY]);
    const vz_host host = vz_system_host(system);
    for (const vz_running_term *term = system->work->globals.terms;
         term != system->work->globals.end; term++)
        if (term->method->add_virial)
            term->method->add_virial(term->state, &host, sums);
    vz_comm_reduce_sums(system->comm, sums, VZ_COUNT(sums));
    vz_totals totals = {.energy = vz_sum_value(&sums[6])};
    for (int n = 0; n < 9; n++)
        totals.virial[n / 3][n % 3] = vz_sum_value(&sums[vz_voigt_place[n / 3][n % 3]]);
    for (const vz_running_term *term = system->work->globals.terms;
         term != system->work->globals.end; term++)
        if (term->method->correct_totals)
            term->method->correct_totals(term->state, &host, &totals.energy, totals.virial);
    vz_bias_add_virial(system->work->bias, totals.virial);
    return totals;
}

vz_structure vz_system_collect(const vz_system *system) {
    const vz_comm comm = system->comm;
    vz_structure slice = system->whole;
    const vz_structure even = vz_structure_slice(slice.total, comm.rank, comm.size);
    slice.first = even.first;
    slice.count = even.count;
    slice.atoms = vz_domains_collect(comm, slice.total, system->atoms, system->count, system->atoms,
                                     sizeof(vz_atom));
    return slice;
}

double *vz_system_collect_results(const vz_system *system) {
    VZ_AUTO_FREE double *results = VZ_NEW(double, 4 * system->count);
    for (size_t i = 0; i < system->count; i++)
        for (size_t k = 0; k < 4; k++)
            results[4 * i + k] = k < 3 ? system->forces[i].x[k] : system->energies[i];
    const vz_host host = vz_system_host(system);
    for (const vz_running_term *term = system->work->globals.terms;
         term != system->work->globals.end; term++)
        for (size_t i = 0; i < system->count && term->method->atom_energy; i++)
            results[4 * i + 3] +=
                term->method->atom_energy(term->state, &host, system->atoms[i].element);
    return vz_domains_collect(system->comm, system->whole.total, system->atoms, system->count,
                              results, 4 * sizeof *results);
}
