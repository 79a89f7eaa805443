// Checkpoints of a fit. Rank 0 writes the state, and every rank reads it.
#include "train/stages.h"

#include "io/restart.h"

#include <string.h>

#define FORMAT "Verlitz training checkpoint"

// A vz_train_progress is integers up to its first real, and then reals.
enum {
    INTEGERS = offsetof(vz_train_progress, typical_gradient) / sizeof(int64_t),
    ALL_REALS = sizeof(vz_train_progress) / sizeof(double) - INTEGERS,
    CHARGE_REALS = (VZ_ERROR_KINDS - VZ_QUANTITIES) * sizeof(vz_error_sums) / sizeof(double),
    REALS = ALL_REALS - 2 * CHARGE_REALS
};

// The file keeps the errors of the charges apart, since only some fits have them. Copies the reals
// to or from an array that has those last.
static void sort_reals(vz_train_progress *progress, double sorted[ALL_REALS], bool stores) {
    double *usual = sorted, *apart = sorted + REALS;
    for (size_t n = 0; n < ALL_REALS; n++) {
        char *place =
            (char *)progress + offsetof(vz_train_progress, typical_gradient) + n * sizeof(double);
        bool is_apart = false;
        for (int k = 0; k < 2; k++) {
            const vz_errors *errors = k ? &progress->best : &progress->recent;
            is_apart |= place >= (const char *)&errors->of[VZ_QUANTITIES] &&
                        place < (const char *)&errors->atoms;
        }
        double *stored = is_apart ? apart++ : usual++;
        memcpy(stores ? (void *)stored : place, stores ? (void *)place : stored, sizeof *stored);
    }
}

static void write_numbers(vz_comm comm, vz_h5 *file, const char *name, const double *numbers,
                          size_t count) {
    const int64_t size = (int64_t)count;
    vz_h5_create(file, name, VZ_H5_DOUBLE, (vz_h5_shape){1, {size}});
    vz_h5_write(file, name, VZ_H5_DOUBLE, 1, (vz_h5_block){.count = {comm.rank == 0 ? size : 0}},
                numbers);
}

static double *read_numbers(vz_h5 *file, const char *name, size_t *count) {
    const int64_t size = vz_h5_shape_of(file, name).sizes[0];
    double *numbers = VZ_NEW(double, size);
    vz_h5_read(file, name, VZ_H5_DOUBLE, 1, (vz_h5_block){.count = {size}}, numbers);
    *count = (size_t)size;
    return numbers;
}

vz_status vz_train_save(vz_train *train) {
    vz_parameters_gather_state(&train->parameters);
    vz_train_progress progress = train->progress;
    vz_comm_broadcast(train->comm, 0, &progress, sizeof progress);
    VZ_AUTO_FREE char *signature = vz_train_signature(train);
    vz_h5 *file;
    VZ_TRY(vz_restart_create(train->comm, train->paths.checkpoint, FORMAT, train->version, &file));
    vz_h5_set_text(file, "/", "meaning", signature);
    vz_h5_set(file, "/", "counters", VZ_H5_INT64, INTEGERS, &progress);
    double reals[ALL_REALS];
    sort_reals(&progress, reals, true);
    vz_h5_set(file, "/", "errors", VZ_H5_DOUBLE, REALS, reals);
    if (train->neural.model.charge_mode)
        vz_h5_set(file, "/", "charge_errors", VZ_H5_DOUBLE, ALL_REALS - REALS, reals + REALS);
    write_numbers(train->comm, file, "/state", train->parameters.state,
                  train->parameters.state_size);
    const vz_ensemble *ensemble = &train->ensemble;
    if (train->version > 3)
        vz_h5_set(file, "/", "ensemble", VZ_H5_INT64, 3,
                  (int64_t[]){ensemble->size, ensemble->fitted, ensemble->is_tentative});
    if (ensemble->fitted > 0)
        write_numbers(train->comm, file, "/members", ensemble->numbers,
                      (size_t)ensemble->fitted * vz_model_size(&ensemble->member.model));
    return vz_restart_commit(train->comm, VZ_OK, train->paths.checkpoint, &file);
}

vz_status vz_train_load(const vz_train *train, vz_train_checkpoint *stored) {
    const char *path = train->paths.checkpoint;
    VZ_TRY(vz_restart_recover(train->comm, path, train->request.monitor));
    VZ_AUTO(vz_h5_discard) vz_h5 *file = NULL;
    VZ_TRY(vz_h5_open(train->comm, path, VZ_H5_READ, &file));
    VZ_TRY(vz_h5_check_format(file, FORMAT, VZ_TRAIN_VERSION));
    vz_h5_get(file, "/", "format_version", VZ_H5_INT64, 0, &stored->version);
    stored->signature = vz_h5_get_text(file, "/", "meaning", 0);
    vz_h5_get(file, "/", "counters", VZ_H5_INT64, INTEGERS, &stored->progress);
    double reals[ALL_REALS] = {0};
    vz_h5_get(file, "/", "errors", VZ_H5_DOUBLE, REALS, reals);
    if (vz_h5_has(file, "/", "charge_errors"))
        vz_h5_get(file, "/", "charge_errors", VZ_H5_DOUBLE, ALL_REALS - REALS, reals + REALS);
    sort_reals(&stored->progress, reals, false);
    stored->state = read_numbers(file, "/state", &stored->state_size);
    if (stored->version > 3)
        vz_h5_get(file, "/", "ensemble", VZ_H5_INT64, 3, &stored->ensemble);
    if (stored->ensemble.fitted > 0)
        stored->members = read_numbers(file, "/members", &stored->members_size);
    return vz_h5_status(file);
}

void vz_train_checkpoint_free(vz_train_checkpoint *checkpoint) {
    free(checkpoint->signature);
    free(checkpoint->state);
    free(checkpoint->members);
    *checkpoint = (vz_train_checkpoint){0};
}
