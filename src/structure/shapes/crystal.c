#include "structure/shapes/crystal.h"

#include "core/elements.h"
#include "core/memory.h"
#include "core/vector.h"

#include <string.h>

#define IDEAL_C_OVER_A 1.632993161855452 // √(8/3)

// Measured lattice constants; the noble gases' are those of the cold solid.
static const struct {
    char symbol[3];
    vz_crystal crystal;
} measured[] = {
    {"Li", {VZ_BCC, 3.51, 0}},      {"Be", {VZ_HCP, 2.286, 1.568}}, {"C", {VZ_DIAMOND, 3.567, 0}},
    {"Ne", {VZ_FCC, 4.46, 0}},      {"Na", {VZ_BCC, 4.291, 0}},     {"Mg", {VZ_HCP, 3.209, 1.624}},
    {"Al", {VZ_FCC, 4.050, 0}},     {"Si", {VZ_DIAMOND, 5.431, 0}}, {"Ar", {VZ_FCC, 5.31, 0}},
    {"K", {VZ_BCC, 5.328, 0}},      {"Ca", {VZ_FCC, 5.588, 0}},     {"Sc", {VZ_HCP, 3.309, 1.594}},
    {"Ti", {VZ_HCP, 2.951, 1.587}}, {"V", {VZ_BCC, 3.03, 0}},       {"Cr", {VZ_BCC, 2.885, 0}},
    {"Fe", {VZ_BCC, 2.867, 0}},     {"Co", {VZ_HCP, 2.507, 1.623}}, {"Ni", {VZ_FCC, 3.524, 0}},
    {"Cu", {VZ_FCC, 3.615, 0}},     {"Zn", {VZ_HCP, 2.665, 1.856}}, {"Ge", {VZ_DIAMOND, 5.658, 0}},
    {"Kr", {VZ_FCC, 5.64, 0}},      {"Sr", {VZ_FCC, 6.085, 0}},     {"Y", {VZ_HCP, 3.648, 1.571}},
    {"Zr", {VZ_HCP, 3.232, 1.593}}, {"Nb", {VZ_BCC, 3.300, 0}},     {"Mo", {VZ_BCC, 3.147, 0}},
    {"Ru", {VZ_HCP, 2.706, 1.582}}, {"Rh", {VZ_FCC, 3.803, 0}},     {"Pd", {VZ_FCC, 3.891, 0}},
    {"Ag", {VZ_FCC, 4.086, 0}},     {"Cd", {VZ_HCP, 2.979, 1.886}}, {"Sn", {VZ_DIAMOND, 6.489, 0}},
    {"Xe", {VZ_FCC, 6.13, 0}},      {"Ba", {VZ_BCC, 5.028, 0}},     {"Hf", {VZ_HCP, 3.196, 1.581}},
    {"Ta", {VZ_BCC, 3.303, 0}},     {"W", {VZ_BCC, 3.165, 0}},      {"Re", {VZ_HCP, 2.761, 1.615}},
    {"Os", {VZ_HCP, 2.734, 1.579}}, {"Ir", {VZ_FCC, 3.839, 0}},     {"Pt", {VZ_FCC, 3.924, 0}},
    {"Au", {VZ_FCC, 4.078, 0}},     {"Pb", {VZ_FCC, 4.951, 0}},
};

bool vz_crystal_of_element(int element, vz_crystal *crystal) {
    for (size_t m = 0; m < VZ_COUNT(measured); m++)
        if (strcmp(measured[m].symbol, vz_element_symbol(element)) == 0) {
            *crystal = measured[m].crystal;
            if (crystal->kind != VZ_HCP)
                crystal->c_over_a = IDEAL_C_OVER_A;
            return true;
        }
    return false;
}

vz_crystal vz_crystal_convert(vz_crystal crystal, vz_crystal_kind kind) {
    const double bond[] = {
        [VZ_FCC] = sqrt(0.5), [VZ_BCC] = sqrt(3) / 2, [VZ_HCP] = 1, [VZ_DIAMOND] = sqrt(3) / 4};
    crystal.constant *= bond[crystal.kind] / bond[kind];
    crystal.kind = kind;
    return crystal;
}

static vz_unit_cell hexagonal_cell(vz_crystal crystal) {
    const double a = crystal.constant, c = a * crystal.c_over_a;
    return (vz_unit_cell){{{a, 0, 0}, {-a / 2, a * sqrt(3) / 2, 0}, {0, 0, c}},
                          {{0, 0, 0}, {0, a / sqrt(3), c / 2}},
                          2};
}

