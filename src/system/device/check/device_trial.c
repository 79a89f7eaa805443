// The trial of a device on eight atoms of the system's elements. Their forces are compared with
// the CPU's. The kernels that move and observe atoms work in double precision, so the host repeats
// them from the device's own forces, and they must agree far more closely.
#include "system/device/check/device_check.h"

#include "accel/kernels/md/moves.h"
#include "core/random.h"
#include "system/device/device_engine.h"
#include "system/engine.h"
#include "system/observe.h"

#include <stdio.h>
#include <string.h>

enum { ATOMS = 8, BATCHES = 3 }; // a GPU makes a graph of a batch that recurs, and then replays it

#define LEAST_ROOM 1e6 // bytes, besides the potential's tables
#define CLOSELY 1e-10  // of the largest number

typedef struct {
    vz_comparison comparison;
    vz_system there; // on the device
    vz_system here;  // its like for the CPU's side of observe.h, over these arrays
    struct vz_system_work work;
    vz_atom atoms[ATOMS];
    vz_force forces[ATOMS];
    double energies[ATOMS];
} trial;

static void free_trial(trial *t) {
    free(t->here.virials);
    vz_system_free(&t->there);
}

static bool holds(const vz_system *system, const char *kernel) {
    const vz_system_settings *settings = &system->work->settings;
    return vz_device_holds_kernel(settings->device, settings->precision, kernel);
}

// A cube with shaken corners, which repeats along x if the device can make images. Under an
// Ewald sum it repeats as the system does.
static vz_structure make_atoms(const vz_system *parent) {
    const vz_term_list *form = &parent->work->terms;
    const vz_types *types = &parent->work->terms.types;
    double edge = 0; // Å; the mean of what suits each term
    for (int t = 0; t < form->local_count; t++) {
        const vz_evaluator *term = &form->local[t].evaluator;
        edge += fmin(0.55 * (term->inner_cutoff > 0 ? term->inner_cutoff : term->cutoff), 3) /
                form->local_count;
    }
    const bool repeats = !parent->work->globals.have_forces && holds(parent, "copy_sites") &&
                         holds(parent, "return_forces");
    vz_structure cube = {{{{2 * edge}}, {repeats}}, ATOMS, 0, ATOMS, VZ_NEW(vz_atom, ATOMS)};
    for (int a = 0; a < 3 && (form->ewald || form->predicts_charges); a++) {
        cube.cell.vectors[a][a] = 2 * edge;
        cube.cell.periodic[a] = parent->whole.cell.periodic[a];
    }
    for (int i = 0; i < ATOMS; i++) {
        vz_atom *atom = &cube.atoms[i];
        *atom = vz_atom_make(i, types->elements[i % types->count]);
        double drawn[4];
        vz_random_uniform((vz_random){0, VZ_RANDOM_LANGEVIN}, 0, (uint64_t)i, drawn);
        for (int k = 0; k < 3; k++) {
            atom->position[k] = edge * ((i >> k & 1) + 0.2 * drawn[k]);
            atom->velocity[k] = 0.01 * (drawn[k + 1] - 0.5);
        }
        atom->charge = drawn[3] - 0.5;
        atom->groups = i % 2 == 1;
        atom->fixed = i == 0;
    }
    return cube;
}

static void compare_forces(trial *t, vz_reference *reference) {
    VZ_AUTO_FREE double *results = vz_system_collect_results(&t->there);
    for (size_t n = 0; n < 4 * (size_t)ATOMS; n += 4) {
        vz_compare(&t->comparison, "a force in a trial", results + n, reference->results + n, 3,
                   reference->force_tolerance);
        vz_compare(&t->comparison, "an atom's energy in a trial", results + n + 3,
                   reference->results + n + 3, 1, reference->energy_tolerance);
    }
    const double of_virials = reference->force_tolerance * t->there.work->terms.cutoff;
    const vz_totals found = vz_system_totals(&t->there),
                    expected = vz_system_totals(&reference->system);
    vz_compare(&t->comparison, "the energy of a trial", &found.energy, &expected.energy, 1,
               ATOMS * reference->energy_tolerance);
    for (int a = 0; a < 3; a++)
        vz_compare(&t->comparison, "the virial of a trial", found.virial[a], expected.virial[a], 3,
                   ATOMS * of_virials);
    if (!t->there.virial_rows)
        return;
    VZ_AUTO_FREE double *stresses = vz_system_collect_stresses(&t->there, false);
    VZ_AUTO_FREE double *right = vz_system_collect_stresses(&reference->system, false);
    vz_compare(&t->comparison, "an atom's virial in a trial", stresses, right, 9 * (size_t)ATOMS,
               of_virials);
}

