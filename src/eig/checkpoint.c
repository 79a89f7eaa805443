#include "eig/checkpoint.h"

#include "core/atoms.h"
#include "io/output.h"
#include "io/restart.h"

#include <string.h>
#include <xxhash.h>

enum { VERSION = 3 };
// The entries of the attribute `search`. Version 1 lacks the last.
enum { BOTTOM, TOP, GAP_START, GAP_END, STEPS, PRODUCTS, STREAMS, SEEKS_GAP, SEARCH_NUMBERS };

void vz_eig_job_write(vz_h5 *file, const vz_eig_job *job) {
    vz_h5_set(file, "/job", "fingerprint", VZ_H5_INT64, 0, &job->op->fingerprint);
    vz_h5_set(file, "/job", "levels", VZ_H5_INT64, 0, &job->requested);
    vz_h5_set(file, "/job", "seed", VZ_H5_INT64, 0, &job->seed);
    vz_h5_set(file, "/job", "tolerance", VZ_H5_DOUBLE, 0, &job->tolerance);
    vz_h5_set(file, "/job", "edge", VZ_H5_DOUBLE, 0, &job->edge);
    vz_h5_set(file, "/job", "is_band", VZ_H5_UINT8, 0, &(uint8_t){job->edge_was_sought});
    vz_h5_set_text(file, "/job", "side", vz_eig_side_names[job->side]);
    vz_h5_set_text(file, "/job", "method", vz_eig_method_names[job->method]);
}

vz_status vz_eig_job_compare(vz_h5 *file, const char *path, const vz_eig_job *job) {
    vz_eig_job stored;
    uint64_t fingerprint;
    vz_h5_get(file, "/job", "fingerprint", VZ_H5_INT64, 0, &fingerprint);
    vz_h5_get(file, "/job", "levels", VZ_H5_INT64, 0, &stored.requested);
    vz_h5_get(file, "/job", "tolerance", VZ_H5_DOUBLE, 0, &stored.tolerance);
    vz_h5_get(file, "/job", "edge", VZ_H5_DOUBLE, 0, &stored.edge);
    uint8_t is_band = job->edge_was_sought; // the first release did not store it
    if (vz_h5_has(file, "/job", "is_band"))
        vz_h5_get(file, "/job", "is_band", VZ_H5_UINT8, 0, &is_band);
    VZ_AUTO_FREE char *side = vz_h5_get_text(file, "/job", "side", 0);
    VZ_AUTO_FREE char *method = vz_h5_get_text(file, "/job", "method", 0);
    VZ_TRY(vz_h5_status(file));
    VZ_REQUIRE(fingerprint == job->op->fingerprint,
               "cannot resume from %s: it is for another matrix, or other atoms, potential, field "
               "or spin_orbit, or other parameters or k",
               path);
    VZ_REQUIRE(stored.requested == job->requested, "cannot resume from %s: it has levels=%lld",
               path, (long long)stored.requested);
    VZ_REQUIRE(strcmp(side, vz_eig_side_names[job->side]) == 0 && is_band == job->edge_was_sought &&
                   (job->edge_was_sought || stored.edge == job->edge),
               "cannot resume from %s: it is for another band or energy (%s, %.10g)", path, side,
               stored.edge);
    // A device has been checked for the job's own method alone.
    const bool may_differ = job->has_free_method && (!job->space || vz_space_is_host(job->space));
    VZ_REQUIRE(may_differ || strcmp(method, vz_eig_method_names[job->method]) == 0,
               "cannot resume from %s: it has method=%s", path, method);
    // The first release used VZ_USUAL_TOLERANCE as its default for matrices of any scale.
    VZ_REQUIRE(job->tolerance >= stored.tolerance ||
                   (job->has_default_tolerance && stored.tolerance == VZ_USUAL_TOLERANCE),
               "cannot resume from %s: it has tolerance=%g, which may be raised but not lowered",
               path, stored.tolerance);
    return VZ_OK;
}

static vz_h5_block own_slice(const vz_operator *op, size_t index, size_t width) {
    const vz_structure slice = vz_structure_slice(op->total_sites, op->comm.rank, op->comm.size);
    return (vz_h5_block){{(int64_t)index, slice.first * (int64_t)width},
                         {1, (int64_t)(slice.count * width)}};
}

void vz_eig_write_row(vz_h5 *file, const char *name, const vz_operator *op, size_t index,
                      vz_h5_type type, size_t width, const double *values) {
    const size_t size = width * sizeof *values * (type == VZ_H5_COMPLEX ? 2 : 1);
    VZ_AUTO_FREE void *slice = vz_operator_to_slices(op, values, size);
    vz_h5_write(file, name, type, 2, own_slice(op, index, width), slice);
}

bool vz_eig_checkpoint_due(const vz_search *search) {
    const vz_interval every = search->job->checkpoint_every;
    if (!search->job->checkpoint)
        return false;
    if (every.seconds > 0)
        return vz_comm_any(search->op->comm, vz_clock() - search->saved_time >= every.seconds);
    return every.steps > 0 && search->steps - search->saved_steps >= every.steps;
}

