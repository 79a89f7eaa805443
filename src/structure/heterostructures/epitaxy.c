#include "structure/heterostructures/epitaxy.h"

#include "potential/keating/materials.h"
#include "structure/heterostructures/profile.h"

// Between these lattice constants, in Å, every bond lies within the 2 to 2.8 Å that the models of
// Si and Ge need, and no second neighbour comes near enough to count as one.
#define LEAST_CONSTANT 5.0
#define GREATEST_CONSTANT 6.2

// The measured lattice constant at room temperature, in Å.
static double free_constant(double x) {
    return 5.431 + 0.2 * x + 0.027 * x * x;
}

vz_status vz_epitaxy_constant(const vz_build_settings *settings, double germanium,
                              double *constant) {
    const double given = settings->lattice_constant;
    VZ_REQUIRE(!settings->substrate || isnan(given),
               "give 'substrate' or 'lattice_constant', not both");
    VZ_REQUIRE(!(given < LEAST_CONSTANT) && !(given > GREATEST_CONSTANT),
               "lattice_constant: the bonds of Si and Ge need from %g to %g Å, not %g",
               LEAST_CONSTANT, GREATEST_CONSTANT, given);
    vz_alloy alloy = {germanium};
    if (settings->substrate)
        VZ_TRY(vz_alloy_parse(settings->substrate, &alloy));
    *constant = isnan(given) ? free_constant(alloy.germanium) : given;
    return VZ_OK;
}

// c12/c11 = (α − β)/(α + 3β), with the means over a random alloy's bonds.
static double stiffness_ratio(double x) {
    const int elements[2] = {vz_element_find("Si"), vz_element_find("Ge")};
    const double shares[2] = {1 - x, x};
    double alpha = 0, beta = 0;
    for (int a = 0; a < 2; a++)
        for (int b = 0; b < 2; b++) {
            const vz_keating_parameters bond = vz_keating_parameters_of(elements[a], elements[b]);
            alpha += shares[a] * shares[b] * bond.alpha;
            beta += shares[a] * shares[b] * bond.beta;
        }
    return (alpha - beta) / (alpha + 3 * beta);
}

// No stress along z means η_zz = −2 (c12/c11) η_xx. Keating's energy is quadratic in the Lagrangian
// strain η = ((a′/a)² − 1)/2, so with that strain a pure layer starts exactly at its minimum.
double vz_epitaxy_spacing(double germanium, double in_plane) {
    const double a = free_constant(germanium), stretch = in_plane / a;
    return a / 4 * sqrt(1 - 2 * stiffness_ratio(germanium) * (stretch * stretch - 1));
}
