#include "cli/commands/forces.h"

#include "cli/frame_queue.h"
#include "descriptors/force_errors.h"
#include "descriptors/tensors.h"
#include "measure/label_errors.h"
#include "system/observe.h"
#include "system/precision/report.h"

#include <string.h>

typedef struct {
    cli_force_settings forces;
    bool descriptors, atom_stress, force_error;
    const char *label_keys[VZ_LABEL_KINDS];
    const vz_node *precision_report;
    cli_output_settings file;
    vz_compute compute;
} settings;

#define LABEL_KEY(name, label) name "_key", VZ_OPTION_TEXT, offsetof(settings, label_keys[label])

static const vz_option options[] = {
    VZ_KEYS_OF(settings, forces, cli_force_options),
    {"descriptors", VZ_OPTION_BOOL, offsetof(settings, descriptors),
     "Also write a neural model's inputs, as the column 'descriptors'.", .fallback = "false"},
    {"atom_stress", VZ_OPTION_BOOL, offsetof(settings, atom_stress),
     "Also write each atom's stress times its volume, in eV, as the column 'atom_stress'.",
     .fallback = "false"},
    {"force_error", VZ_OPTION_BOOL, offsetof(settings, force_error),
     "Also write an estimate of each atom's force error, in eV/Å, as the column 'force_error'.",
     .fallback = "false"},
    {LABEL_KEY("energy", VZ_LABEL_ENERGY),
     .help = "The label with which to compare the energy, if it has none of the usual names."},
    {LABEL_KEY("forces", VZ_LABEL_FORCES), .help = "Likewise for the forces."},
    {LABEL_KEY("virial", VZ_LABEL_VIRIAL), .help = "Likewise for the virial."},
    {LABEL_KEY("stress", VZ_LABEL_STRESS), .help = "Likewise for a stress, in the virial's place."},
    {"precision_report", VZ_OPTION_NODE, offsetof(settings, precision_report),
     "Print the errors of number formats against double precision, as in [mixed,float24,fixed32]."},
    VZ_KEYS_OF(settings, file, cli_output_options),
    VZ_KEYS_OF(settings, compute, cli_compute_options),
    {0}};

typedef struct {
    int64_t atoms, first_outside;
    double energy, largest_force;
    double tensor[9]; // of a model that predicts one
    vz_label_errors errors;
} frame_result;

typedef struct {
    vz_comm comm;
    const settings *keys;
    const vz_monitor *monitor;
    vz_potential potential;
    bool has_told_excursion;
    vz_text_output output;
    vz_precision_report *report; // frames add to it, and so must come one at a time
    vz_force_errors estimator;
    vz_labels labels; // which are wanted
    vz_label_errors errors;
    int64_t frames;
    frame_result last;
} evaluation;

static vz_describer describer_of(const evaluation *job) {
    return (vz_describer){vz_neural_of(&job->potential), job->keys->compute.simd,
                          job->keys->compute.precision};
}

// The caller frees the values.
static vz_status find_descriptors(const evaluation *job, vz_comm comm, const vz_structure *atoms,
                                  double **values, vz_xyz_extra *column) {
    const vz_describer describer = describer_of(job);
    const int inputs = describer.neural->model.network.widths[0];
    VZ_TRY(vz_descriptors(comm, &describer, atoms, values));
    *column = (vz_xyz_extra){"descriptors", inputs, *values, (size_t)inputs};
    return VZ_OK;
}

static vz_status write_tensor(const evaluation *job, const cli_frame *frame, frame_result *result) {
    const vz_describer describer = describer_of(job);
    const vz_structure *atoms = &frame->structure;
    VZ_TRY(vz_tensor_predict(frame->comm, &describer, atoms, result->tensor));
    vz_xyz_extra columns[2] = {{0}};
    VZ_AUTO_FREE double *descriptors = NULL;
    if (job->keys->descriptors)
        VZ_TRY(find_descriptors(job, frame->comm, atoms, &descriptors, columns));
    VZ_AUTO(vz_buffer_free) vz_buffer pair = {0};
    vz_xyz_print_array(&pair, job->potential.terms->predicts, result->tensor,
                       vz_tensor_size(describer.neural->model.target));
    vz_xyz_write(frame->output, atoms, pair.data + 1, columns);
    result->atoms = atoms->total;
    result->first_outside = INT64_MAX;
    return VZ_OK;
}

