#include "cli/commands/forces.h"

#include "cli/frame_queue.h"
#include "io/restart.h"

#include <stdio.h>

typedef struct {
    cli_force_settings forces;
    vz_reals frames;
    vz_relax_settings relax;
    vz_md_settings md;
    double walltime;
    cli_output_settings file;
    vz_compute compute;
} settings;

static const vz_option options[] = {
    VZ_KEYS_OF(settings, forces, cli_force_options),
    {"frames", VZ_OPTION_INTEGERS, offsetof(settings, frames),
     "Relax many frames: the first, from 0, or [first,last]; -1 is the file's last. frames=0 takes "
     "all.",
     .longest = 2, .most = 1e15},
    VZ_KEYS_OF(settings, relax, vz_relax_options),
    VZ_KEYS_OF(settings, md, vz_md_relaxing_options),
    {"walltime", VZ_OPTION_DURATION, offsetof(settings, walltime),
     .help = "Stop with a checkpoint and status 75 after this long."},
    VZ_KEYS_OF(settings, file, cli_output_options),
    VZ_KEYS_OF(settings, compute, cli_compute_options),
    {0}};

static vz_status write_relaxed(const vz_md *md, vz_text_output *output) {
    VZ_AUTO(vz_structure_free) vz_structure atoms = vz_md_collect(md);
    atoms.has_velocities = atoms.is_random = false;
    vz_xyz_extra columns[CLI_MORE_COLUMNS] = {{0}}, *column = columns;
    VZ_AUTO_FREE vz_atom_charges *charges = NULL;
    const vz_describer describer = {vz_charge_model_of(md->request.potential), md->request.simd,
                                    md->request.precision};
    VZ_TRY(cli_add_predicted_charges(&md->system, &describer, &atoms, &charges, &column));
    cli_write_evaluated(output, &md->system, &atoms, columns);
    return VZ_OK;
}

static vz_status relax_one(vz_comm comm, const settings *keys, const vz_md_request *request,
                           const char *path) {
    VZ_AUTO(vz_md_free) vz_md md = {0};
    VZ_TRY(vz_md_open(comm, request, &md));
    VZ_TRY(vz_md_start(&md));
    if (!md.resumed) // an older result must not pass for this one, or keep it from resuming
        vz_output_remove(comm, path);
    cli_print_device(comm, &keys->compute);
    cli_print("structure  %s, %lld atoms, seed=%lld%s\n", md.formula,
              (long long)md.system.whole.total, (long long)md.state.seed,
              md.resumed ? " (resumed)" : "");
    VZ_TRY(vz_md_run(&md));
    vz_text_output output;
    VZ_TRY(vz_text_output_open(comm, path, &output));
    VZ_TRY(vz_text_output_close(&output, write_relaxed(&md, &output)));
    vz_restart_remove(comm, md.paths.checkpoint);
    cli_print("%s: %s", path, md.summary.data);
    return VZ_OK;
}

// The frames of `frames` run side by side, in silence and without checkpoints.
typedef struct {
    const vz_md_request *request;
    int64_t done;
    bool has_told_excursion;
} series;

typedef struct {
    int64_t first_outside;
    char summary[256];
} frame_result;

static const vz_monitor *console;

static bool should_stop(void) {
    bool stops;
#pragma omp critical(console)
    stops = console->should_stop();
    return stops;
}

static vz_status relax_silently(const series *job, cli_frame *frame, frame_result *result) {
    vz_monitor silent = vz_silent_monitor;
    silent.should_stop = should_stop;
    if (vz_comm_any(frame->comm, should_stop()))
        return VZ_STOPPED;
    vz_source_settings source = *job->request->source;
    source.reading.frame = frame->number; // a group may be chosen by one of its columns
    vz_md_request request = *job->request;
    request.source = &source;
    request.atoms = &frame->structure;
    request.monitor = &silent;
    request.writes_nothing = true;
    VZ_AUTO(vz_md_free) vz_md md = {0};
    VZ_TRY(vz_md_open(frame->comm, &request, &md));
    VZ_TRY(vz_md_start(&md));
    if (job->done == 0)
        vz_term_list_tell_left_out(vz_system_terms(&md.system), console);
    VZ_TRY(vz_md_run(&md));
    VZ_TRY(write_relaxed(&md, frame->output));
    result->first_outside = cli_first_outside(&md.system, request.potential);
    snprintf(result->summary, sizeof result->summary, "%.100s %s", md.formula, md.summary.data);
    return VZ_OK;
}

