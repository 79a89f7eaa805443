// The library's verlitz_evaluate(): forces for a caller that moves the atoms itself.
#include "bindings/forces.h"

#include "bindings/atoms.h"
#include "core/tensor.h"
#include "mpi/callers_mpi.h"
#include "system/cell_and_positions.h"
#include "system/observe.h"
#include "system/range.h"

#include <omp.h>
#include <string.h>

// Beyond either, the atoms count as a new structure, and are checked as one.
#define LONGEST_MOVE 1.0     // Å
#define LARGEST_FORCE 1000.0 // eV/Å

static void forget(vz_kept_system *kept) {
    vz_system_free(&kept->system);
    vz_slices_free(&kept->slices);
    free(kept->numbers);
    free(kept->charges);
    free(kept->positions);
    *kept = (vz_kept_system){0};
}

static vz_status make_potential(verlitz_session *session, const char *name,
                                verlitz_potential **made) {
    vz_potential potential = {0};
    VZ_TRY(vz_parse_potential(session->comm, name, &potential));
    *made = VZ_NEW(verlitz_potential, 1);
    **made = (verlitz_potential){session, potential};
    return VZ_OK;
}

int verlitz_potential_load(verlitz_session *session, const char *name,
                           verlitz_potential **potential) {
    *potential = NULL;
    VZ_CALL_TOGETHER(session, VZ_NEEDS_CPU, (*potential = NULL, VERLITZ_FAILED),
                     make_potential(session, name, potential));
}

void verlitz_potential_free(verlitz_potential *potential) {
    if (!potential)
        return;
    VZ_CALL(potential->session, VZ_NEEDS_CPU, );
    if (vz_comm_is_alive(potential->session->comm)) // its halos belong to MPI
        forget(&potential->kept);
    vz_potential_free(&potential->potential);
    free(potential);
}

static void *copy_of(const void *array, size_t count, size_t size) {
    void *copy = vz_realloc(NULL, count, size);
    return count > 0 ? memcpy(copy, array, count * size) : copy;
}

static vz_status start_afresh(verlitz_potential *potential, const verlitz_atoms *given) {
    const verlitz_session *session = potential->session;
    const vz_compute *compute = &session->compute;
    vz_kept_system *kept = &potential->kept;
    forget(kept);
    verlitz_atoms atoms = *given;
    atoms.velocities = atoms.masses = atoms.potentials = NULL;
    atoms.fixed = NULL;
    VZ_AUTO(vz_structure_free) vz_structure structure = {0};
    VZ_TRY(vz_structure_of(session->comm, &atoms, &structure));
    const vz_system_settings engine = {compute->simd,
                                       compute->precision,
                                       session->skin,
                                       true,
                                       compute->accelerator,
                                       .deforms = true,
                                       .atom_virials = potential->has_atom_virials};
    const vz_status status =
        vz_system_create(session->comm, &potential->potential, &engine, &structure, &kept->system);
    if (status != VZ_OK) {
        forget(kept);
        potential->has_atom_virials = false; // a device may lack only their kernel
        return status;
    }
    const size_t count = (size_t)atoms.count;
    kept->slices = vz_slices_plan(session->comm, count);
    kept->numbers = copy_of(atoms.numbers, count, sizeof *kept->numbers);
    kept->charges = atoms.charges ? copy_of(atoms.charges, count, sizeof *kept->charges) : NULL;
    kept->positions = copy_of(atoms.positions, count, sizeof *kept->positions);
    kept->throttle = vz_throttle_start(session->comm.size == 1 && kept->system.threads > 1);
    kept->busy = kept->throttle.window_start;
    return VZ_OK;
}

static bool has_same_atoms(const vz_kept_system *kept, const verlitz_atoms *atoms) {
    const size_t count = kept->slices.count;
    if (atoms->count != (int64_t)count || count == 0)
        return atoms->count == (int64_t)count;
    return atoms->numbers && atoms->positions && !atoms->charges == !kept->charges &&
           memcmp(atoms->numbers, kept->numbers, count * sizeof *kept->numbers) == 0 &&
           (!kept->charges || memcmp(atoms->charges, kept->charges, count * sizeof(double)) == 0);
}

