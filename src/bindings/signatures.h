// The parameters of the device kernels, which signatures.cmake reads from their sources.
#pragma once

typedef struct {
    const char *kernel;
    const char *parameters; // a letter each: b for a pointer, i for an int, d for a double
} vz_signature;

extern const vz_signature vz_signatures[]; // ends with a zeroed entry