static vz_status relax_frame(const void *job, cli_frame *frame, void *result) {
    const vz_status status = relax_silently(job, frame, result);
    return status == VZ_STOPPED ? VZ_FAIL(status, "stopped in frame %lld", (long long)frame->number)
                                : vz_error_context(status, "frame %lld", (long long)frame->number);
}

static void tally(void *context, int64_t number, const void *filled) {
    series *job = context;
    const frame_result *result = filled;
    job->done++;
    cli_print("frame %-4lld %s", (long long)number, result->summary);
    cli_tell_outside(job->request->potential, number, result->first_outside,
                     &job->has_told_excursion);
}

static vz_status choose_frames(const settings *keys, cli_frame_job *frames) {
    const vz_source_settings *source = frames->source = &keys->forces.source;
    VZ_REQUIRE(source->structure && source->structure->path, "frames: 'structure' must be a file");
    VZ_REQUIRE(source->reading.frame == VZ_UNSET, "give only one of 'frame' and 'frames'");
    VZ_REQUIRE(!keys->md.resume,
               "resume: 'frames' writes no checkpoints; start at a later frame instead");
    const int64_t last = keys->frames.count == 2 ? (int64_t)keys->frames.values[1] : -1;
    frames->first = (int64_t)keys->frames.values[0];
    frames->last = last == -1 ? INT64_MAX : last;
    VZ_REQUIRE(frames->first >= 0 && frames->first <= frames->last,
               "frames: expected a first frame from 0 on, and a last that is -1 or not before it");
    return VZ_OK;
}

// The frames before one that fails or is stopped are kept.
static vz_status relax_many(vz_comm comm, const settings *keys, const vz_md_request *request,
                            const char *path) {
    console = request->monitor;
    series job = {request};
    vz_text_output output;
    cli_frame_job frames = {.deals_out = !request->device,
                            .output = &output,
                            .context = &job,
                            .work = relax_frame,
                            .result_size = sizeof(frame_result),
                            .tally = tally};
    VZ_TRY(choose_frames(keys, &frames));
    VZ_TRY(vz_text_output_open(comm, path, &output));
    cli_print_device(comm, &keys->compute);
    const vz_status status = cli_work_through_frames(comm, &frames);
    VZ_AUTO_FREE char *message = vz_format("%s", vz_error_message());
    VZ_TRY(vz_text_output_close(&output, job.done > 0 ? VZ_OK : status));
    const long long first = frames.first, last = first + job.done - 1;
    if (status != VZ_OK)
        return VZ_FAIL(status, "%s; %s has frames %lld to %lld", message, path, first, last);
    cli_print("%s: relaxed frames %lld to %lld\n", path, first, last);
    return VZ_OK;
}

static vz_status run(vz_comm comm, void *filled, const vz_node *given) {
    settings *keys = filled;
    const vz_monitor *monitor = cli_monitor_start(keys->walltime);
    VZ_TRY(cli_prepare(comm, &keys->compute));
    VZ_TRY(cli_check_ending(&keys->file, ".xyz"));
    VZ_AUTO_FREE char *path = cli_output_path(&keys->file, &cli_relax, ".xyz");
    VZ_TRY(CLI_CLAIM(comm, given, keys->file, {path, VZ_FILE_PLAIN}));

    VZ_AUTO(vz_potential_free) vz_potential potential = {0};
    VZ_TRY(vz_potential_load(comm, keys->forces.potential, &potential));
    // Relaxation has its own checkpoint names, apart from those of an md run with the same output.
    VZ_AUTO_FREE char *stem = cli_sibling_path(path, ".relax");
    vz_md_request request = vz_md_request_on(&keys->compute, &keys->forces.source, given);
    request.settings = &keys->md;
    request.relax = &keys->relax;
    request.potential = &potential;
    request.monitor = monitor;
    request.overwrite = keys->file.overwrite;
    request.output = stem;
    return (keys->frames.count ? relax_many : relax_one)(comm, keys, &request, path);
}

const cli_command cli_relax = {
    .name = "relax",
    .summary =
        "Relaxes a structure, by default a file's last frame, and writes NAME.xyz as eval does.",
    .example = "structure=au147.xyz potential=gupta fmax=0.001 output=relaxed",
    .options = options,
    .settings_size = sizeof(settings),
    .run = run,
};
