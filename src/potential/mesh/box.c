#include "potential/mesh/box.h"

#include "core/tensor.h"

#include <string.h>

#define WIDEST_SPACING 4.0 // Å; it bounds the charge at a point, which is summed in fixed point
#define MOST_POINTS 2e9

// The rms error of the force on a unit charge among others at random places.
//
// The mesh confuses a wave k along an axis with its alias k − 2π/h, which the splines weaken by
// ε = (k/(2π/h − k))⁸; waves beyond π/h are lost. That gives each pair a random error, and each
// charge a force on itself. The integrals across the axis are replaced by upper bounds.
static double force_error(double alpha, double spacing) {
    enum { STEPS = 48 };
    const double alias = 2 * M_PI / spacing, step = fmin(alias, 12 * alpha) / STEPS;
    double pairs = 0, self = 0;
    for (int n = 0; n < STEPS; n++) {
        const double k = (n + 0.5) * step, x = k * k / (4 * alpha * alpha), gauss = exp(-x);
        const double leak = fmin(vz_mesh_power(k / (alias - k)), 1);
        pairs += gauss * gauss / (k * k * (2 * x + 1)) * leak * leak *
                 (k * k + (alias - k) * (alias - k));
        self += gauss / x * leak;
    }
    self *= alias * step / M_PI;
    return sqrt(3 * (4 * VZ_MESH_DENSITY * pairs * step + self * self / 2));
}

double vz_mesh_spacing(const vz_mesh_settings *settings) {
    const double square = settings->charge * settings->charge;
    double fine = 0, coarse = fmin(WIDEST_SPACING, 1 / settings->alpha);
    for (int halving = 0; halving < 12; halving++) {
        const double middle = (fine + coarse) / 2;
        *(square * force_error(settings->alpha, middle) > settings->accuracy ? &coarse : &fine) =
            middle;
    }
    return (fine + coarse) / 2;
}

// The next even size with many factors of two, on which FFTW is up to three times as fast. Powers
// of two up to 128 are worth another eighth.
static int quick_size(double least) {
    const int octave = 1 << ilogb(least), step = octave < 64 ? octave / 4 : octave / 8;
    const int size = step * (int)ceil(least / step);
    return size <= 128 && 4 * size >= 7 * octave ? 2 * octave : size;
}

// The user's vectors, unless they are much longer than a reduced basis. That basis can jump under
// the smallest strain, and the energy would jump with it.
static vz_tensor choose_vectors(const vz_cell *cell) {
    const vz_lattice lattice = vz_cell_lattice(cell);
    vz_tensor given = vz_tensor_of(lattice.vectors);
    double excess = 1;
    for (int a = 0; a < 3; a++)
        if (cell->periodic[a]) {
            memcpy(given.m[a], cell->vectors[a], sizeof given.m[a]);
            excess *= vz_norm(cell->vectors[a]) / vz_norm(lattice.vectors[a]);
        }
    return excess < 1.9 ? given : vz_tensor_of(lattice.vectors);
}

vz_status vz_mesh_box_make(const vz_cell *cell, const vz_mesh_settings *settings, double spacing,
                           double period, vz_mesh_box *box) {
    vz_tensor vectors = choose_vectors(cell);
    const vz_tensor duals = vz_tensor_transpose(vz_tensor_inverse(vectors));
    double least[3];
    for (int a = 0; a < 3; a++) {
        // An oblique axis has longer aliases, and the error goes as the spacing's eighth power.
        const double length = vz_norm(vectors.m[a]), slant = length * vz_norm(duals.m[a]);
        least[a] = (cell->periodic[a] ? length : period) / spacing * sqrt(sqrt(sqrt(slant)));
        least[a] = least[a] < VZ_MESH_ORDER ? VZ_MESH_ORDER : least[a];
    }
    VZ_REQUIRE(
        least[0] * least[1] * least[2] < MOST_POINTS,
        "particle-mesh Ewald would need a mesh of %.0f × %.0f × %.0f points, and is limited to "
        "%g; take a smaller cell, a longer cutoff or a looser accuracy",
        least[0], least[1], least[2], MOST_POINTS);
    memset(box, 0, sizeof *box); // boxes are compared as bytes
    box->alpha = settings->alpha;
    box->omitted = vz_cell_periodic_count(cell) == 3 ? settings->omitted : 0;
    for (int a = 0; a < 3; a++) {
        box->points[a] = quick_size(least[a]);
        const double stretch = cell->periodic[a] ? 1 : box->points[a] * spacing;
        for (int k = 0; k < 3; k++) {
            vectors.m[a][k] *= stretch;
            box->duals[a][k] = duals.m[a][k] / stretch;
        }
    }
    double area[3];
    vz_cross(vectors.m[0], vectors.m[1], area);
    box->volume = fabs(vz_dot(area, vectors.m[2]));
    return VZ_OK;
}
