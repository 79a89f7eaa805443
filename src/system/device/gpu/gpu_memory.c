// The arrays of the engine on a GPU. A rebuild learns their sizes one after another, and provides
// them in parts.
#include "system/device/gpu/gpu_state.h"

#include "accel/kernels/gpu/potentials/term_kernel.h"
#include "mpi/bisection.h"

// A length that changes a little at each rebuild is rounded up by at most 1/16, so that its array
// mostly stays.
static size_t roomy(size_t count) {
    size_t step = VZ_INTERLEAVED;
    while (32 * step < count)
        step *= 2;
    return step * vz_blocks(count, step);
}

#define ARRAY(pointer, count) VZ_DEVICE_ARRAY(pointer, roomy(count))
#define LIST(...)                                                                                  \
    vz_buffer_append(arrays, (vz_device_array[]){__VA_ARGS__},                                     \
                     sizeof((vz_device_array[]){__VA_ARGS__}))

// A rebuild sorts the neighbours in `chosen`. Between rebuilds that array is the scratch space of
// the kernels with a warp for each atom.
static void list_lists(vz_device_state *own, vz_buffer *arrays) {
    const size_t atoms = roomy(own->owned), plane = roomy(vz_device_state_plane(own)),
                 stride = (size_t)own->stride, record = vz_record_size(own->precision),
                 of_warps = vz_gpu_has_warp_term(own) ? atoms : 0;
    for (vz_device_term *term = own->terms; term < own->terms + own->term_count; term++)
        LIST(VZ_DEVICE_ARRAY(term->counts, atoms), VZ_DEVICE_ARRAY(term->partners, atoms * stride),
             {&term->sites, term->selection ? plane * record : 0},
             {&term->site_arrays, plane * term->plan.site_bytes},
             {&term->entry_arrays, plane * stride * term->plan.entry_bytes});
    const vz_host host = vz_device_state_host(own->replicas[0], 0);
    if (own->replicas[0]->work->terms.predicts_charges &&
        (own->pass_copies || vz_global_terms_need_host(&host)))
        LIST({&own->pass_copies,
              atoms * (sizeof(vz_atom) + vz_gpu_terms_bytes(own, VZ_GPU_FORWARD)), VZ_PINNED});
    LIST(VZ_DEVICE_ARRAY(own->chosen, atoms * stride), VZ_DEVICE_ARRAY(own->order, of_warps),
         {&own->term_pair_forces, of_warps * stride * record},
         VZ_DEVICE_ARRAY(own->term_energies, of_warps),
         VZ_DEVICE_ARRAY(own->term_forces, of_warps));
}

static void list_part(vz_gpu_state *gpu, vz_gpu_part part, vz_buffer *arrays) {
    vz_device_state *own = &gpu->shared;
    const size_t owned = own->owned, sites = vz_device_state_site_count(own),
                 plane = vz_device_state_plane(own);
    const bool has_rows = own->replicas[0]->work->settings.atom_virials;
    switch (part) {
    case VZ_GPU_ATOMS:
        LIST(ARRAY(own->atoms, owned), VZ_DEVICE_ARRAY(gpu->frames, own->replica_count),
             VZ_DEVICE_ARRAY(gpu->ordering, 1), VZ_DEVICE_ARRAY(gpu->binning, 1),
             VZ_DEVICE_ARRAY(gpu->census, 1), VZ_DEVICE_ARRAY(gpu->cuts, VZ_MAX_BISECTIONS),
             VZ_DEVICE_ARRAY(gpu->histograms, VZ_MAX_BISECTIONS * VZ_CUT_BINS));
        break;
    case VZ_GPU_WRAPPING:
        LIST(ARRAY(gpu->wrapped, owned), ARRAY(gpu->leavers, owned));
        break;
    case VZ_GPU_PARCELS:
        LIST(VZ_DEVICE_ARRAY(gpu->parcels, gpu->parcel_room));
        break;
    case VZ_GPU_COUNTING:
        LIST(ARRAY(gpu->targets, gpu->target_count), ARRAY(gpu->places, owned + gpu->arrived));
        break;
    case VZ_GPU_BUCKETS:
        LIST(ARRAY(gpu->starts, gpu->starts_length));
        break;
    case VZ_GPU_SITES:
        LIST(ARRAY(gpu->spare_atoms, owned), ARRAY(own->anchors, owned),
             ARRAY(own->energies, owned),
             ARRAY(own->parts, vz_device_state_tally_blocks(own) * VZ_TALLIES),
             ARRAY(own->sources, own->images + own->sent), ARRAY(gpu->points, plane),
             ARRAY(own->forces, (has_rows ? VZ_PLANES : VZ_FIRST_ROW_PLANE) * plane),
             {&own->sites, roomy(plane) * vz_record_size(own->precision)},
             ARRAY(gpu->placed, sites), ARRAY(gpu->candidates, sites), ARRAY(gpu->keys, sites),
             ARRAY(gpu->ranked, sites), ARRAY(own->counts, owned),
             ARRAY(gpu->spare_vectors, 3 * owned * (size_t)gpu->vector_count));
        break;
    default:
        list_lists(own, arrays);
    }
}

