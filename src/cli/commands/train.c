#include "cli/command.h"

#include "train/train.h"

typedef struct {
    vz_train_settings train;
    double walltime;
    cli_output_settings file;
    vz_compute compute;
} settings;

static const vz_option options[] = {
    VZ_KEYS_OF(settings, train, vz_train_options),
    {"walltime", VZ_OPTION_DURATION, offsetof(settings, walltime),
     .help = "Stop with the best model so far, a checkpoint and status 75 after this long."},
    VZ_KEYS_OF(settings, file, cli_output_options),
    {"device", VZ_OPTION_CHOICE, offsetof(settings, compute.device), "Both mean the CPU.",
     .fallback = "auto", .choices = (const char *const[]){"auto", "cpu", NULL}},
    VZ_KEYS_OF(settings, compute, vz_processor_options),
    VZ_KEYS_OF(settings, compute, vz_seed_options),
    {0}};

static void print_plan(const vz_train *train) {
    const vz_dataset *data = &train->data;
    const vz_train_progress *progress = &train->progress;
    VZ_AUTO_FREE char *elements = vz_types_names(&data->types);
    VZ_AUTO_FREE char *description = vz_model_describe(&train->neural.model);
    cli_print("data       %zu frames, %lld atoms of %s; labelled%s%s\n", data->all.count,
              (long long)vz_frame_set_atoms(data->all), elements,
              train->request.settings->data.teacher ? "" : " with", data->label_names.data);
    if (data->unused_names.size > 0)
        cli_print("unused    %s\n", data->unused_names.data);
    if (train->neural.model.target == VZ_PREDICTS_ENERGY) {
        VZ_AUTO_FREE char *lone = vz_lone_atoms_describe(&train->lone, &data->types);
        cli_print("lone atom  %s\n", lone);
    }
    cli_print("model      %s; %zu parameters\n", description, train->parameters.count);
    if (train->ensemble.size > 0)
        cli_print("ensemble   %lld of %lld members fitted%s\n", (long long)train->ensemble.fitted,
                  (long long)train->ensemble.size,
                  train->ensemble.is_tentative ? "; the first shows whether the others pay" : "");
    cli_print("fit        steps %lld to %lld of %lld atoms%s, seed=%lld\n",
              (long long)progress->step, (long long)progress->steps, (long long)progress->batch,
              train->resumed ? " (resumed)" : "", (long long)progress->seed);
}

static void print_errors(const vz_train *train) {
    cli_print("\nthe best model is that of step %lld of %lld taken\n\n",
              (long long)train->progress.best_step, (long long)train->progress.step);
    const vz_model *model = &train->neural.model;
    const bool is_tensor = model->target != VZ_PREDICTS_ENERGY;
    const vz_quantity first = is_tensor ? VZ_VIRIALS : VZ_ENERGIES,
                      last = train->data.has_born_charges ? VZ_BORN_CHARGES : VZ_VIRIALS;
    if (is_tensor)
        cli_print("%-18s   %s per atom, in thousandths of the labels' unit\n", "",
                  vz_model_targets[model->target]);
    else
        cli_print("%-18s   energy, meV/atom       force, meV/Å   virial, meV/atom%s\n", "",
                  last == VZ_BORN_CHARGES ? "      Born, 0.001 e" : "");
    cli_print("%-11s %6s", "set", "frames");
    for (vz_quantity q = first; q <= last; q++)
        cli_print(" %9s %8s", "RMSE", "MAE");
    for (int set = 0; set < VZ_SETS; set++) {
        if (train->data.sets[set].count == 0)
            continue;
        cli_print("\n%-11s %6zu", vz_set_names[set], train->data.sets[set].count);
        for (vz_quantity q = first; q <= last; q++) {
            const vz_error_sums *sums = &train->errors[set].of[q];
            if (sums->count > 0)
                cli_print(" %9.2f %8.2f", 1e3 * vz_errors_rms(&train->errors[set], q),
                          1e3 * sums->absolute / sums->count);
            else
                cli_print(" %9s %8s", "-", "-");
        }
    }
    if (train->data.has_born_charges)
        cli_print("\n\nε∞ is %.4g", pow(*model->born_scale, 2));
    cli_print("\n\nwrote %s and %s\n", train->request.output, train->paths.plot);
}

static vz_status run(vz_comm comm, void *filled, const vz_node *given) {
    settings *keys = filled;
    vz_compute *compute = &keys->compute;
    const vz_monitor *monitor = cli_monitor_start(keys->walltime);
    compute->device = VZ_DEVICE_CPU;
    VZ_TRY(cli_prepare(comm, compute));
    VZ_AUTO_FREE char *output = cli_output_path(&keys->file, &cli_train, ".model");
    const vz_train_request request = {.settings = &keys->train,
                                      .given = given,
                                      .monitor = monitor,
                                      .output = output,
                                      .overwrite = keys->file.overwrite,
                                      .seed_drawn = compute->seed_drawn,
                                      .seed = compute->seed,
                                      .simd = compute->simd,
                                      .precision = compute->precision};
    VZ_AUTO(vz_train_free) vz_train train = {0};
    VZ_TRY(vz_train_start(comm, &request, &train));
    cli_print_device(comm, compute);
    print_plan(&train);
    const vz_status status = vz_train_run(&train);
    if (status == VZ_OK || status == VZ_STOPPED)
        print_errors(&train);
    return status;
}

const cli_command cli_train = {
    .name = "train",
    .summary = "Fits a neural potential, on the CPU only; writes NAME.model, .parity.svg and "
               ".training.txt.",
    .example = "data=train.xyz test=test.xyz model=nep output=copper",
    .options = options,
    .settings_size = sizeof(settings),
    .run = run,
};
