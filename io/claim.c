#include "io/claim.h"

#include "io/output.h"
#include "io/restart.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <regex.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// HDF5 keeps the text of the first attributes within a few kB of a file's start.
enum { HEAD_SIZE = 16384 };

#define HDF5 "^.HDF"
#define FORMAT(name) HDF5 ".*Verlitz " name
#define TABLE "^#.*\n# Verlitz table "
#define PROFILE "^format_version:.*\n"

typedef enum {
    NAMED,      // by the user, so overwrite=true also replaces a file without a mark
    COMPANION,  // of the named file; it replaces only its like
    CHECKPOINT, // likewise, and has a previous one
} file_role;

// Marks are regular expressions on a file's head. Bytes are searched, since a damaged file must be
// recognised too, and can crash HDF5.
static const struct {
    const char *mark, *name;
    file_role role;
} kinds[] = {
    [VZ_FILE_RELAX_CHECKPOINT] = {FORMAT("MD checkpoint.*\nmethod="), "a checkpoint of relax",
                                  CHECKPOINT},
    [VZ_FILE_MD_CHECKPOINT] = {FORMAT("MD checkpoint"), "a checkpoint of md", CHECKPOINT},
    [VZ_FILE_NEB_CHECKPOINT] = {FORMAT("neb checkpoint"), "a checkpoint of neb", CHECKPOINT},
    [VZ_FILE_PHONONS_CHECKPOINT] = {FORMAT("phonons checkpoint"), "a checkpoint of phonons",
                                    CHECKPOINT},
    [VZ_FILE_ELASTIC_CHECKPOINT] = {FORMAT("elastic checkpoint"), "a checkpoint of elastic",
                                    CHECKPOINT},
    [VZ_FILE_EIG_CHECKPOINT] = {FORMAT("eig checkpoint"), "a checkpoint of eig", CHECKPOINT},
    [VZ_FILE_DOS_CHECKPOINT] = {FORMAT("dos checkpoint"), "a checkpoint of dos", CHECKPOINT},
    [VZ_FILE_TRAINING_CHECKPOINT] = {FORMAT("training checkpoint"), "a checkpoint of train",
                                     CHECKPOINT},
    [VZ_FILE_TRAJECTORY] = {FORMAT("trajectory"), "a trajectory of md", NAMED},
    [VZ_FILE_LEVELS] = {FORMAT("levels"), "a result of eig", NAMED},
    [VZ_FILE_PHONONS] = {FORMAT("phonons result"), "a result of phonons", NAMED},
    [VZ_FILE_FORCE_CONSTANTS] = {FORMAT("force constants"), "a file of force constants", COMPANION},
    [VZ_FILE_PHONOPY_CELL] = {"^# Verlitz cell for phonopy", "a cell from phonons", COMPANION},
    [VZ_FILE_ELASTIC] = {FORMAT("elastic result"), "a result of elastic", NAMED},
    [VZ_FILE_KERNEL_RESULT] = {FORMAT("kernel result"), "a result of kernel", NAMED},
    [VZ_FILE_CSR_MATRIX] = {FORMAT("CSR matrix"), "a matrix from export", NAMED},
    [VZ_FILE_MODEL] = {"^(nep[345]|verlitz_spherical)", "a model", NAMED},
    [VZ_FILE_MODEL_RANGE] = {"^verlitz_range", "a model's training range", COMPANION},
    [VZ_FILE_LEARNING_CURVE] = {TABLE "[0-9]+: training", "a learning curve of train", COMPANION},
    [VZ_FILE_CONDUCTIVITY] = {TABLE "[0-9]+: conductivity", "a conductivity from md", COMPANION},
    [VZ_FILE_SPECTRAL] = {TABLE "[0-9]+: spectral", "a spectral conductivity from md", COMPANION},
    [VZ_FILE_VISCOSITY] = {TABLE "[0-9]+: viscosity", "a viscosity from md", COMPANION},
    [VZ_FILE_IONIC_CONDUCTIVITY] = {TABLE "[0-9]+: ionic_conductivity",
                                    "an ionic conductivity from md", COMPANION},
    [VZ_FILE_FREE_ENERGY] = {TABLE "[0-9]+: free_energy", "a free energy from md", COMPANION},
    [VZ_FILE_SLICES] = {TABLE "[0-9]+: slices", "a table of slices from md", COMPANION},
    [VZ_FILE_EXCHANGE] = {TABLE "[0-9]+: exchange", "a table of replica exchange", COMPANION},
    [VZ_FILE_CARD] = {TABLE "[0-9]+: card", "a card of learn", COMPANION},
    [VZ_FILE_DOS] = {TABLE "[0-9]+: dos", "a table of dos", NAMED},
    [VZ_FILE_ANALYSIS] = {TABLE, "a table of analyze", NAMED},
    [VZ_FILE_MD_PROFILE] = {PROFILE "list_builds:", "a profile of md", NAMED},
    [VZ_FILE_EIG_PROFILE] = {PROFILE "products:", "a profile of eig", NAMED},
    [VZ_FILE_BENCH_TABLE] = {"^name,precision,units,", "a table of bench", NAMED},
    [VZ_FILE_SCALING_TABLE] = {"^ranks,size,seconds,", "a table of scaling", NAMED},
    [VZ_FILE_FINAL_STRUCTURE] = {" step=", "a final structure of md", COMPANION},
    [VZ_FILE_OUTLIERS] = {" outlier=", "a file of outliers from md", COMPANION},
    [VZ_FILE_PLUMED_LOG] = {"^PLUMED: ", "a log of PLUMED", COMPANION},
    [VZ_FILE_LABELLED_ATOMS] =
        {":(structure_type|coordination|cluster_size|q[0-9]+_averaged|occupancy):",
         "a file of atoms from analyze", COMPANION},
    [VZ_FILE_PARITY_PLOT] = {">label, (eV|per atom)", "a plot of train", COMPANION},
    [VZ_FILE_LEARNED_FRAMES] = {" run_temperature=", "a file of frames from learn", COMPANION},
    [VZ_FILE_CARD_PICTURE] = {">Forces on unseen", "a picture of learn", COMPANION},
    [VZ_FILE_BENCH_PLOT] = {">Roofline", "a plot of bench", COMPANION},
    [VZ_FILE_SCALING_PLOT] = {" scaling of ", "a plot of scaling", COMPANION},
    [VZ_FILE_PLAIN] = {"^", "a structure, a picture or a matrix", NAMED}};

