// The ionic conductivity by Green-Kubo, σ_aa = ∫₀ᵗ ⟨J_a(0) J_a(t′)⟩ dt′ / (V k T), with the
// electric current J = Σ q v. It includes the correlations between ions, which Nernst and Einstein
// leave out.
#include "md/modifiers/electric/charges.h"
#include "md/modifiers/modifier.h"
#include "md/modifiers/transport/transport_report.h"
#include "md/thermo/velocities.h"

#define TO_SIEMENS 1.602176634e6 // S/m in one e²/(eV Å fs)

extern const vz_modifier vz_ionic_conductivity;

static vz_green_kubo integral_of(const vz_md *md) {
    return vz_green_kubo_of(vz_modifier_state(md, &vz_ionic_conductivity), 3, &md->stage->keys);
}

// In e Å/fs, for each run. The caller frees them.
static vz_md_sums *find_currents(vz_md *runs, int count) {
    if (!runs->stage->has_ionic_charges)
        return vz_md_observe(runs, count, VZ_OF_CHARGE, 0);
    vz_md_sums *currents = VZ_NEW(vz_md_sums, count);
    VZ_AUTO_FREE vz_md_sums *fluxes = VZ_NEW(vz_md_sums, count);
    VZ_AUTO_FREE vz_heat_carriers *carriers = VZ_NEW(vz_heat_carriers, count);
    const vz_types *types = vz_system_elements(&runs->system);
    for (int type = 0; type < types->count; type++) {
        for (int r = 0; r < count; r++)
            carriers[r].element = types->elements[type];
        vz_system_observe(&runs->system, VZ_OF_FLUX, 0, carriers, fluxes);
        for (int r = 0; r < count; r++) {
            const double charge = runs[r].stage->ionic_charges[types->elements[type]];
            vz_add_scaled(currents[r], isnan(charge) ? 0 : charge, &fluxes[r][VZ_FLUX_VELOCITY]);
        }
    }
    return currents;
}

static vz_status end_of_step(vz_replica_set *set) {
    VZ_AUTO_FREE vz_md_sums *currents = find_currents(set->runs, set->count);
    for (int r = 0; r < set->count; r++) {
        const vz_system *system = &set->runs[r].system;
        const vz_green_kubo integral = integral_of(&set->runs[r]);
        if (!vz_green_kubo_add(&integral, currents[r]))
            continue;
        integral.blocks->kinetic += vz_system_kinetic_energy(system);
        integral.blocks->volume += vz_cell_volume(&system->whole.cell);
    }
    return VZ_OK;
}

static vz_status finish(vz_md *md) {
    const vz_green_kubo integral = integral_of(md);
    VZ_AUTO(vz_transport_report_free)
    vz_transport_report report = {
        VZ_IONIC_CONDUCTIVITY, VZ_FILE_IONIC_CONDUCTIVITY, "green-kubo", {"ionic_conductivity"}};
    VZ_TRY(vz_transport_report_begin(md, integral.blocks, &report));
    if (report.samples == 0)
        return VZ_OK;
    const vz_integral_columns columns = {"sigma", "S/m", vz_axis_endings, report.axis_weights,
                                         TO_SIEMENS / (report.volume * report.kt)};
    return vz_transport_report_end(md, vz_green_kubo_integrate(&integral, &columns, &report.table),
                                   &report);
}

static vz_status report(vz_replica_set *set) {
    return vz_transport_report_stop(set, finish);
}

// Leaving out a counter-ion would give the flux relative to the centre of mass, not a current.
static vz_status check(const vz_md *md, const vz_md_stage *stage) {
    VZ_TRY(vz_transport_check_equilibrium(stage, "ionic_conductivity"));
    VZ_REQUIRE(vz_cell_has_stress(&md->waiting.cell),
               "ionic_conductivity: needs a periodic cell with a volume");
    int64_t counts[VZ_LAST_ELEMENT + 1] = {0};
    for (size_t i = 0; i < md->waiting.count; i++)
        counts[md->waiting.atoms[i].element]++;
    vz_comm_reduce_integers(md->comm, VZ_SUM, counts, VZ_COUNT(counts));
    for (int element = 1; element <= VZ_LAST_ELEMENT; element++)
        VZ_REQUIRE(
            counts[element] == 0 ||
                (stage->has_ionic_charges ? !isnan(stage->ionic_charges[element])
                                          : vz_md_has_fixed_charge(md, element)),
            "ionic_conductivity: %s has no charge; give each element one, as in {Li: 1, Cl: -1}",
            vz_element_symbol(element));
    return VZ_OK;
}

static void sign(const vz_md_stage *stage, vz_signature *signature) {
    VZ_AUTO(vz_buffer_free) vz_buffer charges = {0};
    vz_node_print(stage->keys.ionic_conductivity, &charges);
    vz_sign_text(signature, "ionic_conductivity", charges.data);
    vz_sign_reals(signature, "ionic_conductivity's correlation_time and sample_every",
                  (double[]){stage->keys.correlation_time, (double)stage->keys.sample_every}, 2);
}

static vz_modifier_use use(const vz_md_stage *stage) {
    return (vz_modifier_use){stage->measures_ionic_conductivity ? stage->keys.sample_every : 0};
}

static size_t state_length(const vz_md *md) {
    const vz_green_kubo shape = vz_green_kubo_of(NULL, 3, &md->stage->keys);
    return vz_green_kubo_length(&shape);
}

const vz_modifier vz_ionic_conductivity = {
    "ionic_conductivity", .use = use,   .state_length = state_length, .version = 1,
    .check = check,       .sign = sign, .end_of_step = end_of_step,   .report = report,
    .finish = finish};
