#include "structure/groups.h"

#include "core/elements.h"
#include "core/number.h"
#include "core/vector.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_NAME = 32 };

// An atom must meet all that is given.
typedef struct {
    const vz_node *element, *atoms;
    vz_reals x, y, z, centre, value;
    double radius;
    const char *column;
    int64_t component;
    bool invert;
} selection;

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(selection, name)

static const vz_option selection_options[] = {
    {KEY(element, NODE)},
    {KEY(atoms, NODE)},
    {KEY(x, REALS), .longest = 2},
    {KEY(y, REALS), .longest = 2},
    {KEY(z, REALS), .longest = 2},
    {KEY(centre, REALS), .longest = 3},
    {KEY(radius, REAL), .sign = VZ_POSITIVE},
    {KEY(column, TEXT)},
    {KEY(component, INTEGER), .fallback = "0", .sign = VZ_NOT_NEGATIVE, .most = 1e5},
    {KEY(value, REALS), .longest = 2},
    {KEY(invert, BOOL)},
    {0}};

// A single value stands for a list of one.
static size_t item_count(const vz_node *list) {
    return !list ? 0 : list->kind == VZ_NODE_LIST ? list->count : 1;
}

static const char *item_at(const vz_node *list, size_t n) {
    return list->kind == VZ_NODE_LIST ? list->children[n].text : list->text;
}

static int find_group(const vz_node *groups, const char *name) {
    const vz_node *found = groups && name ? vz_node_find(groups, name) : NULL;
    return found ? (int)(found - groups->children) : -1;
}

// "7" or "0-15".
static vz_status parse_range(const char *text, int64_t total, int64_t range[2]) {
    VZ_REQUIRE(text, "expected a list such as [0-15,20]");
    VZ_AUTO_FREE char *copy = vz_format("%s", text);
    char *rest = copy;
    const char *from = strsep(&rest, "-");
    VZ_REQUIRE(vz_parse_integer(from, &range[0]) &&
                   vz_parse_integer(rest ? rest : from, &range[1]) && range[0] <= range[1],
               "'%s' is neither an atom's number nor a range such as 0-15%s", text,
               isalpha((unsigned char)*text) ? ", nor one of the 'groups'" : "");
    VZ_REQUIRE(range[1] < total, "there is no atom %lld; they are numbered from 0 to %lld",
               (long long)range[1], (long long)total - 1);
    return VZ_OK;
}

vz_status vz_groups_check_fixed(const vz_node *groups, const vz_node *fixed, int64_t total) {
    for (size_t n = 0; n < item_count(fixed); n++)
        if (find_group(groups, item_at(fixed, n)) < 0)
            VZ_TRY(vz_node_context(parse_range(item_at(fixed, n), total, (int64_t[2]){0}), fixed));
    return VZ_OK;
}

// Which atoms of the slice a checked list names by number. The caller frees the flags.
static bool *mark_numbered(const vz_node *list, const vz_structure *structure) {
    bool *marks = VZ_NEW(bool, structure->count);
    for (size_t n = 0; n < item_count(list); n++) {
        int64_t range[2];
        if (!isdigit((unsigned char)*item_at(list, n)) && *item_at(list, n) != '+')
            continue;
        if (parse_range(item_at(list, n), structure->total, range) != VZ_OK)
            continue;
        const int64_t last = VZ_MIN(range[1] - structure->first, (int64_t)structure->count - 1);
        for (int64_t i = VZ_MAX(range[0] - structure->first, 0); i <= last; i++)
            marks[i] = true;
    }
    return marks;
}

static vz_status parse_selection(const vz_node *group, selection *keys) {
    if (group->kind != VZ_NODE_MAP)
        return VZ_BAD_VALUE(group, "expected a map such as {element: Au} or {z: [0,5]}");
    VZ_TRY(vz_options_parse(selection_options, group, keys));
    if (keys->x.count == 1 || keys->y.count == 1 || keys->z.count == 1)
        return VZ_BAD_VALUE(group, "'x', 'y' and 'z' take [least,greatest]");
    if (keys->centre.count != (isnan(keys->radius) ? 0 : 3))
        return VZ_BAD_VALUE(group, "a sphere needs both centre: [x,y,z] and a 'radius'");
    if (!keys->column != !keys->value.count)
        return VZ_BAD_VALUE(group, "'column' and 'value' go together");
    for (size_t n = 0; n < item_count(keys->element); n++)
        if (!item_at(keys->element, n) || !vz_element_find(item_at(keys->element, n)))
            return VZ_BAD_VALUE(keys->element, "expected an element, or a list such as [Au,Cu]");
    return VZ_OK;
}

