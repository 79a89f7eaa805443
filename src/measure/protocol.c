#include "measure/protocol.h"

#include "core/number.h"
#include "io/text/run_file.h"
#include "measure/frames.h"

#include <string.h>

enum { SETTLED_ROWS = 16 }; // at the end of a stage, which has at least as many before them

#define STAGES "/observables/stage/value"
#define MISS 0.25 // of a thermostat's temperature

static const vz_node *entry_of(const vz_node *map, const char *key) {
    return map && map->kind == VZ_NODE_MAP ? vz_node_find(map, key) : NULL;
}

static bool has_text(const vz_node *value, const char *text) {
    return value && value->text && strcmp(value->text, text) == 0;
}

// A key holds until a later stage changes it. An empty list or map gives NULL.
static const vz_node *value_in(const vz_node *protocol, int64_t stage, const char *key) {
    const vz_node *settings = entry_of(protocol, "settings"), *value = NULL;
    const vz_node *stages = entry_of(settings, "stages");
    for (int64_t s = stages ? VZ_MIN(stage, (int64_t)stages->count) : 0; s > 0 && !value; s--)
        value = entry_of(&stages->children[s - 1], key);
    if (!value || has_text(value, "base"))
        value = entry_of(settings, key);
    return value && (value->kind == VZ_NODE_SCALAR || value->count > 0) ? value : NULL;
}

void vz_protocol_numbers(const vz_node *value, double numbers[3]) {
    for (size_t n = 0; n < 3; n++) {
        const vz_node *item = value && n < value->count ? &value->children[n] : n ? NULL : value;
        if (!item || !item->text || !vz_parse_real(item->text, &numbers[n]))
            numbers[n] = 0;
    }
}

// For the keys that do not carry over.
static const vz_node *own_value(const vz_node *protocol, int64_t stage, const char *key) {
    const vz_node *settings = entry_of(protocol, "settings"),
                  *stages = entry_of(settings, "stages");
    if (!stages)
        return entry_of(settings, key);
    return stage >= 1 && stage <= (int64_t)stages->count
               ? entry_of(&stages->children[stage - 1], key)
               : NULL;
}

// The stage that runs the ramp which holds in this one. If that is an earlier one, it has ended.
static int64_t stage_of_ramp(const vz_node *protocol, int64_t stage, const char *key) {
    int64_t first = stage;
    while (first > 1 && !own_value(protocol, first, key))
        first--;
    while (first < stage && !own_value(protocol, first, "steps"))
        first++;
    return first;
}

static bool finds_free_energy(const vz_node *protocol, int64_t stage) {
    const vz_node *phase = own_value(protocol, stage, "free_energy");
    return phase && !has_text(phase, "none");
}

static bool has_exchanges(const vz_node *protocol, int64_t stage) {
    double every[3];
    vz_protocol_numbers(value_in(protocol, stage, "exchange_every"), every);
    return every[0] > 0;
}

static bool has_barostat(const vz_node *ensemble) {
    return has_text(ensemble, "npt") || has_text(ensemble, "nph");
}

vz_stage_facts vz_protocol_stage(const vz_node *protocol, int64_t stage) {
    const vz_node *settings = entry_of(protocol, "settings"),
                  *stages = entry_of(settings, "stages");
    if (!settings || stage > (stages ? (int64_t)stages->count : 1))
        return (vz_stage_facts){0};
    const vz_node *ensemble = value_in(protocol, stage, "ensemble");
    const vz_node *temperature = value_in(protocol, stage, "temperature");
    const bool has_ends = temperature && temperature->count == 2;
    double ends[3], rates[3];
    vz_protocol_numbers(temperature, ends);
    vz_protocol_numbers(value_in(protocol, stage, "strain_rate"), rates);
    vz_stage_facts facts = {true,
                            ensemble && !has_text(ensemble, "nve") && !has_text(ensemble, "nph"),
                            has_barostat(ensemble), .move = value_in(protocol, stage, "move"),
                            .thermostats = value_in(protocol, stage, "thermostats")};
    const int64_t ramping = stage_of_ramp(protocol, stage, "temperature");
    facts.finds_free_energy = finds_free_energy(protocol, stage);
    facts.has_friction =
        facts.thermostats || has_text(ensemble, "langevin") ||
        (facts.has_thermostat && has_text(value_in(protocol, stage, "thermostat"), "langevin"));
    facts.has_exchanges = has_exchanges(protocol, stage);
    facts.is_ramp = facts.has_thermostat && has_ends && ends[0] != ends[1] && ramping == stage;
    facts.target =
        facts.has_thermostat ? ends[has_ends && !finds_free_energy(protocol, ramping)] : 0;
    for (size_t g = 0; facts.thermostats && g < facts.thermostats->count; g++) {
        const vz_node *own = &facts.thermostats->children[g];
        vz_protocol_numbers(own, ends);
        facts.target += ends[own->count == 2];
        facts.is_ramp |= own->count == 2 && stage_of_ramp(protocol, stage, "thermostats") == stage;
    }
    for (int a = 0; a < 3; a++)
        facts.strained |= (unsigned)(rates[a] != 0) << a;
    return facts;
}

