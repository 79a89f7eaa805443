// Decides which files a job may replace or remove. A job never touches a file that it reads, nor
// the output of another command, which is recognised by its first bytes.
#pragma once

#include "core/node.h"
#include "mpi/comm.h"

// A file's kind is the first of these whose mark (a pattern in its first bytes) it has.
typedef enum {
    VZ_FILE_RELAX_CHECKPOINT,
    VZ_FILE_MD_CHECKPOINT,
    VZ_FILE_NEB_CHECKPOINT,
    VZ_FILE_PHONONS_CHECKPOINT,
    VZ_FILE_ELASTIC_CHECKPOINT,
    VZ_FILE_EIG_CHECKPOINT,
    VZ_FILE_DOS_CHECKPOINT,
    VZ_FILE_TRAINING_CHECKPOINT,
    VZ_FILE_TRAJECTORY,
    VZ_FILE_LEVELS,
    VZ_FILE_PHONONS,
    VZ_FILE_FORCE_CONSTANTS,
    VZ_FILE_PHONOPY_CELL,
    VZ_FILE_ELASTIC,
    VZ_FILE_KERNEL_RESULT,
    VZ_FILE_CSR_MATRIX,
    VZ_FILE_MODEL,
    VZ_FILE_MODEL_RANGE,
    VZ_FILE_LEARNING_CURVE,
    VZ_FILE_CONDUCTIVITY,
    VZ_FILE_SPECTRAL,
    VZ_FILE_VISCOSITY,
    VZ_FILE_IONIC_CONDUCTIVITY,
    VZ_FILE_FREE_ENERGY,
    VZ_FILE_SLICES,
    VZ_FILE_EXCHANGE,
    VZ_FILE_CARD,
    VZ_FILE_DOS,
    VZ_FILE_ANALYSIS,
    VZ_FILE_MD_PROFILE,
    VZ_FILE_EIG_PROFILE,
    VZ_FILE_BENCH_TABLE,
    VZ_FILE_SCALING_TABLE,
    // Several commands write these formats, and so do other programs.
    VZ_FILE_FINAL_STRUCTURE,
    VZ_FILE_OUTLIERS,
    VZ_FILE_PLUMED_LOG,
    VZ_FILE_LABELLED_ATOMS,
    VZ_FILE_PARITY_PLOT,
    VZ_FILE_LEARNED_FRAMES,
    VZ_FILE_CARD_PICTURE,
    VZ_FILE_BENCH_PLOT,
    VZ_FILE_SCALING_PLOT,
    VZ_FILE_PLAIN // a structure, a picture or a matrix, under the name that the user chose
} vz_file_kind;

typedef struct {
    const char *path; // NULL for a file that this job does without
    vz_file_kind kind;
} vz_claimed_file;

typedef struct {
    vz_comm comm;
    const vz_node *given; // the job's keys; every file that they name is an input, but the output
    bool overwrite;
    bool resumes; // from a checkpoint, so the files are the job's own and may be damaged
} vz_claim;

// Refuses unless the job may write all these files. Claiming a checkpoint also claims the previous
// one.
vz_status vz_claim_files(vz_claim claim, const vz_claimed_file *files, size_t count);

#define VZ_CLAIM(claim, ...)                                                                       \
    vz_claim_files(claim, (const vz_claimed_file[]){__VA_ARGS__},                                  \
                   sizeof((const vz_claimed_file[]){__VA_ARGS__}) / sizeof(vz_claimed_file))

// Passes on each file but checkpoints that is claimed from now on, on the first rank of the claim.
void vz_claim_listen(void (*hear)(const char *path));

// Whether the job reads this file, under any name. Not collective.
bool vz_claim_is_input(const vz_node *given, const char *path);

// Removes what an overwritten job has left under a name that the new one does not claim, provided
// that it is of this kind and is no input. Not collective: rank 0 does it.
void vz_claim_remove_stale(vz_claim claim, const char *path, vz_file_kind kind);
