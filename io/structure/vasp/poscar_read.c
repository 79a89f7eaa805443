// POSCAR and XDATCAR, which share their header and their rows of coordinates.
#include "io/structure/vasp/vasp.h"

#include "core/units.h"
#include "io/structure/frame_data.h"
#include "io/structure/vasp/conventions.h"
#include "io/structure/vasp/poscar_header.h"
#include "io/text/text_head.h"
#include "io/text/text_rows.h"

#include <ctype.h>
#include <string.h>

#define FAST 100.0 // eV; few atoms have such a kinetic energy, even in a cascade

enum { LATTICE_VELOCITY_LINES = 8 }; // a title, a flag, three velocities and three vectors

typedef struct {
    vz_text *text;
    const vz_poscar_header *header;
    vz_structure *frame;
    bool is_cartesian;
    size_t room;          // for atoms
    size_t run;           // of the latest atom
    size_t launched;      // atoms that have got their velocities
    int64_t moving, fast; // of those
} reader;

bool vz_poscar_recognise(const char *head) {
    return vz_poscar_header_follows(&head);
}

static bool is_configuration(const char *line) {
    return vz_starts_with(line, "Direct configuration") || vz_starts_with(line, "Konfig");
}

// VASP 5.2 has a blank line before each frame.
bool vz_xdatcar_recognise(const char *head) {
    if (!vz_poscar_header_follows(&head))
        return false;
    const vz_head_line line = vz_head_next_filled(&head);
    return is_configuration(line.text) || line.numbers == 3;
}

static vz_status read_flags(const reader *in, char **line, vz_atom *atom) {
    int fixed = 0;
    for (int a = 0; a < 3; a++) {
        const char *word = vz_text_word(line);
        const int letter = word ? toupper((unsigned char)word[*word == '.']) : 0;
        VZ_TEXT_REQUIRE(in->text, letter == 'T' || letter == 'F',
                        "expected three of T and F for selective dynamics, not '%.40s'",
                        word ? word : "");
        fixed |= (letter == 'F') << a;
    }
    const int axes = vz_vasp_fixed_axes(&in->header->cell, fixed);
    VZ_TEXT_REQUIRE(in->text, axes >= 0,
                    "these flags fix the atom along cell vectors, and leave it a line or plane "
                    "that is not along x, y or z; Verlitz fixes only Cartesian coordinates");
    atom->fixed = (uint8_t)axes;
    return VZ_OK;
}

static vz_status add_atom(void *context, char *line) {
    reader *in = context;
    const vz_poscar_header *header = in->header;
    vz_structure *frame = in->frame;
    double given[3];
    VZ_TRY(vz_vasp_numbers(in->text, &line, "a coordinate", 3, given));
    vz_atom flagged = {0};
    if (frame->has_fixed)
        VZ_TRY(read_flags(in, &line, &flagged));
    const int64_t id = frame->first + (int64_t)frame->count;
    while (header->runs[in->run].end <= id)
        in->run++;
    const vz_poscar_run *run = &header->runs[in->run];
    const char *label = run->is_guess ? vz_text_word(&line) : NULL;
    const bool is_label = label && vz_element_find(label) && !vz_text_word(&line);
    const int element = is_label ? vz_element_find(label) : run->element;
    VZ_REQUIRE(element,
               "%s has no line of elements, like the files of VASP 4; name its %zu species in the "
               "order of the POTCAR, as in elements=[Au,Cu]",
               in->text->path, header->run_count);
    if (frame->count == in->room) // growing with the lines, so that a wrong count costs no memory
        VZ_RESIZE(frame->atoms, in->room = VZ_MAX(2 * in->room, 256));
    vz_atom *atom = &frame->atoms[frame->count++];
    *atom = vz_atom_make(id, element);
    atom->fixed = flagged.fixed;
    for (int a = 0; a < 3; a++)
        if (in->is_cartesian)
            atom->position[a] = header->scale[a] * given[a];
        else
            vz_add_scaled(atom->position, given[a], header->cell.vectors[a]);
    return VZ_OK;
}

static vz_status read_atoms(vz_comm comm, reader *in) {
    vz_structure *frame = in->frame;
    const int64_t total = in->header->total;
    if (frame) {
        frame->total = total;
        frame->first = vz_slice_start(total, comm.rank, comm.size);
        frame->cell = in->header->cell;
    }
    VZ_TRY(vz_text_read_rows(comm, in->text, total, frame ? add_atom : NULL, in));
    if (frame)
        VZ_RESIZE(frame->atoms, frame->count);
    const char *ahead;
    VZ_TRY(vz_text_peek(in->text, &ahead));
    VZ_TEXT_REQUIRE(in->text, vz_head_next(&ahead).numbers < 3,
                    "more atoms follow than the %lld that the header counts", (long long)total);
    return VZ_OK;
}

