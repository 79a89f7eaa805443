#include "md/settings.h"

#include "core/number.h"

#include <string.h>

const char *const vz_ensemble_names[] = {"nve", "nvt", "langevin", NULL};

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(vz_md_settings, name)

const vz_option vz_md_options[] = {
    {KEY(steps, INTEGER), "Steps in all, also when resuming; raise it to extend a run.",
     .required = true, .sign = VZ_NOT_NEGATIVE, .most = 1e15},
    {KEY(timestep, REAL), "Length of a step.", "fs", "1", .sign = VZ_POSITIVE, .most = 1e6},
    {KEY(ensemble, CHOICE), "Constant energy, stochastic velocity rescaling, or Langevin dynamics.",
     .fallback = "nve", .choices = vz_ensemble_names},
    {KEY(temperature, REALS),
     "The thermostat's, or [start,end] for a linear ramp. It also gives the first velocities if "
     "the "
     "structure has none.",
     "K", .sign = VZ_NOT_NEGATIVE, .most = 1e9, .longest = 2},
    {KEY(coupling_time, REAL), "The thermostat's relaxation time; 1/friction for langevin.", "fs",
     "200", .sign = VZ_POSITIVE},
    {KEY(fixed, NODE), "Atoms that do not move, counted from 0, as in [0-15,20]. They join those "
                       "that the structure's move_mask fixes."},
    {KEY(thermo_every, INTEGER), "Steps between rows of /thermo; 0 for none.", .fallback = "100",
     .sign = VZ_NOT_NEGATIVE},
    {KEY(trajectory_every, INTEGER), "Steps between frames; 0 for none.", .fallback = "1000",
     .sign = VZ_NOT_NEGATIVE},
    {KEY(trajectory_velocities, BOOL), "Store velocities in the frames.", .fallback = "true"},
    {KEY(trajectory_forces, BOOL), "Store forces in the frames.", .fallback = "false"},
    {KEY(checkpoint_every, INTERVAL),
     "Between checkpoints, besides the first and the last; 0 for none unless the run is stopped.",
     .fallback = "10min"},
    {KEY(resume, BOOL), "Continue from the checkpoint, or start afresh if there is none.",
     .fallback = "false"},
    {KEY(skin, REAL), "How far the neighbour lists reach past the cutoff. It affects speed only.",
     "Å", "1.5", .sign = VZ_NOT_NEGATIVE, .most = 3},
    {0}};

vz_status vz_md_settings_check(const vz_md_settings *settings) {
    const bool is_nve = settings->ensemble == VZ_NVE;
    VZ_REQUIRE(is_nve || settings->temperature.count > 0, "ensemble=%s needs a 'temperature'",
               vz_ensemble_names[settings->ensemble]);
    VZ_REQUIRE(!is_nve || settings->temperature.count < 2,
               "temperature: a ramp needs a thermostat; give ensemble=nvt or ensemble=langevin");
    return VZ_OK;
}

// "7" or "0-15".
static vz_status fix_range(const char *text, vz_structure *structure) {
    VZ_REQUIRE(text, "expected a list such as [0-15,20]");
    VZ_AUTO_FREE char *copy = vz_format("%s", text);
    char *rest = copy;
    const char *from = strsep(&rest, "-");
    int64_t first, last;
    VZ_REQUIRE(vz_parse_integer(from, &first) && vz_parse_integer(rest ? rest : from, &last) &&
                   first <= last,
               "'%s' is neither an atom's number nor a range such as 0-15", text);
    VZ_REQUIRE(last < structure->total, "there is no atom %lld; they are numbered from 0 to %lld",
               (long long)last, (long long)structure->total - 1);
    last = VZ_MIN(last - structure->first, (int64_t)structure->count - 1);
    for (int64_t i = VZ_MAX(first - structure->first, 0); i <= last; i++)
        structure->atoms[i].fixed = VZ_FIXED_XYZ;
    structure->has_fixed = true;
    return VZ_OK;
}

vz_status vz_md_fix_atoms(const vz_md_settings *settings, vz_structure *structure) {
    const vz_node *node = settings->fixed;
    if (node && node->kind != VZ_NODE_LIST)
        VZ_TRY(vz_node_context(fix_range(node->text, structure), node));
    for (size_t c = 0; node && c < node->count; c++)
        VZ_TRY(vz_node_context(fix_range(node->children[c].text, structure), node));
    for (vz_atom *atom = structure->atoms; atom < structure->atoms + structure->count; atom++)
        for (int k = 0; k < 3; k++)
            if (atom->fixed >> k & 1)
                atom->velocity[k] = 0;
    return VZ_OK;
}

static void print_setting(vz_buffer *text, const char *key, double value) {
    char digits[VZ_REAL_TEXT];
    vz_print_real(value, digits);
    vz_buffer_print(text, "%s=%s\n", key, digits);
}

char *vz_md_meaning(const vz_md_settings *settings, const vz_potential *potential) {
    vz_buffer text = {0};
    vz_buffer_print(&text, "potential=%016llx\nensemble=%s\n",
                    (unsigned long long)potential->fingerprint,
                    vz_ensemble_names[settings->ensemble]);
    print_setting(&text, "timestep", settings->timestep);
    if (settings->ensemble != VZ_NVE) {
        print_setting(&text, "temperature", settings->temperature.values[0]);
        print_setting(&text, "end temperature",
                      settings->temperature.values[settings->temperature.count - 1]);
        print_setting(&text, "coupling_time", settings->coupling_time);
    }
    vz_buffer_print(&text, "trajectory_velocities=%s\ntrajectory_forces=%s\n",
                    settings->trajectory_velocities ? "true" : "false",
                    settings->trajectory_forces ? "true" : "false");
    return text.data;
}

vz_status vz_md_meaning_compare(const char *stored, const char *given) {
    while (*stored || *given) {
        const int was = (int)strcspn(stored, "\n"), is = (int)strcspn(given, "\n");
        VZ_REQUIRE(was == is && strncmp(stored, given, (size_t)was) == 0,
                   "the run was started with %.*s, not %.*s", was, stored, is, given);
        stored += was + (stored[was] != '\0');
        given += is + (given[is] != '\0');
    }
    return VZ_OK;
}
