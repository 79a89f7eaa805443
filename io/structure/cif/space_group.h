// The symmetry operations of a CIF: as it lists them, or from spglib's tables by the group's name.
#pragma once

#include "core/cell.h"
#include "core/memory.h"

// It maps the fractional coordinates x to rotation · x + shift.
typedef struct {
    double rotation[3][3], shift[3];
} vz_cif_operation;

// A text is empty, and the number 0, if the file does not give it.
typedef struct {
    char hall[64], name[64]; // Hall's symbol, and Hermann and Mauguin's
    char setting[16];        // the origin 1 or 2, or the axes H or R
    int64_t number;
} vz_cif_group;

// Reads a text such as "-y, x-y, z+1/3". False if it is none.
bool vz_cif_operation_parse(const char *text, vz_cif_operation *operation);

// Whether the operation keeps the cell's lengths and angles.
bool vz_cif_operation_fits(const vz_cif_operation *operation, const vz_cell *cell);

// Replaces the operations by those of the named group, in the setting that fits the cell. Refuses
// names that leave the origin open. Messages do not name the file.
vz_status vz_cif_group_operations(const vz_cif_group *names, const vz_cell *cell,
                                  vz_buffer *operations);
