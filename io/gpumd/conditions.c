// The keywords that act on the atoms or the box during a run.
#include "io/gpumd/protocol.h"

#include "core/number.h"
#include "core/units.h"

#include <string.h>

enum { MOST_SPECIES = 4 }; // in GPUMD's Monte Carlo

vz_status vz_gpumd_fix(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    const int has_method = line->count > 2;
    const char *group;
    VZ_TRY(vz_gpumd_group_at(protocol, line, has_method, 1 + has_method, &group));
    VZ_TRY(vz_gpumd_end(line, 3));
    vz_gpumd_key(protocol->stage.to, "fixed: [%s]", group);
    return vz_gpumd_switch_on(protocol, line, VZ_GPUMD_FIXED);
}

// Appends "group: [x, y, z]" for a line that has a group and then a vector.
static vz_status print_group_vector(vz_gpumd_protocol *protocol, const vz_gpumd_line *line,
                                    int has_method, vz_buffer *entries) {
    const char *group;
    double vector[3];
    VZ_TRY(vz_gpumd_group_at(protocol, line, has_method, 1 + has_method, &group));
    for (int a = 0; a < 3; a++)
        VZ_TRY(vz_gpumd_real(line, 2 + has_method + a, "a component", -1e3, 1e3, &vector[a]));
    VZ_AUTO_FREE char *key = vz_format("%s:", group);
    VZ_GPUMD_REQUIRE(line, !entries->size || !strstr(entries->data, key),
                     "an earlier line of this run has the same group");
    vz_buffer_print(entries, "%s%s [%.12g, %.12g, %.12g]", entries->size ? ", " : "", key,
                    vector[0], vector[1], vector[2]);
    return vz_gpumd_end(line, 5 + has_method);
}

vz_status vz_gpumd_move(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    VZ_AUTO(vz_buffer_free) vz_buffer entry = {0};
    VZ_TRY(print_group_vector(protocol, line, line->count > 5, &entry));
    vz_gpumd_key(protocol->stage.to, "move: {%s}", entry.data);
    return vz_gpumd_switch_on(protocol, line, VZ_GPUMD_MOVE);
}

// The first such line of a run writes the forces of all.
vz_status vz_gpumd_add_force(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    if (protocol->stage.set_by[VZ_GPUMD_FORCES])
        return VZ_OK;
    VZ_AUTO(vz_buffer_free) vz_buffer entries = {0};
    for (const vz_gpumd_line *each = line; !vz_gpumd_is(each, 0, "run"); each++) {
        if (!vz_gpumd_is(each, 0, "add_force"))
            continue;
        VZ_GPUMD_REQUIRE(each, each->count != 4, "forces from a file cannot be translated");
        VZ_TRY(print_group_vector(protocol, each, 1, &entries));
    }
    vz_gpumd_key(protocol->stage.to, "forces: {%s}", entries.data);
    return vz_gpumd_switch_on(protocol, line, VZ_GPUMD_FORCES);
}

vz_status vz_gpumd_add_efield(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    VZ_GPUMD_REQUIRE(line, line->count > 5, "a field from a file cannot be translated");
    VZ_GPUMD_REQUIRE(line, !vz_gpumd_is(line, 6, "charge"),
                     "the field acts on a qNEP's Born charges, and else on those of model.xyz, as "
                     "it does in GPUMD without a mode");
    VZ_TRY(vz_gpumd_end(line, vz_gpumd_is(line, 6, "bec") ? 7 : 6));
    int method;
    int64_t label;
    const vz_gpumd_grouping *grouping;
    VZ_TRY(vz_gpumd_grouping_at(protocol, line, 1, &method, &grouping));
    VZ_TRY(vz_gpumd_integer(line, 2, "the group", 0, INT32_MAX, &label));
    VZ_GPUMD_REQUIRE(line,
                     grouping && label < grouping->labels &&
                         grouping->sizes[label] == protocol->model.atoms,
                     "the field acts on all atoms, so this group of model.xyz must hold them all");
    double field[3];
    for (int a = 0; a < 3; a++)
        VZ_TRY(vz_gpumd_real(line, 3 + a, "a component", -1e3, 1e3, &field[a]));
    vz_gpumd_key(protocol->stage.to, "electric_field: [%.12g, %.12g, %.12g]", field[0], field[1],
                 field[2]);
    return vz_gpumd_switch_on(protocol, line, VZ_GPUMD_FIELD);
}

