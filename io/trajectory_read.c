#include "io/trajectory.h"

#include "core/elements.h"
#include "core/machine.h"
#include "core/units.h"
#include "core/vector.h"

#include <string.h>

#define POSITIONS VZ_H5MD_PARTICLES "/position/value"
#define VELOCITIES VZ_H5MD_PARTICLES "/velocity/value"
#define FORCES VZ_H5MD_PARTICLES "/forces/value"
#define SPECIES VZ_H5MD_PARTICLES "/species/value"
#define EDGES VZ_H5MD_PARTICLES "/box/edges/value"
#define TIMES VZ_H5MD_PARTICLES "/position/time"
#define ORIENTATIONS "/orientation/value"
#define ENERGIES "/observables/potential_energy/value"

enum { STORED_ATOMS = 20000, STORED_FRAMES = 1024 }; // at most, unless one frame has more

typedef struct {
    vz_h5 *file;
    const char *path;
    int64_t frame, frames, every; // the first, how many, and how far apart
    double *rotations;
} source;

// Rows first … first + count − 1 of each frame, of vectors or numbers.
static vz_h5_block block_of(const source *in, int64_t first, size_t count) {
    return (vz_h5_block){{in->frame, first}, {in->frames, (int64_t)count, 3}, in->every};
}

vz_status vz_trajectory_count_frames(vz_h5 *file, const char *path, int64_t *frames) {
    VZ_REQUIRE(vz_h5_exists(file, POSITIONS), "%s is not an H5MD trajectory: it has no %s", path,
               POSITIONS);
    if (vz_h5_has_format(file, VZ_TRAJECTORY_FORMAT))
        VZ_TRY(vz_h5_check_format(file, VZ_TRAJECTORY_FORMAT, VZ_TRAJECTORY_VERSION));
    const vz_h5_shape shape = vz_h5_shape_of(file, POSITIONS);
    *frames = shape.sizes[0];
    VZ_TRY(vz_h5_status(file));
    VZ_REQUIRE(shape.rank == 3 && shape.sizes[2] == 3,
               "%s: %s should have the shape [frames, atoms, 3]", path, POSITIONS);
    VZ_REQUIRE(shape.sizes[1] >= 1 && shape.sizes[1] <= VZ_MAX_ATOMS,
               "%s has %lld atoms; the range is 1 to %lld", path, (long long)shape.sizes[1],
               (long long)VZ_MAX_ATOMS);
    return VZ_OK;
}

// The factor from a dataset's unit to Verlitz's.
static vz_status unit_of(const source *in, const char *name, double *factor) {
    static const struct {
        const char *unit;
        double factor;
    } units[] = {{"Angstrom", 1},      {"nm", 10},        {"Angstrom ps-1", 1e-3},
                 {"Angstrom fs-1", 1}, {"nm ps-1", 1e-2}, {"eV Angstrom-1", 1},
                 {"eV/Angstrom", 1},   {"fs", 1},         {"ps", VZ_FS_PER_PS}};
    *factor = 1;
    if (!vz_h5_has(in->file, name, "unit"))
        return VZ_OK;
    VZ_AUTO_FREE char *unit = vz_h5_get_text(in->file, name, "unit", 0);
    for (size_t u = 0; u < VZ_COUNT(units); u++)
        if (strcmp(unit, units[u].unit) == 0) {
            *factor = units[u].factor;
            return VZ_OK;
        }
    return VZ_FAIL(VZ_BAD_INPUT, "%s: %s has the unknown unit '%s'", in->path, name, unit);
}

// Reads `count` vectors of each frame from row `first` on, in the orientation that the run had.
static vz_status read_vectors(const source *in, const char *name, int64_t first, size_t count,
                              double *vectors) {
    double factor;
    VZ_TRY(unit_of(in, name, &factor));
    vz_h5_read(in->file, name, VZ_H5_DOUBLE, 3, block_of(in, first, count), vectors);
    for (int64_t f = 0; f < in->frames; f++, vectors += 3 * count) {
        const double *rotation = in->rotations + 9 * f;
        bool is_turned = false;
        for (int n = 0; n < 9; n++)
            is_turned |= rotation[n] != (n % 4 == 0);
        for (size_t n = 0; n < 3 * count && factor != 1; n++)
            vectors[n] *= factor;
        for (double *vector = vectors; vector < vectors + 3 * count && is_turned; vector += 3) {
            double turned[3] = {0};
            for (size_t k = 0; k < 3; k++)
                vz_add_scaled(turned, vector[k], rotation + 3 * k);
            memcpy(vector, turned, sizeof turned);
        }
    }
    return VZ_OK;
}

// The rotation that the writer applied to each frame. The caller frees them.
static double *read_rotations(const source *in) {
    vz_h5 *file = in->file;
    double *rotations = VZ_NEW(double, 9 * in->frames);
    const bool is_own = vz_h5_has_format(file, VZ_TRAJECTORY_FORMAT);
    if (is_own && vz_h5_exists(file, ORIENTATIONS)) {
        vz_h5_read(file, ORIENTATIONS, VZ_H5_DOUBLE, 3, block_of(in, 0, 3), rotations);
        return rotations;
    }
    rotations[0] = rotations[4] = rotations[8] = 1;
    if (is_own)
        vz_h5_get(file, "/parameters", "rotation", VZ_H5_DOUBLE, 9, rotations);
    for (int64_t n = 9; n < 9 * in->frames; n++)
        rotations[n] = rotations[n - 9];
    return rotations;
}

