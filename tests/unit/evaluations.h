// Made-up structures, and what a system finds for them, for the tests of potentials. Every rank
// holds whole structures and whole results, so the same assertions hold on any number of ranks.
#pragma once

#include "unit.h"

#include "core/random.h"
#include "physics/dynamics/motion.h"
#include "system/cell_and_positions.h"
#include "system/observe.h"

#include <omp.h>
#include <string.h>

#define ASSERT_OK(call)                                                                            \
    do {                                                                                           \
        if ((call) != VZ_OK)                                                                       \
            fail_msg("%s", vz_error_message());                                                    \
    } while (0)

static vz_comm world;

// Three numbers between −1 and 1.
static inline void draw(int purpose, size_t index, double values[3]) {
    double uniform[4];
    vz_random_uniform((vz_random){1, VZ_RANDOM_SUITE}, (uint64_t)purpose, index, uniform);
    for (int k = 0; k < 3; k++)
        values[k] = 2 * uniform[k] - 1;
}

static inline void map_structure(const double map[3][3], vz_structure *structure) {
    for (int a = 0; a < 3; a++)
        vz_map_point(map, structure->cell.vectors[a]);
    for (size_t i = 0; i < structure->count; i++)
        vz_map_point(map, structure->atoms[i].position);
}

// A sheared and shaken cubic lattice of edge³ atoms, on which the elements take turns.
static inline vz_structure make_lattice(const vz_types *types, double spacing, bool periodic,
                                        int edge) {
    const int count = edge * edge * edge;
    const double length = spacing * edge;
    vz_structure made = {{{{length}, {0, length}, {0, 0, length}}, {periodic, periodic, periodic}},
                         count,
                         0,
                         (size_t)count,
                         VZ_NEW(vz_atom, count)};
    for (int i = 0; i < count; i++) {
        const int place[3] = {i % edge, i / edge % edge, i / edge / edge};
        vz_atom *atom = &made.atoms[i];
        *atom = vz_atom_make(i, types->elements[(place[0] + place[1] + place[2]) % types->count]);
        draw(0, (size_t)i, atom->position);
        for (int k = 0; k < 3; k++)
            atom->position[k] = spacing * (place[k] + 0.08 * atom->position[k]);
    }
    map_structure((const double[3][3]){{1, 0.1, -0.05}, {0, 1, 0.07}, {0, 0, 1}}, &made);
    return made;
}

static inline vz_structure slice_of(vz_comm comm, const vz_structure *whole) {
    vz_structure slice = vz_structure_slice(whole->total, comm.rank, comm.size);
    slice.cell = whole->cell;
    slice.atoms = memcpy(VZ_NEW(vz_atom, slice.count), whole->atoms + slice.first,
                         slice.count * sizeof(vz_atom));
    return slice;
}

// Moves each atom by `length` times a fixed random vector.
static inline vz_structure displaced(const vz_structure *whole, double length) {
    vz_structure moved = slice_of(VZ_COMM_SELF, whole);
    for (size_t i = 0; i < moved.count; i++) {
        double direction[3];
        draw(1, i, direction);
        vz_add_scaled(moved.atoms[i].position, length, direction);
    }
    return moved;
}

typedef struct {
    size_t count;
    vz_totals totals;
    double *atoms;    // each atom's force and energy
    double *stresses; // nine numbers for each atom, or NULL
} results;

static inline void free_results(results *found) {
    free(found->atoms);
    free(found->stresses);
}

// Takes the slice.
static inline double *gather(const vz_system *system, double *slice, size_t width) {
    const vz_structure own =
        vz_structure_slice(system->whole.total, system->comm.rank, system->comm.size);
    const size_t count = width * (size_t)system->whole.total;
    double *all = VZ_NEW(double, count);
    memcpy(all + width * (size_t)own.first, slice, width * own.count * sizeof *slice);
    free(slice);
    vz_comm_reduce_reals(system->comm, VZ_SUM, all, count);
    return all;
}

static inline results results_of(vz_system *system) {
    results found = {(size_t)system->whole.total, vz_system_totals(system)};
    ASSERT_OK(vz_system_fetch(system));
    found.atoms = gather(system, vz_system_collect_results(system), 4);
    if (system->virial_rows)
        found.stresses = gather(system, vz_system_collect_stresses(system, false), 9);
    return found;
}

