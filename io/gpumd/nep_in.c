#include "io/gpumd/nep_in.h"

#include "core/elements.h"
#include "core/options.h"

#include <string.h>

typedef enum {
    SHAPE,     // of the model, which a model that is given already has
    LOSS,      // a weight in it
    EVOLUTION, // a setting of GPUMD's optimiser
    NEUTRAL,   // translates only with its default value
    MODE,      // what is to be done
    REFUSED
} keyword_kind;

typedef struct {
    const char *name;
    keyword_kind kind;
    double usual; // of a neutral keyword
    const char *reason;
} keyword;

static const keyword keywords[] = {
    {"type", MODE},
    {"prediction", MODE},
    {"fine_tune", MODE},
    {"output_descriptor", MODE},
    {"version", SHAPE},
    {"cutoff", SHAPE},
    {"n_max", SHAPE},
    {"basis_size", SHAPE},
    {"l_max", SHAPE},
    {"neuron", SHAPE},
    {"zbl", SHAPE},
    {"use_typewise_cutoff_zbl", SHAPE},
    {"lambda_e", LOSS},
    {"lambda_f", LOSS},
    {"lambda_v", LOSS},
    {"lambda_q", LOSS},
    {"lambda_z", LOSS},
    {"lambda_1", EVOLUTION},
    {"lambda_2", EVOLUTION},
    {"batch", EVOLUTION},
    {"population", EVOLUTION},
    {"generation", EVOLUTION},
    {"save_potential", EVOLUTION},
    {"output_interval", EVOLUTION},
    {"model_type", MODE},
    {"mode", MODE}, // its older name
    {"charge_mode", SHAPE},
    {"atomic_v", NEUTRAL, 0, "tensors of single atoms cannot be fitted"},
    {"lambda_shear", NEUTRAL, 1, "all components of the virial have one weight"},
    {"force_delta", NEUTRAL, 0, "small and large forces have one weight"},
    {"type_weight", NEUTRAL, 1, "all elements have one weight; frames may have a 'weight'"},
    {"import_q_scaler", REFUSED, .reason = "the descriptors are scaled by the data"},
};

static const keyword *keyword_of(const vz_gpumd_line *line) {
    for (size_t k = 0; k < VZ_COUNT(keywords); k++)
        if (vz_gpumd_is(line, 0, keywords[k].name))
            return &keywords[k];
    return NULL;
}

static vz_status check_line(const vz_gpumd_script *script, const vz_gpumd_line *line) {
    vz_name_search search = {line->words[0]};
    for (size_t k = 0; k < VZ_COUNT(keywords); k++)
        vz_name_search_try(&search, keywords[k].name);
    VZ_TRY(vz_error_context(vz_name_search_check(&search, "keyword", "nep.in has no such line"),
                            "%s:%lld", line->path, (long long)line->number));
    const keyword *known = keyword_of(line);
    VZ_GPUMD_REQUIRE(line, line == vz_gpumd_find(script, known->name), "is given again later");
    VZ_GPUMD_REQUIRE(line, known->kind != REFUSED, "%s", known->reason);
    for (int place = 1; known->kind == NEUTRAL && place < VZ_MAX(line->count, 2); place++) {
        double value;
        VZ_TRY(vz_gpumd_real(line, place, "its value", 0, 1e9, &value));
        VZ_GPUMD_REQUIRE(line, value == known->usual, "%s", known->reason);
    }
    return VZ_OK;
}

// Quotes the lines of a kind, and returns whether there are any.
static bool quote_kind(const vz_gpumd_script *script, keyword_kind kind, vz_gpumd_writer *to) {
    const size_t before = to->text.size;
    for (size_t n = 0; n < script->count; n++)
        if (keyword_of(&script->lines[n])->kind == kind)
            vz_gpumd_quote(to, &script->lines[n]);
    return to->text.size > before;
}

// Leaves GPUMD's defaults in `values` if the script lacks the keyword.
static vz_status read_reals(const vz_gpumd_script *script, const char *name, int count,
                            double least, double most, double *values) {
    const vz_gpumd_line *line = vz_gpumd_find(script, name);
    for (int k = 0; line && k < count; k++)
        VZ_TRY(vz_gpumd_real(line, k + 1, "a parameter", least, most, &values[k]));
    return line ? vz_gpumd_end(line, count + 1) : VZ_OK;
}

static vz_status read_integers(const vz_gpumd_script *script, const char *name, int count,
                               int64_t least, int64_t most, int64_t *values) {
    const vz_gpumd_line *line = vz_gpumd_find(script, name);
    for (int k = 0; line && k < count; k++)
        VZ_TRY(vz_gpumd_integer(line, k + 1, "a parameter", least, most, &values[k]));
    return line ? vz_gpumd_end(line, count + 1) : VZ_OK;
}

