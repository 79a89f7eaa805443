#include "train/data/teacher.h"

#include "descriptors/charges.h"
#include "descriptors/tensors.h"
#include "system/label.h"

#include <string.h>

#define EMPTY_CELL 200.0 // Å

enum { FRAME_VALUES = sizeof(vz_frame_values) / sizeof(double) };

// Sets the labels of a frame that this rank holds.
static vz_status evaluate(const vz_potential *teacher, vz_simd simd, vz_frame *frame) {
    const vz_system_settings engine = {.simd = simd, .precision = VZ_DOUBLE};
    vz_label label = {0};
    VZ_TRY(vz_label_by(teacher, &engine, &frame->structure, &label));
    frame->forces = label.forces;
    frame->labels.energy = label.energy;
    for (int c = 0; c < 6; c++)
        frame->labels.virial[c] = label.virial.m[vz_voigt_axes[c][0]][vz_voigt_axes[c][1]];
    return VZ_OK;
}

static vz_status predict_tensor(const vz_potential *teacher, vz_simd simd, vz_frame *frame) {
    const vz_describer describer = {vz_neural_of(teacher), simd, VZ_DOUBLE};
    double tensor[9] = {0};
    VZ_TRY(vz_tensor_predict(VZ_COMM_SELF, &describer, &frame->structure, tensor));
    for (int c = 0; c < 6; c++)
        frame->labels.virial[c] =
            tensor[frame->is_dipole ? c : 3 * vz_voigt_axes[c][0] + vz_voigt_axes[c][1]];
    return VZ_OK;
}

static vz_status predict_born_charges(const vz_potential *teacher, vz_simd simd, vz_frame *frame) {
    const vz_describer describer = {vz_charge_model_of(teacher), simd, VZ_DOUBLE};
    VZ_AUTO_FREE vz_atom_charges *charges = NULL;
    VZ_TRY(vz_charges_predict(VZ_COMM_SELF, &describer, &frame->structure, &charges));
    frame->born_charges = VZ_NEW(double, 9 * frame->structure.count);
    for (size_t i = 0; i < frame->structure.count; i++)
        memcpy(frame->born_charges + 9 * i, charges[i].born, sizeof charges->born);
    return VZ_OK;
}

vz_status vz_teacher_label_born_charges(vz_comm comm, const vz_potential *teacher, vz_simd simd,
                                        vz_frame_set frames) {
    vz_status status = VZ_OK;
    for (vz_frame *frame = frames.frames; frame < frames.frames + frames.count && status == VZ_OK;
         frame++)
        if (frame->holder == comm.rank && !frame->born_charges)
            status = vz_frame_context(predict_born_charges(teacher, simd, frame), frame);
    return vz_comm_agree(comm, status);
}

vz_status vz_teacher_label(vz_comm comm, const vz_potential *teacher, vz_simd simd,
                           vz_frame_set frames) {
    VZ_AUTO_FREE vz_frame_values *labels = VZ_NEW(vz_frame_values, frames.count);
    vz_status status = VZ_OK;
    for (size_t f = 0; f < frames.count && status == VZ_OK; f++) {
        vz_frame *frame = &frames.frames[f];
        if (frame->holder != comm.rank)
            continue;
        status = vz_frame_context(teacher->terms->predicts ? predict_tensor(teacher, simd, frame)
                                                           : evaluate(teacher, simd, frame),
                                  frame);
        labels[f] = frame->labels;
    }
    VZ_TRY(vz_comm_agree(comm, status));
    vz_comm_reduce_reals(comm, VZ_SUM, (double *)labels, FRAME_VALUES * frames.count);
    for (size_t f = 0; f < frames.count; f++) {
        vz_frame *frame = &frames.frames[f];
        frame->has_energy = frame->has_forces = !teacher->terms->predicts;
        frame->has_virial = teacher->terms->predicts || vz_cell_has_stress(&frame->structure.cell);
        frame->labels = labels[f];
    }
    return VZ_OK;
}

// The atom keeps its charge and its frame's periodic axes, on which a potential may insist.
static vz_status evaluate_alone(const vz_potential *teacher, vz_simd simd, const vz_frame *frame,
                                int64_t atom, double *energy) {
    VZ_AUTO(vz_frame_free) vz_frame lone = {.structure = vz_structure_slice(1, 0, 1)};
    lone.structure.atoms = VZ_NEW(vz_atom, 1);
    lone.structure.atoms[0] = vz_atom_make(0, frame->structure.atoms[atom].element);
    lone.structure.atoms[0].charge = frame->structure.atoms[atom].charge;
    lone.structure.has_charges = frame->structure.has_charges;
    for (int a = 0; a < 3; a++) {
        lone.structure.cell.periodic[a] = frame->structure.cell.periodic[a];
        lone.structure.cell.vectors[a][a] = EMPTY_CELL;
    }
    VZ_TRY(evaluate(teacher, simd, &lone));
    *energy = lone.labels.energy;
    return VZ_OK;
}

vz_status vz_teacher_label_lone_atoms(vz_comm comm, const vz_potential *teacher, vz_simd simd,
                                      vz_frame_set frames, const vz_types *types,
                                      double energies[VZ_LAST_ELEMENT + 1]) {
    for (const vz_frame *frame = frames.frames; frame < frames.frames + frames.count; frame++)
        for (int64_t i = 0; i < frame->structure.total; i++) {
            double *energy = &energies[types->elements[frame->types[i]]];
            if (!isnan(*energy))
                continue;
            VZ_TRY(vz_comm_agree(comm, frame->holder == comm.rank
                                           ? evaluate_alone(teacher, simd, frame, i, energy)
                                           : VZ_OK));
            vz_comm_broadcast(comm, frame->holder, energy, sizeof *energy);
        }
    return VZ_OK;
}
