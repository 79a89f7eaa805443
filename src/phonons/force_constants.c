#include "phonons/force_constants.h"

#include <string.h>

#define THIRD_ORDER_LENGTH 0.01 // Å, at least; a second difference magnifies the rounding

// The change of the force on atom j by a displacement.
static void response_of(const double *forces, const double *at_rest, int64_t j, double change[3]) {
    for (int k = 0; k < 3; k++)
        change[k] = forces[3 * j + k] - at_rest[3 * j + k];
}

static void fit(vz_force_constants *constants, const double *forces, const double *at_rest) {
    const vz_displacements *set = &constants->displacements;
    const int64_t total = set->atoms.total;
    VZ_AUTO_FREE int64_t *images = VZ_NEW(int64_t, total);
    for (int64_t d = 0; d < set->count; d++)
        for (int o = 0; o < set->operation_count; o++) {
            double weights[3], change[3];
            const int64_t i =
                vz_displacements_image(set, &set->of[d], set->operations[o], weights, images);
            for (int64_t j = 0; j < total; j++) {
                response_of(forces + 3 * d * total, at_rest, j, change);
                for (int b = 0; b < 3; b++) {
                    const double turned = vz_dot(set->operations[o]->rotation.m[b], change);
                    for (int a = 0; a < 3; a++)
                        constants->second[i * total + images[j]].m[a][b] -= weights[a] * turned;
                }
            }
        }
}

static double roughness_of(const vz_force_constants *constants, const double *forces,
                           const double *at_rest) {
    const vz_displacements *set = &constants->displacements;
    const int64_t total = set->atoms.total;
    double largest = 0, residual = 0;
    VZ_AUTO(vz_buffer_free) vz_buffer vectors = {0};
    for (int64_t d = 0; d < set->count; d++)
        for (int64_t j = 0; j < total; j++) {
            double change[3];
            response_of(forces + 3 * d * total, at_rest, j, change);
            largest = fmax(largest, vz_norm(change));
            for (int a = 0; a < 3; a++)
                vz_add_scaled(change, set->of[d].vector[a],
                              constants->second[set->of[d].atom / set->cells * total + j].m[a]);
            if (vz_norm(change) > residual && j != set->of[d].atom &&
                vz_displacements_nearest(set, set->of[d].atom, j, constants->range, &vectors))
                residual = vz_norm(change);
        }
    return largest > 0 ? residual / largest : 0;
}

static bool was_displaced(const vz_displacements *set, int64_t i) {
    return set->inverse_coverage[i].m[0][0] > 0;
}

// The averages remove part of the differences' error. The sum rule then sets each atom's own block,
// of which only the symmetric part matters.
static void impose_rules(vz_force_constants *constants) {
    const vz_displacements *set = &constants->displacements;
    const int64_t total = set->atoms.total;
    VZ_AUTO(vz_buffer_free) vz_buffer vectors = {0};
    for (int64_t i = 0; i < set->group->primitive.total; i++) {
        vz_tensor *row = constants->second + i * total, sum = {{{0}}};
        for (int64_t j = 0; j < total && was_displaced(set, i); j++) {
            const vz_crystal_site site = vz_displacements_site(set, j),
                                  back = {i, {-site.cell[0], -site.cell[1], -site.cell[2]}};
            vz_tensor *reverse =
                &constants->second[site.atom * total + vz_displacements_atom(set, back)];
            if (!vz_displacements_nearest(set, i * set->cells, j, constants->range, &vectors)) {
                row[j] = (vz_tensor){{{0}}};
            } else if (was_displaced(set, site.atom)) {
                row[j] = vz_tensor_add((vz_tensor){{{0}}}, 0.5,
                                       vz_tensor_add(row[j], 1, vz_tensor_transpose(*reverse)));
                *reverse = vz_tensor_transpose(row[j]);
            }
            sum = vz_tensor_add(sum, 1, row[j]);
        }
        row[i * set->cells] = vz_tensor_add(row[i * set->cells], -0.5,
                                            vz_tensor_add(sum, 1, vz_tensor_transpose(sum)));
    }
}

vz_status vz_force_constants_find(vz_statics *job, const vz_space_group *group,
                                  vz_supercell supercell, vz_displacement_rules rules, double range,
                                  vz_force_constants *constants) {
    *constants = (vz_force_constants){vz_displacements_choose(group, supercell, rules), range};
    const vz_displacements *set = &constants->displacements;
    // The error of an Ewald sum depends on the cell, and would not cancel against another's.
    const bool is_own = !isfinite(range);
    const double *unmoved, *forces;
    VZ_TRY(
        vz_displaced_forces(job, is_own ? &set->atoms : &group->primitive, NULL, 0, 1, &unmoved));
    VZ_AUTO_FREE double *at_rest = VZ_NEW(double, 3 * set->atoms.total);
    for (int64_t j = 0; j < set->atoms.total; j++)
        memcpy(at_rest + 3 * j, unmoved + 3 * (is_own ? j : j / set->cells), sizeof(double[3]));
    VZ_TRY(vz_displaced_forces(job, &set->atoms, set->of, 1, set->count, &forces));
    constants->second = VZ_NEW(vz_tensor, group->primitive.total * set->atoms.total);
    fit(constants, forces, at_rest);
    constants->roughness = roughness_of(constants, forces, at_rest);
    impose_rules(constants);
    return VZ_OK;
}