static inline void create(vz_comm comm, const vz_potential *potential, vz_system_settings settings,
                          const vz_structure *whole, vz_system *system) {
    vz_structure slice = slice_of(comm, whole);
    settings.simd = vz_simd_best();
    ASSERT_OK(vz_system_create(comm, potential, &settings, &slice, system));
}

static inline results evaluate(vz_comm comm, const vz_potential *potential,
                               vz_system_settings settings, const vz_structure *whole) {
    VZ_AUTO(vz_system_free) vz_system system = {0};
    create(comm, potential, settings, whole, &system);
    return results_of(&system);
}

// The tolerance is a fraction of the largest expected number; with 0 the numbers must be equal.
static inline void assert_near(const char *what, const double *found, const double *expected,
                               size_t count, double tolerance) {
    double largest = 0;
    for (size_t n = 0; n < count; n++)
        largest = fmax(largest, fabs(expected[n]));
    for (size_t n = 0; n < count; n++)
        if (!(fabs(found[n] - expected[n]) <= tolerance * largest))
            fail_msg("%s, number %zu: %.17g instead of %.17g; the largest is %g", what, n, found[n],
                     expected[n], largest);
}

static inline void assert_alike(const char *what, const results *found, const results *expected,
                                double tolerance) {
    const vz_totals *totals = &expected->totals;
    assert_near(what, found->atoms, expected->atoms, 4 * expected->count, tolerance);
    double of_found[10] = {found->totals.energy}, of_expected[10] = {totals->energy};
    memcpy(of_found + 1, found->totals.virial, sizeof totals->virial);
    memcpy(of_expected + 1, totals->virial, sizeof totals->virial);
    assert_near(what, of_found, of_expected, 10, tolerance);
    if (found->stresses && expected->stresses)
        assert_near(what, found->stresses, expected->stresses, 9 * expected->count, tolerance);
}

#define DIFFERENCE_STEP 1e-5 // Å, and of strain

// The forces must give the energy's slope along a random displacement of all atoms.
static inline void assert_forces_are_slopes(const vz_potential *potential,
                                            vz_system_settings settings, const vz_structure *whole,
                                            const results *found) {
    double slope = 0, expected = 0, size = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        VZ_AUTO(vz_structure_free) vz_structure moved = displaced(whole, sign * DIFFERENCE_STEP);
        VZ_AUTO(free_results) results there = evaluate(world, potential, settings, &moved);
        slope += sign * there.totals.energy / (2 * DIFFERENCE_STEP);
    }
    for (size_t i = 0; i < whole->count; i++) {
        double direction[3];
        draw(1, i, direction);
        expected -= vz_dot(found->atoms + 4 * i, direction);
        size += vz_norm(found->atoms + 4 * i);
    }
    assert_true(size > 1e-3);
    assert_near("finite difference of a force", (double[]){slope, size}, (double[]){expected, size},
                2, 1e-6);
}

// A system must find the bits of one that was made on one rank and thread, with another skin: first
// with the lists that it has, and then after a move that makes it rebuild them. The mesh of an
// Ewald sum lies on a lone GPU, but on the hosts of several, so there the ranks stay the same.
static inline void assert_reproducible(const vz_potential *potential, vz_system_settings settings,
                                       const vz_structure *whole) {
    VZ_AUTO(vz_system_free) vz_system system = {0};
    omp_set_num_threads(3);
    settings.skin = 0.9;
    create(world, potential, settings, whole, &system);
    settings.skin = 0.1;
    const vz_comm other = settings.device && vz_system_terms(&system)->ewald ? world : VZ_COMM_SELF;
    for (int move = 0; move < 2; move++) {
        VZ_AUTO(vz_structure_free) vz_structure moved = displaced(whole, move ? 0.31 : 0.15);
        VZ_AUTO(vz_structure_free) vz_structure slice = slice_of(world, &moved);
        VZ_AUTO_FREE double(*positions)[3] = vz_alloc(slice.count, sizeof *positions);
        for (size_t i = 0; i < slice.count; i++)
            memcpy(positions[i], slice.atoms[i].position, sizeof *positions);
        vz_system_place(&system, (const double(*)[3])positions);
        ASSERT_OK(vz_system_evaluate(&system, true, &(unsigned){0}, &(vz_timer){0}));
        VZ_AUTO(free_results) results found = results_of(&system);
        omp_set_num_threads(1);
        VZ_AUTO(free_results) results alone = evaluate(other, potential, settings, &moved);
        assert_alike("bits", &found, &alone, 0);
    }
}
