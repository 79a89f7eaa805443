// The keyword 'ensemble'. GPUMD counts its coupling times in steps.
#include "io/gpumd/protocol.h"

#include "core/tensor.h"

#include <string.h>

#define HOTTEST 1e9           // K
#define NO_THERMOSTAT 1e5     // steps; GPUMD leaves out a Berendsen thermostat that is slower
#define RIGID 2000.0          // GPa; GPUMD keeps a component of the box that is stiffer
#define FASTEST_BAROSTAT 10.0 // steps

static const char *const voigt_names[] = {"x", "y", "z", "yz", "xz", "xy"};

typedef struct {
    const char *thermostat; // NULL for none
    double temperature[2], coupling;
    bool is_isotropic;
    unsigned components; // of the box that the barostat changes, in Voigt's order
    double pressure[6], pressure_coupling;
} ensemble;

static vz_status read_temperatures(const vz_gpumd_line *line, int place, ensemble *read) {
    for (int k = 0; k < 2; k++)
        VZ_TRY(
            vz_gpumd_real(line, place + k, "a temperature", 1e-30, HOTTEST, &read->temperature[k]));
    return VZ_OK;
}

static vz_status read_coupling(const vz_gpumd_line *line, int place, double *steps) {
    return vz_gpumd_real(line, place, "a coupling constant", 1, 1e300, steps);
}

// One, three or six pressures, as many moduli, and the coupling constant.
static vz_status read_barostat(const vz_gpumd_line *line, int place, ensemble *read) {
    const int left = line->count - place, count = left / 2;
    VZ_GPUMD_REQUIRE(line, left == 3 || left == 7 || left == 13,
                     "expected 1, 3 or 6 pressures, as many moduli, and a coupling constant");
    read->is_isotropic = count == 1;
    for (int c = 0; c < VZ_MAX(count, 3); c++) {
        double modulus;
        VZ_TRY(vz_gpumd_real(line, place + c % count, "a pressure", -1e6, 1e6, &read->pressure[c]));
        VZ_TRY(vz_gpumd_real(line, place + count + c % count, "a modulus", 0, 1e300, &modulus));
        read->components |= (unsigned)(modulus <= RIGID) << c;
    }
    return read_coupling(line, line->count - 1, &read->pressure_coupling);
}

// The components that a direction of the MTTK integrator stands for, or 0.
static unsigned components_of(const vz_gpumd_line *line, int place) {
    for (unsigned c = 0; c < 6; c++)
        if (vz_gpumd_is(line, place, voigt_names[c]))
            return 1U << c;
    if (vz_gpumd_is(line, place, "iso") || vz_gpumd_is(line, place, "aniso"))
        return 7;
    return vz_gpumd_is(line, place, "tri") ? 63 : 0;
}

static vz_status read_direction(const vz_gpumd_line *line, int place, ensemble *read) {
    const unsigned components = components_of(line, place);
    double from, to;
    VZ_TRY(components ? VZ_OK : vz_gpumd_end(line, place));
    VZ_TRY(vz_gpumd_real(line, place + 1, "a pressure", -1e6, 1e6, &from));
    VZ_TRY(vz_gpumd_real(line, place + 2, "a pressure", -1e6, 1e6, &to));
    VZ_GPUMD_REQUIRE(line, from == to, "the pressure cannot be ramped; give a run for each value");
    read->is_isotropic = vz_gpumd_is(line, place, "iso");
    read->components |= components;
    for (int c = 0; c < 6; c++)
        if (components >> c & 1)
            read->pressure[c] = c < 3 || components != 63 ? from : 0;
    return VZ_OK;
}

static vz_status read_mttk(const vz_gpumd_line *line, ensemble *read) {
    read->coupling = 100;
    read->pressure_coupling = 1000;
    for (int place = 2; place < line->count; place += 2) {
        if (vz_gpumd_is(line, place, "tperiod")) {
            VZ_TRY(read_coupling(line, place + 1, &read->coupling));
        } else if (vz_gpumd_is(line, place, "pperiod")) {
            VZ_TRY(read_coupling(line, place + 1, &read->pressure_coupling));
        } else if (vz_gpumd_is(line, place, "temp")) {
            read->thermostat = "nose-hoover";
            VZ_TRY(read_temperatures(line, ++place, read));
        } else {
            VZ_TRY(read_direction(line, place++, read));
        }
    }
    const bool is_nph = vz_gpumd_is(line, 1, "nph_mttk"), is_nvt = vz_gpumd_is(line, 1, "nvt_mttk");
    VZ_GPUMD_REQUIRE(line, !read->thermostat == is_nph, "%s 'temp'", is_nph ? "takes no" : "needs");
    VZ_GPUMD_REQUIRE(line, !read->components == is_nvt, "%s pressure",
                     is_nvt ? "takes no" : "needs a");
    return VZ_OK;
}

