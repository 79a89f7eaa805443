#include "structure/shapes/molecules.h"

#include "core/units.h"
#include "mpi/domains.h"
#include "mpi/slices.h"
#include "structure/edits/records.h"
#include "structure/neighbourhood.h"
#include "structure/shapes/rotation.h"

#include <string.h>

#define USUAL_CLEARANCE 2.0 // Å
#define MARGIN 1.08         // d over the clearance
#define QUANTUM 0x1p-20     // Å, of a force
#define INERTIA 0.85        // the share of its last move that a copy repeats
#define GAIN 0.6            // the share of the overlap that a move takes away
#define LONGEST_MOVE 0.5    // Å
#define LONGEST_BOND 2.0    // Å; atoms of two molecules are further apart

// After each round without much progress, the copies that still clash turn at random.
enum { ROUND = 50, MOST_IDLE_ROUNDS = 8 };

typedef struct {
    double centre[3], move[3], turn[3];
    vz_tensor rotation;
} body;

typedef struct {
    int64_t force[3];
    int32_t contacts, clashes;
} push;

typedef struct {
    vz_comm comm;
    const vz_motif *molecule; // around its centroid
    double radius, clearance;
    vz_random random;
    int64_t first; // of this rank's copies
    size_t count;
    body *bodies;
    vz_slices slices; // between whole copies and an even division of the atoms
    vz_neighbourhood near;
} packing;

static void free_packing(packing *job) {
    free(job->bodies);
    vz_slices_free(&job->slices);
    vz_neighbourhood_free(&job->near);
}

// Spreads the copies over a random choice of a grid's cells, which are about as many.
static void start_on_grid(packing *job, const double box[3], int64_t copies) {
    int64_t cells[3] = {1, 1, 1};
    while (cells[0] * cells[1] * cells[2] < copies) {
        int widest = 0;
        for (int a = 1; a < 3; a++)
            widest = box[a] / (double)cells[a] > box[widest] / (double)cells[widest] ? a : widest;
        cells[widest]++;
    }
    for (size_t m = 0; m < job->count; m++) {
        const int64_t copy = job->first + (int64_t)m;
        int64_t cell = vz_random_permute(job->random, copy, cells[0] * cells[1] * cells[2]);
        double shares[4];
        vz_random_uniform(job->random, (uint64_t)copy, 0, shares);
        for (int a = 0; a < 3; cell /= cells[a++])
            job->bodies[m].centre[a] =
                ((double)(cell % cells[a]) + 0.25 + shares[a] / 2) * box[a] / (double)cells[a];
        job->bodies[m].rotation = vz_random_rotation(job->random, (uint64_t)copy, 1);
    }
}

static void place_atoms(const packing *job, vz_structure *structure) {
    vz_atom *atom = structure->atoms;
    for (const body *copy = job->bodies; copy < job->bodies + job->count; copy++)
        for (int s = 0; s < job->molecule->count; s++, atom++) {
            const vz_atom *site = &job->molecule->sites[s];
            *atom = *site;
            atom->id = structure->first + (atom - structure->atoms);
            for (int k = 0; k < 3; k++)
                atom->position[k] = copy->centre[k] + vz_dot(copy->rotation.m[k], site->position);
        }
}

// A copy's own periodic image counts as another copy.
static bool is_internal(const vz_motif *molecule, uint32_t one, uint32_t other, double distance) {
    const uint32_t size = (uint32_t)molecule->count;
    if (one / size != other / size)
        return false;
    double bond[3];
    memcpy(bond, molecule->sites[one % size].position, sizeof bond);
    vz_add_scaled(bond, -1, molecule->sites[other % size].position);
    return fabs(vz_norm(bond) - distance) < 1e-6;
}

static push push_on(const packing *job, size_t atom) {
    const vz_neighbourhood *near = &job->near;
    push sum = {{0}};
    for (int n = 0; n < near->lists.of[atom].count; n++) {
        const int32_t other = near->lists.of[atom].sites[n];
        double vector[3];
        const double distance = sqrt(vz_pair_vector(near, atom, other, vector)),
                     overlap = MARGIN * job->clearance - distance;
        if (overlap <= 0 ||
            is_internal(job->molecule, near->points[atom].id, near->points[other].id, distance))
            continue;
        for (int k = 0; k < 3; k++)
            sum.force[k] -= llrint(vector[k] * overlap / (fmax(distance, QUANTUM) * QUANTUM));
        sum.contacts++;
        sum.clashes += distance < job->clearance;
    }
    return sum;
}

