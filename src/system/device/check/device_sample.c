// A sample of a device's first evaluation. In each round every rank picks one of its atoms, the
// *centre*, and is sent the *patch* of all atoms on which its force depends. The CPU evaluates that
// patch as a free cluster. The host is told which atoms are near, so its cost does not grow with
// the system.
#include "system/device/check/device_check.h"

#include "system/device/device_engine.h"
#include "system/engine.h"

#include <string.h>

enum { MOST_ROUNDS = 6 };

// In the terms' rough cycles.
#define BUDGET 1.5e7       // no round starts beyond it
#define MOST_PER_PATCH 1e8 // a dearer patch is cut down to the cutoff, and checks only the energy
#define SEARCH_COST 15     // of a pair

#define SLACK 1e-3 // Å

// What the results of all atoms add up to on this rank.
typedef struct {
    double force[3], energy, force_sizes, energy_sizes;
} sums;

// Also finds the first atom whose results are not finite, or leaves `*odd` alone.
static sums add_up(const vz_system *system, size_t *odd) {
    sums all = {{0}};
    for (size_t i = system->count; i-- > 0;) {
        const double *f = system->forces[i].x, size = fabs(f[0]) + fabs(f[1]) + fabs(f[2]);
        vz_add_scaled(all.force, 1, f);
        all.force_sizes += size;
        all.energy += system->energies[i];
        all.energy_sizes += fabs(system->energies[i]);
        if (!(size < 1e150 && fabs(system->energies[i]) < VZ_MAX_ATOM_ENERGY))
            *odd = i;
    }
    return all;
}

// Newton's third law holds pair by pair, so the total force shows a fault in any one atom's.
static void check_sums(const vz_system *system, sums own, vz_comparison *comparison) {
    const vz_sum tally = vz_device_state_tally(system, VZ_TALLY_ENERGY);
    if (own.energy_sizes < 0x1p35) // else the fixed point may overflow
        vz_compare(comparison, "the sum of the energies", &(double){vz_sum_value(&tally)},
                   &own.energy, 1, 1e-9 * (own.energy_sizes + 1));
    vz_comm_reduce_reals(system->comm, VZ_SUM, (double *)&own, sizeof own / sizeof(double));
    vz_compare(comparison, "the sum of the forces", own.force, (double[3]){0}, 3,
               1e-9 * own.force_sizes + 1e-6);
}

static int by_value(const void *left, const void *right) {
    const int a = *(const int *)left, b = *(const int *)right;
    return (a > b) - (a < b);
}

// Appends the images of an atom that lie within `radius` of the origin.
static void add_images_of(const vz_lattice *lattice, vz_atom atom, double radius,
                          vz_buffer *atoms) {
    const vz_box around = {{-radius, -radius, -radius}, {radius, radius, radius}};
    double depths[3];
    int64_t periods[3];
    int ranges[3][2], shift[3];
    vz_lattice_wrap(lattice, atom.position, depths, periods);
    if (!vz_shift_ranges(lattice, &around, depths, depths, ranges))
        return;
    for (shift[0] = ranges[0][0]; shift[0] <= ranges[0][1]; shift[0]++)
        for (shift[1] = ranges[1][0]; shift[1] <= ranges[1][1]; shift[1]++)
            for (shift[2] = ranges[2][0]; shift[2] <= ranges[2][1]; shift[2]++) {
                vz_atom image = atom;
                for (int a = 0; a < 3; a++)
                    vz_add_scaled(image.position, (double)(shift[a] - periods[a]),
                                  lattice->vectors[a]);
                if (vz_norm(image.position) <= radius)
                    vz_buffer_append(atoms, &image, sizeof image);
            }
}

