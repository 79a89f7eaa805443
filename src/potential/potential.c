#include "potential/potential.h"

#include "potential/family.h"
#include "potential/neural/shipped.h"
#include "potential/selection.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>
#include <xxhash.h>

enum { MOST_TERMS = 64 };

static const vz_shipped_model *find_shipped(const char *name) {
    for (const vz_shipped_model *model = vz_shipped_models; model->name; model++)
        if (strcasecmp(name, model->name) == 0)
            return model;
    return NULL;
}

char *vz_potential_built_in_names(const char *separator) {
    vz_buffer names = {0};
    for (const vz_shipped_model *model = vz_shipped_models; model->name; model++)
        vz_buffer_print(&names, "%s%s", names.size ? separator : "", model->name);
    for (const vz_family *const *family = vz_families; *family; family++)
        if ((*family)->is_built_in)
            vz_buffer_print(&names, "%s%s", separator, (*family)->name);
    return names.data;
}

// Opens a file, or the shipped model called `name`, and finds its family.
static vz_status open_file(const char *name, const char *path, vz_text *text,
                           const vz_family **found) {
    const vz_shipped_model *shipped = find_shipped(name);
    if (shipped)
        *text = vz_text_of(shipped->name, shipped->text);
    else
        VZ_TRY(vz_text_open(path, text));
    const char *head;
    VZ_TRY(vz_text_peek(text, &head));
    VZ_REQUIRE(*head, "%s is not a model: the file is empty", path);
    VZ_AUTO(vz_buffer_free) vz_buffer hints = {0};
    for (const vz_family *const *family = vz_families; *family; family++) {
        *found = *family;
        if (!(*family)->recognise)
            continue;
        if ((*family)->recognise(text->path, head))
            return VZ_OK;
        vz_buffer_print(&hints, "%s%s", hints.size ? "; " : "", (*family)->file_hint);
    }
    return VZ_FAIL(VZ_BAD_INPUT, "%s is not a model: %s", path, hints.data);
}

bool vz_potential_recognise(const char *path) {
    VZ_AUTO(vz_text_close) vz_text text = {0};
    const vz_family *family;
    return open_file(path, path, &text, &family) == VZ_OK;
}

// The kind is read first, or another kind's keys would be reported instead of it.
static vz_status find_kind(const vz_node *map, const vz_family **found) {
    size_t count = 0, kinds = 0;
    while (vz_families[count])
        count++;
    VZ_AUTO_FREE const char **names = VZ_NEW(const char *, count + 1);
    VZ_AUTO_FREE const vz_family **rows = VZ_NEW(const vz_family *, count + 1);
    VZ_AUTO(vz_buffer_free) vz_buffer help = {0};
    for (const vz_family *const *family = vz_families; *family; family++)
        if ((*family)->load) {
            vz_buffer_print(&help, "%s %s", kinds ? "," : "The kinds are", (*family)->name);
            names[kinds] = (*family)->name;
            rows[kinds++] = *family;
        }
    vz_buffer_print(&help, ".");
    const vz_option keys[] = {
        {"kind", VZ_OPTION_CHOICE, 0, help.data, .choices = names, .required = true}, {0}};
    const vz_node *given = vz_node_find(map, "kind");
    const vz_node only_kind = {
        .kind = VZ_NODE_MAP, .children = (vz_node *)given, .count = given != NULL};
    int kind;
    VZ_TRY(vz_options_parse(keys, &only_kind, &kind));
    *found = rows[kind];
    return VZ_OK;
}

// The keys that all families share. A family's own settings follow them in memory.
typedef struct {
    _Alignas(max_align_t) const char *kind;
    vz_selection selection;
} shared_keys;

static vz_status load_keys(const vz_node *map, vz_term *term) {
    const vz_option keys[] = {
        {"kind", VZ_OPTION_TEXT, offsetof(shared_keys, kind)},
        {.type = VZ_OPTION_GROUP, .offset = sizeof(shared_keys), .group = term->family->keys},
        VZ_KEYS_OF(shared_keys, selection, vz_selection_options),
        {0}};
    VZ_AUTO_FREE shared_keys *given = vz_alloc(1, sizeof *given + term->family->settings_size);
    VZ_TRY(vz_options_parse(keys, map, given));
    VZ_TRY(term->family->load(given + 1, term));
    return vz_selection_apply(&given->selection, term);
}

static vz_status load_named(const vz_node *node, vz_term *term) {
    if (node->kind != VZ_NODE_SCALAR || !*node->text)
        return VZ_BAD_VALUE(node,
                            "expected a model file, a name such as gold, or a map with a 'kind'");
    for (const vz_family *const *family = vz_families; *family; family++)
        if ((*family)->is_built_in && strcasecmp(node->text, (*family)->name) == 0) {
            term->family = *family;
            return load_keys(&(vz_node){.kind = VZ_NODE_MAP}, term);
        }
    if (!find_shipped(node->text) && !strpbrk(node->text, "./") && access(node->path, F_OK) != 0) {
        VZ_AUTO_FREE char *names = vz_potential_built_in_names(", ");
        return VZ_BAD_VALUE(node, "'%s' is neither a file nor a built-in potential: %s", node->text,
                            names);
    }
    VZ_AUTO(vz_text_close) vz_text text = {0};
    VZ_TRY(open_file(node->text, node->path, &text, &term->family));
    return term->family->read(&text, term);
}

