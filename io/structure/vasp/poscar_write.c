#include "io/structure/vasp/vasp.h"

#include "io/structure/box.h"
#include "io/structure/vasp/conventions.h"

typedef struct {
    const vz_structure *frame;
    const int *types;
    vz_box box;
    int fixed_vectors[VZ_FIXED_XYZ + 1]; // for each choice of fixed axes; −1 if there are none
    int type;                            // of the atoms being printed
} poscar;

static void print_position(const void *context, size_t i, vz_buffer *text) {
    const poscar *out = context;
    if (out->types[i] != out->type)
        return;
    const vz_atom *atom = &out->frame->atoms[i];
    for (int k = 0; k < 3; k++)
        vz_append_reals(text, &(double){atom->position[k] - out->box.origin[k]}, 1);
    for (int a = 0; a < 3 && out->frame->has_fixed; a++)
        vz_append_word(text, out->fixed_vectors[atom->fixed] >> a & 1 ? "F" : "T");
    vz_buffer_append(text, "\n", 1);
}

// With a point, since three whole numbers here would be the grid of a CHGCAR.
static void print_velocity(const void *context, size_t i, vz_buffer *text) {
    const poscar *out = context;
    const double *velocity = out->frame->atoms[i].velocity;
    if (out->types[i] != out->type)
        return;
    for (int k = 0; k < 3; k++)
        if (velocity[k] == rint(velocity[k]))
            vz_buffer_print(text, " %.1f", velocity[k]);
        else
            vz_append_reals(text, &velocity[k], 1);
    vz_buffer_append(text, "\n", 1);
}

static vz_status choose_flags(poscar *out) {
    for (int axes = 0; axes <= VZ_FIXED_XYZ; axes++) {
        int vectors = VZ_FIXED_XYZ;
        while (vectors >= 0 && vz_vasp_fixed_axes(&out->box.cell, vectors) != axes)
            vectors--;
        out->fixed_vectors[axes] = vectors;
    }
    for (size_t i = 0; i < out->frame->count; i++)
        VZ_REQUIRE(out->fixed_vectors[out->frame->atoms[i].fixed] >= 0,
                   "atom %lld is fixed along Cartesian axes, which selective dynamics cannot say "
                   "in this cell, since its flags refer to the cell's vectors",
                   (long long)out->frame->atoms[i].id);
    return VZ_OK;
}

// Counts the atoms of each type, and returns whether they are in order already.
static bool count_types(const vz_structure_writer *writer, const poscar *out, int64_t *counts) {
    const vz_structure *frame = out->frame;
    for (size_t i = 0; i < frame->count; i++)
        counts[out->types[i]]++;
    vz_comm_reduce_integers(writer->output.comm, VZ_SUM, counts, (size_t)writer->type_count);
    bool is_misplaced = false;
    int type = 0;
    for (int64_t i = 0, end = *counts; i < (int64_t)frame->count; i++) {
        while (frame->first + i >= end)
            end += counts[++type];
        is_misplaced |= out->types[i] != type;
    }
    return !vz_comm_any(writer->output.comm, is_misplaced);
}

static void print_symbols(const vz_structure_writer *writer, const int64_t *counts,
                          vz_buffer *text) {
    for (int type = 0; type < writer->type_count; type++)
        if (counts[type] > 0)
            vz_append_word(text, vz_element_symbol(writer->types[type].element));
    vz_buffer_print(text, "\n");
}

static void print_header(const vz_structure_writer *writer, const poscar *out,
                         const int64_t *counts, vz_buffer *text) {
    print_symbols(writer, counts, text);
    vz_buffer_print(text, "1.0\n");
    for (int a = 0; a < 3; a++) {
        vz_append_reals(text, out->box.cell.vectors[a], 3);
        vz_buffer_print(text, "\n");
    }
    print_symbols(writer, counts, text);
    for (int type = 0; type < writer->type_count; type++)
        if (counts[type] > 0)
            vz_buffer_print(text, " %lld", (long long)counts[type]);
    vz_buffer_print(text, "\n%sCartesian\n", out->frame->has_fixed ? "Selective dynamics\n" : "");
}

vz_status vz_poscar_write(vz_structure_writer *writer, const vz_structure *frame,
                          const vz_frame_details *details) {
    (void)details;
    VZ_AUTO_FREE int *types = VZ_NEW(int, frame->count);
    VZ_TRY(vz_writer_assign_types(writer, frame, VZ_TYPES_BY_ELEMENT, types));
    poscar out = {frame, types, vz_box_periodic(writer, frame)};
    VZ_TRY(vz_comm_agree(writer->output.comm, choose_flags(&out)));
    VZ_AUTO_FREE int64_t *counts = VZ_NEW(int64_t, writer->type_count);
    if (!count_types(writer, &out, counts))
        vz_writer_remark(writer, "the atoms were grouped by element, as VASP needs them");
    vz_writer_leave_out(writer, frame, VZ_MASSES | VZ_CHARGES | VZ_COLUMNS);
    VZ_AUTO(vz_buffer_free) vz_buffer text = {0};
    print_header(writer, &out, counts, &text);
    for (int part = 0; part < 1 + frame->has_velocities; part++) {
        vz_text_output_header(&writer->output, &text);
        for (out.type = 0; out.type < writer->type_count; out.type++)
            vz_text_output_rows(&writer->output, frame->count,
                                part == 0 ? print_position : print_velocity, &out);
        text.size = 0;
        vz_buffer_print(&text, "\n");
    }
    return VZ_OK;
}
