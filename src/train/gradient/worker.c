#include "train/gradient/worker.h"

#include "core/sort.h"
#include "train/gradient/tensor_fit.h"

#include <string.h>

void vz_worker_free(vz_worker *worker) {
    void *const blocks[] = {worker->slots,         worker->sites,          worker->force_weights,
                            worker->workspace,     worker->forces,         worker->owners,
                            worker->atom_frames,   worker->pairs,          worker->neighbours,
                            worker->batches,       worker->order,          worker->energies,
                            worker->virials,       worker->descriptors,    worker->second_pairs,
                            worker->second_counts, worker->second_outputs, worker->second_weights,
                            worker->charges};
    for (size_t b = 0; b < VZ_COUNT(blocks); b++)
        free(blocks[b]);
    vz_buffer_free(&worker->frames);
    vz_buffer_free(&worker->predictions);
}

void vz_worker_clear(vz_worker *worker) {
    worker->frames.size = worker->atom_count = worker->site_count = 0;
}

void vz_worker_add(vz_worker *worker, const vz_frame *frame) {
    vz_buffer_append(&worker->frames, (const void *)&frame, sizeof(const vz_frame *));
    worker->atom_count += frame->structure.count;
    worker->site_count += frame->lists.site_count;
}

size_t vz_worker_count(const vz_worker *worker) {
    return worker->frames.size / sizeof(const vz_frame *);
}

const vz_frame *vz_worker_frame(const vz_worker *worker, size_t index) {
    return ((const vz_frame *const *)(void *)worker->frames.data)[index];
}

static void *renew(void *old, size_t count, size_t size) {
    free(old);
    return memset(vz_alloc_aligned(count, size), 0, count * size);
}

// Whether there is too little room; if so, sets the new room.
static bool outgrows(size_t *room, size_t needed) {
    const bool is_short = needed > *room;
    *room = is_short ? needed + needed / 4 : *room;
    return is_short;
}

// The kernel reads, and ignores, sites that earlier passes used. So no array ever shrinks.
static void make_room(vz_worker *w, size_t inputs) {
    size_t pairs = VZ_MAX_LANES;
    for (size_t f = 0; f < vz_worker_count(w); f++) {
        const vz_frame *frame = vz_worker_frame(w, f);
        pairs += (size_t)frame->lists.starts[frame->structure.count];
    }
    if (outgrows(&w->pair_room, pairs))
        w->pairs = renew(w->pairs, w->pair_room, sizeof *w->pairs);
    if (outgrows(&w->site_room, w->site_count)) {
        const size_t site_size = vz_worker_frame(w, 0)->lists.site_size;
        w->sites = renew(w->sites, w->site_room, site_size);
        w->force_weights = renew(w->force_weights, w->site_room, site_size);
        w->forces = renew(w->forces, w->site_room, sizeof *w->forces);
        VZ_RESIZE(w->owners, w->site_room);
    }
    if (outgrows(&w->atom_room, w->atom_count)) {
        VZ_RESIZE(w->atom_frames, w->atom_room);
        VZ_RESIZE(w->neighbours, w->atom_room);
        VZ_RESIZE(w->batches, w->atom_room / (size_t)w->kernel->lanes + VZ_LAST_ELEMENT);
        VZ_RESIZE(w->order, 2 * w->atom_room);
        VZ_RESIZE(w->energies, w->atom_room);
        VZ_RESIZE(w->virials, 6 * w->atom_room);
        VZ_RESIZE(w->descriptors, inputs * w->atom_room);
        const size_t room = w->tables.of[VZ_SECOND_OUTPUT] ? w->atom_room : 0;
        VZ_RESIZE(w->second_pairs, room * (size_t)w->longest + 1);
        VZ_RESIZE(w->second_counts, room + 1);
        VZ_RESIZE(w->second_outputs, room + 1);
        VZ_RESIZE(w->second_weights, room + 1);
        VZ_RESIZE(w->charges, room + 1);
    }
}