// The file's first bytes as a string, with blanks for zeros. NULL if it cannot be read.
static char *head_of(const char *path) {
    VZ_AUTO(vz_close_descriptor) const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char head[HEAD_SIZE];
    const ssize_t size = file < 0 ? -1 : read(file, head, sizeof head);
    for (ssize_t b = 0; b < size; b++)
        if (head[b] == '\0')
            head[b] = ' ';
    return size < 0 ? NULL : vz_format("%.*s", (int)size, head);
}

static bool bears(const char *head, const char *mark) {
    regex_t compiled;
    if (regcomp(&compiled, mark, REG_EXTENDED | REG_NOSUB) != 0)
        vz_out_of_memory((double)strlen(mark));
    const bool is_found = regexec(&compiled, head, 0, NULL, 0) == 0;
    regfree(&compiled);
    return is_found;
}

// The kind that only one command writes, or else `expected` if the head fits that, or else plain.
static vz_file_kind kind_of(const char *head, vz_file_kind expected) {
    for (vz_file_kind kind = 0; kind < VZ_FILE_FINAL_STRUCTURE; kind++)
        if (bears(head, kinds[kind].mark))
            return kind;
    return bears(head, kinds[expected].mark) ? expected : VZ_FILE_PLAIN;
}

static bool holds_hdf5_objects(const char *path) {
    VZ_AUTO(vz_h5_discard) vz_h5 *file = NULL;
    VZ_AUTO_FREE char *member = vz_h5_open(VZ_COMM_SELF, path, VZ_H5_READ, &file) == VZ_OK
                                    ? vz_h5_member(file, "/", 0)
                                    : NULL;
    return member;
}

// Whether a file without a mark may go. A kill can leave one that is empty, starts with a hole, or
// is only the beginning of an HDF5 file.
static bool may_replace_unmarked(vz_claim claim, vz_claimed_file file, const char *head) {
    const file_role role = kinds[file.kind].role;
    if (claim.resumes && role != COMPANION)
        return true;
    if (bears(head, HDF5))
        return !holds_hdf5_objects(file.path);
    return role == NAMED || bears(head, "^( {64}|$)");
}

