// The keys of learn, its input, and its folder.
#include "learn/stages.h"

#include "io/claim.h"
#include "io/model/model_file.h"
#include "io/restart.h"
#include "io/text/text.h"
#include "io/trajectory/checkpoint.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARK "Verlitz learn "
enum { VERSION = 1, MOST_ATOMS = 2000 };

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(vz_learn_settings, name)

const vz_option vz_learn_options[] = {
    {"structure", VZ_OPTION_NODE, offsetof(vz_learn_settings, source.structure),
     "A file or a map of build keys, or a list of them. A crystal's unit cell is enough.",
     .required = true},
    {KEY(teacher, NODE),
     "A potential, or {command: ./label.sh} for a program that labels one file into another. With "
     "'sbatch' (its options) that runs as a Slurm array; 'jobs' is how many run at once.",
     .required = true},
    {KEY(temperature, REALS), "One value, or a range [low,high].", "K", .required = true,
     .sign = VZ_POSITIVE, .most = 1e5, .longest = 2},
    {KEY(pressure, REALS), "Likewise.", "GPa", "0", .most = 1e4, .longest = 2},
    {KEY(goal, REAL),
     "The force RMSE to reach at each test temperature, as a share of the RMS force there.",
     .fallback = "0.1", .sign = VZ_POSITIVE, .most = 1},
    {KEY(atoms, INTEGER), "A smaller periodic structure is repeated up to so many atoms.",
     .fallback = "64", .sign = VZ_POSITIVE, .most = MOST_ATOMS},
    {KEY(frames, INTEGER),
     "About how many frames a round has labelled. Default: 300, or 60 for an outside teacher; "
     "fewer if they have more than 64 atoms.",
     .sign = VZ_POSITIVE, .most = 800},
    {KEY(rounds, INTEGER), "The most fits.", .fallback = "8", .sign = VZ_POSITIVE,
     .most = VZ_MOST_ROUNDS},
    {KEY(fit, NODE), "A map of keys of train, which replace those that learn gives it."},
    {KEY(teacher_steps, INTEGER),
     "Steps of the teacher's own dynamics, for the card's radial distribution. Each is a label. "
     "Default: 200 on 64 atoms, or 0 for a command.",
     .sign = VZ_NOT_NEGATIVE, .most = 1e5},
    {KEY(resume, BOOL), "Go on from NAME.learn, or start afresh if there is none.",
     .fallback = "false"},
    VZ_KEYS_OF(vz_learn_settings, source.reading, vz_reading_options),
    {0}};

char *vz_learn_round_path(const vz_learn *learn, int round, const char *ending) {
    return vz_format("%s/round-%d%s", learn->paths.folder, round, ending);
}

int vz_learn_frames_for(const vz_learn *learn, int material, double share) {
    const double usual = learn->teacher.potential.count > 0 ? 300 : 60,
                 size = fmax(1, (double)learn->materials[material].large.total / 64);
    const int64_t given = learn->request.settings->frames;
    const double frames = given != VZ_UNSET ? (double)given : fmax(usual / size, usual / 5);
    return (int)fmax(round(share * frames / learn->material_count), 1);
}

// fs; it resolves the vibrations of the lightest atom, and its collisions at the top temperature.
static double choose_timestep(const vz_structure *structure, double temperature) {
    double mass = HUGE_VAL;
    for (size_t i = 0; i < structure->count; i++)
        mass = fmin(mass, structure->atoms[i].mass);
    return fmin(4, 0.5 * sqrt(mass) * fmin(1, sqrt(2000 / temperature)));
}

static vz_status load_material(const vz_learn *learn, const vz_node *node, vz_material *material) {
    const vz_learn_settings *keys = learn->request.settings;
    vz_source_settings source = {node, keys->source.reading};
    source.reading.serves_several_files = true;
    VZ_AUTO(vz_structure_free) vz_structure whole = {0};
    VZ_TRY(vz_source_load(VZ_COMM_SELF, &source, learn->seed, &whole));
    VZ_REQUIRE(whole.total <= MOST_ATOMS,
               "%s has %lld atoms, and the limit is %d; a small piece of it teaches as much",
               vz_source_name(&source), (long long)whole.total, MOST_ATOMS);
    material->given = vz_bare_copy(&whole);
    material->large = vz_supercell(&material->given, keys->atoms);
    material->name = vz_structure_formula(VZ_COMM_SELF, &whole);
    material->timestep = choose_timestep(&whole, learn->temperatures[VZ_TEST_TEMPERATURES - 1]);
    VZ_REQUIRE(material->large.total > 1,
               "%s: one atom has no dynamics; raise 'atoms', or give more",
               vz_source_name(&source));
    if (learn->teacher.potential.count == 0)
        return VZ_OK;
    VZ_AUTO(vz_label_free) vz_label label = {0};
    return vz_error_context(
        vz_label_by(&learn->teacher.potential, &learn->teacher.engine, &material->given, &label),
        "%s", vz_source_name(&source));
}

