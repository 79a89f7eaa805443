#include "io/structure/cif/unit_cell.h"

#include "core/elements.h"

#include <string.h>

#define SAME 0.1    // Å; images this close are one atom, written with few digits
#define OVERLAP 0.5 // Å; less than any bond

enum { MOST_BINS = 32 }; // along a cell vector

// The atoms so far, chained by bins of fractional coordinates.
typedef struct {
    const vz_cell *cell;
    int bins[3];
    double reach[3]; // OVERLAP as a fraction of each vector
    int *first;      // of each bin, from 1
    vz_buffer next;  // ints: likewise, for each atom
    vz_buffer atoms; // of vz_cif_site
} filling;

static void free_filling(filling *cell) {
    free(cell->first);
    vz_buffer_free(&cell->next);
    vz_buffer_free(&cell->atoms);
}

static void apply(const vz_cif_operation *operation, const double x[3], double image[3]) {
    for (int a = 0; a < 3; a++)
        image[a] = vz_dot(operation->rotation[a], x) + operation->shift[a];
}

// Sets the shortest fractional step between two points, and returns its length in Å.
static double step_between(const vz_cell *cell, const double from[3], const double to[3],
                           double step[3]) {
    double cartesian[3] = {0};
    for (int a = 0; a < 3; a++) {
        step[a] = to[a] - from[a] - rint(to[a] - from[a]);
        vz_add_scaled(cartesian, step[a], cell->vectors[a]);
    }
    return vz_norm(cartesian);
}

// The mean of a point's images under the operations that almost keep it is kept exactly.
static void settle(const vz_cell *cell, const vz_cif_operation *operations, size_t count,
                   double x[3]) {
    double sum[3] = {0}, kept = 0;
    for (size_t n = 0; n < count; n++) {
        double image[3], step[3];
        apply(&operations[n], x, image);
        if (step_between(cell, x, image, step) < SAME) {
            vz_add_scaled(sum, 1, step);
            kept++;
        }
    }
    vz_add_scaled(x, 1 / fmax(kept, 1), sum);
}

static int bin_at(const filling *cell, const int place[3]) {
    int bin = 0;
    for (int a = 0; a < 3; a++)
        bin = bin * cell->bins[a] + (place[a] + cell->bins[a]) % cell->bins[a];
    return bin;
}

// The nearest atom, if one overlaps this point.
static const vz_cif_site *find_overlap(const filling *cell, const double x[3], double *distance) {
    const vz_cif_site *atoms = (const void *)cell->atoms.data, *nearest = NULL;
    int low[3], high[3], at[3];
    for (int a = 0; a < 3; a++) {
        low[a] = (int)floor((x[a] - cell->reach[a]) * cell->bins[a]);
        high[a] = (int)floor((x[a] + cell->reach[a]) * cell->bins[a]);
    }
    *distance = OVERLAP;
    if (!atoms)
        return NULL;
    for (at[0] = low[0]; at[0] <= high[0]; at[0]++)
        for (at[1] = low[1]; at[1] <= high[1]; at[1]++)
            for (at[2] = low[2]; at[2] <= high[2]; at[2]++)
                for (int n = cell->first[bin_at(cell, at)]; n;
                     n = ((int *)cell->next.data)[n - 1]) {
                    const double apart =
                        step_between(cell->cell, x, atoms[n - 1].x, (double[3]){0});
                    nearest = apart < *distance ? &atoms[n - 1] : nearest;
                    *distance = fmin(*distance, apart);
                }
    return nearest;
}

// Some files list sites that are images of each other, which is harmless.
static vz_status add_image(const char *path, filling *cell, vz_cif_site atom) {
    int place[3];
    for (int a = 0; a < 3; a++) {
        atom.x[a] -= floor(atom.x[a] + 1e-12);
        atom.x[a] = atom.x[a] < 1e-12 ? 0 : atom.x[a];
        place[a] = (int)(atom.x[a] * cell->bins[a]);
    }
    double distance;
    const vz_cif_site *other = find_overlap(cell, atom.x, &distance);
    if (other && other->element == atom.element && distance < SAME)
        return VZ_OK;
    VZ_REQUIRE(!other,
               "%s:%lld: symmetry puts this %s %.2f Å from the %s of line %lld; the site is "
               "disordered, or the space group's setting is wrong",
               path, (long long)atom.tag.line, vz_element_symbol((int)atom.element), distance,
               vz_element_symbol((int)other->element), (long long)other->tag.line);
    int *first = &cell->first[bin_at(cell, place)];
    vz_buffer_append(&cell->next, first, sizeof *first);
    vz_buffer_append(&cell->atoms, &atom, sizeof atom);
    *first = (int)(cell->atoms.size / sizeof atom);
    return VZ_OK;
}

vz_status vz_cif_fill_cell(const char *path, const vz_cell *cell, const vz_buffer *operations,
                           vz_buffer *sites) {
    const vz_cif_operation *all = (const void *)operations->data;
    const size_t count = operations->size / sizeof *all;
    VZ_AUTO(free_filling) filling filled = {cell};
    double duals[3][3];
    vz_cell_duals(cell, duals);
    for (int a = 0; a < 3; a++) {
        filled.reach[a] = fmin(OVERLAP * vz_norm(duals[a]), 0.5);
        filled.bins[a] = (int)fmin(fmax(0.25 / filled.reach[a], 1), MOST_BINS);
    }
    filled.first = VZ_NEW(int, filled.bins[0] * filled.bins[1] * filled.bins[2]);
    for (size_t at = 0; at < sites->size; at += sizeof(vz_cif_site)) {
        vz_cif_site *site = (vz_cif_site *)(sites->data + at), image = *site;
        settle(cell, all, count, site->x);
        for (size_t n = 0; n < count; n++) {
            apply(&all[n], site->x, image.x);
            VZ_TRY(add_image(path, &filled, image));
        }
    }
    const vz_buffer given = *sites;
    *sites = filled.atoms;
    filled.atoms = given;
    return VZ_OK;
}
