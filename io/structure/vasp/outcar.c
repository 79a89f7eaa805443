// An OUTCAR is a log, in which a few lines matter. Every rank reads all of it, and keeps its slice.
#include "io/structure/vasp/vasp.h"

#include "core/units.h"
#include "io/structure/frame_data.h"
#include "io/structure/vasp/conventions.h"
#include "io/text/text_head.h"

#include <string.h>

#define KILOBAR (0.1 / VZ_EV_PER_A3_TO_GPA) // eV/Å³

// What the start of a run says. The OUTCARs of several runs may be joined.
typedef struct {
    int names, species; // lines "POTCAR:", which come twice; and entries of "ions per type"
    uint8_t elements[VZ_MAX_FILE_TYPES];
    int64_t counts[VZ_MAX_FILE_TYPES], total;
    double ions, most_iterations, ibrion, isif, timestep; // NIONS, NELM, IBRION, ISIF, POTIM
    vz_cell cell;
    double step, iteration; // the latest "Iteration STEP(ITERATION)"
    bool has_ml_steps;
} run;

typedef struct {
    vz_structure_file *file;
    vz_text *text;
    run *run;
    bool keeps;
    vz_buffer rows; // of the slice: a position and a force
    double free_energy, energy_at_zero, stress[9];
    bool has_rows, has_energy, has_stress, in_summary, in_stress, is_unconverged;
} ionic_step;

static void free_step(ionic_step *step) {
    vz_buffer_free(&step->rows);
}

bool vz_outcar_recognise(const char *head) {
    const char *start = head;
    const vz_head_line first = vz_head_next_filled(&head);
    return vz_starts_with(first.text, "vasp.") ||
           (first.numbers == 0 && strstr(start, " POTCAR:") && strstr(start, " INCAR:"));
}

// The rest of a line that starts so, or NULL.
static inline char *after(char *line, const char *start) {
    return *line == *start && strncmp(line, start, strlen(start)) == 0 ? line + strlen(start)
                                                                       : NULL;
}

// The number after the first '='. It stays as it was if VASP has printed stars.
static void take_value(const vz_text *text, char *line, double *value) {
    line = strchr(line, '=');
    if (!line)
        return;
    line++;
    line[strcspn(line, ";")] = '\0';
    double number;
    if (vz_vasp_numbers(text, &line, "a value", 1, &number) == VZ_OK)
        *value = number;
}

// "PAW_PBE Fe_pv 02Aug2007", "US Si" or "H 1/r potential".
static vz_status add_name(const vz_text *text, char *rest, run *facts) {
    char *words[2];
    const int count = vz_text_split(rest, words, 2);
    int element = 0;
    for (int w = 0; w < VZ_MIN(count, 2) && !element; w++)
        element = vz_vasp_element(words[w]);
    VZ_TEXT_REQUIRE(text, element, "this POTCAR names no element");
    if (facts->names < VZ_MAX_FILE_TYPES)
        facts->elements[facts->names++] = (uint8_t)element;
    return VZ_OK;
}

static vz_status read_counts(const vz_text *text, char *rest, run *facts) {
    facts->total = facts->species = 0;
    for (const char *word; (word = vz_text_word(&rest));) {
        VZ_TEXT_REQUIRE(text, facts->species < facts->names,
                        "there are more species than lines 'POTCAR:'");
        int64_t *count = &facts->counts[facts->species++];
        VZ_TRY(vz_text_integer(text, word, "a number of ions", count));
        VZ_TEXT_REQUIRE(text, *count >= 0 && *count <= VZ_MAX_ATOMS - facts->total,
                        "the number of ions must be between 1 and %lld", (long long)VZ_MAX_ATOMS);
        facts->total += *count;
    }
    VZ_TEXT_REQUIRE(text, facts->ions == 0 || facts->ions == (double)facts->total,
                    "the ions per type add up to %lld, but NIONS is %.0f; some versions of VASP "
                    "list only ten species",
                    (long long)facts->total, facts->ions);
    return VZ_OK;
}

static vz_status read_numbers(vz_text *text, const char *what, int count, double *values) {
    char *line;
    VZ_TRY(vz_text_filled_line(text, &line));
    VZ_TEXT_REQUIRE(text, line, "the file ends before %s", what);
    return vz_vasp_numbers(text, &line, what, count, values);
}