static vz_status read_cells(const source *in, vz_cell *cells) {
    double handedness = 1;
    if (vz_h5_has_format(in->file, VZ_TRAJECTORY_FORMAT))
        vz_h5_get(in->file, "/parameters", "handedness", VZ_H5_DOUBLE, 0, &handedness);
    VZ_AUTO_FREE double *edges = VZ_NEW(double, 9 * in->frames);
    if (vz_h5_exists(in->file, EDGES))
        VZ_TRY(read_vectors(in, EDGES, 0, 3, edges));
    for (int a = 0; a < 3; a++) {
        VZ_AUTO_FREE char *boundary =
            vz_h5_get_text(in->file, VZ_H5MD_PARTICLES "/box", "boundary", a);
        for (int64_t f = 0; f < in->frames; f++) {
            memset(cells[f].vectors[a], 0, sizeof cells[f].vectors[a]);
            vz_add_scaled(cells[f].vectors[a], a == 2 ? handedness : 1, edges + 9 * f + 3 * a);
            cells[f].periodic[a] = strcmp(boundary, "periodic") == 0;
        }
    }
    return VZ_OK;
}

static vz_status read_clock(const source *in, int64_t *steps, double *times) {
    const vz_h5_block rows = block_of(in, 0, 0);
    vz_h5_read(in->file, VZ_H5MD_PARTICLES "/position/step", VZ_H5_INT64, 1, rows, steps);
    double factor = (double)NAN;
    if (vz_h5_exists(in->file, TIMES)) {
        VZ_TRY(unit_of(in, TIMES, &factor));
        vz_h5_read(in->file, TIMES, VZ_H5_DOUBLE, 1, rows, times);
    }
    for (int64_t f = 0; f < in->frames; f++)
        times[f] = isnan(factor) ? factor : factor * times[f];
    return VZ_OK;
}

// Arrays run over the frames, and then over a slice's atoms. Those that the file lacks are NULL.
struct vz_frame_store {
    int64_t first, count, every, latest; // the last is the frame that was handed out before
    vz_structure slice;                  // without atoms
    double *masses, *charges, *fixed;    // the same in all frames
    double *species, *positions, *velocities;
    vz_cell *cells;
    int64_t *steps; // this and the rest are details, and read only if those are wanted
    double *times, *energies, *forces;
};

void vz_frame_store_free(vz_frame_store **store) {
    const vz_frame_store *s = *store;
    if (!s)
        return;
    void *const blocks[] = {s->masses,    s->charges,    s->fixed,  s->species,
                            s->positions, s->velocities, s->cells,  s->steps,
                            s->times,     s->energies,   s->forces, *store};
    for (size_t b = 0; b < VZ_COUNT(blocks); b++)
        free(blocks[b]);
    *store = NULL;
}

static double *read_numbers(const source *in, const char *name, vz_h5_block block) {
    if (!vz_h5_exists(in->file, name))
        return NULL;
    double *numbers = VZ_NEW(double, block.count[0]);
    vz_h5_read(in->file, name, VZ_H5_DOUBLE, 1, block, numbers);
    return numbers;
}

static vz_status store_vectors(const source *in, const char *name, const vz_structure *slice,
                               double **vectors) {
    if (!vz_h5_exists(in->file, name))
        return VZ_OK;
    *vectors = VZ_NEW(double, 3 * slice->count * (size_t)in->frames);
    return read_vectors(in, name, slice->first, slice->count, *vectors);
}

static vz_status fill_store(source in, bool with_details, vz_frame_store *store) {
    VZ_AUTO_FREE double *rotations = in.rotations = read_rotations(&in);
    const vz_structure *slice = &store->slice;
    const vz_h5_block atoms = {{slice->first}, {(int64_t)slice->count}};
    store->masses = read_numbers(&in, "/parameters/mass", atoms);
    store->charges = read_numbers(&in, "/parameters/charge", atoms);
    store->fixed = read_numbers(&in, "/parameters/fixed", atoms);
    store->species = VZ_NEW(double, slice->count *(size_t)in.frames);
    vz_h5_read(in.file, SPECIES, VZ_H5_DOUBLE, 2, block_of(&in, slice->first, slice->count),
               store->species);
    store->cells = VZ_NEW(vz_cell, in.frames);
    VZ_TRY(read_cells(&in, store->cells));
    VZ_TRY(store_vectors(&in, POSITIONS, slice, &store->positions));
    VZ_TRY(store_vectors(&in, VELOCITIES, slice, &store->velocities));
    if (with_details) {
        store->steps = VZ_NEW(int64_t, in.frames);
        store->times = VZ_NEW(double, in.frames);
        VZ_TRY(read_clock(&in, store->steps, store->times));
        store->energies = read_numbers(&in, ENERGIES, block_of(&in, 0, 0));
        VZ_TRY(store_vectors(&in, FORCES, slice, &store->forces));
    }
    return vz_h5_status(in.file);
}

