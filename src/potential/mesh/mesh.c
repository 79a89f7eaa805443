// Each charge travels to the rank that holds its first plane, and its field comes back.
#include "potential/mesh/mesh.h"

#include "core/tensor.h"
#include "potential/mesh/planes.h"
#include "potential/mesh/voids.h"

#include <string.h>

VZ_SIMD_DECLARE(vz_mesh_kernel, vz_mesh_loops);

struct vz_mesh {
    vz_mesh_settings settings;
    double spacing; // Å
    vz_mesh_planes planes;

    // Of the atoms that this rank gave.
    size_t count;
    vz_mesh_charge *given;
    vz_mesh_field *fields;
    bool is_slab;
    vz_slab slab;
    double *slab_energies;

    // Of the charges on this rank's planes. With one rank they are the given ones.
    size_t held_count;
    vz_mesh_charge *held;
    size_t *order; // the given atoms, by the rank that holds them
    vz_halo *back;
};

vz_status vz_mesh_check(const vz_cell *cell, const char *feature) {
    VZ_REQUIRE(vz_cell_periodic_count(cell) >= 2,
               "%s needs a cell that is periodic along two or three axes", feature);
    VZ_TRY(vz_mesh_transforms_load(VZ_MIXED, feature));
    return vz_mesh_transforms_load(VZ_DOUBLE, feature);
}

vz_mesh *vz_mesh_create(vz_comm comm, const vz_mesh_settings *settings) {
    vz_mesh *mesh = VZ_NEW(vz_mesh, 1);
    mesh->settings = *settings;
    mesh->spacing = vz_mesh_spacing(settings);
    mesh->planes = (vz_mesh_planes){
        comm, settings->precision,
        VZ_SIMD_PICK(vz_mesh_kernel, vz_mesh_loops, settings->simd, settings->precision),
        VZ_MAX(settings->threads, 1)};
    return mesh;
}

void vz_mesh_free(vz_mesh **address) {
    vz_mesh *mesh = *address;
    if (!mesh)
        return;
    vz_mesh_planes_free(&mesh->planes);
    vz_halo_free(&mesh->back);
    void *const blocks[] = {mesh->given, mesh->fields, mesh->slab_energies,
                            mesh->held,  mesh->order,  mesh};
    for (size_t b = 0; b < VZ_COUNT(blocks); b++)
        free(blocks[b]);
    *address = NULL;
}

static vz_span part_of(const vz_mesh *mesh, int thread) {
    return vz_span_of(0, mesh->count, 1, thread, mesh->planes.threads);
}

static void find_ends(const vz_mesh *mesh, const vz_atom *atoms, vz_slab_extent *extent) {
    double ends[2] = {-VZ_MAX_COORDINATE, -VZ_MAX_COORDINATE}; // the top, and minus the bottom
    for (size_t i = 0; i < mesh->count; i++) {
        const double z = vz_dot(extent->normal, atoms[i].position);
        ends[0] = fmax(ends[0], z);
        ends[1] = fmax(ends[1], -z);
    }
    vz_comm_reduce_reals(mesh->planes.comm, VZ_GREATEST, ends, 2);
    extent->top = ends[0];
    extent->bottom = -ends[1];
}

// Closes the slab's voids, finds its normal and middle, and returns its thickness with the gap.
static double measure_slab(vz_mesh *mesh, const vz_cell *cell, const vz_atom *atoms,
                           const double *charges, vz_closed_voids *closed) {
    const vz_lattice lattice = vz_cell_lattice(cell);
    const int axis = vz_slab_axis(cell);
    vz_slab_extent extent = {.area = vz_slab_area(&lattice, axis),
                             .gap = vz_slab_gap(cell, &mesh->settings),
                             .spacing = mesh->spacing};
    memcpy(extent.normal, lattice.normals[axis], sizeof extent.normal);
    find_ends(mesh, atoms, &extent);
    *closed = vz_voids_close(mesh->planes.comm, &extent, atoms, charges, mesh->count);
    if (closed->atoms)
        find_ends(mesh, closed->atoms, &extent);
    memcpy(mesh->slab.normal, extent.normal, sizeof extent.normal);
    mesh->slab.middle = (extent.top + extent.bottom) / 2;
    return extent.top - extent.bottom + extent.gap;
}

