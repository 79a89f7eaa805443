// Turns the runs and minimisations of run.in into the stages of `md`.
#include "io/gpumd/protocol.h"

#include <string.h>

#define USUAL_TEMPERATURE 300.0 // K, at which GPUMD starts without the keyword 'velocity'

static const char *const switched_off[VZ_GPUMD_SWITCHES] = {
    "fixed: []",       "forces: {}",     "electric_field: 0", "move: {}",
    "thermostats: {}", "strain_rate: 0", "swaps: false",      "plumed: none",
    "max_move: 0",     "slices: false",  "spectral: false",   "trpmd: false"};

// What passes from one run to the next, besides the protocol.
typedef struct {
    vz_gpumd_writer list, stage; // all stages so far, and the keys of the next
    const vz_gpumd_line *time_step, *ensemble;
    double first_temperature;        // of velocities that are yet to be drawn, or NaN
    double last_temperature;         // NaN while only the velocities of model.xyz tell it
    const vz_gpumd_line *obeyed_fix; // by a minimisation
    double max_move;
    int64_t seed; // or −1
    bool has_moved, has_classical_run;
} sequence;

static void free_sequence(sequence *stages) {
    vz_buffer_free(&stages->list.text);
    vz_buffer_free(&stages->stage.text);
}

vz_status vz_gpumd_switch_on(vz_gpumd_protocol *protocol, const vz_gpumd_line *line,
                             vz_gpumd_switch which) {
    const vz_gpumd_line *earlier = protocol->stage.set_by[which];
    VZ_GPUMD_REQUIRE(line, !earlier, "the run has this already, from line %lld",
                     (long long)earlier->number);
    protocol->stage.set_by[which] = line;
    return VZ_OK;
}

static void begin_stage(vz_gpumd_protocol *protocol, sequence *stages) {
    stages->stage.text.size = 0;
    protocol->stage = (vz_gpumd_stage){&stages->stage, .temperature = {(double)NAN, (double)NAN}};
}

// Only the first `count` switches matter to the stage.
static void switch_off(vz_gpumd_protocol *protocol, int count) {
    for (int s = 0; s < count; s++) {
        if (!protocol->stage.set_by[s] && protocol->held >> s & 1)
            vz_gpumd_key(protocol->stage.to, "%s", switched_off[s]);
        protocol->held &= ~(1U << s);
        protocol->held |= (unsigned)(protocol->stage.set_by[s] != NULL) << s;
    }
}

// The list's dash goes before the first key, which may follow comments.
static void append_stage(sequence *stages, const vz_gpumd_line *source) {
    vz_gpumd_import *result = stages->list.result;
    VZ_RESERVE(result->stage_lines, result->stage_count + 1)[result->stage_count] = source->number;
    result->stage_count++;
    char *line = stages->stage.text.data;
    while (line[stages->stage.indent] == '#')
        line = strchr(line, '\n') + 1;
    line[stages->stage.indent - 2] = '-';
    vz_buffer_print(&stages->list.text, "\n%s", stages->stage.text.data);
}

static vz_status read_velocity(vz_gpumd_protocol *protocol, sequence *stages,
                               const vz_gpumd_line *line) {
    double temperature;
    VZ_TRY(vz_gpumd_real(line, 1, "the temperature", 0, 1e9, &temperature));
    const bool has_seed = vz_gpumd_is(line, 2, "seed");
    int64_t seed = -1;
    if (has_seed)
        VZ_TRY(vz_gpumd_integer(line, 3, "the seed", 0, INT64_MAX, &seed));
    VZ_TRY(vz_gpumd_end(line, has_seed ? 4 : 2));
    stages->seed = stages->seed < 0 ? seed : stages->seed;
    vz_gpumd_quote(protocol->top, line);
    vz_gpumd_comment(protocol->top, "%s",
                     protocol->model.has_velocities
                         ? "As in GPUMD, the velocities of model.xyz count instead."
                         : "A stage below draws these velocities.");
    if (!protocol->model.has_velocities)
        stages->first_temperature = stages->last_temperature = temperature;
    return VZ_OK;
}