// The caller frees the pushes, which are those on the atoms of this rank's copies.
static vz_status find_pushes(packing *job, const vz_structure *structure, push **pushes) {
    VZ_TRY(vz_neighbourhood_find(job->comm, structure, MARGIN * job->clearance, 1, &job->near));
    VZ_AUTO_FREE push *owned = VZ_NEW(push, job->near.owned);
    for (size_t i = 0; i < job->near.owned; i++)
        owned[i] = push_on(job, i);
    const vz_atom *atoms = job->comm.size > 1 ? job->near.domain : structure->atoms;
    VZ_AUTO_FREE push *even = vz_domains_collect(job->comm, structure->total, atoms,
                                                 job->near.owned, owned, sizeof *owned);
    *pushes = vz_slices_from_even(&job->slices, even, sizeof *even);
    return VZ_OK;
}

static void advance(double move[3], const double force[3], double stiffness, double longest) {
    for (int k = 0; k < 3; k++)
        move[k] = INERTIA * move[k] + GAIN * force[k] / stiffness;
    const double length = vz_norm(move);
    if (length > longest)
        vz_add_scaled(move, longest / length - 1, move);
}

// Returns whether the copy had a clash.
static bool move_copy(const packing *job, const vz_atom *atoms, const push *pushes, body *copy) {
    double force[3] = {0}, torque[3] = {0}, contacts = 0, leverage = 0;
    bool clashes = false;
    for (int s = 0; s < job->molecule->count; s++) {
        double own[3], arm[3], moment[3];
        for (int k = 0; k < 3; k++) {
            own[k] = (double)pushes[s].force[k] * QUANTUM;
            arm[k] = atoms[s].position[k] - copy->centre[k];
        }
        vz_cross(arm, own, moment);
        vz_add_scaled(force, 1, own);
        vz_add_scaled(torque, 1, moment);
        contacts += pushes[s].contacts;
        leverage += pushes[s].contacts * vz_dot(arm, arm);
        clashes |= pushes[s].clashes > 0;
    }
    advance(copy->move, force, fmax(contacts, 1), LONGEST_MOVE);
    advance(copy->turn, torque, fmax(leverage, 1), LONGEST_MOVE / fmax(job->radius, 1));
    vz_add_scaled(copy->centre, 1, copy->move);
    const double half_turn[4] = {1, copy->turn[0] / 2, copy->turn[1] / 2, copy->turn[2] / 2};
    copy->rotation = vz_tensor_product(vz_rotation_of(half_turn), copy->rotation);
    return clashes;
}

static vz_status remove_overlaps(packing *job, vz_structure *structure) {
    const size_t size = (size_t)job->molecule->count;
    int64_t fewest = INT64_MAX;
    for (int step = 1, idle_rounds = 0;; step++) {
        VZ_AUTO_FREE push *pushes = NULL;
        VZ_TRY(find_pushes(job, structure, &pushes));
        int64_t clashes = 0;
        for (size_t i = 0; i < structure->count; i++)
            clashes += pushes[i].clashes;
        clashes = vz_comm_reduce_integer(job->comm, VZ_SUM, clashes);
        if (clashes == 0)
            return VZ_OK;
        const bool is_idle = step % ROUND == 0 && (double)clashes > 0.8 * (double)fewest;
        if (step % ROUND == 0 && !is_idle) {
            fewest = clashes;
            idle_rounds = 0;
        }
        idle_rounds += is_idle;
        VZ_REQUIRE(idle_rounds <= MOST_IDLE_ROUNDS,
                   "the molecules do not fit: %lld pairs of atoms stay closer than %g Å; lower "
                   "'clearance' or 'density'",
                   (long long)(clashes + 1) / 2, job->clearance);
        for (size_t m = 0; m < job->count; m++)
            if (move_copy(job, structure->atoms + m * size, pushes + m * size, &job->bodies[m]) &&
                is_idle)
                job->bodies[m].rotation =
                    vz_random_rotation(job->random, (uint64_t)job->first + m, (uint64_t)step);
        place_atoms(job, structure);
    }
}

// Moves each copy as a whole, so that its centre lies in the box.
static void wrap_and_label(packing *job, const double box[3], vz_structure *structure) {
    vz_buffer_print(&structure->custom.properties, ":molecule:I:1");
    const size_t size = (size_t)job->molecule->count;
    for (size_t m = 0; m < job->count; m++) {
        VZ_AUTO_FREE char *row = vz_format(" %lld", (long long)job->first + (long long)m);
        for (size_t s = 0; s < size; s++)
            vz_buffer_append(&structure->custom.rows, row, strlen(row) + 1);
        for (int a = 0; a < 3; a++)
            job->bodies[m].centre[a] -= box[a] * floor(job->bodies[m].centre[a] / box[a]);
    }
    place_atoms(job, structure);
    vz_structure_drop(job->comm, NULL, structure); // divides the atoms evenly
}

