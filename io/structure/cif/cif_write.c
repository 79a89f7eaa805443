#include "io/structure/cif/cif.h"

#include "io/structure/box.h"

#include <string.h>

typedef struct {
    const vz_structure *frame;
    vz_box box;
    double duals[3][3];
} block;

static void print_site(const void *context, size_t i, vz_buffer *text) {
    const block *out = context;
    const vz_atom *atom = &out->frame->atoms[i];
    const char *symbol = vz_element_symbol(atom->element);
    double values[] = {0, 0, 0, 1, atom->charge};
    for (int a = 0; a < 3; a++)
        values[a] = vz_dot(out->duals[a], atom->position) - vz_dot(out->duals[a], out->box.origin);
    vz_buffer_append(text, symbol, strlen(symbol));
    vz_append_integer(text, out->frame->first + (int64_t)i + 1);
    vz_append_word(text, symbol);
    vz_append_reals(text, values, 4 + out->frame->has_charges);
    vz_buffer_append(text, "\n", 1);
}

static void print_cell(const vz_cell *cell, vz_buffer *text) {
    static const char *const angles[] = {"alpha", "beta", "gamma"};
    const double(*v)[3] = cell->vectors;
    for (int a = 0; a < 3; a++)
        vz_buffer_print(text, "_cell_length_%c %.15g\n", 'a' + a, vz_norm(v[a]));
    for (int a = 0; a < 3; a++) {
        const double *left = v[(a + 1) % 3], *right = v[(a + 2) % 3];
        double normal[3];
        vz_cross(left, right, normal);
        vz_buffer_print(text, "_cell_angle_%s %.15g\n", angles[a],
                        atan2(vz_norm(normal), vz_dot(left, right)) * 180 / M_PI);
    }
}

vz_status vz_cif_write(vz_structure_writer *writer, const vz_structure *frame,
                       const vz_frame_details *details) {
    (void)details;
    block out = {frame, vz_box_periodic(writer, frame)};
    memset(out.box.cell.periodic, true, sizeof out.box.cell.periodic);
    if (!vz_box_is_upright(&out.box))
        vz_writer_remark(writer, "the format has no place for the cell's orientation");
    vz_cell_duals(&out.box.cell, out.duals);
    vz_writer_leave_out(writer, frame, VZ_VELOCITIES | VZ_MASSES | VZ_FIXED_ATOMS | VZ_COLUMNS);
    VZ_AUTO(vz_buffer_free) vz_buffer text = {0};
    vz_buffer_print(&text, "%s\ndata_frame_%lld\n", writer->frames == 0 ? "#\\#CIF_1.1" : "",
                    (long long)writer->frames);
    print_cell(&out.box.cell, &text);
    vz_buffer_print(&text,
                    "_space_group_name_H-M_alt 'P 1'\n_space_group_IT_number 1\n"
                    "loop_\n_space_group_symop_operation_xyz\n'x, y, z'\n"
                    "loop_\n_atom_site_label\n_atom_site_type_symbol\n_atom_site_fract_x\n"
                    "_atom_site_fract_y\n_atom_site_fract_z\n_atom_site_occupancy\n%s",
                    frame->has_charges ? "_atom_site_charge\n" : "");
    vz_text_output_header(&writer->output, &text);
    vz_text_output_rows(&writer->output, frame->count, print_site, &out);
    return VZ_OK;
}