static void hash_numbers(vz_eig_checkpoint *checkpoint, const double *numbers, size_t count) {
    if (checkpoint->search->op->comm.rank == 0)
        checkpoint->hash += XXH3_64bits(numbers, count * sizeof *numbers);
}

static void hash_vector(vz_eig_checkpoint *checkpoint, size_t index, const double *vector) {
    const vz_operator *op = checkpoint->search->op;
    const size_t size = vz_operator_site_size(op);
    for (size_t i = 0; i < op->sites; i++)
        checkpoint->hash += XXH3_64bits_withSeed(vector + i * size, size * sizeof *vector,
                                                 index << 32 | op->ids[i]);
}

vz_status vz_eig_checkpoint_create(vz_search *search, const double *numbers, size_t number_count,
                                   size_t vector_count, vz_eig_checkpoint *checkpoint) {
    const vz_operator *op = search->op;
    *checkpoint = (vz_eig_checkpoint){search, .vector_count = vector_count};
    VZ_TRY(vz_restart_create(op->comm, search->job->checkpoint, VZ_EIG_CHECKPOINT_FORMAT, VERSION,
                             &checkpoint->file));
    vz_h5 *file = checkpoint->file;
    vz_eig_job_write(file, search->job);

    const double own[SEARCH_NUMBERS] = {search->bottom,        search->top,
                                        search->gap_start,     search->gap_end,
                                        (double)search->steps, (double)search->products,
                                        search->streams,       search->seeks_gap};
    vz_h5_set(file, "/", "search", VZ_H5_DOUBLE, SEARCH_NUMBERS, own);
    hash_numbers(checkpoint, own, SEARCH_NUMBERS);
    vz_h5_create(file, "/state", VZ_H5_DOUBLE, (vz_h5_shape){1, {(int64_t)number_count}});
    vz_h5_write(file, "/state", VZ_H5_DOUBLE, 1,
                (vz_h5_block){.count = {op->comm.rank == 0 ? (int64_t)number_count : 0}}, numbers);
    hash_numbers(checkpoint, numbers, number_count);
    const uint64_t checksum = vz_hash_total(op->comm, checkpoint->hash);
    vz_h5_set(file, "/", "state_checksum", VZ_H5_INT64, 0, &checksum);
    const int64_t length = op->total_sites * (int64_t)vz_operator_site_size(op);
    vz_h5_create(file, "/vectors", VZ_H5_DOUBLE, (vz_h5_shape){2, {(int64_t)vector_count, length}});
    return VZ_OK;
}

void vz_eig_checkpoint_put(vz_eig_checkpoint *checkpoint, size_t index, const double *vector) {
    const vz_operator *op = checkpoint->search->op;
    hash_vector(checkpoint, index, vector);
    vz_eig_write_row(checkpoint->file, "/vectors", op, index, VZ_H5_DOUBLE,
                     vz_operator_site_size(op), vector);
}

vz_status vz_eig_checkpoint_commit(vz_eig_checkpoint *checkpoint, vz_status status) {
    vz_search *search = checkpoint->search;
    const vz_comm comm = search->op->comm;
    const uint64_t checksum = vz_hash_total(comm, checkpoint->hash);
    vz_h5_set(checkpoint->file, "/", "checksum", VZ_H5_INT64, 0, &checksum);
    if (status == VZ_OK) // an overwritten job's result would pass for this one's when it resumes
        vz_output_remove(comm, search->job->output);
    status = vz_restart_commit(comm, status, search->job->checkpoint, &checkpoint->file);
    search->saved_steps = search->steps;
    search->saved_time = vz_clock();
    vz_timer_lap(search->job->timer, VZ_EIG_FILES);
    return status;
}

vz_status vz_eig_stopped(const vz_search *search) {
    if (!search->job->checkpoint)
        return VZ_FAIL(VZ_STOPPED, "stopped before the levels were found");
    return VZ_FAIL(VZ_STOPPED, "stopped at step %lld%s; resume=true goes on from %s",
                   (long long)search->steps, search->seeks_gap ? ", while looking for the gap" : "",
                   search->job->checkpoint);
}

static vz_status check(vz_eig_checkpoint *checkpoint, bool is_intact) {
    VZ_TRY(vz_h5_status(checkpoint->file));
    VZ_REQUIRE(is_intact, "cannot resume from %s: it is damaged; remove it to start afresh",
               checkpoint->search->job->checkpoint);
    return VZ_OK;
}

static vz_status recall_method(vz_h5 *file, vz_eig_job *job) {
    VZ_AUTO_FREE char *name = vz_h5_get_text(file, "/job", "method", 0);
    VZ_TRY(vz_h5_status(file));
    for (job->method = VZ_FILTER; job->method < VZ_AUTO_METHOD; job->method++)
        if (strcmp(name, vz_eig_method_names[job->method]) == 0)
            return VZ_OK;
    return VZ_FAIL(VZ_BAD_INPUT, "cannot resume from %s: it has method=%s", job->checkpoint, name);
}

