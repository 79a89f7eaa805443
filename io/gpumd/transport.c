// The keywords that measure a thermal conductivity or a viscosity.
#include "io/gpumd/protocol.h"

#define TRANSIENT_SHARE 0.02 // of an hnemd run; it leaves enough correlation times for an error

static vz_status read_sampling(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    vz_gpumd_stage *stage = &protocol->stage;
    int64_t every, lags;
    VZ_TRY(vz_gpumd_integer(line, 1, "the sampling interval", 1, 1000000, &every));
    VZ_TRY(vz_gpumd_integer(line, 2, "the number of correlation steps", 1, INT32_MAX, &lags));
    if (stage->sample_every)
        vz_gpumd_note(stage->to, "a stage's measurements share one interval and correlation time.");
    vz_gpumd_include_interval(&stage->sample_every, every);
    stage->correlation_time =
        fmax(stage->correlation_time, (double)(every * lags) * protocol->timestep);
    return VZ_OK;
}

static vz_status write_method(vz_gpumd_protocol *protocol, const vz_gpumd_line *line,
                              const char *method) {
    VZ_GPUMD_REQUIRE(line, !protocol->stage.green_kubo && !protocol->stage.hnemd,
                     "the run already measures a conductivity");
    vz_gpumd_key(protocol->stage.to, "conductivity: %s", method);
    protocol->measures_conductivity = true;
    return VZ_OK;
}

vz_status vz_gpumd_hac(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    VZ_TRY(read_sampling(protocol, line));
    VZ_TRY(vz_gpumd_interval(line, 3, &(int64_t){0}));
    VZ_TRY(vz_gpumd_end(line, 4));
    VZ_TRY(write_method(protocol, line, "green-kubo"));
    protocol->stage.green_kubo = line;
    return VZ_OK;
}

vz_status vz_gpumd_hnemd(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    double force[3];
    VZ_TRY(vz_gpumd_interval(line, 1, &(int64_t){0}));
    for (int a = 0; a < 3; a++) {
        VZ_TRY(vz_gpumd_real(line, 2 + a, "a component of the force", -1, 1, &force[a]));
        VZ_GPUMD_REQUIRE(line, force[a] == 0 || protocol->model.cell.periodic[a],
                         "the box is not periodic along %c", 'x' + a);
    }
    VZ_TRY(vz_gpumd_end(line, 5));
    VZ_GPUMD_REQUIRE(line, vz_norm(force) > 0, "the driving force is zero");
    VZ_GPUMD_REQUIRE(line, !isnan(protocol->stage.temperature[0]), "it needs a thermostat");
    VZ_TRY(write_method(protocol, line, "hnemd"));
    vz_gpumd_key(protocol->stage.to, "driving_force: [%.12g, %.12g, %.12g]", force[0], force[1],
                 force[2]);
    protocol->stage.hnemd = line;
    return VZ_OK;
}

// It follows the stage's compute_hnemd.
vz_status vz_gpumd_shc(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    vz_gpumd_stage *stage = &protocol->stage;
    int64_t axis;
    VZ_TRY(read_sampling(protocol, line));
    VZ_TRY(vz_gpumd_integer(line, 3, "the direction", 0, 2, &axis));
    VZ_TRY(vz_gpumd_integer(line, 4, "the number of frequencies", 1, INT32_MAX, &(int64_t){0}));
    VZ_TRY(vz_gpumd_real(line, 5, "the highest angular frequency", 0, 1e9, &(double){0}));
    const bool has_group = vz_gpumd_is(line, 6, "group") && line->count > 8;
    VZ_TRY(vz_gpumd_end(line, has_group ? 9 : 6));
    VZ_GPUMD_REQUIRE(line, stage->hnemd || stage->bath_difference != 0,
                     "it needs 'compute_hnemd', or a source and a sink");
    vz_gpumd_note(stage->to,
                  "md.spectral.txt has 'spectral_bins' ordinary frequencies up to the Nyquist "
                  "limit. It covers the atoms %s%s.",
                  stage->hnemd ? "of the whole cell, along the driving force" : "between the baths",
                  has_group ? ", and not this group" : "");
    if (!stage->hnemd) {
        VZ_TRY(write_method(protocol, line, "nemd"));
        if (!stage->set_by[VZ_GPUMD_SLICES]) {
            vz_gpumd_key(stage->to, "slices: {axis: %c, stress: false}", 'x' + (int)axis);
            stage->set_by[VZ_GPUMD_SLICES] = line;
        }
    }
    vz_gpumd_key(stage->to, "spectral: true");
    return vz_gpumd_switch_on(protocol, line, VZ_GPUMD_SPECTRAL);
}

vz_status vz_gpumd_viscosity(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    vz_gpumd_stage *stage = &protocol->stage;
    VZ_TRY(read_sampling(protocol, line));
    VZ_TRY(vz_gpumd_end(line, 3));
    VZ_GPUMD_REQUIRE(line, !stage->viscous, "the run has this keyword twice");
    VZ_GPUMD_REQUIRE(line,
                     !stage->changes_shape && !stage->set_by[VZ_GPUMD_FIXED] &&
                         vz_cell_periodic_count(&protocol->model.cell) == 3,
                     "it needs a periodic box of constant shape, without fixed atoms");
    vz_gpumd_note(stage->to, "md.viscosity.txt has the shear viscosity, and no longitudinal one.");
    vz_gpumd_key(stage->to, "viscosity: true");
    stage->viscous = line;
    return VZ_OK;
}

// A stage has one heat current, for /thermo and for its conductivity.
static void write_convection(const vz_gpumd_stage *stage, bool conducts) {
    if (conducts && stage->has_convection)
        vz_gpumd_note(stage->to, "because of 'jk', the conductivity has a convective part too.");
    else if (conducts)
        vz_gpumd_comment(stage->to, "As in GPUMD, the current has no convective part. A fluid "
                                    "needs 'true'.");
    if (conducts || stage->records_current)
        vz_gpumd_key(stage->to, "convection: %s", stage->has_convection ? "true" : "false");
}

vz_status vz_gpumd_finish_transport(vz_gpumd_protocol *protocol) {
    vz_gpumd_stage *stage = &protocol->stage;
    const vz_gpumd_line *conducts = stage->green_kubo ? stage->green_kubo : stage->hnemd,
                        *line = conducts ? conducts : stage->viscous;
    if (stage->sample_every)
        vz_gpumd_key(stage->to, "sample_every: %lld", (long long)stage->sample_every);
    protocol->stores_heat_current |= stage->records_current;
    write_convection(stage, conducts);
    if (!line)
        return VZ_OK;
    VZ_GPUMD_REQUIRE(line, !stage->has_friction, "a Langevin thermostat would damp the current");
    for (int s = VZ_GPUMD_FORCES; s <= VZ_GPUMD_MAX_MOVE; s++)
        VZ_GPUMD_REQUIRE(line, !stage->set_by[s],
                         "it needs undisturbed dynamics, without the '%s' of line %lld",
                         stage->set_by[s]->words[0], (long long)stage->set_by[s]->number);
    if (stage->hnemd && !stage->viscous) {
        vz_gpumd_note(stage->to, "the mean conductivity leaves out the first 'correlation_time'. "
                                 "Set it to the time in which the current settles.");
        stage->correlation_time = fmax(fmax(stage->correlation_time, 100 * protocol->timestep),
                                       TRANSIENT_SHARE * (double)stage->steps * protocol->timestep);
    }
    vz_gpumd_key(stage->to, "correlation_time: %.12g", stage->correlation_time);
    return VZ_OK;
}
