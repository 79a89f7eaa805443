#include "train/optimiser/parameters.h"

#include "linalg/symmetric.h"

#include <math.h>
#include <string.h>

#define CHANNEL_RATE 0.3 // every input of the network moves with the channels

static vz_weight_block new_block(int rows, int columns, double rate) {
    return (vz_weight_block){{rows, columns}, VZ_NEW(size_t, rows * columns), .rate = rate};
}

// A row for each neighbour's type and channel.
static vz_weight_block channel_block(const vz_model *model, const vz_model_part *part, int s,
                                     const int *types, int type_count) {
    vz_weight_block block = new_block(type_count * part->channels, part->basis, CHANNEL_RATE);
    block.is_whitened = true;
    const int all = model->type_count;
    size_t *place = block.places;
    for (int t = 0; t < type_count; t++)
        for (int nk = 0; nk < part->channels * part->basis; nk++)
            *place++ =
                (size_t)(part->coefficients + (nk * all + s) * all + types[t] - model->numbers);
    return block;
}

// Fills the blocks from the output's on.
static void add_network_blocks(const vz_model *model, const double *networks, const double *offsets,
                               int s, vz_weight_block *blocks) {
    const vz_network_shape *shape = &model->network;
    size_t place = (size_t)(networks - model->numbers) + (size_t)s * vz_model_network_size(shape);
    for (int layer = 0; layer < shape->layers; layer++) {
        const int inputs = shape->widths[layer], neurons = shape->widths[layer + 1];
        const vz_weight_block block = blocks[1 + layer] = new_block(neurons, inputs + 1, 1);
        for (int n = 0; n < neurons * inputs; n++)
            block.places[n + n / inputs] = place++;
        for (int h = 0; h < neurons; h++)
            block.places[h * (inputs + 1) + inputs] = place++;
    }
    blocks[1].is_whitened = true;
    const int last = shape->widths[shape->layers];
    blocks[0] = new_block(1, last + 1, 1);
    for (int h = 0; h < last; h++)
        blocks[0].places[h] = place++;
    blocks[0].places[last] = (size_t)(offsets + s - model->numbers);
}

static vz_weight_block charge_block(const vz_model *model, int s, bool has_scale) {
    const int neurons = model->network.widths[1];
    const vz_weight_block block = new_block(1, neurons + has_scale, 1);
    for (int h = 0; h < neurons; h++)
        block.places[h] = (size_t)(model->charge_weights + s * neurons + h - model->numbers);
    if (has_scale)
        block.places[neurons] = (size_t)(model->born_scale - model->numbers);
    return block;
}

static int blocks_of_a_type(const vz_model *model) {
    return VZ_BLOCK_LAYERS + model->network.layers +
           (model->isotropic_networks ? 2
            : model->charge_mode      ? 1
                                      : 0);
}

static size_t entries(const vz_weight_block *block) {
    return (size_t)block->soap.rows * (size_t)block->soap.columns;
}

static size_t whitening_size(const vz_weight_block *block) {
    return block->is_whitened ? (size_t)block->soap.columns * (size_t)block->soap.columns : 0;
}

static void place_state(vz_parameters *p, size_t numbers) {
    p->state_size = numbers;
    for (size_t b = 0; b < p->block_count; b++) {
        vz_weight_block *block = &p->blocks[b];
        block->first = p->count;
        p->count += entries(block);
        p->state_size += 3 * entries(block) + whitening_size(block) +
                         vz_soap_size(block->soap.rows, block->soap.columns);
    }
    p->start = p->state = VZ_NEW(double, p->state_size);
    p->shifts = p->start + numbers;
    p->average = p->shifts + p->count;
    p->best = p->average + p->count;
    double *next = p->best + p->count;
    for (size_t b = 0; b < p->block_count; b++) {
        vz_weight_block *block = &p->blocks[b];
        block->whitening = whitening_size(block) ? next : NULL;
        block->soap.state = next + whitening_size(block);
        next = block->soap.state + vz_soap_size(block->soap.rows, block->soap.columns);
    }
}

// The multiplications of a step, roughly.
static double cost(const vz_weight_block *block) {
    return (double)entries(block) * (block->soap.rows + block->soap.columns + 20);
}

// Each rank gets a run of blocks of about the same cost.
static void divide_blocks(vz_parameters *p) {
    p->shift_counts = VZ_NEW(int, p->comm.size);
    p->state_counts = VZ_NEW(int, p->comm.size);
    double total = 1, before = 0;
    for (size_t b = 0; b < p->block_count; b++)
        total += cost(&p->blocks[b]);
    for (size_t b = 0; b < p->block_count; b++) {
        const vz_weight_block *block = &p->blocks[b];
        const int owner = (int)(p->comm.size * (before + cost(block) / 2) / total);
        before += cost(block);
        p->first_owned += owner < p->comm.rank;
        p->end_owned += owner <= p->comm.rank;
        p->shift_counts[owner] += (int)entries(block);
        p->state_counts[owner] +=
            (int)(whitening_size(block) + vz_soap_size(block->soap.rows, block->soap.columns));
    }
}

