// The columns of /thermo for `dipole=true`: the dipole M, the current J = Σ Z v, and in a periodic
// cell the polarisation (M − M₀)/V. Z is an atom's fixed charge, or its tensor of Born charges.
//
// In a periodic cell only changes of M have a meaning. So M = M₀ + Σ Z̄ u, where u is an atom's
// displacement from its site at the first step, and the sites follow the cell. For fixed charges
// M₀ = Σ q x, so that M = Σ q x while the cell stays. For Born charges M₀ = 0, and Z̄ is the mean of
// Z at the site and now: the trapezoidal rule for ∫ Z dx, which suits only a solid.
#include "descriptors/charges.h"
#include "md/modifiers/electric/charges.h"
#include "md/modifiers/modifier.h"
#include "md/output/record.h"

#include <string.h>

#define TO_COULOMBS 16.02176634 // C/m² in one e/Å²
#define LONGEST_WAY 1.5         // Å; an atom that is further from its site has left it

// For Born charges each atom also keeps its site, and then the three rows of its Z there.
enum { ATOM_VECTORS = 4 };

typedef struct {
    double first_cell[3][3], first_dipole[3];
    double has_melted;
    double dipole[3], current[3]; // e Å and e Å/fs; of the latest row
} state;

extern const vz_modifier vz_dipole;

static bool has_born_charges(const vz_md *md) {
    return vz_charge_model_of(md->request.potential);
}

// Takes the first cell's periodic vectors to the present ones. It is less the identity.
static vz_tensor stretch_of(const vz_md *md, const state *own) {
    const vz_cell *cell = &md->system.whole.cell;
    vz_cell first = *cell;
    memcpy(first.vectors, own->first_cell, sizeof first.vectors);
    vz_tensor duals;
    vz_cell_duals(&first, duals.m);
    const vz_tensor change =
        vz_tensor_add(vz_tensor_of(cell->vectors), -1, vz_tensor_of(first.vectors));
    return vz_tensor_product(vz_tensor_transpose(change), duals);
}

static void finish_sums(const vz_md *md, vz_sum sums[6], state *own) {
    vz_comm_reduce_sums(md->comm, sums, 6);
    for (int a = 0; a < 3; a++) {
        own->dipole[a] = vz_sum_value(&sums[a]);
        own->current[a] = vz_sum_value(&sums[3 + a]);
    }
}

static void sum_fixed_charges(const vz_md *md, state *own) {
    vz_sum sums[6] = {{0}};
    for (const vz_atom *atom = md->system.atoms; atom < md->system.atoms + md->system.count; atom++)
        for (int a = 0; a < 3; a++) {
            vz_sum_add(&sums[a], atom->charge * atom->position[a]);
            vz_sum_add(&sums[3 + a], atom->charge * atom->velocity[a]);
        }
    finish_sums(md, sums, own);
    const vz_tensor stretch = stretch_of(md, own);
    for (int a = 0; a < 3; a++)
        own->dipole[a] -= vz_dot(stretch.m[a], own->first_dipole);
}

static void keep_sites(const vz_structure *atoms, const vz_atom_charges *charges,
                       vz_checkpoint_group *group) {
    group->atom_vectors = ATOM_VECTORS;
    for (int v = 0; v < ATOM_VECTORS; v++)
        for (size_t i = 0; i < atoms->count; i++)
            vz_buffer_append(&group->atom_numbers,
                             v ? charges[i].born[v - 1] : atoms->atoms[i].position,
                             sizeof(double[3]));
}

// Replaces each position by the displacement from its site, less their mean, which a thermostat
// may let drift. Returns whether any atom has left its site.
static bool displace(const vz_md *md, const state *own, const double (*sites)[3],
                     vz_structure *atoms) {
    const vz_tensor stretch = stretch_of(md, own);
    vz_sum drift[3] = {{0}};
    for (size_t i = 0; i < atoms->count; i++)
        for (int a = 0; a < 3; a++)
            vz_sum_add(&drift[a],
                       atoms->atoms[i].position[a] -= sites[i][a] + vz_dot(stretch.m[a], sites[i]));
    vz_comm_reduce_sums(md->comm, drift, 3);
    bool has_left = false;
    for (size_t i = 0; i < atoms->count; i++) {
        for (int a = 0; a < 3; a++)
            atoms->atoms[i].position[a] -= vz_sum_value(&drift[a]) / (double)atoms->total;
        has_left |= vz_norm(atoms->atoms[i].position) > LONGEST_WAY;
    }
    return vz_comm_any(md->comm, has_left);
}