// Leaves out the open and the deformed directions. A flexible cell shears among all its free axes.
static vz_status write_barostat(vz_gpumd_protocol *protocol, const vz_gpumd_line *line,
                                const ensemble *read) {
    vz_gpumd_stage *stage = &protocol->stage;
    unsigned periodic = 0, strained = 0, shears = 0;
    for (int a = 0; a < 3; a++) {
        periodic |= (unsigned)protocol->model.cell.periodic[a] << a;
        strained |= (unsigned)(stage->strain_per_step[a] != 0) << a;
    }
    const unsigned axes = read->components & periodic & ~strained;
    for (int c = 3; c < 6; c++) {
        shears |= (axes >> vz_voigt_axes[c][0] & axes >> vz_voigt_axes[c][1] & 1) << c;
        VZ_GPUMD_REQUIRE(line, !(read->components >> c & 1) || read->pressure[c] == 0,
                         "the barostat cannot hold a shear stress other than 0");
    }
    const bool is_flexible = read->components > 7;
    VZ_GPUMD_REQUIRE(line, !is_flexible || (read->components & ~7U) == shears,
                     "the barostat shears the cell among all of its free axes, or not at all");
    stage->has_barostat = axes;
    if (!axes)
        return VZ_OK;
    stage->changes_shape = !read->is_isotropic;
    vz_gpumd_writer *to = stage->to;
    if (!vz_gpumd_is(line, 1, "npt_scr"))
        vz_gpumd_note(to, "stochastic cell rescaling takes the place of the %s barostat.",
                      strstr(line->words[1], "mttk") ? "MTTK" : "Berendsen");
    if (!protocol->has_pressure && !strstr(line->words[1], "mttk"))
        vz_gpumd_comment(to, "The barostat measures the elastic moduli itself.");
    vz_gpumd_key(to, "barostat: %s",
                 read->is_isotropic ? "isotropic"
                 : is_flexible      ? "flexible"
                                    : "axes");
    double pressure[3];
    for (int a = 0; a < 3; a++)
        pressure[a] = read->pressure[axes >> a & 1 ? a : __builtin_ctz(axes)];
    if (pressure[0] == pressure[1] && pressure[0] == pressure[2])
        vz_gpumd_key(to, "pressure: %.12g", pressure[0]);
    else
        vz_gpumd_key(to, "pressure: [%.12g, %.12g, %.12g]", pressure[0], pressure[1], pressure[2]);
    const unsigned named = (axes | strained) == periodic ? 7 : axes;
    if (named != 7 || protocol->has_pressure_axes)
        vz_gpumd_key(to, "pressure_axes: %s%s%s", named & 1 ? "x" : "", named & 2 ? "y" : "",
                     named & 4 ? "z" : "");
    protocol->has_pressure_axes = named != 7;
    protocol->has_pressure = true;
    if (read->pressure_coupling < FASTEST_BAROSTAT)
        vz_gpumd_note(to, "the barostat takes at least %g steps.", FASTEST_BAROSTAT);
    vz_gpumd_key(to, "pressure_time: %.12g",
                 fmin(fmax(read->pressure_coupling, FASTEST_BAROSTAT), 1e30) * protocol->timestep);
    return VZ_OK;
}

static void write_coupling(const vz_gpumd_protocol *protocol, double steps) {
    vz_gpumd_key(protocol->stage.to, "coupling_time: %.12g",
                 fmin(steps, 1e30) * protocol->timestep);
}

static vz_status write_ensemble(vz_gpumd_protocol *protocol, const vz_gpumd_line *line,
                                const ensemble *read) {
    vz_gpumd_stage *stage = &protocol->stage;
    VZ_TRY(write_barostat(protocol, line, read));
    const char *const names[2][2] = {{"nve", "nph"}, {"nvt", "npt"}};
    vz_gpumd_key(stage->to, "ensemble: %s", names[read->thermostat != NULL][stage->has_barostat]);
    if (!read->thermostat)
        return VZ_OK;
    memcpy(stage->temperature, read->temperature, sizeof stage->temperature);
    stage->has_friction = strcmp(read->thermostat, "langevin") == 0;
    vz_gpumd_key(stage->to, "thermostat: %s", read->thermostat);
    if (read->temperature[0] == read->temperature[1])
        vz_gpumd_key(stage->to, "temperature: %.12g", read->temperature[0]);
    else
        vz_gpumd_key(stage->to, "temperature: [%.12g, %.12g]", read->temperature[0],
                     read->temperature[1]);
    write_coupling(protocol, read->coupling);
    return VZ_OK;
}

// The two temperatures and the coupling constant from `place` on, and perhaps a barostat.
static vz_status read_standard(const vz_gpumd_line *line, int place, bool has_barostat,
                               ensemble *read) {
    VZ_TRY(read_temperatures(line, place, read));
    VZ_TRY(read_coupling(line, place + 2, &read->coupling));
    return has_barostat ? read_barostat(line, place + 3, read) : vz_gpumd_end(line, place + 3);
}

