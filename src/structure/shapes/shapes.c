#include "structure/shapes/shapes.h"

#include "core/vector.h"

#include <stdlib.h>
#include <string.h>

void vz_sites_visit(vz_sites *sites, const double position[3]) {
    if (sites->count >= sites->first && sites->count < sites->end)
        memcpy(sites->positions[sites->count - sites->first], position, sizeof(double[3]));
    sites->count++;
}

typedef struct {
    double x[3];
} point;

// Site n of a block that has `repeats` cells along each direction.
static point block_site(const vz_unit_cell *cell, const int64_t repeats[3], int64_t n) {
    point site;
    memcpy(site.x, cell->sites[n % cell->site_count], sizeof site.x);
    n /= cell->site_count;
    for (int a = 2; a >= 0; n /= repeats[a--])
        vz_add_scaled(site.x, (double)(n % repeats[a]), cell->vectors[a]);
    return site;
}

static int64_t block_size(const vz_unit_cell *cell, const int64_t repeats[3]) {
    return repeats[0] * repeats[1] * repeats[2] * cell->site_count;
}

void vz_shape_block(const vz_unit_cell *cell, const int64_t repeats[3], vz_sites *sites) {
    for (sites->count = sites->first; sites->count < sites->end;)
        vz_sites_visit(sites, block_site(cell, repeats, sites->count).x);
    sites->count = block_size(cell, repeats);
}

void vz_shape_slab(const vz_unit_cell *layer, const int64_t repeats[3], double bottom,
                   vz_sites *sites) {
    vz_shape_block(layer, repeats, sites);
    for (int64_t i = 0; i < sites->end - sites->first; i++) {
        double *x = sites->positions[i];
        x[2] += bottom - fmin(layer->sites[1][2], 0);
        for (int a = 1; a >= 0; a--) { // the cell is lower triangular
            const double skew = a == 0 ? x[1] * layer->vectors[1][0] / layer->vectors[1][1] : 0;
            const double length = (double)repeats[a] * layer->vectors[a][a];
            vz_add_scaled(x, -(double)repeats[a] * floor((x[a] - skew) / length + 1e-9),
                          layer->vectors[a]);
        }
    }
}

void vz_shape_sphere(const vz_unit_cell *cell, double radius, vz_sites *sites) {
    int64_t repeats[3];
    double corner[3] = {0};
    for (int a = 0; a < 3; a++) {
        const double half = ceil(1.16 * radius / vz_norm(cell->vectors[a])) + 1; // hcp needs 2/√3
        repeats[a] = 2 * (int64_t)half;
        vz_add_scaled(corner, -half, cell->vectors[a]);
    }
    for (int64_t n = 0; n < block_size(cell, repeats); n++) {
        point site = block_site(cell, repeats, n);
        vz_add_scaled(site.x, 1, corner);
        if (vz_norm(site.x) <= radius + 1e-9)
            vz_sites_visit(sites, site.x);
    }
}

// Visits i·a + j·b + k·c.
static void visit_sum(vz_sites *sites, int i, const point *a, int j, const point *b, int k,
                      const point *c) {
    double site[3] = {0};
    vz_add_scaled(site, i, a->x);
    vz_add_scaled(site, j, b->x);
    vz_add_scaled(site, k, c->x);
    vz_sites_visit(sites, site);
}

static bool adjacent(const point *a, const point *b) {
    return vz_dot(a->x, b->x) > 0;
}

// Each site of a shell is a vertex, lies inside one edge, or lies inside one face.
static void visit_shell(vz_sites *sites, const point vertices[12], int n) {
    for (const point *a = vertices; a < vertices + 12; a++) {
        visit_sum(sites, n, a, 0, a, 0, a);
        for (const point *b = a + 1; b < vertices + 12; b++) {
            if (!adjacent(a, b))
                continue;
            for (int j = 1; j < n; j++)
                visit_sum(sites, n - j, a, j, b, 0, b);
            for (const point *c = b + 1; c < vertices + 12; c++)
                for (int j = 1; j < n && adjacent(a, c) && adjacent(b, c); j++)
                    for (int k = 1; j + k < n; k++)
                        visit_sum(sites, n - j - k, a, j, b, k, c);
        }
    }
}

void vz_shape_icosahedron(int shells, double bond, vz_sites *sites) {
    // The cyclic permutations of (0, ±1, ±φ), one bond from the centre.
    const double golden = (1 + sqrt(5)) / 2, scale = bond / hypot(1, golden);
    point vertices[12] = {{{0}}};
    for (int v = 0; v < 12; v++) {
        vertices[v].x[(v / 4 + 1) % 3] = v & 1 ? -scale : scale;
        vertices[v].x[(v / 4 + 2) % 3] = (v & 2 ? -scale : scale) * golden;
    }
    vz_sites_visit(sites, (double[3]){0});
    for (int n = 1; n < shells; n++)
        visit_shell(sites, vertices, n);
}

// `length` sites, one bond apart along z and centred on the plane z = 0.
static void visit_column(vz_sites *sites, double x, double y, int length, double bond) {
    if (sites->count >= sites->end || sites->count + length <= sites->first) {
        sites->count += length;
        return;
    }
    for (int k = 0; k < length; k++)
        vz_sites_visit(sites, (double[3]){x, y, bond * (k - 0.5 * (length - 1))});
}

// Five wedges of columns share the axis; a column n steps from it is n sites shorter.
void vz_shape_decahedron(int width, int height, int depth, double bond, vz_sites *sites) {
    const int rings = width + 2 * depth, axis = rings + height - 1, reach = rings - depth;
    const double step = bond * sqrt(3) / 2;
    visit_column(sites, 0, 0, axis, bond);
    for (int wedge = 0; wedge < 5; wedge++) {
        const double from = 2 * M_PI * wedge / 5, to = 2 * M_PI * (wedge + 1) / 5;
        for (int i = 1; i < reach; i++)
            for (int j = 0; j < reach && i + j < rings; j++)
                visit_column(sites, step * (i * cos(from) + j * cos(to)),
                             step * (i * sin(from) + j * sin(to)), axis - i - j, bond);
    }
}

void vz_shape_octahedron(int edge, int truncation, double bond, vz_sites *sites) {
    const int tip = edge - 1, cut = tip - truncation; // in half lattice constants
    const double half = bond / sqrt(2);
    for (int i = -cut; i <= cut; i++)
        for (int j = -cut; j <= cut; j++) {
            const int height = tip - abs(i) - abs(j);
            for (int k = -height; k <= height; k += 2)
                if (abs(k) <= cut)
                    vz_sites_visit(sites, (double[3]){half * i, half * j, half * k});
        }
}
