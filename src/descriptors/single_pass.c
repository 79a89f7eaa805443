#include "descriptors/single_pass.h"

#include "core/threads.h"
#include "mpi/domains.h"
#include "system/neighbours/image_site.h"
#include "system/neighbours/neighbours.h"

#include <omp.h>
#include <string.h>

enum { ATOMS_PER_THREAD = 128 }; // at least

// This rank's atoms, with all that the kernel needs of them.
typedef struct {
    const vz_model *model;
    vz_single_pass pass;
    vz_types types;
    vz_evaluator evaluator;
    int threads;
    vz_atom *atoms;
    size_t count;
    vz_point *points;
    vz_ghosts ghosts;
    vz_neighbour_lists lists;
    char *sites;
    vz_buffer batches;
    double *numbers; // [atom][width]
    double **sums;   // [thread][site][width], for a kernel that adds to the sites
} domain;

static void release(domain *own) {
    free(own->evaluator.tables);
    free(own->atoms);
    free(own->points);
    vz_ghosts_free(&own->ghosts);
    vz_neighbours_free(&own->lists);
    free(own->sites);
    vz_buffer_free(&own->batches);
    free(own->numbers);
    for (int t = 0; own->sums && t < own->threads; t++)
        free(own->sums[t]);
    free((void *)own->sums);
}

static vz_status find_types(vz_comm comm, const vz_structure *structure, domain *own) {
    int64_t is_present[VZ_LAST_ELEMENT + 1] = {0};
    for (size_t i = 0; i < structure->count; i++)
        is_present[structure->atoms[i].element] = true;
    vz_comm_reduce_integers(comm, VZ_GREATEST, is_present, VZ_COUNT(is_present));
    for (int element = 1; element <= VZ_LAST_ELEMENT; element++) {
        if (!is_present[element])
            continue;
        VZ_REQUIRE(memchr(own->model->elements, element, (size_t)own->model->type_count),
                   "the model has no parameters for %s", vz_element_symbol(element));
        own->types.elements[own->types.count++] = (uint8_t)element;
    }
    return VZ_OK;
}

static void divide(vz_comm comm, const vz_lattice *lattice, const vz_structure *structure,
                   domain *own) {
    own->count = structure->count;
    own->atoms = VZ_NEW(vz_atom, own->count);
    for (size_t i = 0; i < own->count; i++) {
        own->atoms[i] = structure->atoms[i];
        own->atoms[i].cost = 1;
    }
    VZ_AUTO_FREE vz_cut *cuts = NULL;
    if (comm.size > 1)
        vz_domains_assign(comm, lattice, &cuts, &own->atoms, &own->count);
    own->points = VZ_NEW(vz_point, own->count);
    for (size_t i = 0; i < own->count; i++) {
        own->points[i].id = (uint32_t)own->atoms[i].id;
        vz_lattice_wrap(lattice, own->atoms[i].position, own->points[i].depths, (int64_t[3]){0});
    }
}

// Stores the site of an owned atom's image.
static void place_site(const domain *own, const vz_lattice *lattice, const vz_site_grid *grid,
                       vz_ghost_source source, void *sites, size_t index) {
    const vz_atom *atom = &own->atoms[source.atom];
    vz_image_site_store(lattice, grid, atom->position, &source,
                        vz_types_find(&own->types, atom->element),
                        (char *)sites + index * vz_site_size(grid));
}

static void place_sites(const vz_lattice *lattice, vz_precision precision, domain *own) {
    const vz_site_grid grid = vz_site_grid_make(lattice, precision == VZ_DOUBLE);
    const vz_ghosts *ghosts = &own->ghosts;
    const size_t size = vz_site_size(&grid), local = own->count + ghosts->image_count;
    own->sites = vz_alloc_aligned(local + ghosts->remote_count, size);
    for (size_t site = 0; site < local; site++)
        place_site(own, lattice, &grid,
                   site < own->count ? (vz_ghost_source){(int32_t)site}
                                     : ghosts->sources[site - own->count],
                   own->sites, site);
    VZ_AUTO_FREE void *outgoing = vz_alloc(ghosts->sent_count, size);
    for (size_t g = 0; g < ghosts->sent_count; g++)
        place_site(own, lattice, &grid, ghosts->sources[ghosts->image_count + g], outgoing, g);
    vz_halo_start(ghosts->forward, outgoing, own->sites + local * size, size);
    vz_halo_wait_received(ghosts->forward);
    vz_halo_wait_sent(ghosts->forward);
}

static void make_batches(domain *own) {
    for (int type = 0; type < own->types.count; type++) {
        vz_batch *batch = NULL;
        for (size_t i = 0; i < own->count; i++) {
            if (own->atoms[i].element != own->types.elements[type])
                continue;
            if (!batch || batch->count == own->evaluator.kernel->lanes) {
                batch = vz_buffer_extend(&own->batches, sizeof *batch);
                *batch = (vz_batch){.type = type};
            }
            batch->atoms[batch->count++] = (int32_t)i;
        }
    }
}

