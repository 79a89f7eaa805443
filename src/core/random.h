// Counter-based random numbers: a draw depends on the seed, its purpose and two counters (such
// as step and atom id), never on the rank or on earlier draws.
#pragma once

#include <stdint.h>

// The values are part of what a seed means: add new ones at the end.
typedef enum {
    VZ_RANDOM_VELOCITY,
    VZ_RANDOM_LANGEVIN,
    VZ_RANDOM_RESCALING,
    VZ_RANDOM_ALLOY,
    VZ_RANDOM_DONORS,
    VZ_RANDOM_START_VECTOR,
    VZ_RANDOM_WEIGHTS,
    VZ_RANDOM_BATCHES,
    VZ_RANDOM_SUITE,
    VZ_RANDOM_CELL,
    VZ_RANDOM_LEARNING,
    VZ_RANDOM_PROBES,
    VZ_RANDOM_RATTLING,
    VZ_RANDOM_EXCHANGE,
    VZ_RANDOM_BEADS,
    VZ_RANDOM_SWAPS,
    VZ_RANDOM_SWAP_MOMENTA,
    VZ_RANDOM_RIGID_BATH,
    VZ_RANDOM_VACANCIES,
    VZ_RANDOM_SUBSTITUTIONS,
    VZ_RANDOM_GRAINS,
    VZ_RANDOM_MOLECULES,
} vz_random_purpose;

typedef struct {
    uint64_t seed;
    vz_random_purpose purpose;
} vz_random;

void vz_random_uniform(vz_random random, uint64_t major, uint64_t minor, double values[4]); // (0,1)
void vz_random_normal(vz_random random, uint64_t major, uint64_t minor, double values[4]);

// A sum of `terms` squared normal numbers. Uses the minor counters from 1 upwards.
double vz_random_chi_squared(vz_random random, uint64_t major, int64_t terms);

// Where `index` goes in a random permutation of 0 … count − 1.
int64_t vz_random_permute(vz_random random, int64_t index, int64_t count);

// A fresh seed from the operating system, short enough to retype.
int64_t vz_random_seed(void);
