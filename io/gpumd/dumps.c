// GPUMD's output files. All frames go to one trajectory, and all scalars to its table /thermo.
#include "io/gpumd/protocol.h"

#include <string.h>

void vz_gpumd_include_interval(int64_t *every, int64_t wanted) {
    while (wanted > 0) { // the greatest common divisor
        const int64_t rest = *every % wanted;
        *every = wanted;
        wanted = rest;
    }
}

vz_status vz_gpumd_interval(const vz_gpumd_line *line, int place, int64_t *steps) {
    return vz_gpumd_integer(line, place, "the interval", 1, INT32_MAX, steps);
}

static vz_status include_interval_at(const vz_gpumd_line *line, int place, int64_t *every) {
    int64_t wanted;
    VZ_TRY(vz_gpumd_interval(line, place, &wanted));
    vz_gpumd_include_interval(every, wanted);
    return VZ_OK;
}

vz_status vz_gpumd_dump_thermo(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    VZ_TRY(include_interval_at(line, 1, &protocol->stage.thermo_every));
    return vz_gpumd_end(line, 2);
}

vz_status vz_gpumd_dump_restart(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    int64_t every;
    VZ_TRY(vz_gpumd_interval(line, 1, &every));
    if (!protocol->checkpoint_every || every < protocol->checkpoint_every)
        protocol->checkpoint_every = every;
    return vz_gpumd_end(line, 2);
}

// A key for the whole run says what is recorded. Sets whether this line is the first to ask.
static vz_status record(vz_gpumd_protocol *protocol, const vz_gpumd_line *line, bool *is_first) {
    const vz_gpumd_line *first = protocol->records;
    VZ_GPUMD_REQUIRE(line, !first || vz_gpumd_is(line, 0, first->words[0]),
                     "it cannot be combined with the '%s' of line %lld", first->words[0],
                     (long long)first->number);
    *is_first = !first;
    protocol->records = first ? first : line;
    return vz_gpumd_dump_thermo(protocol, line);
}

// dump_dipole and dump_polarizability
vz_status vz_gpumd_dump_tensor(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    const vz_gpumd_line *model = protocol->tensor_model;
    VZ_GPUMD_REQUIRE(line, model && model->count == 2,
                     "it needs its model as a second 'potential'");
    bool is_first;
    VZ_TRY(record(protocol, line, &is_first));
    if (!is_first)
        return VZ_OK;
    const char *key = line->words[0] + strlen("dump_");
    vz_gpumd_quote(protocol->top, model);
    vz_gpumd_note(protocol->top, "every row of /thermo has the %s.", key);
    vz_gpumd_file_key(protocol->top, protocol->script, key, model->words[1]);
    if (strcmp(key, "dipole") == 0) {
        vz_gpumd_note(protocol->top,
                      "this unit leaves the model's numbers as GPUMD writes them. For "
                      "absolute intensities, give its own: angstrom, bohr or debye.");
        vz_gpumd_key(protocol->top, "dipole_unit: angstrom");
    }
    return VZ_OK;
}

vz_status vz_gpumd_dpdt(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    bool is_first;
    VZ_TRY(record(protocol, line, &is_first));
    if (is_first) {
        vz_gpumd_note(protocol->top, "for 'compute_dpdt', every row of /thermo has the dipole of "
                                     "the Born charges and its current.");
        vz_gpumd_key(protocol->top, "dipole: true");
    }
    return VZ_OK;
}

static vz_status add_property(vz_gpumd_protocol *protocol, const vz_gpumd_line *line,
                              const char *name) {
    static const char *const always[] = {"position", "unwrapped_position", "mass", "group_labels"};
    bool is_stored = false;
    for (size_t n = 0; n < VZ_COUNT(always); n++)
        is_stored |= strcmp(name, always[n]) == 0;
    if (strcmp(name, "velocity") == 0) {
        protocol->stores_velocities = true;
    } else if (strcmp(name, "force") == 0) {
        protocol->stores_forces = true;
    } else if (strcmp(name, "virial") == 0) {
        protocol->stores_stress = true;
        vz_gpumd_note(protocol->stage.to, "frames hold each atom's stress times its volume, which "
                                          "is minus its virial and its kinetic part.");
    } else if (strcmp(name, "potential") == 0 || strcmp(name, "charge") == 0) {
        vz_gpumd_note(protocol->stage.to,
                      "'verlitz eval structure=md.h5md', with the same potential, gives each "
                      "atom's %s in these frames.",
                      *name == 'p' ? "energy" : "charge");
    } else {
        VZ_GPUMD_REQUIRE(line, is_stored, "cannot translate the parameter '%s'", name);
    }
    return VZ_OK;
}

static vz_status read_options(vz_gpumd_protocol *protocol, const vz_gpumd_line *line, int place) {
    for (; place < line->count; place++) {
        if (vz_gpumd_is(line, place, "group") && place + 2 < line->count) {
            vz_gpumd_note(protocol->stage.to, "frames hold all atoms, and not only this group.");
            place += 2;
        } else if (vz_gpumd_is(line, place, "precision") && place + 1 < line->count) {
            place++; // frames have double precision
        } else {
            VZ_TRY(add_property(protocol, line, line->words[place]));
        }
    }
    return VZ_OK;
}