vz_status vz_eig_checkpoint_open(vz_search *search, vz_eig_checkpoint *checkpoint) {
    vz_eig_job *job = search->job;
    *checkpoint = (vz_eig_checkpoint){search};
    VZ_TRY(vz_h5_open(job->op->comm, job->checkpoint, VZ_H5_READ, &checkpoint->file));
    vz_h5 *file = checkpoint->file;
    VZ_TRY(vz_h5_check_format(file, VZ_EIG_CHECKPOINT_FORMAT, VERSION));
    VZ_TRY(vz_eig_job_compare(file, job->checkpoint, job));
    VZ_TRY(recall_method(file, job));
    vz_h5_get(file, "/job", "edge", VZ_H5_DOUBLE, 0, &job->edge);
    vz_h5_get(file, "/job", "seed", VZ_H5_INT64, 0, &job->seed);
    double tolerance;
    vz_h5_get(file, "/job", "tolerance", VZ_H5_DOUBLE, 0, &tolerance);
    job->tolerance = fmax(job->tolerance, tolerance);
    vz_h5_get(file, "/", "format_version", VZ_H5_INT64, 0, &checkpoint->version);
    double own[SEARCH_NUMBERS] = {0};
    const int stored = checkpoint->version == 1 ? SEEKS_GAP : SEARCH_NUMBERS;
    vz_h5_get(file, "/", "search", VZ_H5_DOUBLE, stored, own);
    hash_numbers(checkpoint, own, (size_t)stored);
    checkpoint->vector_count = (size_t)vz_h5_shape_of(file, "/vectors").sizes[0];
    const int64_t length = job->op->total_sites * (int64_t)vz_operator_site_size(job->op);
    vz_h5_expect_shape(file, "/vectors",
                       (vz_h5_shape){2, {(int64_t)checkpoint->vector_count, length}});
    const int64_t count = vz_h5_shape_of(file, "/state").sizes[0];
    VZ_TRY(vz_check_memory(job->op->comm, 8 * (double)count));
    checkpoint->number_count = (size_t)count;
    checkpoint->numbers = VZ_NEW(double, count);
    vz_h5_read(file, "/state", VZ_H5_DOUBLE, 1, (vz_h5_block){.count = {count}},
               checkpoint->numbers);
    hash_numbers(checkpoint, checkpoint->numbers, checkpoint->number_count);
    VZ_TRY(vz_h5_status(file));
    uint64_t checksum;
    vz_h5_get(file, "/", "state_checksum", VZ_H5_INT64, 0, &checksum);
    VZ_TRY(check(checkpoint, checksum == vz_hash_total(job->op->comm, checkpoint->hash)));
    search->bottom = own[BOTTOM];
    search->top = own[TOP];
    search->gap_start = own[GAP_START];
    search->gap_end = own[GAP_END];
    search->steps = search->saved_steps = (int64_t)own[STEPS];
    search->products = (int64_t)own[PRODUCTS];
    search->streams = (uint32_t)own[STREAMS];
    search->seeks_gap = own[SEEKS_GAP] != 0;
    return VZ_OK;
}

void vz_eig_checkpoint_get(vz_eig_checkpoint *checkpoint, size_t index, double *vector) {
    const vz_operator *op = checkpoint->search->op;
    const size_t size = vz_operator_site_size(op);
    const vz_h5_block block = own_slice(op, index, size);
    VZ_AUTO_FREE double *slice = VZ_NEW(double, block.count[1]);
    vz_h5_read(checkpoint->file, "/vectors", VZ_H5_DOUBLE, 2, block, slice);
    vz_operator_from_slices(op, slice, size * sizeof *slice, vector);
    hash_vector(checkpoint, index, vector);
}

vz_status vz_eig_checkpoint_verify(vz_eig_checkpoint *checkpoint, bool consistent) {
    uint64_t checksum;
    vz_h5_get(checkpoint->file, "/", "checksum", VZ_H5_INT64, 0, &checksum);
    const uint64_t hash = vz_hash_total(checkpoint->search->op->comm, checkpoint->hash);
    VZ_TRY(check(checkpoint, consistent && checksum == hash));
    vz_h5_discard(&checkpoint->file);
    vz_timer_lap(checkpoint->search->job->timer, VZ_EIG_FILES);
    return VZ_OK;
}

void vz_eig_checkpoint_close(vz_eig_checkpoint *checkpoint) {
    vz_h5_discard(&checkpoint->file);
    free(checkpoint->numbers);
    *checkpoint = (vz_eig_checkpoint){0};
}

void vz_eig_checkpoint_put_vector(vz_eig_checkpoint *checkpoint, size_t index, vz_vector x) {
    VZ_AUTO(vz_view_free) vz_view view = vz_view_to_read(x);
    vz_eig_checkpoint_put(checkpoint, index, view.values);
}

void vz_eig_checkpoint_get_vector(vz_eig_checkpoint *checkpoint, size_t index, vz_vector x) {
    VZ_AUTO(vz_view_free) vz_view view = vz_view_to_write(x);
    vz_eig_checkpoint_get(checkpoint, index, view.values);
    vz_view_commit(view);
}
