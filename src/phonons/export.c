#include "phonons/export.h"

#include "core/elements.h"
#include "core/units.h"
#include "io/output.h"

enum { VERSION = 1 };

static void print_rows(vz_buffer *text, const char *indent, vz_tensor rows) {
    for (int a = 0; a < 3; a++)
        vz_buffer_print(text, "%s- [%.15f, %.15f, %.15f]\n", indent, rows.m[a][0], rows.m[a][1],
                        rows.m[a][2]);
}

// Its columns are the primitive vectors in fractions of the given ones, with the same handedness.
static vz_tensor primitive_matrix(const vz_space_group *group) {
    if (group->primitive.count == group->given.count)
        return VZ_IDENTITY;
    vz_tensor given;
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 3; b++)
            given.m[a][b] = (double)group->given_cell[a][b];
    double area[3];
    vz_cross(given.m[0], given.m[1], area);
    return vz_tensor_add((vz_tensor){{{0}}}, copysign(1, vz_dot(area, given.m[2])),
                         vz_tensor_transpose(vz_tensor_inverse(given)));
}

// phonopy's primitive cell has the first atom of each sublattice.
static void print_dipoles(const vz_harmonic *model, vz_buffer *text) {
    const vz_space_group *group = &model->group;
    VZ_AUTO_FREE bool *is_printed = VZ_NEW(bool, group->primitive.count);
    vz_buffer_print(text, "nac:\n  unit_conversion_factor: %.8g\n  born_effective_charge:\n",
                    VZ_COULOMB);
    for (const vz_crystal_site *site = group->sites; site < group->sites + group->given.count;
         site++) {
        if (is_printed[site->atom])
            continue;
        is_printed[site->atom] = true;
        vz_buffer_print(text, "  -\n");
        print_rows(text, "    ", model->polar.born_charges[site->atom]);
    }
    vz_buffer_print(text, "  dielectric_constant:\n");
    print_rows(text, "  ",
               vz_tensor_add((vz_tensor){{{0}}}, pow(model->polar.born_scale, 2), VZ_IDENTITY));
}

static vz_status write_cell(vz_comm comm, const vz_harmonic *model, const char *path) {
    const vz_structure *given = &model->group.given;
    const vz_tensor vectors = vz_tensor_of(given->cell.vectors),
                    duals = vz_tensor_transpose(vz_tensor_inverse(vectors));
    VZ_AUTO(vz_buffer_free) vz_buffer text = {0};
    vz_buffer_print(&text,
                    "# Verlitz cell for phonopy, version %d\n"
                    "supercell_matrix:\n- [%lld, 0, 0]\n- [0, %lld, 0]\n- [0, 0, %lld]\n"
                    "primitive_matrix:\n",
                    VERSION, (long long)model->multiples[0], (long long)model->multiples[1],
                    (long long)model->multiples[2]);
    print_rows(&text, "", primitive_matrix(&model->group));
    vz_buffer_print(&text, "unit_cell:\n  lattice:\n");
    print_rows(&text, "  ", vectors);
    vz_buffer_print(&text, "  points:\n");
    for (const vz_atom *atom = given->atoms; atom < given->atoms + given->count; atom++)
        vz_buffer_print(&text,
                        "  - symbol: \"%s\"\n    coordinates: [%.15f, %.15f, %.15f]\n"
                        "    mass: %.10f\n",
                        vz_element_symbol(atom->element), vz_dot(duals.m[0], atom->position),
                        vz_dot(duals.m[1], atom->position), vz_dot(duals.m[2], atom->position),
                        atom->mass);
    if (model->polar.born_charges)
        print_dipoles(model, &text);
    return vz_output_save(comm, path, &text);
}

// phonopy's supercell has all copies of the first given atom, then those of the second, and so on.
// Its primitive cell has the first atom of each sublattice. Sets our number for each of its atoms,
// as seen from primitive atom i, and returns its number for that one.
static int64_t renumber(const vz_harmonic *model, int64_t i, int64_t *ours) {
    const vz_space_group *group = &model->group;
    const vz_supercell copies = vz_supercell_diagonal(model->multiples);
    const int64_t size = vz_supercell_size(&copies);
    int64_t home = 0;
    while (group->sites[home].atom != i)
        home++;
    for (int64_t j = 0; j < group->given.total * size; j++) {
        int64_t copy[3];
        vz_supercell_point(&copies, j % size, copy);
        vz_crystal_site site = group->sites[j / size];
        for (int a = 0; a < 3; a++) {
            site.cell[a] -= group->sites[home].cell[a];
            for (int b = 0; b < 3; b++)
                site.cell[a] += copy[b] * group->given_cell[b][a];
        }
        ours[j] = vz_displacements_atom(&model->constants.displacements, site);
    }
    return home * size;
}

// The blocks are laid out as in force_constants.h.
static vz_status write_order(vz_comm comm, const vz_harmonic *model, int order,
                             const vz_tensor *blocks, const char *path) {
    const int64_t count = model->group.primitive.total,
                  total = model->constants.displacements.atoms.total,
                  row = order == 2 ? 1 : 3 * total; // blocks for each pair
    const char *name = order == 2 ? "/force_constants" : "/fc3";
    const vz_h5_shape shape = order == 2 ? (vz_h5_shape){4, {count, total, 3, 3}}
                                         : (vz_h5_shape){6, {count, total, total, 3, 3, 3}};
    VZ_AUTO_FREE char *draft = vz_output_draft(path);
    VZ_AUTO_FREE int64_t *ours = VZ_NEW(int64_t, total), *homes = VZ_NEW(int64_t, count);
    VZ_AUTO_FREE vz_tensor *sorted = VZ_NEW(vz_tensor, total * row);
    vz_h5 *file;
    VZ_TRY(vz_h5_open(comm, draft, VZ_H5_CREATE, &file));
    vz_h5_set_format(file, "Verlitz force constants", VERSION);
    vz_h5_create(file, name, VZ_H5_DOUBLE, shape);
    for (int64_t i = 0; i < count; i++) {
        homes[i] = renumber(model, i, ours);
        for (int64_t j = 0; j < total; j++) {
            const vz_tensor *pair = blocks + (i * total + ours[j]) * row;
            for (int64_t n = 0; n < row; n++)
                sorted[j * row + n] = order == 2 ? *pair : pair[3 * ours[n / 3] + n % 3];
        }
        vz_h5_block block = {{i}, {comm.rank == 0}};
        for (int axis = 1; axis < shape.rank; axis++)
            block.count[axis] = shape.sizes[axis];
        vz_h5_write(file, name, VZ_H5_DOUBLE, shape.rank, block, sorted);
    }
    vz_h5_create(file, "/p2s_map", VZ_H5_INT64, (vz_h5_shape){1, {count}});
    vz_h5_write(file, "/p2s_map", VZ_H5_INT64, 1, (vz_h5_block){{0}, {comm.rank ? 0 : count}},
                homes);
    return vz_output_commit(comm, vz_h5_close(&file), path, NULL);
}

vz_status vz_export_force_constants(vz_statics *job, const vz_harmonic *model,
                                    const vz_export_paths *paths) {
    if (paths->third) {
        VZ_AUTO_FREE vz_tensor(*third)[3] = NULL;
        VZ_TRY(vz_third_order_find(job, &model->constants, model->displacement, &third));
        VZ_TRY(write_order(job->comm, model, 3, *third, paths->third));
    }
    VZ_TRY(write_order(job->comm, model, 2, model->constants.second, paths->second));
    return write_cell(job->comm, model, paths->cell);
}