static vz_status read_cell(vz_text *text, vz_cell *cell) {
    for (int a = 0; a < 3; a++) {
        VZ_TRY(read_numbers(text, "a cell vector", 3, cell->vectors[a]));
        cell->periodic[a] = true;
    }
    return VZ_OK;
}

static vz_status read_rows(ionic_step *in) {
    const vz_comm comm = in->file->comm;
    const int64_t total = in->run->total;
    VZ_TEXT_REQUIRE(in->text, total > 0 && *in->run->cell.periodic,
                    "forces come before the lines 'ions per type' and 'direct lattice vectors'");
    char *dashes;
    VZ_TRY(vz_text_filled_line(in->text, &dashes));
    in->rows.size = 0;
    for (int64_t id = 0; id < total; id++) {
        double row[6];
        VZ_TRY(read_numbers(in->text, "a position or force", 6, row));
        if (in->keeps && vz_slice_owner(total, id, comm.size) == comm.rank)
            vz_buffer_append(&in->rows, row, sizeof row);
    }
    in->has_rows = true;
    return VZ_OK;
}

// VASP gives the pressure tensor, as xx yy zz xy yz zx, and only its trace below ISIF = 2. Numbers
// too large for their columns leave the step without a stress.
static void read_stress(ionic_step *in, char *rest) {
    static const int places[9] = {0, 3, 5, 3, 1, 4, 5, 4, 2};
    double kilobar[6];
    in->has_stress =
        in->run->isif >= 2 && vz_vasp_numbers(in->text, &rest, "a stress", 6, kilobar) == VZ_OK;
    for (int n = 0; n < 9 && in->has_stress; n++)
        in->stress[n] = -KILOBAR * kilobar[places[n]];
}

// "---- Iteration    2(  17) ----" voids all results so far, and "---- aborting loop …" ends the
// electronic steps.
static void read_banner(ionic_step *in, const char *line) {
    line += strspn(line, "- ");
    if (vz_starts_with(line, "Iteration")) {
        char *end;
        in->run->step = (double)strtol(line + strlen("Iteration"), &end, 10);
        in->run->iteration = *end == '(' ? (double)strtol(end + 1, NULL, 10) : 0;
        in->has_rows = in->has_energy = in->has_stress = in->is_unconverged = false;
    }
    in->is_unconverged |= vz_starts_with(line, "aborting loop") &&
                          (strstr(line, "not reached") || strstr(line, "hard stop"));
}

static vz_status read_energy(ionic_step *in, char *line, double *energy) {
    char *number = strrchr(line, '=');
    VZ_TEXT_REQUIRE(in->text, number, "expected '=' and an energy");
    number++;
    return vz_vasp_numbers(in->text, &number, "the energy", 1, energy);
}

static vz_status read_setting(ionic_step *in, char *line) {
    run *facts = in->run;
    char *rest;
    if (after(line, "vasp.") || after(line, "ions per type ="))
        in->has_rows = in->has_energy = in->has_stress = false; // those of the run before
    if (after(line, "vasp."))
        *facts = (run){.isif = 2, .ibrion = -1, .has_ml_steps = facts->has_ml_steps};
    else if ((rest = after(line, "POTCAR:")))
        return add_name(in->text, rest, facts);
    else if ((rest = after(line, "ions per type =")))
        return read_counts(in->text, rest, facts);
    else if (after(line, "number of dos") && (rest = strstr(line, "NIONS")))
        take_value(in->text, rest, &facts->ions);
    else if (after(line, "NELM "))
        take_value(in->text, line, &facts->most_iterations);
    else if (after(line, "IBRION "))
        take_value(in->text, line, &facts->ibrion);
    else if (after(line, "ISIF "))
        take_value(in->text, line, &facts->isif);
    else if (after(line, "POTIM "))
        take_value(in->text, line, &facts->timestep);
    return VZ_OK;
}

