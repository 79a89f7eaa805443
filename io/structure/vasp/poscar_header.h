// The lines with which POSCAR and XDATCAR start: title, scale, cell, species and their counts.
#pragma once

#include "io/structure/structure_hints.h"
#include "io/text/text.h"

// Atoms that follow each other and are of one element.
typedef struct {
    int64_t end;   // the id after the last
    int element;   // 0 if nothing tells it
    bool is_guess; // from the title, so that a symbol after the coordinates counts for more
} vz_poscar_run;

typedef struct {
    vz_cell cell;
    double scale[3]; // of Cartesian coordinates
    int64_t total;
    size_t run_count;
    vz_poscar_run runs[];
} vz_poscar_header;

// Whether such a header lies ahead, even with a faulty line. Moves `*head` to the line after the
// counts.
bool vz_poscar_header_follows(const char **head);

// Replaces `*header`, which the caller frees, also after a failure.
vz_status vz_poscar_header_read(vz_text *text, const vz_structure_hints *hints,
                                vz_poscar_header **header);