// Each such line replaces the limit on a move, too.
static vz_status read_time_step(vz_gpumd_protocol *protocol, sequence *stages,
                                const vz_gpumd_line *line) {
    VZ_TRY(vz_gpumd_real(line, 1, "the time step", 0, 1e6, &protocol->timestep));
    stages->time_step = line;
    stages->max_move = 0;
    if (line->count > 2)
        VZ_TRY(vz_gpumd_real(line, 2, "the longest move", 1e-9, 1e3, &stages->max_move));
    return vz_gpumd_end(line, 3);
}

// GPUMD minimises at once, so the 'move' or 'add_force' of a run have no part in it.
static vz_status add_minimisation(vz_gpumd_protocol *protocol, sequence *stages,
                                  const vz_gpumd_line *first, const vz_gpumd_line *line) {
    begin_stage(protocol, stages);
    vz_gpumd_writer *to = &stages->stage;
    vz_gpumd_minimisation minimisation;
    vz_gpumd_quote(to, line);
    VZ_TRY(vz_gpumd_minimisation_read(line, to, &minimisation));
    VZ_GPUMD_REQUIRE(line, !protocol->beads, "it cannot follow path integrals");
    if (stages->has_moved && vz_gpumd_find(protocol->script, "run") > line) {
        VZ_GPUMD_REQUIRE(line, !isnan(stages->last_temperature),
                         "it stops the atoms, and no earlier thermostat tells at what temperature "
                         "they go on; give the rest a script of its own");
        stages->first_temperature = stages->last_temperature;
        vz_gpumd_note(to, "it stops the atoms, so the next run draws new velocities at %g K.",
                      stages->last_temperature);
    }
    vz_gpumd_key(
        to, "relax: {method: fire, fmax: %.12g, max_evaluations: %lld, must_converge: false%s}",
        minimisation.fmax, (long long)minimisation.steps, minimisation.cell ? ", cell: true" : "");
    if (minimisation.cell && protocol->has_pressure) {
        vz_gpumd_key(to, "pressure: 0");
        vz_gpumd_key(to, "pressure_axes: xyz");
        protocol->has_pressure_axes = false;
    }
    protocol->lengths_are_estimates |= minimisation.cell;
    const vz_gpumd_line *fix = vz_gpumd_minimisation_fix(first, line);
    if (fix) {
        stages->obeyed_fix = fix;
        vz_gpumd_quote(to, fix);
        VZ_TRY(vz_gpumd_fix(protocol, fix));
    }
    switch_off(protocol, VZ_GPUMD_MOVE + 1);
    append_stage(stages, line);
    return VZ_OK;
}

static void write_intervals(const vz_gpumd_stage *stage, vz_gpumd_writer *to) {
    vz_gpumd_key(to, "thermo_every: %lld", (long long)stage->thermo_every);
    vz_gpumd_key(to, "trajectory_every: %lld", (long long)stage->frames_every);
}

// Translates a run's lines into the present stage, in the order of the table.
static vz_status translate_lines(vz_gpumd_protocol *protocol, sequence *stages,
                                 const vz_gpumd_line *first, const vz_gpumd_line *run) {
    vz_gpumd_writer *to = &stages->stage;
    const vz_gpumd_line *ensemble = stages->ensemble;
    for (const vz_gpumd_keyword_row *row = vz_gpumd_keywords; row->translate; row++) {
        const bool is_ensemble = row->translate == vz_gpumd_ensemble;
        for (const vz_gpumd_line *line = first; line < run; line++) {
            if (!vz_gpumd_is(line, 0, row->name))
                continue;
            vz_gpumd_quote(to, line);
            VZ_GPUMD_REQUIRE(line, !is_ensemble || line == ensemble, "the run has a second one");
            const bool is_dump = strncmp(row->name, "dump_", 5) == 0;
            VZ_GPUMD_REQUIRE(line, protocol->timestep > 0 || is_dump || is_ensemble,
                             "it needs a time step above 0");
            if (!is_ensemble)
                VZ_TRY(row->translate(protocol, line));
        }
        if (is_ensemble && protocol->timestep == 0) {
            vz_gpumd_key(to, "ensemble: nve");
        } else if (is_ensemble) {
            if (ensemble < first)
                vz_gpumd_comment(to, "The ensemble of line %lld holds.",
                                 (long long)ensemble->number);
            VZ_TRY(vz_gpumd_ensemble(protocol, ensemble));
        }
    }
    return VZ_OK;
}

