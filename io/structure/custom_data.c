// In HDF5, the datasets `properties`, `pairs` and `rows` hold the bytes of those buffers, and
// `row_starts` has the offset of each atom's row and then the end of the last.
#include "io/structure/custom_data.h"

#include <string.h>
#include <strings.h>

bool vz_custom_is_result(const char *name, bool is_column, bool is_real) {
    static const char *const columns[] = {
        "forces", "energies", "atom_stress",        "descriptors",  "e", "pe",
        "c_pe",   "magmoms",  "unwrapped_position", "born_charges", NULL};
    static const char *const pairs[] = {
        "energy",         "stress",  "virial",      "e",          "pe",
        "dipole",         "magmom",  "step",        "time",       "seed",
        "levels",         "outlier", "path_length", "path_slope", "path_converged",
        "polarizability", NULL};
    static const char *const stems[] = {"force", "energ", "stress", "virial", "density_"};
    bool is_result = false;
    for (const char *const *known = is_column ? columns : pairs; *known; known++)
        is_result |= strcasecmp(name, *known) == 0;
    for (size_t s = 0; s < VZ_COUNT(stems) && is_real; s++)
        is_result |= strcasestr(name, stems[s]) != NULL;
    return is_result;
}

// Joins the ranks' items into one dataset.
static void write_joined(vz_comm comm, vz_h5 *file, const char *group, const char *name,
                         vz_h5_type type, const void *items, size_t count) {
    VZ_AUTO_FREE char *path = vz_format("%s/%s", group, name);
    const int64_t total = vz_comm_reduce_integer(comm, VZ_SUM, (int64_t)count);
    if (total == 0)
        return;
    const vz_h5_block block = {{vz_comm_offset(comm, (int64_t)count)}, {(int64_t)count}};
    vz_h5_create(file, path, type, (vz_h5_shape){1, {total}});
    vz_h5_write(file, path, type, 1, block, items);
}

void vz_custom_write(vz_comm comm, vz_h5 *file, const char *group, const vz_structure *structure) {
    const vz_custom_data *custom = &structure->custom;
    if (custom->pairs.size > 0)
        write_joined(comm, file, group, "pairs", VZ_H5_UINT8, custom->pairs.data,
                     comm.rank == 0 ? custom->pairs.size : 0);
    if (custom->properties.size == 0)
        return;
    write_joined(comm, file, group, "properties", VZ_H5_UINT8, custom->properties.data,
                 comm.rank == 0 ? custom->properties.size : 0);
    write_joined(comm, file, group, "rows", VZ_H5_UINT8, custom->rows.data, custom->rows.size);
    VZ_AUTO_FREE int64_t *starts = vz_custom_row_starts(structure);
    const int64_t before = vz_comm_offset(comm, (int64_t)custom->rows.size);
    for (size_t i = 0; i <= structure->count; i++)
        starts[i] += before;
    write_joined(comm, file, group, "row_starts", VZ_H5_INT64, starts,
                 structure->count + (comm.rank == comm.size - 1));
}

// Reads the bytes from range[0] up to range[1], or all for NULL. False if the dataset lacks them.
static bool read_text(vz_h5 *file, const char *group, const char *name, const int64_t range[2],
                      vz_buffer *text) {
    VZ_AUTO_FREE char *path = vz_format("%s/%s", group, name);
    const int64_t size = vz_h5_exists(file, path) ? vz_h5_shape_of(file, path).sizes[0] : 0;
    const int64_t start = range ? range[0] : 0, end = range ? range[1] : size;
    if (start < 0 || end < start || end > size)
        return false;
    if (end == start)
        return true;
    char *bytes = vz_buffer_extend(text, (size_t)(end - start) + 1);
    vz_h5_read(file, path, VZ_H5_UINT8, 1, (vz_h5_block){{start}, {end - start}}, bytes);
    bytes[--text->size] = '\0';
    return true;
}

static bool read_rows(vz_h5 *file, const char *group, vz_structure *structure) {
    VZ_AUTO_FREE char *path = vz_format("%s/row_starts", group);
    int64_t range[2];
    for (int end = 0; end < 2; end++) {
        const int64_t atom = structure->first + end * (int64_t)structure->count;
        vz_h5_read(file, path, VZ_H5_INT64, 1, (vz_h5_block){{atom}, {1}}, &range[end]);
    }
    vz_buffer *rows = &structure->custom.rows;
    const bool was_read = read_text(file, group, "rows", range, rows);
    size_t count = 0;
    for (size_t n = 0; n < rows->size; n++)
        count += rows->data[n] == '\0';
    return was_read && count == structure->count;
}

vz_status vz_custom_read(vz_comm comm, vz_h5 *file, const char *path, const char *group,
                         vz_structure *structure) {
    if (!vz_h5_exists(file, group))
        return VZ_OK;
    vz_custom_data *custom = &structure->custom;
    read_text(file, group, "pairs", NULL, &custom->pairs);
    read_text(file, group, "properties", NULL, &custom->properties);
    const bool is_whole = custom->properties.size == 0 || read_rows(file, group, structure);
    VZ_TRY(vz_h5_status(file));
    VZ_REQUIRE(!vz_comm_any(comm, !is_whole), "%s is damaged: %s lacks a row for each atom", path,
               group);
    return VZ_OK;
}
