// The syntax of CIF 1.1, as a stream of values. COD's parser, libcodcif, would build the whole file
// in the memory of every rank.
#pragma once

#include "io/text/text.h"

typedef struct {
    // The number by which the handler knows a data name, or −1 to pass its values over. The name is
    // in lower case, with '_' for the '.' of the newer dictionaries.
    int (*find)(const char *name);
    // `value` lasts until the call returns. The unknown values ? and . are not handed over.
    vz_status (*take)(void *context, int item, char *value);
    vz_status (*end_row)(void *context); // of a loop
} vz_cif_handler;

// Reads a data block. `*has_begun` says whether the word data_NAME has been read, as happens at the
// end of the block before. At the end of the file it becomes false.
vz_status vz_cif_read_block(vz_text *text, bool *has_begun, const vz_cif_handler *handler,
                            void *context);

// A number, perhaps with its uncertainty in brackets: 5.4309(2). Changes `value`.
vz_status vz_cif_number(const vz_text *text, char *value, const char *what, double *number);