static vz_status check_elements(const vz_gpumd_line *line) {
    int64_t count;
    VZ_TRY(vz_gpumd_integer(line, 1, "the number of elements", 1, VZ_LAST_ELEMENT, &count));
    for (int e = 0; e < count; e++)
        VZ_TRY(vz_gpumd_element(line, 2 + e, &(const char *){0}));
    return vz_gpumd_end(line, 2 + (int)count);
}

// Older versions of GPUMD switch the first term on by its degree, 2, and newer ones by 1.
static vz_status write_angular_terms(const vz_gpumd_line *line, vz_gpumd_writer *to) {
    static const char *const terms[] = {"222", "1111", "112", "123", "233", "134"};
    int64_t degree = 4;
    VZ_AUTO(vz_buffer_free) vz_buffer list = {0};
    vz_buffer_print(&list, "%s", line && line->count > 2 ? "" : terms[0]);
    if (line) {
        VZ_TRY(vz_gpumd_integer(line, 1, "the largest degree", 1, 8, &degree));
        VZ_TRY(vz_gpumd_end(line, 2 + (int)VZ_COUNT(terms)));
    }
    for (int place = 2; line && place < line->count; place++) {
        int64_t is_on;
        VZ_TRY(vz_gpumd_integer(line, place, "a term's switch", 0, 2, &is_on));
        if (is_on)
            vz_buffer_print(&list, "%s%s", list.size ? ", " : "", terms[place - 2]);
    }
    vz_gpumd_key(to, "l_max: %lld", (long long)degree);
    vz_gpumd_key(to, "many_body: [%s]", list.data);
    return VZ_OK;
}

static vz_status write_zbl(const vz_gpumd_script *script, vz_gpumd_writer *to) {
    const vz_gpumd_line *line = vz_gpumd_find(script, "zbl");
    double radius = 0;
    VZ_TRY(read_reals(script, "zbl", 1, 1, 4, &radius));
    VZ_GPUMD_REQUIRE(line, !line || !vz_gpumd_has_file(script, "zbl.in"),
                     "the parameters in zbl.in cannot be translated");
    if (line && vz_gpumd_find(script, "use_typewise_cutoff_zbl"))
        vz_gpumd_note(to, "each pair's ZBL repulsion ends near its shortest distance in the data, "
                          "in place of a multiple of its covalent radii.");
    else
        vz_gpumd_key(to, "zbl: %.12g", radius);
    return VZ_OK;
}

// GPUMD gives the largest index of its functions, which count from 0.
static vz_status write_shape(const vz_gpumd_script *script, bool is_tensor, vz_gpumd_writer *to) {
    double cutoff[2] = {8, 4};
    int64_t version = 4, n_max[2] = {6, 6}, basis[2] = {6, 6}, neurons = 30;
    const vz_gpumd_line *cutoffs = vz_gpumd_find(script, "cutoff");
    VZ_GPUMD_REQUIRE(cutoffs, !cutoffs || cutoffs->count <= 3,
                     "all elements must have the same two cutoffs");
    VZ_TRY(read_integers(script, "version", 1, 2, 5, &version));
    VZ_TRY(read_reals(script, "cutoff", 2, 1, 24, cutoff));
    VZ_TRY(read_integers(script, "n_max", 2, 0, 19, n_max));
    VZ_TRY(read_integers(script, "basis_size", 2, 0, 19, basis));
    VZ_TRY(read_integers(script, "neuron", 1, 1, 200, &neurons));
    if (version != 4)
        vz_gpumd_note(to, "the model is a NEP4.");
    vz_gpumd_comment(to, "What nep.in leaves out has GPUMD's default. Without these keys, train "
                         "would choose the model's shape by the data.");
    vz_gpumd_key(to, "model: nep");
    vz_gpumd_key(to, "cutoff: [%.12g, %.12g]", cutoff[0], cutoff[1]);
    vz_gpumd_key(to, "channels: [%d, %d]", (int)n_max[0] + 1, (int)n_max[1] + 1);
    vz_gpumd_key(to, "basis: [%d, %d]", (int)basis[0] + 1, (int)basis[1] + 1);
    VZ_TRY(write_angular_terms(vz_gpumd_find(script, "l_max"), to));
    vz_gpumd_key(to, "neurons: %d", (int)neurons);
    int64_t charges = 0;
    VZ_TRY(read_integers(script, "charge_mode", 1, 0, is_tensor ? 0 : 2, &charges));
    if (charges)
        vz_gpumd_key(to, "charge_mode: %d", (int)charges);
    const vz_gpumd_line *zbl = vz_gpumd_find(script, "zbl");
    VZ_GPUMD_REQUIRE(zbl, !zbl || !is_tensor, "only a potential has a repulsion");
    return is_tensor ? VZ_OK : write_zbl(script, to);
}

