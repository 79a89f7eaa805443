// Scripts in which no time passes: a minimisation, the forces, or one static calculation.
#include "io/gpumd/protocol.h"

#include <string.h>

#define TIGHTEST 1e-6 // eV/Å, for a minimisation that asks for no tolerance

vz_status vz_gpumd_minimisation_read(const vz_gpumd_line *line, vz_gpumd_writer *to,
                                     vz_gpumd_minimisation *minimisation) {
    VZ_GPUMD_REQUIRE(line, vz_gpumd_is(line, 1, "sd") || vz_gpumd_is(line, 1, "fire"),
                     "expected sd or fire");
    int64_t cell = 0, is_hydrostatic = 0;
    VZ_TRY(vz_gpumd_real(line, 2, "the tolerance", -1e9, 1e9, &minimisation->fmax));
    VZ_TRY(vz_gpumd_integer(line, 3, "the number of steps", 1, INT32_MAX, &minimisation->steps));
    if (line->count > 4)
        VZ_TRY(vz_gpumd_integer(line, 4, "the switch for the box", 0, 1, &cell));
    if (line->count > 5)
        VZ_TRY(
            vz_gpumd_integer(line, 5, "the switch for hydrostatic strain", 0, 1, &is_hydrostatic));
    VZ_TRY(vz_gpumd_end(line, 6));
    VZ_GPUMD_REQUIRE(line, !cell || !is_hydrostatic,
                     "the cell relaxes in all its components, and not by hydrostatic strain alone");
    minimisation->cell = cell;
    minimisation->fmax = minimisation->fmax > 0 ? minimisation->fmax : TIGHTEST;
    if (vz_gpumd_is(line, 1, "sd"))
        vz_gpumd_note(to, "a faster minimiser takes the place of steepest descent.");
    return VZ_OK;
}

const vz_gpumd_line *vz_gpumd_minimisation_fix(const vz_gpumd_line *first,
                                               const vz_gpumd_line *minimises) {
    const vz_gpumd_line *fix = NULL;
    for (const vz_gpumd_line *line = first; line < minimises; line++)
        fix = vz_gpumd_is(line, 0, "fix") ? line : fix;
    return vz_gpumd_is(minimises, 1, "sd") ? fix : NULL;
}

static vz_status write_elastic(const vz_gpumd_line *line, vz_gpumd_writer *to) {
    double strain;
    VZ_TRY(vz_gpumd_real(line, 1, "the strain", 1e-6, 0.1, &strain));
    VZ_TRY(vz_gpumd_end(line, vz_gpumd_is(line, 2, "cubic") ? 3 : 2));
    vz_gpumd_note(to, "the atoms relax first. /stiffness lets them relax under each strain too, "
                      "and /clamped_stiffness does not.");
    vz_gpumd_key(to, "strain: %.12g", strain);
    return VZ_OK;
}

// The last parameter is a direction, of which 6 is all three; older versions give a count there.
static vz_status write_cohesive(const vz_gpumd_line *line, vz_gpumd_writer *to) {
    double least, most;
    int64_t last;
    VZ_TRY(vz_gpumd_real(line, 1, "the smaller factor", 0.5, 1, &least));
    VZ_TRY(vz_gpumd_real(line, 2, "the larger factor", 1, 2, &most));
    VZ_TRY(vz_gpumd_integer(line, 3, "the direction", 0, INT32_MAX, &last));
    VZ_TRY(vz_gpumd_end(line, 4));
    VZ_GPUMD_REQUIRE(line, last >= 6, "the box can only be scaled along all three directions");
    vz_gpumd_note(to, "the equation of state takes the place of this curve. It has its own number "
                      "of volumes, at each of which the atoms relax.");
    vz_gpumd_key(to, "volumes: [%.12g, %.12g]", pow(least, 3), pow(most, 3));
    return VZ_OK;
}

static vz_status write_phonons(const vz_gpumd_line *line, vz_gpumd_writer *to) {
    double displacement;
    VZ_GPUMD_REQUIRE(line, line->count != 3,
                     "the older form with basis.in cannot be translated; put the unit cell into "
                     "model.xyz, and give 'replicate' and only the displacement");
    VZ_TRY(vz_gpumd_real(line, 1, "the displacement", 1e-6, 0.1, &displacement));
    vz_gpumd_note(to, "the lattice's standard path takes the place of kpoints.in; 'qpoints' gives "
                      "others. The frequencies are ordinary ones, in THz.");
    vz_gpumd_key(to, "displacement: %.12g", displacement);
    return vz_gpumd_end(line, 2);
}

