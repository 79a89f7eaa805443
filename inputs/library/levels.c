// The lowest levels of a chain, from a function that multiplies, and those of a donor in a dot.
#include <verlitz.h>

#include <stdio.h>
#include <stdlib.h>

enum { SITES = 200, LEVELS = 4 };

static void check(int status) {
    if (status != VERLITZ_OK) {
        fprintf(stderr, "%s\n", verlitz_message());
        exit(status);
    }
}

// Hopping of −1 between neighbours. Each site holds its entries of all `count` vectors.
static int hop(void *user, int count, const double *x, double *y) {
    (void)user;
    for (int n = 0; n < SITES * count; n++)
        y[n] = -(n >= count ? x[n - count] : 0) - (n + count < SITES * count ? x[n + count] : 0);
    return 0;
}

int main(void) {
    verlitz_session *session;
    check(verlitz_open(VERLITZ_NO_MPI, NULL, &session));
    double energies[LEVELS];
    const verlitz_levels levels = {.count = LEVELS, .energies = energies};

    const verlitz_operator chain = {.rows = SITES, .multiply = hop};
    check(verlitz_operator_levels(session, &chain, "tolerance=1e-9", &levels));
    for (int n = 0; n < LEVELS; n++)
        printf("chain %.10f\n", energies[n]);

    verlitz_atoms dot;
    check(verlitz_atoms_load(session, "structure={shape: dot, cells: 2, donors: centre}", &dot));
    check(verlitz_dot_levels(session, &dot, "band=conduction spin_orbit=false", &levels));
    for (int n = 0; n < LEVELS; n++)
        printf("donor %.10f eV\n", energies[n]);

    verlitz_atoms_free(&dot);
    verlitz_close(session);
}
