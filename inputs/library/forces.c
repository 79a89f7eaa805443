// Evaluates a gold particle, and heats it for 1 ps.
#include <verlitz.h>

#include <stdio.h>
#include <stdlib.h>

static void check(int status) {
    if (status != VERLITZ_OK) {
        fprintf(stderr, "%s\n", verlitz_message());
        exit(status);
    }
}

int main(void) {
    verlitz_session *session;
    verlitz_potential *gold;
    verlitz_atoms atoms;
    check(verlitz_open(VERLITZ_NO_MPI, "device=auto", &session));
    check(verlitz_potential_load(session, "gold", &gold));
    check(verlitz_atoms_load(session, "structure={shape: icosahedron, element: Au, shells: 3}",
                             &atoms));

    double energy, forces[55][3];
    check(verlitz_evaluate(gold, &atoms, &energy, *forces, NULL, NULL));
    printf("energy %.8f eV\nlast force %.8f %.8f %.8f eV/Å\n", energy, forces[54][0], forces[54][1],
           forces[54][2]);

    verlitz_thermo end;
    check(
        verlitz_md(gold, &atoms, "ensemble=nvt temperature=600 timestep=5 steps=200 seed=1", &end));
    printf("after %g fs: %.8f eV at %.1f K\n", end.time, end.potential_energy, end.temperature);

    verlitz_atoms_free(&atoms);
    verlitz_potential_free(gold);
    verlitz_close(session);
}
