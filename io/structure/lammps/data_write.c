#include "io/structure/lammps/lammps.h"

#include "core/units.h"
#include "io/structure/box.h"

typedef struct {
    const vz_structure *frame;
    const int *types;
    vz_box box;
} data_file;

// Up to 2022 LAMMPS refuses a tilt of more than half a period. Adding lattice vectors to b and c
// removes it and leaves the same crystal.
static void reduce_tilts(vz_structure_writer *writer, vz_cell *cell) {
    static const int tilts[3][2] = {{2, 1}, {2, 0}, {1, 0}}; // yz first, since it changes xz
    for (int t = 0; t < 3; t++) {
        const int a = tilts[t][0], k = tilts[t][1];
        double *tilt = &cell->vectors[a][k];
        const double period = cell->vectors[k][k];
        if (!cell->periodic[k])
            continue;
        if (fabs(*tilt) > (0.5 + 1e-12) * period) {
            vz_add_scaled(cell->vectors[a], -rint(*tilt / period), cell->vectors[k]);
            vz_writer_remark(writer, "the box is that of the same lattice with the least tilts");
        }
        *tilt = fmax(-period / 2, fmin(*tilt, period / 2));
    }
}

// Positions are not wrapped; read_data does that, and sets the image flags.
static void print_atom(const void *context, size_t i, vz_buffer *text) {
    const data_file *out = context;
    const vz_atom *atom = &out->frame->atoms[i];
    double position[3];
    vz_box_rotate(&out->box, atom->position, position);
    vz_append_integer(text, out->frame->first + (int64_t)i + 1);
    vz_append_reals(text, (double[]){out->types[i] + 1, atom->charge}, 1 + out->frame->has_charges);
    vz_append_reals(text, position, 3);
    vz_buffer_append(text, "\n", 1);
}

static void print_velocity(const void *context, size_t i, vz_buffer *text) {
    const data_file *out = context;
    double velocity[3];
    vz_box_rotate(&out->box, out->frame->atoms[i].velocity, velocity);
    for (int k = 0; k < 3; k++)
        velocity[k] *= VZ_FS_PER_PS;
    vz_append_integer(text, out->frame->first + (int64_t)i + 1);
    vz_append_reals(text, velocity, 3);
    vz_buffer_append(text, "\n", 1);
}

static void print_header(const vz_structure_writer *writer, const data_file *out, vz_buffer *text) {
    const double(*v)[3] = out->box.cell.vectors, *origin = out->box.origin;
    const bool *periodic = out->box.cell.periodic;
    vz_buffer_print(text, "LAMMPS data file from Verlitz, boundary = %c %c %c, units = metal\n\n",
                    "fp"[periodic[0]], "fp"[periodic[1]], "fp"[periodic[2]]);
    vz_buffer_print(text, "%lld atoms\n%d atom types\n\n", (long long)out->frame->total,
                    writer->type_count);
    for (int a = 0; a < 3; a++) {
        vz_append_reals(text, (double[]){origin[a], origin[a] + v[a][a]}, 2);
        vz_buffer_print(text, " %clo %chi\n", 'x' + a, 'x' + a);
    }
    if (v[1][0] != 0 || v[2][0] != 0 || v[2][1] != 0) {
        vz_append_reals(text, (double[]){v[1][0], v[2][0], v[2][1]}, 3);
        vz_buffer_print(text, " xy xz yz\n");
    }
    vz_buffer_print(text, "\nMasses\n\n");
    for (int t = 0; t < writer->type_count; t++) {
        const vz_atom_type *type = &writer->types[t];
        const double usual = type->element ? vz_element_mass(type->element) : 1;
        vz_append_integer(text, t + 1);
        vz_append_reals(text, type->mass > 0 ? &type->mass : &usual, 1);
        vz_buffer_print(text, " # %s\n", vz_element_symbol(type->element));
    }
    vz_buffer_print(text, "\nAtoms # %s\n\n", out->frame->has_charges ? "charge" : "atomic");
}

vz_status vz_lammps_data_write(vz_structure_writer *writer, const vz_structure *frame,
                               const vz_frame_details *details) {
    (void)details;
    VZ_AUTO_FREE int *types = VZ_NEW(int, frame->count);
    VZ_TRY(vz_writer_assign_types(writer, frame, VZ_TYPES_WITH_MASSES, types));
    data_file out = {frame, types, vz_box_upright(writer, frame)};
    reduce_tilts(writer, &out.box.cell);
    vz_writer_leave_out(writer, frame, VZ_FIXED_ATOMS | VZ_COLUMNS);
    VZ_AUTO(vz_buffer_free) vz_buffer text = {0};
    print_header(writer, &out, &text);
    vz_text_output_header(&writer->output, &text);
    vz_text_output_rows(&writer->output, frame->count, print_atom, &out);
    if (!frame->has_velocities)
        return VZ_OK;
    text.size = 0;
    vz_buffer_print(&text, "\nVelocities\n\n");
    vz_text_output_header(&writer->output, &text);
    vz_text_output_rows(&writer->output, frame->count, print_velocity, &out);
    return VZ_OK;
}
