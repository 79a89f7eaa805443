#include "potential/mesh/planes.h"

#include "core/tensor.h"

#include <string.h>

enum { POINTS_FOR_A_THREAD = 4096 };

static size_t number_size(const vz_mesh_planes *mesh) {
    return vz_scalar_size(mesh->precision);
}

static size_t line_size(const vz_mesh_planes *mesh) {
    return 2 * mesh->pitch * number_size(mesh);
}

static size_t plane_size(const vz_mesh_planes *mesh) {
    return mesh->brick.plane_pitch * number_size(mesh);
}

static char *plane_at(const vz_mesh_planes *mesh, size_t plane) {
    return (char *)mesh->brick.values + plane * plane_size(mesh);
}

// It has room for a plane's pairs too.
static size_t scratch_size(const vz_mesh_planes *mesh) {
    const size_t lines = (size_t)VZ_MAX(mesh->box.points[0], mesh->box.points[1]);
    return lines * 2 * (mesh->pitch + 4) * number_size(mesh);
}

static char *scratch_at(const vz_mesh_planes *mesh, int thread, int which) {
    return mesh->scratch + (size_t)(2 * thread + which) * scratch_size(mesh);
}

// A rank's planes or rows.
static vz_span share_of(const vz_mesh_planes *mesh, int axis, int rank) {
    return (vz_span){(size_t)vz_slice_start(mesh->box.points[axis], rank, mesh->comm.size),
                     (size_t)vz_slice_start(mesh->box.points[axis], rank + 1, mesh->comm.size)};
}

static size_t length_of(vz_span span) {
    return span.end - span.first;
}

static double number_at(const vz_mesh_planes *mesh, const void *numbers, size_t n) {
    return mesh->precision == VZ_DOUBLE ? ((const double *)numbers)[n]
                                        : (double)((const float *)numbers)[n];
}

static void set_number(const vz_mesh_planes *mesh, void *numbers, size_t n, double value) {
    if (mesh->precision == VZ_DOUBLE)
        ((double *)numbers)[n] = value;
    else
        ((float *)numbers)[n] = (float)value;
}

void vz_mesh_planes_free(vz_mesh_planes *mesh) {
    for (int a = 0; a < 3; a++)
        vz_mesh_transform_free(&mesh->transforms[a]);
    vz_halo **const halos[] = {&mesh->to_rows, &mesh->to_planes, &mesh->to_owners,
                               &mesh->to_margins};
    for (size_t h = 0; h < VZ_COUNT(halos); h++)
        vz_halo_free(halos[h]);
    void *const blocks[] = {mesh->deconvolutions[0],
                            mesh->deconvolutions[1],
                            mesh->deconvolutions[2],
                            mesh->brick.values,
                            mesh->by_planes,
                            mesh->comm.size > 1 ? mesh->by_rows : NULL,
                            mesh->waves,
                            mesh->green,
                            mesh->scratch,
                            mesh->copied.data,
                            mesh->margins,
                            mesh->copies};
    for (size_t b = 0; b < VZ_COUNT(blocks); b++)
        free(blocks[b]);
    *mesh = (vz_mesh_planes){mesh->comm, mesh->precision, mesh->kernel, mesh->most_threads};
}

static void plan_transposition(vz_mesh_planes *mesh) {
    VZ_AUTO_FREE int *sent = VZ_NEW(int, mesh->comm.size);
    VZ_AUTO_FREE int *received = VZ_NEW(int, mesh->comm.size);
    for (int r = 0; r < mesh->comm.size; r++) {
        sent[r] = (int)(mesh->planes * length_of(share_of(mesh, 1, r)));
        received[r] = (int)(mesh->rows * length_of(share_of(mesh, 0, r)));
    }
    mesh->to_rows = vz_halo_create(mesh->comm, sent, received);
    mesh->to_planes = vz_halo_create(mesh->comm, received, sent);
}

