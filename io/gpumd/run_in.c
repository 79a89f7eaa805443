#include "io/gpumd/run_in.h"

#include "core/number.h"
#include "io/gpumd/potential_line.h"
#include "io/gpumd/protocol.h"

static void free_protocol(vz_gpumd_protocol *protocol) {
    free(protocol->model.path);
    for (int m = 0; m < VZ_GPUMD_MOST_METHODS; m++)
        free(protocol->groupings[m].sizes);
}

// Whether any run has a time step other than 0.
static bool time_passes(const vz_gpumd_script *script) {
    double timestep = 1;
    for (const vz_gpumd_line *line = script->lines; line < script->lines + script->count; line++) {
        if (vz_gpumd_is(line, 0, "time_step") &&
            (line->count < 2 || !vz_parse_real(line->words[1], &timestep)))
            return true; // the stages refuse it
        if (vz_gpumd_is(line, 0, "run") && timestep != 0)
            return true;
    }
    return false;
}

static vz_status read_replicas(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    for (int a = 0; a < 3; a++) {
        protocol->replicas[a] = 1;
        if (line)
            VZ_TRY(vz_gpumd_integer(line, 1 + a, "a count", 1, 1000000, &protocol->replicas[a]));
        VZ_GPUMD_REQUIRE(line, protocol->replicas[a] == 1 || protocol->model.cell.periodic[a],
                         "the box is not periodic along %c", 'a' + a);
        protocol->lengths[a] = protocol->model.cell.vectors[a][a] * (double)protocol->replicas[a];
    }
    return line ? vz_gpumd_end(line, 4) : VZ_OK;
}

static vz_status write_structure(vz_gpumd_protocol *protocol) {
    const vz_gpumd_script *script = protocol->script;
    const vz_gpumd_model *model = &protocol->model;
    const vz_gpumd_line *line = vz_gpumd_find(script, "replicate");
    vz_gpumd_writer *to = protocol->top;
    VZ_TRY(read_replicas(protocol, line));
    if (!model->path)
        vz_gpumd_note(to, "model.xyz was missing. It is taken to be periodic and to have no "
                          "velocities; import again if that is wrong.");
    if (model->has_other_masses)
        vz_gpumd_note(to, "the masses of model.xyz count, though GPUMD ignores their column.");
    if (model->has_mask)
        vz_gpumd_note(to, "the move_mask of model.xyz fixes atoms, though GPUMD ignores it.");
    const bool is_supercell = vz_gpumd_find(script, "compute_phonon"),
               repeats = line && !is_supercell;
    if (repeats)
        vz_gpumd_key(to, "structure:");
    to->indent = 2 * repeats;
    vz_gpumd_file_key(to, script, repeats ? "input" : "structure", "model.xyz");
    if (line) {
        vz_gpumd_quote(to, line);
        vz_gpumd_key(to, "%s: [%d, %d, %d]", repeats ? "repeat" : "supercell",
                     (int)protocol->replicas[0], (int)protocol->replicas[1],
                     (int)protocol->replicas[2]);
    }
    to->indent = 0;
    return VZ_OK;
}

// Finds the potential, and the model of a dipole or polarizability if a second line gives one.
static vz_status check_setup(const vz_gpumd_script *script, const vz_gpumd_line *potentials[2]) {
    bool has_begun = false;
    for (const vz_gpumd_line *line = script->lines; line < script->lines + script->count; line++) {
        VZ_TRY(vz_gpumd_check_keyword(line));
        if (vz_gpumd_is(line, 0, "potential")) {
            VZ_GPUMD_REQUIRE(line, !potentials[1], "several potentials cannot be averaged");
            potentials[potentials[0] != NULL] = line;
        }
        const bool replicates = vz_gpumd_is(line, 0, "replicate");
        VZ_GPUMD_REQUIRE(line, !replicates || !has_begun,
                         "the box can be replicated only once, before anything else is done");
        has_begun |= replicates || vz_gpumd_is(line, 0, "run") || vz_gpumd_is(line, 0, "minimize");
    }
    VZ_REQUIRE(potentials[0], "%s has no 'potential'", script->path);
    return VZ_OK;
}

vz_status vz_gpumd_translate_run(const vz_gpumd_script *script, vz_gpumd_writer *to) {
    const vz_gpumd_line *potentials[2] = {0};
    VZ_TRY(check_setup(script, potentials));
    const vz_gpumd_line *potential = potentials[0];
    VZ_AUTO(free_protocol)
    vz_gpumd_protocol protocol = {script, to, .timestep = 1, .tensor_model = potentials[1]};
    VZ_TRY(vz_gpumd_model_read(script, &protocol.model));
    VZ_TRY(write_structure(&protocol));
    vz_gpumd_quote(to, potential);
    VZ_TRY(vz_gpumd_write_potential(script, potential, to));
    return time_passes(script) ? vz_gpumd_write_stages(&protocol)
                               : vz_gpumd_write_statics(&protocol);
}
