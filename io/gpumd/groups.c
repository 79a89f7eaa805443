// GPUMD's groups, which are labels in the columns 'group' of model.xyz, as named groups.
#include "io/gpumd/protocol.h"

#include <stdio.h>

// Returns its name, or NULL if there is no room.
static const char *define(vz_gpumd_protocol *protocol, int method, int64_t label) {
    for (int g = 0; g < protocol->group_count; g++)
        if (protocol->groups[g].method == method && protocol->groups[g].label == label)
            return protocol->groups[g].name;
    if (protocol->group_count == VZ_MAX_GROUPS)
        return NULL;
    vz_gpumd_group *group = &protocol->groups[protocol->group_count++];
    *group = (vz_gpumd_group){method, label};
    if (method == 0)
        snprintf(group->name, sizeof group->name, "group%u", (unsigned)label);
    else
        snprintf(group->name, sizeof group->name, "group%u_of_%d", (unsigned)label, method);
    return group->name;
}

vz_status vz_gpumd_grouping_at(vz_gpumd_protocol *protocol, const vz_gpumd_line *line, int place,
                               int *method, const vz_gpumd_grouping **grouping) {
    int64_t number = 0;
    if (place > 0)
        VZ_TRY(vz_gpumd_integer(line, place, "the grouping method", 0, VZ_GPUMD_MOST_METHODS - 1,
                                &number));
    *method = (int)number;
    vz_gpumd_grouping *own = &protocol->groupings[number];
    *grouping = protocol->model.path ? own : NULL;
    if (*grouping && !own->sizes)
        VZ_TRY(vz_gpumd_context(vz_gpumd_grouping_read(&protocol->model, *method, own), line));
    return VZ_OK;
}

vz_status vz_gpumd_group_at(vz_gpumd_protocol *protocol, const vz_gpumd_line *line,
                            int method_place, int place, const char **name) {
    int method;
    int64_t label;
    const vz_gpumd_grouping *grouping;
    VZ_TRY(vz_gpumd_grouping_at(protocol, line, method_place, &method, &grouping));
    VZ_TRY(vz_gpumd_integer(line, place, "the group", 0, INT32_MAX, &label));
    VZ_GPUMD_REQUIRE(line, !grouping || (label < grouping->labels && grouping->sizes[label] > 0),
                     "%s has no atoms in group %lld of grouping method %d", protocol->model.path,
                     (long long)label, method);
    *name = define(protocol, method, label);
    VZ_GPUMD_REQUIRE(line, *name, "a run can name at most %d groups", VZ_MAX_GROUPS);
    return VZ_OK;
}

bool vz_gpumd_define_all(vz_gpumd_protocol *protocol, int method) {
    const vz_gpumd_grouping *grouping = &protocol->groupings[method];
    const int before = protocol->group_count;
    for (int64_t label = 0; label < grouping->labels; label++)
        if (grouping->sizes[label] > 0 && !define(protocol, method, label)) {
            protocol->group_count = before;
            return false;
        }
    return grouping->labels > 0;
}

void vz_gpumd_write_groups(const vz_gpumd_protocol *protocol) {
    if (protocol->group_count > 0)
        vz_gpumd_key(protocol->top, "groups:");
    for (int g = 0; g < protocol->group_count; g++)
        vz_gpumd_key(protocol->top, "  %s: {column: group, component: %d, value: %lld}",
                     protocol->groups[g].name, protocol->groups[g].method,
                     (long long)protocol->groups[g].label);
}
