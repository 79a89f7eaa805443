#include "io/structure/lammps/lammps.h"

#include "core/units.h"
#include "io/structure/box.h"
#include "io/structure/lammps/dump_header.h"

#include <string.h>

enum { CARBON = 6 };

typedef struct {
    const vz_structure *frame;
    const int *types;
    vz_box box;
    const double *forces, *ids; // or NULL
    const int64_t *row_starts;  // of the custom columns
    vz_buffer passed;           // of vz_frame_column: the custom columns that are copied
    bool has_masses;
} dump_frame;

static void append_rotated(const dump_frame *out, const double vector[3], double scale,
                           vz_buffer *text) {
    double rotated[3];
    vz_box_rotate(&out->box, vector, rotated);
    vz_append_reals(text, (double[]){scale * rotated[0], scale * rotated[1], scale * rotated[2]},
                    3);
}

static void append_passed(const dump_frame *out, size_t i, vz_buffer *text) {
    const vz_frame_column *columns = (const void *)out->passed.data;
    const char *row = out->frame->custom.rows.data + out->row_starts[i];
    for (size_t c = 0, word = 0; c < out->passed.size / sizeof *columns; c++) {
        const char *start = vz_frame_skip_words(row, columns[c].start - (int)word);
        row = vz_frame_skip_words(start, columns[c].width);
        vz_buffer_append(text, start, (size_t)(row - start));
        word = (size_t)columns[c].start + (size_t)columns[c].width;
    }
}

static void print_atom(const void *context, size_t i, vz_buffer *text) {
    const dump_frame *out = context;
    const vz_structure *frame = out->frame;
    const vz_atom *atom = &frame->atoms[i];
    vz_append_integer(text, out->ids ? (int64_t)out->ids[i] : frame->first + (int64_t)i + 1);
    vz_append_reals(text, &(double){out->types[i] + 1}, 1);
    vz_append_word(text, vz_element_symbol(atom->element));
    append_rotated(out, atom->position, 1, text);
    if (frame->has_velocities)
        append_rotated(out, atom->velocity, VZ_FS_PER_PS, text);
    if (out->forces)
        append_rotated(out, out->forces + 3 * i, 1, text);
    vz_append_reals(text, &atom->mass, out->has_masses);
    vz_append_reals(text, &atom->charge, frame->has_charges);
    if (out->passed.size > 0)
        append_passed(out, i, text);
    vz_buffer_append(text, "\n", 1);
}

// The bounds of a tilted box enclose all its corners.
static void print_box(const vz_box *box, vz_buffer *text) {
    const double(*v)[3] = box->cell.vectors, tilts[] = {v[1][0], v[2][0], v[2][1]};
    const bool is_tilted = vz_norm(tilts) > 0;
    vz_buffer_print(text, "ITEM: BOX BOUNDS%s", is_tilted ? " xy xz yz" : "");
    for (int a = 0; a < 3; a++)
        vz_append_word(text, box->cell.periodic[a] ? "pp" : "ff");
    for (int k = 0; k < 3; k++) {
        double bounds[] = {box->origin[k], box->origin[k], tilts[k]};
        for (int a = 0; a < 3; a++)
            bounds[v[a][k] > 0] += v[a][k];
        vz_buffer_print(text, "\n");
        vz_append_reals(text, bounds, 2 + is_tilted);
    }
}

// A reader would take such a column for one of the atoms' own.
static bool has_reserved_name(const dump_frame *out, const vz_frame_column *column) {
    for (int field = 0; field < VZ_DUMP_FIELDS; field++)
        if (strcmp(column->name, vz_dump_names[field]) == 0)
            return field < VZ_DUMP_VX || field >= VZ_DUMP_ID || out->box.is_rotated ||
                   (field < VZ_DUMP_FX ? out->frame->has_velocities : out->forces != NULL);
    return false;
}