static void compare_closely(trial *t, const char *what, const double *found, const double *expected,
                            size_t count) {
    double largest = 0;
    for (size_t n = 0; n < count; n++)
        largest = fmax(largest, fabs(expected[n]));
    vz_compare(&t->comparison, what, found, expected, count, CLOSELY * (largest + 0.1));
}

// Returns whether all is well so far, and thus whether the device's atoms are safe to go on with.
static bool compare_atoms(trial *t, const char *after) {
    vz_device_state_changed(vz_device_state_of(&t->there));
    if (vz_system_fetch(&t->there) != VZ_OK)
        return false;
    VZ_AUTO_FREE char *position = vz_format("a position after %s", after);
    VZ_AUTO_FREE char *velocity = vz_format("a velocity after %s", after);
    for (int i = 0; i < ATOMS; i++) {
        compare_closely(t, position, t->there.atoms[i].position, t->atoms[i].position, 3);
        compare_closely(t, velocity, t->there.atoms[i].velocity, t->atoms[i].velocity, 3);
    }
    return !*t->comparison.mismatch;
}

static void try_sums(trial *t) {
    const vz_sum found = vz_system_kinetic(&t->there), expected = vz_system_kinetic(&t->here);
    compare_closely(t, "the kinetic energy", &(double){vz_sum_value(&found)},
                    &(double){vz_sum_value(&expected)}, 1);
    if (!holds(&t->there, "observe_blocks") || !t->there.virial_rows)
        return;
    const vz_heat_carriers carriers = {{0.01, 0.02, -0.01}, {1e-3}, t->atoms[1].element, true};
    for (int observable = VZ_OF_GROUP; observable <= VZ_OF_DRIVE; observable++) {
        const vz_heat_carriers *counted = observable >= VZ_OF_FLUX ? &carriers : NULL;
        double there[1][VZ_TERMS], here[1][VZ_TERMS];
        vz_system_observe(&t->there, (vz_observable)observable, 0, counted, there);
        vz_system_observe(&t->here, (vz_observable)observable, 0, counted, here);
        compare_closely(t, "a sum over the atoms", there[0], here[0], VZ_TERMS);
    }
    if (!holds(&t->there, "drive_atoms") || *t->comparison.mismatch)
        return;
    vz_system_drive(&t->there, &carriers, 1);
    vz_system_drive(&t->here, &carriers, 1);
    compare_atoms(t, "a drive of the heat current");
}

// fs
static double safe_timestep(const trial *t) {
    double largest = 1;
    for (int i = 0; i < ATOMS; i++)
        largest = fmax(largest, vz_norm(t->there.forces[i].x));
    return 1 / sqrt(largest);
}

static void try_steps(trial *t) {
    const vz_device_state *own = vz_device_state_of(&t->there);
    const double timestep = safe_timestep(t);
    for (int batch = 0; batch < BATCHES; batch++) {
        vz_device_batch_begin(own->device);
        for (int drift = 0; drift < 2; drift++) {
            VZ_LAUNCH(own->device, own->precision, advance_atoms, 1, own->atoms, own->forces, ATOMS,
                      timestep, drift, own->watch, 1);
            for (int i = 0; i < ATOMS; i++)
                vz_advance_atom(&t->atoms[i], &t->there.forces[i], timestep, drift);
        }
        vz_device_batch_end(own->device);
    }
    compare_atoms(t, "a Verlet step");
}

static void try_scaling(trial *t) {
    const vz_device_state *own = vz_device_state_of(&t->there);
    const double factor = 1.25;
    VZ_LAUNCH(own->device, own->precision, scale_velocities, 1, own->atoms, ATOMS, factor);
    for (int i = 0; i < ATOMS; i++)
        vz_scale_atom(&t->atoms[i], factor);
    compare_atoms(t, "rescaling");
}