static void plan_margins(vz_mesh_planes *mesh) {
    const size_t total = (size_t)mesh->box.points[0];
    const vz_span own = share_of(mesh, 0, mesh->comm.rank);
    VZ_AUTO_FREE int *sent = VZ_NEW(int, mesh->comm.size);
    VZ_AUTO_FREE int *received = VZ_NEW(int, mesh->comm.size);
    size_t *next = mesh->margin_order;
    for (int r = 0; r < mesh->comm.size; r++) {
        const vz_span theirs = share_of(mesh, 0, r);
        for (size_t m = 0; m < VZ_MESH_MARGIN && mesh->planes > 0 && length_of(theirs) > 0; m++) {
            if ((own.end + m) % total - theirs.first < length_of(theirs)) {
                *next++ = mesh->planes + m;
                sent[r]++;
            }
            const size_t plane = (theirs.end + m) % total - own.first;
            if (plane < mesh->planes) {
                vz_buffer_append(&mesh->copied, &plane, sizeof plane);
                received[r]++;
            }
        }
    }
    mesh->to_owners = vz_halo_create(mesh->comm, sent, received);
    mesh->to_margins = vz_halo_create(mesh->comm, received, sent);
    if (mesh->comm.size == 1)
        return;
    mesh->margins = vz_alloc_aligned(VZ_MESH_MARGIN, plane_size(mesh));
    mesh->copies = vz_alloc_aligned(mesh->copied.size / sizeof(size_t), plane_size(mesh));
}

static void make_arrays(vz_mesh_planes *mesh) {
    const int *points = mesh->box.points;
    const vz_span planes = share_of(mesh, 0, mesh->comm.rank),
                  rows = share_of(mesh, 1, mesh->comm.rank);
    mesh->planes = length_of(planes);
    mesh->first_row = rows.first;
    mesh->rows = length_of(rows);
    // With even sizes, blocks of lines start on cache lines. A large power of two would crowd a
    // column into a few sets of the cache.
    mesh->pitch = ((size_t)points[2] / 2 + 3) / 4 * 4;
    mesh->pitch += mesh->pitch % 16 == 0 && mesh->pitch > 32 ? 4 : 0;
    const size_t lines = mesh->rows * (size_t)points[0];
    mesh->threads =
        (int)VZ_MIN((size_t)mesh->most_threads, 1 + 2 * lines * mesh->pitch / POINTS_FOR_A_THREAD);
    for (int a = 0; a < 3; a++) {
        mesh->deconvolutions[a] = VZ_NEW(double, points[a]);
        for (int n = 0; n < points[a]; n++)
            mesh->deconvolutions[a][n] = vz_mesh_deconvolution(n, points[a]);
    }
    const size_t row_pitch = (size_t)points[2] + VZ_MESH_ORDER;
    mesh->brick = (vz_mesh_brick){NULL,      (int)planes.first,
                                  points[1], points[2],
                                  row_pitch, row_pitch * (size_t)(points[1] + VZ_MESH_MARGIN)};
    for (int a = 0; a < 3; a++) {
        const size_t length = (size_t)points[a];
        const vz_fourier_layout across = {length, mesh->pitch, mesh->pitch, 1},
                                along = {length, 1, (size_t)points[1] / 2,
                                         vz_mesh_pair_pitch(&mesh->brick)};
        mesh->transforms[a] = vz_mesh_transform_plan(mesh->precision, a < 2 ? across : along);
    }
    mesh->brick.values = vz_long_array(mesh->planes + VZ_MESH_MARGIN, plane_size(mesh));
    mesh->by_planes = vz_long_array(mesh->planes * (size_t)points[1], line_size(mesh));
    mesh->by_rows = mesh->comm.size > 1 ? vz_long_array(lines, line_size(mesh)) : mesh->by_planes;
    mesh->waves = vz_long_array(lines, line_size(mesh));
    mesh->green = vz_long_array(lines, line_size(mesh) / 2);
    mesh->scratch = vz_long_array(2 * (size_t)mesh->threads, scratch_size(mesh));
    plan_transposition(mesh);
    plan_margins(mesh);
}

