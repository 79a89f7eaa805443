#include "cli/commands/forces.h"

#include "cli/profile.h"
#include "cli/stop.h"
#include "md/replicas/replicas.h"
#include "md/thermo/material.h"

#include <string.h>

typedef struct {
    cli_force_settings forces;
    vz_md_settings md;
    double walltime;
    bool profile;
    cli_output_settings file;
    vz_compute compute;
} settings;

static const vz_option options[] = {
    VZ_KEYS_OF(settings, forces, cli_force_options),
    VZ_KEYS_OF(settings, md, vz_md_options),
    {"walltime", VZ_OPTION_DURATION, offsetof(settings, walltime),
     .help = "Stop with a checkpoint and status 75 after this long, as in 90s, 10min or 1:30:00."},
    VZ_KEYS_OF(settings, profile, cli_profile_options),
    VZ_KEYS_OF(settings, file, cli_output_options),
    VZ_KEYS_OF(settings, compute, cli_compute_options),
    {0}};

static void print_plan(const vz_md *md) {
    const vz_stage_settings *keys = &md->stage->keys;
    cli_print("potential  %s: %s\n", md->request.potential->name,
              md->request.potential->description);
    cli_print("structure  %s, %lld atoms, %lld degrees of freedom\n", md->formula,
              (long long)md->system.whole.total, (long long)md->degrees_of_freedom);
    VZ_AUTO_FREE char *kind =
        md->plan.settings->stages
            ? vz_format("%d stage%s", md->plan.count, md->plan.count == 1 ? "" : "s")
            : vz_format("%s", vz_ensemble_names[keys->ensemble]);
    cli_print("run        %s, steps %lld to %lld", kind, (long long)md->first_step,
              (long long)md->plan.steps);
    if (!md->plan.settings->stages)
        cli_print(" of %s%g fs", keys->max_move > 0 ? "at most " : "", keys->timestep);
    cli_print("%s, seed=%lld\n", md->resumed ? " (resumed)" : "", (long long)md->state.seed);
}

static void print_summary(vz_comm comm, const vz_md *md, double first_time, vz_status status) {
    const vz_thermo *end = &md->thermo;
    const double atoms = (double)md->system.whole.total;
    if (md->summary.size > 0)
        cli_print("\n%s", md->summary.data);
    cli_print("\nstep %lld: %.1f K, potential energy %.6f eV per atom", (long long)end->step,
              end->temperature, end->potential_energy / atoms);
    if (status == VZ_OK && vz_cell_has_stress(&md->system.whole.cell))
        cli_print(", pressure %.4f GPa", end->pressure);
    if (status == VZ_OK && !isnan(vz_md_density(md)))
        cli_print(", density %.5g g/cm³", vz_md_density(md));
    cli_print("\n");
    if (!md->stage->relaxes)
        cli_print("the conserved energy has changed by %.2g eV per atom\n",
                  (end->conserved_energy - md->state.first_energy) / atoms);

    const double steps = (double)(end->step - md->first_step);
    if (steps > 0) {
        const double seconds = cli_print_phases(comm, &md->timer);
        cli_print("\n%.0f atom-steps/s, %.5g ns/day, new neighbour lists every %.0f steps\n",
                  atoms * steps / seconds, (end->time - first_time) * 1e-6 * 86400 / seconds,
                  steps / (double)md->searches);
    }
    cli_print("wrote %s and %s\n", md->paths.trajectory,
              status == VZ_OK ? md->paths.final : md->paths.checkpoint);
}

static void print_measurement(const char *name, vz_coefficient quantity,
                              const vz_measurement *found) {
    VZ_AUTO(vz_buffer_free) vz_buffer text = {0};
    vz_measurement_print(quantity, found, &text);
    cli_print("  %s %s", name, text.data);
}

static void print_mean(const vz_replicas *replicas, vz_coefficient quantity) {
    VZ_AUTO_FREE vz_measurement *measured = VZ_NEW(vz_measurement, replicas->count);
    int count = 0;
    for (const vz_replica_result *end = replicas->results;
         end < replicas->results + replicas->count; end++)
        if (end->step > 0 && !isnan(end->measured[quantity].value))
            measured[count++] = end->measured[quantity];
    if (count < 2)
        return;
    const vz_measurement mean = vz_measurement_mean(measured, count);
    VZ_AUTO(vz_buffer_free) vz_buffer text = {0};
    const bool is_result = vz_measurement_print(quantity, &mean, &text);
    if (count < replicas->count)
        vz_buffer_print(&text, " (from %d of the %d replicas)", count, replicas->count);
    vz_buffer_print(&text, "\n");
    if (is_result)
        vz_measurement_print_outlook(&mean, &text);
    cli_print("mean %s %s", vz_coefficient_names[quantity], text.data);
}

static void print_replicas(const vz_replicas *replicas) {
    cli_print("\n%7s %16s %12s %10s %14s\n", "replica", "seed", "step", "K", "eV per atom");
    for (int r = 0; r < replicas->count; r++) {
        const vz_replica_result *end = &replicas->results[r];
        if (end->energy == 0 && end->step == 0 && end->is_complete == 0)
            continue;
        cli_print("%7d %16.0f %12.0f %10.1f %14.6f", r, end->seed, end->step, end->temperature,
                  end->energy);
        for (vz_coefficient q = 0; q < VZ_COEFFICIENTS; q++)
            if (!isnan(end->measured[q].value))
                print_measurement(q == VZ_THERMAL_CONDUCTIVITY ? "conductivity"
                                                               : vz_coefficient_names[q],
                                  q, &end->measured[q]);
        cli_print("%s%s\n", end->has_left_range != 0 ? "  (left the potential's range)" : "",
                  end->is_complete != 0 ? "" : "  (not complete)");
    }
    for (vz_coefficient q = 0; q < VZ_COEFFICIENTS && replicas->differ_only_in_seed; q++)
        print_mean(replicas, q);
}