// Numbers the sites anew: all frames' atoms, then all their images.
static void join_frames(vz_worker *w) {
    int32_t first_atom = 0, first_image = (int32_t)w->atom_count, *pairs = w->pairs;
    for (size_t f = 0; f < vz_worker_count(w); f++) {
        const vz_frame *frame = vz_worker_frame(w, f);
        const vz_frame_lists *lists = &frame->lists;
        const int32_t atoms = (int32_t)frame->structure.count,
                      images = (int32_t)lists->site_count - atoms;
        const size_t size = lists->site_size;
        memcpy((char *)w->sites + (size_t)first_atom * size, lists->sites, (size_t)atoms * size);
        memcpy((char *)w->sites + (size_t)first_image * size,
               (char *)lists->sites + (size_t)atoms * size, (size_t)images * size);
        for (int32_t g = 0; g < images; g++)
            w->owners[first_image + g] = first_atom + lists->owners[atoms + g];
        for (int32_t i = 0; i < atoms; i++) {
            const int32_t atom = first_atom + i, count = lists->starts[i + 1] - lists->starts[i];
            w->neighbours[atom] = (vz_neighbours){pairs + lists->starts[i], count};
            w->atom_frames[atom] = (int32_t)f;
            const int32_t cost = VZ_MIN(lists->inner_counts[i], 0xfff) << 12 | VZ_MIN(count, 0xfff);
            w->order[atom] =
                vz_sort_item((uint32_t)(vz_frame_type(frame, i) << 24 | cost), (size_t)atom);
        }
        const int32_t *restrict listed = lists->neighbours, pair_count = lists->starts[atoms];
#pragma omp simd
        for (int32_t p = 0; p < pair_count; p++)
            pairs[p] = listed[p] + (listed[p] < atoms ? first_atom : first_image - atoms);
        pairs += pair_count;
        first_atom += atoms;
        first_image += images;
    }
}

// Atoms of one type and like cost go together. The cheapest make the batch that is not full.
static void make_batches(vz_worker *w) {
    vz_sort(w->order, w->order + w->atom_count, w->atom_count);
    w->batch_count = 0;
    vz_batch *batch = NULL;
    for (size_t n = w->atom_count; n-- > 0;) {
        const int32_t type = (int32_t)(vz_sort_key(w->order[n]) >> 24);
        if (!batch || batch->type != type || batch->count == w->kernel->lanes) {
            batch = &w->batches[w->batch_count++];
            *batch = (vz_batch){.type = type};
        }
        batch->atoms[batch->count++] = (int32_t)vz_sort_payload(w->order[n]);
    }
}

static void make_jobs(vz_worker *w, vz_want want) {
    const void *first = w->tables.of[VZ_FIRST_OUTPUT], *second = w->tables.of[VZ_SECOND_OUTPUT],
               *tables = first ? first : second;
    if (!w->workspace) {
        size_t shared;
        w->kernel->sizes(tables, w->longest, &w->slot_size, &shared);
        w->workspace = renew(NULL, 1, shared);
    }
    if (outgrows(&w->slot_room,
                 want == VZ_WANT_GRADIENT ? w->batch_count * (first && second ? 2 : 1) : 1))
        w->slots = renew(w->slots, w->slot_room, w->slot_size);
    bool wants_virials = want != VZ_WANT_GRADIENT;
    for (size_t f = 0; f < vz_worker_count(w); f++)
        wants_virials |= vz_worker_frame(w, f)->has_virial;
    const vz_fit_job job = w->jobs[VZ_FIRST_OUTPUT] =
        (vz_fit_job){.forces = {.tables = tables,
                                .sites = w->sites,
                                .neighbours = w->neighbours,
                                .longest = w->longest,
                                .workspace = w->workspace,
                                .forces = w->forces,
                                .energies = w->energies},
                     .virials = wants_virials ? w->virials : NULL,
                     .descriptors = want == VZ_WANT_DESCRIPTORS ? w->descriptors : NULL,
                     .force_weights = w->force_weights,
                     .frames = w->atom_frames};
    vz_fit_job *other = &w->jobs[VZ_SECOND_OUTPUT];
    *other = (vz_fit_job){job.forces, .descriptors = first ? NULL : job.descriptors,
                          .pairs = w->second_pairs, .pair_counts = w->second_counts,
                          .output_weights = w->second_weights};
    other->forces.tables = second;
    other->forces.forces = NULL;
    other->forces.energies = w->second_outputs;
}