// Sets the factors of one own row's waves: the Green function, or its part in a virial's component.
static void find_factors(const vz_mesh_planes *mesh, size_t row, int component, void *factors) {
    const vz_mesh_box *box = &mesh->box;
    int entry[3] = {0, (int)(mesh->first_row + row)};
    for (size_t line = 0; entry[0] < box->points[0]; entry[0]++, line += mesh->pitch) {
        double k[3];
        vz_mesh_wave(box, entry, k);
        const double across = mesh->deconvolutions[0][entry[0]] * mesh->deconvolutions[1][entry[1]];
        for (size_t n = 0; n < mesh->pitch; n++, vz_add_scaled(k, 2 * M_PI, box->duals[2])) {
            const double square = vz_dot(k, k);
            double factor = 2 * (int)n < box->points[2]
                                ? across * mesh->deconvolutions[2][n] * vz_mesh_green(box, square)
                                : 0;
            if (component != VZ_MESH_POTENTIAL) {
                const int a = vz_voigt_axes[component][0], b = vz_voigt_axes[component][1];
                factor *= (a == b) - k[a] * k[b] * vz_mesh_strain_factor(box, square);
            }
            set_number(mesh, factors, line + n, factor);
        }
    }
}

static char *waves_of(const vz_mesh_planes *mesh, size_t row) {
    return mesh->waves + row * (size_t)mesh->box.points[0] * line_size(mesh);
}

static char *green_of(const vz_mesh_planes *mesh, size_t row) {
    return mesh->green + row * (size_t)mesh->box.points[0] * line_size(mesh) / 2;
}

static vz_span part_of(const vz_mesh_planes *mesh, size_t count, int thread) {
    return vz_span_of(0, count, 1, thread, mesh->threads);
}

static void find_green(const vz_mesh_planes *mesh, vz_span rows) {
    for (size_t row = rows.first; row < rows.end; row++)
        find_factors(mesh, row, VZ_MESH_POTENTIAL, green_of(mesh, row));
}

void vz_mesh_planes_fit(vz_mesh_planes *mesh, const vz_mesh_box *box) {
    if (memcmp((const char *)box, (const char *)&mesh->box, sizeof *box) == 0)
        return;
    const bool is_resized = memcmp(box->points, mesh->box.points, sizeof box->points) != 0;
    if (is_resized)
        vz_mesh_planes_free(mesh);
    memcpy(&mesh->box, box, sizeof *box);
    if (is_resized)
        make_arrays(mesh);
    VZ_IN_PARTS(t, mesh->threads, find_green(mesh, part_of(mesh, mesh->rows, t)));
}

static void exchange(vz_halo *halo, const void *outgoing, void *incoming, size_t size) {
    vz_halo_start(halo, outgoing, incoming, size);
    vz_halo_wait_received(halo);
    vz_halo_wait_sent(halo);
}

static void copy(void *packed, void *spread, size_t bytes, bool packs) {
    memcpy(packs ? packed : spread, packs ? spread : packed, bytes);
}

// Between the brick's margin and the messages.
static void copy_margins(const vz_mesh_planes *mesh, bool packs) {
    for (size_t m = 0; m < VZ_MESH_MARGIN && mesh->planes > 0; m++)
        copy(mesh->margins + m * plane_size(mesh), plane_at(mesh, mesh->margin_order[m]),
             plane_size(mesh), packs);
}

// Between an own plane's lines and `by_planes`.
static void copy_plane(const vz_mesh_planes *mesh, size_t plane, char *lines, bool packs) {
    for (int r = 0; r < mesh->comm.size; r++) {
        const vz_span rows = share_of(mesh, 1, r);
        copy(mesh->by_planes +
                 (rows.first * mesh->planes + plane * length_of(rows)) * line_size(mesh),
             lines + rows.first * line_size(mesh), length_of(rows) * line_size(mesh), packs);
    }
}