// `lacking` is NULL, or else the potentials of closed voids.
static void correct_slab(vz_mesh *mesh, const vz_cell *cell, const vz_atom *atoms,
                         const double *lacking) {
    vz_slab *slab = &mesh->slab;
    vz_sum moments[3] = {{0}};
    for (size_t i = 0; i < mesh->count; i++) {
        const double z = vz_dot(slab->normal, atoms[i].position) - slab->middle,
                     q = mesh->given[i].charge;
        vz_sum_add(&moments[0], q);
        vz_sum_add(&moments[1], q * z);
        vz_sum_add(&moments[2], q * z * z);
    }
    vz_comm_reduce_sums(mesh->planes.comm, moments, 3);
    for (int m = 0; m < 3; m++)
        slab->moments[m] = vz_sum_value(&moments[m]);
    slab->volume = mesh->planes.box.volume;
    slab->height = 1 / vz_norm(mesh->planes.box.duals[vz_slab_axis(cell)]);
    VZ_RESERVE(mesh->slab_energies, mesh->count);
    for (size_t i = 0; i < mesh->count; i++) {
        double potential, field;
        vz_slab_correct(slab, vz_dot(slab->normal, atoms[i].position) - slab->middle, &potential,
                        &field);
        potential += lacking ? lacking[i] : 0;
        mesh->fields[i].potential += potential;
        vz_add_scaled(mesh->fields[i].field, field, slab->normal);
        mesh->slab_energies[i] = mesh->given[i].charge * potential / 2;
    }
}

// Returns the largest charge.
static double place_charges(const vz_mesh *mesh, const vz_atom *atoms, const double *charges,
                            vz_span span) {
    const vz_mesh_box box = mesh->planes.box;
    double largest = 0;
    for (size_t i = span.first; i < span.end; i++) {
        const double charge = charges ? charges[i] : atoms[i].charge;
        for (int a = 0; a < 3; a++)
            mesh->given[i].place[a] = vz_mesh_coordinate(&box, a, atoms[i].position);
        mesh->given[i].charge = charge;
        largest = VZ_MAX(largest, fabs(charge));
    }
    return largest;
}

static int holder_of(const vz_mesh *mesh, size_t atom) {
    return vz_slice_owner(mesh->planes.box.points[0], (int64_t)mesh->given[atom].place[0],
                          mesh->planes.comm.size);
}

static void send_charges(vz_mesh *mesh) {
    const vz_comm comm = mesh->planes.comm;
    VZ_AUTO_FREE int *sent = VZ_NEW(int, comm.size);
    VZ_AUTO_FREE int *received = VZ_NEW(int, comm.size);
    VZ_AUTO_FREE size_t *next = VZ_NEW(size_t, comm.size);
    for (size_t i = 0; i < mesh->count; i++)
        sent[holder_of(mesh, i)]++;
    for (int r = 1; r < comm.size; r++)
        next[r] = next[r - 1] + (size_t)sent[r - 1];
    VZ_RESERVE(mesh->order, mesh->count);
    VZ_AUTO_FREE vz_mesh_charge *sorted = vz_realloc(NULL, mesh->count, sizeof *sorted);
    for (size_t i = 0; i < mesh->count; i++) {
        const size_t place = next[holder_of(mesh, i)]++;
        mesh->order[place] = i;
        sorted[place] = mesh->given[i];
    }
    free(mesh->held);
    mesh->held = vz_comm_exchange(comm, sorted, sizeof *sorted, sent, received);
    mesh->held_count = 0;
    for (int r = 0; r < comm.size; r++)
        mesh->held_count += (size_t)received[r];
    vz_halo_free(&mesh->back);
    mesh->back = vz_halo_create(comm, received, sent);
}

