// Three ranks, split into a pair and a single one, use the library side by side. Each compares its
// team's results with those of a session of its own. Ranks give uneven shares, some of them empty.
#include <verlitz.h>

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { ATOMS = 64, ROWS = 60, LEVELS = 3, USER_TAG = 2 };

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define RUN(call) EXPECT((call) == VERLITZ_OK)

static void expect(bool holds, const char *text, int line) {
    if (holds)
        return;
    fprintf(stderr, "line %d: %s; the last message: %s\n", line, text, verlitz_message());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

typedef struct {
    MPI_Comm comm;
    int rank, size;
    verlitz_session *team, *alone;
} ranks;

typedef struct {
    int first, count;
} share;

// The first rank of a pair takes `cut` items.
static share share_of(const ranks *all, int total, int cut) {
    return all->size == 1   ? (share){0, total}
           : all->rank == 0 ? (share){0, cut}
                            : (share){cut, total - cut};
}

static verlitz_atoms part_of(verlitz_atoms whole, share own) {
    whole.count = own.count;
    whole.numbers += own.first;
    whole.positions += 3 * own.first;
    whole.velocities += 3 * own.first;
    whole.masses += own.first;
    return whole;
}

static double distance(const double *a, const double *b, int count) {
    double sum = 0;
    for (int n = 0; n < count; n++)
        sum += fabs(a[n] - b[n]);
    return sum;
}

static void compare_forces(const ranks *all, const char *name) {
    verlitz_potential *shared, *own;
    verlitz_atoms whole, copy;
    const char *slab = "structure={shape: fcc, element: Au, cells: [4,2,2]}";
    RUN(verlitz_potential_load(all->team, name, &shared));
    RUN(verlitz_potential_load(all->alone, name, &own));
    RUN(verlitz_atoms_load(all->alone, slab, &whole));
    RUN(verlitz_atoms_load(all->alone, slab, &copy));
    share mine = {0};
    for (int step = 0; step < 12; step++) {
        mine = share_of(all, ATOMS, (int[]){0, ATOMS, 10}[step / 4]);
        for (int n = 0; n < 3 * ATOMS; n++)
            copy.positions[n] = whole.positions[n] += 0.1 + 0.02 * sin(n * n + step);
        copy.cell[0][0] = whole.cell[0][0] += step % 2 ? 0.01 : 0;
        double energy[2], forces[2][3 * ATOMS], virial[2][9], energies[2][ATOMS];
        const verlitz_atoms part = part_of(whole, mine);
        RUN(verlitz_evaluate(shared, &part, &energy[0], forces[0], virial[0], energies[0]));
        RUN(verlitz_evaluate(own, &whole, &energy[1], forces[1], virial[1], energies[1]));
        EXPECT(energy[0] < 0 && energy[0] == energy[1] && distance(virial[0], virial[1], 9) == 0);
        EXPECT(distance(forces[0], forces[1] + 3 * mine.first, 3 * mine.count) == 0);
        EXPECT(distance(energies[0], energies[1] + mine.first, mine.count) == 0);
    }

    verlitz_atoms part = part_of(whole, mine);
    verlitz_thermo end[2];
    const char *run = "ensemble=npt temperature=500 timestep=5 steps=40 seed=1";
    char with_files[200];
    snprintf(with_files, sizeof with_files, "%s output=team%d overwrite=true", run, all->size);
    RUN(verlitz_md(shared, &part, with_files, &end[0]));
    RUN(verlitz_md(own, &copy, run, &end[1]));
    EXPECT(end[0].step == 40 && end[0].potential_energy == end[1].potential_energy);
    EXPECT(distance(part.positions, copy.positions + 3 * mine.first, 3 * mine.count) == 0);
    EXPECT(distance(part.velocities, copy.velocities + 3 * mine.first, 3 * mine.count) == 0);
    EXPECT(part.cell[1][1] == copy.cell[1][1] && part.cell[1][1] != whole.cell[1][1]);

    // One rank's fault is every rank's, and the next call succeeds.
    RUN(verlitz_evaluate(shared, &part, NULL, NULL, NULL, NULL));
    whole.numbers[ATOMS - 1] = 200;
    EXPECT(verlitz_evaluate(shared, &part, NULL, NULL, NULL, NULL) == VERLITZ_BAD_INPUT);
    EXPECT(strstr(verlitz_message(), "atom 63 has the atomic number 200"));
    whole.numbers[ATOMS - 1] = 79;
    RUN(verlitz_evaluate(shared, &part, NULL, NULL, NULL, NULL));
    part.cell[0][0] += 0.01 * all->rank;
    EXPECT(verlitz_evaluate(shared, &part, NULL, NULL, NULL, NULL) ==
           (all->size > 1 ? VERLITZ_BAD_INPUT : VERLITZ_OK));

    verlitz_atoms_free(&whole);
    verlitz_atoms_free(&copy);
    verlitz_potential_free(shared);
    verlitz_potential_free(own);
}

typedef struct {
    const ranks *all;
    share own;
    int calls_left;
} chain;

// Hopping of −1 between neighbours. It gathers the vectors over the caller's own communicator.
static int hop(void *user, int count, const double *x, double *y) {
    chain *op = user;
    double whole[(ROWS + 2) * ROWS * 2] = {0};
    memcpy(whole + (op->own.first + 1) * count, x, sizeof *x * (size_t)(op->own.count * count));
    MPI_Allreduce(MPI_IN_PLACE, whole, (ROWS + 2) * count, MPI_DOUBLE, MPI_SUM, op->all->comm);
    for (int n = 0; n < op->own.count * count; n++)
        y[n] = -whole[op->own.first * count + n] - whole[(op->own.first + 2) * count + n];
    return op->all->rank == op->all->size - 1 && --op->calls_left == 0;
}

static void expect_standing_waves(share own, const verlitz_levels *levels) {
    for (int k = 1; k <= LEVELS; k++) {
        const double wave = k * M_PI / (ROWS + 1);
        EXPECT(fabs(levels->energies[k - 1] + 2 * cos(wave)) < 1e-10);
        for (int r = 0; r < own.count; r++)
            EXPECT(fabs(fabs(levels->vectors[(k - 1) * own.count + r]) -
                        sqrt(2.0 / (ROWS + 1)) * fabs(sin(wave * (own.first + r + 1)))) < 1e-6);
    }
}

static void find_chain_levels(const ranks *all, int cut) {
    const share own = share_of(all, ROWS, cut);
    double energies[LEVELS], vectors[LEVELS * ROWS], values[2 * ROWS];
    const verlitz_levels levels = {LEVELS, energies, .vectors = vectors};
    int64_t starts[ROWS + 1] = {0};
    int32_t columns[2 * ROWS];
    for (int r = 0, e = 0; r < own.count; starts[++r] = e)
        for (int column = own.first + r - 1; column <= own.first + r + 1; column += 2)
            if (column >= 0 && column < ROWS) {
                columns[e] = column;
                values[e++] = -1;
            }
    const verlitz_matrix matrix = {own.count, false, starts, columns, values};
    RUN(verlitz_matrix_levels(all->team, &matrix, "seed=1", &levels));
    expect_standing_waves(own, &levels);

    memset(vectors, 0, sizeof vectors);
    chain state = {all, own};
    const verlitz_operator op = {own.count, false, hop, &state};
    RUN(verlitz_operator_levels(all->team, &op, "seed=1", &levels));
    expect_standing_waves(own, &levels);
    state.calls_left = 55;
    EXPECT(verlitz_operator_levels(all->team, &op, "seed=1", &levels) == VERLITZ_FAILED);
    EXPECT(strstr(verlitz_message(), "function has failed"));
}

static void compare_dot_levels(const ranks *all) {
    verlitz_atoms whole;
    RUN(verlitz_atoms_load(all->alone, "structure={shape: dot, cells: 2, donors: centre}", &whole));
    EXPECT(whole.count == ATOMS);
    const share own = share_of(all, ATOMS, 50);
    const verlitz_atoms part = part_of(whole, own);
    double energies[2], densities[2][ATOMS];
    const char *keys = "spin_orbit=false seed=1";
    RUN(verlitz_dot_levels(all->team, &part, keys,
                           &(verlitz_levels){1, &energies[0], .densities = densities[0]}));
    RUN(verlitz_dot_levels(all->alone, &whole, keys,
                           &(verlitz_levels){1, &energies[1], .densities = densities[1]}));
    EXPECT(fabs(energies[0] - energies[1]) < 1e-10);
    EXPECT(distance(densities[0], densities[1] + own.first, own.count) < 1e-6);
    verlitz_atoms_free(&whole);
}

int main(void) {
    MPI_Init(NULL, NULL);
    ranks all;
    int world_rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, -world_rank, &all.comm);
    MPI_Comm_rank(all.comm, &all.rank);
    MPI_Comm_size(all.comm, &all.size);
    EXPECT(verlitz_open(MPI_Comm_c2f(MPI_COMM_NULL), NULL, &all.team) == VERLITZ_BAD_INPUT);
    RUN(verlitz_open(MPI_Comm_c2f(all.comm), "device=cpu", &all.team));
    RUN(verlitz_open(VERLITZ_NO_MPI, "device=cpu", &all.alone));

    // This would catch any message that the library sent over the caller's communicator.
    MPI_Request waiting;
    int received = 0;
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, all.comm, &waiting);
    compare_forces(&all, "gold");
    compare_forces(&all, "{kind: lj, epsilon: 0.4, sigma: 2.6, cutoff: 6}");
    find_chain_levels(&all, 0);
    find_chain_levels(&all, 41);
    compare_dot_levels(&all);
    MPI_Send(&(int){42}, 1, MPI_INT, all.rank, USER_TAG, all.comm);
    MPI_Wait(&waiting, MPI_STATUS_IGNORE);
    EXPECT(received == 42);

    MPI_Finalize();
    verlitz_close(all.team); // as a destructor might, too late
    verlitz_close(all.alone);
    printf("rank %d of %d is done\n", all.rank, all.size);
}