static char *slot_of(const vz_worker *w, vz_fit_output output, size_t batch) {
    const bool follows = output == VZ_SECOND_OUTPUT && w->tables.of[VZ_FIRST_OUTPUT];
    return w->slots + (batch + (follows ? w->batch_count : 0)) * w->slot_size;
}

// `atom` is the frame's first.
static vz_frame_pairs second_output_of(const vz_worker *w, size_t frame, size_t atom) {
    const size_t stride = (size_t)w->longest;
    return (vz_frame_pairs){vz_worker_frame(w, frame), w->second_pairs + atom * stride,
                            w->second_counts + atom,   stride,
                            w->second_outputs + atom,  w->second_weights + atom};
}

static void add_second_output(vz_worker *w, size_t frame, size_t atom, vz_prediction *out) {
    const vz_model *model = w->tables.model;
    const vz_frame_pairs own = second_output_of(w, frame, atom);
    for (size_t i = 0; i < own.frame->structure.count; i++)
        VZ_FOR_PAIRS (pair, &own, i)
            pair->partner =
                ((size_t)pair->partner < w->atom_count ? pair->partner : w->owners[pair->partner]) -
                (int32_t)atom;
    if (!model->charge_mode) {
        vz_tensor_fit_predict(model->target, &own, out->values.virial);
        return;
    }
    out->charges = w->charges + atom;
    out->born_scale = *model->born_scale;
    out->net_charge =
        vz_charge_fit_predict(model, &own, w->charges + atom, &out->values, w->forces + atom);
}

static const vz_prediction *collect(vz_worker *w, size_t inputs) {
    for (size_t site = w->atom_count; site < w->site_count; site++)
        vz_force_add(&w->forces[w->owners[site]], &w->forces[site]);
    w->predictions.size = 0;
    vz_prediction *predictions =
        vz_buffer_extend(&w->predictions, vz_worker_count(w) * sizeof *predictions);
    for (size_t f = 0, atom = 0; f < vz_worker_count(w); f++) {
        vz_prediction *out = &predictions[f];
        *out = (vz_prediction){.forces = w->forces + atom,
                               .energies = w->energies + atom,
                               .descriptors = w->descriptors + atom * inputs};
        const size_t end = atom + vz_worker_frame(w, f)->structure.count;
        for (size_t i = atom; i < end && w->tables.of[VZ_FIRST_OUTPUT]; i++) {
            out->values.energy += w->energies[i];
            for (size_t c = 0; w->jobs->virials && c < 6; c++)
                out->values.virial[c] += w->virials[6 * i + c];
        }
        if (w->tables.of[VZ_SECOND_OUTPUT])
            add_second_output(w, f, atom, out);
        atom = end;
    }
    return predictions;
}

const vz_prediction *vz_worker_evaluate(vz_worker *w, const vz_fit_tables *tables, vz_want want) {
    w->batch_count = 0;
    if (vz_worker_count(w) == 0)
        return NULL;
    w->tables = *tables;
    const size_t inputs = (size_t)tables->model->network.widths[0];
    make_room(w, inputs);
    join_frames(w);
    make_batches(w);
    make_jobs(w, want);
    memset(w->forces, 0, w->site_count * sizeof *w->forces);
    for (vz_fit_output output = 0; output < VZ_OUTPUTS; output++)
        for (size_t b = 0; b < w->batch_count && tables->of[output]; b++)
            w->kernel->evaluate(&w->jobs[output], &w->batches[b],
                                want == VZ_WANT_GRADIENT ? slot_of(w, output, b) : w->slots);
    return collect(w, inputs);
}