// A thermostat draws the first velocities at its own temperature, if the atoms are at rest.
// Otherwise they take a stage without steps.
static bool needs_velocity_stage(const vz_gpumd_protocol *protocol, const sequence *stages) {
    const bool are_at_rest = !stages->has_moved && !protocol->model.has_other_velocities;
    return !isnan(stages->first_temperature) && !protocol->beads &&
           !(are_at_rest && protocol->stage.temperature[0] == stages->first_temperature);
}

static void add_velocity_stage(vz_gpumd_protocol *protocol, sequence *stages,
                               const vz_gpumd_line *line) {
    const vz_gpumd_stage run = protocol->stage;
    begin_stage(protocol, stages);
    vz_gpumd_comment(&stages->stage, "Draws the velocities.");
    vz_gpumd_key(&stages->stage, "ensemble: nve");
    vz_gpumd_key(&stages->stage, "temperature: %.12g", stages->first_temperature);
    vz_gpumd_key(&stages->stage, "steps: 0");
    write_intervals(&run, &stages->stage);
    switch_off(protocol, VZ_GPUMD_SWITCHES);
    append_stage(stages, line);
}

static vz_status translate_run(vz_gpumd_protocol *protocol, sequence *stages,
                               const vz_gpumd_line *first, const vz_gpumd_line *run) {
    begin_stage(protocol, stages);
    vz_gpumd_stage *stage = &protocol->stage;
    VZ_GPUMD_REQUIRE(run, stages->ensemble, "no 'ensemble' comes before it");
    vz_gpumd_quote(stage->to, run);
    VZ_TRY(vz_gpumd_integer(run, 1, "the number of steps", 0, 1000000000000, &stage->steps));
    VZ_TRY(vz_gpumd_end(run, 2));
    if (protocol->timestep == 0) {
        vz_gpumd_note(stage->to, "no time passes, so the stage has no steps. Its atoms are %s.",
                      stages->has_moved ? "those of md.final.xyz" : "the first frame");
        stage->steps = 0;
    }
    vz_gpumd_key(stage->to, "steps: %lld", (long long)stage->steps);
    for (const vz_gpumd_line *line = first; line < run; line++)
        if (vz_gpumd_is(line, 0, "time_step"))
            vz_gpumd_quote(stage->to, line);
    if (protocol->timestep > 0)
        vz_gpumd_key(stage->to, "timestep: %.12g", protocol->timestep);
    if (stages->max_move > 0) {
        vz_gpumd_key(stage->to, "max_move: %.12g", stages->max_move);
        stage->set_by[VZ_GPUMD_MAX_MOVE] = stages->time_step;
        if (stages->time_step < first)
            vz_gpumd_note(stage->to, "the limit on a move holds, as GPUMD's manual says. GPUMD "
                                     "itself drops it, and keeps the length of its last step.");
    }
    VZ_TRY(translate_lines(protocol, stages, first, run));
    stages->has_classical_run |=
        protocol->timestep == 0 ||
        !(vz_gpumd_is(stages->ensemble, 1, "pimd") || vz_gpumd_is(stages->ensemble, 1, "trpmd"));
    VZ_GPUMD_REQUIRE(run, !protocol->beads || !stages->has_classical_run,
                     "path integrals and classical runs need separate scripts");
    const vz_gpumd_line *minimises = vz_gpumd_find(protocol->script, "minimize");
    const bool is_last =
        run == vz_gpumd_find(protocol->script, "run") && (!minimises || minimises < run);
    VZ_GPUMD_REQUIRE(run, protocol->timestep > 0 || !stages->has_moved || is_last,
                     "a run with the time step 0 must be the first or the last");
    write_intervals(stage, stage->to);
    return vz_gpumd_finish_transport(protocol);
}