// Between an own row's lines and `by_rows`.
static void copy_row(const vz_mesh_planes *mesh, size_t row, char *lines, bool packs) {
    for (size_t plane = 0; plane < (size_t)mesh->box.points[0]; plane++)
        copy(mesh->by_rows + (plane * mesh->rows + row) * line_size(mesh),
             lines + plane * line_size(mesh), line_size(mesh), packs);
}

static void add_margins(const vz_mesh_planes *mesh) {
    const char *copies = plane_at(mesh, mesh->planes);
    if (mesh->comm.size > 1) {
        copy_margins(mesh, true);
        exchange(mesh->to_owners, mesh->margins, mesh->copies, plane_size(mesh));
        copies = mesh->copies;
    }
    const size_t *planes = (const size_t *)mesh->copied.data;
    for (size_t n = 0; n < mesh->copied.size / sizeof *planes; n++)
        mesh->kernel->add_quanta(plane_at(mesh, planes[n]), copies + n * plane_size(mesh),
                                 mesh->brick.plane_pitch);
}

static void fill_margins(const vz_mesh_planes *mesh) {
    char *copies = mesh->comm.size > 1 ? mesh->copies : plane_at(mesh, mesh->planes);
    const size_t *planes = (const size_t *)mesh->copied.data;
    for (size_t n = 0; n < mesh->copied.size / sizeof *planes; n++)
        memcpy(copies + n * plane_size(mesh), plane_at(mesh, planes[n]), plane_size(mesh));
    if (mesh->comm.size > 1) {
        exchange(mesh->to_margins, mesh->copies, mesh->margins, plane_size(mesh));
        copy_margins(mesh, false);
    }
}

// Where a plane's lines are transformed. A lone rank has them in one piece, and needs no copy.
static char *lines_of(const vz_mesh_planes *mesh, size_t plane, char *scratch) {
    return mesh->comm.size > 1 ? scratch : mesh->by_planes + plane * mesh->rows * line_size(mesh);
}

static void transform_planes(const vz_mesh_planes *mesh, double quantum, int thread) {
    const vz_span planes = part_of(mesh, mesh->planes, thread);
    char *first = scratch_at(mesh, thread, 0), *second = scratch_at(mesh, thread, 1);
    for (size_t plane = planes.first; plane < planes.end; plane++) {
        mesh->kernel->fold(&mesh->brick, plane, quantum / 2, first);
        vz_mesh_transform_run(&mesh->transforms[2], false, first, second);
        mesh->kernel->separate(&mesh->brick, second, mesh->pitch, first);
        vz_mesh_transform_run(&mesh->transforms[1], false, first, lines_of(mesh, plane, second));
        if (mesh->comm.size > 1)
            copy_plane(mesh, plane, second, true);
    }
}

static void transform_rows(const vz_mesh_planes *mesh, int thread) {
    const vz_span rows = part_of(mesh, mesh->rows, thread);
    char *lines = scratch_at(mesh, thread, 0);
    for (size_t row = rows.first; row < rows.end; row++) {
        copy_row(mesh, row, lines, false);
        vz_mesh_transform_run(&mesh->transforms[0], false, lines, waves_of(mesh, row));
    }
}

void vz_mesh_planes_transform(vz_mesh_planes *mesh, const vz_mesh_charge *charges, size_t count,
                              double largest) {
    double quantum = 0;
    VZ_IN_PARTS(t, mesh->threads, {
        const vz_span planes = part_of(mesh, mesh->planes + VZ_MESH_MARGIN, t);
        memset(plane_at(mesh, planes.first), 0, length_of(planes) * plane_size(mesh));
        const double used = mesh->kernel->spread(&mesh->brick, planes, charges, count, largest);
        if (t == 0)
            quantum = used;
    });
    add_margins(mesh);
    VZ_IN_PARTS(t, mesh->threads, transform_planes(mesh, quantum, t));
    if (mesh->comm.size > 1)
        exchange(mesh->to_rows, mesh->by_planes, mesh->by_rows, line_size(mesh));
    VZ_IN_PARTS(t, mesh->threads, transform_rows(mesh, t));
}