// GPUMD adds a length to the box in each step, and md a share of the stage's first length.
vz_status vz_gpumd_deform(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    vz_gpumd_stage *stage = &protocol->stage;
    VZ_GPUMD_REQUIRE(line, line->count == 5 || line->count == 7,
                     "expected one speed or three, and three switches");
    VZ_GPUMD_REQUIRE(line, protocol->model.path, "needs the box of model.xyz, which is missing");
    double rates[3] = {0};
    for (int a = 0; a < 3; a++) {
        int64_t is_on;
        double speed;
        VZ_TRY(vz_gpumd_real(line, line->count == 7 ? 1 + a : 1, "a speed", -10, 10, &speed));
        VZ_TRY(vz_gpumd_integer(line, line->count - 3 + a, "a switch", 0, 1, &is_on));
        if (!is_on)
            continue;
        VZ_GPUMD_REQUIRE(line, speed != 0,
                         "to keep the length along %c, give the barostat a modulus above 2000",
                         'x' + a);
        VZ_GPUMD_REQUIRE(line, protocol->model.cell.periodic[a] && protocol->lengths[a] > 0,
                         "the box is not periodic along %c", 'x' + a);
        const double strain = speed / protocol->lengths[a];
        VZ_GPUMD_REQUIRE(line, strain * (double)stage->steps > -0.9, "it would crush the box");
        stage->strain_per_step[a] = speed;
        rates[a] = strain / protocol->timestep;
        if (protocol->lengths_are_estimates)
            vz_gpumd_note(stage->to,
                          "the rate is for a length of %.6g Å along %c. The speed is off by as "
                          "much as the earlier barostat or minimisation has changed that.",
                          protocol->lengths[a], 'x' + a);
        protocol->lengths[a] += speed * (double)stage->steps;
    }
    vz_gpumd_key(stage->to, "strain_rate: [%.12g, %.12g, %.12g]", rates[0], rates[1], rates[2]);
    return vz_gpumd_switch_on(protocol, line, VZ_GPUMD_STRAIN);
}

// GPUMD weighs a state with exp[−(U + Σ μ n)/kT], so its μ have the other sign. With the variance
// constraint its weight is exp[−U/kT − κ Σ (n² + N φ n)/N]. That is md's with equal concentrations
// and μ = −κ kT φ, since Σ n is constant.
static vz_status print_species(vz_gpumd_protocol *protocol, const vz_gpumd_line *line, int *place,
                               vz_buffer *keys) {
    const double *temperature = protocol->stage.temperature;
    const bool is_constrained = vz_gpumd_is(line, 1, "vcsgc");
    int64_t count;
    VZ_TRY(vz_gpumd_integer(line, 6, "the number of species", 2, MOST_SPECIES, &count));
    *place = 7 + 2 * (int)count;
    double kappa = 0;
    if (is_constrained) {
        VZ_TRY(vz_gpumd_real(line, (*place)++, "kappa", 1e-9, 1e6, &kappa));
        VZ_GPUMD_REQUIRE(line, temperature[0] == temperature[1], "vcsgc needs one temperature");
    }
    const char *symbols[MOST_SPECIES];
    for (int s = 0; s < count; s++) {
        double value;
        VZ_TRY(vz_gpumd_element(line, 7 + 2 * s, &symbols[s]));
        VZ_TRY(vz_gpumd_real(line, 8 + 2 * s, "a chemical potential", -100, 100, &value));
        for (int earlier = 0; earlier < s; earlier++)
            VZ_GPUMD_REQUIRE(line, symbols[earlier] != symbols[s], "%s is named twice", symbols[s]);
        value *= is_constrained ? kappa * VZ_BOLTZMANN * temperature[0] : 1;
        vz_buffer_print(keys, "%s%s: %.12g", s ? ", " : ", chemical_potentials: {", symbols[s],
                        0 - value);
    }
    for (int s = 0; s < count && is_constrained; s++)
        vz_buffer_print(keys, "%s%s: %.15g", s ? ", " : "}, concentrations: {", symbols[s],
                        1 / (double)count);
    vz_buffer_print(keys, "}");
    if (!is_constrained) {
        vz_gpumd_comment(protocol->stage.to, "GPUMD's chemical potentials have the other sign.");
        return VZ_OK;
    }
    vz_buffer_print(keys, ", kappa: %.12g", kappa);
    vz_gpumd_note(protocol->stage.to,
                  "each phi becomes the chemical potential -kappa kT phi. The constraint counts "
                  "only the atoms of these species, where GPUMD counts all of the group.");
    return VZ_OK;
}