static vz_status load_materials(vz_learn *learn) {
    const vz_node *node = learn->request.settings->source.structure;
    const bool is_list = node->kind == VZ_NODE_LIST;
    if (is_list && (node->count < 1 || node->count > VZ_MOST_MATERIALS))
        return VZ_BAD_VALUE(node, "expected from 1 to %d structures", VZ_MOST_MATERIALS);
    for (size_t n = 0; n < (is_list ? node->count : 1); n++)
        VZ_TRY(load_material(learn, is_list ? &node->children[n] : node,
                             &learn->materials[learn->material_count++]));
    return VZ_OK;
}

static void set_conditions(vz_learn *learn) {
    const vz_learn_settings *keys = learn->request.settings;
    const double *t = keys->temperature.values, *p = keys->pressure.values;
    const double last_t = t[keys->temperature.count - 1], last_p = p[keys->pressure.count - 1];
    const double low = fmin(t[0], last_t), high = fmax(t[0], last_t);
    memcpy(learn->temperatures, (double[]){low, (low + high) / 2, high},
           sizeof learn->temperatures);
    memcpy(learn->pressures, (double[]){fmin(p[0], last_p), fmax(p[0], last_p)},
           sizeof learn->pressures);
}

// The lines "key=value" that a resumed job must repeat.
static void print_signature(const vz_learn *learn, vz_buffer *text) {
    vz_buffer_print(text,
                    "teacher=%016llx\nstructure=", (unsigned long long)learn->teacher.fingerprint);
    for (int m = 0; m < learn->material_count; m++)
        vz_buffer_print(
            text, "%016llx",
            (unsigned long long)vz_structure_fingerprint(VZ_COMM_SELF, &learn->materials[m].large));
    vz_buffer_print(text, "\ntemperature=[%.12g,%.12g]\npressure=[%.12g,%.12g]\n",
                    learn->temperatures[0], learn->temperatures[VZ_TEST_TEMPERATURES - 1],
                    learn->pressures[0], learn->pressures[1]);
}

static char *state_path(const vz_learn *learn) {
    return vz_format("%s/state.txt", learn->paths.folder);
}

// The file holds the mark with its version, the seed, and the signature.
static vz_status read_state(vz_learn *learn, vz_buffer *signature) {
    VZ_AUTO_FREE char *path = state_path(learn);
    VZ_AUTO(vz_text_close) vz_text text = {0};
    VZ_TRY(vz_text_open(path, &text));
    char *line;
    VZ_TRY(vz_text_line(&text, &line));
    VZ_REQUIRE(line && strncmp(line, MARK, strlen(MARK)) == 0, "%s is not a state of learn", path);
    VZ_REQUIRE(strtol(line + strlen(MARK), NULL, 10) <= VERSION,
               "%s is of a later version of Verlitz", path);
    VZ_TRY(vz_text_line(&text, &line));
    VZ_REQUIRE(line && strncmp(line, "seed=", 5) == 0, "%s is damaged", path);
    learn->seed = strtoll(line + 5, NULL, 10);
    VZ_REQUIRE(learn->request.seed_drawn || learn->seed == learn->request.seed,
               "it was started with seed=%lld", (long long)learn->seed);
    vz_buffer_print(signature, "%s", "");
    for (;;) {
        VZ_TRY(vz_text_line(&text, &line));
        if (!line)
            return VZ_OK;
        vz_buffer_print(signature, "%s\n", line);
    }
}

static vz_status claim(vz_learn *learn) {
    const vz_learn_request *request = &learn->request;
    const int stem = (int)(strlen(request->output) - strlen(".model"));
    learn->paths.folder = vz_format("%.*s.learn", stem, request->output);
    learn->paths.frames = vz_format("%.*s.train.xyz", stem, request->output);
    learn->paths.card = vz_format("%.*s.card.txt", stem, request->output);
    learn->paths.picture = vz_format("%.*s.card.svg", stem, request->output);
    VZ_AUTO_FREE char *checkpoint = vz_format("%.*s.checkpoint.h5", stem, request->output);
    VZ_TRY(vz_output_lock_take(learn->comm, checkpoint, &learn->lock)); // the name that train locks
    VZ_AUTO_FREE char *state = state_path(learn);
    const bool has_begun = vz_output_exists(learn->comm, state);
    learn->resumed = has_begun && request->settings->resume;
    VZ_REQUIRE(!has_begun || learn->resumed || request->overwrite,
               "%s exists; give resume=true to go on from it, or overwrite=true to start afresh",
               learn->paths.folder);
    VZ_AUTO_FREE char *range = vz_format("%s" VZ_RANGE_ENDING, request->output);
    return VZ_CLAIM(((vz_claim){learn->comm, request->given, request->overwrite, learn->resumed}),
                    {request->output, VZ_FILE_MODEL}, {range, VZ_FILE_MODEL_RANGE},
                    {learn->paths.frames, VZ_FILE_LEARNED_FRAMES},
                    {learn->paths.card, VZ_FILE_CARD},
                    {learn->paths.picture, VZ_FILE_CARD_PICTURE});
}

