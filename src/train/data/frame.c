#include "train/data/frame.h"

#include "system/neighbours/image_site.h"
#include "system/neighbours/neighbours.h"

#include <string.h>

#define LONGEST_BOND 5.5 // Å; that of caesium is 5.2

// Scaled to 64 bits, except for the type.
static uint64_t site_entry(const vz_frame_lists *lists, int32_t site, int k) {
    const size_t place = 4 * (size_t)site + (size_t)k;
    if (lists->site_size == 4 * sizeof(uint64_t))
        return ((const uint64_t *)lists->sites)[place];
    return (uint64_t)((const uint32_t *)lists->sites)[place] << (k < 3 ? 32 : 0);
}

static void place_sites(vz_frame *frame, const vz_frame_format *format, const vz_lattice *lattice,
                        const vz_site_grid *grid, const vz_ghosts *ghosts) {
    const size_t count = frame->structure.count;
    for (size_t site = 0; site < frame->lists.site_count; site++) {
        const vz_ghost_source source =
            site < count ? (vz_ghost_source){(int32_t)site} : ghosts->sources[site - count];
        const vz_atom *atom = &frame->structure.atoms[source.atom];
        vz_image_site_store(lattice, grid, atom->position, &source,
                            vz_types_find(&format->types, atom->element),
                            (char *)frame->lists.sites + site * frame->lists.site_size);
        frame->lists.owners[site] = source.atom;
    }
}

static vz_status keep_lists(const vz_neighbour_lists *found, size_t count, vz_frame_lists *lists) {
    size_t pairs = 0;
    for (size_t i = 0; i < count; i++)
        pairs += (size_t)found->of[i].count;
    VZ_REQUIRE(pairs < INT32_MAX / 2, "the frame has more than the limit of a billion pairs");
    const size_t site_bytes = lists->site_count * lists->site_size;
    lists->sites =
        vz_alloc(1, site_bytes + (lists->site_count + 2 * count + 1 + pairs) * sizeof(int32_t));
    lists->owners = (void *)((char *)lists->sites + site_bytes);
    lists->inner_counts = lists->owners + lists->site_count;
    lists->starts = lists->inner_counts + count;
    lists->neighbours = lists->starts + count + 1;
    lists->longest = found->longest;
    for (size_t i = 0; i < count; i++) {
        const vz_neighbours *list = &found->of[i];
        memcpy(lists->neighbours + lists->starts[i], list->sites,
               (size_t)list->count * sizeof(int32_t));
        lists->starts[i + 1] = lists->starts[i] + list->count;
        lists->inner_counts[i] = list->inner_count;
    }
    return VZ_OK;
}

static bool is_lone(const vz_frame *frame) {
    const vz_frame_lists *lists = &frame->lists;
    for (int32_t i = 0; i < (int32_t)frame->structure.count; i++) {
        if (vz_frame_type(frame, i) != vz_frame_type(frame, 0))
            return false;
        for (int32_t p = lists->starts[i]; p < lists->starts[i + 1]; p++)
            if (vz_frame_distance(frame, i, lists->neighbours[p]) < LONGEST_BOND)
                return false;
    }
    return true;
}

static bool is_cluster(const vz_frame *frame) {
    const int32_t count = (int32_t)frame->structure.count;
    for (int32_t p = 0; p < frame->lists.starts[count]; p++)
        if (frame->lists.neighbours[p] >= count)
            return false;
    return true;
}

