// The arithmetic of smooth particle-mesh Ewald that the CPU and devices share;
// potential/mesh/mesh.h describes the method.
#pragma once

#include "core/units.h"
#include "core/vector.h"
#include "physics/dynamics/site_grid.h"

enum { VZ_MESH_ORDER = 8 }; // a charge is spread over so many points along each axis

// A charge at n + t along an axis gives the point n + j the weight Σ_d VZ_MESH_SPLINE[d][j] t^d/7!,
// the cardinal B-spline. The mesh is thus shifted by three points, which changes nothing.
#define VZ_MESH_SPLINE                                                                             \
    {                                                                                              \
        {1, 120, 1191, 2416, 1191, 120, 1, 0}, {-7, -392, -1715, 0, 1715, 392, 7, 0},              \
            {21, 504, 315, -1680, 315, 504, 21, 0}, {-35, -280, 665, 0, -665, 280, 35, 0},         \
            {35, 0, -315, 560, -315, 0, 35, 0}, {-21, 84, -105, 0, 105, -84, 21, 0},               \
            {7, -42, 105, -140, 105, -42, 7, 0}, {                                                 \
            -1, 7, -21, 35, -35, 21, -7, 1                                                         \
        }                                                                                          \
    }
#define VZ_MESH_SPLINE_SCALE (1. / 5040)

// A charge's share of a point is below this fraction of it: the spline's peak, cubed, is 0.11.
#define VZ_MESH_LARGEST_WEIGHT 0.125

// The periodic box that the mesh fills.
typedef struct {
    int points[3];
    double duals[3][3]; // 1/Å; the reciprocal vectors over 2π
    double volume;      // Å³
    double alpha;       // 1/Å
    double omitted;     // Å²; see vz_mesh_settings
} vz_mesh_box;

// A position in mesh spacings, from 0 up to `points`. One that is not finite gets 0.
VZ_INLINE double vz_mesh_coordinate(const vz_mesh_box *box, int axis, const double position[3]) {
    const double periods = vz_dot(box->duals[axis], position);
    // Adding this and taking it off rounds to a whole number, without a call on any processor.
    const double rounder = 0x1.8p52, fraction = periods - (periods - 0.5 + rounder - rounder);
    const double place = fraction * box->points[axis];
    return place > 0 && place < box->points[axis] ? place : 0;
}

// The wave vector in 1/Å of an entry of the transformed mesh.
VZ_INLINE void vz_mesh_wave(const vz_mesh_box *box, const int entry[3], double k[3]) {
    k[0] = k[1] = k[2] = 0;
    for (int a = 0; a < 3; a++)
        vz_add_scaled(
            k, 2 * M_PI * (2 * entry[a] > box->points[a] ? entry[a] - box->points[a] : entry[a]),
            box->duals[a]);
}

// The potential in V of a wave of unit charge, 4π/V exp(−k²/4α²)/k². At k = 0 a uniform background
// cancels the pole, and leaves −π/Vα².
VZ_INLINE double vz_mesh_green(const vz_mesh_box *box, double square) {
    const double width = 0.25 / (box->alpha * box->alpha),
                 scale = 4 * M_PI * VZ_COULOMB / box->volume;
    if (square * width > 40) // keeps denormal numbers out of single precision
        return 0;
    return square > 0 ? scale * exp(-square * width) / square
                      : scale * (box->omitted / (4 * M_PI) - width);
}

// A wave of energy U has the virial U (δ_ab − k_a k_b times this).
VZ_INLINE double vz_mesh_strain_factor(const vz_mesh_box *box, double square) {
    return square > 0 ? 2 / square + 0.5 / (box->alpha * box->alpha) : 0;
}

// Adds that virial: xx yy zz yz xz xy.
VZ_INLINE void vz_mesh_add_wave_virial(const vz_mesh_box *box, const double k[3], double energy,
                                       double virial[6]) {
    const double slope = energy * vz_mesh_strain_factor(box, vz_dot(k, k));
    VZ_UNROLL
    for (int a = 0; a < 3; a++) {
        virial[a] += energy - slope * k[a] * k[a];
        virial[3 + a] -= slope * k[(a + 1) % 3] * k[(a + 2) % 3];
    }
}

// x to the power VZ_MESH_ORDER. The splines' transform is this of sin(x)/x.
VZ_INLINE double vz_mesh_power(double x) {
    x *= x, x *= x;
    return x * x;
}

// What the Green function is multiplied by, for entry n of an axis, to undo the smoothing.
// With U the splines' transform, U²/(Σ U² over the aliases)² gives the least error of the energy.
// The entry at the edge stands for two waves, whose lengths differ in an oblique cell; it is
// dropped.
VZ_INLINE double vz_mesh_deconvolution(int n, int points) {
    if (n == 0 || 2 * n == points)
        return n == 0;
    const double x = (double)(2 * n < points ? n : points - n) / points;
    double aliases = 0;
    for (int m = -2; m <= 2; m++)
        aliases += vz_mesh_power(x * x / ((x + m) * (x + m)));
    const double smoothing = vz_mesh_power(sin(M_PI * x) / (M_PI * x)) * aliases;
    return 1 / (smoothing * smoothing);
}

// The field in V/Å, from the potential's slopes along the mesh's axes.
VZ_INLINE void vz_mesh_field_of(const vz_mesh_box *box, const double slopes[3], double field[3]) {
    field[0] = field[1] = field[2] = 0;
    VZ_UNROLL
    for (int a = 0; a < 3; a++)
        vz_add_scaled(field, -box->points[a] * slopes[a], box->duals[a]);
}

// A charge's force, in whole quanta so that forces add exactly, and then its energy.
VZ_INLINE void vz_mesh_result(double charge, const double field[3], double potential,
                              double result[4]) {
    const double rounder = 0x1.8p52 * VZ_FORCE_QUANTUM;
    VZ_UNROLL
    for (int a = 0; a < 3; a++)
        result[a] = charge * field[a] + rounder - rounder;
    result[3] = charge * potential / 2;
}