// dump_position, dump_velocity and dump_force
vz_status vz_gpumd_dump_column(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    VZ_TRY(include_interval_at(line, 1, &protocol->stage.frames_every));
    VZ_TRY(add_property(protocol, line, line->words[0] + strlen("dump_")));
    return read_options(protocol, line, 2);
}

vz_status vz_gpumd_dump_exyz(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    static const char *const switches[] = {"velocity", "force", "potential", NULL};
    VZ_TRY(include_interval_at(line, 1, &protocol->stage.frames_every));
    VZ_TRY(vz_gpumd_end(line, 2 + (int)VZ_COUNT(switches)));
    for (int place = 2; place < line->count; place++) {
        int64_t is_on;
        VZ_TRY(vz_gpumd_integer(line, place, "a switch", 0, 1, &is_on));
        if (is_on && switches[place - 2])
            VZ_TRY(add_property(protocol, line, switches[place - 2]));
        else if (is_on)
            vz_gpumd_note(protocol->stage.to, "all frames go to one file.");
    }
    return VZ_OK;
}

// Older versions of GPUMD begin with a grouping method and a group, or −1 for all atoms.
vz_status vz_gpumd_dump_xyz(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    const bool is_older = line->count > 4 && !line->words[3][strspn(line->words[3], "0123456789")];
    const int place = is_older ? 3 : 1;
    VZ_TRY(include_interval_at(line, place, &protocol->stage.frames_every));
    VZ_GPUMD_REQUIRE(line, place + 1 < line->count, "the file is missing");
    if (is_older && *line->words[1] != '-')
        vz_gpumd_note(protocol->stage.to, "frames hold all atoms, and not only this group.");
    return read_options(protocol, line, place + 2);
}

static vz_status write_slices(vz_gpumd_protocol *protocol, const vz_gpumd_line *line,
                              const vz_gpumd_grouping *grouping, int64_t every) {
    vz_gpumd_writer *to = protocol->stage.to;
    vz_gpumd_note(to,
                  "%s, so equal slices take the groups' place. md.slices.txt has their mean "
                  "temperature over the stage.",
                  grouping ? "there are too many groups to name" : "model.xyz is missing");
    if (grouping)
        vz_gpumd_key(to, "slices: {axis: %c, count: %d, every: %lld, stress: false}",
                     'x' + grouping->axis, (int)VZ_MIN(grouping->labels, 2000), (long long)every);
    else
        vz_gpumd_key(to, "slices: {every: %lld, stress: false}", (long long)every);
    return vz_gpumd_switch_on(protocol, line, VZ_GPUMD_SLICES);
}

// What stands for a quantity of 'compute'.
static const struct {
    const char *name, *note;
    bool needs_groups;
} quantities[] = {
    {"temperature", "GROUP.temperature", true},
    {"potential", "GROUP.potential_energy", true},
    {"force", "GROUP.force_x, _y and _z", true},
    {"momentum", "GROUP.centre_x, _y and _z, whose rate of change is the momentum over the mass",
     true},
    {"jp", "heat_current_x, _y and _z: the sum over all groups"},
    {"jk", "one heat_current: the sum of jp and jk over all groups, less the enthalpy that each "
           "element carries"},
};

vz_status vz_gpumd_compute(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    int method;
    const vz_gpumd_grouping *grouping;
    int64_t every, samples;
    VZ_TRY(vz_gpumd_grouping_at(protocol, line, 1, &method, &grouping));
    VZ_TRY(vz_gpumd_interval(line, 2, &every));
    VZ_TRY(vz_gpumd_interval(line, 3, &samples));
    VZ_GPUMD_REQUIRE(line, line->count > 4, "the quantities are missing");
    for (int place = 4; place < line->count; place++) {
        size_t q = 0;
        while (q < VZ_COUNT(quantities) && !vz_gpumd_is(line, place, quantities[q].name))
            q++;
        VZ_GPUMD_REQUIRE(line, q < VZ_COUNT(quantities), "groups have no '%s'", line->words[place]);
        if (quantities[q].needs_groups && !vz_gpumd_define_all(protocol, method)) {
            VZ_GPUMD_REQUIRE(line, q == 0, "'%s' needs model.xyz, with at most %d groups in all",
                             quantities[q].name, VZ_MAX_GROUPS);
            VZ_TRY(write_slices(protocol, line, grouping, every));
            continue;
        }
        protocol->stage.records_current |= !quantities[q].needs_groups;
        protocol->stage.has_convection |= vz_gpumd_is(line, place, "jk");
        vz_gpumd_include_interval(&protocol->stage.thermo_every, every);
        vz_gpumd_note(protocol->stage.to, "for '%s', /thermo has %s%s.", quantities[q].name,
                      quantities[q].note, samples > 1 ? "; its samples are not averaged" : "");
    }
    return VZ_OK;
}