// The periodic vectors, and unit vectors at right angles to them, as columns.
static vz_tensor axes_of(const vz_cell *cell) {
    vz_tensor axes = vz_tensor_of(vz_cell_lattice(cell).vectors);
    for (int a = 0; a < 3; a++)
        if (cell->periodic[a])
            memcpy(axes.m[a], cell->vectors[a], sizeof axes.m[a]);
    return vz_tensor_transpose(axes);
}

// Whether the new cell is a slight deformation of the old one.
static bool find_deformation(const vz_cell *old, vz_deformation *change) {
    if (memcmp(old->periodic, change->cell.periodic, sizeof old->periodic) != 0 ||
        !isfinite(vz_cell_volume(&change->cell)) || vz_cell_check(&change->cell) != VZ_OK)
        return false;
    const vz_tensor map =
        vz_tensor_product(axes_of(&change->cell), vz_tensor_inverse(axes_of(old)));
    const vz_tensor strain = vz_tensor_add(map, -1, VZ_IDENTITY);
    memcpy(change->map, map.m, sizeof change->map);
    return vz_tensor_contract(strain, strain) < 0.01;
}

// Takes each atom's periodic image that is nearest to its old position, so that wrapping by the
// caller does not force a rebuild of the lists. Returns false if an atom has moved far. `map` is
// NULL for an unchanged cell.
static bool follow_atoms(vz_kept_system *kept, const double *given, const vz_cell *cell,
                         const double (*map)[3]) {
    const vz_tensor axes = axes_of(cell), inverse = vz_tensor_inverse(axes);
    for (size_t i = 0; i < kept->slices.count; i++) {
        double *position = kept->positions[i], move[3];
        for (size_t k = 0; k < 3; k++)
            move[k] = given[3 * i + k] - (map ? vz_dot(map[k], position) : position[k]);
        memcpy(position, given + 3 * i, sizeof move);
        if (vz_dot(move, move) <= LONGEST_MOVE * LONGEST_MOVE)
            continue;
        double periods[3];
        for (int a = 0; a < 3; a++)
            periods[a] = cell->periodic[a] ? rint(vz_dot(inverse.m[a], move)) : 0;
        for (int k = 0; k < 3; k++) {
            position[k] -= vz_dot(axes.m[k], periods);
            move[k] -= vz_dot(axes.m[k], periods);
        }
        if (!(vz_dot(move, move) <= LONGEST_MOVE * LONGEST_MOVE && vz_norm(periods) < 1e3))
            return false;
    }
    return true;
}

// Moves the kept system to these atoms, and returns whether it could. If not, it is unusable.
static bool move_on(vz_kept_system *kept, const verlitz_atoms *atoms) {
    vz_system *system = &kept->system;
    vz_deformation change = {vz_cell_of(atoms)};
    vz_cell first = change.cell;
    vz_comm_broadcast(system->comm, 0, &first, sizeof first);
    const bool deforms = !vz_cells_equal(&change.cell, &system->whole.cell);
    const bool fits = vz_cells_equal(&change.cell, &first) && has_same_atoms(kept, atoms) &&
                      (!deforms || find_deformation(&system->whole.cell, &change)) &&
                      follow_atoms(kept, atoms->positions, &change.cell,
                                   deforms ? (const double(*)[3])change.map : NULL);
    if (vz_comm_any(system->comm, !fits) || (deforms && vz_system_deform(system, &change) != VZ_OK))
        return false;
    VZ_AUTO_FREE const double(*even)[3] =
        system->comm.size > 1 ? vz_slices_to_even(&kept->slices, kept->positions, sizeof *even)
                              : NULL;
    vz_system_place(system, even ? even : (const double(*)[3])kept->positions);
    return true;
}

// Returns false on any error. The caller then starts afresh, which gives the proper message.
static bool evaluate_again(vz_kept_system *kept, bool wants_sums) {
    vz_system *system = &kept->system;
    vz_timer timer = {.mark = vz_clock()};
    kept->busy -= timer.mark;
    if (kept->throttle.is_serial)
        omp_set_max_active_levels(0);
    if (vz_system_evaluate(system, wants_sums, &(unsigned){0}, &timer) != VZ_OK ||
        vz_system_fetch(system) != VZ_OK)
        return false;
    kept->busy += timer.mark;
    vz_throttle_step(&kept->throttle, kept->busy);
    bool is_sound = true;
    for (size_t i = 0; i < system->count; i++)
        is_sound &=
            vz_dot(system->forces[i].x, system->forces[i].x) < LARGEST_FORCE * LARGEST_FORCE;
    return !vz_comm_any(system->comm, !is_sound);
}

