#include "io/structure/writer.h"

#include "core/number.h"
#include "io/structure/frame_data.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#define SAME_MASS 1e-3 // relative; tables of atomic weights differ by less

void vz_writer_remark(vz_structure_writer *writer, const char *format, ...) {
    char text[VZ_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (writer->remarks.size == 0 || !strstr(writer->remarks.data, text))
        vz_buffer_print(&writer->remarks, "%s\n", text);
}

void vz_writer_leave_out(vz_structure_writer *writer, const vz_structure *frame, int parts) {
    bool has_own_masses = false;
    for (const vz_atom *atom = frame->atoms; atom < frame->atoms + frame->count; atom++)
        has_own_masses |= fabs(atom->mass / vz_element_mass(atom->element) - 1) > SAME_MASS;
    const bool has[] = {frame->has_velocities, vz_comm_any(writer->output.comm, has_own_masses),
                        frame->has_charges, frame->has_fixed};
    static const char *const names[] = {"velocities", "masses", "charges", "marks of fixed atoms"};
    VZ_AUTO(vz_buffer_free) vz_buffer list = {0};
    for (size_t part = 0; part < VZ_COUNT(names); part++)
        if (has[part] && parts >> part & 1)
            vz_buffer_print(&list, ", the %s", names[part]);
    vz_frame_column column = {0};
    char type;
    for (size_t at = 0; parts & VZ_COLUMNS && vz_frame_next_column(frame, &at, &column, &type);)
        if (strcmp(column.name, "type") != 0)
            vz_buffer_print(&list, ", the column %s", column.name);
    if (list.size > 0)
        vz_writer_remark(writer, "left out, since the format has no place for them:%s",
                         list.data + 1);
}

static bool fits(vz_atom_type type, const vz_atom *atom, vz_typing typing) {
    return type.element == atom->element &&
           (typing != VZ_TYPES_WITH_MASSES || type.mass == atom->mass);
}

// Takes the types from the column `type`, unless atoms that differ share a number.
static bool keep_read_types(vz_structure_writer *writer, const vz_structure *frame,
                            vz_typing typing, int *types) {
    const vz_comm comm = writer->output.comm;
    VZ_AUTO_FREE double *numbers = vz_frame_find_column(frame, "type", 1);
    if (!numbers)
        return false;
    double found[VZ_MAX_FILE_TYPES][2] = {{0}}; // the element and the mass
    for (int type = 0; type < writer->type_count; type++)
        found[type][0] = writer->types[type].element;
    bool is_unfit = false;
    for (size_t i = 0; i < frame->count && !is_unfit; i++) {
        is_unfit = !(numbers[i] >= 1 && numbers[i] <= VZ_MAX_FILE_TYPES);
        types[i] = is_unfit ? 0 : (int)numbers[i] - 1;
        found[types[i]][0] = found[types[i]][0] > 0 ? found[types[i]][0] : frame->atoms[i].element;
        found[types[i]][1] = frame->atoms[i].mass;
    }
    vz_comm_reduce_reals(comm, VZ_GREATEST, *found, 2 * VZ_COUNT(found));
    for (size_t i = 0; i < frame->count && !is_unfit; i++)
        is_unfit = !fits((vz_atom_type){(int)found[types[i]][0], found[types[i]][1]},
                         &frame->atoms[i], typing);
    if (vz_comm_any(comm, is_unfit))
        return false;
    for (int type = 0; type < VZ_MAX_FILE_TYPES; type++)
        if (found[type][1] > 0) {
            writer->types[type] = (vz_atom_type){(int)found[type][0], found[type][1]};
            writer->type_count = VZ_MAX(writer->type_count, type + 1);
        }
    return true;
}

// An element that the user has listed takes the mass of its first atom, and further masses get
// further types.
static vz_status add_type(vz_structure_writer *writer, vz_atom_type new) {
    int place = writer->type_count;
    bool is_listed = !writer->types_are_given;
    for (int type = writer->type_count - 1; type >= 0; type--)
        if (writer->types[type].element == new.element) {
            is_listed = true;
            place = writer->types[type].mass == 0 ? type : place;
        }
    VZ_REQUIRE(is_listed, "types: the atoms include %s, which is not listed",
               vz_element_symbol(new.element));
    VZ_REQUIRE(place < VZ_MAX_FILE_TYPES,
               "each mass needs an atom type, and there are more than the limit of %d",
               VZ_MAX_FILE_TYPES);
    writer->types[place] = new;
    writer->type_count = VZ_MAX(writer->type_count, place + 1);
    return VZ_OK;
}

vz_status vz_writer_assign_types(vz_structure_writer *writer, const vz_structure *frame,
                                 vz_typing typing, int *types) {
    const vz_comm comm = writer->output.comm;
    if (typing != VZ_TYPES_BY_ELEMENT && !writer->types_are_given &&
        keep_read_types(writer, frame, typing, types))
        return VZ_OK;
    // Each round adds the type of the first atom that has none.
    for (size_t i = 0;;) {
        for (; i < frame->count; i++) {
            types[i] = 0;
            while (types[i] < writer->type_count &&
                   !fits(writer->types[types[i]], &frame->atoms[i], typing))
                types[i]++;
            if (types[i] == writer->type_count)
                break;
        }
        const int first =
            (int)vz_comm_reduce_integer(comm, VZ_LEAST, i < frame->count ? comm.rank : comm.size);
        if (first == comm.size)
            return VZ_OK;
        vz_atom_type new = {0};
        if (first == comm.rank)
            new = (vz_atom_type){frame->atoms[i].element, frame->atoms[i].mass};
        vz_comm_broadcast(comm, first, &new, sizeof new);
        VZ_TRY(add_type(writer, new));
    }
}

void vz_append_reals(vz_buffer *text, const double *values, int count) {
    char *end = vz_buffer_extend(text, (size_t)count * (1 + VZ_REAL_TEXT));
    for (int k = 0; k < count; k++) {
        *end++ = ' ';
        end += vz_print_real(values[k], end);
    }
    text->size = (size_t)(end - text->data);
}

void vz_append_word(vz_buffer *text, const char *word) {
    vz_buffer_append(text, " ", 1);
    vz_buffer_append(text, word, strlen(word));
}

void vz_append_integer(vz_buffer *text, int64_t value) {
    char digits[VZ_REAL_TEXT], *end = digits + sizeof digits, *first = end;
    do
        *--first = (char)('0' + value % 10);
    while ((value /= 10) > 0);
    vz_buffer_append(text, first, (size_t)(end - first));
}
