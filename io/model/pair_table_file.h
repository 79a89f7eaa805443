// The files of LAMMPS's pair_style table. Each table is a keyword, a line "N COUNT [R|RSQ LOW HIGH]
// [FPRIME LOW HIGH]", and then lines of an index, r, the energy and the force. # starts a comment.
#pragma once

#include "io/text/text.h"

typedef struct {
    double r, energy, force; // Å, eV, eV/Å
    double rounding;         // eV; how far the file's digits leave the energy open
} vz_table_point;

typedef struct {
    char *keyword;
    size_t count;           // at least 2
    vz_table_point *points; // r rises
} vz_pair_table;

// Zero-initialise to start.
typedef struct {
    size_t count;
    vz_pair_table *tables;
} vz_pair_table_file;

bool vz_pair_table_file_recognise(const char *head);
// Free the file also after a failure.
vz_status vz_pair_table_file_read(vz_text *text, vz_pair_table_file *file);
void vz_pair_table_file_free(vz_pair_table_file *file);

// NULL if there is none.
const vz_pair_table *vz_pair_table_find(const vz_pair_table_file *file, const char *keyword);