vz_unit_cell vz_crystal_conventional(vz_crystal crystal) {
    if (crystal.kind == VZ_HCP)
        return hexagonal_cell(crystal);
    const double a = crystal.constant, h = a / 2;
    if (crystal.kind == VZ_BCC)
        return (vz_unit_cell){{{a, 0, 0}, {0, a, 0}, {0, 0, a}}, {{0, 0, 0}, {h, h, h}}, 2};
    vz_unit_cell cell = {{{a, 0, 0}, {0, a, 0}, {0, 0, a}},
                         {{0, 0, 0}, {0, h, h}, {h, 0, h}, {h, h, 0}},
                         crystal.kind == VZ_FCC ? 4 : 8};
    for (int s = 4; s < cell.site_count; s++)
        for (int k = 0; k < 3; k++)
            cell.sites[s][k] = cell.sites[s - 4][k] + a / 4;
    return cell;
}

static vz_unit_cell primitive_cell(vz_crystal crystal) {
    const double h = crystal.constant / 2;
    if (crystal.kind == VZ_HCP)
        return hexagonal_cell(crystal);
    if (crystal.kind == VZ_BCC)
        return (vz_unit_cell){{{-h, h, h}, {h, -h, h}, {h, h, -h}}, {{0}}, 1};
    const double q = crystal.kind == VZ_DIAMOND ? h / 2 : 0;
    return (vz_unit_cell){{{0, h, h}, {h, 0, h}, {h, h, 0}}, {{0, 0, 0}, {q, q, q}}, q > 0 ? 2 : 1};
}

static void swap_vectors(double a[3], double b[3]) {
    double kept[3];
    memcpy(kept, a, sizeof kept);
    memcpy(a, b, sizeof kept);
    memcpy(b, kept, sizeof kept);
}

// Euclid's algorithm on the vectors' heights above the plane leaves two of them in it.
static void lay_in_plane(double vectors[3][3], const double normal[3]) {
    for (int a = 0; a < 2; a++)
        while (fabs(vz_dot(vectors[a], normal)) > 1e-6) {
            const double ratio = vz_dot(vectors[2], normal) / vz_dot(vectors[a], normal);
            vz_add_scaled(vectors[2], -rint(ratio), vectors[a]);
            swap_vectors(vectors[a], vectors[2]);
        }
    if (vz_dot(vectors[2], normal) < 0)
        vz_add_scaled(vectors[2], -2, vectors[2]);
}

void vz_plane_basis(double outer[3][3], const double miller[3], double vectors[3][3],
                    double axes[3][3]) {
    memset(axes, 0, sizeof(double[3][3]));
    double *normal = axes[2];
    for (int a = 0; a < 3; a++) {
        double reciprocal[3];
        vz_cross(outer[(a + 1) % 3], outer[(a + 2) % 3], reciprocal);
        vz_add_scaled(normal, vz_dot(reciprocal, outer[a]) < 0 ? -miller[a] : miller[a],
                      reciprocal);
    }
    vz_normalise(normal);
    lay_in_plane(vectors, normal);

    vz_cell plane = {.periodic = {true, true, false}};
    memcpy(plane.vectors, vectors, sizeof plane.vectors);
    memcpy(vectors, vz_cell_lattice(&plane).vectors, 2 * sizeof vectors[0]);
    vz_add_scaled(axes[0], 1 / vz_norm(vectors[0]), vectors[0]);
    vz_cross(normal, axes[0], axes[1]);
    if (vz_dot(vectors[1], axes[1]) < 0)
        vz_add_scaled(vectors[1], -2, vectors[1]);
}

vz_unit_cell vz_crystal_layer(vz_crystal crystal, const double miller[3]) {
    vz_unit_cell outer = vz_crystal_conventional(crystal), cell = primitive_cell(crystal);
    double axes[3][3];
    const double *normal = axes[2];
    vz_plane_basis(outer.vectors, miller, cell.vectors, axes);

    // A second site joins the nearer layer, so that diamond's (111) ends in whole bilayers.
    const double layers = vz_dot(cell.sites[1], normal) / vz_dot(cell.vectors[2], normal);
    vz_add_scaled(cell.sites[1], -rint(layers - 1e-6), cell.vectors[2]);

    vz_unit_cell rotated = {.site_count = cell.site_count};
    for (int k = 0; k < 3; k++) {
        for (int a = k; a < 3; a++)
            rotated.vectors[a][k] = vz_dot(cell.vectors[a], axes[k]);
        rotated.sites[1][k] = vz_dot(cell.sites[1], axes[k]);
    }
    return rotated;
}
