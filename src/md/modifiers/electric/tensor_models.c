#include "md/modifiers/electric/tensor_models.h"

#include "descriptors/tensors.h"
#include "md/modifiers/modifier.h"
#include "md/output/record.h"

static const double dipole_units[] = {1, 0.529177210903, 0.2081943327}; // e Å; see the key

// Those of the latest row.
typedef struct {
    double dipole[3], polarizability[3][3];
} state;

extern const vz_modifier vz_tensor_models;

static vz_status load(vz_md *md, const vz_node *file, vz_model_target target, vz_potential *model) {
    if (!file)
        return VZ_OK;
    VZ_TRY(vz_tensor_model_load(md->comm, file, target, model));
    vz_status status = VZ_OK;
    for (size_t i = 0; i < md->waiting.count && status == VZ_OK; i++)
        if (vz_types_find(&model->terms->types, md->waiting.atoms[i].element) < 0)
            status = VZ_BAD_VALUE(file, "%s has no %s", model->name,
                                  vz_element_symbol(md->waiting.atoms[i].element));
    return vz_comm_agree(md->comm, status);
}

vz_status vz_tensor_models_open(vz_md *md) {
    const vz_md_settings *settings = md->request.settings;
    const vz_node *dipole = vz_dipole_model_of(settings);
    VZ_TRY(load(md, dipole, VZ_PREDICTS_DIPOLE, &md->dipole_model));
    const bool has_unit = vz_node_find(md->request.given, "dipole_unit");
    VZ_REQUIRE(!dipole || has_unit,
               "dipole: a model's file does not tell the unit of its training data; give "
               "dipole_unit=angstrom for e Å, bohr for atomic units, or debye");
    VZ_REQUIRE(dipole || !has_unit, "dipole_unit: needs a model as 'dipole'");
    return load(md, settings->polarizability, VZ_PREDICTS_POLARIZABILITY,
                &md->polarizability_model);
}

void vz_tensor_models_sign(const vz_md *md, vz_signature *signature) {
    if (md->dipole_model.count > 0)
        vz_buffer_print(&signature->text, "dipole=%016llx\ndipole_unit=%s\n",
                        (unsigned long long)md->dipole_model.fingerprint,
                        vz_dipole_unit_names[md->request.settings->dipole_unit]);
    if (md->polarizability_model.count > 0)
        vz_buffer_print(&signature->text, "polarizability=%016llx\n",
                        (unsigned long long)md->polarizability_model.fingerprint);
}

static vz_status predict(const vz_md *md, const vz_potential *model, double *tensor) {
    if (model->count == 0)
        return VZ_OK;
    const vz_describer describer = {vz_neural_of(model), md->request.simd, md->request.precision};
    return vz_system_tensor(&md->system, &describer, tensor);
}

static vz_status predict_all(vz_md *runs, int count) {
    if (!vz_md_has_row(runs, runs->state.step))
        return VZ_OK;
    VZ_TRY(vz_system_fetch(&runs->system));
    for (vz_md *md = runs; md < runs + count; md++) {
        state *own = vz_modifier_state(md, &vz_tensor_models);
        VZ_TRY(predict(md, &md->dipole_model, own->dipole));
        VZ_TRY(predict(md, &md->polarizability_model, *own->polarizability));
    }
    return VZ_OK;
}

static vz_status setup(vz_md *md, int stored_version, size_t stored_length) {
    (void)stored_version, (void)stored_length;
    return predict_all(md, 1);
}

static vz_status measure(vz_replica_set *set) {
    return predict_all(set->runs, set->count);
}

static void name_columns(const vz_md *md, vz_buffer *columns) {
    static const char *const endings[] = {"_xx", "_yy", "_zz", "_yz", "_xz", "_xy"};
    if (md->dipole_model.count > 0)
        vz_md_name_vector(columns, "dipole", "e Angstrom");
    for (int c = 0; c < 6 && md->polarizability_model.count > 0; c++)
        vz_md_name_column(columns, "polarizability", endings[c], NULL);
}

static void measure_columns(vz_md *runs, int count) {
    for (vz_md *md = runs; md < runs + count && vz_modifier_is_in_run(md, &vz_tensor_models);
         md++) {
        const state *own = vz_modifier_state(md, &vz_tensor_models);
        for (int a = 0; a < 3 && md->dipole_model.count > 0; a++)
            vz_md_put_column(md, dipole_units[md->request.settings->dipole_unit] * own->dipole[a]);
        for (int c = 0; c < 6 && md->polarizability_model.count > 0; c++)
            vz_md_put_column(md, own->polarizability[vz_voigt_axes[c][0]][vz_voigt_axes[c][1]]);
    }
}

static vz_modifier_use use(const vz_md_stage *stage) {
    const bool has_model = vz_dipole_model_of(stage->run) || stage->run->polarizability;
    return (vz_modifier_use){has_model ? vz_row_interval(stage) : 0};
}

static size_t state_length(const vz_md *md) {
    (void)md;
    return sizeof(state) / sizeof(double);
}

const vz_modifier vz_tensor_models = {"tensor-models",
                                      .suits_exchange = true,
                                      .use = use,
                                      .state_length = state_length,
                                      .version = 1,
                                      .setup = setup,
                                      .measure = measure,
                                      .name_columns = name_columns,
                                      .measure_columns = measure_columns};