// Only its translation tells whether a run needs a stage before it, which changes its number. It is
// then translated again.
static vz_status add_run(vz_gpumd_protocol *protocol, sequence *stages, const vz_gpumd_line *first,
                         const vz_gpumd_line *run) {
    const vz_gpumd_protocol before = *protocol;
    vz_gpumd_import *result = protocol->top->result;
    const int notes = result->notes;
    const size_t warnings = result->warnings.size, top = protocol->top->text.size;
    VZ_TRY(translate_run(protocol, stages, first, run));
    if (needs_velocity_stage(protocol, stages)) {
        add_velocity_stage(protocol, stages, run);
        memcpy(protocol->lengths, before.lengths, sizeof before.lengths);
        protocol->has_pressure = before.has_pressure;
        protocol->has_pressure_axes = before.has_pressure_axes;
        result->notes = notes;
        result->warnings.size = warnings;
        protocol->top->text.size = top;
        protocol->records = before.records;
        VZ_TRY(translate_run(protocol, stages, first, run));
    } else if (protocol->beads && !isnan(stages->first_temperature)) {
        vz_gpumd_note(&stages->stage, "the beads' velocities are drawn at their temperature.");
    }
    switch_off(protocol, VZ_GPUMD_SWITCHES);
    append_stage(stages, run);
    const vz_gpumd_stage *stage = &protocol->stage;
    stages->first_temperature = (double)NAN;
    stages->has_moved = true;
    if (!isnan(stage->temperature[1]))
        stages->last_temperature = stage->temperature[1];
    protocol->lengths_are_estimates |= stage->has_barostat;
    return VZ_OK;
}

// GPUMD divides by the volume of its box, also for a sheet or a wire.
static void write_section(const vz_gpumd_protocol *protocol) {
    const vz_cell *cell = &protocol->model.cell;
    const int periodic = vz_cell_periodic_count(cell);
    if (!protocol->measures_conductivity)
        return;
    if (periodic == 3 || periodic == 0) {
        vz_gpumd_note(protocol->top, "a conductivity refers to the volume that the atoms fill, "
                                     "without any vacuum in the box.");
        return;
    }
    const int odd =
        cell->periodic[0] == cell->periodic[1] ? 2 : cell->periodic[0] == cell->periodic[2];
    double face[3];
    vz_cross(cell->vectors[(odd + 1) % 3], cell->vectors[(odd + 2) % 3], face);
    vz_gpumd_comment(protocol->top, "As in GPUMD, a conductivity refers to the whole box.");
    vz_gpumd_key(protocol->top, "%s: %.12g", periodic == 2 ? "thickness" : "cross_section",
                 vz_cell_volume(cell) / vz_norm(periodic == 2 ? face : cell->vectors[odd]));
}

