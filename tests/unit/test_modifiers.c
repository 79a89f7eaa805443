// What every modifier must do, on the CPU and on a device: give bitwise the same run on any ranks,
// threads and skin, across a restart, and as one of a set of replicas. It also runs under mpirun.
#include "unit.h"

#include "io/text/run_file.h"
#include "md/modifiers/modifier.h"
#include "md/output/files.h"
#include "potential/potential.h"

#include <omp.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

// The keys that bring in a modifier. A thermostat needs no entry.
static const char *const examples[][2] = {
    {"barostat", "ensemble=npt barostat=flexible pressure_time=200 strain_rate=[0,0,1e-4]"},
    {"barostat", "ensemble=nph barostat=axes pressure_axes=xy pressure=2 pressure_time=200"},
    {"max_move", "ensemble=nvt max_move=0.01 springs.low.stiffness=2"},
    {"stopping", "max_move=0.01 stopping.table=" VZ_TEST_DATA
                 "/stopping.txt stopping.elements=[Cu,Au] stopping.cutoff=0.05"},
    {"rigid-bath", "ensemble=nvt coupling_time=2 walls.low.stiffness=2 walls.low.z=[0,1]"},
    {"slices", "ensemble=npt pressure_time=200 slices.count=5 slices.every=2"},
    {"nemd",
     "conductivity=nemd coupling_time=80 slices.every=3 structure.cells=[1,1,3] bath_length=2.9"},
    {"nemd", "conductivity=nemd coupling_time=80 structure.cells=[1,1,4] groups.high.atoms=[8,9] "
             "thermostats.low=700 thermostats.high=500"},
    {"electric_field", "ensemble=npt pressure_time=200 thermostat=langevin charges.Au=-1 "
                       "charges.Cu=1 electric_field=[0.1,0,0.2]"},
    {"dipole",
     "ensemble=npt pressure_time=200 charges.Au=-1 charges.Cu=1 dipole=true thermo_every=3"},
    {"force_variance", "charges.Au=-1 charges.Cu=1 dipole=true thermo_every=2"},
    {"drag", "ensemble=nvt move.low=[0,1e-3,0]"},
    {"swaps", "ensemble=npt pressure_time=200 swaps.every=3 swaps.trials=4"},
    {"swaps", "swaps.every=2 swaps.trials=4 swaps.chemical_potentials.Au=0 "
              "swaps.chemical_potentials.Cu=0.2 swaps.chemical_potentials.Ag=0.9"},
    {"viscosity", "ensemble=npt viscosity=true correlation_time=16 sample_every=2"},
    {"ionic_conductivity",
     "ionic_conductivity.Au=-1 ionic_conductivity.Cu=1 correlation_time=16 sample_every=2"},
    {"heat-transport", "conductivity=green-kubo correlation_time=16 sample_every=2"},
    {"heat-transport", "ensemble=nvt conductivity=hnemd correlation_time=16 sample_every=2 "
                       "driving_force=[0.02,0,0]"}};

enum { STEPS = 12, PAUSE = 7, REPLICAS = 3 };

static vz_comm world;
static char folder[] = "modifiers-XXXXXX";

typedef struct {
    vz_source_settings source;
    const vz_node *potential;
    vz_md_settings md;
    vz_compute compute;
} settings;

static const vz_option options[] = {VZ_KEYS_OF(settings, source, vz_source_options),
                                    {"potential", VZ_OPTION_NODE, offsetof(settings, potential)},
                                    VZ_KEYS_OF(settings, md, vz_md_options),
                                    VZ_KEYS_OF(settings, compute, vz_device_options),
                                    VZ_KEYS_OF(settings, compute, vz_processor_options),
                                    {0}};

// What the runs of one launch borrow.
typedef struct {
    vz_node given;
    settings keys;
    vz_potential potential;
    char *outputs[REPLICAS];
    vz_md runs[REPLICAS];
    int count;
} launch;

static void succeed(vz_status status) {
    if (status != VZ_OK)
        fail_msg("%s", vz_error_message());
}