vz_status vz_learn_open(vz_comm comm, const vz_learn_request *request, vz_learn *learn) {
    *learn = (vz_learn){.comm = comm,
                        .request = *request,
                        .seed = request->seed,
                        .teacher = {comm,
                                    request->monitor,
                                    {request->simd, request->precision},
                                    .function = request->function},
                        .rounds = VZ_NEW(vz_round_result, VZ_MOST_ROUNDS + 1)};
    set_conditions(learn);
    VZ_TRY(claim(learn));
    VZ_AUTO(vz_buffer_free) vz_buffer stored = {0};
    if (learn->resumed)
        VZ_TRY(vz_error_context(vz_comm_agree(comm, read_state(learn, &stored)), "cannot resume %s",
                                learn->paths.folder));
    VZ_AUTO_FREE char *labels = vz_format("%s/labels", learn->paths.folder);
    VZ_TRY(vz_teacher_open(request->settings->teacher, labels, &learn->teacher));
    VZ_TRY(vz_comm_agree(comm, load_materials(learn)));
    VZ_TRY(vz_learn_check_fit_keys(learn));
    VZ_AUTO(vz_buffer_free) vz_buffer signature = {0};
    print_signature(learn, &signature);
    return learn->resumed ? vz_error_context(vz_restart_compare(stored.data, signature.data),
                                             "cannot resume %s", learn->paths.folder)
                          : VZ_OK;
}

// The state goes first, so that a kill leaves nothing that could be resumed in part.
static vz_status remove_rounds(const vz_learn *learn) {
    VZ_AUTO(vz_buffer_free) vz_buffer pattern = {0};
    for (const char *letter = learn->paths.folder; *letter; letter++)
        vz_buffer_print(&pattern, strchr("*?[\\", *letter) ? "\\%c" : "%c", *letter);
    vz_buffer_print(&pattern, "/round-[0-9]*");
    VZ_AUTO(globfree) glob_t found = {0};
    glob(pattern.data, 0, NULL, &found);
    for (size_t n = 0; n < found.gl_pathc; n++)
        VZ_REQUIRE(!vz_claim_is_input(learn->request.given, found.gl_pathv[n]),
                   "%s is an input of this job, and would be removed; choose another output",
                   found.gl_pathv[n]);
    VZ_AUTO_FREE char *state = state_path(learn);
    unlink(state);
    for (size_t n = 0; n < found.gl_pathc; n++)
        unlink(found.gl_pathv[n]);
    return VZ_OK;
}

// A command or a function may have changed under its name, so a new job does not trust its old
// labels.
static vz_status set_old_labels_aside(const vz_teacher *teacher) {
    for (int n = 1; teacher->potential.count == 0 && access(teacher->folder, F_OK) == 0; n++) {
        VZ_AUTO_FREE char *aside = vz_format("%s-%d", teacher->folder, n);
        if (access(aside, F_OK) != 0 && rename(teacher->folder, aside) != 0)
            return vz_output_failed(VZ_BAD_INPUT, aside);
    }
    return VZ_OK;
}

static vz_status start_afresh(const vz_learn *learn) {
    VZ_TRY(remove_rounds(learn));
    VZ_TRY(set_old_labels_aside(&learn->teacher));
    const char *const folders[] = {learn->paths.folder, learn->teacher.folder};
    for (size_t n = 0; n < VZ_COUNT(folders); n++)
        if (mkdir(folders[n], 0777) != 0 && errno != EEXIST)
            return vz_output_failed(VZ_BAD_INPUT, folders[n]);
    const char *const results[] = {learn->request.output, learn->paths.card, learn->paths.picture};
    for (size_t n = 0; n < VZ_COUNT(results); n++) // an older result must not pass for this one
        unlink(results[n]);
    VZ_AUTO(vz_buffer_free) vz_buffer text = {0};
    vz_buffer_print(&text, MARK "%d\nseed=%lld\n", VERSION, (long long)learn->seed);
    print_signature(learn, &text);
    VZ_AUTO_FREE char *state = state_path(learn);
    return vz_output_save(VZ_COMM_SELF, state, &text);
}

vz_status vz_learn_prepare_folder(vz_learn *learn) {
    const bool starts = !learn->resumed && learn->comm.rank == 0;
    return vz_comm_agree(learn->comm, starts ? start_afresh(learn) : VZ_OK);
}

void vz_learn_free(vz_learn *learn) {
    for (int m = 0; m < learn->material_count; m++) {
        vz_structure_free(&learn->materials[m].given);
        vz_structure_free(&learn->materials[m].large);
        free(learn->materials[m].name);
    }
    vz_teacher_free(&learn->teacher);
    vz_samples_free(&learn->data);
    vz_samples_free(&learn->tests);
    vz_potential_free(&learn->student);
    vz_output_lock_release(&learn->lock);
    void *const blocks[] = {learn->paths.folder,  learn->paths.frames, learn->paths.card,
                            learn->paths.picture, learn->rounds,       learn->card.data};
    for (size_t b = 0; b < VZ_COUNT(blocks); b++)
        free(blocks[b]);
}