// The shortest tie from the atoms that are joined to one that is not.
typedef struct {
    double cost, shift[3]; // the latter is the lattice vector that takes the atom there
    bool is_joined;
} tie;

// Undoes the wrapping of a molecule, along its shortest spanning tree (Prim's algorithm). Bonds
// within the cell come before any across its boundary, so a whole molecule stays as it is.
static void join_pieces(const vz_cell *cell, vz_motif *molecule) {
    double duals[3][3];
    vz_cell_duals(cell, duals);
    vz_atom *sites = molecule->sites;
    VZ_AUTO_FREE tie *ties = VZ_NEW(tie, molecule->count);
    for (int s = 1; s < molecule->count; s++)
        ties[s].cost = HUGE_VAL;
    for (int last = 0, next; last >= 0; last = next) {
        ties[last].is_joined = true;
        next = -1;
        for (int s = 0; s < molecule->count; s++) {
            if (ties[s].is_joined)
                continue;
            double bond[3], shift[3] = {0};
            memcpy(bond, sites[s].position, sizeof bond);
            vz_add_scaled(bond, -1, sites[last].position);
            const bool is_far = vz_norm(bond) > LONGEST_BOND;
            for (int a = 0; a < 3 && is_far; a++)
                vz_add_scaled(shift, -rint(vz_dot(duals[a], bond)), cell->vectors[a]);
            vz_add_scaled(bond, 1, shift);
            vz_add_scaled(shift, 1, ties[last].shift);
            const double cost = vz_norm(bond) + is_far * LONGEST_BOND;
            if (cost < ties[s].cost)
                ties[s] = (tie){cost, {shift[0], shift[1], shift[2]}};
            next = next < 0 || ties[s].cost < ties[next].cost ? s : next;
        }
    }
    for (int s = 0; s < molecule->count; s++)
        vz_add_scaled(sites[s].position, 1, ties[s].shift);
}

// Returns its radius.
static double centre_molecule(vz_motif *molecule) {
    double centroid[3] = {0}, radius = 0;
    for (int s = 0; s < molecule->count; s++)
        vz_add_scaled(centroid, 1.0 / molecule->count, molecule->sites[s].position);
    for (int s = 0; s < molecule->count; s++) {
        vz_add_scaled(molecule->sites[s].position, -1, centroid);
        radius = fmax(radius, vz_norm(molecule->sites[s].position));
    }
    return radius;
}

vz_status vz_pack_molecules(vz_comm comm, const vz_build_settings *settings, const vz_cell *cell,
                            vz_motif *molecule, vz_structure *structure) {
    VZ_REQUIRE(!isnan(settings->density), "the key 'density' is missing");
    if (vz_cell_periodic_count(cell) > 0)
        join_pieces(cell, molecule);
    double volume = 0, box[3]; // the former of one copy
    for (int s = 0; s < molecule->count; s++)
        volume += molecule->sites[s].mass * VZ_U_PER_A3_TO_G_PER_CM3 / settings->density;
    const vz_reals *given = &settings->box;
    for (int a = 0; a < 3; a++)
        box[a] =
            given->count ? given->values[a % given->count] : cbrt(volume * (double)settings->count);
    const double copies = rint(box[0] * box[1] * box[2] / volume);
    VZ_REQUIRE(copies >= 1, "box: one molecule needs %.4g Å³ at this density", volume);
    VZ_TRY(vz_structure_check_size(comm, copies * molecule->count));
    const double clearance = isnan(settings->clearance) ? USUAL_CLEARANCE : settings->clearance;
    VZ_REQUIRE(volume >= pow(clearance, 3) / sqrt(2), // the closest packing of spheres
               "the molecules do not fit; 'density' is in g/cm³, and 'clearance' in Å");

    const vz_structure own = vz_structure_slice((int64_t)copies, comm.rank, comm.size);
    const size_t atoms = own.count * (size_t)molecule->count;
    *structure = (vz_structure){{{{box[0]}, {0, box[1]}, {0, 0, box[2]}}, {true, true, true}},
                                own.total * molecule->count,
                                own.first * molecule->count,
                                atoms,
                                VZ_NEW(vz_atom, atoms),
                                .is_random = true};
    VZ_AUTO(free_packing)
    packing job = {comm,
                   molecule,
                   centre_molecule(molecule),
                   clearance,
                   {(uint64_t)settings->seed, VZ_RANDOM_MOLECULES},
                   own.first,
                   own.count,
                   VZ_NEW(body, own.count),
                   vz_slices_plan(comm, atoms)};
    start_on_grid(&job, box, own.total);
    place_atoms(&job, structure);
    if (clearance > 0)
        VZ_TRY(remove_overlaps(&job, structure));
    wrap_and_label(&job, box, structure);
    return VZ_OK;
}