// Starts the replicas with the seeds first … first + count − 1.
static void start(launch *job, vz_comm comm, const char *keys, const char *more, int first,
                  int count) {
    *job = (launch){{VZ_NODE_MAP}, .count = count};
    VZ_AUTO_FREE char *words = vz_format(
        "structure.shape=fcc structure.element=[Au,Cu] structure.cells=[1,1,2] structure.seed=1 "
        "structure.lattice_constant=4 potential.kind=gupta potential.cutoff=4.5 timestep=4 "
        "temperature=600 groups.low.z=[-1,1] trajectory_every=0 steps=%d %s %s",
        STEPS, keys, more);
    for (char *rest = words, *word; (word = strsep(&rest, " "));)
        if (*word)
            succeed(vz_run_file_override(word, &job->given));
    succeed(vz_options_parse(options, &job->given, &job->keys));
    succeed(vz_compute_prepare(comm, &job->keys.compute, vz_silent_monitor.note));
    omp_set_num_threads((int)job->keys.compute.threads);
    succeed(vz_potential_load(comm, job->keys.potential, &job->potential));
    for (int r = 0; r < count; r++) {
        job->keys.compute.seed = first + r;
        vz_md_request request =
            vz_md_request_on(&job->keys.compute, &job->keys.source, &job->given);
        request.settings = &job->keys.md;
        request.potential = &job->potential;
        request.monitor = &vz_silent_monitor;
        request.overwrite = true;
        request.output = job->outputs[r] =
            vz_format("%s/rank%d-seed%d", folder, comm.size > 1 ? -1 : world.rank, first + r);
        succeed(vz_md_open(comm, &request, &job->runs[r]));
        succeed(vz_md_start(&job->runs[r]));
    }
}

static void end(launch *job, bool keeps_files) {
    for (int r = 0; r < job->count; r++) {
        if (!keeps_files)
            vz_md_remove_outputs(&job->runs[r]);
        vz_md_free(&job->runs[r]);
        free(job->outputs[r]);
    }
    vz_device_close(&job->keys.compute.accelerator);
    vz_potential_free(&job->potential);
    vz_node_free(&job->given);
}

// Of the atoms, the cell, the conserved energy and the modifiers' states.
static uint64_t fingerprint(vz_md *md) {
    succeed(vz_system_fetch(&md->system));
    VZ_AUTO(vz_structure_free) vz_structure atoms = vz_md_collect(md);
    uint64_t hash = XXH3_64bits_withSeed(&md->thermo.conserved_energy, sizeof(double),
                                         (uint64_t)vz_structure_fingerprint(md->comm, &atoms));
    for (int g = 0; g < md->state.group_count; g++) // in any order
        hash += XXH3_64bits(md->state.groups[g].numbers.data, md->state.groups[g].numbers.size);
    return hash;
}

static uint64_t run(vz_comm comm, const char *keys, const char *more, int seed, bool keeps_files) {
    launch job;
    start(&job, comm, keys, more, seed, 1);
    succeed(vz_md_run(job.runs));
    const uint64_t found = fingerprint(job.runs);
    end(&job, keeps_files);
    return found;
}

static void conform(const vz_modifier *modifier, const char *example, const char *device) {
    VZ_AUTO_FREE char *keys = vz_format("%s device=%s threads=1", example, device);
    VZ_AUTO_FREE char *pause = vz_format("steps=%d", PAUSE);
    print_message("%s\n", keys);
    const uint64_t expected = run(VZ_COMM_SELF, keys, "", 1, false);
    assert_true(run(world, keys, "threads=2 skin=0.1", 1, false) == expected);
    assert_true(run(world, keys, pause, 1, true) != expected);
    assert_true(run(world, keys, "resume=true skin=0", 1, false) == expected);

    launch job;
    start(&job, VZ_COMM_SELF, keys, "", 0, REPLICAS);
    assert_in_range(modifier->use(job.runs->stage).interval, 1, STEPS);
    succeed(vz_md_run_set(&(vz_replica_set){job.runs, REPLICAS}));
    assert_true(fingerprint(&job.runs[1]) == expected);
    assert_true(fingerprint(&job.runs[2]) != expected);
    end(&job, false);
}