// The first group has a Langevin thermostat, and the other atoms are rescaled.
static void try_baths(trial *t) {
    const vz_device_state *own = vz_device_state_of(&t->there);
    const vz_bath baths[] = {{0.9, 1e-3, .seed = 7}, {1.1, .flow = {1e-3}}};
    const int step = 3;
    const vz_bath *sent = vz_device_state_send(own, baths, sizeof baths);
    VZ_LAUNCH(own->device, own->precision, thermostat_atoms, 1, own->atoms, ATOMS, ATOMS, sent, 2,
              1, 0, step);
    for (vz_atom *atom = t->atoms; atom < t->atoms + ATOMS; atom++) {
        const vz_bath bath = baths[vz_bath_of(atom, 1)];
        double normal[4];
        vz_random_normal((vz_random){bath.seed, VZ_RANDOM_LANGEVIN}, (uint64_t)step,
                         (uint64_t)atom->id, normal);
        vz_thermostat_atom(atom, &bath, normal);
    }
    compare_atoms(t, "the thermostat");
}

static void compare_sums(trial *t, const char *what, const vz_sum *found, const vz_sum *expected,
                         int count) {
    for (int n = 0; n < count; n++)
        compare_closely(t, what, &(double){vz_sum_value(&found[n])},
                        &(double){vz_sum_value(&expected[n])}, 1);
}

static void try_restraint(trial *t, const char *name, const vz_restraint *restraint) {
    vz_sum found[VZ_RESTRAINT_TERMS], expected[VZ_RESTRAINT_TERMS];
    vz_atoms_of(&t->there)->restrain(&t->there, restraint, found);
    vz_atoms_of(&t->here)->restrain(&t->here, restraint, expected);
    VZ_AUTO_FREE char *sum = vz_format("the total force of %s", name);
    VZ_AUTO_FREE char *force = vz_format("a force from %s", name);
    compare_sums(t, sum, found, expected, VZ_RESTRAINT_TERMS);
    if (compare_atoms(t, name))
        for (int i = 0; i < ATOMS; i++)
            compare_closely(t, force, t->there.forces[i].x, t->forces[i].x, 3);
}

static void try_wall(trial *t) {
    try_restraint(t, "a wall", &(vz_restraint){VZ_WALL, 0, 7, 0.1, .radius = 1, .high = {1, 1, 1}});
}

static void try_field(trial *t) {
    try_restraint(t, "an electric field",
                  &(vz_restraint){VZ_FIELD, -1, .force = {0.3, -0.1, 0.2}, .energy = 1});
}

static void try_switching(trial *t) {
    double springs[ATOMS * VZ_REFERENCE_WIDTH];
    for (size_t n = 0; n < VZ_COUNT(springs); n++)
        springs[n] = 0.01 * (double)(n % 7);
    double *copy = memcpy(VZ_NEW(double, VZ_COUNT(springs)), springs, sizeof springs);
    if (vz_system_keep_array(&t->there, VZ_REFERENCES, copy, VZ_COUNT(springs)) != VZ_OK)
        return;
    t->work.kept_arrays[VZ_REFERENCES] = springs;
    vz_sum sums[2][VZ_SPRING_TERMS];
    for (int side = 0; side < 2; side++) {
        vz_system *system = side ? &t->here : &t->there;
        vz_atoms_of(system)->blend(system, &(vz_blend){VZ_SUM_SPRINGS}, sums[side]);
        vz_atoms_of(system)->blend(system, &(vz_blend){VZ_BLEND_SPRINGS, 0.75, 0.25, {1}}, NULL);
    }
    t->work.kept_arrays[VZ_REFERENCES] = NULL;
    compare_sums(t, "the energy of springs", sums[0], sums[1], VZ_SPRING_TERMS);
    if (compare_atoms(t, "a switch"))
        for (int i = 0; i < ATOMS; i++)
            compare_closely(t, "a switched force", t->there.forces[i].x, t->forces[i].x, 3);
}

