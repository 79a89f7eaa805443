#include "md/modifiers/thermostat.h"

#include "md/modifiers/max_move.h"
#include "md/plan/switching_schedule.h"
#include "md/thermo/flow.h"
#include "md/thermo/thermo.h"
#include "md/thermo/velocities.h"
#include "system/dynamics.h"

int64_t vz_thermostat_interval(const vz_md_stage *stage) {
    const vz_stage_settings *keys = &stage->keys;
    // Rarer kicks would leave a field's current up to 5% too low in the rows that follow them.
    if (stage->restraints.has_field && stage->thermostat_kicks)
        return 1;
    // An Einstein crystal has one frequency, with which rarer kicks could resonate.
    const double longest = keys->free_energy ? VZ_SWITCHING_INTERVAL : 10;
    return (int64_t)fmax(1, fmin(longest, keys->coupling_time / (10 * keys->timestep)));
}

vz_modifier_use vz_thermostat_use(const vz_md_stage *stage, const char *name) {
    // Beads and nemd have their own.
    const bool acts = vz_thermostat_is(stage, name) && !vz_has_beads(stage) && !vz_is_nemd(stage);
    return (vz_modifier_use){acts ? vz_thermostat_interval(stage) : 0, .exchanges_energy = true};
}

double vz_thermostat_target_at(const vz_md *md, int group, int64_t run_step) {
    if (vz_stage_finds_free_energy(md->stage)) {
        const vz_switching_action last =
            vz_switching_before(md->stage, md->state.ramp_steps, run_step);
        return vz_switching_temperature(md->stage, last, last.done + 1);
    }
    const vz_reals *range =
        group < 0 ? &md->stage->keys.temperature : &md->stage->thermostats.of[group];
    const double start = range->values[0], end = range->values[range->count - 1];
    const int64_t step = run_step - md->stage->first_step;
    return step >= md->state.ramp_steps
               ? end
               : start + (end - start) * (double)step / (double)md->state.ramp_steps;
}

double vz_thermostat_target(const vz_md *md, int group) {
    return vz_thermostat_target_at(md, group, md->state.step);
}

static int64_t freedom_of(const vz_md *md, int group) {
    if (group >= 0)
        return md->groups.mobile[group];
    int64_t rest = md->degrees_of_freedom;
    for (unsigned left = md->stage->thermostats.groups; left; left &= left - 1)
        rest -= md->groups.mobile[__builtin_ctz(left)];
    return rest;
}

// The group of each bath, in the order of vz_bath_of(). Returns their number.
static int list_baths(const vz_md_stage *stage, int groups[VZ_MAX_GROUPS + 1]) {
    int count = 0;
    for (unsigned left = stage->thermostats.groups; left; left &= left - 1)
        groups[count++] = __builtin_ctz(left);
    groups[count] = -1;
    return count + 1;
}

double vz_thermostat_twice_kinetic(const vz_md *md) {
    int groups[VZ_MAX_GROUPS + 1];
    double sum = 0;
    for (int b = list_baths(md->stage, groups); b-- > 0;)
        sum +=
            (double)freedom_of(md, groups[b]) * VZ_BOLTZMANN * vz_thermostat_target(md, groups[b]);
    return sum;
}

static vz_bath_state state_of(const vz_md *md, int group) {
    return (vz_bath_state){group, VZ_BOLTZMANN * vz_thermostat_target(md, group),
                           vz_md_duration(md, vz_thermostat_interval(md->stage))};
}

// The kinetic energy of each run's baths; the last one's only `with_rest`. The caller frees them.
static double *measure_baths(vz_md *runs, int count, const int *groups, int each, bool with_rest) {
    double *kinetic = VZ_NEW(double, count *each);
    for (int r = 0; r < count && with_rest; r++)
        kinetic[r * each + each - 1] = vz_system_kinetic_energy(&runs[r].system);
    for (int b = 0; b < each - 1; b++) {
        VZ_AUTO_FREE vz_md_sums *sums = vz_md_observe(runs, count, VZ_OF_MOTION, 1U << groups[b]);
        for (int r = 0; r < count; r++) {
            kinetic[r * each + b] = (sums[r][0] + sums[r][1] + sums[r][2]) / 2;
            kinetic[r * each + each - 1] -= kinetic[r * each + b];
        }
    }
    return kinetic;
}