static void restore_rows(const vz_mesh_planes *mesh, int component, int thread) {
    const vz_span rows = part_of(mesh, mesh->rows, thread);
    char *products = scratch_at(mesh, thread, 0), *lines = scratch_at(mesh, thread, 1);
    for (size_t row = rows.first; row < rows.end; row++) {
        if (component != VZ_MESH_POTENTIAL)
            find_factors(mesh, row, component, lines);
        mesh->kernel->multiply(waves_of(mesh, row),
                               component == VZ_MESH_POTENTIAL ? green_of(mesh, row) : lines,
                               (size_t)mesh->box.points[0] * mesh->pitch, products);
        vz_mesh_transform_run(&mesh->transforms[0], true, products, lines);
        copy_row(mesh, row, lines, true);
    }
}

static void restore_planes(const vz_mesh_planes *mesh, int thread) {
    const vz_span planes = part_of(mesh, mesh->planes, thread);
    char *first = scratch_at(mesh, thread, 0), *second = scratch_at(mesh, thread, 1);
    for (size_t plane = planes.first; plane < planes.end; plane++) {
        if (mesh->comm.size > 1)
            copy_plane(mesh, plane, second, false);
        vz_mesh_transform_run(&mesh->transforms[1], true, lines_of(mesh, plane, second), first);
        mesh->kernel->combine(&mesh->brick, first, mesh->pitch, second);
        vz_mesh_transform_run(&mesh->transforms[2], true, second, first);
        mesh->kernel->unfold(&mesh->brick, plane, first);
    }
}

void vz_mesh_planes_evaluate(vz_mesh_planes *mesh, int component, const vz_mesh_charge *charges,
                             size_t count, vz_mesh_field *fields) {
    VZ_IN_PARTS(t, mesh->threads, restore_rows(mesh, component, t));
    if (mesh->comm.size > 1)
        exchange(mesh->to_planes, mesh->by_rows, mesh->by_planes, line_size(mesh));
    VZ_IN_PARTS(t, mesh->threads, restore_planes(mesh, t));
    fill_margins(mesh);
    VZ_IN_PARTS(t, mesh->threads, {
        const vz_span span = part_of(mesh, count, t);
        mesh->kernel->interpolate(&mesh->brick, charges + span.first, length_of(span),
                                  fields + span.first);
    });
}

// A row is summed in a fixed order. Each wave beyond the first of a line also stands for −k.
static void add_row_virial(const vz_mesh_planes *mesh, size_t row, vz_sum virial[6]) {
    const vz_mesh_box *box = &mesh->box;
    const char *waves = waves_of(mesh, row), *green = green_of(mesh, row);
    double sums[6] = {0};
    int entry[3] = {0, (int)(mesh->first_row + row)};
    for (size_t line = 0; entry[0] < box->points[0]; entry[0]++, line += mesh->pitch) {
        double k[3];
        vz_mesh_wave(box, entry, k);
        for (size_t n = line; n < line + (size_t)box->points[2] / 2;
             n++, vz_add_scaled(k, 2 * M_PI, box->duals[2])) {
            const double re = number_at(mesh, waves, 2 * n), im = number_at(mesh, waves, 2 * n + 1);
            const double energy =
                (n == line ? 0.5 : 1) * number_at(mesh, green, n) * (re * re + im * im);
            vz_mesh_add_wave_virial(box, k, energy, sums);
        }
    }
    for (int c = 0; c < 6; c++)
        vz_sum_add(&virial[c], sums[c]);
}

void vz_mesh_planes_add_virial(const vz_mesh_planes *mesh, vz_sum virial[6]) {
#pragma omp parallel for num_threads(mesh->threads) reduction(vz_sum : virial[:6])
    for (size_t row = 0; row < mesh->rows; row++)
        add_row_virial(mesh, row, virial);
}