static vz_status write_baths(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    vz_gpumd_stage *stage = &protocol->stage;
    double mean, coupling, offset;
    const char *source, *sink;
    VZ_TRY(vz_gpumd_real(line, 2, "the temperature", 0, HOTTEST / 2, &mean));
    VZ_TRY(read_coupling(line, 3, &coupling));
    VZ_TRY(vz_gpumd_real(line, 4, "the temperature's offset", -mean, mean, &offset));
    VZ_TRY(vz_gpumd_group_at(protocol, line, 0, 5, &source));
    VZ_TRY(vz_gpumd_group_at(protocol, line, 0, 6, &sink));
    VZ_TRY(vz_gpumd_end(line, 7));
    VZ_GPUMD_REQUIRE(line, source != sink, "the source and the sink are the same group");
    if (!vz_gpumd_is(line, 1, "heat_lan"))
        vz_gpumd_note(stage->to, "the source and the sink get Langevin thermostats.");
    vz_gpumd_key(stage->to, "ensemble: nve");
    vz_gpumd_key(stage->to, "thermostats: {%s: %.12g, %s: %.12g}", source, mean + offset, sink,
                 mean - offset);
    write_coupling(protocol, coupling);
    stage->bath_difference = 2 * offset;
    stage->has_friction = true;
    return vz_gpumd_switch_on(protocol, line, VZ_GPUMD_THERMOSTATS);
}

// `trpmd` goes on at the temperature of the run before it, which the stage inherits.
static vz_status write_path_integrals(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    int64_t beads;
    VZ_TRY(vz_gpumd_integer(line, 2, "the number of beads", 2, 128, &beads));
    const bool is_trpmd = vz_gpumd_is(line, 1, "trpmd");
    VZ_GPUMD_REQUIRE(line, !is_trpmd || protocol->beads, "must follow a run with 'pimd'");
    VZ_GPUMD_REQUIRE(line, !protocol->beads || protocol->beads == beads,
                     "all runs must have the same number of beads");
    protocol->beads = beads;
    if (is_trpmd) {
        VZ_TRY(vz_gpumd_end(line, 3));
        vz_gpumd_key(protocol->stage.to, "ensemble: nvt");
        vz_gpumd_key(protocol->stage.to, "trpmd: true");
        return vz_gpumd_switch_on(protocol, line, VZ_GPUMD_TRPMD);
    }
    ensemble read = {"langevin"};
    VZ_TRY(read_standard(line, 3, line->count > 6, &read));
    return write_ensemble(protocol, line, &read);
}

vz_status vz_gpumd_ensemble(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    static const struct {
        const char *name, *thermostat;
    } standard[] = {{"nvt_ber", "rescaling"}, {"nvt_bdp", "rescaling"}, {"nvt_nhc", "nose-hoover"},
                    {"nvt_lan", "langevin"},  {"nvt_bao", "langevin"},  {"npt_ber", "rescaling"},
                    {"npt_scr", "rescaling"}};
    VZ_GPUMD_REQUIRE(line, line->count > 1, "its name is missing");
    const char *name = line->words[1];
    const vz_gpumd_line *deforms = protocol->stage.set_by[VZ_GPUMD_STRAIN];
    const bool has_three_pressures =
        (!strcmp(name, "npt_ber") || !strcmp(name, "npt_scr")) && line->count == 12;
    VZ_GPUMD_REQUIRE(deforms, !deforms || has_three_pressures,
                     "GPUMD ignores it without npt_ber or npt_scr and three pressures; a modulus "
                     "above 2000 keeps another axis at its length");
    if (!strcmp(name, "pimd") || !strcmp(name, "trpmd"))
        return write_path_integrals(protocol, line);
    if (!strcmp(name, "heat_lan") || !strcmp(name, "heat_nhc") || !strcmp(name, "heat_bdp"))
        return write_baths(protocol, line);
    ensemble read = {0};
    for (size_t s = 0; s < VZ_COUNT(standard); s++)
        read.thermostat = strcmp(name, standard[s].name) ? read.thermostat : standard[s].thermostat;
    if (read.thermostat) {
        VZ_TRY(read_standard(line, 2, name[1] == 'p', &read));
    } else if (!strcmp(name, "nvt_mttk") || !strcmp(name, "npt_mttk") ||
               !strcmp(name, "nph_mttk")) {
        VZ_TRY(read_mttk(line, &read));
    } else {
        VZ_GPUMD_REQUIRE(line, strcmp(name, "nve") == 0, "'%s' cannot be translated%s", name,
                         strncmp(name, "ti", 2) == 0 ? "; md's 'free_energy' plans its own path"
                         : strcmp(name, "rpmd") == 0 ? "; 'trpmd' can"
                                                     : "");
        VZ_TRY(vz_gpumd_end(line, 2));
    }
    if (strstr(name, "_ber") && read.coupling > NO_THERMOSTAT) {
        vz_gpumd_comment(protocol->stage.to, "GPUMD leaves out so slow a thermostat.");
        read.thermostat = NULL;
    } else if (strstr(name, "_ber")) {
        vz_gpumd_note(protocol->stage.to,
                      "stochastic velocity rescaling takes the place of the Berendsen thermostat.");
    } else if (!strcmp(name, "nvt_bao")) {
        vz_gpumd_note(protocol->stage.to, "the friction acts between steps, and not as in BAOAB.");
    }
    return write_ensemble(protocol, line, &read);
}