static vz_status sum_born_charges(vz_md *md, bool is_first, state *own) {
    VZ_AUTO(vz_structure_free) vz_structure atoms = vz_system_collect(&md->system);
    const vz_describer describer = vz_md_charge_describer(md);
    VZ_AUTO_FREE vz_atom_charges *charges = NULL;
    VZ_TRY(vz_charges_predict(md->comm, &describer, &atoms, &charges));
    vz_checkpoint_group *group = vz_checkpoint_provide(&md->state, vz_dipole.name);
    if (is_first)
        keep_sites(&atoms, charges, group);
    VZ_REQUIRE(group->atom_vectors == ATOM_VECTORS,
               "%s is damaged: the sites of its dipole are missing", md->paths.checkpoint);
    const double(*kept)[3] = (const double(*)[3])group->atom_numbers.data;
    if (displace(md, own, kept, &atoms) && own->has_melted == 0) {
        own->has_melted = 1;
        md->request.monitor->note("at step %lld an atom is over %g Å from its site, so the Born "
                                  "charges give no more dipole; the current goes on",
                                  (long long)md->state.step, LONGEST_WAY);
    }
    vz_sum sums[6] = {{0}};
    for (size_t i = 0; i < atoms.count; i++)
        for (size_t a = 0; a < 3; a++) {
            const double *first = kept[(a + 1) * atoms.count + i], *now = charges[i].born[a],
                         *way = atoms.atoms[i].position;
            vz_sum_add(&sums[a], (vz_dot(first, way) + vz_dot(now, way)) / 2);
            vz_sum_add(&sums[3 + a], vz_dot(now, atoms.atoms[i].velocity));
        }
    finish_sums(md, sums, own);
    for (int a = 0; a < 3 && own->has_melted != 0; a++)
        own->dipole[a] = (double)NAN;
    return VZ_OK;
}

static vz_status sum_charges(vz_md *md, bool is_first) {
    state *own = vz_modifier_state(md, &vz_dipole);
    if (is_first)
        memcpy(own->first_cell, md->system.whole.cell.vectors, sizeof own->first_cell);
    if (has_born_charges(md))
        return sum_born_charges(md, is_first, own);
    sum_fixed_charges(md, own);
    if (is_first)
        memcpy(own->first_dipole, own->dipole, sizeof own->dipole);
    return VZ_OK;
}

// Only step 0 has a row that no step precedes.
static vz_status setup(vz_md *md, int stored_version, size_t stored_length) {
    (void)stored_version;
    if (stored_length > 0 && !vz_md_has_row(md, md->state.step))
        return VZ_OK;
    VZ_TRY(vz_system_fetch(&md->system));
    return sum_charges(md, stored_length == 0);
}

static vz_status measure(vz_replica_set *set) {
    if (!vz_md_has_row(set->runs, set->runs->state.step))
        return VZ_OK;
    VZ_TRY(vz_system_fetch(&set->runs->system));
    for (int r = 0; r < set->count; r++)
        VZ_TRY(sum_charges(&set->runs[r], false));
    return VZ_OK;
}

static bool has_polarisation(const vz_md *md) {
    return vz_cell_periodic_count(&md->system.whole.cell) == 3;
}

static void name_columns(const vz_md *md, vz_buffer *columns) {
    if (!vz_modifier_is_in_run(md, &vz_dipole))
        return;
    vz_md_name_vector(columns, "dipole", "e Angstrom");
    vz_md_name_vector(columns, "current", "e Angstrom fs-1");
    if (has_polarisation(md))
        vz_md_name_vector(columns, "polarisation", "C m-2");
    if (has_born_charges(md))
        vz_md_name_column(columns, "epsilon_infinity", "", NULL);
}

static void measure_columns(vz_md *runs, int count) {
    for (vz_md *md = runs; md < runs + count && vz_modifier_is_in_run(md, &vz_dipole); md++) {
        const state *own = vz_modifier_state(md, &vz_dipole);
        for (int a = 0; a < 6; a++)
            vz_md_put_column(md, a < 3 ? own->dipole[a] : own->current[a - 3]);
        for (int a = 0; a < 3 && has_polarisation(md); a++)
            vz_md_put_column(md, TO_COULOMBS * (own->dipole[a] - own->first_dipole[a]) /
                                     md->thermo.volume);
        if (has_born_charges(md))
            vz_md_put_column(md,
                             pow(*vz_charge_model_of(md->request.potential)->model.born_scale, 2));
    }
}

static vz_status check(const vz_md *md, const vz_md_stage *stage) {
    VZ_REQUIRE(stage->swaps.every == 0,
               "dipole: cannot be combined with 'swaps', which move charges without a current");
    return vz_md_check_charges(md, "dipole");
}

static void sign(const vz_md_stage *stage, vz_signature *signature) {
    (void)stage;
    vz_sign_text(signature, "dipole", "true");
}

static vz_modifier_use use(const vz_md_stage *stage) {
    return (vz_modifier_use){vz_dipole_is_of_charges(stage->run) ? vz_row_interval(stage) : 0};
}

static size_t state_length(const vz_md *md) {
    (void)md;
    return sizeof(state) / sizeof(double);
}

const vz_modifier vz_dipole = {"dipole",
                               .use = use,
                               .state_length = state_length,
                               .version = 1,
                               .state_lasts = true,
                               .check = check,
                               .sign = sign,
                               .setup = setup,
                               .measure = measure,
                               .name_columns = name_columns,
                               .measure_columns = measure_columns};
