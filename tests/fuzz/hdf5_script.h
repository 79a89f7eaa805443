// Turns text into an HDF5 file, so that mutations reach Verlitz's checks and not HDF5's. A line is
//
//     /indptr i 3 : 0 2 4               a dataset: its type (i, f or c), its shape, its numbers
//     /parameters@rotation f 9 : 1 0    an attribute; missing numbers repeat the last
//     /box@boundary t : none none       an attribute of text, with _ for a blank
#pragma once

#include <stdbool.h>

// Changes the script. False if HDF5 refuses what it describes.
bool write_hdf5_script(char *script, const char *path);