static vz_status write_minimisation(const vz_gpumd_line *line, vz_gpumd_writer *to) {
    const char *command = to->result->command;
    VZ_GPUMD_REQUIRE(line, strcmp(command, "phonons") != 0,
                     "a run file holds one command; run 'relax', and 'phonons' on its result");
    vz_gpumd_minimisation minimisation;
    VZ_TRY(vz_gpumd_minimisation_read(line, to, &minimisation));
    vz_gpumd_key(to, "cell: %s", minimisation.cell ? "true" : "false");
    if (strcmp(command, "elastic") == 0) {
        vz_gpumd_note(to, "elastic relaxes to its own tolerance.");
        return VZ_OK;
    }
    vz_gpumd_note(to, "L-BFGS goes on until it reaches the tolerance, and writes relax.xyz.");
    vz_gpumd_key(to, "fmax: %.12g", minimisation.fmax);
    if (minimisation.fmax < 1e-3)
        vz_gpumd_key(to, "precision: double");
    return VZ_OK;
}

static bool is_settled_elsewhere(const vz_gpumd_line *line) {
    return vz_gpumd_is(line, 0, "potential") || vz_gpumd_is(line, 0, "replicate");
}

// Such lines make GPUMD write the energy and the forces, in a run whose time step is 0.
static bool only_writes(const vz_gpumd_line *line) {
    if (vz_gpumd_is(line, 0, "dump_dipole") || vz_gpumd_is(line, 0, "dump_polarizability"))
        return false;
    return vz_gpumd_is(line, 0, "velocity") || vz_gpumd_is(line, 0, "time_step") ||
           vz_gpumd_is(line, 0, "ensemble") || vz_gpumd_is(line, 0, "run") ||
           strncmp(line->words[0], "dump_", 5) == 0;
}

vz_status vz_gpumd_write_statics(vz_gpumd_protocol *protocol) {
    const vz_gpumd_script *script = protocol->script;
    vz_gpumd_writer *to = protocol->top;
    const vz_gpumd_line *phonons = vz_gpumd_find(script, "compute_phonon"),
                        *elastic = vz_gpumd_find(script, "compute_elastic"),
                        *cohesive = vz_gpumd_find(script, "compute_cohesive"),
                        *minimises = vz_gpumd_find(script, "minimize"),
                        *run = vz_gpumd_find(script, "run");
    const vz_gpumd_line *calculation = phonons ? phonons : elastic ? elastic : cohesive;
    VZ_REQUIRE(calculation || minimises || run, "%s has no 'run', and nothing else to compute",
               script->path);
    to->result->command = phonons       ? "phonons"
                          : calculation ? "elastic"
                          : minimises   ? "relax"
                                        : "eval";
    const vz_gpumd_line *fix =
        minimises && !calculation ? vz_gpumd_minimisation_fix(script->lines, minimises) : NULL;
    protocol->stage.to = to;
    for (size_t n = 0; n < script->count; n++) {
        const vz_gpumd_line *line = &script->lines[n];
        if (is_settled_elsewhere(line) && line != protocol->tensor_model)
            continue;
        vz_gpumd_quote(to, line);
        const bool is_late = minimises && minimises > line &&
                             ((calculation && line == calculation) || vz_gpumd_is(line, 0, "run"));
        if (minimises && line == minimises)
            VZ_TRY(write_minimisation(line, to));
        else if (line == fix)
            VZ_TRY(vz_gpumd_fix(protocol, line));
        else if (phonons && line == phonons)
            VZ_TRY(write_phonons(line, to));
        else if (elastic && line == elastic && !phonons && !is_late)
            VZ_TRY(write_elastic(line, to));
        else if (cohesive && line == cohesive && !phonons && !is_late)
            VZ_TRY(write_cohesive(line, to));
        else
            VZ_GPUMD_REQUIRE(line,
                             only_writes(line) && !is_late &&
                                 !(calculation && vz_gpumd_is(line, 0, "run")),
                             "a run file holds one command, and this one is for '%s'; give this "
                             "line a script of its own",
                             to->result->command);
    }
    vz_gpumd_write_groups(protocol);
    if (run)
        vz_gpumd_note(to, "no time passes in these runs. %s.xyz gets the energy and the forces.",
                      to->result->command);
    const bool is_evaluation = run && !minimises;
    if (is_evaluation && vz_gpumd_find(script, "dump_xyz")) // which may ask for the virials
        vz_gpumd_key(to, "atom_stress: true");
    return VZ_OK;
}