// Likewise their flows, which are zero unless they follow dragged atoms.
static vz_flow *measure_flows(vz_md *runs, int count, const int *groups, int each) {
    vz_flow *flows = VZ_NEW(vz_flow, count * each);
    const bool follows = vz_md_stage_drives_flow(runs->stage);
    for (int b = each - 1; b >= 0 && follows; b--) {
        VZ_AUTO_FREE vz_flow *own = vz_md_flows(runs, count, groups[b] < 0 ? 0 : 1U << groups[b]);
        for (int r = 0; r < count; r++) {
            vz_flow *rest = &flows[r * each + each - 1];
            flows[r * each + b] = own[r];
            if (groups[b] >= 0) {
                vz_add_scaled(rest->momentum, -1, own[r].momentum);
                vz_add_scaled(rest->mass, -1, own[r].mass);
            }
        }
    }
    return flows;
}

static vz_bath scale(vz_md *md, vz_bath_state bath, const vz_flow *flow,
                     double (*solve)(vz_md *md, vz_bath_state bath)) {
    bath.freedom = freedom_of(md, bath.group) - vz_flow_freedom(flow);
    bath.kinetic_energy -= vz_flow_energy(flow);
    if (!(bath.kinetic_energy > 0) || bath.freedom <= 0)
        return (vz_bath){1};
    const double wanted = solve(md, bath);
    vz_md_add_heat(md, wanted - bath.kinetic_energy);
    if (bath.group >= 0)
        md->progress.group_heat[bath.group] += wanted - bath.kinetic_energy;
    return vz_scaling_about(flow, sqrt(wanted / bath.kinetic_energy));
}

vz_status vz_thermostat_scale(vz_replica_set *set, double (*solve)(vz_md *md, vz_bath_state bath)) {
    vz_md *runs = set->runs;
    int groups[VZ_MAX_GROUPS + 1];
    const int each = list_baths(runs->stage, groups);
    VZ_AUTO_FREE double *kinetic = measure_baths(runs, set->count, groups, each, true);
    VZ_AUTO_FREE vz_flow *flows = measure_flows(runs, set->count, groups, each);
    VZ_AUTO_FREE vz_bath *baths = VZ_NEW(vz_bath, set->count * each);
    for (int n = 0; n < set->count * each; n++) {
        vz_bath_state bath = state_of(&runs[n / each], groups[n % each]);
        bath.kinetic_energy = kinetic[n];
        baths[n] = scale(&runs[n / each], bath, &flows[n], solve);
    }
    vz_system_thermostat(&runs->system, baths, runs->stage->thermostats.groups, runs->state.step,
                         NULL);
    return VZ_OK;
}

// The heat of random kicks is known only afterwards.
vz_status vz_thermostat_kick(vz_replica_set *set, vz_bath (*solve)(vz_md *md, vz_bath_state bath)) {
    vz_md *runs = set->runs;
    const int count = set->count;
    int groups[VZ_MAX_GROUPS + 1];
    const int each = list_baths(runs->stage, groups);
    VZ_AUTO_FREE double *before = measure_baths(runs, count, groups, each, false);
    VZ_AUTO_FREE vz_bath *baths = VZ_NEW(vz_bath, count * each);
    for (int n = 0; n < count * each; n++)
        baths[n] = groups[n % each] >= 0 || vz_holds_temperature(runs->stage)
                       ? solve(&runs[n / each], state_of(&runs[n / each], groups[n % each]))
                       : (vz_bath){1};
    VZ_AUTO_FREE vz_sum *heat = VZ_NEW(vz_sum, count);
    vz_system_thermostat(&runs->system, baths, runs->stage->thermostats.groups, runs->state.step,
                         heat);
    VZ_AUTO_FREE double *after = measure_baths(runs, count, groups, each, false);
    for (int n = 0; n < count * each; n++)
        if (groups[n % each] >= 0)
            runs[n / each].progress.group_heat[groups[n % each]] += after[n] - before[n];
    for (int r = 0; r < count; r++)
        vz_sum_merge(&runs[r].heat, &heat[r]);
    return VZ_OK;
}