static vz_status write_frame(const evaluation *job, const cli_frame *frame, vz_system *system,
                             frame_result *result) {
    VZ_AUTO(vz_structure_free) vz_structure atoms = vz_system_collect(system);
    atoms.custom = vz_custom_copy(&frame->structure.custom);
    vz_xyz_extra columns[CLI_MORE_COLUMNS] = {{0}}, *column = columns;
    VZ_AUTO_FREE vz_atom_charges *charges = NULL;
    const vz_describer of_charges = {vz_charge_model_of(&job->potential), job->keys->compute.simd,
                                     job->keys->compute.precision};
    VZ_TRY(cli_add_predicted_charges(system, &of_charges, &atoms, &charges, &column));
    VZ_AUTO_FREE double *stresses =
        job->keys->atom_stress ? vz_system_collect_stresses(system, false) : NULL;
    if (stresses)
        *column++ = (vz_xyz_extra){"atom_stress", 9, stresses, 9};
    VZ_AUTO_FREE double *descriptors = NULL;
    if (job->keys->descriptors)
        VZ_TRY(find_descriptors(job, frame->comm, &atoms, &descriptors, column++));
    VZ_AUTO_FREE double *estimates = NULL;
    if (job->keys->force_error) {
        VZ_TRY(vz_error_context(
            vz_force_errors_estimate(frame->comm, &job->estimator, &atoms, &estimates),
            "force_error"));
        *column = (vz_xyz_extra){"force_error", 1, estimates, 1};
    }
    result->largest_force = cli_write_evaluated(frame->output, system, &atoms, columns);
    result->atoms = atoms.total;
    result->energy = vz_system_totals(system).energy;
    return VZ_OK;
}

static vz_status in_frame(const evaluation *job, const cli_frame *frame, vz_status status) {
    const char *name = vz_source_name(&job->keys->forces.source);
    return frame->number > 0
               ? vz_error_context(status, "%s, frame %lld", name, (long long)frame->number)
               : vz_error_context(status, "%s", name);
}

static vz_status create_system(const evaluation *job, cli_frame *frame, vz_system *system) {
    const vz_system_settings engine = {job->keys->compute.simd, job->keys->compute.precision,
                                       .device = job->keys->compute.accelerator,
                                       .atom_virials = job->keys->atom_stress,
                                       .allows_overlaps = true};
    vz_status status = vz_precision_report_add(frame->comm, &job->potential, &engine,
                                               &frame->structure, job->report);
    if (status == VZ_OK)
        status = vz_system_create(frame->comm, &job->potential, &engine, &frame->structure, system);
    return in_frame(job, frame, status);
}

static vz_status evaluate(const void *context, cli_frame *frame, void *filled) {
    const evaluation *job = context;
    frame_result *result = filled;
    if (job->potential.terms->predicts)
        return in_frame(job, frame, write_tensor(job, frame, result));
    VZ_AUTO(vz_system_free) vz_system system = {0};
    VZ_TRY(create_system(job, frame, &system));
    if (job->frames == 0)
        vz_term_list_tell_left_out(vz_system_terms(&system), job->monitor);
    result->first_outside = cli_first_outside(&system, &job->potential);
    vz_label_errors_add(&result->errors, &system, &frame->labels, frame->number);
    return write_frame(job, frame, &system, result);
}

static void tally(void *context, int64_t number, const void *result) {
    evaluation *job = context;
    job->frames++;
    job->last = *(const frame_result *)result;
    cli_tell_outside(&job->potential, number, job->last.first_outside, &job->has_told_excursion);
    vz_label_errors_merge(&job->errors, &job->last.errors);
}

// A map of build keys, or the frame that the user has named.
static vz_status load_one(const evaluation *job, cli_frame *frame) {
    const vz_source_settings *source = &job->keys->forces.source;
    if (!source->structure || !source->structure->path)
        return vz_source_load(job->comm, source, job->keys->compute.seed, &frame->structure);
    VZ_AUTO(vz_structure_file_close) vz_structure_file file = {0};
    VZ_TRY(vz_source_open(job->comm, source->structure->path, &source->reading, &file));
    file.hints.custom = VZ_LASTING_CUSTOM_DATA;
    file.hints.labels = &frame->labels;
    VZ_TRY(vz_structure_file_pick(&file, frame->number, &frame->structure, NULL));
    frame->number += frame->number < 0 ? file.frames : 0;
    return VZ_OK;
}

static vz_status evaluate_all(evaluation *job) {
    const vz_source_settings *source = &job->keys->forces.source;
    if (source->structure && source->structure->path && source->reading.frame == VZ_UNSET) {
        // Other potentials take less time for a small frame than reading it does.
        const bool deals_out = vz_potential_passes_messages(&job->potential) &&
                               !job->keys->compute.accelerator && job->report->count == 0;
        const cli_frame_job frames = {source,
                                      .last = INT64_MAX,
                                      .labels = &job->labels,
                                      .deals_out = deals_out,
                                      .output = &job->output,
                                      .context = job,
                                      .work = evaluate,
                                      .result_size = sizeof(frame_result),
                                      .tally = tally};
        return cli_work_through_frames(job->comm, &frames);
    }
    VZ_AUTO(cli_frame_free)
    cli_frame frame = {source->reading.frame, job->comm, .labels = job->labels,
                       .output = &job->output};
    frame_result result = {0};
    VZ_TRY(load_one(job, &frame));
    VZ_TRY(evaluate(job, &frame, &result));
    tally(job, frame.number, &result);
    return VZ_OK;
}