// The forces are those of the trial's start, so the samples differ only by the drive. A device
// needs no FFTW, so the spectrum is compared with the definition of its transform.
static void try_spectrum(trial *t) {
    enum { BINS = 4 };
    if (!t->there.virial_rows || vz_system_open_spectrum(&t->there, BINS, ATOMS) != VZ_OK)
        return;
    const int types = vz_system_elements(&t->there)->count;
    vz_signal_source *drives = t->there.work->drives = VZ_NEW(vz_signal_source, types);
    vz_heat_signals rows[BINS][ATOMS];
    for (int s = 0; s < BINS; s++) {
        for (int type = 0; type < types; type++) {
            drives[type] = (vz_signal_source){
                {{0.01, 0.02 * s, -0.01}, {1e-3}, vz_system_elements(&t->there)->elements[type], 1},
                .inverse_field = 50,
                .duration = 1,
                .drift = {1e-3 * s},
                .slabs = {{0.01}, {0}, {1}, {-1}, 1, true},
                .sample = {ATOMS, 1, ATOMS}};
            vz_atoms_of(&t->here)->record_signals(&t->here, &drives[type], rows[s]);
        }
        vz_system_sample_spectrum(&t->there, &drives->slabs);
    }
    double found[BINS + 2] = {0}, expected[BINS + 1] = {0}, size = 0;
    vz_system_add_window(&t->there, found);
    for (int n = 0; n < BINS * BINS * 3 * ATOMS; n++) {
        const int s = n % BINS, u = n / BINS % BINS, k = n / (BINS * BINS) % 3,
                  i = n / (3 * BINS * BINS);
        const double product = cos(M_PI * (s + 0.5) / (2 * BINS)) * (double)rows[s][i].carried[k] *
                               cos(M_PI * (u + 0.5) / (2 * BINS)) * (double)rows[u][i].velocity[k];
        size += fabs(product);
        for (int bin = 0; bin <= BINS; bin++)
            expected[bin] += product * cos(M_PI * bin * (s - u) / BINS) / BINS;
    }
    vz_compare(&t->comparison, "the spectral heat current", found, expected, BINS + 1,
               1e-6 * size + CLOSELY); // the signals are floats
}

static void try_cascade(trial *t) {
    compare_closely(t, "the length of a step", &(double){vz_system_safe_step(&t->there, 1e-3, 100)},
                    &(double){vz_system_safe_step(&t->here, 1e-3, 100)}, 1);
    double table[] = {0, 1, 10, 0, 0.5, 1};
    vz_stopping stopping = {1e-3, 3};
    memset(stopping.columns, 1, sizeof stopping.columns);
    if (vz_system_set_stopping(&t->there, table, VZ_COUNT(table)) != VZ_OK)
        return;
    t->work.kept_arrays[VZ_STOPPING_TABLE] = table;
    compare_closely(t, "the electronic loss", &(double){vz_system_brake(&t->there, &stopping, 1)},
                    &(double){vz_system_brake(&t->here, &stopping, 1)}, 1);
    t->work.kept_arrays[VZ_STOPPING_TABLE] = NULL;
    compare_atoms(t, "electronic stopping");
}

static void try_slices(trial *t) {
    enum { SLICES = 3, SUMS = SLICES * 2 * VZ_SLICE_TERMS };
    const vz_slice_axis axis = {{0.3, 0.1, 0.2}, 0.4, true};
    vz_slicing slicing = {axis, SLICES, 2, t->here.virials != NULL};
    slicing.type_of[t->atoms[1].element] = 1;
    const vz_layer_bath layer = {axis, 0.2, 0.7, 0, {0.9, 1e-3, .seed = 7}, {1e-3}, 3};
    vz_sum sums[2][SUMS] = {{{0}}}, gains[2][VZ_BATH_TERMS];
    for (int side = 0; side < 2; side++) {
        vz_system *system = side ? &t->here : &t->there;
        if (vz_atoms_of(system)->sum_slices(system, &slicing, sums[side]) != VZ_OK)
            return;
        vz_atoms_of(system)->thermostat_layer(system, &layer, gains[side]);
    }
    compare_sums(t, "a sum over a slice", sums[0], sums[1], SUMS);
    compare_sums(t, "the heat of a bath", gains[0], gains[1], VZ_BATH_TERMS);
    compare_atoms(t, "a bath in a layer");
}