vz_parameters vz_parameters_make(vz_comm comm, const vz_model *model, const int *types,
                                 int type_count, bool trains_channels, bool trains_born_scale) {
    const size_t kinds = (size_t)blocks_of_a_type(model);
    vz_parameters p = {.block_count = kinds * (size_t)type_count, .comm = comm};
    p.blocks = VZ_NEW(vz_weight_block, p.block_count);
    for (int t = 0; t < type_count; t++) {
        vz_weight_block *blocks = p.blocks + (size_t)t * kinds;
        if (trains_channels) {
            blocks[VZ_BLOCK_RADIAL] =
                channel_block(model, &model->radial, types[t], types, type_count);
            blocks[VZ_BLOCK_ANGULAR] =
                channel_block(model, &model->angular, types[t], types, type_count);
        }
        add_network_blocks(model, model->networks, model->offsets, types[t],
                           blocks + VZ_BLOCK_OUTPUT);
        if (model->isotropic_networks)
            add_network_blocks(model, model->isotropic_networks, model->isotropic_offsets, types[t],
                               blocks + VZ_BLOCK_SECOND_OUTPUT);
        if (model->charge_mode)
            blocks[VZ_BLOCK_SECOND_OUTPUT] =
                charge_block(model, types[t], t == 0 && trains_born_scale);
    }
    place_state(&p, vz_model_size(model));
    divide_blocks(&p);
    return p;
}

void vz_parameters_free(vz_parameters *p) {
    for (size_t b = 0; b < p->block_count; b++)
        free(p->blocks[b].places);
    free(p->blocks);
    free(p->state);
    free(p->shift_counts);
    free(p->state_counts);
    *p = (vz_parameters){0};
}

vz_weight_block *vz_parameters_block(const vz_parameters *p, const vz_model *model, int type,
                                     int kind) {
    return &p->blocks[type * blocks_of_a_type(model) + kind];
}

// to ← from · whitening, or from · whiteningᵀ.
static void whiten(const vz_weight_block *block, const char transposes[2], const double *from,
                   double *to) {
    const int columns = block->soap.columns;
    if (block->whitening)
        vz_matrix_product(transposes, block->soap.rows, columns, columns, 1, from, block->whitening,
                          0, to);
    else
        memcpy(to, from, entries(block) * sizeof *to);
}

// Threads pay only if a rank has the blocks of several types or layers.
static bool has_work_for_threads(const vz_parameters *p) {
    return p->end_owned - p->first_owned > VZ_BLOCK_LAYERS + 1;
}

void vz_parameters_apply(const vz_parameters *p, const double *shifts, vz_model *model) {
    VZ_AUTO_FREE double *numbers = vz_realloc(NULL, p->count, sizeof *numbers);
#pragma omp parallel for schedule(dynamic) if (has_work_for_threads(p))
    for (size_t b = p->first_owned; b < p->end_owned; b++) {
        const vz_weight_block *block = &p->blocks[b];
        whiten(block, "NN", shifts + block->first, numbers + block->first);
        for (size_t n = 0; n < entries(block); n++)
            numbers[block->first + n] += p->start[block->places[n]];
    }
    vz_comm_gather_parts(p->comm, numbers, p->shift_counts);
    for (const vz_weight_block *block = p->blocks; block < p->blocks + p->block_count; block++)
        for (size_t n = 0; n < entries(block); n++)
            model->numbers[block->places[n]] = numbers[block->first + n];
}

double vz_parameters_pull_back(const vz_parameters *p, const double *gradient, double *pulled) {
    VZ_AUTO_FREE double *gathered = vz_realloc(NULL, p->count, sizeof *gathered);
    for (const vz_weight_block *block = p->blocks; block < p->blocks + p->block_count; block++)
        for (size_t n = 0; n < entries(block); n++)
            gathered[block->first + n] = gradient[block->places[n]];
    vz_comm_sum_parts(p->comm, gathered, p->shift_counts);
    VZ_AUTO_FREE double *squares = VZ_NEW(double, p->block_count);
#pragma omp parallel for schedule(dynamic) if (has_work_for_threads(p))
    for (size_t b = p->first_owned; b < p->end_owned; b++) {
        const vz_weight_block *block = &p->blocks[b];
        double *own = pulled + block->first;
        whiten(block, "NT", gathered + block->first, own);
        squares[b] = vz_inner_product(own, own, entries(block));
    }
    double square = 0;
    for (size_t b = p->first_owned; b < p->end_owned; b++)
        square += squares[b];
    vz_comm_reduce_reals(p->comm, VZ_SUM, &square, 1);
    return sqrt(square);
}

void vz_parameters_descend(vz_parameters *p, const vz_descent *descent, double *pulled) {
#pragma omp parallel for schedule(dynamic) if (has_work_for_threads(p))
    for (size_t b = p->first_owned; b < p->end_owned; b++) {
        const vz_weight_block *block = &p->blocks[b];
        if (entries(block) == 0)
            continue;
        double *direction = pulled + block->first, *shifts = p->shifts + block->first,
               *average = p->average + block->first;
        for (size_t n = 0; n < entries(block); n++)
            direction[n] *= descent->scale;
        vz_soap_direct(&block->soap, descent->step, direction);
        for (size_t n = 0; n < entries(block); n++) {
            shifts[n] -= descent->rate * block->rate * (direction[n] + descent->decay * shifts[n]);
            average[n] += descent->renewal * (shifts[n] - average[n]);
        }
    }
}

void vz_parameters_gather_state(vz_parameters *p) {
    vz_comm_gather_parts(p->comm, p->shifts, p->shift_counts);
    vz_comm_gather_parts(p->comm, p->average, p->shift_counts);
    vz_comm_gather_parts(p->comm, p->best, p->shift_counts);
    vz_comm_gather_parts(p->comm, p->best + p->count, p->state_counts); // the blocks' own follow
}