// Chooses the custom columns of numbers, and names them. Those that may be vectors or tensors would
// be wrong in a rotated box.
static void choose_passed(vz_structure_writer *writer, dump_frame *out, vz_buffer *text) {
    vz_frame_column column = {0};
    char type;
    for (size_t cursor = 0; vz_frame_next_column(out->frame, &cursor, &column, &type);) {
        if (strcmp(column.name, "type") == 0 || (out->ids && strcmp(column.name, "id") == 0) ||
            (out->forces && strcmp(column.name, "forces") == 0))
            continue;
        if (!strchr("RI", type) || !*column.name || has_reserved_name(out, &column) ||
            (out->box.is_rotated && type == 'R' && column.width % 3 == 0)) {
            vz_writer_remark(writer, "left out the column %s", column.name);
            continue;
        }
        vz_buffer_append(&out->passed, &column, sizeof column);
        for (int k = 1; k <= column.width; k++)
            vz_buffer_print(text, column.width > 1 ? " %s[%d]" : " %s", column.name, k);
    }
}

// Several programs expect a header of nine lines, so the optional items UNITS and TIME come only
// with columns whose units would be in doubt.
static void print_header(vz_structure_writer *writer, dump_frame *out,
                         const vz_frame_details *details, vz_buffer *text) {
    const vz_structure *frame = out->frame;
    double step = (double)(details ? details->step : writer->frames),
           time = details ? details->time : (double)NAN;
    vz_frame_find_pair(frame, "step", &step, 1);
    vz_frame_find_pair(frame, "time", &time, 1);
    const bool needs_units = frame->has_velocities || out->forces;
    if (needs_units && !writer->has_stated_units)
        vz_buffer_print(text, "ITEM: UNITS\nmetal\n");
    writer->has_stated_units |= needs_units;
    if (needs_units && !isnan(time))
        vz_buffer_print(text, "ITEM: TIME\n%.15g\n", time / VZ_FS_PER_PS);
    vz_buffer_print(text, "ITEM: TIMESTEP\n%.0f\nITEM: NUMBER OF ATOMS\n%lld\n", step,
                    (long long)frame->total);
    print_box(&out->box, text);
    vz_buffer_print(text, "\nITEM: ATOMS id type element x y z%s%s%s%s",
                    frame->has_velocities ? " vx vy vz" : "", out->forces ? " fx fy fz" : "",
                    out->has_masses ? " mass" : "", frame->has_charges ? " q" : "");
    choose_passed(writer, out, text);
    vz_buffer_print(text, "\n");
}

// The column `id` is kept if it rises, as it does after a dump was read.
static bool are_ids(vz_comm comm, const double *ids, size_t count) {
    bool is_unfit = false;
    for (size_t i = 0; i < count; i++)
        is_unfit |= !(ids[i] > (i ? ids[i - 1] : 0) && ids[i] < 0x1p53 && ids[i] == rint(ids[i]));
    VZ_AUTO_FREE double *lasts = VZ_NEW(double, comm.size);
    lasts[comm.rank] = count ? ids[count - 1] : 0;
    vz_comm_merge_bytes(comm, lasts, (size_t)comm.size * sizeof *lasts);
    for (int r = 0; r < comm.rank && count; r++)
        is_unfit |= lasts[r] >= *ids;
    return !vz_comm_any(comm, is_unfit);
}

vz_status vz_lammps_dump_write(vz_structure_writer *writer, const vz_structure *frame,
                               const vz_frame_details *details) {
    const vz_comm comm = writer->output.comm;
    VZ_AUTO_FREE int *types = VZ_NEW(int, frame->count);
    VZ_TRY(vz_writer_assign_types(writer, frame, VZ_TYPES_AS_READ, types));
    VZ_AUTO_FREE double *forces = vz_frame_find_column(frame, "forces", 3);
    VZ_AUTO_FREE double *ids = vz_frame_find_column(frame, "id", 1);
    VZ_AUTO_FREE int64_t *row_starts = vz_custom_row_starts(frame);
    dump_frame out = {frame,
                      types,
                      vz_box_upright(writer, frame),
                      details && details->forces ? details->forces : forces,
                      ids && are_ids(comm, ids, frame->count) ? ids : NULL,
                      row_starts,
                      .has_masses = frame->has_masses};
    // Only its mass tells carbon of a later type from LAMMPS's default element.
    for (int type = 1; type < writer->type_count; type++)
        out.has_masses |= writer->types[type].element == CARBON;
    vz_writer_leave_out(writer, frame, VZ_FIXED_ATOMS);
    VZ_AUTO(vz_buffer_free) vz_buffer text = {0};
    print_header(writer, &out, details, &text);
    vz_text_output_header(&writer->output, &text);
    vz_text_output_rows(&writer->output, frame->count, print_atom, &out);
    vz_buffer_free(&out.passed);
    return VZ_OK;
}