static vz_buffer list_parts(vz_gpu_state *gpu, vz_gpu_part first, vz_gpu_part last) {
    vz_buffer arrays = {0};
    for (vz_gpu_part part = first; part <= last; part++)
        list_part(gpu, part, &arrays);
    return arrays;
}

static vz_status provide(vz_gpu_state *gpu, vz_gpu_part first, vz_gpu_part last) {
    VZ_AUTO(vz_buffer_free) vz_buffer arrays = list_parts(gpu, first, last);
    const vz_status status = vz_device_provide(gpu->shared.device, (void *)arrays.data,
                                               arrays.size / sizeof(vz_device_array));
    gpu->lacks_memory |= status == VZ_BAD_INPUT;
    return status;
}

vz_status vz_gpu_provide(vz_gpu_state *gpu, vz_gpu_part part) {
    return provide(gpu, part, part);
}

void vz_gpu_release(vz_device_state *own) {
    VZ_AUTO(vz_buffer_free)
    vz_buffer arrays = list_parts(vz_gpu_state_of(own), VZ_GPU_ATOMS, VZ_GPU_LISTS);
    const vz_device_array *all = (void *)arrays.data;
    for (size_t a = 0; a < arrays.size / sizeof *all; a++)
        vz_device_release(own->device, all[a].address);
}

static size_t count_images(const vz_system *system, const vz_point *points) {
    if (system->comm.size > 1)
        return system->work->ghosts.image_count;
    const vz_box target = vz_gpu_cell_target(system);
    size_t images = 0;
    for (const vz_point *point = points; point < points + system->count; point++)
        images +=
            (size_t)vz_count_shifts(&system->work->lattice, &target, point, (int[3][2]){{0}}) - 1;
    return images;
}

// The host finds the ghosts and the length of the lists, as the device would have.
static void count_on_host(vz_system *system) {
    vz_device_state *own = vz_device_state_of(system);
    vz_gpu_state *gpu = vz_gpu_state_of(own);
    const double reach = vz_system_reach(system);
    VZ_AUTO_FREE vz_point *points = vz_system_divide(system, reach);
    const vz_ghosts *ghosts = &system->work->ghosts;
    own->owned = system->count * (size_t)own->replica_count;
    own->images =
        vz_gpu_padded_images(system, count_images(system, points) * (size_t)own->replica_count);
    own->remote = ghosts->remote_count;
    own->sent = ghosts->sent_count;
    own->stride = VZ_MAX(own->stride, vz_device_state_guess_stride(system, points, 1));
    gpu->target_count = (size_t)VZ_MAX(own->replica_count, system->comm.size);
    gpu->starts_length = vz_gpu_scan_length(vz_gpu_site_buckets(vz_device_state_site_count(own)));
}

vz_status vz_gpu_explain_failure(vz_system *system, vz_status status) {
    vz_gpu_state *gpu = vz_gpu_state_of(vz_device_state_of(system));
    if (system->searches > 0 || !vz_comm_any(system->comm, gpu->lacks_memory))
        return status;
    VZ_AUTO_FREE char *message = vz_format("%s", vz_error_message());
    count_on_host(system);
    VZ_TRY(vz_comm_agree(system->comm, provide(gpu, VZ_GPU_ATOMS, VZ_GPU_LISTS)));
    return VZ_FAIL(status, "%s", message);
}