typedef struct {
    double *energy, *forces, *virial, *energies, *atom_virials;
    bool has_atom_virials; // in place of the others; a rank without atoms may give no array
} results;

static void give_results(const vz_kept_system *kept, bool wants_sums, const results *wanted) {
    const vz_totals totals = wants_sums ? vz_system_totals(&kept->system) : (vz_totals){0};
    if (wanted->energy)
        *wanted->energy = totals.energy;
    if (wanted->virial)
        memcpy(wanted->virial, totals.virial, sizeof totals.virial);
    VZ_AUTO_FREE double *even = vz_system_collect_results(&kept->system);
    VZ_AUTO_FREE double *moved = kept->system.comm.size > 1
                                     ? vz_slices_from_even(&kept->slices, even, 4 * sizeof *even)
                                     : NULL;
    const double *own = moved ? moved : even;
    for (size_t i = 0; i < kept->slices.count; i++) {
        if (wanted->forces)
            memcpy(wanted->forces + 3 * i, own + 4 * i, 3 * sizeof *own);
        if (wanted->energies)
            wanted->energies[i] = own[4 * i + 3];
    }
}

static void give_atom_virials(vz_kept_system *kept, double *virials) {
    VZ_AUTO_FREE double *even = vz_system_collect_stresses(&kept->system, false);
    VZ_AUTO_FREE double *moved = kept->system.comm.size > 1
                                     ? vz_slices_from_even(&kept->slices, even, 9 * sizeof *even)
                                     : NULL;
    for (size_t n = 0; n < 9 * kept->slices.count && virials; n++)
        virials[n] = -(moved ? moved : even)[n];
}

static vz_status evaluate(verlitz_potential *potential, const verlitz_atoms *atoms,
                          const results *wanted) {
    vz_kept_system *kept = &potential->kept;
    const bool wants_sums =
        vz_comm_any(potential->session->comm, wanted->energy || wanted->virial || wanted->energies);
    // A lack of memory in another call has replaced the communicator that the kept system uses.
    const bool is_kept = kept->positions &&
                         kept->system.comm.handle == potential->session->comm.handle &&
                         (potential->has_atom_virials || !wanted->has_atom_virials);
    potential->has_atom_virials |= wanted->has_atom_virials;
    kept->system.virial_rows = wanted->has_atom_virials ? 7 : 0;
    if (!is_kept || !move_on(kept, atoms) ||
        !evaluate_again(kept, wants_sums || wanted->has_atom_virials))
        VZ_TRY(start_afresh(potential, atoms));
    vz_system_tell_excursion(&kept->system, &potential->potential, &vz_call_monitor,
                             &potential->has_told_excursion);
    if (wanted->has_atom_virials)
        give_atom_virials(kept, wanted->atom_virials);
    else
        give_results(kept, wants_sums, wanted);
    return VZ_OK;
}

// Drops a system that running out of memory has left half built, and that cannot be freed.
static int abandon(vz_kept_system *kept) {
    *kept = (vz_kept_system){0};
    return VERLITZ_FAILED;
}

int verlitz_evaluate(verlitz_potential *potential, const verlitz_atoms *atoms, double *energy,
                     double *forces, double virial[9], double *energies) {
    VZ_CALL_TOGETHER(potential->session, VZ_NEEDS_CPU, abandon(&potential->kept),
                     evaluate(potential, atoms, &(results){energy, forces, virial, energies}));
}

int verlitz_atom_virials(verlitz_potential *potential, const verlitz_atoms *atoms,
                         double *virials) {
    VZ_CALL_TOGETHER(
        potential->session, VZ_NEEDS_CPU, abandon(&potential->kept),
        evaluate(potential, atoms, &(results){.atom_virials = virials, .has_atom_virials = true}));
}