vz_status vz_gpumd_mc(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    const bool transmutes = vz_gpumd_is(line, 1, "sgc") || vz_gpumd_is(line, 1, "vcsgc");
    VZ_GPUMD_REQUIRE(line, transmutes || vz_gpumd_is(line, 1, "canonical"),
                     "expected canonical, sgc or vcsgc");
    int64_t every, trials;
    VZ_TRY(vz_gpumd_interval(line, 2, &every));
    VZ_TRY(vz_gpumd_integer(line, 3, "the number of trials", 1, 1000000000, &trials));
    for (int k = 0; k < 2; k++) {
        double temperature;
        VZ_TRY(vz_gpumd_real(line, 4 + k, "a temperature", 0, 1e9, &temperature));
        VZ_GPUMD_REQUIRE(line, temperature == protocol->stage.temperature[k],
                         "the trials need a thermostat with their own temperatures");
    }
    VZ_AUTO(vz_buffer_free) vz_buffer keys = {0};
    vz_buffer_print(&keys, "every: %lld, trials: %lld", (long long)every, (long long)trials);
    int place = 6;
    if (transmutes)
        VZ_TRY(print_species(protocol, line, &place, &keys));
    if (vz_gpumd_is(line, place, "group")) {
        const char *group;
        VZ_TRY(vz_gpumd_group_at(protocol, line, place + 1, place + 2, &group));
        vz_buffer_print(&keys, ", group: %s", group);
        place += 3;
    }
    VZ_TRY(vz_gpumd_end(line, place));
    vz_gpumd_key(protocol->stage.to, "swaps: {%s}", keys.data);
    return vz_gpumd_switch_on(protocol, line, VZ_GPUMD_SWAPS);
}

vz_status vz_gpumd_plumed(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    int64_t every, restarts;
    VZ_TRY(vz_gpumd_interval(line, 2, &every));
    VZ_TRY(vz_gpumd_integer(line, 3, "the restart switch", 0, 1, &restarts));
    VZ_TRY(vz_gpumd_end(line, 4));
    VZ_GPUMD_REQUIRE(line, !restarts, "put RESTART into PLUMED's input, and give 0 here");
    VZ_GPUMD_REQUIRE(line, every == 1,
                     "PLUMED is called at every step; give 1, and multiply its strides by %lld",
                     (long long)every);
    protocol->top->result->needs_plumed = true;
    vz_gpumd_file_key(protocol->stage.to, protocol->script, "plumed", line->words[1]);
    return vz_gpumd_switch_on(protocol, line, VZ_GPUMD_PLUMED);
}

vz_status vz_gpumd_correct_velocity(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    VZ_TRY(vz_gpumd_interval(line, 1, &(int64_t){0}));
    VZ_GPUMD_REQUIRE(line, line->count == 2, "the momenta of single groups cannot be removed");
    VZ_GPUMD_REQUIRE(line, !protocol->stage.has_friction,
                     "the momentum cannot be removed under a Langevin thermostat");
    vz_gpumd_note(protocol->stage.to, "the momenta that the system conserves stay zero without "
                                      "corrections, since the forces are summed exactly.");
    return VZ_OK;
}