// As vz_mesh_planes_evaluate(), for the given atoms.
static void evaluate(vz_mesh *mesh, int component, vz_mesh_field *fields) {
    if (mesh->planes.comm.size == 1) {
        vz_mesh_planes_evaluate(&mesh->planes, component, mesh->given, mesh->count, fields);
        return;
    }
    VZ_AUTO_FREE vz_mesh_field *held = vz_realloc(NULL, mesh->held_count, sizeof *held);
    VZ_AUTO_FREE vz_mesh_field *sorted = vz_realloc(NULL, mesh->count, sizeof *sorted);
    vz_mesh_planes_evaluate(&mesh->planes, component, mesh->held, mesh->held_count, held);
    vz_halo_start(mesh->back, held, sorted, sizeof *held);
    vz_halo_wait_received(mesh->back);
    for (size_t n = 0; n < mesh->count; n++)
        fields[mesh->order[n]] = sorted[n];
    vz_halo_wait_sent(mesh->back);
}

static void turn_slopes_into_fields(const vz_mesh *mesh, vz_span span) {
    const vz_mesh_box box = mesh->planes.box;
    for (size_t i = span.first; i < span.end; i++) {
        double field[3];
        vz_mesh_field_of(&box, mesh->fields[i].field, field);
        memcpy(mesh->fields[i].field, field, sizeof field);
    }
}

vz_status vz_mesh_solve(vz_mesh *mesh, const vz_cell *cell, const vz_atom *atoms,
                        const double *charges, size_t count, const vz_mesh_field **fields) {
    vz_mesh_planes *planes = &mesh->planes;
    mesh->count = count;
    mesh->is_slab = vz_slab_axis(cell) >= 0;
    VZ_AUTO(vz_closed_voids_free) vz_closed_voids closed = {0};
    const double period = mesh->is_slab ? measure_slab(mesh, cell, atoms, charges, &closed) : 0;
    atoms = closed.atoms ? closed.atoms : atoms;
    vz_mesh_box box;
    VZ_TRY(vz_mesh_box_make(cell, &mesh->settings, mesh->spacing, period, &box));
    vz_mesh_planes_fit(planes, &box);

    VZ_RESERVE(mesh->given, count);
    *fields = VZ_RESERVE(mesh->fields, count);
    VZ_AUTO_FREE double *largest = VZ_NEW(double, planes->threads);
    VZ_IN_PARTS(t, planes->threads,
                largest[t] = place_charges(mesh, atoms, charges, part_of(mesh, t)));
    for (int t = 0; t < planes->threads; t++)
        *largest = fmax(fmax(*largest, largest[t]), 1e-6);
    vz_comm_reduce_reals(planes->comm, VZ_GREATEST, largest, 1);
    if (planes->comm.size > 1) {
        send_charges(mesh);
        vz_mesh_planes_transform(planes, mesh->held, mesh->held_count, *largest);
    } else {
        vz_mesh_planes_transform(planes, mesh->given, count, *largest);
    }
    evaluate(mesh, VZ_MESH_POTENTIAL, mesh->fields);
    VZ_IN_PARTS(t, planes->threads, turn_slopes_into_fields(mesh, part_of(mesh, t)));
    if (mesh->is_slab)
        correct_slab(mesh, cell, atoms, closed.potentials);
    return VZ_OK;
}

static double slab_virial(const vz_mesh *mesh, size_t atom, int component) {
    return mesh->slab_energies[atom] *
           vz_slab_virial(&mesh->slab, vz_voigt_axes[component][0], vz_voigt_axes[component][1]);
}

void vz_mesh_add_virial(const vz_mesh *mesh, vz_sum virial[6]) {
    vz_mesh_planes_add_virial(&mesh->planes, virial);
    for (size_t i = 0; i < mesh->count && mesh->is_slab; i++)
        for (int c = 0; c < 6; c++)
            vz_sum_add(&virial[c], slab_virial(mesh, i, c));
}

void vz_mesh_atom_virials(vz_mesh *mesh, double (*virials)[6]) {
    VZ_AUTO_FREE vz_mesh_field *shares = VZ_NEW(vz_mesh_field, mesh->count);
    for (int c = 0; c < 6; c++) {
        evaluate(mesh, c, shares);
        for (size_t i = 0; i < mesh->count; i++)
            virials[i][c] = mesh->given[i].charge * shares[i].potential / 2 +
                            (mesh->is_slab ? slab_virial(mesh, i, c) : 0);
    }
}