static size_t site_count(const domain *own) {
    return own->count + own->ghosts.image_count + own->ghosts.remote_count;
}

static void describe_part(const void *context, int part) {
    const domain *own = context;
    const vz_force_kernel *kernel = own->evaluator.kernel;
    const int units = own->pass.outputs;
    const vz_atom_function function = own->pass.function;
    const size_t size = kernel->workspace_size(own->evaluator.tables, own->lists.longest);
    VZ_AUTO_FREE void *workspace = memset(vz_alloc_aligned(1, size), 0, size);
    VZ_AUTO_FREE double *activations = VZ_NEW(double, (kernel->lanes * units));
    if (own->pass.adds_to_sites) {
        const size_t bytes = site_count(own) * (size_t)function.width * sizeof(double);
        own->sums[part] = memset(vz_alloc_aligned(1, bytes), 0, bytes);
    }
    const vz_force_job job = {.tables = own->evaluator.tables,
                              .sites = own->sites,
                              .neighbours = own->lists.of,
                              .longest = own->lists.longest,
                              .workspace = workspace,
                              .output = own->pass.adds_to_sites ? own->sums[part] : activations};
    const vz_batch *batches = (const void *)own->batches.data;
    const vz_span span = vz_span_of(0, own->batches.size / sizeof *batches, 1, part, own->threads);
    for (size_t b = span.first; b < span.end; b++) {
        kernel->compute(&job, &batches[b]);
        const int type = vz_model_type(own->model, own->types.elements[batches[b].type]);
        for (int lane = 0; units > 0 && lane < batches[b].count; lane++) {
            double *numbers =
                own->numbers + (size_t)batches[b].atoms[lane] * (size_t)function.width;
            if (function.apply)
                function.apply(function.context, type, activations + lane * units, numbers);
            else
                memcpy(numbers, activations + lane * units,
                       (size_t)function.width * sizeof *numbers);
        }
    }
}

static void add_up_sites(const domain *own) {
    const size_t width = (size_t)own->pass.function.width, length = site_count(own) * width;
    double *sums = own->sums[0];
    for (int t = 1; t < own->threads; t++)
        for (size_t n = 0; n < length; n++)
            sums[n] += own->sums[t][n];
    VZ_AUTO_FREE double *returned = VZ_NEW(double, own->ghosts.sent_count *width);
    vz_ghosts_add_to_owners(&own->ghosts, own->count, sums, width, returned);
    memcpy(own->numbers, sums, own->count * width * sizeof *sums);
}

vz_status vz_single_pass_run(vz_comm comm, const vz_describer *describer,
                             const vz_structure *structure, const vz_single_pass *pass,
                             double **numbers) {
    VZ_AUTO(release) domain own = {&describer->neural->model, *pass};
    VZ_TRY(find_types(comm, structure, &own));
    own.evaluator =
        vz_neural_prepare(describer->neural, &own.types, describer->simd, describer->precision);
    own.evaluator.kernel = pass->kernel;
    const vz_lattice lattice = vz_cell_lattice(&structure->cell);
    const double reach = own.evaluator.cutoff + VZ_CUTOFF_SLACK;
    VZ_TRY(vz_neighbours_check_images(&lattice, structure->total, reach));
    divide(comm, &lattice, structure, &own);
    const size_t most_threads = omp_in_parallel() ? 1 : (size_t)omp_get_max_threads();
    own.threads = (int)VZ_MIN(own.count / ATOMS_PER_THREAD + 1, most_threads);
    vz_ghosts_find(comm, &lattice, reach + VZ_CUTOFF_SLACK, &own.points, own.count, &own.ghosts);
    const vz_neighbour_search search = {.lattice = &lattice,
                                        .points = own.points,
                                        .owned = own.count,
                                        .count = site_count(&own),
                                        .reach = reach,
                                        .inner_cutoff = own.evaluator.inner_cutoff,
                                        .simd = describer->simd,
                                        .threads = own.threads,
                                        .refuse_touching = true};
    VZ_TRY(vz_comm_agree(comm, vz_neighbours_find(&search, &own.lists)));
    place_sites(&lattice, describer->precision, &own);
    make_batches(&own);
    const size_t size = (size_t)pass->function.width * sizeof(double);
    own.numbers = vz_alloc(own.count, size);
    own.sums = VZ_NEW(double *, own.threads);
    vz_for_threads(own.threads, describe_part, &own);
    if (pass->adds_to_sites)
        add_up_sites(&own);
    *numbers = vz_domains_collect(comm, structure->total, own.atoms, own.count, own.numbers, size);
    return VZ_OK;
}
