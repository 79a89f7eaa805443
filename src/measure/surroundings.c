// Common-neighbour analysis (Honeycutt and Andersen) gives each bond of an atom a signature: how
// many neighbours its ends share, and how these are bonded to each other. The adaptive form
// (Stukowski) takes the 12 or 14 nearest atoms, and scales the bond length by their distances.
#include "measure/surroundings.h"

#include "measure/diamond.h"
#include "measure/kernel.h"
#include "structure/shapes/crystal.h"
#include <math.h>

const char *const vz_pattern_names[VZ_PATTERNS] = {
    "other", "fcc", "hcp", "bcc", "ico", "diamond", "hexagonal_diamond"};

enum { BODY_CENTRED = 14, BCC_FIRST_SHELL = 8 };
enum { KEPT = 16, MOST_CANDIDATES = 48 }; // whole vectors

#define GAP 1.2071067811865475 // (1 + √2)/2: midway to the next shell
#define FAR 1.7                // bounds VZ_SHELL_SPREAD, however hot the crystal is
#define FIRST_REACH 4.0        // Å
#define LAST_REACH 9.0         // Å

vz_status vz_label_coordination(vz_comm comm, const vz_structure *structure, double cutoff,
                                int threads, vz_neighbourhood *near, double **labels) {
    VZ_TRY(vz_neighbourhood_find(comm, structure, cutoff, threads, near));
    double *counts = VZ_RESIZE(*labels, near->owned);
#pragma omp parallel for num_threads(threads)
    for (size_t i = 0; i < near->owned; i++) {
        int count = 0;
        double vector[3];
        for (int n = 0; n < near->lists.of[i].count; n++)
            count += vz_pair_vector(near, i, near->lists.of[i].sites[n], vector) < cutoff * cutoff;
        counts[i] = count;
    }
    return VZ_OK;
}

// An atom's nearest neighbours, measured from it.
typedef struct {
    const vz_analysis_kernel *kernel;
    int count; // of which up to KEPT − 1 are held
    double x[3][KEPT], squares[KEPT];
} shell;

static void hold(shell *kept, int place, const vz_neighbourhood *near, size_t i, int32_t site) {
    double vector[3];
    kept->squares[place] = vz_pair_vector(near, i, site, vector);
    for (int k = 0; k < 3; k++)
        kept->x[k][place] = vector[k];
}

// In any order.
static void hold_bonded(const vz_neighbourhood *near, size_t i, double cutoff, shell *kept) {
    const vz_neighbours list = near->lists.of[i];
    kept->count = 0;
    for (int n = 0; n < list.count && kept->count < KEPT; n++) {
        hold(kept, kept->count, near, i, list.sites[n]);
        kept->count += kept->squares[kept->count] < cutoff * cutoff;
    }
}

// Nearest first. They are ranked by counting, which has no branches to mispredict.
static void hold_nearest(const vz_neighbourhood *near, size_t i, double reach, shell *kept) {
    const vz_neighbours list = near->lists.of[i];
    double vector[3], squares[MOST_CANDIDATES + VZ_MAX_LANES], limit = reach * reach;
    for (int n = 0; n < list.count && list.count > KEPT; n++) {
        const double far = FAR * FAR * vz_pair_vector(near, i, list.sites[n], vector);
        limit = VZ_MIN(limit, far);
    }
    int32_t sites[MOST_CANDIDATES];
    int count = 0, ranks[MOST_CANDIDATES + VZ_MAX_LANES], ties[MOST_CANDIDATES] = {0};
    for (int n = 0; n < list.count && count < MOST_CANDIDATES; n++) {
        sites[count] = list.sites[n];
        squares[count] = vz_pair_vector(near, i, list.sites[n], vector);
        count += squares[count] <= limit;
    }
    for (int n = 0; n < VZ_MAX_LANES; n++)
        squares[count + n] = HUGE_VAL;
    kept->kernel->rank(squares, count, ranks);
    for (int n = 0; n < count; n++) {
        const int place = ranks[n] + ties[ranks[n]]++;
        hold(kept, VZ_MIN(place, KEPT - 1), near, i, sites[n]);
    }
    kept->count = count;
}

// Baseline x86-64 has no instruction for this.
static int count_bits(unsigned bits) {
    bits -= bits >> 1 & 0x5555;
    bits = (bits & 0x3333) + (bits >> 2 & 0x3333);
    bits = (bits + (bits >> 4)) & 0x0f0f;
    return (int)((bits + (bits >> 8)) & 0x1f);
}

// RING_n: n shared neighbours in a ring. APART (421) and JOINED (422): four, with two bonds.
typedef enum { APART, JOINED, RING_4, RING_5, RING_6, NO_SIGNATURE } signature;

// Bit k of bonds[j] tells whether neighbours j and k are bonded.
static signature signature_of(const unsigned *bonds, int j) {
    int shared = 0, ends = 0, most = 0;
    for (unsigned rest = bonds[j]; rest; rest &= rest - 1, shared++) {
        const int own = count_bits(bonds[__builtin_ctz(rest)] & bonds[j]);
        ends += own;
        most = VZ_MAX(most, own);
    }
    if (shared == 4 && ends == 4)
        return most == 1 ? APART : JOINED;
    const bool is_ring = shared >= 4 && shared <= 6 && most == 2 && ends == 2 * shared;
    return is_ring ? (signature)(RING_4 + shared - 4) : NO_SIGNATURE;
}

