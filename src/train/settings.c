#include "train/stages.h"

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(vz_train_settings, name)
#define DATA_KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(vz_train_settings, data.name)
#define LABEL_KEY(name, label)                                                                     \
    name "_key", VZ_OPTION_TEXT, offsetof(vz_train_settings, data.label_keys[label])

const vz_option vz_train_options[] = {
    {DATA_KEY(data, NODE), "Labelled frames in extended XYZ or an OUTCAR, or a list of files.",
     .required = true},
    {DATA_KEY(target, CHOICE), "What the model predicts: an energy with its forces, or a tensor.",
     .fallback = "energy",
     .choices = (const char *const[]){"energy", "dipole", "polarizability", NULL}},
    {DATA_KEY(test, NODE), "Likewise, frames that only enter the final errors and plot."},
    {DATA_KEY(validation, REAL), "The share of 'data' that is held out to pick the best model.",
     .fallback = "0.05", .sign = VZ_NOT_NEGATIVE, .most = 0.5},
    {DATA_KEY(teacher, NODE),
     "A potential that labels all frames anew. They may then come from any structure file."},
    {KEY(keep_outliers, BOOL), "Fit also the labels that similar frames contradict.",
     .fallback = "false"},
    {KEY(lone_atom_energy, NODE),
     "On the data's scale: one number, or a map such as {Mo: -4.6, S: -0.9}. Default: from the "
     "data, the teacher or 'start', or else by the tabulated cohesive energy.",
     "eV"},
    {KEY(start, NODE), "A model to fine-tune."},
    {KEY(keep_elements, CHOICE),
     "Keep the elements of 'start' that the data lacks. Default: only if it has at most ten.",
     .choices = (const char *const[]){"false", "true", NULL}},
    {KEY(widen, CHOICE),
     "Give a NEP from 'start' the channels, basis and many-body terms of a new one. Default: only "
     "if it has over ten elements and loses some.",
     .choices = (const char *const[]){"false", "true", NULL}},
    {.type = VZ_OPTION_GROUP,
     .offset = offsetof(vz_train_settings, shape),
     .group = vz_shape_options},
    {KEY(learn_channels, CHOICE),
     "Fit each channel as a mixture of the basis. Default: true, except for a spherical model of "
     "one element.",
     .choices = (const char *const[]){"false", "true", NULL}},
    {KEY(steps, INTEGER), "The most steps of the optimiser. Default: by the amount of data.",
     .sign = VZ_NOT_NEGATIVE, .most = 1e12},
    {KEY(ensemble, INTEGER),
     "So many networks are fitted first, and their mean teaches the model. Default: 12 for a new "
     "nep on 5,000 to 30,000 atoms with rough forces, unless 'steps' is given; else 0.",
     .sign = VZ_NOT_NEGATIVE, .most = VZ_MOST_MEMBERS},
    {KEY(batch, INTEGER),
     "Whole frames join a step until it has this many atoms. Default: 100 per core, or in a large "
     "set "
     "per core and element; at least 200.",
     .sign = VZ_POSITIVE, .most = 1e7},
    {KEY(learning_rate, REAL),
     "At its peak. Default: 0.01; 0.003 for a polarizability, or 0.001 with a 'start' that is not "
     "widened.",
     .sign = VZ_POSITIVE, .most = 1},
    {KEY(weight_decay, REAL),
     "Pulls the parameters back to where they started. Default: less for more data.",
     .sign = VZ_NOT_NEGATIVE, .most = 1},
    {KEY(energy_weight, REAL),
     "The fit lowers the force RMSE plus this times the energy RMSE. Default: 1.", "1/Å",
     .sign = VZ_NOT_NEGATIVE, .most = 1e6},
    {KEY(virial_weight, REAL),
     "Likewise, for the virial RMSE. Give 0.1 for virials that you trust.", "1/Å", "0.003",
     .sign = VZ_NOT_NEGATIVE, .most = 1e6},
    {KEY(born_weight, REAL), "Likewise, for the RMSE of a qNEP's Born charges.", "V/Å", "0.5",
     .sign = VZ_NOT_NEGATIVE, .most = 1e6},
    {LABEL_KEY("energy", VZ_LABEL_ENERGY), "The energy's name in the files, if it is unusual."},
    {LABEL_KEY("forces", VZ_LABEL_FORCES), "Likewise, the forces' column."},
    {LABEL_KEY("virial", VZ_LABEL_VIRIAL), "Likewise, the virial."},
    {LABEL_KEY("stress", VZ_LABEL_STRESS), "Likewise, the stress, which stands in for the virial."},
    {LABEL_KEY("dipole", VZ_LABEL_DIPOLE), "Likewise, the dipole."},
    {LABEL_KEY("polarizability", VZ_LABEL_POLARIZABILITY), "Likewise, the polarizability."},
    {LABEL_KEY("born_charges", VZ_LABEL_BORN_CHARGES), "Likewise, the Born charges' column."},
    {LABEL_KEY("group", VZ_LABEL_GROUP),
     "Frames that agree in this key are held out together. Default: run."},
    {.type = VZ_OPTION_GROUP,
     .offset = offsetof(vz_train_settings, data.reading),
     .group = vz_reading_options + 1}, // all but `frame`
    {KEY(checkpoint_every, INTERVAL), "Between checkpoints, besides the last.", .fallback = "5min"},
    {KEY(resume, BOOL), "Continue from the checkpoint, or start afresh if there is none.",
     .fallback = "false"},
    {0}};

char *vz_train_signature(const vz_train *train) {
    const vz_train_settings *keys = train->request.settings;
    vz_buffer text = {0};
    vz_buffer_print(&text, "data=%016llx\nvalidation=%.12g\nmodel=%016llx\nlearn_channels=%s\n",
                    (unsigned long long)train->data.fingerprint, keys->data.validation,
                    (unsigned long long)train->start_fingerprint,
                    train->trains_channels ? "true" : "false");
    vz_buffer_print(&text, "energy_weight=%.12g\nvirial_weight=%.12g\n", train->energy_weight,
                    keys->virial_weight);
    if (train->data.has_born_charges)
        vz_buffer_print(&text, "born_weight=%.12g\n", keys->born_weight);
    if (train->version == 1)
        return text.data;
    vz_buffer_print(&text, "weights=%016llx\nkeep_outliers=%s\n",
                    (unsigned long long)train->data.weights_fingerprint,
                    keys->keep_outliers ? "true" : "false");
    if (train->version > 2 && keys->start)
        vz_buffer_print(&text, "keep_elements=%s\nwiden=%s\n",
                        train->neural.model.type_count > train->data.types.count ? "true" : "false",
                        train->is_widened ? "true" : "false");
    for (int t = 0; t < train->data.types.count; t++)
        if (train->lone.sources[t] == VZ_LONE_GIVEN)
            vz_buffer_print(&text, "lone_atom_energy={%s: %.12g}\n",
                            vz_element_symbol(train->data.types.elements[t]),
                            train->lone.energies[t]);
    return text.data;
}