static void note_unmet_keys(const evaluation *job) {
    for (int kind = 0; kind <= VZ_LABEL_STRESS; kind++) {
        const char *wanted = job->labels.wanted[kind];
        if (wanted && job->errors.of[VZ_MIN(kind, VZ_LABEL_VIRIAL)].frames == 0)
            cli_note("%s_key: no frame has '%s'", vz_label_words[kind], wanted);
    }
}

static vz_status check_tensor_keys(const settings *keys, const vz_term *model) {
    const char *key = keys->atom_stress        ? "atom_stress"
                      : keys->force_error      ? "force_error"
                      : keys->precision_report ? "precision_report"
                                               : NULL;
    VZ_REQUIRE(!key, "%s: %s predicts the %s, and gives no forces", key, model->name,
               model->predicts);
    return VZ_OK;
}

static void print_last_frame(const evaluation *job, const char *path) {
    const frame_result *last = &job->last;
    const char *predicts = job->potential.terms->predicts;
    vz_compute used = job->keys->compute;
    used.accelerator = predicts ? NULL : used.accelerator; // the CPU finds the tensors
    cli_print_device(job->comm, &used);
    cli_print("%s: %lld frame%s %lld atoms, ", path, (long long)job->frames,
              job->frames == 1 ? " of" : "s; the last has", (long long)last->atoms);
    if (!predicts) {
        cli_print("energy %.8f eV, largest force %.6f eV/Å\n", last->energy, last->largest_force);
        return;
    }
    cli_print("%s", predicts);
    for (int n = 0; n < vz_tensor_size(vz_neural_of(&job->potential)->model.target); n++)
        cli_print(" %.6f", last->tensor[n]);
    cli_print("\n");
}

static void release(evaluation *job) {
    vz_force_errors_free(&job->estimator);
    vz_potential_free(&job->potential);
}

static vz_status run(vz_comm comm, void *filled, const vz_node *given) {
    settings *keys = filled;
    VZ_TRY(cli_prepare(comm, &keys->compute));
    VZ_TRY(cli_check_ending(&keys->file, ".xyz"));
    VZ_AUTO_FREE char *path = cli_output_path(&keys->file, &cli_eval, ".xyz");
    VZ_TRY(CLI_CLAIM(comm, given, keys->file, {path, VZ_FILE_PLAIN}));
    VZ_AUTO(vz_precision_report_free) vz_precision_report report = {0};
    VZ_AUTO(release) evaluation job = {comm, keys, cli_progress_start(), .report = &report};
    VZ_TRY(vz_potential_load_any(comm, keys->forces.potential, &job.potential));
    if (job.potential.terms->predicts)
        VZ_TRY(check_tensor_keys(keys, job.potential.terms));
    VZ_REQUIRE(!keys->descriptors || vz_neural_of(&job.potential),
               "descriptors: %s is not a neural model", job.potential.name);
    if (keys->force_error)
        VZ_TRY(vz_error_context(
            vz_comm_agree(comm, vz_force_errors_open(&job.potential, keys->compute.simd,
                                                     keys->compute.precision, &job.estimator)),
            "force_error"));
    job.labels.is_lenient = true;
    memcpy((void *)job.labels.wanted, (const void *)keys->label_keys, sizeof keys->label_keys);
    if (keys->precision_report)
        VZ_TRY(vz_precision_report_plan(keys->precision_report, &job.potential, &report));
    VZ_TRY(vz_text_output_open(comm, path, &job.output));
    VZ_TRY(vz_text_output_close(&job.output, evaluate_all(&job)));

    vz_comm_reduce_reals(comm, VZ_GREATEST, &job.last.largest_force, 1);
    print_last_frame(&job, path);
    VZ_AUTO(vz_buffer_free) vz_buffer table = {0};
    vz_label_errors_print(&job.errors, &table);
    if (report.count > 0)
        vz_precision_report_print(&report, &table);
    if (table.size > 0)
        cli_print("%s", table.data);
    note_unmet_keys(&job);
    return VZ_OK;
}

const cli_command cli_eval = {
    .name = "eval",
    .summary = "Computes the energy, forces and virial of every frame, and writes NAME.xyz.",
    .example = "structure=au147.xyz potential=nep.txt output=forces",
    .options = options,
    .settings_size = sizeof(settings),
    .run = run,
};