static vz_status load_map(const vz_node *map, vz_term *term) {
    if (vz_node_find(map, "kind") || !vz_node_find(map, "file")) {
        VZ_TRY(find_kind(map, &term->family));
        return load_keys(map, term);
    }
    struct file_keys {
        const vz_node *file;
        vz_selection selection;
    } given;
    const vz_option keys[] = {{"file", VZ_OPTION_NODE, offsetof(struct file_keys, file)},
                              VZ_KEYS_OF(struct file_keys, selection, vz_selection_options),
                              {0}};
    VZ_TRY(vz_options_parse(keys, map, &given));
    VZ_TRY(load_named(given.file, term));
    return vz_selection_apply(&given.selection, term);
}

static void join(char **text, const char *separator, const char *part) {
    if (!part)
        return;
    VZ_AUTO_FREE char *before = *text;
    *text = before ? vz_format("%s%s%s", before, separator, part) : vz_format("%s", part);
}

static bool has_coulomb_forces(const vz_term *term) {
    return term->charges || term->predicts_charges;
}

// The order of the terms counts in the fingerprint, since it decides how their sum is rounded.
static vz_status add_term(const vz_node *node, bool is_listed, vz_potential *potential) {
    vz_term *term = &potential->terms[potential->count++];
    const bool is_map = node->kind == VZ_NODE_MAP;
    const vz_status status = is_map ? load_map(node, term) : load_named(node, term);
    if (is_listed)
        VZ_TRY(vz_error_context(status, "potential, term %d", potential->count));
    VZ_TRY(is_map ? vz_error_context(status, "potential") : status);
    for (const vz_term *other = potential->terms; other < term; other++)
        VZ_REQUIRE(!has_coulomb_forces(term) || !has_coulomb_forces(other),
                   "potential: %s and %s both have Coulomb forces, which would count twice",
                   other->name, term->name);
    join(&potential->name, " + ", term->name);
    join(&potential->description, "; ", term->description);
    join(&potential->excursion, ", or ", term->excursion);
    potential->fingerprint =
        term == potential->terms
            ? term->fingerprint
            : XXH3_64bits_withSeed(&term->fingerprint, sizeof term->fingerprint,
                                   potential->fingerprint);
    return VZ_OK;
}

static vz_status load(const vz_node *node, vz_potential *potential) {
    const bool is_list = node->kind == VZ_NODE_LIST && node->count > 0;
    const size_t count = is_list ? node->count : 1;
    if (count > MOST_TERMS)
        return VZ_BAD_VALUE(node, "takes up to %d terms, not %zu", MOST_TERMS, count);
    potential->terms = VZ_NEW(vz_term, count);
    for (size_t t = 0; t < count; t++)
        VZ_TRY(add_term(is_list ? &node->children[t] : node, is_list, potential));
    return VZ_OK;
}

static vz_status refuse_tensors(const vz_potential *potential) {
    for (const vz_term *term = potential->terms; term < potential->terms + potential->count; term++)
        VZ_REQUIRE(!term->predicts,
                   "potential: %s predicts the %s, and gives no energy or forces; only eval takes "
                   "it as a potential, and only by itself",
                   term->name, term->predicts);
    return VZ_OK;
}

vz_status vz_potential_load_any(vz_comm comm, const vz_node *node, vz_potential *potential) {
    VZ_TRY(vz_comm_agree(comm, load(node, potential)));
    return node->kind == VZ_NODE_SCALAR ? VZ_OK : refuse_tensors(potential);
}

vz_status vz_potential_load(vz_comm comm, const vz_node *node, vz_potential *potential) {
    VZ_TRY(vz_potential_load_any(comm, node, potential));
    return refuse_tensors(potential);
}

const char *vz_potential_passes_messages(const vz_potential *potential) {
    for (int t = 0; t < potential->count; t++)
        if (potential->terms[t].passes_messages)
            return potential->terms[t].name;
    return NULL;
}

const vz_term *vz_potential_charge_term(const vz_potential *potential) {
    for (int t = 0; t < potential->count; t++)
        if (potential->terms[t].predicts_charges)
            return &potential->terms[t];
    return NULL;
}

void vz_potential_free(vz_potential *potential) {
    for (int t = 0; t < potential->count; t++)
        vz_term_free(&potential->terms[t]);
    free(potential->terms);
    free(potential->name);
    free(potential->description);
    free(potential->excursion);
    *potential = (vz_potential){0};
}

double vz_potential_charge(const vz_potential *potential, int element) {
    for (int t = 0; t < potential->count; t++)
        if (potential->terms[t].charges && !isnan(potential->terms[t].charges[element]))
            return potential->terms[t].charges[element];
    return (double)NAN;
}

double vz_potential_charge_of(const vz_potential *potential, const vz_atom *atom) {
    const double charge = vz_potential_charge(potential, atom->element);
    return isnan(charge) ? atom->charge : charge;
}
