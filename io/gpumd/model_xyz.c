#include "io/gpumd/model_xyz.h"

#include "io/structure/structure_file.h"

#include <ctype.h>
#include <string.h>

static vz_status read_atoms(const char *path, vz_column_request *request, vz_structure *atoms) {
    const vz_structure_hints hints = {.units = VZ_UNITS_UNKNOWN, .request = request};
    VZ_AUTO(vz_structure_file_close) vz_structure_file file = {0};
    VZ_TRY(vz_structure_file_open(VZ_COMM_SELF, path, &hints, &file));
    VZ_REQUIRE(file.format == VZ_FORMAT_XYZ, "%s is not an XYZ file", path);
    bool found;
    VZ_TRY(vz_structure_file_next(&file, atoms, NULL, &found));
    VZ_REQUIRE(found, "%s has no atoms", path);
    return VZ_OK;
}

vz_status vz_gpumd_model_read(const vz_gpumd_script *script, vz_gpumd_model *model) {
    *model = (vz_gpumd_model){.cell.periodic = {true, true, true}};
    if (!vz_gpumd_has_file(script, "model.xyz"))
        return VZ_OK;
    model->path = vz_gpumd_path(script, "model.xyz");
    VZ_AUTO(vz_structure_free) vz_structure atoms = {0};
    VZ_TRY(read_atoms(model->path, NULL, &atoms));
    VZ_AUTO(vz_text_close) vz_text text = {0};
    char *header;
    VZ_TRY(vz_text_open(model->path, &text));
    VZ_TRY(vz_text_filled_line(&text, &header));
    VZ_TRY(vz_text_line(&text, &header));
    for (char *c = header; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    model->cell = atoms.cell;
    model->atoms = atoms.total;
    model->has_velocities = strstr(header, ":vel:");
    model->has_other_velocities = atoms.has_velocities && !model->has_velocities;
    model->has_other_masses = atoms.has_masses && !strstr(header, ":mass:");
    model->has_mask = atoms.has_fixed;
    return VZ_OK;
}

// The share of the positions' variance along an axis that lies between the groups' centres.
static double separation(const vz_structure *atoms, const double *labels,
                         const vz_gpumd_grouping *grouping, int axis) {
    VZ_AUTO_FREE double *sums = VZ_NEW(double, grouping->labels);
    double mean = 0, variance = 0, between = 0;
    for (size_t i = 0; i < atoms->count; i++)
        mean += atoms->atoms[i].position[axis] / (double)atoms->count;
    for (size_t i = 0; i < atoms->count; i++) {
        const double offset = atoms->atoms[i].position[axis] - mean;
        sums[(int64_t)labels[i]] += offset;
        variance += offset * offset;
    }
    for (int64_t g = 0; g < grouping->labels; g++)
        between += sums[g] * sums[g] / (double)VZ_MAX(grouping->sizes[g], 1);
    return between / (variance + (double)atoms->count); // 1 Å² keeps a flat sheet from winning
}

vz_status vz_gpumd_grouping_read(const vz_gpumd_model *model, int method,
                                 vz_gpumd_grouping *grouping) {
    *grouping = (vz_gpumd_grouping){0};
    VZ_AUTO(vz_structure_free) vz_structure atoms = {0};
    vz_column_request request = {"group", method};
    const vz_status status = read_atoms(model->path, &request, &atoms);
    VZ_AUTO_FREE double *labels = request.values;
    VZ_TRY(status);
    VZ_REQUIRE(request.width > 0, "%s has no grouping method %d", model->path, method);
    for (size_t i = 0; i < atoms.count; i++) {
        VZ_REQUIRE(labels[i] >= 0 && labels[i] < (double)atoms.total,
                   "%s: atom %zu has the group label %g", model->path, i, labels[i]);
        grouping->labels = VZ_MAX(grouping->labels, (int64_t)labels[i] + 1);
    }
    grouping->sizes = VZ_NEW(int64_t, grouping->labels);
    for (size_t i = 0; i < atoms.count; i++)
        grouping->sizes[(int64_t)labels[i]]++;
    double best = -1;
    for (int axis = 0; axis < 3; axis++) {
        const double share = separation(&atoms, labels, grouping, axis);
        grouping->axis = share > best ? axis : grouping->axis;
        best = fmax(best, share);
    }
    return VZ_OK;
}