// The lines of VASP's machine-learned force field start with ML or end in (ML), and are passed
// over.
static vz_status read_line(ionic_step *in, char *line) {
    char *rest;
    if (*line == '-') {
        read_banner(in, line);
    } else if (after(line, "direct lattice vectors")) {
        return read_cell(in->text, &in->run->cell);
    } else if (after(line, "POSITION") && strstr(line, "TOTAL-FORCE")) {
        if (!strstr(line, "(ML)"))
            return read_rows(in);
        in->run->has_ml_steps = true;
    } else if (after(line, "FORCE on cell")) {
        in->in_stress = true;
    } else if (after(line, "ML FORCE on cell")) {
        in->in_stress = false;
    } else if (in->in_stress && (rest = after(line, "in kB"))) {
        read_stress(in, rest);
    } else if (after(line, "FREE ENERGIE OF THE ION-ELECTRON")) {
        in->in_summary = true;
        in->free_energy = (double)NAN;
    } else if (in->in_summary && after(line, "free ") && strstr(line, "TOTEN")) {
        return read_energy(in, line, &in->free_energy);
    } else if (in->in_summary && after(line, "energy ") && strstr(line, "sigma->0")) {
        in->in_summary = false;
        in->has_energy = !isnan(in->free_energy);
        return read_energy(in, line, &in->energy_at_zero);
    } else {
        return read_setting(in, line);
    }
    return VZ_OK;
}

// A job that was killed leaves its last step unfinished, even in the middle of a line.
static vz_status find_step(ionic_step *in, bool *found) {
    for (*found = false; !(in->has_rows && in->has_energy);) {
        char *line;
        VZ_TRY(vz_text_filled_line(in->text, &line));
        if (!line)
            return VZ_OK;
        const vz_status status = read_line(in, line);
        if (status == VZ_OK)
            continue;
        const char *ahead;
        VZ_TRY(vz_text_peek(in->text, &ahead));
        return *ahead ? status : VZ_OK;
    }
    *found = true;
    return VZ_OK;
}

static void make_atoms(const ionic_step *in, vz_structure *frame) {
    const run *facts = in->run;
    double(*rows)[6] = (void *)in->rows.data;
    *frame = vz_structure_slice(facts->total, in->file->comm.rank, in->file->comm.size);
    frame->cell = facts->cell;
    frame->atoms = VZ_NEW(vz_atom, frame->count);
    int species = 0;
    for (int64_t i = 0, end = *facts->counts; i < (int64_t)frame->count; i++) {
        while (frame->first + i >= end)
            end += facts->counts[++species];
        frame->atoms[i] = vz_atom_make(frame->first + i, facts->elements[species]);
        memcpy(frame->atoms[i].position, rows[i], sizeof frame->atoms->position);
    }
}

// The energy is the free energy TOTEN, whose gradient the forces are. VASP 5 reports convergence
// even if it gave up, so a step that took all NELM iterations counts as unconverged. Its labels get
// names that nothing takes unasked.
static vz_status give_labels(const ionic_step *in, vz_structure *frame) {
    static const char *const names[2][4] = {
        {"energy", "forces", "stress", "energy_sigma_0"},
        {"unconverged_energy", "unconverged_forces", "unconverged_stress", "unconverged_sigma_0"}};
    const run *facts = in->run;
    const vz_structure_hints *hints = &in->file->hints;
    const char *const *name =
        names[in->is_unconverged ||
              (facts->most_iterations > 0 && facts->iteration >= facts->most_iterations)];
    vz_frame_column forces = {.start = 3, .width = 3};
    memcpy(forces.name, name[1], strlen(name[1]));
    vz_frame_give_columns(hints, frame, &forces, 1, (const void *)in->rows.data, 6);
    VZ_TRY(vz_frame_give_pair(hints, frame, name[0], &in->free_energy, 1));
    VZ_TRY(vz_frame_give_pair(hints, frame, name[3], &in->energy_at_zero, 1));
    if (in->has_stress)
        VZ_TRY(vz_frame_give_pair(hints, frame, name[2], in->stress, 9));
    const double time = (facts->step - 1) * facts->timestep;
    return facts->ibrion == 0 && time >= 0 && isfinite(time)
               ? vz_frame_give_pair(hints, frame, "time", &time, 1)
               : VZ_OK;
}

vz_status vz_outcar_read(vz_structure_file *file, vz_structure *frame, bool *found) {
    if (!file->memory) {
        file->memory = VZ_NEW(run, 1);
        *(run *)file->memory = (run){.isif = 2, .ibrion = -1};
    }
    VZ_AUTO(free_step) ionic_step in = {file, &file->text, file->memory, frame != NULL};
    VZ_TRY(find_step(&in, found));
    VZ_REQUIRE(*found || file->next > 0, "%s holds no finished ionic step%s", file->path,
               in.run->has_ml_steps ? " from first principles, only those of VASP's force field"
                                    : " with forces and an energy");
    if (!*found || !frame)
        return VZ_OK;
    make_atoms(&in, frame);
    return give_labels(&in, frame);
}