vz_specimen_settings vz_protocol_specimen(const vz_node *protocol) {
    double thickness[3], section[3];
    vz_protocol_numbers(value_in(protocol, 0, "thickness"), thickness);
    vz_protocol_numbers(value_in(protocol, 0, "cross_section"), section);
    return (vz_specimen_settings){*thickness > 0 ? *thickness : (double)NAN,
                                  *section > 0 ? *section : (double)NAN};
}

static bool holds_in_some_stage(vz_h5 *file, int64_t first_frame, int64_t last_frame,
                                bool (*holds)(const vz_node *protocol, int64_t stage)) {
    if (!file || !vz_h5_has_format(file, VZ_TRAJECTORY_FORMAT) || first_frame == last_frame)
        return false;
    int64_t stages[2] = {1, 1};
    for (int end = 0; end < 2 && vz_h5_exists(file, STAGES); end++)
        vz_h5_read(file, STAGES, VZ_H5_INT64, 1,
                   (vz_h5_block){{end ? last_frame : first_frame}, {1}}, &stages[end]);
    VZ_AUTO(vz_node_free) vz_node protocol = vz_protocol_read(file);
    const vz_node *list = entry_of(entry_of(&protocol, "settings"), "stages");
    const int64_t known = list ? (int64_t)list->count : 1;
    for (int64_t stage = VZ_MAX(stages[0], 1); stage <= VZ_MIN(stages[1], known); stage++)
        if (holds(&protocol, stage))
            return true;
    return false;
}

bool vz_protocol_has_exchanges(vz_h5 *file, int64_t first_frame, int64_t last_frame) {
    return holds_in_some_stage(file, first_frame, last_frame, has_exchanges);
}

bool vz_protocol_has_free_energy(vz_h5 *file, int64_t first_frame, int64_t last_frame) {
    return holds_in_some_stage(file, first_frame, last_frame, finds_free_energy);
}

void vz_protocol_print_conditions(const vz_node *protocol, int64_t stage, vz_buffer *text) {
    static const char *const keys[] = {"potential", "fixed",         "move",  "pressure_axes",
                                       "beads",     "springs",       "walls", "forces",
                                       "plumed",    "electric_field"};
    for (size_t k = 0; k < VZ_COUNT(keys); k++) {
        const vz_node *value = value_in(protocol, stage, keys[k]);
        vz_buffer_print(text, " %s:", keys[k]);
        if (value && !has_text(value, "none"))
            vz_node_print(value, text);
    }
    double pressure[3];
    vz_protocol_numbers(value_in(protocol, stage, "pressure"), pressure);
    if (has_barostat(value_in(protocol, stage, "ensemble")))
        vz_buffer_print(text, " pressure: %g %g %g", pressure[0], pressure[1], pressure[2]);
}

// Whether a stage that should hold one temperature ends far from it.
static bool is_contradicted(vz_h5 *file, vz_stage_facts facts, int64_t first, int64_t rows) {
    if (!facts.has_thermostat || facts.is_ramp || facts.thermostats ||
        rows < 2 * (int64_t)SETTLED_ROWS)
        return false;
    double temperatures[SETTLED_ROWS], mean = 0;
    vz_h5_read(file, "/thermo/temperature", VZ_H5_DOUBLE, 1,
               (vz_h5_block){{first + rows - SETTLED_ROWS}, {SETTLED_ROWS}}, temperatures);
    for (int n = 0; n < SETTLED_ROWS; n++)
        mean += temperatures[n] / SETTLED_ROWS;
    return facts.target > 0 && fabs(mean - facts.target) > MISS * facts.target;
}

// A resumed run may have other later stages than those that its trajectory stores.
static void forget_replaced_stages(vz_h5 *file, vz_node *protocol) {
    vz_node *stages = (vz_node *)entry_of(entry_of(protocol, "settings"), "stages");
    if (!stages || !vz_h5_exists(file, "/thermo/temperature"))
        return;
    const int64_t last = vz_h5_shape_of(file, "/thermo/temperature").sizes[0] - 1;
    for (int64_t first = 0, rows, stage; first < last; first += rows) {
        rows = vz_thermo_rows_of_stage(file, first, last, &stage);
        if (stage > 1 && is_contradicted(file, vz_protocol_stage(protocol, stage), first, rows))
            while ((int64_t)stages->count >= stage)
                vz_node_free(&stages->children[--stages->count]);
    }
}

vz_node vz_protocol_read(vz_h5 *file) {
    vz_node protocol = {VZ_NODE_MAP};
    if (!vz_h5_exists(file, "/parameters") || !vz_h5_has(file, "/parameters", "settings"))
        return protocol;
    VZ_AUTO_FREE char *text = vz_h5_get_text(file, "/parameters", "settings", 0);
    VZ_AUTO_FREE char *assignment = vz_format("settings=%s", text);
    if (vz_run_file_override(assignment, &protocol) != VZ_OK)
        vz_node_free(&protocol);
    forget_replaced_stages(file, &protocol);
    return protocol;
}
