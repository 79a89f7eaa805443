// What VASP's files have in common: numbers in fixed columns, the names of potentials, and flags
// that refer to the cell's vectors.
#pragma once

#include "core/cell.h"
#include "io/text/text.h"

// Takes numbers off the start of a line. Fortran's columns may run together, as in 0.5-10.5.
vz_status vz_vasp_numbers(const vz_text *text, char **line, const char *what, int count,
                          double *values);

// The element of a name such as Fe, Fe_pv, Fe_pv/6a2f546d or H1.25; or 0.
int vz_vasp_element(const char *name);

// Selective dynamics fixes an atom along cell vectors, and Verlitz along Cartesian axes. Given the
// first as bits, this returns the second, or −1 if the free vectors span no Cartesian line or
// plane.
int vz_vasp_fixed_axes(const vz_cell *cell, int fixed_vectors);