vz_status vz_frame_make_lists(vz_frame *frame, const vz_frame_format *format) {
    const size_t count = frame->structure.count;
    const vz_lattice lattice = vz_cell_lattice(&frame->structure.cell);
    const double reach = format->cutoff + VZ_CUTOFF_SLACK;
    VZ_TRY(vz_neighbours_check_images(&lattice, (int64_t)count, reach));
    VZ_AUTO_FREE vz_point *points = VZ_NEW(vz_point, count);
    for (size_t i = 0; i < count; i++) {
        points[i].id = (uint32_t)i;
        vz_lattice_wrap(&lattice, frame->structure.atoms[i].position, points[i].depths,
                        (int64_t[3]){0});
    }
    VZ_AUTO(vz_ghosts_free) vz_ghosts ghosts = {0};
    vz_ghosts_find(VZ_COMM_SELF, &lattice, reach, &points, count, &ghosts);
    const vz_neighbour_search search = {.lattice = &lattice,
                                        .points = points,
                                        .owned = count,
                                        .count = count + ghosts.image_count,
                                        .reach = reach,
                                        .inner_cutoff = format->inner_cutoff,
                                        .simd = format->simd,
                                        .threads = 1,
                                        .refuse_touching = true};
    VZ_AUTO(vz_neighbours_free) vz_neighbour_lists found = {0};
    VZ_TRY(vz_neighbours_find(&search, &found));
    const vz_site_grid grid = vz_site_grid_make(&lattice, format->precision == VZ_DOUBLE);
    frame->lists = (vz_frame_lists){search.count, vz_site_size(&grid)};
    VZ_TRY(keep_lists(&found, count, &frame->lists));
    place_sites(frame, format, &lattice, &grid, &ghosts);
    frame->is_lone = is_lone(frame);
    frame->is_cluster = is_cluster(frame);
    return VZ_OK;
}

void vz_frame_free(vz_frame *frame) {
    vz_structure_free(&frame->structure);
    free(frame->forces);
    free(frame->born_charges);
    free(frame->types);
    free(frame->lists.sites);
    *frame = (vz_frame){0};
}

bool vz_frame_has(const vz_frame *frame, vz_quantity quantity) {
    return (bool[]){frame->has_energy, frame->has_forces, frame->has_virial, frame->born_charges,
                    true}[quantity];
}

void vz_frame_drop(vz_frame *frame, vz_quantity quantity) {
    frame->has_energy &= quantity != VZ_ENERGIES;
    frame->has_forces &= quantity != VZ_FORCES;
    frame->has_virial &= quantity != VZ_VIRIALS;
    if (quantity == VZ_FORCES) {
        free(frame->forces);
        frame->forces = NULL;
    }
}

double vz_frame_weight(const vz_frame *frame, vz_quantity quantity) {
    const double weight = frame->weights[quantity < VZ_QUANTITIES ? quantity : VZ_FORCES];
    return vz_frame_has(frame, quantity) * (weight > 0 ? weight : 1);
}

double vz_frame_anchor_slope(const vz_frame *frame, vz_quantity quantity, double value,
                             double label) {
    const double error = value - label,
                 slack = quantity == VZ_ENERGIES ? frame->slack : 0.1 + 0.2 * fabs(label);
    const double width = frame->structure.count > 1 ? 0.2 : 0.04; // eV or eV/Å; narrow where exact
    return frame->weights[quantity] *
           copysign(fmin(fmax(fabs(error) - slack, 0) / width, 1), error);
}

vz_status vz_frame_context(vz_status status, const vz_frame *frame) {
    return vz_error_context(status, "%s, frame %lld", frame->file, (long long)frame->index);
}

int vz_frame_type(const vz_frame *frame, int32_t site) {
    return (int)site_entry(&frame->lists, site, 3);
}

int vz_frame_element(const vz_frame *frame, int32_t site) {
    return frame->structure.atoms[frame->lists.owners[site]].element;
}

void vz_frame_separation(const vz_frame *frame, int32_t site, int32_t other, double d[3]) {
    for (int k = 0; k < 3; k++)
        d[k] = (double)(int64_t)(site_entry(&frame->lists, other, k) -
                                 site_entry(&frame->lists, site, k)) *
               VZ_SITE_PERIOD * 0x1p-64;
}

double vz_frame_distance(const vz_frame *frame, int32_t site, int32_t other) {
    double d[3];
    vz_frame_separation(frame, site, other, d);
    return vz_norm(d);
}

