// How the models' tables are laid out, for the code that fills them and the code that reads them.
#pragma once

enum { VZ_TILE = 12 };

static inline int vz_round_up(int count, int multiple) {
    return (count + multiple - 1) / multiple * multiple;
}

// The parameters of a pair's ZBL repulsion.
enum {
    VZ_ZBL_INNER,         // Å; where the switch starts
    VZ_ZBL_INVERSE_WIDTH, // 1/Å; of the switch
    VZ_ZBL_STRENGTH,      // four prefactors in eV Å, each halved for one atom's share
    VZ_ZBL_DECAY = VZ_ZBL_STRENGTH + 4, // four rates in 1/Å
    VZ_ZBL_COUNT = VZ_ZBL_DECAY + 4
};

// One term, coefficient · a[i] a[j] a[k], of a cubic form in a channel's moments.
typedef struct {
    int i, j, k;
    int invariant; // which of a channel's invariants it belongs to
} vz_cubic_term;

typedef struct {
    double a, xi; // eV
    double p, q;
    double r0;            // Å
    double inner, cutoff; // Å; the switch's range
} vz_gupta;