static void write_run_keys(const vz_gpumd_protocol *protocol, const sequence *stages) {
    vz_gpumd_writer *to = protocol->top;
    if (stages->seed >= 0) {
        vz_gpumd_note(to, "the seed repeats this run, but not GPUMD's random numbers.");
        vz_gpumd_key(to, "seed: %lld", (long long)stages->seed);
    }
    if (protocol->model.has_velocities)
        vz_gpumd_note(to, "if the velocities of model.xyz have a total momentum, nph and the "
                          "thermostats other than Langevin's remove it.");
    vz_gpumd_write_groups(protocol);
    write_section(protocol);
    if (protocol->beads)
        vz_gpumd_key(to, "beads: %d\ntrajectory_centroids: true", (int)protocol->beads);
    vz_gpumd_note(to, "md.h5md holds all frames, and thermo.out's columns in /thermo. 'verlitz "
                      "export md.h5md' makes XYZ of them. md.final.xyz stands for restart.xyz.");
    vz_gpumd_key(to, "trajectory_velocities: %s", protocol->stores_velocities ? "true" : "false");
    if (protocol->stores_forces)
        vz_gpumd_key(to, "trajectory_forces: true");
    if (protocol->stores_stress)
        vz_gpumd_key(to, "trajectory_stress: true");
    if (protocol->stores_heat_current)
        vz_gpumd_key(to, "heat_current: true");
    if (protocol->checkpoint_every)
        vz_gpumd_key(to, "checkpoint_every: %lld", (long long)protocol->checkpoint_every);
}

// The lines of a run wait for its end, and the others take effect at once.
static vz_status take_line(vz_gpumd_protocol *protocol, sequence *stages, const vz_gpumd_line *line,
                           const vz_gpumd_line **first) {
    VZ_GPUMD_REQUIRE(line,
                     !vz_gpumd_is(line, 0, "compute_elastic") &&
                         !vz_gpumd_is(line, 0, "compute_cohesive") &&
                         !vz_gpumd_is(line, 0, "compute_phonon"),
                     "a run file holds one command, and this one is for 'md'; give this line a "
                     "script of its own");
    if (vz_gpumd_is(line, 0, "velocity"))
        return read_velocity(protocol, stages, line);
    if (vz_gpumd_is(line, 0, "time_step"))
        return read_time_step(protocol, stages, line);
    if (vz_gpumd_is(line, 0, "minimize"))
        return add_minimisation(protocol, stages, *first, line);
    if (vz_gpumd_is(line, 0, "ensemble"))
        stages->ensemble = line;
    if (vz_gpumd_is(line, 0, "run")) {
        VZ_TRY(add_run(protocol, stages, *first, line));
        *first = line + 1;
    }
    return VZ_OK;
}

vz_status vz_gpumd_write_stages(vz_gpumd_protocol *protocol) {
    vz_gpumd_writer *to = protocol->top;
    to->result->command = "md";
    to->result->atoms = (double)protocol->model.atoms;
    for (int a = 0; a < 3; a++)
        to->result->atoms *= (double)protocol->replicas[a];
    const double temperature = protocol->model.has_velocities ? (double)NAN : USUAL_TEMPERATURE;
    VZ_AUTO(free_sequence)
    sequence stages = {.list = {.result = to->result},
                       .stage = {.indent = 4, .result = to->result},
                       .first_temperature = temperature,
                       .last_temperature = temperature,
                       .seed = -1};
    const vz_gpumd_line *first = protocol->script->lines, *end = first + protocol->script->count;
    for (const vz_gpumd_line *line = first; line < end; line++)
        VZ_TRY(take_line(protocol, &stages, line, &first));
    VZ_REQUIRE(stages.has_moved, "%s has no 'run'", protocol->script->path);
    VZ_GPUMD_REQUIRE(protocol->tensor_model,
                     !protocol->tensor_model ||
                         (protocol->records && !vz_gpumd_is(protocol->records, 0, "compute_dpdt")),
                     "a second one needs a run with 'dump_dipole' or 'dump_polarizability'");
    write_run_keys(protocol, &stages);
    vz_buffer_print(&to->text, "\nstages:%s", stages.list.text.data);
    for (const vz_gpumd_line *line = first; line < end; line++)
        if (!vz_gpumd_is(line, 0, "minimize") && !vz_gpumd_is(line, 0, "velocity") &&
            line != stages.obeyed_fix) {
            vz_gpumd_quote(to, line);
            vz_gpumd_note(to, "no run follows it, so it has no effect, as in GPUMD.");
        }
    return VZ_OK;
}