void vz_force_constants_free(vz_force_constants *constants) {
    vz_displacements_free(&constants->displacements);
    free(constants->second);
    constants->second = NULL;
}

// How many atoms are equivalent to each, once one atom is displaced. The first of them stands for
// all, and the others get 0, as do the atoms out of range. The caller frees the numbers.
static double *partners_of(const vz_displacements *set, const vz_displacement *one, double range) {
    const int64_t total = set->atoms.total;
    VZ_AUTO_FREE int64_t *images = VZ_NEW(int64_t, total), *firsts = VZ_NEW(int64_t, total);
    for (int64_t j = 0; j < total; j++)
        firsts[j] = j;
    for (int o = 0; o < set->operation_count; o++) {
        const vz_space_operation *operation = set->operations[o];
        double change[3];
        const int64_t i = vz_displacements_image(set, one, operation, change, images);
        for (int k = 0; k < 3; k++)
            change[k] = vz_dot(operation->rotation.m[k], one->vector) - one->vector[k];
        if (i == one->atom / set->cells && vz_norm(change) < 1e-5 * vz_norm(one->vector))
            for (int64_t j = 0; j < total; j++)
                firsts[j] = VZ_MIN(firsts[j], images[j]);
    }
    double *counts = VZ_NEW(double, total);
    VZ_AUTO(vz_buffer_free) vz_buffer vectors = {0};
    for (int64_t j = 0; j < total; j++)
        counts[firsts[j]] += vz_displacements_nearest(set, one->atom, j, range, &vectors) > 0;
    return counts;
}

// The response to one displacement is the second-order constants around it. Each partner moves
// along x, y and z, forth and back.
static vz_status add_third_order(vz_statics *job, const vz_displacements *set,
                                 const vz_displacement *one, double range, vz_tensor (*third)[3]) {
    const int64_t total = set->atoms.total;
    const double length = vz_norm(one->vector);
    VZ_AUTO_FREE double *counts = partners_of(set, one, range);
    VZ_AUTO_FREE vz_displacement(*moves)[2] = vz_alloc(6 * (size_t)total, sizeof *moves);
    int64_t tasks = 0;
    for (int64_t j = 0; j < total; j++)
        for (int n = 0; n < 6 && counts[j] > 0; n++, tasks++) {
            moves[tasks][0] = *one;
            moves[tasks][1].atom = j;
            moves[tasks][1].vector[n / 2] = n % 2 ? -length : length;
        }
    const double *forces;
    VZ_TRY(vz_displaced_forces(job, &set->atoms, *moves, 2, tasks, &forces));
    VZ_AUTO_FREE int64_t *images = VZ_NEW(int64_t, total);
    for (int o = 0; o < set->operation_count; o++) {
        double weights[3];
        const int64_t i = vz_displacements_image(set, one, set->operations[o], weights, images);
        for (int64_t task = 0; task < tasks; task += 6)
            for (int64_t k = 0, j = moves[task][1].atom; k < total; k++) {
                vz_tensor second;
                for (int n = 0; n < 9; n++) {
                    const double *forth = forces + 3 * ((task + 2 * (n / 3)) * total + k) + n % 3;
                    second.m[n / 3][n % 3] = (forth[3 * total] - *forth) / (2 * length);
                }
                second = vz_tensor_along(set->operations[o]->rotation, second);
                vz_tensor *sums = third[(i * total + images[j]) * total + images[k]];
                for (int a = 0; a < 3; a++)
                    sums[a] = vz_tensor_add(sums[a], counts[j] * weights[a], second);
            }
    }
    return VZ_OK;
}

vz_status vz_third_order_find(vz_statics *job, const vz_force_constants *constants, double length,
                              vz_tensor (**third)[3]) {
    const vz_displacements *second = &constants->displacements;
    const vz_displacement_rules rules = {fmax(THIRD_ORDER_LENGTH, length), true, true};
    VZ_AUTO(vz_displacements_free)
    vz_displacements set = vz_displacements_choose(second->group, second->supercell, rules);
    *third =
        vz_alloc(set.group->primitive.count * set.atoms.count * set.atoms.count, sizeof **third);
    job->series.expected_batches += (size_t)set.count;
    for (int64_t d = 0; d < set.count; d++)
        VZ_TRY(add_third_order(job, &set, &set.of[d], constants->range, *third));
    return VZ_OK;
}