static void every_modifier_is_reproducible(void **device) {
    for (const vz_modifier *const *row = vz_modifiers; *row; row++) {
        VZ_AUTO_FREE char *thermostat = vz_format(
            "ensemble=nvt thermostat=%s coupling_time=120 thermostats.low=300", (*row)->name);
        bool is_covered = (*row)->is_thermostat;
        if (is_covered)
            conform(*row, thermostat, *device);
        for (size_t e = 0; e < VZ_COUNT(examples); e++)
            if (strcmp(examples[e][0], (*row)->name) == 0) {
                conform(*row, examples[e][1], *device);
                is_covered = true;
            }
        // These couple replicas, which tests/md/test_exchange.py and test_beads.py launch.
        is_covered |= !strcmp((*row)->name, "exchange") || !strcmp((*row)->name, "beads");
        // Its path takes more steps than these; see tests/md/test_free_energy.py.
        is_covered |= !strcmp((*row)->name, "free_energy");
        is_covered |= !strcmp((*row)->name, "plumed");        // tests/plumed has the library
        is_covered |= !strcmp((*row)->name, "tensor-models"); // tests/md/test_electric.py has some
        // A restart cuts its open windows; see tests/md/test_spectral.py.
        is_covered |= !strcmp((*row)->name, "spectral");
        if (!is_covered)
            fail_msg("the modifier '%s' has no example", (*row)->name);
    }
}

static int meetings;
static int64_t failing_step;

// Each replica tells its seed and step.
static vz_status meet(vz_replica_set *set) {
    VZ_AUTO_FREE double *all = VZ_NEW(double, set->total);
    double own[REPLICAS];
    const int64_t step = set->runs->state.step;
    for (int r = 0; r < set->count; r++)
        own[r] = (double)(1000 * set->runs[r].state.seed + set->runs[r].state.step);
    if (step == failing_step && world.rank == world.size - 1)
        return VZ_FAIL(VZ_FAILED, "the last team gave up");
    VZ_TRY(vz_replica_set_gather(set, own, 1, all));
    for (int r = 0; r < set->total; r++)
        assert_int_equal((int64_t)all[r], 1000 * r + step);
    meetings++;
    return VZ_OK;
}

static vz_modifier_use every_third_step(const vz_md_stage *stage) {
    (void)stage;
    return (vz_modifier_use){3};
}

// Each rank is a team with two replicas.
static vz_status run_in_lockstep(const char *device) {
    static const vz_modifier meeting = {"meeting", .use = every_third_step, .end_of_step = meet};
    launch job;
    VZ_AUTO_FREE char *keys = vz_format("device=%s threads=1", device);
    start(&job, VZ_COMM_SELF, keys, "", 2 * world.rank, 2);
    meetings = 0;
    const vz_status status = vz_md_run_set(
        &(vz_replica_set){job.runs, 2, 2 * world.rank, 2 * world.size, world, &meeting});
    if (status != VZ_OK)
        assert_string_equal(vz_error_message(), "the last team gave up");
    end(&job, false);
    return status;
}

static void replicas_meet_across_teams_and_fail_together(void **device) {
    failing_step = 0;
    assert_int_equal(run_in_lockstep(*device), VZ_OK);
    assert_int_equal(meetings, STEPS / 3);
    failing_step = 6;
    assert_int_equal(run_in_lockstep(*device), VZ_FAILED);
    assert_int_equal(meetings, 1);
}

int main(void) {
    world = vz_comm_start();
    if (world.rank == 0 && !mkdtemp(folder))
        return 1;
    vz_comm_broadcast(world, 0, folder, sizeof folder);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(every_modifier_is_reproducible, "cpu"),
        cmocka_unit_test_prestate(every_modifier_is_reproducible, "sim"),
        cmocka_unit_test_prestate(replicas_meet_across_teams_and_fail_together, "cpu"),
        cmocka_unit_test_prestate(replicas_meet_across_teams_and_fail_together, "sim")};
    const bool has_failed = vz_comm_any(world, cmocka_run_group_tests(tests, NULL, NULL) != 0);
    if (world.rank == 0)
        rmdir(folder);
    vz_comm_finish();
    return has_failed;
}