// A GPU's kernel for the steps within a batch also clears the forces, so it comes after their use.
static void try_fused_step(trial *t) {
    const vz_device_state *own = vz_device_state_of(&t->there);
    if (!vz_device_is_gpu(own->device))
        return;
    const double timestep = safe_timestep(t);
    own->methods->queue_opening(&t->there, timestep, 2);
    for (int n = 0; n < 2 * ATOMS; n++)
        vz_advance_atom(&t->atoms[n / 2], &t->there.forces[n / 2], timestep, n % 2);
    compare_atoms(t, "a Verlet step");
}

static void try_deformation(trial *t) {
    vz_deformation change = {t->there.whole.cell,
                             {{1.01, 0.02, 0}, {0, 1.02, -0.01}, {0, 0.03, 1}}};
    vz_map_point((const double(*)[3])change.map, change.cell.vectors[0]);
    for (int i = 0; i < ATOMS; i++)
        vz_map_point((const double(*)[3])change.map, t->atoms[i].position);
    if (vz_system_deform(&t->there, &change) == VZ_OK)
        compare_atoms(t, "a change of the cell");
}

// An FPGA's design may lack any of these kernels.
static void try_dynamics(trial *t) {
    static const struct {
        const char *kernel;
        void (*run)(trial *t);
    } parts[] = {{"tally_blocks", try_sums},        {"advance_atoms", try_steps},
                 {"scale_velocities", try_scaling}, {"thermostat_atoms", try_baths},
                 {"restrain_atoms", try_field},     {"restrain_atoms", try_wall},
                 {"brake_atoms", try_cascade},      {"blend_forces", try_switching},
                 {"tally_slices", try_slices},      {"transform_signals", try_spectrum},
                 {"advance_atoms", try_fused_step}, {"deform_points", try_deformation}};
    memcpy(t->atoms, t->there.atoms, sizeof t->atoms);
    if (!compare_atoms(t, "a copy to the device and back"))
        return;
    t->here = t->there;
    t->work = (struct vz_system_work){.engine = &vz_lane_engine};
    t->here.work = &t->work;
    t->here.atoms = t->atoms;
    t->here.virials = t->there.virial_rows ? vz_device_state_fetch_virials(&t->there) : NULL;
    t->here.plane = ATOMS;
    t->here.forces = t->forces;
    t->here.energies = t->energies;
    memcpy(t->forces, t->there.forces, sizeof t->forces);
    memcpy(t->energies, t->there.energies, sizeof t->energies);
    for (size_t p = 0; p < VZ_COUNT(parts) && !*t->comparison.mismatch; p++)
        if (holds(&t->there, parts[p].kernel))
            parts[p].run(t);
}

// A device that is too small, or lacks the potential's kernel, is refused by the system itself.
static void run_trial(const vz_system *parent, trial *t) {
    const vz_term_list *form = &parent->work->terms;
    const vz_system_settings *given = &parent->work->settings;
    if (form->unfit_for_devices ||
        (double)vz_device_room(given->device) < (double)form->tables_size + LEAST_ROOM)
        return;
    VZ_AUTO(vz_structure_free) vz_structure cube = make_atoms(parent);
    VZ_AUTO(vz_reference_free) vz_reference reference = {0};
    if (!vz_reference_make(parent, &cube, parent->work->globals.have_forces, 0, &reference))
        return;
    const vz_system_settings settings = {given->simd, given->precision, .device = given->device,
                                         .atom_virials = holds(parent, "gather_virials")};
    if (vz_system_create_like(parent, &settings, parent->work->globals.have_forces, &cube,
                              &t->there) != VZ_OK) {
        snprintf(t->comparison.mismatch, sizeof t->comparison.mismatch,
                 "of a trial that the CPU evaluates, it finds that %s", vz_error_message());
        return;
    }
    compare_forces(t, &reference);
    try_dynamics(t);
}

vz_status vz_device_trial(const vz_system *system) {
    VZ_AUTO(free_trial) trial t = {{system->work->settings.device}};
    run_trial(system, &t);
    return vz_comparison_status(system->comm, &t.comparison);
}