vz_status vz_groups_check(const vz_node *groups) {
    if (!groups)
        return VZ_OK;
    if (groups->kind != VZ_NODE_MAP)
        return VZ_BAD_VALUE(groups, "expected a map such as {floor: {z: [0,5]}}");
    if (groups->count > VZ_MAX_GROUPS)
        return VZ_BAD_VALUE(groups, "the limit is %d groups", VZ_MAX_GROUPS);
    for (const vz_node *group = groups->children; group < groups->children + groups->count;
         group++) {
        size_t length = 0;
        while (isalnum((unsigned char)group->key[length]) || group->key[length] == '_')
            length++;
        if (!isalpha((unsigned char)*group->key) || group->key[length] || length > LONGEST_NAME)
            return VZ_BAD_VALUE(group,
                                "a group's name is a letter, then up to %d letters, digits and _",
                                LONGEST_NAME - 1);
        VZ_TRY(parse_selection(group, &(selection){0}));
    }
    return VZ_OK;
}

int vz_group_layer(const vz_node *groups, int group, double range[2]) {
    selection keys;
    if (groups->children[group].count != 1 ||
        parse_selection(&groups->children[group], &keys) != VZ_OK)
        return -1;
    const vz_reals *ranges[] = {&keys.x, &keys.y, &keys.z};
    for (int axis = 0; axis < 3; axis++)
        if (ranges[axis]->count == 2) {
            memcpy(range, ranges[axis]->values, 2 * sizeof *range);
            return axis;
        }
    return -1;
}

static bool is_within(const vz_reals *range, double x) {
    return range->count == 0 || (x >= range->values[0] && x <= range->values[range->count - 1]);
}

static bool meets(const selection *keys, const vz_atom *atom) {
    bool has_element = !keys->element;
    for (size_t n = 0; n < item_count(keys->element); n++)
        has_element |= vz_element_find(item_at(keys->element, n)) == atom->element;
    double arm[3] = {atom->position[0], atom->position[1], atom->position[2]};
    vz_add_scaled(arm, -1, keys->centre.values);
    return has_element && !(vz_norm(arm) > keys->radius) &&
           is_within(&keys->x, atom->position[0]) && is_within(&keys->y, atom->position[1]) &&
           is_within(&keys->z, atom->position[2]);
}

// The place of a column's word in the custom rows, or −1.
static int find_word(const vz_structure *structure, const char *column, int component) {
    const vz_buffer *properties = &structure->custom.properties;
    VZ_AUTO_FREE char *copy = properties->size ? vz_format("%s", properties->data + 1) : NULL;
    int start = 0;
    for (char *rest = copy; rest;) {
        const char *name = strsep(&rest, ":"), *type = strsep(&rest, ":"),
                   *text = strsep(&rest, ":");
        int64_t width;
        if (!text || !vz_parse_integer(text, &width))
            break;
        if (strcasecmp(name, column) == 0)
            return component < width && *type != 'S' ? start + component : -1;
        start += (int)width;
    }
    return -1;
}

// A structure that is built has no file to read again, but carries its custom columns.
static vz_status read_custom_column(const vz_structure *structure, const selection *keys,
                                    double **values) {
    const int place = find_word(structure, keys->column, (int)keys->component);
    VZ_REQUIRE(place >= 0, "the structure has no numeric column '%s'%s", keys->column,
               keys->component > 0 ? " that is so wide" : "");
    VZ_AUTO(vz_custom_free) vz_custom_data custom = vz_custom_copy(&structure->custom);
    VZ_AUTO_FREE int64_t *starts = vz_custom_row_starts(structure);
    VZ_AUTO_FREE char **words = VZ_NEW(char *, place + 1);
    *values = VZ_NEW(double, structure->count);
    for (size_t i = 0; i < structure->count; i++) {
        bool is_true;
        if (vz_text_split(custom.rows.data + starts[i], words, place + 1) > place &&
            !vz_parse_real(words[place], &(*values)[i]))
            (*values)[i] = vz_parse_bool(words[place], &is_true) && is_true;
    }
    return VZ_OK;
}

static vz_status choose(vz_comm comm, const vz_node *group, unsigned bit,
                        const vz_source_settings *source, vz_structure *structure) {
    selection keys;
    VZ_TRY(parse_selection(group, &keys));
    VZ_TRY(vz_groups_check_fixed(NULL, keys.atoms, structure->total));
    VZ_AUTO_FREE bool *numbered = mark_numbered(keys.atoms, structure);
    VZ_AUTO_FREE double *values = NULL;
    if (keys.column)
        VZ_TRY(vz_node_context(
            source->structure->path
                ? vz_source_column(comm, source, keys.column, (int)keys.component, &values)
                : read_custom_column(structure, &keys, &values),
            group));
    bool has_atoms = false;
    for (size_t i = 0; i < structure->count; i++)
        if (keys.invert != (meets(&keys, &structure->atoms[i]) && (!keys.atoms || numbered[i]) &&
                            (!values || is_within(&keys.value, values[i])))) {
            structure->atoms[i].groups |= (uint16_t)bit;
            has_atoms = true;
        }
    return vz_comm_any(comm, has_atoms) ? VZ_OK : VZ_BAD_VALUE(group, "the group has no atoms");
}

