#include "io/structure/lammps/lammps.h"

#include "io/structure/frame_data.h"
#include "io/structure/lammps/conventions.h"
#include "io/structure/lammps/data_sections.h"
#include "io/text/text_rows.h"

#include <string.h>

static const char *find_atom_types(const char *head) {
    const char *at = strstr(head, "atom");
    while (at && strncmp(at + 4 + strspn(at + 4, " \t"), "types", 5) != 0)
        at = strstr(at + 4, "atom");
    return at;
}

bool vz_lammps_data_recognise(const char *head) {
    // An XYZ file could have such words in its second line only.
    const char *types = find_atom_types(head), *box = strstr(head, "xlo");
    box = box ? box : strstr(head, "avec");
    if (!types || !box)
        return false;
    const char *first = VZ_MIN(types, box);
    return first + strcspn(first, "\r\n") < VZ_MAX(types, box);
}

// Which of a row's two candidate types is meant, judging by all rows.
static vz_status choose_type_column(vz_comm comm, const char *path, const vz_lammps_row *rows,
                                    size_t count, int *column) {
    int64_t found[4] = {0}; // an invalid first, an invalid second, a difference, a plain atom
    for (size_t r = 0; r < count; r++) {
        found[0] |= rows[r].types[0] < 0;
        found[1] |= rows[r].types[1] < 0;
        found[2] |= rows[r].types[0] != rows[r].types[1];
        found[3] |= !rows[r].seems_electron;
    }
    vz_comm_reduce_integers(comm, VZ_GREATEST, found, VZ_COUNT(found));
    VZ_REQUIRE(found[3],
               "%s: the Atoms seem to be of the electron style, which is not supported; if they "
               "are not, write the section's title as 'Atoms # atomic'",
               path);
    VZ_REQUIRE(!found[2] || found[0] != found[1],
               "%s: the Atoms could be of the charge or the molecular style; write the section's "
               "title as 'Atoms # charge' or 'Atoms # molecular'",
               path);
    *column = (int)found[0];
    return VZ_OK;
}

static int element_of_type(const vz_lammps_type *type) {
    const int named = vz_element_find(type->label);
    return vz_lammps_element(named ? named : vz_element_find(type->comment), type->mass);
}

static vz_status make_atoms(const vz_structure_file *file, const vz_lammps_sections *sections,
                            int column, vz_structure *frame) {
    const vz_structure_hints *hints = &file->hints;
    int elements[VZ_MAX_FILE_TYPES] = {0};
    for (int type = 0; type < sections->type_count; type++) {
        elements[type] = hints->type_count ? hints->type_elements[type]
                                           : element_of_type(&sections->types[type]);
        frame->has_masses |= sections->types[type].mass > 0;
    }
    const vz_lammps_row *rows = (const void *)sections->atoms.data;
    frame->atoms = VZ_NEW(vz_atom, frame->count);
    VZ_AUTO_FREE double *types = VZ_NEW(double, frame->count);
    for (size_t i = 0; i < frame->count; i++) {
        const int type = rows[i].types[column];
        VZ_REQUIRE(
            elements[type],
            "%s: cannot tell the element of atom type %d; name the types, as in elements=[Au,Cu]",
            file->path, type + 1);
        vz_atom *atom = &frame->atoms[i];
        *atom = vz_atom_make(frame->first + (int64_t)i, elements[type]);
        memcpy(atom->position, rows[i].vector, sizeof atom->position);
        if (sections->types[type].mass > 0)
            atom->mass = sections->types[type].mass;
        if (column == 0 && !isnan(rows[i].charge))
            atom->charge = rows[i].charge;
        frame->has_charges |= atom->charge != 0;
        types[i] = type + 1;
    }
    vz_frame_give_columns(hints, frame, &(vz_frame_column){"type", 0, 1, true, true}, 1, types, 1);
    return VZ_OK;
}

// Both sections are in the order of their ids, so their rows pair up.
static vz_status match_velocities(const char *path, const vz_lammps_sections *sections,
                                  vz_structure *frame) {
    const vz_lammps_row *atoms = (const void *)sections->atoms.data,
                        *velocities = (const void *)sections->velocities.data;
    for (size_t i = 0; i < frame->count; i++) {
        const vz_row_tag atom = atoms[i].tag, velocity = velocities[i].tag;
        VZ_REQUIRE(velocity.id >= atom.id, "%s:%lld: no atom has the id %lld", path,
                   (long long)velocity.line, (long long)velocity.id);
        VZ_REQUIRE(velocity.id == atom.id, "%s:%lld: no velocity has the id %lld", path,
                   (long long)atom.line, (long long)atom.id);
        memcpy(frame->atoms[i].velocity, velocities[i].vector, sizeof velocities->vector);
    }
    return VZ_OK;
}

static void free_sections(vz_lammps_sections **sections) {
    vz_buffer_free(&(*sections)->atoms);
    vz_buffer_free(&(*sections)->velocities);
    free(*sections);
}

vz_status vz_lammps_data_read(vz_structure_file *file, vz_structure *frame, bool *found) {
    const vz_comm comm = file->comm;
    *found = true;
    VZ_AUTO(free_sections) vz_lammps_sections *sections = VZ_NEW(vz_lammps_sections, 1);
    VZ_TRY(vz_text_agree(comm, &file->text, vz_lammps_sections_read(comm, &file->text, sections)));
    const int64_t total = sections->atom_count;
    const size_t size = sizeof(vz_lammps_row);
    VZ_TRY(vz_rows_order_by_id(comm, file->path, total, size, &sections->atoms));
    *frame = vz_structure_slice(total, comm.rank, comm.size);
    frame->cell = sections->cell;
    int column;
    VZ_TRY(choose_type_column(comm, file->path, (const void *)sections->atoms.data, frame->count,
                              &column));
    VZ_TRY(vz_comm_agree(comm, make_atoms(file, sections, column, frame)));
    frame->has_charges = vz_comm_any(comm, frame->has_charges);
    frame->has_velocities = sections->has_velocities;
    if (frame->has_velocities) {
        VZ_TRY(vz_rows_order_by_id(comm, file->path, total, size, &sections->velocities));
        VZ_TRY(vz_comm_agree(comm, match_velocities(file->path, sections, frame)));
    }
    vz_lammps_units units =
        file->hints.units == VZ_UNITS_UNKNOWN ? sections->units : file->hints.units;
    VZ_TRY(vz_lammps_convert_velocities(comm, file->path, &units, frame));
    return vz_lammps_give_origin(&file->hints, frame, sections->origin);
}