// Appends the own atoms' images within `radius` of the centre, from which their positions count.
static void add_images(const vz_system *system, const double centre[3], double radius,
                       vz_buffer *atoms) {
    const vz_lattice *lattice = &system->work->lattice;
    double depths[3];
    vz_lattice_wrap(lattice, centre, depths, (int64_t[3]){0});
    VZ_AUTO(vz_buffer_free) vz_buffer found = {0};
    vz_buffer_extend(&found, 0);
    vz_device_state_of(system)->methods->find_near(system, depths, radius, &found);
    int *near = (void *)found.data;
    const size_t count = found.size / sizeof *near;
    qsort(near, count, sizeof *near, by_value);
    for (size_t n = 0; n < count; n++) {
        if ((size_t)near[n] >= system->count || (n > 0 && near[n] == near[n - 1]))
            continue;
        vz_atom atom = system->atoms[near[n]];
        vz_add_scaled(atom.position, -1, centre);
        add_images_of(lattice, atom, radius, atoms);
    }
}

// `centres` has the position and the charge of each rank's. A rank without atoms gets a patch too.
static vz_structure gather_patch(const vz_system *system, const vz_force *centres, double radius) {
    const vz_comm comm = system->comm;
    VZ_AUTO(vz_buffer_free) vz_buffer atoms = {0};
    VZ_AUTO_FREE int *sent = VZ_NEW(int, 2 * comm.size);
    int *received = sent + comm.size;
    for (int r = 0; r < comm.size; r++) {
        const size_t before = atoms.size;
        add_images(system, centres[r].x, radius, &atoms);
        sent[r] = (int)((atoms.size - before) / sizeof(vz_atom));
    }
    vz_structure patch = {.atoms =
                              vz_comm_exchange(comm, atoms.data, sizeof(vz_atom), sent, received)};
    for (int r = 0; r < comm.size; r++)
        patch.count += (size_t)received[r];
    return patch;
}

// The force and the energy that the global terms add to this rank's centre.
static vz_force probe_global_terms(const vz_system *system, const vz_force *centres) {
    const vz_host host = vz_system_host(system);
    VZ_AUTO_FREE double(*results)[4] = vz_alloc((size_t)system->comm.size, sizeof *results);
    for (const vz_running_term *term = system->work->globals.terms;
         term != system->work->globals.end; term++)
        for (int r = 0; r < system->comm.size && term->method->probe; r++) {
            const double *x = centres[r].x;
            term->method->probe(&host, &(vz_atom){{x[0], x[1], x[2]}, .charge = x[3]}, results[r]);
        }
    vz_comm_reduce_reals(system->comm, VZ_SUM, results[0], 4 * (size_t)system->comm.size);
    const double *own = results[system->comm.rank];
    return (vz_force){{own[0], own[1], own[2], own[3]}};
}

// What the global terms without a probe add to each owned atom, by the CPU.
typedef struct {
    vz_force *forces; // NULL without such terms
    double *energies;
    double tolerance;
} long_range;

static void free_long_range(long_range *found) {
    free(found->forces);
    free(found->energies);
}

static long_range find_long_range(const vz_system *system) {
    long_range found = {0};
    vz_host host = vz_system_host(system);
    for (const vz_running_term *term = system->work->globals.terms;
         term != system->work->globals.end; term++) {
        if (!term->method->add_reference)
            continue;
        if (!found.forces) {
            host.forces = found.forces = vz_long_array(system->count, sizeof(vz_force));
            host.energies = found.energies = VZ_NEW(double, system->count);
        }
        found.tolerance += term->method->add_reference(term->state, &host);
    }
    return found;
}

// Keeps the atoms within `radius`, numbers them, and puts the centre first.
static void trim(vz_structure *patch, double radius) {
    vz_atom *atoms = patch->atoms;
    size_t kept = 0;
    for (size_t i = 0; i < patch->count; i++) {
        const vz_atom atom = atoms[i];
        if (vz_norm(atom.position) > radius)
            continue;
        const size_t place = vz_norm(atom.position) == 0 ? 0 : kept;
        atoms[kept++] = atoms[place];
        atoms[place] = atom;
    }
    patch->count = kept;
    patch->total = (int64_t)kept;
    for (size_t i = 0; i < kept; i++)
        atoms[i].id = (int64_t)i;
}

// Of both evaluations, if each atom has as many pairs as the centre.
static double cost_of(const vz_system *system, const vz_structure *patch) {
    const vz_term_list *form = &system->work->terms;
    double each = form->atom_cost;
    for (size_t i = 0; i < patch->count; i++) {
        const double distance = vz_norm(patch->atoms[i].position);
        each += distance < form->cutoff ? form->pair_cost + SEARCH_COST : 0;
        each += distance < form->inner_cutoff ? form->inner_cost : 0;
    }
    return (system->work->settings.precision == VZ_DOUBLE ? 4 : 2) * each * (double)patch->count;
}