static void print_beads(const vz_replicas *beads, double seconds, vz_status status) {
    const vz_replica_result *end = beads->results;
    cli_print("run        %d beads, seed=%.0f\n", beads->count, end->seed);
    if (status == VZ_FAILED)
        return;
    cli_print("\n%s\n%.0f atom-steps/s over all beads\nwrote %s.h5md and %s.%s\n",
              beads->report.size > 0 ? beads->report.data : "", beads->atom_steps / seconds,
              beads->stem, beads->stem, status == VZ_OK ? "final.xyz" : "checkpoint.h5");
}

static vz_status run_replicas(vz_comm comm, const settings *keys, const vz_md_request *request) {
    VZ_REQUIRE(!keys->profile, "profile: describes one run, not %s",
               keys->md.beads ? "beads" : "replicas");
    cli_stop_share(comm);
    const double start = vz_clock();
    VZ_AUTO(vz_replicas_free) vz_replicas replicas = {0};
    const vz_status status = vz_replicas_run(comm, request, &replicas);
    if (status == VZ_BAD_INPUT)
        return status;
    cli_print_device(comm, &keys->compute);
    cli_print("potential  %s: %s\n", request->potential->name, request->potential->description);
    if (keys->md.beads) {
        print_beads(&replicas, vz_clock() - start, status);
        return status;
    }
    print_replicas(&replicas);
    if (replicas.report.size > 0)
        cli_print("\n%s", replicas.report.data);
    cli_print("\n%.0f atom-steps/s in all\nwrote the files of %s.0 to %s.%d\n",
              replicas.atom_steps / (vz_clock() - start), replicas.stem, replicas.stem,
              replicas.count - 1);
    return status;
}

static vz_status run_alone(vz_comm comm, const settings *keys, const vz_md_request *request) {
    VZ_AUTO(vz_md_free) vz_md md = {0};
    VZ_TRY(vz_md_open(comm, request, &md));
    VZ_AUTO_FREE char *profile = cli_sibling_path(md.paths.trajectory, CLI_PROFILE_ENDING);
    const vz_claim claim = {comm, request->given, request->overwrite, md.resumed};
    VZ_TRY(VZ_CLAIM(claim, {keys->profile ? profile : NULL, VZ_FILE_MD_PROFILE}));
    VZ_TRY(vz_md_start(&md));
    cli_print_device(comm, &keys->compute);
    print_plan(&md);
    const double first_time = md.thermo.time;
    const vz_status status = vz_md_run(&md);
    if (status != VZ_OK && status != VZ_STOPPED)
        return status;
    if (status == VZ_OK)
        vz_md_summarise_dilution(&md);
    print_summary(comm, &md, first_time, status);
    const double atoms = (double)md.system.whole.total;
    const double steps = (double)(md.state.step - md.first_step);
    if (keys->profile)
        VZ_TRY(cli_profile_write(comm, md.paths.trajectory, &md.timer, VZ_PHASE_OUTPUT,
                                 (cli_profile){.size = atoms,
                                               .steps = steps,
                                               .work = atoms * steps,
                                               .list_builds = (double)md.searches,
                                               .products = (double)NAN}));
    return status;
}

static vz_status run(vz_comm comm, void *filled, const vz_node *given) {
    settings *keys = filled;
    const vz_monitor *monitor = cli_monitor_start(keys->walltime);
    VZ_TRY(cli_prepare(comm, &keys->compute));
    VZ_AUTO(vz_potential_free) vz_potential potential = {0};
    VZ_TRY(vz_potential_load(comm, keys->forces.potential, &potential));
    VZ_AUTO_FREE char *output = cli_output_path(&keys->file, &cli_md, "");
    VZ_AUTO_FREE char *stem = vz_md_stem(output);
    if (strcmp(stem, output) == 0) // it ends like none of a run's files
        VZ_TRY(cli_check_ending(&keys->file, ".h5md"));
    vz_md_request request = vz_md_request_on(&keys->compute, &keys->forces.source, given);
    request.settings = &keys->md;
    request.potential = &potential;
    request.monitor = monitor;
    request.overwrite = keys->file.overwrite;
    request.output = output;
    return (keys->md.replicas || keys->md.beads ? run_replicas : run_alone)(comm, keys, &request);
}

vz_status cli_md_check(vz_comm comm, const vz_node *given) {
    settings keys;
    VZ_TRY(vz_options_parse(options, given, &keys));
    VZ_AUTO(vz_potential_free) vz_potential potential = {0};
    VZ_TRY(vz_potential_load(comm, keys.forces.potential, &potential));
    const vz_md_request request = {.settings = &keys.md,
                                   .given = given,
                                   .source = &keys.forces.source,
                                   .potential = &potential,
                                   .monitor = &vz_silent_monitor,
                                   .output = cli_md.name,
                                   .coupled_stem = keys.md.beads ? cli_md.name : NULL,
                                   .only_checks = true};
    VZ_AUTO(vz_md_free) vz_md md = {0};
    return vz_md_open(comm, &request, &md);
}

const cli_command cli_md = {
    .name = "md",
    .summary = "Runs molecular dynamics; writes NAME.h5md, NAME.checkpoint.h5 and NAME.final.xyz.",
    .example = "structure=au147.xyz potential=gupta ensemble=nvt temperature=[300,900] timestep=5 "
               "steps=100000 output=melt",
    .options = options,
    .settings_size = sizeof(settings),
    .run = run,
};
