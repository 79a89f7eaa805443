// What the writers of structure formats share: the file, the atom types, and remarks for the user.
#pragma once

#include "io/output.h"
#include "io/structure/structure_hints.h"

typedef struct {
    int element; // 0 for a type that no atom has
    double mass; // u; 0 until an atom has the type
} vz_atom_type;

// Zero-initialise to start, open `output`, and count the frames.
typedef struct {
    vz_text_output output;
    int64_t frames; // written so far
    int type_count;
    vz_atom_type types[VZ_MAX_FILE_TYPES]; // a type keeps its number from frame to frame
    bool types_are_given;                  // by the user, who then names every element
    bool has_stated_units;                 // in a dump
    vz_buffer remarks;                     // lines on what the format changed or left out
} vz_structure_writer;

// Adds a remark, unless it has been made.
void vz_writer_remark(vz_structure_writer *writer, const char *format, ...) VZ_PRINTF(2);

// What a format may have no place for.
enum { VZ_VELOCITIES = 1, VZ_MASSES = 2, VZ_CHARGES = 4, VZ_FIXED_ATOMS = 8, VZ_COLUMNS = 16 };

// Remarks on those of these that the frame has.
void vz_writer_leave_out(vz_structure_writer *writer, const vz_structure *frame, int parts);

// Types for formats that number or group their atoms.
typedef enum {
    VZ_TYPES_BY_ELEMENT,
    VZ_TYPES_AS_READ,     // by the custom column `type`, if that fits the elements; else by element
    VZ_TYPES_WITH_MASSES, // likewise, but atoms of one type also have one mass
} vz_typing;

// Sets the type of each atom of the slice, from 0. New types are added as their atoms come.
vz_status vz_writer_assign_types(vz_structure_writer *writer, const vz_structure *frame,
                                 vz_typing typing, int *types);

// Each of these appends to a line, with a blank before every word.
void vz_append_reals(vz_buffer *text, const double *values, int count);
void vz_append_word(vz_buffer *text, const char *word);
// This one has no blank, and takes no negative value.
void vz_append_integer(vz_buffer *text, int64_t value);