static vz_pattern pattern_of(const shell *around, int count, double bond) {
    unsigned bonds[BODY_CENTRED];
    around->kernel->link(around->x, KEPT, count, bond, bonds);
    int found[NO_SIGNATURE + 1] = {0};
    for (int j = 0; j < count && !found[NO_SIGNATURE]; j++)
        found[signature_of(bonds, j)]++;
    if (count == BODY_CENTRED)
        return found[RING_4] == 6 && found[RING_6] == 8 ? VZ_IN_BCC : VZ_OTHER;
    if (found[APART] == 6 && found[JOINED] == 6)
        return VZ_IN_HCP;
    return found[APART] == 12 ? VZ_IN_FCC : found[RING_5] == 12 ? VZ_IN_ICO : VZ_OTHER;
}

static vz_pattern adaptive_pattern(const shell *around) {
    if (around->count < VZ_CLOSE_PACKED)
        return VZ_OTHER;
    double inner = 0, middle = 0;
    for (int n = 0; n < VZ_CLOSE_PACKED; n++)
        *(n < BCC_FIRST_SHELL ? &inner : &middle) += sqrt(around->squares[n]);
    const vz_pattern packed =
        pattern_of(around, VZ_CLOSE_PACKED, GAP * (inner + middle) / VZ_CLOSE_PACKED);
    if (packed != VZ_OTHER || around->count < BODY_CENTRED)
        return packed;
    const double edges =
        2 / sqrt(3) * inner + middle + sqrt(around->squares[12]) + sqrt(around->squares[13]);
    return pattern_of(around, BODY_CENTRED, GAP * edges / BODY_CENTRED);
}

vz_pattern vz_pattern_of_shell(double vectors[VZ_CLOSE_PACKED][3]) {
    static _Thread_local shell around; // its padding stays zero
    around.kernel =
        around.kernel ? around.kernel : vz_analysis_kernel_for(vz_simd_best(), VZ_DOUBLE);
    around.count = VZ_CLOSE_PACKED;
    for (int n = 0; n < VZ_CLOSE_PACKED; n++) {
        around.squares[n] = vz_dot(vectors[n], vectors[n]);
        for (int k = 0; k < 3; k++)
            around.x[k][n] = vectors[n][k];
    }
    return adaptive_pattern(&around);
}

static int64_t label(vz_neighbourhood *near, double reach, bool adapts, int threads,
                     double *labels) {
    int64_t open = 0;
    shell around = {vz_analysis_kernel_for(vz_simd_best(), VZ_DOUBLE)};
#pragma omp parallel for num_threads(threads) schedule(dynamic, 256) firstprivate(around) reduction(+ : open)
    for (size_t i = 0; i < near->owned; i++) {
        (adapts ? hold_nearest : hold_bonded)(near, i, reach, &around);
        const bool is_full = around.count == VZ_CLOSE_PACKED || around.count == BODY_CENTRED;
        const vz_pattern pattern = adapts    ? adaptive_pattern(&around)
                                   : is_full ? pattern_of(&around, around.count, reach)
                                             : VZ_OTHER;
        labels[i] = pattern;
        open += pattern == VZ_OTHER && around.count < BODY_CENTRED &&
                (around.count == 0 || VZ_SHELL_SPREAD * sqrt(around.squares[0]) > reach);
    }
    vz_mark_diamond(near, reach, threads, (double[]){VZ_IN_DIAMOND, VZ_IN_HEXAGONAL_DIAMOND},
                    labels);
    return open;
}

vz_status vz_label_adaptively(vz_comm comm, const vz_structure *structure, double cutoff,
                              int threads, vz_neighbourhood *near, double **labels,
                              vz_labeller *labeller) {
    const bool adapts = isnan(cutoff);
    for (int attempt = 0;; attempt++) {
        const double reach = adapts ? FIRST_REACH * pow(1.5, attempt) : cutoff;
        VZ_TRY(vz_neighbourhood_find(comm, structure, reach, threads, near));
        const int64_t open =
            labeller(near, reach, adapts, threads, VZ_RESIZE(*labels, near->owned));
        // The smallest pattern has 13 atoms, so a few strays do not call for a wider search.
        if (!adapts || reach >= LAST_REACH ||
            vz_comm_reduce_integer(comm, VZ_SUM, open) <
                VZ_MIN(VZ_CLOSE_PACKED + 1, structure->total))
            return VZ_OK;
    }
}

vz_status vz_label_patterns(vz_comm comm, const vz_structure *structure, double cutoff, int threads,
                            vz_neighbourhood *near, double **labels) {
    return vz_label_adaptively(comm, structure, cutoff, threads, near, labels, label);
}

vz_status vz_bond_cutoff(const vz_species *species, double given, double *cutoff) {
    // In lattice constants, midway to the next shell. In bcc the second shell counts as near.
    static const double gaps[] = {
        [VZ_FCC] = 0.8536, [VZ_BCC] = 1.2071, [VZ_HCP] = 1.2071, [VZ_DIAMOND] = 0.5701};
    double sum = 0, atoms = 0;
    for (int type = 0; type < species->count && isnan(given); type++) {
        vz_crystal crystal;
        VZ_REQUIRE(vz_crystal_of_element(vz_element_find(species->symbols[type]), &crystal),
                   "no bond length is known for %s; analyze takes one as 'cutoff'",
                   species->symbols[type]);
        sum += (double)species->atoms[type] * gaps[crystal.kind] * crystal.constant;
        atoms += (double)species->atoms[type];
    }
    *cutoff = isnan(given) ? rint(100 * sum / atoms) / 100 : given;
    return VZ_OK;
}