// The first frame comes alone. From the second on, the caller is expected to keep its pace.
static vz_status renew_store(vz_comm comm, source in, bool with_details, vz_frame_store **store) {
    const vz_h5_shape shape = vz_h5_shape_of(in.file, POSITIONS);
    const int64_t total = shape.sizes[1];
    VZ_TRY(vz_h5_status(in.file));
    const double bytes = (double)total / comm.size * (sizeof(vz_atom) + sizeof(double[4]));
    if (total > STORED_ATOMS)
        VZ_TRY(
            vz_error_context(vz_comm_agree(comm, vz_machine_check_memory(bytes)), "%s", in.path));
    in.frames = in.every = 1;
    if (*store && in.frame > (*store)->latest) {
        in.every = in.frame - (*store)->latest;
        const int64_t left = (shape.sizes[0] - 1 - in.frame) / in.every + 1;
        in.frames = VZ_MAX(VZ_MIN(left, VZ_MIN(STORED_ATOMS / total, STORED_FRAMES)), 1);
    }
    vz_frame_store_free(store);
    *store = VZ_NEW(vz_frame_store, 1);
    **store = (vz_frame_store){.slice = vz_structure_slice(total, comm.rank, comm.size)};
    VZ_TRY(fill_store(in, with_details, *store));
    (*store)->first = in.frame;
    (*store)->count = in.frames;
    (*store)->every = in.every;
    return VZ_OK;
}

// Where the store holds a frame, or −1.
static int64_t place_of(const vz_frame_store *store, int64_t frame) {
    if (!store || store->count == 0 || frame < store->first ||
        (frame - store->first) % store->every)
        return -1;
    const int64_t place = (frame - store->first) / store->every;
    return place < store->count ? place : -1;
}

static vz_status take_atoms(const vz_frame_store *store, size_t place, const char *path,
                            vz_structure *structure) {
    *structure = store->slice;
    structure->cell = store->cells[place];
    structure->has_velocities = store->velocities;
    structure->has_masses = store->masses;
    structure->has_charges = store->charges;
    structure->has_fixed = store->fixed;
    structure->atoms = VZ_NEW(vz_atom, structure->count);
    for (size_t i = 0, n = place * structure->count; i < structure->count; i++, n++) {
        const int64_t id = structure->first + (int64_t)i;
        VZ_REQUIRE(store->species[n] >= 1 && store->species[n] <= VZ_LAST_ELEMENT &&
                       store->species[n] == (int)store->species[n],
                   "%s: the species of atom %lld is %g, which is no atomic number", path,
                   (long long)id, store->species[n]);
        vz_atom *atom = &structure->atoms[i];
        *atom = vz_atom_make(id, (int)store->species[n]);
        memcpy(atom->position, store->positions + 3 * n, sizeof atom->position);
        if (store->velocities)
            memcpy(atom->velocity, store->velocities + 3 * n, sizeof atom->velocity);
        atom->mass = store->masses ? store->masses[i] : atom->mass;
        atom->charge = store->charges ? store->charges[i] : 0;
        atom->fixed = store->fixed ? (uint8_t)fmin(fmax(store->fixed[i], 0), VZ_FIXED_XYZ) : 0;
    }
    return VZ_OK;
}

static vz_frame_details details_of(const vz_frame_store *store, size_t place) {
    const size_t count = 3 * store->slice.count;
    vz_frame_details details = {store->steps[place], store->times[place],
                                store->energies ? store->energies[place] : (double)NAN};
    if (store->forces)
        details.forces =
            memcpy(VZ_NEW(double, count), store->forces + place * count, count * sizeof(double));
    return details;
}

vz_status vz_trajectory_read(vz_comm comm, vz_h5 *file, const char *path, int64_t frame,
                             vz_frame_store **store, vz_structure *structure,
                             vz_frame_details *details) {
    if (place_of(*store, frame) < 0 || (details && !(*store)->steps))
        VZ_TRY(renew_store(comm, (source){file, path, frame}, details, store));
    const size_t place = (size_t)place_of(*store, frame);
    (*store)->latest = frame;
    VZ_TRY(vz_comm_agree(comm, take_atoms(*store, place, path, structure)));
    if (details)
        *details = details_of(*store, place);
    if (structure->total > STORED_ATOMS) // the frame would be held twice
        vz_frame_store_free(store);
    return VZ_OK;
}

vz_status vz_trajectory_read_block(vz_h5 *file, const char *path, const vz_structure *slice,
                                   const vz_frame_block *block) {
    source in = {file, path, block->first, block->count, block->every};
    VZ_AUTO_FREE double *rotations = in.rotations = read_rotations(&in);
    VZ_TRY(read_cells(&in, block->cells));
    VZ_TRY(read_clock(&in, block->steps, block->times));
    VZ_TRY(read_vectors(&in, block->wants_velocities ? VELOCITIES : POSITIONS, slice->first,
                        slice->count, block->vectors));
    return vz_h5_status(file);
}
