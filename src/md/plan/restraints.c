#include "md/plan/restraints.h"

#include "md/plan/plan.h"

typedef struct {
    double stiffness, radius;
    int axes; // one less than their bits
    vz_reals centre, planes[3];
} restraint_keys;

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(restraint_keys, name)
#define PLANES(name, k) name, VZ_OPTION_REALS, offsetof(restraint_keys, planes[k]), .longest = 2

static const vz_option spring_options[] = {
    {KEY(stiffness, REAL), .required = true, .sign = VZ_POSITIVE, .most = 1e6},
    {KEY(centre, REALS), .longest = 3, .most = VZ_MAX_COORDINATE},
    {KEY(axes, CHOICE), .fallback = "xyz", .choices = vz_axes_names},
    {0}};

static const vz_option wall_options[] = {{.type = VZ_OPTION_GROUP, .group = spring_options},
                                         {PLANES("x", 0)},
                                         {PLANES("y", 1)},
                                         {PLANES("z", 2)},
                                         {KEY(radius, REAL), .sign = VZ_POSITIVE},
                                         {0}};

static vz_status shape_wall(const vz_node *entry, const restraint_keys *keys, vz_restraint *wall) {
    const bool is_round = !isnan(keys->radius);
    VZ_REQUIRE(is_round == (keys->centre.count == 3), "'centre' and 'radius' go together");
    VZ_REQUIRE(is_round || !vz_node_find(entry, "axes"), "'axes' needs a 'centre' and a 'radius'");
    wall->axes = is_round ? wall->axes : 0;
    wall->radius = is_round ? keys->radius : HUGE_VAL;
    for (int k = 0; k < 3; k++) {
        const vz_reals *planes = &keys->planes[k];
        VZ_REQUIRE(planes->count == 0 ||
                       (planes->count == 2 && planes->values[0] <= planes->values[1]),
                   "'x', 'y' and 'z' take [least,greatest]");
        wall->low[k] = planes->count ? planes->values[0] : -HUGE_VAL;
        wall->high[k] = planes->count ? planes->values[1] : HUGE_VAL;
    }
    VZ_REQUIRE(vz_restraint_axes(wall), "needs 'x', 'y' or 'z', or a 'centre' and a 'radius'");
    return VZ_OK;
}

static vz_status parse_one(const vz_node *entry, bool is_wall, vz_restraint *one) {
    if (entry->kind != VZ_NODE_MAP)
        return VZ_BAD_VALUE(entry, "expected a map such as {stiffness: 5%s}",
                            is_wall ? ", z: [0,20]" : "");
    restraint_keys keys;
    VZ_TRY(vz_options_parse(is_wall ? wall_options : spring_options, entry, &keys));
    if (keys.centre.count % 3 != 0)
        return VZ_BAD_VALUE(entry, "expected centre: [x,y,z]");
    one->kind = is_wall ? VZ_WALL : keys.centre.count ? VZ_CENTRE_SPRING : VZ_TETHER;
    one->axes = keys.axes + 1;
    one->stiffness = keys.stiffness;
    for (int k = 0; k < keys.centre.count; k++)
        one->point[k] = keys.centre.values[k];
    return is_wall ? vz_node_context(shape_wall(entry, &keys, one), entry) : VZ_OK;
}

static vz_restraint *append(vz_stage_restraints *all, int group) {
    VZ_RESIZE(all->list, all->count + 1);
    all->list[all->count] = (vz_restraint){.group = group};
    all->groups |= group < 0 ? 0 : 1U << group;
    return &all->list[all->count++];
}

static vz_status parse_map(const vz_node *groups, const vz_node *map, bool are_walls,
                           vz_stage_restraints *all) {
    if (map && map->kind != VZ_NODE_MAP)
        return VZ_BAD_VALUE(map, "expected a map from groups to %s, or {} for none", map->key);
    for (size_t c = 0; map && c < map->count; c++) {
        const vz_node *entry = &map->children[c],
                      *group = groups ? vz_node_find(groups, entry->key) : NULL;
        if (!group)
            return VZ_BAD_VALUE(map, "'%s' is not one of the 'groups'", entry->key);
        vz_restraint *one = append(all, (int)(group - groups->children));
        VZ_TRY(vz_error_context(parse_one(entry, are_walls, one), "%s", map->key));
        all->tethered |= one->kind == VZ_TETHER ? 1U << one->group : 0;
    }
    return VZ_OK;
}

// Only a relaxation counts its energy; see modifiers/electric/field.c.
static vz_status parse_field(const vz_reals *field, bool relaxes, vz_stage_restraints *all) {
    all->has_field = vz_axes_of(field);
    if (!all->has_field)
        return VZ_OK;
    VZ_REQUIRE(field->count == 3, "electric_field: expected [x,y,z], or 0");
    vz_restraint *one = append(all, -1);
    one->kind = VZ_FIELD;
    one->energy = relaxes;
    vz_add_scaled(one->force, 1, field->values);
    return VZ_OK;
}

vz_status vz_restraints_parse(const vz_node *groups, const vz_stage_settings *keys, bool relaxes,
                              vz_stage_restraints *restraints) {
    VZ_TRY(parse_map(groups, keys->springs, false, restraints));
    VZ_TRY(parse_map(groups, keys->walls, true, restraints));
    vz_group_values forces;
    VZ_TRY(vz_group_values_parse(groups, keys->forces, true, &forces));
    for (int g = 0; g < VZ_MAX_GROUPS; g++) {
        if (!vz_axes_of(&forces.of[g]))
            continue;
        vz_restraint *push = append(restraints, g);
        push->kind = VZ_PUSH;
        vz_add_scaled(push->force, 1, forces.of[g].values);
        restraints->pushed |= 1U << g;
    }
    return parse_field(&keys->electric_field, relaxes, restraints);
}

unsigned vz_restraint_axes(const vz_restraint *restraint) {
    unsigned axes = (unsigned)restraint->axes;
    for (int k = 0; k < 3; k++)
        if (restraint->force[k] != 0 || (restraint->kind == VZ_WALL && isfinite(restraint->low[k])))
            axes |= 1U << k;
    return axes;
}

const char *vz_restraint_key(const vz_restraint *restraint) {
    return restraint->kind == VZ_WALL    ? "walls"
           : restraint->kind == VZ_PUSH  ? "forces"
           : restraint->kind == VZ_FIELD ? "electric_field"
                                         : "springs";
}
