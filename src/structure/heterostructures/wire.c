#include "structure/heterostructures/wire.h"

#include <string.h>

// The edges of the cells along x, y and z, as lattice vectors in quarters of the cubic cell's edge.
static const int frames[3][3][3] = {{{4, 0, 0}, {0, 4, 0}, {0, 0, 4}},    // [100]
                                    {{0, 0, 4}, {2, -2, 0}, {2, 2, 0}},   // [110]
                                    {{2, -2, 0}, {2, 2, -4}, {4, 4, 4}}}; // [111]

enum { REACH = 8, SPAN = 2 * REACH + 1 }; // quarters; no cell extends further along a cubic axis

static int dot(const int a[3], const int b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

// One sublattice has even coordinates whose sum is a multiple of 4. The other lies (1, 1, 1) on.
static bool is_site(const int point[3]) {
    const int odd = point[0] % 2 != 0;
    return (point[1] - odd) % 2 == 0 && (point[2] - odd) % 2 == 0 &&
           (point[0] + point[1] + point[2] - 3 * odd) % 4 == 0;
}

// The number of indices that are not zero, if all those are ±1, and else 0.
static int kind_of(vz_reals axis) {
    int ones = 0, zeros = 0;
    for (int k = 0; k < axis.count; k++) {
        ones += fabs(axis.values[k]) == 1;
        zeros += axis.values[k] == 0;
    }
    return axis.count == 0 ? 1 : ones + zeros == 3 ? ones : 0;
}

vz_status vz_wire_cell_along(vz_reals axis, double lattice_constant, vz_wire_cell *cell) {
    const int kind = kind_of(axis);
    VZ_REQUIRE(kind > 0, "axis: expected [1,0,0], [1,1,0] or [1,1,1]");
    const int(*frame)[3] = frames[kind - 1];
    *cell = (vz_wire_cell){0};
    for (int a = 0; a < 3; a++)
        cell->edges[a] = lattice_constant / 4 * sqrt(dot(frame[a], frame[a]));
    for (int n = 0; n < SPAN * SPAN * SPAN; n++) {
        const int point[3] = {n / SPAN / SPAN - REACH, n / SPAN % SPAN - REACH, n % SPAN - REACH};
        bool is_inside = is_site(point);
        double site[3];
        for (int a = 0; a < 3; a++) {
            const int along = dot(point, frame[a]), whole = dot(frame[a], frame[a]);
            is_inside = is_inside && along >= 0 && along < whole;
            site[a] = cell->edges[a] * along / whole;
        }
        if (is_inside)
            memcpy(cell->sites[cell->site_count++], site, sizeof site);
    }
    return VZ_OK;
}

static void visit_period(const vz_wire_cell *cell, double radius, int64_t period, vz_sites *sites) {
    const int nx = (int)(radius / cell->edges[0]) + 1, ny = (int)(radius / cell->edges[1]) + 1;
    for (int i = -nx; i <= nx; i++)
        for (int j = -ny; j <= ny; j++)
            for (int s = 0; s < cell->site_count; s++) {
                const double site[3] = {cell->sites[s][0] + i * cell->edges[0],
                                        cell->sites[s][1] + j * cell->edges[1],
                                        cell->sites[s][2] + (double)period * cell->edges[2]};
                if (hypot(site[0], site[1]) <= radius + 1e-9)
                    vz_sites_visit(sites, site);
            }
}

void vz_shape_wire(const vz_wire_cell *cell, double radius, int64_t periods, vz_sites *sites) {
    vz_sites section = {0};
    visit_period(cell, radius, 0, &section);
    const int64_t each = VZ_MAX(section.count, 1);
    for (sites->count = sites->first / each * each; sites->count < sites->end;)
        visit_period(cell, radius, sites->count / each, sites);
    sites->count = periods * each;
}