static vz_status check_kind(vz_claim claim, vz_claimed_file file) {
    VZ_AUTO_FREE char *head = head_of(file.path);
    if (!head)
        return vz_output_failed(VZ_BAD_INPUT, file.path);
    const vz_file_kind found = kind_of(head, file.kind);
    VZ_REQUIRE(found == file.kind || found == VZ_FILE_PLAIN,
               "%s is %s, which this job may not replace; choose another output", file.path,
               kinds[found].name);
    VZ_REQUIRE(found == file.kind || may_replace_unmarked(claim, file, head),
               "%s is not %s, so this job may not replace it; choose another output", file.path,
               kinds[file.kind].name);
    return VZ_OK;
}

static bool names_file(const vz_node *node, const struct stat *file) {
    struct stat named;
    bool is_named = node->path && stat(node->path, &named) == 0 && named.st_dev == file->st_dev &&
                    named.st_ino == file->st_ino;
    for (size_t c = 0; c < node->count && !is_named; c++) {
        const vz_node *child = &node->children[c];
        is_named = !(child->key && strcmp(child->key, "output") == 0) && names_file(child, file);
    }
    return is_named;
}

bool vz_claim_is_input(const vz_node *given, const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && names_file(given, &file);
}

// The checks that apply even with overwrite=true.
static vz_status check_file(vz_claim claim, vz_claimed_file file) {
    VZ_AUTO_FREE char *draft = vz_output_draft(file.path);
    const char *const written[] = {file.path, draft};
    for (size_t w = 0; w < VZ_COUNT(written); w++)
        VZ_REQUIRE(!vz_claim_is_input(claim.given, written[w]),
                   "%s is an input of this job, and would be replaced; choose another output",
                   written[w]);
    struct stat existing;
    if (stat(file.path, &existing) == 0) {
        VZ_REQUIRE(S_ISREG(existing.st_mode), "cannot write %s: it is not a regular file",
                   file.path);
        VZ_TRY(check_kind(claim, file));
    } else if (errno != ENOENT) {
        return vz_output_failed(VZ_BAD_INPUT, file.path);
    }
    VZ_AUTO_FREE char *copy = vz_format("%s", file.path);
    return access(dirname(copy), W_OK | X_OK) == 0 ? VZ_OK
                                                   : vz_output_failed(VZ_BAD_INPUT, file.path);
}

static vz_status check_absent(vz_claim claim, vz_claimed_file file) {
    VZ_REQUIRE(claim.overwrite || claim.resumes || access(file.path, F_OK) != 0, "%s exists; %s",
               file.path,
               kinds[file.kind].role == CHECKPOINT
                   ? "give resume=true to go on from it, or overwrite=true to start afresh"
                   : "choose another output, or give overwrite=true to replace it");
    return VZ_OK;
}

static vz_status check_each(vz_claim claim, const vz_claimed_file *files, size_t count,
                            vz_status (*check)(vz_claim claim, vz_claimed_file file)) {
    for (const vz_claimed_file *file = files; file < files + count; file++) {
        if (!file->path)
            continue;
        VZ_TRY(check(claim, *file));
        if (kinds[file->kind].role == CHECKPOINT) {
            VZ_AUTO_FREE char *previous = vz_restart_previous(file->path);
            VZ_TRY(check(claim, (vz_claimed_file){previous, file->kind}));
        }
    }
    return VZ_OK;
}

// In two passes, so that overwrite=true is advised only where it would be accepted.
static vz_status check_all(vz_claim claim, const vz_claimed_file *files, size_t count) {
    VZ_TRY(check_each(claim, files, count, check_file));
    return check_each(claim, files, count, check_absent);
}

static void (*listener)(const char *path);

void vz_claim_listen(void (*hear)(const char *path)) {
    listener = hear;
}

vz_status vz_claim_files(vz_claim claim, const vz_claimed_file *files, size_t count) {
    VZ_TRY(vz_comm_agree(claim.comm, claim.comm.rank ? VZ_OK : check_all(claim, files, count)));
    for (size_t f = 0; f < count && listener && claim.comm.rank == 0; f++)
        if (files[f].path && kinds[files[f].kind].role != CHECKPOINT)
            listener(files[f].path);
    return VZ_OK;
}

void vz_claim_remove_stale(vz_claim claim, const char *path, vz_file_kind kind) {
    if (claim.comm.rank != 0 || !claim.overwrite || claim.resumes)
        return;
    VZ_AUTO_FREE char *head = head_of(path);
    if (head && kind_of(head, kind) == kind && !vz_claim_is_input(claim.given, path))
        unlink(path);
}