static vz_status add_velocity(void *context, char *line) {
    reader *in = context;
    vz_atom *atom = &in->frame->atoms[in->launched++];
    double *velocity = atom->velocity;
    VZ_TRY(vz_vasp_numbers(in->text, &line, "a velocity", 3, velocity));
    const bool moves = vz_dot(velocity, velocity) > 0;
    VZ_TEXT_REQUIRE(in->text, in->is_cartesian || !moves,
                    "Direct velocities are per time step, which the file does not give; make them "
                    "Cartesian, in Å/fs, or remove them");
    in->moving += moves;
    in->fast += VZ_MV2_TO_EV * atom->mass * vz_dot(velocity, velocity) / 2 > FAST;
    return VZ_OK;
}

// Cartesian velocities are in Å/fs, without the scale. A relaxation's CONTCAR has zeros, which
// count as none. A CHGCAR has the sizes of its grid in their place.
static vz_status read_velocities(vz_comm comm, reader *in) {
    const char *ahead;
    char *line;
    VZ_TRY(vz_text_peek(in->text, &ahead));
    vz_head_line next = vz_head_next_filled(&ahead);
    if (vz_starts_with(next.text, "Lattice velocities")) {
        for (int n = 0; n < LATTICE_VELOCITY_LINES; n++)
            VZ_TRY(vz_text_filled_line(in->text, &line));
        VZ_TRY(vz_text_peek(in->text, &ahead));
        next = vz_head_next_filled(&ahead);
    }
    const bool has_mode = next.numbers == 0;
    in->is_cartesian = !has_mode || strchr("CcKk", *next.text);
    if (has_mode)
        next = vz_head_next_filled(&ahead);
    const bool is_grid = !has_mode && !strpbrk(next.text, ".-eE") && *next.text != '0';
    if (next.numbers == 0 || is_grid)
        return VZ_OK;
    if (has_mode)
        VZ_TRY(vz_text_filled_line(in->text, &line));
    VZ_TRY(vz_error_context(vz_text_read_rows(comm, in->text, in->frame->total, add_velocity, in),
                            "in the velocities after the atoms"));
    int64_t counts[] = {in->moving, in->fast};
    vz_comm_reduce_integers(comm, VZ_SUM, counts, VZ_COUNT(counts));
    in->frame->has_velocities = counts[0] > 0;
    // OVITO writes velocities in whatever unit it read them.
    VZ_REQUIRE(counts[1] <= 1 || 2 * counts[1] <= counts[0],
               "%s: in VASP's Å/fs, most velocities mean more than %g eV; if they are in Å/ps, "
               "divide them by 1000, or remove them",
               in->text->path, FAST);
    return VZ_OK;
}

// As in VASP, only a line's first letter counts.
static vz_status read_mode(vz_text *text, int *letter) {
    char *line;
    VZ_TRY(vz_text_filled_line(text, &line));
    *letter = line ? toupper((unsigned char)*line) : 0;
    VZ_TEXT_REQUIRE(text, *letter && strchr("SCKDF", *letter),
                    "expected Selective dynamics, Direct or Cartesian, not '%.40s'",
                    line ? line : "");
    return VZ_OK;
}

vz_status vz_poscar_read(vz_structure_file *file, vz_structure *frame, bool *found) {
    *found = true;
    VZ_AUTO_FREE vz_poscar_header *header = NULL;
    VZ_TRY(vz_poscar_header_read(&file->text, &file->hints, &header));
    int mode;
    VZ_TRY(read_mode(&file->text, &mode));
    frame->has_fixed = mode == 'S';
    if (frame->has_fixed)
        VZ_TRY(read_mode(&file->text, &mode));
    reader in = {&file->text, header, frame, mode == 'C' || mode == 'K'};
    VZ_TRY(read_atoms(file->comm, &in));
    return read_velocities(file->comm, &in);
}

// Moves on to a frame's atoms, through the header that comes again if the cell changes.
static vz_status find_configuration(vz_structure_file *file, double *step, bool *found) {
    for (bool has_header = false;; has_header = true) {
        const char *ahead;
        VZ_TRY(vz_text_peek(&file->text, &ahead));
        const vz_head_line next = vz_head_next_filled(&ahead);
        *found = next.exists;
        if (!*found || (file->memory && next.numbers >= 3))
            return VZ_OK;
        char *line;
        if (has_header || (file->memory && is_configuration(next.text))) {
            VZ_TRY(vz_text_filled_line(&file->text, &line));
            VZ_TEXT_REQUIRE(&file->text, line && is_configuration(line),
                            "expected 'Direct configuration='");
            line = strchrnul(line, '=');
            vz_word number;
            if (*line && vz_text_split_numbers(&file->text, line + 1, &number, 1) > 0)
                *step = number.value;
            return VZ_OK;
        }
        vz_poscar_header *header = file->memory;
        const vz_status status = vz_poscar_header_read(&file->text, &file->hints, &header);
        file->memory = header;
        VZ_TRY(status);
    }
}

vz_status vz_xdatcar_read(vz_structure_file *file, vz_structure *frame, bool *found) {
    double step = (double)NAN;
    VZ_TRY(find_configuration(file, &step, found));
    if (!*found)
        return VZ_OK;
    VZ_TRY(read_atoms(file->comm, &(reader){&file->text, file->memory, frame}));
    return frame && !isnan(step) ? vz_frame_give_pair(&file->hints, frame, "step", &step, 1)
                                 : VZ_OK;
}