// Both programs add up root-mean-square errors, with energies and virials per atom.
static vz_status write_loss(const vz_gpumd_script *script, bool is_tensor, vz_gpumd_writer *to) {
    if (quote_kind(script, LOSS, to) && is_tensor)
        vz_gpumd_comment(to, "A tensor's error is the only one, so it needs no weight.");
    if (is_tensor)
        return VZ_OK;
    double energy = 1, force = 1, virial = 0.1, born = 0.5;
    VZ_TRY(read_reals(script, "lambda_z", 1, 0, 1e3, &born));
    VZ_TRY(read_reals(script, "lambda_e", 1, 0, 1e3, &energy));
    VZ_TRY(read_reals(script, "lambda_f", 1, 1e-3, 1e3, &force));
    VZ_TRY(read_reals(script, "lambda_v", 1, 0, 1e3, &virial));
    vz_gpumd_key(to, "energy_weight: %.12g", energy / force);
    vz_gpumd_key(to, "virial_weight: %.12g", virial / force);
    const vz_gpumd_line *charges = vz_gpumd_find(script, "charge_mode");
    if (charges && !vz_gpumd_is(charges, 1, "0"))
        vz_gpumd_key(to, "born_weight: %.12g", born / force);
    if (vz_gpumd_find(script, "lambda_q"))
        vz_gpumd_note(to, "no key weighs the total charge.");
    return VZ_OK;
}

static vz_status write_training(const vz_gpumd_script *script, vz_gpumd_writer *to) {
    to->result->command = "train";
    int64_t target = 0;
    VZ_TRY(read_integers(script, "mode", 1, 0, 2, &target));
    VZ_TRY(read_integers(script, "model_type", 1, 0, 2, &target));
    if (target)
        vz_gpumd_key(to, "target: %s", target == 1 ? "dipole" : "polarizability");
    vz_gpumd_note(to, "the model has the elements that occur in the data. It is written to "
                      "train.model, in the format of nep.txt.");
    vz_gpumd_file_key(to, script, "data", "train.xyz");
    if (vz_gpumd_has_file(script, "test.xyz"))
        vz_gpumd_file_key(to, script, "test", "test.xyz");
    const vz_gpumd_line *start = vz_gpumd_find(script, "fine_tune");
    quote_kind(script, SHAPE, to);
    if (start) {
        VZ_GPUMD_REQUIRE(start, start->count == 3, "expected a model and its restart file");
        vz_gpumd_note(to, "the model gives its own shape, and its restart file is not needed.");
        vz_gpumd_file_key(to, script, "start", start->words[1]);
        vz_gpumd_key(to, "widen: false");
    } else {
        VZ_TRY(write_shape(script, target > 0, to));
    }
    VZ_TRY(write_loss(script, target > 0, to));
    quote_kind(script, EVOLUTION, to);
    vz_gpumd_note(to, "gradient descent takes the place of GPUMD's evolution strategy. It chooses "
                      "its own 'steps', 'batch' and 'weight_decay', and keeps the model that does "
                      "best on the frames that 'validation' holds out of the fit.");
    return VZ_OK;
}

static vz_status write_prediction(const vz_gpumd_script *script, vz_gpumd_writer *to) {
    int64_t descriptors = 0;
    VZ_TRY(read_integers(script, "output_descriptor", 1, 0, 2, &descriptors));
    to->result->command = "eval";
    vz_gpumd_note(to, "the predictions go to eval.xyz, and their errors are printed.");
    vz_gpumd_file_key(to, script, "structure", "train.xyz");
    vz_gpumd_file_key(to, script, "potential", "nep.txt");
    if (descriptors == 1)
        vz_gpumd_note(to, "each atom's descriptors are written, in place of a frame's mean.");
    if (descriptors)
        vz_gpumd_key(to, "descriptors: true");
    bool has_others = false;
    for (keyword_kind kind = SHAPE; kind <= EVOLUTION; kind++)
        has_others |= quote_kind(script, kind, to);
    if (has_others)
        vz_gpumd_comment(to, "These describe nep.txt and its training, so they need no keys.");
    return VZ_OK;
}

vz_status vz_gpumd_translate_nep(const vz_gpumd_script *script, vz_gpumd_writer *to) {
    for (size_t n = 0; n < script->count; n++)
        VZ_TRY(check_line(script, &script->lines[n]));
    VZ_TRY(check_elements(vz_gpumd_find(script, "type")));
    int64_t predicts = 0;
    VZ_TRY(read_integers(script, "prediction", 1, 0, 1, &predicts));
    quote_kind(script, NEUTRAL, to);
    quote_kind(script, MODE, to);
    return predicts ? write_prediction(script, to) : write_training(script, to);
}