vz_status vz_groups_choose(vz_comm comm, const vz_node *groups, const vz_source_settings *source,
                           vz_structure *structure) {
    structure->has_groups = true;
    for (size_t i = 0; i < structure->count; i++)
        structure->atoms[i].groups = (uint16_t)(structure->atoms[i].fixed << VZ_MAX_GROUPS);
    for (size_t g = 0; groups && g < groups->count; g++)
        VZ_TRY(choose(comm, &groups->children[g], 1U << g, source, structure));
    return VZ_OK;
}

vz_status vz_group_values_parse(const vz_node *groups, const vz_node *map, bool are_vectors,
                                vz_group_values *values) {
    *values = (vz_group_values){0};
    if (map && map->kind != VZ_NODE_MAP)
        return VZ_BAD_VALUE(map, "expected a map from groups to %s, or {} for none",
                            are_vectors ? "vectors" : "temperatures");
    for (size_t c = 0; map && c < map->count; c++) {
        vz_node *entry = &map->children[c];
        const int g = find_group(groups, entry->key);
        if (g < 0)
            return VZ_BAD_VALUE(map, "'%s' is not one of the 'groups'", entry->key);
        const vz_option table[] = {
            {entry->key, VZ_OPTION_REALS, .sign = are_vectors ? VZ_ANY_SIGN : VZ_NOT_NEGATIVE,
             .most = are_vectors ? 1e3 : 1e9, .longest = are_vectors ? 3 : 2},
            {0}};
        VZ_TRY(vz_options_parse(table, &(vz_node){VZ_NODE_MAP, .children = entry, .count = 1},
                                &values->of[g]));
        if (are_vectors && values->of[g].count != 3)
            return VZ_BAD_VALUE(entry, "expected a vector [x,y,z]");
        values->groups |= 1U << g;
    }
    return VZ_OK;
}

vz_status vz_groups_check_apart(vz_comm comm, const vz_node *groups, unsigned chosen,
                                const vz_structure *structure) {
    vz_status status = VZ_OK;
    for (size_t i = 0; chosen && i < structure->count && status == VZ_OK; i++) {
        const unsigned all = structure->atoms[i].groups & chosen, others = all & (all - 1);
        if (others)
            status =
                VZ_FAIL(VZ_BAD_INPUT, "atom %lld is in both '%s' and '%s'",
                        (long long)structure->atoms[i].id, groups->children[__builtin_ctz(all)].key,
                        groups->children[__builtin_ctz(others)].key);
    }
    return chosen ? vz_comm_agree(comm, status) : VZ_OK;
}

void vz_groups_fix(const vz_node *groups, const vz_node *fixed, unsigned dragged,
                   vz_structure *structure) {
    unsigned held = dragged;
    for (size_t n = 0; n < item_count(fixed); n++) {
        const int g = find_group(groups, item_at(fixed, n));
        held |= g < 0 ? 0 : 1U << g;
    }
    VZ_AUTO_FREE bool *numbered = mark_numbered(fixed, structure);
    structure->has_fixed |= dragged || item_count(fixed) > 0;
    for (size_t i = 0; i < structure->count; i++) {
        vz_atom *atom = &structure->atoms[i];
        if (structure->has_groups)
            atom->fixed = (uint8_t)(atom->groups >> VZ_MAX_GROUPS);
        if (numbered[i] || atom->groups & held)
            atom->fixed = VZ_FIXED_XYZ;
        for (int k = 0; k < 3; k++)
            if (atom->fixed >> k & 1)
                atom->velocity[k] = 0;
    }
}

void vz_groups_add_velocities(const vz_group_values *velocities, bool free_only,
                              vz_structure *structure) {
    for (vz_atom *atom = structure->atoms; atom < structure->atoms + structure->count; atom++)
        for (unsigned left = atom->groups & velocities->groups; left; left &= left - 1)
            for (int k = 0; k < 3; k++)
                if (!(free_only && atom->fixed >> k & 1))
                    atom->velocity[k] += velocities->of[__builtin_ctz(left)].values[k];
}

vz_group_sizes vz_groups_measure(vz_comm comm, const vz_structure *structure) {
    vz_group_sizes sizes = {0};
    vz_sum masses[VZ_MAX_GROUPS + 1] = {{0}};
    for (const vz_atom *atom = structure->atoms; atom < structure->atoms + structure->count;
         atom++) {
        vz_sum_add(&masses[VZ_MAX_GROUPS], atom->mass);
        for (int g = 0; g < VZ_MAX_GROUPS && structure->has_groups; g++)
            if (atom->groups >> g & 1) {
                vz_sum_add(&masses[g], atom->mass);
                sizes.mobile[g] += 3 - __builtin_popcount(atom->fixed);
            }
    }
    vz_comm_reduce_sums(comm, masses, VZ_COUNT(masses));
    vz_comm_reduce_integers(comm, VZ_SUM, sizes.mobile, VZ_MAX_GROUPS);
    for (int g = 0; g < VZ_MAX_GROUPS; g++)
        sizes.mass[g] = vz_sum_value(&masses[g]);
    sizes.total_mass = vz_sum_value(&masses[VZ_MAX_GROUPS]);
    return sizes;
}