static void weigh_forces(vz_worker *w, double factor) {
    for (size_t f = 0, atom = 0; f < vz_worker_count(w); f++) {
        const vz_frame *frame = vz_worker_frame(w, f);
        const double weight = factor * vz_frame_weight(frame, VZ_FORCES);
        for (size_t i = 0; i < frame->structure.count; i++, atom++)
            for (size_t k = 0; k < 3; k++) {
                const double label = frame->forces ? frame->forces[3 * i + k] : 0,
                             force = w->forces[atom].x[k];
                const double slope = frame->is_anchor
                                         ? vz_frame_anchor_slope(frame, VZ_FORCES, force, label)
                                         : weight * (force - label);
                if (w->precision == VZ_DOUBLE)
                    ((double *)w->force_weights)[4 * atom + k] = slope;
                else
                    ((float *)w->force_weights)[4 * atom + k] = (float)slope;
            }
    }
    char *weights = w->force_weights;
    for (size_t site = w->atom_count; site < w->site_count; site++) {
        const size_t size = vz_worker_frame(w, 0)->lists.site_size;
        memcpy(weights + site * size, weights + (size_t)w->owners[site] * size, size);
    }
}

static double pull_back_charges(const vz_worker *w, const vz_gradient_request *request, size_t f,
                                size_t atom) {
    const vz_frame_pairs own = second_output_of(w, f, atom);
    const size_t count = own.frame->structure.count;
    VZ_AUTO_FREE double(*moves)[3] = vz_alloc(count, sizeof *moves);
    for (size_t n = 0; n < 3 * count; n++) {
        const size_t place = 4 * (atom + n / 3) + n % 3;
        moves[n / 3][n % 3] = w->precision == VZ_DOUBLE
                                  ? -((double *)w->force_weights)[place]
                                  : (double)-((float *)w->force_weights)[place];
    }
    const vz_frame_values *weights = &request->frame_weights[f];
    vz_charge_slopes slopes = {weights->energy,
                               {(const double(*)[3])moves},
                               request->net_charge_slopes[f],
                               request->born_weight * vz_frame_weight(own.frame, VZ_BORN_CHARGES)};
    for (int n = 0; n < 9; n++)
        slopes.motion.strain.m[n / 3][n % 3] =
            -weights->virial[vz_voigt_place[n / 3][n % 3]] / (n % 4 == 0 ? 1 : 2);
    return vz_charge_fit_pull_back(w->tables.model, &own, w->charges + atom, &slopes);
}

static void add_gradient(vz_worker *w, const vz_gradient_request *request, vz_fit_output output) {
    vz_fit_job *job = &w->jobs[output];
    job->frame_weights = request->frame_weights;
    job->trains_channels = request->trains_channels;
    for (size_t b = w->batch_count; b-- > 0;) { // the latest are still in the cache
        const vz_batch *batch = &w->batches[b];
        w->kernel->add_gradient(job, batch, slot_of(w, output, b));
        if (b == 0 || batch[-1].type != batch->type) {
            w->kernel->take_gradient(job, request->scratch);
            request->consume(request->context, output, batch->type, request->scratch);
        }
    }
}

double vz_worker_differentiate(vz_worker *w, const vz_gradient_request *request) {
    weigh_forces(w, request->force_weight);
    double of_born_scale = 0;
    for (size_t f = 0, atom = 0; f < vz_worker_count(w) && w->tables.of[VZ_SECOND_OUTPUT]; f++) {
        const vz_frame_pairs own = second_output_of(w, f, atom);
        if (w->tables.model->charge_mode)
            of_born_scale += pull_back_charges(w, request, f, atom);
        else
            vz_tensor_fit_pull_back(w->tables.model->target, &own,
                                    request->frame_weights[f].virial);
        atom += own.frame->structure.count;
    }
    for (vz_fit_output output = VZ_OUTPUTS; output-- > 0;)
        if (w->tables.of[output])
            add_gradient(w, request, output);
    return of_born_scale;
}