// Checks the own atom `i`, if there is one. Returns the cost.
static double check_centre(const vz_system *system, size_t i, const long_range *far,
                           vz_comparison *comparison) {
    const vz_term_list *form = &system->work->terms;
    const vz_comm comm = system->comm;
    VZ_AUTO_FREE vz_force *centres = vz_alloc_aligned((size_t)comm.size, sizeof *centres);
    memset(centres, 0, (size_t)comm.size * sizeof *centres);
    for (int k = 0; k < 4 && i < system->count; k++)
        centres[comm.rank].x[k] = k < 3 ? system->atoms[i].position[k] : system->atoms[i].charge;
    vz_comm_reduce_reals(comm, VZ_SUM, centres->x, 4 * (size_t)comm.size);
    const bool is_pairwise = system->work->terms.is_pairwise;
    const double radius = (is_pairwise ? 1 : 2) * (form->cutoff + SLACK);
    VZ_AUTO(vz_structure_free) vz_structure patch = gather_patch(system, centres, radius);
    vz_force expected =
        system->work->globals.have_forces ? probe_global_terms(system, centres) : (vz_force){{0}};
    if (i >= system->count)
        return 0;
    const bool has_force = is_pairwise || cost_of(system, &patch) <= MOST_PER_PATCH;
    trim(&patch, has_force ? radius : form->cutoff + SLACK);
    VZ_AUTO(vz_reference_free) vz_reference reference = {0};
    if (vz_reference_make(system, &patch, false, vz_norm(system->atoms[i].position), &reference)) {
        const double quanta = far->tolerance + (system->work->globals.have_forces
                                                    ? VZ_FORCE_QUANTUM * (double)system->whole.total
                                                    : 0);
        for (int k = 0; k < 4 && far->forces; k++)
            expected.x[k] += k < 3 ? far->forces[i].x[k] : far->energies[i];
        for (int k = 0; k < 4; k++)
            expected.x[k] += reference.results[k];
        VZ_AUTO_FREE char *force =
            vz_format("a force on atom %lld", (long long)system->atoms[i].id);
        VZ_AUTO_FREE char *energy =
            vz_format("the energy of atom %lld", (long long)system->atoms[i].id);
        vz_compare(comparison, force, system->forces[i].x, expected.x, has_force ? 3 : 0,
                   reference.force_tolerance + quanta);
        vz_compare(comparison, energy, &system->energies[i], &expected.x[3], 1,
                   reference.energy_tolerance + quanta);
    }
    return cost_of(system, &patch);
}

// The last and the first atom lie at the ends of the device's arrays, and at the edge of the
// domain.
vz_status vz_device_check_sample(vz_system *system, bool *is_finite) {
    static const double places[MOST_ROUNDS] = {1, 0, 0.55, 0.83, 0.31, 0.68};
    vz_comparison comparison = {vz_device_state_of(system)->device};
    size_t odd = SIZE_MAX;
    const sums own = add_up(system, &odd);
    *is_finite = !vz_comm_any(system->comm, odd != SIZE_MAX);
    double spent = 0;
    VZ_AUTO(free_long_range) long_range far = find_long_range(system);
    // Messages and predicted charges make a force depend on more than any affordable patch holds.
    const vz_term_list *terms = &system->work->terms;
    const int rounds = terms->passes_messages || terms->predicts_charges ? 0 : MOST_ROUNDS;
    for (int round = 0; round < rounds && spent < BUDGET; round++) {
        const size_t spread = (size_t)(places[round] * (double)(VZ_MAX(system->count, 1) - 1));
        double cost =
            check_centre(system, round == 0 && odd != SIZE_MAX ? odd : spread, &far, &comparison);
        vz_comm_reduce_reals(system->comm, VZ_GREATEST, &cost, 1);
        spent += cost;
    }
    if (*is_finite)
        check_sums(system, own, &comparison);
    return vz_comparison_status(system->comm, &comparison);
}