vz_types vz_frame_set_types(vz_frame_set set) {
    bool seen[VZ_LAST_ELEMENT + 1] = {0};
    for (const vz_frame *frame = set.frames; frame < set.frames + set.count; frame++)
        for (size_t i = 0; i < frame->structure.count; i++)
            seen[frame->structure.atoms[i].element] = true;
    vz_types types = {0};
    for (int element = 1; element <= VZ_LAST_ELEMENT; element++)
        if (seen[element])
            types.elements[types.count++] = (uint8_t)element;
    return types;
}

vz_status vz_frame_set_make_lists(vz_comm comm, vz_frame_set set, const vz_frame_format *format) {
    VZ_AUTO_FREE int64_t *traits = VZ_NEW(int64_t, 3 * set.count);
    vz_status status = VZ_OK;
    for (size_t f = 0; f < set.count && status == VZ_OK; f++) {
        vz_frame *frame = &set.frames[f];
        if (frame->holder != comm.rank)
            continue;
        status = vz_frame_context(vz_frame_make_lists(frame, format), frame);
        memcpy(traits + 3 * f, (int64_t[]){frame->lists.longest, frame->is_lone, frame->is_cluster},
               3 * sizeof *traits);
    }
    VZ_TRY(vz_comm_agree(comm, status));
    vz_comm_reduce_integers(comm, VZ_SUM, traits, 3 * set.count);
    for (size_t f = 0; f < set.count; f++) {
        set.frames[f].lists.longest = (int)traits[3 * f];
        set.frames[f].is_lone = traits[3 * f + 1];
        set.frames[f].is_cluster = traits[3 * f + 2];
    }
    return VZ_OK;
}

vz_status vz_frame_set_replicate(vz_comm comm, vz_frame_set set, const vz_frame_format *format,
                                 vz_frame_set *copies) {
    const size_t size = 3 * (size_t)vz_frame_set_atoms(set);
    VZ_AUTO_FREE double *positions = VZ_NEW(double, size);
    double *next = positions;
    for (const vz_frame *frame = set.frames; frame < set.frames + set.count; frame++) {
        for (size_t i = 0; i < frame->structure.count; i++)
            memcpy(next + 3 * i, frame->structure.atoms[i].position, 3 * sizeof *next);
        next += 3 * frame->structure.total;
    }
    vz_comm_reduce_reals(comm, VZ_SUM, positions, size);
    *copies = (vz_frame_set){VZ_NEW(vz_frame, set.count), set.count};
    next = positions;
    for (size_t f = 0; f < set.count; f++) {
        const vz_frame *frame = &set.frames[f];
        const int64_t total = frame->structure.total;
        vz_frame *copy = &copies->frames[f];
        *copy = (vz_frame){vz_structure_slice(total, 0, 1), comm.rank, VZ_NEW(uint8_t, total)};
        memcpy(copy->types, frame->types, (size_t)total);
        copy->structure.cell = frame->structure.cell;
        copy->structure.atoms = VZ_NEW(vz_atom, total);
        for (int64_t i = 0; i < total; i++, next += 3) {
            copy->structure.atoms[i] = vz_atom_make(i, format->types.elements[frame->types[i]]);
            memcpy(copy->structure.atoms[i].position, next, 3 * sizeof *next);
        }
        VZ_TRY(vz_frame_context(vz_frame_make_lists(copy, format), frame));
    }
    return VZ_OK;
}

vz_frame_set vz_frame_set_of(vz_buffer frames) {
    return (vz_frame_set){(vz_frame *)(void *)frames.data, frames.size / sizeof(vz_frame)};
}

void vz_frame_set_free(vz_frame_set *set) {
    for (size_t f = 0; f < set->count; f++)
        vz_frame_free(&set->frames[f]);
    free(set->frames);
    *set = (vz_frame_set){0};
}

int64_t vz_frame_set_atoms(vz_frame_set set) {
    int64_t atoms = 0;
    for (size_t f = 0; f < set.count; f++)
        atoms += set.frames[f].structure.total;
    return atoms;
}
